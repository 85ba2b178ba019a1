// The model's transaction coordinator acts like Kafka's, and its judge of transactions can fail.
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "kmirror/testkit/world.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"

namespace kmirror::testkit {
namespace {

class TransactionCoordinator : public testing::Test {
 protected:
  void Finish(const TransactionalProducer& producer) {
    ASSERT_TRUE(world_.RunUntil([&] { return producer.idle(); }));
  }

  // Each record's status, producer epoch and count of topics, such as "ongoing/0/1".
  std::string States() const {
    const std::vector<std::string> names = {"empty", "ongoing",   "commit",
                                            "abort", "committed", "aborted"};
    std::string text;
    for (const wire::Record& record : state_log_.log().Records()) {
      const auto value = wire::DecodeVersioned<wire::TransactionLogValue>(*record.value).value();
      absl::StrAppend(&text, text.empty() ? "" : " ", names.at(static_cast<size_t>(value.status)),
                      "/", value.producer_epoch, "/", value.topics.size());
    }
    return text;
  }

  World world_;
  Cluster a_ = world_.AddCluster("a", {.brokers = 2, .mirroring = false});
  Partition debits_ = a_.CreateTopic("debits");
  Partition credits_ = a_.CreateTopic("credits");
  Partition state_log_ = a_.partition("__transaction_state");
};

TEST_F(TransactionCoordinator, LogsEachStepAndMarksEveryListedPartition) {
  EXPECT_FALSE(state_log_.exists());
  const TransactionalProducer teller = a_.StartProducer("teller", TransactionVersion::k1);
  teller.Send(debits_);
  teller.AddPartition(credits_);
  teller.Commit();
  teller.Send(debits_);
  teller.Restart();
  Finish(teller);

  EXPECT_EQ(States(),
            "empty/0/0 ongoing/0/1 ongoing/0/2 commit/0/2 committed/0/0 "
            "ongoing/0/1 abort/1/1 aborted/1/0 empty/2/0");
  EXPECT_EQ(debits_.log().Summary(), "0@0:txn 1@0:commit 2@0:txn 3@0:abort");
  EXPECT_EQ(credits_.log().Summary(), "0@0:commit");
  EXPECT_EQ(a_.TornTransaction(), "");
}

TEST_F(TransactionCoordinator, EndsEachTransactionOfVersion2InANewEpochByItsLeadersClock) {
  a_.broker(1).SkewClock(absl::Seconds(7));
  debits_.Elect(1);
  const TransactionalProducer teller = a_.StartProducer("teller");
  teller.Send(debits_);
  teller.Commit();
  Finish(teller);

  EXPECT_EQ(States(), "empty/0/0 ongoing/0/1 commit/1/1 committed/1/0");
  const wire::BatchHeader marker = debits_.log().headers.back();
  EXPECT_EQ(marker.producer_epoch, 1);
  EXPECT_NEAR(marker.max_timestamp - state_log_.log().headers.back().max_timestamp, 7000, 20);
}

TEST_F(TransactionCoordinator, CompletesAfterTheLastMarkerAndItsSuccessorSendsThemAgain) {
  const TransactionalProducer teller = a_.StartProducer("teller", TransactionVersion::k1);
  teller.DelayMarkers(credits_, absl::Seconds(5));
  teller.Send(debits_);
  teller.Send(credits_);
  teller.Commit();
  world_.RunFor(absl::Seconds(1));
  EXPECT_EQ(States(), "empty/0/0 ongoing/0/1 ongoing/0/2 commit/0/2");
  EXPECT_EQ(a_.TornTransaction(), "a/teller#0 is in debits-0 at 0, but not in credits-0 at 0");

  state_log_.Elect(1);
  Finish(teller);
  EXPECT_EQ(debits_.log().Summary(), "0@0:txn 1@0:commit 2@0:commit");
  EXPECT_EQ(a_.TornTransaction(), "");
}

TEST_F(TransactionCoordinator, WritesOnceThroughAnElection) {
  const TransactionalProducer teller = a_.StartProducer("teller");
  teller.Send(debits_);
  teller.Commit();
  ASSERT_TRUE(world_.RunUntil([&] { return debits_.log().end == Offset(1); }));
  debits_.Elect(1);
  Finish(teller);

  EXPECT_EQ(debits_.log().Summary(), "0@1:txn 1@1:commit");
}

TEST_F(TransactionCoordinator, GivesAGroupItsOffsetAtTheCommit) {
  ASSERT_TRUE(debits_.Produce({.records = 3}).ok());
  debits_.CommitOffset("plain", Offset(1));
  const TransactionalProducer job = a_.StartProducer("job");
  job.SendOffset(debits_, "job", Offset(2), "two");
  Finish(job);
  EXPECT_FALSE(debits_.group_offset("job").has_value());
  job.Commit();
  job.SendOffset(debits_, "job", Offset(3));
  job.Abort();
  Finish(job);

  EXPECT_EQ(debits_.group_offset("job"), (GroupOffset{Offset(2), LeaderEpoch(0), "two"}));
  EXPECT_EQ(a_.partition("__consumer_offsets").log().Summary(),
            "0@0 1@0:txn 2@0:commit 3@0:txn 4@0:abort");
}

TEST_F(TransactionCoordinator, IsJudgedForHolesAndForOffsetsWithoutOutput) {
  const Cluster single = world_.AddCluster("single", {.mirroring = false});
  const Partition first = single.CreateTopic("first");
  const Partition second = single.CreateTopic("second");
  const TransactionalProducer job = single.StartProducer("job");
  job.Send(first);
  job.Commit();
  job.Send(second);
  job.SendOffset(single.CreateTopic("input"), "job", Offset(1));
  job.Commit();
  Finish(job);

  first.LoseTail(Offset(0));
  EXPECT_EQ(single.TornTransaction(),
            "single/job#1 is in second-0 at 0, but single/job#0 is absent");
  second.LoseTail(Offset(0));
  EXPECT_EQ(single.TornTransaction(),
            "group job stands at 1 () in input-0, but its output ends with the commit of -1");
}

}  // namespace
}  // namespace kmirror::testkit
