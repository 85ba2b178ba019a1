#include "kmirror/cli/session/connect.h"

#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::cli {

absl::StatusOr<properties::File> Load(const Config& config, const Environment& environment) {
  if (!config.path) return properties::File{.values = config.values};
  absl::StatusOr<properties::File> file = properties::Read(*config.path);
  if (!file.ok()) return file;
  for (const std::string& warning : file->warnings) environment.Tell(Notice::kWarning, warning);
  return file;
}

absl::Status Locate(const absl::Status& error, const Config& config, const properties::File& file) {
  return config.path ? properties::Locate(error, *config.path, file) : error;
}

absl::StatusOr<Connection> Connect(const ClusterAddress& address, const Config& config,
                                   const Environment& environment) {
  const absl::StatusOr<properties::File> file = Load(config, environment);
  if (!file.ok()) return file.status();
  Properties settings = file->values;
  settings.try_emplace("client.id", "kafka-cluster-mirrors");
  const bool from_file = address.is_default && settings.contains(kBootstrapServersKey);
  // Whoever wrote a mirror's address must not choose which of this user's secrets go into a name.
  if (!from_file && absl::StrContains(address.servers, "${")) {
    return absl::InvalidArgumentError(absl::StrCat(
        address.given_by, ": it has a variable, so the tool needs the HOST:PORT itself"));
  }
  if (!from_file) settings[kBootstrapServersKey] = address.servers;
  auto client = environment.connect(settings);
  if (client.ok()) return Connection{*std::move(client), std::move(settings)};
  absl::string_view message = client.status().message();
  if (!from_file && absl::ConsumePrefix(&message, kBootstrapServersKey)) {
    // Its fault is the first, and the only one that is not the file's.
    const std::vector<absl::string_view> faults = internal::SplitFaults(message);
    std::vector<std::string> located = {absl::StrCat(address.given_by, faults[0])};
    for (size_t i = 1; i < faults.size(); ++i) {
      located.emplace_back(Locate(absl::InvalidArgumentError(faults[i]), config, *file).message());
    }
    return absl::InvalidArgumentError(internal::JoinFaults(located));
  }
  return Locate(client.status(), config, *file);
}

}  // namespace kmirror::cli
