// How the checks of LogStore call their host.
#ifndef KMIRROR_TESTKIT_CONTRACTS_INTERNAL_LOG_STORE_PARTITION_H_
#define KMIRROR_TESTKIT_CONTRACTS_INTERNAL_LOG_STORE_PARTITION_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/contracts/internal/caller.h"
#include "kmirror/testkit/contracts/internal/checks.h"
#include "kmirror/testkit/contracts/internal/log_store/batches.h"
#include "kmirror/testkit/contracts/log_store_contract.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::testkit::internal::log_store_checks {

using Brokers = std::vector<BrokerId>;
using Transactions = std::vector<txn::OpenTransaction>;
// One line for each batch, so that a difference is readable.
using Listing = std::vector<std::string>;

inline constexpr size_t kEverything = size_t{64} << 20;

inline OffsetRange Range(int64_t begin, int64_t end) { return {Offset(begin), Offset(end)}; }

// The partition under test. Its calls wait for their answers.
class Partition : public Caller {
 public:
  explicit Partition(std::unique_ptr<LogStoreHarness> harness)
      : Caller(harness.get()), host(std::move(harness)), can(host->capabilities()) {}

  // Holds elections until the leader's epoch is above `epoch`. False if one does not raise it.
  bool RiseAbove(LeaderEpoch epoch) {
    for (LeaderEpoch now = host->leadership().epoch; now <= epoch;) {
      host->Reelect();
      const LeaderEpoch before = std::exchange(now, host->leadership().epoch);
      EXPECT_GT(now, before) << "the leader's epoch after an election";
      if (now <= before) return false;
    }
    return true;
  }

  LogDescription Describe() {
    const Leadership now = host->leadership();
    return Must(Call<LogDescription>([&](auto done) { store().Describe(now, std::move(done)); }));
  }

  absl::Cord Read(Offset offset, size_t max_bytes) {
    const ReadRequest request{host->leadership(), offset, max_bytes};
    return Must(Call<absl::Cord>([&](auto done) { store().Read(request, std::move(done)); }));
  }

  Answer<AppendResult> StartAppend(int64_t expected_end, const absl::Cord& batches) {
    const AppendRequest request{host->leadership(), Offset(expected_end), batches};
    return Start<AppendResult>([&](auto done) { store().Append(request, std::move(done)); });
  }

  Result<AppendResult> TryAppend(Offset expected_end, const absl::Cord& batches) {
    const AppendRequest request{host->leadership(), expected_end, batches};
    return Call<AppendResult>([&](auto done) { store().Append(request, std::move(done)); });
  }

  AppendResult Append(const absl::Cord& batches) { return Must(TryAppend(end(), batches)); }
  AppendResult Append(const std::vector<Data>& batches) { return Append(Batches(batches)); }

  // Makes a change that a host may lack. Where it does, checks the refusal instead.
  bool ChangeIfAble(bool able, absl::FunctionRef<absl::Status()> change) {
    const Listing before = Contents();
    const absl::Status status = change();
    if (able) {
      EXPECT_TRUE(Succeeds(status));
    } else {
      EXPECT_TRUE(Fails(status, IsUnsupported)) << "Capabilities says that the host lacks this";
      EXPECT_EQ(Contents(), before);
    }
    return able;
  }

  bool AppendIfAble(bool able, const absl::Cord& batches) {
    return ChangeIfAble(able, [&] { return TryAppend(end(), batches).status(); });
  }

  template <typename Request>
  absl::Status Rewrite(const Request& request, void (LogStore::*method)(Request, Callback<void>)) {
    absl::Status status =
        Call<void>([&](auto done) { (store().*method)(request, std::move(done)); });
    if (status.ok() && !can.keeps_epochs && request.offset < request.expected_end) {
      EXPECT_TRUE(Eventually([&] { return host->leadership().epoch > request.leadership.epoch; }))
          << "a host with its own epochs begins a new leadership once its log's end has dropped";
    }
    return status;
  }

  absl::Status TryCut(Offset expected_end, Offset offset, std::optional<Offset> preserve_from,
                      const std::vector<ProducerId>& kept = {}) {
    const CutRequest request{host->leadership(), expected_end, offset, preserve_from, kept};
    return Rewrite(request, &LogStore::Cut);
  }

  bool CutIfAble(int64_t offset, std::optional<Offset> preserve_from = std::nullopt) {
    const bool able = can.cuts_tails && (can.preserves_tails || !preserve_from);
    return ChangeIfAble(able, [&] { return TryCut(end(), Offset(offset), preserve_from); });
  }

  absl::Status Restart(Offset expected_end, int64_t offset) {
    const RestartRequest request{host->leadership(), expected_end, Offset(offset)};
    return Rewrite(request, &LogStore::Restart);
  }

  Offset Trim(int64_t offset) {
    const TrimRequest request{host->leadership(), Offset(offset)};
    return Must(Call<Offset>([&](auto done) { store().Trim(request, std::move(done)); }));
  }

  // No capability declares it. A host that lacks it must say so, and keep no tail.
  bool PreserveIfAble(int64_t begin, int64_t end) {
    const PreserveRequest request{host->leadership(), {Offset(begin), Offset(end)}};
    const Listing before = Contents();
    const OffsetRange range_before = range();
    const size_t tails_before = ListTails(store()).size();
    const absl::Status status =
        Call<void>([&](auto done) { store().Preserve(request, std::move(done)); });
    EXPECT_EQ(Contents(), before);
    EXPECT_EQ(range(), range_before);
    const bool able = can.preserves_tails && !IsUnsupported(status);
    EXPECT_TRUE(able ? Succeeds(status) : Fails(status, IsUnsupported));
    EXPECT_EQ(ListTails(store()).size(), tails_before + (able ? 1 : 0));
    return able;
  }

  // These three leave a host alone that does not declare Capabilities::holds_cleanup.

  void AllowCompaction(int64_t end) {
    if (!can.holds_cleanup) return;
    const AllowCompactionRequest request{host->leadership(), Offset(end)};
    EXPECT_TRUE(Succeeds(
        Call<void>([&](auto done) { store().AllowCompaction(request, std::move(done)); })));
    // The followers need not have heard yet.
    host->Run(absl::Milliseconds(100));
  }

  std::optional<CleanupExtent> HoldCleanup() {
    if (!can.holds_cleanup) return std::nullopt;
    const Leadership now = host->leadership();
    return Must(Call<CleanupExtent>([&](auto done) { store().HoldCleanup(now, std::move(done)); }));
  }

  void Clean() {
    if (can.holds_cleanup) host->Clean();
  }

  // Gives it, or none if the host has no follower.
  Brokers PutOneFollowerToSleep() const {
    const Brokers followers = host->followers();
    if (followers.empty()) return {};
    host->SetAsleep(followers[0], true);
    return {followers[0]};
  }

  Answer<Brokers> StartAwaiting(ReplicaSet replicas, absl::Duration timeout) {
    const AwaitReplicasRequest request{host->leadership(), replicas, timeout};
    return Start<Brokers>([&](auto done) { store().AwaitReplicas(request, std::move(done)); });
  }

  Brokers Awaited(ReplicaSet replicas) {
    Brokers awaited = Must(Await(StartAwaiting(replicas, absl::Seconds(1))));
    std::ranges::sort(awaited);
    return awaited;
  }

  bool Replicated(ReplicaSet replicas = ReplicaSet::kAllAssigned) {
    return Must(Await(StartAwaiting(replicas, host->patience() * 0.9))).empty();
  }

  // Waits until every replica holds the log, and all of it is committed.
  void Settle() {
    EXPECT_TRUE(Replicated());
    EXPECT_TRUE(Eventually([&] { return Describe().committed_end == end(); }));
  }

  Transactions OpenTransactions() {
    const Leadership now = host->leadership();
    Transactions open = Must(
        Call<Transactions>([&](auto done) { store().ListOpenTransactions(now, std::move(done)); }));
    std::ranges::sort(open, {}, &txn::OpenTransaction::first_offset);
    return open;
  }

  void SetWritable(bool writable) {
    if (writable) host->StopMirroring();
    const SetWritableRequest request{host->leadership(), writable};
    EXPECT_TRUE(
        Succeeds(Call<void>([&](auto done) { store().SetWritable(request, std::move(done)); })));
  }

  absl::Status ResetProducers() {
    const Leadership now = host->leadership();
    return Call<void>([&](auto done) { store().ResetProducers(now, std::move(done)); });
  }

  // Whether a client's batch reaches the log, rather than being refused or taken for a duplicate.
  bool Stores(Data data) {
    data.at = 0;
    return StoresBatch(Encode(data));
  }
  bool StoresBatch(const absl::Cord& batch) {
    const Offset before = end();
    const bool acknowledged = host->Produce(batch).ok();
    const bool stored = end() > before;
    EXPECT_TRUE(acknowledged || !stored) << "a refused write is in the log";
    return stored;
  }

  Answer<void> StartProduce(const Data& data) const {
    const Answer<void> answer;
    host->StartProduce(Encode(data), answer.callback());
    return answer;
  }

  // What a client is told of a write that must not reach the log.
  absl::Status Refusal(const Data& data) {
    const Offset before = end();
    absl::Status status = Await(StartProduce(data));
    EXPECT_FALSE(status.ok()) << "a write was acknowledged";
    EXPECT_EQ(end(), before) << "a write is in the log";
    return status;
  }

  // A change that makes the partition's topic a mirror's.
  state::CatalogChange Mirrored(state::DesiredState desired) const {
    const Leadership now = host->leadership();
    return {.mirrors = {{.name = "suite", .created_version = state::CatalogVersion(1)}},
            .topics = {{.name = now.partition.topic,
                        .mirror = "suite",
                        .desired = desired,
                        .id = can.adopts_topic_ids ? now.topic_id : TopicId()}}};
  }

  // False if the harness cannot change the catalog.
  bool MakeOrdinary() const {
    return host->AmendCatalog(Mirrored(state::DesiredState::kStopped)) &&
           host->AmendCatalog({.removed_mirrors = {"suite"}});
  }

  // A harness without a consumer is not checked.
  void ExpectConsumed(const std::vector<Offset>& expected) {
    if (!host->ConsumeCommitted()) return;
    Settle();
    EXPECT_EQ(host->ConsumeCommitted().value_or(std::vector<Offset>()), expected)
        << "the offsets that a read_committed consumer gets";
  }

  template <typename Request, typename Answered>
  void ExpectCallFenced(const char* name, LogStore& log,
                        void (LogStore::*method)(Request, absl::AnyInvocable<void(Answered) &&>),
                        Request request) {
    const absl::Status status = Call<void>([&](Callback<void> done) {
      (log.*method)(request, [done = std::move(done)](Answered result) mutable {
        std::move(done)(StatusOf(result));
      });
    });
    EXPECT_TRUE(Fails(status, IsFenced)) << name;
  }

  // Every call that the host supports, with `leadership`, must be refused and change nothing.
  void ExpectFenced(LogStore& log, const Leadership& leadership) {
    host->StopMirroring();
    const Listing before = Contents();
    const LogDescription described = Describe();
    const Offset end = described.end;
    ExpectCallFenced("Describe", log, &LogStore::Describe, leadership);
    ExpectCallFenced("Read", log, &LogStore::Read, {leadership, Offset(0), kEverything});
    ExpectCallFenced("ListOpenTransactions", log, &LogStore::ListOpenTransactions, leadership);
    ExpectCallFenced("AwaitReplicas", log, &LogStore::AwaitReplicas,
                     {leadership, {}, absl::Seconds(1)});
    ExpectCallFenced("SetWritable", log, &LogStore::SetWritable, {leadership, true});
    ExpectCallFenced("Trim", log, &LogStore::Trim, {leadership, Offset(2)});
    ExpectCallFenced("Append", log, &LogStore::Append,
                     {leadership, end, Encode({.at = end.value(), .epoch = 2})});
    ExpectCallFenced("Restart", log, &LogStore::Restart, {leadership, end, end + 10});
    if (can.cuts_tails) ExpectCallFenced("Cut", log, &LogStore::Cut, {leadership, end, Offset(2)});
    if (!resets_by_batch())
      ExpectCallFenced("ResetProducers", log, &LogStore::ResetProducers, leadership);
    if (can.holds_cleanup) {
      ExpectCallFenced("AllowCompaction", log, &LogStore::AllowCompaction, {leadership, end});
      ExpectCallFenced("HoldCleanup", log, &LogStore::HoldCleanup, leadership);
    }
    if (can.tiers_logs) {
      ExpectCallFenced("AllowUploads", log, &LogStore::AllowUploads, {leadership, end});
    }
    if (can.guards_writes) {
      ExpectCallFenced("AwaitGuard", log, &LogStore::AwaitGuard, leadership);
      ExpectCallFenced("SetAckLimit", log, &LogStore::SetAckLimit, {leadership, end});
    }
    const PreserveRequest preserve{leadership, {described.start, end}};
    const absl::Status preserved =
        Call<void>([&](auto done) { log.Preserve(preserve, std::move(done)); });
    EXPECT_TRUE(IsUnsupported(preserved) || Fails(preserved, IsFenced))
        << "Preserve: " << preserved;
    EXPECT_TRUE(ListTails(log).empty());
    EXPECT_EQ(Contents(), before);
    EXPECT_EQ(Describe().start, described.start);
    EXPECT_FALSE(Stores({})) << "a fenced call opened the write gate";
  }

  // A host that stamps its own epochs on batches is not held to the ones that they came with.
  Listing List(const absl::Cord& bytes) const {
    Listing lines;
    wire::BatchScanner scanner(bytes, wire::CrcCheck::kVerify);
    while (const wire::BatchHeader* batch = scanner.Next()) {
      lines.push_back(absl::StrCat(batch->base_offset.value(), "-", batch->last_offset.value(),
                                   " crc ", batch->crc));
      if (can.keeps_epochs) absl::StrAppend(&lines.back(), " epoch ", batch->leader_epoch.value());
    }
    EXPECT_EQ(scanner.scanned_bytes(), bytes.size()) << "not whole batches: " << scanner.status();
    return lines;
  }
  Listing List(const std::vector<Data>& batches) const { return List(Batches(batches)); }

  Listing Contents() {
    absl::Cord all;
    for (Offset next(0);;) {
      const absl::Cord read = Read(next, kEverything);
      const auto headers = wire::ScanHeaders(read, wire::CrcCheck::kSkip);
      all.Append(read);
      if (headers.empty() || headers.back().next_offset() <= next) return List(all);
      next = headers.back().next_offset();
    }
  }

  // Of this partition, on the broker of `holder`, oldest first.
  std::vector<PreservedTail> ListTails(LogStore& holder) {
    if (!can.preserves_tails) return {};
    auto tails = Must(Call<std::vector<PreservedTail>>(
        [&](auto done) { holder.ListPreservedTails(std::move(done)); }));
    const TopicPartition partition = host->leadership().partition;
    std::erase_if(tails, [&](const PreservedTail& tail) { return tail.partition != partition; });
    std::ranges::sort(tails, {}, &PreservedTail::id);
    return tails;
  }

  Result<absl::Cord> TryReadTail(LogStore& holder, const ReadTailRequest& request) {
    return Call<absl::Cord>([&](auto done) { holder.ReadPreservedTail(request, std::move(done)); });
  }

  // In reads that are smaller than a batch.
  absl::Cord ReadTail(LogStore& holder, const PreservedTail& tail) {
    constexpr size_t kReadBytes = 50;
    for (absl::Cord all;;) {
      const absl::Cord read =
          Must(TryReadTail(holder, {tail.partition, tail.id, all.size(), kReadBytes}));
      EXPECT_LE(read.size(), kReadBytes);
      all.Append(read);
      if (read.empty() || all.size() > tail.bytes) {
        EXPECT_EQ(all.size(), tail.bytes);
        return all;
      }
    }
  }

  absl::Status Purge(const PreservedTail& tail) {
    return Call<void>(
        [&](auto done) { store().PurgePreservedTail(tail.partition, tail.id, std::move(done)); });
  }

  std::vector<Listing> PreservedTails() {
    std::vector<Listing> tails;
    for (const PreservedTail& tail : ListTails(store())) {
      tails.push_back(List(ReadTail(store(), tail)));
    }
    return tails;
  }

  // On a host that keeps no epochs, the engine does not look at the history.
  void ExpectEpochs(const std::vector<std::pair<int32_t, int64_t>>& expected) {
    if (!can.keeps_epochs) return;
    const LogDescription described = Describe();
    std::vector<std::pair<int32_t, int64_t>> actual;
    for (const epoch::EpochStart& entry : described.epochs.entries()) {
      actual.emplace_back(entry.epoch.value(), entry.start.value());
    }
    EXPECT_EQ(actual, expected) << "epochs and their first offsets";
  }

  OffsetRange range() {
    const LogDescription described = Describe();
    return {described.start, described.end};
  }
  Offset end() { return Describe().end; }
  // MIRROR_PID_RESET is a control batch.
  bool resets_by_batch() const { return can.pid_reset && can.transactional_batches; }
  LogStore& store() const { return host->store(); }

  const std::unique_ptr<LogStoreHarness> host;
  const Capabilities can;
};

}  // namespace kmirror::testkit::internal::log_store_checks

// Defines a check, whose body is given `log`.
#define LOG_STORE_CHECK(name) \
  KMIRROR_INTERNAL_CHECK(LogStoreContract, Partition, name, *log_) void name(Partition& log)

#endif  // KMIRROR_TESTKIT_CONTRACTS_INTERNAL_LOG_STORE_PARTITION_H_
