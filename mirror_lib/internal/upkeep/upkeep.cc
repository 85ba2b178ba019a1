#include "kmirror/internal/upkeep/upkeep.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "kmirror/internal/context/terminal_error.h"

namespace kmirror::internal {

Upkeep::~Upkeep() {
  if (const auto& confirmer = partition_.mirror().confirmer) confirmer->Withdraw(feed_.partition());
}

// The feed has been cleared under that leader of the source, and has only its batches since.
void Upkeep::Confirm() {
  const SourceLog& source = partition_.source();
  partition_.mirror().confirmer->Offer(
      source.leader(), {source.id(), partition_.log().committed_end()}, feed_.position().end);
}

void Upkeep::Run() {
  if (feed_.ended()) return;
  if (partition_.mirror().confirmer) Confirm();
  trimmer_.Run();
  uploads_.Run();
  groups_.Run();
  if (feed_.healthy() && !std::exchange(was_healthy_, true)) {
    groups_.WantRound();
    refresh_.Run(Refresh(/*check_source=*/false));
  }
  completeness_.Run();
}

void Upkeep::OnRefreshInterval() {
  if (!feed_.ended() && !refresh_.running()) refresh_.Run(Refresh(/*check_source=*/true));
  completeness_.OnRefreshInterval();
  uploads_.Run();
}

void Upkeep::CheckDrained(DrainQuestion question, Callback<DrainStanding> done) {
  drain_.Run(AnswerDrain(question, std::move(done)));
}

Task<> Upkeep::AnswerDrain(DrainQuestion question, Callback<DrainStanding> done) {
  Result<DrainStanding> standing = FetchInterrupted();
  const absl::Cleanup even_if_cancelled = [&] { std::move(done)(std::move(standing)); };
  standing = co_await Standing(question);
  co_return absl::OkStatus();
}

Task<DrainStanding> Upkeep::Standing(DrainQuestion question) {
  CO_TRY(source_.Check());
  CO_TRY(CheckContinues(partition_, feed_, feed_.position()));
  CO_ASSIGN(DrainStanding standing, JudgeDrained(partition_, feed_, question.closed_at));
  if (standing.obstacle.empty()) {
    // A failback to a log that starts higher than this one would have to copy it all again.
    CO_ASSIGN(const Offset source_start, partition_.source().AskStart());
    feed_.RaiseSourceStart(std::min(source_start, standing.source_end));
    trimmer_.Run();
    CO_TRY(partition_.log().RefreshStart());
    standing.obstacle = completeness_.Shortfall();
    // A closed source may be drained with a lag, during which gaps are no shortfall yet.
    if (standing.obstacle.empty() && partition_.record().in_doubt()) {
      standing.obstacle = "it is not yet known to be complete";
    }
    completeness_.Run();
  }
  if (standing.obstacle.empty() && question.group_round != kNoRound) {
    CO_ASSIGN(standing.obstacle, groups_.SettleForDrain(question.group_round));
  }
  if (feed_.ended()) co_return FetchInterrupted();
  co_return standing;
}

Task<> Upkeep::Refresh(bool check_source) {
  if (check_source) (co_await source_.Check()).IgnoreError();
  const absl::Status stored = co_await source_.Store();
  completeness_.Run();
  co_return stored;
}

}  // namespace kmirror::internal
