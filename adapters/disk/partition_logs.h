// The partition logs of a DiskStore: a LogStore, and what a broker needs to serve its clients.
#ifndef KMIRROR_ADAPTERS_DISK_PARTITION_LOGS_H_
#define KMIRROR_ADAPTERS_DISK_PARTITION_LOGS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/strings/cord.h"
#include "kmirror/host.h"
#include "kmirror/log_store.h"
#include "kmirror/txn/producer_tracker.h"
#include "kmirror/wire/types.h"

namespace kmirror::disk {

// A partition as a client names it. An id or an epoch that is unset is not checked.
struct ClientTarget {
  TopicPartition partition;
  TopicId topic_id;
  LeaderEpoch current_epoch;
};

struct ProduceRequest {
  ClientTarget target;
  // Exactly one v2 batch, neither transactional nor control. Its header and CRC are checked, and
  // its records are not decoded.
  absl::Cord batch;
  // If set, the batch is stored with this LogAppendTime in place of its producer's timestamps.
  std::optional<int64_t> append_time_ms;
  // False for acks=0, which need not wait for a synchronous mirror.
  bool acknowledged = true;
};

struct ProduceResult {
  // Of a duplicate: where the first copy is.
  Offset base_offset;
  Offset log_start;
  // The LogAppendTime that the stored batch has, if one was asked for; else -1.
  int64_t append_time_ms = -1;
};

struct ConsumeRequest {
  ClientTarget target;
  Offset offset;
  // If set, the reader's log is checked for divergence, as in Fetch v12.
  LeaderEpoch last_fetched_epoch;
  size_t max_bytes = 0;
  // Return the first batch even if it is larger than `max_bytes`.
  bool at_least_one_batch = true;
  bool read_committed = false;
};

struct ConsumeResult {
  // Whole batches.
  absl::Cord batches;
  Offset log_start;
  Offset high_watermark;
  Offset last_stable_offset;
  // For a read-committed reader: those that overlap the batches.
  std::vector<txn::AbortedTransaction> aborted;
  // If set, there are no batches.
  std::optional<EpochEnd> diverging;
};

// The timestamps that ListOffsets gives a meaning.
inline constexpr int64_t kLatestTimestamp = -1;
inline constexpr int64_t kEarliestTimestamp = -2;

struct FindOffsetRequest {
  ClientTarget target;
  int64_t timestamp_ms = kLatestTimestamp;
  bool read_committed = false;
};

// All are -1 if no record is that late.
struct FoundOffset {
  Offset offset;
  int64_t timestamp_ms = -1;
  LeaderEpoch epoch;
};

// Every method is safe from any thread, and completes on one of the store's. All calls on one
// partition, a client's or the engine's, take effect in order.
//
// There is one replica, so an append is committed when it completes. It survives the process from
// then on, and a loss of power once AwaitReplicas() has completed.
//
// It has neither retention nor compaction, so a host that adds none sets
// Capabilities::holds_cleanup. A host whose clients write only by Produce() sets `guards_writes`.
//
// The error of a client's call carries the code for the reply: see ErrorCodeOf().
class PartitionLogs : public LogStore {
 public:
  // Gives the batch its offsets and the leader's epoch. A producer's retry is not stored again.
  // READ_ONLY_TOPIC while the write gate is closed. It follows Catalog::GuardOf(), and so may
  // complete only once a mirror has confirmed the batch.
  virtual void Produce(ProduceRequest request, Callback<ProduceResult> done) = 0;

  // Never waits for records: see Listener::OnLogChange().
  virtual void Consume(ConsumeRequest request, Callback<ConsumeResult> done) = 0;

  // Answers ListOffsets: the first record at or after a time, or one end of the log.
  virtual void FindOffset(FindOffsetRequest request, Callback<FoundOffset> done) = 0;

  // Answers OffsetForLeaderEpoch. The leader's own epoch counts as the last.
  virtual void FindEpochEnd(ClientTarget target, LeaderEpoch epoch, Callback<EpochEnd> done) = 0;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_PARTITION_LOGS_H_
