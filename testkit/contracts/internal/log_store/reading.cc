// Describe() and Read().
#include "kmirror/testkit/contracts/internal/log_store/partition.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

LOG_STORE_CHECK(ANewLogIsEmpty) {
  EXPECT_EQ(log.range(), Range(0, 0));
  EXPECT_EQ(log.Describe().committed_end, Offset(0));
  EXPECT_TRUE(log.Read(Offset(0), kEverything).empty());
  EXPECT_TRUE(log.OpenTransactions().empty());
  log.ExpectEpochs({});
}

LOG_STORE_CHECK(TheHistoryHoldsTheBatchesEpochsAndNotTheLeaders) {
  log.Append(ThreeBatches());
  log.ExpectEpochs({{0, 0}, {2, 5}});
  log.host->Reelect();
  log.ExpectEpochs({{0, 0}, {2, 5}});
  log.Append({{.at = 6, .epoch = 3}});
  log.ExpectEpochs({{0, 0}, {2, 5}, {3, 6}});
}

LOG_STORE_CHECK(NeverVouchesForALogThatHasHeldABatch) {
  log.Append(ThreeBatches());
  log.Settle();
  EXPECT_FALSE(log.Describe().never_held_batch);
  log.CutIfAble(0);
  EXPECT_FALSE(log.Describe().never_held_batch);
  log.host->Crash();
  EXPECT_FALSE(log.Describe().never_held_batch);
}

LOG_STORE_CHECK(AReadBeginsAtTheBatchThatHoldsTheOffset) {
  log.Append(ThreeBatches());
  for (const Data& batch : ThreeBatches()) {
    for (int i = 0; i < batch.count; ++i) {
      const Listing read = log.List(log.Read(Offset(batch.at + i), kEverything));
      ASSERT_FALSE(read.empty());
      EXPECT_EQ(read.front(), log.List({batch}).front());
    }
  }
  EXPECT_TRUE(log.Read(Offset(6), kEverything).empty());
}

LOG_STORE_CHECK(AReadKeepsToItsLimitButBringsOneBatch) {
  log.Append(ThreeBatches());
  const Listing first = log.List({ThreeBatches()[0]});
  EXPECT_EQ(log.List(log.Read(Offset(0), 1)), first);
  EXPECT_EQ(log.List(log.Read(Offset(0), Encode(ThreeBatches()[0]).size() + 30)), first);
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
