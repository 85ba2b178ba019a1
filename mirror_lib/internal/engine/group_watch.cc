#include "kmirror/internal/engine/group_watch.h"

#include <algorithm>
#include <utility>

namespace kmirror::internal {
namespace {

// A quarter of the shortest retention that Kafka allows.
constexpr absl::Duration kWatchInterval = absl::Seconds(15);

}  // namespace

GroupWatch::GroupWatch(MirrorContext& mirror, Partitions& partitions)
    : mirror_(mirror), partitions_(partitions), scope_(mirror.host().executor) {
  if (mirror.host().sync_target != nullptr) task_.Run(Watch());
}

Task<> GroupWatch::Watch() {
  for (;;) {
    CO_TRY(
        scope_.Sleep(std::min(kWatchInterval, mirror_.engine.options().metadata_refresh_interval)));
    for (auto next = partitions_.begin(); next != partitions_.end();) {
      std::vector<Leadership> slice;
      for (; next != partitions_.end() && slice.size() < kPartitionsPerTask; ++next) {
        if (next->second.KeepsGroups()) slice.push_back(next->second.leadership());
      }
      if (slice.empty()) break;
      const TopicPartition last = slice.back().partition;
      CO_TRY(Check(std::move(slice)));
      next = partitions_.upper_bound(last);
    }
  }
}

// What fails is tried again in the next interval.
Task<> GroupWatch::Check(std::vector<Leadership> slice) {
  std::vector<Future<HostCalls::GroupResult>> listings;
  listings.reserve(slice.size());
  for (const Leadership& led : slice) listings.push_back(mirror_.host_calls.ListGroups(led));

  std::vector<Future<HostCalls::GroupResult>> renewals;
  for (size_t i = 0; i < slice.size(); ++i) {
    Future<HostCalls::GroupResult>& pending = listings[i];
    HostCalls::GroupResult listing = co_await pending;
    const auto found = partitions_.find(slice[i].partition);
    if (found == partitions_.end() || found->second.leadership() != slice[i] ||
        !found->second.KeepsGroups()) {
      continue;
    }
    absl::StatusOr<GroupCommit> renewal = found->second.TakeGroupListing(std::move(listing));
    if (renewal.ok() && !renewal->renewed.empty()) {
      renewals.push_back(mirror_.host_calls.CommitGroups(*std::move(renewal)));
    }
  }
  for (Future<HostCalls::GroupResult>& renewal : renewals) {
    if (!(co_await renewal).ok()) mirror_.Count(Event::kGroupSyncFailed);
  }
  co_return absl::OkStatus();
}

}  // namespace kmirror::internal
