// The actions on a mirror as a whole.
#include <string>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/properties/properties.h"
#include "kmirror/examples/cli/actions.h"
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
  const std::string& path = session.options().mirror_config;
  const absl::StatusOr<properties::File> file = properties::Read(path);
  if (!file.ok()) return file.status();
  auto request = session.NewRequest<Request>();
  for (const auto& [key, value] : file->values) {
    if (key.size() + value.size() > wire::kAdminStringBytesMax) {
      const std::string problem =
          absl::StrCat(SettingLabel(key), ": it is over ", wire::kAdminStringBytesMax, " bytes");
      return properties::Locate(absl::InvalidArgumentError(problem), path, *file);
    }
    request.config.push_back({key, value});
  }
  // A file that names a source is complete, so stored credentials never go to a new address.
  if constexpr (requires { request.replace; }) {
    request.replace = file->values.contains(kBootstrapServersKey);
  }
  const auto response = session.client().Call(request);
  if (ErrorCodeOf(response.status()) == ErrorCode::kInvalidConfig) {
    return properties::Locate(response.status(), path, *file);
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
  const auto response = session.client().Call(request);
  if (!response.ok()) return response.status();
  return Report(session, {.verb = "Deleted",
                          .mirror = request.mirror_name,
                          .warnings = {"where this mirror stopped is now forgotten, so a failback "
                                       "has to search for that place by content"}});
}

absl::Status List(Session& session) {
  const Options& options = session.options();
  std::ostream& out = session.environment().out.text;
  if (options.json) {
    const auto described = session.DescribeMirrors();
    if (described.ok()) out << MirrorsJson(described->mirrors);
    return described.status();
  }
  const auto response = session.client().Call(
      wire::ListClusterMirrorsRequest{.mirror_name_filter = session.MirrorFilter()});
  if (!response.ok()) return response.status();
  if (options.mirror && response->mirrors.empty()) {
    // A list leaves out what the caller may not see. A describe says why.
    if (const absl::Status why = session.DescribeMirrors().status(); !why.ok()) return why;
  }
  out << ToText(*response);
  return absl::OkStatus();
}

}  // namespace kmirror::cli
