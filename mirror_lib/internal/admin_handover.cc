// What a cluster that fails back learns of the time in which this one served in its place.

#include <set>
#include <utility>
#include <vector>

#include "kmirror/internal/admin_requests.h"
#include "kmirror/internal/topic_settings.h"

namespace kmirror::internal {
namespace {

using wire::LookUpHandoverResponse;

// A topic that never got the source's settings has only protective ones.
void AddTopics(const state::Catalog& catalog, const std::set<std::string>& mirrors,
               LookUpHandoverResponse& response) {
  for (const auto& [name, topic] : catalog.topics()) {
    if (!mirrors.contains(topic.mirror)) continue;
    Properties unmatched = topic.unmatched_settings;
    if (topic.settings_unknown) unmatched.merge(NothingMatched(KeepEverything()));
    if (unmatched.empty()) continue;
    response.topics.push_back({name});
    for (const auto& [key, value] : unmatched) {
      response.topics.back().unmatched_settings.push_back({key, value});
    }
  }
}

}  // namespace

Task<LookUpHandoverResponse> Answer(AdminCall& call, wire::LookUpHandoverRequest request) {
  std::set<std::string> mirrors;
  std::set<Acl> revoked;
  for (const auto& [name, mirror] : call.catalog().mirrors()) {
    if (mirror.source_cluster_id != request.cluster_id) continue;
    if (absl::Status may = call.Authorize(Acl::Operation::kDescribe, name); !may.ok())
      co_return may;
    mirrors.insert(name);
    revoked.insert(mirror.created_acls.begin(), mirror.created_acls.end());
    revoked.insert(mirror.adopted_acls.begin(), mirror.adopted_acls.end());
    for (const Acl& acl : mirror.pending_acls) revoked.erase(acl);
  }
  LookUpHandoverResponse response;
  AddTopics(call.catalog(), mirrors, response);
  if (revoked.empty()) co_return response;

  const auto acls = co_await call.scope.Call(call.context.sync_target(), &SyncTarget::DescribeAcls);
  if (IsUnsupported(acls.status())) co_return response;
  if (!acls.ok()) co_return acls.status();
  for (const Acl& acl : *acls) revoked.erase(acl);
  for (const Acl& acl : revoked) response.revoked_acls.push_back({acl});
  co_return response;
}

}  // namespace kmirror::internal
