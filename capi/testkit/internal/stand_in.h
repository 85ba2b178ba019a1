// What a C host's broker has in place of an engine while a contract suite runs.
#ifndef KMIRROR_CAPI_TESTKIT_INTERNAL_STAND_IN_H_
#define KMIRROR_CAPI_TESTKIT_INTERNAL_STAND_IN_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "kmirror/capabilities.h"
#include "kmirror/capi/internal/metadata_log_adapter.h"
#include "kmirror/capi/kmirror.h"
#include "kmirror/log_store.h"
#include "kmirror/sync_target.h"
#include "kmirror/testkit/contracts/internal/caller.h"

namespace kmirror::capi {

// It keeps the broker's tables of functions, and notes what it is told. Safe from any thread.
class StandIn {
 public:
  StandIn(const Capabilities& capabilities, const kmirror_log_store& log_store,
          const kmirror_metadata_log& metadata_log, const kmirror_sync_target& sync_target);

  const Capabilities& capabilities() const { return capabilities_; }
  const kmirror_sync_target& sync_functions() const { return sync_functions_; }

  // After OnStop() these throw, which ends the check: the tables' contexts may have been freed.
  LogStore& log_store();
  MetadataLog& metadata_log();
  SyncTarget& sync_target();

  bool running();
  state::Catalog catalog();
  std::optional<Leadership> leadership(const TopicPartition& partition);

  void OnCatalog(std::shared_ptr<const state::Catalog> catalog);
  void OnLeadership(const Leadership& leadership);
  void OnLeadershipLost(const TopicPartition& partition);
  // It leads nothing from now on.
  void OnStop();

 private:
  void RequireRunning();

  const Capabilities capabilities_;
  const kmirror_sync_target sync_functions_;
  const std::unique_ptr<LogStore> log_store_;
  MetadataLogAdapter metadata_log_;
  const std::unique_ptr<SyncTarget> sync_target_;

  std::mutex mutex_;
  bool running_ = true;
  state::Catalog catalog_;
  std::map<TopicPartition, Leadership> leaderships_;
};

// Those of one cluster. A method that waits in vain, or is refused, reports a GoogleTest failure.
class StandIns : public testkit::internal::Caller {
 public:
  // The stand-in of each broker's latest start. There is at least one.
  using ById = std::map<int32_t, StandIn*>;

  struct Leader {
    int32_t broker = 0;
    Leadership leadership;
  };

  StandIns(testkit::Harness* harness, std::function<ById()> latest)
      : Caller(harness), latest_(std::move(latest)) {}

  ById latest() const { return latest_(); }

  // Waits until every broker that runs has been given it.
  state::Catalog NewestCatalog();
  // Fills in the version, and waits likewise.
  void ChangeCatalog(state::CatalogChange change);
  void EnsureTopic(const LocalTopic& topic);
  // Waits until one broker, and no other, has been told that it leads.
  Leader LeaderOf(const TopicPartition& partition, LeaderEpoch at_least = LeaderEpoch(0));

 private:
  // One that runs, if any does.
  StandIn& Any() const;
  bool Wait(absl::FunctionRef<bool()> condition);

  const std::function<ById()> latest_;
  bool stuck_ = false;
};

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_TESTKIT_INTERNAL_STAND_IN_H_
