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

LOG_STORE_CHECK(NoReplicaCleansAMirrorsLogByItself) {
  log.Append(TwoKeysTwice());
  for (const auto change :
       {&LogStoreHarness::Reelect, &LogStoreHarness::FailOver, &LogStoreHarness::Crash}) {
    log.Settle();
    log.Clean();
    (*log.host.*change)();
    EXPECT_EQ(log.range(), Range(0, 4));
    EXPECT_EQ(log.Contents(), log.List(TwoKeysTwice()));
  }
}

LOG_STORE_CHECK(CompactionKeepsToWhatIsAllowedAndAHoldTellsHowFarItCame) {
  log.Append(TwoKeysTwice());
  log.Settle();
  log.AllowCompaction(3);
  log.Clean();
  const std::optional<CleanupExtent> extent = log.HoldCleanup();
  const Listing all = log.List(TwoKeysTwice());
  for (const auto change : {&LogStoreHarness::Reelect, &LogStoreHarness::FailOver}) {
    log.Settle();
    (*log.host.*change)();
    const Listing left = log.Contents();
    // Only offset 0 has a successor below 3.
    for (size_t i = 1; i < all.size(); ++i) EXPECT_EQ(std::ranges::count(left, all[i]), 1) << i;
    EXPECT_TRUE(left == all || (extent && extent->compacted_end >= Offset(3)))
        << "offset 0 is gone because of offset 2, and the hold did not say so";
  }
}

LOG_STORE_CHECK(AHoldAndANewLeadershipEachEndCompaction) {
  int64_t end = 0;
  for (const bool hold : {true, false}) {
    const std::string key = hold ? "a" : "b";
    const std::vector<Data> batches = {{.at = end, .key = key}, {.at = end + 1, .key = key}};
    log.Append(batches);
    log.Settle();
    log.AllowCompaction(end += 2);
    hold ? static_cast<void>(log.HoldCleanup()) : log.host->Reelect();
    log.Settle();
    // A cleaner that runs by itself may have been quicker than that.
    const Listing before = log.Contents();
    log.Clean();
    EXPECT_EQ(log.Contents(), before) << (hold ? "after a hold" : "after an election");
  }
}

LOG_STORE_CHECK(AHoldGivesTheLogsStartAndNamesTheReplicasThatDoNotAnswer) {
  log.Append(ThreeBatches());
  log.Settle();
  EXPECT_EQ(log.Trim(2), Offset(2));
  const std::optional<CleanupExtent> extent = log.HoldCleanup();
  if (!extent) return;
  EXPECT_EQ(extent->start, Offset(2));
  EXPECT_EQ(extent->awaited, Brokers{});

  const Brokers asleep = log.PutOneFollowerToSleep();
  EXPECT_EQ(log.HoldCleanup().value_or(CleanupExtent()).awaited, asleep);
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
