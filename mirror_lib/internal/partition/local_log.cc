#include "kmirror/internal/partition/local_log.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace kmirror::internal {

using wire::BatchHeader;

Task<> LocalLog::Refresh() {
  last_noted_commit_ = kNoOffset;
  CO_ASSIGN(view_, Call(&LogStore::Describe, leadership_));
  NoteTier(view_);
  // News of the high watermark can overtake the description, and is not repeated.
  NoteCommitted(std::min(last_noted_commit_, view_.end));
  if (!host_.capabilities.keeps_epochs) view_.epochs = source_epochs_;
  trimmed_epoch_ = empty() ? view_.epochs.EpochAt(view_.end) : kNoEpoch;
  view_.epochs.CutTail(empty() ? Offset(0) : view_.end);
  co_return absl::OkStatus();
}

Task<> LocalLog::RefreshStart() {
  CO_ASSIGN(const LogDescription now, Call(&LogStore::Describe, leadership_));
  view_.start = std::max(view_.start, now.start);
  NoteTier(now);
  co_return absl::OkStatus();
}

void LocalLog::NoteTier(const LogDescription& log) {
  constexpr size_t kTroubleBytesMax = 512;
  view_.tiered_storage = log.tiered_storage;
  view_.tier = log.tiered_storage && host_.capabilities.tiers_logs ? log.tier : TierDescription();
  view_.tier.trouble.resize(std::min(view_.tier.trouble.size(), kTroubleBytesMax));
}

LeaderEpoch LocalLog::EpochBefore(Offset offset) const {
  return host_.capabilities.keeps_epochs ? view_.epochs.EpochAt(offset - 1) : kNoEpoch;
}

void LocalLog::NoteBatch(const BatchHeader& batch) {
  view_.epochs.Observe(batch.leader_epoch, batch.base_offset);
  view_.start = std::min(view_.start, batch.base_offset);
}

void LocalLog::NoteAppended(const AppendResult& result) {
  view_.end = std::max(view_.end, result.end);
  NoteCommitted(result.committed_end);
}

void LocalLog::NoteCommitted(Offset committed_end) {
  last_noted_commit_ = committed_end;
  view_.committed_end = std::max(view_.committed_end, committed_end);
}

Task<std::vector<BatchHeader>> LocalLog::BatchesFrom(Offset offset, size_t max_bytes) {
  const ReadRequest request{leadership_, offset, max_bytes};
  CO_ASSIGN(const absl::Cord bytes, Call(&LogStore::Read, request));
  std::vector<BatchHeader> batches = wire::ScanHeaders(bytes, wire::CrcCheck::kSkip);
  if (!bytes.empty() && (batches.empty() || batches.back().last_offset < offset)) {
    co_return CorruptError(absl::StrCat("the local log is unreadable at offset ", offset.value()));
  }
  if (!host_.capabilities.keeps_epochs) {
    for (BatchHeader& batch : batches) batch.leader_epoch = epochs().EpochAt(batch.last_offset);
  }
  co_return batches;
}

Task<> LocalLog::Append(absl::Cord batches) {
  const AppendRequest request{leadership_, end(), std::move(batches)};
  CO_ASSIGN(const AppendResult result, Call(&LogStore::Append, request));
  NoteAppended(result);
  co_return absl::OkStatus();
}

Task<> LocalLog::Cut(Offset offset, std::optional<Offset> preserve_from,
                     std::vector<ProducerId> kept) {
  const CutRequest request{leadership_, end(), offset, preserve_from, std::move(kept)};
  CO_TRY(Call(&LogStore::Cut, request));
  co_return co_await Refresh();
}

Task<> LocalLog::Restart(Offset offset) {
  const RestartRequest request{leadership_, end(), offset};
  CO_TRY(Call(&LogStore::Restart, request));
  co_return co_await Refresh();
}

Task<> LocalLog::Trim(Offset offset) {
  const TrimRequest request{leadership_, offset};
  CO_ASSIGN(view_.start, Call(&LogStore::Trim, request));
  view_.epochs.TrimHead(view_.start);
  co_return absl::OkStatus();
}

Future<absl::Status> LocalLog::Preserve(OffsetRange offsets) {
  return Call(&LogStore::Preserve, PreserveRequest{leadership_, offsets});
}

Future<absl::Status> LocalLog::AllowCompaction(Offset end) {
  return Call(&LogStore::AllowCompaction, AllowCompactionRequest{leadership_, end});
}

Future<Result<CleanupExtent>> LocalLog::HoldCleanup() {
  return Call(&LogStore::HoldCleanup, leadership_);
}

Task<> LocalLog::AllowUploads(Offset end) {
  if (!host_.capabilities.tiers_logs) co_return absl::OkStatus();
  const AllowUploadsRequest request{leadership_, end};
  co_return co_await Call(&LogStore::AllowUploads, request);
}

Future<Result<std::vector<BrokerId>>> LocalLog::AwaitReplicas(ReplicaSet replicas,
                                                              absl::Duration timeout) {
  return Call(&LogStore::AwaitReplicas, AwaitReplicasRequest{leadership_, replicas, timeout});
}

Future<Result<std::vector<txn::OpenTransaction>>> LocalLog::OpenTransactions() {
  return Call(&LogStore::ListOpenTransactions, leadership_);
}

Future<absl::Status> LocalLog::SetWritable(bool writable) {
  return Call(&LogStore::SetWritable, SetWritableRequest{leadership_, writable});
}

Future<absl::Status> LocalLog::ResetProducers() {
  return Call(&LogStore::ResetProducers, leadership_);
}

}  // namespace kmirror::internal
