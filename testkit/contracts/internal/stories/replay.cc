#include "kmirror/testkit/contracts/internal/stories/replay.h"

#include <algorithm>
#include <optional>
#include <span>
#include <variant>

#include "absl/strings/str_join.h"
#include "kmirror/testkit/internal/environment/batch_summary.h"
#include "kmirror/wire/records.h"

namespace kmirror::testkit::internal::stories {

using log_store_checks::Listing;

void Replay::Take(const model::LogStep& step) {
  std::visit([this](const auto& what) { Do(what); }, step);
  if (!std::holds_alternative<ReadRequest>(step)) expected_.CompareLog(log_);
}

void Replay::Finish() {
  Note("is read at the story's end");
  expected_.CompareConsumer(log_);
  PurgeTails();
}

void Replay::Do(const AppendRequest& request) {
  std::vector<StoredBatch> batches = SplitStored(request.batches);
  MakeRoomFor(batches.front().header);
  FitEpochs(batches);
  Append(std::move(batches));
}

// Where the model's cleaner has made the two logs differ, the batch may not follow this one's end.
void Replay::MakeRoomFor(const wire::BatchHeader& batch) {
  const Offset end = expected_.end();
  const bool straddles = expected_.empty() && batch.base_offset < end && end <= batch.last_offset;
  const bool follows =
      batch.base_offset == end || (batch.base_offset > end && log_.can.offset_gaps);
  if (!straddles && !follows) Do(RestartRequest{.offset = batch.base_offset});
}

// The epochs stay the story's as far as the host's leader has come, and rise where those change.
void Replay::FitEpochs(std::vector<StoredBatch>& batches) {
  const StoredBatch* last = &expected_.last_with_epoch();
  for (StoredBatch& batch : batches) {
    if (!batch.story_epoch.known()) continue;
    LeaderEpoch epoch = last->header.leader_epoch;
    if (batch.story_epoch != last->story_epoch) {
      if (log_.host->leadership().epoch <= epoch) Note("is re-elected, to pass epoch ", epoch);
      ASSERT_TRUE(log_.RiseAbove(epoch));
      epoch = std::clamp(batch.story_epoch, epoch + 1, log_.host->leadership().epoch);
    }
    batch.header.leader_epoch = epoch;
    batch.bytes = wire::StampBatch(batch.bytes, batch.header.base_offset, epoch);
    last = &batch;
  }
}

void Replay::Append(std::vector<StoredBatch> batches) {
  Note("appends ", absl::StrJoin(batches, " ", [](std::string* out, const StoredBatch& batch) {
         *out += model::Summarize(batch.header);
       }));
  const bool straddles = batches.front().header.base_offset < expected_.end();
  const AppendResult result = Must(log_.TryAppend(expected_.end(), JoinStored(batches)));
  for (StoredBatch& batch : batches) expected_.Append(std::move(batch));
  EXPECT_EQ(result.end, expected_.end());
  if (straddles) RestoreStart();
}

void Replay::Do(const ReadRequest& request) {
  Note("reads ", request.max_bytes, " bytes from ", request.offset);
  const absl::Cord bytes = log_.Read(request.offset, request.max_bytes);
  const Listing read = log_.List(bytes);
  Listing there = log_.List(JoinStored(expected_.From(request.offset)));
  there.resize(std::min(there.size(), std::max<size_t>(read.size(), 1)));
  EXPECT_EQ(read, there);
  EXPECT_TRUE(read.size() <= 1 || bytes.size() <= request.max_bytes) << bytes.size() << " bytes";
}

// The log's end, if no batch is there or later.
Offset Replay::BeginningOfBatchAt(Offset offset) const {
  const std::span<const StoredBatch> rest = expected_.From(offset);
  if (rest.empty()) return expected_.end();
  return std::max(expected_.start(), std::min(offset, rest.front().header.base_offset));
}

void Replay::Do(const CutRequest& request) {
  const Offset offset = expected_.BoundaryAtOrBelow(request.offset);
  if (offset == expected_.end()) return;
  std::optional<Offset> from = request.preserve_from;
  if (from) {
    from = std::min(BeginningOfBatchAt(*from), offset);
    tails_.push_back(log_.List(JoinStored(expected_.From(*from))));
  }
  Note("CUTS at ", offset, ", and preserves from ", from.value_or(kNoOffset));
  ASSERT_TRUE(Succeeds(log_.TryCut(expected_.end(), offset, from, request.kept_transactions)));
  expected_.Cut(offset);
  durable_end_ = std::min(durable_end_, offset);
  expected_.CompareLog(log_);
  EXPECT_EQ(log_.PreservedTails(), tails_);
  expected_.CompareConsumer(log_);
}

void Replay::Do(const RestartRequest& request) {
  if (request.offset < expected_.end() && !expected_.empty()) {
    Do(TrimRequest{.offset = expected_.end()});
  }
  Note("RESTARTS at ", request.offset);
  EXPECT_TRUE(Succeeds(log_.Restart(expected_.end(), request.offset.value())));
  expected_.Restart(request.offset);
  durable_end_ = request.offset;
}

void Replay::Do(const TrimRequest& request) {
  Settle();
  Note("trims to ", request.offset);
  expected_.Trim(std::min(request.offset, expected_.end()));
  EXPECT_EQ(log_.Trim(request.offset.value()), expected_.start());
}

void Replay::Do(const PreserveRequest& request) {
  const Offset begin = BeginningOfBatchAt(request.offsets.begin);
  const Offset end = std::min(request.offsets.end, expected_.end());
  const std::span<const StoredBatch> rest = expected_.From(begin);
  const auto is_below = [&](const StoredBatch& batch) { return batch.header.base_offset < end; };
  const std::span<const StoredBatch> kept(rest.begin(),
                                          std::ranges::partition_point(rest, is_below));
  if (begin >= end || kept.empty()) return;
  Note("preserves ", begin, " to ", end);
  if (log_.PreserveIfAble(begin.value(), end.value()))
    tails_.push_back(log_.List(JoinStored(kept)));
  EXPECT_EQ(log_.PreservedTails(), tails_);
}

void Replay::Do(const AwaitReplicasRequest& request) {
  Note("awaits its replicas");
  EXPECT_TRUE(log_.Replicated(request.replicas));
  durable_end_ = expected_.end();
}

void Replay::Do(const SetWritableRequest& request) {
  Note(request.writable ? "OPENS" : "closes", " its gate");
  log_.SetWritable(request.writable);
  if (!request.writable) return ExpectGateClosed();
  open_in_ = log_.host->leadership().epoch;
}

void Replay::Do(const model::ResetRequest& /*request*/) {
  Note("resets its producers");
  EXPECT_TRUE(Succeeds(log_.ResetProducers()));
  expected_.OnResetProducers();
}

// A transaction needs the host's coordinator, and hosts differ on a producer that they do not know.
bool Replay::EveryHostTakes(const wire::BatchHeader& write) const {
  if (write.base_offset != expected_.end() || write.thinned()) return false;
  if (write.transactional() || write.control()) return false;
  if (!write.producer_id.known()) return true;
  const txn::ProducerTracker producers = expected_.Producers();
  const std::vector<txn::ProducerState> states = producers.Snapshot();
  const auto known = std::ranges::find(states, write.producer_id, &txn::ProducerState::id);
  const bool plain =
      known == states.end() ? write.base_sequence == 0 : !known->transaction_start.known();
  return plain && expected_.exact_producers() &&
         producers.Check(write).verdict == txn::Admission::Verdict::kAppend;
}

void Replay::Do(const model::ClientWrite& write) {
  const wire::BatchHeader header = SplitStored(write.batch).front().header;
  if (!EveryHostTakes(header)) return Do(AppendRequest{.batches = write.batch});
  if (open_in_ != log_.host->leadership().epoch) Do(SetWritableRequest{.writable = true});
  Note("takes a client's ", model::Summarize(header));
  const absl::Cord sent = wire::StampBatch(write.batch, Offset(0), LeaderEpoch(0));
  ASSERT_TRUE(Succeeds(log_.host->Produce(sent)));
  // A host may give a client's records other timestamps, so the bytes are its own.
  std::vector<StoredBatch> stored = SplitStored(log_.Read(expected_.end(), 1));
  ASSERT_EQ(stored.size(), 1) << "an acknowledged write is not in the log";
  EXPECT_EQ(stored[0].header.base_offset, header.base_offset);
  EXPECT_EQ(stored[0].header.last_offset, header.last_offset);
  EXPECT_EQ(stored[0].header.leader_epoch, open_in_) << "the epoch of a client's batch";
  stored[0].story_epoch = header.leader_epoch;
  expected_.Append(std::move(stored[0]));
  if (header.producer_id.known()) {
    EXPECT_FALSE(log_.StoresBatch(sent)) << "a producer's retry was stored again";
  }
}

// Every third moves the partition, if the host has followers.
void Replay::Do(const model::Election& /*election*/) {
  LogStore& store = log_.store();
  const Leadership earlier = log_.host->leadership();
  if (++elections_ % 3 == 0 && !log_.host->followers().empty()) {
    Settle();
    PurgeTails();
    Note("fails over");
    log_.host->FailOver();
    expected_.OnReplicaChange();
    RestoreStart();
  } else {
    Note("is re-elected");
    log_.host->Reelect();
  }
  const Offset end = expected_.end();
  log_.ExpectCallFenced("Restart", store, &LogStore::Restart, {earlier, end, end + 1});
  ExpectGateClosed();
}

// The host may lose what it has not promised to keep, which is then appended again.
void Replay::Do(const model::Recovery& /*recovery*/) {
  Note("CRASHES");
  log_.host->Crash();
  const Offset end = log_.end();
  ASSERT_GE(end, durable_end_) << "the crash took batches that AwaitReplicas() had vouched for";
  ASSERT_LE(end, expected_.end()) << "the crash brought back what had been dropped";
  const std::vector<StoredBatch> lost = expected_.Cut(end);
  expected_.OnReplicaChange();
  RestoreStart();
  expected_.CompareLog(log_);
  ExpectGateClosed();
  for (const StoredBatch& batch : lost) Append({batch});
  PurgeTails();
  expected_.CompareConsumer(log_);
}

void Replay::Settle() {
  log_.Settle();
  durable_end_ = expected_.end();
}

// A trim need be neither durable nor on the followers yet, and a first batch may lower the start.
// An engine then trims again.
void Replay::RestoreStart() {
  if (log_.Describe().start < expected_.start()) Do(TrimRequest{.offset = expected_.start()});
}

void Replay::ExpectGateClosed() {
  if (!std::exchange(open_in_, kNoEpoch).known()) return;
  EXPECT_FALSE(log_.Stores({})) << "the write gate is still open";
}

void Replay::PurgeTails() {
  EXPECT_EQ(log_.PreservedTails(), std::exchange(tails_, {}));
  for (const PreservedTail& tail : log_.ListTails(log_.store())) {
    EXPECT_TRUE(Succeeds(log_.Purge(tail)));
  }
}

}  // namespace kmirror::testkit::internal::stories
