// CommitGroupOffsets() and ListGroupOffsets().
#include <string>
#include <vector>

#include "kmirror/testkit/contracts/internal/sync_target/target.h"

namespace kmirror::testkit::internal::sync_target_checks {
namespace {

TEST_P(SyncTargetContract, StoresAnOffsetWithItsEpochAndMetadataWhetherHigherOrLower) {
  const Group group = host_->Consumers("group");
  // The last is a repeat.
  for (const GroupOffset& at : {At(7, 0, "first"), At(int64_t{1} << 40), At(3, 0), At(3, 0)}) {
    if (!host_->CommitIfAble({{group, at}})) return;
    EXPECT_EQ(host_->Fetch(group), Text(at));
  }
  EXPECT_EQ(host_->Fetch(group, 1), "none");
}

TEST_P(SyncTargetContract, AGroupThatHasMembersIsLeftAloneAndNamed) {
  const Group busy = host_->Consumers("busy");
  const Group idle = host_->Consumers("idle");
  if (!host_->CommitIfAble({{busy, At(1)}})) return;
  host_->harness->SetMember(busy.id, true);
  EXPECT_EQ(Must(host_->TryCommit({host_->now(), {{busy, At(5)}, {idle, At(6)}}})), Groups{busy});
  if (host_->Lists()) {
    EXPECT_EQ(Must(host_->TryCommit({.leadership = host_->now(), .deleted = {busy}})),
              Groups{busy});
  }
  EXPECT_EQ(host_->Fetch(busy), "1");
  EXPECT_EQ(host_->Fetch(idle), "6");

  host_->harness->SetMember(busy.id, false);
  host_->CommitIfAble({{busy, At(5)}});
  EXPECT_EQ(host_->Fetch(busy), "5");
}

TEST_P(SyncTargetContract, AShareGroupGetsItsStartOffsetOrIsIgnored) {
  const Group queue{host_->Name("queue"), Group::Kind::kShare};
  const Group group = host_->Consumers("group");
  if (!host_->CommitIfAble({{queue, At(4)}, {group, At(5)}})) return;
  EXPECT_EQ(host_->Fetch(group), "5");
  if (!host_->has.share_groups) {
    EXPECT_EQ(host_->Fetch(queue), "none") << "it was taken for a consumer group";
  }
  if (!host_->Lists()) return;
  Positions expected = {{group, "5"}};
  if (host_->has.share_groups) expected[queue] = "4";
  EXPECT_EQ(host_->List(), expected);
}

TEST_P(SyncTargetContract, AnOffsetThatIsRefusedHoldsUpNoOther) {
  const Group first = host_->Consumers("a");
  const Group odd = host_->Consumers("b");
  const Group last = host_->Consumers("c");
  if (!host_->CommitIfAble({{odd, At(1)}})) return;
  // More than Kafka's protocol can carry.
  const GroupOffset oversized = At(2, 0, std::string(40'000, 'x'));
  const bool taken =
      host_->TryCommit({host_->now(), {{first, At(3)}, {odd, oversized}, {last, At(4)}}}).ok();
  EXPECT_TRUE(host_->Fetch(odd) == (taken ? Text(oversized) : "1"))
      << (taken ? "it was dropped without an error" : "it was refused, and yet stored");
  EXPECT_EQ(host_->Fetch(first), "3");
  EXPECT_EQ(host_->Fetch(last), "4");
}

TEST_P(SyncTargetContract, EachCommitOfManyGetsItsOwnAnswer) {
  const Group group = host_->Consumers("group");
  if (!host_->CommitIfAble({{group, At(1)}})) return;
  const Leadership earlier = host_->now();
  host_->harness->Reelect();
  const auto results = host_->Each<Groups>(
      &SyncTarget::CommitGroupOffsets,
      std::vector<GroupCommit>{{earlier, {{group, At(2)}}}, {host_->now(1), {{group, At(3)}}}});
  EXPECT_TRUE(Fails(results[0], IsFenced));
  EXPECT_TRUE(Succeeds(results[1]));
  EXPECT_EQ(host_->Fetch(group, 0), "1");
  EXPECT_EQ(host_->Fetch(group, 1), "3");
}

TEST_P(SyncTargetContract, FencesEveryWriteOfOffsetsFromAnotherLeadership) {
  const Group group = host_->Consumers("group");
  if (!host_->CommitIfAble({{group, At(9)}})) return;
  const Leadership earlier = host_->now();
  host_->harness->Reelect();
  const Leadership now = host_->now();
  for (const Leadership& other : {earlier,
                                  {now.partition, now.topic_id, now.epoch + 1},
                                  {now.partition, TopicId::FromRandomBits(12, 79), now.epoch},
                                  {{host_->topic, 1000}, now.topic_id, now.epoch}}) {
    ASSERT_TRUE(Fails(host_->TryCommit({other, {{group, At(2)}}}), IsFenced));
    ASSERT_TRUE(Fails(host_->TryCommit({.leadership = other, .deleted = {group}}), IsFenced));
    ASSERT_TRUE(Fails(host_->TryClamp(other, 2, 0), IsFenced));
  }
  EXPECT_EQ(host_->Fetch(group), "9");
}

TEST_P(SyncTargetContract, ListsEveryGroupsOffsetInEachPartitionWhoeverCommittedIt) {
  const Group synced = host_->Consumers("synced");
  const Group local = host_->Consumers("local");
  if (!host_->Lists()) return;
  EXPECT_EQ(host_->List(), Positions{});
  if (!host_->CommitIfAble({{synced, At(7, 0, "note")}})) return;
  host_->CommitIfAble({{synced, At(8)}}, 1);
  host_->harness->CommitOffset(local.id, Offset(0));
  host_->harness->SetMember(local.id, true);

  const Leadership earlier = host_->now();
  host_->harness->Reelect();
  const auto lists = host_->Each<std::vector<StoredGroupOffset>>(
      &SyncTarget::ListGroupOffsets, std::vector{host_->now(1), earlier});
  EXPECT_EQ(Target::PositionsOf(lists[0]), (Positions{{synced, "8"}}));
  EXPECT_EQ(Target::PositionsOf(lists[1]), (Positions{{local, "0"}, {synced, "7@0 note"}}))
      << "the leadership only names the partition";
}

TEST_P(SyncTargetContract, DeletesOneGroupsOffsetInOnePartitionAndMayRepeatThat) {
  const Group gone = host_->Consumers("gone");
  const Group kept = host_->Consumers("kept");
  if (!host_->CommitIfAble({{gone, At(1)}, {kept, At(2)}}) || !host_->Lists()) return;
  host_->CommitIfAble({{gone, At(3)}}, 1);
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_EQ(Must(host_->TryCommit({.leadership = host_->now(), .deleted = {gone}})), Groups{});
    EXPECT_EQ(host_->List(), (Positions{{kept, "2"}}));
  }
  EXPECT_EQ(host_->Fetch(gone), "none");
  EXPECT_EQ(host_->Fetch(gone, 1), "3");
}

TEST_P(SyncTargetContract, ARenewalLeavesAnOffsetAsItIsAtThatMoment) {
  const Group still = host_->Consumers("still");
  const Group moved = host_->Consumers("moved");
  const Group gone = host_->Consumers("gone");
  if (!host_->CommitIfAble({{still, At(7, 0, "note")}, {moved, At(7)}, {gone, At(7)}})) return;
  if (!host_->Lists()) return;
  host_->harness->CommitOffset(moved.id, Offset(0));
  ASSERT_TRUE(Succeeds(host_->TryCommit({.leadership = host_->now(), .deleted = {gone}})));
  EXPECT_EQ(Must(host_->TryCommit({.leadership = host_->now(), .renewed = {still, moved, gone}})),
            Groups{});
  EXPECT_EQ(host_->List(), (Positions{{moved, "0"}, {still, "7@0 note"}}));
}

TEST_P(SyncTargetContract, ACommitOrARenewalBeginsTheRetentionAnew) {
  const Group stored = host_->Consumers("stored");
  const Group renewed = host_->Consumers("renewed");
  const Group left = host_->Consumers("left");
  if (!host_->CommitIfAble({{stored, At(1)}, {renewed, At(2)}, {left, At(3)}})) return;
  if (!host_->Lists()) return;
  const auto aging = [&] {
    Groups groups;
    for (const StoredGroupOffset& offset : Must(host_->TryList(host_->now()))) {
      if (offset.aging) groups.push_back(offset.group);
    }
    return Sorted(groups);
  };
  EXPECT_EQ(aging(), Groups{});
  if (!host_->harness->AgeOffsets()) return;
  EXPECT_EQ(aging(), Sorted({stored, renewed, left}));
  ASSERT_TRUE(Succeeds(host_->TryCommit(
      {.leadership = host_->now(), .offsets = {{stored, At(1)}}, .renewed = {renewed}})));
  EXPECT_EQ(aging(), Groups{left});
}

TEST_P(SyncTargetContract, EveryWriteOfOffsetsSurvivesACrash) {
  const Group stored = host_->Consumers("stored");
  const Group lowered = host_->Consumers("lowered");
  const Group gone = host_->Consumers("gone");
  if (!host_->CommitIfAble({{stored, At(2, 0, "note")}, {lowered, At(9)}, {gone, At(1)}})) return;
  const bool deletes = host_->Lists();
  if (deletes) {
    ASSERT_TRUE(Succeeds(host_->TryCommit({.leadership = host_->now(), .deleted = {gone}})));
  }
  ASSERT_TRUE(Succeeds(host_->TryClamp(host_->now(), 5, 0)));
  host_->harness->Crash();
  EXPECT_EQ(host_->Fetch(stored), "2@0 note");
  EXPECT_EQ(host_->Fetch(lowered), "5@0");
  EXPECT_EQ(host_->Fetch(gone), deletes ? "none" : "1");
}

}  // namespace
}  // namespace kmirror::testkit::internal::sync_target_checks
