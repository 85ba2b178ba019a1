#include "kmirror/zero_loss/internal/operator.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace kmirror::zero_loss::internal {
namespace {

// Producers may be waiting, so the pauses stay short.
constexpr absl::Duration kFirstRoundPause = absl::Milliseconds(5);
constexpr absl::Duration kRoundPauseMax = absl::Milliseconds(250);
constexpr absl::Duration kSameBrokersMax = absl::Seconds(10);
// Producers wait for about as long as the mirror lags when the source is claimed.
constexpr int64_t kLagMaxMs = 2000;

std::string NameOf(const std::string& topic, int32_t partition) {
  if (topic.empty()) return "the mirror";
  return partition < 0 ? topic : TopicPartition{topic, partition}.ToString();
}

// Empty if it has caught up.
std::string LagObstacle(const wire::DescribedPartition& partition) {
  if (partition.state == "MIRRORING" &&
      (partition.lag == 0 || (partition.lag_ms >= 0 && partition.lag_ms <= kLagMaxMs))) {
    return "";
  }
  if (partition.error_message) return *partition.error_message;
  if (!partition.waiting_for.empty()) return partition.waiting_for;
  if (partition.state != "MIRRORING") return "it is " + partition.state;
  return partition.lag < 0 ? "its lag is unknown"
                           : absl::StrCat("it lags by ", partition.lag, " offsets");
}

}  // namespace

bool IsTransient(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) || absl::IsAborted(status);
}

absl::Status Reworded(const absl::Status& status, absl::string_view before,
                      absl::string_view after) {
  return {status.code(), absl::StrCat(before, status.message(), after)};
}

absl::Status WaitFor(const std::vector<wire::DrainObstacle>& moving) {
  if (moving.empty()) return absl::OkStatus();
  const wire::DrainObstacle& first = moving.front();
  return absl::UnavailableError(
      absl::StrCat(NameOf(first.topic_name, first.partition_index),
                   moving.size() > 1 ? absl::StrCat(" and ", moving.size() - 1, " more") : "", ": ",
                   first.reason));
}

std::vector<std::string> NamesOf(const std::vector<wire::ClaimedTopic>& topics) {
  std::vector<std::string> names;
  names.reserve(topics.size());
  for (const wire::ClaimedTopic& topic : topics) names.push_back(topic.topic_name);
  return names;
}

absl::Status Operator::Persist(absl::Duration time, absl::FunctionRef<absl::Status()> round) {
  const absl::Time deadline = clusters_.now() + time;
  for (absl::Time asked_since = clusters_.now();;) {
    absl::Status status = round();
    if (!IsTransient(status)) return status;
    const std::string waits = absl::StrCat(step_, step_.empty() ? "" : ": ", status.message());
    if (clusters_.now() >= deadline) {
      return absl::DeadlineExceededError(
          absl::StrCat("timed out after ", absl::FormatDuration(time), ", ", waits));
    }
    clusters_.progress(waits);
    // A broker that is cut off from its cluster goes on telling what it last heard.
    if (clusters_.now() - asked_since >= kSameBrokersMax) {
      clusters_.destination.use_another_broker();
      if (source_) source_->link.use_another_broker();
      asked_since = clusters_.now();
    }
    pause_ = std::clamp(pause_ * 1.3, kFirstRoundPause, kRoundPauseMax);
    clusters_.sleep(pause_);
  }
}

void Operator::Announce(const std::string& step) {
  if (std::exchange(step_, step) == step) return;
  pause_ = absl::ZeroDuration();
  clusters_.progress(step);
}

absl::StatusOr<wire::ClaimsResponse> Operator::Accept(
    absl::StatusOr<wire::ClaimsResponse> response) {
  if (!response.ok()) return response;
  if (claims_ && response->seen < claims_->seen) {
    return absl::UnavailableError("the broker has yet to hear of the last step");
  }
  claims_ = *response;
  return response;
}

absl::StatusOr<Source*> Operator::source() {
  if (!source_) {
    absl::StatusOr<Source> connected = clusters_.connect(claims_->source_bootstrap);
    if (!connected.ok()) return connected.status();
    source_ = *std::move(connected);
  }
  return &*source_;
}

absl::StatusOr<wire::GuardTopicsResponse> Operator::Guard(wire::GuardTopicsRequest request) {
  const absl::StatusOr<Source*> connected = source();
  if (!connected.ok()) return connected.status();
  request.source_cluster_id = claims_->source_cluster_id;
  request.cluster_id = claims_->cluster_id;
  request.mirror_name = mirror_;
  const wire::Naming& naming = claims_->naming;
  for (wire::ClaimedTopic& topic : request.topics) {
    topic.topic_name = naming.TopicOnSource(topic.topic_name);
  }
  auto response = Ask((*connected)->link, std::move(request));
  if (!response.ok()) return Reworded(response.status(), "the source: ");
  const auto localize = [&](std::string& name) { name = naming.TopicToLocal(name).value_or(name); };
  for (wire::PartitionEnd& end : response->ends) localize(end.topic_name);
  for (std::string& name : response->topic_names) localize(name);
  return response;
}

absl::StatusOr<std::set<std::string>> Operator::ReadOnlyOnSource() {
  const absl::StatusOr<Source*> connected = source();
  if (!connected.ok()) return connected.status();
  const auto described = Ask((*connected)->link, wire::DescribeClusterMirrorsRequest());
  if (!described.ok()) return Reworded(described.status(), "the source: ");
  std::set<std::string> topics;
  const auto add = [&](const std::string& name) {
    if (const auto local = claims_->naming.TopicToLocal(name)) topics.insert(*local);
  };
  for (const wire::DescribedGuard& guard : described->guards) {
    if (guard.closed && guard.cluster_id == claims_->cluster_id) add(guard.topic_name);
  }
  for (const wire::DescribedMirror& mirror : described->mirrors) {
    for (const wire::DescribedTopic& topic : mirror.topics) {
      if (topic.desired_state != "STOPPED") add(topic.topic_name);
    }
  }
  return topics;
}

absl::StatusOr<std::vector<std::string>> Operator::Force(wire::GuardTopicsRequest request) {
  request.mirror_name = mirror_;
  std::vector<std::string> topics;
  absl::Status status = Persist(clusters_.timeout, [&] {
    auto response = Ask(clusters_.destination, request);
    if (response.ok()) topics = std::move(response->topic_names);
    return response.status();
  });
  if (!status.ok()) return status;
  return topics;
}

absl::StatusOr<wire::DescribedMirror> Operator::Describe(const std::vector<std::string>& topics) {
  wire::DescribeClusterMirrorsRequest request{.mirror_names = std::vector{mirror_}};
  request.topics.emplace();
  for (const std::string& name : topics) request.topics->push_back({name});
  auto response = Ask(clusters_.destination, std::move(request));
  if (!response.ok()) return response.status();
  if (response->mirrors.size() != 1) return absl::InternalError("the broker left the mirror out");
  if (absl::Status error = response->mirrors[0].error.status(); !error.ok()) return error;
  return std::move(response->mirrors[0]);
}

absl::Status Operator::CheckCaughtUp(const std::vector<std::string>& topics) {
  const absl::StatusOr<wire::DescribedMirror> mirror = Describe(topics);
  if (!mirror.ok()) return mirror.status();
  std::vector<wire::DrainObstacle> moving;
  for (const wire::DescribedTopic& topic : mirror->topics) {
    if (topic.desired_state == "PAUSED") {
      return absl::FailedPreconditionError(
          absl::StrCat("topic '", topic.topic_name, "' is paused; resume it first"));
    }
    if (topic.partitions.empty())
      moving.push_back({topic.topic_name, -1, -1, "it does not exist here yet"});
    for (const wire::DescribedPartition& partition : topic.partitions) {
      std::string obstacle = LagObstacle(partition);
      if (partition.state == "FAILED" && partition.retry_attempt < 0) {
        return absl::FailedPreconditionError(absl::StrCat(
            NameOf(topic.topic_name, partition.partition_index), " has failed: ", obstacle));
      }
      if (obstacle.empty()) continue;
      moving.push_back(
          {topic.topic_name, partition.partition_index, partition.lag, std::move(obstacle)});
    }
  }
  return WaitFor(moving);
}

absl::Status Operator::CheckWritable(const std::vector<std::string>& topics) {
  const absl::StatusOr<wire::DescribedMirror> mirror = Describe(topics);
  if (!mirror.ok()) return mirror.status();
  std::vector<wire::DrainObstacle> moving;
  for (const wire::DescribedTopic& topic : mirror->topics) {
    for (const wire::DescribedPartition& partition : topic.partitions) {
      if (partition.writable && topic.desired_state == "STOPPED") continue;
      moving.push_back(
          {topic.topic_name, partition.partition_index, -1,
           partition.waiting_for.empty() ? "it is " + partition.state : partition.waiting_for});
    }
  }
  return WaitFor(moving);
}

}  // namespace kmirror::zero_loss::internal
