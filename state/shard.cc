#include "kmirror/state/shard.h"

#include <cstdlib>
#include <limits>

#include "absl/strings/str_cat.h"

namespace kmirror::state {

int32_t ShardOf(const PartitionKey& key, int32_t shard_count) {
  return ShardOf(absl::StrCat(key.mirror, ":", key.topic_id.ToString(), ":", key.partition),
                 shard_count);
}

int32_t ShardOf(absl::string_view mirror, int32_t shard_count) {
  // Java's String.hashCode(). Legal names are ASCII, so bytes and UTF-16 units agree.
  uint32_t sum = 0;
  for (const char c : mirror) sum = 31 * sum + static_cast<unsigned char>(c);
  const auto hash = static_cast<int32_t>(sum);
  return hash == std::numeric_limits<int32_t>::min() ? 0 : std::abs(hash) % shard_count;
}

}  // namespace kmirror::state
