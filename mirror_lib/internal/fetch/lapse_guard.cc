#include "kmirror/internal/fetch/lapse_guard.h"

#include "kmirror/epoch/continuity.h"
#include "kmirror/internal/partition/driver.h"

namespace kmirror::internal {

bool LapseGuard::Admits(const FetchedPartition& fetched) {
  served_at_ = partition_.mirror().Now();
  if (!partition_.source().ends_epochs()) return fetched.batches.empty();
  const bool lapsed = lapsed_ || replies_->last_lapse > vouched_reply_;
  const bool by_id = replies_->checks_topic_id && partition_.source().topic_id().known();
  return !lapsed || by_id || fetched.batches.empty();
}

void LapseGuard::NoteRejoin() {
  const MirrorContext& mirror = partition_.mirror();
  lapsed_ = lapsed_ || IsLapse(mirror.Now() - served_at_, mirror.config().fetch_wait_max);
}

// However quick the move, the broker may have restarted between the two connections.
void LapseGuard::NoteMove(const ReplyHistory& replies) {
  replies_ = &replies;
  vouched_reply_ = replies.count;
  lapsed_ = true;
}

Task<> LapseGuard::Check(Offset end) {
  // Now, since this does not vouch for a lapse that comes while it waits.
  vouched_reply_ = replies_->count;
  lapsed_ = false;
  auto check = Drive(partition_, epoch::CheckLastBatch(LogsOf(partition_), end));
  CO_ASSIGN(const bool same, std::move(check));
  if (same) co_return absl::OkStatus();
  co_return RetriableError("the source's copy of the last local batch has changed");
}

}  // namespace kmirror::internal
