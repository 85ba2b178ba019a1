// Which partition of `__mirror_state` holds a record. The hash is the KIP's.
#ifndef KMIRROR_STATE_SHARD_H_
#define KMIRROR_STATE_SHARD_H_

#include <cstdint>

#include "absl/strings/string_view.h"
#include "kmirror/state/partition_record.h"

namespace kmirror::state {

inline constexpr absl::string_view kStateTopic = "__mirror_state";
inline constexpr int32_t kDefaultShardCount = 50;

int32_t ShardOf(const PartitionKey& key, int32_t shard_count);

// The shard whose leader syncs the mirror's topics, configs and ACLs.
int32_t ShardOf(absl::string_view mirror, int32_t shard_count);

}  // namespace kmirror::state

#endif  // KMIRROR_STATE_SHARD_H_
