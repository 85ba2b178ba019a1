#include "kmirror/internal/rollback/witness.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/rollback/look_back.h"

namespace kmirror::internal {
namespace {

using Standing = wire::ReadRunsResponse::Standing;

// The planner comes back for them, but may first wait 30 s for a broker that hangs.
constexpr absl::Duration kFindingsAgeMax = absl::Seconds(40);

Instant LastHeard(const Partition& partition, const Feed* feed) {
  return (feed != nullptr ? feed->last_fetch() : partition.progress().last_fetch)
      .value_or(Instant());
}

void LeaveOutBefore(int64_t since_ms, txn::PartitionEvidence& evidence) {
  const auto recent = std::ranges::find_if(evidence.runs, [since_ms](const txn::Run& run) {
    return !run.marker || run.marker->timestamp_ms >= since_ms;
  });
  if (recent == evidence.runs.begin()) return;
  evidence.runs.erase(evidence.runs.begin(), recent);
  evidence.since_ms = std::max(evidence.since_ms, since_ms);
  evidence.all_runs = false;
}

// The source's coordinators know nothing of these, though they may use the same producer ids. Its
// producer reset makes a partition forget them, but a failback may end before it has copied that.
void LeaveOutMirrored(Offset mirrored_end, txn::PartitionEvidence& evidence) {
  const size_t count = std::erase_if(evidence.runs, [mirrored_end](const txn::Run& run) {
    return run.marker && (run.data.empty() ? run.marker->offset : run.data.begin) < mirrored_end;
  });
  if (count == 0) return;
  evidence.since_ms = 0;
  evidence.all_runs = true;
}

bool IsOpenAcrossAMarker(const std::vector<txn::Run>& runs) {
  Offset last_marker;
  for (const txn::Run& run : runs) {
    if (run.marker) last_marker = run.marker->offset;
    if (!run.marker && run.data.begin < last_marker) return true;
  }
  return false;
}

}  // namespace

// A start lowers the groups to its truncation. A failback may have had nothing to truncate.
Offset RejoinedAt(const state::PartitionRecord& record) {
  return std::max({record.cut.empty() ? kNoOffset : record.cut.begin,
                   record.set_aside.empty() ? kNoOffset : record.set_aside.end,
                   record.source_mirrored_end});
}

Task<> BeginRecentRuns(Partition& partition) {
  RecentRuns& runs = partition.progress().recent.runs;
  LocalLog& log = partition.log();
  if (!partition.mirror().follows_transactions()) {
    runs = {};
  } else if (runs.end() != log.end()) {
    std::vector<txn::OpenTransaction> open;
    if (!log.empty()) {
      CO_ASSIGN(open, log.OpenTransactions());
    }
    runs = RecentRuns({log.start(), log.end()}, open, partition.mirror().config().rollback_memory(),
                      partition.mirror().Now());
  }
  co_return absl::OkStatus();
}

void Witness::Answer(const wire::ReadRunsRequest& request, const Feed* feed,
                     wire::ReadRunsResponse::Partition& answer) {
  const state::PartitionState state = partition_.record().state;
  const bool frozen = state == state::PartitionState::kStopping && partition_.progress().frozen;
  const bool awaits_plan = partition_.topic().rollback.stage == state::Rollback::Stage::kAwaited;
  const bool is_final = awaits_plan && (frozen || state == state::PartitionState::kStopped);
  if (!request.dry_run && !is_final) return;

  Testimony testimony{.obstacle = Obstacle()};
  if (testimony.obstacle.empty()) {
    const bool outdated = found_ && (found_->frozen != frozen ||
                                     found_->stop_version != partition_.topic().stop_version ||
                                     partition_.mirror().Now() > found_->at + kFindingsAgeMax);
    if (outdated) found_.reset();
    if (!found_ && !finding_.running()) finding_.Run(Find(NeedsLookBack(feed)));
    answer.standing = Standing::kWorking;
    if (!found_) return;
    const std::unique_ptr<Findings> found = std::move(found_);
    if (!found->error.ok()) {
      // The next call tries again, for as long as the planner waits for a partition that is stuck.
      answer.standing = Standing::kWaiting;
      return;
    }
    testimony = Testify(*found, feed, request.since_ms);
  }
  absl::StatusOr<absl::Cord> bytes = wire::Encode(testimony, 0);
  answer.standing = bytes.ok() ? Standing::kReady : Standing::kWaiting;
  if (bytes.ok()) answer.testimony = *std::move(bytes);
}

std::string Witness::Obstacle() const {
  const state::PartitionRecord& record = partition_.record();
  if (!record.aligned || record.state == state::PartitionState::kStopped) {
    return "had not finished log alignment";
  }
  return "";
}

bool Witness::NeedsLookBack(const Feed* feed) const {
  const RecentRuns& runs = partition_.progress().recent.runs;
  const bool abreast = feed != nullptr ? runs.end().known() : runs.end() == partition_.log().end();
  if (abreast && runs.ReachesBack(LastHeard(partition_, feed))) return false;
  return partition_.topic().has_markers || runs.has_runs() ||
         !partition_.record().stop_report.commits.empty();
}

Task<> Witness::Find(bool looks_back) {
  Findings found{.stop_version = partition_.topic().stop_version,
                 .frozen = partition_.record().state == state::PartitionState::kStopping &&
                           partition_.progress().frozen};
  const RecentRuns& own = partition_.progress().recent.runs;
  if (!partition_.log().end().known()) found.error = co_await partition_.log().Refresh();
  if (found.error.ok() && looks_back) {
    Result<RecentRuns> runs = co_await ReadRecentRuns(partition_);
    found.error = runs.status();
    if (runs.ok()) found.runs = *std::move(runs);
  } else if (found.error.ok() &&
             (found.frozen ? own.end() != partition_.log().end() : !own.end().known())) {
    // It has no markers, but may be some transaction's input.
    auto open = co_await partition_.log().OpenTransactions();
    found.error = open.status();
    if (open.ok())
      found.runs.emplace(OffsetRange{partition_.log().start(), partition_.log().end()}, *open,
                         absl::ZeroDuration(), Instant());
  }
  if (found.error.ok() && !partition_.groups().listed()) {
    auto listing = partition_.mirror().host_calls.ListGroups(partition_.leadership());
    const HostCalls::GroupResult listed = co_await listing;
    if (!IsUnsupported(listed.status())) found.error = listed.status();
    for (size_t i = 0; listed.ok() && i < listed->offsets.size(); ++i) {
      found.groups[listed->offsets[i].group] = listed->offsets[i].position.offset;
    }
  }
  found.at = partition_.mirror().Now();
  found_ = std::make_unique<Findings>(std::move(found));
  co_return absl::OkStatus();
}

Testimony Witness::Testify(const Findings& found, const Feed* feed, int64_t since_ms) const {
  const state::PartitionRecord& record = partition_.record();
  const Partition::Progress& progress = partition_.progress();
  const RecentRuns& runs = found.runs ? *found.runs : progress.recent.runs;
  const Instant now = partition_.mirror().Now();
  const Instant heard = LastHeard(partition_, feed);
  const Offset start = partition_.log().start();
  Testimony out{
      .evidence = {.id = partition_.leadership().partition,
                   .relies_on = record.in_doubt() ? kOffsetMax : record.compaction.relies_on,
                   .start = start,
                   .lost_head = !record.lost.empty() && record.lost.back().end >= start},
      .has_commits = runs.has_runs(),
      .lagging = partition_.CopyableEnd(record) > runs.end(),
      .heard_age_ms = now.AgeMs(heard),
      .level_age_ms = now.AgeMs(feed != nullptr && feed->Lag() == 0 ? heard : progress.level_at),
      .runs_age_ms = now.AgeMs(runs.began()),
      .rejoined_at = RejoinedAt(record)};
  runs.AddTo(out.evidence);
  out.may_await_marker = IsOpenAcrossAMarker(out.evidence.runs);
  LeaveOutMirrored(record.source_mirrored_end, out.evidence);
  LeaveOutBefore(since_ms, out.evidence);
  const auto awaits_stop_marker = [&](const txn::Run& run) {
    return !run.marker && run.data.begin < record.source_mirrored_end;
  };
  if (runs.end() < record.source_mirrored_end ||
      std::ranges::any_of(out.evidence.runs, awaits_stop_marker)) {
    out.obstacle = "had yet to copy the markers of the source's own stop";
  }
  if (!runs.end().known()) out.obstacle = "has too many open transactions";
  if (runs.has_runs() && (record.upstream.size() > 1 || runs.end() < record.source_relayed_end)) {
    out.obstacle = "is a mirror on the source too, which has no log of its transactions";
  }

  std::map<Group, Offset> held = partition_.groups().Held();
  for (const auto& [group, offset] : found.groups) held[group] = std::max(held[group], offset);
  for (const auto& [group, offset] : held) {
    if (group.kind != Group::Kind::kConsumer) continue;
    out.groups.push_back(
        {group.id, offset, partition_.groups().IsSynced(group, record.synced_groups)});
  }
  return out;
}

}  // namespace kmirror::internal
