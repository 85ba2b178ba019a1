#include "kmirror/internal/upkeep/content_check.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/internal/boundary.h"
#include "kmirror/epoch/internal/messages.h"
#include "kmirror/internal/context/terminal_error.h"

namespace kmirror::internal {
namespace {

using wire::BatchHeader;

constexpr int64_t kContentStepBytes = 1 << 20;

// Both logs' batches from one offset on.
struct Window {
  std::vector<BatchHeader> ours;
  std::vector<BatchHeader> theirs;
  // Neither log has another batch below this.
  Offset end;
};

const BatchHeader* CopyIn(const std::vector<BatchHeader>& others, const BatchHeader& batch) {
  const auto copy =
      std::ranges::lower_bound(others, batch.last_offset, {}, &BatchHeader::last_offset);
  return copy != others.end() && copy->last_offset == batch.last_offset ? &*copy : nullptr;
}

// Redpanda's cleaner takes committed records out of their transaction, and may then remove its
// marker. A copy that has them in the transaction still needs a COMMIT for it.
class OwedCommits {
 public:
  void See(const BatchHeader& ours, const std::vector<BatchHeader>& theirs) {
    if (ours.ends_transaction()) {
      const auto owed = owed_.extract(ours.producer_id);
      if (!owed.empty() && ours.control_type == wire::ControlType::kAbort) aborted_ = owed.mapped();
    } else if (ours.transactional() && !ours.control() && ours.record_count > 0) {
      const BatchHeader* copy = CopyIn(theirs, ours);
      if (copy != nullptr && !copy->transactional()) {
        owed_.try_emplace(ours.producer_id, ours.base_offset);
      }
    }
  }

  // Once the whole copy has been seen.
  std::string Flaw() const {
    const Offset offset = owed_.empty() ? aborted_ : owed_.begin()->second;
    if (!offset.known()) return "";
    return absl::StrCat("it has missed the marker that committed offset ", offset.value());
  }

 private:
  std::map<ProducerId, Offset> owed_;
  Offset aborted_;
};

// Whether `others` are sure to hold every record of `batch`. Headers alone must show it.
bool IsHeldIn(const std::vector<BatchHeader>& others, const BatchHeader& batch) {
  if (batch.record_count == 0) return true;
  const BatchHeader* copy = CopyIn(others, batch);
  if (copy == nullptr) return false;
  return copy->crc == batch.crc || (!batch.legacy() && !copy->legacy() && !copy->thinned());
}

Task<Window> ReadWindow(Partition& partition, OffsetRange range) {
  MirrorContext& mirror = partition.mirror();
  if (const absl::Duration pause = mirror.rate.Pause(mirror.Now()); pause > absl::ZeroDuration()) {
    CO_TRY(partition.scope().Sleep(pause));
  }
  Window window{.end = range.end};
  CO_ASSIGN(window.ours, partition.log().BatchesFrom(range.begin, kContentStepBytes));
  CO_ASSIGN(Probe probe, partition.source().ProbeAt(range.begin, kContentStepBytes));
  if (probe.high_watermark <= range.begin) co_return RetriableError("the source's log has changed");
  window.theirs = std::move(probe.batches);

  size_t bytes = 0;
  for (const BatchHeader& batch : window.theirs) bytes += batch.size;
  mirror.rate.Charge(bytes, mirror.Now());
  if (!window.ours.empty()) window.end = std::min(window.end, window.ours.back().next_offset());
  window.end = std::min(window.end, window.theirs.empty() ? probe.high_watermark
                                                          : window.theirs.back().next_offset());
  co_return window;
}

// Compaction removes a record no later than the tombstone or the marker that is for it. So a copy
// that holds only what the source still does has no use for those that it has missed.
absl::StatusOr<std::string> JudgeWindow(Partition& partition, const Window& window,
                                        Offset unchecked_from, OwedCommits& commits) {
  for (BatchHeader ours : window.ours) {
    if (ours.last_offset >= window.end) break;
    // A source that stamps its own epochs holds our old batches under others.
    ours.leader_epoch = kNoEpoch;
    if (epoch::Compare(ours, window.theirs, partition.source().compacted()) ==
        epoch::Likeness::kDifferent) {
      if (partition.mirror().config().follow_unclean_elections) {
        return epoch::HasDiverged(ours.base_offset);
      }
      return TerminalError(epoch::DivergenceNotFollowed(ours.base_offset));
    }
    commits.See(ours, window.theirs);
    if (ours.control() || IsHeldIn(window.theirs, ours)) continue;
    return absl::StrCat(
        "it keeps records at offset ", ours.base_offset.value(),
        " that the source has removed, and may have missed a tombstone or a marker");
  }
  for (const BatchHeader& theirs : window.theirs) {
    if (theirs.last_offset >= window.end) break;
    if (theirs.last_offset < unchecked_from || IsHeldIn(window.ours, theirs)) continue;
    return absl::StrCat("it lacks records at offset ", theirs.base_offset.value(),
                        " that the source still holds");
  }
  return "";
}

}  // namespace

Task<std::string> CompareContent(Partition& partition, Offset unchecked_from) {
  const LocalLog& log = partition.log();
  OffsetRange rest{partition.source().start(), log.committed_end()};
  for (OwedCommits commits;;) {
    rest.begin = std::max(rest.begin, log.start());
    if (rest.empty()) co_return commits.Flaw();
    CO_ASSIGN(const Window window, ReadWindow(partition, rest));
    Result<std::string> flaw = JudgeWindow(partition, window, unchecked_from, commits);
    if (!flaw.ok() || !flaw->empty()) co_return flaw;
    rest.begin = window.end;
  }
}

}  // namespace kmirror::internal
