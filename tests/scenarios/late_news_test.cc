// A stop keeps transactions whole, or says that it could not, when the source was ahead of what the
// mirror knew: it had purged a topic, added a partition, or logged what was never read.
#include <array>
#include <cstdint>
#include <string>

#include "tests/scenarios/bank.h"

namespace kmirror::scenarios {
namespace {

// As in Kafka Streams, each transaction writes to a queue, and reads what the last one wrote.
class Pipeline : public Bank {
 public:
  explicit Pipeline(TransactionVersion version) : Bank({.brokers = 3}, version) {
    a.CreateTopic("queue", {.partitions = 2});
    b.StepClock(a.now() - b.now());
    Begin();
    world.ShapeLink(a, b, {.round_trip = absl::Milliseconds(900)});
  }

  void RunFor(absl::Duration duration) {
    for (const absl::Duration end = world.elapsed() + duration; world.elapsed() < end;) {
      for (int32_t index = 0; index < 2; ++index) {
        const Partition queue = a.partition("queue", index);
        read_[index] = queue.log().end;
        teller.SendOffset(queue, "job", read_[index]);
        teller.Send(queue);
      }
      teller.Send(a.partition("debits"));
      teller.Commit();
      EXPECT_TRUE(Until([&] { return teller.idle(); }));
      world.RunFor(absl::Milliseconds(30 + ++commits_ * 37 % 50));
    }
  }

  void Purge() {
    for (int32_t index = 0; index < 2; ++index)
      a.partition("queue", index).DeleteBefore(read_[index]);
  }

 private:
  std::array<Offset, 2> read_;
  int commits_ = 0;
};

class APurgeThatOvertakesTheMirror : public testing::TestWithParam<TransactionVersion> {};

INSTANTIATE_TEST_SUITE_P(Each, APurgeThatOvertakesTheMirror,
                         testing::Values(TransactionVersion::k1, TransactionVersion::k2));

TEST_P(APurgeThatOvertakesTheMirror, TearsNothingWheneverTheDisasterComes) {
  int passed_the_loss = 0;
  for (int after_ms = 0; after_ms < 10'000; after_ms += 500) {
    SCOPED_TRACE(after_ms);
    Pipeline job(GetParam());
    job.RunFor(absl::Seconds(5));
    job.Purge();
    job.RunFor(absl::Milliseconds(after_ms));
    job.Disaster();

    EXPECT_EQ(job.b.TornTransaction(), "");
    for (int32_t index = 0; index < 2; ++index) {
      const Partition queue = job.b.partition("queue", index);
      EXPECT_GE(Offset(GroupAt(queue, "job")), queue.log().start);
      passed_the_loss += queue.record().lost.empty() ? 0 : 1;
    }
    const std::string doubts = job.Doubts();
    EXPECT_TRUE(doubts.empty() ||
                (GetParam() == TransactionVersion::k1 && Mentions(doubts, "clocks")))
        << doubts;
  }
  EXPECT_GT(passed_the_loss, 4);
}

TEST_F(WholeTransactions, ACommitThatWroteAPartitionThatIsNotYetHereIsTakenBack) {
  Begin({{"sync.interval.ms", "600000"}});
  a.GrowTopic("credits", 2);
  teller.Send(a.partition("credits", 1));
  Transfer(2);
  ASSERT_FALSE(b.partition("credits", 1).exists());
  Disaster();

  ExpectWhole("d1", "c1");
}

TEST(AFailbackThatEndsAtOnce, DoesNotTakeItsOwnOldMarkerForTheSources) {
  Bank bank({.brokers = 3}, TransactionVersion::k1);
  bank.Begin();
  bank.Transfer(2);
  bank.FailOver(bank.mirror);
  const TransactionalProducer twin = bank.b.StartProducer("twin", TransactionVersion::k1);
  ASSERT_EQ(twin.producer_id(), bank.teller.producer_id());
  const Mirror back = bank.a.MirrorOf(bank.b);
  back.Intercept(Withhold({"credits"}));
  ASSERT_TRUE(Ok(back.Create()) && Ok(back.Start()));
  bank.world.RunFor(absl::Seconds(6));
  twin.Send(bank.b.partition("debits"), {.value = "d3"});
  twin.Send(bank.b.partition("credits"), {.value = "c3"});
  twin.Commit();
  bank.Finish(twin);
  ASSERT_EQ(CommittedIn(bank.a, "debits"), "d1 d2 d3");
  bank.b.Crash();
  bank.FailOver(back);

  EXPECT_EQ(CommittedIn(bank.a, "debits"), "d1 d2");
  EXPECT_EQ(CommittedIn(bank.a, "credits"), "c1 c2");
}

TEST_F(WholeTransactions, APurgeIsNotFollowedPastAGroupWhoseTransactionsWereNotSeen) {
  const Partition debits = a.partition("debits");
  Begin();
  Transfer(2);
  debits.DeleteBefore(Offset(2));
  debits.CommitOffset("job", Offset(2));
  world.RunFor(6 * kRollbackMax);
  ASSERT_EQ(b.partition("debits").log().start, Offset(2));
  mirror.Intercept(Withhold({"__consumer_offsets"}));
  teller.SendOffset(debits, "job", Offset(4));
  teller.Commit();
  Finish(teller);
  debits.DeleteBefore(Offset(4));
  world.RunFor(absl::Milliseconds(1500));
  Disaster();

  EXPECT_EQ(ValuesOf(b.partition("debits").Consume("job")), Values{"d2"});
}

TEST_F(WholeTransactions, ATransactionLogThatHasLongNotBeenReadIsNamed) {
  Begin();
  mirror.Intercept(Withhold({"credits", "__transaction_state"}));
  Transfer(2);
  world.RunFor(3 * kRollbackMax);
  Disaster();

  EXPECT_TRUE(Mentions(Doubts(), "__transaction_state-0 was too far behind"));
}

TEST_F(WholeTransactions, ASnapshotOutlivesAChangeOfGroupsAfterTheDisaster) {
  Begin();
  Tear();
  world.RunFor(absl::Seconds(6));
  world.Disconnect(a, b);
  for (int32_t id = 0; id < 3; ++id) b.broker(id).Shutdown();
  b.Restart();
  ASSERT_TRUE(Ok(mirror.Alter({{"groups.exclude", "other"}})));
  world.RunFor(absl::Seconds(2));
  Disaster();

  EXPECT_EQ(b.TornTransaction(), "");
  EXPECT_TRUE(Mentions(Doubts(), "groups.exclude"));
}

TEST_F(WholeTransactions, TheCleanerKeepsTheValueFromBeforeALongTransaction) {
  const Partition balance = a.CreateTopic("balance", {.config = {{"cleanup.policy", "compact"}}});
  teller.Send(balance, {.key = "k", .value = "1"});
  Begin();
  teller.Send(balance, {.key = "k", .value = "2"});
  world.RunFor(6 * kRollbackMax);
  Tear();
  b.partition("balance").Clean();
  Disaster();

  ExpectWhole("d1", "c1");
  EXPECT_EQ(CommittedIn(b, "balance"), "1");
}

}  // namespace
}  // namespace kmirror::scenarios
