#include "kmirror/observer.h"

#include <iterator>

namespace kmirror {

absl::string_view Name(Event event) {
  static constexpr absl::string_view kNames[] = {
      "bytes_fetched",
      "bytes_appended",
      "throttled_ms",
      "fetch_failed",
      "fetch_session_reset",
      "stale_reply_dropped",
      "corrupt_batch_dropped",
      "reactive_bump",
      "proactive_bump",
      "divergence_by_epoch",
      "divergence_by_content",
      "boundary_unknown",
      "alignment_search",
      "loop_refused",
      "offsets_cut",
      "offsets_lost",
      "replica_awaited",
      "marked_suspect",
      "transactions_aborted",
      "reset_repeated",
      "group_offsets_synced",
      "group_offsets_clamped",
      "topic_sync_failed",
      "config_sync_failed",
      "group_sync_failed",
      "acl_sync_failed",
      "share_group_sync_failed",
      "fetch_answered",
      "tail_cut",
      "fetcher_added",
      "fetcher_retired",
      "compared_again",
      "copied_again",
  };
  static_assert(std::size(kNames) == kEventCount);
  return kNames[static_cast<int>(event)];
}

}  // namespace kmirror
