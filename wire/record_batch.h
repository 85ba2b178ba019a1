// Reads the headers of record batches in place, without copying or decompressing their records.
#ifndef KMIRROR_WIRE_RECORD_BATCH_H_
#define KMIRROR_WIRE_RECORD_BATCH_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/strings/string_view.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

enum class Compression : uint8_t { kNone = 0, kGzip = 1, kSnappy = 2, kLz4 = 3, kZstd = 4 };

// The type in a control record's key. A log may hold others, which mean nothing here.
enum class ControlType : int16_t { kAbort = 0, kCommit = 1, kMirrorPidReset = 7 };

// The size of a v2 batch's header, and so of a batch that compaction has emptied.
inline constexpr size_t kBatchHeaderBytes = 61;
// A batch that claims to be larger is corrupt.
inline constexpr size_t kBatchBytesMax = size_t{128} << 20;
// This much of a batch's beginning is enough to fill in a BatchHeader.
inline constexpr size_t kBatchPrefixBytes = 128;

// What can be known of a batch without reading its records.
//
// A v0 or v1 message reads as a batch of one record, with no epoch and no producer. If it is
// compressed it states only its last offset, and `base_offset` repeats that.
struct BatchHeader {
  Offset base_offset;
  Offset last_offset;
  LeaderEpoch leader_epoch;
  // The whole batch, in bytes.
  uint32_t size = 0;
  // Covers neither the offsets' base nor the leader epoch.
  uint32_t crc = 0;
  int8_t magic = 2;
  uint16_t attributes = 0;
  int64_t base_timestamp = -1;
  int64_t max_timestamp = -1;
  ProducerId producer_id;
  int16_t producer_epoch = -1;
  int32_t base_sequence = -1;
  int32_t record_count = 0;
  // Set for a control batch that still holds its record.
  std::optional<ControlType> control_type;
  // Of an ABORT or COMMIT marker.
  int32_t coordinator_epoch = -1;

  Offset next_offset() const { return last_offset + 1; }
  bool legacy() const { return magic < 2; }
  Compression compression() const { return static_cast<Compression>(attributes & 0x07); }
  // Its records may begin anywhere below `base_offset`.
  bool hides_base() const { return legacy() && compression() != Compression::kNone; }
  bool log_append_time() const { return (attributes & 0x08) != 0; }
  bool transactional() const { return (attributes & 0x10) != 0; }
  bool control() const { return (attributes & 0x20) != 0; }
  // The cleaner has rewritten this batch, and `base_timestamp` says when its tombstones go.
  bool has_delete_horizon() const { return (attributes & 0x40) != 0; }
  // The cleaner has removed some of its records, or all.
  bool thinned() const { return record_count < next_offset() - base_offset; }
  bool ends_transaction() const {
    return control_type == ControlType::kAbort || control_type == ControlType::kCommit;
  }
  bool resets_producers() const { return control_type == ControlType::kMirrorPidReset; }

  friend bool operator==(const BatchHeader&, const BatchHeader&) = default;
};

enum class CrcCheck : bool { kSkip, kVerify };

// Walks the batches in a buffer, which may be split into fragments anywhere. It allocates nothing.
//
//   BatchScanner scanner(bytes, CrcCheck::kVerify);
//   while (const BatchHeader* batch = scanner.Next()) { ... }
//   if (!scanner.status().ok()) { ... }
class BatchScanner {
 public:
  // `bytes` must outlive the scanner.
  BatchScanner(const absl::Cord& bytes, CrcCheck check);
  BatchScanner(absl::Cord&&, CrcCheck) = delete;

  // The next whole batch, valid until the next call. Null at the end, at a batch that is cut
  // short, as the last one of a fetch often is, and at a corrupt one. Its offsets are never
  // negative or reversed, and next_offset() does not overflow.
  const BatchHeader* Next();

  // The size of the batches returned so far.
  size_t scanned_bytes() const { return scanned_bytes_; }

  // kDataLoss, naming the cause, if Next() stopped at a corrupt batch.
  const absl::Status& status() const { return status_; }

 private:
  const BatchHeader* NextOfAnyKind();
  const BatchHeader* Reject(const char* defect, absl::string_view prefix);

  // The fragment in which the next batch begins, and what is left of it.
  absl::Cord::ChunkIterator fragment_;
  absl::string_view rest_;
  size_t remaining_bytes_;
  size_t scanned_bytes_ = 0;
  CrcCheck check_;
  BatchHeader header_;
  absl::Status status_;
};

// The headers of the whole batches in `bytes`, up to the first that is corrupt.
std::vector<BatchHeader> ScanHeaders(const absl::Cord& bytes, CrcCheck check);

// The header of the batch that `prefix` begins with, for a reader who would skip its records.
// `prefix` needs the whole batch or kBatchPrefixBytes of it, whichever is less; with fewer the
// answer is kOutOfRange. A header that makes no sense gives kDataLoss. The CRC is not checked.
absl::StatusOr<BatchHeader> ParseBatchHeader(absl::string_view prefix);

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_RECORD_BATCH_H_
