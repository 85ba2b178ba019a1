// The recent transactions that one partition of __transaction_state shows.
#ifndef KMIRROR_TXN_INTERNAL_ROLLBACK_TRANSACTION_HISTORY_H_
#define KMIRROR_TXN_INTERNAL_ROLLBACK_TRANSACTION_HISTORY_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "kmirror/txn/internal/rollback/evidence.h"
#include "kmirror/wire/internal/naming.h"
#include "kmirror/wire/types.h"

namespace kmirror::txn {

// Counts each transaction and each partition that it lists. Above it, the history begins anew.
// Partitions beyond as many are left out of listings().
inline constexpr size_t kTransactionEntriesMax = size_t{1} << 20;

class TransactionHistory {
 public:
  // Each partition that a commit has listed, however long ago, and when the last such commit that
  // is now forgotten was prepared. Zero if none is.
  using Listings = std::map<TopicPartition, int64_t>;

  struct Saved {
    struct Series {
      int64_t id = 0;
      TransactionSeries transactions;
    };
    struct Listing {
      TopicPartition partition;
      int64_t timestamp_ms = 0;
    };

    struct Committing {
      int64_t id = 0;
      ProducerId producer_id;
    };

    int64_t since_ms = 0;
    Offset next_offset{0};
    std::vector<Series> series;
    std::vector<Listing> listings;
    std::optional<int64_t> gap_ms;
    std::vector<Committing> committing;
  };

  TransactionHistory() = default;
  explicit TransactionHistory(Saved saved);

  // Takes in the log's next record. The history begins anew after a gap in the offsets, where
  // compaction may have removed a transaction, and after a record that it refuses.
  absl::Status Apply(Offset offset, const Stamp& stamp, absl::string_view key,
                     std::optional<absl::string_view> value, const wire::Naming& naming = {});

  // Drops what was complete before then.
  void ForgetBefore(int64_t timestamp_ms);

  void AddTo(Evidence& evidence) const;
  const Listings& listings() const { return listings_; }
  // When it last began anew. listings() may lack any commit from before then.
  std::optional<int64_t> gap_ms() const { return gap_ms_; }
  // See Outlook. Compaction keeps the last state of each id, so no gap affects this.
  std::vector<ProducerId> Committing() const;
  Saved Save(absl::FunctionRef<bool(const TopicPartition&)> keeps) const;

 private:
  void Forget(const Transaction& transaction);
  void BeginAnew(int64_t timestamp_ms);
  void DropUnfinished(int64_t id);
  void Complete(int64_t id, const Stamp& stamp);
  void Add(int64_t id, Transaction transaction);

  // By a hash of the transactional id, so that none is stored. None is empty.
  std::map<int64_t, TransactionSeries> series_;
  Listings listings_;
  std::map<int64_t, ProducerId> committing_;
  size_t entries_ = 0;
  int64_t since_ms_ = 0;
  Offset next_offset_ = Offset(0);
  std::optional<int64_t> gap_ms_;
};

}  // namespace kmirror::txn

#endif  // KMIRROR_TXN_INTERNAL_ROLLBACK_TRANSACTION_HISTORY_H_
