// Where each batch came from. Epochs can coincide between clusters, so the checker goes by this.
#ifndef KMIRROR_TESTKIT_INTERNAL_LOG_LINEAGE_H_
#define KMIRROR_TESTKIT_INTERNAL_LOG_LINEAGE_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "kmirror/testkit/internal/environment/batch_summary.h"
#include "kmirror/testkit/internal/environment/scheduler.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::testkit::model {

// Only its address is used here.
class Partition;

// The first writing of a batch. Its copies share it, however they are compacted or restamped.
// Origins form a tree, and a sound log is part of one path through that tree.
struct Origin {
  Offset base;
  Offset next;
  // The batch after which it was written; null at the beginning of a log.
  const Origin* parent = nullptr;
  const Partition* writer = nullptr;
  // When, by the world's time.
  Micros written_at = 0;
  // Some copy was rewritten or removed by compaction.
  bool compacted = false;
  // The partitions whose cleaners have removed records from it.
  std::vector<const Partition*> thinned_in;
  // Where a copy has been committed, and with which epoch.
  std::vector<std::pair<const Partition*, LeaderEpoch>> commits;

  bool CommittedIn(const Partition* partition) const;
};

// Whether `ancestor` is `batch`, or lies on the path to it.
bool LeadsTo(const Origin* ancestor, const Origin* batch);

struct Batch {
  wire::BatchHeader header;
  std::string bytes;
  Origin* origin = nullptr;
  // This cluster's engine copied it from a source.
  bool mirrored = false;

  bool has_records() const { return !header.control() && header.record_count > 0; }
};

using BatchPtr = std::shared_ptr<const Batch>;

std::ostream& operator<<(std::ostream& out, const Batch& batch);

// The history of one topic name, without a mirror's prefix, and partition number, over all
// clusters.
class Lineage {
 public:
  // Null for bytes that nobody has written at that offset.
  Origin* Find(const wire::BatchHeader& header) const;
  Origin* Add(const wire::BatchHeader& header, const Origin* parent, const Partition* writer,
              Micros now);
  void AddRewrite(const wire::BatchHeader& header, Origin* origin);

  // The group has read `batch`, and passed everything before it.
  void MarkSeen(const std::string& group, const Origin* batch);
  bool Seen(const std::string& group, const Origin* batch) const;

  // Below this, retention has deleted records in some cluster.
  Offset deleted_below{0};
  // Below this, a start has left records out of some copy.
  Offset left_out_below{0};
  // Below this, a mirror has joined two histories where it had nothing left to compare.
  Offset joined_below{0};
  // Below this, a cluster has compacted its log because of records that it then lost, so that its
  // own replicas may disagree.
  Offset damaged_below{0};

 private:
  std::deque<Origin> origins_;
  absl::flat_hash_map<std::pair<Offset, uint32_t>, Origin*> by_content_;
  std::map<std::string, absl::flat_hash_set<const Origin*>> seen_;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_LOG_LINEAGE_H_
