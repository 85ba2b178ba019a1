#ifndef KMIRROR_INTERNAL_ENGINE_STOP_H_
#define KMIRROR_INTERNAL_ENGINE_STOP_H_

// Failover. Neither action needs the source, or min ISR, and each is safe to repeat from the top.
#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// STOPPING. Ends by storing STOPPED.
Task<> Stop(Partition& partition);

// STOPPED. `just_sealed`: Stop() has ended under this leadership, and nothing has happened since.
Task<> OpenForWrites(Partition& partition, bool just_sealed);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ENGINE_STOP_H_
