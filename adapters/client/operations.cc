#include "kmirror/adapters/client/operations.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

namespace kmirror::client {
namespace {

using wire::DescribedPartition;
using wire::DescribedTopic;

constexpr absl::Duration kAlignmentPatience = absl::Seconds(10);
// What an attempt at a drain may always take beyond twice its quiet period, so that even the last
// one can say what holds it up.
constexpr absl::Duration kDrainMargin = absl::Seconds(10);

// Pauses that grow, so that a short wait is short and a long one is cheap.
class Backoff {
 public:
  Backoff(const Clock& clock, absl::Time end) : clock_(clock), end_(end) {}

  // False, at once, if the time is up.
  bool Pause() {
    const absl::Duration left = end_ - clock_.now();
    if (left <= absl::ZeroDuration()) return false;
    clock_.sleep(std::min(pause_, left));
    pause_ = std::min(pause_ * 1.5, absl::Seconds(1));
    return true;
  }

 private:
  const Clock& clock_;
  const absl::Time end_;
  absl::Duration pause_ = absl::Milliseconds(10);
};

struct Goal {
  std::function<bool(const DescribedTopic&, const DescribedPartition&)> reached;
  // A topic with no local partitions has not reached it.
  bool needs_topic = false;
  std::function<bool(const Awaited&)> give_up = [](const Awaited&) { return false; };
};

absl::StatusOr<Awaited> Look(AdminClient& client,
                             const wire::DescribeClusterMirrorsRequest& request, const Goal& goal,
                             const WaitProgress& progress) {
  auto response = Describe(client, request);
  if (!response.ok()) return response.status();
  if (response->mirrors.size() != 1) return absl::InternalError("the broker left the mirror out");
  Awaited awaited{std::move(response->mirrors.front()), std::move(response->warnings)};
  size_t done = 0;
  for (const DescribedTopic& topic : awaited.mirror.topics) {
    if (topic.partitions.empty() && goal.needs_topic) awaited.pending.push_back(topic.topic_name);
    for (const DescribedPartition& partition : topic.partitions) {
      if (goal.reached(topic, partition)) {
        ++done;
      } else {
        const TopicPartition id{topic.topic_name, partition.partition_index};
        awaited.pending.push_back(id.ToString());
      }
    }
  }
  if (progress && !awaited.pending.empty()) progress(done, done + awaited.pending.size());
  return awaited;
}

absl::StatusOr<Awaited> Await(AdminClient& client, const std::string& mirror,
                              const std::vector<wire::MirrorTopicResult>& topics, const Goal& goal,
                              const Deadline& deadline, const WaitProgress& progress) {
  wire::DescribeClusterMirrorsRequest request{.mirror_names = std::vector{mirror}};
  request.topics.emplace();
  for (const auto& [topic, error] : topics) {
    if (error.code == ErrorCode::kNone) request.topics->push_back({topic});
  }
  if (request.topics->empty()) return Awaited{{.mirror_name = mirror}};
  for (Backoff backoff(deadline.clock, deadline.time);;) {
    absl::StatusOr<Awaited> awaited = Look(client, request, goal, progress);
    const bool over = awaited.ok() ? awaited->pending.empty() || goal.give_up(*awaited)
                                   : !IsTransient(awaited.status());
    if (over || !backoff.Pause()) return awaited;
  }
}

enum class Alignment { kFailed, kHeldUp, kWorking };

// Of the unaligned partition that does best.
Alignment BestAlignment(const wire::DescribedMirror& mirror) {
  Alignment best = Alignment::kFailed;
  for (const DescribedTopic& topic : mirror.topics) {
    if (topic.partitions.empty()) best = Alignment::kHeldUp;
    for (const DescribedPartition& partition : topic.partitions) {
      if (partition.aligned || NeedsRecovery(partition)) continue;
      const bool held_up = !partition.waiting_for.empty() || partition.error_message ||
                           partition.retry_attempt > 0 || topic.desired_state == "STOPPED";
      if (!held_up) return Alignment::kWorking;
      best = Alignment::kHeldUp;
    }
  }
  return best;
}

}  // namespace

bool IsTransient(const absl::Status& error) {
  return absl::IsUnavailable(error) || absl::IsDeadlineExceeded(error);
}

bool NeedsRecovery(const DescribedPartition& partition) {
  return partition.state == "FAILED" && partition.retry_attempt < 0;
}

absl::StatusOr<wire::DescribeClusterMirrorsResponse> Describe(
    AdminClient& client, const wire::DescribeClusterMirrorsRequest& request) {
  auto response = client.Call(request);
  if (!response.ok()) return response;
  for (const wire::DescribedMirror& mirror : response->mirrors) {
    if (mirror.error.code != ErrorCode::kNone) return mirror.error.status();
  }
  return response;
}

absl::StatusOr<Awaited> AwaitWritable(AdminClient& client, const std::string& mirror,
                                      const std::vector<wire::MirrorTopicResult>& topics,
                                      const Deadline& deadline, const WaitProgress& progress) {
  const Goal goal{.reached = [](const DescribedTopic& topic, const DescribedPartition& partition) {
    return partition.writable && topic.desired_state == "STOPPED";
  }};
  return Await(client, mirror, topics, goal, deadline, progress);
}

absl::StatusOr<Awaited> AwaitAligned(AdminClient& client, const std::string& mirror,
                                     const std::vector<wire::MirrorTopicResult>& topics,
                                     const Deadline& deadline, const WaitProgress& progress) {
  absl::Time last_move = deadline.clock.now();
  size_t last_pending = 0;
  const auto give_up = [&](const Awaited& awaited) {
    const Alignment best = BestAlignment(awaited.mirror);
    const bool moved =
        std::exchange(last_pending, awaited.pending.size()) != awaited.pending.size();
    if (moved || best == Alignment::kWorking) last_move = deadline.clock.now();
    return best == Alignment::kFailed || deadline.clock.now() - last_move >= kAlignmentPatience;
  };
  const Goal goal{.reached = [](const auto&, const auto& partition) { return partition.aligned; },
                  .needs_topic = true,
                  .give_up = give_up};
  return Await(client, mirror, topics, goal, deadline, progress);
}

absl::StatusOr<wire::DrainMirrorTopicsResponse> Drain(AdminClient& client,
                                                      wire::DrainMirrorTopicsRequest request,
                                                      const Deadline& deadline,
                                                      const DrainProgress& progress) {
  const absl::Duration quiet = absl::Milliseconds(request.quiet_ms);
  request.wait_ms = 0;
  for (Backoff backoff(deadline.clock, deadline.time - quiet);;) {
    const absl::Duration left =
        std::max(deadline.time - deadline.clock.now(), 2 * quiet + kDrainMargin);
    request.timeout_ms = static_cast<int32_t>(
        std::min<int64_t>(absl::ToInt64Milliseconds(left), std::numeric_limits<int32_t>::max()));
    absl::StatusOr<wire::DrainMirrorTopicsResponse> response = client.Call(request);
    const bool over = response.ok() ? response->stopped || !response->topics.empty()
                                    : !IsTransient(response.status());
    if (over) return response;
    if (response.ok() && progress) progress(response->moving);
    if (!backoff.Pause()) return response;
  }
}

}  // namespace kmirror::client
