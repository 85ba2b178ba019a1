// One segment of a log in Kafka's format: its batches, and the three indexes over them.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_SEGMENT_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_SEGMENT_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/strings/string_view.h"
#include "kmirror/adapters/disk/internal/batch_reader.h"
#include "kmirror/adapters/disk/internal/environment.h"
#include "kmirror/txn/producer_tracker.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::disk {

inline constexpr absl::string_view kLogSuffix = ".log";
// The indexes hold offsets relative to the segment's base, in 32 bits.
inline constexpr int64_t kRelativeOffsetMax = std::numeric_limits<int32_t>::max();

// A file of sorted entries of one size. Only the newest are in memory, until they are flushed.
class IndexFile {
 public:
  IndexFile(absl::string_view suffix, size_t entry_bytes)
      : suffix_(suffix), entry_bytes_(entry_bytes) {}

  // `stem` is the file's path without its suffix.
  std::string Path(const std::string& stem) const;
  uint64_t count() const { return (flushed_bytes_ + pending_.size()) / entry_bytes_; }
  size_t pending_bytes() const { return pending_.size(); }

  absl::Status Create(FileSystem& files, const std::string& stem);
  absl::Status Open(FileSystem& files, const std::string& stem);
  void Add(absl::Span<const char> entry) { pending_.append(entry.data(), entry.size()); }
  // Safe to repeat after a failure.
  absl::Status Flush(FileSystem& files, const std::string& stem);

  // The entries from `index` on: at least one, and at most `count_max`.
  absl::StatusOr<std::string> Read(FileSystem& files, const std::string& stem, uint64_t index,
                                   size_t count_max = 1) const;
  // The number of entries at the beginning for which `holds` is true.
  absl::StatusOr<uint64_t> CountWhile(FileSystem& files, const std::string& stem,
                                      absl::FunctionRef<bool(const char* entry)> holds) const;

 private:
  absl::string_view suffix_;
  size_t entry_bytes_;
  uint64_t flushed_bytes_ = 0;
  std::string pending_;
};

class Segment {
 public:
  Segment(const Environment& environment, const std::string& directory, Offset base);

  Offset base() const { return base_; }
  uint64_t size() const { return size_; }
  int64_t max_timestamp() const { return max_timestamp_; }
  const std::string& log_path() const { return log_path_; }
  FileRange RangeFrom(uint64_t position) const { return {log_path_, position, size_}; }

  // Makes an empty segment.
  absl::Status Create();
  // Trusts the files of a segment that was sealed and synced.
  absl::Status Open();
  // Empties the indexes and takes the segment for empty, so that Note() can go over it again.
  absl::Status ResetIndexes();
  // Removes the log first, so that a crash never leaves it without its indexes.
  absl::Status Remove();

  // Writes at the end, which moves only as the batches are noted.
  absl::Status Write(const absl::Cord& batches);
  // Takes in the batch that the file holds at the segment's end.
  void Note(const wire::BatchHeader& batch);
  void Note(const txn::AbortedTransaction& aborted);
  // Keeps little of the indexes in memory. A failure only puts that off.
  void FlushFullIndexes();
  // Completes the index files. Batches may still follow.
  absl::Status Seal();
  // Drops the log's bytes from `size` on, durably, and leaves the indexes stale.
  absl::Status Truncate(uint64_t size);
  void AddIndexPaths(std::vector<std::string>& paths) const;

  // A position at or before the first batch whose last offset is at or above `offset`.
  absl::StatusOr<uint64_t> PositionBefore(Offset offset) const;
  // An offset below which every record is older than `timestamp_ms`.
  absl::StatusOr<Offset> OffsetBefore(int64_t timestamp_ms) const;
  // Adds the aborted transactions that overlap `range`. True if no later segment has any.
  absl::StatusOr<bool> CollectAborted(OffsetRange range,
                                      std::vector<txn::AbortedTransaction>& aborted) const;

 private:
  FileSystem& files() const { return environment_->files(); }
  std::array<IndexFile*, 3> indexes() { return {&offsets_, &times_, &aborts_}; }
  void IndexMaxTimestamp();

  const Environment* environment_;
  Offset base_;
  std::string stem_;
  std::string log_path_;
  uint64_t size_ = 0;

  IndexFile offsets_;
  IndexFile times_;
  IndexFile aborts_;
  uint64_t indexed_position_ = 0;
  int64_t indexed_timestamp_ = -1;
  int64_t max_timestamp_ = -1;
  // The last offset of the first batch with that timestamp.
  Offset max_timestamp_offset_;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_SEGMENT_H_
