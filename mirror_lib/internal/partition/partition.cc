#include "kmirror/internal/partition/partition.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kmirror/internal/context/terminal_error.h"

namespace kmirror::internal {
namespace {

using state::PartitionRecord;
using state::PartitionState;
using state::Trigger;

// How soon the status names a replica that is awaited.
constexpr absl::Duration kReplicaWait = absl::Seconds(1);
// How long a bump that the host has accepted may take to arrive before it is asked for again.
constexpr absl::Duration kBumpWait = absl::Seconds(5);
constexpr absl::Duration kWritePause = absl::Milliseconds(20);

Task<> IllegalMove(PartitionState from) {
  co_return absl::InternalError(absl::StrCat("an illegal move from ", Name(from)));
}

}  // namespace

std::string MustCatchUp(const std::vector<BrokerId>& replicas) {
  const auto print = [](std::string* out, BrokerId id) { absl::StrAppend(out, id.value()); };
  return absl::StrCat(replicas.size() == 1 ? "replica " : "replicas ",
                      absl::StrJoin(replicas, ", ", print), " must catch up");
}

Partition::Partition(MirrorContext& mirror, Leadership leadership)
    : mirror_(mirror),
      scope_(mirror.host().executor),
      leadership_(std::move(leadership)),
      log_(mirror.host(), scope_, leadership_, record_.source_epochs),
      source_(mirror, leadership_),
      groups_(mirror.config().naming.local_prefix.size()) {}

const state::CopyFrom* Partition::from() const {
  const state::TopicRecord* topic =
      mirror_.engine.catalog().FindTopic(leadership_.partition.topic, leadership_.topic_id);
  return topic != nullptr ? topic->FromOf(leadership_.partition.partition) : nullptr;
}

Offset Partition::beginning() const { return record_.beginning.OffsetFor(from()); }

state::PartitionKey Partition::key() const {
  return {mirror_.name, leadership_.topic_id, leadership_.partition.partition};
}

Task<> Partition::Load() {
  auto loading = mirror_.host_calls.Load(key());
  Result<PartitionRecord> stored = co_await loading;
  co_return stored.ok() ? Adopt(*stored) : stored.status();
}

absl::Status Partition::Adopt(PartitionRecord& stored) {
  const state::Catalog& catalog = mirror_.engine.catalog();
  if (stored.catalog_version > catalog.version()) {
    return RetriableError("this broker has yet to learn of the latest change to the mirrors");
  }
  if (catalog.IsObsolete(key(), stored)) {
    stored = {.leader_epoch = stored.leader_epoch, .state_epoch = stored.state_epoch};
  }
  if (stored.leader_epoch > written_epoch_) {
    // Another leader has been at work, and may have cut the log.
    groups_.Discard();
    source_.ForgetEpoch();
    progress_ = {.writable = progress_.writable, .waiting_for = progress_.waiting_for};
  }
  // Release 1.0.0 notes no level, but each write of its record says when it had last fetched.
  if (stored.compaction == epoch::CompactionEvidence() && stored.aligned && !stored.suspect &&
      stored.in_touch_ms > 0 && topic().delete_retention_ms) {
    stored.compaction.level = {stored.in_touch_ms, stored.source_end, stored.source_epoch};
  }
  source_.NoteEpoch(stored.source_epoch);
  source_.NoteBegunAt(stored.source_begun_at);
  SetRecord(std::move(stored));
  return absl::OkStatus();
}

void Partition::SetRecord(PartitionRecord next) {
  const int64_t level_ms = next.compaction.level.time_ms;
  if (level_ms != record_.compaction.level.time_ms) {
    // A level from the future shows that some clock is wrong, and so is of no known age.
    const absl::Duration age = mirror_.WallTime() - absl::FromUnixMillis(level_ms);
    level_noted_ = age < absl::ZeroDuration() ? Instant() : mirror_.Now() - age;
  }
  record_ = std::move(next);
  source_.LeaveOutBelow(beginning());
}

Task<> Partition::LoadAsStarted() {
  CO_TRY(Load());
  source_.ForgetEpoch();
  record_.state = PartitionState::kStopped;
  record_ = *state::Advance(record_, Trigger::kStart);
  co_return absl::OkStatus();
}

Task<> Partition::LoadToClaim() {
  CO_TRY(Load());
  if (record_.leader_epoch > leadership_.epoch && capabilities().keeps_epochs) {
    // Either we are deposed, and this is refused, or the local topic was made anew with its old id.
    CO_TRY(mirror_.host_calls.RaiseEpoch(leadership_, record_.leader_epoch));
  }
  co_return absl::OkStatus();
}

Task<> Partition::WriteBack() {
  PartitionRecord next = record_;
  if (record_.state == PartitionState::kFailed &&
      topic().recover_version > record_.catalog_version) {
    next.retry_attempt = 0;
    return Advance(Trigger::kRetry, std::move(next));
  }
  return Store(std::move(next));
}

Offset Partition::CopyableEnd(const PartitionRecord& stored) const {
  const Offset probed = source_.probed_high_watermark();
  // A source can be lost after it has been probed, and before it has answered a fetch.
  if (probed > progress_.source_end) return probed;
  return progress_.copyable_end.known() ? progress_.copyable_end : stored.source_end;
}

Task<> Partition::Store(PartitionRecord&& next) {
  next.leader_epoch = written_epoch_ = leadership_.epoch;
  next.state_epoch = record_.state_epoch + 1;
  next.catalog_version = mirror_.engine.catalog().version();
  next.source_epoch = source_.highest_epoch();
  next.source_end = CopyableEnd(next);
  next.source_begun_at = source_.begun_at();
  if (progress_.last_fetch) {
    next.in_touch_ms = absl::ToUnixMillis(mirror_.WallTime(*progress_.last_fetch));
  }
  next.synced_groups = groups_.Synced(next.synced_groups);
  if (groups_.stored_as_of()) next.groups_read_ms = absl::ToUnixMillis(*GroupsReadAt());
  return Write(std::move(next));
}

std::optional<absl::Time> Partition::GroupsReadAt() const {
  if (const std::optional<Instant> own = groups_.stored_as_of()) return mirror_.WallTime(*own);
  if (record_.groups_read_ms == 0) return std::nullopt;
  return absl::FromUnixMillis(record_.groups_read_ms);
}

Task<> Partition::Amend(std::function<void(PartitionRecord&)> edit) {
  while (writing_) {
    CO_TRY(scope_.Sleep(kWritePause));
  }
  PartitionRecord next = record_;
  edit(next);
  if (next == record_) co_return absl::OkStatus();
  co_return co_await Store(std::move(next));
}

Task<> Partition::Write(PartitionRecord next) {
  writing_ = true;
  const absl::Cleanup even_if_cancelled = [this] { writing_ = false; };
  auto storing = mirror_.host_calls.Store(key(), next);
  const absl::Status stored = co_await storing;
  write_failed_ = !stored.ok();
  if (write_failed_) co_return stored;
  const PartitionState from = record_.state;
  SetRecord(std::move(next));
  if (from != record_.state) ReportMove(from);
  co_return absl::OkStatus();
}

void Partition::ReportMove(PartitionState from) {
  progress_.waiting_for.clear();
  if (record_.state == PartitionState::kFailed) {
    Log(Severity::kError, absl::StrCat(Name(from), " -> FAILED: ", record_.error));
  } else {
    Log(Severity::kInfo, absl::StrCat(Name(from), " -> ", Name(record_.state)));
  }
  mirror_.engine.observer().OnTransition(mirror_.name, leadership_.partition, from, record_.state);
}

Task<> Partition::Advance(Trigger trigger, PartitionRecord&& next) {
  if (trigger == Trigger::kStart) {
    source_.ForgetEpoch();
    progress_ = {.last_fetch = progress_.last_fetch};
  }
  next.leader_epoch = leadership_.epoch;
  next.source_epoch = source_.highest_epoch();
  std::optional<PartitionRecord> advanced = state::Advance(std::move(next), trigger);
  if (!advanced) return IllegalMove(record_.state);
  return Store(*std::move(advanced));
}

absl::Status Partition::CheckCanTruncate(Offset offset) const {
  const std::string need = absl::StrCat("the log must be truncated at offset ", offset.value());
  if (!capabilities().cuts_tails) {
    return TerminalError(absl::StrCat(need, ", and the destination cannot truncate a log"));
  }
  if (const Offset floor = log_.tier().cut_floor; offset < floor) {
    return TerminalError(absl::StrCat(
        need, ", but the offsets below ", floor.value(),
        " are in the remote tier, and tiered storage cannot be truncated. Every record is still "
        "there. Stop the topic, consume what you need of it from offset ",
        offset.value(), " on, delete it, and start it again for a new copy"));
  }
  if (mirror_.config().preserve_tail && !capabilities().preserves_tails) {
    return TerminalError(absl::StrCat(need,
                                      ", and the destination cannot back up truncated records; ",
                                      "set mirror.preserve.tail=false to discard them"));
  }
  return absl::OkStatus();
}

Task<> Partition::Cut(Offset offset, std::optional<Offset> preserve_from,
                      std::vector<ProducerId> kept) {
  const int64_t count = log_.end() - offset;
  CO_TRY(log_.Cut(offset, preserve_from, std::move(kept)));
  mirror_.Count(Event::kTailCut);
  mirror_.Count(Event::kOffsetsCut, count);
  co_return absl::OkStatus();
}

absl::Duration Partition::CleanupDelay() const {
  const bool touched = topic().transactional || progress_.recent.runs.has_runs() ||
                       progress_.commits.has_seen_transaction();
  return touched && mirror_.follows_transactions() ? mirror_.config().rollback_memory()
                                                   : absl::ZeroDuration();
}

// The new epoch comes as a new leadership, which cancels this and repeats the state's action.
Task<> Partition::RaiseEpochToTarget() {
  if (!capabilities().keeps_epochs || leadership_.epoch >= record_.target_epoch) {
    co_return absl::OkStatus();
  }
  CO_TRY(mirror_.host_calls.RaiseEpoch(leadership_, record_.target_epoch));
  CO_TRY(scope_.Sleep(kBumpWait));
  co_return RetriableError(
      absl::StrCat("the leader epoch has yet to reach ", record_.target_epoch.value()));
}

Task<> Partition::AwaitReplicas(ReplicaSet replicas) {
  for (;;) {
    CO_ASSIGN(const std::vector<BrokerId> awaited, log_.AwaitReplicas(replicas, kReplicaWait));
    if (awaited.empty()) break;
    mirror_.Count(Event::kReplicaAwaited);
    progress_.waiting_for = MustCatchUp(awaited);
  }
  progress_.waiting_for.clear();
  co_return absl::OkStatus();
}

Task<CleanupExtent> Partition::HoldCleanup() {
  if (capabilities().holds_cleanup) co_return co_await log_.HoldCleanup();
  CleanupExtent extent{.start = log_.start()};
  if (log_.empty()) co_return extent;
  CO_ASSIGN(const bool compacted, source_.IsCompactedNow());
  if (compacted || record_.compaction.compacted_here) extent.compacted_end = log_.end();
  co_return extent;
}

Task<> Partition::SetWritable(bool writable) {
  progress_.writable = progress_.writable && writable;
  CO_TRY(log_.SetWritable(writable));
  progress_.writable = writable;
  co_return absl::OkStatus();
}

void Partition::Log(Severity severity, absl::string_view message) const {
  mirror_.engine.observer().Log(
      severity,
      absl::StrCat("mirror ", mirror_.name, ", ", leadership_.partition.ToString(), ": ", message));
}

}  // namespace kmirror::internal
