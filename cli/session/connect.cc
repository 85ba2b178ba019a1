#include "kmirror/cli/session/connect.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "kmirror/adapters/properties/properties.h"
#include "kmirror/cli/output/text.h"
#include "kmirror/cli/session/options.h"

namespace kmirror::cli {

absl::StatusOr<Connection> Connect(const ClusterAddress& address,
                                   const std::optional<std::string>& path,
                                   const Environment& environment) {
  absl::StatusOr<properties::File> file = properties::File();
  if (path) file = properties::Read(*path);
  if (!file.ok()) return file.status();
  for (const std::string& warning : file->warnings) {
    environment.err.text << "Warning: " << Printable(warning) << '\n';
  }
  Properties settings = file->values;
  settings.try_emplace("client.id", "kafka-cluster-mirrors");
  const bool from_file = address.is_default && settings.contains(kBootstrapServersKey);
  if (!from_file) settings[kBootstrapServersKey] = address.servers;
  auto client = environment.connect(settings);
  if (client.ok()) return Connection{*std::move(client), std::move(settings)};
  absl::string_view message = client.status().message();
  if (!from_file && absl::ConsumePrefix(&message, kBootstrapServersKey)) {
    return absl::InvalidArgumentError(absl::StrCat(address.given_by, message));
  }
  return path ? properties::Locate(client.status(), *path, *file) : client.status();
}

}  // namespace kmirror::cli
