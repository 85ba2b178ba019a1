// What log_store.h makes of the calls so far, and the comparison of a host with that.
#ifndef KMIRROR_TESTKIT_CONTRACTS_INTERNAL_STORIES_EXPECTED_LOG_H_
#define KMIRROR_TESTKIT_CONTRACTS_INTERNAL_STORIES_EXPECTED_LOG_H_

#include <span>
#include <vector>

#include "absl/strings/cord.h"
#include "kmirror/testkit/contracts/internal/log_store/partition.h"
#include "kmirror/txn/producer_tracker.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::testkit::internal::stories {

struct StoredBatch {
  wire::BatchHeader header;
  absl::Cord bytes;
  // The epoch that it had in the story, which the host's leader need not have reached.
  LeaderEpoch story_epoch;
};

std::vector<StoredBatch> SplitStored(const absl::Cord& bytes);
absl::Cord JoinStored(std::span<const StoredBatch> batches);

class ExpectedLog {
 public:
  explicit ExpectedLog(bool applies_pid_reset) : applies_pid_reset_(applies_pid_reset) {}

  Offset start() const { return start_; }
  Offset end() const { return end_; }
  bool empty() const { return start_ == end_; }
  // From the first whose last offset is at or above `offset`.
  std::span<const StoredBatch> From(Offset offset) const;
  // The highest place for a cut that is not above `offset`.
  Offset BoundaryAtOrBelow(Offset offset) const;
  // The last batch that has an epoch, even if it has been trimmed away. No later one may be lower.
  const StoredBatch& last_with_epoch() const { return last_with_epoch_; }

  // Of the batches that it holds. Unless `exact_producers()`, a host may know more or less.
  txn::ProducerTracker Producers() const;
  bool exact_producers() const { return !trimmed_ && !reset_; }

  void Append(StoredBatch batch);
  // Gives the batches that it drops.
  std::vector<StoredBatch> Cut(Offset offset);
  void Restart(Offset offset);
  void Trim(Offset offset);
  void OnResetProducers() { reset_ = true; }
  // Kafka's recovery drops the epoch of an empty log, and a follower may never have had it.
  void OnReplicaChange() { keeps_last_epoch_ = keeps_last_epoch_ && !empty(); }

  // Each reports a difference as a GoogleTest failure.
  void CompareLog(log_store_checks::Partition& host) const;
  void CompareConsumer(log_store_checks::Partition& host) const;

 private:
  void CompareEpochs(const epoch::EpochHistory& epochs) const;
  void CompareTransactions(const log_store_checks::Transactions& open) const;

  bool applies_pid_reset_;
  Offset start_{0};
  Offset end_{0};
  std::vector<StoredBatch> batches_;
  StoredBatch last_with_epoch_;
  // The host's history must end in the epoch of `last_with_epoch_`.
  bool keeps_last_epoch_ = true;
  // Since the last restart.
  bool trimmed_ = false;
  bool reset_ = false;
};

}  // namespace kmirror::testkit::internal::stories

#endif  // KMIRROR_TESTKIT_CONTRACTS_INTERNAL_STORIES_EXPECTED_LOG_H_
