// What the broker's operator lets a mirror's settings name. docs/secrets.md has the rules.
#ifndef KMIRROR_ADAPTERS_CLIENT_ALLOW_LIST_H_
#define KMIRROR_ADAPTERS_CLIENT_ALLOW_LIST_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/wire/types.h"

namespace kmirror::client {

inline constexpr char kCredentialDirsKey[] = "mirror.credential.dirs";
inline constexpr char kCredentialVariablesKey[] = "mirror.credential.variables";
inline constexpr char kCredentialUrlsKey[] = "mirror.credential.urls";
// For each list.
inline constexpr size_t kCredentialDirsMax = 100;

// Whoever may change a mirror's settings can use all that is listed, towards a server of their own.
struct AllowList {
  // The folders that hold mirrors' key stores, trust stores and tokens, at any depth. An entry may
  // also be one file.
  std::vector<std::string> dirs;
  // The names of the environment variables that a config provider may read.
  std::vector<std::string> variables;
  // The OAuth token endpoints that a mirror may call. Each must match exactly.
  std::vector<std::string> urls;
};

// Reads the list from a broker's settings, and ignores the others. Unset if they have no part of
// it. An error begins with the key.
absl::StatusOr<std::optional<AllowList>> ParseAllowList(const Properties& broker_settings);

}  // namespace kmirror::client

#endif  // KMIRROR_ADAPTERS_CLIENT_ALLOW_LIST_H_
