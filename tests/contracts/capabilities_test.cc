// The simulator on hosts that are like none of its three kinds.
#include <cstddef>
#include <cstdint>
#include <vector>

#include "gtest/gtest.h"
#include "kmirror/testkit/simulator/simulator.h"

namespace kmirror::testkit {
namespace {

TEST(AHostsCapabilities, RaiseNoFalseAlarm) {
  const std::vector<Capabilities> hosts = {
      {.preserves_tails = false, .holds_cleanup = true, .guards_writes = true},
      {.transactional_batches = false},
      {.epochless_batches = false, .offset_gaps = false, .append_bytes_max = 100},
      {.keeps_epochs = false, .has_groups = false}};
  for (size_t host = 0; host < hosts.size(); ++host) {
    for (uint64_t seed = 1; seed <= 60; ++seed) {
      const SimulationResult result = Simulate({.seed = seed, .capabilities = hosts[host]});
      ASSERT_GT(result.steps, 0);
      ASSERT_TRUE(result.violations.empty())
          << "host " << host << ", seed " << seed << ": " << result.violations.front();
    }
  }
}

}  // namespace
}  // namespace kmirror::testkit
