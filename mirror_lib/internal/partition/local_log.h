#ifndef KMIRROR_INTERNAL_PARTITION_LOCAL_LOG_H_
#define KMIRROR_INTERNAL_PARTITION_LOCAL_LOG_H_

// The local log of a mirror partition, as the engine last saw it, and the calls on it.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/strings/cord.h"
#include "kmirror/async/scope.h"
#include "kmirror/async/task.h"
#include "kmirror/engine_options.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::internal {

// On a host that stamps batches with epochs of its own, every epoch here is taken from
// `source_epochs` instead, so that the rest of the engine need not know.
class LocalLog {
 public:
  // It follows the values that the references have at each call.
  LocalLog(const Host& host, const Scope& scope, const Leadership& leadership,
           const epoch::EpochHistory& source_epochs)
      : host_(host), scope_(scope), leadership_(leadership), source_epochs_(source_epochs) {}

  // Describes the log again. Calls take effect in order, so this also drains every earlier append.
  Task<> Refresh();
  // Only its start and its tier, so a feed may be running.
  Task<> RefreshStart();

  Offset start() const { return view_.start; }
  Offset end() const { return view_.end; }
  Offset committed_end() const { return std::min(view_.committed_end, view_.end); }
  bool empty() const { return view_.start >= view_.end; }
  const epoch::EpochHistory& epochs() const { return view_.epochs; }
  bool never_held_batch() const { return view_.never_held_batch; }
  bool tiered_storage() const { return view_.tiered_storage; }
  // The defaults, unless the log is tiered.
  const TierDescription& tier() const { return view_.tier; }
  Offset local_start() const { return std::max(start(), std::min(tier().local_start, end())); }
  // In a log that trimming has emptied, the epoch of the last batch that it held.
  LeaderEpoch trimmed_epoch() const { return trimmed_epoch_; }
  // The epoch to store with a group's offset.
  LeaderEpoch EpochBefore(Offset offset) const;

  // Keep the view current between descriptions.
  void NoteBatch(const wire::BatchHeader& batch);
  void NoteAppended(const AppendResult& result);
  void NoteCommitted(Offset committed_end);

  // Some of the batches from the first that reaches `offset`; none only at the log's end.
  Task<std::vector<wire::BatchHeader>> BatchesFrom(Offset offset, size_t max_bytes);

  Task<> Append(absl::Cord batches);
  Task<> Cut(Offset offset, std::optional<Offset> preserve_from, std::vector<ProducerId> kept = {});
  Task<> Restart(Offset offset);
  Task<> Trim(Offset offset);
  Future<absl::Status> Preserve(OffsetRange offsets);
  Future<absl::Status> AllowCompaction(Offset end);
  Future<Result<CleanupExtent>> HoldCleanup();
  // It does nothing on a host without Capabilities::tiers_logs.
  Task<> AllowUploads(Offset end);

  Future<Result<std::vector<BrokerId>>> AwaitReplicas(ReplicaSet replicas, absl::Duration timeout);
  Future<Result<std::vector<txn::OpenTransaction>>> OpenTransactions();
  Future<absl::Status> SetWritable(bool writable);
  Future<absl::Status> ResetProducers();

 private:
  void NoteTier(const LogDescription& log);

  template <typename Method, typename Request>
  auto Call(Method method, Request request) const {
    return scope_.Call(*host_.log_store, method, request);
  }

  const Host& host_;
  const Scope& scope_;
  const Leadership& leadership_;
  const epoch::EpochHistory& source_epochs_;
  LogDescription view_;
  LeaderEpoch trimmed_epoch_;
  Offset last_noted_commit_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_PARTITION_LOCAL_LOG_H_
