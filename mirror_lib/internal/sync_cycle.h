// The steps of one metadata sync. Each is safe to repeat, and to run on two engines at once.
#ifndef KMIRROR_INTERNAL_SYNC_CYCLE_H_
#define KMIRROR_INTERNAL_SYNC_CYCLE_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "kmirror/internal/context.h"
#include "kmirror/internal/mirror_source.h"
#include "kmirror/internal/scope.h"
#include "kmirror/internal/task.h"
#include "kmirror/internal/topic_admission.h"

namespace kmirror::internal {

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
  Task<> SyncConfigs();
  Task<> SyncAcls();

  // As ReadSource() found it. Zero unless the topic is fit to be mirrored.
  int32_t SourcePartitionCount(const std::string& topic) const;

 private:
  Task<state::CatalogChange> PlanDiscovery(TopicOutcomes& outcomes);
  Task<> GrowTopics(TopicOutcomes& outcomes);
  Task<> RecordCreatedAcls(std::vector<Acl> added, std::vector<Acl> dropped);
  Task<state::CatalogChange> PlanCreatedAcls(const std::vector<Acl>& added,
                                             const std::vector<Acl>& dropped);

  // The topic's record, if the topic is in this mirror, not stopped, and the same on the source.
  const state::TopicRecord* Followed(const std::string& name) const;
  std::vector<std::string> FollowedTopics() const;
  bool HasStopped() const;

  Context& context_;
  const Scope& scope_;
  const std::string mirror_;
  const MirrorSource source_;
  std::map<std::string, SourceTopic> source_topics_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_SYNC_CYCLE_H_
