#include "kmirror/adapters/client/internal/queries/channel.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/adapters/client/internal/queries/copy_budget.h"

namespace kmirror::client::internal {
namespace {

constexpr int16_t kFetchWithDivergence = 12;
constexpr int16_t kLastFetchByName = 12;
constexpr int64_t kMaxInt32 = std::numeric_limits<int32_t>::max();
// A broker's own pauses end with its quota window, of 11 seconds by default.
constexpr Millis kMaxThrottle = std::chrono::minutes(5);

// The last of `topics` if it is the partition's, or else a new one. A broker serves partitions in
// the order of the request, so those of one topic are merged only where they are neighbours.
template <typename Topic>
Topic& TopicFor(const SourcePartition& source, std::vector<Topic>& topics) {
  if (topics.empty() || topics.back().topic != source.partition.topic ||
      topics.back().topic_id != source.topic_id) {
    topics.push_back({.topic = source.partition.topic, .topic_id = source.topic_id});
  }
  return topics.back();
}

FetchedPartition ToFetched(const std::string& topic, wire::FetchResponse::Partition& partition) {
  FetchedPartition fetched{.partition = {topic, partition.partition_index},
                           .error = partition.error_code,
                           .high_watermark = partition.high_watermark,
                           .log_start = partition.log_start_offset};
  if (const auto& leader = partition.current_leader) {
    fetched.leader_hint = {leader->leader_id, leader->leader_epoch};
  }
  if (fetched.error != ErrorCode::kNone) return fetched;
  if (const auto& end = partition.diverging_epoch; end && end->end_offset.known()) {
    fetched.diverging_epoch = {end->epoch, end->end_offset};
  } else if (partition.preferred_read_replica.known() && partition.records.empty()) {
    // We choose the replica ourselves. This is no sign of being caught up, as it would seem.
    fetched.error = ErrorCode::kReplicaNotAvailable;
  } else {
    fetched.batches = std::move(partition.records);
  }
  return fetched;
}

bool SuggestsOldMetadata(const FetchedPartition& fetched) {
  return fetched.error == ErrorCode::kNotLeaderOrFollower ||
         fetched.error == ErrorCode::kFencedLeaderEpoch ||
         fetched.error == ErrorCode::kUnknownTopicOrPartition ||
         fetched.error == ErrorCode::kUnknownTopicId;
}

}  // namespace

Task<FetchResponse> Channel::Fetch(FetchRequest request) {
  absl::StatusOr<FetchResponse> response = co_await Exchange(request);
  trusted_ = response.ok();
  if (!response.ok() && slot_.connection != nullptr) {
    slot_.connection->Close(RetriableError("a fetch failed"));
    cluster_.Doubt(slot_.connection->address());
  } else if (response.ok() && std::ranges::any_of(response->partitions, SuggestsOldMetadata)) {
    cluster_.Doubt();
  }
  co_return std::move(response);
}

Task<> Channel::Connect(BrokerId broker) {
  if (!trusted_) {
    CO_ASSIGN(const Address address, cluster_.Locate(broker));
    cluster_.Open(address, slot_);
  }
  co_return co_await cluster_.Check(slot_.connection);
}

Task<FetchResponse> Channel::Exchange(const FetchRequest& request) {
  CO_TRY(Connect(request.channel.broker));
  if (request.session_epoch <= wire::kInitialSessionEpoch) {
    session_version_ = ChooseVersion(request);
    topic_names_.clear();
  } else if (session_version_ < 0) {
    co_return FetchResponse{.error = ErrorCode::kFetchSessionIdNotFound};
  } else if (ChooseVersion(request) < session_version_) {
    co_return FetchResponse{.error = ErrorCode::kFetchSessionTopicIdError};
  }
  const wire::FetchRequest question = ToWire(request);
  Expectation expect{.wait = Millis(question.max_wait_ms) + last_throttle_,
                     .make_room = request.make_room};
  expect.bytes += static_cast<size_t>(question.max_bytes);
  Connection& connection = *slot_.connection;
  Future<absl::StatusOr<Reply>> sent =
      connection.Send(wire::MessageRef(question), session_version_, std::move(expect));
  CO_ASSIGN(const Reply reply, std::move(sent));

  wire::FetchResponse message;
  const absl::Status decoded = DecodeReply(connection.address(), reply, wire::MessageRef(message));
  if (!decoded.ok()) co_return decoded;
  absl::StatusOr<FetchResponse> response = FromWire(std::move(message), reply);
  if (response.ok()) AdaptToQuota(*response, question.max_bytes);
  co_return std::move(response);
}

int16_t Channel::ChooseVersion(const FetchRequest& request) {
  const int16_t best = slot_.connection->VersionOf(wire::kFetchApi);
  const auto has_id = [](const SourcePartition& source) { return source.topic_id.known(); };
  const bool by_id = std::ranges::all_of(request.partitions, has_id, &PartitionFetch::source) &&
                     std::ranges::all_of(request.forgotten, has_id);
  return by_id ? best : std::min(best, kLastFetchByName);
}

wire::FetchRequest Channel::ToWire(const FetchRequest& request) {
  const int64_t wait_ms = absl::ToInt64Milliseconds(request.max_wait);
  wire::FetchRequest message{
      .max_wait_ms = static_cast<int32_t>(std::clamp<int64_t>(wait_ms, 0, kMaxInt32)),
      .min_bytes = request.min_bytes,
      .max_bytes = static_cast<int32_t>(std::clamp<int64_t>(request.max_bytes, 0, quota_bytes_)),
      .session_id = request.session_id,
      .session_epoch = request.session_epoch};
  for (const PartitionFetch& fetch : request.partitions) {
    TopicFor(fetch.source, message.topics)
        .partitions.push_back({.partition = fetch.source.partition.partition,
                               .current_leader_epoch = fetch.source.current_epoch,
                               .fetch_offset = fetch.offset,
                               .last_fetched_epoch = fetch.last_fetched_epoch,
                               .partition_max_bytes = fetch.max_bytes});
  }
  for (const SourcePartition& source : request.forgotten) {
    TopicFor(source, message.forgotten_topics).partitions.push_back(source.partition.partition);
  }
  for (const wire::FetchRequest::Topic& topic : message.topics) {
    topic_names_[topic.topic_id] = topic.topic;
  }
  return message;
}

absl::StatusOr<FetchResponse> Channel::FromWire(wire::FetchResponse message, const Reply& reply) {
  last_throttle_ = std::clamp(Millis(message.throttle_time_ms), Millis(0), kMaxThrottle);
  FetchResponse response{.error = message.error_code,
                         .session_id = message.session_id,
                         .throttle = absl::FromChrono(last_throttle_),
                         .checks_divergence = reply.version >= kFetchWithDivergence &&
                                              slot_.connection->abilities().ends_epochs,
                         .checks_topic_id = reply.version > kLastFetchByName,
                         .buffer_bytes = reply.buffer_bytes};
  CopyBudget budget(slot_.connection->address());
  for (wire::FetchResponse::Topic& topic : message.responses) {
    if (reply.version > kLastFetchByName) {
      const auto name = topic_names_.find(topic.topic_id);
      if (name == topic_names_.end()) {
        return RetriableError(absl::StrCat(slot_.connection->address().ToString(),
                                           ": a fetch response holds topic ",
                                           topic.topic_id.ToString(), ", which nobody asked for"));
      }
      topic.topic = name->second;
    }
    absl::Status fits = budget.Take<FetchedPartition>(topic.topic, topic.partitions.size());
    if (!fits.ok()) return fits;
    for (wire::FetchResponse::Partition& partition : topic.partitions) {
      response.partitions.push_back(ToFetched(topic.topic, partition));
    }
  }
  if (message.node_endpoints) {
    for (const auto& node : *message.node_endpoints) {
      cluster_.Learn(node.node_id, node.host, node.port);
    }
  }
  return response;
}

// Kafka 2.1 throttles, for ever, a fetch that is larger than its whole quota window. So two empty
// throttled responses in a row shrink the fetches, and each good one lets them grow.
void Channel::AdaptToQuota(const FetchResponse& response, int32_t asked_bytes) {
  const bool starved = last_throttle_ > Millis(0) && response.partitions.empty();
  if (starved && starved_) {
    quota_bytes_ = std::max(asked_bytes / 4, 1);
  } else if (!starved) {
    quota_bytes_ = std::min(quota_bytes_ + quota_bytes_ / 4 + 1, kMaxInt32);
  }
  starved_ = starved;
}

}  // namespace kmirror::client::internal
