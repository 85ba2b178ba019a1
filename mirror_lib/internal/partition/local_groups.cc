#include "kmirror/internal/partition/local_groups.h"

#include <utility>

namespace kmirror::internal {
namespace {

Task<> CompareWithHost(Partition& partition) {
  HostCalls& host = partition.mirror().host_calls;
  auto listing = host.ListGroups(partition.leadership());
  const absl::StatusOr<GroupCommit> renewal = TakeListing(partition, co_await listing);
  if (!renewal.ok() || renewal->renewed.empty()) co_return renewal.status();
  auto renewing = host.CommitGroups(*renewal);
  co_return (co_await renewing).status();
}

Task<> StoreDue(Partition& partition, Commit extent) {
  GroupPositions& groups = partition.groups();
  const SourceLog& source = partition.source();
  const Offset head_end = source.never_had_head() ? source.start() : kNoOffset;
  GroupCommit commit = groups.Due(partition.log(), extent, head_end);
  commit.leadership = partition.leadership();
  std::vector<Group> active;
  if (!commit.offsets.empty() || !commit.deleted.empty()) {
    auto committing = partition.mirror().host_calls.CommitGroups(commit);
    HostCalls::GroupResult answer = co_await committing;
    if (!answer.ok()) {
      groups.NoteFailed();
      co_return answer.status();
    }
    active = std::move(answer->groups);
  }
  groups.NoteCommitted(commit, active);
  partition.mirror().Count(Event::kGroupOffsetsSynced,
                           std::ssize(commit.offsets) - std::ssize(active));
  co_return absl::OkStatus();
}

}  // namespace

absl::StatusOr<GroupCommit> TakeListing(Partition& partition, HostCalls::GroupResult listing) {
  GroupPositions& groups = partition.groups();
  GroupCommit renewal{.leadership = partition.leadership()};
  if (IsUnsupported(listing.status())) {
    groups.ForgetStored();
    return renewal;
  }
  if (!listing.ok()) return listing.status();

  std::erase_if(listing->offsets, [&](const StoredGroupOffset& offset) {
    return !partition.mirror().config().SyncsGroup(offset.group.id);
  });
  for (const StoredGroupOffset& offset : listing->offsets) {
    if (offset.aging && groups.IsSynced(offset.group, partition.record().synced_groups)) {
      renewal.renewed.push_back(offset.group);
    }
  }
  groups.NoteListed(std::move(listing->offsets));
  return renewal;
}

// A host that fails to list its offsets may well store them.
Task<> CommitGroupOffsets(Partition& partition, Commit extent) {
  if (!partition.groups().listed()) (co_await CompareWithHost(partition)).IgnoreError();
  co_return co_await StoreDue(partition, extent);
}

Task<> SettleGroupOffsets(Partition& partition) {
  absl::Status status = co_await CompareWithHost(partition);
  if (!status.ok()) partition.groups().ForgetStored();
  status.Update(co_await StoreDue(partition, Commit::kEverything));
  co_return status;
}

Task<std::vector<Group>> ClampGroupOffsets(Partition& partition, Offset limit) {
  const EpochEnd end{partition.log().EpochBefore(limit), limit};
  CO_ASSIGN(auto clamped, partition.mirror().host_calls.ClampGroups(partition.leadership(), end));
  partition.mirror().Count(Event::kGroupOffsetsClamped, std::ssize(clamped.groups));
  co_return std::move(clamped.groups);
}

}  // namespace kmirror::internal
