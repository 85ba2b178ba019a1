// What the plug-in gets in place of an engine. It implements the C API's kmirror_engine_*(), starts
// no work, and only keeps the plug-in's tables of functions and notes what it is told.
#ifndef KMIRROR_TESTS_INTEROP_PLUGIN_CONTRACTS_STAND_IN_H_
#define KMIRROR_TESTS_INTEROP_PLUGIN_CONTRACTS_STAND_IN_H_

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "kmirror/capabilities.h"
#include "kmirror/capi/internal/metadata_log_adapter.h"
#include "kmirror/capi/kmirror.h"
#include "kmirror/log_store.h"
#include "kmirror/sync_target.h"

namespace kmirror::plugin_contracts {

// Safe from any thread.
class StandIn {
 public:
  explicit StandIn(const kmirror_host& host);

  // That of the broker's latest start. Once the broker has stopped, it leads nothing.
  static StandIn& Of(int32_t broker);

  const Capabilities& capabilities() const { return capabilities_; }
  LogStore& log_store() { return *log_store_; }
  MetadataLog& metadata_log() { return metadata_log_; }
  SyncTarget& sync_target() { return *sync_target_; }

  state::Catalog catalog();
  std::optional<Leadership> leadership(const TopicPartition& partition);

  void OnCatalog(std::shared_ptr<const state::Catalog> catalog);
  void OnLeadership(const Leadership& leadership);
  void OnLeadershipLost(const TopicPartition& partition);
  void OnStop();

 private:
  const Capabilities capabilities_;
  const std::unique_ptr<LogStore> log_store_;
  capi::MetadataLogAdapter metadata_log_;
  const std::unique_ptr<SyncTarget> sync_target_;

  std::mutex mutex_;
  state::Catalog catalog_;
  std::map<TopicPartition, Leadership> leaderships_;
};

}  // namespace kmirror::plugin_contracts

#endif  // KMIRROR_TESTS_INTEROP_PLUGIN_CONTRACTS_STAND_IN_H_
