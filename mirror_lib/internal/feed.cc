#include "kmirror/internal/feed.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "kmirror/internal/terminal_error.h"

namespace kmirror::internal {
namespace {

using wire::BatchHeader;

// How late a reply may be, or how far ahead a producer's clock.
constexpr absl::Duration kGrace = absl::Seconds(5);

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

// True unless it is known to differ.
Task<bool> SourceHasOurBatchBelow(Partition& partition, Offset end) {
  CO_ASSIGN(const auto last, partition.log().LastBatchBelow(end));
  if (!last) co_return true;
  CO_ASSIGN(const auto verdicts, partition.source().Compare(absl::MakeConstSpan(&*last, 1)));
  co_return !verdicts.empty() && verdicts[0] != epoch::Likeness::kDifferent;
}

// A feed may end because its topic's record has gone.
bool IsCompacted(const Partition& partition) {
  const Leadership& led = partition.leadership();
  const state::TopicRecord* topic =
      partition.mirror().engine.catalog().FindTopic(led.partition.topic, led.topic_id);
  return topic != nullptr && topic->delete_retention_ms;
}

}  // namespace

Feed::Feed(Partition& partition, Fetcher& fetcher, Clearance clearance, Listener& listener)
    : partition_(partition),
      fetcher_(fetcher),
      listener_(listener),
      scope_(partition.mirror().host().executor),
      position_{partition.source().id(), partition.log().end(), clearance.last_fetched_epoch,
                partition.mirror().config().partition_fetch_bytes_max},
      appended_end_(partition.log().end()),
      source_start_(partition.source().start()),
      cleared_epoch_(clearance.next_epoch),
      vouched_reply_(fetcher.replies()) {
  fetcher_.Update(*this, position_, false);
}

Feed::~Feed() {
  if (!ended_) NoteEnd();
}

void Feed::End(absl::Status why) {
  if (ended_) return;
  NoteEnd();
  scope_.Post([this, why = std::move(why)] { listener_.OnFeedEnded(why); });
}

void Feed::NoteEnd() {
  Partition::Progress& progress = partition_.progress();
  progress.last_fetch = last_fetch();
  if (drained()) progress.copyable_end = position_.offset;
  if (level()) progress.level_at = progress.last_fetch.value_or(progress.level_at);
  ended_ = true;
  fetcher_.Remove(position_.source.partition);
}

std::optional<absl::Time> Feed::last_fetch() const {
  return healthy_ && !ended_ ? fetcher_.last_reply() : partition_.progress().last_fetch;
}

bool Feed::drained() const {
  // A source also gives nothing while it reads from tiered storage.
  const bool may_be_all =
      position_.offset >= partition_.progress().source_end || IsCompacted(partition_);
  return may_be_all && healthy_ && in_flight_bytes_ == 0 && !holding_reply_ &&
         fetcher_.last_empty_reply() >= last_news_;
}

bool Feed::level() const {
  return healthy_ && partition_.log().committed_end() >= partition_.progress().copyable_end;
}

std::optional<int64_t> Feed::Lag() const {
  if (!healthy_ || ended_) return std::nullopt;
  const LocalLog& log = partition_.log();
  const Offset goal = drained() ? log.end() : partition_.progress().copyable_end;
  if (goal > log.committed_end()) return goal - log.committed_end();
  // A source that goes silent takes a whole time-out to fail a fetch.
  const absl::Duration patience = partition_.mirror().config().fetch_wait_max + kGrace;
  const bool overdue = scope_.Now() - last_fetch().value_or(absl::InfinitePast()) > patience;
  return overdue ? std::nullopt : std::optional<int64_t>(0);
}

// What is missing was written after the copy was last level, and after its last batch. The first
// may be long ago under a steady load, and the second on a topic that was idle.
std::optional<absl::Duration> Feed::TimeLag() const {
  const std::optional<int64_t> lag = Lag();
  if (!lag) return std::nullopt;
  if (*lag == 0) return absl::ZeroDuration();
  const Partition::Progress& progress = partition_.progress();
  const absl::Time now = scope_.Now();
  const absl::Time stamped = absl::FromUnixMillis(progress.last_timestamp_ms);
  absl::Time since = progress.level_at;
  if (progress.last_timestamp_ms > 0 && stamped <= now + kGrace) since = std::max(since, stamped);
  if (since == absl::InfinitePast()) return std::nullopt;
  return std::max(now - since, absl::ZeroDuration());
}

bool Feed::full() const {
  return holding_reply_ ||
         in_flight_bytes_ >= partition_.mirror().engine.options().partition_in_flight_bytes_max;
}

void Feed::OnFetchFailed(const absl::Status& status) { End(partition_.source().Refused(status)); }

void Feed::OnFetched(const FetchedPartition& fetched, bool checks_divergence,
                     const std::shared_ptr<MemoryBudget::Pin>& pin) {
  if (fetched.error != ErrorCode::kNone) {
    partition_.source().NoteHint(fetched.leader_hint);
    return OnFetchFailed(KafkaError(fetched.error));
  }
  if (fetched.diverging_epoch) return End(RetriableError("the source reports a diverging epoch"));

  served_at_ = *fetcher_.last_reply();
  Partition::Progress& progress = partition_.progress();
  if (level()) progress.level_at = fetcher_.previous_reply().value_or(progress.level_at);
  const bool lapsed = lapsed_ || fetcher_.last_lapse() > vouched_reply_;
  if (lapsed && !position_.source.topic_id.known() && !fetched.batches.empty()) {
    return check_.Run(TakeIfSameTopic(fetched, checks_divergence, pin));
  }
  Take(fetched, checks_divergence, pin);
}

// Without topic ids, a topic that is recreated and filled while no fetch is waiting gives no error.
// If the source still has our last batch now, the reply before that was of our topic too.
Task<> Feed::TakeIfSameTopic(FetchedPartition fetched, bool checks_divergence,
                             std::shared_ptr<MemoryBudget::Pin> pin) {
  MemoryBudget& memory = partition_.mirror().memory;
  absl::Cleanup release = [held = memory.Holding<void>(pin, [](const auto&) {})]() mutable {
    std::move(held)(absl::OkStatus());
  };
  vouched_reply_ = fetcher_.replies();
  holding_reply_ = true;
  fetcher_.Update(*this, position_, full());

  const Result<bool> same = co_await SourceHasOurBatchBelow(partition_, position_.offset);
  if (!same.ok()) End(same.status());
  if (same.ok() && !*same) End(RetriableError("the source's copy of our last batch has changed"));
  if (ended_) co_return absl::OkStatus();
  holding_reply_ = lapsed_ = false;
  Take(fetched, checks_divergence, pin);
  if (!ended_ && !full()) Rejoin();
  co_return absl::OkStatus();
}

void Feed::Rejoin() {
  // The fetch that is in flight was made without us.
  last_news_ = fetcher_.replies() + 2;
  lapsed_ = lapsed_ || fetcher_.IsLapse(scope_.Now() - served_at_);
  fetcher_.Update(*this, position_, false);
}

void Feed::Take(const FetchedPartition& fetched, bool checks_divergence,
                const std::shared_ptr<MemoryBudget::Pin>& pin) {
  const Offset asked = position_.offset;
  absl::Status status = Copy(fetched, checks_divergence, pin);
  Partition::Progress& progress = partition_.progress();
  const Offset source_end = std::max(fetched.high_watermark, position_.offset);
  const Offset known_end = std::exchange(progress.source_end, source_end);
  const bool grew = known_end < source_end;
  if (known_end != source_end || !fetched.batches.empty()) progress.copyable_end = source_end;
  if (!status.ok()) return End(std::move(status));

  source_start_ = std::max(source_start_, fetched.log_start);
  if (grew || !fetched.batches.empty() || last_news_ == 0)
    last_news_ = std::max(last_news_, fetcher_.replies());
  if (position_.offset != asked) {
    fetcher_.Update(*this, position_, full());
  } else if (in_flight_bytes_ == 0) {
    NoteHealthy();
  }
  listener_.OnFeedProgress();
}

// Appends the batches up to the first that must not be, and says why that one must not.
absl::Status Feed::Copy(const FetchedPartition& fetched, bool checks_divergence,
                        const std::shared_ptr<MemoryBudget::Pin>& pin) {
  const absl::Cord& batches = fetched.batches;
  const Offset asked = position_.offset;
  size_t begin = 0;
  size_t size = 0;
  const auto flush = [&] {
    if (size > 0) Append(batches.Subcord(begin, size), pin);
    begin += std::exchange(size, 0);
  };

  absl::Status status;
  wire::BatchScanner scanner(batches, wire::CrcCheck::kVerify);
  while (const BatchHeader* batch = scanner.Next()) {
    const bool is_first = position_.offset == asked;
    if (is_first && batch->last_offset < asked) {
      begin += batch->size;
      continue;
    }
    // A reply that begins in our last epoch continues our log, and so does the rest of it.
    status = CheckEpoch(*batch, is_first && !checks_divergence);
    if (status.ok()) status = CheckOffsets(*batch, fetched.high_watermark);
    if (!status.ok()) break;

    if (size + batch->size > partition_.capabilities().append_bytes_max) flush();
    Accept(*batch);
    size += batch->size;
    if (batch->resets_producers()) flush();
  }
  flush();

  if (!status.ok() || scanner.status().ok()) return status;
  partition_.mirror().Count(Event::kCorruptBatchDropped);
  return partition_.source().Refused(scanner.status());
}

absl::Status Feed::CheckEpoch(const BatchHeader& batch, bool may_have_diverged) {
  const LeaderEpoch epoch = batch.leader_epoch;
  if (!epoch.known()) return absl::OkStatus();
  if (position_.source.current_epoch.known() && epoch > position_.source.current_epoch) {
    return RetriableError(absl::StrCat(Text(batch), " is newer than the source's leader"));
  }
  partition_.source().NoteEpoch(epoch);

  const LeaderEpoch last = partition_.log().epochs().last_epoch();
  if (epoch < last && epoch == cleared_epoch_) {
    return CorruptError(absl::StrCat(Text(batch), " follows one of epoch ", last.value()));
  }
  const bool unchecked = may_have_diverged && last.known() && epoch != cleared_epoch_;
  const bool storable = partition_.capabilities().keeps_epochs
                            ? epoch <= partition_.leadership().epoch
                            : epoch == partition_.record().source_epochs.EpochAt(
                                           std::max(batch.base_offset, position_.offset));
  if (storable && (epoch == last || (epoch > last && !unchecked))) return absl::OkStatus();
  next_epoch_ = epoch;
  return RetriableError(absl::StrCat(Text(batch), " begins another epoch"));
}

absl::Status Feed::CheckOffsets(const BatchHeader& batch, Offset high_watermark) const {
  // The CRC does not cover the base offset. A broker may serve a little beyond the high watermark
  // that it reports, but that is no reason to believe in a gap.
  if (batch.last_offset > kOffsetMax ||
      (batch.base_offset > position_.offset && batch.base_offset >= high_watermark)) {
    return RetriableError(absl::StrCat(Text(batch), " lies beyond the source's high watermark"));
  }
  // Only an empty log can take the whole of a batch that its start lies inside.
  const bool blank = position_.offset == partition_.log().start();
  if (batch.base_offset < position_.offset && !blank) {
    return RetriableError(absl::StrCat(Text(batch), " overlaps the end of our log"));
  }
  if (const char* why = Unstorable(batch, position_.offset, partition_.capabilities())) {
    return TerminalError(absl::StrCat(Text(batch), " ", why, ", which this host cannot store"));
  }
  return absl::OkStatus();
}

void Feed::Accept(const BatchHeader& batch) {
  partition_.log().NoteBatch(batch);
  partition_.progress().last_timestamp_ms = batch.max_timestamp;
  partition_.progress().commits.See(batch);
  position_.offset = batch.next_offset();
  position_.last_fetched_epoch = batch.leader_epoch;
}

void Feed::Append(absl::Cord batches, const std::shared_ptr<MemoryBudget::Pin>& pin) {
  MirrorContext& mirror = partition_.mirror();
  const size_t bytes = batches.size();
  in_flight_bytes_ += bytes;
  mirror.Count(Event::kBytesAppended, static_cast<int64_t>(bytes));
  const Offset expected_end = std::exchange(appended_end_, position_.offset);
  Partition::Progress& progress = partition_.progress();
  if (!progress.copied_from.known()) progress.copied_from = expected_end;
  progress.copied_bytes += static_cast<int64_t>(bytes);
  mirror.host().log_store->Append(
      {partition_.leadership(), expected_end, std::move(batches)},
      mirror.memory.Holding<AppendResult>(
          pin, scope_.WhileAlive([this, bytes](const Result<AppendResult>& result) {
            OnAppended(bytes, result);
          })));
}

void Feed::OnAppended(size_t bytes, const Result<AppendResult>& result) {
  const bool was_full = full();
  in_flight_bytes_ -= bytes;
  if (!result.ok()) return End(result.status());

  partition_.log().NoteAppended(*result);
  NoteHealthy();
  if (ended_) return;
  if (was_full && !full()) Rejoin();
  listener_.OnFeedProgress();
}

void Feed::NoteHealthy() {
  healthy_ = true;
  partition_.progress().waiting_for.clear();
}

}  // namespace kmirror::internal
