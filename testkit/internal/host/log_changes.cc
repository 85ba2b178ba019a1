#include "kmirror/testkit/internal/host/log_changes.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/cluster/cleanup/housekeeping.h"
#include "kmirror/testkit/internal/cluster/cleanup/tier.h"
#include "kmirror/testkit/internal/cluster/watcher.h"
#include "kmirror/testkit/internal/log/batches.h"

namespace kmirror::testkit::model {
namespace {

// Why such a host cannot store the batch after a log's `end`; null if it can.
const char* WhyUnsupported(const Capabilities& host, const wire::BatchHeader& batch, Offset end) {
  if (batch.legacy() && !host.legacy_batches) return "a batch in format v0 or v1";
  if (!batch.legacy() && !batch.leader_epoch.known() && !host.epochless_batches) {
    return "a batch without an epoch";
  }
  if ((batch.transactional() || batch.control()) && !host.transactional_batches) {
    return "a transactional or control batch";
  }
  const bool wrapper = batch.legacy() && batch.compression() != wire::Compression::kNone;
  if (batch.base_offset > end && !wrapper && !host.offset_gaps) return "a batch after a gap";
  return nullptr;
}

}  // namespace

absl::Status LogChanges::CheckEnd(Target target, Offset expected) {
  if (target.log.end() == expected) return absl::OkStatus();
  env_.Count(Probe::kCallConflicted);
  return ConflictError(
      absl::StrCat("the log ends at ", target.log.end().value(), ", not ", expected.value()));
}

// A deposed leader may still be in sync, so it must not drop anything.
absl::Status LogChanges::CheckActing(Target target) {
  if (target.partition.IsActing(target.replica)) return absl::OkStatus();
  env_.Count(Probe::kCallFenced);
  return FencedError("another broker leads the partition");
}

absl::Status LogChanges::Refuse(Target target, absl::Status status) {
  cluster_.watcher().OnForbiddenCall(target.partition, status);
  return status;
}

absl::Status LogChanges::CheckBatches(Target target, const std::vector<Batch>& batches) const {
  const Capabilities& host = cluster_.capabilities();
  Offset end = target.log.end();
  LeaderEpoch epoch = target.log.epochs().last_epoch();
  for (const Batch& batch : batches) {
    const wire::BatchHeader& header = batch.header;
    const auto error = [&](const char* what) { return absl::StrCat(Summarize(header), what); };
    const bool may_overlap = &batch == &batches.front() && target.log.start() == end;
    if (header.last_offset < end || (header.base_offset < end && !may_overlap)) {
      return absl::InvalidArgumentError(error(" overlaps the log"));
    }
    if (host.keeps_epochs && header.leader_epoch.known() && header.leader_epoch < epoch) {
      return absl::InvalidArgumentError(error(" has a lower epoch than the log's last"));
    }
    if (header.resets_producers() && &batch != &batches.back()) {
      return absl::InvalidArgumentError(error(" does not end its append"));
    }
    if (const char* what = WhyUnsupported(host, header, end)) {
      return UnsupportedError(absl::StrCat("the destination cannot store ", what));
    }
    end = header.next_offset();
    epoch = std::max(epoch, header.leader_epoch);
  }
  return absl::OkStatus();
}

Result<AppendResult> LogChanges::Append(Target target, const AppendRequest& request) {
  if (absl::Status status = CheckEnd(target, request.expected_end); !status.ok()) return status;
  absl::StatusOr<std::vector<Batch>> batches = SplitBatches(request.batches);
  if (!batches.ok()) return Refuse(target, batches.status());
  if (absl::Status status = CheckBatches(target, *batches); !status.ok()) {
    return Refuse(target, status);
  }
  if (batches->size() > 1 && request.batches.size() > cluster_.capabilities().append_bytes_max) {
    return Refuse(target, absl::InvalidArgumentError("an append is above append_bytes_max"));
  }
  for (Batch& batch : *batches) {
    env_.Trace(broker_, ' ', target.partition.id(), " appends ", batch);
    cluster_.watcher().OnEngineAppend(target.partition, target.replica, batch);
    if (!cluster_.capabilities().keeps_epochs && !batch.header.legacy()) {
      StampEpoch(batch, target.replica.known_epoch);
    }
    target.partition.Append(target.replica, std::make_shared<const Batch>(std::move(batch)));
  }
  if (!target.partition.IsActing(target.replica)) env_.Count(Probe::kDeposedLeaderAppended);
  target.partition.Replicate(target.replica);
  return AppendResult{target.log.end(), target.log.committed_end()};
}

void LogChanges::KeepTail(Target target, const LogCopy& copy, Offset cut,
                          std::vector<ProducerId> kept_transactions) {
  const int64_t id = broker_.next_tail_id++;
  broker_.tails.push_back({{.partition = target.partition.id(),
                            .id = id,
                            .topic_id = target.partition.topic_id(),
                            .offsets = {copy.start, copy.end},
                            .cut = cut,
                            .bytes = copy.bytes.size(),
                            .time = cluster_.now(),
                            .location = absl::StrCat("memory/", id),
                            .kept_transactions = std::move(kept_transactions)},
                           copy.bytes});
}

absl::Status LogChanges::Preserve(Target target, const PreserveRequest& request) {
  if (!cluster_.capabilities().preserves_tails)
    return UnsupportedError("the destination keeps no backups");
  if (request.offsets.empty() || request.offsets.end > target.log.end()) {
    return Refuse(target, absl::InvalidArgumentError("what is to be set aside is not in the log"));
  }
  // Local retention may have run since the engine looked.
  if (LocalStart(target.partition, target.log) >
      std::max(request.offsets.begin, target.log.start())) {
    return RetriableError("what is to be set aside is in the remote tier");
  }
  env_.Count(Probe::kSetAside);
  env_.Trace(broker_, ' ', target.partition.id(), " sets aside ", request.offsets.begin, " to ",
             request.offsets.end);
  target.partition.history.set_aside = request.offsets;
  KeepTail(target, target.partition.set_aside.emplace_back(target.log.Copy(request.offsets)),
           request.offsets.end, {});
  return absl::OkStatus();
}

absl::Status LogChanges::AllowCompaction(Target target, const AllowCompactionRequest& request) {
  if (!cluster_.capabilities().holds_cleanup || request.end > target.log.end()) {
    return Refuse(target, absl::InvalidArgumentError("compaction cannot be allowed up to there"));
  }
  model::AllowCompaction(target.partition, target.replica, request.end);
  return absl::OkStatus();
}

absl::Status LogChanges::AllowUploads(Target target, const AllowUploadsRequest& request) {
  if (!cluster_.capabilities().tiers_logs) {
    return Refuse(target, UnsupportedError("this host has no remote tier"));
  }
  env_.Trace(broker_, ' ', target.partition.id(), " may upload below ", request.end);
  target.replica.may_upload_below = request.end;
  return absl::OkStatus();
}

absl::Status LogChanges::CheckAboveTier(Target target, Offset offset) {
  if (offset >= target.partition.tier.uploaded_end) return absl::OkStatus();
  return Refuse(target, UnsupportedError("the offsets that would go are in the remote tier"));
}

absl::Status LogChanges::Cut(Target target, const CutRequest& request) {
  if (absl::Status status = CheckActing(target); !status.ok()) return status;
  if (absl::Status status = CheckEnd(target, request.expected_end); !status.ok()) return status;
  const Capabilities& host = cluster_.capabilities();
  if (!host.cuts_tails || (request.preserve_from && !host.preserves_tails)) {
    return Refuse(target, UnsupportedError("the destination cannot truncate or back up a log"));
  }
  // Retention may have raised the start since the engine looked.
  if (request.offset < target.log.start()) return ConflictError("the log starts above the cut");
  if (absl::Status status = CheckAboveTier(target, request.offset); !status.ok()) return status;
  const std::span<const BatchPtr> tail = target.log.From(request.offset);
  const bool inside = !tail.empty() && tail.front()->header.base_offset < request.offset &&
                      request.offset > target.log.start();
  if (inside || request.offset > target.log.end() || request.preserve_from > request.offset) {
    return Refuse(target, absl::InvalidArgumentError("a cut is not at a batch boundary"));
  }
  env_.Trace(broker_, ' ', target.partition.id(), " CUTS at ", request.offset, ' ', target.log);
  cluster_.watcher().OnCut(target.partition, target.replica, request);
  if (request.preserve_from && *request.preserve_from < target.log.end()) {
    env_.Count(Probe::kTailPreserved);
    const Offset from = std::max(*request.preserve_from, target.log.start());
    KeepTail(target, target.partition.preserved.emplace_back(target.log.Copy(from)), request.offset,
             request.kept_transactions);
  }
  if (request.offset == target.log.start()) {
    target.log.Restart(request.offset);
  } else {
    target.log.Truncate(request.offset);
  }
  AfterRewrite(target, request.expected_end);
  return absl::OkStatus();
}

absl::Status LogChanges::Restart(Target target, const RestartRequest& request) {
  if (absl::Status status = CheckActing(target); !status.ok()) return status;
  if (absl::Status status = CheckEnd(target, request.expected_end); !status.ok()) return status;
  if (!request.offset.known() ||
      (request.offset < target.log.end() && target.log.start() < target.log.end())) {
    return Refuse(target, absl::InvalidArgumentError("a restart is below the log's end"));
  }
  if (absl::Status status = CheckAboveTier(target, request.offset); !status.ok()) return status;
  env_.Trace(broker_, ' ', target.partition.id(), " RESTARTS at ", request.offset, ' ', target.log);
  cluster_.watcher().OnRestart(target.partition, target.replica, request.offset);
  target.log.Restart(request.offset);
  target.partition.Trim(target.replica, request.offset);
  AfterRewrite(target, request.expected_end);
  return absl::OkStatus();
}

void LogChanges::AfterRewrite(Target target, Offset old_end) {
  cluster_.watcher().OnLogRewritten(target.partition, target.replica, old_end);
  target.partition.OnLogRewritten(target.replica);
  process_.server().Poke();
  if (!cluster_.capabilities().keeps_epochs && target.log.end() < old_end) {
    target.partition.Elect(&target.replica);
    process_.DeliverAllNews();
  }
}

Result<Offset> LogChanges::Trim(Target target, const TrimRequest& request) {
  if (absl::Status status = CheckActing(target); !status.ok()) return status;
  env_.Trace(broker_, ' ', target.partition.id(), " trims to ", request.offset);
  cluster_.watcher().OnTrim(target.partition, target.replica, request.offset);
  target.partition.Trim(target.replica, request.offset);
  target.partition.WakeFollowers();
  process_.server().Poke();
  return target.log.start();
}

absl::Status LogChanges::SetWritable(Target target, const SetWritableRequest& request) {
  if (std::exchange(target.replica.gate_open, request.writable) == request.writable) {
    return absl::OkStatus();
  }
  env_.Trace(broker_, ' ', target.partition.id(), request.writable ? " OPENS " : " closes ",
             target.log);
  target.partition.WakeClients();
  if (request.writable) cluster_.watcher().OnOpened(target.partition, target.replica);
  return absl::OkStatus();
}

absl::Status LogChanges::ResetProducers(Target target, const ResetRequest& /*request*/) {
  if (cluster_.capabilities().pid_reset && cluster_.capabilities().transactional_batches) {
    return Refuse(target, UnsupportedError("this host applies MIRROR_PID_RESET instead"));
  }
  env_.Count(Probe::kProducersResetByHost);
  // A follower may hold a batch that the leader has compacted away.
  for (const Replica& replica : target.partition.replicas()) {
    for (const BatchPtr& batch : replica.log.batches()) {
      cluster_.next_producer_id =
          std::max(cluster_.next_producer_id, batch->header.producer_id.value() + 1);
    }
  }
  return absl::OkStatus();
}

}  // namespace kmirror::testkit::model
