// The last part of a simulation: faults end, and every partition has to get where it was sent.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_ENDING_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_ENDING_H_

#include "kmirror/testkit/simulator/internal/stage.h"

namespace kmirror::testkit::simulator {

// Reports to the world's checker.
void RunEnding(Stage& stage);

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_ENDING_H_
