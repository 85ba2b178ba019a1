// AwaitReplicas(), and what the followers hold.
#include <algorithm>
#include <cstddef>

#include "kmirror/testkit/contracts/internal/log_store/partition.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

TEST_P(LogStoreContract, AReplicatedLogSurvivesACrashAndAFailover) {
  log_->Append(ThreeBatches());
  ASSERT_TRUE(log_->Replicated(ReplicaSet::kInSync));
  log_->host->Crash();
  EXPECT_EQ(log_->Contents(), log_->List(ThreeBatches()));
  log_->Settle();
  log_->host->FailOver();
  EXPECT_EQ(log_->Contents(), log_->List(ThreeBatches()));
  log_->ExpectEpochs({{0, 0}, {2, 5}});
}

TEST_P(LogStoreContract, OnlyTheWaitForAllReplicasNamesThoseAsleep) {
  log_->Settle();
  Brokers followers = log_->host->followers();
  std::ranges::sort(followers);
  for (const BrokerId follower : followers) log_->host->SetAsleep(follower, true);
  log_->Append(ThreeBatches());
  EXPECT_TRUE(log_->Replicated(ReplicaSet::kInSync)) << "min ISR plays no part";
  EXPECT_EQ(log_->Awaited(ReplicaSet::kAllAssigned), followers);
  for (const BrokerId follower : followers) log_->host->SetAsleep(follower, false);
  EXPECT_TRUE(log_->Replicated());
}

TEST_P(LogStoreContract, AFollowerThatSleptThroughACutDoesNotCount) {
  log_->Append({{.value = "old"}});
  log_->Settle();
  Brokers asleep = log_->host->followers();
  asleep.resize(std::min<size_t>(asleep.size(), 1));
  for (const BrokerId follower : asleep) log_->host->SetAsleep(follower, true);
  if (!log_->CutIfAble(0)) return;
  EXPECT_TRUE(log_->Eventually([&] { return log_->Awaited(ReplicaSet::kAllAssigned) == asleep; }));
  for (const BrokerId follower : asleep) log_->host->SetAsleep(follower, false);
  log_->Settle();
  // The same offset and epoch as before, so a follower that had not cut would see no difference.
  log_->Append({{.value = "new"}});
  log_->Settle();
  log_->host->FailOver();
  EXPECT_EQ(log_->Contents(), log_->List({{.value = "new"}}));
}

TEST_P(LogStoreContract, AFollowerCountsOnlyOnceItHasFetchedFromThisLeadership) {
  log_->Append(ThreeBatches());
  log_->Settle();
  Brokers asleep = log_->host->followers();
  asleep.resize(std::min<size_t>(asleep.size(), 1));
  for (const BrokerId follower : asleep) log_->host->SetAsleep(follower, true);
  log_->host->Reelect();
  EXPECT_TRUE(log_->Eventually([&] { return log_->Awaited(ReplicaSet::kAllAssigned) == asleep; }));
}

TEST_P(LogStoreContract, AWaitForReplicasHoldsUpNoOtherCall) {
  const Brokers followers = log_->host->followers();
  if (!followers.empty()) log_->host->SetAsleep(followers[0], true);
  log_->Append({{.at = 0}});
  const auto wait = log_->StartAwaiting(ReplicaSet::kAllAssigned, log_->host->patience() * 2);
  EXPECT_EQ(log_->Append({{.at = 1}}).end, Offset(2));
  if (!followers.empty()) log_->host->SetAsleep(followers[0], false);
  EXPECT_EQ(Must(log_->Await(wait)), Brokers{});
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
