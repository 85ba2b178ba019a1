#include "kmirror/internal/engine/wait_log.h"

#include "absl/strings/str_cat.h"

namespace kmirror::internal {

void WaitLog::Tell(Partition& partition, const std::string& cause) {
  constexpr absl::Duration kRemembered = absl::Minutes(5);
  const Instant now = partition.mirror().Now();
  if (now >= expiry_) {
    told_.clear();
    expiry_ = now + kRemembered;
  }
  if (!told_.insert(cause).second) return;
  partition.Log(
      Severity::kWarning,
      absl::StrCat("waiting: ", cause, " (--describe lists any others that wait for the same)"));
}

}  // namespace kmirror::internal
