// AwaitReplicas(), and what the followers hold.
#include <algorithm>
#include <cstddef>

#include "kmirror/testkit/contracts/internal/log_store/partition.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

LOG_STORE_CHECK(AReplicatedLogSurvivesACrashAndAFailover) {
  log.Append(ThreeBatches());
  ASSERT_TRUE(log.Replicated(ReplicaSet::kInSync));
  log.host->Crash();
  EXPECT_EQ(log.Contents(), log.List(ThreeBatches()));
  log.Settle();
  log.host->FailOver();
  EXPECT_EQ(log.Contents(), log.List(ThreeBatches()));
  log.ExpectEpochs({{0, 0}, {2, 5}});
}

LOG_STORE_CHECK(OnlyTheWaitForAllReplicasNamesThoseAsleep) {
  log.Settle();
  Brokers followers = log.host->followers();
  std::ranges::sort(followers);
  for (const BrokerId follower : followers) log.host->SetAsleep(follower, true);
  log.Append(ThreeBatches());
  EXPECT_TRUE(log.Replicated(ReplicaSet::kInSync)) << "min ISR plays no part";
  EXPECT_EQ(log.Awaited(ReplicaSet::kAllAssigned), followers);
  for (const BrokerId follower : followers) log.host->SetAsleep(follower, false);
  EXPECT_TRUE(log.Replicated());
}

LOG_STORE_CHECK(AFollowerThatSleptThroughACutDoesNotCount) {
  log.Append({{.value = "old"}});
  log.Settle();
  const Brokers asleep = log.PutOneFollowerToSleep();
  if (!log.CutIfAble(0)) return;
  EXPECT_TRUE(log.Eventually([&] { return log.Awaited(ReplicaSet::kAllAssigned) == asleep; }));
  for (const BrokerId follower : asleep) log.host->SetAsleep(follower, false);
  log.Settle();
  // The same offset and epoch as before, so a follower that had not cut would see no difference.
  log.Append({{.value = "new"}});
  log.Settle();
  log.host->FailOver();
  EXPECT_EQ(log.Contents(), log.List({{.value = "new"}}));
}

LOG_STORE_CHECK(AFollowerCountsOnlyOnceItHasFetchedFromThisLeadership) {
  log.Append(ThreeBatches());
  log.Settle();
  const Brokers asleep = log.PutOneFollowerToSleep();
  log.host->Reelect();
  EXPECT_TRUE(log.Eventually([&] { return log.Awaited(ReplicaSet::kAllAssigned) == asleep; }));
}

LOG_STORE_CHECK(AWaitForReplicasHoldsUpNoOtherCall) {
  const Brokers asleep = log.PutOneFollowerToSleep();
  log.Append({{.at = 0}});
  const auto wait = log.StartAwaiting(ReplicaSet::kAllAssigned, log.host->patience() * 2);
  EXPECT_EQ(log.Append({{.at = 1}}).end, Offset(2));
  for (const BrokerId follower : asleep) log.host->SetAsleep(follower, false);
  EXPECT_EQ(Must(log.Await(wait)), Brokers{});
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
