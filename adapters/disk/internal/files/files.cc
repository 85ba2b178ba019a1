#include "kmirror/adapters/disk/internal/files/files.h"

#include <algorithm>
#include <memory>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/files/try.h"

namespace kmirror::disk {
namespace {

constexpr size_t kNumberDigits = 20;
constexpr size_t kCopyBytes = size_t{1} << 20;

}  // namespace

std::string JoinPath(absl::string_view directory, absl::string_view name) {
  return absl::StrCat(directory, "/", name);
}

std::string ParentOf(absl::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == absl::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string TemporaryPath(absl::string_view path) { return absl::StrCat(path, kTemporarySuffix); }

std::string NumberedName(int64_t number, absl::string_view suffix) {
  return absl::StrCat(absl::Dec(number, absl::kZeroPad20), suffix);
}

std::optional<int64_t> NumberInName(absl::string_view name) {
  const absl::string_view digits = name.substr(0, name.find_first_not_of("0123456789"));
  int64_t number = 0;
  if (digits.size() != kNumberDigits || !absl::SimpleAtoi(digits, &number)) return std::nullopt;
  return number;
}

absl::Status CorruptFile(absl::string_view path, absl::string_view why) {
  return absl::DataLossError(absl::StrCat(path, " is corrupt: ", why));
}

absl::Status NewerFormat(absl::string_view path, int64_t version, int64_t version_max) {
  return absl::UnimplementedError(absl::StrCat(path, " has format version ", version,
                                               "; this kmirror reads up to ", version_max));
}

absl::StatusOr<absl::Cord> ReadBytes(FileSystem& files, const std::string& path, uint64_t position,
                                     size_t size) {
  auto buffer = std::make_unique_for_overwrite<char[]>(size);
  TRY(files.Read(path, position, {buffer.get(), size}));
  const absl::string_view bytes(buffer.get(), size);
  return absl::MakeCordFromExternal(bytes, [buffer = std::move(buffer)] {});
}

absl::StatusOr<std::string> ReadSmallFile(FileSystem& files, const std::string& path) {
  TRY_ASSIGN(const FileInfo info, files.Stat(path));
  if (info.size > kSmallFileBytesMax) return CorruptFile(path, "it is too large");
  std::string bytes(info.size, '\0');
  TRY(files.Read(path, 0, absl::MakeSpan(bytes)));
  return bytes;
}

absl::Status WriteFile(FileSystem& files, const std::string& path, std::string bytes) {
  TRY(files.Create(path));
  return files.Write(path, 0, absl::Cord(std::move(bytes)));
}

absl::Status ReplaceFile(FileSystem& files, const std::string& path, std::string bytes) {
  const std::string temporary = TemporaryPath(path);
  TRY(WriteFile(files, temporary, std::move(bytes)));
  return files.Rename(temporary, path);
}

absl::Status CopyBytes(FileSystem& files, const std::string& from, uint64_t begin, uint64_t end,
                       const std::string& to) {
  TRY(files.Create(to));
  for (uint64_t position = begin; position < end; position += kCopyBytes) {
    const size_t size = std::min<uint64_t>(kCopyBytes, end - position);
    TRY_ASSIGN(const absl::Cord bytes, ReadBytes(files, from, position, size));
    TRY(files.Write(to, position - begin, bytes));
  }
  return absl::OkStatus();
}

absl::Status ReplaceFileDurably(FileSystem& files, const std::string& path, absl::Cord bytes) {
  const std::string temporary = TemporaryPath(path);
  TRY(files.Create(temporary));
  TRY(files.Write(temporary, 0, bytes));
  TRY(files.Sync(temporary));
  TRY(files.Rename(temporary, path));
  return files.Sync(ParentOf(path));
}

absl::Status MakeDirectoryDurably(FileSystem& files, const std::string& path) {
  const std::string parent = ParentOf(path);
  absl::Status status = files.MakeDirectory(path);
  if (absl::IsNotFound(status) && parent != path) {
    TRY(MakeDirectoryDurably(files, parent));
    status = files.MakeDirectory(path);
  }
  return status.ok() ? files.Sync(parent) : status;
}

absl::Status RemoveDirectory(FileSystem& files, const std::string& path) {
  const absl::StatusOr<std::vector<std::string>> names = files.List(path);
  if (!names.ok()) return absl::IsNotFound(names.status()) ? absl::OkStatus() : names.status();
  for (const std::string& name : *names) TRY(files.Remove(JoinPath(path, name)));
  return files.Remove(path);
}

absl::Status SyncAll(FileSystem& files, const Paths& paths) {
  if (paths.size() > kSeparateSyncsMax) return files.SyncVolume(paths.front());
  absl::Status status;
  for (const std::string& path : paths) {
    // A loss outranks a file that could not be opened, since it must not be tried again.
    const absl::Status synced = files.Sync(path);
    if (status.ok() || absl::IsDataLoss(synced)) status = synced;
  }
  return status;
}

}  // namespace kmirror::disk
