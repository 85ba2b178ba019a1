#include "kmirror/internal/alignment/beginning.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "kmirror/epoch/internal/beginning.h"
#include "kmirror/internal/partition/driver.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"

namespace kmirror::internal {
namespace {

// A partition that could not be started sooner must not leave out what was written meanwhile. The
// tool waits for longer than this before it returns.
constexpr absl::Duration kLatestDelayMax = absl::Seconds(5);

int64_t WantedTime(const Partition& partition, const state::CopyFrom& from) {
  if (from.timestamp_ms) return *from.timestamp_ms;
  const absl::Time started = absl::FromUnixMillis(from.started_ms);
  return partition.mirror().WallTime() - started > kLatestDelayMax ? from.started_ms : kLatestTime;
}

// Where the first batch that is wanted begins, but not above `limit`. A compacted topic is wanted
// whole: its old records are as current as its new ones.
Task<Offset> FindTarget(SourceLog& source, int64_t time_ms, Offset limit) {
  CO_ASSIGN(const bool compacted, source.IsCompactedNow());
  if (compacted) co_return source.start();
  // First, since the wanted records may be written between the two questions.
  CO_ASSIGN(const Offset stable, source.OffsetForTime(kLatestTime));
  if (!stable.known() || stable > kOffsetMax) {
    co_return RetriableError("the source gives no last stable offset");
  }
  Offset target = std::min(stable, limit);
  if (time_ms != kLatestTime) {
    CO_ASSIGN(const Offset first, source.OffsetForTime(time_ms));
    if (first.known()) target = std::min(target, first);
  }
  if (target == stable || target <= source.start()) co_return target;
  CO_ASSIGN(const Probe probe, source.ProbeAt(target, 1));
  co_return probe.batches.empty() ? target : std::min(target, probe.batches.front().base_offset);
}

// See epoch::FindBeginning(). Only a copy has transactions without having had a coordinator.
Task<int64_t> LookAheadUntil(Partition& partition, int64_t time_ms) {
  if (time_ms == kLatestTime) co_return std::numeric_limits<int64_t>::max();
  auto asked = partition.mirror().source_calls->DescribeTopic(wire::kTransactionStateTopic);
  const auto described = co_await asked;
  if (!described.ok()) co_return SourceError(described.status());
  const bool has_none = (*described)->topic.error == ErrorCode::kUnknownTopicOrPartition;
  co_return has_none ? time_ms : time_ms + epoch::kTransactionMsMax;
}

struct Search {
  // The beginning is to be no higher.
  Offset limit = kOffsetMax;
  // It is to stay there, unless that is inside a batch or a transaction.
  bool only_checks = false;
};

// An unclean election may have cut the source's log below the stored beginning. A leader that never
// had that beginning's epoch may have other batches there, however long its log is.
Task<std::optional<Search>> SearchAfterElection(Partition& partition) {
  const state::Beginning stored = partition.record().beginning;
  SourceLog& source = partition.source();
  std::optional<Search> search;
  if (source.left_out().empty() || !stored.source_epoch.known() ||
      stored.source_epoch == source.current_epoch()) {
    co_return search;
  }
  CO_ASSIGN(const EpochEnd end, source.EndOf(stored.source_epoch));
  if (end.known() && end.end < stored.offset) {
    search = Search{.limit = end.end};
  } else if (end.known() && end.epoch < stored.source_epoch) {
    search = Search{.limit = stored.offset, .only_checks = true};
  }
  co_return search;
}

Task<state::Beginning> FindNewBeginning(Partition& partition, state::CopyFrom from, Search search) {
  SourceLog& source = partition.source();
  source.LeaveOutBelow(kNoOffset);
  const absl::Cleanup even_if_cancelled = [&] { source.LeaveOutBelow(partition.beginning()); };
  state::Beginning found{.started_ms = from.started_ms};
  if (source.ends_epochs()) {
    CO_ASSIGN(found.source_epoch, source.AskEpoch());
  }
  const int64_t time_ms = WantedTime(partition, from);
  CO_ASSIGN(const Offset target,
            FindTarget(source, search.only_checks ? kLatestTime : time_ms, search.limit));
  if (target <= source.start()) co_return found;
  CO_ASSIGN(const int64_t until_ms, LookAheadUntil(partition, time_ms));
  partition.progress().waiting_for = "a point at which none of the source's transactions is open";
  CO_ASSIGN(const Offset offset, Consult(partition, epoch::FindBeginning, target, until_ms));
  if (offset > source.start()) found.offset = offset;
  if (offset < target) {
    partition.Log(Severity::kInfo,
                  absl::StrCat("it begins at offset ", offset.value(), " and not at ",
                               target.value(), ", so that no transaction is cut"));
  }
  co_return found;
}

}  // namespace

Task<> SettleBeginning(Partition& partition) {
  if (partition.from() == nullptr) {
    if (partition.record().beginning == state::Beginning()) co_return absl::OkStatus();
    // It is of a copy that has been deleted, and other mirrors would be told of it.
    co_return co_await partition.Amend([](state::PartitionRecord& next) { next.beginning = {}; });
  }
  const state::CopyFrom from = *partition.from();
  std::optional<Search> search = Search();
  if (partition.record().beginning.IsFor(&from)) {
    CO_ASSIGN(search, SearchAfterElection(partition));
    if (!search) co_return absl::OkStatus();
  }
  CO_ASSIGN(const state::Beginning found, FindNewBeginning(partition, from, *search));
  const auto keep = [&found](state::PartitionRecord& next) { next.beginning = found; };
  co_return co_await partition.Amend(keep);
}

Task<> PreviewBeginning(Partition& partition) {
  const state::CopyFrom* from = partition.from();
  if (from == nullptr || partition.record().beginning.IsFor(from)) co_return absl::OkStatus();
  const int64_t time_ms = WantedTime(partition, *from);
  CO_ASSIGN(const Offset target, FindTarget(partition.source(), time_ms, kOffsetMax));
  partition.source().LeaveOutBelow(target);
  co_return absl::OkStatus();
}

}  // namespace kmirror::internal
