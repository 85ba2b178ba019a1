#ifndef KMIRROR_TESTKIT_CONTRACTS_LOG_STORE_STORIES_H_
#define KMIRROR_TESTKIT_CONTRACTS_LOG_STORE_STORIES_H_

// The simulator's random stories, on your own LogStore.
//
//   const auto make = [] { return std::make_unique<MyLogStoreHarness>(); };
//   for (const Violation& broken : SimulateOn(make, {.seed = 7}).violations) FAIL() << broken;

#include <functional>
#include <memory>

#include "kmirror/testkit/contracts/log_store_contract.h"
#include "kmirror/testkit/simulator/simulator.h"

namespace kmirror::testkit {

// Tells the story of `options` with the harness's capabilities in place of theirs. Then it does to
// a new harness, for each partition of one broker, all that happened to that partition: the
// engine's calls, clients' writes, elections and crashes. After each step the host's log must be
// what log_store.h makes of the steps so far.
//
// The first difference is the violation "host", which names the last steps. So is a GoogleTest
// failure of the harness on this thread. The coverage gains a row of the kind "host" for each kind
// of step.
SimulationResult SimulateOn(const std::function<std::unique_ptr<LogStoreHarness>()>& make_harness,
                            SimulationOptions options);

}  // namespace kmirror::testkit

#endif  // KMIRROR_TESTKIT_CONTRACTS_LOG_STORE_STORIES_H_
