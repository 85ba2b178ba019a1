// An operator's tool that dies, whose requests come late, and that has a rival.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_ZERO_LOSS_MORTAL_TOOL_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_ZERO_LOSS_MORTAL_TOOL_H_

#include <functional>

#include "kmirror/testkit/simulator/internal/stage.h"
#include "kmirror/zero_loss/clusters.h"

namespace kmirror::testkit::simulator {

// No request of a dead tool arrives later than this.
inline constexpr model::Micros kLateRequestMax = 2 * model::kSecond;

// For one command on that mirror. `rival` may be called once, just before one of its requests.
zero_loss::Clusters MortalTool(Stage& stage, const Edge& edge, std::function<void()> rival);

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_ZERO_LOSS_MORTAL_TOOL_H_
