#include "kmirror/capi/internal/command.h"

#include <array>
#include <cstddef>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/wire/admin.h"

namespace kmirror::capi {
namespace {

template <typename Request>
Request RequestFor(const Command& command) {
  Request request{.mirror_name = command.mirror};
  if constexpr (requires { request.config; }) {
    for (const auto& [key, value] : command.settings) request.config.push_back({key, value});
  }
  // Stored credentials must never go to a new address.
  if constexpr (requires { request.replace; }) {
    request.replace = command.settings.contains("bootstrap.servers");
  }
  if constexpr (requires { request.topic_patterns; }) {
    if (!command.topics.empty()) request.topic_patterns = command.topics;
  }
  return request;
}

template <typename Response>
Outcome OutcomeOf(const Response& response) {
  if constexpr (requires { response.topics; }) {
    absl::Status first;
    std::vector<std::string> lines;
    for (const wire::MirrorTopicResult& topic : response.topics) {
      const absl::Status status = topic.error.status();
      if (!status.ok()) lines.push_back(absl::StrCat(topic.topic_name, ": ", status.message()));
      first.Update(status);
    }
    lines.insert(lines.end(), response.warnings.begin(), response.warnings.end());
    return {ToCode(first), absl::StrJoin(lines, "\n")};
  } else {
    return {KMIRROR_OK, absl::StrJoin(response.warnings, "\n")};
  }
}

template <typename Request>
void RunAs(const Command& command, AdminService& admin, OutcomeCallback done) {
  auto tell = [done = std::move(done)](Result<typename Request::Response> response) mutable {
    const absl::Status& status = response.status();
    std::move(done)(status.ok() ? OutcomeOf(*response)
                                : Outcome{ToCode(status), std::string(status.message())});
  };
  admin.Call(RequestFor<Request>(command), AllowAll, std::move(tell));
}

}  // namespace

Command FromC(Input& in, const kmirror_command* command) {
  const kmirror_command given =
      in.Sized(command, "kmirror_command", offsetof(kmirror_command, settings));
  const auto is_among = [&](kmirror_action first, kmirror_action last) {
    return given.action >= first && given.action <= last;
  };
  in.Require(is_among(KMIRROR_ACTION_CREATE, KMIRROR_ACTION_DELETE),
             "kmirror_command.action is not one that this version of kmirror knows");
  in.Require(given.setting_count == 0 || is_among(KMIRROR_ACTION_CREATE, KMIRROR_ACTION_ALTER),
             "that action takes no settings");
  in.Require(given.topic_count == 0 || is_among(KMIRROR_ACTION_START, KMIRROR_ACTION_RECOVER),
             "that action takes no topics");
  return {given.action, in.Text(given.mirror),
          SettingsFromC(in, given.settings, given.setting_count),
          EachFromC(in, given.topics, given.topic_count)};
}

void Run(const Command& command, AdminService& admin, OutcomeCallback done) {
  // By kmirror_action, from 1.
  static constexpr std::array kActions = {
      &RunAs<wire::CreateClusterMirrorRequest>, &RunAs<wire::AlterClusterMirrorRequest>,
      &RunAs<wire::StartMirrorTopicsRequest>,   &RunAs<wire::StopMirrorTopicsRequest>,
      &RunAs<wire::PauseMirrorTopicsRequest>,   &RunAs<wire::ResumeMirrorTopicsRequest>,
      &RunAs<wire::RecoverMirrorTopicsRequest>, &RunAs<wire::DeleteClusterMirrorRequest>};
  static_assert(kActions.size() == KMIRROR_ACTION_DELETE);
  kActions.at(command.action - 1)(command, admin, std::move(done));
}

}  // namespace kmirror::capi
