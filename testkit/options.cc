#include "kmirror/testkit/options.h"

namespace kmirror::testkit {

Capabilities CapabilitiesOf(HostKind kind) {
  switch (kind) {
    case HostKind::kKafka:
      break;
    case HostKind::kRaft:
      return {.keeps_epochs = false,
              .adopts_topic_ids = false,
              .pid_reset = false,
              .legacy_batches = false,
              .holds_cleanup = true,
              .guards_writes = true};
    case HostKind::kAppendOnly:
      return {.cuts_tails = false, .preserves_tails = false, .holds_cleanup = true};
  }
  return {.holds_cleanup = true, .guards_writes = true, .guards_coordinators = true};
}

EngineOptions QuickEngineOptions() {
  return {.metadata_refresh_interval = absl::Seconds(5),
          .retry = {.max_backoff = absl::Seconds(2)}};
}

}  // namespace kmirror::testkit
