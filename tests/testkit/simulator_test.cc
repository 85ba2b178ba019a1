#include "kmirror/testkit/simulator/simulator.h"

#include <cstdint>
#include <map>
#include <sstream>
#include <string>

#include "gtest/gtest.h"

namespace kmirror::testkit {
namespace {

TEST(Simulator, BreaksNoPromiseAndReachesEveryState) {
  std::map<std::string, int64_t> states;
  for (uint64_t seed = 1; seed <= 300; ++seed) {
    const SimulationResult result = Simulate({.seed = seed});
    ASSERT_TRUE(result.violations.empty())
        << result.violations.front() << "\nTo replay it: ./dev sim --first-seed " << seed
        << " --trace";
    for (const Reached& row : result.coverage) {
      if (row.kind == "state") states[row.name] += row.count;
    }
  }
  EXPECT_EQ(states.size(), 9);
  for (const auto& [state, count] : states) EXPECT_GT(count, 0) << state;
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
