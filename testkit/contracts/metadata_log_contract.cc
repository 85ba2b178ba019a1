#include "kmirror/testkit/contracts/metadata_log_contract.h"

#include <atomic>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/testkit/contracts/internal/caller.h"

namespace kmirror::testkit {
namespace {

using internal::Fails;
using internal::Must;
using internal::Succeeds;
using state::CatalogChange;
using state::CatalogVersion;
using state::PartitionKey;
using state::PartitionRecord;
using state::StateEpoch;

TopicId Id(uint64_t number) { return TopicId::FromRandomBits(number, 1279); }

// Every field is set, so that a store that drops one is found out.
CatalogChange FirstChange() {
  const Acl acl{Acl::Resource::kTopic,
                "orders",
                Acl::Pattern::kPrefixed,
                "User:ann",
                "*",
                Acl::Operation::kRead,
                Acl::Permission::kAllow};
  return {.version = CatalogVersion(1),
          .mirrors = {{.name = "m",
                       .created_version = CatalogVersion(1),
                       .source_cluster_id = "source",
                       .config = {{"bootstrap.servers", "127.0.0.1:1"}, {"client.id", "a=\"b\"\n"}},
                       .discovery_patterns = {"ord.*"},
                       .created_acls = {acl},
                       .adopted_acls = {acl}}},
          .topics = {{.name = "orders",
                      .mirror = "m",
                      .desired = state::DesiredState::kPaused,
                      .id = Id(1),
                      .source_id = Id(2),
                      .recover_version = CatalogVersion(1),
                      .delete_retention_ms = 5000,
                      .unmatched_settings = {{"min.insync.replicas", "1"}}}}};
}

CatalogChange AddMirror(int64_t version, const std::string& name) {
  return {.version = CatalogVersion(version),
          .mirrors = {{.name = name, .created_version = CatalogVersion(version)}}};
}

PartitionKey Key(int32_t partition = 0) { return {"m", Id(1), partition}; }

PartitionRecord Record(int32_t leader_epoch, int32_t state_epoch, std::string error = "why") {
  PartitionRecord record{.state = state::PartitionState::kFailed,
                         .leader_epoch = LeaderEpoch(leader_epoch),
                         .state_epoch = StateEpoch(state_epoch),
                         .catalog_version = CatalogVersion(1),
                         .previous_state = state::PartitionState::kMirroring,
                         .error = std::move(error),
                         .retry_attempt = state::kTerminal,
                         .source_epoch = LeaderEpoch(3),
                         .target_epoch = LeaderEpoch(13),
                         .aligned = true,
                         .last_mirrored = {LeaderEpoch(2), Offset(int64_t{1} << 40)},
                         .reset = {LeaderEpoch(14), Offset(77)},
                         .upstream = {"near", "far"},
                         .lost = {{Offset(5), Offset(9)}},
                         .cut = {Offset(20), Offset(30)},
                         .suspect = true,
                         .in_touch_ms = 1'700'000'000'000,
                         .synced_groups = {7, uint64_t{1} << 63},
                         .groups_read_ms = 1'700'000'000'001};
  record.source_epochs.Observe(LeaderEpoch(2), Offset(4));
  return record;
}

}  // namespace

// The cluster under test. Its calls wait for their answers.
class MetadataLogContract::Brokers : public internal::Caller {
 public:
  explicit Brokers(std::unique_ptr<MetadataLogHarness> host)
      : Caller(host.get()), harness(std::move(host)), can(harness->capabilities()) {}

  absl::Status Change(const CatalogChange& change, int broker = 0) {
    return Call<void>([&](auto done) { log(broker).ChangeCatalog(change, std::move(done)); });
  }

  // Whether every broker's engine comes to know exactly `changes`.
  bool AllLearn(const std::vector<CatalogChange>& changes) {
    state::Catalog expected;
    for (const CatalogChange& change : changes) expected.Apply(change);
    return OnEveryBroker(
        [&](int i) { return harness->catalog(i).Snapshot() == expected.Snapshot(); });
  }

  bool OnEveryBroker(absl::FunctionRef<bool(int)> condition) {
    for (int broker = 0; broker <= last(); ++broker) {
      if (!Eventually([&] { return condition(broker); })) return false;
    }
    return true;
  }

  std::vector<Result<PartitionRecord>> LoadEach(const std::vector<PartitionKey>& keys,
                                                int broker = 0) {
    return Each<PartitionRecord>(&MetadataLog::LoadRecords, keys, broker);
  }
  PartitionRecord Load(const PartitionKey& key, int broker = 0) {
    return Must(LoadEach({key}, broker)[0]);
  }

  std::vector<absl::Status> StoreEach(const std::vector<PartitionWrite>& writes, int broker = 0) {
    return Each<void>(&MetadataLog::StoreRecords, writes, broker);
  }
  absl::Status Store(const PartitionRecord& record, int broker = 0) {
    return StoreEach({{Key(), record}}, broker)[0];
  }

  std::vector<absl::Status> Raise(const std::vector<EpochBump>& bumps, int broker) {
    return Each<void>(&MetadataLog::RaiseLeaderEpochs, bumps, broker);
  }

  // Asks for the id only if the host adopts ids.
  absl::Status Ensure(LocalTopic topic) {
    if (!can.adopts_topic_ids) topic.id = {};
    return Each<void>(&MetadataLog::EnsureTopics, std::vector{topic}, 0)[0];
  }

  std::vector<Result<std::optional<LocalTopic>>> DescribeEach(const std::vector<std::string>& names,
                                                              int broker = 0) {
    return Each<std::optional<LocalTopic>>(&MetadataLog::DescribeTopics, names, broker);
  }
  // A default one if there is none. It leaves out the replicas, which differ from host to host.
  LocalTopic Describe(const std::string& name, int broker = 0) {
    LocalTopic topic = Must(DescribeEach({name}, broker)[0]).value_or(LocalTopic{});
    topic.replicas = 0;
    return topic;
  }

  struct Leader {
    int broker = 0;
    Leadership leadership;
  };

  Leader AwaitLeader(const TopicPartition& partition, LeaderEpoch at_least = LeaderEpoch(0)) {
    Leader leader;
    EXPECT_TRUE(Eventually([&] {
      for (int broker = 0; broker <= last(); ++broker) {
        const auto leadership = harness->leadership(broker, partition);
        if (!leadership || leadership->epoch < at_least) continue;
        leader = {broker, *leadership};
        return true;
      }
      return false;
    })) << "no engine was told that it leads "
        << partition << " in epoch " << at_least << " or later";
    return leader;
  }

  MetadataLog& log(int broker) const { return harness->log(broker); }
  int last() const { return harness->broker_count() - 1; }

  const std::unique_ptr<MetadataLogHarness> harness;
  const Capabilities can;

 private:
  template <typename T, typename Request>
  std::vector<Result<T>> Each(void (MetadataLog::*method)(std::vector<Request>, BatchCallback<T>),
                              const std::vector<Request>& requests, int broker) {
    return CallEach<T>(requests, [&](const std::vector<Request>& sent, BatchCallback<T> done) {
      (log(broker).*method)(sent, std::move(done));
    });
  }
};

MetadataLogContract::MetadataLogContract() : host_(std::make_unique<Brokers>(GetParam().make())) {}
MetadataLogContract::~MetadataLogContract() = default;

namespace {

// The catalog.

TEST_P(MetadataLogContract, TheCallersEngineLearnsOfAChangeBeforeItCompletes) {
  const int broker = host_->last();
  const auto seen = std::make_shared<std::atomic<int64_t>>(0);
  MetadataLogHarness* const harness = host_->harness.get();
  ASSERT_TRUE(Succeeds(host_->Call<void>([&](Callback<void> done) {
    host_->log(broker).ChangeCatalog(FirstChange(),
                                     [=, done = std::move(done)](absl::Status status) mutable {
                                       *seen = harness->catalog(broker).version().value();
                                       std::move(done)(std::move(status));
                                     });
  })));
  EXPECT_EQ(seen->load(), 1);
}

TEST_P(MetadataLogContract, EveryEngineLearnsOfEveryChangeInOrder) {
  const std::vector<CatalogChange> changes = {
      FirstChange(),
      AddMirror(2, "other"),
      {.version = CatalogVersion(3), .removed_mirrors = {"other"}}};
  int turn = 0;
  for (const CatalogChange& change : changes) {
    ASSERT_TRUE(Succeeds(host_->Change(change, turn++ % host_->harness->broker_count())));
  }
  EXPECT_TRUE(host_->AllLearn(changes));
}

TEST_P(MetadataLogContract, AChangeThatIsNotTheNextIsAConflict) {
  ASSERT_TRUE(Succeeds(host_->Change(FirstChange())));
  EXPECT_TRUE(Fails(host_->Change(AddMirror(1, "late")), IsConflict));
  EXPECT_TRUE(Fails(host_->Change(AddMirror(3, "early")), IsConflict));
  EXPECT_TRUE(host_->AllLearn({FirstChange()}));
}

TEST_P(MetadataLogContract, OfTwoChangesAtOnceOneWins) {
  const auto start = [&](int broker, const char* name) {
    return host_->Start<void>(
        [&](auto done) { host_->log(broker).ChangeCatalog(AddMirror(2, name), std::move(done)); });
  };
  ASSERT_TRUE(Succeeds(host_->Change(FirstChange())));
  const auto first = start(0, "first");
  const auto second = start(host_->last(), "second");
  const bool first_won = host_->Await(first).ok();
  EXPECT_NE(host_->Await(second).ok(), first_won);
  EXPECT_TRUE(host_->AllLearn({FirstChange(), AddMirror(2, first_won ? "first" : "second")}));
}

TEST_P(MetadataLogContract, TheCatalogSurvivesACrash) {
  ASSERT_TRUE(Succeeds(host_->Change(FirstChange())));
  host_->harness->Crash();
  EXPECT_TRUE(host_->AllLearn({FirstChange()}));
  EXPECT_TRUE(Fails(host_->Change(AddMirror(1, "late")), IsConflict));
  EXPECT_TRUE(Succeeds(host_->Change(AddMirror(2, "next"))));
}

TEST_P(MetadataLogContract, ARemovedTopicStaysOutOfTheCatalogAndAnotherKeepsItsRecords) {
  const std::vector<CatalogChange> changes = {
      FirstChange(),
      {.version = CatalogVersion(2), .topics = {{.name = "gone", .mirror = "m", .id = Id(3)}}},
      {.version = CatalogVersion(3), .removed_topics = {"gone"}}};
  ASSERT_TRUE(Succeeds(host_->Change(changes[0])));
  ASSERT_TRUE(Succeeds(host_->Store(Record(4, 1))));
  ASSERT_TRUE(Succeeds(host_->Change(changes[1])));
  ASSERT_TRUE(Succeeds(host_->Change(changes[2])));
  EXPECT_TRUE(host_->AllLearn(changes));
  host_->harness->Crash();
  EXPECT_TRUE(host_->AllLearn(changes));
  EXPECT_TRUE(host_->OnEveryBroker([&](int i) { return host_->Load(Key(), i) == Record(4, 1); }));
}

// Partition records. Their topic is in the catalog, or else the store might drop them.

TEST_P(MetadataLogContract, ARecordThatWasNeverStoredIsTheDefault) {
  ASSERT_TRUE(Succeeds(host_->Change(FirstChange())));
  ASSERT_TRUE(Succeeds(host_->Store(Record(0, 1))));
  for (const PartitionKey& key : {Key(1), {"m", Id(9), 0}, {"other", Id(1), 0}}) {
    EXPECT_EQ(host_->Load(key), PartitionRecord{});
  }
}

TEST_P(MetadataLogContract, TheWriterReadsItsRecordAtOnceAndOthersSoon) {
  ASSERT_TRUE(Succeeds(host_->Change(FirstChange())));
  for (int broker = 0; broker <= host_->last(); ++broker) {
    const PartitionRecord record = Record(broker, broker + 1);
    ASSERT_TRUE(Succeeds(host_->Store(record, broker)));
    EXPECT_EQ(host_->Load(Key(), broker), record);
    EXPECT_TRUE(host_->OnEveryBroker([&](int i) { return host_->Load(Key(), i) == record; }));
  }
}

TEST_P(MetadataLogContract, AnEarlierLeadersWriteIsFenced) {
  ASSERT_TRUE(Succeeds(host_->Change(FirstChange())));
  ASSERT_TRUE(Succeeds(host_->Store(Record(5, 1))));
  EXPECT_TRUE(Fails(host_->Store(Record(4, 2), host_->last()), IsFenced));
  EXPECT_EQ(host_->Load(Key()), Record(5, 1));
}

TEST_P(MetadataLogContract, AWriteThatIsNotTheNextIsAConflict) {
  ASSERT_TRUE(Succeeds(host_->Change(FirstChange())));
  ASSERT_TRUE(Succeeds(host_->Store(Record(5, 1))));
  EXPECT_TRUE(Fails(host_->Store(Record(5, 1, "late")), IsConflict));
  EXPECT_TRUE(Fails(host_->Store(Record(6, 3, "early")), IsConflict));
  EXPECT_EQ(host_->Load(Key()), Record(5, 1));
}

TEST_P(MetadataLogContract, OfTwoWritesAtOnceOneWins) {
  const auto start = [&](int broker, const char* error) {
    return host_->Start<std::vector<absl::Status>>([&](auto done) {
      host_->log(broker).StoreRecords({{Key(), Record(5, 2, error)}}, std::move(done));
    });
  };
  const auto won = [&](const auto& answer) {
    const auto results = host_->Await(answer);
    return results.ok() && results->size() == 1 && results->front().ok();
  };
  ASSERT_TRUE(Succeeds(host_->Change(FirstChange())));
  ASSERT_TRUE(Succeeds(host_->Store(Record(5, 1))));
  const auto first = start(0, "first");
  const auto second = start(host_->last(), "second");
  EXPECT_NE(won(first), won(second));
  const PartitionRecord winner = Record(5, 2, won(first) ? "first" : "second");
  EXPECT_TRUE(host_->OnEveryBroker([&](int i) { return host_->Load(Key(), i) == winner; }));
}

TEST_P(MetadataLogContract, EachWriteOfManyGetsItsOwnAnswer) {
  ASSERT_TRUE(Succeeds(host_->Change(FirstChange())));
  const auto is_valid = [](int32_t i) { return i % 3 != 1; };
  std::vector<PartitionKey> keys;
  std::vector<PartitionWrite> writes;
  for (int32_t i = 0; i < 200; ++i) {
    keys.push_back(Key(i));
    writes.push_back({Key(i), Record(i, is_valid(i) ? 1 : 2)});
  }
  const auto stored = host_->StoreEach(writes);
  const auto loaded = host_->LoadEach(keys);
  for (int32_t i = 0; i < 200; ++i) {
    ASSERT_TRUE(is_valid(i) ? Succeeds(stored[i]) : Fails(stored[i], IsConflict)) << i;
    ASSERT_EQ(Must(loaded[i]), is_valid(i) ? writes[i].record : PartitionRecord{}) << i;
  }
}

TEST_P(MetadataLogContract, RecordsAndTheirFencesSurviveACrash) {
  ASSERT_TRUE(Succeeds(host_->Change(FirstChange())));
  ASSERT_TRUE(Succeeds(host_->Store(Record(4, 1))));
  ASSERT_TRUE(Succeeds(host_->Store(Record(5, 2))));
  host_->harness->Crash();
  EXPECT_TRUE(Fails(host_->Store(Record(4, 3)), IsFenced));
  EXPECT_TRUE(Fails(host_->Store(Record(5, 2)), IsConflict));
  EXPECT_TRUE(host_->OnEveryBroker([&](int i) { return host_->Load(Key(), i) == Record(5, 2); }));
}

TEST_P(MetadataLogContract, RemovingOneMirrorKeepsAnothersRecords) {
  ASSERT_TRUE(Succeeds(host_->Change(FirstChange())));
  ASSERT_TRUE(Succeeds(host_->Store(Record(4, 1))));
  ASSERT_TRUE(Succeeds(host_->Change(AddMirror(2, "m2"))));
  ASSERT_TRUE(Succeeds(host_->Change({.version = CatalogVersion(3), .removed_mirrors = {"m2"}})));
  host_->harness->Crash();
  EXPECT_TRUE(host_->OnEveryBroker([&](int i) { return host_->Load(Key(), i) == Record(4, 1); }));
}

// Topics.

TEST_P(MetadataLogContract, CreatesATopicAndGivesItsPartitionsLeaders) {
  ASSERT_TRUE(Succeeds(host_->Ensure({"orders", Id(1), 2})));
  const auto topics = host_->DescribeEach({"absent", "orders"});
  EXPECT_FALSE(Must(topics[0]).has_value());
  ASSERT_TRUE(Must(topics[1]).has_value());
  const LocalTopic topic = host_->Describe("orders");
  EXPECT_TRUE(topic.id.known());
  EXPECT_EQ(topic, (LocalTopic{"orders", host_->can.adopts_topic_ids ? Id(1) : topic.id, 2}));
  for (const int32_t partition : {0, 1}) {
    EXPECT_EQ(host_->AwaitLeader({"orders", partition}).leadership.topic_id, topic.id);
  }
  EXPECT_TRUE(host_->OnEveryBroker([&](int i) { return host_->Describe("orders", i) == topic; }));
}

TEST_P(MetadataLogContract, GrowsATopicDurablyAndNeverShrinksIt) {
  ASSERT_TRUE(Succeeds(host_->Ensure({"orders", Id(1), 2})));
  const TopicId id = host_->Describe("orders").id;
  for (const auto& [asked, expected] : {std::pair{2, 2}, {4, 4}, {1, 4}}) {
    EXPECT_TRUE(Succeeds(host_->Ensure({"orders", Id(1), asked})));
    EXPECT_EQ(host_->Describe("orders"), (LocalTopic{"orders", id, expected}));
  }
  host_->harness->Crash();
  EXPECT_EQ(host_->Describe("orders"), (LocalTopic{"orders", id, 4}));
}

TEST_P(MetadataLogContract, ATopicThatAsksForTooManyReplicasGetsOneOnEachBroker) {
  const int brokers = host_->harness->broker_count();
  ASSERT_TRUE(Succeeds(host_->Ensure({"orders", Id(1), 2, brokers + 2})));
  const int32_t replicas = Must(host_->DescribeEach({"orders"})[0]).value_or(LocalTopic{}).replicas;
  EXPECT_TRUE(replicas == brokers || replicas == 0) << replicas << " replicas on " << brokers;
}

TEST_P(MetadataLogContract, ANameAndAnIdBelongToOneTopic) {
  ASSERT_TRUE(Succeeds(host_->Ensure({"orders", Id(1), 1})));
  if (!host_->can.adopts_topic_ids) {
    ASSERT_TRUE(Succeeds(host_->Ensure({"payments", {}, 1})));
    EXPECT_NE(host_->Describe("payments").id, host_->Describe("orders").id);
    return;
  }
  EXPECT_TRUE(Fails(host_->Ensure({"orders", Id(2), 3}), IsConflict));
  EXPECT_TRUE(Fails(host_->Ensure({"payments", Id(1), 1}), IsConflict));
  EXPECT_EQ(host_->Describe("orders"), (LocalTopic{"orders", Id(1), 1}));
  EXPECT_EQ(host_->Describe("payments"), LocalTopic{});
}

// Leader epochs.

TEST_P(MetadataLogContract, RaisesAnEpochDurablyAndKeepsTheLeader) {
  const TopicPartition partition{"orders", 0};
  ASSERT_TRUE(Succeeds(host_->Ensure({"orders", Id(1), 1})));
  const auto before = host_->AwaitLeader(partition);
  const LeaderEpoch target = before.leadership.epoch + 25;
  const absl::Status raised = host_->Raise({{before.leadership, target}}, before.broker)[0];
  if (!host_->can.keeps_epochs) {
    EXPECT_TRUE(Fails(raised, IsUnsupported)) << "Capabilities says that the host lacks this";
    return;
  }
  ASSERT_TRUE(Succeeds(raised));
  const auto after = host_->AwaitLeader(partition, target);
  EXPECT_EQ(after.broker, before.broker);

  EXPECT_TRUE(Succeeds(host_->Raise({{after.leadership, target - 10}}, after.broker)[0]));
  host_->harness->Crash();
  EXPECT_GE(host_->AwaitLeader(partition).leadership.epoch, after.leadership.epoch);
}

TEST_P(MetadataLogContract, FencesABumpFromAnotherLeadership) {
  ASSERT_TRUE(Succeeds(host_->Ensure({"orders", Id(1), 1})));
  const auto [broker, first] = host_->AwaitLeader({"orders", 0});
  const Leadership other_topic{first.partition, Id(9), first.epoch};
  const auto results =
      host_->Raise({{other_topic, LeaderEpoch(900)}, {first, first.epoch + 10}}, broker);
  if (!host_->can.keeps_epochs) {
    EXPECT_TRUE(Fails(results[1], IsUnsupported)) << "Capabilities says that the host lacks this";
    return;
  }
  EXPECT_TRUE(Fails(results[0], IsFenced));
  ASSERT_TRUE(Succeeds(results[1]));
  host_->AwaitLeader(first.partition, first.epoch + 10);
  EXPECT_TRUE(Fails(host_->Raise({{first, LeaderEpoch(900)}}, broker)[0], IsFenced));
  EXPECT_LT(host_->AwaitLeader(first.partition).leadership.epoch, LeaderEpoch(900));
}

}  // namespace
}  // namespace kmirror::testkit
