// What is done with whole files and directories, on top of a FileSystem.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_FILES_FILES_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_FILES_FILES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/strings/string_view.h"
#include "kmirror/adapters/disk/internal/files/file_system.h"

namespace kmirror::disk {

// No file that is read whole may be larger.
inline constexpr size_t kSmallFileBytesMax = size_t{64} << 20;
inline constexpr absl::string_view kTemporarySuffix = ".tmp";
// Syncing a volume also waits for what others wrote to it, so it pays only for more files.
inline constexpr size_t kSeparateSyncsMax = 128;

using Paths = std::vector<std::string>;

std::string JoinPath(absl::string_view directory, absl::string_view name);
std::string ParentOf(absl::string_view path);
// Where a file is written before it takes its name.
std::string TemporaryPath(absl::string_view path);

// Kafka's names: an offset in 20 digits, then a suffix such as ".log".
std::string NumberedName(int64_t number, absl::string_view suffix);
std::optional<int64_t> NumberInName(absl::string_view name);

absl::Status CorruptFile(absl::string_view path, absl::string_view why);
absl::Status NewerFormat(absl::string_view path, int64_t version, int64_t version_max);

absl::StatusOr<absl::Cord> ReadBytes(FileSystem& files, const std::string& path, uint64_t position,
                                     size_t size);
absl::StatusOr<std::string> ReadSmallFile(FileSystem& files, const std::string& path);

// These three sync nothing. After a loss of power the file may hold any part of what was written.
absl::Status WriteFile(FileSystem& files, const std::string& path, std::string bytes);
absl::Status ReplaceFile(FileSystem& files, const std::string& path, std::string bytes);
absl::Status CopyBytes(FileSystem& files, const std::string& from, uint64_t begin, uint64_t end,
                       const std::string& to);

// After any crash, the file is either as it was or as it should be.
absl::Status ReplaceFileDurably(FileSystem& files, const std::string& path, absl::Cord bytes);
// With its parents.
absl::Status MakeDirectoryDurably(FileSystem& files, const std::string& path);

// Removes the files in a directory, and then the directory, if there is one.
absl::Status RemoveDirectory(FileSystem& files, const std::string& path);

// Syncs files and directories of one volume, in a bounded number of calls.
absl::Status SyncAll(FileSystem& files, const Paths& paths);

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_FILES_FILES_H_
