// ACLs, which the broker stores and does not enforce.
#include <optional>
#include <vector>

#include "absl/strings/match.h"
#include "kmirror/single_node_broker/requests/node.h"
#include "kmirror/single_node_broker/tables/tables.h"
#include "kmirror/wire/internal/protocol/alter_acls.h"

namespace kmirror::broker {
namespace {

using enum ErrorCode;
using wire::DescribeAclsRequest;

constexpr size_t kAclFiltersMax = 1000;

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

}  // namespace

std::vector<Route> AclRoutes() {
  return {RouteTo<DescribeAclsRequest, DescribeAcls>(),
          RouteTo<wire::CreateAclsRequest, CreateAcls>(),
          RouteTo<wire::DeleteAclsRequest, DeleteAcls>()};
}

}  // namespace kmirror::broker
