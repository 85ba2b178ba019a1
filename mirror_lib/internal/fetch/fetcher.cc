#include "kmirror/internal/fetch/fetcher.h"

#include <algorithm>
#include <utility>

namespace kmirror::internal {
namespace {

constexpr size_t kFetchGrowth = 4;
// Kafka's limit for one partition in one fetch. Ours begins there.
constexpr size_t kTurnBytes = 1 << 20;
// A fetch wastes about half a round trip, so long ones pay. But they hold memory, other partitions
// wait for them, and one of more than a second would be a lapse.
constexpr absl::Duration kFetchTimeMax = absl::Milliseconds(800);
// A partition that is left out of a request must not then wait for a long poll to end. Nor must one
// that is handed to an extra fetcher.
constexpr absl::Duration kShortWait = absl::Milliseconds(20);
constexpr absl::Duration kExtraWait = absl::Milliseconds(200);
// Before 3.8, Kafka gives a read from a remote tier only as long as the fetch would wait.
constexpr absl::Duration kOwedWaitStep = absl::Milliseconds(500);
constexpr int32_t kOwedWaitStepsMax = 8;
// A source has few slots for sessions, and keeps an abandoned one for minutes. So an extra fetcher
// does without, unless it has this many partitions.
constexpr size_t kSessionPartitionsMin = 100;

size_t NextFetchBytes(size_t bytes, absl::Duration took) {
  size_t next = bytes * kFetchGrowth;
  if (took * kFetchGrowth > kFetchTimeMax) {
    const double in_time = static_cast<double>(bytes) * absl::FDivDuration(kFetchTimeMax, took);
    next = std::min(next, std::max(static_cast<size_t>(in_time), kTurnBytes));
  }
  return std::max(next, MemoryBudget::kFetchBytesMin);
}

}  // namespace

Fetcher::Fetcher(MirrorContext& mirror, FetchChannel channel, Listener& listener,
                 absl::Duration pace)
    : mirror_(mirror),
      channel_(channel),
      listener_(listener),
      pace_(pace),
      scope_(mirror.host().executor),
      pacer_(mirror.rate) {}

void Fetcher::Update(FetchSink& sink, bool full) {
  session_.Update(sink, full);
  Wake();
}

void Fetcher::Remove(const FetchSink& sink) {
  session_.Remove(sink);
  pacer_.SetBacklogs(session_.backlogs().size());
  if (session_.size() > 0) return;
  session_.Reset();
  closed_ = fetching();
  mirror_.source.client->CloseChannel(channel_);
}

void Fetcher::HandOver(FetchSink& sink, Fetcher& other) {
  // It spares a new connection the small fetches with which one begins.
  if (other.session_.size() == 0) other.SetFetchSize(std::min(wanted_bytes_, kTurnBytes));
  other.session_.Adopt(sink, session_);
  other.pacer_.SetBacklogs(other.session_.backlogs().size());
  other.Wake();
  Remove(sink);
  sink.OnMoved(other);
}

void Fetcher::Wake() {
  if (!busy_) PollAfter(absl::ZeroDuration());
}

void Fetcher::PollAfter(absl::Duration delay) {
  busy_ = true;
  if (delay > absl::ZeroDuration()) {
    scope_.PostAfter(delay, [this] { Poll(); });
  } else {
    scope_.Post([this] { Poll(); });
  }
}

void Fetcher::Poll() {
  busy_ = session_.has_work();
  if (!busy_) return;
  if (const absl::Duration pause = pacer_.Pause(scope_.Now()); pause > absl::ZeroDuration()) {
    mirror_.Count(Event::kThrottledMs, absl::ToInt64Milliseconds(pause));
    PollAfter(pause);
    return;
  }
  if (const size_t offered = mirror_.memory.Offer(WantedBytes()); offered > 0) return Send(offered);
  mirror_.memory.Await(scope_.Bind<absl::Status>([this](const absl::Status&) { Poll(); }));
}

size_t Fetcher::WantedBytes() const {
  return std::min({wanted_bytes_, pacer_.FetchBytesMax(PartitionBytesMax(0)),
                   static_cast<size_t>(mirror_.config().response_bytes_max)});
}

// Those that are behind share the response. Under a rate limit all turns are equally long, or the
// shares would not be even.
int32_t Fetcher::PartitionBytesMax(size_t response_bytes) const {
  const MirrorConfig& config = mirror_.config();
  if (config.partition_fetch_bytes_max) return *config.partition_fetch_bytes_max;
  if (config.rate_limit) return kTurnBytes;
  const size_t share = response_bytes / std::max<size_t>(session_.backlogs().size(), 1);
  // Several appends are to overlap within the partition's own budget.
  const size_t most = mirror_.engine.options().partition_in_flight_bytes_max / 4;
  return static_cast<int32_t>(std::max(std::min(share, most), kTurnBytes));
}

absl::Duration Fetcher::MaxWait() const {
  absl::Duration wait = mirror_.config().fetch_wait_max;
  if (session_.left_some_out()) return std::min(wait, kShortWait);
  // The source has batches, so it waits only for its reads.
  if (session_.is_owed_batches() || (vain_fetches_ > 0 && session_.AskedBacklogs() > 0)) {
    return std::max(wait, kOwedWaitStep * vain_fetches_);
  }
  return extra() ? std::min(wait, kExtraWait) : wait;
}

void Fetcher::Send(size_t max_bytes) {
  const MirrorConfig& config = mirror_.config();
  FetchRequest request = session_.NextRequest(!extra() || session_.size() >= kSessionPartitionsMin);
  const int32_t partition_bytes_max = PartitionBytesMax(max_bytes);
  for (PartitionFetch& fetch : request.partitions) {
    if (fetch.max_bytes <= 0 || fetch.max_bytes > partition_bytes_max) {
      fetch.max_bytes = partition_bytes_max;
    }
  }
  request.channel = channel_;
  request.max_bytes = static_cast<int32_t>(max_bytes);
  request.min_bytes = std::min(config.fetch_min_bytes, request.max_bytes);
  request.max_wait = MaxWait();
  request.make_room =
      room_.emplace(mirror_.memory, MemoryBudget::Room::Use::kCopy, max_bytes).Maker();
  sent_at_ = scope_.Now();
  asked_bytes_ = max_bytes;
  mirror_.source.client->Fetch(std::move(request), scope_.Bind<Result<FetchResponse>>(
                                                       [this](Result<FetchResponse> response) {
                                                         OnResponse(std::move(response));
                                                       }));
}

void Fetcher::OnResponse(Result<FetchResponse> response) {
  absl::Duration pause;
  if (std::exchange(closed_, false)) {
    if (response.ok()) mirror_.Count(Event::kStaleReplyDropped, std::ssize(response->partitions));
  } else if (!response.ok()) {
    FailAll(response.status());
  } else if (response->error == ErrorCode::kNone) {
    Deliver(*response);
    pause = response->throttle;
    if (pace_ > absl::ZeroDuration() && session_.backlogs().empty()) {
      pause = std::max(pause, sent_at_ + pace_ - scope_.Now());
    }
  } else if (session_.established()) {
    mirror_.Count(Event::kFetchSessionReset);
    session_.Reset();
  } else {
    FailAll(KafkaError(response->error));
  }
  // Those who wait for memory come before our next fetch.
  room_.reset();
  PollAfter(pause);
}

void Fetcher::Deliver(const FetchResponse& response) {
  session_.OnResponse(response.session_id);
  const size_t bytes = BytesOf(response);
  const absl::Duration took = scope_.Now() - sent_at_;
  const bool throttled = response.throttle > absl::ZeroDuration();
  mirror_.Count(Event::kBytesFetched, static_cast<int64_t>(bytes));
  mirror_.Count(Event::kThrottledMs, absl::ToInt64Milliseconds(response.throttle));
  wanted_bytes_ = NextFetchBytes(bytes, took);
  if (throttled && response.partitions.empty()) return;

  NoteReply(bytes);
  replies_.checks_topic_id = response.checks_topic_id;
  const auto pin = mirror_.memory.Take(std::max(bytes, response.buffer_bytes));
  room_.reset();
  for (const FetchedPartition& fetched : response.partitions) {
    if (FetchSink* sink = session_.SinkFor(fetched.partition)) {
      sink->OnFetched(fetched, response.checks_divergence, pin);
    } else {
      mirror_.Count(Event::kStaleReplyDropped);
    }
  }
  mirror_.memory.Release(*pin);
  NoteTurns(response, bytes);
  pacer_.SetBacklogs(session_.backlogs().size());
  pacer_.Charge(response, scope_.Now());
  if (!throttled) listener_.OnReplied(*this, bytes, took);
}

void Fetcher::NoteTurns(const FetchResponse& response, size_t bytes) {
  served_only_one_ = bytes <= asked_bytes_ / 2 && session_.backlogs().size() > 1 &&
                     session_.ServedBacklogs(response) == 1 && session_.AskedBacklogs() > 1;
  session_.NoteTurns(response);
  const bool in_vain = bytes == 0 && session_.is_owed_batches();
  if (in_vain) vain_fetches_ = std::min(vain_fetches_ + 1, kOwedWaitStepsMax);
  if (!session_.is_owed_batches() && session_.backlogs().empty()) vain_fetches_ = 0;
}

void Fetcher::NoteReply(size_t bytes) {
  mirror_.Count(Event::kFetchAnswered);
  ++replies_.count;
  replies_.previous = std::exchange(replies_.last, scope_.Now());
  if (bytes == 0) replies_.last_empty = replies_.count;
  // If the time was lost on the way back, it lies between this reply's contents and the next's.
  if (replies_.previous &&
      IsLapse(*replies_.last - *replies_.previous, mirror_.config().fetch_wait_max)) {
    replies_.last_lapse = replies_.count + 1;
  }
}

// Another broker, or another cluster, may answer next. So every partition is verified anew.
void Fetcher::FailAll(const absl::Status& status) {
  room_.reset();
  mirror_.Count(Event::kFetchFailed);
  session_.Reset();
  for (FetchSink* sink : session_.Sinks()) sink->OnFetchFailed(status);
  listener_.OnFailed(*this);
}

}  // namespace kmirror::internal
