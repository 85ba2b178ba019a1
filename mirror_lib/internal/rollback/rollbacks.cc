#include "kmirror/internal/rollback/rollbacks.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "kmirror/internal/rollback/finish.h"
#include "kmirror/internal/sync/catalog_update.h"

namespace kmirror::internal {
namespace {

using Stage = state::Rollback::Stage;
using state::TopicRecord;

// A stop needs only its partitions' leaders, so it waits no longer for the journal's.
constexpr absl::Duration kPlannerWait = absl::Seconds(15);
// One that is at work may itself wait 30 s for a broker that hangs.
constexpr absl::Duration kBusyPlannerWait = absl::Seconds(45);
constexpr absl::Duration kJournalLoadWait = absl::Seconds(10);
constexpr absl::Duration kPlanPause = absl::Milliseconds(100);

// Giving up would abort commits that have returned, which only the operator may decide.
bool IsPromised(const MirrorContext& mirror, const std::vector<TopicRecord>& topics) {
  return mirror.record().synchronous.stage == Synchronous::Stage::kOn &&
         std::ranges::any_of(topics,
                             [](const TopicRecord& topic) { return topic.rollback.synchronous; });
}

// With these, each partition aborts what is open in it, and no more.
TopicPlans NoPlans(const std::vector<TopicRecord>& topics, const std::string& why) {
  // Until the source's logs have been read, no topic is marked, and any may have transactions.
  const bool marked = std::ranges::any_of(topics, &TopicRecord::transactional);
  TopicPlans plans;
  for (const TopicRecord& topic : topics) {
    plans[topic.name] = {.involved = topic.transactional || !marked,
                         .doubts = {why},
                         .synchronous = topic.rollback.synchronous};
  }
  return plans;
}

// A truncation there could take plain records that the source has acknowledged. The stop has left
// out those that were known to have markers: these have had their first ones since.
void LeaveOutSynchronous(const std::vector<TopicRecord>& topics, Hearing& hearing,
                         std::set<std::string>& stopped) {
  for (const TopicRecord& topic : topics) {
    const auto is_own = [&](const auto& entry) { return entry.first.topic == topic.name; };
    const auto has_commits = [&](const auto& entry) {
      return is_own(entry) && entry.second.testimony && entry.second.testimony->has_commits;
    };
    if (!topic.synchronous || std::ranges::none_of(hearing, has_commits)) continue;
    std::erase_if(hearing, is_own);
    stopped.erase(topic.name);
  }
}

// None unless all the topics still await the plan of the same stop.
Task<state::CatalogChange> ChangeFor(const state::Catalog& catalog,
                                     const std::vector<TopicRecord>& topics,
                                     const TopicPlans& plans) {
  state::CatalogChange change;
  for (const TopicRecord& asked : topics) {
    const TopicRecord* now = TopicNamed(catalog, asked.name);
    if (now == nullptr || now->rollback.stage != Stage::kAwaited ||
        now->stop_version != asked.stop_version) {
      co_return state::CatalogChange();
    }
    state::Rollback& plan = change.topics.emplace_back(*now).rollback = plans.at(asked.name);
    plan.stage = plan.partitions.empty() ? Stage::kDone : Stage::kPlanned;
  }
  co_return change;
}

}  // namespace

void Rollbacks::SetJournal(const std::optional<Leadership>& leadership) {
  if (leadership && journal_ && journal_->nonce() == mirror_.record().journal->nonce &&
      journal_->leadership().topic_id == leadership->topic_id &&
      journal_->leadership().partition == leadership->partition) {
    return journal_->SetLeaderEpoch(leadership->epoch);
  }
  planning_ = {};
  dry_run_ = {};
  journal_.reset();
  if (!leadership) return;
  journal_ = std::make_unique<JournalLeader>(mirror_, *leadership, mirror_.record().journal->nonce);
  OnCatalogChange();
}

void Rollbacks::OnCatalogChange() {
  if (journal_) journal_->OnCatalogChange();
  if (Awaited().empty()) {
    watching_ = {};
    return;
  }
  if (journal_ && !planning_.running()) planning_.Run(PlanWhileAwaited());
  if (!watching_.running()) watching_.Run(WatchForPlan());
}

void Rollbacks::Disconnect() {
  if (journal_) journal_->Disconnect();
}

void Rollbacks::NotePlannerAtWork() { give_up_at_ = scope_.Now() + kBusyPlannerWait; }

std::vector<TopicRecord> Rollbacks::Awaited() const {
  std::vector<TopicRecord> topics;
  for (const auto& [name, topic] : mirror_.engine.catalog().topics()) {
    if (topic.rollback.stage == Stage::kAwaited && topic.mirror == mirror_.name)
      topics.push_back(topic);
  }
  return topics;
}

Task<> Rollbacks::PlanWhileAwaited() {
  for (std::vector<TopicRecord> topics; !(topics = Awaited()).empty();) {
    Result<TopicPlans> plans = co_await Plan(topics, /*dry_run=*/false);
    absl::Status status = plans.status();
    if (plans.ok()) status = co_await Store(topics, *std::move(plans));
    if (status.ok()) continue;
    if (!IsRetriable(status) && !IsOutcomeUnknown(status)) {
      const std::string why = absl::StrCat("the rollback could not be planned: ", status.message());
      (co_await Store(topics, NoPlans(topics, why))).IgnoreError();
    }
    CO_TRY(scope_.Sleep(kPlanPause));
  }
  co_return absl::OkStatus();
}

// Only an engine that has a partition waiting is in a hurry.
Task<> Rollbacks::WatchForPlan() {
  give_up_at_ = scope_.Now() + kPlannerWait;
  for (;;) {
    CO_TRY(scope_.Sleep(std::max(give_up_at_ - scope_.Now(), absl::Seconds(1))));
    if (scope_.Now() < give_up_at_ || mirror_.plan_waiters.empty()) continue;
    const std::vector<TopicRecord> topics = Awaited();
    if (IsPromised(mirror_, topics)) continue;
    (co_await Store(topics, NoPlans(topics, kJournalHasNoLeader))).IgnoreError();
  }
}

void Rollbacks::DryRun(std::vector<std::string> topics, Callback<TopicPlans> done) {
  std::vector<TopicRecord> records;
  for (const std::string& name : topics) {
    if (Runs(mirror_.engine.catalog(), mirror_.name, name)) {
      records.push_back(*TopicNamed(mirror_.engine.catalog(), name));
    }
  }
  dry_run_.Run(AnswerDryRun(std::move(records), std::move(done)));
}

Task<> Rollbacks::AnswerDryRun(std::vector<TopicRecord> topics, Callback<TopicPlans> done) {
  Result<TopicPlans> plans = RetriableError("the dry run was interrupted");
  const absl::Cleanup even_if_cancelled = [&] { std::move(done)(std::move(plans)); };
  plans = co_await Plan(std::move(topics), /*dry_run=*/true);
  co_return absl::OkStatus();
}

Task<TopicPlans> Rollbacks::Plan(std::vector<TopicRecord> topics, bool dry_run) {
  for (const Instant limit = scope_.Now() + kJournalLoadWait; journal_->known() == nullptr;) {
    if (scope_.Now() >= limit && !IsPromised(mirror_, topics))
      co_return NoPlans(topics, journal_->Status()->error + "; nothing can be taken back");
    CO_TRY(scope_.Sleep(kPlanPause));
  }
  const bool waits = ConfirmsCoordinators(mirror_);
  const auto others = std::ranges::stable_partition(topics, [&](const TopicRecord& topic) {
    return dry_run ? waits && topic.synchronous : topic.rollback.synchronous;
  });
  std::vector<TopicRecord> rest(others.begin(), others.end());
  topics.erase(others.begin(), others.end());
  TopicPlans plans = PlanFinish(mirror_, topics, journal_->outlooks().All());
  if (journal_->outlooks().damaged()) {
    for (auto& [name, plan] : plans)
      plan.doubts = {"the journal is damaged, so a commit that returned may have been aborted"};
  }
  if (rest.empty()) co_return plans;
  CO_ASSIGN(TopicPlans rollbacks, PlanRollback(std::move(rest), dry_run));
  plans.merge(rollbacks);
  co_return plans;
}

Task<TopicPlans> Rollbacks::PlanRollback(std::vector<TopicRecord> topics, bool dry_run) {
  const SourceTransactions& known = *journal_->known();
  if (!known.has_begun()) {
    co_return NoPlans(topics, "the mirror has yet to read the source's __transaction_state");
  }
  std::set<std::string> involved = known.Written();
  involved.merge(known.Read());
  TopicPlans plans;
  std::set<std::string> stopped;
  for (const TopicRecord& topic : topics) {
    stopped.insert(topic.name);
    if (topic.transactional) involved.insert(topic.name);
    plans[topic.name].involved = involved.contains(topic.name);
  }
  wire::ReadRunsRequest request{.mirror_name = mirror_.name,
                                .dry_run = dry_run,
                                .since_ms = known.RememberedSinceMs(mirror_)};
  CO_ASSIGN(Hearing hearing,
            Hear(mirror_, scope_, own_, std::move(request), topics, std::move(involved)));
  if (!mirror_.follows_transactions()) co_return NoPlans(topics, "rollbacks have been turned off");
  LeaveOutSynchronous(topics, hearing, stopped);
  const Case facts = BuildCase(mirror_, known, stopped, hearing);
  Decide(mirror_, facts, hearing, plans);
  co_return plans;
}

Task<> Rollbacks::Store(std::vector<TopicRecord> topics, TopicPlans plans) {
  const CatalogPlan change = [&] { return ChangeFor(mirror_.engine.catalog(), topics, plans); };
  co_return co_await UpdateCatalog(mirror_.engine, scope_, change, IfEmpty::kSkip);
}

}  // namespace kmirror::internal
