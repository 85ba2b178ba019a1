#include "kmirror/testkit/internal/cluster/cleanup/tier.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "absl/strings/numbers.h"
#include "kmirror/internal/config/topic_settings.h"
#include "kmirror/testkit/internal/cluster/network.h"
#include "kmirror/testkit/internal/log/batches.h"

namespace kmirror::testkit::model {
namespace {

// Null once the topic is deleted.
const Properties* OverridesOf(const Partition& partition) {
  const Topic* topic = partition.cluster().FindTopic(partition.id().topic);
  return topic != nullptr ? &topic->config : nullptr;
}

bool TiersBySetting(const Partition& partition) {
  const Properties* overrides = OverridesOf(partition);
  return overrides != nullptr && internal::IsTiered(*overrides);
}

// A size that is not set, or is negative, has no limit.
int64_t SizeSetting(const Partition& partition, const char* key) {
  const Properties* overrides = OverridesOf(partition);
  int64_t value = -1;
  if (overrides != nullptr && overrides->contains(key)) {
    Require(absl::SimpleAtoi(overrides->at(key), &value), "a topic's setting is not a number");
  }
  return value < 0 ? std::numeric_limits<int64_t>::max() / 2 : value;
}

// The leader's closed local segments, oldest first.
struct Segments {
  struct Segment {
    Offset end;
    bool uploaded = false;
    bool may_upload = false;
    // Only the engine's limit is in the way.
    bool held = false;
    // Local retention can do without it.
    bool due = false;
  };

  Segments(const Partition& partition, const Replica& leader) {
    const Log& log = leader.log;
    const Tier& tier = partition.tier;
    const int64_t segment_bytes = SizeSetting(partition, "segment.bytes");
    const int64_t retained = SizeSetting(partition, "local.retention.bytes");
    const Offset limit = partition.IsMirrored(leader) ? leader.may_upload_below : kNoUploadLimit;
    const Offset stable_end = TiersBySetting(partition) ? LastStableOffset(log) : Offset(0);
    int64_t later_bytes = LocalBytes(partition, log);
    room_bytes = retained + retained / 2 - later_bytes;
    int64_t bytes = 0;
    for (const BatchPtr& batch : log.From(LocalStart(partition, log))) {
      const Offset end = batch->header.next_offset();
      bytes += batch->header.size;
      later_bytes -= batch->header.size;
      const bool full = bytes >= segment_bytes && end < log.end();
      const bool rolled = end == tier.uploaded_end || end == tier.rolled_at;
      if (!full && !rolled && !batch->header.resets_producers()) continue;
      const bool waits = end > tier.uploaded_end && end <= stable_end;
      closed.push_back({.end = end,
                        .uploaded = end <= tier.uploaded_end,
                        .may_upload = waits && end <= limit,
                        .held = waits && end > limit,
                        .due = later_bytes >= retained});
      bytes = 0;
    }
  }

  std::vector<Segment> closed;
  int64_t room_bytes = 0;
};

}  // namespace

bool IsTiered(const Partition& partition) {
  return partition.tier.uploaded_end > Offset(0) || TiersBySetting(partition);
}

Offset LocalStart(const Partition& partition, const Log& log) {
  return std::clamp(partition.tier.local_start, log.start(), log.end());
}

int64_t LocalBytes(const Partition& partition, const Log& log) {
  int64_t bytes = 0;
  for (const BatchPtr& batch : log.From(LocalStart(partition, log))) bytes += batch->header.size;
  return bytes;
}

TierDescription DescribeTier(const Partition& partition, const Replica& replica) {
  if (!IsTiered(partition) || !partition.cluster().capabilities().tiers_logs) return {};
  const Segments segments(partition, replica);
  TierDescription tier{.local_start = LocalStart(partition, replica.log),
                       .cut_floor = partition.tier.uploaded_end,
                       .room_bytes = segments.room_bytes};
  for (const Segments::Segment& segment : segments.closed) {
    tier.draining = tier.draining || ((segment.uploaded || segment.may_upload) && segment.due);
    tier.upload_held = tier.upload_held || (segment.held && segment.due);
    if (segment.may_upload && partition.cluster().tier_down) tier.trouble = "the tier is down";
  }
  return tier;
}

void RunUploads(Partition& partition, bool roll) {
  Replica* leader = partition.acting_leader();
  if (leader == nullptr || !leader->broker->running() || !IsTiered(partition)) return;
  Log& log = leader->log;
  Tier& tier = partition.tier;
  if (roll) tier.rolled_at = log.end();
  if (partition.cluster().tier_down) return;
  // It deletes what is not part of this leader's log.
  if (tier.uploaded_end <= log.start()) tier = {.rolled_at = tier.rolled_at};
  tier.ForgetFrom(log.end());

  Environment& env = partition.cluster().env();
  for (const Segments::Segment& segment : Segments(partition, *leader).closed) {
    if (!segment.uploaded && !segment.may_upload) break;
    if (segment.may_upload) {
      log.Flush();
      tier.uploaded_end = segment.end;
      // A start closes the gate a moment before it holds the uploads.
      if (partition.IsWritable(*leader) || leader->may_upload_below == kNoUploadLimit) {
        tier.uploaded_while_writable = true;
      }
      env.Count(Probe::kSegmentUploaded);
      env.Trace(partition, " uploads below ", segment.end);
    }
    if (!segment.due) continue;
    tier.local_start = segment.end;
    env.Trace(partition, " is local only from ", segment.end);
  }
}

void KeepUploading(Cluster& cluster) {
  const Micros interval = absl::ToInt64Microseconds(cluster.options().tier.interval);
  Require(interval > 0, "TierOptions::interval must be positive");
  cluster.env().scheduler().After(interval, nullptr, [&cluster] {
    for (Partition* partition : cluster.partitions()) RunUploads(*partition);
    KeepUploading(cluster);
  });
}

}  // namespace kmirror::testkit::model
