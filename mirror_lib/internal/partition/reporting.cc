#include "kmirror/internal/partition/reporting.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "kmirror/epoch/internal/local_reads.h"
#include "kmirror/internal/partition/driver.h"
#include "kmirror/internal/partition/local_groups.h"
#include "kmirror/state/internal/record_edits.h"

namespace kmirror::internal {
namespace {

using state::StopReport;
using wire::BatchHeader;

// How far back a leader looks for commits that it has not copied itself. A failover waits for it.
constexpr int64_t kLookBackBytes = 64 << 10;
constexpr int64_t kLookBackOffsets = 256;
constexpr int64_t kLookBackGrowth = 4;

Task<std::vector<state::LastCommit>> ReadLastCommits(Partition& partition) {
  std::vector<BatchHeader> tail;
  int64_t bytes = 0;
  Offset begin = partition.log().end();
  for (int64_t span = 1; bytes < kLookBackBytes && span <= kLookBackOffsets;
       span *= kLookBackGrowth) {
    CO_ASSIGN(const auto earlier, ConsultLocally(partition, epoch::BatchesBelow, begin, span));
    if (earlier.empty()) break;
    tail.insert(tail.begin(), earlier.begin(), earlier.end());
    for (const BatchHeader& batch : earlier) bytes += batch.size;
    begin = earlier.front().base_offset;
  }
  RecentCommits commits;
  for (const BatchHeader& batch : tail) commits.See(batch);
  co_return commits.List();
}

Task<std::vector<state::LastCommit>> LastCommits(Partition& partition) {
  const Partition::Progress& progress = partition.progress();
  std::vector<state::LastCommit> commits = progress.commits.List();
  const bool saw_the_tail =
      progress.copied_bytes >= kLookBackBytes ||
      (progress.copied_from.known() && progress.copied_from <= partition.log().start());
  if (saw_the_tail) co_return commits;

  const auto read = co_await ReadLastCommits(partition);
  // Only for a log that has shown a commit are runs read back, or the lack of a rollback named.
  if (IsRetriable(read.status())) co_return read;
  if (!read.ok()) co_return commits;
  for (const state::LastCommit& commit : *read) {
    std::erase_if(commits, [&](const auto& old) { return old.producer_id == commit.producer_id; });
    if (commits.size() == state::kReportEntriesMax) commits.erase(commits.begin());
    commits.push_back(commit);
  }
  co_return commits;
}

// The stored report is bounded, since a failover waits for it. The rest goes to the host's log.
void LogUnlisted(const Partition& partition, absl::Span<const std::string> entries) {
  constexpr size_t kEntriesPerLine = 50;
  for (size_t from = 0; from < entries.size(); from += kEntriesPerLine) {
    partition.Log(Severity::kWarning,
                  absl::StrCat("beyond the stop's report: ",
                               absl::StrJoin(entries.subspan(from, kEntriesPerLine), "; ")));
  }
}

void ListAborted(const Partition& partition, StopReport& report,
                 const std::vector<state::StoppedTransaction>& transactions) {
  state::AddAborted(report, transactions);
  std::vector<std::string> unlisted;
  for (const state::StoppedTransaction& each : transactions) {
    if (std::ranges::count(report.aborted, each) > 0) continue;
    unlisted.push_back(absl::StrCat("aborted the transaction of producer ",
                                    each.producer_id.value(), " with epoch ", each.producer_epoch,
                                    " from offset ", each.first_offset.value()));
  }
  LogUnlisted(partition, unlisted);
}

void ListClamped(const Partition& partition, StopReport& report,
                 std::vector<state::ClampedGroup> groups) {
  // The groups that may skip records get the places before those that only read some again.
  if (groups.size() > state::kReportEntriesMax) {
    std::ranges::stable_partition(groups, [](const state::ClampedGroup& group) {
      return group.from.known() && (!group.to.known() || group.to > group.from);
    });
  }
  state::AddClamped(report, groups);
  std::vector<std::string> unlisted;
  for (const state::ClampedGroup& group : groups) {
    const std::string id = group.id.substr(0, state::kReportedGroupBytesMax);
    if (std::ranges::count(report.clamped, id, &state::ClampedGroup::id) > 0) continue;
    unlisted.push_back(absl::StrCat("group '", absl::Utf8SafeCHexEscape(id), "' is at offset ",
                                    group.to.value(), ", and at ", group.from.value(),
                                    " on the source"));
  }
  LogUnlisted(partition, unlisted);
}

Task<> StoreReport(Partition& partition, StopReport report) {
  if (report == partition.record().stop_report) co_return absl::OkStatus();
  state::PartitionRecord next = partition.record();
  next.stop_report = std::move(report);
  co_return co_await partition.Store(std::move(next));
}

}  // namespace

Task<StopReport> BeginReport(Partition& partition) {
  StopReport report;
  if (!partition.record().aligned) co_return report;
  report.end = partition.log().end();
  // An earlier leader's figure says nothing once the copy has passed it.
  const Offset goal = partition.CopyableEnd(partition.record());
  if (goal >= report.end) report.lag = goal - report.end;
  CO_ASSIGN(report.commits, LastCommits(partition));
  co_return report;
}

Task<> ReportDoubt(Partition& partition, std::string doubt) {
  StopReport report = partition.record().stop_report;
  if (report.doubt.empty()) report.doubt = std::move(doubt);
  return StoreReport(partition, std::move(report));
}

Task<> ReportMarkers(Partition& partition, const std::vector<txn::OpenTransaction>& open,
                     int32_t committed_count) {
  std::vector<state::StoppedTransaction> aborted;
  for (const txn::OpenTransaction& transaction : open) {
    aborted.push_back(
        {transaction.producer_id, transaction.producer_epoch, transaction.first_offset});
    if (aborted.size() > state::kReportEntriesMax) continue;
    const auto first = co_await partition.log().BatchesFrom(transaction.first_offset, 1);
    if (first.ok() && !first->empty() && first->front().base_offset == transaction.first_offset) {
      aborted.back().began_ms = first->front().max_timestamp;
    }
  }
  StopReport report = partition.record().stop_report;
  ListAborted(partition, report, aborted);
  report.committed_count = std::max(report.committed_count, committed_count);
  co_return co_await StoreReport(partition, std::move(report));
}

void GroupTally::AddTo(StopReport& report) const {
  report.group_count = count;
  if (report.offsets_age_ms < 0) report.offsets_age_ms = age_ms;
}

Task<GroupTally> ReportGroups(Partition& partition) {
  const GroupPositions& groups = partition.groups();
  const GroupHashes& synced = partition.record().synced_groups;
  GroupTally tally{.count = static_cast<int32_t>(groups.count().value_or(synced.size()))};
  if (const std::optional<absl::Time> read_at = partition.GroupsReadAt()) {
    const absl::Duration age = partition.mirror().WallTime() - *read_at;
    tally.age_ms = std::max<int64_t>(absl::ToInt64Milliseconds(age), -1);
  }
  state::PartitionRecord next = partition.record();
  ListClamped(partition, next.stop_report, groups.Astray(partition.beginning()));
  if (next.stop_report != partition.record().stop_report || groups.Synced(synced) != synced) {
    tally.AddTo(next.stop_report);
    CO_TRY(partition.Store(std::move(next)));
  }
  co_return tally;
}

Task<> ReportClamps(Partition& partition, std::vector<state::ClampedGroup> groups) {
  StopReport report = partition.record().stop_report;
  ListClamped(partition, report, std::move(groups));
  return StoreReport(partition, std::move(report));
}

Task<> ClampAndReport(Partition& partition, Offset end) {
  CO_ASSIGN(const std::vector<Group> groups, ClampGroupOffsets(partition, end));
  std::vector<state::ClampedGroup> clamped;
  clamped.reserve(groups.size());
  for (const Group& group : groups) clamped.push_back({.id = group.id, .to = end});
  co_return co_await ReportClamps(partition, std::move(clamped));
}

}  // namespace kmirror::internal
