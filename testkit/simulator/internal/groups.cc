#include "kmirror/testkit/simulator/internal/groups.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/cluster/cluster.h"

namespace kmirror::testkit::simulator {
namespace {

bool Knows(const model::Cluster& cluster, const std::string& group) {
  return std::ranges::any_of(cluster.partitions(), [&](const model::Partition* partition) {
    return partition->group_offsets.contains(group);
  });
}

// What an election or a cut has replaced, the group reads again. Across a gap or a reset it reads
// the same, and a host that stamps its own epochs may have given the reset another.
bool StandsRight(const GroupOffset& ours, const GroupOffset& theirs, const model::Partition& copy,
                 const model::Partition& source) {
  const model::Log& log = copy.last_leader().log;
  const Offset goal = std::clamp(theirs.offset, log.start(), log.end());
  const Offset at = std::max(ours.offset, log.start());
  if (!ours.metadata.empty() && ours.metadata != absl::StrCat(ours.offset.value())) return false;
  if (at >= goal) return at == goal;
  // It has read nothing on a source that was begun there.
  if (goal == copy.history.record.source_begun_at) return true;
  std::span<const model::BatchPtr> next = log.From(at);
  while (!next.empty() && next.front()->header.resets_producers()) next = next.subspan(1);
  return next.empty() || next.front()->header.base_offset >= goal || source.history.rewinds > 0;
}

}  // namespace

void CommitWithMetadata(model::Partition& partition, const std::string& group, Offset offset) {
  CommitOffset(partition, group, offset, absl::StrCat(offset.value()));
}

std::string MisplacedGroup(model::Partition& copy, model::Partition& source) {
  const std::set<std::string>& active = copy.cluster().active_groups;
  for (const auto& [group, theirs] : source.group_offsets) {
    if (active.contains(group)) continue;
    const auto found = copy.group_offsets.find(group);
    const GroupOffset ours =
        found == copy.group_offsets.end() ? GroupOffset() : found->second.position;
    if (ours.offset.known() && StandsRight(ours, theirs.position, copy, source)) continue;
    return absl::StrCat("group ", group, " stands at ", ours.offset.value(), " (", ours.metadata,
                        "), and on the source at ", theirs.position.offset.value());
  }
  for (const auto& [group, ours] : copy.group_offsets) {
    if (!active.contains(group) && !source.group_offsets.contains(group) &&
        Knows(source.cluster(), group)) {
      return absl::StrCat("group ", group, " has an offset that it lacks on the source");
    }
  }
  return "";
}

}  // namespace kmirror::testkit::simulator
