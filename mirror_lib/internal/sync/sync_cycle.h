// The steps of one metadata sync. Each is safe to repeat, and to run on two engines at once.
#ifndef KMIRROR_INTERNAL_SYNC_SYNC_CYCLE_H_
#define KMIRROR_INTERNAL_SYNC_SYNC_CYCLE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/async/scope.h"
#include "kmirror/async/task.h"
#include "kmirror/internal/config/filters.h"
#include "kmirror/internal/context/context.h"
#include "kmirror/internal/context/mirror_source.h"
#include "kmirror/internal/sync/acl_plan.h"
#include "kmirror/internal/sync/deleted_topics.h"
#include "kmirror/internal/sync/topic_admission.h"

namespace kmirror::internal {

// For an answer or a status: at most 200, of at most 2,000 bytes each, and how many more there are.
std::vector<std::string> Bounded(std::vector<std::string> warnings);

// A step is unsupported if the source or the host lacks what it syncs.
class SyncCycle {
 public:
  SyncCycle(Context& context, const Scope& scope, std::string mirror, MirrorSource source);

  // Needs no source. See ConfigSync::Protect().
  Task<> ProtectStoppedTopics();
  // Checks the source's cluster id. The later steps may run only after this has worked.
  Task<> ReadSource();
  // Discovers, creates and grows topics.
  Task<> SyncTopics();
  // The same, but one topic's failure is only noted.
  Task<TopicOutcomes> FollowTopics();
  // Only for the topics that `selects`, if that is set.
  Task<> SyncConfigs(std::function<bool(const std::string&)> selects = nullptr);
  Task<> SyncGroupConfigs();
  Task<> SyncAcls();
  Task<> SyncQuotas();
  // Gives the mirror a journal if its source has had a transaction, and makes sure of its topic.
  Task<> SetUpJournal();
  // Lets the host compact a stopped topic, once its rollback is done. It needs no source.
  Task<> FinishRollbacks();
  // Drops the records of topics that are gone here, and that the source will not bring back. It
  // works without ReadSource() for a mirror that discovers nothing.
  Task<> ForgetDeletedTopics(DeletedTopics& suspects);

  // Of those steps: what this cluster cannot honour, and the ACLs that were changed.
  const std::vector<std::string>& config_warnings() const { return config_warnings_; }
  const AclPlan& acl_plan() const { return acl_plan_; }
  const std::vector<std::string>& quota_warnings() const { return quota_warnings_; }

  // None of the mirror's topics is mirroring or paused.
  bool HasStopped() const;
  bool source_has_transactions() const { return source_has_transactions_; }
  // One sentence for each promise that is weaker with this source.
  std::vector<std::string> SourceWarnings() const;
  bool SourceLists(const std::string& topic) const { return source_topics_.contains(topic); }
  // As ReadSource() found it. Zero unless the topic is fit to be mirrored.
  int32_t SourcePartitionCount(const std::string& topic) const;

 private:
  Task<state::CatalogChange> PlanDiscovery(TopicOutcomes& outcomes);
  Task<> GrowTopics(TopicOutcomes& outcomes);
  Task<state::CatalogChange> PlanForgetting(DeletedTopics& suspects);
  Task<state::CatalogChange> PlanNewJournal();
  Task<state::CatalogChange> PlanFinishing();
  bool Discovers(const Patterns& discovery, const std::string& topic) const;
  bool MayComeBack(const state::TopicRecord& record, const Patterns& discovery) const;
  // The topic's record, if the topic is in this mirror, not stopped, and the same on the source.
  const state::TopicRecord* Followed(const std::string& name) const;
  std::vector<std::string> FollowedTopics() const;

  Context& context_;
  const Scope& scope_;
  const std::string mirror_;
  const MirrorSource source_;
  bool read_source_ = false;
  bool source_has_transactions_ = false;
  SourceAbilities source_abilities_;
  std::map<std::string, SourceTopic> source_topics_;
  std::vector<std::string> config_warnings_;
  AclPlan acl_plan_;
  std::vector<std::string> quota_warnings_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_SYNC_SYNC_CYCLE_H_
