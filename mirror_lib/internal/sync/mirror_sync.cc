#include "kmirror/internal/sync/mirror_sync.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/sync/catalog_update.h"

namespace kmirror::internal {
namespace {

// After a failure that may pass, if the interval is longer.
constexpr absl::Duration kEarlyRetry = absl::Seconds(10);

// After a failover the source is often gone, and that is no error.
bool HasEnded(const state::Catalog& catalog, const std::string& name) {
  const state::MirrorRecord* mirror = catalog.FindMirror(name);
  if (mirror == nullptr) return true;
  if (!mirror->discovery_patterns.empty()) return false;
  bool has_topics = false;
  for (const auto& [topic_name, topic] : catalog.topics()) {
    if (topic.mirror != name) continue;
    if (topic.desired != state::DesiredState::kStopped) return false;
    has_topics = true;
  }
  return has_topics;
}

}  // namespace

MirrorSync::MirrorSync(Context& context, std::string mirror, const MirrorSource& source)
    : context_(context),
      mirror_(std::move(mirror)),
      source_(source),
      scope_(context.host().executor) {
  RunSoon();
}

void MirrorSync::RunSoon() {
  next_whole_ = Instant();
  if (!cycle_.running()) RunAfter(absl::ZeroDuration());
}

std::vector<SyncStatus> MirrorSync::Status() const {
  std::vector<SyncStatus> steps;
  if (HasEnded(context_.catalog(), mirror_)) return steps;
  for (const char* step :
       {"topics", "configs", "group-configs", "acls", "quotas", kTransactionsStep}) {
    const auto found = steps_.find(step);
    if (found == steps_.end()) continue;
    const auto& [status, succeeded] = found->second;
    steps.push_back(status);
    if (succeeded) steps.back().last_success = scope_.WallTime(*succeeded);
  }
  return steps;
}

void MirrorSync::RunAfter(absl::Duration delay) {
  scope_.PostAfter(delay, [this, timer = ++timer_] {
    if (timer == timer_) cycle_.Run(RunAndReschedule());
  });
}

Task<> MirrorSync::RunAndReschedule() {
  const Instant began = scope_.Now();
  const absl::Duration refresh = context_.options().metadata_refresh_interval;
  SyncCycle cycle(context_, scope_, mirror_, source_);
  // The next cycle tries again.
  (co_await cycle.FinishRollbacks()).IgnoreError();
  if (began >= next_whole_) {
    next_whole_ = began + refresh;
    CO_TRY(RunWhole(cycle));
  } else if (!HasEnded(context_.catalog(), mirror_)) {
    CO_ASSIGN(const bool has_source, FollowTopics(cycle));
    if (has_source) {
      CO_TRY(SetUpJournal(cycle, /*whole=*/false));
    }
  }
  // From start to start, but a slow cycle still leaves a pause.
  const absl::Duration interval = std::min(refresh, source_.config.SyncInterval(refresh));
  const absl::Duration rest = std::min(began + interval, next_whole_) - scope_.Now();
  RunAfter(next_whole_ == Instant() ? absl::ZeroDuration() : std::max(rest, interval / 10));
  co_return absl::OkStatus();
}

// Gives whether the source could be read. The outcome goes to the step's status.
Task<bool> MirrorSync::FollowTopics(SyncCycle& cycle) {
  const absl::Status read = co_await cycle.ReadSource();
  absl::Status status = read;
  if (read.ok()) status = co_await cycle.SyncTopics();
  Report("topics", Event::kTopicSyncFailed, status, cycle.SourceWarnings());
  co_return read.ok();
}

// A source hides its logs from a user who may not read them. Once it has said that it has none, its
// list of topics is enough. Always gives OK: only a failure is this step's to report.
Task<> MirrorSync::SetUpJournal(SyncCycle& cycle, bool whole) {
  const bool listed = cycle.source_has_transactions();
  if (!source_.config.RollsBack(context_.host().capabilities) || cycle.HasStopped()) {
    had_transactions_.reset();
    steps_.erase(kTransactionsStep);
  } else if (had_transactions_ != listed ||
             (whole && (listed || steps_.contains(kTransactionsStep)))) {
    const absl::Status status = co_await cycle.SetUpJournal();
    if (status.ok() || absl::IsPermissionDenied(status)) had_transactions_ = listed;
    if (status.ok()) {
      steps_.erase(kTransactionsStep);
    } else if (listed || absl::IsPermissionDenied(status)) {
      Report(kTransactionsStep, Event::kTopicSyncFailed, status);
    }
  }
  co_return absl::OkStatus();
}

// Always gives OK: each step's outcome goes to its status.
Task<> MirrorSync::RunWhole(SyncCycle& cycle) {
  if (const absl::Status status = co_await cycle.ProtectStoppedTopics(); !status.ok()) {
    Report("configs", Event::kConfigSyncFailed, status);
  }
  bool has_source = false;
  if (HasEnded(context_.catalog(), mirror_)) {
    steps_.clear();
  } else {
    CO_ASSIGN(has_source, FollowTopics(cycle));
  }
  if (has_source) {
    CO_TRY(SetUpJournal(cycle, /*whole=*/true));
    const absl::Status configs = co_await cycle.SyncConfigs();
    Report("configs", Event::kConfigSyncFailed, configs, cycle.config_warnings());
    const absl::Status acls = co_await cycle.SyncAcls();
    Report("acls", Event::kAclSyncFailed, acls, cycle.acl_plan().warnings);
    const absl::Status quotas = co_await cycle.SyncQuotas();
    Report("quotas", Event::kConfigSyncFailed, quotas, cycle.quota_warnings());
    const absl::Status groups = co_await cycle.SyncGroupConfigs();
    Report("group-configs", Event::kConfigSyncFailed, groups);
  }
  // The next cycle tries again.
  (co_await cycle.ForgetDeletedTopics(deleted_topics_)).IgnoreError();
  co_return absl::OkStatus();
}

void MirrorSync::Report(const std::string& step, Event failure, const absl::Status& status,
                        std::vector<std::string> warnings) {
  if (IsUnsupported(status) && failure != Event::kTopicSyncFailed) {
    steps_.erase(step);
    return;
  }
  auto& [known, succeeded] = steps_[step];
  known.step = step;
  if (status.ok() || !warnings.empty()) known.warnings = Bounded(std::move(warnings));
  if (status.ok()) {
    succeeded = scope_.Now();
    known.error.clear();
    return;
  }
  if (IsRetriable(status) || IsOutcomeUnknown(status)) {
    next_whole_ = std::min(next_whole_, scope_.Now() + kEarlyRetry);
  }
  context_.observer().Count(mirror_, failure, 1);
  const std::string error =
      status.message().empty() ? status.ToString() : std::string(status.message());
  if (std::exchange(known.error, error) != error) {
    context_.observer().Log(Severity::kWarning,
                            absl::StrCat("mirror ", mirror_, ": cannot sync ", step, ": ", error));
  }
}

}  // namespace kmirror::internal
