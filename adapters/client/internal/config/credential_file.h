// Reading key stores, tokens and whatever else a mirror's settings may name.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONFIG_CREDENTIAL_FILE_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONFIG_CREDENTIAL_FILE_H_

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/adapters/client/client_options.h"

namespace kmirror::client::internal {

inline constexpr size_t kMaxCredentialFileBytes = size_t{4} << 20;

// By their text alone.
bool IsWithin(const std::filesystem::path& file, const std::filesystem::path& dir);

// False if the settings are the user's own, and may name anything.
inline bool IsRestricted(const ClientOptions& options) {
  return options.allowed || options.may_read_file;
}

// Whether `name` is on that list, or nothing is restricted.
bool Allows(const ClientOptions& options, std::vector<std::string> AllowList::* list,
            absl::string_view name);

// A file that a setting names. It can be read only as the host allows at that moment.
class CredentialFile {
 public:
  CredentialFile(std::string path, const ClientOptions& options);

  // Whether the host allows it. It need not exist yet. A refusal reads the same whatever is there.
  absl::Status Check() const { return Locate().status(); }

  // Refuses anything but a regular file, since a pipe or a device could block the engine's thread.
  absl::StatusOr<std::string> Read() const;

 private:
  bool restricted() const { return allowed_ || may_read_; }
  // The path to open. If it is restricted, that has no link in it.
  absl::StatusOr<std::filesystem::path> Locate() const;

  std::string path_;
  std::optional<AllowList> allowed_;
  std::function<bool(const std::string&)> may_read_;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONFIG_CREDENTIAL_FILE_H_
