// An input is a Mode and then lines: the tool's arguments, or the members of a request from C.
#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "kmirror/capi/admin/internal/request.h"
#include "kmirror/cli/command_line.h"
#include "kmirror/tests/fuzz/fuzzer.h"
#include "kmirror/wire/admin.h"

namespace kmirror::fuzz {
namespace {

enum Mode : char { kCommandLine, kFromC, kModes };

void CheckFrom(const std::string& text) {
  const int64_t ms = cli::ParseFrom(text).value();
  REQUIRE((ms == wire::StartMirrorTopicsRequest::kFromLatest) == (text == "latest"));
  REQUIRE(text == "latest" || (ms > 0 && cli::ParseFrom(absl::StrCat(ms)).value() == ms));
}

// What the actions rely on, whichever way the options came.
bool CheckOptions(const absl::StatusOr<cli::Options>& options) {
  if (!options.ok()) {
    REQUIRE(absl::IsInvalidArgument(options.status()) && !options.status().message().empty());
    return false;
  }
  for (const absl::Duration time : {options->timeout.value_or(cli::kDefaultTimeout),
                                    options->quiet_period, options->interval}) {
    REQUIRE(time >= absl::Milliseconds(1) && time <= cli::kTimeMax);
  }
  // An empty selection is never taken for the whole mirror.
  REQUIRE(!options->topics || !options->topics->empty());
  REQUIRE(!options->purge || options->topics || !options->tails.empty());
  // An action that would ignore --dry-run refuses it.
  using enum cli::Action;
  REQUIRE(!options->dry_run || options->action == kStart || options->action == kStop ||
          options->action == kSwitchover);
  if (options->from) {
    REQUIRE(options->action == kStart);
    CheckFrom(*options->from);
  }
  return true;
}

template <typename Int>
Int NumberIn(const std::string& line) {
  Int number = 0;
  return absl::SimpleAtoi(line, &number) ? number : 0;
}

// An empty line leaves its member unset.
absl::StatusOr<cli::Options> ReadAsC(std::vector<std::string> lines) {
  lines.resize(12);
  std::vector<kmirror_slice> slices(lines.size());
  std::ranges::transform(lines, slices.begin(), [](const std::string& line) {
    return kmirror_slice{line.data(), line.size()};
  });
  const auto count = [&](size_t line) -> size_t { return lines[line].empty() ? 0 : 1; };
  const kmirror_setting setting = {slices[10], slices[11]};
  const kmirror_admin_request request = {.size = sizeof(request),
                                         .action = NumberIn<kmirror_action>(lines[0]),
                                         .flags = NumberIn<uint32_t>(lines[1]),
                                         .mirror = slices[2],
                                         .topics = &slices[3],
                                         .topic_count = count(3),
                                         .settings = &setting,
                                         .setting_count = count(10),
                                         .timeout_ms = NumberIn<int64_t>(lines[5]),
                                         .quiet_period_ms = NumberIn<int64_t>(lines[6]),
                                         .reverse = slices[7],
                                         .tails = &slices[8],
                                         .tail_count = count(8),
                                         .export_path = slices[9],
                                         .from = slices[4]};
  return capi::ReadRequest(&request);
}

bool Check(absl::string_view input) {
  const int mode = TakeByte(input) % kModes;
  const std::vector<std::string> lines = absl::StrSplit(input, '\n');
  return CheckOptions(mode == kFromC ? ReadAsC(lines) : cli::ParseOptions(lines));
}

constexpr const char* kCommandLines[] = {
    "--start --topics a,b{1,2} --from 2026-03-01T08:00:00.5+01:00 --dry-run",
    "--start --topics a --from=1772352000000",
    "--start --topics a --from latest --all",
    "--stop --drain --quiet-period 1.5 --timeout 1h2m",
    "--switchover --reverse back --unfenced --source-command-config a",
    "--switchover --abort --force",
    "--synchronous on --transactions",
    "--create --mirror-config a --source-bootstrap-server a:1",
    "--describe --watch --interval 100ms --json",
    "--salvage --tail a-0:1:2 --export a --set-aside --purge",
};

// The action, flags, mirror, topic, from, two times, reverse, tail, export, and a setting.
constexpr const char* kRequests[] = {
    "1|0|a-to-b||||||||bootstrap.servers|a:1",
    "3|1|a-to-b|orders|2026-03-01T08:00:00Z",
    "4|2|a-to-b|||90000|100",
    "12|24|a-to-b||||||orders-0:1:2|file",
    "13|32|a-to-b|||||b-to-a",
    "14|256|a-to-b",
};

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  for (const char* words : kCommandLines) {
    const std::string line = absl::StrCat("--bootstrap-server b:9092 --mirror a-to-b ", words);
    seeds.push_back(char{kCommandLine} + absl::StrReplaceAll(line, {{" ", "\n"}}));
  }
  for (const char* members : kRequests) {
    seeds.push_back(char{kFromC} + absl::StrReplaceAll(members, {{"|", "\n"}}));
  }
  return seeds;
}

}  // namespace

Fuzzer Arguments() { return {Seeds, Check}; }

}  // namespace kmirror::fuzz
