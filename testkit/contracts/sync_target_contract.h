#ifndef KMIRROR_TESTKIT_CONTRACTS_SYNC_TARGET_CONTRACT_H_
#define KMIRROR_TESTKIT_CONTRACTS_SYNC_TARGET_CONTRACT_H_

// A check for each promise in kmirror/sync_target.h.
//
//   KMIRROR_SYNC_TARGET_CONTRACT(MyBroker, MySyncTargetHarness);

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "gtest/gtest.h"
#include "kmirror/sync_target.h"
#include "kmirror/testkit/contracts/harness.h"

namespace kmirror::testkit {

// What the host has. The defaults describe Apache Kafka 4 with an authorizer.
struct SyncTargetFeatures {
  // Where one of these is false, the suite checks that its calls answer as unsupported.
  bool group_offsets = true;   // CommitGroupOffsets() and ClampGroupOffsets().
  bool lists_offsets = true;   // ListGroupOffsets(), and so deleting and renewing.
  bool topic_configs = true;   // DescribeTopicConfigs() and AlterTopicConfigs().
  bool topic_defaults = true;  // DescribeTopicDefaults().
  bool checks_topics = true;   // CheckTopics().
  bool group_configs = true;   // DescribeGroupConfigs() and AlterGroupConfigs().
  bool resources = true;       // DescribeResources().
  bool acls = true;            // DescribeAcls() and AlterAcls().
  bool quotas = true;          // DescribeQuotas() and AlterQuotas().
  bool scram_users = true;     // DescribeScramUsers().
  bool free_space = true;      // DescribeFreeSpace().

  // Without this, the suite checks that the host ignores them.
  bool share_groups = true;
  bool transactional_ids = true;
  // Kafka's `allow.everyone.if.no.acl.found`.
  bool open_without_acls = false;

  // Settings that the host refuses. Leave one of these empty only if it takes any.
  Properties refused_topic_settings = {{"max.message.bytes", "many"},
                                       {"message.timestamp.type", "never"}};
  Properties refused_group_settings = {{"consumer.session.timeout.ms", "soon"},
                                       {"share.auto.offset.reset", "middle"}};
};

// A host with no engine running, and one new topic that has two partitions, no overrides and no
// group offsets. Tests may share one cluster, if each gets a topic of another name.
class SyncTargetHarness : public Harness {
 public:
  virtual SyncTargetFeatures features() const { return {}; }
  virtual int broker_count() const { return 1; }

  // That of the broker that leads both partitions, and its leadership of one.
  virtual SyncTarget& target() = 0;
  virtual Leadership leadership(int32_t partition) = 0;

  // The same broker leads partition 0, in a higher epoch.
  virtual void Reelect() = 0;

  // Every broker loses whatever the host does not promise to keep, and starts again. The same
  // broker leads.
  virtual void Crash() = 0;

  // The next three are for a host with `group_offsets`, and do what a consumer would.

  // What OffsetFetch gives.
  virtual std::optional<GroupOffset> FetchOffset(const std::string& /*group*/,
                                                 int32_t /*partition*/) {
    return std::nullopt;
  }
  // In partition 0, for a group that has no members.
  virtual void CommitOffset(const std::string& /*group*/, Offset /*offset*/) {}
  // The group's only member joins, or leaves. It commits nothing.
  virtual void SetMember(const std::string& /*group*/, bool /*present*/) {}

  // Lets more than half of the offsets' retention pass, but not all of it. False, with nothing
  // done, if they never expire or a test cannot move the host's clock.
  virtual bool AgeOffsets() { return false; }

  // Only for a host with `transactional_ids`: a producer begins to use this one.
  virtual void InitTransactions(const std::string& /*transactional_id*/) {}
};

namespace internal::sync_target_checks {
class Target;
}

class SyncTargetContract : public testing::TestWithParam<HarnessFactory<SyncTargetHarness>> {
 protected:
  SyncTargetContract();
  ~SyncTargetContract() override;

  std::unique_ptr<internal::sync_target_checks::Target> host_;
};

}  // namespace kmirror::testkit

// Runs the suite under `name`. Further arguments go to the constructor of `harness`.
#define KMIRROR_SYNC_TARGET_CONTRACT(name, harness, ...) \
  KMIRROR_INTERNAL_CONTRACT(SyncTargetContract, name, harness, __VA_ARGS__)

#endif  // KMIRROR_TESTKIT_CONTRACTS_SYNC_TARGET_CONTRACT_H_
