#include "kmirror/testkit/internal/checker/comparison.h"

#include <algorithm>
#include <sstream>

#include "kmirror/testkit/internal/checker/consumer_view.h"
#include "kmirror/testkit/internal/checker/evidence.h"

namespace kmirror::testkit::model {
namespace {

using enum state::PartitionState;

// A batch of `from` that `to` should hold too, but does not; null if there is none.
const Batch* FirstMissing(const Partition& partition, const Log& from, const Log& to) {
  const Offset start = std::max({from.start(), to.start(), partition.lineage().joined_below});
  for (const BatchPtr& batch : from.From(start)) {
    if (!batch->origin->compacted && !to.Holds(batch->origin)) return batch.get();
  }
  return nullptr;
}

// A source that was begun at its start has deleted nothing.
bool KeepsDeleted(const Partition& partition, const Log& log, const Log& original) {
  return log.start() < std::min(original.start(), log.end()) &&
         original.start() != partition.history.record.source_begun_at;
}

}  // namespace

bool HasCaughtUp(Partition& partition) {
  const Partition* source = SourceOf(partition);
  if (StateOf(partition) != kMirroring || source == nullptr || source->acting_leader() == nullptr ||
      partition.acting_leader() == nullptr) {
    return false;
  }
  const Log& original = source->acting_leader()->log;
  const Origin* last = original.batches().empty() ? nullptr : original.batches().back()->origin;
  return std::ranges::all_of(partition.replicas(), [&](const Replica& replica) {
    if (!replica.assigned || !replica.broker->running()) return true;
    const Log& log = replica.log;
    if (log.committed_end() != log.end() || log.end() > original.end() ||
        KeepsDeleted(partition, log, original)) {
      return false;
    }
    if (last == nullptr) return log.end() >= original.start();
    return log.end() >= last->next && (log.start() >= last->next || LeadsTo(last, log.tip()));
  });
}

Violation Difference(Partition& partition) {
  const Partition* source = SourceOf(partition);
  if (source == nullptr || source->acting_leader() == nullptr) return {"P1", "it has no source"};
  const Log& original = source->acting_leader()->log;
  for (const Replica& replica : partition.replicas()) {
    if (!replica.assigned) continue;
    const Log& log = replica.log;
    const auto differs = [&](const char* promise, const auto&... how) {
      std::ostringstream text;
      ((text << *replica.broker) << ... << how);
      text << ": it has " << log << ", and " << *source << " has " << original;
      return Violation{promise, text.str()};
    };
    if (const Batch* batch = FirstMissing(partition, original, log))
      return differs("P1", " lacks ", *batch);
    if (const Batch* batch = FirstMissing(partition, log, original))
      return differs("P1", " keeps ", *batch);
    if (log.committed_end() != log.end()) return differs("P1", " has not committed its log");
    if (KeepsDeleted(partition, log, original)) {
      return differs("P1", " has not followed the source's start");
    }
    const std::string reads = ReadDifference(partition, replica, *source);
    if (!reads.empty()) return differs("P9", reads);
  }
  return {"P9", SettingsDifference(partition, *source)};
}

}  // namespace kmirror::testkit::model
