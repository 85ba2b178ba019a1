// One run of the tool: what every action needs.
#ifndef KMIRROR_CLI_SESSION_SESSION_H_
#define KMIRROR_CLI_SESSION_SESSION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "kmirror/adapters/client/operations.h"
#include "kmirror/audit/channel.h"
#include "kmirror/cli/output/json_output.h"
#include "kmirror/cli/output/text_output.h"
#include "kmirror/cli/output/zero_loss_text.h"
#include "kmirror/cli/session/console.h"
#include "kmirror/cli/session/destination.h"
#include "kmirror/cli/session/environment.h"
#include "kmirror/cli/session/options.h"

namespace kmirror::cli {

class Session {
 public:
  Session(const Options& options, const Environment& environment, Destination& client);

  const Options& options() const { return options_; }
  const Environment& environment() const { return environment_; }
  client::AdminClient& client() const { return client_; }

  // For a change, and for an outage: --timeout, or its default.
  absl::Duration timeout() const { return options_.timeout.value_or(kDefaultTimeout); }
  client::Deadline deadline() const { return {begin_ + timeout(), environment_.clock}; }
  // For work whose length depends on the data: only a --timeout that was given ends it.
  absl::Duration time_left() const;
  // Its requests fail once `limited` and no time is left, or an outage has lasted for timeout().
  audit::Channel Channel(bool limited = true) const;

  template <typename Request>
  Request NewRequest() const {
    return {.mirror_name = *options_.mirror,
            .timeout_ms = static_cast<int32_t>(absl::ToInt64Milliseconds(timeout()))};
  }
  // Through any broker, until the deadline.
  template <typename Request>
  absl::StatusOr<typename Request::Response> Call(const Request& request) const {
    return client::CallUntil(client_, request, deadline());
  }
  std::optional<std::vector<std::string>> MirrorFilter() const;
  // That of --mirror, or all.
  absl::StatusOr<Description> DescribeMirrors(bool with_partitions = true) const;

  // On standard error if standard output is for a program. Destroy it before printing.
  Progress NewProgress() const;

  Detail detail() const { return options_.all ? Detail::kAll : Detail::kBrief; }
  template <typename Report>
  void Print(const Report& report) const {
    environment_.out.text << (options_.json ? ToJson(report) : TextOf(report)) << std::flush;
  }
  void Warn(absl::string_view text) const;
  // The action may go on, but the exit status is 1.
  void Fail(absl::string_view text);
  // Prints the warnings, and fails for each topic that has an error.
  void Judge(const Outcome& outcome);
  bool failed() const { return failed_; }

 private:
  template <typename Report>
  std::string TextOf(const Report& report) const {
    if constexpr (requires { ToText(report, Detail::kAll); }) {
      return ToText(report, detail());
    } else {
      return ToText(report);
    }
  }

  const Options& options_;
  const Environment& environment_;
  Destination& client_;
  const absl::Time begin_;
  bool failed_ = false;
};

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_SESSION_SESSION_H_
