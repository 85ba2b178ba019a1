#include "kmirror/epoch/continuity.h"

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "tests/epoch/two_logs.h"

namespace kmirror::epoch {
namespace {

struct Case {
  const char* rule;
  const char* ours;
  const char* theirs;
  const char* outcome;
  std::function<void(TwoLogs&, Policy&)> given = [](TwoLogs&, Policy&) {};
};

std::string ContinuityInWords(const Continuity& found) {
  using enum Continuity::Action;
  if (found.action == kFetch) return absl::StrCat("fetch in ", found.last_fetched_epoch.value());
  if (found.action == kRestart) return absl::StrCat("restart", Losing(found.lost));
  return found.action == kRecover ? "recover" : "copy again";
}

void Judge(const std::vector<Case>& cases) {
  for (const Case& one : cases) {
    TwoLogs logs(one.ours, one.theirs);
    Policy policy;
    one.given(logs, policy);
    EXPECT_EQ(logs.Run(CheckContinuity(logs.Described(), policy), ContinuityInWords), one.outcome)
        << one.rule;
  }
}

void WithoutIds(TwoLogs& logs, Policy& /*policy*/) { logs.has_topic_id = false; }
void WithoutEpochs(TwoLogs& logs, Policy& /*policy*/) { logs.ends_epochs = false; }
void BegunLate(TwoLogs& logs, Policy& /*policy*/) { logs.never_had_head = true; }

// clang-format off
TEST(Continuity, GoesByContentOnASourceWithoutEpochs) {
  Judge({
      {"the same last batch", "0a 0b", "0a 0b 0c", "fetch in -1", WithoutEpochs},
      {"another", "0a 0b", "0a 0x 0y", "refuse: diverged", WithoutEpochs},
      {"none, after the same", "0a 0b", "0a 0_ 0c", "fetch in -1", WithoutEpochs},
      {"none, after another", "0a 0b 0c", "0a 0x 0_ 0y", "refuse: diverged", WithoutEpochs},
      {"a shorter log", "0a 0b 0c", "0a", "wait", WithoutEpochs},
      {"our log ends in a gap that the source has not", "0a 0_", "0a 0b 0c", "copy again",
       WithoutEpochs},
      {"or that it has too", "0a 0_", "0a 0_ 0c", "fetch in -1", WithoutEpochs},
      {"our retention has emptied the log", "0. 0.", "0a 0b 0c", "fetch in -1", WithoutEpochs},
      {"without ids it may be a new topic", "-a -b", "-a -x", "refuse: recreated",
       [](TwoLogs& logs, Policy&) { logs.ends_epochs = logs.has_topic_id = false; }},
  });
}

TEST(Continuity, NeedsBothTheEpochAndTheLastBatch) {
  Judge({
      {"the same leader", "0a 0b", "0a 0b 0c", "fetch in 0"},
      {"a clean election", "0a 1b", "0a 1b 2c", "fetch in 1"},
      {"an unclean one", "0a 0b", "0a 1x 1y", "refuse: diverged"},
      {"which the policy follows", "0a 0b", "0a 1x 1y", "recover",
       [](TwoLogs&, Policy& policy) { policy.follow_unclean_elections = true; }},
      {"one epoch number, two writers", "0a 1b", "0a 1x 2y", "refuse: diverged"},
      {"old messages have only content", "-a -b", "-a -x", "refuse: diverged"},
      {"our log ends in a gap that the source has not", "0a 1_", "0a 0b 2c", "copy again"},
      {"or that lies beyond the source's end", "0a 0_ 0_", "0a", "copy again"},
  });
}

TEST(Continuity, FollowsTheSourcesLogStart) {
  Judge({
      {"it has deleted past our end", "0a 0b", "0. 0. 0. 0d", "restart, lost 2-2"},
      {"our retention has emptied the log", "0. 0.", "0a 0b 0c", "fetch in -1"},
      {"and the source has since lost part", "0. 0.", "0a 1x 1y", "restart"},
      {"it never had our records", "1a 1b", "1. 1. 1c", "fetch in -1", BegunLate},
      {"and goes on in an earlier epoch", "1a 1b", "0. 0. 0c", "restart", BegunLate},
  });
}

TEST(Continuity, TakesNeitherSilenceNorAnErrorForEvidence) {
  Judge({
      {"no batch", "0a 0b", "0a 0b", "wait", [](TwoLogs& logs, Policy&) { logs.silent = true; }},
      {"OFFSET_OUT_OF_RANGE, and no epoch to bear it out", "-a -b", "-a -b", "wait",
       [](TwoLogs& logs, Policy&) { logs.refuses_reads = true; }},
      {"(-1, -1) after a clean election", "0a 0b", "0a 0b 1c", "fetch in -1",
       [](TwoLogs& logs, Policy&) { logs.knows_epochs = false; }},
      {"a leader that is older than our last epoch", "0a 5b", "0a 4x", "wait"},
      {"a source that is filling its log again", "0a 1b", "0a", "wait",
       [](TwoLogs& logs, Policy&) { logs.mirror.unsettled = true; }},
  });
}

TEST(Continuity, FindsARecreatedTopicWithoutIds) {
  Judge({
      {"nothing has changed", "0a 0b", "0a 0b", "fetch in 0", WithoutIds},
      {"it diverged with no election", "0a 0b", "0x 0y", "refuse: recreated", WithoutIds},
      {"with one, it is the same topic", "0a 0b", "0a 1y", "refuse: diverged", WithoutIds},
      {"our newest batch is the new topic's", "0a 0y", "0x 0y", "refuse: recreated", WithoutIds},
  });
}
// clang-format on

std::string YesOrNo(bool same) { return same ? "same" : "check again"; }

TEST(Continuity, ChecksTheLastBatchAfterALapse) {
  const auto check = [](const char* theirs) {
    const TwoLogs logs("0a 0b", theirs);
    return logs.Run(CheckLastBatch(logs.Described(), Offset(2)), YesOrNo);
  };
  EXPECT_EQ(check("0a 0b 0c"), "same");
  EXPECT_EQ(check("0x 0y 0z"), "check again");
  EXPECT_EQ(check(""), "check again");
}

TEST(Continuity, ChecksAnEarlierBatchAtIntervals) {
  const auto check = [](const char* theirs) {
    const TwoLogs logs("0a 0b 0z", theirs);
    const EpochEnd position{LeaderEpoch(0), Offset(3)};
    return logs.Run(CheckSameTopic(logs.Described(), Offset(2), position), YesOrNo);
  };
  EXPECT_EQ(check("0a 0b 0z"), "same");
  EXPECT_EQ(check("0x 0y 0z"), "refuse: recreated");
  EXPECT_EQ(check("0a 1y 1z"), "check again");
}

}  // namespace
}  // namespace kmirror::epoch
