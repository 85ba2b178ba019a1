// A source without OffsetForLeaderEpoch, whose log can change with no error and no new epoch.

#include <map>
#include <memory>
#include <utility>

#include "absl/strings/str_join.h"
#include "tests/mirror_lib/audit_channel.h"
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

// Tansu refuses no offset, and passes over a batch that begins below the one asked for.
void AnswerAsTansu(const Partition& source, Offset asked, FetchedPartition& fetched) {
  if (fetched.error == ErrorCode::kOffsetOutOfRange) {
    fetched = {.partition = fetched.partition, .high_watermark = source.log().committed_end};
  }
  const auto headers = wire::ScanHeaders(fetched.batches, wire::CrcCheck::kSkip);
  if (headers.empty() || headers[0].base_offset >= asked) return;
  const LogCopy log = source.log();
  fetched.batches = log.bytes;
  for (const wire::BatchHeader& batch : log.headers) {
    if (batch.base_offset < asked) fetched.batches.RemovePrefix(batch.size);
  }
}

testkit::SourceHooks LikeTansu(const Partition& source) {
  // A fetch in a session leaves out an offset that has not changed.
  const auto asked = std::make_shared<std::map<FetchChannel, Offset>>();
  testkit::SourceHooks hooks;
  hooks.fetch = [=](const FetchRequest& request, FetchReply& reply) {
    if (!request.partitions.empty()) (*asked)[request.channel] = request.partitions[0].offset;
    if (!reply.ok()) return Delivery::kDeliver;
    reply->checks_divergence = false;
    for (auto& fetched : reply->partitions)
      AnswerAsTansu(source, (*asked)[request.channel], fetched);
    return Delivery::kDeliver;
  };
  hooks.describe_cluster = [](absl::StatusOr<SourceCluster>& cluster) {
    if (!cluster.ok()) return Delivery::kDeliver;
    cluster->abilities.ends_epochs = false;
    for (SourceTopic& topic : cluster->topics) {
      for (SourceLeader& leader : topic.leaders) leader.epoch = LeaderEpoch(0);
    }
    return Delivery::kDeliver;
  };
  hooks.end_offsets = [](auto& /*answers*/) {
    ADD_FAILURE() << "the source has no OffsetForLeaderEpoch";
    return Delivery::kDeliver;
  };
  return hooks;
}

class NoEpochs : public Scenario {
 protected:
  // Tansu keeps the epoch that a producer sent, and Java's sends none.
  void Write(int batches, int32_t records = 1) const {
    PutBatches(a.orders, batches, {.records = records, .epochless = true});
  }

  void CopyThreeBatches(Properties config = {}) {
    mirror.Intercept(LikeTansu(a.orders));
    Write(3, 2);
    Copy(b, a, std::move(config));
    world.RunFor(absl::Seconds(1));
    copied = b.orders.log();
  }

  const Site a = AddSource("a", {.mirroring = false});
  const Site b = AddSite("b");
  const Mirror mirror = b.MirrorOf(a);
  LogCopy copied;
};

TEST_F(NoEpochs, IsCopiedWithItsGroupsAndFailedOver) {
  CopyThreeBatches();
  Write(2);
  a.orders.CommitOffset("readers", Offset(7));
  ASSERT_TRUE(IsComplete(mirror));
  ASSERT_TRUE(Until([&] { return GroupAt(b.orders, "readers") == 7; }));
  EXPECT_EQ(Text(audit::Verify(ChannelTo(world, b.broker(0)), mirror.name(), {"orders", 0})),
            "same 0..8");
  FailOver(mirror);
  EXPECT_EQ(b.orders.ReadCommitted(), a.orders.ReadCommitted());
}

TEST_F(NoEpochs, AHostThatNeedsAnEpochOnEachBatchGetsOne) {
  Capabilities capabilities = b.capabilities();
  capabilities.epochless_batches = false;
  const Site c = AddSite("c", {.capabilities = capabilities});
  c.MirrorOf(a).Intercept(LikeTansu(a.orders));
  promise_that_may_break = "P1";
  Write(2, 2);
  Put(a.orders);
  Start(c, a);
  Wait();
  Write(1);
  Wait();
  EXPECT_EQ(c.orders.log().Summary(), "0-1@0 2-3@0 4@0 5@0");
  EXPECT_EQ(c.orders.ReadCommitted(), a.orders.ReadCommitted());
  EXPECT_EQ(Text(audit::Verify(ChannelTo(world, c.broker(0)), "a-to-c", {"orders", 0})),
            "same 0..6");
}

TEST_F(NoEpochs, TheStatusSaysWhatIsWeaker) {
  CopyThreeBatches();
  Wait();
  const SyncStatus topics = mirror.status().sync_steps.at(0);
  EXPECT_EQ(topics.step, "topics");
  EXPECT_TRUE(Mentions(absl::StrJoin(topics.warnings, "\n"), "has no OffsetForLeaderEpoch"));
}

TEST_F(NoEpochs, NothingIsAppendedFromALogThatWasReplacedBetweenTwoFetches) {
  CopyThreeBatches();
  a.orders.LoseTail(Offset(4));
  Write(3, 2);
  EXPECT_TRUE(FailsForGood(b.orders, "diverged"));
  EXPECT_EQ(b.orders.log(), copied);
}

TEST_F(NoEpochs, ABatchThatTheSourcePassesOverIsNotTakenForAGap) {
  CopyThreeBatches();
  a.orders.LoseTail(Offset(2));
  Write(2, 10);
  EXPECT_TRUE(FailsForGood(b.orders, "diverged"));
  EXPECT_EQ(b.orders.log(), copied);
}

TEST_F(NoEpochs, AnIdleLogThatWasReplacedUpToTheSameEndIsNoticed) {
  CopyThreeBatches();
  a.orders.LoseTail(Offset(4));
  Write(1, 2);
  EXPECT_TRUE(FailsForGood(b.orders, "diverged"));
}

TEST_F(NoEpochs, AShorterLogIsAwaitedWithNoLagOfZero) {
  CopyThreeBatches(FollowUncleanElections());
  a.orders.LoseTail(Offset(4));
  world.RunFor(absl::Seconds(2));
  EXPECT_EQ(b.orders.status().value().lag, std::nullopt);
  Wait();
  EXPECT_TRUE(Mentions(WaitingFor(b.orders), "the source's log ends before offset 5"));
  EXPECT_EQ(b.orders.log(), copied);
}

TEST_F(NoEpochs, DivergenceIsFollowedIfTheOperatorChoseThat) {
  CopyThreeBatches(FollowUncleanElections());
  a.orders.LoseTail(Offset(2));
  Write(3, 3);
  ASSERT_TRUE(IsComplete(mirror));
  EXPECT_EQ(b.orders.log(), a.orders.log());
  ASSERT_EQ(b.orders.preserved().size(), 1);
  EXPECT_EQ(b.orders.preserved()[0].Records().size(), 4);
}

TEST_F(NoEpochs, AStartAfterARehearsalKeepsWhatBothLogsHave) {
  CopyThreeBatches();
  FailOver(mirror);
  PutBatches(b.orders, 4);
  Copy(b, a);
  EXPECT_EQ(b.orders.log(), copied);
  EXPECT_EQ(b.orders.record().cut.begin, Offset(6));
}

}  // namespace
}  // namespace kmirror::scenarios
