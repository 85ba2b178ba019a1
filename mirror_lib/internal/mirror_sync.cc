#include "kmirror/internal/mirror_sync.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/catalog_update.h"

namespace kmirror::internal {
namespace {

// After a failure that may pass, if the interval is longer.
constexpr absl::Duration kEarlyRetry = absl::Seconds(10);

// After a failover the source is often gone, and that is no error.
bool HasEnded(const state::Catalog& catalog, const std::string& name) {
  const state::MirrorRecord* mirror = catalog.FindMirror(name);
  if (mirror == nullptr) return true;
  const std::vector<state::TopicRecord> topics = TopicsOf(catalog, name);
  return mirror->discovery_patterns.empty() && !topics.empty() &&
         std::ranges::all_of(topics, [](const state::TopicRecord& topic) {
           return topic.desired == state::DesiredState::kStopped;
         });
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
  if (cycle_.running()) {
    run_again_ = true;
  } else {
    RunAfter(absl::ZeroDuration());
  }
}

std::vector<SyncStatus> MirrorSync::Status() const {
  std::vector<SyncStatus> steps;
  if (HasEnded(context_.catalog(), mirror_)) return steps;
  for (const char* step : {"topics", "configs", "acls"}) {
    if (const auto found = steps_.find(step); found != steps_.end()) steps.push_back(found->second);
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
  run_again_ = retry_early_ = false;
  SyncCycle cycle(context_, scope_, mirror_, source_);
  if (const absl::Status status = co_await cycle.ProtectStoppedTopics(); !status.ok()) {
    Report("configs", Event::kConfigSyncFailed, status);
  }
  if (HasEnded(context_.catalog(), mirror_)) {
    steps_.clear();
  } else {
    CO_TRY(RunCycle(cycle));
  }
  absl::Duration interval = context_.options().metadata_refresh_interval;
  if (retry_early_) interval = std::min(interval, kEarlyRetry);
  // From start to start, but a slow cycle still leaves a pause, and the clock may have been set.
  const absl::Duration rest = std::clamp(began + interval - scope_.Now(), interval / 10, interval);
  RunAfter(run_again_ ? absl::ZeroDuration() : rest);
  co_return absl::OkStatus();
}

// Always gives OK: each step's outcome goes to its status.
Task<> MirrorSync::RunCycle(SyncCycle& cycle) {
  if (const absl::Status source = co_await cycle.ReadSource(); !source.ok()) {
    Report("topics", Event::kTopicSyncFailed, source);
    co_return absl::OkStatus();
  }
  const absl::Status topics = co_await cycle.SyncTopics();
  Report("topics", Event::kTopicSyncFailed, topics);
  const absl::Status configs = co_await cycle.SyncConfigs();
  Report("configs", Event::kConfigSyncFailed, configs);
  const absl::Status acls = co_await cycle.SyncAcls();
  Report("acls", Event::kAclSyncFailed, acls);
  co_return absl::OkStatus();
}

void MirrorSync::Report(const std::string& step, Event failure, const absl::Status& status) {
  if (IsUnsupported(status) && failure != Event::kTopicSyncFailed) {
    steps_.erase(step);
    return;
  }
  SyncStatus& known = steps_[step];
  known.step = step;
  if (status.ok()) {
    known.last_success = scope_.WallTime();
    known.error.clear();
    return;
  }
  retry_early_ |= IsRetriable(status) || IsOutcomeUnknown(status);
  context_.observer().Count(mirror_, failure, 1);
  const std::string error =
      status.message().empty() ? status.ToString() : std::string(status.message());
  if (std::exchange(known.error, error) != error) {
    context_.observer().Log(Severity::kWarning,
                            absl::StrCat("mirror ", mirror_, ": cannot sync ", step, ": ", error));
  }
}

}  // namespace kmirror::internal
