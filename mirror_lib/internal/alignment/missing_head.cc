#include "kmirror/internal/alignment/missing_head.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/alignment/cut.h"
#include "kmirror/internal/config/topic_settings.h"

namespace kmirror::internal {
namespace {

constexpr int64_t kHeadProbeBytes = 64 << 10;
constexpr int64_t kLargeLogOffsets = 1'000'000;
constexpr int64_t kSliverFraction = 8;

// The catalog learns of one only at the next sync.
Task<bool> HasOwnRetention(Partition& partition) {
  if (!partition.topic().own_retention.empty()) co_return true;
  std::vector<std::string> names = {partition.leadership().partition.topic};
  const auto configs = co_await partition.scope().Call(partition.mirror().engine.sync_target(),
                                                       &SyncTarget::DescribeTopicConfigs, names);
  if (IsUnsupported(configs.status())) co_return false;
  const Result<Properties> local = AnswerEach(configs, 1).front();
  if (!local.ok()) co_return RetriableError(local.status().message());
  co_return !OwnRetention(partition.mirror().config(), *local).empty();
}

}  // namespace

Task<bool> IsMissing(Partition& partition, OffsetRange head) {
  if (head.empty()) co_return false;
  CO_ASSIGN(const bool chosen, HasOwnRetention(partition));
  while (!chosen && !head.empty()) {
    CO_ASSIGN(const Probe probe, partition.source().ProbeAt(head.begin, kHeadProbeBytes));
    if (probe.batches.empty()) break;
    const auto lacked = [&](const wire::BatchHeader& batch) {
      return batch.base_offset < head.end && !batch.control() && batch.record_count > 0;
    };
    if (std::ranges::any_of(probe.batches, lacked)) co_return true;
    head.begin = probe.batches.back().next_offset();
  }
  co_return false;
}

bool MayPassSoon(OffsetRange head, Offset log_end) {
  const int64_t held = log_end - head.end;
  return held > kLargeLogOffsets && head.end - head.begin < held / kSliverFraction;
}

std::string LacksHead(OffsetRange head) {
  return absl::StrCat("it lacks ", Text(head), ", which the source still holds");
}

bool CanCopyAgain(const Partition& partition) {
  return partition.log().empty() || CheckCanCut(partition, partition.log().start()).ok();
}

}  // namespace kmirror::internal
