#include "kmirror/wire/internal/control_batch.h"

#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/bytes.h"

namespace kmirror::wire {
namespace {

std::string EncodeRecord(const ControlBatch& batch, bool is_marker) {
  std::string key;
  AppendBigEndian<int16_t>(key, 0);  // Version.
  AppendBigEndian<int16_t>(key, static_cast<int16_t>(batch.type));

  std::string value;
  AppendBigEndian<int16_t>(value, 0);  // Version.
  if (is_marker) {
    AppendBigEndian<int32_t>(value, batch.coordinator_epoch);
  } else {
    value.push_back('\0');  // No tagged fields.
  }

  std::string body(3, '\0');  // Attributes, timestamp delta and offset delta.
  layout::AppendField(body, key);
  layout::AppendField(body, value);
  AppendZigzag(body, 0);  // No headers.

  std::string record;
  layout::AppendField(record, body);
  return record;
}

}  // namespace

std::string EncodeControlBatch(const ControlBatch& batch) {
  BatchHeader header = {.base_offset = batch.offset,
                        .last_offset = batch.offset,
                        .leader_epoch = batch.leader_epoch,
                        .attributes = layout::kControlBit,
                        .base_timestamp = batch.timestamp_ms,
                        .max_timestamp = batch.timestamp_ms,
                        .record_count = 1,
                        .control_type = batch.type};
  if (header.ends_transaction()) {
    header.attributes |= layout::kTransactionalBit;
    header.producer_id = batch.producer_id;
    header.producer_epoch = batch.producer_epoch;
  }
  return layout::AssembleBatch(header, EncodeRecord(batch, header.ends_transaction()));
}

}  // namespace kmirror::wire
