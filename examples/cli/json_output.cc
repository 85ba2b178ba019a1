#include <cstdint>
#include <optional>

#include "kmirror/examples/cli/output.h"
#include "nlohmann/json.hpp"

namespace kmirror::cli {
namespace {

using Json = nlohmann::ordered_json;

// Text from a broker need not be valid UTF-8.
std::string Dump(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json RangeJson(const wire::DescribedRange& range) {
  return {{"from", range.begin.value()}, {"to", range.end.value()}};
}

Json PartitionJson(const std::string& mirror, const std::string& topic,
                   const wire::DescribedPartition& partition) {
  Json lost = Json::array();
  for (const wire::DescribedRange& range : partition.lost) lost.push_back(RangeJson(range));
  return {{"mirror", mirror},
          {"topic", topic},
          {"partition", partition.partition_index},
          {"sourceOffset", partition.source_offset.value()},
          {"destinationOffset", partition.destination_offset.value()},
          {"lag", partition.lag},
          {"state", partition.state},
          {"retryAttempt", partition.retry_attempt},
          {"errorMessage", TextOrNull(partition.error_message.value_or(partition.waiting_for))},
          {"waitingFor", TextOrNull(partition.waiting_for)},
          {"writable", partition.writable},
          {"lastFetchAgeMs", partition.last_fetch_age_ms},
          {"lostRanges", lost},
          {"cutRange", partition.cut ? RangeJson(*partition.cut) : Json()},
          {"suspect", partition.suspect}};
}

Json MirrorJson(const wire::DescribedMirror& mirror) {
  Json topics = Json::array();
  for (const wire::DescribedTopic& topic : mirror.topics) {
    topics.push_back({{"topic", topic.topic_name}, {"desiredState", topic.desired_state}});
  }
  Json config = Json::object();
  for (const auto& [key, value] : mirror.config) config[key] = value ? Json(*value) : Json();
  Json steps = Json::array();
  for (const wire::DescribedSyncStep& step : mirror.sync_steps) {
    steps.push_back({{"step", step.step},
                     {"lastSuccessAgeMs", step.last_success_age_ms},
                     {"errorMessage", TextOrNull(step.error)}});
  }
  return {{"mirror", mirror.mirror_name},
          {"sourceClusterId", mirror.source_cluster_id.value_or("")},
          {"sourceBootstrapServer", mirror.source_bootstrap.value_or("")},
          {"topics", topics},
          {"discoveryPatterns", mirror.discovery_patterns},
          {"config", config},
          {"syncSteps", steps},
          {"weakerPromises", mirror.weaker_promises}};
}

}  // namespace

std::string OutcomeJson(const Outcome& outcome) {
  Json json = {{"mirror", outcome.mirror}, {"warnings", outcome.warnings}};
  if (!outcome.topics) return Dump(json);
  Json& topics = json["topics"] = Json::array();
  for (const auto& [topic, error] : *outcome.topics) {
    topics.push_back({{"topic", topic},
                      {"error", ErrorName(error.code)},
                      {"errorMessage", TextOrNull(error.message.value_or(""))}});
  }
  return Dump(json);
}

std::string MirrorsJson(const Mirrors& mirrors) {
  Json json = Json::array();
  for (const wire::DescribedMirror& mirror : mirrors) json.push_back(MirrorJson(mirror));
  return Dump(json);
}

std::string PartitionsJson(const Mirrors& mirrors) {
  Json json = Json::array();
  for (const wire::DescribedMirror& mirror : mirrors) {
    for (const wire::DescribedTopic& topic : mirror.topics) {
      for (const wire::DescribedPartition& partition : topic.partitions) {
        json.push_back(PartitionJson(mirror.mirror_name, topic.topic_name, partition));
      }
    }
  }
  return Dump(json);
}

}  // namespace kmirror::cli
