#ifndef KMIRROR_INTERNAL_PARTITION_RECENT_COMMITS_H_
#define KMIRROR_INTERNAL_PARTITION_RECENT_COMMITS_H_

// The last COMMIT of each transactional producer that has lately written to a partition.
#include <cstdint>
#include <vector>

#include "kmirror/state/stop_report.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::internal {

// It holds nothing for a partition without transactions, and at most state::kReportEntriesMax
// producers for any other.
class RecentCommits {
 public:
  // Takes batches in the order of the log.
  void See(const wire::BatchHeader& batch) {
    if (batch.transactional() || batch.control()) Track(batch);
  }

  // No transaction has been seen since the last producer reset.
  bool empty() const { return producers_.empty(); }
  // Before such a reset too.
  bool has_seen_transaction() const { return has_seen_transaction_; }
  std::vector<state::LastCommit> List() const;

 private:
  struct Producer {
    ProducerId id;
    // Of its last batch of records; -1 before one is seen.
    int16_t records_epoch = -1;
    state::LastCommit commit;
  };

  void Track(const wire::BatchHeader& batch);

  // The one that wrote last is at the back.
  std::vector<Producer> producers_;
  bool has_seen_transaction_ = false;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_PARTITION_RECENT_COMMITS_H_
