// The copies that Cut() and Preserve() keep.
#include <vector>

#include "kmirror/testkit/contracts/internal/log_store/partition.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

TEST_P(LogStoreContract, ACutAndItsPreservedCopySurviveACrash) {
  log_->Append(ThreeBatches());
  log_->Settle();
  if (!log_->CutIfAble(5, Offset(2))) return;
  log_->host->Crash();
  EXPECT_EQ(log_->Contents(), log_->List({ThreeBatches()[0], ThreeBatches()[1]}));
  log_->ExpectEpochs({{0, 0}});
  EXPECT_EQ(log_->PreservedTails(),
            std::vector<Listing>{log_->List({ThreeBatches()[1], ThreeBatches()[2]})});
}

// A host without this still mirrors, but salvage offers a rollback's kept records once too often.
TEST_P(LogStoreContract, ATailNamesTheTransactionsThatItsCutKept) {
  log_->Append(ThreeBatches());
  log_->Settle();
  const std::vector<ProducerId> kept = {ProducerId(7), ProducerId(int64_t{1} << 40)};
  const absl::Status cut = log_->TryCut(log_->end(), Offset(5), Offset(2), kept);
  ASSERT_EQ(cut.ok(), log_->can.cuts_tails && log_->can.preserves_tails) << cut;
  if (!cut.ok()) return;
  log_->host->Crash();
  const std::vector<PreservedTail> tails = log_->ListTails(log_->host->store());
  ASSERT_EQ(tails.size(), 1);
  EXPECT_EQ(tails[0].kept_transactions, kept);
}

TEST_P(LogStoreContract, APreservedCopyReplacesNoEarlierOne) {
  std::vector<Listing> tails;
  for (const char* value : {"first", "other"}) {
    log_->Append({{.value = value}});
    if (!log_->CutIfAble(0, Offset(0))) return;
    tails.push_back(log_->List({{.value = value}}));
  }
  EXPECT_EQ(log_->PreservedTails(), tails);
}

TEST_P(LogStoreContract, ATailIsDescribedAndReadByItsBrokerAfterTheLeadershipHasMoved) {
  log_->Append(ThreeBatches());
  log_->Settle();
  if (!log_->CutIfAble(5, Offset(2))) return;
  log_->Settle();
  LogStore& holder = log_->host->store();
  log_->host->FailOver();

  const std::vector<PreservedTail> tails = log_->ListTails(holder);
  ASSERT_EQ(tails.size(), 1);
  EXPECT_GE(tails[0].id, 0);
  EXPECT_EQ(tails[0].topic_id, log_->host->leadership().topic_id);
  EXPECT_EQ(tails[0].offsets, (OffsetRange{Offset(2), Offset(6)}));
  EXPECT_EQ(tails[0].cut, Offset(5));
  EXPECT_NE(tails[0].location, "");
  EXPECT_EQ(log_->List(log_->ReadTail(holder, tails[0])),
            log_->List({ThreeBatches()[1], ThreeBatches()[2]}));
}

TEST_P(LogStoreContract, APurgeDropsOneTailForGood) {
  for (const char* value : {"kept", "purged"}) {
    log_->Append({{.value = value}});
    if (!log_->CutIfAble(0, Offset(0))) return;
  }
  const std::vector<PreservedTail> tails = log_->ListTails(log_->host->store());
  ASSERT_EQ(tails.size(), 2);
  ASSERT_TRUE(Succeeds(log_->Purge(tails[1])));
  log_->host->Crash();

  EXPECT_EQ(log_->PreservedTails(), std::vector<Listing>{log_->List({{.value = "kept"}})});
  EXPECT_TRUE(Fails(log_->Purge(tails[1]), absl::IsNotFound));
  const ReadTailRequest read{tails[1].partition, tails[1].id, 0, 1};
  EXPECT_TRUE(Fails(log_->TryReadTail(log_->host->store(), read), absl::IsNotFound));
}

TEST_P(LogStoreContract, WhatIsSetAsideIsWholeBatchesAndSurvivesACrash) {
  log_->Append(ThreeBatches());
  log_->Settle();
  log_->Trim(1);
  if (!log_->PreserveIfAble(1, 3)) return;
  log_->host->Crash();

  const std::vector<PreservedTail> tails = log_->ListTails(log_->store());
  ASSERT_EQ(tails.size(), 1);
  EXPECT_EQ(tails[0].topic_id, log_->host->leadership().topic_id);
  EXPECT_EQ(tails[0].offsets, Range(1, 3));
  EXPECT_EQ(tails[0].cut, Offset(3));
  EXPECT_EQ(log_->List(log_->ReadTail(log_->store(), tails[0])),
            log_->List({ThreeBatches()[0], ThreeBatches()[1]}));
}

TEST_P(LogStoreContract, WhatIsSetAsideStaysAsItIsWhateverBecomesOfTheLog) {
  log_->Append(ThreeBatches());
  log_->Settle();
  if (!log_->PreserveIfAble(2, 5) || !log_->PreserveIfAble(0, 6)) return;
  log_->Append({{.at = 6, .epoch = 2}});
  if (log_->CutIfAble(2)) log_->Append({{.at = 2, .value = "other"}});
  log_->Settle();
  ASSERT_TRUE(Succeeds(log_->Restart(log_->end(), 500)));
  EXPECT_EQ(log_->PreservedTails(),
            (std::vector<Listing>{log_->List({ThreeBatches()[1]}), log_->List(ThreeBatches())}));
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
