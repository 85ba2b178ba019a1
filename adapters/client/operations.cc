#include "kmirror/adapters/client/operations.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <set>
#include <type_traits>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace kmirror::client {
namespace {

using wire::DescribedPartition;
using wire::DescribedTopic;

constexpr absl::Duration kPatience = absl::Seconds(10);
// What a first attempt at a change may take, and what even the last one gets.
constexpr absl::Duration kFirstAttempt = absl::Seconds(15);
constexpr absl::Duration kLastAttempt = absl::Seconds(1);
// What an attempt at a drain may always take beyond twice its quiet period, so that even the last
// one can say what holds it up.
constexpr absl::Duration kDrainMargin = absl::Seconds(10);

// Pauses that grow, so that a short wait is short and a long one is cheap. They add about a tenth
// to the wait, but leave a broker that is slow to answer as much time again for its other work.
class Backoff {
 public:
  Backoff(const Clock& clock, absl::Time end) : clock_(clock), end_(end) {}

  // The time since the last pause was no call's.
  void BeginCall() { woke_ = clock_.now(); }

  // False, at once, if the time is up.
  bool Pause() {
    const absl::Time now = clock_.now();
    if (now >= end_) return false;
    const absl::Duration pause =
        std::max({(now - began_) / 10, now - woke_, absl::Milliseconds(10)});
    clock_.sleep(std::min({pause, absl::Seconds(1), end_ - now}));
    woke_ = clock_.now();
    return true;
  }

 private:
  const Clock& clock_;
  const absl::Time end_;
  const absl::Time began_ = clock_.now();
  absl::Time woke_ = began_;
};

// A broker that has lost power does not hang up, so no attempt may take all the time. The limit
// doubles whenever one has needed it.
class AttemptLimit {
 public:
  AttemptLimit(const Deadline& deadline, absl::Duration first, absl::Duration least)
      : deadline_(deadline), limit_(first), least_(least) {}

  // Gives the `timeout_ms` of an attempt that begins now.
  int32_t Next() {
    const absl::Time now = deadline_.clock.now();
    if (now - std::exchange(began_, now) >= limit_ * 0.8) limit_ *= 2;
    const absl::Duration time = std::max(std::min(limit_, deadline_.time - now), least_);
    return static_cast<int32_t>(
        std::min<int64_t>(absl::ToInt64Milliseconds(time), std::numeric_limits<int32_t>::max()));
  }

 private:
  const Deadline& deadline_;
  absl::Duration limit_;
  const absl::Duration least_;
  absl::Time began_ = absl::InfiniteFuture();
};

// A wrong address of the source must not cost the whole time-out, and no other broker mends it.
bool MayPassElsewhere(const absl::Status& error) {
  return IsTransient(error) && !absl::StartsWith(error.message(), "cannot use the source");
}

template <typename Response>
bool WantsRepeat(const absl::StatusOr<Response>& response) {
  if (!response.ok()) return MayPassElsewhere(response.status());
  if constexpr (std::is_same_v<Response, wire::StartMirrorTopicsResponse>) {
    // Such as a topic that was being created when the controller died.
    return std::ranges::any_of(response->topics, [](const wire::MirrorTopicResult& topic) {
      return topic.error.code == ErrorCode::kRequestTimedOut ||
             topic.error.code == ErrorCode::kBrokerNotAvailable ||
             topic.error.code == ErrorCode::kLeaderNotAvailable;
    });
  }
  return false;
}

// `uncertain` is set once an attempt may have been applied though it failed.
template <typename Request>
absl::StatusOr<typename Request::Response> Repeat(AdminClient& client, Request request,
                                                  const Deadline& deadline, bool& uncertain) {
  absl::Duration first = kFirstAttempt;
  if constexpr (std::is_same_v<Request, wire::StartMirrorTopicsRequest>) {
    // Its work grows with the topics, and is lost with an attempt that is cut short.
    first = std::max(first, (deadline.time - deadline.clock.now()) / 2);
  }
  AttemptLimit limit(deadline, first, kLastAttempt);
  for (Backoff backoff(deadline.clock, deadline.time);;) {
    if constexpr (requires { request.timeout_ms; }) request.timeout_ms = limit.Next();
    if constexpr (requires { request.repeated; }) request.repeated |= uncertain;
    absl::StatusOr<typename Request::Response> response = client.Call(request);
    if (!WantsRepeat(response)) return response;
    uncertain |= absl::IsDeadlineExceeded(response.status());
    client.UseAnotherBroker();
    if (!backoff.Pause()) return response;
  }
}

// A mistyped name must not pass for a mirror that a lost attempt has deleted.
absl::StatusOr<bool> IsListed(AdminClient& client, const std::string& mirror,
                              const Deadline& deadline) {
  const wire::ListClusterMirrorsRequest request{.mirror_name_filter = std::vector{mirror}};
  bool uncertain = false;
  const auto list = Repeat(client, request, deadline, uncertain);
  if (!list.ok()) return list.status();
  return !list->mirrors.empty();
}

absl::StatusOr<wire::DescribeClusterMirrorsResponse> WithMirrorsError(
    absl::StatusOr<wire::DescribeClusterMirrorsResponse> response) {
  if (!response.ok()) return response;
  for (const wire::DescribedMirror& mirror : response->mirrors) {
    if (mirror.error.code != ErrorCode::kNone) return mirror.error.status();
  }
  return response;
}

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
  // A broker that has yet to hear of a start leaves its new topics out.
  std::set<std::string> absent;
  for (const auto& topic : *request.topics) absent.insert(topic.topic_name);
  for (const DescribedTopic& topic : awaited.mirror.topics) {
    if (!topic.partitions.empty()) absent.erase(topic.topic_name);
    for (const DescribedPartition& partition : topic.partitions) {
      if (goal.reached(topic, partition)) {
        ++done;
      } else {
        const TopicPartition id{topic.topic_name, partition.partition_index};
        awaited.pending.push_back(id.ToString());
      }
    }
  }
  if (goal.needs_topic) awaited.pending.insert(awaited.pending.end(), absent.begin(), absent.end());
  if (progress && !awaited.pending.empty()) progress(done, done + awaited.pending.size());
  return awaited;
}

// To describe many topics would slow down what is awaited. So this waits, for a second at most, for
// only the last of them, which is also the last that a broker turns to.
void AwaitLastOfMany(AdminClient& client, const wire::DescribeClusterMirrorsRequest& request,
                     const Goal& goal, const Deadline& deadline) {
  constexpr size_t kManyTopics = 8;
  if (request.topics->size() < kManyTopics) return;
  const auto& last = *std::ranges::max_element(
      *request.topics, {}, [](const auto& topic) { return std::string_view(topic.topic_name); });
  wire::DescribeClusterMirrorsRequest one{.mirror_names = request.mirror_names};
  one.topics.emplace().push_back(last);
  const absl::Time end = std::min(deadline.time, deadline.clock.now() + absl::Seconds(1));
  for (Backoff backoff(deadline.clock, end);;) {
    const absl::StatusOr<Awaited> awaited = Look(client, one, goal, /*progress=*/nullptr);
    if (!awaited.ok() || awaited->pending.empty() || !backoff.Pause()) return;
  }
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
  absl::Time asked_since = deadline.clock.now();
  for (Backoff backoff(deadline.clock, deadline.time);;) {
    AwaitLastOfMany(client, request, goal, deadline);
    backoff.BeginCall();
    absl::StatusOr<Awaited> awaited = Look(client, request, goal, progress);
    const bool over = awaited.ok() ? awaited->pending.empty() || goal.give_up(*awaited)
                                   : !IsTransient(awaited.status());
    if (over || !backoff.Pause()) return awaited;
    // A broker that is cut off from its cluster goes on telling what it last heard.
    if (!awaited.ok() || deadline.clock.now() - asked_since >= kPatience) {
      client.UseAnotherBroker();
      asked_since = deadline.clock.now();
    }
  }
}

Deadline Briefly(const Deadline& deadline) {
  return {std::min(deadline.time, deadline.clock.now() + kPatience), deadline.clock};
}

// A broker that has yet to hear of the start still shows the run before it.
bool IsAligned(const DescribedTopic& topic, const DescribedPartition& partition) {
  return partition.aligned && topic.desired_state != "STOPPED";
}

enum class Alignment { kFailed, kHeldUp, kWorking };

// Of the unaligned partition that does best.
Alignment BestAlignment(const wire::DescribedMirror& mirror, size_t topic_count) {
  Alignment best = mirror.topics.size() < topic_count ? Alignment::kHeldUp : Alignment::kFailed;
  for (const DescribedTopic& topic : mirror.topics) {
    if (topic.partitions.empty()) best = Alignment::kHeldUp;
    for (const DescribedPartition& partition : topic.partitions) {
      if (IsAligned(topic, partition) || NeedsRecovery(partition)) continue;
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

template <typename Request>
absl::StatusOr<typename Request::Response> CallUntil(AdminClient& client, Request request,
                                                     const Deadline& deadline) {
  constexpr bool kChanges = requires { request.timeout_ms; };
  absl::StatusOr<bool> existed = false;
  if constexpr (std::is_same_v<Request, wire::DeleteClusterMirrorRequest>) {
    existed = IsListed(client, request.mirror_name, deadline);
    if (!existed.ok()) return existed.status();
  }
  bool uncertain = false;
  auto response = Repeat(client, std::move(request), deadline, uncertain);
  if (response.ok() || !uncertain || !kChanges) return response;
  const absl::Status& error = response.status();
  if (*existed && ErrorCodeOf(error) == ErrorCode::kUnknownClusterMirror) {
    return typename Request::Response();
  }
  std::string message =
      absl::StrCat(error.message(), "; an attempt that got no answer may have taken effect");
  if (IsTransient(error)) return absl::DeadlineExceededError(message);
  return KafkaError(ErrorCodeOf(error), std::move(message));
}

#define KMIRROR_REPEATABLE(Request) \
  template absl::StatusOr<Request::Response> CallUntil(AdminClient&, Request, const Deadline&)

KMIRROR_REPEATABLE(wire::CreateClusterMirrorRequest);
KMIRROR_REPEATABLE(wire::AlterClusterMirrorRequest);
KMIRROR_REPEATABLE(wire::DeleteClusterMirrorRequest);
KMIRROR_REPEATABLE(wire::StartMirrorTopicsRequest);
KMIRROR_REPEATABLE(wire::StopMirrorTopicsRequest);
KMIRROR_REPEATABLE(wire::PlanStopRequest);
KMIRROR_REPEATABLE(wire::PauseMirrorTopicsRequest);
KMIRROR_REPEATABLE(wire::ResumeMirrorTopicsRequest);
KMIRROR_REPEATABLE(wire::RecoverMirrorTopicsRequest);
KMIRROR_REPEATABLE(wire::ListClusterMirrorsRequest);
KMIRROR_REPEATABLE(wire::DescribeClusterMirrorsRequest);

#undef KMIRROR_REPEATABLE

bool NeedsRecovery(const DescribedPartition& partition) {
  return partition.state == "FAILED" && partition.retry_attempt < 0;
}

absl::StatusOr<wire::DescribeClusterMirrorsResponse> Describe(
    AdminClient& client, const wire::DescribeClusterMirrorsRequest& request) {
  return WithMirrorsError(client.Call(request));
}

absl::StatusOr<wire::DescribeClusterMirrorsResponse> DescribeUntil(
    AdminClient& client, const wire::DescribeClusterMirrorsRequest& request,
    const Deadline& deadline) {
  return WithMirrorsError(CallUntil(client, request, deadline));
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
  const size_t topic_count = std::ranges::count_if(
      topics, [](const auto& topic) { return topic.error.code == ErrorCode::kNone; });
  const auto give_up = [&](const Awaited& awaited) {
    const Alignment best = BestAlignment(awaited.mirror, topic_count);
    const bool moved =
        std::exchange(last_pending, awaited.pending.size()) != awaited.pending.size();
    if (moved || best == Alignment::kWorking) last_move = deadline.clock.now();
    return best == Alignment::kFailed || deadline.clock.now() - last_move >= kPatience;
  };
  const Goal goal{.reached = IsAligned, .needs_topic = true, .give_up = give_up};
  return Await(client, mirror, topics, goal, deadline, progress);
}

absl::StatusOr<Awaited> AwaitPaused(AdminClient& client, const std::string& mirror,
                                    const std::vector<wire::MirrorTopicResult>& topics,
                                    const Deadline& deadline, const WaitProgress& progress) {
  const Goal goal{.reached = [](const DescribedTopic& /*topic*/, const DescribedPartition& each) {
    return each.state == "PAUSED" || each.state == "FAILED";
  }};
  return Await(client, mirror, topics, goal, Briefly(deadline), progress);
}

absl::StatusOr<Awaited> AwaitResumed(AdminClient& client, const std::string& mirror,
                                     const std::vector<wire::MirrorTopicResult>& topics,
                                     const Deadline& deadline, const WaitProgress& progress) {
  const Goal goal{.reached = [](const DescribedTopic& /*topic*/, const DescribedPartition& each) {
    return each.state != "PAUSED" && each.state != "PAUSING";
  }};
  return Await(client, mirror, topics, goal, Briefly(deadline), progress);
}

absl::StatusOr<wire::DrainMirrorTopicsResponse> Drain(AdminClient& client,
                                                      wire::DrainMirrorTopicsRequest request,
                                                      const Deadline& deadline,
                                                      const DrainProgress& progress) {
  const absl::Duration quiet = absl::Milliseconds(request.quiet_ms);
  request.wait_ms = 0;
  AttemptLimit limit(deadline, 2 * (quiet + kFirstAttempt), 2 * quiet + kDrainMargin);
  for (Backoff backoff(deadline.clock, deadline.time - quiet);;) {
    request.timeout_ms = limit.Next();
    absl::StatusOr<wire::DrainMirrorTopicsResponse> response = client.Call(request);
    const bool over = response.ok() ? response->stopped || !response->topics.empty()
                                    : !IsTransient(response.status());
    if (over) return response;
    if (!response.ok()) client.UseAnotherBroker();
    if (response.ok() && progress) progress(response->moving);
    if (!backoff.Pause()) return response;
  }
}

}  // namespace kmirror::client
