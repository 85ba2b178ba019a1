// What a cluster that fails back learns of the time in which this one served in its place.

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>
#include <vector>

#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/config/topic_settings.h"

namespace kmirror::internal {
namespace {

using wire::LookUpHandoverResponse;

// A topic that never got the source's settings has only protective ones.
Properties UnmatchedOf(const state::TopicRecord& topic) {
  Properties unmatched = topic.unmatched_settings;
  if (topic.settings_unknown) unmatched.merge(KeepEverything());
  const bool known = topic.settings_compared && !topic.settings_unknown;
  return known ? unmatched : NothingMatched(std::move(unmatched));
}

void AddMirror(const state::Catalog& catalog, const state::MirrorRecord& mirror,
               LookUpHandoverResponse& response) {
  bool runs = false;
  for (const auto& [name, topic] : catalog.topics()) {
    if (topic.mirror != mirror.name) continue;
    const bool stopped = topic.desired == state::DesiredState::kStopped;
    runs = runs || !stopped;
    response.took_over = response.took_over || stopped;
    if (stopped && !mirror.group_configs_synced) response.lacks_group_configs = true;
    const Properties unmatched = UnmatchedOf(topic);
    if (!unmatched.empty()) response.topics.push_back({name});
    for (const auto& [key, value] : unmatched) {
      response.topics.back().unmatched_settings.push_back({key, value});
    }
  }
  if (!mirror.agreed_quotas.empty()) {
    if (!response.agreed_quotas) response.agreed_quotas.emplace();
    std::ranges::copy(mirror.agreed_quotas, std::back_inserter(*response.agreed_quotas));
    if (runs) response.copies_quotas = true;
  }
  if (!runs) return;
  for (const Acl& acl : mirror.created_acls) response.copied_acls.push_back({acl});
}

}  // namespace

Task<LookUpHandoverResponse> Answer(AdminCall& call, wire::LookUpHandoverRequest request) {
  LookUpHandoverResponse response;
  std::set<Acl> revoked;
  for (const auto& [name, mirror] : call.catalog().mirrors()) {
    if (mirror.source_cluster_id != request.cluster_id) continue;
    const absl::Status allowed = call.Authorize(Acl::Operation::kDescribe, name);
    if (!allowed.ok()) co_return allowed;
    AddMirror(call.catalog(), mirror, response);
    revoked.insert(mirror.created_acls.begin(), mirror.created_acls.end());
    revoked.insert(mirror.adopted_acls.begin(), mirror.adopted_acls.end());
    for (const Acl& acl : mirror.pending_acls) revoked.erase(acl);
  }
  if (revoked.empty()) co_return response;

  const auto acls = co_await call.scope.Call(call.context.sync_target(), &SyncTarget::DescribeAcls);
  if (IsUnsupported(acls.status())) co_return response;
  if (!acls.ok()) co_return acls.status();
  for (const Acl& acl : *acls) revoked.erase(acl);
  for (const Acl& acl : revoked) response.revoked_acls.push_back({acl});
  co_return response;
}

}  // namespace kmirror::internal
