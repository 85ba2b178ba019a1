// Reading key stores and tokens.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIAL_FILE_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIAL_FILE_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"

namespace kmirror::client::internal {

inline constexpr size_t kMaxCredentialFileBytes = size_t{4} << 20;

// Refuses anything but a regular file, since a pipe or a device could block the engine's thread.
absl::StatusOr<std::string> ReadCredentialFile(const std::string& path);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIAL_FILE_H_
