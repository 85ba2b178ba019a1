// The producer state of one partition.
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kmirror/capi/parts/internal/handles.h"
#include "kmirror/txn/producer_tracker.h"

// NOLINTNEXTLINE(readability-identifier-naming)
struct kmirror_tracker {
  kmirror::txn::ProducerTracker value;
  std::vector<kmirror_open_transaction> lent_transactions;
  std::vector<kmirror_producer_state> lent_producers;
};

namespace kmirror::capi {
namespace {

using Verdict = txn::Admission::Verdict;

static_assert(Same(KMIRROR_RECENT_BATCHES_MAX, txn::kRecentBatchesMax));
static_assert(Same(KMIRROR_PRODUCERS_MAX, txn::kProducersMax));
static_assert(Same(KMIRROR_ADMISSION_APPEND, Verdict::kAppend));
static_assert(Same(KMIRROR_ADMISSION_DUPLICATE, Verdict::kDuplicate));
static_assert(Same(KMIRROR_ADMISSION_OUT_OF_ORDER, Verdict::kOutOfOrder));
static_assert(Same(KMIRROR_ADMISSION_STALE_EPOCH, Verdict::kStaleEpoch));

kmirror_producer_state ProducerToC(const txn::ProducerState& producer) {
  kmirror_producer_state copy{.id = producer.id.value(),
                              .epoch = producer.epoch,
                              .coordinator_epoch = producer.coordinator_epoch,
                              .last_timestamp_ms = producer.last_timestamp_ms,
                              .transaction_start = producer.transaction_start.value()};
  for (const txn::RecentBatch& batch : producer.recent) {
    copy.recent[copy.recent_count++] = {batch.first_sequence, batch.last_sequence,
                                        batch.base_offset.value(), batch.last_offset.value()};
  }
  return copy;
}

txn::ProducerState ProducerFromC(Input& in, const kmirror_producer_state& producer) {
  txn::ProducerState value{.id = ProducerId(producer.id),
                           .epoch = producer.epoch,
                           .coordinator_epoch = producer.coordinator_epoch,
                           .last_timestamp_ms = producer.last_timestamp_ms,
                           .transaction_start = Offset(producer.transaction_start)};
  in.Require(value.id.known(), "a producer's id is negative");
  if (!in.Require(producer.recent_count <= txn::kRecentBatchesMax,
                  "a producer has more than KMIRROR_RECENT_BATCHES_MAX recent batches")) {
    return value;
  }
  for (const kmirror_recent_batch& batch : in.Array(producer.recent, producer.recent_count)) {
    value.recent.push_back({batch.first_sequence, batch.last_sequence, Offset(batch.base_offset),
                            Offset(batch.last_offset)});
  }
  return value;
}

// Calls `act` with the batch's header, unless there is a mistake in the arguments.
template <typename Act>
kmirror_code WithBatch(const kmirror_tracker* tracker, const kmirror_batch* batch, Act act) {
  return Checked([&](Input& in) {
    if (!Given(in, tracker, "the tracker") || !Given(in, batch, "the batch")) return in.status();
    const wire::BatchHeader header = FromC(in, *batch);
    if (in.status().ok()) act(in, header);
    return in.status();
  });
}

}  // namespace
}  // namespace kmirror::capi

using kmirror::capi::Checked;
using kmirror::capi::Given;
using kmirror::capi::Input;
using kmirror::capi::WithBatch;
using kmirror::wire::BatchHeader;
namespace txn = kmirror::txn;

kmirror_code kmirror_tracker_create(const kmirror_producer_state* snapshot, size_t count,
                                    kmirror_tracker** tracker) {
  return kmirror::capi::Create(tracker, [&](Input& in) {
    std::vector<txn::ProducerState> producers;
    for (const kmirror_producer_state& producer : in.Array(snapshot, count)) {
      producers.push_back(kmirror::capi::ProducerFromC(in, producer));
    }
    return kmirror_tracker{txn::ProducerTracker(producers)};
  });
}

void kmirror_tracker_destroy(kmirror_tracker* tracker) { delete tracker; }

kmirror_code kmirror_tracker_apply(kmirror_tracker* tracker, const kmirror_batch* batch,
                                   kmirror_aborted_transaction* aborted) {
  return WithBatch(tracker, batch, [&](Input& /*in*/, const BatchHeader& header) {
    const auto ended = tracker->value.Apply(header).value_or(txn::AbortedTransaction());
    if (aborted == nullptr) return;
    *aborted = {ended.producer_id.value(), ended.first_offset.value(), ended.marker_offset.value(),
                ended.last_stable_offset.value()};
  });
}

kmirror_code kmirror_tracker_check(const kmirror_tracker* tracker, const kmirror_batch* batch,
                                   kmirror_admission* admission, int64_t* first_copy) {
  return WithBatch(tracker, batch, [&](Input& in, const BatchHeader& header) {
    if (!Given(in, admission, "the place for the admission")) return;
    const txn::Admission judged = tracker->value.Check(header);
    *admission = static_cast<kmirror_admission>(judged.verdict);
    if (first_copy != nullptr) *first_copy = judged.base_offset.value();
  });
}

kmirror_code kmirror_tracker_open_transactions(kmirror_tracker* tracker,
                                               const kmirror_open_transaction** open,
                                               size_t* count) {
  return Checked([&](Input& in) {
    if (!Given(in, tracker, "the tracker")) return in.status();
    return Lend(in, kmirror::capi::EachToC(tracker->value.OpenTransactions()),
                tracker->lent_transactions, open, count);
  });
}

int64_t kmirror_tracker_last_stable_offset(const kmirror_tracker* tracker, int64_t end) {
  return tracker == nullptr ? end : tracker->value.LastStableOffset(kmirror::Offset(end)).value();
}

kmirror_code kmirror_tracker_snapshot(kmirror_tracker* tracker,
                                      const kmirror_producer_state** producers, size_t* count) {
  return Checked([&](Input& in) {
    if (!Given(in, tracker, "the tracker")) return in.status();
    const std::vector<txn::ProducerState> snapshot = tracker->value.Snapshot();
    return Lend(in, kmirror::capi::Map(snapshot, kmirror::capi::ProducerToC),
                tracker->lent_producers, producers, count);
  });
}
