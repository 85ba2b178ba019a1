#include "kmirror/internal/admin/stop_report.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/rollback/witness.h"
#include "kmirror/state/internal/record_edits.h"

namespace kmirror::internal {
namespace {

constexpr char kNotFollowed[] =
    "nothing was taken back: the mirror had not read the source's __transaction_state, or "
    "rollbacks were off";

}  // namespace

std::optional<wire::DescribedRollback> DescribeRollback(const state::Rollback& rollback) {
  if (!rollback.involved) return std::nullopt;
  wire::DescribedRollback out{rollback.transactions, rollback.went_back_ms, {}, rollback.doubts};
  for (const state::PartitionRollback& partition : rollback.partitions) {
    if (partition.truncated.empty()) continue;
    out.partitions.push_back(
        {partition.partition, partition.truncated, static_cast<int32_t>(partition.kept.size())});
  }
  return out;
}

std::optional<wire::DescribedRollback> DescribeRollback(const StoredTopic& topic) {
  const state::Rollback& plan = topic.record.rollback;
  if (topic.record.drained || plan.stage == state::Rollback::Stage::kAwaited) return std::nullopt;
  std::optional<wire::DescribedRollback> out = DescribeRollback(plan);
  const bool has_commits = std::ranges::any_of(topic.partitions, [](const auto& record) {
    return record.ok() && !record->stop_report.commits.empty();
  });
  // A transaction may have moved a group, on the source or while this cluster served. A log that
  // was not aligned reports no commits.
  const bool may_be_involved = std::ranges::any_of(topic.partitions, [](const auto& record) {
    return record.ok() &&
           (!record->synced_groups.empty() || RejoinedAt(*record).known() || !record->aligned);
  });
  if (!out && has_commits && plan.stage == state::Rollback::Stage::kNone &&
      !topic.record.synchronous) {
    out.emplace().doubts = {kNotFollowed};
  } else if (!out && (has_commits || may_be_involved) && !plan.doubts.empty()) {
    out.emplace().doubts = plan.doubts;
  }
  for (size_t i = 0; out && i < topic.partitions.size(); ++i) {
    const auto& record = topic.partitions[i];
    if (!record.ok() || record->stop_report.doubt.empty()) continue;
    out->doubts.push_back(absl::StrCat(topic.record.name, "-", i, " ", record->stop_report.doubt));
  }
  return out;
}

bool StopReports::HaveAborts(const std::vector<StoredTopic>& topics) {
  return std::ranges::any_of(topics, [](const StoredTopic& topic) {
    return std::ranges::any_of(topic.partitions, [](const auto& record) {
      return record.ok() && !record->stop_report.aborted.empty();
    });
  });
}

void StopReports::AddCommits(const std::vector<StoredTopic>& topics) {
  for (const StoredTopic& topic : topics) {
    TopicPartition id{topic.record.name};
    for (; std::cmp_less(id.partition, topic.partitions.size()); ++id.partition) {
      const auto& record = topic.partitions[id.partition];
      if (!record.ok()) continue;
      for (const state::LastCommit& commit : record->stop_report.commits) Add({id, commit});
    }
  }
}

void StopReports::Add(Commit commit) {
  std::vector<Commit>& latest = commits_[commit.last.producer_id];
  latest.push_back(std::move(commit));
  std::ranges::stable_sort(latest, std::greater(), [](const Commit& each) {
    return std::tuple(each.last.producer_epoch, !each.last.raised_epoch, each.last.timestamp_ms);
  });
  latest.resize(std::min<size_t>(latest.size(), 2));
}

std::optional<wire::DescribedStop> StopReports::Describe(const TopicPartition& id,
                                                         const state::PartitionRecord& record,
                                                         bool planned, absl::Time now) const {
  const bool begun =
      record.state == state::PartitionState::kStopped ||
      (record.state == state::PartitionState::kStopping && record.target_epoch.known());
  if (!begun) return std::nullopt;
  const state::StopReport& report = record.stop_report;
  wire::DescribedStop out{.end_offset = report.end,
                          .lag = report.lag,
                          .aborted_count = report.aborted_count,
                          .clamped_count = report.clamped_count,
                          .offsets_age_ms = report.offsets_age_ms};
  // A stop that knew nothing of the source's groups has not found that there are none.
  if (report.group_count > 0 || report.offsets_age_ms >= 0) out.group_count = report.group_count;
  if (report.lag >= 0 && record.in_touch_ms > 0) {
    out.lag_age_ms = std::max<int64_t>(absl::ToUnixMillis(now) - record.in_touch_ms, 0);
  }
  for (const state::StoppedTransaction& aborted : report.aborted) {
    out.aborted.push_back({aborted.producer_id, aborted.producer_epoch, aborted.first_offset});
    const auto commits = commits_.find(aborted.producer_id);
    if (commits == commits_.end() || planned) continue;
    const auto other = std::ranges::find_if(commits->second, [&](const Commit& commit) {
      return commit.partition != id && state::MayHaveCommitted(aborted, commit.last);
    });
    if (other != commits->second.end())
      out.aborted.back().committed_on = other->partition.ToString();
  }
  for (const state::ClampedGroup& group : report.clamped) {
    out.clamped.push_back({group.id, group.from, group.to});
  }
  return out;
}

}  // namespace kmirror::internal
