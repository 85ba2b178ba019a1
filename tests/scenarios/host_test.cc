// Hosts that cannot do everything, and hosts that break in the middle of an action.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

class EachHost : public ScenarioFor<HostKind> {
 protected:
  const Site a = AddSource("a");
  const Site b = AddSite("b", {.brokers = 3, .kind = GetParam()});
};

INSTANTIATE_TEST_SUITE_P(, EachHost,
                         testing::Values(HostKind::kKafka, HostKind::kRaft, HostKind::kAppendOnly),
                         testing::PrintToStringParamName());

TEST_P(EachHost, MirrorsAndFailsOver) {
  const ProducerId mirrored = a.NewProducerId();
  Put(a.orders, {.value = "read", .producer = mirrored});
  a.orders.Consume("billing");
  a.orders.RaiseEpoch(LeaderEpoch(20));
  Put(a.orders, {.value = "unread", .producer = mirrored});
  const Mirror mirror = Copy(b, a);
  Wait();
  a.Crash();
  b.broker(0).Crash();

  FailOver(mirror);
  Put(b.orders, {.value = "new", .producer = b.NewProducerId(), .sequence = 0});
  Wait();
  EXPECT_EQ(ValuesOf(b.orders.Consume("billing")), (Values{"unread", "new"}));
}

TEST_P(EachHost, SaysWhichPromisesAreWeakerOnIt) {
  Copy(b, a);
  const std::string weaker = absl::StrJoin(Describe(b).weaker_promises, "\n");
  if (GetParam() == HostKind::kKafka) {
    EXPECT_EQ(weaker, "");
  } else {
    EXPECT_TRUE(Mentions(weaker, GetParam() == HostKind::kRaft ? "epoch" : "diverged"));
  }
}

// B lacks one capability.
class WeakHost : public Scenario {
 protected:
  Site Without(bool Capabilities::* capability) {
    Capabilities capabilities;
    capabilities.*capability = false;
    return AddSite("b", {.capabilities = capabilities});
  }

  // B copies 42 records, stops, and starts again: the stop's marker is in the way.
  void StopAndStartAgain(const Site& b) {
    Put(a.orders, {.records = 42});
    FailOver(Copy(b, a));
    Start(b, a);
  }

  // The batch at offset 42 is of a kind that B cannot store.
  void ExpectFailureAt42(bool Capabilities::* capability) {
    const Site b = Without(capability);
    const Mirror mirror = Start(b, a);
    ASSERT_TRUE(Reaches(b.orders, State::kFailed));
    EXPECT_TRUE(Mentions(b.orders.record().error, "42"));
    EXPECT_EQ(b.orders.log().headers, std::vector{a.orders.log().headers.front()});
    FailOver(mirror);
  }

  const Site a = AddSource("a", {.brokers = 2});
};

TEST_F(WeakHost, WithItsOwnEpochsAsksForNoBumpAndSyncsOffsetsWithoutOne) {
  const Site b = AddSite("b", {.kind = HostKind::kRaft});
  a.orders.RaiseEpoch(LeaderEpoch(30));
  Put(a.orders);
  const Mirror mirror = Copy(b, a);
  a.orders.Consume("billing");
  ASSERT_TRUE(Until([&] { return GroupAt(b.orders, "billing") == 1; }));
  EXPECT_EQ(b.orders.group_offset("billing")->leader_epoch, kNoEpoch);
  FailOver(mirror);
  EXPECT_EQ(b.mutations(Mutation::kRaiseLeaderEpochs), 0);
  EXPECT_EQ(b.orders.record().last_mirrored, (EpochEnd{LeaderEpoch(30), Offset(1)}));
}

TEST_F(WeakHost, WithItsOwnEpochsStillSeesAnUncleanElectionAfterACrash) {
  const Site b = AddSite("b", {.kind = HostKind::kRaft});
  Put(a.orders);
  Wait();
  a.broker(1).Shutdown();
  a.orders.RaiseEpoch(LeaderEpoch(4));
  Put(a.orders);
  const Mirror mirror = Copy(b, a, FollowUncleanElections());
  EXPECT_EQ(b.orders.record().source_epochs, a.orders.log().epochs);

  b.Crash();
  SwitchLeaderUncleanly(a, 1);
  PutBatches(a.orders, 2);
  b.Restart();
  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(b.orders.log().Records(), a.orders.log().Records());
  EXPECT_EQ(b.orders.record().cut, (OffsetRange{Offset(1), Offset(2)}));
}

TEST_F(WeakHost, WithItsOwnEpochsCanBeFailedBackFrom) {
  const Site b = Without(&Capabilities::keeps_epochs);

  Put(a.orders, {.records = 3});
  const Mirror mirror = Copy(b, a);
  b.orders.RaiseEpoch(LeaderEpoch(5));
  Put(a.orders);
  ASSERT_TRUE(CatchesUp(mirror));
  FailOver(mirror);
  Put(a.orders, {.value = "stranded"});
  Put(b.orders, {.value = "new"});

  Copy(a, b);
  EXPECT_EQ(a.orders.log(), b.orders.log());
  ASSERT_EQ(a.orders.preserved().size(), 1);
  EXPECT_EQ(ValuesOf(a.orders.preserved()[0].Records()).back(), "stranded");
}

TEST_F(WeakHost, ThatPicksItsOwnTopicIdsIsFailedBackFromOnlyIntoANewTopic) {
  const Site b = Without(&Capabilities::adopts_topic_ids);
  Put(a.orders);
  FailOver(Copy(b, a));
  const Mirror back = a.MirrorOf(b);
  ASSERT_TRUE(Ok(back.Create()));
  EXPECT_TRUE(Mentions(back.Start().ToString(), "delete the local topic"));
  EXPECT_EQ(Put(a.orders), Offset(1));

  a.DeleteTopic("orders");
  Copy(a, b);
  EXPECT_EQ(a.orders.log(), b.orders.log());
}

TEST_F(WeakHost, ThatCannotCutFailsWhereAlignmentWouldHave) {
  const Site b = Without(&Capabilities::cuts_tails);
  StopAndStartAgain(b);
  EXPECT_TRUE(FailsForGood(b.orders, "42"));
  EXPECT_EQ(b.orders.log().Summary(), "0-41@0 42@10:reset");
}

TEST_F(WeakHost, ThatCannotCutFailsWhereItWouldHaveFollowedAnUncleanElection) {
  const Site b = Without(&Capabilities::cuts_tails);
  Put(a.orders, {.records = 42});
  Wait();
  a.broker(1).Shutdown();
  Put(a.orders);
  Copy(b, a, FollowUncleanElections());
  SwitchLeaderUncleanly(a, 1);
  Put(a.orders);
  EXPECT_TRUE(FailsForGood(b.orders, "42"));
  EXPECT_EQ(b.orders.log().Summary(), "0-41@0 42@0");
}

TEST_F(WeakHost, ThatCannotPreserveCutsOnlyOnceTheOperatorWaivesThat) {
  const Site b = Without(&Capabilities::preserves_tails);
  StopAndStartAgain(b);
  EXPECT_TRUE(FailsForGood(b.orders, "42"));
  const Mirror mirror = b.MirrorOf(a);
  ASSERT_TRUE(Ok(mirror.Alter({{"mirror.preserve.tail", "false"}})));
  ASSERT_TRUE(Ok(mirror.Recover()));
  EXPECT_TRUE(CatchesUp(mirror));
}

TEST_F(WeakHost, FailsBeforeATransactionalBatch) {
  Put(a.orders, {.records = 42});
  Put(a.orders, {.producer = a.NewProducerId(), .transactional = true});
  ExpectFailureAt42(&Capabilities::transactional_batches);
}

TEST_F(WeakHost, FailsBeforeABatchWithoutAnEpoch) {
  Put(a.orders, {.records = 42});
  Put(a.orders, {.epochless = true});
  ExpectFailureAt42(&Capabilities::epochless_batches);
}

TEST_F(WeakHost, FailsBeforeALegacyMessage) {
  Put(a.orders, {.records = 42});
  ASSERT_TRUE(Ok(a.orders.ProduceRaw(LegacyMessage(Offset(42)))));
  ExpectFailureAt42(&Capabilities::legacy_batches);
}

TEST_F(WeakHost, FailsBeforeABatchAfterAGap) {
  Put(a.orders, {.records = 41});
  PutBatches(a.orders, 2, {.key = "twice"});
  Wait();
  a.orders.Compact();
  ExpectFailureAt42(&Capabilities::offset_gaps);
}

TEST_F(WeakHost, ResetsProducersItsOwnWay) {
  const Site b = Without(&Capabilities::pid_reset);
  const ProducerId mirrored = a.NewProducerId();
  Put(a.orders, {.producer = mirrored});
  FailOver(Copy(b, a));
  EXPECT_EQ(b.mutations(Mutation::kResetProducers), 1);
  EXPECT_GT(b.NewProducerId(), mirrored);
}

TEST_F(WeakHost, ThatPicksItsOwnTopicIdsStillNoticesARecreatedTopic) {
  const Site b = Without(&Capabilities::adopts_topic_ids);
  Put(a.orders);
  Copy(b, a, FollowUncleanElections());
  EXPECT_NE(b.topic("orders")->id, a.topic("orders")->id);
  EXPECT_EQ(b.catalog().topics().at("orders").source_id, a.topic("orders")->id);

  b.Crash();
  a.DeleteTopic("orders");
  PutBatches(a.CreateTopic("orders"), 2);
  b.Restart();
  EXPECT_TRUE(FailsForGood(b.orders, "recreated"));
}

// An action of B's, told once for each of its steps, with a mishap at that step.

enum class Mishap {
  kOnlyBrokerCrashes,
  kLeaderOfThreeCrashes,
  kRaftLeaderCrashes,
  kOutcomeIsUnknown,
  kHostIsBusy,
  kLeaderMoves,
  kLeaderFreezes,
  kShardsMove,
};

void PrintTo(Mishap mishap, std::ostream* out) {
  constexpr std::array kNames = {
      "OnlyBrokerCrashes", "LeaderOfThreeCrashes", "RaftLeaderCrashes", "OutcomeIsUnknown",
      "HostIsBusy",        "LeaderMoves",          "LeaderFreezes",     "ShardsMove"};
  *out << kNames.at(static_cast<size_t>(mishap));
}

class Interrupted : public Story {
 public:
  Interrupted(Mishap mishap, int64_t step)
      : b(AddSite("b", {.brokers = mishap == Mishap::kOnlyBrokerCrashes ? 1 : 3,
                        .kind = mishap == Mishap::kRaftLeaderCrashes ? HostKind::kRaft
                                                                     : HostKind::kKafka})),
        mishap_(mishap),
        step_(step) {}

  // Gives the command, again if its answer is lost, and sees the action through. False if it had
  // fewer steps, and so met no mishap.
  bool Perform(absl::FunctionRef<absl::Status()> command, absl::FunctionRef<bool()> done) {
    const int64_t target = b.mutations() + step_;
    const auto struck = [&] { return b.mutations() >= target; };
    Arm(target);
    const bool answered = command().ok();
    EXPECT_TRUE(Until([&] { return done() || (struck() && (!Crashes() || AnyBrokerDown())); }));
    if (!struck()) return false;

    // Where there is another broker, it has time to go on alone.
    world.RunFor(absl::Seconds(3));
    for (int32_t i = 0; i < brokers(); ++i) {
      mishap_ == Mishap::kLeaderFreezes ? b.broker(i).Wake() : b.broker(i).Restart();
    }
    if (!answered) {
      EXPECT_TRUE(Ok(command()));
    }
    EXPECT_TRUE(Until(done));
    Wait();
    EXPECT_EQ(TimesIn(b.orders, State::kFailed), 0);
    for (int32_t i = 1; i < brokers(); ++i) EXPECT_EQ(b.orders.log(i), b.orders.log(0));
    return true;
  }

  // Whether some replica has preserved a record with this value.
  bool Preserves(const std::string& value) const {
    return std::ranges::any_of(b.orders.preserved(), [&](const LogCopy& tail) {
      return std::ranges::count(ValuesOf(tail.Records()), value) == 1;
    });
  }

  const Site a = AddSource("a", {.brokers = 2});
  const Site b;
  const Mirror mirror = b.MirrorOf(a);

 private:
  bool Crashes() const { return mishap_ < Mishap::kOutcomeIsUnknown; }
  int32_t brokers() const { return mishap_ == Mishap::kOnlyBrokerCrashes ? 1 : 3; }

  bool AnyBrokerDown() const {
    for (int32_t i = 0; i < brokers(); ++i) {
      if (!b.broker(i).up()) return true;
    }
    return false;
  }

  void Arm(int64_t target) {
    if (Crashes()) return b.CrashAfterMutations(step_);
    b.BeforeMutation([this, target](int32_t broker, Mutation) {
      return b.mutations() == target ? Strike(broker) : absl::OkStatus();
    });
  }

  absl::Status Strike(int32_t broker) const {
    if (mishap_ == Mishap::kHostIsBusy) return RetriableError("busy");
    if (mishap_ == Mishap::kOutcomeIsUnknown) return OutcomeUnknownError("timed out");
    const int32_t other = (broker + 1) % brokers();
    if (mishap_ == Mishap::kLeaderMoves) b.orders.Elect(other);
    if (mishap_ == Mishap::kLeaderFreezes) b.broker(broker).Sleep();
    if (mishap_ == Mishap::kShardsMove) b.MoveShards(other);
    return absl::OkStatus();
  }

  Mishap mishap_;
  int64_t step_;
};

class AtEachStep : public testing::TestWithParam<Mishap> {
 protected:
  // `tell` answers as Interrupted::Perform() does.
  static void Tell(int64_t steps_min, absl::FunctionRef<bool(Interrupted&)> tell) {
    for (int64_t step = 1; !HasFailure(); ++step) {
      SCOPED_TRACE(absl::StrCat("the mishap is at step ", step));
      Interrupted story(GetParam(), step);
      if (tell(story)) continue;
      EXPECT_GT(step, steps_min) << "the action has fewer steps than the protocol gives it";
      return;
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, AtEachStep,
                         testing::Values(Mishap::kOnlyBrokerCrashes, Mishap::kLeaderOfThreeCrashes,
                                         Mishap::kRaftLeaderCrashes, Mishap::kOutcomeIsUnknown,
                                         Mishap::kHostIsBusy, Mishap::kLeaderMoves,
                                         Mishap::kLeaderFreezes, Mishap::kShardsMove),
                         testing::PrintToStringParamName());

TEST_P(AtEachStep, AStopCompletes) {
  Tell(6, [](Interrupted& s) {
    Put(s.a.orders, {.value = "read", .producer = s.a.NewProducerId()});
    Put(s.a.orders, {.value = "open", .producer = s.a.NewProducerId(), .transactional = true});
    s.a.orders.CommitOffset("billing", Offset(1));
    s.Copy(s.b, s.a);
    s.Wait();
    s.b.orders.Flush();
    s.a.Crash();
    if (!s.Perform([&] { return s.mirror.Stop(); }, [&] { return s.mirror.Stopped(); }))
      return false;

    EXPECT_EQ(s.b.orders.record().last_mirrored, (EpochEnd{LeaderEpoch(0), Offset(2)}));
    EXPECT_EQ(GroupAt(s.b.orders, "billing"), 1);
    Put(s.b.orders, {.value = "new", .producer = s.b.NewProducerId(), .sequence = 0});
    s.Wait();
    EXPECT_EQ(ValuesOf(s.b.orders.ReadCommitted()), (Values{"read", "new"}));
    return true;
  });
}

TEST_P(AtEachStep, AnAlignmentCompletes) {
  Tell(6, [](Interrupted& s) {
    Put(s.a.orders, {.records = 3});
    s.FailOver(s.Copy(s.b, s.a));
    Put(s.b.orders, {.value = "stranded"});
    Put(s.a.orders, {.records = 3, .value = "unread"});
    s.Wait();
    s.b.orders.Consume("billing");
    s.b.orders.Flush();
    if (!s.Perform([&] { return s.mirror.Start(); }, [&] { return s.mirror.CaughtUp(); }))
      return false;

    EXPECT_EQ(s.b.orders.log().Records(), s.a.orders.log().Records());
    EXPECT_TRUE(s.Preserves("stranded"));
    EXPECT_EQ(s.b.orders.record().cut.begin, Offset(3));
    EXPECT_EQ(GroupAt(s.b.orders, "billing"), 3);
    EXPECT_FALSE(s.b.orders.writable());
    return true;
  });
}

TEST_P(AtEachStep, ARecoveryFromAnUncleanElectionCompletes) {
  Tell(5, [](Interrupted& s) {
    Put(s.a.orders, {.records = 3});
    s.Wait();
    s.a.broker(1).Shutdown();
    Put(s.a.orders, {.value = "lost"});
    s.Copy(s.b, s.a, FollowUncleanElections());
    s.b.orders.Consume("billing");
    s.Wait();
    s.b.orders.Flush();
    const auto election = [&] {
      SwitchLeaderUncleanly(s.a, 1);
      return s.a.orders.Produce({.records = 2}).status();
    };
    if (!s.Perform(election, [&] { return s.mirror.CaughtUp(); })) return false;

    EXPECT_EQ(s.b.orders.log().Records(), s.a.orders.log().Records());
    EXPECT_TRUE(s.Preserves("lost"));
    EXPECT_EQ(s.b.orders.record().cut, (OffsetRange{Offset(3), Offset(4)}));
    EXPECT_EQ(GroupAt(s.b.orders, "billing"), 3);
    return true;
  });
}

}  // namespace
}  // namespace kmirror::scenarios
