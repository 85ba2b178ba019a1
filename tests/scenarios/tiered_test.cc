// Mirror topics and sources that use tiered storage.
#include <algorithm>
#include <cstdint>
#include <set>
#include <string>

#include "absl/strings/str_join.h"
#include "tests/scenarios/bank.h"

namespace kmirror::scenarios {
namespace {

using testkit::TierOptions;

constexpr int64_t kLocalRetention = 400'000;
constexpr size_t kHistoryBatchBytes = 10'000;
constexpr int kHistoryBatches = 10 * kLocalRetention / kHistoryBatchBytes;

ClusterOptions WithTier(int32_t brokers = 1, TierOptions tier = {}) {
  ClusterOptions options{.brokers = brokers, .tier = tier};
  options.capabilities = CapabilitiesOf(HostKind::kKafka);
  options.capabilities->tiers_logs = true;
  return options;
}

Properties Tiered(int64_t local_bytes = kLocalRetention, int64_t segment_bytes = 50'000) {
  return {{"remote.storage.enable", "true"},
          {"local.retention.bytes", absl::StrCat(local_bytes)},
          {"segment.bytes", absl::StrCat(segment_bytes)}};
}

class TieredCopy : public Scenario {
 protected:
  void PutHistory(const testkit::Write& write = {.value_bytes = kHistoryBatchBytes}) {
    PutBatches(a.orders, kHistoryBatches, write);
    Wait();
  }

  // Gives the most that the copy has had on its local disk.
  int64_t CopyAndMeasure() {
    int64_t peak = 0;
    EXPECT_TRUE(Until([&] {
      if (b.orders.exists()) peak = std::max(peak, b.orders.local_bytes());
      return mirror.CaughtUp();
    }));
    return peak;
  }

  // Both clusters then have all their records in their tiers alone.
  void CopyAndUploadAll() {
    a.topic_config("orders") = Tiered(0);
    PutBatches(a.orders, 3);
    Copy(b, a);
    Wait();
    for (const Site& site : {a, b}) {
      site.orders.Upload();
      ASSERT_EQ(site.orders.tier().local_start, Offset(3));
    }
  }

  wire::PlannedTopic DryRun(const Site& to, const Site& from) {
    const Mirror planned = to.MirrorOf(from);
    if (to.catalog().FindMirror(planned.name()) == nullptr) {
      EXPECT_TRUE(Ok(planned.Create()));
    }
    return audit::DryRunStart(ChannelTo(world, to.broker(0)), StartOf(planned)).value().at(0);
  }

  const Site a = AddSource("a", WithTier(), {.config = Tiered()});
  const Site b = AddSite("b", WithTier(3));
  const Mirror mirror = b.MirrorOf(a);
};

// The first copy.

TEST_F(TieredCopy, TenTimesTheLocalRetentionIsCopiedWithinTwiceThatOnDisk) {
  PutHistory();
  ASSERT_LT(a.orders.local_bytes(), 2 * kLocalRetention);
  Start(b, a);
  EXPECT_LE(CopyAndMeasure(), 2 * kLocalRetention);
  EXPECT_EQ(b.topic_config("orders"), Tiered());
  EXPECT_EQ(b.orders.log(), a.orders.log());
}

TEST_F(TieredCopy, SoIsAHistoryOfTransactions) {
  const TransactionalProducer teller = a.StartProducer("teller");
  for (int i = 0; i < kHistoryBatches; ++i) {
    teller.Send(a.orders, {.value_bytes = kHistoryBatchBytes});
    teller.Commit();
    world.RunFor(absl::Seconds(1));
  }
  Start(b, a, {{kRollbackMaxKey, "5000"}});
  EXPECT_LE(CopyAndMeasure(), 2 * kLocalRetention);
}

TEST_F(TieredCopy, SoIsAHistoryThatBeginsWithOneTransaction) {
  const TransactionalProducer teller = a.StartProducer("teller");
  teller.Send(a.orders);
  teller.Commit();
  world.RunFor(absl::Minutes(15));
  PutHistory();
  Start(b, a);
  EXPECT_LE(CopyAndMeasure(), 2 * kLocalRetention);
}

TEST_F(TieredCopy, SoIsTheHistoryOfASourceThatUploadsNoMore) {
  PutHistory();
  a.topic_config("orders")["remote.log.copy.disable"] = "true";
  Copy(b, a);
  EXPECT_EQ(b.topic_config("orders"), Tiered());
}

TEST_F(TieredCopy, ATierThatIsDownHoldsHistoryUpAndIsNamed) {
  PutHistory();
  b.SetTierDown(true);
  Start(b, a);
  Wait();
  EXPECT_LE(b.orders.local_bytes(), 2 * kLocalRetention);
  EXPECT_TRUE(Mentions(WaitingFor(b.orders), "no room, and uploads to the remote tier fail"));
  EXPECT_GT(b.orders.status()->lag, 0);

  b.SetTierDown(false);
  EXPECT_TRUE(IsComplete(mirror));
  Wait();
  EXPECT_EQ(WaitingFor(b.orders), "");
}

TEST_F(TieredCopy, ATierThatIsDownDoesNotHoldUpACopyThatKeepsUp) {
  Copy(b, a);
  b.SetTierDown(true);
  for (int i = 0; i < kHistoryBatches / 2; ++i) {
    Put(a.orders, {.value_bytes = kHistoryBatchBytes});
    world.RunFor(absl::Milliseconds(200));
    ASSERT_EQ(b.orders.log().end, Offset(i + 1));
  }
  EXPECT_TRUE(Mentions(WaitingFor(b.orders), "the tier is down"));
}

TEST_F(TieredCopy, AnOpenTransactionIsNamedAndDoesNotEndTheCopy) {
  const ProducerId producer = a.NewProducerId();
  Put(a.orders, {.producer = producer, .transactional = true});
  PutHistory();
  Copy(b, a);
  Wait();
  EXPECT_TRUE(Mentions(WaitingFor(b.orders), "has a transaction open since offset 0"));

  ASSERT_TRUE(a.orders.CommitTransaction(producer).ok());
  EXPECT_TRUE(
      Until([&] { return b.orders.local_bytes() < 2 * kLocalRetention; }, absl::Minutes(3)));
}

TEST_F(TieredCopy, ASegmentThatIsLargerThanTheLocalRetentionDoesNotEndTheCopy) {
  a.topic_config("orders") = Tiered(kLocalRetention, 3 * kLocalRetention);
  PutHistory();
  Start(b, a);
  EXPECT_LE(CopyAndMeasure(), 8 * kLocalRetention);
}

// Settings.

TEST_F(TieredCopy, ADryRunWarnsOfTheDiskThatAHostWithoutATierNeeds) {
  a.topic_config("orders")["retention.bytes"] = "9000000";
  EXPECT_EQ(DryRun(b, a).warnings, Values{});
  const Site plain = AddSite("plain");
  EXPECT_TRUE(Mentions(absl::StrJoin(DryRun(plain, a).warnings, "\n"),
                       "local disk for the source's whole history, up to retention.bytes=9000000"));
  PutHistory();
  Copy(plain, a);
  EXPECT_FALSE(plain.topic_config("orders").contains("remote.storage.enable"));
}

TEST_F(TieredCopy, TheSyncNeverUndoesACopysTiering) {
  CopyAndUploadAll();
  a.topic_config("orders") = {{"remote.storage.enable", "false"},
                              {"remote.log.delete.on.disable", "true"}};
  Wait();
  EXPECT_EQ(b.topic_config("orders"),
            (Properties{{"remote.storage.enable", "true"}, {"local.retention.bytes", "0"}}));
}

TEST_F(TieredCopy, ACopyThatTheOperatorTiersLaterIsUploaded) {
  a.topic_config("orders") = {};
  PutBatches(a.orders, 3);
  Copy(b, a);
  b.topic_config("orders") = Tiered(0);
  Wait();
  b.orders.Upload();
  EXPECT_EQ(b.orders.tier().local_start, Offset(3));
}

// Failover and failback.

TEST_F(TieredCopy, AFailoverNeedsNoTier) {
  CopyAndUploadAll();
  b.SetTierDown(true);
  a.Crash();
  b.orders.Elect(1);
  FailOver(mirror);
  Put(b.orders);

  b.SetTierDown(false);
  Wait();
  b.orders.Upload();
  ASSERT_EQ(b.orders.tier().local_start, Offset(5));
  b.SetTierDown(true);
  b.orders.Elect(2);
  EXPECT_TRUE(Until([&] { return b.orders.writable(); }));
}

TEST_F(TieredCopy, AStartAfterARehearsalFindsItsRecordsStillLocal) {
  PutHistory();
  Copy(b, a);
  FailOver(mirror);
  PutBatches(b.orders, 10, {.value_bytes = kHistoryBatchBytes});
  b.orders.Elect(1);
  world.RunFor(absl::Minutes(5));
  Copy(b, a);
  EXPECT_EQ(b.orders.log(), a.orders.log());
  EXPECT_EQ(Preserved(b.orders).size(), 1);
}

TEST_F(TieredCopy, AfterAFailoverLocalRetentionStillHolds) {
  Put(a.orders);
  Copy(b, a);
  FailOver(mirror);
  PutBatches(b.orders, kHistoryBatches, {.value_bytes = kHistoryBatchBytes});
  Wait();
  EXPECT_LT(b.orders.local_bytes(), 2 * kLocalRetention);
}

TEST_F(TieredCopy, AnUploadThatOvertakesAStartLosesNothing) {
  Put(a.orders);
  Copy(b, a);
  FailOver(mirror);
  PutBatches(b.orders, kHistoryBatches, {.value_bytes = kHistoryBatchBytes});
  Wait();
  const Offset end = Put(b.orders) + 1;
  b.BeforeMutation([&](int32_t, Mutation mutation) {
    if (mutation == Mutation::kAllowUploads) b.orders.Upload();
    return absl::OkStatus();
  });
  Start(b, a);

  EXPECT_TRUE(FailsForGood(b.orders, "in the remote tier"));
  EXPECT_EQ(b.orders.log().end, end);
}

TEST_F(TieredCopy, AFailbackComparesInTheTierAndTruncatesALocalTail) {
  CopyAndUploadAll();
  world.Disconnect(a, b);
  Put(a.orders, {.value = "stranded"});
  FailOver(mirror);
  Put(b.orders);
  world.Connect(a, b);
  Copy(a, b);
  EXPECT_EQ(a.orders.log(), b.orders.log());
  EXPECT_EQ(Preserved(a.orders), Values{"3@0"});
}

TEST_F(TieredCopy, AFailbackOntoAnUploadedTailLosesNothingAndItsAdviceWorks) {
  CopyAndUploadAll();
  world.Disconnect(a, b);
  Put(a.orders, {.value = "stranded"});
  a.orders.Upload();
  FailOver(mirror);
  world.Connect(a, b);
  const LogCopy before = a.orders.log();

  const std::string advice = "consume what you need of it from offset 3 on, delete it";
  EXPECT_TRUE(
      Mentions(std::string(DryRun(a, b).partitions.at(0).error.status().message()), advice));
  const Mirror failback = Start(a, b);
  EXPECT_TRUE(FailsForGood(a.orders, advice));
  EXPECT_EQ(a.orders.log(), before);

  FailOver(failback);
  EXPECT_EQ(ValuesOf(a.orders.ReadCommitted(Offset(3))), Values{"stranded"});
  a.DeleteTopic("orders");
  Copy(a, b);
  EXPECT_EQ(a.orders.log(), b.orders.log());
}

TEST_F(TieredCopy, AStartTellsATopicWithAnUploadedTailFromAnUnrelatedOne) {
  ClusterOptions own_ids = WithTier();
  own_ids.capabilities->adopts_topic_ids = false;
  const Site first = AddSource("first", own_ids, {.config = Tiered(0)});
  const Site copy = AddSite("copy", own_ids);
  Put(first.orders);
  FailOver(Copy(copy, first));
  Put(first.orders, {.value = "stranded"});
  first.orders.Upload();
  const Site other = AddSource("other", own_ids, {.config = Tiered(0)});
  Put(other.orders, {.value = "unrelated"});
  other.orders.Upload();

  EXPECT_TRUE(Mentions(std::string(DryRun(other, copy).error.status().message()),
                       "shows that it is the source's"));
  Start(first, copy);
  EXPECT_TRUE(FailsForGood(first.orders, "tiered storage cannot be truncated"));
}

TEST_F(TieredCopy, AFailbackDeletesNoUploadedHistoryThatItsOwnRetentionKeeps) {
  CopyAndUploadAll();
  FailOver(mirror);
  Put(b.orders);
  Wait();
  b.orders.DeleteBefore(Offset(2));

  const std::string advice = "delete the records below offset 2";
  EXPECT_TRUE(
      Mentions(std::string(DryRun(a, b).partitions.at(0).error.status().message()), advice));
  const Mirror failback = Start(a, b);
  EXPECT_TRUE(FailsForGood(a.orders, advice));
  EXPECT_EQ(a.orders.log().start, Offset(0));

  FailOver(failback);
  a.orders.DeleteBefore(Offset(2));
  Copy(a, b);
}

TEST_F(TieredCopy, NorDoesAStartWhoseSourceHasDeletedAllThatWasCopied) {
  CopyAndUploadAll();
  FailOver(mirror);
  a.orders.DeleteBefore(a.orders.log().end);

  Start(b, a);
  EXPECT_TRUE(FailsForGood(b.orders, "in the remote tier"));
  EXPECT_EQ(b.orders.log().start, Offset(0));
}

TEST_F(TieredCopy, AFailbackDoesNotShortenTheRetentionThatKeepsIt) {
  CopyAndUploadAll();
  FailOver(mirror);
  b.topic_config("orders")["retention.ms"] = "1000";
  Wait();
  b.orders.DeleteBefore(Offset(2));

  const Mirror failback = Start(a, b);
  EXPECT_TRUE(FailsForGood(a.orders, "the source no longer has"));
  Wait();
  EXPECT_FALSE(a.topic_config("orders").contains("retention.ms"));

  FailOver(failback);
  a.orders.DeleteBefore(b.orders.log().start);
  Copy(a, b);
  EXPECT_TRUE(Until([&] { return a.topic_config("orders").contains("retention.ms"); }));
}

TEST_F(TieredCopy, AFailbackIsNotMisledByASizeThatNeitherLogHasReached) {
  CopyAndUploadAll();
  FailOver(mirror);
  for (const Site& site : {a, b}) site.topic_config("orders")["retention.bytes"] = "1000000";
  b.orders.DeleteBefore(Offset(2));
  Start(a, b);
  EXPECT_TRUE(FailsForGood(a.orders, "the source no longer has"));
}

TEST_F(TieredCopy, AFailbackFollowsASizeThatTheSourceHasReached) {
  a.topic_config("orders") = Tiered(0);
  PutBatches(a.orders, 10, {.value_bytes = kHistoryBatchBytes});
  Copy(b, a);
  a.orders.Upload();
  FailOver(mirror);
  for (const Site& site : {a, b}) site.topic_config("orders")["retention.bytes"] = "100000";
  PutBatches(b.orders, 3, {.value_bytes = kHistoryBatchBytes});
  b.orders.DeleteBefore(Offset(3));
  Copy(a, b);
  EXPECT_TRUE(Until([&] { return a.orders.log().start == Offset(3); }));
}

TEST_F(TieredCopy, ANewLeaderDoesNotWaitForSettingsThatTheSourceRefuses) {
  a.DenyDescribeConfigs(true);
  Put(a.orders);
  Copy(b, a);
  b.orders.Elect(1);
  Put(a.orders);
  EXPECT_TRUE(Until([&] { return b.orders.log().end == Offset(2); }, absl::Seconds(3)));
}

TEST_F(TieredCopy, UploadsBeginAsSoonAsLateSettingsHaveCome) {
  a.DenyDescribeConfigs(true);
  Put(a.orders);
  Copy(b, a);
  a.DenyDescribeConfigs(false);
  ASSERT_TRUE(Until([&] { return b.topic_config("orders") == Tiered(); }));
  world.RunFor(absl::Milliseconds(200));
  b.orders.Upload();  // It ends the segment.
  Put(a.orders);
  EXPECT_TRUE(Until([&] { return b.orders.tier().cut_floor == Offset(1); }, absl::Seconds(2)));
}

TEST_F(TieredCopy, AFailbackFollowsARetentionThatBothClustersHave) {
  CopyAndUploadAll();
  FailOver(mirror);
  for (const Site& site : {a, b}) site.topic_config("orders")["retention.ms"] = "20000";
  Wait();
  b.orders.DeleteBefore(Offset(2));
  Copy(a, b);
  EXPECT_TRUE(Until([&] { return a.orders.log().start == Offset(2); }));
}

TEST_F(TieredCopy, OneThatLacksItsOldestRecordsGoesOnAndSaysSo) {
  CopyAndUploadAll();
  b.orders.DeleteBefore(Offset(1));
  Put(a.orders);
  Wait();
  EXPECT_EQ(b.orders.log().end, Offset(4));
  EXPECT_TRUE(Mentions(WaitingFor(b.orders), "while it has records in the remote tier"));
}

// Whole transactions.

class TieredBank : public testing::Test, public Bank {
 protected:
  TieredBank() : Bank(WithTier(3)) {
    Begin();
    for (const char* topic : {"debits", "credits"}) {
      b.topic_config(topic) = a.topic_config(topic) = Tiered(0, 1);
    }
    world.RunFor(3 * kRollbackMax);
  }
};

TEST_F(TieredBank, WhatAStopMayTakeBackIsNotUploaded) {
  Tear();
  world.RunFor(absl::Seconds(6));
  b.partition("debits").Upload();
  EXPECT_EQ(b.partition("debits").tier().cut_floor, Offset(2));
  b.SetTierDown(true);
  Disaster();
  ExpectWhole("d1", "c1");
  EXPECT_EQ(Stranded(b), "d2 d3");
}

TEST_F(TieredBank, NorByANewLeaderOrLongAfterTheDisaster) {
  Tear();
  b.partition("debits").Elect(1);
  world.RunFor(absl::Seconds(6));
  world.Disconnect(a, b);
  world.RunFor(10 * kRollbackMax);
  b.partition("debits").Upload();
  Disaster();
  ExpectWhole("d1", "c1");
}

TEST_F(TieredBank, NorJustAfterARehearsalSinceADisasterMayFollow) {
  Transfer(2);
  FailOver(mirror);
  world.RunFor(absl::Seconds(6));
  b.partition("debits").Upload();
  EXPECT_LE(b.partition("debits").tier().cut_floor, Offset(2));

  world.RunFor(3 * kRollbackMax);
  b.partition("debits").Upload();
  EXPECT_GE(b.partition("debits").tier().cut_floor, Offset(4));
}

TEST_F(TieredBank, ATransactionThatARehearsalLetIntoTheTierIsTakenBackFromThere) {
  // Only the first of its two batches is then beyond the local retention.
  b.topic_config("debits") = a.topic_config("debits") = Tiered(kHistoryBatchBytes / 2, 1);
  teller.Send(a.partition("debits"), {.value = "d2"});
  teller.Send(a.partition("debits"), {.value_bytes = kHistoryBatchBytes});
  teller.Send(a.partition("credits"), {.value = "c2"});
  b.topic_config("credits") = a.topic_config("credits") = Tiered();
  world.RunFor(absl::Seconds(6));
  FailOver(mirror);
  world.RunFor(3 * kRollbackMax);
  ASSERT_EQ(b.partition("debits").tier().local_start, Offset(3));
  Copy(b, a);
  world.RunFor(absl::Seconds(6));
  mirror.Intercept(Withhold({"credits"}));
  teller.Commit();
  Finish(teller);
  Disaster();
  ExpectWhole("d1", "c1");
  EXPECT_EQ(Stranded(b).substr(0, 3), "d2 ");
}

// Tiered sources.

class TieredSource : public Scenario {
 protected:
  static constexpr int32_t kPartitions = 8;

  // Gives the connections on which batches came.
  size_t CopyHistoryFrom(TierOptions tier) {
    const Site a = AddSource("a", WithTier(1, tier), {kPartitions, Tiered(0)});
    const Site b = AddSite("b");
    for (int32_t i = 0; i < kPartitions; ++i) {
      PutBatches(a.partition("orders", i), 40, {.value_bytes = kHistoryBatchBytes});
    }
    Wait();
    const Mirror mirror = b.MirrorOf(a);
    mirror.Intercept({.fetch = [this](const FetchRequest& request, FetchReply& reply) {
      const auto has_batches = [](const auto& answer) { return !answer.batches.empty(); };
      if (reply.ok() && std::ranges::any_of(reply->partitions, has_batches)) {
        channels_.insert(request.channel.number);
      }
      return Delivery::kDeliver;
    }});
    Copy(b, a, {{"fetch.max.bytes", "30000"}});
    for (int32_t i = 0; i < kPartitions; ++i) {
      EXPECT_EQ(b.partition("orders", i).log(), a.partition("orders", i).log());
    }
    return channels_.size();
  }

 private:
  std::set<int32_t> channels_;
};

TEST_F(TieredSource, OneThatServesAPartitionAFetchGetsAConnectionForEach) {
  EXPECT_GE(CopyHistoryFrom({.one_partition_a_fetch = true}), kPartitions);
}

TEST_F(TieredSource, OneThatServesThemAllNeedsNoMoreConnections) {
  EXPECT_EQ(CopyHistoryFrom({}), 1);
}

TEST_F(TieredSource, AReadThatTakesLongerThanAFetchWaitsIsNeitherAGapNorAnEnd) {
  CopyHistoryFrom({.read_time = absl::Milliseconds(1500), .one_partition_a_fetch = true});
}

}  // namespace
}  // namespace kmirror::scenarios
