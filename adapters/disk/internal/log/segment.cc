#include "kmirror/adapters/disk/internal/log/segment.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/files/files.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/wire/internal/bytes.h"

namespace kmirror::disk {
namespace {

using wire::LoadBigEndian;
using wire::StoreBigEndian;

// Relative offset 4, position 4.
constexpr size_t kOffsetEntryBytes = 8;
// Timestamp 8, relative offset 4.
constexpr size_t kTimeEntryBytes = 12;
// Version 2, then 8 each: producer, first offset, marker's offset, last stable offset.
constexpr size_t kAbortEntryBytes = 34;

constexpr size_t kIndexPendingBytesMax = 4096;
constexpr size_t kAbortsPerRead = 256;

txn::AbortedTransaction ParseAbortEntry(const char* entry) {
  return {.producer_id = ProducerId(LoadBigEndian<int64_t>(entry + 2)),
          .first_offset = Offset(LoadBigEndian<int64_t>(entry + 10)),
          .marker_offset = Offset(LoadBigEndian<int64_t>(entry + 18)),
          .last_stable_offset = Offset(LoadBigEndian<int64_t>(entry + 26))};
}

}  // namespace

std::string IndexFile::Path(const std::string& stem) const { return absl::StrCat(stem, suffix_); }

absl::Status IndexFile::Create(FileSystem& files, const std::string& stem) {
  flushed_bytes_ = 0;
  pending_.clear();
  return files.Create(Path(stem));
}

absl::Status IndexFile::Open(FileSystem& files, const std::string& stem) {
  TRY_ASSIGN(const FileInfo info, files.Stat(Path(stem)));
  if (info.size % entry_bytes_ != 0) return CorruptFile(Path(stem), "an entry is cut short");
  flushed_bytes_ = info.size;
  return absl::OkStatus();
}

absl::Status IndexFile::Flush(FileSystem& files, const std::string& stem) {
  if (pending_.empty()) return absl::OkStatus();
  TRY(files.Write(Path(stem), flushed_bytes_, absl::Cord(pending_)));
  flushed_bytes_ += pending_.size();
  std::string().swap(pending_);
  return absl::OkStatus();
}

absl::StatusOr<std::string> IndexFile::Read(FileSystem& files, const std::string& stem,
                                            uint64_t index, size_t count_max) const {
  const uint64_t position = index * entry_bytes_;
  const uint64_t size_max = count_max * entry_bytes_;
  if (position >= flushed_bytes_) return pending_.substr(position - flushed_bytes_, size_max);
  std::string entries(std::min(size_max, flushed_bytes_ - position), '\0');
  TRY(files.Read(Path(stem), position, absl::MakeSpan(entries)));
  return entries;
}

absl::StatusOr<uint64_t> IndexFile::CountWhile(FileSystem& files, const std::string& stem,
                                               absl::FunctionRef<bool(const char*)> holds) const {
  uint64_t low = 0;
  uint64_t high = count();
  // Most readers are at the end of the log, and need nothing from the file.
  if (!pending_.empty() && holds(pending_.data())) low = flushed_bytes_ / entry_bytes_ + 1;
  while (low < high) {
    const uint64_t middle = low + (high - low) / 2;
    TRY_ASSIGN(const std::string entry, Read(files, stem, middle));
    if (holds(entry.data())) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

Segment::Segment(const Environment& environment, const std::string& directory, Offset base)
    : files_(&environment.files()),
      size_max_(environment.options().segment_bytes),
      index_interval_bytes_(environment.options().index_interval_bytes),
      base_(base),
      stem_(JoinPath(directory, NumberedName(base.value(), ""))),
      log_path_(absl::StrCat(stem_, kLogSuffix)),
      offsets_(".index", kOffsetEntryBytes),
      times_(".timeindex", kTimeEntryBytes),
      aborts_(kAbortIndexSuffix, kAbortEntryBytes) {}

absl::Status Segment::Create() {
  TRY(ResetIndexes());
  return files().Create(log_path_);
}

absl::Status Segment::Open() {
  TRY_ASSIGN(const FileInfo info, files().Stat(log_path_));
  extent_.size = extent_.indexed_position = info.size;
  for (IndexFile* index : indexes()) TRY(index->Open(files(), stem_));
  if (times_.count() == 0) return absl::OkStatus();
  TRY_ASSIGN(const std::string entry, times_.Read(files(), stem_, times_.count() - 1));
  extent_.max_timestamp = extent_.indexed_timestamp = LoadBigEndian<int64_t>(entry.data());
  return absl::OkStatus();
}

absl::Status Segment::ResetIndexes() {
  extent_ = {};
  for (IndexFile* index : indexes()) TRY(index->Create(files(), stem_));
  return absl::OkStatus();
}

absl::Status Segment::Remove() {
  TRY(files().Remove(log_path_));
  for (const IndexFile* index : indexes()) TRY(files().Remove(index->Path(stem_)));
  return absl::OkStatus();
}

absl::Status Segment::WriteNoted(const absl::Cord& batches) {
  return files().Write(log_path_, size() - batches.size(), batches);
}

absl::Status Segment::Rewind(const Mark& mark) {
  extent_ = mark.extent;
  offsets_.Rewind(mark.offsets_bytes);
  times_.Rewind(mark.times_bytes);
  TRY_ASSIGN(const FileInfo info, files().Stat(log_path_));
  // The whole batches among what was written would come back at recovery.
  return info.size == size() ? absl::OkStatus() : Truncate(size());
}

void Segment::Index(Offset last_offset) {
  char entry[kOffsetEntryBytes];
  StoreBigEndian<int32_t>(entry, static_cast<int32_t>(last_offset - base_));
  StoreBigEndian<uint32_t>(entry + 4, static_cast<uint32_t>(size()));
  offsets_.Add(entry);
  extent_.indexed_position = size();
  IndexMaxTimestamp();
}

void Segment::IndexMaxTimestamp() {
  if (extent_.max_timestamp <= extent_.indexed_timestamp) return;
  char entry[kTimeEntryBytes];
  StoreBigEndian<int64_t>(entry, extent_.max_timestamp);
  StoreBigEndian<int32_t>(entry + 8, static_cast<int32_t>(extent_.max_timestamp_offset - base_));
  times_.Add(entry);
  extent_.indexed_timestamp = extent_.max_timestamp;
}

void Segment::Note(const txn::AbortedTransaction& aborted) {
  char entry[kAbortEntryBytes];
  StoreBigEndian<int16_t>(entry, kAbortEntryVersion);
  StoreBigEndian<int64_t>(entry + 2, aborted.producer_id.value());
  StoreBigEndian<int64_t>(entry + 10, aborted.first_offset.value());
  StoreBigEndian<int64_t>(entry + 18, aborted.marker_offset.value());
  StoreBigEndian<int64_t>(entry + 26, aborted.last_stable_offset.value());
  aborts_.Add(entry);
}

void Segment::FlushFullIndexes() {
  for (IndexFile* index : indexes()) {
    if (index->pending_bytes() > kIndexPendingBytesMax) index->Flush(files(), stem_).IgnoreError();
  }
}

absl::Status Segment::Seal() {
  IndexMaxTimestamp();
  for (IndexFile* index : indexes()) TRY(index->Flush(files(), stem_));
  return absl::OkStatus();
}

absl::Status Segment::Truncate(uint64_t size) {
  TRY_ASSIGN(const FileInfo info, files().Stat(log_path_));
  extent_.size = size;
  if (info.links == 1) {
    TRY(files().Truncate(log_path_, size));
    return files().Sync(log_path_);
  }
  // Preserve(), or a cut that was interrupted, has left the file in a tail, which must keep it.
  const std::string copy = TemporaryPath(log_path_);
  TRY(CopyBytes(files(), log_path_, 0, size, copy));
  TRY(files().Sync(copy));
  TRY(files().Rename(copy, log_path_));
  return files().Sync(ParentOf(log_path_));
}

void Segment::AddIndexPaths(Paths& paths) const {
  for (const IndexFile* index : {&offsets_, &times_, &aborts_}) paths.push_back(index->Path(stem_));
}

absl::StatusOr<uint64_t> Segment::PositionBefore(Offset offset) const {
  const auto at_or_below = [&](const char* entry) {
    return LoadBigEndian<int32_t>(entry) <= offset - base_;
  };
  TRY_ASSIGN(const uint64_t count, offsets_.CountWhile(files(), stem_, at_or_below));
  if (count == 0) return 0;
  TRY_ASSIGN(const std::string entry, offsets_.Read(files(), stem_, count - 1));
  const uint64_t position = LoadBigEndian<uint32_t>(entry.data() + 4);
  if (position >= size()) return CorruptFile(offsets_.Path(stem_), "it points beyond its log");
  return position;
}

absl::StatusOr<Offset> Segment::OffsetBefore(int64_t timestamp_ms) const {
  const auto older = [&](const char* entry) {
    return LoadBigEndian<int64_t>(entry) < timestamp_ms;
  };
  TRY_ASSIGN(const uint64_t count, times_.CountWhile(files(), stem_, older));
  if (count == 0) return base_;
  TRY_ASSIGN(const std::string entry, times_.Read(files(), stem_, count - 1));
  return base_ + LoadBigEndian<int32_t>(entry.data() + 8);
}

absl::StatusOr<bool> Segment::CollectAborted(OffsetRange range,
                                             std::vector<txn::AbortedTransaction>& aborted) const {
  const auto over = [&](const char* entry) {
    return ParseAbortEntry(entry).marker_offset < range.begin;
  };
  TRY_ASSIGN(uint64_t index, aborts_.CountWhile(files(), stem_, over));
  while (index < aborts_.count()) {
    TRY_ASSIGN(const std::string entries, aborts_.Read(files(), stem_, index, kAbortsPerRead));
    for (size_t at = 0; at < entries.size(); at += kAbortEntryBytes, ++index) {
      const auto version = LoadBigEndian<int16_t>(entries.data() + at);
      if (version > kAbortEntryVersion) {
        return NewerFormat(aborts_.Path(stem_), version, kAbortEntryVersion);
      }
      const txn::AbortedTransaction entry = ParseAbortEntry(entries.data() + at);
      if (entry.first_offset < range.end) aborted.push_back(entry);
      if (entry.last_stable_offset >= range.end) return true;
    }
  }
  return false;
}

}  // namespace kmirror::disk
