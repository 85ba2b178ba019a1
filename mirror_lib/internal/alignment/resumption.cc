#include "kmirror/internal/alignment/resumption.h"

#include <algorithm>
#include <utility>

namespace kmirror::internal {
namespace {

constexpr int64_t kResumptionBytesMax = 1 << 20;

// The first marker beyond a purge has about the same time in each partition that was purged. So
// their leaders, on whichever brokers, come to the same moment without a word between them.
Task<absl::Duration> ChooseWait(Partition& partition) {
  const MirrorContext& mirror = partition.mirror();
  const absl::Duration longest = mirror.config().rollback_max / 4;
  SourceLog& source = partition.source();
  CO_ASSIGN(const Probe probe, source.ProbeAt(source.start(), kResumptionBytesMax));
  absl::Duration wait = mirror.longest_lag();
  const auto marker = std::ranges::find_if(probe.batches, &wire::BatchHeader::ends_transaction);
  if (marker != probe.batches.end()) {
    const absl::Duration age = mirror.WallTime() - absl::FromUnixMillis(marker->max_timestamp);
    wait = std::max(wait, longest - age);
  }
  co_return std::min(wait, longest);
}

}  // namespace

Task<std::shared_ptr<const Resumption>> AwaitResumption(Partition& partition) {
  MirrorContext& mirror = partition.mirror();
  std::optional<Instant>& resume_at = partition.progress().recent.resume_at;
  if (!resume_at) {
    CO_ASSIGN(const absl::Duration wait, ChooseWait(partition));
    resume_at = mirror.Now() + wait;
  }
  partition.progress().waiting_for =
      "the source has deleted records that were not copied, and other partitions have yet to "
      "catch up with that time";
  CO_TRY(partition.scope().Sleep(*resume_at - mirror.Now()));
  if (mirror.memory.spare() == 0) co_return std::shared_ptr<const Resumption>();

  auto resumption = std::make_shared<Resumption>(mirror.memory, kResumptionBytesMax);
  SourceLog& source = partition.source();
  CO_ASSIGN(Probe probe, source.ProbeAt(source.start(), kResumptionBytesMax, ProbeKind::kRead));
  if (probe.batches.empty()) co_return std::shared_ptr<const Resumption>();
  resumption->fetched = {.partition = partition.leadership().partition,
                         .high_watermark = probe.high_watermark,
                         .log_start = source.start(),
                         .batches = std::move(probe.bytes)};
  resumption->first_epoch = probe.batches.front().leader_epoch;
  co_return std::shared_ptr<const Resumption>(std::move(resumption));
}

}  // namespace kmirror::internal
