#include "kmirror/internal/alignment/tier_check.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/internal/local_reads.h"
#include "kmirror/epoch/internal/messages.h"
#include "kmirror/internal/config/topic_settings.h"
#include "kmirror/internal/partition/driver.h"

namespace kmirror::internal {
namespace {

// The source's retention went by another clock.
constexpr absl::Duration kRetentionSlack = absl::Minutes(1);
constexpr int64_t kSampleOffsets = 1024;
// A log that seems to have this share of its `retention.bytes` counts as full.
constexpr double kSizeEstimateMin = 0.75;

Task<CompactionSettings> ReadLocalRetention(Partition& partition) {
  SyncTarget& host = partition.mirror().engine.sync_target();
  std::vector<std::string> names = {partition.leadership().partition.topic};
  const auto configs =
      co_await partition.scope().Call(host, &SyncTarget::DescribeTopicConfigs, names);
  Result<Properties> own = AnswerEach(configs, 1).front();
  Result<Properties> defaults =
      co_await partition.scope().Call(host, &SyncTarget::DescribeTopicDefaults);
  for (Result<Properties>* settings : {&own, &defaults}) {
    if (IsUnsupported(settings->status())) *settings = KeepEverything();
    if (!settings->ok()) co_return RetriableError(settings->status().message());
  }
  own->merge(*defaults);
  co_return CompactionOf(*own);
}

// The source tells no sizes, so this goes by the size of the newest local records.
Task<bool> IsSourceHeldToSize(Partition& partition, int64_t retention_bytes) {
  SourceLog& source = partition.source();
  CO_ASSIGN(const auto theirs, source.ReadCompaction());
  if (!theirs || theirs->retention_bytes < retention_bytes) co_return false;
  CO_ASSIGN(const auto sample,
            Consult(partition, epoch::BatchesBelow, partition.log().end(), kSampleOffsets));
  if (sample.empty()) co_return false;
  double bytes = 0;
  for (const wire::BatchHeader& batch : sample) bytes += batch.size;
  const int64_t offsets = sample.back().next_offset() - sample.front().base_offset;
  CO_ASSIGN(const Probe probe, source.ProbeAt(source.start(), 1));
  const auto held = static_cast<double>(probe.high_watermark - source.start());
  const double estimate = held * bytes / static_cast<double>(offsets);
  const double full = kSizeEstimateMin * static_cast<double>(retention_bytes);
  co_return estimate >= full;
}

// Whether this topic's own retention is about to delete the offsets below `end` too.
Task<bool> AreExpiring(Partition& partition, Offset end) {
  CO_ASSIGN(const CompactionSettings ours, ReadLocalRetention(partition));
  if (ours.retention_bytes >= 0) {
    CO_ASSIGN(const bool full, IsSourceHeldToSize(partition, ours.retention_bytes));
    if (full) co_return true;
  }
  CO_ASSIGN(const auto last, Consult(partition, epoch::LastBatchBelow, end));
  if (!last || ours.retention_ms < 0) co_return !last;
  const absl::Time written = absl::FromUnixMillis(last->max_timestamp);
  co_return written + absl::Milliseconds(ours.retention_ms) <=
      partition.mirror().WallTime() + kRetentionSlack;
}

}  // namespace

Task<> CheckTierAllows(Partition& partition, Offset offset) {
  const LocalLog& log = partition.log();
  if (offset < std::min(log.end(), log.tier().cut_floor)) {
    co_return partition.CheckCanTruncate(offset);
  }
  const Offset deleted_below = partition.source().DeletedBelow(partition.source().start());
  const OffsetRange head{log.start(), std::min(log.local_start(), deleted_below)};
  if (head.empty() || partition.record().aligned || !partition.mirror().config().preserve_tail) {
    co_return absl::OkStatus();
  }
  CO_ASSIGN(const bool expiring, AreExpiring(partition, head.end));
  if (expiring) co_return absl::OkStatus();
  co_return TerminalError(absl::StrCat(
      "the source no longer has ", epoch::Text(head),
      ", which this topic's retention keeps. A mirror would delete them, and cannot back up what "
      "is in the remote tier. Stop the topic, consume what you need of them, delete the records "
      "below offset ",
      head.end.value(), " with kafka-delete-records.sh, and start it again"));
}

}  // namespace kmirror::internal
