// The StateLog under one process's Coordinator.
#include <algorithm>
#include <memory>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "kmirror/testkit/internal/cluster/network.h"
#include "kmirror/testkit/internal/host/interfaces.h"

namespace kmirror::testkit::model {
namespace {

// Keeps each key's last entry, unless that is a tombstone.
void CompactShard(Shard& shard) {
  absl::flat_hash_set<absl::string_view> keys(shard.entries.size());
  for (StateEntry& entry : shard.entries | std::views::reverse) {
    if (!keys.insert(entry.key).second) entry.value.reset();
  }
  std::erase_if(shard.entries, [](const StateEntry& entry) { return !entry.value; });
  shard.compacted_size = shard.entries.size();
}

class MemoryStateLog final : public StateLog {
 public:
  explicit MemoryStateLog(Process& process) : process_(process), env_(process.env()) {}

  void Replay(ShardLeadership leadership, Callback<std::vector<StateEntry>> done) override {
    InOrder([this, leadership, done = std::move(done)]() mutable {
      const absl::Status status = Check(leadership);
      if (!status.ok()) return std::move(done)(status);
      std::move(done)(process_.cluster().shard(leadership.shard).entries);
    });
  }

  void Append(ShardLeadership leadership, std::vector<StateEntry> entries,
              Callback<void> done) override {
    InOrder([this, leadership, entries = std::move(entries), done = std::move(done)]() mutable {
      const absl::Status status = Check(leadership);
      if (!status.ok()) return std::move(done)(status);
      const bool unknown = env_.random().Chance(env_.faults().outcome_unknown / 2);
      if (!unknown || env_.random().Chance(0.5)) Store(leadership.shard, std::move(entries));
      std::move(done)(unknown ? OutcomeUnknownError("injected: timed out") : absl::OkStatus());
    });
  }

 private:
  void InOrder(Task call) {
    last_due_ = std::max(last_due_, env_.now() + env_.Latency());
    env_.scheduler().At(last_due_, process_.lane(), std::move(call));
  }

  absl::Status Check(ShardLeadership leadership) {
    const Shard& shard = process_.cluster().shard(leadership.shard);
    if (shard.leader != &process_.broker() || shard.epoch != leadership.epoch) {
      return FencedError("this broker does not lead the shard in that epoch");
    }
    if (env_.random().Chance(env_.faults().refused / 2)) return RetriableError("injected: busy");
    return absl::OkStatus();
  }

  void Store(int32_t index, std::vector<StateEntry> entries) {
    Cluster& cluster = process_.cluster();
    Shard& shard = cluster.shard(index);
    for (StateEntry& entry : entries) {
      cluster.watcher().OnStateEntry(cluster, entry);
      shard.entries.push_back(std::move(entry));
    }
    if (shard.entries.size() > 2 * shard.compacted_size + 8) CompactShard(shard);
  }

  Process& process_;
  Environment& env_;
  Micros last_due_ = 0;
};

}  // namespace

std::unique_ptr<StateLog> MakeStateLog(Process& process) {
  return std::make_unique<MemoryStateLog>(process);
}

}  // namespace kmirror::testkit::model
