// Tells compaction from loss: whatever each cleaner has removed, a consumer must end up with the
// same record for each key from either log, and get from the copy each record that has no key.
#ifndef KMIRROR_AUDIT_INTERNAL_REPLAY_H_
#define KMIRROR_AUDIT_INTERNAL_REPLAY_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/records.h"

namespace kmirror::audit::internal {

enum Side : uint8_t { kCopy, kSource };

struct Difference {
  Offset offset;
  std::string reason;
};

class Replay {
 public:
  // Keys and records of open transactions, at some 60 bytes each.
  static constexpr size_t kEntriesMax = 10'000'000;

  // Each side's records come in order. A `lone` one is not in the other log.
  void See(Side side, const wire::BatchHeader& batch, const wire::Record& record, bool lone);
  bool full() const { return keys_.size() + uncommitted_ > kEntriesMax; }

  std::optional<Difference> FirstDifference() const;

 private:
  struct Write {
    Offset offset;
    // A hash. Unset for a record without a key.
    std::optional<size_t> key;
    bool deletes = false;
    bool lone = false;

    friend bool operator==(const Write&, const Write&) = default;
  };

  struct Latest {
    std::array<Offset, 2> offset;
    std::array<bool, 2> deleted = {};

    Offset value(Side side) const { return deleted[side] ? kNoOffset : offset[side]; }
  };

  void Apply(Side side, const Write& write);
  void EndTransaction(Side side, ProducerId producer, bool commits);

  absl::flat_hash_map<size_t, Latest> keys_;
  std::array<std::map<ProducerId, std::vector<Write>>, 2> open_;
  size_t uncommitted_ = 0;
  // The first committed record without a key that the copy lacks. Nothing can have replaced it.
  std::optional<Offset> lacked_;
};

}  // namespace kmirror::audit::internal

#endif  // KMIRROR_AUDIT_INTERNAL_REPLAY_H_
