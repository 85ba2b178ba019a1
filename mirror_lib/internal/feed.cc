#include "kmirror/internal/feed.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/terminal_error.h"

namespace kmirror::internal {
namespace {

using wire::BatchHeader;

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
      cleared_epoch_(clearance.next_epoch) {
  fetcher_.Update(*this, position_, false);
}

Feed::~Feed() {
  if (ended_) return;
  partition_.progress().last_fetch = last_fetch();
  fetcher_.Remove(position_.source.partition);
}

void Feed::End(absl::Status why) {
  if (ended_) return;
  partition_.progress().last_fetch = last_fetch();
  ended_ = true;
  fetcher_.Remove(position_.source.partition);
  scope_.Post([this, why = std::move(why)] { listener_.OnFeedEnded(why); });
}

std::optional<absl::Time> Feed::last_fetch() const {
  return healthy_ && !ended_ ? fetcher_.last_reply() : partition_.progress().last_fetch;
}

bool Feed::drained() const {
  return healthy_ && in_flight_bytes_ == 0 && fetcher_.last_empty_reply() >= last_news_;
}

bool Feed::full() const {
  return in_flight_bytes_ >= partition_.mirror().engine.options().partition_in_flight_bytes_max;
}

void Feed::OnFetchFailed(const absl::Status& status) { End(partition_.source().Refused(status)); }

void Feed::OnFetched(const FetchedPartition& fetched, bool checks_divergence,
                     const std::shared_ptr<MemoryBudget::Pin>& pin) {
  if (fetched.error != ErrorCode::kNone) {
    partition_.source().NoteEpoch(fetched.leader_hint.epoch);
    return OnFetchFailed(KafkaError(fetched.error));
  }
  if (fetched.diverging_epoch) return End(RetriableError("the source reports a diverging epoch"));

  const Offset asked = position_.offset;
  absl::Status status = Copy(fetched, checks_divergence, pin);
  const Offset source_end = std::max(fetched.high_watermark, position_.offset);
  const bool grew = std::exchange(partition_.progress().source_end, source_end) < source_end;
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
  position_.offset = batch.next_offset();
  position_.last_fetched_epoch = batch.leader_epoch;
}

void Feed::Append(absl::Cord batches, const std::shared_ptr<MemoryBudget::Pin>& pin) {
  MirrorContext& mirror = partition_.mirror();
  const size_t bytes = batches.size();
  in_flight_bytes_ += bytes;
  mirror.rate.Charge(bytes, scope_.Now());
  mirror.Count(Event::kBytesAppended, static_cast<int64_t>(bytes));
  const Offset expected_end = std::exchange(appended_end_, position_.offset);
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
  if (was_full && !full()) {
    // The fetch that is in flight was made without us.
    last_news_ = fetcher_.replies() + 2;
    fetcher_.Update(*this, position_, false);
  }
  listener_.OnFeedProgress();
}

void Feed::NoteHealthy() {
  healthy_ = true;
  partition_.progress().waiting_for.clear();
}

}  // namespace kmirror::internal
