#include "kmirror/epoch/convergence.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "tests/epoch/two_logs.h"

namespace kmirror::epoch {
namespace {

struct Story {
  const char* rule;
  const char* ours;
  const char* theirs;
  const char* outcome;
  std::function<void(TwoLogs&, Situation&)> given = [](TwoLogs&, Situation&) {};
};

EpochEnd Lme(int32_t epoch, int64_t end) { return {LeaderEpoch(epoch), Offset(end)}; }

// The source was our mirror up to there.
auto FailedOverAt(int32_t epoch, int64_t end) {
  return [=](TwoLogs&, Situation& in) { in.source_mirror.last_mirrored = Lme(epoch, end); };
}

std::string PlanInWords(const Plan& plan) {
  return absl::StrCat("keep ", plan.offset.value(), Losing(plan.lost),
                      plan.condition.copy_again.empty() ? "" : ", copy again",
                      plan.condition.suspect ? ", compare" : "");
}

void Tell(Convergence (*converge)(Situation), const std::vector<Story>& stories) {
  for (const Story& story : stories) {
    TwoLogs logs(story.ours, story.theirs);
    Situation in{.compacted_end = Offset(0)};
    story.given(logs, in);
    in.logs = logs.Described();
    EXPECT_EQ(logs.Run(converge(in), PlanInWords), story.outcome) << story.rule;
  }
}

// clang-format off
TEST(Convergence, GoesBackToTheLastMirrorEpochAndThenByEpochs) {
  Tell(ConvergeAtStart, {
      {"an empty log has nothing to lose", "", "0a 0b", "keep 0"},
      {"a prefix stays whole", "0a 0b", "0a 0b 3c", "keep 2", FailedOverAt(0, 2)},
      {"what was never copied goes", "0a 0b 0c", "0a 0b 3x", "keep 2", FailedOverAt(0, 2)},
      {"so does a later epoch", "0a 0b 1c", "0a 0b 0c 3x", "keep 2", FailedOverAt(0, 3)},
      {"the source has lost part of what it copied", "0a 0b 0c", "0a 3x 3y", "keep 1",
       FailedOverAt(0, 3)},
      {"each round goes back one epoch", "0a 2b 4c", "0a 1x 3y 5z", "keep 1", FailedOverAt(4, 3)},
      {"the LME that reaches further counts", "0a 0b 0c", "0a 0b 0c", "keep 3",
       [](TwoLogs&, Situation& in) {
         in.source_mirror.last_mirrored = Lme(0, 1);
         in.stored.last_mirrored = Lme(0, 3);
       }},
      {"as does that of another mirror of this source", "0a 0b 0c", "0a 0b 0c", "keep 2",
       [](TwoLogs&, Situation& in) {
         in.other_mirrors = {{{Lme(0, 2)}, true}, {{Lme(0, 3)}, false}};
       }},
      {"the source has deleted past the common part", "0a 0b", "0. 0. 0. 3. 3e", "keep 0, lost 2-3",
       FailedOverAt(0, 2)},
  });
}

TEST(Convergence, LetsContentDecideWhereEpochsAgree) {
  Tell(ConvergeAtStart, {
      {"one epoch number, two writers", "0a 1b 1c", "0a 1x 1y", "keep 1", FailedOverAt(1, 3)},
      {"with no LME it searches", "0a 0b 0c 0d 0e", "0a 0b 0c 0x 0y", "keep 3"},
      {"old messages have only content", "-a -b -c", "-a -b -x", "keep 2"},
      {"it steps back over what cannot be compared", "0a 0b 0c 1d", "0a 0x 0_ 1_ 1e", "keep 1",
       [](TwoLogs& logs, Situation& in) {
         logs.compacted = true;
         in.stored.last_mirrored = Lme(1, 4);
       }},
      {"a common batch vouches for its epoch", "0a 0b 0c", "0a 0_ 0_ 1d", "keep 3",
       [](TwoLogs& logs, Situation& in) {
         logs.compacted = true;
         in.stored.last_mirrored = Lme(0, 3);
       }},
      {"an unrelated topic of the same name", "0p 0q", "0a 0b", "refuse: unrelated"},
      {"unless an id shows that it is the same", "0p 0q", "0a 0b", "keep 0",
       [](TwoLogs&, Situation& in) { in.known_same_topic = true; }},
      {"mirror.alignment=lme trusts no search", "0a 0b", "0a 0b", "keep 0, copy again",
       [](TwoLogs&, Situation& in) { in.policy.align_by_search = false; }},
  });
}

TEST(Convergence, TakesNeitherSilenceNorAnErrorForEvidence) {
  Tell(ConvergeAtStart, {
      {"no batch, as from tiered storage", "0a 0b", "0a 0b", "wait",
       [](TwoLogs& logs, Situation&) { logs.silent = true; }},
      {"OFFSET_OUT_OF_RANGE against its own epochs", "0a 0b", "0a 0b", "wait",
       [](TwoLogs& logs, Situation&) { logs.refuses_reads = true; }},
      {"a new leader's high watermark", "0a 0b", "0a 0b", "wait",
       [](TwoLogs& logs, Situation&) { logs.high_watermark = Offset(1); }},
      {"a log start that moves meanwhile", "0a 0b", "0. 0. 0c", "wait",
       [](TwoLogs& logs, Situation&) { logs.start_at_first = Offset(0); }},
      {"(-1, -1) from a leader of that epoch", "0a 0b", "0a 0b 1c", "keep 2",
       [](TwoLogs& logs, Situation& in) {
         logs.knows_epochs = false;
         in.stored.last_mirrored = Lme(0, 2);
       }},
      {"a source that is itself aligning", "0a", "0a", "wait",
       [](TwoLogs&, Situation& in) { in.source_mirror.unsettled = true; }},
      {"or is filling its log again", "0a 0b", "", "wait",
       [](TwoLogs&, Situation& in) { in.source_mirror = {.upstream = {"c"}, .incomplete = true}; }},
  });
}

auto CleanedTo(int64_t compacted_end, int64_t stop, OffsetRange stop_markers = {}) {
  return [=](TwoLogs& logs, Situation& in) {
    logs.compacted = true;
    in.compacted_end = Offset(compacted_end);
    in.stored = {Lme(0, stop), {.compaction = {.stop_markers = stop_markers}}};
  };
}

TEST(Convergence, BringsBackWhatACleanerOrRetentionHasTaken) {
  Tell(ConvergeAtStart, {
      {"cleaned only because of records that stay", "0_ 0b 0c 1x", "0a 0b 0c 0d", "keep 3",
       CleanedTo(3, 3)},
      {"cleaned because of a record that goes", "0_ 0b 0c 1x", "0a 0b 0c 0d", "keep 0, copy again",
       CleanedTo(4, 3)},
      {"or of a marker that goes", "0a 0T 0b 1C", "0a 0T 0b 0d", "keep 0, copy again",
       CleanedTo(3, 3)},
      {"a transaction that the stop aborted", "0a 0_ 0c 1C", "0a 0T 0c 0C", "keep 1",
       CleanedTo(4, 3, {Offset(1), Offset(4)})},
      {"unless the source cannot give it all again", "0a 0_ 0c 1C", "0a 0_ 0c 0C",
       "keep 0, copy again", CleanedTo(4, 3, {Offset(1), Offset(4)})},
      {"another mirror has replaced that stop's markers", "0a 0_ 0c 1x", "0a 0T 0c 0C",
       "keep 0, copy again", CleanedTo(4, 3, {Offset(1), Offset(4)})},
      {"nobody knows how far the cleaners have come", "0_ 0b 0c 1x", "0a 0b 0c 0d",
       "keep 0, copy again", CleanedTo(-1, 3)},
      {"a compacted topic without an LME", "0a 0b", "0a 0b", "keep 2, compare",
       [](TwoLogs& logs, Situation&) { logs.compacted = true; }},
      {"the source still holds what we deleted", "0. 0b", "0a 0b", "keep 1, copy again"},
      {"unless the operator chose that", "0. 0b", "0a 0b", "keep 2",
       [](TwoLogs& logs, Situation&) { logs.own_retention = true; }},
  });
}

TEST(Convergence, FollowsAnUncleanElectionOnlyWhenAskedTo) {
  Tell(ConvergeAgain, {
      {"nothing has changed", "0a 0b", "0a 0b 1c", "keep 2"},
      {"a repair that the destination cannot make", "0a 0b", "0a 0b", "keep 2, compare",
       [](TwoLogs& logs, Situation& in) {
         logs.can_truncate = false;
         in.stored.condition.copy_again = "it was empty then";
       }},
      {"the new leader had less", "0a 0b 0c", "0a 1x", "refuse: diverged"},
      {"and the policy follows it", "0a 0b 0c", "0a 1x", "keep 1",
       [](TwoLogs&, Situation& in) { in.policy.follow_unclean_elections = true; }},
  });
  Tell(ConvergeAfterUncleanElection, {
      {"the new leader had less", "0a 0b 0c", "0a 1x", "keep 1"},
      {"it had another writer's records", "0a 1b 1c", "0a 1x 1y 2z", "keep 1"},
      {"a deposed leader proves nothing", "0a 5b", "0a 4x", "wait"},
      {"it has deleted past the common part", "0a 0b", "0. 1. 1. 1z", "keep 0, lost 1-2"},
  });
}
// clang-format on

// Two logs whose leaders took turns without hearing of each other, and may share an epoch.
std::vector<std::vector<std::string>> ForkedLogs(std::mt19937& random) {
  std::vector<std::vector<std::string>> logs(2);
  for (int turn = 0; turn < 16; ++turn) {
    const size_t writer = turn % 2;
    const std::string record = {static_cast<char>('0' + (turn / 2)), static_cast<char>('a' + turn)};
    logs[writer].insert(logs[writer].end(), random() % 3, record);
    if (random() % 3 == 0) {
      logs[1 - writer] = logs[writer];
      logs[1 - writer].resize(random() % (logs[writer].size() + 1));
    }
  }
  return logs;
}

TEST(Convergence, EndsExactlyWhereRandomLogsPart) {
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    const auto forked = ForkedLogs(random);
    TwoLogs logs(absl::StrJoin(forked[0], " "), absl::StrJoin(forked[1], " "));
    logs.leader_epoch = LeaderEpoch(9);
    const auto common = std::ranges::mismatch(forked[0], forked[1]).in1 - forked[0].begin();
    const Situation in{.logs = logs.Described(), .known_same_topic = true};
    for (const auto converge : {ConvergeAtStart, ConvergeAfterUncleanElection}) {
      ASSERT_EQ(logs.Run(converge(in), PlanInWords), absl::StrCat("keep ", common))
          << "seed " << seed;
    }
  }
}

TEST(Convergence, NeverRestsBetweenAStopsMarkersAndTheirTransactions) {
  // The stop wrote offset 3, and a client offset 4.
  TwoLogs logs("0a 0_ 0c 1C 1x", "0a 0T 0c 0d");
  const auto rest = [&](int64_t compacted_end, const char* stored_reason) {
    Situation in;
    CleanedTo(compacted_end, 3, {Offset(1), Offset(4)})(logs, in);
    in.stored.condition.copy_again = stored_reason;
    in.stored.condition.compaction.compacted_here = true;
    in.logs = logs.Described();
    return logs.Run(ConvergeAtStart(in), [](const Plan& plan) {
      return absl::StrCat(plan.common_end.value(), ", then ", plan.offset.value());
    });
  };
  EXPECT_EQ(rest(1, ""), "3, then 3");
  EXPECT_EQ(rest(4, ""), "4, then 1");
  EXPECT_EQ(rest(5, ""), "4, then 0");
  EXPECT_EQ(rest(5, "an earlier attempt found that"), "4, then 0");
}

TEST(Convergence, MarksALogThatItHasEmptiedAsRefilling) {
  const Plan plan{.offset = Offset(0),
                  .common_end = Offset(5),
                  .condition = {.copy_again = "why", .suspect = true}};
  const Condition after = ConditionAfter(plan, {Offset(0), Offset(0)}, LeaderEpoch(7));
  EXPECT_EQ(after.copy_again, "");
  EXPECT_FALSE(after.suspect);
  EXPECT_EQ(after.compaction,
            (CompactionEvidence{.refilling = true, .replaced_in = LeaderEpoch(7)}));
}

TEST(Machine, RefusesAnAnswerThatFitsNoOpenQuestion) {
  const TwoLogs logs("0a", "0a");
  Convergence machine = ConvergeAtStart({.logs = logs.Described()});
  EXPECT_TRUE(absl::IsInvalidArgument(machine.Take(true)));
  while (const auto* question = std::get_if<Question>(&machine.Next())) {
    ASSERT_TRUE(machine.Take(std::visit(logs, *question)).ok());
  }
  EXPECT_TRUE(absl::IsInvalidArgument(machine.Take(true)));
  EXPECT_EQ(std::get<Plan>(machine.Next()).offset, Offset(1));
}

}  // namespace
}  // namespace kmirror::epoch
