// What an engine is made from: its host, and its options.
#ifndef KMIRROR_ENGINE_OPTIONS_H_
#define KMIRROR_ENGINE_OPTIONS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "kmirror/capabilities.h"
#include "kmirror/host.h"
#include "kmirror/log_store.h"
#include "kmirror/metadata_log.h"
#include "kmirror/observer.h"
#include "kmirror/source_client.h"
#include "kmirror/state/retry.h"
#include "kmirror/sync_target.h"

namespace kmirror {

// What makes it unsafe to mirror into this cluster now, a sentence each, such as a broker that has
// no write gate. While there is any, no topic is started or discovered, and a describe warns.
// host.h has the rules for calls.
using FindHazards = std::function<void(Callback<std::vector<std::string>> done)>;

// What the engine runs on. Everything pointed to must outlive it.
struct Host {
  std::string cluster_id;
  std::shared_ptr<Executor> executor;
  LogStore* log_store = nullptr;
  MetadataLog* metadata_log = nullptr;
  SourceClientFactory* sources = nullptr;
  // May be null only without Capabilities::has_groups.
  SyncTarget* sync_target = nullptr;
  // Optional.
  Observer* observer = nullptr;
  Capabilities capabilities;
  // For jitter, and for the ids of topics whose source has none. Differs between engines. Zero
  // stands for one that follows from `cluster_id` and `broker`.
  uint64_t random_seed = 0;
  // The broker that runs this engine. It tells one broker's preserved tails from another's.
  BrokerId broker{0};
  // Optional.
  FindHazards find_hazards;
  // This engine syncs every mirror's topics, configs, ACLs and quotas. A host with several engines
  // clears this, and picks one for each mirror with Engine::OnSyncRole().
  bool syncs_every_mirror = true;
};

struct EngineOptions {
  // mirror.metadata.refresh.interval.ms
  absl::Duration metadata_refresh_interval = absl::Seconds(60);
  // mirror.num.replica.fetchers: connections for each mirror and source broker.
  int32_t fetchers_per_broker = 1;
  // mirror.max.replica.fetchers: how many they may become while partitions are behind.
  int32_t fetchers_per_broker_max = 64;
  // mirror.failed.retry.*
  state::RetryPolicy retry;
  // mirror.memory.budget.bytes: fetched bytes that are on their way to the log. docs/limits.md
  // says what can exceed it.
  size_t memory_budget_bytes = size_t{64} << 20;
  // mirror.partition.in.flight.bytes: one partition's share of that.
  size_t partition_in_flight_bytes_max = size_t{32} << 20;
};

}  // namespace kmirror

#endif  // KMIRROR_ENGINE_OPTIONS_H_
