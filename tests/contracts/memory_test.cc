// The contract suites on the test kit's hosts, and on log stores that are broken on purpose.
#include <map>
#include <memory>

#include "kmirror/testkit/contracts/log_store_contract.h"
#include "kmirror/testkit/contracts/metadata_log_contract.h"
#include "kmirror/testkit/contracts/source_client_contract.h"
#include "kmirror/testkit/world.h"
#include "kmirror/txn/producer_tracker.h"
#include "tests/capi/through_c.h"
#include "tests/contracts/defects.h"
#include "tests/contracts/in_world.h"
#include "tests/contracts/stories.h"

namespace kmirror::testkit {
namespace {

constexpr int32_t kBrokers = 3;

class MemoryLogs : public InWorld<LogStoreHarness> {
 public:
  explicit MemoryLogs(HostKind kind, std::optional<Capabilities> capabilities = {})
      : cluster_(world_.AddCluster("host", {.brokers = kBrokers,
                                            .kind = kind,
                                            .capabilities = capabilities,
                                            .mirroring = false,
                                            .min_in_sync = 2})) {
    const state::CatalogVersion first(1);
    cluster_.broker(0).metadata_log().ChangeCatalog(
        {.version = first,
         .mirrors = {{.name = "m", .created_version = first}},
         .topics = {{.name = "orders", .mirror = "m", .id = cluster_.topic("orders")->id}}},
        [](const absl::Status& status) { EXPECT_EQ(status, absl::OkStatus()); });
    RunUntil([&] { return cluster_.catalog().version() == first; });
    world_.RunFor(absl::Seconds(1));
  }

  Capabilities capabilities() const override { return cluster_.capabilities(); }
  LogStore& store() override { return cluster_.broker(orders_.leader()).log_store(); }
  Leadership leadership() override { return orders_.leadership(); }
  ProducerId NewProducerId() override { return cluster_.NewProducerId(); }
  void Reelect() override { orders_.Elect(orders_.leader()); }
  void FailOver() override { orders_.Elect(followers().front().value()); }

  void Clean() override {
    cluster_.topic_config("orders") = {{"cleanup.policy", "compact,delete"}, {"retention.ms", "0"}};
    world_.RunFor(absl::Seconds(1));
    orders_.Clean();
  }

  bool Upload() override {
    cluster_.topic_config("orders") = {{"remote.storage.enable", "true"},
                                       {"local.retention.bytes", "0"}};
    orders_.Upload();
    return true;
  }

  void Crash() override {
    const Broker leader = cluster_.broker(orders_.leader());
    // The leader goes last and comes back first, so that it keeps the partition.
    for (const BrokerId id : followers()) cluster_.broker(id.value()).Crash();
    leader.Crash();
    leader.Restart();
    cluster_.Restart();
    RunUntil([&] { return orders_.in_sync().size() == kBrokers; });
  }

  absl::Status Produce(const absl::Cord& batch) override {
    const wire::BatchHeader header = wire::ScanHeaders(batch, wire::CrcCheck::kVerify).at(0);
    Write write{.records = header.record_count, .producer = header.producer_id};
    if (header.producer_id.known()) {
      write.producer_epoch = header.producer_epoch;
      write.sequence = header.base_sequence;
    }
    return orders_.Produce(write).status();
  }

  std::optional<std::vector<Offset>> ConsumeCommitted() override {
    std::vector<Offset> offsets;
    for (const wire::Record& record : orders_.ReadCommitted()) offsets.push_back(record.offset);
    return offsets;
  }

  std::vector<BrokerId> followers() override {
    std::vector<BrokerId> ids;
    for (int32_t id = 0; id < kBrokers; ++id) {
      if (id != orders_.leader()) ids.emplace_back(id);
    }
    return ids;
  }

  void SetAsleep(BrokerId follower, bool asleep) override {
    const Broker broker = cluster_.broker(follower.value());
    asleep ? broker.Sleep() : broker.Wake();
  }

 protected:
  const Partition& orders() const { return orders_; }
  int32_t leader() const { return orders_.leader(); }
  LogStore& store_of(int32_t broker) const { return cluster_.broker(broker).log_store(); }

 private:
  const Cluster cluster_;
  const Partition orders_ = cluster_.CreateTopic("orders");
};

Capabilities StoresOnlyPlainBatches() {
  return {.preserves_tails = false,
          .transactional_batches = false,
          .legacy_batches = false,
          .epochless_batches = false,
          .offset_gaps = false};
}

Capabilities HasATier() {
  Capabilities can = CapabilitiesOf(HostKind::kKafka);
  can.tiers_logs = true;
  return can;
}

KMIRROR_LOG_STORE_CONTRACT(Tiered, MemoryLogs, HostKind::kKafka, HasATier());
KMIRROR_LOG_STORE_CONTRACT(Kafka, MemoryLogs, HostKind::kKafka);
KMIRROR_LOG_STORE_CONTRACT(Raft, MemoryLogs, HostKind::kRaft);
KMIRROR_LOG_STORE_CONTRACT(AppendOnly, MemoryLogs, HostKind::kAppendOnly);
KMIRROR_LOG_STORE_CONTRACT(PlainBatches, MemoryLogs, HostKind::kKafka, StoresOnlyPlainBatches());

TEST(Stories, PassOnEachKindOfHost) {
  for (const HostKind kind : {HostKind::kKafka, HostKind::kRaft, HostKind::kAppendOnly}) {
    EXPECT_EQ(TellStories([&] { return std::make_unique<MemoryLogs>(kind); }, 12).violation, "");
  }
}

class MemoryMetadata : public InWorld<MetadataLogHarness> {
 public:
  explicit MemoryMetadata(HostKind kind)
      : cluster_(
            world_.AddCluster("host", {.brokers = kBrokers, .kind = kind, .mirroring = false})) {}

  Capabilities capabilities() const override { return cluster_.capabilities(); }
  int broker_count() const override { return kBrokers; }
  MetadataLog& log(int broker) override { return cluster_.broker(broker).metadata_log(); }
  state::Catalog catalog(int broker) override { return cluster_.broker(broker).catalog(); }

  std::optional<Leadership> leadership(int broker, const TopicPartition& id) override {
    const Partition partition = cluster_.partition(id.topic, id.partition);
    if (!partition.exists() || partition.leader() != broker) return std::nullopt;
    return partition.leadership();
  }

  void Crash() override {
    cluster_.Crash();
    cluster_.Restart();
  }

 private:
  const Cluster cluster_;
};

KMIRROR_METADATA_LOG_CONTRACT(Kafka, MemoryMetadata, HostKind::kKafka);
KMIRROR_METADATA_LOG_CONTRACT(Raft, MemoryMetadata, HostKind::kRaft);
KMIRROR_METADATA_LOG_CONTRACT(AppendOnly, MemoryMetadata, HostKind::kAppendOnly);

// For a layer that does not pass on the calls of a guard.
class UnguardedLogs : public MemoryLogs {
 public:
  using MemoryLogs::MemoryLogs;

  Capabilities capabilities() const override {
    Capabilities can = MemoryLogs::capabilities();
    can.guards_writes = can.guards_coordinators = false;
    return can;
  }
};

// The same hosts, behind the C API.

class LogsThroughC : public UnguardedLogs {
 public:
  using UnguardedLogs::UnguardedLogs;

  LogStore& store() override { return *stores_.emplace_back(capi::ThroughC(MemoryLogs::store())); }

 private:
  std::vector<std::shared_ptr<LogStore>> stores_;
};

class MetadataThroughC : public MemoryMetadata {
 public:
  using MemoryMetadata::MemoryMetadata;

  // An engine changes only a catalog that it has been given, and the C API relies on that.
  MetadataLog& log(int broker) override {
    for (int other = 0; other < kBrokers; ++other) {
      RunUntil([&] { return catalog(broker).version() >= catalog(other).version(); });
    }
    return *logs_.emplace_back(capi::ThroughC(MemoryMetadata::log(broker), catalog(broker)));
  }

 private:
  std::vector<std::shared_ptr<MetadataLog>> logs_;
};

KMIRROR_LOG_STORE_CONTRACT(KafkaThroughC, LogsThroughC, HostKind::kKafka);
KMIRROR_LOG_STORE_CONTRACT(TieredThroughC, LogsThroughC, HostKind::kKafka, HasATier());
KMIRROR_LOG_STORE_CONTRACT(RaftThroughC, LogsThroughC, HostKind::kRaft);
KMIRROR_METADATA_LOG_CONTRACT(KafkaThroughC, MetadataThroughC, HostKind::kKafka);

// Real Kafka passes the same suite, which keeps this model of it honest.
class MemorySource : public InWorld<SourceClientHarness> {
 public:
  MemorySource(SourceVersion version, bool mirroring)
      : modern_(version == SourceVersion::kKafka4),
        mirroring_(mirroring),
        source_(world_.AddCluster("source", {.version = version, .mirroring = mirroring})) {
    world_.AddCluster("dead", {.mirroring = false}).Crash();
  }

  SourceFeatures features() const override {
    return {.topic_ids = modern_,
            .checks_divergence = modern_,
            .leader_epochs = modern_,
            .mirroring = mirroring_,
            .authorizer = true};
  }
  std::string cluster_id() override { return source_.name(); }
  SourceClientFactory& factory() override { return home_.broker(0).sources(); }
  Properties config() override { return {{"bootstrap.servers", "source"}}; }
  Properties unreachable_config() override { return {{"bootstrap.servers", "dead"}}; }

  void CreateTopic(const std::string& name, int32_t partitions,
                   const Properties& overrides) override {
    source_.CreateTopic(name, {partitions, overrides});
  }
  void Produce(const TopicPartition& id, const std::string& value) override {
    EXPECT_EQ(Find(id).Produce({.value = value}).status(), absl::OkStatus());
  }
  void DeleteRecords(const TopicPartition& id, Offset before) override {
    Find(id).DeleteBefore(before);
  }
  void CommitOffset(const std::string& group, const TopicPartition& id,
                    const GroupOffset& position) override {
    source_.broker(0).sync_target().CommitGroupOffsets(
        {{Find(id).leadership(), {{Group{group}, position}}}},
        [](const auto& results) { EXPECT_TRUE(results.ok()); });
    RunUntil([&] { return Find(id).group_offset(group) == position; });
  }
  void CreateAcl(const Acl& acl) override { source_.acls().push_back(acl); }
  void RestartLeader(const TopicPartition& id) override {
    source_.broker(0).Shutdown();
    source_.broker(0).Restart();
    RunUntil([&] { return Find(id).writable(); });
  }

 private:
  Partition Find(const TopicPartition& id) const {
    return source_.partition(id.topic, id.partition);
  }

  const bool modern_;
  const bool mirroring_;
  const Cluster source_;
  const Cluster home_ = world_.AddCluster("home", {.mirroring = false});
};

KMIRROR_SOURCE_CLIENT_CONTRACT(Kafka2, MemorySource, SourceVersion::kKafka21, false);
KMIRROR_SOURCE_CLIENT_CONTRACT(Kafka4, MemorySource, SourceVersion::kKafka4, false);
KMIRROR_SOURCE_CLIENT_CONTRACT(Mirroring, MemorySource, SourceVersion::kKafka4, true);

// A sound host behind a layer that completes calls inline, and has the defect of that name, if any.
class Layered : public UnguardedLogs, private LogStore {
 public:
  explicit Layered(std::string defect)
      : UnguardedLogs(HostKind::kKafka), defect_(std::move(defect)) {}

  LogStore& store() override { return *this; }
  void Clean() override { defect_ == "CompactsUnasked" ? orders().Compact() : MemoryLogs::Clean(); }

  absl::Status Produce(const absl::Cord& batch) override {
    const wire::BatchHeader header = wire::ScanHeaders(batch, wire::CrcCheck::kVerify).at(0);
    const bool duplicate = producers_.Check(header).verdict == txn::Admission::Verdict::kDuplicate;
    if (duplicate && defect_ == "KeepsProducersAfterACut") return absl::OkStatus();
    return MemoryLogs::Produce(batch);
  }

  std::optional<std::vector<Offset>> ConsumeCommitted() override {
    if (defect_ != "ShowsAbortedRecords") return MemoryLogs::ConsumeCommitted();
    std::vector<Offset> offsets;
    for (const wire::Record& record : orders().log().Records()) offsets.push_back(record.offset);
    return offsets;
  }

 private:
  template <typename Request, typename Answer>
  void Inline(void (LogStore::*method)(Request, absl::AnyInvocable<void(Answer) &&>),
              Request request, absl::AnyInvocable<void(Answer) &&> done) {
    std::optional<Answer> answer;
    (MemoryLogs::store().*method)(std::move(request),
                                  [&](Answer given) { answer = std::move(given); });
    RunUntil([&] { return answer.has_value(); });
    std::move(done)(std::move(answer).value());
  }

  void Describe(Leadership leadership, Callback<LogDescription> done) override {
    Callback<LogDescription> pass = [&](absl::StatusOr<LogDescription> log) {
      if (log.ok() && log->start == log->end && defect_ == "ForgetsTheLastEpoch") log->epochs = {};
      std::move(done)(std::move(log));
    };
    Inline(&LogStore::Describe, std::move(leadership), std::move(pass));
  }
  void Read(ReadRequest request, Callback<absl::Cord> done) override {
    Inline(&LogStore::Read, std::move(request), std::move(done));
  }
  void Append(AppendRequest request, Callback<AppendResult> done) override {
    if (defect_ == "IgnoresItsFence") request.leadership = leadership();
    for (const auto& batch : wire::ScanHeaders(request.batches, wire::CrcCheck::kSkip))
      producers_.Apply(batch);
    Inline(&LogStore::Append, std::move(request), std::move(done));
  }
  void Cut(CutRequest request, Callback<void> done) override {
    if (defect_ == "PreservesOnlyWhatItCuts" && request.preserve_from)
      request.preserve_from = request.offset;
    tail_holder_ = leader();
    Inline(&LogStore::Cut, std::move(request), std::move(done));
  }
  void Restart(RestartRequest request, Callback<void> done) override {
    producers_ = {};
    Inline(&LogStore::Restart, std::move(request), std::move(done));
  }
  void Trim(TrimRequest request, Callback<Offset> done) override {
    Inline(&LogStore::Trim, std::move(request), std::move(done));
  }
  void AwaitReplicas(AwaitReplicasRequest request, Callback<std::vector<BrokerId>> done) override {
    if (defect_ == "AwaitsOnlyTheIsr") request.replicas = ReplicaSet::kInSync;
    MemoryLogs::store().AwaitReplicas(std::move(request), std::move(done));
  }
  void ListOpenTransactions(Leadership leadership,
                            Callback<std::vector<txn::OpenTransaction>> done) override {
    using Open = std::vector<txn::OpenTransaction>;
    Callback<Open> pass = [&](absl::StatusOr<Open> open) {
      if (open.ok() && defect_ == "KeepsProducersAfterACut") open = producers_.OpenTransactions();
      std::move(done)(std::move(open));
    };
    Inline(&LogStore::ListOpenTransactions, std::move(leadership), std::move(pass));
  }
  void SetWritable(SetWritableRequest request, Callback<void> done) override {
    if (defect_ == "NeverClosesTheGate") request.writable = true;
    Inline(&LogStore::SetWritable, std::move(request), std::move(done));
  }
  void AllowCompaction(AllowCompactionRequest request, Callback<void> done) override {
    Inline(&LogStore::AllowCompaction, std::move(request), std::move(done));
  }
  void HoldCleanup(Leadership leadership, Callback<CleanupExtent> done) override {
    Callback<CleanupExtent> pass = [&](absl::StatusOr<CleanupExtent> extent) {
      if (extent.ok() && defect_ == "HidesSilentReplicas") extent->awaited.clear();
      std::move(done)(std::move(extent));
    };
    Inline(&LogStore::HoldCleanup, std::move(leadership), std::move(pass));
  }
  void Preserve(PreserveRequest request, Callback<void> done) override {
    if (defect_ == "SetsNothingAside") return std::move(done)(absl::OkStatus());
    tail_holder_ = leader();
    Inline(&LogStore::Preserve, std::move(request), std::move(done));
  }
  void ListPreservedTails(Callback<std::vector<PreservedTail>> done) override {
    store_of(tail_holder_).ListPreservedTails(std::move(done));
  }
  void ReadPreservedTail(ReadTailRequest request, Callback<absl::Cord> done) override {
    store_of(tail_holder_).ReadPreservedTail(std::move(request), std::move(done));
  }
  void PurgePreservedTail(TopicPartition partition, int64_t id, Callback<void> done) override {
    if (defect_ == "PurgesTheFirstTail") id = 1;
    store_of(tail_holder_).PurgePreservedTail(std::move(partition), id, std::move(done));
  }

  const std::string defect_;
  int32_t tail_holder_ = 0;
  // Of every batch that was appended, cut or not.
  txn::ProducerTracker producers_;
};

KMIRROR_LOG_STORE_CONTRACT(Inline, Layered, Defect());

testing::AssertionResult LogSuiteFails(const std::string& defect, const std::string& check) {
  return CheckFails(defect, "Inline/LogStoreContract." + check);
}

TEST(ABrokenLogStore, ThatIgnoresItsFenceFailsTheSuite) {
  EXPECT_TRUE(LogSuiteFails("IgnoresItsFence", "FencesAnEarlierLeadership"));
}

TEST(ABrokenLogStore, ThatKeepsProducerStateAfterACutFailsTheSuite) {
  EXPECT_TRUE(LogSuiteFails("KeepsProducersAfterACut", "ACutForgetsTheProducersOfTheTail"));
}

TEST(ABrokenLogStore, ThatPreservesTooLittleFailsTheSuite) {
  EXPECT_TRUE(LogSuiteFails("PreservesOnlyWhatItCuts", "ACutAndItsPreservedCopySurviveACrash"));
}

TEST(ABrokenLogStore, ThatSetsNothingAsideFailsTheSuite) {
  EXPECT_TRUE(LogSuiteFails("SetsNothingAside", "WhatIsSetAsideIsWholeBatchesAndSurvivesACrash"));
}

TEST(ABrokenLogStore, ThatCompactsUnaskedFailsTheSuite) {
  EXPECT_TRUE(LogSuiteFails("CompactsUnasked", "NoReplicaCleansAMirrorsLogByItself"));
}

TEST(ABrokenLogStore, ThatHidesAReplicaThatDidNotHoldItsCleanupFailsTheSuite) {
  EXPECT_TRUE(LogSuiteFails("HidesSilentReplicas",
                            "AHoldGivesTheLogsStartAndNamesTheReplicasThatDoNotAnswer"));
}

TEST(ABrokenLogStore, ThatPurgesAnotherTailFailsTheSuite) {
  EXPECT_TRUE(LogSuiteFails("PurgesTheFirstTail", "APurgeDropsOneTailForGood"));
}

TEST(ABrokenLogStore, ThatAwaitsOnlyTheInSyncReplicasFailsTheSuite) {
  EXPECT_TRUE(LogSuiteFails("AwaitsOnlyTheIsr", "AFollowerThatSleptThroughACutDoesNotCount"));
}

TEST(ABrokenLogStore, ThatNeverClosesTheGateFailsTheSuite) {
  EXPECT_TRUE(LogSuiteFails("NeverClosesTheGate", "ClientsWriteOnlyWhileTheGateIsOpen"));
}

TEST(ABrokenLogStore, ThatShowsAbortedRecordsFailsTheSuite) {
  EXPECT_TRUE(
      LogSuiteFails("ShowsAbortedRecords", "AConsumerGetsOnlyWhatTheAppendedMarkersCommit"));
}

TEST(ABrokenLogStore, FailsAStoryWhichNamesTheDifference) {
  const std::map<std::string, std::string> differences = {
      {"ForgetsTheLastEpoch", "the log's last epoch"},
      {"KeepsProducersAfterACut", "open"},
      {"PreservesOnlyWhatItCuts", "PreservedTails"},
      {"ShowsAbortedRecords", "read_committed consumer"}};
  for (const auto& difference : differences) {
    const auto make = [&] { return std::make_unique<Layered>(difference.first); };
    const std::string found = TellStories(make, 1000).violation;
    EXPECT_TRUE(found.starts_with("host") && absl::StrContains(found, difference.second))
        << difference.first << ": " << found;
  }
}

}  // namespace
}  // namespace kmirror::testkit
