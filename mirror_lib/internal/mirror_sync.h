// One mirror's metadata sync: its topics, their configs, and ACLs.
#ifndef KMIRROR_INTERNAL_MIRROR_SYNC_H_
#define KMIRROR_INTERNAL_MIRROR_SYNC_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "kmirror/internal/context.h"
#include "kmirror/internal/mirror_source.h"
#include "kmirror/internal/scope.h"
#include "kmirror/internal/sync_cycle.h"
#include "kmirror/internal/task.h"
#include "kmirror/status.h"

namespace kmirror::internal {

// Lives while its engine holds the mirror's sync role. It runs a cycle at once, though never inside
// the constructor, and then after each interval.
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
  Task<> RunCycle(SyncCycle& cycle);
  void Report(const std::string& step, Event failure, const absl::Status& status);

  Context& context_;
  const std::string mirror_;
  const MirrorSource& source_;
  std::map<std::string, SyncStatus> steps_;
  // Only the latest timer counts.
  uint64_t timer_ = 0;
  bool run_again_ = false;
  bool retry_early_ = false;
  Scope scope_;
  Task<> cycle_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_MIRROR_SYNC_H_
