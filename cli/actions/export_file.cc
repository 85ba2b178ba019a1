#include "kmirror/cli/actions/export_file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace kmirror::cli {
namespace {

bool RenameToNewName(const std::string& from, const std::string& to) {
  // musl has no function for it.
  if (syscall(SYS_renameat2, AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) {
    return true;
  }
  // NFS lacks that flag.
  return errno == EINVAL && link(from.c_str(), to.c_str()) == 0 && unlink(from.c_str()) == 0;
}

bool SyncDirectoryOf(const std::filesystem::path& file) {
  const int directory = open((file.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC);
  if (directory < 0) return false;
  const absl::Cleanup closer = [directory] { close(directory); };
  return fsync(directory) == 0;
}

}  // namespace

ExportFile::ExportFile(std::string path) : path_(std::move(path)) {}

ExportFile::~ExportFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (!partial_path_.empty()) unlink(partial_path_.c_str());
}

absl::Status ExportFile::Open() {
  if (struct stat found; lstat(path_.c_str(), &found) == 0) {
    return absl::AlreadyExistsError(absl::StrCat(path_, " exists, and an export replaces nothing"));
  }
  std::string partial_path = path_ + ".partial-XXXXXX";
  const int descriptor = mkstemp(partial_path.data());
  if (descriptor < 0) return Failure();
  partial_path_ = std::move(partial_path);
  file_ = fdopen(descriptor, "w");
  if (file_ != nullptr) return absl::OkStatus();
  absl::Status failure = Failure();
  close(descriptor);
  return failure;
}

absl::Status ExportFile::Write(absl::string_view bytes) {
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file_) == bytes.size();
  return written ? absl::OkStatus() : Failure();
}

absl::Status ExportFile::Finish() {
  if (std::fflush(file_) != 0 || fsync(fileno(file_)) != 0) return Failure();
  if (std::fclose(std::exchange(file_, nullptr)) != 0) return Failure();
  if (!RenameToNewName(partial_path_, path_)) return Failure();
  partial_path_.clear();
  return SyncDirectoryOf(path_) ? absl::OkStatus() : Failure();
}

absl::Status ExportFile::Failure() const {
  return absl::DataLossError(absl::StrCat("cannot write ", path_, ": ", std::strerror(errno)));
}

}  // namespace kmirror::cli
