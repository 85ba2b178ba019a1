#include "kmirror/engine.h"

#include <utility>

#include "kmirror/internal/engine/engine_core.h"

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

}  // namespace

Engine::Engine(Host host, EngineOptions options)
    : executor_(host.executor), core_(std::make_shared<EngineCore>(std::move(host), options)) {}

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

}  // namespace kmirror
