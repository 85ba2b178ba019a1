#include "kmirror/cli/output/json_output.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/escaping.h"
#include "kmirror/cli/output/text.h"
#include "nlohmann/json.hpp"

namespace kmirror::cli {
namespace {

using Json = nlohmann::ordered_json;
using wire::DescribedPartition;
using wire::DescribedStop;

constexpr int kExportVersion = 1;
constexpr int kOneLine = -1;

// Text from a broker need not be valid UTF-8, and may hold what would drive a terminal.
std::string Dump(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <typename Items, typename Convert>
Json ArrayOf(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

// Each object begins with its topic and partition.
template <typename Convert>
Json PartitionArray(const wire::DescribedMirror& mirror, Convert convert) {
  Json array = Json::array();
  ForEachPartition(mirror, [&](const std::string& topic, const DescribedPartition& partition) {
    Json json = {{"topic", topic}, {"partition", partition.partition_index}};
    json.update(convert(TopicPartition{topic, partition.partition_index}, partition));
    array.push_back(std::move(json));
  });
  return array;
}

Json RangeJson(const OffsetRange& range) {
  if (range.empty()) return {};
  return {{"from", range.begin.value()}, {"to", range.end.value()}};
}

Json RangeOrNull(const std::optional<OffsetRange>& range) {
  return range ? RangeJson(*range) : Json();
}

Json SettingsJson(const std::vector<wire::MirrorSetting>& settings) {
  Json json = Json::object();
  for (const auto& [key, value] : settings) json[key] = value ? Json(*value) : Json();
  return json;
}

Json OwnRetentionJson(const wire::DescribedTopic& topic) {
  return topic.own_retention ? SettingsJson(*topic.own_retention) : Json();
}

Json ErrorJson(const wire::AdminError& error) {
  return {{"error", ErrorName(error.code)},
          {"errorMessage", TextOrNull(error.message.value_or(""))}};
}

Json Trouble(const DescribedPartition& partition) {
  return TextOrNull(partition.error_message.value_or(partition.waiting_for));
}

Json PartitionJson(const wire::DescribedMirror& mirror, const wire::DescribedTopic& topic,
                   const DescribedPartition& partition) {
  const wire::DescribedSyncStep& groups = GroupsOf(mirror);
  const bool runs = topic.desired_state != "STOPPED";
  return {{"mirror", mirror.mirror_name},
          {"topic", topic.topic_name},
          {"partition", partition.partition_index},
          {"sourceOffset", partition.source_offset.value()},
          {"destinationOffset", partition.destination_offset.value()},
          {"lag", partition.lag},
          {"state", partition.state},
          {"retryAttempt", partition.retry_attempt},
          {"errorMessage", Trouble(partition)},
          {"waitingFor", TextOrNull(partition.waiting_for)},
          {"writable", partition.writable},
          {"lagMs", partition.lag_ms},
          {"lastFetchAgeMs", partition.last_fetch_age_ms},
          {"lostRanges", ArrayOf(partition.lost, RangeJson)},
          {"cutRange", RangeOrNull(partition.cut)},
          {"suspect", partition.suspect},
          {"setAsideRange", RangeOrNull(partition.set_aside)},
          {"ownRetention", OwnRetentionJson(topic)},
          {"groupCount", runs ? groups.group_count : -1},
          {"offsetsAgeMs", runs ? groups.last_success_age_ms : -1},
          {"strayOffsets", partition.stray_offsets},
          {"synchronous", topic.synchronous},
          {"confirmationDelayMs", partition.confirmation_delay_ms},
          {"leftOutBelow", partition.left_out_below.value()}};
}

Json CatchUpJson(const CatchUp& pace) {
  const bool never = pace.time_left == absl::InfiniteDuration();
  return {{"offsetsPerSecond", pace.offsets_per_second.value_or(-1)},
          {"bytesPerSecond", pace.bytes_per_second.value_or(-1)},
          {"catchUpMs", pace.time_left && !never ? absl::ToInt64Milliseconds(*pace.time_left) : -1},
          {"notGaining", never}};
}

Json MirrorJson(const wire::DescribedMirror& mirror) {
  const auto topic_json = [](const wire::DescribedTopic& topic) -> Json {
    return {{"topic", topic.topic_name},
            {"desiredState", topic.desired_state},
            {"ownRetention", OwnRetentionJson(topic)},
            {"exists", !topic.partitions.empty()}};
  };
  const auto step_json = [](const wire::DescribedSyncStep& step) -> Json {
    return {{"step", step.step},
            {"lastSuccessAgeMs", step.last_success_age_ms},
            {"errorMessage", TextOrNull(step.error)},
            {"groupCount", step.group_count},
            {"warnings", step.warnings}};
  };
  return {{"mirror", mirror.mirror_name},
          {"sourceClusterId", mirror.source_cluster_id.value_or("")},
          {"sourceBootstrapServer", mirror.source_bootstrap.value_or("")},
          {"topics", ArrayOf(mirror.topics, topic_json)},
          {"discoveryPatterns", mirror.discovery_patterns},
          {"config", SettingsJson(mirror.config)},
          {"syncSteps", ArrayOf(mirror.sync_steps, step_json)},
          {"weakerPromises", mirror.weaker_promises},
          {"synchronous", mirror.synchronous == Synchronous::Stage::kOn},
          {"synchronousTransactions",
           mirror.synchronous == Synchronous::Stage::kOn && mirror.synchronous_transactions}};
}

Json OutcomeJson(const Outcome& outcome) {
  Json json = {{"mirror", outcome.mirror}, {"warnings", outcome.warnings}};
  if (!outcome.topics) return json;
  json["topics"] = ArrayOf(*outcome.topics, [&](const wire::MirrorTopicResult& result) {
    Json topic = {{"topic", result.topic_name}};
    topic.update(ErrorJson(result.error));
    if (outcome.running) topic["running"] = outcome.running->contains(result.topic_name);
    if (outcome.drained) topic["drained"] = outcome.drained->contains(result.topic_name);
    return topic;
  });
  return json;
}

Json TailJson(const wire::DescribedTail& tail) {
  return {{"tail", TailLabel(tail.name)},
          {"topic", tail.name.topic_name},
          {"partition", tail.name.partition_index},
          {"broker", tail.name.broker.value()},
          {"offsets", RangeJson(tail.offsets)},
          {"cutAt", tail.cut.value()},
          {"bytes", tail.bytes},
          {"timeMs", tail.time_ms},
          {"location", tail.location},
          {"setAside", tail.set_aside()}};
}

Json TailOrNull(const std::map<TopicPartition, wire::DescribedTail>& tails,
                const TopicPartition& id) {
  const auto found = tails.find(id);
  return found == tails.end() ? Json() : TailJson(found->second);
}

Json PlanJson(const std::string& topic, const wire::PlannedPartition& plan) {
  Json json = {{"topic", topic},
               {"partition", plan.partition_index},
               {"keepRange", RangeJson(KeptBy(plan))},
               {"cutRange", RangeJson(plan.cut)},
               {"copyRange", RangeJson(plan.copied)},
               {"preserved", plan.preserved},
               {"trimRange", RangeJson(plan.trimmed)},
               {"lostRange", RangeJson(plan.lost)},
               {"setAsideRange", RangeJson(SetAsideBy(plan))},
               {"setAsideTailRange", RangeOrNull(plan.set_aside_tail)},
               {"leftOutRange", RangeOrNull(plan.left_out)},
               {"copyAgain", plan.copy_again ? Json(*plan.copy_again) : Json()},
               {"sameTopic", plan.same_topic ? Json(*plan.same_topic) : Json()}};
  json.update(ErrorJson(plan.error));
  return json;
}

Json StopJson(const TopicPartition& /*id*/, const DescribedPartition& partition) {
  const auto transaction_json = [](const DescribedStop::Transaction& aborted) -> Json {
    return {{"producerId", aborted.producer_id.value()},
            {"producerEpoch", aborted.producer_epoch},
            {"firstOffset", aborted.first_offset.value()},
            {"committedOn", TextOrNull(aborted.committed_on)}};
  };
  const auto group_json = [](const DescribedStop::Group& group) -> Json {
    return {{"group", group.group_id},
            {"sourceOffset", group.source_offset.value()},
            {"storedOffset", group.stored_offset.value()}};
  };
  const DescribedStop stop = StopOf(partition);
  return {{"state", partition.state},
          {"writable", partition.writable},
          {"errorMessage", Trouble(partition)},
          {"lastMirroredOffset", std::max<int64_t>(stop.end_offset.value() - 1, -1)},
          {"lastKnownLag", stop.lag},
          {"lagAgeMs", stop.lag_age_ms},
          {"abortedCount", stop.aborted_count},
          {"abortedTransactions", ArrayOf(stop.aborted, transaction_json)},
          {"clampedCount", stop.clamped_count},
          {"clampedGroups", ArrayOf(stop.clamped, group_json)},
          {"groupCount", stop.group_count},
          {"offsetsAgeMs", stop.offsets_age_ms},
          {"lostRanges", ArrayOf(partition.lost, RangeJson)},
          {"suspect", partition.suspect}};
}

Json RollbackJson(const std::vector<wire::DescribedTopic>& topics) {
  const std::optional<RollbackTotals> totals = TotalsOf(topics);
  if (!totals) return {};
  const auto range_json = [](const auto& entry) {
    Json json = {{"topic", entry.first.topic}, {"partition", entry.first.partition}};
    json.update(RangeJson(entry.second));
    return json;
  };
  return {{"whole", totals->doubts.empty()},
          {"rolledBack", totals->transactions},
          {"wentBackMs", totals->went_back_ms},
          {"doubts", totals->doubts},
          {"truncated", ArrayOf(totals->truncated, range_json)}};
}

Json ObstacleJson(const wire::DrainObstacle& obstacle) {
  return {{"topic", TextOrNull(obstacle.topic_name)},
          {"partition", obstacle.partition_index},
          {"lag", obstacle.lag},
          {"reason", obstacle.reason}};
}

const char* Name(audit::Verdict verdict) {
  switch (verdict) {
    case audit::Verdict::kSame:
      return "same";
    case audit::Verdict::kDifferent:
      return "different";
    case audit::Verdict::kUndecided:
      break;
  }
  return "undecided";
}

Json VerifiedJson(const VerifiedPartition& verified) {
  const audit::Verification& result = verified.result;
  return {{"topic", verified.partition.topic},
          {"partition", verified.partition.partition},
          {"result", Name(result.verdict)},
          {"firstDifference", result.difference.value()},
          {"reason", TextOrNull(result.reason)},
          {"comparedRange", RangeJson(result.compared)},
          {"copyRange", RangeJson(result.copy)},
          {"sourceRange", RangeJson(result.source)},
          {"sameRecords", result.same_records},
          {"compactedRecords", result.compacted_records},
          {"bytes", result.bytes},
          {"missingRange", RangeJson(result.missing)},
          {"leftOutRange", RangeJson(result.left_out)}};
}

Json TransactionJson(audit::Outcome outcome) {
  switch (outcome) {
    case audit::Outcome::kCommitted:
      return "committed";
    case audit::Outcome::kAborted:
      return "aborted";
    case audit::Outcome::kOpen:
      return "open";
    case audit::Outcome::kNone:
      break;
  }
  return {};
}

// Three types for the three cases, so that no reader takes one for another.
Json BytesJson(const std::string* bytes) {
  if (bytes == nullptr) return {};
  if (IsUtf8(*bytes)) return *bytes;
  return {{"base64", absl::Base64Escape(*bytes)}};
}

Json BytesJson(const std::optional<std::string>& bytes) {
  return BytesJson(bytes ? &*bytes : nullptr);
}

}  // namespace

std::string ToJson(const Outcome& outcome) { return Dump(OutcomeJson(outcome)); }

std::string ToJson(const StartReport& report) {
  Json json = OutcomeJson(report.outcome);
  json["partitions"] =
      PartitionArray(report.mirror, [&](const auto& id, const auto& partition) -> Json {
        return {{"state", partition.state},
                {"aligned", partition.aligned},
                {"errorMessage", Trouble(partition)},
                {"cutRange", RangeOrNull(partition.cut)},
                {"tail", TailOrNull(report.tails, id)},
                {"setAsideRange", RangeOrNull(partition.set_aside)},
                {"setAsideTail", TailOrNull(report.set_aside_tails, id)}};
      });
  return Dump(json);
}

std::string ToJson(const DryRunReport& report) {
  Json topics = Json::array();
  Json partitions = Json::array();
  for (const wire::PlannedTopic& topic : report.topics) {
    topics.push_back({{"topic", topic.topic_name},
                      {"created", topic.created},
                      {"running", topic.running},
                      {"warnings", topic.warnings}});
    topics.back().update(ErrorJson(topic.error));
    for (const auto& plan : topic.partitions)
      partitions.push_back(PlanJson(topic.topic_name, plan));
  }
  const auto finding_json = [](const wire::Finding& finding) -> Json {
    return {{"subject", finding.subject}, {"text", finding.text}};
  };
  return Dump({{"mirror", report.mirror},
               {"topics", topics},
               {"partitions", partitions},
               {"findings", ArrayOf(report.preflight.findings, finding_json)},
               {"neededBytes", report.preflight.needed_bytes},
               {"freeBytes", report.preflight.free_bytes}});
}

std::string ToJson(const StopReport& report) {
  Json json = OutcomeJson(report.outcome);
  const bool whole = std::ranges::all_of(*report.outcome.topics, [](const auto& topic) {
    return topic.error.code == ErrorCode::kNone;
  });
  json["stopped"] = report.stopped && whole;
  json["writable"] = report.writable && whole;
  json["moving"] = ArrayOf(report.moving, ObstacleJson);
  json["partitions"] = PartitionArray(report.mirror, StopJson);
  const auto lacking = MayLackAcknowledged(report.mirror);
  json["hasAcknowledged"] = report.writable && whole && lacking && lacking->empty();
  json["transactions"] = RollbackJson(report.mirror.topics);
  if (!report.writable && !json["transactions"].is_null()) json["transactions"]["whole"] = false;
  return Dump(json);
}

std::string ToJson(const StopDryRunReport& report) {
  Json json = OutcomeJson(report.outcome);
  json["transactions"] = RollbackJson(report.topics);
  return Dump(json);
}

std::string ToJson(const SwitchoverReport& report) {
  const zero_loss::SwitchoverReport& result = report.result;
  const char* fence = result.fence == Switchover::Fence::kWriteGate ? "writeGate" : "acl";
  return Dump({{"mirror", report.mirror},
               {"topics", result.topics},
               {"fence", result.fence == Switchover::Fence::kNone ? Json() : Json(fence)},
               {"reverse", TextOrNull(result.reverse)},
               {"closedMs", result.closed_for ? absl::ToInt64Milliseconds(*result.closed_for) : -1},
               {"warnings", result.warnings}});
}

std::string ToJson(const ClaimReport& report) {
  return Dump({{"mirror", TextOrNull(report.mirror)},
               {"topics", report.topics},
               {"warnings", report.warnings}});
}

std::string ToJson(const VerifyReport& report) {
  return Dump(
      {{"mirror", report.mirror}, {"partitions", ArrayOf(report.partitions, VerifiedJson)}});
}

std::string ToJson(const SalvageReport& report) {
  const auto tail_json = [](const SalvageReport::Tail& tail) {
    Json json = TailJson(tail.described);
    json["exportedRecords"] = tail.records;
    json["purged"] = tail.purged;
    return json;
  };
  return Dump({{"tails", ArrayOf(report.tails, tail_json)},
               {"unanswered", report.unanswered},
               {"export", TextOrNull(report.export_path.value_or(""))}});
}

std::string MirrorsJson(const Mirrors& mirrors) { return Dump(ArrayOf(mirrors, MirrorJson)); }

std::string PartitionsJson(const Mirrors& mirrors) {
  Json json = Json::array();
  for (const wire::DescribedMirror& mirror : mirrors) {
    for (const wire::DescribedTopic& topic : mirror.topics) {
      for (const DescribedPartition& partition : topic.partitions) {
        json.push_back(PartitionJson(mirror, topic, partition));
      }
    }
  }
  return Dump(json);
}

std::string WatchJson(const WatchReport& report, const std::vector<std::string>& warnings) {
  Json partitions = Json::array();
  for (const wire::DescribedMirror& mirror : report.description.mirrors) {
    for (const wire::DescribedTopic& topic : mirror.topics) {
      for (const DescribedPartition& partition : topic.partitions) {
        const TopicPartition id{topic.topic_name, partition.partition_index};
        partitions.push_back(PartitionJson(mirror, topic, partition));
        partitions.back().update(CatchUpJson(report.catch_up.at(mirror.mirror_name).at(id)));
      }
    }
  }
  return Dump({{"timeMs", absl::ToUnixMillis(report.time)},
               {"errorMessage", TextOrNull(std::string(report.error.message()))},
               {"warnings", warnings},
               {"partitions", partitions}},
              kOneLine);
}

std::string RecordJson(const wire::TailName& tail, const audit::SalvagedRecord& salvaged) {
  const wire::Record& record = salvaged.record;
  const auto header_json = [](const wire::RecordHeader& header) -> Json {
    return {{"key", BytesJson(&header.key)}, {"value", BytesJson(header.value)}};
  };
  // An initialiser list would make an array of each pair first, and this runs for every record.
  Json json = Json::object();
  json.get_ref<Json::object_t&>().reserve(17);
  json["version"] = kExportVersion;
  json["tail"] = TailLabel(tail);
  json["topic"] = tail.topic_name;
  json["partition"] = tail.partition_index;
  json["offset"] = record.offset.value();
  json["leaderEpoch"] = salvaged.leader_epoch.value();
  json["timestamp"] = record.timestamp_ms;
  json["timestampType"] = salvaged.log_append_time ? "LogAppendTime" : "CreateTime";
  json["producerId"] = salvaged.producer_id.value();
  json["producerEpoch"] = salvaged.producer_epoch;
  json["transaction"] = TransactionJson(salvaged.outcome);
  json["belowCut"] = salvaged.below_cut;
  json["setAside"] = salvaged.set_aside;
  json["stranded"] = salvaged.stranded;
  json["headers"] = ArrayOf(record.headers, header_json);
  json["key"] = BytesJson(record.key);
  json["value"] = BytesJson(record.value);
  return Dump(json, kOneLine);
}

}  // namespace kmirror::cli
