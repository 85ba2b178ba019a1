// Topic settings. topic_rules.h has those that the broker acts on.
#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "kmirror/single_node_broker/requests/node.h"
#include "kmirror/single_node_broker/tables/tables.h"
#include "kmirror/single_node_broker/tables/topic_rules.h"
#include "kmirror/wire/internal/protocol/alter_configs.h"

namespace kmirror::broker {
namespace {

using enum ErrorCode;
using wire::ConfigOperation;
using wire::ConfigResourceType;
using wire::ConfigSource;
using wire::DescribeConfigsRequest;
using wire::IncrementalAlterConfigsRequest;

absl::StatusOr<Properties> SettingsOf(const Node& node, ConfigResourceType type,
                                      const std::string& name) {
  if (type == ConfigResourceType::kTopic) {
    if (!node.store.metadata().FindTopic(name)) return KafkaError(kUnknownTopicOrPartition);
    return node.tables.ConfigsOf(name);
  }
  if (type == ConfigResourceType::kBroker) {
    if (name.empty()) return Properties();  // The defaults of the cluster.
    if (name == absl::StrCat(node.options.node_id.value())) return node.options.settings;
  }
  return KafkaError(kInvalidRequest, "only topics and this broker have settings");
}

void DescribeConfigs(Node& node, const Caller& /*caller*/, DescribeConfigsRequest request,
                     Reply<wire::DescribeConfigsResponse> reply) {
  DropRepeats(request.resources, [](const auto& asked) {
    return std::pair(asked.resource_type, asked.resource_name);
  });
  AnswerEach(request.resources, reply->results, [&](const auto& asked, auto& answer) {
    answer = {.resource_type = asked.resource_type, .resource_name = asked.resource_name};
    const auto settings = SettingsOf(node, asked.resource_type, asked.resource_name);
    if (!settings.ok()) return SetError(answer, settings.status());
    const bool of_topic = asked.resource_type == ConfigResourceType::kTopic;
    const auto& keys = asked.configuration_keys;
    const auto add = [&](const std::string& name, const std::string& value, ConfigSource source) {
      if (keys && !keys->empty() && std::ranges::count(*keys, name) == 0) return;
      answer.configs.push_back(
          {.name = name, .value = value, .read_only = !of_topic, .config_source = source});
      if (request.include_synonyms) answer.configs.back().synonyms = {{name, value, source}};
    };
    for (const auto& [name, value] : *settings) {
      add(name, value, of_topic ? ConfigSource::kTopic : ConfigSource::kStaticBroker);
    }
    if (!of_topic) return;
    // Without these, a mirror would give the copy Kafka's retention of a week.
    for (const auto& [name, value] : TopicDefaults()) {
      if (!settings->contains(name)) add(name, value, ConfigSource::kDefault);
    }
  });
}

// Adds the items of one comma-separated list to another, or takes them out.
std::string EditList(absl::string_view list, absl::string_view edit, bool append) {
  std::vector<absl::string_view> items;
  const auto split = [](absl::string_view text, auto take) {
    for (const absl::string_view item : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
      take(absl::StripAsciiWhitespace(item));
    }
  };
  split(list, [&](absl::string_view item) { items.push_back(item); });
  std::set<absl::string_view> unwanted;
  split(edit, [&](absl::string_view item) {
    append ? items.push_back(item) : static_cast<void>(unwanted.insert(item));
  });
  std::erase_if(items, [&](absl::string_view item) { return !unwanted.insert(item).second; });
  return absl::StrJoin(items, ",");
}

absl::StatusOr<TopicConfigChange> ChangeOf(const Node& node,
                                           const IncrementalAlterConfigsRequest::Resource& asked) {
  if (asked.resource_type != ConfigResourceType::kTopic) {
    return KafkaError(kInvalidRequest, "only a topic's settings can change while the broker runs");
  }
  absl::StatusOr<Properties> present = SettingsOf(node, asked.resource_type, asked.resource_name);
  if (!present.ok()) return present.status();
  TopicConfigChange change = {.topic = asked.resource_name};
  for (const auto& [name, operation, value] : asked.configs) {
    if (operation == ConfigOperation::kDelete) {
      change.removed.push_back(name);
    } else if (value && operation == ConfigOperation::kSet) {
      change.set[name] = *value;
    } else if (value &&
               (operation == ConfigOperation::kAppend || operation == ConfigOperation::kSubtract)) {
      change.set[name] = EditList((*present)[name], *value, operation == ConfigOperation::kAppend);
    } else {
      return KafkaError(kInvalidRequest, "a change needs a known operation and a value");
    }
  }
  return change;
}

void AlterConfigs(Node& node, const Caller& /*caller*/,
                  const IncrementalAlterConfigsRequest& request,
                  Reply<wire::IncrementalAlterConfigsResponse> reply) {
  AnswerEach(request.resources, reply->results, [&](const auto& asked, auto& answer) {
    answer = {.resource_type = asked.resource_type, .resource_name = asked.resource_name};
    const absl::StatusOr<TopicConfigChange> change = ChangeOf(node, asked);
    if (!change.ok()) return SetError(answer, change.status());
    SetError(answer, request.validate_only ? node.tables.CheckConfigs(*change)
                                           : node.tables.AlterConfigs(*change));
  });
  SaveForResults(node.tables.configs, reply);
}

}  // namespace

std::vector<Route> ConfigRoutes() {
  return {RouteTo<DescribeConfigsRequest, DescribeConfigs>(),
          RouteTo<IncrementalAlterConfigsRequest, AlterConfigs>()};
}

}  // namespace kmirror::broker
