#include "kmirror/adapters/client/internal/config/credential_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/errors.h"

namespace kmirror::client::internal {
namespace {

namespace fs = std::filesystem;

// Opening a pipe must not wait for a writer.
constexpr int kReadFlags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

bool IsListed(const fs::path& file, const AllowList& allowed) {
  return std::ranges::any_of(allowed.dirs, [&](const fs::path& dir) {
    std::error_code error;
    return IsWithin(file, dir.lexically_normal()) || IsWithin(file, fs::canonical(dir, error));
  });
}

// Follows every link of an absolute path whose end may be missing, as a token's is until it is
// written. Unset for a link that leads nowhere: "no such file" would tell what lies beyond it.
std::optional<fs::path> WithoutLinks(const fs::path& file) {
  std::error_code error;
  fs::path present = file;
  while (present.has_relative_path() && !fs::exists(fs::symlink_status(present, error))) {
    present = present.parent_path();
  }
  const fs::path real = fs::canonical(present, error);
  if (error) return std::nullopt;
  return present == file ? real : (real / file.lexically_relative(present)).lexically_normal();
}

// Like open(), but fails if any part of the path has become a link since it was checked.
int OpenWithoutLinks(const fs::path& file) {
  int fd = AT_FDCWD;
  for (auto part = file.begin(); part != file.end() && fd != -1;) {
    const fs::path name = *part;
    const int flags = ++part == file.end() ? kReadFlags : O_PATH | O_DIRECTORY | O_CLOEXEC;
    const int folder = std::exchange(fd, ::openat(fd, name.c_str(), flags | O_NOFOLLOW));
    const int cause = errno;
    if (folder != AT_FDCWD) ::close(folder);
    errno = cause;
  }
  return fd;
}

absl::Status LastSystemError() {
  return absl::UnauthenticatedError(std::generic_category().message(errno));
}

// Takes what open() gave, and closes it.
absl::StatusOr<std::string> ReadAndClose(int fd) {
  if (fd == -1) return LastSystemError();
  const absl::Cleanup close = [fd] { ::close(fd); };
  struct stat about{};
  if (::fstat(fd, &about) != 0) return LastSystemError();
  if (!S_ISREG(about.st_mode)) return absl::UnauthenticatedError("it is not a regular file");
  if (std::cmp_greater(about.st_size, kMaxCredentialFileBytes)) {
    return absl::UnauthenticatedError(
        absl::StrCat("it is over the limit of ", kMaxCredentialFileBytes, " bytes"));
  }
  std::string content(static_cast<size_t>(about.st_size), '\0');
  const ssize_t count = ::read(fd, content.data(), content.size());
  if (count < 0) return LastSystemError();
  if (count != about.st_size) return absl::UnauthenticatedError("it changed while it was read");
  return content;
}

}  // namespace

bool IsWithin(const fs::path& file, const fs::path& dir) {
  const fs::path rest = file.lexically_relative(dir);
  return !rest.empty() && *rest.begin() != "..";
}

bool Allows(const ClientOptions& options, std::vector<std::string> AllowList::* list,
            absl::string_view name) {
  if (!options.allowed) return !IsRestricted(options);
  return std::ranges::count((*options.allowed).*list, name) > 0;
}

CredentialFile::CredentialFile(std::string path, const ClientOptions& options)
    : path_(std::move(path)), allowed_(options.allowed), may_read_(options.may_read_file) {}

absl::StatusOr<fs::path> CredentialFile::Locate() const {
  if (absl::StrContains(path_, '\0') || path_.size() >= PATH_MAX) {
    return absl::UnauthenticatedError(
        absl::StrCat("a path must be under ", PATH_MAX, " bytes, and hold no NUL character"));
  }
  if (!restricted()) return fs::path(path_);

  std::error_code error;
  const fs::path named = fs::absolute(path_, error);
  // Where "a/../b" leads would tell whether there is a folder "a".
  if (std::ranges::count(named, fs::path("..")) > 0) {
    return absl::UnauthenticatedError(
        "the destination does not allow reading a path with '..' in it");
  }
  const auto listed = [&](const fs::path& file) { return !allowed_ || IsListed(file, *allowed_); };
  // The name goes first, so that nothing outside the folders is even looked at.
  if (!error && listed(named.lexically_normal())) {
    const std::optional<fs::path> real = WithoutLinks(named);
    if (real && listed(*real) && (!may_read_ || may_read_(real->string()))) return *real;
  }
  // The setting comes before the path, which may be cut short.
  return absl::UnauthenticatedError(
      absl::StrCat("the destination does not allow reading a file outside the broker's ",
                   kCredentialDirsKey, ", or one of the broker's own: ", OneLine(path_)));
}

absl::StatusOr<std::string> CredentialFile::Read() const {
  const absl::StatusOr<fs::path> file = Locate();
  if (!file.ok()) return file.status();
  absl::StatusOr<std::string> content =
      ReadAndClose(restricted() ? OpenWithoutLinks(*file) : ::open(file->c_str(), kReadFlags));
  if (content.ok()) return content;
  return InContext(absl::StrCat("cannot read ", OneLine(path_)), content.status());
}

}  // namespace kmirror::client::internal
