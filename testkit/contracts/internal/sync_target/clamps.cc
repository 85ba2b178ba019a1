// ClampGroupOffsets().
#include <vector>

#include "kmirror/testkit/contracts/internal/sync_target/target.h"

namespace kmirror::testkit::internal::sync_target_checks {
namespace {

TEST_P(SyncTargetContract, AClampOfAPartitionWithoutOffsetsLowersNothing) {
  const Result<Groups> lowered = host_->TryClamp(host_->now(), 0, 0);
  if (!Target::Able(host_->has.group_offsets, lowered)) return;
  EXPECT_EQ(Must(lowered), Groups{});
}

TEST_P(SyncTargetContract, AClampLowersAndNamesOnlyTheGroupsAboveItsLimit) {
  const Group below = host_->Consumers("below");
  const Group at = host_->Consumers("at");
  const Group above = host_->Consumers("above");
  if (!host_->CommitIfAble(
          {{below, At(4, 0, "kept")}, {at, At(5, 0, "kept")}, {above, At(6, 0, "dropped")}})) {
    return;
  }
  host_->CommitIfAble({{above, At(9)}}, 1);
  EXPECT_EQ(Must(host_->TryClamp(host_->now(), 5, 0)), Groups{above});
  EXPECT_EQ(Must(host_->TryClamp(host_->now(), 5, 0)), Groups{}) << "a repeat";
  EXPECT_EQ(host_->Fetch(below), "4@0 kept");
  EXPECT_EQ(host_->Fetch(at), "5@0 kept");
  EXPECT_EQ(host_->Fetch(above), "5@0");
  EXPECT_EQ(host_->Fetch(above, 1), "9");
}

TEST_P(SyncTargetContract, AClampStoresItsEpochUnlessTheGroupsOwnIsLower) {
  const Group lower = host_->Consumers("lower");
  const Group higher = host_->Consumers("higher");
  const Group unknown = host_->Consumers("unknown");
  for (int epoch = 0; epoch < 3; ++epoch) host_->harness->Reelect();
  if (!host_->CommitIfAble({{lower, At(9, 1)}, {higher, At(9, 3)}, {unknown, At(9)}})) return;
  EXPECT_EQ(Sorted(Must(host_->TryClamp(host_->now(), 5, 2))), Sorted({lower, higher, unknown}));
  EXPECT_EQ(host_->Fetch(lower), "5@1");
  EXPECT_EQ(host_->Fetch(higher), "5@2");
  EXPECT_EQ(host_->Fetch(unknown), "5@2");
}

TEST_P(SyncTargetContract, AClampLowersAGroupThatHasMembersToo) {
  const Group busy = host_->Consumers("busy");
  if (!host_->CommitIfAble({{busy, At(9)}})) return;
  host_->harness->SetMember(busy.id, true);
  EXPECT_EQ(Must(host_->TryClamp(host_->now(), 5, 0)), Groups{busy});
  EXPECT_EQ(host_->Fetch(busy), "5@0");
}

TEST_P(SyncTargetContract, AClampLowersAShareGroupsStartOffset) {
  const Group queue{host_->Name("queue"), Group::Kind::kShare};
  if (!host_->CommitIfAble({{queue, At(9)}})) return;
  EXPECT_EQ(Must(host_->TryClamp(host_->now(), 5, -1)),
            host_->has.share_groups ? Groups{queue} : Groups{});
  if (!host_->has.share_groups || !host_->Lists()) return;
  EXPECT_EQ(host_->List(), (Positions{{queue, "5"}}));
}

TEST_P(SyncTargetContract, EachClampOfManyGetsItsOwnAnswer) {
  const Group group = host_->Consumers("group");
  if (!host_->CommitIfAble({{group, At(9)}})) return;
  host_->CommitIfAble({{group, At(9)}}, 1);
  const auto results =
      host_->Each<Groups>(&SyncTarget::ClampGroupOffsets,
                          std::vector<GroupClamp>{{host_->now(1), {LeaderEpoch(0), Offset(3)}},
                                                  {host_->now(0), {LeaderEpoch(0), Offset(20)}}});
  EXPECT_EQ(Must(results[0]), Groups{group});
  EXPECT_EQ(Must(results[1]), Groups{});
  EXPECT_EQ(host_->Fetch(group, 0), "9");
  EXPECT_EQ(host_->Fetch(group, 1), "3@0");
}

}  // namespace
}  // namespace kmirror::testkit::internal::sync_target_checks
