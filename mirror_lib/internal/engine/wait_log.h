#ifndef KMIRROR_INTERNAL_ENGINE_WAIT_LOG_H_
#define KMIRROR_INTERNAL_ENGINE_WAIT_LOG_H_

// Logs what a mirror's partitions wait for. A source that dies holds them all up at once, so each
// cause gets one line, whatever their number.
#include <set>
#include <string>

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

class WaitLog {
 public:
  void Tell(Partition& partition, const std::string& cause);

 private:
  std::set<std::string> told_;
  // When `told_` is forgotten, so that a later outage is logged too.
  Instant expiry_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ENGINE_WAIT_LOG_H_
