#include "kmirror/audit/dry_run.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "kmirror/audit/internal/call.h"

namespace kmirror::audit {
namespace {

using wire::PlannedTopic;

int64_t Unplanned(const PlannedTopic& topic) {
  return std::max<int64_t>(topic.partition_count - std::ssize(topic.partitions), 0);
}

bool LacksALeader(const PlannedTopic& topic) {
  return std::ranges::any_of(topic.partitions, [](const wire::PlannedPartition& plan) {
    return plan.error.code == ErrorCode::kLeaderNotAvailable;
  });
}

// A broker that has just died leaves its partitions without a plan until others lead them.
// `patience` is what remains for all the pages together.
absl::StatusOr<wire::PlanResponse> PlanPage(const Channel& channel,
                                            const wire::PlanStartRequest& request,
                                            absl::Duration& patience) {
  constexpr absl::Duration kPause = absl::Seconds(2);
  for (;; patience -= kPause) {
    auto response = internal::Call(channel, request);
    if (!response.ok() || patience < kPause ||
        std::ranges::none_of(response->topics, LacksALeader)) {
      return response;
    }
    channel.sleep(kPause);
  }
}

// Plans more partitions of `topics`, the first of which lacks some. It names only the topics that
// the answer will reach, since the broker checks each.
absl::Status PlanMore(const Channel& channel, const wire::StartMirrorTopicsRequest& start,
                      absl::Span<PlannedTopic> topics, absl::Duration& patience) {
  wire::PlanStartRequest request{
      .start = {.mirror_name = start.mirror_name, .from_ms = start.from_ms},
      .first_partition = static_cast<int32_t>(topics.front().partitions.size())};
  request.start.topics.emplace();
  std::vector<PlannedTopic*> asked;
  size_t partitions = 0;
  for (PlannedTopic& topic : topics) {
    if (partitions >= wire::kPlannedPartitionsMax) break;
    if (Unplanned(topic) == 0) continue;
    partitions += Unplanned(topic);
    asked.push_back(&topic);
    request.start.topics->push_back(topic.topic_name);
  }
  const auto response = PlanPage(channel, request, patience);
  if (!response.ok()) return response.status();

  for (size_t i = 0; i < asked.size(); ++i) {
    const PlannedTopic* answer = i < response->topics.size() ? &response->topics[i] : nullptr;
    if (answer == nullptr || answer->topic_name != asked[i]->topic_name ||
        answer->partition_count != asked[i]->partition_count ||
        (i == 0 && answer->partitions.empty())) {
      return absl::UnavailableError(
          absl::StrCat("topic ", asked[i]->topic_name, " has changed during the dry run"));
    }
    auto& planned = asked[i]->partitions;
    planned.insert(planned.end(), answer->partitions.begin(), answer->partitions.end());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<PlannedTopic>> DryRunStart(const Channel& channel,
                                                      const wire::StartMirrorTopicsRequest& start,
                                                      const PlanProgress& progress) {
  absl::Duration patience = internal::kPatience;
  auto response = PlanPage(channel, {.start = start}, patience);
  if (!response.ok()) return response.status();
  std::vector<PlannedTopic>& topics = response->topics;
  for (absl::Span<PlannedTopic> rest = absl::MakeSpan(topics);;) {
    int64_t total = 0;
    int64_t unplanned = 0;
    for (const PlannedTopic& topic : topics) {
      total += topic.partition_count;
      unplanned += Unplanned(topic);
    }
    if (progress) progress(total - unplanned, total);
    if (unplanned == 0) return std::move(topics);

    while (Unplanned(rest.front()) == 0) rest.remove_prefix(1);
    if (absl::Status status = PlanMore(channel, start, rest, patience); !status.ok()) return status;
  }
}

}  // namespace kmirror::audit
