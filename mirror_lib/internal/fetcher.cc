#include "kmirror/internal/fetcher.h"

#include <algorithm>
#include <utility>

namespace kmirror::internal {
namespace {

constexpr size_t kFetchBytesMin = 128 << 10;
constexpr size_t kFetchGrowth = 4;
// A partition that is left out of a request must not then wait for a long poll to end.
constexpr absl::Duration kShortWait = absl::Milliseconds(20);
constexpr absl::Duration kLapseMargin = absl::Milliseconds(250);

}  // namespace

Fetcher::Fetcher(MirrorContext& mirror, FetchChannel channel)
    : mirror_(mirror),
      channel_(channel),
      scope_(mirror.host().executor),
      pacer_(mirror.rate),
      wanted_bytes_(kFetchBytesMin) {}

Fetcher::~Fetcher() {
  if (reserved_) mirror_.memory.Release(*reserved_);
}

void Fetcher::Update(FetchSink& sink, const PartitionFetch& position, bool full) {
  session_.Update(sink, position, full);
  if (!busy_) PollAfter(absl::ZeroDuration());
}

void Fetcher::Remove(const TopicPartition& partition) {
  session_.Remove(partition);
  pacer_.SetBacklogs(session_.backlogs());
  if (!session_.empty()) return;
  session_.Reset();
  closed_ = reserved_ != nullptr;
  mirror_.source.client->CloseChannel(channel_);
}

bool Fetcher::IsLapse(absl::Duration between_replies) const {
  return between_replies > mirror_.config().fetch_wait_max + kLapseMargin;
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
  MemoryBudget& memory = mirror_.memory;
  const MirrorConfig& config = mirror_.config();
  const size_t wanted =
      std::min({wanted_bytes_, pacer_.FetchBytesMax(config.partition_fetch_bytes_max),
                static_cast<size_t>(config.response_bytes_max)});
  if (memory.available() < std::min({wanted, kFetchBytesMin, memory.total()})) {
    memory.Await(scope_.Bind<absl::Status>([this](const absl::Status&) { Poll(); }));
    return;
  }
  Send(std::max<size_t>(std::min(wanted, memory.available()), 1));
}

void Fetcher::Send(size_t max_bytes) {
  const MirrorConfig& config = mirror_.config();
  FetchRequest request = session_.NextRequest();
  request.channel = channel_;
  request.max_bytes = static_cast<int32_t>(max_bytes);
  request.min_bytes = std::min(config.fetch_min_bytes, request.max_bytes);
  request.max_wait = session_.left_some_out() ? std::min(config.fetch_wait_max, kShortWait)
                                              : config.fetch_wait_max;
  reserved_ = mirror_.memory.Take(max_bytes);
  mirror_.source.client->Fetch(std::move(request), scope_.Bind<Result<FetchResponse>>(
                                                       [this](Result<FetchResponse> response) {
                                                         OnResponse(std::move(response));
                                                       }));
}

void Fetcher::OnResponse(Result<FetchResponse> response) {
  const std::shared_ptr<MemoryBudget::Pin> reserved = std::exchange(reserved_, nullptr);
  absl::Duration pause;
  if (std::exchange(closed_, false)) {
    if (response.ok()) mirror_.Count(Event::kStaleReplyDropped, std::ssize(response->partitions));
  } else if (!response.ok()) {
    FailAll(response.status());
  } else if (response->error == ErrorCode::kNone) {
    pause = Deliver(*response);
  } else if (session_.established()) {
    mirror_.Count(Event::kFetchSessionReset);
    session_.Reset();
  } else {
    FailAll(KafkaError(response->error));
  }
  // Those who wait for memory come before our next fetch.
  mirror_.memory.Release(*reserved);
  PollAfter(pause);
}

// Gives the pause that the source's quota asks for.
absl::Duration Fetcher::Deliver(const FetchResponse& response) {
  session_.OnResponse(response.session_id);
  const size_t bytes = BytesOf(response);
  mirror_.Count(Event::kBytesFetched, static_cast<int64_t>(bytes));
  mirror_.Count(Event::kThrottledMs, absl::ToInt64Milliseconds(response.throttle));
  wanted_bytes_ = std::max(bytes * kFetchGrowth, kFetchBytesMin);
  if (response.throttle > absl::ZeroDuration() && response.partitions.empty()) {
    return response.throttle;
  }

  mirror_.Count(Event::kFetchAnswered);
  previous_reply_ = std::exchange(last_reply_, scope_.Now());
  ++replies_;
  // If the time was lost on the way back, it lies between this reply's contents and the next's.
  if (previous_reply_ && IsLapse(*last_reply_ - *previous_reply_)) last_lapse_ = replies_ + 1;
  if (bytes == 0) last_empty_reply_ = replies_;
  const auto pin = mirror_.memory.Take(std::max(bytes, response.buffer_bytes));
  for (const FetchedPartition& fetched : response.partitions) {
    if (FetchSink* sink = session_.Served(fetched.partition, !fetched.batches.empty())) {
      sink->OnFetched(fetched, response.checks_divergence, pin);
      if (!fetched.batches.empty()) session_.NoteTurn(fetched.partition, fetched.high_watermark);
    } else {
      mirror_.Count(Event::kStaleReplyDropped);
    }
  }
  mirror_.memory.Release(*pin);
  if (bytes == 0) session_.ForgetBacklogs();
  pacer_.SetBacklogs(session_.backlogs());
  pacer_.Charge(response, scope_.Now());
  return response.throttle;
}

// Another broker, or another cluster, may answer next. So every partition is verified anew.
void Fetcher::FailAll(const absl::Status& status) {
  mirror_.Count(Event::kFetchFailed);
  session_.Reset();
  for (FetchSink* sink : session_.Sinks()) sink->OnFetchFailed(status);
}

}  // namespace kmirror::internal
