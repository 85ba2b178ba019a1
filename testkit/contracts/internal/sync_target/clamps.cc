// ClampGroupOffsets().
#include <vector>

#include "kmirror/testkit/contracts/internal/sync_target/target.h"

namespace kmirror::testkit::internal::sync_target_checks {
namespace {

SYNC_TARGET_CHECK(AClampOfAPartitionWithoutOffsetsLowersNothing) {
  const Result<Groups> lowered = host.TryClamp(host.now(), 0, 0);
  // A host that takes no offsets from a mirror may still have groups of its own.
  if (!Target::Able(host.has.group_offsets || lowered.ok(), lowered)) return;
  EXPECT_EQ(Must(lowered), Groups{});
}

SYNC_TARGET_CHECK(AClampLowersAndNamesOnlyTheGroupsAboveItsLimit) {
  const Group below = host.Consumers("below");
  const Group at = host.Consumers("at");
  const Group above = host.Consumers("above");
  if (!host.CommitIfAble(
          {{below, At(4, 0, "kept")}, {at, At(5, 0, "kept")}, {above, At(6, 0, "dropped")}})) {
    return;
  }
  host.CommitIfAble({{above, At(9)}}, 1);
  EXPECT_EQ(Must(host.TryClamp(host.now(), 5, 0)), Groups{above});
  EXPECT_EQ(Must(host.TryClamp(host.now(), 5, 0)), Groups{}) << "a repeat";
  EXPECT_EQ(host.Fetch(below), "4@0 kept");
  EXPECT_EQ(host.Fetch(at), "5@0 kept");
  EXPECT_EQ(host.Fetch(above), "5@0");
  EXPECT_EQ(host.Fetch(above, 1), "9");
}

SYNC_TARGET_CHECK(AClampStoresItsEpochUnlessTheGroupsOwnIsLower) {
  const Group lower = host.Consumers("lower");
  const Group higher = host.Consumers("higher");
  const Group unknown = host.Consumers("unknown");
  for (int epoch = 0; epoch < 3; ++epoch) host.harness->Reelect();
  if (!host.CommitIfAble({{lower, At(9, 1)}, {higher, At(9, 3)}, {unknown, At(9)}})) return;
  EXPECT_EQ(Sorted(Must(host.TryClamp(host.now(), 5, 2))), Sorted({lower, higher, unknown}));
  EXPECT_EQ(host.Fetch(lower), "5@1");
  EXPECT_EQ(host.Fetch(higher), "5@2");
  EXPECT_EQ(host.Fetch(unknown), "5@2");
}

SYNC_TARGET_CHECK(AClampLowersAGroupThatHasMembersToo) {
  const Group busy = host.Consumers("busy");
  if (!host.CommitIfAble({{busy, At(9)}})) return;
  host.harness->SetMember(busy.id, true);
  EXPECT_EQ(Must(host.TryClamp(host.now(), 5, 0)), Groups{busy});
  EXPECT_EQ(host.Fetch(busy), "5@0");
}

SYNC_TARGET_CHECK(AClampLowersAShareGroupsStartOffset) {
  const Group queue{host.Name("queue"), Group::Kind::kShare};
  if (!host.CommitIfAble({{queue, At(9)}})) return;
  EXPECT_EQ(Must(host.TryClamp(host.now(), 5, -1)),
            host.has.share_groups ? Groups{queue} : Groups{});
  if (!host.has.share_groups || !host.Lists()) return;
  EXPECT_EQ(host.List(), (Positions{{queue, "5"}}));
}

SYNC_TARGET_CHECK(EachClampOfManyGetsItsOwnAnswer) {
  const Group group = host.Consumers("group");
  if (!host.CommitIfAble({{group, At(9)}})) return;
  host.CommitIfAble({{group, At(9)}}, 1);
  const auto results =
      host.Each<Groups>(&SyncTarget::ClampGroupOffsets,
                        std::vector<GroupClamp>{{host.now(1), {LeaderEpoch(0), Offset(3)}},
                                                {host.now(0), {LeaderEpoch(0), Offset(20)}}});
  EXPECT_EQ(Must(results[0]), Groups{group});
  EXPECT_EQ(Must(results[1]), Groups{});
  EXPECT_EQ(host.Fetch(group, 0), "9");
  EXPECT_EQ(host.Fetch(group, 1), "3@0");
}

}  // namespace
}  // namespace kmirror::testkit::internal::sync_target_checks
