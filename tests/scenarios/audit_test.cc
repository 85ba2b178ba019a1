// Dry run, verify and salvage. Requests go to a broker that does not lead, where there is one.

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/mirror_lib/audit_channel.h"
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

using audit::Outcome;

class Audit : public Scenario {
 protected:
  audit::Channel To(const Site& site, int32_t broker = 0) {
    return ChannelTo(world, site.broker(broker));
  }

  absl::StatusOr<audit::Verification> Verify(const Site& site, const Mirror& mirror,
                                             int32_t broker = 0) {
    return audit::Verify(To(site, broker), mirror.name(), {"orders", 0});
  }

  // Checks that it changes nothing, and that the start then does what it says.
  std::string DryRunThenStart(const Site& to, const Site& from, int32_t broker = 0) {
    const Mirror mirror = to.MirrorOf(from);
    Wait();
    const LogCopy before = to.orders.log();
    const int64_t mutations = to.mutations();
    const auto topics = audit::DryRunStart(To(to, broker), StartOf(mirror)).value();
    EXPECT_EQ(to.mutations(), mutations);
    const wire::PlannedPartition& plan = topics.at(0).partitions.at(0);

    EXPECT_TRUE(Ok(mirror.Start()));
    EXPECT_TRUE(CatchesUp(mirror));
    Wait();
    const state::PartitionRecord record = to.orders.record();
    EXPECT_EQ(Text(record.cut), Text(plan.cut));
    EXPECT_EQ(record.lost.empty() ? "-" : Text(record.lost[0]), Text(plan.lost));
    const LogCopy after = to.orders.log();
    EXPECT_EQ(after.start, plan.kept.begin.known() ? plan.kept.begin : plan.copied.begin);
    EXPECT_EQ(after.end, std::max(plan.kept.end, plan.copied.end));
    if (plan.kept.end.known()) {
      EXPECT_EQ(plan.kept.end, plan.cut.begin.known() ? plan.cut.begin : before.end);
    }
    return Text(plan);
  }

  std::vector<audit::SalvagedRecord> ExportAll(const Site& site, int32_t broker = 0) {
    std::vector<audit::SalvagedRecord> all;
    const audit::TailList list = audit::ListTails(To(site, broker)).value();
    for (const wire::DescribedTail& tail : list.tails) {
      for (auto& record : Export(To(site, broker), tail)) all.push_back(std::move(record));
    }
    return all;
  }
};

// The mirror stores, with a valid CRC, what `change` makes of the batch that begins at `offset`.
testkit::SourceHooks Falsify(int64_t offset, std::function<void(wire::Batch&)> change) {
  return ChangeAnswers([=](FetchedPartition& fetched) {
    absl::Cord rest = std::exchange(fetched.batches, {});
    for (const auto& header : wire::ScanHeaders(rest, wire::CrcCheck::kVerify)) {
      std::string bytes(rest.Subcord(0, header.size));
      rest.RemovePrefix(header.size);
      if (header.base_offset == Offset(offset)) {
        wire::Batch batch{.base_offset = header.base_offset,
                          .last_offset = header.last_offset,
                          .leader_epoch = header.leader_epoch,
                          .records = wire::DecodeBatch(bytes).value()};
        change(batch);
        bytes = wire::EncodeBatch(batch).value();
      }
      fetched.batches.Append(bytes);
    }
  });
}

testkit::TopicOptions Compacted() { return {.config = {{"cleanup.policy", "compact"}}}; }

// The dry run.

TEST_F(Audit, ADryRunOfAFirstStartCreatesNothing) {
  const Site a = AddSource("a"), b = AddSite("b", {.brokers = 3});
  PutBatches(a.orders, 10);
  a.orders.DeleteBefore(Offset(4));
  ASSERT_TRUE(Ok(b.MirrorOf(a).Create()));
  EXPECT_TRUE(audit::DryRunStart(To(b), StartOf(b.MirrorOf(a))).value().at(0).created);
  EXPECT_FALSE(b.orders.exists());
  EXPECT_EQ(DryRunThenStart(b, a), "trim - keep - cut - lose - copy 4..10");

  const wire::PlannedTopic again = audit::DryRunStart(To(b), StartOf(b.MirrorOf(a))).value().at(0);
  EXPECT_TRUE(again.running && again.partitions.empty());
}

TEST_F(Audit, ADryRunOfAFailbackLeavesTheTopicWritableAndEveryRecordEndsInTheLogOrTheExport) {
  const Site a = AddSource("a", {.brokers = 3}), b = AddSite("b");
  PutBatches(a.orders, 10);
  FailOver(Copy(b, a));
  PutBatches(a.orders, 3, {.records = 2});
  PutBatches(b.orders, 2);
  std::multiset<std::string> acknowledged;
  for (const std::string& value : ValuesOf(a.orders.log().Records())) acknowledged.insert(value);
  b.orders.DeleteBefore(Offset(2));
  ASSERT_TRUE(Ok(a.MirrorOf(b).Create()));
  ASSERT_TRUE(audit::DryRunStart(To(a), StartOf(a.MirrorOf(b))).ok());
  EXPECT_TRUE(a.orders.writable());
  EXPECT_EQ(DryRunThenStart(a, b, 1), "trim 0..2 keep 2..10 cut 10..16 lose - copy 10..13");

  std::multiset<std::string> found;
  for (const auto& salvaged : ExportAll(a, 2)) found.insert(*salvaged.record.value);
  // Retention on the new source took the first two, which were set aside.
  EXPECT_EQ(found.size(), 8);
  for (const std::string& value : ValuesOf(a.orders.log().Records())) found.insert(value);
  EXPECT_EQ(std::ranges::count_if(acknowledged, [&](auto& v) { return found.contains(v); }), 16);
}

TEST_F(Audit, ADryRunNamesWhatTheSourceDeletedMeanwhile) {
  const Site a = AddSource("a"), b = AddSite("b");
  PutBatches(a.orders, 3);
  FailOver(Copy(b, a));
  PutBatches(a.orders, 7);
  a.orders.DeleteBefore(Offset(8));
  EXPECT_EQ(DryRunThenStart(b, a), "trim 0..3 keep - cut 3..4 lose 3..8 copy 8..10");
}

TEST_F(Audit, ADryRunFollowsTheMirrorsWayOfAligning) {
  const Site a = AddSource("a"), b = AddSite("b"), c = AddSite("c");
  PutBatches(a.orders, 20);
  const Mirror a_to_c = Copy(c, a);
  FailOver(Copy(b, a));
  FailOver(a_to_c);
  ASSERT_TRUE(Ok(c.MirrorOf(b).Create({{"mirror.alignment", "lme"}})));
  const wire::PlannedPartition plan =
      audit::DryRunStart(To(c), StartOf(c.MirrorOf(b))).value()[0].partitions.at(0);
  EXPECT_EQ(Text(plan), "trim - keep 0..20 cut 20..21 lose - copy 0..21");
  EXPECT_TRUE(Mentions(plan.copy_again.value_or(""), "mirror.alignment=lme"));
  ASSERT_TRUE(Ok(c.MirrorOf(b).Alter({{"mirror.alignment", "search"}})));
  EXPECT_EQ(DryRunThenStart(c, b), "trim - keep 0..20 cut 20..21 lose - copy 20..21");
}

TEST_F(Audit, ADryRunOnAHostWithItsOwnEpochsUsesTheStoredOnes) {
  const Site a = AddSource("a"), b = AddSite("b", {.brokers = 3, .kind = HostKind::kRaft});
  PutBatches(a.orders, 5);
  FailOver(Copy(b, a));
  Put(b.orders, {.value = "local"});
  PutBatches(a.orders, 2);
  EXPECT_EQ(DryRunThenStart(b, a, 1), "trim - keep 0..5 cut 5..7 lose - copy 5..7");
  EXPECT_EQ(Text(Verify(b, b.MirrorOf(a), 2)), "same 0..7");
  EXPECT_EQ(ExportAll(b, 1).at(0).record.value, "local");
}

TEST_F(Audit, ADryRunSaysWhereAStartWouldFail) {
  const Site a = AddSource("a"), b = AddSite("b", {.kind = HostKind::kAppendOnly});
  Put(a.orders);
  const Mirror mirror = Copy(b, a);
  ASSERT_TRUE(Ok(a.MirrorOf(b).Create()));
  const auto loop = audit::DryRunStart(To(a), StartOf(a.MirrorOf(b))).value();
  EXPECT_TRUE(Mentions(loop.at(0).error.message.value_or(""), "loop"));

  FailOver(mirror);
  Put(b.orders);
  const auto topics = audit::DryRunStart(To(b), StartOf(mirror)).value();
  EXPECT_TRUE(
      Mentions(Text(topics.at(0).partitions.at(0)), "the destination cannot truncate a log"));
}

// Salvage.

TEST_F(Audit, AStartAfterADrillCutsOnlyTheLocalWritesAndTheyCanBeExported) {
  const Site a = AddSource("a"), b = AddSite("b", {.brokers = 3});
  Put(a.orders);
  const Mirror mirror = Copy(b, a);
  FailOver(mirror);
  const wire::Record written{.offset = Offset(2),
                             .timestamp_ms = 1234,
                             .key = std::string("\0\xff", 2),
                             .headers = {{"h", std::string("\xfe\0", 2)}, {"null", {}}}};
  const wire::Batch batch{.base_offset = Offset(2),
                          .leader_epoch = b.orders.leader_epoch(),
                          .compression = wire::Compression::kZstd,
                          .records = {written}};
  ASSERT_TRUE(Ok(b.orders.ProduceRaw(absl::Cord(wire::EncodeBatch(batch).value()))));
  Copy(b, a);
  const OffsetRange cut = b.orders.record().cut;

  // Neither the leadership, nor the mirror, nor the topic has to be there.
  b.orders.Elect(1);
  FailOver(mirror);
  ASSERT_TRUE(Ok(mirror.Delete()));
  b.DeleteTopic("orders");
  const audit::TailList list = audit::ListTails(To(b, 2)).value();
  const wire::DescribedTail* tail = list.Find({"orders", 0}, cut);
  ASSERT_NE(tail, nullptr);
  EXPECT_EQ(tail->name.broker, BrokerId(0));
  const auto records = Export(To(b, 2), *tail);
  ASSERT_EQ(records.size(), 1);
  EXPECT_EQ(records[0].record, written);
  EXPECT_EQ(records[0].outcome, Outcome::kNone);

  EXPECT_TRUE(Ok(audit::PurgeTail(To(b, 1), tail->name)));
  EXPECT_TRUE(audit::ListTails(To(b, 0)).value().tails.empty());
  EXPECT_TRUE(Mentions(audit::PurgeTail(To(b, 1), tail->name).ToString(), "there is no tail"));
}

TEST_F(Audit, AnExportGivesEachTransactionsOutcomeEvenIfOnlyItsMarkerWasCut) {
  const Site a = AddSource("a"), b = AddSite("b");
  const auto in = [](int64_t producer) {
    return testkit::Write{.producer = ProducerId(producer), .transactional = true};
  };
  Put(a.orders, in(1));
  FailOver(Copy(b, a));
  Put(a.orders, in(2));
  Put(a.orders, in(3));
  ASSERT_TRUE(a.orders.CommitTransaction(ProducerId(1)).ok());
  Put(a.orders, in(1));
  Put(a.orders);
  ASSERT_TRUE(a.orders.AbortTransaction(ProducerId(1)).ok());
  ASSERT_TRUE(a.orders.CommitTransaction(ProducerId(2)).ok());
  Copy(a, b);

  Values told;
  for (const audit::SalvagedRecord& record : ExportAll(a)) {
    constexpr std::array kNames = {"none", "committed", "aborted", "open"};
    told.push_back(absl::StrCat(record.record.offset.value(), " ",
                                kNames.at(static_cast<size_t>(record.outcome)),
                                record.below_cut ? " in the log too" : ""));
  }
  EXPECT_EQ(told,
            (Values{"0 committed in the log too", "1 committed", "2 open", "4 aborted", "5 none"}));
}

TEST_F(Audit, ATailOnABrokerThatIsDownIsNotTakenForNone) {
  const Site a = AddSource("a"), b = AddSite("b", {.brokers = 3});
  Put(a.orders);
  FailOver(Copy(b, a));
  Copy(b, a);
  const wire::DescribedTail tail = audit::ListTails(To(b, 1)).value().tails.at(0);
  b.broker(0).Crash();
  const audit::TailList list = audit::ListTails(To(b, 1)).value();
  EXPECT_TRUE(list.tails.empty());
  EXPECT_EQ(list.unanswered, Values{"a broker is down"});
  EXPECT_TRUE(absl::IsUnavailable(audit::PurgeTail(To(b, 1), tail.name)));
  b.broker(0).Restart();
  EXPECT_TRUE(Ok(audit::PurgeTail(To(b, 1), tail.name)));
}

// Verify.

class AuditOfSource : public Audit, public testing::WithParamInterface<SourceVersion> {};
INSTANTIATE_TEST_SUITE_P(, AuditOfSource,
                         testing::Values(SourceVersion::kKafka21, SourceVersion::kKafka4));

TEST_P(AuditOfSource, VerifyComparesWhatBothLogsRetainWhileMirroringAndAfterAStop) {
  const Site a = AddSource("a", {.version = GetParam(), .mirroring = false});
  const Site b = AddSite("b", {.brokers = 3});
  PutBatches(a.orders, 10, {.records = 3});
  const Mirror mirror = Copy(b, a);
  const audit::Verification whole = Verify(b, mirror, 1).value();
  EXPECT_EQ(whole.verdict, audit::Verdict::kSame);
  EXPECT_EQ(whole.same_records, 30);
  EXPECT_EQ(whole.bytes, b.orders.log().bytes.size());

  b.orders.DeleteBefore(Offset(4));
  EXPECT_TRUE(Mentions(Text(Verify(b, mirror, 2)), "the copy lacks offsets 0-3"));
  a.orders.DeleteBefore(Offset(4));
  EXPECT_EQ(Text(Verify(b, mirror, 2)), "same 4..30");
  FailOver(mirror);
  Put(b.orders);
  PutBatches(a.orders, 5);
  a.orders.DeleteBefore(Offset(10));
  EXPECT_EQ(Text(Verify(b, mirror)), "same 10..30");
  a.orders.DeleteBefore(Offset(32));
  EXPECT_EQ(Text(Verify(b, mirror)), "undecided: the two logs have no offset in common");
}

TEST_P(AuditOfSource, VerifyNamesWhereAnUncleanElectionLeftTheCopyAlone) {
  const Site a = AddSource("a", {.brokers = 2, .version = GetParam()}), b = AddSite("b");
  PutBatches(a.orders, 5);
  Wait();
  a.broker(1).Shutdown();
  PutBatches(a.orders, 3);
  const Mirror mirror = Copy(b, a);
  SwitchLeaderUncleanly(a, 1);
  ASSERT_TRUE(Reaches(b.orders, State::kFailed));
  EXPECT_TRUE(Mentions(Text(Verify(b, mirror)), "differs at 5: the source's log ends here"));
  PutBatches(a.orders, 5);
  Wait();
  EXPECT_TRUE(Mentions(Text(Verify(b, mirror)), "differs at 5: the record's value"));
}

TEST(AuditOfAFalseCopy, VerifyNamesTheChangedRecordThoughItsCrcFits) {
  using Change = void (*)(wire::Batch&);
  const std::vector<std::pair<Change, std::string>> cases = {
      {[](wire::Batch& b) { b.records[1].value = "x"; }, "4: the record's value differs"},
      {[](wire::Batch& b) { b.records[2].key = "x"; }, "5: the record's key differs"},
      {[](wire::Batch& b) { b.records[1].headers = {{"x"}}; }, "4: the record's headers differ"},
      {[](wire::Batch& b) { --b.records[1].timestamp_ms; }, "4: the record's timestamp differs"},
      {[](wire::Batch& b) { b.records.pop_back(); }, "5: the copy lacks the source's"},
      {[](wire::Batch& b) { b.producer_id = ProducerId(9); }, "3: in the copy, the batch has"},
  };
  for (const testkit::TopicOptions& topic : {testkit::TopicOptions(), Compacted()}) {
    for (const auto& [change, expected] : cases) {
      Story s;
      s.promise_that_may_break = "P1";
      const Site a = s.AddSource("a", {}, topic), b = s.AddSite("b");
      for (const std::string key : {"a", "b", "c"}) {
        Put(a.orders, {.keys = {key + "1", key + "2", key + "3"}});
      }
      const Mirror mirror = b.MirrorOf(a);
      mirror.Intercept(Falsify(3, change));
      s.Start(b, a);
      s.Wait();
      mirror.Intercept({});
      const auto result =
          audit::Verify(ChannelTo(s.world, b.broker(0)), mirror.name(), {"orders", 0});
      EXPECT_TRUE(Mentions(Text(result), "differs at " + expected));
    }
  }
}

TEST_F(Audit, VerifyDoesNotTakeAnEmptyAnswerForCompaction) {
  const Site a = AddSource("a"), b = AddSite("b");
  PutBatches(a.orders, 3, {.key = "same"});
  const Mirror mirror = Copy(b, a);
  mirror.Intercept(WithholdFrom(Offset(0)));
  EXPECT_TRUE(Mentions(Verify(b, mirror).status().ToString(), "gives no batch for offset 0"));
}

TEST_F(Audit, VerifyAllowsForCompactionOnEitherSide) {
  const Site a = AddSource("a", {}, Compacted()), b = AddSite("b");
  const testkit::Write aborted{.key = "z", .producer = ProducerId(1), .transactional = true};
  Put(a.orders, {.keys = {"x", "y", "z"}});
  Put(a.orders, aborted);
  ASSERT_TRUE(a.orders.AbortTransaction(ProducerId(1)).ok());
  Put(a.orders, {.key = "x"});
  Put(a.orders, {.key = "y", .tombstone = true});
  Put(a.orders, {.key = "last"});
  const Mirror mirror = Copy(b, a);
  Wait();

  b.orders.Compact({.keep_empty_batches = true});
  const audit::Verification copy_cleaned = Verify(b, mirror).value();
  EXPECT_EQ(Text(absl::StatusOr<audit::Verification>(copy_cleaned)), "same 0..8");
  EXPECT_EQ(copy_cleaned.compacted_records, 3);
  EXPECT_EQ(copy_cleaned.same_records, 5);
  a.orders.Compact({.expire = true});
  EXPECT_EQ(Text(Verify(b, mirror)), "same 0..8");
}

TEST_F(Audit, VerifyNamesTheKeyAndTheTransactionWhoseEndsTheMirrorMissed) {
  // Such a host cannot repair them.
  const Site a = AddSource("a", {}, Compacted()), b = AddSite("b", {.kind = HostKind::kAppendOnly});
  Put(a.orders, {.keys = {"kept", "stale"}});
  Put(a.orders, {.key = "open", .producer = ProducerId(1), .transactional = true});
  const Mirror mirror = Copy(b, a);
  ASSERT_TRUE(Ok(mirror.Pause()));
  ASSERT_TRUE(Reaches(b.orders, State::kPaused));
  Put(a.orders, {.key = "stale", .tombstone = true});
  ASSERT_TRUE(a.orders.AbortTransaction(ProducerId(1)).ok());
  Put(a.orders, {.key = "last"});
  a.orders.Compact({.expire = true});
  a.orders.Compact({.expire = true});
  EXPECT_TRUE(Mentions(Text(Verify(b, mirror)), "undecided: at offset 1 the copy keeps"));

  ASSERT_TRUE(Ok(mirror.Resume()));
  ASSERT_TRUE(Until([&] { return b.orders.log().end == Offset(6); }));
  EXPECT_TRUE(Mentions(Text(Verify(b, mirror)), "differs at 1: the copy keeps a record"));
  for (const Site& site : {a, b}) site.orders.DeleteBefore(Offset(2));
  EXPECT_TRUE(Mentions(Text(Verify(b, mirror)), "differs at 2: a transaction is open in the copy"));
}

TEST_F(Audit, VerifyFailsWhileAPartitionIsBeingCopiedAgain) {
  const Site a = AddSource("a"), b = AddSite("b");
  PutBatches(a.orders, 30, {.value_bytes = 1000});
  const Mirror mirror = Copy(b, a, {{"fetch.max.bytes", "1000"}});
  ASSERT_TRUE(Ok(mirror.Alter({{"mirror.replication.throttled.rate", "1000"}})));
  b.orders.DeleteBefore(Offset(20));
  ASSERT_TRUE(Until([&] { return b.orders.log().end == Offset(2); }));
  EXPECT_TRUE(Mentions(Text(Verify(b, mirror)), "-29, which the source holds"));
  EXPECT_EQ(WaitingFor(b.orders), "it is being copied again");
  ASSERT_TRUE(IsComplete(mirror));
  EXPECT_EQ(Text(Verify(b, mirror)), "same 0..30");
}

TEST_F(Audit, VerifyWaitsForTheRecordThatExplainsACleaning) {
  const Site a = AddSource("a"), b = AddSite("b");
  Put(a.orders, {.keys = {"x", "y"}});
  const Mirror mirror = Copy(b, a);
  ASSERT_TRUE(Ok(mirror.Pause()));
  ASSERT_TRUE(Reaches(b.orders, State::kPaused));
  Put(a.orders, {.key = "x"});
  a.orders.Compact();

  audit::Channel channel = To(b);
  channel.sleep = [&](absl::Duration /*pause*/) {
    EXPECT_TRUE(Ok(mirror.Resume()));
    Wait();
  };
  EXPECT_EQ(Text(audit::Verify(channel, mirror.name(), {"orders", 0})), "same 0..3");
}

TEST_F(Audit, VerifySharesTheRateLimitWithMirroringAndOutlivesALeader) {
  constexpr int64_t kRate = 20'000;
  const Site a = AddSource("a"), b = AddSite("b", {.brokers = 3});
  PutBatches(a.orders, 100, {.value_bytes = 2000});
  const Mirror mirror = Copy(b, a);
  ASSERT_TRUE(Ok(mirror.Alter({{"mirror.replication.throttled.rate", absl::StrCat(kRate)}})));
  PutBatches(a.orders, 1000, {.value_bytes = 2000});

  const absl::Duration began = world.elapsed();
  const int64_t served = mirror.bytes_served();
  std::vector<Offset> progress;
  const auto result = audit::Verify(To(b, 2), mirror.name(), {"orders", 0}, [&](const auto& now) {
    progress.push_back(now.compared.end);
    if (progress.size() == 5) b.orders.Elect(1);
  });
  EXPECT_TRUE(Mentions(Text(result), "same 0..10"));
  EXPECT_GT(progress.size(), 10);
  EXPECT_TRUE(std::ranges::is_sorted(progress));
  EXPECT_GT(b.orders.log().end, Offset(130)) << "mirroring went on";
  EXPECT_LT(mirror.bytes_served() - served,
            1.2 * kRate * absl::ToDoubleSeconds(world.elapsed() - began));
}

}  // namespace
}  // namespace kmirror::scenarios
