// An engine with all that a C host does not bring: its thread, its TCP client and its metrics.
#ifndef KMIRROR_CAPI_INTERNAL_HOSTED_ENGINE_H_
#define KMIRROR_CAPI_INTERNAL_HOSTED_ENGINE_H_

#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "kmirror/adapters/asio/loop_thread.h"
#include "kmirror/admin_service.h"
#include "kmirror/capi/internal/host_config.h"
#include "kmirror/capi/internal/metadata_log_adapter.h"
#include "kmirror/engine.h"
#include "kmirror/metrics.h"

namespace kmirror::capi {

// Once started, it is safe from any thread, as are the methods of engine() and admin() that say so.
class HostedEngine {
 public:
  explicit HostedEngine(HostConfig config);
  // REQUIRES: !OnOwnThread().
  ~HostedEngine();

  absl::Status Start();
  bool OnOwnThread() const { return std::this_thread::get_id() == thread_; }
  static bool OnAnyEnginesThread();

  // It may outlive the engine. A task that runs finds the engine whole, and the others are dropped.
  std::shared_ptr<Executor> executor() { return loop_.executor(); }
  Engine& engine() { return *engine_; }
  AdminService& admin() { return *admin_; }

  void OnCatalog(std::shared_ptr<const state::Catalog> catalog);

  // Drops `done` if it is destroyed first.
  void CollectMetrics(absl::AnyInvocable<void(const std::vector<Metric>&) &&> done);

 private:
  class HostLog final : public Observer {
   public:
    explicit HostLog(const kmirror_host& host) : host_(host) {}
    void Log(Severity severity, absl::string_view message) override;

   private:
    const kmirror_host& host_;
  };

  void StartOnLoop();
  CallOtherEngines OtherEngines() const;
  FindHazards Hazards() const;

  // Each may use those above it.
  const HostConfig config_;
  LoopThread loop_;
  std::thread::id thread_;
  std::unique_ptr<LogStore> log_store_;
  MetadataLogAdapter metadata_log_;
  std::unique_ptr<SyncTarget> sync_target_;
  HostLog log_;
  Metrics metrics_;
  std::unique_ptr<SourceClientFactory> sources_;
  std::optional<Engine> engine_;
  std::optional<AdminService> admin_;
};

}  // namespace kmirror::capi

// NOLINTNEXTLINE(readability-identifier-naming)
struct kmirror_engine : kmirror::capi::HostedEngine {
  using HostedEngine::HostedEngine;
};

#endif  // KMIRROR_CAPI_INTERNAL_HOSTED_ENGINE_H_
