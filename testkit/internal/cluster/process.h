// The process that runs on a broker: a real engine, and the host around it.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_PROCESS_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_PROCESS_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>

#include "kmirror/coordinator.h"
#include "kmirror/engine.h"
#include "kmirror/testkit/internal/cluster/source_server.h"
#include "kmirror/testkit/internal/environment/environment.h"

namespace kmirror {
class AdminService;
}  // namespace kmirror

namespace kmirror::testkit::model {

class Broker;
class Cluster;
class Process;

// Makes the host's side of each interface, for one process.
struct HostFactory {
  std::unique_ptr<LogStore> (*log_store)(Process&);
  std::unique_ptr<MetadataLog> (*metadata_log)(Process&);
  std::unique_ptr<StateLog> (*state_log)(Process&);
  std::unique_ptr<SyncTarget> (*sync_target)(Process&);
  std::unique_ptr<SourceClientFactory> (*sources)(Process&);
  std::unique_ptr<AdminService> (*admin)(Process&);
};

// All that a broker loses when it crashes.
class Process : private Observer {
 public:
  explicit Process(Broker& broker);
  ~Process() override;

  Broker& broker() const { return broker_; }
  Cluster& cluster() const { return cluster_; }
  Environment& env() const { return env_; }
  // Outlives the process. Whoever keeps a pointer to a process asks its lane if it has ended.
  Lane* lane() const { return lane_; }
  const std::shared_ptr<Executor>& executor() const { return executor_; }
  const state::Catalog& catalog() const { return catalog_; }

  LogStore& log_store() const { return *log_store_; }
  MetadataLog& metadata_log() const { return *metadata_log_; }
  SyncTarget& sync_target() const { return *sync_target_; }
  SourceClientFactory& sources() const { return *sources_; }
  SourceServer& server() { return server_; }
  Coordinator& coordinator() const { return *coordinator_; }
  // Null on stock Kafka.
  Engine* engine() const { return engine_.get(); }
  AdminService* admin() const { return admin_.get(); }

  // Leaves the rest of the process running, so what it frees was the engine's.
  void StopEngine();

  // News from the controller arrives in order, after a delay.
  void Tell(Task news);
  void DelayNews(Micros delay);
  void DeliverAllNews();
  void HearCatalogChange(const state::CatalogChange& change);
  // An unknown epoch means that another broker leads the shard.
  void HearShardLeader(int32_t shard, LeaderEpoch epoch);

 private:
  struct News {
    Micros due = 0;
    Task task;
  };

  void StartEngine();
  void ScheduleNews();
  void AssignSyncRoles();

  void Log(Severity severity, absl::string_view message) override;
  void Count(const std::string& mirror, Event event, int64_t amount) override;

  Broker& broker_;
  Cluster& cluster_;
  Environment& env_;
  Lane* lane_;
  std::shared_ptr<Executor> executor_;
  state::Catalog catalog_;
  std::deque<News> news_;
  Micros news_held_until_ = 0;
  bool news_scheduled_ = false;
  std::map<int32_t, bool> leads_shard_;
  std::map<std::string, bool> syncs_mirror_;

  SourceServer server_;
  std::unique_ptr<LogStore> log_store_;
  std::unique_ptr<MetadataLog> metadata_log_;
  std::unique_ptr<StateLog> state_log_;
  std::unique_ptr<SyncTarget> sync_target_;
  std::unique_ptr<SourceClientFactory> sources_;
  std::unique_ptr<Coordinator> coordinator_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<AdminService> admin_;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_PROCESS_H_
