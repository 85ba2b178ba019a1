// CommitGroupOffsets() and ListGroupOffsets().
#include <string>
#include <vector>

#include "kmirror/testkit/contracts/internal/sync_target/target.h"

namespace kmirror::testkit::internal::sync_target_checks {
namespace {

SYNC_TARGET_CHECK(StoresAnOffsetWithItsEpochAndMetadataWhetherHigherOrLower) {
  const Group group = host.Consumers("group");
  // The last is a repeat.
  for (const GroupOffset& at : {At(7, 0, "first"), At(int64_t{1} << 40), At(3, 0), At(3, 0)}) {
    if (!host.CommitIfAble({{group, at}})) return;
    EXPECT_EQ(host.Fetch(group), Text(at));
  }
  EXPECT_EQ(host.Fetch(group, 1), "none");
}

SYNC_TARGET_CHECK(AGroupThatHasMembersIsLeftAloneAndNamed) {
  const Group busy = host.Consumers("busy");
  const Group idle = host.Consumers("idle");
  if (!host.CommitIfAble({{busy, At(1)}})) return;
  host.harness->SetMember(busy.id, true);
  EXPECT_EQ(Must(host.TryCommit({host.now(), {{busy, At(5)}, {idle, At(6)}}})), Groups{busy});
  if (host.Lists()) {
    EXPECT_EQ(Must(host.TryCommit({.leadership = host.now(), .deleted = {busy}})), Groups{busy});
  }
  EXPECT_EQ(host.Fetch(busy), "1");
  EXPECT_EQ(host.Fetch(idle), "6");

  host.harness->SetMember(busy.id, false);
  host.CommitIfAble({{busy, At(5)}});
  EXPECT_EQ(host.Fetch(busy), "5");
}

SYNC_TARGET_CHECK(AShareGroupGetsItsStartOffsetOrIsIgnored) {
  const Group queue{host.Name("queue"), Group::Kind::kShare};
  const Group group = host.Consumers("group");
  if (!host.CommitIfAble({{queue, At(4)}, {group, At(5)}})) return;
  EXPECT_EQ(host.Fetch(group), "5");
  if (!host.has.share_groups) {
    EXPECT_EQ(host.Fetch(queue), "none") << "it was taken for a consumer group";
  }
  if (!host.Lists()) return;
  Positions expected = {{group, "5"}};
  if (host.has.share_groups) expected[queue] = "4";
  EXPECT_EQ(host.List(), expected);
}

SYNC_TARGET_CHECK(AnOffsetThatIsRefusedHoldsUpNoOther) {
  const Group first = host.Consumers("a");
  const Group odd = host.Consumers("b");
  const Group last = host.Consumers("c");
  if (!host.CommitIfAble({{odd, At(1)}})) return;
  // More than Kafka's protocol can carry.
  const GroupOffset oversized = At(2, 0, std::string(40'000, 'x'));
  const bool taken =
      host.TryCommit({host.now(), {{first, At(3)}, {odd, oversized}, {last, At(4)}}}).ok();
  EXPECT_TRUE(host.Fetch(odd) == (taken ? Text(oversized) : "1"))
      << (taken ? "it was dropped without an error" : "it was refused, and yet stored");
  EXPECT_EQ(host.Fetch(first), "3");
  EXPECT_EQ(host.Fetch(last), "4");
}

SYNC_TARGET_CHECK(EachCommitOfManyGetsItsOwnAnswer) {
  const Group group = host.Consumers("group");
  if (!host.CommitIfAble({{group, At(1)}})) return;
  const Leadership earlier = host.now();
  host.harness->Reelect();
  const auto results = host.Each<Groups>(
      &SyncTarget::CommitGroupOffsets,
      std::vector<GroupCommit>{{earlier, {{group, At(2)}}}, {host.now(1), {{group, At(3)}}}});
  EXPECT_TRUE(Fails(results[0], IsFenced));
  EXPECT_TRUE(Succeeds(results[1]));
  EXPECT_EQ(host.Fetch(group, 0), "1");
  EXPECT_EQ(host.Fetch(group, 1), "3");
}

SYNC_TARGET_CHECK(FencesEveryWriteOfOffsetsFromAnotherLeadership) {
  const Group group = host.Consumers("group");
  if (!host.CommitIfAble({{group, At(9)}})) return;
  const Leadership earlier = host.now();
  host.harness->Reelect();
  const Leadership now = host.now();
  for (const Leadership& other : {earlier,
                                  {now.partition, now.topic_id, now.epoch + 1},
                                  {now.partition, TopicId::FromRandomBits(12, 79), now.epoch},
                                  {{host.topic, 1000}, now.topic_id, now.epoch}}) {
    ASSERT_TRUE(Fails(host.TryCommit({other, {{group, At(2)}}}), IsFenced));
    ASSERT_TRUE(Fails(host.TryCommit({.leadership = other, .deleted = {group}}), IsFenced));
    ASSERT_TRUE(Fails(host.TryClamp(other, 2, 0), IsFenced));
  }
  EXPECT_EQ(host.Fetch(group), "9");
}

SYNC_TARGET_CHECK(ListsEveryGroupsOffsetInEachPartitionWhoeverCommittedIt) {
  const Group synced = host.Consumers("synced");
  const Group local = host.Consumers("local");
  if (!host.Lists()) return;
  EXPECT_EQ(host.List(), Positions{});
  if (!host.CommitIfAble({{synced, At(7, 0, "note")}})) return;
  host.CommitIfAble({{synced, At(8)}}, 1);
  host.harness->CommitOffset(local.id, Offset(0));
  host.harness->SetMember(local.id, true);

  const Leadership earlier = host.now();
  host.harness->Reelect();
  const auto lists = host.Each<std::vector<StoredGroupOffset>>(&SyncTarget::ListGroupOffsets,
                                                               std::vector{host.now(1), earlier});
  EXPECT_EQ(Target::PositionsOf(lists[0]), (Positions{{synced, "8"}}));
  EXPECT_EQ(Target::PositionsOf(lists[1]), (Positions{{local, "0"}, {synced, "7@0 note"}}))
      << "the leadership only names the partition";
}

SYNC_TARGET_CHECK(DeletesOneGroupsOffsetInOnePartitionAndMayRepeatThat) {
  const Group gone = host.Consumers("gone");
  const Group kept = host.Consumers("kept");
  if (!host.CommitIfAble({{gone, At(1)}, {kept, At(2)}}) || !host.Lists()) return;
  host.CommitIfAble({{gone, At(3)}}, 1);
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_EQ(Must(host.TryCommit({.leadership = host.now(), .deleted = {gone}})), Groups{});
    EXPECT_EQ(host.List(), (Positions{{kept, "2"}}));
  }
  EXPECT_EQ(host.Fetch(gone), "none");
  EXPECT_EQ(host.Fetch(gone, 1), "3");
}

SYNC_TARGET_CHECK(ARenewalLeavesAnOffsetAsItIsAtThatMoment) {
  const Group still = host.Consumers("still");
  const Group moved = host.Consumers("moved");
  const Group gone = host.Consumers("gone");
  if (!host.CommitIfAble({{still, At(7, 0, "note")}, {moved, At(7)}, {gone, At(7)}})) return;
  if (!host.Lists()) return;
  host.harness->CommitOffset(moved.id, Offset(0));
  ASSERT_TRUE(Succeeds(host.TryCommit({.leadership = host.now(), .deleted = {gone}})));
  EXPECT_EQ(Must(host.TryCommit({.leadership = host.now(), .renewed = {still, moved, gone}})),
            Groups{});
  EXPECT_EQ(host.List(), (Positions{{moved, "0"}, {still, "7@0 note"}}));
}

SYNC_TARGET_CHECK(ACommitOrARenewalBeginsTheRetentionAnew) {
  const Group stored = host.Consumers("stored");
  const Group renewed = host.Consumers("renewed");
  const Group left = host.Consumers("left");
  if (!host.CommitIfAble({{stored, At(1)}, {renewed, At(2)}, {left, At(3)}})) return;
  if (!host.Lists()) return;
  const auto aging = [&] {
    Groups groups;
    for (const StoredGroupOffset& offset : Must(host.TryList(host.now()))) {
      if (offset.aging) groups.push_back(offset.group);
    }
    return Sorted(groups);
  };
  EXPECT_EQ(aging(), Groups{});
  if (!host.harness->AgeOffsets()) return;
  EXPECT_EQ(aging(), Sorted({stored, renewed, left}));
  ASSERT_TRUE(Succeeds(host.TryCommit(
      {.leadership = host.now(), .offsets = {{stored, At(1)}}, .renewed = {renewed}})));
  EXPECT_EQ(aging(), Groups{left});
}

SYNC_TARGET_CHECK(EveryWriteOfOffsetsSurvivesACrash) {
  const Group stored = host.Consumers("stored");
  const Group lowered = host.Consumers("lowered");
  const Group gone = host.Consumers("gone");
  if (!host.CommitIfAble({{stored, At(2, 0, "note")}, {lowered, At(9)}, {gone, At(1)}})) return;
  const bool deletes = host.Lists();
  if (deletes) {
    ASSERT_TRUE(Succeeds(host.TryCommit({.leadership = host.now(), .deleted = {gone}})));
  }
  ASSERT_TRUE(Succeeds(host.TryClamp(host.now(), 5, 0)));
  host.harness->Crash();
  EXPECT_EQ(host.Fetch(stored), "2@0 note");
  EXPECT_EQ(host.Fetch(lowered), "5@0");
  EXPECT_EQ(host.Fetch(gone), deletes ? "none" : "1");
}

}  // namespace
}  // namespace kmirror::testkit::internal::sync_target_checks
