#include "kmirror/internal/sync/topic_admission.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kmirror/epoch/fencing.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/internal/sync/stored_topics.h"
#include "kmirror/state/internal/claim_steps.h"
#include "kmirror/state/shard.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {
namespace {

using state::PartitionState;

// The source's word alone makes the host create this many.
constexpr size_t kPartitionsMax = 100'000;
constexpr LeaderEpoch kFirstEpochMax(1'000'000);

}  // namespace

Task<std::vector<std::string>> ListHazards(Context& context, const Scope& scope) {
  if (!context.host().find_hazards) co_return std::vector<std::string>();
  co_return co_await scope.Call(context, &Context::FindHazards);
}

Task<> CheckHazards(Context& context, const Scope& scope) {
  CO_ASSIGN(const std::vector<std::string> hazards, ListHazards(context, scope));
  if (hazards.empty()) co_return absl::OkStatus();
  co_return KafkaError(ErrorCode::kInvalidClusterMirrorState,
                       absl::StrCat("it is not safe to start: ", absl::StrJoin(hazards, "; ")));
}

absl::Status CheckSourceTopic(const SourceTopic& topic) {
  if (!IsLegalName(topic.name)) {
    return KafkaError(ErrorCode::kInvalidTopic, "this is not a legal topic name");
  }
  if (topic.error != ErrorCode::kNone) {
    return KafkaError(topic.error, absl::StrCat("the source answers ", ErrorName(topic.error)));
  }
  if (topic.leaders.empty() || topic.leaders.size() > kPartitionsMax) {
    return KafkaError(ErrorCode::kInvalidPartitions,
                      absl::StrCat("the source reports ", topic.leaders.size(),
                                   " partitions; a topic may have 1 to ", kPartitionsMax));
  }
  return absl::OkStatus();
}

Task<SourceTopics> ReadSourceTopics(const Scope& scope, SourceClient& source,
                                    std::string cluster_id) {
  DescribeClusterRequest all_topics;
  CO_ASSIGN(SourceCluster cluster, scope.Call(source, &SourceClient::DescribeCluster, all_topics));
  if (cluster.id != cluster_id) {
    co_return KafkaError(ErrorCode::kInvalidClusterMirrorState,
                         absl::StrCat("the source's cluster id is now ", Quote(cluster.id),
                                      ", not ", Quote(cluster_id)));
  }
  const bool has_transactions =
      std::ranges::count(cluster.topics, wire::kTransactionStateTopic, &SourceTopic::name) > 0;
  std::erase_if(cluster.topics, [](const SourceTopic& topic) {
    return topic.internal || topic.name == state::kStateTopic || topic.name == state::kJournalTopic;
  });
  co_return SourceTopics{std::move(cluster.topics), has_transactions, cluster.abilities};
}

Task<Handover> ReadHandover(Context& context, const Scope& scope, SourceClient& source) {
  std::string our_id = context.host().cluster_id;
  Result<Handover> handover = co_await scope.Call(source, &SourceClient::LookUpHandover, our_id);
  if (IsUnsupported(handover.status())) co_return Handover();
  co_return handover;
}

bool IsRecreated(const state::TopicRecord& record, const SourceTopic& topic) {
  return record.source_id.known() && topic.id.known() && record.source_id != topic.id;
}

LocalTopic CopyOf(const SourceTopic& topic, const TopicId& id, const Capabilities& host) {
  LocalTopic copy{topic.name, id, static_cast<int32_t>(topic.leaders.size()), topic.replicas};
  const LeaderEpoch highest = std::ranges::max(topic.leaders, {}, &SourceLeader::epoch).epoch;
  // One partition's absurd epoch is not to fail the whole topic.
  if (host.keeps_epochs && highest < kFirstEpochMax) {
    copy.first_epoch = epoch::BumpTarget(copy.first_epoch, highest);
  }
  return copy;
}

Task<> EnsureLocalTopics(Context& context, const Scope& scope, std::vector<LocalTopic> topics,
                         TopicOutcomes& outcomes) {
  if (topics.empty()) co_return absl::OkStatus();
  std::vector<LocalTopic> sent = topics;
  const auto answers =
      co_await scope.Call(*context.host().metadata_log, &MetadataLog::EnsureTopics, sent);
  for (size_t i = 0; i < topics.size(); ++i) {
    const absl::Status& status = answers.ok() ? (*answers)[i] : answers.status();
    if (status.ok()) continue;
    outcomes[topics[i].name] = absl::Status(
        status.code(), absl::StrCat("it is in the mirror, but the local topic could not be created "
                                    "or grown; each sync tries again: ",
                                    status.message()));
  }
  co_return absl::OkStatus();
}

TopicAdmission::TopicAdmission(Context& context, const Scope& scope, SourceClient& source,
                               std::string mirror, Reason reason)
    : context_(context),
      scope_(scope),
      source_(source),
      mirror_(std::move(mirror)),
      reason_(reason) {}

Task<TopicAdmission::Plan> TopicAdmission::Check(std::vector<SourceTopic> topics) {
  Plan plan;
  std::vector<std::string> names;
  for (SourceTopic& topic : topics) {
    const absl::Status usable = CheckSourceTopic(topic);
    if (!plan.outcomes.emplace(topic.name, usable).second || !usable.ok()) continue;
    names.push_back(topic.name);
    candidates_.push_back({.source = std::move(topic)});
  }
  CO_ASSIGN(auto locals, FindLocalTopics(context_, scope_, std::move(names)));
  for (size_t i = 0; i < candidates_.size(); ++i) {
    Candidate& topic = candidates_[i];
    topic.local = std::move(locals[i]);
    if (const auto* record = TopicNamed(context_.catalog(), topic.source.name)) {
      topic.record = *record;
    }
    topic.outcome = topic.active() ? CheckActive(topic) : CheckIdentity(topic);
  }
  CheckIdsAreFree();
  CO_TRY(CheckFullyStopped());
  if (reason_ != Reason::kReverse) {
    CO_TRY(CheckForLoops());
  }

  for (const Candidate& topic : candidates_) {
    plan.outcomes[topic.source.name] = topic.outcome;
    if (!topic.outcome.ok()) continue;
    if (!topic.active()) plan.records.push_back(NewRecord(topic));
    const TopicId& id = topic.active() ? topic.record->id : plan.records.back().id;
    plan.local_topics.push_back(CopyOf(topic.source, id, context_.host().capabilities));
  }
  co_return plan;
}

// Starting a topic that is already mirroring is no error, so that a start can be repeated.
absl::Status TopicAdmission::CheckActive(const Candidate& topic) const {
  if (topic.record->mirror != mirror_) {
    return KafkaError(
        ErrorCode::kTopicAlreadyInClusterMirror,
        absl::StrCat("mirror ", topic.record->mirror, " holds it; stop it there first"));
  }
  if (IsRecreated(*topic.record, topic.source)) {
    return KafkaError(ErrorCode::kTopicAlreadyExists,
                      "the source has recreated it; stop it and delete the local topic first");
  }
  if (topic.record->desired == state::DesiredState::kPaused) {
    return KafkaError(ErrorCode::kInvalidClusterMirrorState, "it is paused; resume it instead");
  }
  return absl::OkStatus();
}

absl::Status TopicAdmission::CheckIdentity(const Candidate& topic) const {
  if (!topic.local) return absl::OkStatus();
  if (reason_ == Reason::kDiscovery) {
    return KafkaError(ErrorCode::kTopicAlreadyExists,
                      "a local topic has this name; start it explicitly, or exclude it");
  }
  // A host that picks its own ids can only compare with the source's id at the last start.
  TopicId ours = topic.local->id;
  if (!context_.host().capabilities.adopts_topic_ids) {
    ours = topic.record && topic.record->mirror == mirror_ ? topic.record->source_id : TopicId{};
  }
  if (ours.known() && topic.source.id.known() && ours != topic.source.id) {
    return KafkaError(ErrorCode::kTopicAlreadyExists,
                      absl::StrCat("a local topic of this name has the id ", ours.ToString(),
                                   ", and the source's has ", topic.source.id.ToString(),
                                   "; delete the local topic, or exclude it"));
  }
  if (std::cmp_greater(topic.local->partition_count, topic.source.leaders.size())) {
    return KafkaError(
        ErrorCode::kInvalidPartitions,
        absl::StrCat("it has ", topic.local->partition_count, " partitions here and ",
                     topic.source.leaders.size(), " on the source; add the rest there first"));
  }
  return absl::OkStatus();
}

void TopicAdmission::CheckIdsAreFree() {
  std::map<TopicId, std::string> names;
  for (const auto& [name, record] : context_.catalog().topics()) {
    if (record.id.known()) names.emplace(record.id, name);
  }
  for (Candidate& topic : candidates_) {
    const auto taken = names.find(topic.source.id);
    if (taken == names.end() || taken->second == topic.source.name) continue;
    topic.outcome.Update(KafkaError(ErrorCode::kTopicAlreadyExists,
                                    absl::StrCat("the topic ", taken->second, " has its id")));
  }
}

// A stop that is still running must finish first: it appends to the log.
Task<> TopicAdmission::CheckFullyStopped() {
  std::vector<Candidate*> restarted;
  std::vector<state::TopicRecord> records;
  for (Candidate& topic : candidates_) {
    if (!topic.outcome.ok() || !topic.record || topic.active()) continue;
    restarted.push_back(&topic);
    records.push_back(*topic.record);
  }
  CO_ASSIGN(const auto stored, LoadStoredTopics(context_, scope_, std::move(records)));
  for (size_t i = 0; i < stored.size(); ++i) {
    for (size_t index = 0; index < stored[i].partitions.size(); ++index) {
      const auto& partition = stored[i].partitions[index];
      if (!partition.ok()) co_return partition.status();
      const PartitionState state = partition->state;
      const bool at_rest = state == PartitionState::kStopped || state == PartitionState::kUnknown;
      // A leader that has yet to hear of the stop would run it under the new mirror's feet.
      const bool heard = partition->catalog_version >= stored[i].record.stop_version;
      if (at_rest && (heard || stored[i].record.mirror == mirror_)) continue;
      restarted[i]->outcome.Update(KafkaError(
          ErrorCode::kInvalidClusterMirrorState,
          absl::StrCat("partition ", index, " is ", at_rest ? "about to stop" : Name(state),
                       " in mirror ", stored[i].record.mirror, "; wait until it is STOPPED")));
    }
  }
  co_return absl::OkStatus();
}

// Alignment checks this too, but by then the topic is closed for writes.
Task<> TopicAdmission::CheckForLoops() {
  const std::string& our_id = context_.host().cluster_id;
  MirrorLookupRequest request{.cluster_id = our_id};
  std::vector<Candidate*> asked;
  for (Candidate& topic : candidates_) {
    if (!topic.outcome.ok() || topic.active()) continue;
    for (int32_t index = 0; std::cmp_less(index, topic.source.leaders.size()); ++index) {
      request.partitions.push_back({topic.source.name, index});
      asked.push_back(&topic);
    }
  }
  if (asked.empty()) co_return absl::OkStatus();
  const auto lookups = co_await scope_.Call(source_, &SourceClient::LookUpMirrors, request);
  if (IsUnsupported(lookups.status())) co_return absl::OkStatus();
  if (!lookups.ok()) co_return lookups.status();
  for (size_t i = 0; i < asked.size(); ++i) {
    const absl::StatusOr<MirrorLookup>& lookup = (*lookups)[i];
    absl::Status& outcome = asked[i]->outcome;
    if (!lookup.ok()) {
      outcome.Update(lookup.status());
    } else if (outcome.ok() && std::ranges::count(lookup->upstream, our_id) > 0) {
      context_.observer().Count(mirror_, Event::kLoopRefused, 1);
      outcome = KafkaError(ErrorCode::kInvalidClusterMirrorState,
                           "this would be a loop: the source's copy is mirrored from this cluster; "
                           "stop that mirror first");
    } else if (const std::string& original = lookup->original_topic;
               !original.empty() && original != asked[i]->source.name) {
      outcome.Update(KafkaError(
          ErrorCode::kTopicAlreadyExists,
          absl::StrCat("it is a copy of this cluster's topic ", Quote(original),
                       "; to fail back to that, create a mirror whose source.topics.prefix is the "
                       "topics.prefix of the mirror that made it")));
    }
  }
  co_return absl::OkStatus();
}

// Whether the local topic has the source's id, or has followed that cluster's topic before.
bool TopicAdmission::IsKnownCopy(const Candidate& topic) const {
  if (topic.source.id.known() && topic.source.id == topic.local->id) return true;
  const state::Catalog& catalog = context_.catalog();
  const state::TopicRecord* earlier = catalog.FindTopic(topic.local->name, topic.local->id);
  if (earlier == nullptr || earlier->unproven || IsRecreated(*earlier, topic.source)) return false;
  const state::MirrorRecord* then = catalog.FindMirror(earlier->mirror);
  const state::MirrorRecord* now = catalog.FindMirror(mirror_);
  return (earlier->source_id.known() && topic.source.id.known()) ||
         (then != nullptr && now != nullptr && then->source_cluster_id == now->source_cluster_id);
}

state::TopicRecord TopicAdmission::NewRecord(const Candidate& topic) {
  state::TopicRecord record{.name = topic.source.name,
                            .mirror = mirror_,
                            .source_id = topic.source.id,
                            .settings_unknown = !topic.local,
                            .unproven = topic.local && !IsKnownCopy(topic)};
  if (topic.local && topic.record) {
    record.settings_unknown = topic.record->settings_unknown;
    if (topic.record->mirror == mirror_) {
      record.delete_retention_ms = topic.record->delete_retention_ms;
      record.unmatched_settings = topic.record->unmatched_settings;
      record.settings_compared = topic.record->settings_compared;
      record.transactional = topic.record->transactional;
      record.has_markers = topic.record->has_markers;
      record.switchover = state::AfterRestart(topic.record->switchover);
      if (!record.unproven) record.from = topic.record->from;
    }
  }
  if (!context_.host().capabilities.adopts_topic_ids) return record;
  record.id = topic.local ? topic.local->id : topic.source.id;
  if (!record.id.known()) {
    // A host may give the same seed at every start, and its random numbers then repeat.
    const std::string occasion =
        absl::StrCat(record.name, " ", context_.catalog().version().value(), " ",
                     absl::ToUnixNanos(scope_.WallTime()));
    const uint64_t high = context_.RandomBits() ^ std::hash<std::string>()(occasion);
    record.id = TopicId::FromRandomBits(high, context_.RandomBits());
  }
  return record;
}

}  // namespace kmirror::internal
