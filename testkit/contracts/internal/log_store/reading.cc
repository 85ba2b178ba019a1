// Describe() and Read().
#include "kmirror/testkit/contracts/internal/log_store/partition.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

TEST_P(LogStoreContract, ANewLogIsEmpty) {
  EXPECT_EQ(log_->range(), Range(0, 0));
  EXPECT_EQ(log_->Describe().committed_end, Offset(0));
  EXPECT_TRUE(log_->Read(Offset(0), kEverything).empty());
  EXPECT_TRUE(log_->OpenTransactions().empty());
  log_->ExpectEpochs({});
}

TEST_P(LogStoreContract, TheHistoryHoldsTheBatchesEpochsAndNotTheLeaders) {
  log_->Append(ThreeBatches());
  log_->ExpectEpochs({{0, 0}, {2, 5}});
  log_->host->Reelect();
  log_->ExpectEpochs({{0, 0}, {2, 5}});
  log_->Append({{.at = 6, .epoch = 3}});
  log_->ExpectEpochs({{0, 0}, {2, 5}, {3, 6}});
}

TEST_P(LogStoreContract, NeverVouchesForALogThatHasHeldABatch) {
  log_->Append(ThreeBatches());
  log_->Settle();
  EXPECT_FALSE(log_->Describe().never_held_batch);
  log_->CutIfAble(0);
  EXPECT_FALSE(log_->Describe().never_held_batch);
  log_->host->Crash();
  EXPECT_FALSE(log_->Describe().never_held_batch);
}

TEST_P(LogStoreContract, AReadBeginsAtTheBatchThatHoldsTheOffset) {
  log_->Append(ThreeBatches());
  for (const Data& batch : ThreeBatches()) {
    for (int i = 0; i < batch.count; ++i) {
      const Listing read = log_->List(log_->Read(Offset(batch.at + i), kEverything));
      ASSERT_FALSE(read.empty());
      EXPECT_EQ(read.front(), log_->List({batch}).front());
    }
  }
  EXPECT_TRUE(log_->Read(Offset(6), kEverything).empty());
}

TEST_P(LogStoreContract, AReadKeepsToItsLimitButBringsOneBatch) {
  log_->Append(ThreeBatches());
  const Listing first = log_->List({ThreeBatches()[0]});
  EXPECT_EQ(log_->List(log_->Read(Offset(0), 1)), first);
  EXPECT_EQ(log_->List(log_->Read(Offset(0), Encode(ThreeBatches()[0]).size() + 30)), first);
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
