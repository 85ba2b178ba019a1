#ifndef KMIRROR_INTERNAL_ENGINE_ENGINE_CORE_H_
#define KMIRROR_INTERNAL_ENGINE_ENGINE_CORE_H_

// The engine behind its thread-safe front: it matches leaderships with the catalog's mirrors.
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/internal/context/context.h"
#include "kmirror/internal/context/mirror_source.h"
#include "kmirror/internal/engine/guards.h"

namespace kmirror::internal {

class HostCalls;
class MemoryBudget;
class Mirror;

// See Engine for the methods. All of them run on the executor.
class EngineCore {
 public:
  using HostCheck = absl::Status (*)(const Host&);

  // `check` is null if the host has passed it.
  EngineCore(Host host, EngineOptions options, HostCheck check);
  ~EngineCore();

  // Why the host is refused, if it is. The first call checks it.
  const absl::Status& HostStatus();

  void OnCatalogChange(const state::CatalogChange& change);
  void OnLeadership(const Leadership& leadership);
  void OnLeadershipLost(const TopicPartition& partition);
  void OnCommitted(const TopicPartition& partition, Offset committed_end);
  void OnSyncRole(const std::string& mirror, bool syncing);
  void OnRateShare(const std::string& mirror, double share);

  Context& context() { return context_; }
  Guards& guards() { return guards_; }
  // Null if there is no such mirror. Keep none of these pointers across a wait.
  Mirror* FindMirror(const std::string& name) const;
  const MirrorSource* FindSource(const std::string& mirror) const;
  // Unset unless this engine leads the partition, mirrored or not.
  std::optional<Leadership> FindLeadership(const TopicPartition& partition) const;
  std::vector<MirrorStatus> Status() const;

 private:
  struct Led {
    TopicId topic_id;
    LeaderEpoch epoch;
    // Null for an ordinary partition.
    Mirror* mirror = nullptr;
  };

  // What the host has said of a mirror, which it may do before the catalog names it.
  struct Roles {
    // Unset until the host has said.
    std::optional<bool> syncing;
    double rate_share = 1;
  };

  std::vector<std::string> TopicsToRestart(const state::CatalogChange& change) const;
  std::map<std::string, Mirror*> UnchangedHolders(const state::CatalogChange& change) const;
  void AddMirror(const std::string& name);
  void RemoveMirror(const std::string& name);
  const Led* FindLed(const TopicPartition& partition) const;
  void Assign(const TopicPartition& partition, Led& led);
  void AssignJournals();
  void ReviewGuards(const std::string& topic);

  Context context_;
  Guards guards_{context_};
  HostCheck pending_check_;
  absl::Status host_status_;
  std::unique_ptr<HostCalls> host_calls_;
  std::unique_ptr<MemoryBudget> memory_;
  std::map<std::string, Roles> roles_;
  std::map<std::string, std::unique_ptr<Mirror>> mirrors_;
  // By topic, then by partition.
  std::map<std::string, std::map<int32_t, Led>> led_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ENGINE_ENGINE_CORE_H_
