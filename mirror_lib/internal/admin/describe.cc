// List and describe. A describe merges the stored records with every engine's live status.

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/admin/live_status.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/admin/stop_report.h"
#include "kmirror/internal/config/setting_keys.h"
#include "kmirror/internal/rollback/rollbacks.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/internal/sync/stored_topics.h"
#include "kmirror/settings.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::internal {
namespace {

using state::DesiredState;
using state::PartitionRecord;
using state::PartitionState;
using wire::DescribeClusterMirrorsRequest;
using wire::DescribedMirror;
using wire::DescribedPartition;

bool Passes(const std::optional<std::vector<std::string>>& filter, absl::string_view value) {
  return !filter || std::ranges::find(*filter, value) != filter->end();
}

std::string BootstrapOf(const state::MirrorRecord& mirror) {
  return std::string(SettingReader(mirror.config).Text(kBootstrapServersKey));
}

void AddStored(const PartitionRecord& record, DesiredState desired, DescribedPartition& out) {
  if (out.state == Name(PartitionState::kUnknown)) out.state = std::string(Name(record.state));
  if (out.state == Name(PartitionState::kFailed) && record.state == PartitionState::kFailed) {
    out.error_message = Shortened(record.error);
    out.retry_attempt = record.retry_attempt;
  } else {
    out.retry_attempt = std::max<int16_t>(record.retry_attempt, 0);
  }
  out.suspect = record.suspect || !record.copy_again.empty();
  const bool has_stopped =
      record.state == PartitionState::kStopping || record.state == PartitionState::kStopped;
  // The rest would be of the run before a start that its leader has yet to obey.
  if (has_stopped && desired != DesiredState::kStopped) return;
  out.lost = record.lost;
  if (!record.cut.empty()) out.cut = record.cut;
  if (!record.set_aside.empty()) out.set_aside = record.set_aside;
  out.aligned = record.aligned;
}

DescribedPartition DescribePartition(const TopicPartition& id, DesiredState desired,
                                     const absl::StatusOr<PartitionRecord>& record,
                                     const LiveMirror& live) {
  DescribedPartition out{.partition_index = id.partition,
                         .state = std::string(Name(PartitionState::kUnknown)),
                         .waiting_for = "its leader, which has not answered"};
  const auto leader = live.partitions.find(id);
  if (leader != live.partitions.end() &&
      (!record.ok() || leader->second.leader_epoch >= record->leader_epoch)) {
    out = leader->second.live;
  }
  if (record.ok()) {
    AddStored(*record, desired, out);
  } else {
    out.error_message =
        Shortened(absl::StrCat("cannot read its stored state: ", record.status().message()));
  }
  return out;
}

// A repair drops records that it has yet to copy again.
bool HasAcknowledged(const state::TopicRecord& topic, const PartitionRecord& record) {
  const bool may_lack_commits = topic.rollback.synchronous && !topic.rollback.doubts.empty();
  return topic.synchronous && !may_lack_commits && record.aligned && !record.compaction.refilling &&
         record.copy_again.empty() && record.rolled_back.offsets.empty() &&
         record.stop_report.end >= record.set_aside.end;
}

// The partitions that the request wants of each topic; null for all of them.
using TopicFilter = std::map<std::string, std::optional<std::set<int32_t>>>;

TopicFilter FilterOf(const DescribeClusterMirrorsRequest& request) {
  TopicFilter filter;
  if (!request.topics) return filter;
  for (const auto& [name, partitions] : *request.topics) {
    auto& wanted = filter[name];
    if (partitions) wanted.emplace(partitions->begin(), partitions->end());
  }
  return filter;
}

// `shown` may be only some of the mirror's topics.
Task<StopReports> LoadStopReports(AdminCall& call, const std::string& mirror,
                                  const std::vector<StoredTopic>& shown) {
  StopReports reports;
  if (!StopReports::HaveAborts(shown)) co_return reports;
  reports.AddCommits(shown);
  std::vector<state::TopicRecord> rest = TopicsOf(call.catalog(), mirror);
  std::erase_if(rest, [&](const state::TopicRecord& topic) {
    const auto name_of = [](const StoredTopic& each) -> auto& { return each.record.name; };
    return topic.desired != DesiredState::kStopped ||
           std::ranges::binary_search(shown, topic.name, {}, name_of);
  });
  CO_ASSIGN(const auto others, LoadStoredTopics(call.context, call.scope, std::move(rest)));
  reports.AddCommits(others);
  co_return reports;
}

Task<> DescribeTopics(AdminCall& call, const DescribeClusterMirrorsRequest& request,
                      const LiveMirror& live, DescribedMirror& mirror) {
  TopicFilter filter = FilterOf(request);
  std::vector<state::TopicRecord> topics = TopicsOf(call.catalog(), mirror.mirror_name);
  std::erase_if(topics,
                [&](const auto& topic) { return request.topics && !filter.contains(topic.name); });
  for (const state::TopicRecord& topic : topics) {
    mirror.topics.push_back(
        {.topic_name = topic.name,
         .desired_state = std::string(Name(topic.desired)),
         .drained = topic.drained,
         .tails_hidden = !call.may(Acl::Operation::kDescribe, Acl::Resource::kTopic, topic.name),
         .switchover = topic.switchover.stage,
         .synchronous = topic.synchronous});
    if (topic.own_retention.empty() || topic.desired == DesiredState::kStopped) continue;
    auto& shown = mirror.topics.back().own_retention.emplace();
    for (const auto& [key, value] : topic.own_retention) shown.push_back({key, value});
  }
  if (!request.include_mirror_state && !request.include_mirror_offset) co_return absl::OkStatus();

  CO_ASSIGN(const auto stored, LoadStoredTopics(call.context, call.scope, std::move(topics)));
  CO_ASSIGN(const StopReports reports, LoadStopReports(call, mirror.mirror_name, stored));
  const absl::Time now = call.scope.WallTime();
  for (size_t i = 0; i < stored.size(); ++i) {
    const DesiredState desired = stored[i].record.desired;
    auto& rollback = mirror.topics[i].rollback;
    if (desired == DesiredState::kStopped) rollback = DescribeRollback(stored[i]);
    const bool planned = rollback && rollback->doubts.empty();
    const auto& wanted = filter[stored[i].record.name];
    for (TopicPartition id{stored[i].record.name};
         std::cmp_less(id.partition, stored[i].partitions.size()); ++id.partition) {
      if (wanted && !wanted->contains(id.partition)) continue;
      const absl::StatusOr<PartitionRecord>& record = stored[i].partitions[id.partition];
      DescribedPartition partition = DescribePartition(id, desired, record, live);
      if (record.ok()) {
        partition.left_out_below =
            record->beginning.OffsetFor(stored[i].record.FromOf(id.partition));
      }
      // This broker has yet to learn of the plan, without which a stop's report is not complete.
      if (stored[i].record.rollback.stage == state::Rollback::Stage::kAwaited)
        partition.writable = false;
      if (record.ok() && desired == DesiredState::kStopped) {
        partition.stop = reports.Describe(id, *record, planned, now);
        if (partition.stop)
          partition.stop->has_acknowledged = HasAcknowledged(stored[i].record, *record);
      }
      if (record.ok() && request.cluster_id == mirror.source_cluster_id) {
        partition.last_mirror_epoch = record->last_mirrored.epoch;
        partition.last_mirror_offset = record->last_mirrored.end;
      }
      mirror.topics[i].partitions.push_back(std::move(partition));
    }
  }
  co_return absl::OkStatus();
}

// The other partitions' age would reassure wrongly.
bool KnowsEveryOffsetsAge(const DescribedMirror& mirror, const LiveMirror& live) {
  return std::ranges::all_of(mirror.topics, [&](const wire::DescribedTopic& topic) {
    return topic.desired_state != Name(DesiredState::kMirroring) ||
           std::ranges::all_of(topic.partitions, [&](const DescribedPartition& partition) {
             return live.with_groups.contains({topic.topic_name, partition.partition_index});
           });
  });
}

bool NeedsJournal(AdminCall& call, const std::string& mirror) {
  const state::MirrorRecord* record = call.catalog().FindMirror(mirror);
  return record != nullptr && record->journal && call.RollsBack(mirror) &&
         HasTopic(call.catalog(), mirror, DesiredState::kMirroring);
}

int32_t AuthorizedOperations(AdminCall& call, const std::string& mirror) {
  using enum Acl::Operation;
  int32_t bits = 0;
  for (const Acl::Operation operation : {kCreate, kDelete, kAlter, kDescribe, kAlterConfigs}) {
    if (call.MayOnMirror(operation, mirror)) bits |= 1 << static_cast<int>(operation);
  }
  return bits;
}

// All but its topics and its live status.
DescribedMirror DescribeMirror(AdminCall& call, const std::string& name, bool with_operations) {
  DescribedMirror out{.mirror_name = name};
  const auto mirror = MirrorNamed(call.catalog(), name);
  absl::Status status = call.Authorize(Acl::Operation::kDescribe, name);
  status.Update(mirror.status());
  out.error = wire::AdminError::From(status);
  if (!status.ok()) return out;

  out.source_bootstrap = BootstrapOf(*mirror);
  out.source_cluster_id = mirror->source_cluster_id;
  if (with_operations) out.authorized_operations = AuthorizedOperations(call, name);
  out.weaker_promises = WeakerPromises(call.context.host().capabilities);
  for (const auto& [key, value] : mirror->config) {
    out.config.push_back({key, IsSecretSetting(key) ? std::nullopt : std::optional(value)});
  }
  out.discovery_patterns = mirror->discovery_patterns;
  out.retry_attempts_max = call.context.options().retry.max_attempts;
  out.synchronous = mirror->synchronous.stage;
  out.synchronous_transactions = mirror->synchronous.transactions;
  return out;
}

std::vector<wire::DescribedGuard> DescribeGuards(AdminCall& call) {
  std::vector<wire::DescribedGuard> guards;
  for (const auto& [name, guard] : call.catalog().guards()) {
    if (!call.may(Acl::Operation::kDescribe, Acl::Resource::kTopic, name)) continue;
    guards.push_back(
        {name, guard.cluster_id, guard.mirror, guard.fence.known(), guard.hold.known()});
  }
  return guards;
}

// A describe is needed most when the cluster is unwell, so this never fails it.
Task<std::vector<std::string>> HostWarnings(AdminCall& call) {
  Result<std::vector<std::string>> warnings = co_await ListHazards(call.context, call.scope);
  if (!warnings.ok()) {
    warnings =
        std::vector{absl::StrCat("cannot check this cluster: ", warnings.status().message())};
  }
  for (std::string& warning : *warnings) warning = Shortened(warning);
  co_return warnings;
}

}  // namespace

Task<wire::ListClusterMirrorsResponse> Answer(AdminCall& call,
                                              wire::ListClusterMirrorsRequest request) {
  wire::ListClusterMirrorsResponse response;
  for (const auto& [name, mirror] : call.catalog().mirrors()) {
    if (!Passes(request.mirror_name_filter, name) ||
        !Passes(request.source_cluster_id_filter, mirror.source_cluster_id) ||
        !call.MayOnMirror(Acl::Operation::kDescribe, name)) {
      continue;
    }
    response.mirrors.push_back({name, BootstrapOf(mirror), mirror.source_cluster_id});
    for (const state::TopicRecord& topic : TopicsOf(call.catalog(), name)) {
      const bool listed = request.desired_state_filter
                              ? Passes(request.desired_state_filter, Name(topic.desired))
                              : topic.desired != DesiredState::kStopped;
      if (listed) response.mirrors.back().topic_names.push_back(topic.name);
    }
  }
  co_return response;
}

Task<wire::DescribeClusterMirrorsResponse> Answer(AdminCall& call,
                                                  DescribeClusterMirrorsRequest request) {
  std::set<std::string> asked;
  if (request.mirror_names) {
    asked.insert(request.mirror_names->begin(), request.mirror_names->end());
  } else {
    for (const auto& [name, mirror] : call.catalog().mirrors()) {
      if (call.MayOnMirror(Acl::Operation::kDescribe, name)) asked.insert(name);
    }
  }
  wire::DescribeClusterMirrorsResponse response{.guards = DescribeGuards(call)};
  std::vector<std::string> found;
  for (const std::string& name : asked) {
    response.mirrors.push_back(DescribeMirror(call, name, request.include_authorized_operations));
    if (response.mirrors.back().error.code == ErrorCode::kNone) found.push_back(name);
  }
  if (!found.empty()) {
    CO_ASSIGN(response.warnings, HostWarnings(call));
  }
  CO_ASSIGN(LiveMirrors live, ReadLiveMirrors(call, std::move(found)));
  for (DescribedMirror& mirror : response.mirrors) {
    if (mirror.error.code != ErrorCode::kNone) continue;
    const LiveMirror& its_live = live[mirror.mirror_name];
    CO_TRY(DescribeTopics(call, request, its_live, mirror));
    for (const auto& [name, step] : its_live.steps) {
      mirror.sync_steps.push_back(step);
      if (name == kGroupsStep && !KnowsEveryOffsetsAge(mirror, its_live)) {
        mirror.sync_steps.back().last_success_age_ms = -1;
      }
    }
    if (!its_live.steps.contains(kTransactionsStep) && NeedsJournal(call, mirror.mirror_name)) {
      mirror.sync_steps.push_back({.step = kTransactionsStep, .error = kJournalHasNoLeader});
    }
  }
  co_return response;
}

}  // namespace kmirror::internal
