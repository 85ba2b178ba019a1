#include "kmirror/internal/alignment/loop_check.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace kmirror::internal {
namespace {

constexpr size_t kUpstreamMax = 64;

}  // namespace

std::vector<std::string> Upstream(const Partition& partition, const MirrorLookup& source) {
  std::vector<std::string> upstream = {partition.mirror().record().source_cluster_id};
  for (const std::string& id : source.upstream) {
    if (upstream.size() == kUpstreamMax) break;
    if (std::ranges::count(upstream, id) == 0) upstream.push_back(id);
  }
  return upstream;
}

void SetUpstream(const Partition& partition, std::vector<std::string> upstream,
                 state::PartitionRecord& record) {
  // A crash may yet take the markers that the source's stop wrote out of this log again.
  if (record.upstream.size() > 1 && upstream.size() == 1) {
    record.source_relayed_end = partition.log().end();
  }
  record.upstream = std::move(upstream);
}

bool MayHoldUpstreamTransactions(const Partition& partition, const MirrorLookup& source) {
  const bool has_commits = partition.topic().has_markers || !partition.progress().commits.empty();
  return has_commits && partition.record().upstream.size() > 1 && source.upstream.empty();
}

absl::Status RefuseLoop(const Partition& partition, const std::vector<std::string>& upstream) {
  const std::string& self = partition.mirror().host().cluster_id;
  const auto found = std::ranges::find(upstream, self);
  if (found == upstream.end()) return absl::OkStatus();
  partition.mirror().Count(Event::kLoopRefused);
  return absl::InvalidArgumentError(
      absl::StrCat("this would make a loop: ", self, " <- ",
                   absl::StrJoin(upstream.begin(), found + 1, " <- ")));
}

Task<> CheckForLoop(Partition& partition) {
  CO_ASSIGN(const MirrorLookup source, partition.source().LookUp());
  const std::vector<std::string> upstream = Upstream(partition, source);
  const auto publish = [&](state::PartitionRecord& next) {
    SetUpstream(partition, upstream, next);
  };
  if (!MayHoldUpstreamTransactions(partition, source)) {
    CO_TRY(partition.Amend(publish));
  }
  co_return RefuseLoop(partition, upstream);
}

}  // namespace kmirror::internal
