// The SyncTarget suite on the test kit's host, on one that supports nothing, and on some that are
// broken on purpose.
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/testkit/contracts/sync_target_contract.h"
#include "kmirror/testkit/world.h"
#include "tests/contracts/defects.h"
#include "tests/contracts/in_world.h"

namespace kmirror::testkit {
namespace {

class MemorySync : public InWorld<SyncTargetHarness> {
 public:
  MemorySync() {
    cluster_.CreateTopic("orders", {.partitions = 2});
    for (const int32_t number : {0, 1}) partition(number).Elect(0);
  }

  SyncTargetFeatures features() const override {
    return {.share_groups = false,
            .transactional_ids = false,
            .open_without_acls = true,
            .refused_topic_settings = {{"flush.ms", "1"}, {"preallocate", "true"}},
            .refused_group_settings = {}};
  }
  int broker_count() const override { return 3; }
  SyncTarget& target() override { return cluster_.broker(0).sync_target(); }
  Leadership leadership(int32_t number) override { return partition(number).leadership(); }
  void Reelect() override { partition(0).Elect(0); }

  void Crash() override {
    cluster_.Crash();
    cluster_.Restart();
    for (const int32_t number : {0, 1}) {
      RunUntil([&] { return partition(number).in_sync().size() == 3; });
      partition(number).Elect(0);
    }
  }

  std::optional<GroupOffset> FetchOffset(const std::string& group, int32_t number) override {
    return partition(number).group_offset(group);
  }
  void CommitOffset(const std::string& group, Offset offset) override {
    partition(0).CommitOffset(group, offset);
  }
  void SetMember(const std::string& group, bool present) override {
    cluster_.SetGroupActive(group, present);
  }
  bool AgeOffsets() override {
    world_.RunFor(kRetention * 0.75);
    return true;
  }

 private:
  static constexpr absl::Duration kRetention = absl::Minutes(1);

  Partition partition(int32_t number) const { return cluster_.partition("orders", number); }

  const Cluster cluster_ =
      world_.AddCluster("host", {.brokers = 3,
                                 .mirroring = false,
                                 .offsets_retention = kRetention,
                                 .open_without_acls = true,
                                 .refused_settings = {"flush.ms", "preallocate"}});
};

KMIRROR_SYNC_TARGET_CONTRACT(Kafka, MemorySync);

// A host that overrides no call.
class BareSync : public MemorySync {
 public:
  SyncTargetFeatures features() const override {
    return {.group_offsets = Defect() == "ForgetsItsGroups",
            .lists_offsets = false,
            .topic_configs = false,
            .topic_defaults = false,
            .checks_topics = false,
            .group_configs = false,
            .resources = false,
            .acls = false,
            .quotas = false,
            .scram_users = false,
            .free_space = false};
  }
  SyncTarget& target() override { return bare_; }

 private:
  SyncTarget bare_;
};

KMIRROR_SYNC_TARGET_CONTRACT(Bare, BareSync);

// A sound host behind a layer that has only group offsets, and the defect of that name, if any.
class LayeredSync : public BareSync, private SyncTarget {
 public:
  SyncTargetFeatures features() const override {
    SyncTargetFeatures has = BareSync::features();
    has.group_offsets = has.lists_offsets = true;
    has.share_groups = false;
    return has;
  }
  SyncTarget& target() override { return *this; }

 private:
  using Groups = std::vector<Group>;

  SyncTarget& sound() { return MemorySync::target(); }  // NOLINT(bugprone-parent-virtual-call)

  void CommitGroupOffsets(std::vector<GroupCommit> commits, BatchCallback<Groups> done) override {
    // No defect: Kafka answers so while a coordinator has yet to learn of a new topic.
    if (!std::exchange(asked_before_, true)) return std::move(done)(OutcomeUnknownError("not yet"));
    for (GroupCommit& commit : commits) {
      if (defect_ == "NeverRenews") commit.renewed.clear();
      for (auto& [group, position] : commit.offsets) {
        if (defect_ == "OverwritesMembers") SetMember(group.id, false);
        if (defect_ == "DropsEpochs") position.leader_epoch = kNoEpoch;
        if (defect_ == "IgnoresKinds") group.kind = Group::Kind::kConsumer;
      }
    }
    sound().CommitGroupOffsets(std::move(commits), std::move(done));
  }

  void ListGroupOffsets(std::vector<Leadership> partitions,
                        BatchCallback<std::vector<StoredGroupOffset>> done) override {
    sound().ListGroupOffsets(std::move(partitions), std::move(done));
  }

  void ClampGroupOffsets(std::vector<GroupClamp> clamps, BatchCallback<Groups> done) override {
    for (GroupClamp& clamp : clamps) {
      if (defect_ == "ClampsUnfenced") clamp.leadership = leadership(0);
      if (defect_ == "ClampsTooHigh") clamp.limit.end = clamp.limit.end + 1;
    }
    sound().ClampGroupOffsets(std::move(clamps), std::move(done));
  }

  const std::string defect_ = Defect();
  bool asked_before_ = false;
};

KMIRROR_SYNC_TARGET_CONTRACT(OnlyGroups, LayeredSync);

TEST(ABrokenSyncTarget, FailsTheCheckOfItsDefect) {
  for (const auto& [defect, check] : std::vector<std::pair<std::string, std::string>>{
           {"NeverRenews", "ACommitOrARenewalBeginsTheRetentionAnew"},
           {"OverwritesMembers", "AGroupThatHasMembersIsLeftAloneAndNamed"},
           {"DropsEpochs", "StoresAnOffsetWithItsEpochAndMetadataWhetherHigherOrLower"},
           {"IgnoresKinds", "AShareGroupGetsItsStartOffsetOrIsIgnored"},
           {"ClampsUnfenced", "FencesEveryWriteOfOffsetsFromAnotherLeadership"},
           {"ClampsTooHigh", "AClampLowersAndNamesOnlyTheGroupsAboveItsLimit"}}) {
    EXPECT_TRUE(CheckFails(defect, "OnlyGroups/SyncTargetContract." + check)) << defect;
  }
}

TEST(ABrokenSyncTarget, ThatHasGroupsAndCannotClampThemFailsTheSuite) {
  EXPECT_TRUE(CheckFails("ForgetsItsGroups",
                         "Bare/SyncTargetContract.AClampOfAPartitionWithoutOffsetsLowersNothing"));
}

}  // namespace
}  // namespace kmirror::testkit
