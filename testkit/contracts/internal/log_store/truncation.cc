// Cut(), Restart() and Trim().
#include "kmirror/testkit/contracts/internal/log_store/partition.h"
#include "kmirror/wire/internal/control_batch.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

TEST_P(LogStoreContract, ACutDropsTheTailAndItsEpochs) {
  log_->Append(ThreeBatches());
  log_->Settle();
  if (!log_->CutIfAble(2)) return;
  EXPECT_EQ(log_->range(), Range(0, 2));
  EXPECT_LE(log_->Describe().committed_end, Offset(2));
  EXPECT_TRUE(log_->PreservedTails().empty()) << "preserving was waived";
  log_->Append({{.at = 2, .epoch = 1}});
  EXPECT_EQ(log_->Contents(), log_->List({ThreeBatches()[0], {.at = 2, .epoch = 1}}));
  log_->ExpectEpochs({{0, 0}, {1, 2}});
}

TEST_P(LogStoreContract, ACutAtAStartInsideABatchEmptiesTheLog) {
  log_->Append(ThreeBatches());
  log_->Settle();
  log_->Trim(3);
  if (!log_->CutIfAble(3)) return;
  EXPECT_EQ(log_->range(), Range(3, 3));
  EXPECT_EQ(log_->Contents(), Listing{});
  log_->host->Crash();
  EXPECT_EQ(log_->range(), Range(3, 3));
}

TEST_P(LogStoreContract, ACutForgetsTheProducersOfTheTail) {
  const Data kept{.at = 0, .producer = kProducer, .sequence = 0};
  const Data cut{.at = 1, .producer = kProducer, .sequence = 1};
  log_->Append({kept, cut});
  if (!log_->CutIfAble(1)) return;
  log_->SetWritable(true);
  EXPECT_FALSE(log_->Stores(kept)) << "a duplicate of a batch below the cut";
  EXPECT_TRUE(log_->Stores(cut)) << "taken for a duplicate of a batch that was cut";
}

TEST_P(LogStoreContract, ACutLeavesTransactionsAsTheyStoodAtTheNewEnd) {
  absl::Cord batches = Encode({.at = 0, .producer = kProducer, .transactional = true});
  batches.Append(Control(wire::ControlType::kCommit, 1, kProducer));
  batches.Append(Encode({.at = 2, .producer = kProducer + 1, .transactional = true}));
  if (!log_->AppendIfAble(log_->can.transactional_batches, batches)) return;
  if (!log_->CutIfAble(1)) return;
  const Transactions open = log_->OpenTransactions();
  ASSERT_EQ(open.size(), 1);
  EXPECT_EQ(open[0].producer_id, ProducerId(kProducer));
  EXPECT_EQ(open[0].first_offset, Offset(0));
}

TEST_P(LogStoreContract, ARestartDropsEveryBatchEpochAndProducer) {
  const Data batch{.epoch = 2, .producer = kProducer};
  log_->Append({batch});
  ASSERT_TRUE(Succeeds(log_->Restart(Offset(1), 500)));
  EXPECT_EQ(log_->range(), Range(500, 500));
  EXPECT_EQ(log_->Contents(), Listing{});
  log_->ExpectEpochs({});
  log_->SetWritable(true);
  EXPECT_TRUE(log_->Stores(batch));
}

TEST_P(LogStoreContract, ARestartSurvivesACrash) {
  log_->Append(ThreeBatches());
  log_->Settle();
  ASSERT_TRUE(Succeeds(log_->Restart(Offset(6), 500)));
  log_->host->Crash();
  EXPECT_EQ(log_->range(), Range(500, 500));
  EXPECT_EQ(log_->Contents(), Listing{});
}

TEST_P(LogStoreContract, AnEmptyLogRestartsLower) {
  ASSERT_TRUE(Succeeds(log_->Restart(Offset(0), 500)));
  log_->Settle();
  ASSERT_TRUE(Succeeds(log_->Restart(Offset(500), 20)));
  log_->Append({{.at = 20}});
  log_->Settle();
  log_->host->FailOver();
  EXPECT_EQ(log_->range(), Range(20, 21));
}

// As when a partition is copied again.
TEST_P(LogStoreContract, ALogThatWasCutToItsStartRestartsLowerAndTakesTheSameBatchesAgain) {
  log_->Append(ThreeBatches());
  log_->Settle();
  log_->Trim(5);
  if (!log_->CutIfAble(5)) return;
  ASSERT_TRUE(Succeeds(log_->Restart(Offset(5), 0)));
  log_->Settle();
  log_->Append(ThreeBatches());
  log_->Settle();
  for (const auto change : {&LogStoreHarness::FailOver, &LogStoreHarness::Crash}) {
    (*log_->host.*change)();
    EXPECT_EQ(log_->range(), Range(0, 6));
    EXPECT_EQ(log_->Contents(), log_->List(ThreeBatches()));
    log_->ExpectEpochs({{0, 0}, {2, 5}});
  }
}

TEST_P(LogStoreContract, ATrimRaisesTheStartExactlyAndNeverLowersIt) {
  log_->Append(ThreeBatches());
  log_->Settle();
  EXPECT_EQ(log_->Trim(3), Offset(3));
  EXPECT_EQ(log_->Trim(1), Offset(3));
  EXPECT_EQ(log_->range(), Range(3, 6));
  EXPECT_EQ(log_->Contents(), log_->List({ThreeBatches()[1], ThreeBatches()[2]}));
}

TEST_P(LogStoreContract, ATrimThatEmptiesTheLogKeepsItsLastEpoch) {
  log_->Append(ThreeBatches());
  log_->Settle();
  EXPECT_EQ(log_->Trim(6), Offset(6));
  EXPECT_EQ(log_->Contents(), Listing{});
  log_->ExpectEpochs({{2, 6}});
}

TEST_P(LogStoreContract, ATrimStopsAtTheCommittedEnd) {
  log_->Append(ThreeBatches());
  log_->Settle();
  for (const BrokerId follower : log_->host->followers()) log_->host->SetAsleep(follower, true);
  log_->Append({{.at = 6, .epoch = 2}});
  const Offset start = log_->Trim(100);
  EXPECT_GE(start, Offset(6));
  EXPECT_LE(start, log_->Describe().committed_end);
  EXPECT_EQ(log_->range(), (OffsetRange{start, Offset(7)}));
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
