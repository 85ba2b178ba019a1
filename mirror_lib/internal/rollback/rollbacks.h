// One engine's part in keeping a mirror's transactions whole at a stop.
//
// While the mirror runs, the engine that leads its journal follows the source's logs of
// transactions and offsets (journal_leader.h), and each partition's leader keeps its recent runs
// (witness.h). At a stop the former hears the latter (hearing.h), joins the two (case.h), and
// stores one plan (verdict.h), which each partition carries out (carry_out.h). Where the
// source's coordinators wait for the mirror (outlook_keeper.h), the plan is simpler (finish.h).
#ifndef KMIRROR_INTERNAL_ROLLBACK_ROLLBACKS_H_
#define KMIRROR_INTERNAL_ROLLBACK_ROLLBACKS_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/internal/rollback/journal_leader.h"
#include "kmirror/internal/rollback/verdict.h"

namespace kmirror::internal {

inline constexpr char kJournalHasNoLeader[] =
    "no broker leads the mirror's partition of __mirror_transactions, so no transaction can be "
    "taken back";

class Rollbacks {
 public:
  Rollbacks(MirrorContext& mirror, ReadOwnRuns own)
      : mirror_(mirror), own_(std::move(own)), scope_(mirror.host().executor) {}

  // Unset unless this engine leads the mirror's journal.
  void SetJournal(const std::optional<Leadership>& leadership);
  bool leads_journal() const { return journal_ != nullptr; }
  void OnCatalogChange();
  // Before the mirror's settings change. OnCatalogChange() follows.
  void Disconnect();
  // Another engine has asked for this one's runs, and so is about to store a plan.
  void NotePlannerAtWork();

  // What a stop of these topics would plan now. It fails if another begins meanwhile.
  void DryRun(std::vector<std::string> topics, Callback<TopicPlans> done);
  std::optional<SyncStatus> Status() const { return journal_ ? journal_->Status() : std::nullopt; }

 private:
  std::vector<state::TopicRecord> Awaited() const;
  Task<> PlanWhileAwaited();
  Task<> WatchForPlan();
  Task<> AnswerDryRun(std::vector<state::TopicRecord> topics, Callback<TopicPlans> done);
  Task<TopicPlans> Plan(std::vector<state::TopicRecord> topics, bool dry_run);
  Task<TopicPlans> PlanRollback(std::vector<state::TopicRecord> topics, bool dry_run);
  Task<> Store(std::vector<state::TopicRecord> topics, TopicPlans plans);

  MirrorContext& mirror_;
  const ReadOwnRuns own_;
  Scope scope_;
  std::unique_ptr<JournalLeader> journal_;
  Instant give_up_at_;
  Task<> planning_;
  Task<> watching_;
  Task<> dry_run_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_ROLLBACKS_H_
