#include "kmirror/internal/fetch/feed.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "kmirror/internal/alignment/gap_allowance.h"
#include "kmirror/internal/context/terminal_error.h"
#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/bytes.h"

namespace kmirror::internal {
namespace {

using wire::BatchHeader;

// After reading ahead has been futile. However often that is, it wastes a small share of the bytes.
constexpr absl::Duration kReadAheadPause = absl::Minutes(1);
constexpr int64_t kCopiedPerWastedByte = 25;
constexpr absl::Duration kFollowerPause = absl::Minutes(1);

std::string Text(const BatchHeader& batch) {
  return absl::StrCat("the batch at offset ", batch.base_offset.value(), " (epoch ",
                      batch.leader_epoch.value(), ")");
}

// Why the host cannot store `batch` after `end`; null if it can.
const char* Unstorable(const BatchHeader& batch, Offset end, const Capabilities& host) {
  if (batch.legacy() && !host.legacy_batches) return "is in format v0 or v1";
  if (!batch.legacy() && !batch.leader_epoch.known() && !host.epochless_batches) {
    return "has no epoch";
  }
  if ((batch.transactional() || batch.control()) && !host.transactional_batches) {
    return "is transactional or a control batch";
  }
  if (batch.base_offset > end && !batch.hides_base() && !host.offset_gaps) return "follows a gap";
  return nullptr;
}

// A source without epochs serves the one that the producer sent, which is often none. There it
// means nothing, so a host that needs one gets the log's last. The CRC does not cover it.
LeaderEpoch EpochToStore(const BatchHeader& batch, const Partition& partition) {
  const bool as_it_is = batch.leader_epoch.known() || batch.legacy() ||
                        partition.source().ends_epochs() ||
                        partition.capabilities().epochless_batches;
  if (as_it_is) return batch.leader_epoch;
  return std::max(partition.log().epochs().last_epoch(), LeaderEpoch(0));
}

std::string InEpoch(LeaderEpoch epoch, const absl::Cord& batch) {
  std::string bytes(batch);
  wire::StoreBigEndian<int32_t>(bytes.data() + wire::layout::kLeaderEpochAt, epoch.value());
  return bytes;
}

// Gathers the next append from the front of a reply, whose bytes it shares.
class Gathering {
 public:
  explicit Gathering(const absl::Cord& reply) : reply_(reply) {}

  size_t size() const { return head_.size() + run_; }
  // Only while it is empty.
  void Skip(size_t bytes) { begin_ += bytes; }
  void Add(size_t bytes) { run_ += bytes; }

  absl::Cord Peek(size_t bytes) const { return reply_.Subcord(begin_ + run_, bytes); }
  void AddInPlaceOf(size_t bytes, std::string other) {
    head_ = Take();
    head_.Append(std::move(other));
    Skip(bytes);
  }

  absl::Cord Take() {
    absl::Cord taken = reply_.Subcord(begin_, run_);
    begin_ += std::exchange(run_, 0);
    if (!head_.empty()) taken.Prepend(std::exchange(head_, {}));
    return taken;
  }

 private:
  const absl::Cord& reply_;
  // Up to the last batch that is not the reply's own. A run of those follows it.
  absl::Cord head_;
  size_t begin_ = 0;
  size_t run_ = 0;
};

}  // namespace

Feed::Feed(Partition& partition, Fetcher& fetcher, const Clearance& clearance, Listener& listener)
    : partition_(partition),
      fetcher_(&fetcher),
      listener_(listener),
      follower_(clearance.follower),
      scope_(partition.mirror().host().executor),
      lag_(partition, fetcher.replies(), follower_.known()),
      lapses_(partition, fetcher.replies()),
      offset_(partition.log().end()),
      appended_end_(offset_),
      source_start_(partition.source().start()),
      last_epoch_(clearance.last_fetched_epoch),
      cleared_epoch_(clearance.next_epoch),
      gaps_{.allowed_from = follower_.known() ? kNoOffset : GapsAllowedFrom(partition)},
      restorer_(clearance.open_transactions) {
  fetcher_->Update(*this, false);
}

Feed::~Feed() {
  if (!ended_) Leave();
}

void Feed::End(absl::Status why) {
  if (ended_) return;
  Leave();
  scope_.Post([this, why = std::move(why)] { listener_.OnFeedEnded(why); });
}

void Feed::LeaveFollower(absl::Status why) {
  if (follower_.known()) partition_.progress().leader_only_until = scope_.Now() + kFollowerPause;
  End(std::move(why));
}

void Feed::NoteLeader(const Probe& probe, Instant asked_at) {
  lag_.NoteLeaderEnd(probe.high_watermark, asked_at);
  FollowLogStart(probe.log_start);
  if (!ended_) listener_.OnFeedProgress();
}

void Feed::Leave() {
  lag_.Save(resting_at());
  ended_ = true;
  ahead_.reset();
  fetcher_->Remove(*this);
}

std::optional<Instant> Feed::last_fetch() const {
  return ended_ ? partition_.progress().last_fetch : lag_.last_fetch();
}

std::optional<int64_t> Feed::Lag() const { return ended_ ? std::nullopt : lag_.Lag(resting_at()); }

std::optional<absl::Duration> Feed::TimeLag() const {
  return ended_ ? std::nullopt : lag_.TimeLag(resting_at());
}

bool Feed::full() const { return congested() || (ahead_ && ahead_->Covers(offset_)); }

// An append pins its whole response, other partitions' batches included. A partition whose disk
// hangs must not come to hold the whole budget that way, however little it has in flight itself.
bool Feed::congested() const {
  const EngineOptions& options = partition_.mirror().engine.options();
  const size_t own_max = options.partition_in_flight_bytes_max;
  // A buffer may be a quarter larger than its response.
  const size_t pinned_max = std::max(own_max + own_max / 4, options.memory_budget_bytes / 2);
  return holding_reply_ || in_flight_bytes_ >= own_max || pinned_bytes_ > pinned_max || at_limit();
}

int64_t Feed::room() const {
  constexpr int64_t kAnyFetch = std::numeric_limits<int32_t>::max();
  if (!copied_bytes_max_) return kAnyFetch;
  return std::min(*copied_bytes_max_ - partition_.progress().copied_bytes, kAnyFetch);
}

size_t Feed::RoomAhead() const {
  if (congested()) return 0;
  const size_t own_max = partition_.mirror().engine.options().partition_in_flight_bytes_max;
  return std::min(own_max - in_flight_bytes_, static_cast<size_t>(room()));
}

void Feed::LimitCopiedBytes(std::optional<int64_t> copied_bytes_max) {
  if (ended_) return;
  copied_bytes_max_ = copied_bytes_max;
  LeaveOutOrRejoin();
}

Offset Feed::resting_at() const {
  return in_flight_bytes_ == 0 && !holding_reply_ ? offset_ : kNoOffset;
}

PartitionFetch Feed::NextFetch() const {
  auto max_bytes = static_cast<int32_t>(std::max<int64_t>(room(), 1));
  if (ahead_) max_bytes = std::min(max_bytes, ahead_->AskFrom(offset_));
  return {partition_.source().id(), offset_, last_epoch_, max_bytes};
}

void Feed::OnMoved(Fetcher& fetcher) {
  fetcher_ = &fetcher;
  lag_.NoteMove(fetcher.replies(), resting_at());
  lapses_.NoteMove(fetcher.replies());
}

// After anything that may have changed full(), but not the feed's position.
void Feed::LeaveOutOrRejoin() {
  if (left_out_ != full()) UpdateFetcher();
}

void Feed::UpdateFetcher() {
  const bool was_left_out = std::exchange(left_out_, full());
  if (left_out_) {
    lag_.NoteLeftOut();
  } else if (was_left_out) {
    lag_.NoteRejoin();
    lapses_.NoteRejoin();
  }
  fetcher_->Update(*this, left_out_);
}

void Feed::OnFetchFailed(const absl::Status& status) {
  LeaveFollower(partition_.source().Refused(status));
}

void Feed::OnFetched(const FetchedPartition& fetched, bool checks_divergence,
                     const std::shared_ptr<MemoryBudget::Pin>& pin) {
  if (fetched.error != ErrorCode::kNone) {
    partition_.source().NoteHint(fetched.leader_hint);
    return OnFetchFailed(KafkaError(fetched.error));
  }
  if (fetched.diverging_epoch)
    return LeaveFollower(RetriableError("the source reports a diverging epoch"));
  if (!partition_.source().ends_epochs() && fetched.high_watermark.known() &&
      fetched.high_watermark < offset_ && fetched.batches.empty()) {
    return End(RetriableError("the source's log ends before the local log does"));
  }

  lag_.NoteReply();
  if (!lapses_.Admits(fetched)) return check_.Run(TakeIfSameTopic(fetched, checks_divergence, pin));
  Take(fetched, checks_divergence, pin);
  if (ahead_) TakeReadAhead();
}

bool Feed::MayReadAhead() const {
  const SourceLog& source = partition_.source();
  return fetcher_->replies().checks_topic_id && source.topic_id().known() &&
         source.current_epoch().known() && source.ends_epochs() && batch_bytes_ > 0 &&
         partition_.progress().copied_bytes > no_read_ahead_below_ &&
         offset_ > partition_.progress().copied_from && scope_.Now() >= no_read_ahead_until_;
}

void Feed::ReadAheadOn(absl::FunctionRef<Fetcher*()> lend) {
  if (!ahead_ && MayReadAhead()) {
    const Partition::Progress& progress = partition_.progress();
    const Stride stride(progress.copied_bytes, offset_ - progress.copied_from, batch_bytes_);
    ReadAhead::Listener& listener = *this;
    ahead_ = std::make_unique<ReadAhead>(partition_, stride, listener);
  }
  if (!ahead_) return;
  ahead_->Grow(lend);
  if (!ahead_->ended() || ahead_->futile()) return;
  ahead_.reset();
  LeaveOutOrRejoin();
}

void Feed::TakeReadAhead() {
  while (std::optional<ReadAhead::Reply> reply = ahead_->Take(offset_)) {
    // We may have heard from the source since.
    FetchedPartition& fetched = reply->fetched;
    fetched.high_watermark = std::max(fetched.high_watermark, partition_.progress().source_end);
    fetched.log_start = std::max(fetched.log_start, source_start_);
    Take(fetched, /*checks_divergence=*/false, reply->pin);
    if (ended_) return;
    lag_.NoteReadAhead(reply->came_at);
  }
  ahead_->Launch();
  if (ahead_->ended()) {
    if (ahead_->futile()) {
      no_read_ahead_until_ = scope_.Now() + kReadAheadPause;
      no_read_ahead_below_ = partition_.progress().copied_bytes +
                             kCopiedPerWastedByte * static_cast<int64_t>(ahead_->wasted_bytes());
    }
    ahead_.reset();
  }
  LeaveOutOrRejoin();
}

Task<> Feed::TakeIfSameTopic(FetchedPartition fetched, bool checks_divergence,
                             std::shared_ptr<MemoryBudget::Pin> pin) {
  MemoryBudget& memory = partition_.mirror().memory;
  absl::Cleanup release = [held = memory.Holding<void>(pin, [](const auto&) {})]() mutable {
    std::move(held)(absl::OkStatus());
  };
  holding_reply_ = true;
  ahead_.reset();
  lag_.NoteSourceEnd(fetched, offset_);
  UpdateFetcher();

  const absl::Status same = co_await lapses_.Check(offset_);
  if (!same.ok()) End(same);
  if (ended_) co_return absl::OkStatus();
  holding_reply_ = false;
  Take(fetched, checks_divergence, pin);
  if (!ended_) LeaveOutOrRejoin();
  co_return absl::OkStatus();
}

void Feed::Take(const FetchedPartition& fetched, bool checks_divergence,
                const std::shared_ptr<MemoryBudget::Pin>& pin) {
  const Offset asked = offset_;
  absl::Status status = Copy(fetched, checks_divergence, pin);
  lag_.NoteSourceEnd(fetched, offset_);
  if (!status.ok()) return next_epoch_ ? End(std::move(status)) : LeaveFollower(std::move(status));

  // Each replica has a log start of its own, and the copy follows the leader's.
  if (follower_.known()) {
    follower_end_ = fetched.high_watermark;
  } else {
    FollowLogStart(fetched.log_start);
  }
  if (ended_) return;
  if (offset_ != asked) {
    UpdateFetcher();
  } else if (in_flight_bytes_ == 0) {
    lag_.NoteHealthy();
  }
  listener_.OnFeedProgress();
}

void Feed::FollowLogStart(Offset log_start) {
  const Offset start = partition_.source().StartFor(log_start);
  // A source that is a mirror has copied its log again. Once for each value is enough, should
  // another kind of source give a lower start here than it does when asked.
  if (start.known() && start < source_start_ &&
      std::exchange(partition_.progress().dropped_start, start) != start) {
    return End(RetriableError("the source's log start has dropped"));
  }
  if (start >= source_start_) partition_.progress().dropped_start = kNoOffset;
  source_start_ = std::max(source_start_, start);
}

// Appends the batches up to the first that must not be, and says why that one must not.
absl::Status Feed::Copy(const FetchedPartition& fetched, bool checks_divergence,
                        const std::shared_ptr<MemoryBudget::Pin>& pin) {
  const absl::Cord& batches = fetched.batches;
  const size_t append_bytes_max = partition_.capabilities().append_bytes_max;
  Gathering next(batches);
  const auto flush = [&] {
    const size_t size = std::min(next.size(), batches.size());
    if (size > 0) Append(next.Take(), pin, pin->bytes * size / batches.size());
  };

  absl::Status status;
  wire::BatchScanner scanner(batches, wire::CrcCheck::kVerify);
  const BatchHeader* batch = scanner.Next();
  for (; batch != nullptr && batch->last_offset < offset_; batch = scanner.Next()) {
    next.Skip(batch->size);
    // The source has checked where the reply begins, and what was read ahead has gone on from
    // there.
    checks_divergence = false;
  }
  if (batch != nullptr) batch_bytes_ = batch->size;
  // A reply that begins in our last epoch continues our log, and so does the rest of it.
  bool may_have_diverged = !checks_divergence;
  while (batch != nullptr) {
    BatchHeader stored = *batch;
    stored.leader_epoch = EpochToStore(*batch, partition_);
    status = CheckEpoch(stored, std::exchange(may_have_diverged, false));
    if (status.ok()) status = CheckOffsets(stored, fetched.high_watermark);
    if (status.ok()) status = CheckGap(stored, fetched.high_watermark);
    if (!status.ok()) break;

    std::string restored;
    if (restorer_.IsNeeded(stored)) {
      restored = Restorer::Restore(stored, next.Peek(batch->size));
    } else if (stored.leader_epoch != batch->leader_epoch) {
      restored = InEpoch(stored.leader_epoch, next.Peek(batch->size));
    }
    if (next.size() + stored.size > append_bytes_max) flush();
    partition_.log().NoteBatch(stored);
    Accept(stored);
    if (restored.empty()) {
      next.Add(batch->size);
    } else {
      next.AddInPlaceOf(batch->size, std::move(restored));
    }
    if (batch->resets_producers()) flush();
    next.Add(AcceptRun(scanner, batch, append_bytes_max - std::min(next.size(), append_bytes_max)));
  }
  flush();

  if (!status.ok() || scanner.status().ok()) return status;
  partition_.mirror().Count(Event::kCorruptBatchDropped);
  return partition_.source().Refused(scanner.status());
}

absl::Status Feed::CheckEpoch(const BatchHeader& batch, bool may_have_diverged) {
  const LeaderEpoch epoch = batch.leader_epoch;
  if (!epoch.known()) return CheckNoEpochIsExpected(batch);
  const LeaderEpoch leader_epoch = partition_.source().current_epoch();
  if (leader_epoch.known() && epoch > leader_epoch) {
    return RetriableError(absl::StrCat(Text(batch), " is newer than the source's leader"));
  }
  partition_.source().NoteEpoch(epoch);

  const LeaderEpoch last = partition_.log().epochs().last_epoch();
  if (epoch < last && epoch == cleared_epoch_) {
    return CorruptError(absl::StrCat(Text(batch), " follows one of epoch ", last.value()));
  }
  const bool follows_a_batch = last.known() || offset_ > partition_.log().start();
  const bool unchecked = may_have_diverged && follows_a_batch && epoch != cleared_epoch_;
  const bool storable = partition_.capabilities().keeps_epochs
                            ? epoch <= partition_.leadership().epoch
                            : epoch == partition_.record().source_epochs.EpochAt(
                                           std::max(batch.base_offset, offset_));
  if (storable && (epoch == last || (epoch > last && !unchecked))) return absl::OkStatus();
  next_epoch_ = epoch;
  return RetriableError(absl::StrCat(Text(batch), " begins another epoch"));
}

// A host with epochs of its own would take the batch to be of the one that its record announces.
absl::Status Feed::CheckNoEpochIsExpected(const BatchHeader& batch) {
  const auto& announced = partition_.record().source_epochs.entries();
  if (announced.empty() || announced.back().start < offset_) return absl::OkStatus();
  next_epoch_ = kNoEpoch;
  return RetriableError(absl::StrCat(Text(batch), " is not of the epoch that was expected"));
}

absl::Status Feed::CheckOffsets(const BatchHeader& batch, Offset high_watermark) const {
  // The CRC does not cover the base offset. A broker may serve a little beyond the high watermark
  // that it reports, but that is no reason to believe in a gap.
  if (batch.last_offset > kOffsetMax ||
      (batch.base_offset > offset_ && batch.base_offset >= high_watermark)) {
    return RetriableError(absl::StrCat(Text(batch), " lies beyond the source's high watermark"));
  }
  // Only an empty log can take the whole of a batch that its start lies inside.
  const bool blank = offset_ == partition_.log().start();
  if (batch.base_offset < offset_ && !blank) {
    return RetriableError(absl::StrCat(Text(batch), " overlaps the end of the local log"));
  }
  if (const char* why = Unstorable(batch, offset_, partition_.capabilities())) {
    return TerminalError(
        absl::StrCat(Text(batch), " ", why, ", which the destination cannot store"));
  }
  return absl::OkStatus();
}

absl::Status Feed::CheckGap(const BatchHeader& batch, Offset high_watermark) {
  const bool gap = batch.hides_base() ? partition_.source().compacted()
                                      : batch.base_offset > offset_ || batch.thinned();
  if (!gap) return absl::OkStatus();
  if (!gaps_.allowed_from.known() || gaps_.allowed_from > offset_) {
    if (!follower_.known()) partition_.progress().gap_at = offset_;
    return RetriableError(absl::StrCat("the source has compacted offset ", offset_.value()));
  }
  ++gaps_.count;
  gaps_.horizon = std::max({gaps_.horizon, high_watermark, batch.next_offset()});
  return absl::OkStatus();
}

inline void Feed::Accept(const BatchHeader& batch) {
  partition_.progress().last_timestamp_ms = batch.max_timestamp;
  partition_.progress().commits.See(batch);
  partition_.progress().recent.runs.See(batch);
  partition_.progress().recent.uploads.See(batch);
  restorer_.See(batch);
  offset_ = batch.next_offset();
  last_epoch_ = batch.leader_epoch;
}

// Nearly every batch follows the one before without a gap, in the same epoch, and so passes the
// checks that it did. This accepts up to `bytes_max` of those, and leaves `batch` at the next.
size_t Feed::AcceptRun(wire::BatchScanner& scanner, const BatchHeader*& batch, size_t bytes_max) {
  const Capabilities& host = partition_.capabilities();
  const bool epoch_is_open =
      last_epoch_.known() &&
      (host.keeps_epochs || last_epoch_ == partition_.record().source_epochs.last_epoch());
  size_t bytes = 0;
  while ((batch = scanner.Next()) != nullptr && epoch_is_open) {
    const bool follows = batch->leader_epoch == last_epoch_ && batch->base_offset == offset_ &&
                         batch->last_offset <= kOffsetMax && !batch->thinned();
    const bool plain = !batch->control() && (host.transactional_batches || !batch->transactional());
    if (!follows || !plain || restorer_.IsNeeded(*batch) || bytes + batch->size > bytes_max) break;
    Accept(*batch);
    bytes += batch->size;
  }
  return bytes;
}

void Feed::Append(absl::Cord batches, const std::shared_ptr<MemoryBudget::Pin>& pin,
                  size_t pinned) {
  MirrorContext& mirror = partition_.mirror();
  const size_t bytes = batches.size();
  in_flight_bytes_ += bytes;
  pinned_bytes_ += pinned;
  mirror.Count(Event::kBytesAppended, static_cast<int64_t>(bytes));
  const Offset expected_end = std::exchange(appended_end_, offset_);
  Partition::Progress& progress = partition_.progress();
  if (!progress.copied_from.known()) progress.copied_from = expected_end;
  progress.copied_bytes += static_cast<int64_t>(bytes);
  mirror.host().log_store->Append(
      {partition_.leadership(), expected_end, std::move(batches)},
      mirror.memory.Holding<AppendResult>(
          pin, scope_.WhileAlive([this, bytes, pinned](const Result<AppendResult>& result) {
            OnAppended(bytes, pinned, result);
          })));
}

void Feed::OnAppended(size_t bytes, size_t pinned, const Result<AppendResult>& result) {
  in_flight_bytes_ -= bytes;
  pinned_bytes_ -= pinned;
  if (!result.ok()) return End(result.status());

  partition_.log().NoteAppended(*result);
  lag_.NoteHealthy();
  if (ended_) return;
  if (ahead_) ahead_->Launch();
  LeaveOutOrRejoin();
  listener_.OnFeedProgress();
}

}  // namespace kmirror::internal
