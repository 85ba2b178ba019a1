#ifndef KMIRROR_INTERNAL_CONTEXT_MIRROR_CONTEXT_H_
#define KMIRROR_INTERNAL_CONTEXT_MIRROR_CONTEXT_H_

// What the partitions and fetchers of one mirror share.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kmirror/internal/context/confirmer.h"
#include "kmirror/internal/context/context.h"
#include "kmirror/internal/context/host_calls.h"
#include "kmirror/internal/context/memory_budget.h"
#include "kmirror/internal/context/mirror_source.h"
#include "kmirror/internal/context/rate_limit.h"
#include "kmirror/internal/context/source_calls.h"

namespace kmirror::internal {

struct MirrorContext {
  const Host& host() const { return engine.host(); }
  const Capabilities& capabilities() const { return engine.host().capabilities; }
  const MirrorConfig& config() const { return source.config; }
  int32_t fetchers_per_broker() const { return std::max(engine.options().fetchers_per_broker, 1); }
  absl::Duration sync_interval() const {
    return config().SyncInterval(engine.options().metadata_refresh_interval);
  }
  Instant Now() const { return Instant::Now(*host().executor); }
  absl::Time WallTime() const { return host().executor->Now(); }
  absl::Time WallTime(Instant then) const { return then.WallTime(*host().executor); }

  // The engine drops a mirror, and a topic's partitions, as their records go. Keep neither
  // reference across a wait.
  const state::MirrorRecord& record() const { return *engine.catalog().FindMirror(name); }
  const state::TopicRecord& topic(const Leadership& leadership) const {
    return *engine.catalog().FindTopic(leadership.partition.topic, leadership.topic_id);
  }

  // Whether its leaders keep the evidence for a rollback.
  bool follows_transactions() const {
    return record().journal && config().RollsBack(capabilities());
  }

  void Count(Event event, int64_t amount = 1) const {
    if (amount > 0) engine.observer().Count(name, event, amount);
  }

  Context& engine;
  HostCalls& host_calls;
  MemoryBudget& memory;
  std::string name;
  // These two are replaced when the settings change, with no partition at work.
  MirrorSource source;
  std::unique_ptr<SourceCalls> source_calls;
  RateLimit rate;
  // Null unless the mirror is synchronous.
  std::unique_ptr<Confirmer> confirmer;
  // The partitions that wait for a rollback's plan. Each change of the catalog wakes them.
  std::vector<Promise<absl::Status>> plan_waiters;
  // The highest lag in time among the partitions that this engine fetches. It visits them all.
  std::function<absl::Duration()> longest_lag;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONTEXT_MIRROR_CONTEXT_H_
