// A verify's requests: each has the partition's leader compare the logs for about a second.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/internal/missing_head.h"
#include "kmirror/internal/admin/log_comparison.h"
#include "kmirror/internal/admin/relay.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/admin/sandbox.h"
#include "kmirror/internal/engine/engine_core.h"
#include "kmirror/internal/engine/mirror.h"
#include "kmirror/internal/partition/driver.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/internal/upkeep/compaction_grant.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {
namespace {

using state::PartitionState;
using wire::CompareLogsRequest;
using wire::CompareLogsResponse;

constexpr absl::Duration kSlice = absl::Seconds(1);
constexpr size_t kStepBytes = 1 << 20;
constexpr int64_t kSliceBytesMax = 64 << 20;

absl::Status Authorize(AdminCall& call, const CompareLogsRequest& request) {
  if (request.relayed) return call.AuthorizeBroker();
  absl::Status allowed = call.Authorize(Acl::Operation::kDescribe, request.mirror_name);
  if (!allowed.ok() || call.may(Acl::Operation::kRead, Acl::Resource::kTopic, request.topic_name)) {
    return allowed;
  }
  return KafkaError(ErrorCode::kTopicAuthorizationFailed,
                    absl::StrCat("not authorized to read topic ", Quote(request.topic_name)));
}

absl::StatusOr<state::TopicRecord> TopicOf(AdminCall& call, const CompareLogsRequest& request) {
  const state::TopicRecord* topic = TopicNamed(call.catalog(), request.topic_name);
  if (topic != nullptr && topic->mirror == request.mirror_name) return *topic;
  if (auto mirror = MirrorNamed(call.catalog(), request.mirror_name); !mirror.ok()) {
    return mirror.status();
  }
  return KafkaError(ErrorCode::kTopicNotInClusterMirror,
                    absl::StrCat("topic ", Quote(request.topic_name), " is not in this mirror"));
}

// Where the log ceases to claim that it is a copy of the source's.
absl::StatusOr<Offset> EndOfCopy(const Partition& partition) {
  const state::PartitionRecord& record = partition.record();
  const bool stopping =
      record.state == PartitionState::kStopping || record.state == PartitionState::kStopped;
  if (partition.topic().desired != state::DesiredState::kStopped) {
    if (record.aligned && !stopping) return partition.log().committed_end();
    return RetriableError("the partition has not finished log alignment");
  }
  if (record.state != PartitionState::kStopped) return RetriableError("the partition is stopping");
  const Offset end = record.stop_report.end;
  if (record.aligned && end.known()) return std::min(end, partition.log().end());
  return WrongState(
      "it was stopped before log alignment had finished, so it is not a copy of the source");
}

// Fills in both logs' extents, and where the comparison begins. Gives where it is to end.
Task<Offset> Survey(Partition& partition, const CompareLogsRequest& request,
                    CompareLogsResponse& response) {
  LocalLog& log = partition.log();
  SourceLog& source = partition.source();
  CO_TRY(partition.Load());
  CO_TRY(log.Refresh());
  const absl::StatusOr<Offset> end = EndOfCopy(partition);
  if (!end.ok()) co_return end;
  if (request.end > *end) {
    const bool stopped = partition.record().state == PartitionState::kStopped;
    co_return KafkaError(
        stopped ? ErrorCode::kOffsetOutOfRange : ErrorCode::kOffsetNotAvailable,
        absl::StrCat("the copy ends at offset ", end->value(), ", short of ", request.end.value()));
  }
  CO_TRY(source.Connect());
  const Offset begin = std::max({request.offset, log.start(), source.start()});
  response.copy = {std::min(log.start(), *end), *end};
  response.source = {source.start(), source.start()};
  if (!source.left_out().empty()) response.left_out = source.left_out();
  response.local_end = log.committed_end();
  response.keeps_epochs = partition.capabilities().keeps_epochs;
  response.compared = {begin, begin};
  const OffsetRange head{std::max(request.offset, source.start()), std::min(log.start(), *end)};
  CO_ASSIGN(const bool missing, Consult(partition, epoch::IsMissing, head));
  if (missing) response.missing = head;
  if (!missing && partition.record().compaction.refilling) {
    // It is not merely behind: it has dropped what it had.
    CO_ASSIGN(const Probe rest, source.GlanceAt(std::max(*end, source.start())));
    if (rest.crowded_out || !rest.batches.empty()) {
      response.missing = {std::max(*end, source.start()), rest.high_watermark};
    }
  }
  co_return request.end.known() ? request.end : *end;
}

// Under a rate limit, a quarter of a second's worth.
size_t StepBytes(const MirrorConfig& config) {
  if (!config.rate_limit) return kStepBytes;
  return std::clamp<size_t>(*config.rate_limit / 4, 1, kStepBytes);
}

// The real mirror's, which may go at any wait.
RateLimit* RateOf(AdminCall& call, const std::string& name) {
  Mirror* mirror = call.core.FindMirror(name);
  return mirror != nullptr ? &mirror->rate() : nullptr;
}

// It waits for its turn once, as a fetcher does, and does not look again: a mirror that is catching
// up would always have got there first. False if that turn comes after `deadline`.
Task<bool> AwaitTurn(AdminCall& call, const std::string& mirror, Instant deadline) {
  const RateLimit* rate = RateOf(call, mirror);
  const Instant now = call.scope.Now();
  const Instant turn = rate != nullptr ? now + rate->Pause(now) : now;
  if (turn > now) {
    CO_TRY(call.scope.Sleep(std::min(turn, deadline) - now));
  }
  co_return turn <= deadline;
}

bool HasUnequalBatches(const CompareLogsResponse& response) {
  return !response.copy_batches.empty() || !response.source_batches.empty();
}

bool IsFull(const CompareLogsResponse& response) {
  return response.obstacle != CompareLogsResponse::Obstacle::kNone || HasUnequalBatches(response) ||
         response.same_batches.size() >= kStepBytes || response.same_bytes >= kSliceBytesMax;
}

Task<> CompareSlice(AdminCall& call, Partition& partition, ComparisonStep step,
                    CompareLogsResponse& response) {
  const std::string& mirror = partition.mirror().name;
  const Instant deadline = call.scope.Now() + kSlice;
  do {
    CO_ASSIGN(const bool in_time, AwaitTurn(call, mirror, deadline));
    if (!in_time) break;
    CO_ASSIGN(const size_t bytes, CompareNext(partition, step, response));
    if (RateLimit* rate = RateOf(call, mirror)) rate->Charge(bytes, call.scope.Now());
  } while (response.compared.end < step.end && !IsFull(response) && call.scope.Now() < deadline);
  co_return absl::OkStatus();
}

Task<bool> IsCompacted(AdminCall& call, Partition& partition, const state::TopicRecord& topic) {
  if (topic.delete_retention_ms || HasOwnCompaction(topic)) co_return true;
  // Until a stop, nothing else may have compacted the copy.
  if (topic.desired != state::DesiredState::kStopped) {
    co_return co_await partition.source().IsCompactedNow();
  }
  std::vector<std::string> names = {topic.name};
  const auto configs = co_await call.scope.Call(call.context.sync_target(),
                                                &SyncTarget::DescribeTopicConfigs, names);
  if (IsUnsupported(configs.status())) co_return false;
  if (!configs.ok()) co_return configs.status();
  const Result<Properties>& config = configs->at(0);
  if (!config.ok()) co_return config.status();
  co_return CompactionOf(*config).compacted;
}

Task<CompareLogsResponse> CompareHere(AdminCall& call, const CompareLogsRequest& request,
                                      const state::TopicRecord& topic, Leadership leadership) {
  const auto sandbox = call.sandboxes.Take(topic.mirror, std::vector(1, topic));
  if (!sandbox.ok()) co_return sandbox.status();
  Partition partition((*sandbox)->mirror(), std::move(leadership));
  CompareLogsResponse response;
  ComparisonStep step{.max_bytes = StepBytes(partition.mirror().config()),
                      .include_same_batches = request.include_same_batches};
  CO_ASSIGN(step.end, Survey(partition, request, response));
  if (response.compared.end < step.end) {
    CO_TRY(CompareSlice(call, partition, step, response));
  } else {
    CO_ASSIGN(const Probe probe, partition.source().GlanceAt(response.source.begin));
    response.source.end = std::max(response.source.end, probe.high_watermark);
  }
  if (HasUnequalBatches(response)) {
    CO_ASSIGN(response.compacted, IsCompacted(call, partition, topic));
  }
  // A stop or a start may have changed the log under the same leadership.
  const absl::StatusOr<state::TopicRecord> now = TopicOf(call, request);
  if (!now.ok() || *now != topic) co_return RetriableError("the topic's state has changed");
  co_return response;
}

}  // namespace

Task<CompareLogsResponse> Answer(AdminCall& call, CompareLogsRequest request) {
  if (absl::Status allowed = Authorize(call, request); !allowed.ok()) co_return allowed;
  const TopicPartition id{request.topic_name, request.partition_index};
  const absl::StatusOr<state::TopicRecord> topic = TopicOf(call, request);
  if (!topic.ok() && !request.relayed) co_return topic.status();
  const std::optional<Leadership> led = call.core.FindLeadership(id);
  if (topic.ok() && led && call.catalog().FindTopic(id.topic, led->topic_id) != nullptr) {
    co_return co_await CompareHere(call, request, *topic, *led);
  }
  co_return co_await Relay(
      call, request,
      KafkaError(ErrorCode::kLeaderNotAvailable, absl::StrCat(id.ToString(), " has no leader")));
}

}  // namespace kmirror::internal
