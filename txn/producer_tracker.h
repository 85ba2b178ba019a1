// The producer state of one partition, for hosts that have none of their own.
#ifndef KMIRROR_TXN_PRODUCER_TRACKER_H_
#define KMIRROR_TXN_PRODUCER_TRACKER_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "kmirror/txn/open_transaction.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/types.h"

namespace kmirror::txn {

// A producer has at most this many batches in flight, so no retry is for an older one.
inline constexpr size_t kRecentBatchesMax = 5;

// Above this many producers, the half that wrote longest ago is forgotten, but for those with an
// open transaction. A forgotten producer is taken for a new one, as it is in Kafka once it expires.
inline constexpr size_t kProducersMax = 100'000;

// An entry of Kafka's transaction index.
struct AbortedTransaction {
  ProducerId producer_id;
  Offset first_offset;
  Offset marker_offset;
  // Just after the marker.
  Offset last_stable_offset;

  friend bool operator==(const AbortedTransaction&, const AbortedTransaction&) = default;
};

struct RecentBatch {
  int32_t first_sequence = -1;
  int32_t last_sequence = -1;
  Offset base_offset;
  Offset last_offset;

  friend bool operator==(const RecentBatch&, const RecentBatch&) = default;
};

struct ProducerState {
  ProducerId id;
  int16_t epoch = -1;
  int32_t coordinator_epoch = -1;
  int64_t last_timestamp_ms = -1;
  // Where its open transaction begins, if it has one.
  Offset transaction_start;
  // Its last batches of data under `epoch`, oldest first.
  std::vector<RecentBatch> recent;

  friend bool operator==(const ProducerState&, const ProducerState&) = default;
};

// What to do with a client's batch.
struct Admission {
  enum class Verdict { kAppend, kDuplicate, kOutOfOrder, kStaleEpoch };

  Verdict verdict = Verdict::kAppend;
  // Of a duplicate: where the first copy is.
  Offset base_offset;
};

// A function of the batches applied to it. It cannot go back: after a cut, restore a snapshot from
// below the cut, or start afresh, and apply the batches from there on.
class ProducerTracker {
 public:
  ProducerTracker() = default;
  explicit ProducerTracker(absl::Span<const ProducerState> snapshot);

  // Takes in the log's next batch, which is never refused: it is in the log already. Returns the
  // transaction that it aborts, if that had any records.
  //
  // MIRROR_PID_RESET forgets every producer. A transaction that is still open stays open, so that
  // its records never read as committed.
  std::optional<AbortedTransaction> Apply(const wire::BatchHeader& batch);

  // Judges a client's batch by its producer's epoch and sequence. Its offsets' base is ignored. An
  // unknown producer may begin at any sequence, since its earlier batches may have been deleted.
  Admission Check(const wire::BatchHeader& batch) const;

  // In the order of their first offsets.
  std::vector<OpenTransaction> OpenTransactions() const;

  // Where read-committed consumers stop, in a log that is committed up to `end`.
  Offset LastStableOffset(Offset end) const;

  size_t producer_count() const { return producers_.size(); }

  // In the order of their ids.
  std::vector<ProducerState> Snapshot() const;

 private:
  void ApplyData(const wire::BatchHeader& batch, ProducerState& producer);
  std::optional<AbortedTransaction> ApplyMarker(const wire::BatchHeader& batch,
                                                ProducerState& producer);
  void Reset();
  void ForgetIdleProducers();

  absl::flat_hash_map<ProducerId, ProducerState> producers_;
  // By first offset.
  std::map<Offset, ProducerId> open_;
};

}  // namespace kmirror::txn

#endif  // KMIRROR_TXN_PRODUCER_TRACKER_H_
