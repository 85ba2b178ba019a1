#include "kmirror/internal/admin/guard_survey.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/admin/relay.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/sync/stored_topics.h"

namespace kmirror::internal {
namespace {

using wire::CheckGuardsRequest;
using wire::CheckGuardsResponse;

// A transaction that has sent all its records needs only to commit. Any other is stuck.
constexpr absl::Duration kCommitGrace = absl::Milliseconds(250);
constexpr absl::Duration kSurveyMax = absl::Seconds(2);
constexpr absl::Duration kFirstSurveyPause = absl::Milliseconds(5);
constexpr absl::Duration kSurveyPauseMax = absl::Milliseconds(50);

Task<std::vector<Result<CheckGuardsResponse>>> AskAllGuards(AdminCall& call,
                                                            CheckGuardsRequest request) {
  auto others = AskOthers(call, request);
  Result<CheckGuardsResponse> own = co_await CheckOwnGuards(call, request);
  CO_ASSIGN(auto answers, std::move(others));
  answers.given.push_back(std::move(own));
  co_return std::move(answers.given);
}

// Sets `blocked`. The coordinators' topics need not exist.
Task<GuardSurvey> SurveyOnce(AdminCall& call, CheckGuardsRequest request,
                             std::set<ProducerId>& blocked) {
  CO_ASSIGN(const auto locals, FindLocalTopics(call.context, call.scope, request.topic_names));
  std::map<TopicPartition, CheckGuardsResponse::Partition> partitions;
  for (const std::optional<LocalTopic>& local : locals) {
    for (int32_t index = 0; local && index < local->partition_count; ++index) {
      partitions[{local->name, index}].obstacle = "its leader on the source has yet to answer";
    }
  }
  CO_ASSIGN(const auto answers, AskAllGuards(call, request));
  for (const Result<CheckGuardsResponse>& answer : answers) {
    if (!answer.ok()) continue;
    blocked.insert(answer->blocked.begin(), answer->blocked.end());
    for (const CheckGuardsResponse::Partition& partition : answer->partitions) {
      // A deposed leader may not know it yet, so the highest epoch counts.
      auto& known = partitions[{partition.log.topic_name, partition.log.partition_index}];
      if (partition.leader_epoch > known.leader_epoch) known = partition;
    }
  }
  GuardSurvey survey;
  for (auto& [id, partition] : partitions) {
    survey.ends.push_back(partition.log);
    if (partition.obstacle.empty()) continue;
    survey.moving.push_back({id.topic, id.partition, -1, std::move(partition.obstacle)});
  }
  co_return survey;
}

}  // namespace

Task<> CheckAllGuard(AdminCall& call) {
  const CheckGuardsRequest nothing;
  CO_ASSIGN(const auto answers, AskAllGuards(call, nothing));
  if (std::ranges::none_of(answers,
                           [](const auto& answer) { return IsUnsupported(answer.status()); })) {
    co_return absl::OkStatus();
  }
  co_return KafkaError(ErrorCode::kUnsupportedVersion, "one of its brokers cannot guard writes");
}

// A producer that has been refused may hold group offsets back without having a record here, so
// those are aborted even when nothing else is left to wait for.
Task<GuardSurvey> SurveyGuards(AdminCall& call, std::vector<std::string> topics, bool of_fence) {
  CheckGuardsRequest request{call.catalog().version().value(), std::move(topics), of_fence};
  const Instant began = call.scope.Now();
  std::set<ProducerId> blocked;
  for (absl::Duration pause = kFirstSurveyPause;; pause = std::min(2 * pause, kSurveyPauseMax)) {
    request.aborted.clear();
    if (call.scope.Now() >= began + kCommitGrace) {
      request.aborted.assign(blocked.begin(), blocked.end());
      blocked.clear();
    }
    CO_ASSIGN(GuardSurvey survey, SurveyOnce(call, request, blocked));
    if (survey.moving.empty() || call.scope.Now() >= began + kSurveyMax) {
      const CheckGuardsRequest abort{.aborted = {blocked.begin(), blocked.end()}};
      if (!blocked.empty()) {
        CO_TRY(AskAllGuards(call, abort));
      }
      co_return survey;
    }
    CO_TRY(call.scope.Sleep(pause));
  }
}

}  // namespace kmirror::internal
