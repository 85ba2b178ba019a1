// The headers of batches, and the batches that a stop writes.
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

#include "absl/strings/cord.h"
#include "kmirror/capi/parts/internal/handles.h"
#include "kmirror/txn/stop_batches.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::capi {
namespace {

static_assert(Same(KMIRROR_BATCH_BYTES_MAX, wire::kBatchBytesMax));
static_assert(Same(KMIRROR_BATCH_PREFIX_BYTES, wire::kBatchPrefixBytes));

constexpr int16_t kNoControlType = -1;

wire::BatchHeader HeaderOf(const kmirror_batch& batch) {
  wire::BatchHeader header{.base_offset = Offset(batch.base_offset),
                           .last_offset = Offset(batch.last_offset),
                           .leader_epoch = LeaderEpoch(batch.leader_epoch),
                           .size = batch.bytes,
                           .crc = batch.crc,
                           .magic = batch.magic,
                           .attributes = batch.attributes,
                           .base_timestamp = batch.base_timestamp,
                           .max_timestamp = batch.max_timestamp,
                           .producer_id = ProducerId(batch.producer_id),
                           .producer_epoch = batch.producer_epoch,
                           .base_sequence = batch.base_sequence,
                           .record_count = batch.record_count,
                           .coordinator_epoch = batch.coordinator_epoch};
  if (header.control() && batch.control_type != kNoControlType) {
    header.control_type = static_cast<wire::ControlType>(batch.control_type);
  }
  return header;
}

}  // namespace

kmirror_batch BatchToC(const wire::BatchHeader& batch) {
  return {.base_offset = batch.base_offset.value(),
          .last_offset = batch.last_offset.value(),
          .leader_epoch = batch.leader_epoch.value(),
          .bytes = batch.size,
          .crc = batch.crc,
          .magic = batch.magic,
          .attributes = batch.attributes,
          .base_timestamp = batch.base_timestamp,
          .max_timestamp = batch.max_timestamp,
          .producer_id = batch.producer_id.value(),
          .producer_epoch = batch.producer_epoch,
          .control_type =
              batch.control_type ? static_cast<int16_t>(*batch.control_type) : kNoControlType,
          .base_sequence = batch.base_sequence,
          .record_count = batch.record_count,
          .coordinator_epoch = batch.coordinator_epoch};
}

wire::BatchHeader FromC(Input& in, const kmirror_batch& batch) {
  in.Require(batch.base_offset >= 0 && batch.base_offset <= batch.last_offset &&
                 batch.last_offset < std::numeric_limits<int64_t>::max() &&
                 batch.last_offset - batch.base_offset <= std::numeric_limits<int32_t>::max(),
             "a batch's offsets are impossible");
  return HeaderOf(batch);
}

}  // namespace kmirror::capi

using kmirror::capi::Checked;
using kmirror::capi::Given;
using kmirror::capi::Input;
namespace wire = kmirror::wire;

kmirror_code kmirror_batches_scan(kmirror_slice bytes, bool verify_crcs, kmirror_batch* batches,
                                  size_t capacity, size_t* count) {
  return Checked([&](Input& in) {
    if (Given(in, count, "the place for the count")) *count = 0;
    in.Array(batches, capacity);
    const absl::string_view view = in.View(bytes);
    if (!in.status().ok()) return in.status();
    const absl::Cord in_place = absl::MakeCordFromExternal(view, [] {});
    wire::BatchScanner scanner(in_place,
                               verify_crcs ? wire::CrcCheck::kVerify : wire::CrcCheck::kSkip);
    while (*count < capacity) {
      const wire::BatchHeader* batch = scanner.Next();
      if (batch == nullptr) break;
      batches[(*count)++] = kmirror::capi::BatchToC(*batch);
    }
    return scanner.status();
  });
}

kmirror_code kmirror_batch_parse(kmirror_slice prefix, kmirror_batch* batch) {
  return Checked([&](Input& in) {
    const absl::StatusOr<wire::BatchHeader> header = wire::ParseBatchHeader(in.View(prefix));
    in.Require(!absl::IsOutOfRange(header.status()), header.status().message());
    if (Given(in, batch, "the batch") && header.ok()) *batch = kmirror::capi::BatchToC(*header);
    return header.status();
  });
}

bool kmirror_batch_ends_transaction(const kmirror_batch* batch) {
  return batch != nullptr && kmirror::capi::HeaderOf(*batch).ends_transaction();
}

bool kmirror_batch_resets_producers(const kmirror_batch* batch) {
  return batch != nullptr && kmirror::capi::HeaderOf(*batch).resets_producers();
}

kmirror_code kmirror_stop_batches_encode(const kmirror_stop_batches* stop, char* buffer,
                                         size_t capacity, size_t* length) {
  return Checked([&](Input& in) {
    const kmirror_stop_batches given =
        in.Sized(stop, "kmirror_stop_batches", offsetof(kmirror_stop_batches, timestamp_ms) + 8);
    const auto open = kmirror::capi::EachFromC(in, given.open, given.open_count);
    const auto kept = kmirror::capi::EachFromC(in, given.kept, given.kept_count);
    const kmirror::Offset first = kmirror::capi::KnownOffset(in, given.first_offset);
    in.Require(given.first_offset <
                   std::numeric_limits<int64_t>::max() - std::ssize(open) - std::ssize(kept),
               "a stop's offsets would overflow");
    if (!in.status().ok()) return in.status();
    const std::string bytes = kmirror::txn::EncodeStopBatches(
        open, first, kmirror::capi::EpochOrNone(given.leader_epoch), given.timestamp_ms, kept);
    return kmirror::capi::CopyOut(in, bytes, buffer, capacity, length);
  });
}
