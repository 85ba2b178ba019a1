// Topic settings, ACLs and quotas. topic_rules.h has the settings that it acts on. It enforces no
// ACL and no quota.
#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "kmirror/single_node_broker/requests/node.h"
#include "kmirror/single_node_broker/tables/tables.h"
#include "kmirror/wire/internal/protocol/alter_acls.h"
#include "kmirror/wire/internal/protocol/alter_client_quotas.h"
#include "kmirror/wire/internal/protocol/alter_configs.h"
#include "kmirror/wire/internal/protocol/client_quotas.h"
#include "kmirror/wire/internal/protocol/scram_credentials.h"

namespace kmirror::broker {
namespace {

using enum ErrorCode;
using wire::ConfigOperation;
using wire::ConfigResourceType;
using wire::ConfigSource;
using wire::DescribeAclsRequest;
using wire::DescribeClientQuotasRequest;
using wire::DescribeConfigsRequest;
using wire::IncrementalAlterConfigsRequest;

constexpr size_t kAclFiltersMax = 1000;

template <typename AnyTable, typename Response>
void SaveForResults(AnyTable& table, Reply<Response> reply) {
  table.Save([reply](const absl::Status& saved) {
    for (auto& result : reply->results) {
      if (result.error_code == kNone) SetError(result, saved);
    }
  });
}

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

bool MatchesResource(const DescribeAclsRequest& filter, const Acl& acl) {
  const auto pattern = static_cast<Acl::Pattern>(filter.pattern_type_filter);
  const std::optional<std::string>& name = filter.resource_name_filter;
  if (pattern != Acl::Pattern::kMatch) {
    return (pattern == Acl::Pattern::kAny || pattern == acl.pattern) &&
           (!name || name == acl.resource_name);
  }
  // MATCH asks for the ACLs that apply to a resource of that name.
  if (!name) return true;
  if (acl.pattern == Acl::Pattern::kPrefixed) return absl::StartsWith(*name, acl.resource_name);
  return acl.resource_name == name || acl.resource_name == "*";
}

std::vector<Acl> Matching(const Tables& tables, const DescribeAclsRequest& filter) {
  const auto is = [](int8_t wanted, auto value) {
    return wanted == wire::kAclAny || wanted == static_cast<int8_t>(value);
  };
  std::vector<Acl> found;
  for (const auto& [acl, nothing] : tables.acls.rows()) {
    if (is(filter.resource_type_filter, acl.resource) && MatchesResource(filter, acl) &&
        (!filter.principal_filter || filter.principal_filter == acl.principal) &&
        (!filter.host_filter || filter.host_filter == acl.host) &&
        is(filter.operation, acl.operation) && is(filter.permission_type, acl.permission)) {
      found.push_back(acl);
    }
  }
  return found;
}

void DescribeAcls(Node& node, const Caller& /*caller*/, const DescribeAclsRequest& request,
                  Reply<wire::DescribeAclsResponse> reply) {
  auto& resources = reply->resources;
  for (const Acl& acl : Matching(node.tables, request)) {
    const auto type = static_cast<int8_t>(acl.resource);
    const auto pattern = static_cast<int8_t>(acl.pattern);
    if (resources.empty() || resources.back().resource_type != type ||
        resources.back().resource_name != acl.resource_name ||
        resources.back().pattern_type != pattern) {
      resources.push_back({type, acl.resource_name, pattern});
    }
    resources.back().acls.push_back({acl.principal, acl.host, static_cast<int8_t>(acl.operation),
                                     static_cast<int8_t>(acl.permission)});
  }
}

void CreateAcls(Node& node, const Caller& /*caller*/, const wire::CreateAclsRequest& request,
                Reply<wire::CreateAclsResponse> reply) {
  AnswerEach(request.creations, reply->results, [&](const auto& creation, auto& answer) {
    SetError(answer, node.tables.PutAcl(creation.acl));
  });
  SaveForResults(node.tables.acls, reply);
}

void DeleteAcls(Node& node, const Caller& /*caller*/, const wire::DeleteAclsRequest& request,
                Reply<wire::DeleteAclsResponse> reply) {
  AnswerEach(request.filters, reply->results, [&](const auto& filter, auto& answer) {
    if (request.filters.size() > kAclFiltersMax) {
      return SetError(answer, KafkaError(kInvalidRequest, "too many filters in one request"));
    }
    for (const Acl& acl : Matching(node.tables, filter)) {
      node.tables.acls.Erase({acl});
      answer.matches.push_back({.acl = acl});
    }
  });
  SaveForResults(node.tables.acls, reply);
}

absl::Status CheckQuotaFilter(const DescribeClientQuotasRequest& filter) {
  using Match = DescribeClientQuotasRequest::Match;
  std::vector<wire::QuotaEntityPart> parts;
  for (const auto& [type, match, name] : filter.components) {
    if (match < Match::kExact || match > Match::kAny ||
        name.has_value() != (match == Match::kExact)) {
      return KafkaError(kInvalidRequest,
                        "a filter needs a known kind of match, and a name only for an exact one");
    }
    parts.push_back({.entity_type = type});
  }
  if (parts.empty()) return absl::OkStatus();
  const std::optional<QuotaEntity> entity = wire::EntityOf(parts);
  if (entity && (parts.size() == 1 || entity->ip.kind == QuotaEntity::Part::Kind::kAbsent)) {
    return absl::OkStatus();
  }
  return KafkaError(kInvalidRequest, "a filter is for user, client-id or both, or else for ip");
}

bool MatchesEntity(const DescribeClientQuotasRequest& filter,
                   const std::vector<wire::QuotaEntityPart>& parts) {
  for (const auto& component : filter.components) {
    const auto part =
        std::ranges::find(parts, component.entity_type, &wire::QuotaEntityPart::entity_type);
    if (part == parts.end()) return false;
    // The default has no name, in a filter as in an entity.
    const bool any = component.match_type == DescribeClientQuotasRequest::Match::kAny;
    if (!any && part->entity_name != component.match) return false;
  }
  return !filter.strict || parts.size() == filter.components.size();
}

void DescribeClientQuotas(Node& node, const Caller& /*caller*/,
                          const DescribeClientQuotasRequest& request,
                          Reply<wire::DescribeClientQuotasResponse> reply) {
  if (const absl::Status status = CheckQuotaFilter(request); !status.ok()) {
    return SetError(*reply, status);
  }
  const QuotaEntity* last = nullptr;
  for (const auto& [key, value] : node.tables.quotas.rows()) {
    if (last == nullptr || *last != key.entity) {
      std::vector<wire::QuotaEntityPart> parts = wire::PartsOf(key.entity);
      if (!MatchesEntity(request, parts)) continue;
      reply->entries.push_back({.entity = std::move(parts)});
      last = &key.entity;
    }
    reply->entries.back().values.push_back({key.name, value.number});
  }
}

// As in Kafka, an entity gets all of its changes or none.
absl::Status AlterEntity(Tables& tables, const wire::AlterClientQuotasRequest::Entry& asked,
                         bool validate_only) {
  const std::optional<QuotaEntity> entity = wire::EntityOf(asked.entity);
  if (!entity) {
    return KafkaError(kInvalidRequest, "an entity has user, client-id or both, or else ip");
  }
  QuotaEdits edits;
  for (const auto& operation : asked.operations) {
    const auto value = operation.remove ? std::nullopt : std::optional(operation.value);
    if (!edits.emplace(operation.key, value).second) {
      return KafkaError(kInvalidRequest, "an entity's change names a quota twice");
    }
  }
  return validate_only ? tables.CheckQuotas(*entity, edits) : tables.AlterQuotas(*entity, edits);
}

void AlterClientQuotas(Node& node, const Caller& /*caller*/,
                       const wire::AlterClientQuotasRequest& request,
                       Reply<wire::AlterClientQuotasResponse> reply) {
  AnswerEach(request.entries, reply->results, [&](const auto& asked, auto& answer) {
    answer.entity = asked.entity;
    SetError(answer, AlterEntity(node.tables, asked, request.validate_only));
  });
  SaveForResults(node.tables.quotas, reply);
}

// There are none, but kafka-configs asks whenever it describes a user's quotas.
void DescribeScramCredentials(Node& /*node*/, const Caller& /*caller*/,
                              const wire::DescribeUserScramCredentialsRequest& /*request*/,
                              const Reply<wire::DescribeUserScramCredentialsResponse>& /*reply*/) {}

}  // namespace

std::vector<Route> ConfigRoutes() {
  return {RouteTo<DescribeConfigsRequest, DescribeConfigs>(),
          RouteTo<IncrementalAlterConfigsRequest, AlterConfigs>(),
          RouteTo<DescribeAclsRequest, DescribeAcls>(),
          RouteTo<wire::CreateAclsRequest, CreateAcls>(),
          RouteTo<wire::DeleteAclsRequest, DeleteAcls>(),
          RouteTo<DescribeClientQuotasRequest, DescribeClientQuotas>(),
          RouteTo<wire::AlterClientQuotasRequest, AlterClientQuotas>(),
          RouteTo<wire::DescribeUserScramCredentialsRequest, DescribeScramCredentials>()};
}

}  // namespace kmirror::broker
