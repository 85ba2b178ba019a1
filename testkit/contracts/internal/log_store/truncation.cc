// Cut(), Restart() and Trim().
#include "kmirror/testkit/contracts/internal/log_store/partition.h"
#include "kmirror/wire/internal/control_batch.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

LOG_STORE_CHECK(ACutDropsTheTailAndItsEpochs) {
  log.Append(ThreeBatches());
  log.Settle();
  if (!log.CutIfAble(2)) return;
  EXPECT_EQ(log.range(), Range(0, 2));
  EXPECT_LE(log.Describe().committed_end, Offset(2));
  EXPECT_TRUE(log.PreservedTails().empty()) << "preserving was waived";
  log.Append({{.at = 2, .epoch = 1}});
  EXPECT_EQ(log.Contents(), log.List({ThreeBatches()[0], {.at = 2, .epoch = 1}}));
  log.ExpectEpochs({{0, 0}, {1, 2}});
}

LOG_STORE_CHECK(ACutAtAStartInsideABatchEmptiesTheLog) {
  log.Append(ThreeBatches());
  log.Settle();
  log.Trim(3);
  if (!log.CutIfAble(3)) return;
  EXPECT_EQ(log.range(), Range(3, 3));
  EXPECT_EQ(log.Contents(), Listing{});
  log.host->Crash();
  EXPECT_EQ(log.range(), Range(3, 3));
}

LOG_STORE_CHECK(ACutForgetsTheProducersOfTheTail) {
  const Data kept{.at = 0, .producer = kProducer, .sequence = 0};
  const Data cut{.at = 1, .producer = kProducer, .sequence = 1};
  log.Append({kept, cut});
  if (!log.CutIfAble(1)) return;
  log.SetWritable(true);
  EXPECT_FALSE(log.Stores(kept)) << "a duplicate of a batch below the cut";
  EXPECT_TRUE(log.Stores(cut)) << "taken for a duplicate of a batch that was cut";
}

LOG_STORE_CHECK(ACutLeavesTransactionsAsTheyStoodAtTheNewEnd) {
  absl::Cord batches = Encode({.at = 0, .producer = kProducer, .transactional = true});
  batches.Append(Control(wire::ControlType::kCommit, 1, kProducer));
  batches.Append(Encode({.at = 2, .producer = kProducer + 1, .transactional = true}));
  if (!log.AppendIfAble(log.can.transactional_batches, batches)) return;
  if (!log.CutIfAble(1)) return;
  const Transactions open = log.OpenTransactions();
  ASSERT_EQ(open.size(), 1);
  EXPECT_EQ(open[0].producer_id, ProducerId(kProducer));
  EXPECT_EQ(open[0].first_offset, Offset(0));
}

LOG_STORE_CHECK(ARestartDropsEveryBatchEpochAndProducer) {
  const Data batch{.epoch = 2, .producer = kProducer};
  log.Append({batch});
  ASSERT_TRUE(Succeeds(log.Restart(Offset(1), 500)));
  EXPECT_EQ(log.range(), Range(500, 500));
  EXPECT_EQ(log.Contents(), Listing{});
  log.ExpectEpochs({});
  log.SetWritable(true);
  EXPECT_TRUE(log.Stores(batch));
}

LOG_STORE_CHECK(ARestartSurvivesACrash) {
  log.Append(ThreeBatches());
  log.Settle();
  ASSERT_TRUE(Succeeds(log.Restart(Offset(6), 500)));
  log.host->Crash();
  EXPECT_EQ(log.range(), Range(500, 500));
  EXPECT_EQ(log.Contents(), Listing{});
}

LOG_STORE_CHECK(AnEmptyLogRestartsLower) {
  ASSERT_TRUE(Succeeds(log.Restart(Offset(0), 500)));
  log.Settle();
  ASSERT_TRUE(Succeeds(log.Restart(Offset(500), 20)));
  log.Append({{.at = 20}});
  log.Settle();
  log.host->FailOver();
  EXPECT_EQ(log.range(), Range(20, 21));
}

// As when a partition is copied again.
LOG_STORE_CHECK(ALogThatWasCutToItsStartRestartsLowerAndTakesTheSameBatchesAgain) {
  log.Append(ThreeBatches());
  log.Settle();
  log.Trim(5);
  if (!log.CutIfAble(5)) return;
  ASSERT_TRUE(Succeeds(log.Restart(Offset(5), 0)));
  log.Settle();
  log.Append(ThreeBatches());
  log.Settle();
  for (const auto change : {&LogStoreHarness::FailOver, &LogStoreHarness::Crash}) {
    (*log.host.*change)();
    EXPECT_EQ(log.range(), Range(0, 6));
    EXPECT_EQ(log.Contents(), log.List(ThreeBatches()));
    log.ExpectEpochs({{0, 0}, {2, 5}});
  }
}

LOG_STORE_CHECK(ATrimRaisesTheStartExactlyAndNeverLowersIt) {
  log.Append(ThreeBatches());
  log.Settle();
  EXPECT_EQ(log.Trim(3), Offset(3));
  EXPECT_EQ(log.Trim(1), Offset(3));
  EXPECT_EQ(log.range(), Range(3, 6));
  EXPECT_EQ(log.Contents(), log.List({ThreeBatches()[1], ThreeBatches()[2]}));
}

LOG_STORE_CHECK(ATrimThatEmptiesTheLogKeepsItsLastEpoch) {
  log.Append(ThreeBatches());
  log.Settle();
  EXPECT_EQ(log.Trim(6), Offset(6));
  EXPECT_EQ(log.Contents(), Listing{});
  log.ExpectEpochs({{2, 6}});
  log.host->Reelect();
  log.ExpectEpochs({{2, 6}});
}

LOG_STORE_CHECK(ATrimDropsOnlyTheEpochsThatEndBelowTheStart) {
  log.Append(ThreeBatches());
  log.Settle();
  log.Trim(3);
  log.ExpectEpochs({{0, 3}, {2, 5}});
  log.Trim(5);
  log.ExpectEpochs({{2, 5}});
}

LOG_STORE_CHECK(ATrimStopsAtTheCommittedEnd) {
  log.Append(ThreeBatches());
  log.Settle();
  for (const BrokerId follower : log.host->followers()) log.host->SetAsleep(follower, true);
  log.Append({{.at = 6, .epoch = 2}});
  const Offset start = log.Trim(100);
  EXPECT_GE(start, Offset(6));
  EXPECT_LE(start, log.Describe().committed_end);
  EXPECT_EQ(log.range(), (OffsetRange{start, Offset(7)}));
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
