// Turns synchronous mirroring on and off. docs/synchronous.md says what it promises.
#ifndef KMIRROR_ZERO_LOSS_SYNCHRONOUS_H_
#define KMIRROR_ZERO_LOSS_SYNCHRONOUS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/zero_loss/clusters.h"

namespace kmirror::zero_loss {

struct SynchronousOptions {
  std::string mirror;
  // The source's coordinators are to wait too. Without this it refuses transactional writes.
  bool transactions = false;
  // Random, and not to be guessed: whoever knows it can confirm. Unset for std::random_device's.
  std::optional<int64_t> token;
};

struct SynchronousReport {
  std::vector<std::string> topics;
  std::vector<std::string> warnings;
};

// Returns once every write that the source has acknowledged to the mirror's running topics is
// committed on the destination, and every later one will be. Call it again for topics that join.
// If it fails to turn it on, it lets the source go again.
absl::StatusOr<SynchronousReport> TurnSynchronousOn(const Clusters& clusters,
                                                    const SynchronousOptions& options);

// The source goes on waiting for a topic that the destination has opened.
absl::StatusOr<SynchronousReport> TurnSynchronousOff(const Clusters& clusters,
                                                     const std::string& mirror);

// The same for every topic, and without the destination: `clusters.destination` leads to the
// cluster that waits. An empty `mirror` stands for any.
absl::StatusOr<SynchronousReport> ForceSynchronousOff(const Clusters& clusters,
                                                      const std::string& mirror);

}  // namespace kmirror::zero_loss

#endif  // KMIRROR_ZERO_LOSS_SYNCHRONOUS_H_
