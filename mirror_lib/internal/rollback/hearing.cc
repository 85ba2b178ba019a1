#include "kmirror/internal/rollback/hearing.h"

#include <algorithm>
#include <utility>

#include "kmirror/internal/context/peers.h"
#include "kmirror/internal/sync/stored_topics.h"

namespace kmirror::internal {
namespace {

using wire::ReadRunsResponse;

constexpr absl::Duration kStuckWait = absl::Seconds(10);
// A leader that has just been elected may find transactions of which nobody else knows.
constexpr absl::Duration kElectionWait = absl::Seconds(1);
constexpr absl::Duration kWorkingWait = absl::Minutes(1);
constexpr absl::Duration kFirstAskPause = absl::Milliseconds(2);
constexpr absl::Duration kAskPauseMax = absl::Milliseconds(200);

using Round = std::map<TopicPartition, ReadRunsResponse::Partition>;

Task<Round> AskAll(MirrorContext& mirror, const Scope& scope, const ReadOwnRuns& own,
                   const wire::ReadRunsRequest& request) {
  auto others = AskOthers(scope, mirror.engine.peers, request);
  std::vector<Result<ReadRunsResponse>> responses = {own(request)};
  auto answers = co_await others;
  if (answers.ok()) std::ranges::move(answers->given, std::back_inserter(responses));
  Round round;
  for (Result<ReadRunsResponse>& response : responses) {
    for (size_t i = 0; response.ok() && i < response->partitions.size(); ++i) {
      // A deposed leader may not know it yet, so the highest epoch counts.
      ReadRunsResponse::Partition& answer = response->partitions[i];
      auto& known = round[{answer.topic_name, answer.partition_index}];
      if (answer.leader_epoch > known.leader_epoch) known = std::move(answer);
    }
  }
  co_return round;
}

void TakeTestimony(const Round& round, Instant now, Hearing& hearing,
                   std::set<std::string>& involved) {
  constexpr wire::Limits kLimits = {.max_array_elements = txn::kRunEntriesMax,
                                    .max_decoded_bytes = size_t{256} << 20};
  for (const auto& [id, answer] : round) {
    if (answer.standing != ReadRunsResponse::Standing::kReady || !hearing.contains(id)) continue;
    absl::StatusOr<Testimony> testimony = wire::Decode<Testimony>(answer.testimony, 0, kLimits);
    if (!testimony.ok()) continue;
    if (testimony->has_commits) involved.insert(id.topic);
    hearing[id] = {*std::move(testimony), now};
  }
}

}  // namespace

Task<Hearing> Hear(MirrorContext& mirror, const Scope& scope, const ReadOwnRuns& own,
                   wire::ReadRunsRequest request, std::vector<state::TopicRecord> topics,
                   std::set<std::string> involved) {
  CO_ASSIGN(const auto locals, FindLocalTopics(mirror.engine, scope, NamesOf(topics)));
  Hearing hearing;
  for (size_t i = 0; i < topics.size(); ++i) {
    if (!locals[i] || !topics[i].IsFor(locals[i]->id)) continue;
    for (int32_t index = 0; index < locals[i]->partition_count; ++index) {
      hearing[{topics[i].name, index}];
    }
  }
  const Instant began = scope.Now();
  for (absl::Duration pause = kFirstAskPause;; pause = std::min(pause * 1.5, kAskPauseMax)) {
    request.partitions.clear();
    for (const auto& [id, heard] : hearing) {
      if (!heard.testimony) request.partitions.push_back({id.topic, id.partition});
    }
    const absl::Duration waited = scope.Now() - began;
    CO_ASSIGN(const Round round, AskAll(mirror, scope, own, request));
    TakeTestimony(round, scope.Now(), hearing, involved);
    const bool waits = std::ranges::any_of(hearing, [&](const auto& entry) {
      if (entry.second.testimony) return false;
      const auto answer = round.find(entry.first);
      if (answer == round.end())
        return waited < (involved.contains(entry.first.topic) ? kStuckWait : kElectionWait);
      const bool working = answer->second.standing == ReadRunsResponse::Standing::kWorking;
      return waited < (working ? kWorkingWait : kStuckWait);
    });
    if (!waits) co_return hearing;
    CO_TRY(scope.Sleep(pause));
  }
}

}  // namespace kmirror::internal
