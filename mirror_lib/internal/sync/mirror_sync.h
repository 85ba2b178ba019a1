// One mirror's metadata sync: its topics, their configs, group configs, ACLs and quotas.
#ifndef KMIRROR_INTERNAL_SYNC_MIRROR_SYNC_H_
#define KMIRROR_INTERNAL_SYNC_MIRROR_SYNC_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "kmirror/async/scope.h"
#include "kmirror/async/task.h"
#include "kmirror/internal/context/context.h"
#include "kmirror/internal/context/mirror_source.h"
#include "kmirror/internal/sync/sync_cycle.h"
#include "kmirror/status.h"

namespace kmirror::internal {

// Lives while its engine holds the mirror's sync role. It runs a cycle at once, though never inside
// the constructor, and then after each interval. In between it looks only for new topics and
// partitions.
class MirrorSync {
 public:
  // `context` and `source` must outlive it. Each cycle uses what `source` holds at its start.
  MirrorSync(Context& context, std::string mirror, const MirrorSource& source);
  MirrorSync(const MirrorSync&) = delete;
  MirrorSync& operator=(const MirrorSync&) = delete;

  // Runs a cycle as soon as none is running. Calls before it begins count as one.
  void RunSoon();

  // The steps that have run, and that both the source and the host support.
  std::vector<SyncStatus> Status() const;

 private:
  void RunAfter(absl::Duration delay);
  Task<> RunAndReschedule();
  Task<> RunWhole(SyncCycle& cycle);
  Task<bool> FollowTopics(SyncCycle& cycle);
  Task<> SetUpJournal(SyncCycle& cycle, bool whole);
  void Report(const std::string& step, Event failure, const absl::Status& status,
              std::vector<std::string> warnings = {});

  Context& context_;
  const std::string mirror_;
  const MirrorSource& source_;
  // Each with the time of its last success.
  std::map<std::string, std::pair<SyncStatus, std::optional<Instant>>> steps_;
  DeletedTopics deleted_topics_;
  Instant next_whole_;
  // What the source's list of topics showed when SetUpJournal() last came to a verdict.
  std::optional<bool> had_transactions_;
  // Only the latest timer counts.
  uint64_t timer_ = 0;
  Scope scope_;
  Task<> cycle_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_SYNC_MIRROR_SYNC_H_
