#include <atomic>
#include <future>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/adapters/disk/store_under_test.h"

namespace kmirror::disk {
namespace {

using enum absl::StatusCode;
using absl::StrContains;
using state::CatalogVersion;
using state::StateEpoch;

const std::string kMetadataFile = "/data/metadata/00000000000000000000.log";
const std::string kKeyedFile = "/data/keyed/offsets/00000000000000000000.log";

class MetadataTest : public DiskTest {
 protected:
  ~MetadataTest() override { store.reset(); }

  void CountSyncs() {
    files->SetHook([this](const std::string& call, const std::string&) {
      syncs += call.starts_with("Sync") ? 1 : 0;
      return absl::OkStatus();
    });
  }

  size_t BytesUnder(const std::string& prefix) {
    size_t size = 0;
    for (const auto& [path, bytes] : files->Contents()) {
      size += path.starts_with(prefix) ? bytes.size() : 0;
    }
    return size;
  }

  std::atomic<int> syncs = 0;
};

TEST_F(MetadataTest, TellsTheListenerOfTheCatalogAndThenOfHigherEpochsAtEachStart) {
  const std::string cluster_id = store->cluster_id();
  Must(Ensure({"orders", {}, 2}));
  Must(Bump({{leadership(), LeaderEpoch(7)}}).front());
  Must(Change({.version = CatalogVersion(1), .mirrors = {{.name = "m"}}}));
  EXPECT_EQ(TakeNews(), "lead orders-1 in 0\nlead orders-0 in 7\ncatalog 1\n");
  Crash(Loss::kEverything);
  Must(Open());
  EXPECT_EQ(TakeNews(), "catalog 1\nlead orders-0 in 8\nlead orders-1 in 1\n");
  EXPECT_EQ(store->cluster_id(), cluster_id);
  EXPECT_EQ(metadata().FindTopicById(kId)->name, "orders");
}

TEST_F(MetadataTest, NoNameLeadsOutsideTheDirectory) {
  const auto before = files->Contents();
  for (const std::string& name :
       std::vector<std::string>{"", ".", "..", "../up", "a/b", "/etc", std::string("a\0b", 3),
                                "a\nb", std::string(250, 'a'), "__mirror_state"}) {
    const absl::Status refusal = Ensure({name, {}, 1});
    EXPECT_EQ(ErrorCodeOf(refusal), ErrorCode::kInvalidTopic) << name;
    EXPECT_FALSE(StrContains(refusal.message(), "\n"));
  }
  EXPECT_EQ(store->OpenKeyedLog("../up").status().code(), kInvalidArgument);
  EXPECT_EQ(ErrorCodeOf(Await<void>(logs(), &PartitionLogs::PurgePreservedTail,
                                    TopicPartition{"../orders", 0}, int64_t{0})),
            ErrorCode::kInvalidTopic);
  for (const int32_t count : {0, -1, kPartitionsMax + 1}) {
    EXPECT_EQ(ErrorCodeOf(Ensure({"t", {}, count})), ErrorCode::kInvalidPartitions);
  }
  EXPECT_EQ(files->Contents(), before);
}

TEST_F(MetadataTest, ADeletedTopicLeavesNothingToItsSuccessor) {
  Fill(7);
  Must(Trim(Offset(3)));
  const Leadership old_leadership = leadership();
  const LocalTopic topic = {"orders", {}, 1};
  EXPECT_EQ(ErrorCodeOf(Await<TopicId>(metadata(), &NodeMetadata::CreateTopic, topic).status()),
            ErrorCode::kTopicAlreadyExists);
  FailCalls("Remove", "orders", absl::UnavailableError("busy"));
  Must(DeleteTopic("orders"));
  EXPECT_TRUE(StrContains(TakeNews(), "lose orders-0\n"));
  EXPECT_TRUE(Fails(Ensure(topic), kUnavailable, "busy"));
  files->SetHook(nullptr);
  EXPECT_NE(Must(Await<TopicId>(metadata(), &NodeMetadata::CreateTopic, topic)), kId);
  EXPECT_EQ(end(), Offset(0));
  EXPECT_TRUE(Must(Describe()).never_held_batch);
  EXPECT_TRUE(
      IsFenced(Await<LogDescription>(logs(), &LogStore::Describe, old_leadership).status()));
}

TEST_F(MetadataTest, TakesOverALogThatItFindsOnlyForTheSameTopicId) {
  const TopicId id = TopicId::FromRandomBits(5, 6);
  Must(files->MakeDirectory("/data/found-0"));
  for (const auto& [name, bytes] :
       {std::pair("partition.metadata", "version: 0\ntopic_id: " + id.ToString()),
        std::pair("00000000000000000000.log", DataBatch({}))}) {
    Must(files->Create(std::string("/data/found-0/") + name));
    Damage(std::string("/data/found-0/") + name, 0, bytes);
  }
  EXPECT_TRUE(Fails(Ensure({"found", {}, 1}), kFailedPrecondition, "another topic"));
  Must(Ensure({"found", id, 1}));
  EXPECT_EQ(std::string(Must(Consume({.target = {{"found", 0}}, .offset = Offset(0)})).batches),
            DataBatch({}));
}

TEST_F(MetadataTest, APartitionWhoseDirectoryIsGoneIsNotTakenForEmpty) {
  store.reset();
  Must(files->Remove("/data/orders-0/partition.metadata"));
  Must(files->Remove("/data/orders-0"));
  Must(Open());
  EXPECT_TRUE(Fails(Describe().status(), kDataLoss, "/data/orders-0"));
}

TEST_F(MetadataTest, ThousandsOfPartitionsShareAFewSyncs) {
  CountSyncs();
  Must(Ensure({"wide", {}, 2000}));
  EXPECT_LE(syncs.exchange(0), 2);
  const std::shared_ptr<const Topic> topic = metadata().FindTopic("wide");
  std::vector<PartitionWrite> writes;
  std::vector<EpochBump> bumps;
  for (int32_t i = 0; i < 2000; ++i) {
    writes.push_back({{"m", topic->id, i}, {.state_epoch = StateEpoch(1)}});
    bumps.push_back({topic->leadership(i), LeaderEpoch(10)});
  }
  EXPECT_EQ(Store(writes), std::vector<absl::Status>(2000));
  EXPECT_LE(syncs.exchange(0), 4);
  EXPECT_EQ(Bump(bumps), std::vector<absl::Status>(2000));
  EXPECT_EQ(syncs.exchange(0), 1);
}

TEST_F(MetadataTest, LogsThatAreAwaitedTogetherShareASync) {
  options.log_threads = 1;
  Must(Open());
  Must(Ensure({"wide", {}, 300}));
  // Holds the thread up until every call is queued.
  std::promise<void> queued;
  logs().Describe(leadership(), [&queued](auto) { queued.get_future().wait(); });
  CountSyncs();
  std::atomic<int> synced = 0;
  for (int32_t i = 0; i < 300; ++i) {
    const Leadership led = metadata().FindTopic("wide")->leadership(i);
    logs().Append({led, Offset(0), absl::Cord(DataBatch({}))}, [](auto) {});
    logs().AwaitReplicas({led}, [&synced](auto result) { synced += result.ok() ? 1 : 0; });
  }
  queued.set_value();
  Must(Sync());
  EXPECT_EQ(synced, 300);
  EXPECT_EQ(syncs, 1);
  Crash(Loss::kEverything);
  Must(Open());
  EXPECT_EQ(Must(Consume({.target = {{"wide", 299}}, .offset = Offset(0)})).high_watermark,
            Offset(1));
}

TEST_F(MetadataTest, RestartsAndTrimsThatWaitTogetherShareTheirSyncs) {
  options.log_threads = 1;
  Must(Open());
  Must(Ensure({"wide", {}, 300}));
  const auto at_once = [this](absl::FunctionRef<void(const Leadership&)> call) {
    std::promise<void> queued;
    logs().Describe(leadership(), [wait = queued.get_future()](auto) { wait.wait(); });
    for (int32_t i = 0; i < 300; ++i) call(metadata().FindTopic("wide")->leadership(i));
    queued.set_value();
    Must(Restart(Offset(0)));
    return syncs.exchange(0);
  };
  CountSyncs();
  EXPECT_EQ(at_once([&](auto led) { logs().Restart({led, Offset(0), Offset(7)}, [](auto) {}); }),
            2);
  const absl::Cord batch(DataBatch({.base = 7, .count = 3}));
  EXPECT_EQ(at_once([&](auto led) {
              logs().Append({led, Offset(7), batch}, [](auto) {});
              logs().Trim({led, Offset(8)}, [](auto) {});
            }),
            2);
  Crash(Loss::kEverything);
  Must(Open());
  const ConsumeResult read = Must(Consume({.target = {{"wide", 299}}, .offset = Offset(8)}));
  EXPECT_EQ(read.log_start, Offset(8));
  EXPECT_EQ(read.batches, batch);
}

TEST_F(MetadataTest, AFilesFailedSyncFailsEveryWaitForItsLogAndNoOther) {
  options.log_threads = 1;
  Must(Open());
  Must(Ensure({"orders", kId, 2}));
  // As in Linux, only the first sync hears of it.
  files->SetHook([told = false](const std::string& call, const std::string& path) mutable {
    const bool fails = call == "Sync" && path == kFirstSegment && !std::exchange(told, true);
    return fails ? absl::DataLossError("cannot sync") : absl::OkStatus();
  });
  std::promise<void> queued;
  logs().Describe(leadership(), [wait = queued.get_future()](auto) { wait.wait(); });
  std::vector<absl::StatusCode> answers(3, kUnknown);
  for (int32_t i = 0; i < 3; ++i) {
    const Leadership led = metadata().FindTopic("orders")->leadership(i % 2);
    logs().Append({led, Offset(0), absl::Cord(DataBatch({}))}, [](auto) {});
    logs().AwaitReplicas({led},
                         [&answers, i](auto result) { answers[i] = result.status().code(); });
  }
  queued.set_value();
  store.reset();
  EXPECT_EQ(answers, (std::vector{kDataLoss, kOk, kDataLoss}));
}

TEST_F(MetadataTest, AVolumeWhoseSyncHasFailedIsNeverVouchedForAgain) {
  FailCalls("SyncVolume", "", absl::DataLossError("cannot sync"));
  EXPECT_TRUE(Fails(Ensure({"wide", {}, 100}), kDataLoss, "cannot sync"));
  files->SetHook(nullptr);
  EXPECT_TRUE(Fails(Ensure({"wider", {}, 200}), kDataLoss, "cannot sync"));
}

TEST_F(MetadataTest, NoCallPassesARestartThatWaitsForItsSync) {
  std::promise<void> queued;
  logs().Describe(leadership(), [wait = queued.get_future()](auto) { wait.wait(); });
  logs().Restart({leadership(), Offset(0), Offset(7)}, [](auto) {});
  logs().Append({leadership(), Offset(7), absl::Cord(DataBatch({.base = 7}))}, [](auto) {});
  queued.set_value();
  EXPECT_EQ(ReadAll(), DataBatch({.base = 7}));
}

TEST_F(MetadataTest, TheStateLogStaysBounded) {
  const state::PartitionKey key = {"m", kId, 0};
  for (int32_t i = 1; i <= 500; ++i) {
    Must(Store({{key, {.state_epoch = StateEpoch(i), .error = std::string(1000, 'e')}}}).front());
  }
  EXPECT_GT(BytesUnder("/data/__mirror_state-"), 1000);
  EXPECT_LT(BytesUnder("/data/__mirror_state-"), 70'000);
  Crash(Loss::kEverything);
  Must(Open());
  EXPECT_EQ(Must(Load(key)).state_epoch, StateEpoch(500));
}

TEST_F(MetadataTest, ATopicThatLeavesTheCatalogLeavesNoRecordAndNoGate) {
  const state::PartitionKey key = {"m", kId, 0};
  Must(
      Change({CatalogVersion(1), {{.name = "m"}}, {{.name = "orders", .mirror = "m", .id = kId}}}));
  Must(Store({{key, {.state_epoch = StateEpoch(1), .catalog_version = CatalogVersion(1)}}})[0]);
  EXPECT_EQ(ErrorCodeOf(Produce(DataBatch({})).status()), ErrorCode::kReadOnlyTopic);
  Must(Change({.version = CatalogVersion(2), .removed_topics = {"orders"}}));
  EXPECT_TRUE(Produce(DataBatch({})).ok());
  Crash(Loss::kEverything);
  Must(Open());
  EXPECT_TRUE(Produce(DataBatch({})).ok());
  // A write waits its turn behind the sweep, and would be a conflict if the record were there.
  EXPECT_TRUE(Store({{key, {.state_epoch = StateEpoch(1)}}})[0].ok());
}

TEST_F(MetadataTest, AClosedTopicStaysClosedThroughACrash) {
  Must(Change({.version = CatalogVersion(1), .guards = {{"orders", kId, "b", "m", ClaimId(7)}}}));
  Crash(Loss::kEverything);
  Must(Open());
  EXPECT_EQ(ErrorCodeOf(Produce(DataBatch({})).status()), ErrorCode::kNotEnoughReplicas);
  Must(Change({.version = CatalogVersion(2), .removed_guards = {"orders"}}));
  Crash(Loss::kEverything);
  Must(Open());
  EXPECT_TRUE(Produce(DataBatch({})).ok());
}

TEST_F(MetadataTest, ATopicHasOneReplicaHoweverManyAreAskedFor) {
  Must(Ensure({"wide", {}, 1, 3}));
  const auto topics = Must(Await<std::vector<Result<std::optional<LocalTopic>>>>(
      metadata(), &MetadataLog::DescribeTopics, std::vector<std::string>{"wide"}));
  EXPECT_EQ(topics.at(0).value().value().replicas, 1);
}

TEST_F(MetadataTest, OldCredentialsLeaveTheFile) {
  const auto stored = [this](const char* text) {
    return StrContains(files->Contents().at(kMetadataFile), text);
  };
  Must(Change({CatalogVersion(1), {{.name = "m", .config = {{"password", "first-secret"}}}}}));
  EXPECT_TRUE(stored("first-secret"));
  Must(Change({CatalogVersion(2), {{.name = "m", .config = {{"password", "other-secret"}}}}}));
  EXPECT_FALSE(stored("first-secret"));
  Must(Change({.version = CatalogVersion(3), .removed_mirrors = {"m"}}));
  EXPECT_FALSE(stored("other-secret"));
}

TEST_F(MetadataTest, RefusesADirectoryThatItCannotReadAndLeavesIt) {
  Must(Ensure({"second", {}, 1}));
  Fill(1);
  store.reset();
  const struct {
    std::string path;
    uint64_t position;
    std::string bytes;
    absl::StatusCode kind;
    std::string words;
  } cases[] = {
      {"/data/kmirror.metadata", 9, "2", kUnimplemented,
       "format version 2; this kmirror reads up to 1"},
      {"/data/kmirror.metadata", 0, "x", kDataLoss, "has no version"},
      {"/data/kmirror.metadata", 25, "!", kDataLoss, "CRC is wrong"},
      {"/data/.kmirror_cleanshutdown", 9, "2", kUnimplemented, "shutdown has format version 2"},
      {"/data/__mirror_state-2/00000000000000000000.log", 16, "\x03", kUnimplemented,
       "state-2/00000000000000000000.log has format version 3"},
      {kMetadataFile, 16, "\x03", kUnimplemented, "format version 3"},
      {kMetadataFile, 70, "damage", kDataLoss, kMetadataFile},
      {kMetadataFile, 9, "\x01", kDataLoss, kMetadataFile}};
  const std::shared_ptr<MemoryFileSystem> closed = files;
  for (const auto& [path, position, bytes, kind, words] : cases) {
    file_system = files = closed->AfterCrash(Loss::kNothing);
    Damage(path, position, bytes);
    const auto before = files->Contents();
    EXPECT_TRUE(Fails(Open(), kind, words));
    EXPECT_EQ(files->Contents(), before);
  }
}

TEST_F(MetadataTest, RefusesAnEntryOfANewerFormatAndLeavesIt) {
  store.reset();
  const std::shared_ptr<MemoryFileSystem> closed = files;
  for (const auto& [key, words] :
       {std::pair("topic/t", "topic t in " + kMetadataFile + " has format version 3"),
        std::pair("catalog/version",
                  kMetadataFile + ": a stored catalog change has format version 3")}) {
    file_system = files = closed->AfterCrash(Loss::kNothing);
    Damage(kMetadataFile, files->Contents().at(kMetadataFile).size(),
           Must(wire::EncodeBatch({.base_offset = Offset(1),
                                   .records = {{.key = key, .value = std::string("\0\3", 2)}}})));
    const auto before = files->Contents();
    EXPECT_TRUE(Fails(Open(), kUnimplemented, words));
    EXPECT_EQ(files->Contents(), before);
  }
}

TEST_F(MetadataTest, RefusesADirectoryThatIsNotItsOwn) {
  options.cluster_id = "another";
  EXPECT_TRUE(Fails(Open(), kFailedPrecondition, "not to another"));
  Must(files->Remove("/data/kmirror.metadata"));
  EXPECT_TRUE(Fails(Open(), kDataLoss, "no cluster id"));
  Must(files->Create("/data/meta.properties"));
  EXPECT_TRUE(Fails(Open(), kFailedPrecondition, "Apache Kafka"));
}

TEST_F(MetadataTest, AKeyedLogOutlivesAFullDiskButNotAFailedSync) {
  Must(Put({{"a", "1"}, {"b", "2"}}));
  FailCalls("Write", "", absl::UnavailableError("the disk is full"));
  EXPECT_TRUE(Fails(Put({{"a", std::string(500, 'x')}}), kUnavailable, "full"));
  files->SetHook(nullptr);
  Must(Put({{"b", std::nullopt}, {"c", ""}}));
  const KeyedLog::Entries expected = {{"a", "1"}, {"c", ""}};
  EXPECT_EQ(keyed().Load(), expected);
  EXPECT_EQ(Put({{"d", std::string(kKeyedWriteBytesMax, 'x')}}).code(), kInvalidArgument);

  FailCalls("Sync", kKeyedFile, absl::DataLossError("cannot sync"));
  EXPECT_TRUE(IsOutcomeUnknown(Put({{"a", "3"}})));
  files->SetHook(nullptr);
  EXPECT_TRUE(Fails(Put({{"a", "4"}}), kDataLoss, "restart"));
  Crash(Loss::kEverything);
  Must(Open());
  EXPECT_EQ(keyed().Load(), expected);
  EXPECT_FALSE(StrContains(TakeNews(), "unfinished"));
}

TEST_F(MetadataTest, ATornWriteIsDroppedEvenIfItsValueLooksLikeABatch) {
  Must(Put({{"a", "1"}}));
  Must(Put({{"b", DataBatch({.base = 1000}) + "and more"}}));
  store.reset();
  Must(files->Truncate(kKeyedFile, files->Contents().at(kKeyedFile).size() - 3));
  Must(Open());
  EXPECT_EQ(keyed().Load(), (KeyedLog::Entries{{"a", "1"}}));
  EXPECT_TRUE(StrContains(TakeNews(), "dropping that unfinished write"));
}

TEST_F(MetadataTest, KeyedWritesThatWaitTogetherShareASync) {
  KeyedLog& log = keyed();
  std::promise<void> queued;
  metadata().DescribeTopics({}, [&queued](auto) { queued.get_future().wait(); });
  CountSyncs();
  for (int i = 0; i < 100; ++i) log.Write({{"k", std::to_string(i)}}, [](auto) {});
  queued.set_value();
  Must(Put({}));
  EXPECT_EQ(syncs, 1);
  EXPECT_EQ(log.Load().at("k"), "99");
}

TEST_F(MetadataTest, ClosingFinishesEarlierCallsAndRefusesLaterOnes) {
  const state::PartitionKey key = {"m", kId, 0};
  absl::Status stored = absl::UnknownError("no answer");
  metadata().StoreRecords({{key, {.state_epoch = StateEpoch(1)}}},
                          [&stored](auto answers) { stored = answers->front(); });
  Must(store->Close());
  EXPECT_EQ(stored, absl::OkStatus());
  EXPECT_TRUE(IsRetriable(Describe().status()));
  EXPECT_TRUE(IsRetriable(Sync()));
  EXPECT_TRUE(IsRetriable(Ensure({"late", {}, 1})));
}

}  // namespace
}  // namespace kmirror::disk
