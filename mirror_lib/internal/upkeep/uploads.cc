#include "kmirror/internal/upkeep/uploads.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace kmirror::internal {
namespace {

constexpr absl::Duration kPausedRoundPause = absl::Milliseconds(100);
constexpr absl::Duration kRoundPauseMax = absl::Seconds(5);
// A source that refuses to give a topic's settings must not keep it from being copied.
constexpr absl::Duration kSettingsWaitMax = absl::Seconds(5);
constexpr absl::Duration kStuckAfter = absl::Minutes(1);
constexpr int64_t kStepBytesMin = 16 << 10;
constexpr int64_t kStepBytesMax = 64 << 20;
constexpr int64_t kRoomBytesMax = int64_t{1} << 50;
// A lag of less than this part of the local offsets is copied whether or not there is room.
constexpr int64_t kSmallLagFraction = 8;

absl::Duration RoundPause(const Partition& partition) {
  return std::min(partition.mirror().sync_interval(), kRoundPauseMax);
}

bool MirrorsAMirror(const Partition& partition) { return partition.record().upstream.size() > 1; }

// A start and another stop may follow at once, and that one may go back beyond this one.
absl::Duration TimeInReachOfRollback(const Partition& partition) {
  const absl::Duration memory = partition.CleanupDelay();
  const absl::Duration age =
      partition.mirror().WallTime() - absl::FromUnixMillis(partition.record().in_touch_ms);
  return std::min(memory - age, memory);
}

// Gives whether the limit is lifted.
Task<bool> LimitUploadsToStop(Partition& partition) {
  LocalLog& log = partition.log();
  const Offset stop = partition.record().stop_report.end;
  if (log.tiered_storage() && stop.known()) {
    CO_TRY(log.AllowUploads(stop));
    CO_TRY(log.RefreshStart());
    const bool can_go_back = std::max(log.start(), log.tier().cut_floor) <= stop;
    if (can_go_back && !log.tier().upload_held) co_return false;
  }
  CO_TRY(log.AllowUploads(kNoUploadLimit));
  co_return true;
}

}  // namespace

Uploads::Uploads(Partition& partition, Feed& feed)
    : partition_(partition), feed_(feed), freed_at_(partition.mirror().Now()) {
  if (!partition.capabilities().tiers_logs) return;
  Partition::Progress& progress = partition.progress();
  progress.recent.uploads.Begin(
      !partition.log().empty() &&
      (partition.CleanupDelay() > absl::ZeroDuration() || MirrorsAMirror(partition)));
  if (!progress.settings_awaited_since) progress.settings_awaited_since = freed_at_;
  last_end_ = partition.log().end();
  // The settings may have tiered a new topic since its log was described.
  awaits_settings_ = partition.log().empty();
  lacked_settings_ = partition.topic().settings_unknown;
  Pace(progress.copied_bytes);
}

bool Uploads::AwaitsSettings() const {
  const state::TopicRecord& topic = partition_.topic();
  return topic.settings_unknown && !topic.synchronous && partition_.log().empty() &&
         partition_.mirror().Now() <
             *partition_.progress().settings_awaited_since + kSettingsWaitMax;
}

void Uploads::RunIfDue() {
  const LocalLog& log = partition_.log();
  const bool needs_room = feed_.at_limit() && !paused_;
  if (work_.running() && !(resting_ && needs_room)) return;
  const bool got_settings = lacked_settings_ && !partition_.topic().settings_unknown;
  if (feed_.at_limit() || got_settings || (log.tiered_storage() && granted_ < log.end())) {
    work_.Run(Work());
  }
}

Task<> Uploads::Work() {
  LocalLog& log = partition_.log();
  for (;;) {
    resting_ = false;
    const Offset local_start = log.local_start();
    const bool awaits_settings = AwaitsSettings();
    const bool lacks_settings = partition_.topic().settings_unknown;
    const bool was_tiered = log.tiered_storage();
    absl::Status granted = absl::OkStatus();
    if (was_tiered) granted = co_await Grant();
    // Calls take effect in order, so the description has these bytes, and no later ones.
    const int64_t copied_bytes = partition_.progress().copied_bytes;
    absl::Status status = absl::OkStatus();
    if (!awaits_settings) status = co_await log.RefreshStart();
    if (status.ok()) {
      if (log.local_start() > local_start || !paused_) freed_at_ = partition_.mirror().Now();
      awaits_settings_ = awaits_settings;
      lacked_settings_ = lacks_settings;
      Pace(copied_bytes);
    }
    status.Update(granted);
    if (IsFenced(status)) feed_.End(status);
    setback_ = std::string(status.message());
    const bool needs_room = status.ok() && feed_.at_limit() && !paused_;
    if ((needs_room || log.tiered_storage() != was_tiered) && !feed_.ended()) continue;
    const bool busy = granted_ < log.end() || log.tier().draining || !log.tier().trouble.empty();
    if (!feed_.at_limit() && !(log.tiered_storage() && busy)) co_return status;
    resting_ = true;
    CO_TRY(partition_.scope().Sleep(feed_.at_limit() ? kPausedRoundPause : RoundPause(partition_)));
  }
}

Task<> Uploads::Grant() {
  LocalLog& log = partition_.log();
  // First, so that a transaction which ends meanwhile has shown its marker.
  Offset stable_end = log.committed_end();
  if (partition_.capabilities().transactional_batches) {
    CO_ASSIGN(const auto open, log.OpenTransactions());
    oldest_open_.reset();
    if (!open.empty()) {
      oldest_open_ = std::ranges::min(open, {}, &txn::OpenTransaction::first_offset);
      stable_end = std::min(stable_end, oldest_open_->first_offset);
    }
  }
  const MirrorContext& mirror = partition_.mirror();
  const Offset end = partition_.progress().recent.uploads.Release(
      stable_end, {mirror.Now(), mirror.WallTime(), LastHeard()},
      mirror.config().rollback_memory());
  if (end == granted_) co_return absl::OkStatus();
  granted_ = kNoOffset;
  CO_TRY(log.AllowUploads(end));
  granted_ = end;
  co_return absl::OkStatus();
}

// A mirror goes on answering when its own source is lost, and rolls back whenever it is stopped.
// Only newer batches show that it has moved on.
Instant Uploads::LastHeard() {
  const Instant previous = std::exchange(last_round_, partition_.mirror().Now());
  if (std::exchange(last_end_, partition_.log().end()) < last_end_) grown_since_ = previous;
  return MirrorsAMirror(partition_) ? grown_since_ : feed_.last_fetch().value_or(Instant());
}

// A feed that has had no reply may be.
bool Uploads::IsFarBehind() const {
  const LocalLog& log = partition_.log();
  const int64_t lag = partition_.progress().source_end - feed_.position().end;
  return !partition_.topic().synchronous &&
         (!feed_.healthy() || lag > (log.end() - log.local_start()) / kSmallLagFraction);
}

// The host's description counts `copied_bytes`.
void Uploads::Pace(int64_t copied_bytes) {
  const TierDescription& tier = partition_.log().tier();
  const bool bounded = tier.room_bytes < kRoomBytesMax && IsFarBehind();
  paused_ =
      awaits_settings_ || (bounded && tier.room_bytes <= 0 && tier.draining && feed_.healthy());
  if (paused_) return feed_.LimitCopiedBytes(0);
  if (!bounded) return feed_.LimitCopiedBytes(std::nullopt);
  // Without room it goes on in steps, until that gives the host something to upload.
  overdraft_bytes_ =
      tier.room_bytes > 0 ? 0 : std::clamp(2 * overdraft_bytes_, kStepBytesMin, kStepBytesMax);
  feed_.LimitCopiedBytes(copied_bytes +
                         std::max({tier.room_bytes, overdraft_bytes_, kStepBytesMin}));
}

std::string Uploads::Obstacle() const {
  const TierDescription& tier = partition_.log().tier();
  if (!setback_.empty() && (feed_.at_limit() || partition_.log().tiered_storage())) {
    return absl::StrCat("its uploads cannot be released: ", setback_);
  }
  if (awaits_settings_) return AwaitsSettings() ? "the topic's settings have yet to be copied" : "";
  if (!tier.trouble.empty()) {
    return absl::StrCat(paused_ ? "its local disk has no room, and " : "",
                        "uploads to the remote tier fail: ", tier.trouble);
  }
  if (paused_) {
    const absl::Duration idle = absl::Floor(partition_.mirror().Now() - freed_at_, kStuckAfter);
    return absl::StrCat("its local disk has no room until the remote tier catches up",
                        idle < kStuckAfter ? "" : ", which has taken nothing for ",
                        idle < kStuckAfter ? "" : absl::FormatDuration(idle));
  }
  if (tier.room_bytes > 0 || tier.draining) return "";
  const char* grows = "it is growing beyond its local retention: ";
  if (oldest_open_ && oldest_open_->first_offset == granted_) {
    return absl::StrCat(grows, "producer ", oldest_open_->producer_id.value(),
                        " has a transaction open since offset ", granted_.value());
  }
  if (overdraft_bytes_ == 0 || !IsFarBehind()) return "";
  return absl::StrCat(grows, tier.upload_held ? "a stop may still take its transactions back"
                                              : "its active segment cannot be uploaded");
}

Task<> ReleaseUploadsAfterStop(Partition& partition) {
  const absl::Duration hold = TimeInReachOfRollback(partition);
  if (partition.log().tiered_storage() && hold > absl::ZeroDuration()) {
    CO_TRY(partition.scope().Sleep(hold));
  }
  for (;;) {
    const Result<bool> lifted = co_await LimitUploadsToStop(partition);
    if (lifted.value_or(false) || IsFenced(lifted.status())) co_return lifted.status();
    CO_TRY(partition.scope().Sleep(RoundPause(partition)));
  }
}

}  // namespace kmirror::internal
