#include "kmirror/cli/output/attention.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/cli/output/describe_text.h"

namespace kmirror::cli {
namespace {

using wire::DescribedPartition;

// That of the alert MirrorIsBehind.
constexpr int64_t kNotableLagMs = 60'000;

Attention Grade(bool urgent, bool notable) {
  if (urgent) return Attention::kUrgent;
  return notable ? Attention::kNotable : Attention::kNone;
}

bool IsDamaged(const DescribedPartition& each) {
  return each.error_message || !each.lost.empty() || each.suspect || each.stray_offsets > 0;
}

Attention WhenDescribed(const DescribedPartition& each) {
  const bool rests = each.state == "STOPPED" || each.state == "PAUSED";
  const bool keeps_up = each.state == "MIRRORING" && each.lag >= 0 && each.lag_ms >= 0 &&
                        each.lag_ms <= kNotableLagMs;
  return Grade(IsDamaged(each) || each.state == "FAILED", !(rests || keeps_up) || HasNews(each));
}

Attention WhenStopped(const DescribedPartition& each) {
  if (!each.writable || !each.stop || IsDamaged(each)) return Attention::kUrgent;
  const wire::DescribedStop& stop = *each.stop;
  return Grade(!stop.end_offset.known() || std::ranges::any_of(stop.aborted, MayBeTorn) ||
                   std::ranges::any_of(stop.clamped, MaySkip),
               stop.lag != 0 || stop.aborted_count > 0 || stop.clamped_count > 0 || HasNews(each));
}

Attention WhenPlanned(const wire::PlannedPartition& plan) {
  const bool drops = !plan.cut.empty() || !SetAsideBy(plan).empty() ||
                     !plan.set_aside_tail.value_or(OffsetRange()).empty();
  return Grade(plan.error.code != ErrorCode::kNone || (drops && !plan.preserved) ||
                   !plan.lost.empty() || MayBeAnotherTopic(plan),
               drops);
}

Attention WhenVerified(const VerifiedPartition& each) {
  return Grade(each.result.verdict == audit::Verdict::kDifferent,
               each.result.verdict != audit::Verdict::kSame);
}

std::vector<const DescribedPartition*> RowsOf(const wire::DescribedMirror& mirror) {
  std::vector<const DescribedPartition*> rows;
  ForEachPartition(mirror, [&](const auto& /*topic*/, const auto& each) { rows.push_back(&each); });
  return rows;
}

}  // namespace

Selection<DescribedPartition> Select(const Description& description, Detail detail) {
  std::vector<const DescribedPartition*> rows;
  for (const wire::DescribedMirror& mirror : description.mirrors) {
    std::ranges::copy(RowsOf(mirror), std::back_inserter(rows));
  }
  return {std::move(rows), WhenDescribed, detail};
}

Selection<DescribedPartition> Select(const StartReport& report, Detail detail) {
  std::set<const DescribedPartition*> without_backup;
  ForEachPartition(report.mirror, [&](const std::string& topic, const DescribedPartition& each) {
    const TopicPartition id{topic, each.partition_index};
    if ((each.cut && !report.tails.contains(id)) ||
        (each.set_aside && !report.set_aside_tails.contains(id))) {
      without_backup.insert(&each);
    }
  });
  const auto when_started = [&](const DescribedPartition& each) {
    return Grade(without_backup.contains(&each), each.cut || each.set_aside);
  };
  return {RowsOf(report.mirror), when_started, detail};
}

Selection<DescribedPartition> Select(const StopReport& report, Detail detail) {
  return {RowsOf(report.mirror), WhenStopped, detail};
}

Selection<wire::PlannedPartition> Select(const DryRunReport& report, Detail detail) {
  std::vector<const wire::PlannedPartition*> rows;
  for (const wire::PlannedTopic& topic : report.topics) {
    if (topic.error.code != ErrorCode::kNone) continue;
    for (const wire::PlannedPartition& plan : topic.partitions) rows.push_back(&plan);
  }
  return {std::move(rows), WhenPlanned, detail};
}

Selection<VerifiedPartition> Select(const VerifyReport& report, Detail detail) {
  std::vector<const VerifiedPartition*> rows;
  rows.reserve(report.partitions.size());
  for (const VerifiedPartition& each : report.partitions) rows.push_back(&each);
  return {std::move(rows), WhenVerified, detail};
}

}  // namespace kmirror::cli
