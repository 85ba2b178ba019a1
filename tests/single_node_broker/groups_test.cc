// The group coordinator and the sync target, under virtual time.
#include <gtest/gtest.h>

#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/single_node_broker/demo/stage.h"
#include "kmirror/single_node_broker/groups/group_coordinator.h"
#include "kmirror/single_node_broker/tables/table_sync_target.h"

namespace kmirror::broker {
namespace {

using enum ErrorCode;
using absl::Seconds;
using demo::Must;

class VirtualExecutor final : public Executor {
 public:
  void Post(Task task) override { PostAfter(absl::ZeroDuration(), std::move(task)); }
  void PostAfter(absl::Duration delay, Task task) override {
    tasks_.emplace(now_ + delay, std::move(task));
  }
  absl::Time Now() override { return now_ + wall_clock_error; }
  absl::Duration Uptime() override { return now_ - absl::UnixEpoch(); }

  void Advance(absl::Duration time = absl::ZeroDuration()) {
    const absl::Time end = now_ + time;
    while (!tasks_.empty() && tasks_.begin()->first <= end) {
      auto next = tasks_.extract(tasks_.begin());
      now_ = next.key();
      std::move(next.mapped())();
    }
    now_ = end;
  }
  bool idle() const { return tasks_.empty(); }

  absl::Duration wall_clock_error;

 private:
  absl::Time now_ = absl::UnixEpoch();
  std::multimap<absl::Time, Task> tasks_;
};

// A consumer, and the last answers that it got.
struct Member {
  std::vector<std::string> protocols = {"range"};
  std::string known_id;
  std::optional<wire::JoinGroupResponse> joined;
  std::optional<wire::SyncGroupResponse> synced;
  int32_t generation = -1;
};

class GroupTest : public testing::Test {
 protected:
  static wire::JoinGroupRequest JoinRequest(const Member& member) {
    wire::JoinGroupRequest request = {.group_id = "g",
                                      .session_timeout_ms = 10'000,
                                      .rebalance_timeout_ms = 60'000,
                                      .member_id = member.known_id,
                                      .protocol_type = "consumer"};
    for (const std::string& name : member.protocols) {
      request.protocols.push_back({name, absl::Cord("for " + name)});
    }
    return request;
  }

  void Join(Member& member) { Join(member, JoinRequest(member)); }
  void Join(Member& member, wire::JoinGroupRequest request) {
    member.joined.reset();
    groups_.Join(std::move(request), {"client", "/host"}, [&](wire::JoinGroupResponse response) {
      if (response.error_code == kNone) {
        member.known_id = response.member_id;
        member.generation = response.generation_id;
      }
      member.joined = std::move(response);
    });
  }

  // The leader gives each member its own id as its assignment.
  void Sync(Member& member) {
    wire::SyncGroupRequest request = {"g", member.generation, member.known_id};
    for (const auto& other : member.joined.value().members) {
      request.assignments.push_back({other.member_id, absl::Cord(other.member_id)});
    }
    member.synced.reset();
    groups_.Sync(request, [&](wire::SyncGroupResponse response) { member.synced = response; });
  }

  ErrorCode Heartbeat(const Member& member) {
    return groups_.Heartbeat({"g", member.generation, member.known_id});
  }

  void Pass(int seconds, const Member& heartbeating) {
    for (int i = 0; i < seconds; ++i) {
      Heartbeat(heartbeating);
      executor_->Advance(Seconds(1));
    }
  }

  // With a_ as the leader.
  void JoinBoth() {
    Join(a_);
    Join(b_);
    Join(a_);
  }
  void FormPair() {
    JoinBoth();
    Sync(a_);
    Sync(b_);
  }

  const ClassicGroup& group() const { return groups_.Find("g"); }

  std::shared_ptr<VirtualExecutor> executor_ = std::make_shared<VirtualExecutor>();
  Member a_;
  Member b_;
  GroupCoordinator groups_{executor_, 1};
};

TEST_F(GroupTest, TheFirstMemberLeadsAtOnce) {
  Join(a_);
  ASSERT_TRUE(a_.joined);
  EXPECT_EQ(a_.joined->leader, a_.known_id);
  EXPECT_EQ(a_.joined->members.at(0).metadata, "for range");
  Sync(a_);
  EXPECT_EQ(a_.synced.value().assignment, a_.known_id);
  EXPECT_EQ(group().state_name(), "Stable");
}

TEST_F(GroupTest, ANewMemberWaitsUntilTheOthersHaveJoinedAgain) {
  Join(a_);
  Sync(a_);
  Join(b_);
  EXPECT_FALSE(b_.joined);
  EXPECT_EQ(Heartbeat(a_), kRebalanceInProgress);
  Join(a_);
  EXPECT_EQ(a_.joined.value().members.size(), 2);
  EXPECT_TRUE(b_.joined.value().members.empty());
  EXPECT_EQ(b_.generation, 2);

  Sync(b_);
  EXPECT_FALSE(b_.synced);
  Sync(a_);
  EXPECT_EQ(b_.synced.value().assignment, b_.known_id);
}

TEST_F(GroupTest, ASilentMemberIsDroppedAfterItsSessionTimeout) {
  FormPair();
  Pass(9, a_);
  EXPECT_EQ(Heartbeat(a_), kNone);
  Pass(2, a_);
  EXPECT_EQ(Heartbeat(a_), kRebalanceInProgress);
  EXPECT_EQ(Heartbeat(b_), kUnknownMemberId);
}

TEST_F(GroupTest, AStepOfTheWallClockNeitherEndsNorProlongsASession) {
  FormPair();
  executor_->wall_clock_error = absl::Hours(1);
  Pass(9, a_);
  EXPECT_EQ(Heartbeat(a_), kNone);
  executor_->wall_clock_error = absl::Hours(-1);
  Pass(2, a_);
  EXPECT_EQ(Heartbeat(b_), kUnknownMemberId);
}

TEST_F(GroupTest, AMemberThatOnlyHeartbeatsIsDroppedAfterTheRebalanceTimeout) {
  FormPair();
  Join(b_);
  Pass(59, a_);
  EXPECT_FALSE(b_.joined);
  Pass(2, a_);
  EXPECT_EQ(b_.joined.value().leader, b_.known_id);
  EXPECT_EQ(Heartbeat(a_), kUnknownMemberId);
}

TEST_F(GroupTest, ALeaderThatNeverAssignsDoesNotHoldTheOthersForEver) {
  JoinBoth();
  Sync(b_);
  Pass(61, a_);
  EXPECT_EQ(b_.synced.value().error_code, kRebalanceInProgress);
  Join(b_);
  EXPECT_EQ(b_.joined.value().leader, b_.known_id);
}

TEST_F(GroupTest, LeavingCompletesARebalanceThatWaitedForThatMember) {
  FormPair();
  Join(b_);
  EXPECT_EQ(groups_.Leave({"g", a_.known_id}), kNone);
  EXPECT_EQ(b_.joined.value().members.size(), 1);
  EXPECT_EQ(groups_.Leave({"g", a_.known_id}), kUnknownMemberId);
}

TEST_F(GroupTest, AGroupWithoutMembersCostsNothing) {
  FormPair();
  executor_->Advance(Seconds(11));
  EXPECT_TRUE(groups_.active().empty());
  EXPECT_TRUE(executor_->idle());
}

TEST_F(GroupTest, TheProtocolIsOneThatEveryMemberSupports) {
  a_.protocols = {"sticky", "range"};
  JoinBoth();
  EXPECT_EQ(a_.joined.value().protocol_name, "range");

  Member stranger = {.protocols = {"sticky"}};
  Join(stranger);
  EXPECT_EQ(stranger.joined.value().error_code, kInconsistentGroupProtocol);
  EXPECT_EQ(Heartbeat(a_), kNone);
}

TEST_F(GroupTest, OnlyAMemberOfThePresentGenerationCommits) {
  EXPECT_EQ(group().CheckCommit("", -1), kNone);
  JoinBoth();
  EXPECT_EQ(group().CheckCommit(a_.known_id, a_.generation), kRebalanceInProgress);
  Sync(a_);
  EXPECT_EQ(group().CheckCommit(a_.known_id, a_.generation), kNone);
  EXPECT_EQ(group().CheckCommit(a_.known_id, a_.generation - 1), kIllegalGeneration);
  EXPECT_EQ(group().CheckCommit("", -1), kUnknownMemberId);
  // It commits what it has read before it gives up its partitions.
  Join(b_);
  EXPECT_EQ(group().CheckCommit(a_.known_id, a_.generation), kNone);
}

TEST_F(GroupTest, ABadJoinLeavesNoGroupBehind) {
  const auto error_with = [&](auto change) {
    wire::JoinGroupRequest request = JoinRequest(a_);
    change(request);
    Join(a_, request);
    return a_.joined.value().error_code;
  };
  EXPECT_EQ(error_with([](auto& r) { r.group_id = ""; }), kInvalidGroupId);
  EXPECT_EQ(error_with([](auto& r) { r.session_timeout_ms = -1; }), kInvalidSessionTimeout);
  EXPECT_EQ(error_with([](auto& r) { r.member_id = "old"; }), kUnknownMemberId);
  EXPECT_EQ(error_with([](auto& r) { r.protocols.clear(); }), kInconsistentGroupProtocol);
  EXPECT_EQ(error_with([](auto& r) { r.protocols.resize(33); }), kInvalidRequest);
  EXPECT_TRUE(groups_.active().empty());
}

TEST_F(GroupTest, AFullGroupRefusesAnotherMember) {
  std::deque<Member> members(kGroupMembersMax);
  for (Member& member : members) Join(member);
  Join(a_);
  EXPECT_EQ(a_.joined.value().error_code, kGroupMaxSizeReached);
}

TEST_F(GroupTest, AllGroupsTogetherHoldABoundedNumberOfBytes) {
  const absl::Cord large(std::string(kGroupBytesMax / 2, 'x'));
  wire::JoinGroupRequest request = JoinRequest(a_);
  request.protocols[0].metadata = large;
  Join(a_, request);
  ErrorCode synced = kNone;
  groups_.Sync({"g", a_.generation, a_.known_id, {{a_.known_id, large}}},
               [&](const wire::SyncGroupResponse& response) { synced = response.error_code; });
  EXPECT_EQ(synced, kPolicyViolation);

  request.group_id = "other";
  Join(b_, request);
  EXPECT_EQ(b_.joined.value().error_code, kPolicyViolation);
  groups_.Leave({"g", a_.known_id});
  Join(b_, request);
  EXPECT_EQ(b_.joined.value().error_code, kNone);
}

// Its writes wait until the test lets them land or fail.
class SlowLog final : public disk::KeyedLog {
 public:
  Entries Load() const override { return stored; }
  void Write(std::vector<StateEntry> entries, Callback<void> done) override {
    writes.emplace_back(std::move(entries), std::move(done));
  }

  void Complete(const absl::Status& status = absl::OkStatus()) {
    auto [entries, done] = std::move(writes.front());
    writes.pop_front();
    for (const StateEntry& entry : entries) {
      if (!status.ok()) break;
      stored.erase(entry.key);
      if (entry.value) stored[entry.key] = *entry.value;
    }
    std::move(done)(status);
  }

  Entries stored;
  std::deque<std::pair<std::vector<StateEntry>, Callback<void>>> writes;
};

class SyncTargetTest : public GroupTest {
 protected:
  using Answer = std::optional<absl::StatusOr<std::vector<absl::StatusOr<std::vector<Group>>>>>;

  SyncTargetTest() {
    demo::Await<TopicId>([&](auto done) {
      store_->metadata().CreateTopic({.name = "t", .partition_count = 2}, std::move(done));
    });
    leadership_ = store_->metadata().FindTopic("t")->leadership(0);
  }

  static auto Into(Answer& answer) {
    return [&answer](Answer::value_type result) { answer = std::move(result); };
  }

  void Land(const absl::Status& status = absl::OkStatus()) {
    log_.Complete(status);
    executor_->Advance();
  }

  absl::StatusOr<std::vector<Group>> Commit(GroupCommit commit) {
    Answer answer;
    target_.CommitGroupOffsets({std::move(commit)}, Into(answer));
    Land();
    return answer.value()->at(0);
  }

  // As a restart would find them.
  std::map<TopicPartition, GroupOffset> Durable(const std::string& group) {
    Tables loaded = {store_->metadata(),
                     {executor_, log_},
                     {executor_, log_},
                     {executor_, log_},
                     {executor_, log_}};
    Must(loaded.offsets.Load());
    return loaded.OffsetsOf(group);
  }

  demo::TemporaryDirectory directory_;
  std::unique_ptr<disk::DiskStore> store_ =
      Must(disk::DiskStore::Open({.directory = directory_.path()}));
  Leadership leadership_;
  SlowLog log_;
  Tables tables_ = {store_->metadata(),
                    {executor_, log_},
                    {executor_, log_},
                    {executor_, log_},
                    {executor_, log_}};
  TableSyncTarget target_{*store_, groups_, tables_};
};

TEST_F(SyncTargetTest, FiveThousandGroupsAreOneDurableWrite) {
  GroupCommit commit = {leadership_};
  for (int i = 0; i < 5000; ++i) {
    commit.offsets.push_back({{absl::StrCat("g", i)}, {Offset(i), LeaderEpoch(3), "note"}});
  }
  Answer answer;
  target_.CommitGroupOffsets({commit}, Into(answer));
  executor_->Advance();
  EXPECT_FALSE(answer);
  ASSERT_EQ(log_.writes.size(), 1);
  Land();
  EXPECT_TRUE(answer.value()->at(0).ok());
  EXPECT_EQ(log_.stored.size(), 5000);
  EXPECT_EQ(Durable("g4999").at({"t", 0}), (GroupOffset{Offset(4999), LeaderEpoch(3), "note"}));
}

TEST_F(SyncTargetTest, AQuotaBeyondTheLimitIsNamedAndOneThatIsStoredCanStillChange) {
  const auto user = [](size_t number) {
    return QuotaEntity{.user = {QuotaEntity::Part::Kind::kNamed, absl::StrCat(number)}};
  };
  for (size_t i = 0; i < kQuotasMax; ++i) tables_.quotas.Put({user(i), "request_percentage"}, {1});
  const QuotaEdits edits = {{"request_percentage", 2.5}};
  const absl::Status refused = tables_.AlterQuotas(user(kQuotasMax), edits);
  EXPECT_EQ(ErrorCodeOf(refused), kPolicyViolation);
  EXPECT_TRUE(absl::StrContains(refused.message(), "request_percentage")) << refused;
  EXPECT_EQ(tables_.AlterQuotas(user(0), edits), absl::OkStatus());
}

TEST_F(SyncTargetTest, TheFreeSpaceIsThatOfTheDataDirectorysVolume) {
  const auto bytes =
      demo::Await<int64_t>([&](auto done) { target_.DescribeFreeSpace(std::move(done)); });
  EXPECT_GT(bytes, 0);
  // Others write to that volume meanwhile.
  EXPECT_LE(static_cast<uintmax_t>(bytes), std::filesystem::space(directory_.path()).capacity);
}

TEST_F(SyncTargetTest, AGroupWithMembersIsLeftAlone) {
  const GroupCommit commit = {leadership_, {{{"g"}, {Offset(5)}}, {{"idle"}, {Offset(6)}}}};
  Join(a_);
  EXPECT_EQ(Must(Commit(commit)), std::vector<Group>{{"g"}});
  EXPECT_TRUE(Durable("g").empty());
  EXPECT_EQ(Durable("idle").size(), 1);

  groups_.Leave({"g", a_.known_id});
  EXPECT_TRUE(Must(Commit(commit)).empty());
  EXPECT_EQ(Durable("g").size(), 1);
}

TEST_F(SyncTargetTest, DeletesAndRenewsOnlyInItsPartitionAndWithoutMembers) {
  const GroupOffset at = {Offset(5), LeaderEpoch(1), "note"};
  Must(Commit({leadership_, {{{"g"}, at}, {{"gone"}, at}, {{"kept"}, at}}}));
  Must(tables_.PutOffset({"gone", {"t", 1}}, at));
  Join(a_);
  const GroupCommit commit = {
      .leadership = leadership_,
      .deleted = {{"g"}, {"gone"}, {"never"}, {"kept", Group::Kind::kShare}},
      .renewed = {{"kept"}}};
  EXPECT_EQ(Must(Commit(commit)), std::vector<Group>{{"g"}});
  EXPECT_EQ(Must(Commit({.leadership = leadership_, .renewed = {{"g"}}})).size(), 1);
  EXPECT_EQ(Durable("gone"), (std::map<TopicPartition, GroupOffset>{{{"t", 1}, at}}));
  EXPECT_EQ(Durable("g").at({"t", 0}), at);
  EXPECT_EQ(Durable("kept").at({"t", 0}), at);
}

TEST_F(SyncTargetTest, ListsAPartitionsOffsetsOnceTheyAreDurable) {
  const GroupOffset at = {Offset(5), LeaderEpoch(1), "note"};
  Must(tables_.PutOffset({"g", {"t", 0}}, at));
  Must(tables_.PutOffset({"other", {"t", 1}}, at));
  const Leadership stale = {leadership_.partition, leadership_.topic_id, LeaderEpoch(99)};
  const Leadership of_another_topic = {leadership_.partition, TopicId::FromRandomBits(1, 2)};
  std::vector<Result<std::vector<StoredGroupOffset>>> lists;
  target_.ListGroupOffsets({stale, of_another_topic}, [&](auto answer) { lists = Must(answer); });
  EXPECT_TRUE(lists.empty());
  Land();
  ASSERT_EQ(lists.at(0)->size(), 1);
  EXPECT_EQ(lists[0]->at(0).group, Group{"g"});
  EXPECT_EQ(lists[0]->at(0).position, at);
  EXPECT_FALSE(lists[0]->at(0).aging);
  EXPECT_TRUE(lists.at(1)->empty());
}

TEST_F(SyncTargetTest, NamesEverySettingThatItRefusesOrWouldNotKeep) {
  const Properties fine = {
      {"cleanup.policy", "compact"}, {"compression.type", "producer"},
      {"max.message.bytes", "100"},  {"message.timestamp.type", "LogAppendTime"},
      {"min.insync.replicas", "1"},  {"retention.ms", "5"}};
  const Properties bad = {{"a b", "1"},
                          {"compression.type", "lz4"},
                          {"flush.messages", "1"},
                          {"message.timestamp.after.max.ms", "soon"},
                          {"message.timestamp.type", "Never"},
                          {"min.insync.replicas", "2"},
                          {"vendor.schema.validation", "true"}};
  std::vector<Result<Properties>> named;
  target_.CheckTopics({{"t", 1, fine}, {"new", 3, bad}, {"new", 0, TopicDefaults()}},
                      [&](auto answer) { named = Must(answer); });
  EXPECT_EQ(*named.at(0), Properties{});
  EXPECT_EQ(named.at(1)->size(), bad.size() + 1);
  EXPECT_EQ(named[1]->at(kReplicationFactor), "this broker keeps one replica");
  EXPECT_EQ(*named.at(2), Properties{});
  EXPECT_TRUE(tables_.ConfigsOf("t").empty());
}

TEST_F(SyncTargetTest, ItsResourcesIncludeAGroupThatHasOnlyMembers) {
  for (const int32_t index : {0, 1}) Must(tables_.PutOffset({"idle", {"t", index}}, {Offset(1)}));
  Join(a_);
  LocalResources resources;
  target_.DescribeResources([&](auto answer) { resources = Must(answer); });
  EXPECT_FALSE(resources.open_without_acls);
  EXPECT_EQ(resources.topics, std::vector<std::string>{"t"});
  EXPECT_EQ(resources.groups, (decltype(resources.groups){{"g", {}}, {"idle", {"t"}}}));
}

TEST_F(SyncTargetTest, AnotherLeadershipIsFencedAndAShareGroupIgnored) {
  Leadership other = leadership_;
  other.epoch = other.epoch + 1;
  EXPECT_TRUE(IsFenced(Commit({other, {{{"g"}, {Offset(5)}}}}).status()));
  EXPECT_TRUE(Commit({leadership_, {{{"g", Group::Kind::kShare}, {Offset(5)}}}}).ok());
  EXPECT_TRUE(log_.stored.empty());
}

TEST_F(SyncTargetTest, AClampLowersOnlyWhatIsAboveItEvenInAnActiveGroup) {
  Must(Commit(
      {leadership_,
       {{{"g"}, {Offset(90), LeaderEpoch(7), "of 90"}}, {{"low"}, {Offset(50), {}, "of 50"}}}}));
  Must(tables_.PutOffset({"g", {"t", 1}}, {Offset(90)}));
  Join(a_);
  Answer answer;
  target_.ClampGroupOffsets({{leadership_, {LeaderEpoch(2), Offset(50)}}}, Into(answer));
  Land();
  EXPECT_EQ(Must(answer.value()->at(0)), std::vector<Group>{{"g"}});
  EXPECT_EQ(Durable("g").at({"t", 0}), (GroupOffset{Offset(50), LeaderEpoch(2)}));
  EXPECT_EQ(Durable("g").at({"t", 1}).offset, Offset(90));
  EXPECT_EQ(Durable("low").at({"t", 0}).metadata, "of 50");
}

TEST_F(SyncTargetTest, AClampSucceedsOnlyOnceItIsOnDisk) {
  Must(Commit({leadership_, {{{"g"}, {Offset(90)}}}}));
  const GroupClamp clamp = {leadership_, {LeaderEpoch(0), Offset(50)}};
  Answer first;
  Answer overlapping;
  target_.ClampGroupOffsets({clamp}, Into(first));
  target_.ClampGroupOffsets({clamp}, Into(overlapping));
  Land(absl::UnavailableError("the disk is full"));
  Land();
  EXPECT_TRUE(IsOutcomeUnknown(first.value().status()));
  EXPECT_TRUE(IsOutcomeUnknown(overlapping.value().status()));

  Answer repeated;
  target_.ClampGroupOffsets({clamp}, Into(repeated));
  Land();
  EXPECT_TRUE(repeated.value().ok());
  EXPECT_EQ(Durable("g").at({"t", 0}).offset, Offset(50));
}

TEST_F(SyncTargetTest, ARefusedSettingDoesNotHoldUpTheOthers) {
  absl::Status status;
  target_.AlterTopicConfigs({{.topic = "t", .set = {{"a b", "1"}, {"retention.ms", "2"}}}},
                            [&](const auto& results) { status = results->at(0); });
  Land();
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
  EXPECT_EQ(tables_.ConfigsOf("t"), (Properties{{"retention.ms", "2"}}));
}

TEST_F(SyncTargetTest, ATopicThatIsRecreatedBeforeItsRowsGoInheritsNone) {
  Must(Commit({leadership_, {{{"g"}, {Offset(5)}}}}));
  Must(tables_.AlterConfigs({.topic = "t", .set = {{"retention.ms", "2"}}}));
  demo::Await<void>([&](auto done) { store_->metadata().DeleteTopic("t", std::move(done)); });
  demo::Await<TopicId>([&](auto done) {
    store_->metadata().CreateTopic({.name = "t", .partition_count = 1}, std::move(done));
  });
  tables_.ForgetDeletedTopics([](const absl::Status& /*saved*/) {});
  Land();
  EXPECT_TRUE(Durable("g").empty());
  EXPECT_TRUE(tables_.ConfigsOf("t").empty());
}

TEST_F(SyncTargetTest, RowsKeepTheirStoredFormatAndANewerOneIsRefused) {
  using std::string_literals::operator""s;
  Must(Commit({leadership_, {{{"g"}, {Offset(5), LeaderEpoch(3), "m"}}}}));
  const std::string key = "\0\2g\2t\0\0\0\0\0"s;
  EXPECT_EQ(log_.stored.at(key),
            "\0\0\0\0\0\0\0\0\5\0\0\0\3\2m"s +
                std::string(leadership_.topic_id.bytes.begin(), leadership_.topic_id.bytes.end()) +
                '\0');
  log_.stored.at(key)[0] = 1;
  disk::KeyedLog& log = *Must(store_->OpenKeyedLog("group-offsets"));
  demo::Await<void>([&](auto done) { log.Write({{key, log_.stored.at(key)}}, std::move(done)); });
  EXPECT_EQ(Tables::Open(executor_, *store_).status(),
            UnsupportedError("cannot read keyed/group-offsets: a row has format version 1; this "
                             "kmirror reads up to 0"));
  EXPECT_EQ(log.Load(), log_.stored);
}

}  // namespace
}  // namespace kmirror::broker
