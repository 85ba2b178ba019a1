#include "kmirror/adapters/client/internal/credential_file.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/errors.h"

namespace kmirror::client::internal {

absl::StatusOr<std::string> ReadCredentialFile(const std::string& path) {
  const auto cannot_read = [&](absl::string_view cause) {
    return absl::UnauthenticatedError(absl::StrCat("cannot read ", OneLine(path), ": ", cause));
  };
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    return cannot_read(error ? error.message() : "it is not a regular file");
  }
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return cannot_read(error.message());
  if (size > kMaxCredentialFileBytes) {
    return cannot_read(absl::StrCat("it is over the limit of ", kMaxCredentialFileBytes, " bytes"));
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) return cannot_read(std::generic_category().message(errno));
  std::string content(size, '\0');
  if (!file.read(content.data(), static_cast<std::streamsize>(size))) {
    return cannot_read("it changed while it was read");
  }
  return content;
}

}  // namespace kmirror::client::internal
