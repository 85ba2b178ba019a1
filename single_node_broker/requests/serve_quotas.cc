// Client quotas, which the broker stores and does not enforce.
#include <algorithm>
#include <optional>
#include <vector>

#include "kmirror/single_node_broker/requests/node.h"
#include "kmirror/single_node_broker/tables/tables.h"
#include "kmirror/wire/internal/protocol/alter_client_quotas.h"
#include "kmirror/wire/internal/protocol/client_quotas.h"
#include "kmirror/wire/internal/protocol/scram_credentials.h"

namespace kmirror::broker {
namespace {

using enum ErrorCode;
using wire::DescribeClientQuotasRequest;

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

std::vector<Route> QuotaRoutes() {
  return {RouteTo<DescribeClientQuotasRequest, DescribeClientQuotas>(),
          RouteTo<wire::AlterClientQuotasRequest, AlterClientQuotas>(),
          RouteTo<wire::DescribeUserScramCredentialsRequest, DescribeScramCredentials>()};
}

}  // namespace kmirror::broker
