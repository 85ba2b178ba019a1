#include "kmirror/capabilities.h"

namespace kmirror {

std::vector<std::string> WeakerPromises(const Capabilities& host) {
  std::vector<std::string> promises;
  const auto unless = [&promises](bool capable, const char* promise) {
    if (!capable) promises.emplace_back(promise);
  };
  unless(host.keeps_epochs,
         "P1, P2: batches carry the destination's epochs, group offsets carry none, and a failback "
         "from it copies everything again");
  unless(host.adopts_topic_ids,
         "P1: topic ids differ from the source's, so a failback from here is refused until "
         "the original topic is deleted");
  unless(host.cuts_tails, "P1: a log that has diverged fails instead of being truncated");
  unless(!host.cuts_tails || host.preserves_tails,
         "P6: truncated records cannot be backed up, so a diverged log fails unless "
         "mirror.preserve.tail=false");
  unless(host.cuts_tails && host.preserves_tails,
         "P11: a stop takes nothing back, so it can tear a transaction");
  unless(host.transactional_batches, "P1: copying ends at the first transactional batch");
  unless(host.legacy_batches, "P1: copying ends at the first v0 or v1 batch");
  unless(host.offset_gaps, "P1: copying ends at the first gap in the offsets");
  unless(host.pid_reset,
         "P4: the destination resets producers its own way, not by MIRROR_PID_RESET");
  unless(host.holds_cleanup,
         "P9: the destination's retention and compaction may remove records that the source holds");
  return promises;
}

}  // namespace kmirror
