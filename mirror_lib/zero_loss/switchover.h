// Moves the writes from a mirror's source to its destination. docs/switchover.md has the steps.
#ifndef KMIRROR_ZERO_LOSS_SWITCHOVER_H_
#define KMIRROR_ZERO_LOSS_SWITCHOVER_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/wire/claims.h"
#include "kmirror/zero_loss/clusters.h"

namespace kmirror::zero_loss {

struct SwitchoverOptions {
  std::string mirror;
  // Names or patterns. Unset for the whole mirror.
  std::optional<std::vector<std::string>> topics;
  // The source's mirror of the destination, which is to start. Empty for none.
  std::string reverse;
  // Go ahead even if nothing can keep producers out of the source.
  bool unfenced = false;
  // How long a source without a write gate must get no writes.
  absl::Duration quiet_period = absl::Seconds(2);
};

struct SwitchoverReport {
  std::vector<std::string> topics;
  Switchover::Fence fence = Switchover::Fence::kNone;
  std::string reverse;
  // From the closing of the source until the destination was seen open, if this call did both.
  std::optional<absl::Duration> closed_for;
  std::vector<std::string> warnings;
};

// Returns once the destination takes writes, and any reverse mirror has started. If it fails before
// the destination has opened, it aborts, which may take another half minute. The error says which
// side takes writes.
absl::StatusOr<SwitchoverReport> SwitchOver(const Clusters& clusters,
                                            const SwitchoverOptions& options);

// Makes the same checks, and changes nothing. A warning names what it would wait for.
absl::StatusOr<SwitchoverReport> PlanSwitchover(const Clusters& clusters,
                                                const SwitchoverOptions& options);

// Reopens the source, unless the destination has opened. Gives the topics that were closed.
absl::StatusOr<std::vector<std::string>> AbortSwitchover(const Clusters& clusters,
                                                         const SwitchoverOptions& options);

// The same without the destination, which must be lost: `clusters.destination` leads to the closed
// cluster. An empty `options.mirror` stands for any.
absl::StatusOr<std::vector<std::string>> ForceReopen(const Clusters& clusters,
                                                     const SwitchoverOptions& options);

}  // namespace kmirror::zero_loss

#endif  // KMIRROR_ZERO_LOSS_SWITCHOVER_H_
