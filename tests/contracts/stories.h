// Runs the simulator's stories on a harness.
#ifndef KMIRROR_TESTS_CONTRACTS_STORIES_H_
#define KMIRROR_TESTS_CONTRACTS_STORIES_H_

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/strings/numbers.h"
#include "gtest/gtest.h"
#include "kmirror/testkit/contracts/log_store_stories.h"

namespace kmirror::testkit {

struct Stories {
  // The first, or empty.
  std::string violation;
  // How often each kind of step reached the host.
  std::map<std::string, int64_t> steps;
};

// Those from seed 1 on, until one fails. KMIRROR_STORIES gives another count, for a longer search.
inline Stories TellStories(const std::function<std::unique_ptr<LogStoreHarness>()>& make_harness,
                           uint64_t count) {
  if (const char* const asked = std::getenv("KMIRROR_STORIES")) {
    EXPECT_TRUE(absl::SimpleAtoi(asked, &count)) << "KMIRROR_STORIES is not a number";
  }
  Stories stories;
  for (uint64_t seed = 1; seed <= count && stories.violation.empty(); ++seed) {
    const SimulationResult result = SimulateOn(make_harness, {.seed = seed});
    for (const Reached& row : result.coverage) {
      if (row.kind == "host") stories.steps[row.name] += row.count;
    }
    if (result.violations.empty()) continue;
    const Violation& first = result.violations.front();
    stories.violation = first.promise + " in seed " + std::to_string(seed) + ": " + first.message;
  }
  return stories;
}

}  // namespace kmirror::testkit

#endif  // KMIRROR_TESTS_CONTRACTS_STORIES_H_
