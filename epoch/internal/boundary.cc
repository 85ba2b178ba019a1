#include "kmirror/epoch/internal/boundary.h"

#include <algorithm>

namespace kmirror::epoch {
namespace {

using enum Likeness;
using wire::BatchHeader;

bool WasCleaned(const BatchHeader& batch) { return batch.has_delete_horizon() || batch.thinned(); }

// The cleaner keeps these, even in a batch that it empties.
bool SameProducer(const BatchHeader& a, const BatchHeader& b) {
  return a.producer_id == b.producer_id && a.producer_epoch == b.producer_epoch &&
         a.base_sequence == b.base_sequence && a.control() == b.control();
}

bool SameOutline(const BatchHeader& a, const BatchHeader& b) {
  return a.base_timestamp == b.base_timestamp && a.max_timestamp == b.max_timestamp &&
         a.record_count == b.record_count && a.compression() == b.compression() &&
         a.control_type == b.control_type;
}

// For two batches of one producer that have all their records, and different CRCs. Redpanda's
// cleaner rewrites even those: it clears the transactional bit once the transaction has committed,
// and compresses the records anew.
Likeness CompareWhole(const BatchHeader& a, const BatchHeader& b, bool compacted) {
  if (!SameOutline(a, b)) return kDifferent;
  if (a.control()) return LacksValue(a) != LacksValue(b) ? kSame : kDifferent;
  const bool compressed = a.compression() != wire::Compression::kNone;
  if (a.transactional() != b.transactional() && (compressed || a.size == b.size)) return kSame;
  return compacted && compressed ? kUnknown : kDifferent;
}

Likeness CompareV2(const BatchHeader& a, const BatchHeader& b, bool compacted) {
  if (a.base_offset != b.base_offset || a.last_offset != b.last_offset) return kDifferent;
  if (a.leader_epoch.known() && b.leader_epoch.known() && a.leader_epoch != b.leader_epoch) {
    return kDifferent;
  }
  if (a.crc == b.crc) return kSame;
  if (!SameProducer(a, b)) return kDifferent;
  return WasCleaned(a) || WasCleaned(b) ? kUnknown : CompareWhole(a, b, compacted);
}

Likeness CompareLegacy(const BatchHeader& a, const BatchHeader& b, bool compacted) {
  if (a.magic != b.magic) {
    // Kafka 4's cleaner turns old messages into v2 batches without an epoch.
    const BatchHeader& newer = a.magic > b.magic ? a : b;
    return !newer.legacy() && !newer.leader_epoch.known() ? kUnknown : kDifferent;
  }
  if (a.last_offset == b.last_offset && a.crc == b.crc) return kSame;
  const bool wrapped = a.compression() != wire::Compression::kNone;
  return compacted && wrapped ? kUnknown : kDifferent;
}

}  // namespace

Likeness Compare(const BatchHeader& ours, absl::Span<const BatchHeader> theirs, bool compacted) {
  const auto* copy =
      std::ranges::lower_bound(theirs, ours.base_offset, {}, &BatchHeader::last_offset);
  if (copy == theirs.end()) return kUnknown;
  if (copy->base_offset > ours.last_offset) {
    // No later batch of one log has an earlier epoch.
    if (copy->leader_epoch.known() && copy->leader_epoch < ours.leader_epoch) return kDifferent;
    // Only compaction leaves a gap, but a compressed message hides where it begins.
    return copy->hides_base() && !compacted ? kDifferent : kUnknown;
  }
  if (ours.legacy() || copy->legacy()) return CompareLegacy(ours, *copy, compacted);
  return CompareV2(ours, *copy, compacted);
}

bool LacksValue(const BatchHeader& marker) {
  constexpr size_t kKafkaMarkerBytes = 78;
  return marker.ends_transaction() && marker.size < kKafkaMarkerBytes;
}

}  // namespace kmirror::epoch
