#include <algorithm>

#include "kmirror/epoch/fencing.h"
#include "kmirror/internal/partition/source_log.h"

namespace kmirror::internal {
namespace {

// What LearnEpoch() does not find with these, its next call does.
constexpr int32_t kEpochGuessesMax = 64;
constexpr int32_t kEpochStepMax = 1 << 16;

}  // namespace

Task<> SourceLog::LearnEpoch() {
  CO_ASSIGN(const Location found, Find());
  NoteEpoch(found.leader.epoch);
  if (found.leader.epoch.known()) co_return absl::OkStatus();

  leader_ = found.leader.broker;
  topic_id_ = found.topic_id;
  current_epoch_ = kNoEpoch;
  CO_ASSIGN(const EpochGuess guess, GuessEpoch());
  NoteEpoch(guess.reached);
  co_return absl::OkStatus();
}

// Each answer is only "higher", "lower" or "equal". So step up, twice as far each time, and begin
// again with small steps after one that went too far.
Task<SourceLog::EpochGuess> SourceLog::GuessEpoch() {
  EpochGuess best{.reached = std::max(highest_epoch_, LeaderEpoch(0))};
  for (int32_t step = 0, asked = 0; asked < kEpochGuessesMax && !best.exact; ++asked) {
    const LeaderEpoch guess = epoch::AboveBoth(best.reached, kNoEpoch, step);
    CO_ASSIGN(const std::strong_ordering order, CompareLeaderEpoch(guess));
    if (order < 0 && step == 0) break;
    if (order >= 0) best = {epoch::AboveBoth(guess, kNoEpoch, order > 0 ? 1 : 0), order == 0};
    step = order < 0 ? 0 : std::min(step * 2 + 1, kEpochStepMax);
  }
  co_return best;
}

Task<LeaderEpoch> SourceLog::AskEpoch() {
  if (current_epoch_.known()) {
    const Result<Offset> confirmed = co_await AskStartIn(current_epoch_);
    if (!confirmed.ok()) co_return Refused(confirmed.status());
    co_return current_epoch_;
  }
  CO_ASSIGN(const EpochGuess guess, GuessEpoch());
  if (guess.exact) co_return guess.reached;
  // The next call goes on from there.
  NoteEpoch(guess.reached);
  co_return RetriableError("the source's leader does not confirm its epoch");
}

Task<std::strong_ordering> SourceLog::CompareLeaderEpoch(LeaderEpoch epoch) {
  if (current_epoch_.known()) co_return current_epoch_ <=> epoch;
  const Result<Offset> answer = co_await AskStartIn(epoch);
  if (answer.ok()) co_return std::strong_ordering::equal;
  const ErrorCode code = ErrorCodeOf(answer.status());
  if (code == ErrorCode::kFencedLeaderEpoch) co_return std::strong_ordering::greater;
  if (code == ErrorCode::kUnknownLeaderEpoch) co_return std::strong_ordering::less;
  co_return SourceError(answer.status());
}

}  // namespace kmirror::internal
