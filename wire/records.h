// Builds batches out of records, and takes them apart again. Mirroring itself does neither.
#ifndef KMIRROR_WIRE_RECORDS_H_
#define KMIRROR_WIRE_RECORDS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

// The most headers that are read of one record.
inline constexpr size_t kRecordHeadersMax = size_t{1} << 16;
// The most records and record headers, together, that DecodeBatch() copies out of one batch.
inline constexpr size_t kDecodedItemsMax = size_t{1} << 20;

struct RecordHeader {
  std::string key;
  std::optional<std::string> value;

  friend bool operator==(const RecordHeader&, const RecordHeader&) = default;
};

struct Record {
  // When building, none means the offset after the previous record's.
  Offset offset;
  int64_t timestamp_ms = -1;
  std::optional<std::string> key;
  // Null makes the record a tombstone.
  std::optional<std::string> value;
  std::vector<RecordHeader> headers;

  friend bool operator==(const Record&, const Record&) = default;
};

// A record in place.
struct RecordView {
  struct Header {
    absl::string_view key;
    std::optional<absl::string_view> value;
  };

  Offset offset;
  int64_t timestamp_ms = -1;
  std::optional<absl::string_view> key;
  std::optional<absl::string_view> value;
  absl::Span<const Header> headers;

  Record Copy() const;
};

// A v2 batch of data. Compaction leaves batches with gaps, or with no records at all: give
// `last_offset` and the records' offsets to build those.
struct Batch {
  Offset base_offset = Offset(0);
  // None means the last record's, or `base_offset` if there is no record.
  Offset last_offset;
  LeaderEpoch leader_epoch;
  Compression compression = Compression::kNone;
  bool log_append_time = false;
  bool transactional = false;
  ProducerId producer_id;
  int16_t producer_epoch = -1;
  int32_t base_sequence = -1;
  std::vector<Record> records;
};

// kInvalidArgument if the offsets do not rise within the batch's range, or the batch would be
// larger than kBatchBytesMax.
absl::StatusOr<std::string> EncodeBatch(const Batch& batch);

// A client's batch as a leader stores it: with its base offset and leader epoch, the two fields
// that the CRC leaves out. The records are not copied. REQUIRES: `batch` is one whole v2 batch.
absl::Cord StampBatch(absl::Cord batch, Offset base_offset, LeaderEpoch epoch);

// Shows `visit` each record of exactly one whole batch, in any format and codec, with the offset
// and timestamp that a consumer sees. A control batch shows its control record. A view is valid
// only during the call.
//
// It takes no memory for each record, and at most kDecompressedBytesMax for the batch, so a server
// reads other people's batches with this. Fails with kDataLoss if the batch is corrupt, its CRC
// included, and with kResourceExhausted above the limits. Some records may have been shown by then.
absl::Status ForEachRecord(absl::string_view batch,
                           absl::FunctionRef<void(const RecordView&)> visit);

// Copies of those records, up to kDecodedItemsMax.
absl::StatusOr<std::vector<Record>> DecodeBatch(absl::string_view batch);

// The records of every whole batch in `batches` that is not a control batch. Those of aborted
// transactions are among them.
absl::StatusOr<std::vector<Record>> DecodeRecords(const absl::Cord& batches);

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_RECORDS_H_
