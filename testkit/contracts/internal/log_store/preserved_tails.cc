// The copies that Cut() and Preserve() keep.
#include <vector>

#include "kmirror/testkit/contracts/internal/log_store/partition.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

LOG_STORE_CHECK(ACutAndItsPreservedCopySurviveACrash) {
  log.Append(ThreeBatches());
  log.Settle();
  if (!log.CutIfAble(5, Offset(2))) return;
  log.host->Crash();
  EXPECT_EQ(log.Contents(), log.List({ThreeBatches()[0], ThreeBatches()[1]}));
  log.ExpectEpochs({{0, 0}});
  EXPECT_EQ(log.PreservedTails(),
            std::vector<Listing>{log.List({ThreeBatches()[1], ThreeBatches()[2]})});
}

// A host without this still mirrors, but salvage offers a rollback's kept records once too often.
LOG_STORE_CHECK(ATailNamesTheTransactionsThatItsCutKept) {
  log.Append(ThreeBatches());
  log.Settle();
  const std::vector<ProducerId> kept = {ProducerId(7), ProducerId(int64_t{1} << 40)};
  const absl::Status cut = log.TryCut(log.end(), Offset(5), Offset(2), kept);
  ASSERT_EQ(cut.ok(), log.can.cuts_tails && log.can.preserves_tails) << cut;
  if (!cut.ok()) return;
  log.host->Crash();
  const std::vector<PreservedTail> tails = log.ListTails(log.host->store());
  ASSERT_EQ(tails.size(), 1);
  EXPECT_EQ(tails[0].kept_transactions, kept);
}

LOG_STORE_CHECK(APreservedCopyReplacesNoEarlierOne) {
  std::vector<Listing> tails;
  for (const char* value : {"first", "other"}) {
    log.Append({{.value = value}});
    if (!log.CutIfAble(0, Offset(0))) return;
    tails.push_back(log.List({{.value = value}}));
  }
  EXPECT_EQ(log.PreservedTails(), tails);
}

LOG_STORE_CHECK(ATailIsDescribedAndReadByItsBrokerAfterTheLeadershipHasMoved) {
  log.Append(ThreeBatches());
  log.Settle();
  if (!log.CutIfAble(5, Offset(2))) return;
  log.Settle();
  LogStore& holder = log.host->store();
  log.host->FailOver();

  const std::vector<PreservedTail> tails = log.ListTails(holder);
  ASSERT_EQ(tails.size(), 1);
  EXPECT_GE(tails[0].id, 0);
  EXPECT_EQ(tails[0].topic_id, log.host->leadership().topic_id);
  EXPECT_EQ(tails[0].offsets, (OffsetRange{Offset(2), Offset(6)}));
  EXPECT_EQ(tails[0].cut, Offset(5));
  EXPECT_NE(tails[0].location, "");
  EXPECT_EQ(log.List(log.ReadTail(holder, tails[0])),
            log.List({ThreeBatches()[1], ThreeBatches()[2]}));
}

LOG_STORE_CHECK(APurgeDropsOneTailForGood) {
  for (const char* value : {"kept", "purged"}) {
    log.Append({{.value = value}});
    if (!log.CutIfAble(0, Offset(0))) return;
  }
  const std::vector<PreservedTail> tails = log.ListTails(log.host->store());
  ASSERT_EQ(tails.size(), 2);
  ASSERT_TRUE(Succeeds(log.Purge(tails[1])));
  log.host->Crash();

  EXPECT_EQ(log.PreservedTails(), std::vector<Listing>{log.List({{.value = "kept"}})});
  EXPECT_TRUE(Fails(log.Purge(tails[1]), absl::IsNotFound));
  const ReadTailRequest read{tails[1].partition, tails[1].id, 0, 1};
  EXPECT_TRUE(Fails(log.TryReadTail(log.host->store(), read), absl::IsNotFound));
}

LOG_STORE_CHECK(WhatIsSetAsideIsWholeBatchesAndSurvivesACrash) {
  log.Append(ThreeBatches());
  log.Settle();
  log.Trim(1);
  if (!log.PreserveIfAble(1, 3)) return;
  log.host->Crash();

  const std::vector<PreservedTail> tails = log.ListTails(log.store());
  ASSERT_EQ(tails.size(), 1);
  EXPECT_EQ(tails[0].topic_id, log.host->leadership().topic_id);
  EXPECT_EQ(tails[0].offsets, Range(1, 3));
  EXPECT_EQ(tails[0].cut, Offset(3));
  EXPECT_EQ(log.List(log.ReadTail(log.store(), tails[0])),
            log.List({ThreeBatches()[0], ThreeBatches()[1]}));
}

LOG_STORE_CHECK(WhatIsSetAsideStaysAsItIsWhateverBecomesOfTheLog) {
  log.Append(ThreeBatches());
  log.Settle();
  if (!log.PreserveIfAble(2, 5) || !log.PreserveIfAble(0, 6)) return;
  log.Append({{.at = 6, .epoch = 2}});
  if (log.CutIfAble(2)) log.Append({{.at = 2, .value = "other"}});
  log.Settle();
  ASSERT_TRUE(Succeeds(log.Restart(log.end(), 500)));
  EXPECT_EQ(log.PreservedTails(),
            (std::vector<Listing>{log.List({ThreeBatches()[1]}), log.List(ThreeBatches())}));
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
