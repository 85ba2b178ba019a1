#include "kmirror/engine.h"

#include <cstdlib>
#include <iostream>
#include <utility>

#include "kmirror/internal/engine/engine_core.h"
#include "kmirror/internal/host_check/host_check.h"

namespace kmirror {
namespace {

using internal::EngineCore;

template <typename Method, typename... Arguments>
void Post(Executor& executor, std::weak_ptr<EngineCore> core, Method method,
          Arguments... arguments) {
  executor.Post([core = std::move(core), method, ... arguments = std::move(arguments)] {
    if (const std::shared_ptr<EngineCore> alive = core.lock()) ((*alive).*method)(arguments...);
  });
}

std::shared_ptr<Executor> ExecutorOf(const Host& host) {
  if (host.executor != nullptr) return host.executor;
  std::cerr << "kmirror: Host::executor is null\n";
  std::abort();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Create(Host host, EngineOptions options) {
  if (absl::Status fit = internal::CheckHost(host); !fit.ok()) return fit;
  return std::make_unique<Engine>(std::move(host), options, internal::HostIsChecked());
}

Engine::Engine(Host host, EngineOptions options)
    : executor_(ExecutorOf(host)),
      core_(std::make_shared<EngineCore>(std::move(host), options, internal::CheckHost)) {}

Engine::Engine(Host host, EngineOptions options, internal::HostIsChecked /*checked*/)
    : executor_(host.executor),
      core_(std::make_shared<EngineCore>(std::move(host), options, nullptr)) {}

Engine::~Engine() = default;

void Engine::OnCatalogChange(state::CatalogChange change) {
  Post(*executor_, core_, &EngineCore::OnCatalogChange, std::move(change));
}

void Engine::OnLeadership(Leadership leadership) {
  Post(*executor_, core_, &EngineCore::OnLeadership, std::move(leadership));
}

void Engine::OnLeadershipLost(TopicPartition partition) {
  Post(*executor_, core_, &EngineCore::OnLeadershipLost, std::move(partition));
}

void Engine::OnCommitted(TopicPartition partition, Offset committed_end) {
  Post(*executor_, core_, &EngineCore::OnCommitted, std::move(partition), committed_end);
}

void Engine::OnSyncRole(std::string mirror, bool syncing) {
  Post(*executor_, core_, &EngineCore::OnSyncRole, std::move(mirror), syncing);
}

void Engine::OnRateShare(std::string mirror, double share) {
  Post(*executor_, core_, &EngineCore::OnRateShare, std::move(mirror), share);
}

std::vector<MirrorStatus> Engine::Status() const { return core_->Status(); }

std::vector<GuardStatus> Engine::Guards() const { return core_->guards().Status(); }

}  // namespace kmirror
