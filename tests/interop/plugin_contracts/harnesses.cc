// The contract suites on the plug-in. Contracts.java runs them, in a JVM that holds a controller
// and brokers 1 and 2, and does what they ask of Kafka.
#include <jni.h>

#include <cstdio>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "kmirror/testkit/contracts/internal/caller.h"
#include "kmirror/testkit/contracts/log_store_contract.h"
#include "kmirror/testkit/contracts/metadata_log_contract.h"
#include "kmirror/testkit/contracts/sync_target_contract.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/records.h"
#include "tests/interop/plugin_contracts/stand_in.h"

namespace kmirror::plugin_contracts {
namespace {

using testkit::internal::Must;
using testkit::internal::Succeeds;

constexpr int32_t kBrokers[] = {1, 2};

// The Contracts object, and the environment of the thread that runs the tests.
JNIEnv* java = nullptr;
jobject contracts = nullptr;

int harnesses_made = 0;

template <typename... Words>
std::string AskJava(const Words&... words) {
  const std::string line = absl::StrJoin(std::tie(words...), "\t");
  java->PushLocalFrame(4);
  jmethodID ask = java->GetMethodID(java->GetObjectClass(contracts), "ask",
                                    "(Ljava/lang/String;)Ljava/lang/String;");
  auto* const given = static_cast<jstring>(
      java->CallObjectMethod(contracts, ask, java->NewStringUTF(line.c_str())));
  std::string answer;
  if (java->ExceptionCheck()) {
    java->ExceptionDescribe();
    ADD_FAILURE() << "Kafka failed to do this: " << line;
  } else {
    const char* const text = java->GetStringUTFChars(given, nullptr);
    answer = text;
    java->ReleaseStringUTFChars(given, text);
  }
  java->PopLocalFrame(nullptr);
  return answer;
}

// Each test finds both brokers up, with no mirror and none but the internal topics.
template <typename Kind>
class InKafka : public Kind {
 public:
  InKafka() {
    AskJava("reset");
    // This also shows that both plug-ins have seen the topics go.
    state::CatalogChange change;
    for (const state::MirrorRecord& mirror : brokers_.NewestCatalog().Snapshot().mirrors) {
      change.removed_mirrors.push_back(mirror.name);
    }
    brokers_.ChangeCatalog(change);
  }

 protected:
  using Leader = capi::StandIns::Leader;

  Leader LeaderOf(int32_t partition, LeaderEpoch at_least = LeaderEpoch(0)) {
    return brokers_.LeaderOf({topic_, partition}, at_least);
  }

  // Of partition 0. Kafka has no other way to elect the broker that leads already.
  void RaiseEpoch(int32_t by) {
    const Leader leader = LeaderOf(0);
    const EpochBump bump{leader.leadership, leader.leadership.epoch + by};
    EXPECT_TRUE(Succeeds(brokers_.CallEach<void>(std::vector{bump}, [&](auto sent, auto done) {
      StandInOf(leader.broker).metadata_log().RaiseLeaderEpochs(sent, std::move(done));
    })[0]));
    LeaderOf(0, bump.at_least);
  }

  void CrashAndKeepTheLeader() {
    const Leader before = LeaderOf(0);
    AskJava("crash", before.broker);
    EXPECT_EQ(LeaderOf(0, before.leadership.epoch + 1).broker, before.broker);
  }

  capi::StandIns brokers_{
      this, [] { return capi::StandIns::ById{{1, &StandInOf(1)}, {2, &StandInOf(2)}}; }};
  const int number_ = ++harnesses_made;
  const std::string topic_ = absl::StrCat("topic-", number_);
};

class PlugInLogs : public InKafka<testkit::LogStoreHarness> {
 public:
  PlugInLogs() {
    brokers_.ChangeCatalog({.mirrors = {{.name = "m"}}, .topics = {record_}});
    brokers_.EnsureTopic({topic_, record_.id, /*partition_count=*/1, /*replicas=*/2});
    // In one step, to where the suite would otherwise take five.
    RaiseEpoch(5);
  }

  Capabilities capabilities() const override { return StandInOf(1).capabilities(); }
  LogStore& store() override { return StandInOf(LeaderOf(0).broker).log_store(); }
  Leadership leadership() override { return LeaderOf(0).leadership; }
  std::vector<BrokerId> followers() override { return {BrokerId(LeaderOf(0).broker == 1 ? 2 : 1)}; }
  void Reelect() override { RaiseEpoch(1); }
  void Crash() override { CrashAndKeepTheLeader(); }
  void Clean() override { AskJava("clean", topic_); }

  bool Upload() override {
    AskJava("upload", LeaderOf(0).broker, topic_);
    return true;
  }

  void FailOver() override {
    const Leader before = LeaderOf(0);
    AskJava("elect", topic_, followers()[0].value(), before.broker);
    EXPECT_NE(LeaderOf(0, before.leadership.epoch + 1).broker, before.broker);
  }

  void SetAsleep(BrokerId follower, bool asleep) override {
    AskJava(asleep ? "stop" : "start", follower.value());
  }

  void StopMirroring() override {
    if (record_.desired == state::DesiredState::kStopped) return;
    record_.desired = state::DesiredState::kStopped;
    brokers_.ChangeCatalog({.topics = {record_}});
  }

  absl::Status Produce(const absl::Cord& batch) override {
    const std::string error =
        AskJava("produce", LeaderOf(0).broker, topic_, absl::BytesToHexString(std::string(batch)));
    return error == "NONE" ? absl::OkStatus() : absl::UnknownError(error);
  }

 private:
  state::TopicRecord record_{
      .name = topic_, .mirror = "m", .id = TopicId::FromRandomBits(number_, 1)};
};

class PlugInMetadata : public InKafka<testkit::MetadataLogHarness> {
 public:
  Capabilities capabilities() const override { return StandInOf(1).capabilities(); }
  int broker_count() const override { return std::size(kBrokers); }
  state::Catalog catalog(int broker) override { return StandInOf(kBrokers[broker]).catalog(); }
  void Crash() override { AskJava("crash", kBrokers[0]); }

  // An engine changes only a catalog that it has been given, and the C API relies on that.
  MetadataLog& log(int broker) override {
    brokers_.NewestCatalog();
    return StandInOf(kBrokers[broker]).metadata_log();
  }

  std::optional<Leadership> leadership(int broker, const TopicPartition& partition) override {
    return StandInOf(kBrokers[broker]).leadership(partition);
  }
};

// It leaves out AgeOffsets(): Kafka keeps an offset for a minute at least, by the real clock.
class PlugInSync : public InKafka<testkit::SyncTargetHarness> {
 public:
  PlugInSync() { AskJava("create", topic_); }

  int broker_count() const override { return std::size(kBrokers); }
  SyncTarget& target() override { return StandInOf(LeaderOf(0).broker).sync_target(); }
  Leadership leadership(int32_t partition) override { return LeaderOf(partition).leadership; }
  void Reelect() override { RaiseEpoch(1); }
  void Crash() override { CrashAndKeepTheLeader(); }

  std::optional<GroupOffset> FetchOffset(const std::string& group, int32_t partition) override {
    const std::vector<std::string> words =
        absl::StrSplit(AskJava("fetchOffset", group, topic_, partition), '\t');
    if (words.size() != 3) return std::nullopt;
    return GroupOffset{Offset(std::stoll(words[0])), LeaderEpoch(std::stoi(words[1])), words[2]};
  }
  void CommitOffset(const std::string& group, Offset offset) override {
    AskJava("commitOffset", group, topic_, offset.value());
  }
  void SetMember(const std::string& group, bool present) override {
    AskJava(present ? "join" : "leave", group, topic_);
  }
  void InitTransactions(const std::string& id) override { AskJava("initTransactions", id); }
};

KMIRROR_LOG_STORE_CONTRACT(PlugIn, PlugInLogs);
KMIRROR_METADATA_LOG_CONTRACT(PlugIn, PlugInMetadata);
KMIRROR_SYNC_TARGET_CONTRACT(PlugIn, PlugInSync);

// The suite reads quotas back only through the plug-in.
TEST(ThePlugIn, SetsTheQuotaThatKafkasClientsSee) {
  using Kind = QuotaEntity::Part::Kind;
  PlugInSync sync;
  testkit::internal::Caller caller(&sync);
  const Quota quota{
      {.user = {Kind::kNamed, "ann"}, .client_id = {Kind::kDefault}}, "request_percentage", 12.5};
  ASSERT_TRUE(Succeeds(caller.Call<void>(
      [&](auto done) { sync.target().AlterQuotas({.set = {quota}}, std::move(done)); })));
  EXPECT_TRUE(caller.Eventually(
      [&] { return AskJava("describeUserQuotas", "ann") == "[{request_percentage=12.5}]"; }));
}

// The suite cannot make a user.
TEST(ThePlugIn, ListsKafkasScramUsers) {
  PlugInSync sync;
  testkit::internal::Caller caller(&sync);
  AskJava("addScramUser", "ann", "SCRAM-SHA-256");
  AskJava("addScramUser", "bob", "SCRAM-SHA-512");
  const std::vector<ScramUser> expected = {{"ann", ScramUser::Mechanism::kSha256},
                                           {"bob", ScramUser::Mechanism::kSha512}};
  EXPECT_TRUE(caller.Eventually([&] {
    return expected == Must(caller.Call<std::vector<ScramUser>>(
                           [&](auto done) { sync.target().DescribeScramUsers(std::move(done)); }));
  }));
}

// The suite checks what Clean() spares, so it would pass if that did nothing.
TEST(TheHarness, RunsKafkasCleanerAndItsRetention) {
  PlugInLogs logs;
  testkit::internal::Caller caller(&logs);
  const auto first_offset = [&] {
    const ReadRequest request{logs.leadership(), Offset(0), 1};
    const auto batches = wire::ScanHeaders(Must(caller.Call<absl::Cord>([&](auto done) {
                                             logs.store().Read(request, std::move(done));
                                           })),
                                           wire::CrcCheck::kSkip);
    return batches.empty() ? kNoOffset : batches[0].base_offset;
  };
  for (const Offset at : {Offset(0), Offset(1)}) {
    const wire::Record record{.timestamp_ms = 1, .key = "key", .value = "value"};
    const absl::Cord batch(Must(wire::EncodeBatch(
        {.base_offset = at, .leader_epoch = LeaderEpoch(0), .records = {record}})));
    Must(caller.Call<AppendResult>(
        [&](auto done) { logs.store().Append({logs.leadership(), at, batch}, std::move(done)); }));
  }
  ASSERT_TRUE(Succeeds(caller.Call<void>([&](auto done) {
    logs.store().AllowCompaction({logs.leadership(), Offset(2)}, std::move(done));
  })));
  const auto cleans_up_to = [&](Offset first) {
    return caller.Eventually([&] {
      logs.Clean();
      return first_offset() == first;
    });
  };
  EXPECT_TRUE(cleans_up_to(Offset(1)));
  logs.StopMirroring();
  EXPECT_TRUE(cleans_up_to(kNoOffset));
}

}  // namespace
}  // namespace kmirror::plugin_contracts

extern "C" JNIEXPORT jint Java_Contracts_runSuites(JNIEnv* env, jobject contracts) {
  kmirror::plugin_contracts::java = env;
  kmirror::plugin_contracts::contracts = contracts;
  testing::InitGoogleTest();
  const int status = RUN_ALL_TESTS();
  return std::fflush(stdout) == 0 ? status : 1;
}
