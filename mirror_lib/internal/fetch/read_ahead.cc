#include "kmirror/internal/fetch/read_ahead.h"

#include <algorithm>
#include <utility>

namespace kmirror::internal {
namespace {

// Left to the feed, since the source's end is a moving target.
constexpr int64_t kLastStretches = 1;
constexpr int32_t kEmptyRepliesMax = 3;
// The feed may be waiting for a reply, and that for memory which the later ones hold.
constexpr absl::Duration kStallMax = absl::Seconds(5);

}  // namespace

ReadAhead::Stripe::Stripe(ReadAhead& ahead, Fetcher& fetcher) : ahead_(ahead), fetcher_(&fetcher) {
  Fetch({});
}

void ReadAhead::Stripe::Fetch(OffsetRange stretch) {
  stretch_ = stretch;
  if (!stretch.empty()) fetcher_->SetFetchSize(ahead_.stride_.BytesOf(stretch.end - stretch.begin));
  fetcher_->Update(*this, /*full=*/stretch.empty());
}

const TopicPartition& ReadAhead::Stripe::partition() const {
  return ahead_.partition_.leadership().partition;
}

PartitionFetch ReadAhead::Stripe::NextFetch() const {
  return {ahead_.partition_.source().id(), stretch_.begin, kNoEpoch,
          ahead_.stride_.AskFor(stretch_.end - stretch_.begin)};
}

void ReadAhead::Stripe::OnFetched(const FetchedPartition& fetched, bool /*checks_divergence*/,
                                  const std::shared_ptr<MemoryBudget::Pin>& pin) {
  // A reply that names the partition twice would be taken for the next stretch's.
  const ReplyHistory& replies = fetcher_->replies();
  const bool repeated = std::exchange(last_reply_, replies.count) == replies.count;
  if (repeated || stretch_.empty() || !replies.checks_topic_id ||
      fetched.error != ErrorCode::kNone || fetched.diverging_epoch) {
    return ahead_.GiveUp();
  }
  ahead_.OnReply(*this, {fetched, *replies.last, pin});
}

ReadAhead::Held::Held(Reply reply, MemoryBudget& memory)
    : reply(std::move(reply)), unpin(memory.Holding<void>(this->reply.pin, [](const auto&) {})) {}

ReadAhead::ReadAhead(Partition& partition, Stride stride, Listener& listener)
    : partition_(partition),
      listener_(listener),
      scope_(partition.mirror().host().executor),
      stride_(stride) {}

void ReadAhead::Grow(absl::FunctionRef<Fetcher*()> lend) {
  const auto is_idle = [](const Stripe& stripe) { return stripe.stretch().empty(); };
  if (std::ranges::any_of(stripes_, is_idle) || NextStretch(0).empty()) return;
  Fetcher* fetcher = lend();
  if (fetcher == nullptr) return;
  const bool is_first = !frontier_.known();
  stripes_.emplace_back(*this, *fetcher);
  Launch();
  if (is_first) Watch();
}

void ReadAhead::Launch() {
  size_t promised = 0;
  for (Stripe& stripe : stripes_) {
    if (!stripe.stretch().empty()) continue;
    const OffsetRange stretch = NextStretch(promised);
    if (stretch.empty()) return;
    promised += stride_.BytesOf(stretch.end - stretch.begin);
    frontier_ = stretch.end;
    stripe.Fetch(stretch);
  }
}

OffsetRange ReadAhead::NextStretch(size_t promised) const {
  const Offset position = listener_.next_offset();
  const Offset source_end = partition_.progress().source_end;
  const int64_t length = stride_.offsets();
  const size_t bytes = stride_.BytesOf(length);
  // The feed's own fetch may be in flight, so no stretch begins where that does.
  const int64_t lead = frontier_ > position ? frontier_ - position : length;
  // Replies that wait for a slow one are not to take the memory that other partitions would use.
  const size_t window = std::min(stride_.credit(), (3 * stripes_.size() / 2 + 2) * bytes);
  const size_t ahead = BytesAhead() + bytes;
  const bool has_room = ahead <= window && ahead + bytes <= listener_.RoomAhead() &&
                        promised + bytes <= partition_.mirror().memory.spare();
  if (futile_ || !has_room || source_end > kOffsetMax ||
      (source_end - position - lead) / length <= kLastStretches) {
    return {};
  }
  return {position + lead, position + lead + length};
}

size_t ReadAhead::BytesAhead() const {
  size_t bytes = 0;
  for (const auto& [offset, held] : replies_) bytes += held.reply.fetched.batches.size();
  for (const Stripe& stripe : stripes_) {
    const OffsetRange stretch = stripe.stretch();
    if (!stretch.empty()) bytes += stride_.BytesOf(stretch.end - stretch.begin);
  }
  return bytes;
}

void ReadAhead::OnReply(Stripe& stripe, Reply reply) {
  const OffsetRange stretch = stripe.stretch();
  const bool is_last = stretch.end == frontier_;
  const Offset end = stride_.Learn(reply.fetched.batches, is_last ? kOffsetMax : stretch.end);
  const bool gained = end > stretch.begin && end <= kOffsetMax;
  if (gained) replies_.try_emplace(stretch.begin, std::move(reply), partition_.mirror().memory);
  empty_replies_ = gained ? 0 : empty_replies_ + 1;
  futile_ = futile_ || stride_.fails() || empty_replies_ == kEmptyRepliesMax;

  if (gained && is_last) frontier_ = end;
  const bool goes_on = gained && !is_last && !stride_.IsLessThanABatch(stretch.end - end);
  stripe.Fetch(goes_on ? OffsetRange{end, stretch.end} : OffsetRange());
  Launch();
  Tell();
}

bool ReadAhead::Covers(Offset position) const {
  const auto covers = [position](const Stripe& stripe) {
    return stripe.stretch().begin <= position && position < stripe.stretch().end;
  };
  return (!replies_.empty() && replies_.begin()->first <= position) ||
         std::ranges::any_of(stripes_, covers);
}

int32_t ReadAhead::AskFrom(Offset position) const {
  int64_t offsets = stride_.offsets();
  if (!replies_.empty()) offsets = std::min(offsets, replies_.begin()->first - position);
  for (const Stripe& stripe : stripes_) {
    const Offset begin = stripe.stretch().begin;
    if (begin > position) offsets = std::min(offsets, begin - position);
  }
  return stride_.AskFor(std::max<int64_t>(offsets, 0));
}

std::optional<ReadAhead::Reply> ReadAhead::Take(Offset position) {
  if (replies_.empty() || replies_.begin()->first > position) return std::nullopt;
  ++taken_;
  return std::move(replies_.extract(replies_.begin()).mapped().reply);
}

bool ReadAhead::ended() const {
  const auto may_fetch = [this](const Stripe& stripe) {
    return !futile_ || !stripe.stretch().empty();
  };
  return replies_.empty() && std::ranges::none_of(stripes_, may_fetch);
}

void ReadAhead::Dismiss(const Stripe& stripe) {
  stripes_.remove_if([&stripe](const Stripe& each) { return &each == &stripe; });
  Tell();
}

void ReadAhead::GiveUp() {
  futile_ = true;
  dropped_bytes_ += BytesAhead();
  stripes_.clear();
  replies_.clear();
  Tell();
}

void ReadAhead::Tell() {
  scope_.Post([this] { listener_.OnReadAhead(); });
}

void ReadAhead::Watch() {
  scope_.PostAfter(kStallMax, [this, taken = taken_, was_busy = BytesAhead() > 0] {
    if (was_busy && taken == taken_ && BytesAhead() > 0) return GiveUp();
    Watch();
  });
}

}  // namespace kmirror::internal
