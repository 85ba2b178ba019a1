// The recent runs of one partition, and in __consumer_offsets the group offsets that they commit.
#ifndef KMIRROR_TXN_INTERNAL_ROLLBACK_RUN_HISTORY_H_
#define KMIRROR_TXN_INTERNAL_ROLLBACK_RUN_HISTORY_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "kmirror/txn/internal/rollback/evidence.h"
#include "kmirror/txn/internal/rollback/outlook.h"
#include "kmirror/wire/internal/naming.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/types.h"

namespace kmirror::txn {

// Counts each run, each offset that one commits, and each group's position in a partition. Above it
// the oldest runs are forgotten.
inline constexpr size_t kRunEntriesMax = size_t{1} << 20;

// After an error its evidence is incomplete, and must not be used.
class RunHistory {
 public:
  struct Position {
    Committed committed;
    // The record that has that offset.
    Offset record;
    // No record from before this one counts.
    Offset overridden_at;
  };

  struct Saved {
    struct Group {
      std::string id;
      TopicPartition input;
      Position position;
    };

    int64_t since_ms = 0;
    std::vector<Run> runs;
    std::vector<Group> groups;
  };

  using Keeps = absl::FunctionRef<bool(const std::string& group, const TopicPartition& input)>;

  // It will be shown every batch from the first of a transaction that was open at `since_ms`. In
  // __consumer_offsets it must be shown the whole log, to know where each group stood.
  explicit RunHistory(int64_t since_ms) : since_ms_(since_ms) {}
  explicit RunHistory(Saved saved);

  // Takes in the log's next batch. kResourceExhausted if forgetting cannot keep the limit.
  absl::Status Apply(const wire::BatchHeader& batch);

  // Takes in a record of __consumer_offsets, after its batch. A control batch's are not needed.
  absl::Status ApplyGroupRecord(const wire::BatchHeader& batch, Offset offset,
                                absl::string_view key, std::optional<absl::string_view> value,
                                const wire::Naming& naming = {});

  void ForgetBefore(int64_t timestamp_ms);

  // Sets `since_ms`, `runs` and `offsets`.
  void AddTo(PartitionEvidence& partition) const;
  // Adds the topics in which a transaction has moved a group.
  void AddInputs(std::set<std::string>& topics) const;
  Saved Save(Keeps keeps) const;
  std::vector<Outlook::Offsets> OffsetsAhead(Keeps keeps) const;

 private:
  std::vector<Run> Runs() const;
  void End(const wire::BatchHeader& marker);
  bool Superseded(const OffsetCommit& commit) const;
  void ForgetOldest();
  absl::Status KeepLimit();

  int64_t since_ms_;
  std::deque<Run> ended_;
  std::map<ProducerId, Run> open_;
  std::map<std::pair<std::string, TopicPartition>, Position> positions_;
  size_t commit_count_ = 0;
};

}  // namespace kmirror::txn

#endif  // KMIRROR_TXN_INTERNAL_ROLLBACK_RUN_HISTORY_H_
