// --topics, for the actions in which the tool selects and not the broker.
#ifndef KMIRROR_CLI_ACTIONS_TOPIC_FILTER_H_
#define KMIRROR_CLI_ACTIONS_TOPIC_FILTER_H_

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/cli/output/reports.h"
#include "re2/re2.h"

namespace kmirror::cli {

// As on the broker, an item that is a legal topic name means exactly that topic: a.b is not a-b.
class TopicFilter {
 public:
  // Without items, it lets every topic pass.
  static absl::StatusOr<TopicFilter> Create(const std::optional<std::vector<std::string>>& items);

  bool Passes(const std::string& topic) const;
  // Drops the other topics. It is an error if none of the mirrors has a topic that was named.
  absl::Status Apply(Mirrors& mirrors) const;

 private:
  bool all_ = true;
  std::set<std::string> names_;
  std::vector<std::unique_ptr<RE2>> patterns_;
};

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_ACTIONS_TOPIC_FILTER_H_
