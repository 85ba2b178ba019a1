// What the tool prints. text_output.cc has it for people, and json_output.cc for programs.
#ifndef KMIRROR_EXAMPLES_CLI_OUTPUT_H_
#define KMIRROR_EXAMPLES_CLI_OUTPUT_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "kmirror/wire/protocol/mirror_admin.h"

namespace kmirror::cli {

using Mirrors = std::vector<wire::DescribedMirror>;

// What an action that changes something has done.
struct Outcome {
  // Such as "Started".
  std::string verb;
  std::string mirror;
  // Unset for an action on the mirror itself.
  std::optional<std::vector<wire::MirrorTopicResult>> topics;
  std::vector<std::string> warnings;
  // A stop has seen every partition open.
  bool writable = false;
};

// Without control characters, which could break a line or drive the terminal.
std::string Printable(absl::string_view text);

// "a, b, c and 7 more".
std::string FirstFew(const std::vector<std::string>& items);

std::string OutcomeText(const Outcome& outcome);
std::string ListTable(const std::vector<wire::ListClusterMirrorsResponse::Mirror>& mirrors);
std::string PartitionTable(const Mirrors& mirrors);
std::string FailureTable(const Mirrors& mirrors);
// What the columns have no room for, a line each. Partitions with the same news share a line.
std::vector<std::string> PartitionNotes(const Mirrors& mirrors);
std::vector<std::string> MirrorNotes(const Mirrors& mirrors);

std::string OutcomeJson(const Outcome& outcome);
std::string MirrorsJson(const Mirrors& mirrors);
std::string PartitionsJson(const Mirrors& mirrors);

}  // namespace kmirror::cli

#endif  // KMIRROR_EXAMPLES_CLI_OUTPUT_H_
