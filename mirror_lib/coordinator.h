// Keeps partition records in the shards of `__mirror_state`, a compacted topic of the host.
#ifndef KMIRROR_COORDINATOR_H_
#define KMIRROR_COORDINATOR_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/host.h"
#include "kmirror/metadata_log.h"
#include "kmirror/state/catalog.h"
#include "kmirror/state/partition_record.h"
#include "kmirror/state/shard.h"

namespace kmirror {

// The right to act on one shard: its partition of `__mirror_state`, and the leader epoch there.
struct ShardLeadership {
  int32_t shard = 0;
  LeaderEpoch epoch;
};

struct StateEntry {
  std::string key;
  // Unset for a tombstone.
  std::optional<std::string> value;
};

// The shards' storage. host.h has the rules for calls and errors. Each call is fenced by the
// shard's leadership, and the calls on one shard take effect in order.
//
// The host keeps the log bounded by compacting it: only a key's last entry matters.
class StateLog {
 public:
  virtual ~StateLog() = default;

  // The committed entries, oldest first.
  virtual void Replay(ShardLeadership shard, Callback<std::vector<StateEntry>> done) = 0;

  // Completes once the entries are committed and durable.
  virtual void Append(ShardLeadership shard, std::vector<StateEntry> entries,
                      Callback<void> done) = 0;
};

// Serves MetadataLog's LoadRecords() and StoreRecords() for the shards that this broker leads. The
// host routes each key to the leader of state::ShardOf(key). A key of a shard that is led
// elsewhere is answered as retriable. A record that is corrupt, or of a newer format, fails the
// calls for its key, and is never replaced.
//
// Every method only posts to the executor, so it is safe from any thread. Destroy it on the
// executor, or once that has stopped for good.
class Coordinator {
 public:
  Coordinator(std::shared_ptr<Executor> executor, StateLog* log,
              int32_t shard_count = state::kDefaultShardCount);
  // Completes the calls that still wait: as outcome unknown if they are being written.
  ~Coordinator();

  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;

  // Replays the shard. Calls that come meanwhile wait for that.
  void OnShardLeadership(ShardLeadership shard);
  void OnShardLeadershipLost(int32_t shard);
  // As for the engine. The records that Catalog::IsObsolete() names get tombstones.
  void OnCatalogChange(state::CatalogChange change);

  void LoadRecords(std::vector<state::PartitionKey> keys,
                   BatchCallback<state::PartitionRecord> done);
  void StoreRecords(std::vector<PartitionWrite> writes, BatchCallback<void> done);

 private:
  class Core;

  std::shared_ptr<Core> core_;
};

}  // namespace kmirror

#endif  // KMIRROR_COORDINATOR_H_
