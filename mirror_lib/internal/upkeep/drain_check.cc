#include "kmirror/internal/upkeep/drain_check.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace kmirror::internal {
namespace {

// For a copy that holds all that it needs, which is up to `end`.
Task<std::string> FindLocalObstacle(Partition& partition, Offset end) {
  if (partition.capabilities().transactional_batches) {
    CO_ASSIGN(const auto open, partition.log().OpenTransactions());
    if (!open.empty()) {
      const auto oldest = std::ranges::min(open, {}, &txn::OpenTransaction::first_offset);
      co_return absl::StrCat("producer ", oldest.producer_id.value(),
                             " has a transaction open since offset ", oldest.first_offset.value());
    }
  }
  if (partition.log().committed_end() < end) {
    co_return absl::StrCat("the replicas here have yet to commit offset ", (end - 1).value());
  }
  co_return std::string();
}

}  // namespace

Task<DrainStanding> JudgeDrained(Partition& partition, const Feed& feed, Offset closed_at) {
  const Offset end = feed.position().end;
  CO_ASSIGN(Probe next, partition.source().GlanceAt(end));
  if (next.batches.empty() && !next.crowded_out && next.high_watermark > end &&
      partition.source().compacted()) {
    CO_ASSIGN(next, partition.source().ProbeAt(end, 1));
  }
  if (next.out_of_range) {
    co_return RetriableError(
        absl::StrCat("the source answers OFFSET_OUT_OF_RANGE for offset ", end.value()));
  }
  if (next.high_watermark < end || next.high_watermark > kOffsetMax) {
    co_return RetriableError(absl::StrCat("the source gives a high watermark of ",
                                          next.high_watermark.value(), ", and the copy ends at ",
                                          end.value()));
  }
  DrainStanding standing{.source_end = next.high_watermark, .lag = 0};
  if (closed_at.known() && end >= closed_at &&
      std::ranges::all_of(next.batches, &wire::BatchHeader::control)) {
    CO_ASSIGN(standing.obstacle, FindLocalObstacle(partition, closed_at));
    co_return standing;
  }
  if (next.crowded_out || !next.batches.empty() ||
      !partition.source().TrustsEmptyAnswer(end, next.high_watermark)) {
    standing.lag = next.high_watermark - end;
    standing.obstacle = "the copy is behind";
    co_return standing;
  }
  // Compaction has left nothing between the two ends, if they differ.
  if (feed.position().end == end && partition.progress().source_end <= next.high_watermark) {
    partition.progress().source_end = next.high_watermark;
    partition.progress().copyable_end = end;
  }
  // Its producer may have been told that it is stored, and only a consumer cannot see it yet.
  CO_ASSIGN(const Probe beyond, partition.source().GlanceAt(next.high_watermark + 1));
  if (!beyond.out_of_range) {
    standing.obstacle = "the source holds records above its high watermark";
    co_return standing;
  }
  CO_ASSIGN(standing.obstacle, FindLocalObstacle(partition, end));
  co_return standing;
}

}  // namespace kmirror::internal
