#include "kmirror/adapters/disk/internal/files/file_system.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <limits>
#include <list>
#include <mutex>
#include <system_error>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/files/try.h"

namespace kmirror::disk {
namespace {

constexpr size_t kFragmentsPerWrite = 256;

std::string Explain(absl::string_view action, const std::string& path, int error) {
  const bool full = error == ENOSPC || error == EDQUOT;
  return absl::StrCat("cannot ", action, " ", path, ": ", full ? "the disk is full: " : "",
                      std::generic_category().message(error));
}

absl::Status LastError(absl::string_view action, const std::string& path) {
  const int error = errno;
  return {error == ENOENT ? absl::StatusCode::kNotFound : absl::StatusCode::kUnavailable,
          Explain(action, path, error)};
}

absl::Status Check(int result, absl::string_view action, const std::string& path) {
  return result == 0 ? absl::OkStatus() : LastError(action, path);
}

// Linux marks the pages clean although it failed to write them, so a second sync would succeed.
absl::Status CheckSync(int result, const std::string& path) {
  return result == 0 ? absl::OkStatus() : absl::DataLossError(Explain("sync", path, errno));
}

class Descriptor : public FileSystem::Lock {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() override { close(number_); }

  int number() const { return number_; }

 private:
  int number_;
};

absl::StatusOr<std::unique_ptr<Descriptor>> OpenDescriptor(const std::string& path, int flags) {
  const int number = open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (number < 0) return LastError((flags & O_CREAT) != 0 ? "create" : "open", path);
  return std::make_unique<Descriptor>(number);
}

// The files that were used last. One that drops out closes when its last user is done.
class OpenFiles {
 public:
  explicit OpenFiles(size_t count_max) : count_max_(count_max) {}

  absl::StatusOr<std::shared_ptr<Descriptor>> Get(const std::string& path, int flags = 0) {
    if (std::shared_ptr<Descriptor> known = Find(path)) return known;
    TRY_ASSIGN(std::shared_ptr<Descriptor> file, OpenDescriptor(path, O_RDWR | flags));
    Order closing;  // Closes outside the lock.
    const std::lock_guard lock(mutex_);
    if (by_path_.contains(path)) return file;
    order_.emplace_front(path, file);
    by_path_.emplace(path, order_.begin());
    if (order_.size() > count_max_) Unlist(std::prev(order_.end()), closing);
    return file;
  }

  // Null unless it is open.
  std::shared_ptr<Descriptor> Find(const std::string& path) {
    const std::lock_guard lock(mutex_);
    const auto found = by_path_.find(path);
    if (found == by_path_.end()) return nullptr;
    order_.splice(order_.begin(), order_, found->second);
    return found->second->second;
  }

  void Forget(const std::string& path) {
    Order closing;
    const std::lock_guard lock(mutex_);
    const auto found = by_path_.find(path);
    if (found != by_path_.end()) Unlist(found->second, closing);
  }

 private:
  using Order = std::list<std::pair<std::string, std::shared_ptr<Descriptor>>>;

  void Unlist(Order::iterator file, Order& closing) {
    by_path_.erase(file->first);
    closing.splice(closing.end(), order_, file);
  }

  const size_t count_max_;
  std::mutex mutex_;
  Order order_;
  absl::flat_hash_map<std::string, Order::iterator> by_path_;
};

// Writes as many of the `size` bytes at `next` as one call takes, and returns how many that was.
ssize_t WriteSome(int file, uint64_t position, absl::Cord::CharIterator next, size_t size) {
  std::array<iovec, kFragmentsPerWrite> fragments;
  int count = 0;
  for (; size > 0 && count < std::ssize(fragments); ++count) {
    const absl::string_view fragment = absl::Cord::ChunkRemaining(next);
    fragments[count] = {const_cast<char*>(fragment.data()), fragment.size()};
    absl::Cord::Advance(&next, fragment.size());
    size -= fragment.size();
  }
  return pwritev(file, fragments.data(), count, static_cast<off_t>(position));
}

class PosixFileSystem final : public FileSystem {
 public:
  explicit PosixFileSystem(size_t open_files_max) : open_(open_files_max) {}

  absl::Status Read(const std::string& path, uint64_t position, absl::Span<char> bytes) override {
    absl::StatusOr<std::shared_ptr<Descriptor>> opened = open_.Get(path);
    // A volume that has become read-only still serves reads.
    if (absl::IsUnavailable(opened.status())) opened = OpenDescriptor(path, O_RDONLY);
    TRY_ASSIGN(const auto file, std::move(opened));
    while (!bytes.empty()) {
      const ssize_t count =
          pread(file->number(), bytes.data(), bytes.size(), static_cast<off_t>(position));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) return LastError("read", path);
      if (count == 0) return absl::OutOfRangeError(absl::StrCat(path, " ends at ", position));
      bytes.remove_prefix(count);
      position += count;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<FileInfo> Stat(const std::string& path) override {
    struct stat info = {};
    TRY(Check(stat(path.c_str(), &info), "find", path));
    return FileInfo{.size = static_cast<uint64_t>(info.st_size), .links = info.st_nlink};
  }

  absl::StatusOr<std::vector<std::string>> List(const std::string& path) override {
    const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
    if (directory == nullptr) return LastError("list", path);
    std::vector<std::string> names;
    while (true) {
      errno = 0;
      const dirent* entry = readdir(directory.get());
      if (entry == nullptr) break;
      const absl::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
    }
    TRY(Check(errno, "list", path));
    return names;
  }

  absl::StatusOr<int64_t> FreeBytes(const std::string& path) override {
    struct statvfs volume = {};
    TRY(Check(statvfs(path.c_str(), &volume), "measure the free space of", path));
    // A network volume that grows on demand claims 8 EiB.
    const uint64_t block_bytes = std::max<uint64_t>(volume.f_frsize, 1);
    const uint64_t blocks_max = uint64_t{std::numeric_limits<int64_t>::max()} / block_bytes;
    return static_cast<int64_t>(std::min<uint64_t>(volume.f_bavail, blocks_max) * block_bytes);
  }

  absl::Status Create(const std::string& path) override {
    // Truncating instead would also empty the file under its other names.
    open_.Forget(path);
    if (unlink(path.c_str()) != 0 && errno != ENOENT) return LastError("create", path);
    return open_.Get(path, O_CREAT | O_EXCL).status();
  }

  absl::Status Write(const std::string& path, uint64_t position, const absl::Cord& bytes) override {
    TRY_ASSIGN(const auto file, open_.Get(path));
    absl::Cord::CharIterator next = bytes.char_begin();
    for (size_t written = 0; written < bytes.size();) {
      const ssize_t count =
          WriteSome(file->number(), position + written, next, bytes.size() - written);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) return LastError("write", path);
      absl::Cord::Advance(&next, count);
      written += count;
    }
    return absl::OkStatus();
  }

  absl::Status Truncate(const std::string& path, uint64_t size) override {
    return Check(truncate(path.c_str(), static_cast<off_t>(size)), "truncate", path);
  }

  absl::Status MakeDirectory(const std::string& path) override {
    if (mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) return absl::OkStatus();
    return LastError("create", path);
  }

  absl::Status Remove(const std::string& path) override {
    open_.Forget(path);
    if (std::remove(path.c_str()) == 0 || errno == ENOENT) return absl::OkStatus();
    return LastError("remove", path);
  }

  absl::Status Rename(const std::string& from, const std::string& to) override {
    open_.Forget(from);
    open_.Forget(to);
    return Check(std::rename(from.c_str(), to.c_str()), "rename", from);
  }

  absl::Status Link(const std::string& from, const std::string& to) override {
    return Check(link(from.c_str(), to.c_str()), "link", from);
  }

  absl::Status Sync(const std::string& path) override {
    // So that what was just written can be synced even when the process is out of descriptors.
    if (const auto file = open_.Find(path)) return CheckSync(fsync(file->number()), path);
    TRY_ASSIGN(const auto file, OpenDescriptor(path, O_RDONLY));
    return CheckSync(fsync(file->number()), path);
  }

  absl::StatusOr<std::unique_ptr<Lock>> TakeLock(const std::string& path) override {
    TRY_ASSIGN(std::unique_ptr<Descriptor> file, OpenDescriptor(path, O_RDWR | O_CREAT));
    if (flock(file->number(), LOCK_EX | LOCK_NB) == 0) {
      TRY_ASSIGN(volume_, OpenDescriptor(path, O_RDONLY));
      return file;
    }
    if (errno != EWOULDBLOCK) return LastError("lock", path);
    return absl::FailedPreconditionError(
        absl::StrCat("cannot lock ", path, ": the directory is in use by another process"));
  }

 private:
  absl::Status SyncVolumeOnce(const std::string& path) override {
    return CheckSync(syncfs(volume_->number()), path);
  }

  OpenFiles open_;
  // Older than every write. One that was opened later would not hear of a failure that another
  // process has been told of.
  std::unique_ptr<Descriptor> volume_;
};

}  // namespace

absl::Status FileSystem::SyncVolume(const std::string& path) {
  const std::lock_guard lock(volume_mutex_);
  TRY(volume_failure_);
  absl::Status status = SyncVolumeOnce(path);
  if (absl::IsDataLoss(status)) volume_failure_ = status;
  return status;
}

std::shared_ptr<FileSystem> NewPosixFileSystem(size_t open_files_max) {
  return std::make_shared<PosixFileSystem>(open_files_max);
}

}  // namespace kmirror::disk
