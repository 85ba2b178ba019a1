// Retention and compaction.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/testkit/contracts/internal/log_store/partition.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

TEST_P(LogStoreContract, NoReplicaCleansAMirrorsLogByItself) {
  log_->Append(TwoKeysTwice());
  for (const auto change :
       {&LogStoreHarness::Reelect, &LogStoreHarness::FailOver, &LogStoreHarness::Crash}) {
    log_->Settle();
    log_->Clean();
    (*log_->host.*change)();
    EXPECT_EQ(log_->range(), Range(0, 4));
    EXPECT_EQ(log_->Contents(), log_->List(TwoKeysTwice()));
  }
}

TEST_P(LogStoreContract, CompactionKeepsToWhatIsAllowedAndAHoldTellsHowFarItCame) {
  log_->Append(TwoKeysTwice());
  log_->Settle();
  log_->AllowCompaction(3);
  log_->Clean();
  const std::optional<CleanupExtent> extent = log_->HoldCleanup();
  const Listing all = log_->List(TwoKeysTwice());
  for (const auto change : {&LogStoreHarness::Reelect, &LogStoreHarness::FailOver}) {
    log_->Settle();
    (*log_->host.*change)();
    const Listing left = log_->Contents();
    // Only offset 0 has a successor below 3.
    for (size_t i = 1; i < all.size(); ++i) EXPECT_EQ(std::ranges::count(left, all[i]), 1) << i;
    EXPECT_TRUE(left == all || (extent && extent->compacted_end >= Offset(3)))
        << "offset 0 is gone because of offset 2, and the hold did not say so";
  }
}

TEST_P(LogStoreContract, AHoldAndANewLeadershipEachEndCompaction) {
  int64_t end = 0;
  for (const bool hold : {true, false}) {
    const std::string key = hold ? "a" : "b";
    const std::vector<Data> batches = {{.at = end, .key = key}, {.at = end + 1, .key = key}};
    log_->Append(batches);
    log_->Settle();
    log_->AllowCompaction(end += 2);
    hold ? static_cast<void>(log_->HoldCleanup()) : log_->host->Reelect();
    log_->Settle();
    // A cleaner that runs by itself may have been quicker than that.
    const Listing before = log_->Contents();
    log_->Clean();
    EXPECT_EQ(log_->Contents(), before) << (hold ? "after a hold" : "after an election");
  }
}

TEST_P(LogStoreContract, AHoldGivesTheLogsStartAndNamesTheReplicasThatDoNotAnswer) {
  log_->Append(ThreeBatches());
  log_->Settle();
  EXPECT_EQ(log_->Trim(2), Offset(2));
  const std::optional<CleanupExtent> extent = log_->HoldCleanup();
  if (!extent) return;
  EXPECT_EQ(extent->start, Offset(2));
  EXPECT_EQ(extent->awaited, Brokers{});

  Brokers asleep = log_->host->followers();
  asleep.resize(std::min<size_t>(asleep.size(), 1));
  for (const BrokerId follower : asleep) log_->host->SetAsleep(follower, true);
  EXPECT_EQ(log_->HoldCleanup().value_or(CleanupExtent()).awaited, asleep);
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
