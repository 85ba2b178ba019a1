#include "kmirror/internal/upkeep/stray_watch.h"

#include <algorithm>

namespace kmirror::internal {
namespace {

constexpr int32_t kStrayProbeBytes = 4096;
// Of one look. The next goes on from there.
constexpr int kStrayProbesMax = 16;

}  // namespace

void StrayWatch::Look() {
  if (!looking_.running() && partition_.record().stop_report.end.known()) looking_.Run(Count());
}

void StrayWatch::Forget() {
  looking_ = {};
  next_ = source_end_ = kNoOffset;
  offsets_.reset();
}

Task<> StrayWatch::Count() {
  CO_ASSIGN(const SourceLog::Location found, partition_.source().Find());
  CO_ASSIGN(const MirrorLookup lookup, partition_.source().LookUp());
  if (std::ranges::count(lookup.upstream, partition_.mirror().host().cluster_id) > 0) {
    // The failback has begun, which takes them out of the log.
    next_ = source_end_ = kNoOffset;
    offsets_ = 0;
    co_return absl::OkStatus();
  }
  const SourcePartition source{partition_.leadership().partition, found.topic_id,
                               found.leader.epoch};
  auto asked = partition_.mirror().source_calls->LogStart(found.leader.broker, source);
  CO_ASSIGN(const Offset start, std::move(asked));
  const Offset from =
      std::max({partition_.record().stop_report.end, lookup.last_mirrored.end, start});
  co_return co_await Scan(found.leader.broker, source, from);
}

// Markers do not count: a coordinator goes on aborting what producers begin on a closed source.
Task<> StrayWatch::Scan(BrokerId leader, SourcePartition source, Offset from) {
  if (from > next_) {
    next_ = from;
    source_end_ = kNoOffset;
  }
  for (int left = kStrayProbesMax; left > 0; --left) {
    const bool found = source_end_.known();
    auto asked = partition_.mirror().source_calls->ProbeAt(
        leader, source, found ? source_end_ : next_, found ? 1 : kStrayProbeBytes,
        found ? ProbeKind::kGlance : ProbeKind::kHeaders);
    CO_ASSIGN(const Probe probe, std::move(asked));
    if (probe.out_of_range || probe.high_watermark > kOffsetMax) {
      next_ = source_end_ = kNoOffset;
      offsets_ = 0;
      break;
    }
    for (size_t i = 0; !source_end_.known() && i < probe.batches.size(); ++i) {
      if (probe.batches[i].control()) {
        next_ = probe.batches[i].next_offset();
      } else {
        source_end_ = next_;
      }
    }
    if (source_end_.known()) source_end_ = std::max(probe.high_watermark, next_);
    offsets_ = source_end_.known() ? source_end_ - next_ : 0;
    if (source_end_.known() || probe.batches.empty() || next_ >= probe.high_watermark) break;
  }
  co_return absl::OkStatus();
}

}  // namespace kmirror::internal
