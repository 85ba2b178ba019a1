// The actions on a mirror as a whole.
#include <string>

#include "absl/strings/str_cat.h"
#include "kmirror/cli/actions/actions.h"
#include "kmirror/cli/output/describe_text.h"
#include "kmirror/cli/session/connect.h"
#include "kmirror/settings.h"

namespace kmirror::cli {
namespace {

absl::Status Report(Session& session, const Outcome& outcome) {
  session.Print(outcome);
  session.Judge(outcome);
  return absl::OkStatus();
}

template <typename Request>
absl::Status Configure(Session& session, const char* verb) {
  const Config& config = session.options().mirror_config;
  absl::StatusOr<properties::File> file = Load(config, session.environment());
  if (!file.ok()) return file.status();
  if (const auto& servers = session.options().source_bootstrap_server) {
    file->values[kBootstrapServersKey] = *servers;
    file->lines.erase(kBootstrapServersKey);
  }
  auto request = session.NewRequest<Request>();
  for (const auto& [key, value] : file->values) {
    if (key.size() + value.size() > wire::kAdminStringBytesMax) {
      const std::string problem =
          absl::StrCat(SettingLabel(key), ": it is over ", wire::kAdminStringBytesMax, " bytes");
      return Locate(absl::InvalidArgumentError(problem), config, *file);
    }
    request.config.push_back({key, value});
  }
  // A file that names a source is complete, so stored credentials never go to a new address.
  if constexpr (requires { request.replace; }) {
    request.replace = file->values.contains(kBootstrapServersKey);
  }
  const auto response = session.Call(request);
  if (ErrorCodeOf(response.status()) == ErrorCode::kInvalidConfig) {
    return Locate(response.status(), config, *file);
  }
  if (!response.ok()) return response.status();
  return Report(session,
                {.verb = verb, .mirror = request.mirror_name, .warnings = response->warnings});
}

}  // namespace

absl::Status Create(Session& session) {
  return Configure<wire::CreateClusterMirrorRequest>(session, "Created");
}

absl::Status Alter(Session& session) {
  return Configure<wire::AlterClusterMirrorRequest>(session, "Altered");
}

absl::Status Delete(Session& session) {
  const auto request = session.NewRequest<wire::DeleteClusterMirrorRequest>();
  const auto response = session.Call(request);
  if (!response.ok()) return response.status();
  return Report(session,
                {.verb = "Deleted",
                 .mirror = request.mirror_name,
                 .warnings = {"the offsets at which this mirror stopped are now forgotten, so a "
                              "failback has to compare records to find where the logs diverge"}});
}

absl::Status List(Session& session) {
  // Only its partitions show that a topic exists here.
  const absl::StatusOr<Description> described = session.DescribeMirrors();
  if (!described.ok()) return described.status();
  const Mirrors& mirrors = described->mirrors;
  session.environment().out.text << (session.options().json ? MirrorsJson(mirrors)
                                                            : MirrorsText(mirrors));
  for (const std::string& warning : AbsentTopics(mirrors)) session.Warn(warning);
  return absl::OkStatus();
}

}  // namespace kmirror::cli
