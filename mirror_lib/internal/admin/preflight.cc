// The pre-flight check of a start: whatever of the source's will not arrive, or will differ.

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "kmirror/internal/admin/relay.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/sync/acl_reach.h"
#include "kmirror/internal/sync/acl_sync.h"
#include "kmirror/internal/sync/quota_sync.h"
#include "kmirror/internal/sync/sync_cycle.h"

namespace kmirror::internal {
namespace {

// A disk holds less, and no sum of such sizes overflows.
constexpr int64_t kDiskBytesMax = int64_t{1} << 50;

// Each check gives its findings, or why it could not be made.
class Preflight {
 public:
  using Texts = std::vector<std::string>;

  Preflight(AdminCall& call, std::string mirror, MirrorSource source,
            const TopicAdmission::Plan& admitted)
      : call_(call), mirror_(std::move(mirror)), source_(std::move(source)), admitted_(admitted) {
    for (const state::TopicRecord& record : admitted.records) topics_.insert(record.name);
  }

  Task<wire::PreflightResponse> Run() {
    Add("topics", admitted_.warnings);
    Add("users", co_await FindMissingUsers());
    Add("rights", co_await FindHiddenTopics());
    Add("rights", co_await FindHiddenGroups());
    Add("acls", co_await FindAclDifferences());
    Add("quotas", co_await FindQuotaDifferences());
    Add("disk", co_await MeasureDisks());
    co_return std::move(response_);
  }

 private:
  void Add(const char* subject, Result<Texts> texts);
  Task<Texts> FindMissingUsers();
  Task<Texts> FindHiddenTopics();
  Task<Texts> FindHiddenGroups();
  Task<Texts> FindAclDifferences();
  Task<Texts> FindQuotaDifferences();
  Task<Texts> MeasureDisks();
  SourceClient& client() const { return *source_.client; }
  SyncTarget& target() const { return call_.context.sync_target(); }

  AdminCall& call_;
  const std::string mirror_;
  const MirrorSource source_;
  const TopicAdmission::Plan& admitted_;
  std::set<std::string> topics_;
  // Unset if the mirror's user may not read them.
  std::optional<std::vector<Acl>> source_acls_;
  wire::PreflightResponse response_;
};

void Preflight::Add(const char* subject, Result<Texts> texts) {
  if (!texts.ok()) texts = Texts(1, absl::StrCat("not checked: ", texts.status().message()));
  for (std::string& text : Bounded(*std::move(texts))) {
    response_.findings.push_back({subject, std::move(text)});
  }
}

Task<Preflight::Texts> Preflight::FindMissingUsers() {
  Texts texts;
  CO_ASSIGN(const auto theirs, call_.scope.Call(client(), &SourceClient::DescribeScramUsers));
  if (theirs.empty()) co_return texts;
  auto ours = co_await call_.scope.Call(target(), &SyncTarget::DescribeScramUsers);
  if (IsUnsupported(ours.status())) ours.emplace();
  if (!ours.ok()) co_return ours.status();
  const std::set<ScramUser> present(ours->begin(), ours->end());
  for (const ScramUser& user : theirs) {
    if (present.contains(user)) continue;
    const bool is_256 = user.mechanism == ScramUser::Mechanism::kSha256;
    texts.push_back(absl::StrCat("user ", Quote(user.name), " has no SCRAM-SHA-",
                                 is_256 ? 256 : 512,
                                 " password here; create it before the cut-over"));
  }
  co_return texts;
}

// Kafka lists no topic that the user may not describe. But its ACLs may name one.
Task<Preflight::Texts> Preflight::FindHiddenTopics() {
  Texts texts;
  auto acls = co_await call_.scope.Call(client(), &SourceClient::DescribeAcls);
  if (absl::IsPermissionDenied(acls.status())) {
    texts.emplace_back(
        "the mirror's user lacks Describe on the source's cluster, so no ACL is copied, and the "
        "topics and groups that are hidden from it cannot be named");
    co_return texts;
  }
  if (IsUnsupported(acls.status())) acls.emplace();
  if (!acls.ok()) co_return acls.status();
  source_acls_ = *std::move(acls);
  std::set<std::string> named;
  for (const Acl& acl : *source_acls_) {
    if (acl.resource == Acl::Resource::kTopic && IsLiteral(acl) && IsLegalName(acl.resource_name) &&
        source_.config.AllowsTopic(acl.resource_name)) {
      named.insert(acl.resource_name);
    }
  }
  if (named.empty()) co_return texts;
  DescribeClusterRequest request;
  request.topics.emplace(named.begin(), named.end());
  CO_ASSIGN(const SourceCluster cluster,
            call_.scope.Call(client(), &SourceClient::DescribeCluster, request));
  for (const SourceTopic& topic : cluster.topics) {
    if (topic.error != ErrorCode::kTopicAuthorizationFailed) continue;
    texts.push_back(absl::StrCat("the source has an ACL on topic ",
                                 Quote(source_.config.naming.TopicOnSource(topic.name)),
                                 ", which is hidden from the mirror's user; grant Read on it"));
  }
  co_return texts;
}

// A user who may describe the cluster is shown every group, but not its offsets.
Task<Preflight::Texts> Preflight::FindHiddenGroups() {
  constexpr size_t kGroupsPerCheck = 1000;
  Texts texts;
  CO_ASSIGN(GroupList list, call_.scope.Call(client(), &SourceClient::ListGroups));
  if (!list.unanswered.empty()) co_return RetriableError(list.unanswered.front());
  std::erase_if(list.groups,
                [&](const Group& group) { return !source_.config.SyncsGroup(group.id); });
  for (size_t first = 0; first < list.groups.size(); first += kGroupsPerCheck) {
    const auto some = absl::MakeConstSpan(list.groups).subspan(first, kGroupsPerCheck);
    std::vector<Group> asked(some.begin(), some.end());
    CO_ASSIGN(const auto offsets,
              call_.scope.Call(client(), &SourceClient::FetchGroupOffsets, asked));
    for (size_t i = 0; i < std::min(some.size(), offsets.size()); ++i) {
      if (!absl::IsPermissionDenied(offsets[i].status())) continue;
      texts.push_back(absl::StrCat("the offsets of group ",
                                   Quote(*source_.config.naming.ToSource(some[i].id)),
                                   " are hidden from the mirror's user; grant Describe on it"));
    }
  }
  co_return texts;
}

Task<Preflight::Texts> Preflight::FindAclDifferences() {
  if (!source_acls_ || source_acls_->empty() || !source_.config.SyncsAcls()) co_return Texts();
  CO_ASSIGN(Handover handover, ReadHandover(call_.context, call_.scope, client()));
  Result<AclPlan> plan = co_await PreviewAcls(call_.context, call_.scope, mirror_, source_,
                                              std::move(handover), topics_);
  if (IsUnsupported(plan.status())) {
    co_return Texts(1, "this cluster has no authorizer, so the source's ACLs are not copied");
  }
  if (!plan.ok()) co_return plan.status();
  co_return std::move(plan->warnings);
}

Task<Preflight::Texts> Preflight::FindQuotaDifferences() {
  if (!source_.config.SyncsQuotas()) co_return Texts();
  const auto listed = co_await call_.scope.Call(client(), &SourceClient::DescribeQuotas);
  if (IsUnsupported(listed.status())) {
    co_return Texts(1, "the source does not list its quotas, so none is copied");
  }
  if (listed.ok() && listed->empty()) co_return Texts();
  Result<Texts> warnings =
      co_await PreviewQuotas(call_.context, call_.scope, mirror_, source_, topics_);
  if (IsUnsupported(warnings.status())) co_return Texts();
  co_return warnings;
}

// The caller knows how much of each topic would be copied, and so judges the figures.
Task<Preflight::Texts> Preflight::MeasureDisks() {
  if (topics_.empty()) co_return Texts();
  CO_ASSIGN(auto sizes, call_.scope.Call(client(), &SourceClient::DescribeTopicSizes));
  CO_ASSIGN(const int64_t own, call_.scope.Call(target(), &SyncTarget::DescribeFreeSpace));
  const wire::ReadFreeSpaceRequest request;
  CO_ASSIGN(const auto others, AskOthers(call_, request));
  if (!others.missing.empty()) co_return RetriableError(others.missing.front());
  int64_t free_bytes = std::clamp<int64_t>(own, 0, kDiskBytesMax);
  for (const auto& other : others.given) {
    if (!other.ok()) co_return other.status();
    free_bytes += std::clamp<int64_t>(other->free_bytes, 0, kDiskBytesMax);
  }
  response_.free_bytes = free_bytes;
  const int64_t brokers = std::ssize(others.given) + 1;
  for (const LocalTopic& topic : admitted_.local_topics) {
    if (!topics_.contains(topic.name)) continue;
    const int64_t bytes = std::clamp<int64_t>(sizes[topic.name], 0, kDiskBytesMax);
    response_.topics.push_back(
        {topic.name, bytes * std::clamp<int64_t>(topic.replicas, 1, brokers)});
  }
  co_return Texts();
}

}  // namespace

Task<wire::PreflightResponse> Answer(AdminCall& call, wire::PreflightRequest request) {
  CO_ASSIGN(const TopicAdmission::Plan admitted, CheckStart(call, request.start));
  const auto source = call.SourceOf(request.start.mirror_name);
  if (!source.ok()) co_return source.status();
  Preflight preflight(call, request.start.mirror_name, *source, admitted);
  co_return co_await preflight.Run();
}

Task<wire::ReadFreeSpaceResponse> Answer(AdminCall& call, wire::ReadFreeSpaceRequest /*request*/) {
  if (absl::Status allowed = call.AuthorizeBroker(); !allowed.ok()) co_return allowed;
  CO_ASSIGN(const int64_t bytes,
            call.scope.Call(call.context.sync_target(), &SyncTarget::DescribeFreeSpace));
  co_return wire::ReadFreeSpaceResponse{bytes};
}

}  // namespace kmirror::internal
