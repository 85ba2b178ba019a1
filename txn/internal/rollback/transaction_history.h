// The recent transactions that one partition of __transaction_state shows.
#ifndef KMIRROR_TXN_INTERNAL_ROLLBACK_TRANSACTION_HISTORY_H_
#define KMIRROR_TXN_INTERNAL_ROLLBACK_TRANSACTION_HISTORY_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "kmirror/txn/internal/rollback/evidence.h"
#include "kmirror/wire/types.h"

namespace kmirror::txn {

// Counts each transaction and each partition that it lists. Above it, the history begins anew.
inline constexpr size_t kTransactionEntriesMax = size_t{1} << 20;

class TransactionHistory {
 public:
  // Takes in the log's next record. The history begins anew after a gap in the offsets, where
  // compaction may have removed a transaction, and after a record that it refuses.
  absl::Status Apply(Offset offset, const Stamp& stamp, absl::string_view key,
                     std::optional<absl::string_view> value);

  // Drops what was complete before then.
  void ForgetBefore(int64_t timestamp_ms);

  void AddTo(Evidence& evidence) const;

 private:
  void BeginAnew(int64_t timestamp_ms);
  void DropUnfinished(const std::string& transactional_id);
  void Complete(const std::string& transactional_id, const Stamp& stamp);

  // By transactional id. None is empty.
  std::map<std::string, TransactionSeries> series_;
  size_t entries_ = 0;
  int64_t since_ms_ = 0;
  Offset next_offset_ = Offset(0);
};

}  // namespace kmirror::txn

#endif  // KMIRROR_TXN_INTERNAL_ROLLBACK_TRANSACTION_HISTORY_H_
