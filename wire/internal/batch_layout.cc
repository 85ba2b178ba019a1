#include "kmirror/wire/internal/batch_layout.h"

#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/internal/crc32c.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::wire::layout {

void AppendField(std::string& out, std::optional<absl::string_view> field) {
  AppendZigzag(out, field ? static_cast<int64_t>(field->size()) : -1);
  if (field) out.append(field->data(), field->size());
}

std::string AssembleBatch(const BatchHeader& header, absl::string_view records) {
  std::string batch;
  batch.reserve(kBatchHeaderBytes + records.size());
  batch.resize(kBatchHeaderBytes);
  batch.append(records.data(), records.size());
  char* const at = batch.data();
  StoreBigEndian<int64_t>(at + kOffsetAt, header.base_offset.value());
  StoreBigEndian<uint32_t>(at + kLengthAt, batch.size() - kFramingBytes);
  StoreBigEndian<int32_t>(at + kLeaderEpochAt, header.leader_epoch.value());
  StoreBigEndian<int8_t>(at + kMagicAt, 2);
  StoreBigEndian<uint16_t>(at + kAttributesAt, header.attributes);
  StoreBigEndian<uint32_t>(at + kLastOffsetDeltaAt, header.last_offset - header.base_offset);
  StoreBigEndian<int64_t>(at + kBaseTimestampAt, header.base_timestamp);
  StoreBigEndian<int64_t>(at + kMaxTimestampAt, header.max_timestamp);
  StoreBigEndian<int64_t>(at + kProducerIdAt, header.producer_id.value());
  StoreBigEndian<int16_t>(at + kProducerEpochAt, header.producer_epoch);
  StoreBigEndian<int32_t>(at + kBaseSequenceAt, header.base_sequence);
  StoreBigEndian<int32_t>(at + kRecordCountAt, header.record_count);
  StoreBigEndian<uint32_t>(at + kCrcAt, Crc32c(absl::string_view(batch).substr(kAttributesAt)));
  return batch;
}

}  // namespace kmirror::wire::layout
