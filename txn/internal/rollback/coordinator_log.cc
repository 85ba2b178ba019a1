#include "kmirror/txn/internal/rollback/coordinator_log.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/plain_records.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"

namespace kmirror::txn {

CoordinatorLog::CoordinatorLog(Saved saved)
    : progress_(std::move(saved.progress)),
      runs_(std::move(saved.runs)),
      transactions_(std::move(saved.transactions)) {}

bool CoordinatorLog::holds_offsets() const {
  return progress_.id.topic == wire::kConsumerOffsetsTopic;
}

absl::Status CoordinatorLog::Apply(const wire::BatchHeader& batch, absl::string_view bytes,
                                   Offset high_watermark, const wire::Naming& naming) {
  if (batch.legacy() || (batch.compression() != wire::Compression::kNone && !batch.control())) {
    return absl::UnimplementedError(absl::StrCat("the batch at offset ", batch.base_offset.value(),
                                                 " is compressed, or in format v0 or v1"));
  }
  if (batch.base_offset > std::max(progress_.last_offsets.end, Offset(0)) || batch.thinned()) {
    progress_.relies_on = high_watermark;
  }
  progress_.last_offsets = {batch.base_offset, batch.next_offset()};
  progress_.last_crc = batch.crc;
  progress_.last_timestamp_ms = batch.max_timestamp;
  if (holds_offsets()) {
    if (absl::Status status = runs_.Apply(batch); !status.ok()) return status;
  }
  if (batch.control() || batch.record_count <= 0) return absl::OkStatus();
  return ApplyRecords(batch, bytes.substr(wire::kBatchHeaderBytes), naming);
}

absl::Status CoordinatorLog::ApplyRecords(const wire::BatchHeader& batch, absl::string_view records,
                                          const wire::Naming& naming) {
  absl::Status applied;
  const absl::Status read = wire::VisitPlainRecords(records, batch, [&](const auto& record) {
    if (!applied.ok()) return;
    const absl::string_view key = record.key.value_or("");
    const Stamp stamp = {record.timestamp_ms, batch.leader_epoch};
    applied = holds_offsets()
                  ? runs_.ApplyGroupRecord(batch, record.offset, key, record.value, naming)
                  : transactions_.Apply(record.offset, stamp, key, record.value, naming);
  });
  return read.ok() ? applied : read;
}

bool CoordinatorLog::IsLast(const wire::BatchHeader& batch) const {
  return batch.base_offset == progress_.last_offsets.begin && batch.crc == progress_.last_crc;
}

void CoordinatorLog::ForgetBefore(int64_t timestamp_ms) {
  runs_.ForgetBefore(timestamp_ms);
  transactions_.ForgetBefore(timestamp_ms);
}

void CoordinatorLog::AddTo(Evidence& evidence, int64_t complete_ms) const {
  if (!holds_offsets()) return transactions_.AddTo(evidence);
  runs_.AddTo(evidence.partitions.emplace_back(
      PartitionEvidence{.id = progress_.id,
                        .end = std::max(progress_.last_offsets.end, Offset(0)),
                        .complete_ms = std::max(complete_ms, progress_.last_timestamp_ms),
                        .relies_on = progress_.relies_on}));
}

CoordinatorLog::Saved CoordinatorLog::Save(RunHistory::Keeps keeps) const {
  const auto keeps_listed = [&](const TopicPartition& id) {
    return id.topic == wire::kConsumerOffsetsTopic || keeps("", id);
  };
  return {progress_, runs_.Save(keeps), transactions_.Save(keeps_listed)};
}

}  // namespace kmirror::txn
