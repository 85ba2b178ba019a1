#include "kmirror/cli/session/session.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/cli/output/text.h"

namespace kmirror::cli {

Session::Session(const Options& options, const Environment& environment, Destination& client)
    : options_(options),
      environment_(environment),
      client_(client),
      begin_(environment.clock.now()) {}

absl::Duration Session::time_left() const {
  return begin_ + options_.timeout.value_or(absl::InfiniteDuration()) - environment_.clock.now();
}

audit::Channel Session::Channel(bool limited) const {
  const auto send = [this, limited](auto request) -> absl::StatusOr<wire::AdminCarrier> {
    if (limited && time_left() <= absl::ZeroDuration()) {
      return absl::CancelledError(absl::StrCat("timed out after ", TimeText(timeout())));
    }
    absl::StatusOr<wire::AdminCarrier> reply =
        client_.Exchange(std::move(request), absl::Milliseconds(wire::kDefaultAdminTimeoutMs));
    if (reply.ok() || !client::IsTransient(reply.status())) return reply;
    if (client_.outage() < timeout() && time_left() > absl::ZeroDuration()) return reply;
    return absl::CancelledError(
        absl::StrCat("timed out after ", TimeText(timeout()), ": ", reply.status().message()));
  };
  return {.send = send, .sleep = environment_.clock.sleep, .send_gives_up = true};
}

std::optional<std::vector<std::string>> Session::MirrorFilter() const {
  if (!options_.mirror) return std::nullopt;
  return std::vector{*options_.mirror};
}

absl::StatusOr<Description> Session::DescribeMirrors(bool with_partitions) const {
  return client::DescribeUntil(client_,
                               {.mirror_names = MirrorFilter(),
                                .include_mirror_state = with_partitions,
                                .include_mirror_offset = with_partitions},
                               deadline());
}

Progress Session::NewProgress() const {
  const bool out_is_data = options_.json || options_.export_path == kStandardOutput;
  return {out_is_data ? environment_.err : environment_.out, environment_};
}

void Session::Warn(absl::string_view text) const { environment_.Tell(Notice::kWarning, text); }

void Session::Fail(absl::string_view text) {
  environment_.Tell(Notice::kError, text);
  failed_ = true;
}

void Session::Judge(const Outcome& outcome) {
  for (const std::string& warning : outcome.warnings) Warn(warning);
  if (!outcome.topics) return;
  for (const auto& [topic, error] : *outcome.topics) {
    if (error.code == ErrorCode::kNone) continue;
    Fail(absl::StrCat("topic '", topic, "': ", error.status().message()));
  }
}

}  // namespace kmirror::cli
