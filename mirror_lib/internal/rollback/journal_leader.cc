#include "kmirror/internal/rollback/journal_leader.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/sync/catalog_update.h"

namespace kmirror::internal {
namespace {

constexpr absl::Duration kJournalTick = absl::Milliseconds(250);
// Snapshots of a source that pauses again and again keep to these.
constexpr absl::Duration kSnapshotPauseMin = absl::Seconds(1);
constexpr int64_t kSnapshotBytesPerSecond = 256 << 10;

size_t CountListings(const SourceTransactions& known) {
  size_t count = 0;
  for (const auto& [id, followed] : known.logs)
    count += followed.log.transactions().listings().size();
  return count;
}

}  // namespace

JournalLeader::JournalLeader(MirrorContext& mirror, Leadership leadership, int64_t nonce)
    : mirror_(mirror),
      leadership_(std::move(leadership)),
      nonce_(nonce),
      scope_(mirror.host().executor) {
  load_.Run(Load());
}

Task<> JournalLeader::Load() {
  Result<JournalLog::Contents> stored = co_await log_.Load();
  while (!stored.ok() && !IsCorrupt(stored.status())) {
    error_ = absl::StrCat("cannot read ", state::kJournalTopic, ": ", stored.status().message());
    CO_TRY(scope_.Sleep(kJournalTick));
    stored = co_await log_.Load();
  }
  error_.clear();
  outlooks_.Restore(stored.ok() ? *stored : JournalLog::Contents{.damaged = true});
  if (stored.ok() && stored->snapshot) {
    // Without it, the source's logs are read from their beginning.
    auto restored = SourceTransactions::Restore(*stored->snapshot, mirror_);
    if (restored.ok()) known_ = *std::move(restored);
  }
  loaded_ = true;
  snapshot_at_ = scope_.Now();
  OnCatalogChange();
  co_return absl::OkStatus();
}

void JournalLeader::OnCatalogChange() {
  if (!loaded_) return;
  if (!mirror_.follows_transactions() ||
      !HasTopic(mirror_.engine.catalog(), mirror_.name, state::DesiredState::kMirroring)) {
    return Disconnect();
  }
  const bool confirms = ConfirmsCoordinators(mirror_);
  if (known_.LacksAnyOf(mirror_) || (follower_ && follower_->hurries() != confirms)) Disconnect();
  listings_marked_.reset();
  std::function<void()> on_reply;
  if (confirms) on_reply = [this] { outlooks_.Wake(); };
  if (!follower_) follower_ = std::make_unique<Follower>(mirror_, known_, std::move(on_reply));
  // The claim may be new, or a topic whose groups the outlooks lack.
  outlooks_.Withdraw();
  if (confirms) outlooks_.Wake();
  if (!keep_.running()) keep_.Run(Keep());
}

void JournalLeader::Disconnect() {
  outlooks_.Withdraw();
  if (follower_) last_news_ = std::max(last_news_, follower_->last_news());
  follower_.reset();
}

Task<> JournalLeader::Keep() {
  while (follower_ || last_news_ >= snapshot_at_) {
    CO_TRY(scope_.Sleep(kJournalTick));
    if (follower_) last_news_ = std::max(last_news_, follower_->last_news());
    const int64_t since_ms = known_.RememberedSinceMs(mirror_);
    for (auto& [id, followed] : known_.logs) followed.log.ForgetBefore(since_ms);
    if (IsSnapshotDue()) {
      const absl::Status stored = co_await TakeSnapshot();
      error_ = stored.ok()
                   ? ""
                   : absl::StrCat("cannot write ", state::kJournalTopic, ": ", stored.message());
      listings_marked_.reset();
    }
    if (listings_marked_ != CountListings(known_)) (co_await MarkTopics()).IgnoreError();
  }
  co_return absl::OkStatus();
}

bool JournalLeader::IsSnapshotDue() const {
  const Instant now = scope_.Now();
  const MirrorConfig& config = mirror_.config();
  const absl::Duration pause =
      std::max(kSnapshotPauseMin, absl::Seconds(snapshot_bytes_) / kSnapshotBytesPerSecond);
  const bool rested = now >= snapshot_at_ + pause;
  if (last_news_ < snapshot_at_ || now < last_news_ + kJournalTick) {
    return known_.heard > snapshot_at_ && rested && now >= snapshot_at_ + config.rollback_max / 4;
  }
  const bool lost = !follower_ || !follower_->trouble().empty() ||
                    now > known_.heard + config.fetch_wait_max + kJournalTick;
  return rested ||
         (lost && now >= snapshot_at_ + kJournalTick && known_.heard < now - kJournalTick);
}

Task<> JournalLeader::TakeSnapshot() {
  snapshot_at_ = scope_.Now();
  absl::StatusOr<absl::Cord> snapshot = known_.Snapshot(mirror_);
  snapshot_bytes_ = snapshot.ok() ? snapshot->size() : kSnapshotBytesMax;
  if (!snapshot.ok()) co_return snapshot.status();
  const absl::Status stored =
      co_await log_.Store(*std::move(snapshot), [this] { return outlooks_.Save(); });
  // So that it is tried again.
  if (!stored.ok()) last_news_ = scope_.Now();
  co_return stored;
}

Task<> JournalLeader::MarkTopics() {
  listings_marked_ = CountListings(known_);
  const CatalogPlan plan = [this] { return PlanMarks(); };
  co_return co_await UpdateCatalog(mirror_.engine, scope_, plan, IfEmpty::kSkip);
}

Task<state::CatalogChange> JournalLeader::PlanMarks() {
  state::CatalogChange change;
  const std::set<std::string> written = known_.Written();
  std::set<std::string> touched = known_.Read();
  touched.insert(written.begin(), written.end());
  const state::Catalog& catalog = mirror_.engine.catalog();
  for (const std::string& name : touched) {
    if (!Runs(catalog, mirror_.name, name)) continue;
    state::TopicRecord topic = *TopicNamed(catalog, name);
    topic.transactional = true;
    topic.has_markers = topic.has_markers || written.contains(name);
    if (topic != *TopicNamed(catalog, name)) change.topics.push_back(std::move(topic));
  }
  co_return change;
}

std::optional<SyncStatus> JournalLeader::Status() const {
  if (loaded_ && !follower_) return std::nullopt;
  SyncStatus status{.step = kTransactionsStep, .error = error_};
  if (follower_ && follower_->hurries() && !outlooks_.error().empty())
    status.error = outlooks_.error();
  if (follower_ && !follower_->trouble().empty()) status.error = follower_->trouble();
  Instant oldest = known_.heard;
  for (const auto& [id, followed] : known_.logs) {
    oldest = std::min(oldest, followed.level_at);
    if (followed.error.empty()) continue;
    status.error = absl::StrCat("a stop may tear transactions, since the source's ", id.ToString(),
                                " cannot be read: ", followed.error);
  }
  if (oldest != Instant()) status.last_success = mirror_.WallTime(oldest);
  return status;
}

}  // namespace kmirror::internal
