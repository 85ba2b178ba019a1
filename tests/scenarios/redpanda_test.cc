// What Redpanda does to transactions, as its source code has it. No Redpanda runs here.

#include <memory>
#include <string>

#include "kmirror/wire/internal/batch_layout.h"
#include "tests/mirror_lib/audit_channel.h"
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

using wire::BatchHeader;

struct Habits {
  // Below this its cleaner has cleared the transactional bit of the batches of data.
  Offset cleaned_end{0};
  // And has removed the markers.
  bool removes_markers = false;
  bool writes_null_values = false;
};

std::string AsRedpandaHasIt(BatchHeader batch, const std::string& bytes, const Habits& habits) {
  const bool cleaned = batch.last_offset < habits.cleaned_end;
  if (batch.control() && cleaned && habits.removes_markers) return "";
  if (batch.control() && habits.writes_null_values) {
    wire::Record marker = wire::DecodeBatch(bytes).value().at(0);
    marker.value.reset();
    const std::string bare =
        wire::EncodeBatch({.base_offset = batch.base_offset, .records = {marker}}).value();
    return wire::layout::AssembleBatch(batch, bare.substr(wire::kBatchHeaderBytes));
  }
  if (batch.control() || !cleaned) return bytes;
  batch.attributes &= ~wire::layout::kTransactionalBit;
  return wire::layout::AssembleBatch(batch, bytes.substr(wire::kBatchHeaderBytes));
}

testkit::SourceHooks LikeRedpanda(const Partition& source, std::shared_ptr<const Habits> habits) {
  return ChangeAnswers([=](FetchedPartition& fetched) {
    const auto sent = wire::ScanHeaders(fetched.batches, wire::CrcCheck::kSkip);
    if (sent.empty()) return;
    fetched.batches.Clear();
    LogCopy log = source.log();
    for (const BatchHeader& batch : log.headers) {
      const std::string bytes(log.bytes.Subcord(0, batch.size));
      log.bytes.RemovePrefix(batch.size);
      if (batch.base_offset < sent[0].base_offset) continue;
      fetched.batches.Append(AsRedpandaHasIt(batch, bytes, *habits));
    }
  });
}

class Redpanda : public Scenario {
 protected:
  Redpanda() { mirror.Intercept(LikeRedpanda(a.orders, habits)); }

  void Send() {
    Put(a.orders, {.key = std::to_string(++keys), .producer = producer, .transactional = true});
  }
  void Commit() const { ASSERT_TRUE(Ok(a.orders.CommitTransaction(producer).status())); }
  void Abort() const { ASSERT_TRUE(Ok(a.orders.AbortTransaction(producer).status())); }
  void Clean() const { habits->cleaned_end = a.orders.log().end; }
  void CleanAndRemoveMarkers() {
    Clean();
    habits->removes_markers = true;
    // The checker knows nothing of the batches that the hook rewrites and removes.
    promise_that_may_break = "P1 P6";
  }

  void Pause() {
    ASSERT_TRUE(Ok(mirror.Pause()));
    ASSERT_TRUE(Reaches(b.orders, State::kPaused));
  }

  // The kit knows batches by their CRCs, so it cannot say when a copy of rewritten ones is whole.
  testing::AssertionResult ReadsTheSame() {
    return Until([&] {
      return b.orders.exists() && b.orders.status().value_or(PartitionStatus{}).lag == 0 &&
             b.orders.ReadCommitted() == a.orders.ReadCommitted();
    });
  }

  std::string Verify() {
    return Text(audit::Verify(ChannelTo(world, b.broker(0)), mirror.name(), {"orders", 0}));
  }

  // The copy holds an open transaction. The source commits it, and removes the marker in its time.
  void MissACommit() {
    Send();
    Copy(b, a);
    Pause();
    Commit();
    Put(a.orders, {.key = "plain"});
    world.RunFor(absl::Minutes(2));
    CleanAndRemoveMarkers();
  }

  const Site a =
      AddSource("a", {.mirroring = false},
                {.config = {{"cleanup.policy", "compact"}, {"delete.retention.ms", "60000"}}});
  const Site b = AddSite("b");
  const Mirror mirror = b.MirrorOf(a);
  const std::shared_ptr<Habits> habits = std::make_shared<Habits>();
  const ProducerId producer = a.NewProducerId();
  int keys = 0;
};

TEST_F(Redpanda, AClearedTransactionalBitIsNoDivergence) {
  Send();
  Send();
  Copy(b, a);
  Pause();
  Commit();
  Clean();
  ASSERT_TRUE(Ok(mirror.Resume()));
  ASSERT_TRUE(ReadsTheSame());
  EXPECT_EQ(Verify(), "same 0..3");
  EXPECT_EQ(TimesIn(b.orders, State::kFailed), 0);
  EXPECT_EQ(mirror.count(Event::kCopiedAgain), 0);
}

TEST_F(Redpanda, AStartKeepsTheBatchesWhoseBitWasCleared) {
  Send();
  Commit();
  Send();
  FailOver(Copy(b, a));
  Commit();
  Clean();
  Start(b, a);
  ASSERT_TRUE(ReadsTheSame());
  EXPECT_EQ(b.orders.record().cut.begin, Offset(3));
  EXPECT_EQ(mirror.count(Event::kCopiedAgain), 0);
}

// Kafka refuses a batch without the bit from a producer that has a transaction open.
TEST_F(Redpanda, TheRestOfATransactionGetsItsBitBack) {
  Send();
  Copy(b, a);
  Pause();
  Send();
  Send();
  Commit();
  Put(a.orders, {.key = "plain"});
  Clean();
  ASSERT_TRUE(Ok(mirror.Resume()));
  ASSERT_TRUE(ReadsTheSame());
  EXPECT_EQ(b.orders.log().Summary(), "0@0:txn 1@0:txn 2@0:txn 3@0:commit 4@0");
  EXPECT_EQ(b.orders.log(), a.orders.log());
}

TEST_F(Redpanda, ACopyThatMissedACommitIsMadeAgain) {
  MissACommit();
  ASSERT_TRUE(Ok(mirror.Resume()));
  ASSERT_TRUE(ReadsTheSame());
  EXPECT_EQ(mirror.count(Event::kCopiedAgain), 1);
  EXPECT_EQ(Verify(), "same 0..3");
}

TEST_F(Redpanda, ALaterAbortDoesNotTakeTheRecordsOfAMissedCommit) {
  MissACommit();
  Send();
  Abort();
  ASSERT_TRUE(Ok(mirror.Resume()));
  ASSERT_TRUE(ReadsTheSame());
  EXPECT_EQ(b.orders.ReadCommitted().size(), 2);
}

TEST_F(Redpanda, VerifyFindsAMissedCommitThatBothLogsLack) {
  Send();
  Copy(b, a);
  Wait();
  // Sooner than delete.retention.ms allows, so the mirror has no cause to compare.
  Commit();
  Put(a.orders, {.key = "plain"});
  CleanAndRemoveMarkers();
  Wait();
  EXPECT_EQ(Verify(), "differs at 0: the copy lacks the source's latest record of a key");
}

TEST_F(Redpanda, AMarkerWithoutAValueIsStoredWithOne) {
  habits->writes_null_values = true;
  Send();
  Commit();
  Send();
  Abort();
  Copy(b, a);
  for (const BatchHeader& batch : b.orders.log().headers) {
    EXPECT_EQ(batch.coordinator_epoch, batch.control() ? 0 : -1);
  }
  // The boundary check now compares a marker.
  Pause();
  Send();
  Commit();
  ASSERT_TRUE(Ok(mirror.Resume()));
  ASSERT_TRUE(ReadsTheSame());
  EXPECT_EQ(b.orders.ReadCommitted().size(), 2);
  EXPECT_EQ(Verify(), "same 0..6");
  EXPECT_EQ(TimesIn(b.orders, State::kFailed), 0);
}

}  // namespace
}  // namespace kmirror::scenarios
