#include "kmirror/adapters/client/internal/config/providers.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kmirror/adapters/client/internal/config/config.h"
#include "kmirror/adapters/client/internal/config/credential_file.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/adapters/properties/properties.h"
#include "kmirror/settings.h"
#include "kmirror/wire/internal/text/quote.h"
#include "kmirror/wire/internal/text/setting_reader.h"
#include "re2/re2.h"

namespace kmirror::client::internal {
namespace {

using ::kmirror::internal::Quote;
using ::kmirror::internal::SettingReader;

// ${provider:path:key}, or ${provider:key}.
struct Variable {
  std::string provider;
  std::string path;
  std::string key;

  std::string Setting(absl::string_view name) const {
    return absl::StrCat(kProvidersKey, ".", provider, ".", name);
  }
};

class Providers {
 public:
  Providers(const Properties& properties, const ClientOptions& options)
      : settings_(properties), options_(options), declared_(settings_.List(kProvidersKey)) {}

  // What a provider gives is not searched for further variables.
  absl::StatusOr<std::string> Expand(absl::string_view text) {
    std::string expanded;
    while (true) {
      const size_t begin = text.find("${");
      const size_t end = text.find('}', begin);
      if (end == absl::string_view::npos) return absl::StrCat(expanded, text);
      const std::vector<std::string> parts =
          absl::StrSplit(text.substr(begin + 2, end - begin - 2), absl::MaxSplits(':', 2));
      if (parts.size() > 1 && std::ranges::count(declared_, parts[0]) > 0) {
        const absl::StatusOr<std::string> value =
            WithinLimits({parts[0], parts.size() > 2 ? parts[1] : "", parts.back()});
        if (!value.ok()) return value.status();
        absl::StrAppend(&expanded, text.substr(0, begin), *value);
      } else {
        absl::StrAppend(&expanded, text.substr(0, end + 1));
      }
      text.remove_prefix(end + 1);
    }
  }

 private:
  absl::StatusOr<std::string> WithinLimits(const Variable& variable) {
    if (++variables_ <= kMaxVariables && bytes_ <= kMaxProvidedBytes) {
      absl::StatusOr<std::string> value = Provide(variable);
      bytes_ += value.ok() ? value->size() : 0;
      if (bytes_ <= kMaxProvidedBytes) return value;
    }
    return absl::InvalidArgumentError(absl::StrCat("the settings may have ", kMaxVariables,
                                                   " variables, of ", kMaxProvidedBytes, " bytes"));
  }

  absl::StatusOr<std::string> Provide(const Variable& variable) {
    absl::string_view kind = settings_.Text(variable.Setting("class"));
    if (absl::ConsumePrefix(&kind, "org.apache.kafka.common.config.provider.")) {
      if (kind == "FileConfigProvider") return FromFile(variable);
      if (kind == "DirectoryConfigProvider") return FromDirectory(variable);
      if (kind == "EnvVarConfigProvider") return FromEnvironment(variable);
    }
    return absl::InvalidArgumentError(
        absl::StrCat(SettingLabel(variable.Setting("class")),
                     " must be Kafka's FileConfigProvider, DirectoryConfigProvider or "
                     "EnvVarConfigProvider, with its package"));
  }

  absl::StatusOr<std::string> FromFile(const Variable& variable) {
    const absl::StatusOr<std::string> content = Read(variable, variable.path);
    if (!content.ok()) return content.status();
    const absl::StatusOr<properties::File> file = properties::ParseUtf8(*content);
    // Its faults would show keys, and the file may be one of secrets with no keys at all.
    if (!file.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(OneLine(variable.path), " is not a properties file in UTF-8 of at most ",
                       properties::kFileBytesMax, " bytes"));
    }
    const auto found = file->values.find(variable.key);
    if (found != file->values.end()) return found->second;
    return absl::InvalidArgumentError(
        absl::StrCat(OneLine(variable.path), " has no key ", Quote(variable.key)));
  }

  absl::StatusOr<std::string> FromDirectory(const Variable& variable) {
    if (absl::StrContains(variable.key, '/')) {
      return absl::InvalidArgumentError(absl::StrCat(Quote(variable.key), " is not a file's name"));
    }
    return Read(variable, absl::StrCat(variable.path, "/", variable.key));
  }

  // The provider's own parameters only narrow what the broker's operator allows.
  absl::StatusOr<std::string> Read(const Variable& variable, const std::string& path) {
    if (variable.path.empty()) return absl::InvalidArgumentError("expected ${PROVIDER:PATH:KEY}");
    const std::string parameter = variable.Setting("param.allowed.paths");
    const std::vector<std::string> allowed = settings_.List(parameter);
    const auto holds = [&](const std::filesystem::path& dir) {
      return IsWithin(std::filesystem::path(path).lexically_normal(), dir.lexically_normal());
    };
    if (!allowed.empty() && std::ranges::none_of(allowed, holds)) {
      return absl::InvalidArgumentError(
          absl::StrCat(SettingLabel(parameter), " does not include ", OneLine(path)));
    }
    return CredentialFile(path, options_).Read();
  }

  absl::StatusOr<std::string> FromEnvironment(const Variable& variable) {
    const std::string& name = variable.key;
    if (!variable.path.empty()) return absl::InvalidArgumentError("expected ${PROVIDER:NAME}");
    if (!Allows(options_, &AllowList::variables, name)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the destination does not allow reading a variable outside the broker's ",
                       kCredentialVariablesKey, ": ", Quote(name)));
    }
    const std::string parameter = variable.Setting("param.allowlist.pattern");
    if (!RE2::FullMatch(name, RE2(std::string(settings_.Text(parameter, ".*")), RE2::Quiet))) {
      return absl::InvalidArgumentError(
          absl::StrCat(SettingLabel(parameter), " does not match ", Quote(name)));
    }
    if (const char* value = std::getenv(name.c_str())) return value;
    return absl::InvalidArgumentError(absl::StrCat("the environment has no ", Quote(name)));
  }

  SettingReader settings_;
  const ClientOptions& options_;
  const std::vector<std::string> declared_;
  size_t variables_ = 0;
  size_t bytes_ = 0;
};

// A file that was written for an application has variables in other settings too, such as group.id.
bool IsOfTheClient(absl::string_view key) {
  return RE2::FullMatch(
      std::string(key),
      R"((bootstrap|client|connections|host|reconnect|request|sasl|security|socket|ssl)\..*)");
}

}  // namespace

std::string WithoutProvidedValues(absl::string_view faults, const Properties& written,
                                  const Properties& resolved) {
  std::vector<std::string> safe;
  for (const absl::string_view fault : kmirror::internal::SplitFaults(faults)) {
    const std::string key(fault.substr(0, fault.find(": ")));
    const bool provided = resolved.contains(key) && resolved.at(key) != written.at(key);
    // No fault of these shows their value.
    const bool shows_none = key == kJaasKey || absl::EndsWith(key, ".password");
    safe.push_back(provided && !shows_none ? key + ": the value of its variable cannot be used"
                                           : std::string(fault));
  }
  return kmirror::internal::JoinFaults(safe);
}

Properties ResolveVariables(const Properties& properties, const ClientOptions& options,
                            absl::Status& faults) {
  Providers providers(properties, options);
  Properties resolved;
  for (const auto& [key, text] : properties) {
    if (absl::StartsWith(key, kProvidersKey)) continue;
    const absl::StatusOr<std::string> value = providers.Expand(text);
    resolved[key] = value.value_or(text);
    if (value.ok() || !IsOfTheClient(key)) continue;
    kmirror::internal::AddFaults(
        faults, kmirror::internal::SettingError(SettingLabel(key), value.status().message()));
  }
  return resolved;
}

}  // namespace kmirror::client::internal
