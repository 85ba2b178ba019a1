// The host's partition logs.
#ifndef KMIRROR_LOG_STORE_H_
#define KMIRROR_LOG_STORE_H_

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/cord.h"
#include "absl/time/time.h"
#include "kmirror/epoch/epoch_history.h"
#include "kmirror/host.h"
#include "kmirror/txn/open_transaction.h"
#include "kmirror/wire/types.h"

namespace kmirror {

// Where a tiered log's batches are. The host answers from memory, without asking the tier.
struct TierDescription {
  // The first offset on the leader's own disk.
  Offset local_start{0};
  // Just above the highest offset that is uploaded or being uploaded; 0 if there is none. It may be
  // above the log's end. It is exact after HoldCleanup(), and otherwise the best that is known.
  Offset cut_floor{0};
  // How much more may be appended before the local part is larger than the host wants it, such as
  // one and a half times its local retention. It may be negative.
  int64_t room_bytes = std::numeric_limits<int64_t>::max();
  // Under the present upload limit, the host will free some of its disk with no further append.
  bool draining = false;
  // Local retention would delete a segment that only the limit keeps from being uploaded.
  bool upload_held = false;
  // Why uploads fail, for the operator. Empty if they do not, or the host cannot tell.
  std::string trouble;
};

struct LogDescription {
  Offset start;
  // The log end offset (LEO). The log is empty when it equals `start`.
  Offset end;
  // The high watermark (HW).
  Offset committed_end;
  // The epochs of the batches. A mirror leader's own epoch is not in it until a batch carries it.
  epoch::EpochHistory epochs;
  // The host vouches that no replica has ever held a batch of this partition, and that none can
  // take a client's: a deposed leader of an ordinary topic still might. False is safe.
  bool never_held_batch = false;
  // Part of the log may live in tiered storage, where it cannot be cut.
  bool tiered_storage = false;
  // Only with that and Capabilities::tiers_logs. The members above are of the whole log.
  TierDescription tier;
};

struct ReadRequest {
  Leadership leadership;
  Offset offset;
  size_t max_bytes = 0;
};

struct AppendRequest {
  Leadership leadership;
  Offset expected_end;
  // Whole batches, in order, with their CRCs verified. It shares the buffer in which they arrived,
  // which counts against the engine's memory budget until the append completes.
  absl::Cord batches;
};

struct AppendResult {
  Offset end;
  Offset committed_end;
};

struct CutRequest {
  Leadership leadership;
  Offset expected_end;
  // The new end: the end of a batch, or else the log's start, which drops every batch.
  Offset offset;
  // Keep a copy of the batches from here, at or below `offset`, to the old end. Unset when the
  // operator has waived that, or Preserve() has kept them.
  std::optional<Offset> preserve_from;
  // To be kept with that copy. See PreservedTail.
  std::vector<ProducerId> kept_transactions;
};

struct RestartRequest {
  Leadership leadership;
  Offset expected_end;
  Offset offset;
};

struct TrimRequest {
  Leadership leadership;
  Offset offset;
};

struct PreserveRequest {
  Leadership leadership;
  // From the log's start, or the beginning of a batch. A batch that straddles the end is kept
  // whole.
  OffsetRange offsets;
};

struct AllowCompactionRequest {
  Leadership leadership;
  // Every assigned replica holds the log up to here.
  Offset end;
};

inline constexpr Offset kNoUploadLimit{std::numeric_limits<int64_t>::max()};

struct AllowUploadsRequest {
  Leadership leadership;
  // A segment may be uploaded if it ends at or below this.
  Offset end;
};

// How far retention and compaction have come, on whichever replica is furthest.
struct CleanupExtent {
  // The highest log start.
  Offset start{0};
  // Nothing was removed at or above this, or because of a record there: Kafka's first dirty offset.
  // That includes what a replica lacks because it was built from a compacted one.
  // Too high is safe, and costs a copy of the partition.
  Offset compacted_end{0};
  // The replicas that did not answer, and that the figures leave out.
  std::vector<BrokerId> awaited;
};

enum class ReplicaSet : uint8_t { kInSync, kAllAssigned };

struct AwaitReplicasRequest {
  Leadership leadership;
  ReplicaSet replicas = ReplicaSet::kInSync;
  absl::Duration timeout;
};

struct SetWritableRequest {
  Leadership leadership;
  bool writable = false;
};

struct AckLimitRequest {
  Leadership leadership;
  // A write may be acknowledged once it ends at or below this. None may if it is unknown.
  Offset limit;
  // The mirror has fallen silent. Refuse producers' records with an error that is retried.
  bool refuses = false;
};

// The batches that one Cut() or Preserve() kept, on the broker that led the partition then. They
// outlive that leadership, their mirror and their topic, until they are purged.
struct PreservedTail {
  TopicPartition partition;
  // Not negative, and higher than that of any earlier tail of the partition on this broker, purged
  // or not. A time in milliseconds will do.
  int64_t id = 0;
  TopicId topic_id;
  // Of a cut: from `preserve_from` to the old end. Those below `cut` stayed in the log too.
  // Of Preserve(): the offsets that it named, and `cut` is their end.
  OffsetRange offsets;
  Offset cut;
  uint64_t bytes = 0;
  absl::Time time;
  // Where an operator finds it on this broker, such as a directory.
  std::string location;
  // From the request. Each producer's first transaction that ends from `cut` on stayed committed.
  // Salvage offers its records once too often if the host forgets this.
  std::vector<ProducerId> kept_transactions;

  friend bool operator==(const PreservedTail&, const PreservedTail&) = default;
};

struct ReadTailRequest {
  TopicPartition partition;
  int64_t id = 0;
  // In bytes, from the tail's beginning.
  uint64_t position = 0;
  size_t max_bytes = 0;
};

// host.h has the rules for calls and errors. Beyond those:
//
// Order. The calls on one partition take effect in the order in which they were made, though
// several may be in flight. One whose outcome is unknown has either happened before the next
// call, or never happens. Only AwaitReplicas() lets later calls pass it.
//
// Fences. A call is refused as fenced unless its leadership is the present one, and as a conflict
// unless the log ends at its `expected_end`. The calls on preserved tails carry no leadership: they
// work on any broker that holds the tail.
//
// Limits. What Capabilities rules out is refused as unsupported.
//
// The write gate. Unless SetWritable(true) has been called under the present leadership, treat a
// client's write as Catalog::GateOf() says.
//
// Retention and compaction. With Capabilities::holds_cleanup, each replica follows
// Catalog::CleanupOf() from its start-up on. So while a topic mirrors, records leave it only by the
// calls below, by a retention that the operator gave the copy, and as AllowCompaction() permits.
//
// Tiered storage. With Capabilities::tiers_logs, a leader uploads a topic that has a write gate
// only as AllowUploads() permits. Local retention always runs, and Catalog::CleanupOf() governs the
// tier's. Read() serves the tier too, and fails as retriable if that does. Trim() reaches into it.
// A Cut() or Restart() below the cut floor is unsupported. A cut may have to preserve the beginning
// of a transaction from the tier, but Preserve() is asked only for local batches. Nothing else but
// HoldCleanup() may wait for the tier, so that a stop does not.
//
// The host also replicates, and owns producer state. On every replica, and in recovery, a
// MIRROR_PID_RESET batch clears the producers of the batches before it.
class LogStore {
 public:
  virtual ~LogStore() = default;

  virtual void Describe(Leadership leadership, Callback<LogDescription> done) = 0;

  // Whole batches, committed or not, from the first whose last offset is at or above `offset`.
  // They may be fewer than `max_bytes` allows, but at least one comes if there is one. An offset
  // below the log's start reads from the start.
  virtual void Read(ReadRequest request, Callback<absl::Cord> done) = 0;

  // Stores the batches unchanged, at the offsets that they carry, whatever the write gate says.
  // Accepted is not committed: see AwaitReplicas(). Producer state follows the batches without
  // checks of sequence or epoch.
  //
  // The engine sends no epoch that is above the leadership's or below the previous batch's (but
  // for -1), ends an append at a MIRROR_PID_RESET, and keeps to Capabilities. Offsets may have
  // gaps. If the log is empty, the first batch may begin below its end: the log's start may then
  // drop to that batch, and the engine trims again.
  virtual void Append(AppendRequest request, Callback<AppendResult> done) = 0;

  // Drops the batches from `offset` on, with their epochs and producer state. The preserved copy
  // is durable before the end drops, and replaces no earlier copy. The cut is durable on this
  // replica at completion.
  //
  // A host without Capabilities::keeps_epochs begins a new leadership whenever this or Restart()
  // lowers the end, before it takes another append. The engine cannot ask it for a bump, and a
  // replica or a mirror that missed the cut would take the new batches for the old.
  virtual void Cut(CutRequest request, Callback<void> done) = 0;

  // Drops every batch, epoch and producer, and makes `offset` both start and end, durably. It is
  // below the old end only if the log is empty.
  virtual void Restart(RestartRequest request, Callback<void> done) = 0;

  // Raises the log's start to `offset`, which may be inside a batch, or to the committed end if
  // that is lower. Never lowers it. Completes with the new start. If that empties the log, the
  // last epoch stays in its history.
  virtual void Trim(TrimRequest request, Callback<Offset> done) = 0;

  // Waits until each replica of the set, this one included, holds the log exactly as it was at
  // this call, as durably as the host ever holds an acknowledged write. A follower counts only
  // once it has fetched, without diverging, since this leadership began and since the last cut or
  // restart. Min ISR and the committed end play no part. Completes with the replicas that are
  // still awaited at the time-out: none means success.
  virtual void AwaitReplicas(AwaitReplicasRequest request,
                             Callback<std::vector<BrokerId>> done) = 0;

  // The transactions that are open at the log's end.
  virtual void ListOpenTransactions(Leadership leadership,
                                    Callback<std::vector<txn::OpenTransaction>> done) = 0;

  // Opens or closes the write gate for this leadership. Once a close completes, no client's write
  // is still on its way into the log.
  virtual void SetWritable(SetWritableRequest request, Callback<void> done) = 0;

  // Only for a host without Capabilities::pid_reset, or without transactional_batches. Makes sure,
  // durably and for every replica, that no new producer is mistaken for one in the log: for example
  // by moving the id allocator past them all.
  virtual void ResetProducers(Leadership /*leadership*/, Callback<void> done) {
    std::move(done)(UnsupportedError("the destination cannot reset producers"));
  }

  // The next two are for a host with Capabilities::holds_cleanup.

  // Lets each replica compact, by the local topic's settings, as if its log ended at `end`. That
  // lasts until HoldCleanup(), the end of this leadership or a restart of the replica. It need not
  // wait for the followers, and one that never hears of it compacts nothing.
  virtual void AllowCompaction(AllowCompactionRequest /*request*/, Callback<void> done) {
    std::move(done)(UnsupportedError("the destination cannot suspend its compaction"));
  }

  // Takes back every earlier AllowCompaction() on each assigned replica, and ends any cleanup that
  // is under way there. A replica counts as having answered only once it follows a catalog that is
  // no older than this broker's, so its figures stand until the next AllowCompaction(). It waits a
  // few seconds at most. A dry run calls it too, for a topic that is not mirroring: that must not
  // keep the topic from being cleaned afterwards.
  virtual void HoldCleanup(Leadership /*leadership*/, Callback<CleanupExtent> done) {
    std::move(done)(UnsupportedError("the destination cannot suspend its log cleanup"));
  }

  // Keeps a copy of the batches, durably, as a preserved tail, and leaves the log as it is. The
  // engine asks before it drops records that both clusters have held. Without this it preserves
  // them as part of a cut where it can, and otherwise not at all.
  virtual void Preserve(PreserveRequest /*request*/, Callback<void> done) {
    std::move(done)(UnsupportedError("the destination backs up only truncated records"));
  }

  // For a host with Capabilities::tiers_logs, whether or not this topic is tiered. Replaces this
  // leadership's upload limit, which at first is 0. An upload that has begun may go on:
  // HoldCleanup() waits for those, on every replica, and leaves the limit as it is.
  virtual void AllowUploads(AllowUploadsRequest /*request*/, Callback<void> done) {
    std::move(done)(UnsupportedError("the destination cannot hold its uploads back"));
  }

  // The next three are for a host with Capabilities::guards_writes.

  // Completes once each client's write that is still on its way into the log is one that
  // Catalog::GuardOf() allows, by a catalog no older than this engine's. Gives the transactional
  // producers that the guard has refused since the last call.
  virtual void AwaitGuard(Leadership /*leadership*/, Callback<std::vector<ProducerId>> done) {
    std::move(done)(UnsupportedError("this broker cannot guard writes"));
  }

  // Replaces this leadership's limit, which at first is unknown, and looks again at the writes that
  // wait. It counts only while WriteGuard::holds_acks, and is called once more when that ends.
  virtual void SetAckLimit(AckLimitRequest /*request*/, Callback<void> done) {
    std::move(done)(UnsupportedError("this broker cannot guard writes"));
  }

  // Begins to abort those producers' transactions that this broker coordinates, and fences the
  // producers. It leaves alone one whose outcome is decided. Without this, a switchover waits until
  // they time out.
  virtual void AbortTransactions(std::vector<ProducerId> /*producers*/, Callback<void> done) {
    std::move(done)(UnsupportedError("this broker cannot abort transactions"));
  }

  // The rest is for a host with Capabilities::preserves_tails. The engine has checked the caller's
  // rights, and that a topic's name is legal. A tail that is not on this broker is kNotFound.

  // Every tail on this broker, in any order. One whose description is damaged is listed too, with
  // unknown offsets, cut and topic id. Reading it fails, and says why.
  virtual void ListPreservedTails(Callback<std::vector<PreservedTail>> done) {
    std::move(done)(UnsupportedError("the destination cannot list backups"));
  }

  // The bytes of the tail's batches, taken as one run, from `position` on: at most `max_bytes`, and
  // none only from the end on. They may begin and end inside a batch.
  virtual void ReadPreservedTail(ReadTailRequest /*request*/, Callback<absl::Cord> done) {
    std::move(done)(UnsupportedError("the destination cannot read backups"));
  }

  // Deletes the tail, durably.
  virtual void PurgePreservedTail(TopicPartition /*partition*/, int64_t /*id*/,
                                  Callback<void> done) {
    std::move(done)(UnsupportedError("the destination cannot purge backups"));
  }
};

}  // namespace kmirror

#endif  // KMIRROR_LOG_STORE_H_
