// One segment of a log in Kafka's format: its batches, and the three indexes over them.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_SEGMENT_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_SEGMENT_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/strings/string_view.h"
#include "kmirror/adapters/disk/internal/environment.h"
#include "kmirror/adapters/disk/internal/files/batch_reader.h"
#include "kmirror/adapters/disk/internal/files/files.h"
#include "kmirror/txn/producer_tracker.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::disk {

inline constexpr absl::string_view kLogSuffix = ".log";
inline constexpr absl::string_view kAbortIndexSuffix = ".txnindex";
inline constexpr int16_t kAbortEntryVersion = 0;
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
  // Drops the entries that were added since pending_bytes() was `bytes`, with no flush between.
  void Rewind(size_t bytes) { pending_.resize(bytes); }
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
  // What the batches so far add up to.
  struct Extent {
    uint64_t size = 0;
    uint64_t indexed_position = 0;
    int64_t indexed_timestamp = -1;
    int64_t max_timestamp = -1;
    // The last offset of the first batch with that timestamp.
    Offset max_timestamp_offset;
  };

 public:
  // A point to which Rewind() can return, until the indexes are next flushed.
  struct Mark {
    Extent extent;
    size_t offsets_bytes = 0;
    size_t times_bytes = 0;
  };

  Segment(const Environment& environment, const std::string& directory, Offset base);

  Offset base() const { return base_; }
  uint64_t size() const { return extent_.size; }
  int64_t max_timestamp() const { return extent_.max_timestamp; }
  const std::string& log_path() const { return log_path_; }
  FileRange RangeFrom(uint64_t position) const { return {log_path_, position, size()}; }
  Mark mark() const { return {extent_, offsets_.pending_bytes(), times_.pending_bytes()}; }

  // Makes an empty segment.
  absl::Status Create();
  // Trusts the files of a segment that was sealed and synced.
  absl::Status Open();
  // Empties the indexes and takes the segment for empty, so that Note() can go over it again.
  absl::Status ResetIndexes();
  // Removes the log first, so that a crash never leaves it without its indexes.
  absl::Status Remove();

  bool HasRoomFor(const wire::BatchHeader& batch) const {
    return batch.last_offset - base_ <= kRelativeOffsetMax &&
           (size() + batch.size <= size_max_ || size() == 0);
  }

  // Moves the end past a batch, which the file holds there or is about to.
  void Note(const wire::BatchHeader& batch) {
    if (batch.max_timestamp > extent_.max_timestamp) {
      extent_.max_timestamp = batch.max_timestamp;
      extent_.max_timestamp_offset = batch.last_offset;
    }
    if (size() - extent_.indexed_position > index_interval_bytes_) Index(batch.last_offset);
    extent_.size += batch.size;
  }
  // Takes the bytes of the batches that were noted last.
  absl::Status WriteNoted(const absl::Cord& batches);
  // Forgets the batches that were noted since, and removes whatever was written of them.
  absl::Status Rewind(const Mark& mark);

  void Note(const txn::AbortedTransaction& aborted);
  // Keeps little of the indexes in memory. A failure only puts that off.
  void FlushFullIndexes();
  // Completes the index files. Batches may still follow.
  absl::Status Seal();
  // Drops the log's bytes from `size` on, durably, and leaves the indexes stale.
  absl::Status Truncate(uint64_t size);
  void AddIndexPaths(Paths& paths) const;

  // A position at or before the first batch whose last offset is at or above `offset`.
  absl::StatusOr<uint64_t> PositionBefore(Offset offset) const;
  // An offset below which every record is older than `timestamp_ms`.
  absl::StatusOr<Offset> OffsetBefore(int64_t timestamp_ms) const;
  // Adds the aborted transactions that overlap `range`. True if no later segment has any.
  absl::StatusOr<bool> CollectAborted(OffsetRange range,
                                      std::vector<txn::AbortedTransaction>& aborted) const;

 private:
  FileSystem& files() const { return *files_; }
  std::array<IndexFile*, 3> indexes() { return {&offsets_, &times_, &aborts_}; }
  void Index(Offset last_offset);
  void IndexMaxTimestamp();

  FileSystem* files_;
  uint32_t size_max_;
  uint32_t index_interval_bytes_;
  Offset base_;
  std::string stem_;
  std::string log_path_;
  Extent extent_;

  IndexFile offsets_;
  IndexFile times_;
  IndexFile aborts_;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_SEGMENT_H_
