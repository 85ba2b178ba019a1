#include "kmirror/txn/producer_tracker.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace kmirror::txn {
namespace {

// Sequences wrap from 2^31 - 1 to 0.
int32_t AdvanceSequence(int32_t sequence, int64_t steps) {
  return static_cast<int32_t>((sequence + steps) & std::numeric_limits<int32_t>::max());
}

RecentBatch Summarize(const wire::BatchHeader& batch) {
  return {
      .first_sequence = batch.base_sequence,
      .last_sequence = AdvanceSequence(batch.base_sequence, batch.last_offset - batch.base_offset),
      .base_offset = batch.base_offset,
      .last_offset = batch.last_offset};
}

}  // namespace

ProducerTracker::ProducerTracker(absl::Span<const ProducerState> snapshot) {
  for (const ProducerState& producer : snapshot) {
    const bool added = producers_.emplace(producer.id, producer).second;
    if (added && producer.transaction_start.known()) {
      open_.emplace(producer.transaction_start, producer.id);
    }
  }
}

std::optional<AbortedTransaction> ProducerTracker::Apply(const wire::BatchHeader& batch) {
  if (batch.resets_producers()) {
    Reset();
    return std::nullopt;
  }
  if (!batch.producer_id.known()) return std::nullopt;
  if (producers_.size() >= kProducersMax + open_.size()) ForgetIdleProducers();

  ProducerState& producer = producers_[batch.producer_id];
  producer.id = batch.producer_id;
  producer.last_timestamp_ms = batch.max_timestamp;
  if (batch.producer_epoch > producer.epoch) {
    producer.epoch = batch.producer_epoch;
    producer.recent.clear();
  }
  if (batch.ends_transaction()) return ApplyMarker(batch, producer);
  if (!batch.control()) ApplyData(batch, producer);
  return std::nullopt;
}

void ProducerTracker::ApplyData(const wire::BatchHeader& batch, ProducerState& producer) {
  if (batch.producer_epoch == producer.epoch && batch.base_sequence >= 0) {
    if (producer.recent.size() >= kRecentBatchesMax) producer.recent.erase(producer.recent.begin());
    producer.recent.push_back(Summarize(batch));
  }
  if (batch.transactional() && !producer.transaction_start.known()) {
    producer.transaction_start = batch.base_offset;
    open_.emplace(batch.base_offset, producer.id);
  }
}

std::optional<AbortedTransaction> ProducerTracker::ApplyMarker(const wire::BatchHeader& batch,
                                                               ProducerState& producer) {
  producer.coordinator_epoch = batch.coordinator_epoch;
  const Offset first_offset = std::exchange(producer.transaction_start, kNoOffset);
  if (!first_offset.known()) return std::nullopt;
  open_.erase(first_offset);
  if (batch.control_type != wire::ControlType::kAbort) return std::nullopt;
  return AbortedTransaction{.producer_id = producer.id,
                            .first_offset = first_offset,
                            .marker_offset = batch.last_offset,
                            .last_stable_offset = LastStableOffset(batch.next_offset())};
}

void ProducerTracker::Reset() {
  absl::flat_hash_map<ProducerId, ProducerState> still_open;
  for (const auto& [first_offset, id] : open_) {
    ProducerState& producer = still_open[id] = std::move(producers_[id]);
    producer.recent.clear();
  }
  producers_ = std::move(still_open);
}

// Goes by offsets and ids, not by time, so that every replica and every replay forgets the same.
void ProducerTracker::ForgetIdleProducers() {
  std::vector<std::pair<Offset, ProducerId>> idle;
  for (const auto& [id, producer] : producers_) {
    if (producer.transaction_start.known()) continue;
    idle.emplace_back(producer.recent.empty() ? kNoOffset : producer.recent.back().last_offset, id);
  }
  const auto middle = idle.begin() + std::ssize(idle) / 2;
  std::ranges::nth_element(idle, middle);
  for (auto it = idle.begin(); it != middle; ++it) producers_.erase(it->second);
}

Admission ProducerTracker::Check(const wire::BatchHeader& batch) const {
  using enum Admission::Verdict;
  const auto found = producers_.find(batch.producer_id);
  if (found == producers_.end()) return {kAppend};
  const ProducerState& producer = found->second;
  if (batch.producer_epoch < producer.epoch) return {kStaleEpoch};
  if (batch.producer_epoch > producer.epoch || producer.recent.empty()) {
    return {batch.base_sequence == 0 ? kAppend : kOutOfOrder};
  }
  const RecentBatch offered = Summarize(batch);
  for (const RecentBatch& stored : producer.recent) {
    if (stored.first_sequence == offered.first_sequence &&
        stored.last_sequence == offered.last_sequence) {
      return {kDuplicate, stored.base_offset};
    }
  }
  const int32_t expected = AdvanceSequence(producer.recent.back().last_sequence, 1);
  return {batch.base_sequence == expected ? kAppend : kOutOfOrder};
}

std::vector<OpenTransaction> ProducerTracker::OpenTransactions() const {
  std::vector<OpenTransaction> open;
  open.reserve(open_.size());
  for (const auto& [first_offset, id] : open_) {
    const ProducerState& producer = producers_.at(id);
    open.push_back({id, producer.epoch, producer.coordinator_epoch, first_offset});
  }
  return open;
}

Offset ProducerTracker::LastStableOffset(Offset end) const {
  return open_.empty() ? end : std::min(open_.begin()->first, end);
}

std::vector<ProducerState> ProducerTracker::Snapshot() const {
  std::vector<ProducerState> snapshot;
  snapshot.reserve(producers_.size());
  for (const auto& [id, producer] : producers_) snapshot.push_back(producer);
  std::ranges::sort(snapshot, {}, &ProducerState::id);
  return snapshot;
}

}  // namespace kmirror::txn
