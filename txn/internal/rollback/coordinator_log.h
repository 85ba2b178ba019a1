// What has been read of one partition of __transaction_state or __consumer_offsets.
#ifndef KMIRROR_TXN_INTERNAL_ROLLBACK_COORDINATOR_LOG_H_
#define KMIRROR_TXN_INTERNAL_ROLLBACK_COORDINATOR_LOG_H_

#include <cstdint>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "kmirror/txn/internal/rollback/run_history.h"
#include "kmirror/txn/internal/rollback/transaction_history.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::txn {

class CoordinatorLog {
 public:
  // How far it has come.
  struct Progress {
    TopicPartition id;
    // Of the last batch. Unknown before the first.
    OffsetRange last_offsets;
    int64_t last_crc = 0;
    int64_t last_timestamp_ms = 0;
    // See PartitionEvidence.
    Offset relies_on;
  };

  struct Saved {
    Progress progress;
    RunHistory::Saved runs;
    TransactionHistory::Saved transactions;
  };

  explicit CoordinatorLog(TopicPartition id) : progress_{std::move(id)} {}
  explicit CoordinatorLog(Saved saved);

  // Takes in the log's next batch, whose CRC has been checked. `bytes` is the whole of it. After an
  // error nothing more may be applied, and the evidence must not be used. The evidence has the
  // destination's names.
  absl::Status Apply(const wire::BatchHeader& batch, absl::string_view bytes, Offset high_watermark,
                     const wire::Naming& naming = {});
  bool IsLast(const wire::BatchHeader& batch) const;
  void ForgetBefore(int64_t timestamp_ms);

  const Progress& progress() const { return progress_; }
  bool holds_offsets() const;
  const RunHistory& runs() const { return runs_; }
  const TransactionHistory& transactions() const { return transactions_; }

  // See PartitionEvidence::complete_ms.
  void AddTo(Evidence& evidence, int64_t complete_ms) const;
  // Without what concerns other groups or topics. An empty group stands for any.
  Saved Save(RunHistory::Keeps keeps) const;

 private:
  absl::Status ApplyRecords(const wire::BatchHeader& batch, absl::string_view records,
                            const wire::Naming& naming);

  Progress progress_;
  RunHistory runs_{/*since_ms=*/0};
  TransactionHistory transactions_;
};

}  // namespace kmirror::txn

#endif  // KMIRROR_TXN_INTERNAL_ROLLBACK_COORDINATOR_LOG_H_
