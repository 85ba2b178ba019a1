// Switchovers and synchronous mirroring.
#include <string>
#include <vector>

#include "kmirror/wire/internal/claim_requests.h"
#include "kmirror/zero_loss/switchover.h"
#include "kmirror/zero_loss/synchronous.h"
#include "tests/scenarios/bank.h"

namespace kmirror::scenarios {
namespace {

using Offsets = std::vector<Offset>;

// The tool dies once that many requests have been answered, by either cluster.
zero_loss::Clusters DyingAfter(zero_loss::Clusters clusters, int& left) {
  const auto doom = [&left](zero_loss::Link& link) {
    link.send = [send = link.send, &left](wire::AdminCarrier request, absl::Duration wait) {
      return left-- > 0 ? send(std::move(request), wait) : absl::CancelledError("killed");
    };
  };
  doom(clusters.destination);
  clusters.connect = [connect = clusters.connect, doom](const std::string& servers) {
    absl::StatusOr<zero_loss::Source> source = connect(servers);
    doom(source.value().link);
    return source;
  };
  return clusters;
}

class ZeroLoss : public testing::Test, public Bank {
 protected:
  ZeroLoss() {
    Begin();
    EXPECT_TRUE(Ok(back.Create()));
  }

  absl::Status SwitchOver() { return zero_loss::SwitchOver(b.ToolLinks(), there).status(); }
  void TurnOn(bool transactions) {
    ASSERT_TRUE(
        Ok(zero_loss::TurnSynchronousOn(b.ToolLinks(), {mirror.name(), transactions, 7}).status()));
  }
  // Gives the new topic `fees`, to which that transaction has written.
  Partition TurnOnAfterAnUnseenTransaction() {
    const Partition fees = a.CreateTopic("fees");
    Wait();
    mirror.Intercept(Withhold({"__transaction_state"}));
    teller.Send(fees, {.value = "f2"});
    Transfer(2);
    TurnOn(/*transactions=*/false);
    return fees;
  }
  // With an authorizer, and one ACL that allows everything.
  Site AddOpenSource(const std::string& name, bool mirroring) {
    const Site site = AddSource(name, {.mirroring = mirroring, .authorizer = true});
    site.acls().push_back({Acl::Resource::kTopic, "*", Acl::Pattern::kLiteral, "User:*", "*",
                           Acl::Operation::kAll, Acl::Permission::kAllow});
    return site;
  }
  bool IsAcknowledged(const Partition& partition) {
    const size_t before = partition.acknowledged().size();
    partition.Send();
    return world.RunUntil([&] { return partition.acknowledged().size() > before; },
                          absl::Seconds(20));
  }

  const Mirror back = a.MirrorOf(b);
  const zero_loss::SwitchoverOptions there{.mirror = mirror.name(), .reverse = back.name()};
};

TEST_F(ZeroLoss, ASwitchoverAbortsWhatIsOpenAndReversesTheMirror) {
  teller.Send(a.partition("debits"), {.value = "open"});
  Finish(teller);

  ASSERT_TRUE(Ok(SwitchOver()));

  EXPECT_FALSE(a.orders.Produce().ok());
  Put(b.orders, {.value = "o4"});
  ASSERT_TRUE(CatchesUp(back));
  EXPECT_EQ(CommittedIn(a, "orders"), "o1 o2 o3 o4");
  EXPECT_EQ(CommittedIn(b, "debits"), "d1");
  EXPECT_EQ(Preserved(a.partition("debits")), Values{});
}

TEST(Switchover, IsFinishedOrAbortedWhereverItsToolDies) {
  for (int requests = 0, left = -1; left < 0; ++requests) {
    for (const bool aborts : {false, true}) {
      SCOPED_TRACE(absl::StrCat("after ", requests, aborts ? ", aborted" : ""));
      Story story;
      const Site a = story.AddSource("a");
      const Site b = story.AddSite("b");
      Put(a.orders);
      const Mirror mirror = story.Copy(b, a);
      ASSERT_TRUE(Ok(a.MirrorOf(b).Create()));
      const zero_loss::SwitchoverOptions options{.mirror = mirror.name(), .reverse = "b-to-a"};
      left = requests;
      zero_loss::SwitchOver(DyingAfter(b.ToolLinks(), left), options).IgnoreError();

      const bool reopened = aborts && zero_loss::AbortSwitchover(b.ToolLinks(), options).ok();
      if (!reopened) {
        ASSERT_TRUE(Ok(zero_loss::SwitchOver(b.ToolLinks(), options).status()));
      }

      story.world.RunFor(absl::Seconds(1));
      EXPECT_EQ(a.orders.Produce().ok(), reopened);
      EXPECT_EQ(b.orders.Produce().ok(), !reopened);
      EXPECT_TRUE(story.CatchesUp(reopened ? mirror : a.MirrorOf(b)));
    }
  }
}

TEST_F(ZeroLoss, ASwitchoverThatCannotDrainReopensTheSource) {
  zero_loss::Clusters clusters = b.ToolLinks();
  clusters.timeout = absl::Seconds(5);
  clusters.progress = [&](const std::string& step) {
    if (step != "closing the source, and draining it") return;
    mirror.Intercept(Withhold({"orders"}));
    Put(a.orders);
  };
  const absl::Status status = zero_loss::SwitchOver(clusters, there).status();
  EXPECT_TRUE(Mentions(status.ToString(), "orders-0"));
  EXPECT_TRUE(Mentions(status.ToString(), "the source takes writes"));
  EXPECT_TRUE(IsAcknowledged(a.orders));
}

TEST_F(ZeroLoss, ATopicThatCannotBeMirroredIsFoundBeforeTheSourceIsClosed) {
  Put(b.CreateTopic("clash"));
  a.CreateTopic("clash");
  const int64_t version = a.catalog().version().value();
  EXPECT_TRUE(Mentions(SwitchOver().ToString(), "clash: cannot mirror it"));
  EXPECT_EQ(a.catalog().version().value(), version);
}

TEST_F(ZeroLoss, AnOldSwitchoverIsNotTakenForDoneOnceTheWritesHaveMovedBack) {
  ASSERT_TRUE(Ok(SwitchOver()));
  ASSERT_TRUE(Ok(zero_loss::SwitchOver(a.ToolLinks(), {back.name()}).status()));
  EXPECT_TRUE(Mentions(SwitchOver().ToString(), "start the mirror first"));
}

TEST_F(ZeroLoss, AnOldSwitchoverIsNotTakenForDoneOnceOneOfItsFencesHasGone) {
  const Site upgraded = AddOpenSource("upgraded", /*mirroring=*/true);
  upgraded.CreateTopic("fees");
  const Site c = AddSite("c");
  const zero_loss::SwitchoverOptions all{Copy(c, upgraded).name()};
  zero_loss::Clusters before_upgrade = c.ToolLinks();
  before_upgrade.connect = [connect = before_upgrade.connect](const std::string& servers) {
    absl::StatusOr<zero_loss::Source> source = connect(servers);
    source.value().link.send = [](const wire::AdminCarrier&, absl::Duration) {
      return absl::UnimplementedError("it is stock Kafka");
    };
    return source;
  };
  ASSERT_TRUE(Ok(zero_loss::SwitchOver(before_upgrade, {all.mirror, Values{"fees"}}).status()));
  ASSERT_TRUE(Ok(zero_loss::SwitchOver(c.ToolLinks(), all).status()));

  upgraded.acls().resize(1);

  EXPECT_TRUE(Mentions(zero_loss::SwitchOver(c.ToolLinks(), all).status().ToString(),
                       "has been opened again"));
}

TEST_F(ZeroLoss, ASwitchoverDoesNotWaitForTheMarkersOfProducersThatKeepTrying) {
  const Site slow = AddSite("slow", {.kind = testkit::HostKind::kAppendOnly});
  const Mirror copy = Copy(slow, a);
  const ProducerId stubborn = a.NewProducerId();
  copy.Intercept({.end_offsets = [&](const auto&) {
    if (a.catalog().FindGuard("orders") != nullptr) {
      EXPECT_TRUE(Ok(a.orders.AbortTransaction(stubborn).status()));
    }
    return Delivery::kDeliver;
  }});

  ASSERT_TRUE(Ok(zero_loss::SwitchOver(slow.ToolLinks(), {copy.name()}).status()));

  EXPECT_EQ(CommittedIn(slow, "orders"), "o1 o2 o3");
  EXPECT_GT(a.orders.log().end, Offset(3));
}

TEST_F(ZeroLoss, OneTopicMayHaveGoneAheadWithoutAReverseMirror) {
  ASSERT_TRUE(
      Ok(zero_loss::SwitchOver(b.ToolLinks(), {mirror.name(), Values{"credits"}}).status()));
  ASSERT_TRUE(Ok(SwitchOver()));
  EXPECT_TRUE(CatchesUp(back));
}

TEST_F(ZeroLoss, AForcedAbortMustNameItsMirrorIfThereAreSeveral) {
  const Site c = AddSite("c");
  const Mirror other = Copy(c, a);
  ASSERT_TRUE(
      Ok(zero_loss::SwitchOver(b.ToolLinks(), {mirror.name(), Values{"credits"}}).status()));
  ASSERT_TRUE(Ok(zero_loss::SwitchOver(c.ToolLinks(), {other.name(), Values{"orders"}}).status()));
  EXPECT_TRUE(
      Mentions(zero_loss::ForceReopen(a.ToolLinks(), {}).status().ToString(), "name the one"));
  EXPECT_EQ(zero_loss::ForceReopen(a.ToolLinks(), {other.name()}).value(), Values{"orders"});
}

TEST_F(ZeroLoss, OnlyOneClusterTakesOverFromASourceThatAclsClose) {
  const Site old = AddOpenSource("old", /*mirroring=*/false);
  const Site c = AddSite("c");
  const Site d = AddSite("d");
  const Mirror first = Copy(c, old);
  const Mirror second = Copy(d, old);
  ASSERT_TRUE(Ok(zero_loss::SwitchOver(c.ToolLinks(), {first.name()}).status()));
  EXPECT_EQ(c.acls().size(), 1);

  EXPECT_TRUE(Mentions(zero_loss::SwitchOver(d.ToolLinks(), {second.name()}).status().ToString(),
                       "a switchover to another cluster"));
  ASSERT_TRUE(Ok(zero_loss::AbortSwitchover(d.ToolLinks(), {second.name()}).status()));
  EXPECT_EQ(ErrorCodeOf(old.orders.Produce().status()), ErrorCode::kTopicAuthorizationFailed);
}

TEST_F(ZeroLoss, ASwitchoverDeletesTheAclsThatItCreatedAfterAnAbort) {
  const Site old = AddOpenSource("old", /*mirroring=*/false);
  const Site c = AddSite("c");
  const zero_loss::SwitchoverOptions options{Copy(c, old).name()};
  zero_loss::Clusters clusters = c.ToolLinks();
  clusters.progress = [&](const std::string& step) {
    if (step != "closing the source, and draining it") return;
    EXPECT_TRUE(Ok(zero_loss::AbortSwitchover(c.ToolLinks(), options).status()));
  };
  EXPECT_TRUE(Mentions(zero_loss::SwitchOver(clusters, options).status().ToString(),
                       "the source takes writes"));
  EXPECT_TRUE(old.orders.Produce().ok());
}

TEST_F(ZeroLoss, AnAbortDeletesTheAclsOfAToolThatDiedAfterItsSwitchoverWasForgotten) {
  for (const bool was_closed : {false, true}) {
    const Site old = AddOpenSource(was_closed ? "closed" : "open", /*mirroring=*/false);
    if (was_closed) {
      old.acls().push_back({Acl::Resource::kTopic, "orders", Acl::Pattern::kLiteral, "User:*", "*",
                            Acl::Operation::kWrite, Acl::Permission::kDeny});
    }
    const std::vector<Acl> before(old.acls().begin(), old.acls().end());
    const Site c = AddSite(was_closed ? "c" : "d");
    const zero_loss::SwitchoverOptions options{Copy(c, old).name()};
    int left = 1000;
    zero_loss::Clusters dying = DyingAfter(c.ToolLinks(), left);
    dying.progress = [&](const std::string& step) {
      if (old.acls() != before) left = 0;
      if (step != "closing the source, and draining it" || left == 0) return;
      EXPECT_TRUE(Ok(zero_loss::AbortSwitchover(c.ToolLinks(), options).status()));
    };
    ASSERT_FALSE(zero_loss::SwitchOver(dying, options).ok());
    ASSERT_NE(old.acls(), before);

    EXPECT_EQ(zero_loss::AbortSwitchover(c.ToolLinks(), options).value(), Values{"orders"});

    EXPECT_EQ(old.acls(), before);
  }
}

TEST_F(ZeroLoss, AnAbortThatIsOvertakenLeavesTheAclsOfTheNextSwitchover) {
  const Site old = AddOpenSource("old", /*mirroring=*/false);
  const Site c = AddSite("c");
  const zero_loss::SwitchoverOptions options{Copy(c, old).name()};
  int left = 1000;
  zero_loss::Clusters dying = DyingAfter(c.ToolLinks(), left);
  dying.progress = [&](const std::string&) { left = old.acls().size() > 1 ? 0 : left; };
  ASSERT_FALSE(zero_loss::SwitchOver(dying, options).ok());
  zero_loss::Clusters slow = c.ToolLinks();
  slow.connect = [&, connect = slow.connect](const std::string& servers) {
    EXPECT_TRUE(Ok(zero_loss::SwitchOver(c.ToolLinks(), options).status()));
    return connect(servers);
  };
  EXPECT_TRUE(
      Mentions(zero_loss::AbortSwitchover(slow, options).status().ToString(), "another command"));
  EXPECT_FALSE(old.orders.Produce().ok());
}

TEST_F(ZeroLoss, TheReverseMirrorKeepsALogWhoseStartHasJustRisen) {
  a.orders.DeleteBefore(Offset(2));
  ASSERT_TRUE(Ok(SwitchOver()));
  ASSERT_TRUE(CatchesUp(back));
  EXPECT_EQ(SetAside(a.orders), Values{});
}

TEST_F(ZeroLoss, ASwitchoverIsNotHeldUpByAGroupBelowALogStartThatHasRisen) {
  a.orders.CommitOffset("idle", Offset(1));
  Put(a.orders);
  a.orders.DeleteBefore(Offset(4));
  EXPECT_TRUE(Ok(SwitchOver()));
}

TEST_F(ZeroLoss, AnOldSourceStaysClosedUntilItsReverseMirrorHasClosedTheGate) {
  ASSERT_TRUE(Ok(SwitchOver()));
  ASSERT_TRUE(CatchesUp(back));
  bool written = false;
  b.BeforeMutation([&](int32_t, Mutation mutation) {
    if (mutation == Mutation::kSetWritable && !back.CaughtUp())
      written = written || b.orders.Produce().ok();
    return absl::OkStatus();
  });
  ASSERT_TRUE(
      Ok(zero_loss::SwitchOver(a.ToolLinks(), {.mirror = back.name(), .reverse = mirror.name()})
             .status()));
  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_FALSE(written);
}

TEST(AnAbortedSwitchover, DoesNotLetMarkersPastTheNextOnesFence) {
  for (int late_ms = 0; late_ms < 60; late_ms += 5) {
    Story story;
    const Site a = story.AddSource("a");
    const auto fence = [&a](int64_t id) {
      const wire::GuardTopicsRequest request{
          .step = wire::GuardTopicsRequest::Step::kFence,
          .source_cluster_id = "a",
          .cluster_id = "b",
          .mirror_name = "a-to-b",
          .topics = {{"orders", {.id = ClaimId(id), .reverse = "b-to-a"}}}};
      a.broker(0).admin().Call(request, AllowAll, [](const auto&) {});
    };
    // Both wait for this transaction, and either may be the last to see it end.
    const ProducerId producer = a.NewProducerId();
    Put(a.orders, {.producer = producer, .transactional = true});
    fence(1);
    story.world.RunFor(absl::Milliseconds(10 + late_ms));
    fence(2);
    story.world.RunFor(absl::Milliseconds(100));
    ASSERT_TRUE(Ok(a.orders.CommitTransaction(producer).status()));
    story.Wait();

    EXPECT_FALSE(a.orders.AbortTransaction(producer).ok()) << late_ms;
  }
}

TEST_F(ZeroLoss, TheCheckerSeesASecondWriter) {
  promise_that_may_break = "P12";
  ASSERT_TRUE(Ok(zero_loss::SwitchOver(b.ToolLinks(), {mirror.name()}).status()));
  wire::GuardTopicsRequest lift{.step = wire::GuardTopicsRequest::Step::kLift};
  Ask(a, lift);
  world.RunFor(absl::Seconds(1));
  Put(a.orders);
  EXPECT_EQ(world.violations().size(), 1);
}

TEST_F(ZeroLoss, ASynchronousSourceAcknowledgesNothingWhileTheLinkIsDown) {
  TurnOn(/*transactions=*/false);
  EXPECT_TRUE(IsAcknowledged(a.orders));
  world.Disconnect(a, b);
  EXPECT_FALSE(IsAcknowledged(a.orders));
  EXPECT_EQ(ErrorCodeOf(a.orders.Produce().status()), ErrorCode::kNotEnoughReplicas);

  world.Connect(a, b);
  EXPECT_TRUE(Until([&] { return a.orders.acknowledged() == Offsets{Offset(3), Offset(4)}; }));
}

TEST_F(ZeroLoss, HeavyWritesOverASlowLinkGetMoreConnections) {
  a.GrowTopic("orders", 8);
  Wait();
  TurnOn(/*transactions=*/false);
  world.ShapeLink(a, b, {.round_trip = absl::Milliseconds(10), .connection_rate = 10'000'000});
  for (int round = 0; round < 5; ++round) {
    for (int32_t index = 0; index < 8; ++index)
      Put(a.partition("orders", index), {.value_bytes = 300'000});
    world.RunFor(absl::Milliseconds(300));
  }
  EXPECT_GT(mirror.count(Event::kFetcherAdded), 0);
}

TEST_F(ZeroLoss, ANewLeaderOfTheSourceWaitsToo) {
  TurnOn(/*transactions=*/false);
  world.Disconnect(a, b);
  a.orders.Elect(1);
  EXPECT_FALSE(IsAcknowledged(a.orders));
}

TEST_F(ZeroLoss, ASourceThatSurvivesAFailoverAcknowledgesNothingUntilItIsForced) {
  TurnOn(/*transactions=*/false);
  FailOver(mirror);
  ASSERT_TRUE(Ok(zero_loss::TurnSynchronousOff(b.ToolLinks(), mirror.name()).status()));
  EXPECT_FALSE(IsAcknowledged(a.orders));

  ASSERT_TRUE(Ok(zero_loss::ForceSynchronousOff(a.ToolLinks(), "").status()));
  EXPECT_TRUE(IsAcknowledged(a.orders));
}

TEST_F(ZeroLoss, ASynchronousTopicTakesTransactionsOnlyIfAskedTo) {
  TurnOn(/*transactions=*/false);
  Transfer(2);
  EXPECT_EQ(CommittedIn(a, "debits"), "d1");
  TurnOn(/*transactions=*/true);
  Transfer(3);
  EXPECT_EQ(CommittedIn(b, "debits"), "d1 d3");
}

TEST_F(ZeroLoss, AStopFinishesACommitThatReturnedWithItsOffsets) {
  TurnOn(/*transactions=*/true);
  teller.DelayMarkers(a.partition("credits"), absl::Hours(1));
  teller.DelayMarkers(a.partition("__consumer_offsets"), absl::Hours(1));
  teller.Send(a.partition("debits"), {.value = "d2"});
  teller.Send(a.partition("credits"), {.value = "c2"});
  teller.SendOffset(a.orders, "billing", Offset(2));
  teller.Commit();
  world.RunFor(absl::Seconds(2));
  ASSERT_EQ(CommittedIn(b, "credits"), "c1");

  Disaster();

  ExpectWhole("d1 d2", "c1 c2");
  EXPECT_EQ(GroupAt(b.orders, "billing"), 2);
  EXPECT_EQ(b.mutations(Mutation::kCut), 0);
}

TEST_F(ZeroLoss, AGroupThatHasReadWhatWasNeverAcknowledgedStandsAtTheEnd) {
  TurnOn(/*transactions=*/true);
  mirror.Intercept(Withhold({"orders"}));
  Put(a.orders);
  teller.SendOffset(a.orders, "job", Offset(4), "after the fourth");
  Transfer(2);
  Disaster();

  ExpectWhole("d1 d2", "c1 c2");
  EXPECT_EQ(b.orders.group_offset("job"), (GroupOffset{Offset(3), LeaderEpoch(0)}));
}

TEST_F(ZeroLoss, AStopTakesNothingFromATopicThatIsNotYetKnownToHaveTransactions) {
  TurnOnAfterAnUnseenTransaction();
  Disaster();

  EXPECT_EQ(CommittedIn(b, "fees"), "f2");
  EXPECT_EQ(b.mutations(Mutation::kCut), 0);
}

TEST_F(ZeroLoss, NorDoesItBesideATopicThatIsNotSynchronous) {
  const Partition fees = TurnOnAfterAnUnseenTransaction();
  ASSERT_TRUE(IsAcknowledged(fees));
  a.CreateTopic("later");
  ASSERT_TRUE(Until([&] { return b.partition("later").exists(); }));
  const std::string acknowledged = CommittedIn(a, "fees");
  Disaster();

  EXPECT_EQ(CommittedIn(b, "fees"), acknowledged);
  EXPECT_EQ(b.mutations(Mutation::kCut), 0);
}

TEST_F(ZeroLoss, AStopWaitsForItsJournalUntilThePromiseIsGivenUp) {
  TurnOn(/*transactions=*/true);
  Transfer(2);
  const Partition journal = b.partition("__mirror_transactions");
  const int32_t leader = journal.leader();
  for (int32_t id = 0; id < 3; ++id) {
    if (id != leader) journal.RemoveReplica(id);
  }
  b.broker(leader).Shutdown();
  a.Crash();
  ASSERT_TRUE(Ok(mirror.Stop()));
  world.RunFor(absl::Minutes(5));
  EXPECT_TRUE(Mentions(WaitingFor(b.orders), "turn synchronous mirroring off"));

  EXPECT_FALSE(zero_loss::TurnSynchronousOff(b.ToolLinks(), mirror.name()).ok());
  ASSERT_TRUE(Until([&] { return mirror.Stopped(); }));
  for (const wire::DescribedTopic& topic : Describe(b).topics) {
    EXPECT_FALSE(topic.partitions.at(0).stop.value().has_acknowledged) << topic.topic_name;
  }
}

TEST_F(ZeroLoss, SynchronousTransactionsKeepTheSettingThatTheyNeed) {
  TurnOn(/*transactions=*/true);
  EXPECT_TRUE(Mentions(mirror.Alter({{kRollbackMaxKey, "0"}}).ToString(), "turn them off first"));
}

TEST_F(ZeroLoss, AnOnThatIsRefusedLeavesTheModeAsItWas) {
  ASSERT_TRUE(Ok(mirror.Alter({{kRollbackMaxKey, "0"}})));
  TurnOn(/*transactions=*/false);
  EXPECT_TRUE(Mentions(
      zero_loss::TurnSynchronousOn(b.ToolLinks(), {mirror.name(), true, 8}).status().ToString(),
      "still are"));
  world.Disconnect(a, b);
  EXPECT_FALSE(IsAcknowledged(a.orders));
}

TEST_F(ZeroLoss, OffReleasesTheCoordinatorsThoughATopicHasBeenDeleted) {
  TurnOn(/*transactions=*/true);
  a.DeleteTopic("credits");
  b.DeleteTopic("credits");
  Wait();
  ASSERT_TRUE(Ok(zero_loss::TurnSynchronousOff(b.ToolLinks(), mirror.name()).status()));
  EXPECT_TRUE(a.catalog().guards().empty());
}

TEST_F(ZeroLoss, OnIsRefusedWhileAStoppedTopicHoldsTheCoordinators) {
  TurnOn(/*transactions=*/true);
  FailOver(mirror);
  ASSERT_TRUE(Ok(mirror.Start("orders")));
  EXPECT_TRUE(Mentions(
      zero_loss::TurnSynchronousOn(b.ToolLinks(), {mirror.name(), false, 8}).status().ToString(),
      "transactions still wait for it"));
}

TEST_F(ZeroLoss, ATopicThatIsCreatedAgainWaitsToo) {
  TurnOn(/*transactions=*/false);
  a.DeleteTopic("orders");
  EXPECT_FALSE(IsAcknowledged(a.CreateTopic("orders")));
}

TEST_F(ZeroLoss, NoLaterCommandReleasesATopicThatHasFailedOver) {
  TurnOn(/*transactions=*/false);
  ASSERT_TRUE(Ok(mirror.Stop("orders")));
  for (int round = 0; round < 2; ++round) {
    ASSERT_TRUE(Ok(zero_loss::TurnSynchronousOff(b.ToolLinks(), mirror.name()).status()));
    TurnOn(/*transactions=*/false);
  }
  EXPECT_NE(a.catalog().FindGuard("orders"), nullptr);
}

TEST_F(ZeroLoss, ASynchronousTopicCannotBePaused) {
  TurnOn(/*transactions=*/false);
  EXPECT_TRUE(Mentions(mirror.Pause().ToString(), "synchronous"));
  EXPECT_TRUE(IsAcknowledged(a.orders));
}

}  // namespace
}  // namespace kmirror::scenarios
