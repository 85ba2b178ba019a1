// Reads the batches in a file.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_FILES_BATCH_READER_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_FILES_BATCH_READER_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/strings/string_view.h"
#include "kmirror/adapters/disk/internal/files/file_system.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::disk {

// The bytes of a file from `begin`, where a batch starts, up to `end`.
struct FileRange {
  std::string path;
  uint64_t begin = 0;
  uint64_t end = 0;
};

// Walks a range one batch at a time. Unless it checks CRCs, it reads little more than the headers.
class BatchReader {
 public:
  BatchReader(FileSystem& files, FileRange range, wire::CrcCheck check);

  // Valid until the next call. Null at the end, or on an error.
  const wire::BatchHeader* Next();

  // Where the batch that was returned last begins, or the one that could not be read.
  uint64_t position() const { return position_; }
  // All of that batch, if CRCs are checked.
  absl::string_view bytes() const;

  // kDataLoss for a batch that is corrupt or cut short, and kUnimplemented for a newer format.
  const absl::Status& status() const { return status_; }

 private:
  absl::Status ReadBatch();
  // At least `size` bytes from the position on.
  absl::StatusOr<absl::string_view> Peek(size_t size);
  absl::Status Corrupt(absl::string_view why) const;

  FileSystem& files_;
  const FileRange range_;
  const wire::CrcCheck check_;
  uint64_t position_;
  wire::BatchHeader header_;
  absl::Status status_;
  std::string window_;
  uint64_t window_position_ = 0;
};

struct ReadLimits {
  size_t max_bytes = 0;
  // Return the first batch even if it is larger.
  bool at_least_one_batch = true;
  // If set, stop before the first batch that begins at or above it.
  Offset end;
};

struct Batches {
  absl::Cord bytes;
  // The offset after the last.
  Offset end;
};

// The whole batches at the beginning of a range, which begins with `first`, in one buffer.
absl::StatusOr<Batches> ReadBatches(FileSystem& files, const FileRange& range,
                                    const wire::BatchHeader& first, ReadLimits limits);

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_FILES_BATCH_READER_H_
