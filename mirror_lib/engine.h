// The mirroring engine: one for each broker, or for each of its threads.
#ifndef KMIRROR_ENGINE_H_
#define KMIRROR_ENGINE_H_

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
#include "kmirror/state/catalog.h"
#include "kmirror/state/retry.h"
#include "kmirror/status.h"
#include "kmirror/sync_target.h"

namespace kmirror {

namespace internal {
class EngineCore;
}  // namespace internal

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
  // These two are optional.
  SyncTarget* sync_target = nullptr;
  Observer* observer = nullptr;
  Capabilities capabilities;
  // For jitter, and for the ids of topics whose source has none. Differs between engines. Zero
  // stands for one that follows from `cluster_id` and `broker`.
  uint64_t random_seed = 0;
  // The broker that runs this engine. It tells one broker's preserved tails from another's.
  BrokerId broker{0};
  // Optional.
  FindHazards find_hazards;
  // This engine syncs every mirror's topics, configs and ACLs. A host with several engines clears
  // this, and picks one for each mirror with Engine::OnSyncRole().
  bool syncs_every_mirror = true;
};

struct EngineOptions {
  // mirror.metadata.refresh.interval.ms
  absl::Duration metadata_refresh_interval = absl::Seconds(60);
  // mirror.num.replica.fetchers: connections for each mirror and source broker.
  int32_t fetchers_per_broker = 1;
  // mirror.max.replica.fetchers: how many they may become while partitions are behind.
  int32_t fetchers_per_broker_max = 16;
  // mirror.failed.retry.*
  state::RetryPolicy retry;
  // mirror.memory.budget.bytes: fetched bytes that are on their way to the log. docs/limits.md
  // says what can exceed it.
  size_t memory_budget_bytes = size_t{64} << 20;
  // mirror.partition.in.flight.bytes: one partition's share of that.
  size_t partition_in_flight_bytes_max = size_t{32} << 20;
};

// Runs the protocol for the mirror partitions that this broker leads. It owns no thread, lock or
// clock: all its work runs on the host's executor.
//
// The host tells it what happens through the On...() methods, which only post to the executor, so
// they are safe from any thread and from inside a call that the engine made. Use the rest of the
// class, the destructor included, on the executor, or once that has stopped for good.
class Engine {
 public:
  explicit Engine(Host host, EngineOptions options = {});
  // Shuts down at once. The next leader goes on from the stored state.
  ~Engine();

  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // First Catalog::Snapshot(), then every change in order. A change that was stored before a
  // leadership began must come before that leadership. A host that could not read a mirror's
  // secrets may give that record again, under the present version, once it can.
  void OnCatalogChange(state::CatalogChange change);

  // This engine now leads a partition, or leads it in a higher epoch. Report every partition,
  // mirrored or not: an ordinary one may join a mirror later.
  void OnLeadership(Leadership leadership);
  void OnLeadershipLost(TopicPartition partition);

  // A partition's high watermark has moved. A host whose appends are committed when they complete
  // need not call this.
  void OnCommitted(TopicPartition partition, Offset committed_end);

  // Whether this engine syncs the mirror's topics, configs and ACLs. One engine in the cluster
  // should; two at once, for a while, do no harm. The role ends with the mirror.
  void OnSyncRole(std::string mirror, bool syncing);

  // This engine's share of the mirror's rate limit, above 0 and at most 1, the default.
  void OnRateShare(std::string mirror, double share);

  // Takes time in proportion to the number of partitions.
  std::vector<MirrorStatus> Status() const;

 private:
  friend class AdminService;

  std::shared_ptr<Executor> executor_;
  std::shared_ptr<internal::EngineCore> core_;
};

}  // namespace kmirror

#endif  // KMIRROR_ENGINE_H_
