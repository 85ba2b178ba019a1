#include "kmirror/testkit/simulator/simulator.h"

#include <cstdint>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "kmirror/testkit/simulator/internal/client_acts.h"
#include "kmirror/testkit/simulator/internal/fault_acts.h"
#include "kmirror/testkit/simulator/internal/operator_acts.h"
#include "kmirror/testkit/simulator/internal/recipe.h"
#include "kmirror/testkit/simulator/internal/upkeep_acts.h"
#include "kmirror/testkit/world.h"

namespace kmirror::testkit {
namespace {

namespace acts = simulator::acts;

constexpr uint64_t kPlainSeeds = 200;
constexpr uint64_t kExactlyOnceSeeds = 300;
constexpr uint64_t kZeroLossSeeds = 150;
// A recipe ends once it has reached its rows. Each is reached by one of its seeds in 25, or more
// often, so this limit is met only when a path has gone, and not when timing has moved.
constexpr uint64_t kRecipeSeedsMax = 500;

// Rows that plain seeds seldom reach, and how to reach them.
struct RarePaths {
  std::set<std::string> rows;
  simulator::Recipe recipe;
};

std::vector<RarePaths> AllRarePaths() {
  constexpr simulator::Act kWrite = acts::ProduceWhereWritable;
  constexpr simulator::Act kLose = acts::LoseCommittedWrites;
  constexpr simulator::Act kPause = acts::PauseOrResume;
  return {
      {{"PAUSING -> FAILED", "FAILED -> PAUSING", "PAUSED -> FAILED", "FAILED -> PAUSED",
        "PAUSED -> MIRRORING", "FAILED -> MIRRORING", "FAILED -> STOPPING"},
       {.acts = {kWrite, kPause, kPause, acts::Elect, acts::AnyCommand},
        .faults = {.broken = 0.1}}},
      {{"PAUSING -> STOPPING"},
       {.acts = {kWrite, kPause, kPause, kPause, acts::StartOrStop, acts::Sleep, acts::MoveShard},
        .faults = {.outcome_unknown = 0.3}}},
      {{"ULE_RECOVERY -> FAILED", "FAILED -> ULE_RECOVERY", "EPOCH_FENCING -> FAILED",
        "FAILED -> EPOCH_FENCING", "proactive_bump"},
       {.acts = {kWrite, kWrite, kLose, acts::RaiseEpoch}, .faults = {.broken = 0.08}}},
      {{"ULE_RECOVERY -> STOPPING", "compacted_then_lost"},
       {.acts = {kWrite, kWrite, kLose, kLose, acts::StartOrStop}, .faults = {.refused = 0.2}}},
      {{"crash_in_ule_recovery"},
       {.acts = {kWrite, kWrite, kWrite, kLose, acts::Crash, acts::Crash},
        .faults = {.crash = 0.05}}},
      {{"diverging_epoch_served", "divergence_by_content", "stale_reply_dropped",
        "explained_failure"},
       {.acts = {kWrite, kWrite, acts::ElectUncleanly, kLose, acts::RaiseEpoch, acts::Disconnect}}},
      {{"offsets_lost", "restarted_past_lost_range", "MIRRORING -> LOG_ALIGNMENT"},
       {.acts = {kWrite, kWrite, acts::DeleteRecords, acts::Disconnect, kLose}}},
      {{"call_conflicted", "fetcher_added"}, {.acts = {kWrite}, .faults = {.refused = 0.2}}},
      {{"active_group_skipped", "stray_commit_undone", "offset_deleted", "offset_expired",
        "fetch_session_reset", "corrupt_batch_dropped", "throttled_ms"},
       {.acts = {kWrite, acts::Consume, acts::Consume, acts::DeleteOffset, acts::ToggleGroup,
                 acts::CommitAtTheEnd, acts::ExpireOffsets, acts::EvictSessions},
        .faults = {.corrupt = 0.1, .throttled = 0.1}}},
      {{"drained"}, {.acts = {acts::Drain, acts::Consume}}},
  };
}

std::set<std::string> ExactlyOnceRows() {
  return {"stop_committed", "cut_followed_in_chain", "salvaged_once", "calm_stop_in_doubt"};
}

std::set<std::string> ZeroLossRows() {
  return {"transaction_fenced",
          "switched_over",
          "switched_back",
          "switchover_aborted",
          "switchover_fenced_by_acl",
          "tool_died",
          "acknowledged_synchronously",
          "synchronous_failover",
          "stop_finished_commit"};
}

void CrossOff(const SimulationResult& result, std::set<std::string>& unreached) {
  for (const Reached& row : result.coverage) {
    if (row.count > 0) unreached.erase(row.name);
  }
}

TEST(Simulator, BreaksNoPromiseAndReachesEveryRowThatIsNotRare) {
  std::set<std::string> unreached;
  const std::vector<Reached> rows = Simulate({}).coverage;
  for (const Reached& row : rows) ASSERT_TRUE(unreached.insert(row.name).second) << row.name;
  for (const RarePaths& rare : AllRarePaths()) {
    for (const std::string& row : rare.rows) EXPECT_EQ(unreached.erase(row), 1) << row;
  }
  // LongLink.EachPartitionThatIsBehindGetsAConnectionUntilItHasCaughtUp counts it.
  EXPECT_EQ(unreached.erase("fetcher_retired"), 1);
  // ScriptedPath.UndetectableDivergence reaches it.
  EXPECT_EQ(unreached.erase("undetectable_divergence"), 1);

  // The other two plots have tests of their own.
  for (const std::string& row : ZeroLossRows()) EXPECT_EQ(unreached.erase(row), 1) << row;
  for (const std::string& row : ExactlyOnceRows()) EXPECT_EQ(unreached.erase(row), 1) << row;

  for (uint64_t seed = 1; seed <= kPlainSeeds; ++seed) {
    const SimulationResult result = Simulate({.seed = seed});
    ASSERT_TRUE(result.violations.empty())
        << result.violations.front() << "\nTo replay it: ./dev sim --first-seed " << seed
        << " --trace";
    CrossOff(result, unreached);
  }
  EXPECT_EQ(unreached, std::set<std::string>()) << "If a row is only rare, give it a recipe.";
}

TEST(Simulator, BreaksNoPromiseAndReachesEveryRareRowByItsRecipe) {
  for (const RarePaths& rare : AllRarePaths()) {
    SCOPED_TRACE("the recipe for " + *rare.rows.begin());
    std::set<std::string> unreached = rare.rows;
    for (uint64_t seed = 1; seed <= kRecipeSeedsMax && !unreached.empty(); ++seed) {
      const SimulationResult result = simulator::Simulate({.seed = seed}, &rare.recipe);
      if (!result.violations.empty()) {
        std::ostringstream trace;
        simulator::Simulate({.seed = seed, .trace = &trace}, &rare.recipe);
        FAIL() << trace.str() << "Seed " << seed << " fails: " << result.violations.front();
      }
      CrossOff(result, unreached);
    }
    EXPECT_EQ(unreached, std::set<std::string>());
  }
}

// A doubt excuses a stop, so the checker alone would pass an engine that always had one.
TEST(Simulator, KeepsTransactionsWholeAndSeldomDoubtsIt) {
  std::map<std::string, int64_t> counts;
  for (uint64_t seed = 1; seed <= kExactlyOnceSeeds; ++seed) {
    const SimulationResult result = Simulate({.seed = seed, .plot = Plot::kExactlyOnce});
    ASSERT_TRUE(result.violations.empty())
        << result.violations.front()
        << "\nTo replay it: ./dev sim --plot exactly-once --first-seed " << seed << " --trace";
    for (const Reached& row : result.coverage) counts[row.name] += row.count;
  }
  for (const std::string& row : ExactlyOnceRows()) {
    EXPECT_TRUE(counts[row] > 0 || row == "calm_stop_in_doubt") << row;
  }
  EXPECT_LT(10 * counts["calm_stop_in_doubt"], counts["calm_stop_whole"]);
  EXPECT_LT(3 * counts["stop_whole_in_doubt"], counts["stop_whole"]);
}

TEST(Simulator, LosesNoAcknowledgedWriteToASwitchoverOrASynchronousMirror) {
  std::set<std::string> unreached = ZeroLossRows();
  for (uint64_t seed = 1; seed <= kZeroLossSeeds; ++seed) {
    const SimulationResult result = Simulate({.seed = seed, .plot = Plot::kZeroLoss});
    ASSERT_TRUE(result.violations.empty())
        << result.violations.front() << "\nTo replay it: ./dev sim --plot zero-loss --first-seed "
        << seed << " --trace";
    CrossOff(result, unreached);
  }
  EXPECT_EQ(unreached, std::set<std::string>());
}

// A source without topic ids recreates a topic, and refills it between two fetches.
TEST(ScriptedPath, UndetectableDivergence) {
  std::ostringstream trace;
  World world;
  const Cluster a = world.AddCluster("a", {.version = SourceVersion::kKafka21, .mirroring = false});
  const Mirror mirror = world.AddCluster("b").MirrorOf(a);
  ASSERT_TRUE(a.CreateTopic("orders").Produce().ok());
  ASSERT_TRUE(mirror.Create().ok() && mirror.Start().ok());
  ASSERT_TRUE(world.RunUntil([&] { return mirror.CaughtUp(); }));
  world.RunFor(absl::Seconds(30));
  mirror.Intercept(
      {.fetch = [](const FetchRequest&, Result<FetchResponse>&) { return Delivery::kHold; }});
  ASSERT_TRUE(world.RunUntil([&] { return mirror.held_replies() > 0; }));

  a.DeleteTopic("orders");
  const Partition refilled = a.CreateTopic("orders");
  ASSERT_TRUE(refilled.Produce().ok() && refilled.Produce().ok());
  world.TraceTo(&trace);
  mirror.Intercept({});
  mirror.ReleaseReplies();
  world.RunFor(absl::Milliseconds(100));
  EXPECT_NE(trace.str().find("joins two histories"), std::string::npos) << trace.str();
  EXPECT_EQ(world.violations(), std::vector<Violation>());
}

TEST(Simulator, ReplaysASeedExactlyWithOrWithoutATrace) {
  std::string previous;
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    SCOPED_TRACE(seed);
    std::ostringstream first;
    std::ostringstream second;
    const SimulationResult traced = Simulate({.seed = seed, .trace = &first});
    const SimulationResult silent = Simulate({.seed = seed});
    Simulate({.seed = seed, .trace = &second});
    EXPECT_TRUE(first.str() == second.str());
    EXPECT_TRUE(first.str() != previous);
    EXPECT_EQ(traced.steps, silent.steps);
    EXPECT_TRUE(traced.coverage == silent.coverage);
    previous = first.str();
  }
}

}  // namespace
}  // namespace kmirror::testkit
