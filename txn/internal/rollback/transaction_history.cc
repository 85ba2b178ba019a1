#include "kmirror/txn/internal/rollback/transaction_history.h"

#include <algorithm>
#include <utility>

#include "kmirror/wire/internal/protocol/coordinator_records.h"

namespace kmirror::txn {
namespace {

using enum wire::TransactionLogValue::Status;

size_t EntriesOf(const Transaction& transaction) { return 1 + transaction.partitions.size(); }

Transaction Prepared(const wire::TransactionLogValue& value, const Stamp& stamp) {
  Transaction transaction = {.producer_id = value.producer_id,
                             .producer_epoch = value.producer_epoch,
                             .own_epoch = value.transaction_version >= 2,
                             .commit = value.status == kPrepareCommit,
                             .prepared = stamp};
  for (const wire::TransactionLogValue::Topic& topic : value.topics) {
    if (!IsLegalName(topic.name)) continue;  // No partition has it, and it could be 32 KiB long.
    for (const int32_t partition : topic.partitions) {
      transaction.partitions.push_back({topic.name, partition});
    }
  }
  return transaction;
}

}  // namespace

absl::Status TransactionHistory::Apply(Offset offset, const Stamp& stamp, absl::string_view key,
                                       std::optional<absl::string_view> value) {
  if (std::exchange(next_offset_, offset + 1) != offset) BeginAnew(stamp.timestamp_ms);
  // An idle transactional id has expired.
  if (!value) return absl::OkStatus();
  const auto id = wire::DecodeVersioned<wire::TransactionLogKey>(key);
  const auto state = wire::DecodeVersioned<wire::TransactionLogValue>(*value);
  if (!id.ok() || !state.ok()) {
    BeginAnew(stamp.timestamp_ms);
    return id.ok() ? state.status() : id.status();
  }

  if (state->status == kCompleteCommit || state->status == kCompleteAbort) {
    Complete(id->transactional_id, stamp);
    return absl::OkStatus();
  }
  DropUnfinished(id->transactional_id);
  if (state->status == kPrepareCommit || state->status == kPrepareAbort) {
    entries_ += EntriesOf(series_[id->transactional_id].emplace_back(Prepared(*state, stamp)));
    if (entries_ > kTransactionEntriesMax) BeginAnew(stamp.timestamp_ms);
  }
  return absl::OkStatus();
}

void TransactionHistory::ForgetBefore(int64_t timestamp_ms) {
  since_ms_ = std::max(since_ms_, timestamp_ms);
  for (auto entry = series_.begin(); entry != series_.end();) {
    TransactionSeries& series = entry->second;
    auto kept = series.begin();
    for (; kept != series.end() && kept->completed && kept->completed->timestamp_ms < timestamp_ms;
         ++kept) {
      entries_ -= EntriesOf(*kept);
    }
    series.erase(series.begin(), kept);
    entry = series.empty() ? series_.erase(entry) : std::next(entry);
  }
}

void TransactionHistory::AddTo(Evidence& evidence) const {
  for (const auto& [id, series] : series_) evidence.series.push_back(series);
  evidence.series_since_ms = std::max(evidence.series_since_ms, since_ms_);
}

void TransactionHistory::BeginAnew(int64_t timestamp_ms) {
  series_.clear();
  entries_ = 0;
  since_ms_ = std::max(since_ms_, timestamp_ms);
}

// A coordinator whose append timed out sends no markers and goes on, though the record may stay.
void TransactionHistory::DropUnfinished(const std::string& transactional_id) {
  const auto entry = series_.find(transactional_id);
  if (entry == series_.end() || entry->second.back().completed) return;
  entries_ -= EntriesOf(entry->second.back());
  entry->second.pop_back();
  if (entry->second.empty()) series_.erase(entry);
}

void TransactionHistory::Complete(const std::string& transactional_id, const Stamp& stamp) {
  const auto entry = series_.find(transactional_id);
  if (entry == series_.end()) {
    since_ms_ = std::max(since_ms_, stamp.timestamp_ms);
  } else if (!entry->second.back().completed) {
    entry->second.back().completed = stamp;
  }
}

}  // namespace kmirror::txn
