#include "kmirror/wire/record_batch.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/internal/crc32c.h"

namespace kmirror::wire {
namespace {

// What is wrong with a batch, or null. A plain pointer keeps absl::Status off the hot path.
using Defect = const char*;

constexpr int64_t kOffsetMax = std::numeric_limits<int64_t>::max() - 1;
constexpr Defect kBadLength = "its length is impossible";
constexpr Defect kBadOffsets = "its offsets are impossible";

absl::Status Corrupt(Defect defect, absl::string_view prefix) {
  return absl::DataLossError(absl::StrCat("the batch at offset ",
                                          LoadBigEndian<int64_t>(prefix.data() + layout::kOffsetAt),
                                          " is corrupt: ", defect));
}

size_t ClaimedSize(absl::string_view prefix) {
  return layout::kFramingBytes + LoadBigEndian<uint32_t>(prefix.data() + layout::kLengthAt);
}

bool IsPossibleSize(size_t size) { return size >= layout::kV0BytesMin && size <= kBatchBytesMax; }

Defect ParseControlRecord(absl::string_view records, BatchHeader& header) {
  if (header.compression() != Compression::kNone) return "a control batch is compressed";
  ByteCursor record(records);
  record.ReadZigzag();    // Length.
  record.Read<int8_t>();  // Attributes.
  record.ReadZigzag();    // Timestamp delta.
  record.ReadZigzag();    // Offset delta.
  const int64_t key_size = record.ReadZigzag();
  record.Read<int16_t>();  // The key's version.
  const auto type = static_cast<ControlType>(record.Read<int16_t>());
  if (!record.ok() || key_size < 4) return "its control record has no type";
  header.control_type = type;
  if (!header.ends_transaction()) return nullptr;

  // Other brokers put values of their own in a marker, which still ends its transaction.
  record.Take(key_size - 4);
  const int64_t value_size = record.ReadZigzag();
  record.Read<int16_t>();  // The value's version.
  const auto coordinator_epoch = record.Read<int32_t>();
  if (record.ok() && value_size >= 6) header.coordinator_epoch = coordinator_epoch;
  return nullptr;
}

// All but a control batch's record.
[[gnu::always_inline]] inline Defect ParseV2Header(absl::string_view prefix, size_t size,
                                                   BatchHeader& header) {
  if (size < kBatchHeaderBytes) return kBadLength;
  const char* const at = prefix.data();
  const auto base = LoadBigEndian<int64_t>(at + layout::kOffsetAt);
  const auto delta = LoadBigEndian<int32_t>(at + layout::kLastOffsetDeltaAt);
  if (base < 0 || delta < 0 || base > kOffsetMax - delta) return kBadOffsets;
  header.base_offset = Offset(base);
  header.last_offset = Offset(base + delta);
  header.leader_epoch = LeaderEpoch(LoadBigEndian<int32_t>(at + layout::kLeaderEpochAt));
  header.size = static_cast<uint32_t>(size);
  header.crc = LoadBigEndian<uint32_t>(at + layout::kCrcAt);
  header.magic = 2;
  header.attributes = LoadBigEndian<uint16_t>(at + layout::kAttributesAt);
  header.base_timestamp = LoadBigEndian<int64_t>(at + layout::kBaseTimestampAt);
  header.max_timestamp = LoadBigEndian<int64_t>(at + layout::kMaxTimestampAt);
  header.producer_id = ProducerId(LoadBigEndian<int64_t>(at + layout::kProducerIdAt));
  header.producer_epoch = LoadBigEndian<int16_t>(at + layout::kProducerEpochAt);
  header.base_sequence = LoadBigEndian<int32_t>(at + layout::kBaseSequenceAt);
  header.record_count = LoadBigEndian<int32_t>(at + layout::kRecordCountAt);
  header.control_type.reset();
  header.coordinator_epoch = -1;
  return header.record_count < 0 ? "its record count is negative" : nullptr;
}

Defect ParseV2(absl::string_view prefix, size_t size, BatchHeader& header) {
  if (const Defect defect = ParseV2Header(prefix, size, header)) return defect;
  if (!header.control() || header.record_count == 0) return nullptr;
  const size_t known_size = std::min(size, kBatchPrefixBytes);
  return ParseControlRecord(prefix.substr(kBatchHeaderBytes, known_size - kBatchHeaderBytes),
                            header);
}

Defect ParseLegacy(absl::string_view prefix, size_t size, int8_t magic, BatchHeader& header) {
  const bool v1 = magic == 1;
  if (v1 && size < layout::kV1BytesMin) return kBadLength;
  const char* const at = prefix.data();
  const auto offset = LoadBigEndian<int64_t>(at + layout::kOffsetAt);
  if (offset < 0 || offset > kOffsetMax) return kBadOffsets;
  const int64_t timestamp = v1 ? LoadBigEndian<int64_t>(at + layout::kLegacyTimestampAt) : -1;
  // The bits that v2 gave a meaning later must not be taken for it.
  const auto attributes = LoadBigEndian<uint8_t>(at + layout::kLegacyAttributesAt);
  header = {.base_offset = Offset(offset),
            .last_offset = Offset(offset),
            .size = static_cast<uint32_t>(size),
            .crc = LoadBigEndian<uint32_t>(at + layout::kLegacyCrcAt),
            .magic = magic,
            .attributes = static_cast<uint16_t>(attributes & (v1 ? 0x0f : 0x07)),
            .base_timestamp = timestamp,
            .max_timestamp = timestamp,
            .record_count = 1};
  return nullptr;
}

// `size` is possible, and `prefix` holds that many bytes or kBatchPrefixBytes.
Defect Parse(absl::string_view prefix, size_t size, BatchHeader& header) {
  const auto magic = LoadBigEndian<int8_t>(prefix.data() + layout::kMagicAt);
  if (magic == 2) return ParseV2(prefix, size, header);
  if (magic == 0 || magic == 1) return ParseLegacy(prefix, size, magic, header);
  return "its format version is unknown";
}

// A place in a Cord: `rest` is what is left of `*fragment`.
struct Place {
  // Passes each piece of the next `size` bytes to `use`, and steps over them.
  template <typename Use>
  void Consume(size_t size, Use use) {
    while (size > 0) {
      if (rest.empty()) rest = *++fragment;
      const absl::string_view piece = rest.substr(0, size);
      use(piece);
      rest.remove_prefix(piece.size());
      size -= piece.size();
    }
  }

  void Skip(size_t size) {
    Consume(size, [](absl::string_view) {});
  }

  absl::Cord::ChunkIterator& fragment;
  absl::string_view& rest;
};

absl::string_view Gather(absl::Cord::ChunkIterator fragment, absl::string_view rest, size_t size,
                         char* buffer) {
  char* end = buffer;
  Place{fragment, rest}.Consume(
      size, [&](absl::string_view piece) { end = std::ranges::copy(piece, end).out; });
  return {buffer, size};
}

uint32_t ConsumeAndChecksum(Place place, const BatchHeader& header) {
  const size_t uncovered = header.legacy() ? layout::kMagicAt : layout::kAttributesAt;
  place.Skip(uncovered);
  uint32_t crc = 0;
  place.Consume(header.size - uncovered, [&](absl::string_view piece) {
    crc = header.legacy() ? LegacyCrc32(piece, crc) : Crc32c(piece, crc);
  });
  return crc;
}

// Each header's place depends on the one before, and the processor's own prefetching stops at every
// page. So a reader of small batches that another core has received would wait for most of them.
// Unless it is inlined, g++ finds that it has no effect and drops the call.
[[gnu::always_inline]] inline void PrefetchAhead(absl::string_view bytes) {
  constexpr size_t kAheadBytes = 2048;
  constexpr size_t kLineBytes = 64;
  if (bytes.size() <= kAheadBytes + 3 * kLineBytes) return;
  __builtin_prefetch(bytes.data() + kAheadBytes);
  __builtin_prefetch(bytes.data() + kAheadBytes + kLineBytes);
  __builtin_prefetch(bytes.data() + kAheadBytes + 2 * kLineBytes);
  __builtin_prefetch(bytes.data() + kAheadBytes + 3 * kLineBytes);
}

}  // namespace

BatchScanner::BatchScanner(const absl::Cord& bytes, CrcCheck check)
    : fragment_(bytes.chunk_begin()),
      rest_(bytes.empty() ? absl::string_view() : *fragment_),
      remaining_bytes_(bytes.size()),
      check_(check) {}

// Nearly every batch is a sound one of records, in format v2, that lies within one fragment.
const BatchHeader* BatchScanner::Next() {
  const absl::string_view bytes = rest_;
  if (bytes.size() < kBatchHeaderBytes) return NextOfAnyKind();
  const size_t size = ClaimedSize(bytes);
  if (size > std::min(bytes.size(), kBatchBytesMax) || bytes[layout::kMagicAt] != 2 ||
      ParseV2Header(bytes, size, header_) != nullptr || header_.control()) [[unlikely]] {
    return NextOfAnyKind();
  }
  PrefetchAhead(bytes);
  const absl::string_view covered(bytes.data() + layout::kAttributesAt,
                                  size - layout::kAttributesAt);
  if (check_ == CrcCheck::kVerify && Crc32c(covered) != header_.crc) return NextOfAnyKind();
  rest_.remove_prefix(size);
  remaining_bytes_ -= size;
  scanned_bytes_ += size;
  return &header_;
}

const BatchHeader* BatchScanner::NextOfAnyKind() {
  if (remaining_bytes_ < layout::kFramingBytes) return nullptr;

  // The header is read in place, unless a fragment ends within it.
  char gathered[kBatchPrefixBytes];
  absl::string_view prefix = rest_;
  if (prefix.size() < kBatchPrefixBytes && prefix.size() < remaining_bytes_) {
    prefix = Gather(fragment_, rest_, std::min(remaining_bytes_, kBatchPrefixBytes), gathered);
  }

  const size_t size = ClaimedSize(prefix);
  if (!IsPossibleSize(size)) return Reject(kBadLength, prefix);
  if (size > remaining_bytes_) return nullptr;
  if (const Defect defect = Parse(prefix, size, header_)) return Reject(defect, prefix);

  if (check_ == CrcCheck::kSkip) {
    Place{fragment_, rest_}.Skip(size);
  } else if (ConsumeAndChecksum({fragment_, rest_}, header_) != header_.crc) {
    return Reject("its CRC does not match its bytes", prefix);
  }
  remaining_bytes_ -= size;
  scanned_bytes_ += size;
  return &header_;
}

const BatchHeader* BatchScanner::Reject(const char* defect, absl::string_view prefix) {
  status_ = Corrupt(defect, prefix);
  remaining_bytes_ = 0;
  rest_ = {};
  return nullptr;
}

std::vector<BatchHeader> ScanHeaders(const absl::Cord& bytes, CrcCheck check) {
  std::vector<BatchHeader> headers;
  BatchScanner scanner(bytes, check);
  while (const BatchHeader* header = scanner.Next()) headers.push_back(*header);
  return headers;
}

absl::StatusOr<BatchHeader> ParseBatchHeader(absl::string_view prefix) {
  constexpr char kCutShort[] = "a batch is cut short within its header";
  if (prefix.size() < layout::kFramingBytes) return absl::OutOfRangeError(kCutShort);
  const size_t size = ClaimedSize(prefix);
  if (!IsPossibleSize(size)) return Corrupt(kBadLength, prefix);
  if (prefix.size() < std::min(size, kBatchPrefixBytes)) return absl::OutOfRangeError(kCutShort);
  BatchHeader header;
  if (const Defect defect = Parse(prefix, size, header)) return Corrupt(defect, prefix);
  return header;
}

}  // namespace kmirror::wire
