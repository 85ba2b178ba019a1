#include "kmirror/txn/internal/rollback/transaction_history.h"

#include <algorithm>
#include <utility>

#include "kmirror/wire/internal/protocol/coordinator_records.h"
#include "kmirror/wire/internal/stable_hash.h"

namespace kmirror::txn {
namespace {

using enum wire::TransactionLogValue::Status;

size_t EntriesOf(const Transaction& transaction) { return 1 + transaction.partitions.size(); }

Transaction Prepared(const wire::TransactionLogValue& value, const Stamp& stamp,
                     const wire::Naming& naming) {
  Transaction transaction = {.producer_id = value.producer_id,
                             .producer_epoch = value.producer_epoch,
                             .own_epoch = value.transaction_version >= 2,
                             .commit = value.status == kPrepareCommit,
                             .prepared = stamp};
  for (const wire::TransactionLogValue::Topic& topic : value.topics) {
    if (!IsLegalName(topic.name)) continue;  // No partition has it, and it could be 32 KiB long.
    const std::optional<std::string> name = naming.TopicToLocal(topic.name);
    if (!name) continue;
    for (const int32_t partition : topic.partitions) {
      transaction.partitions.push_back({*name, partition});
    }
  }
  return transaction;
}

}  // namespace

TransactionHistory::TransactionHistory(Saved saved)
    : since_ms_(saved.since_ms), next_offset_(saved.next_offset), gap_ms_(saved.gap_ms) {
  for (Saved::Listing& listing : saved.listings)
    listings_[listing.partition] = listing.timestamp_ms;
  for (const auto& [id, producer] : saved.committing) committing_[id] = producer;
  for (Saved::Series& series : saved.series) {
    for (Transaction& transaction : series.transactions) Add(series.id, std::move(transaction));
  }
}

absl::Status TransactionHistory::Apply(Offset offset, const Stamp& stamp, absl::string_view key,
                                       std::optional<absl::string_view> value,
                                       const wire::Naming& naming) {
  if (std::exchange(next_offset_, offset + 1) != offset) BeginAnew(stamp.timestamp_ms);
  const auto id = wire::DecodeVersioned<wire::TransactionLogKey>(key);
  const auto hash = id.ok() ? static_cast<int64_t>(wire::StableHash(id->transactional_id)) : 0;
  committing_.erase(hash);
  // An idle transactional id has expired.
  if (!value) return absl::OkStatus();
  const auto state = wire::DecodeVersioned<wire::TransactionLogValue>(*value);
  if (!id.ok() || !state.ok()) {
    BeginAnew(stamp.timestamp_ms);
    return id.ok() ? state.status() : id.status();
  }

  if (state->status == kPrepareCommit) {
    if (committing_.size() == kTransactionEntriesMax) {
      return absl::ResourceExhaustedError("too many transactions are being committed at once");
    }
    committing_[hash] = state->producer_id;
  }
  if (state->status == kCompleteCommit || state->status == kCompleteAbort) {
    Complete(hash, stamp);
    return absl::OkStatus();
  }
  DropUnfinished(hash);
  if (state->status == kPrepareCommit || state->status == kPrepareAbort) {
    Add(hash, Prepared(*state, stamp, naming));
    if (entries_ > kTransactionEntriesMax) BeginAnew(stamp.timestamp_ms);
  }
  return absl::OkStatus();
}

void TransactionHistory::Add(int64_t id, Transaction transaction) {
  for (const TopicPartition& partition : transaction.partitions) {
    if (!transaction.commit || listings_.size() > kTransactionEntriesMax) break;
    listings_.try_emplace(partition, 0);
  }
  entries_ += EntriesOf(series_[id].emplace_back(std::move(transaction)));
}

void TransactionHistory::Forget(const Transaction& transaction) {
  entries_ -= EntriesOf(transaction);
  for (const TopicPartition& partition : transaction.partitions) {
    const auto listed = listings_.find(partition);
    if (!transaction.commit || listed == listings_.end()) continue;
    listed->second = std::max(listed->second, transaction.prepared.timestamp_ms);
  }
}

void TransactionHistory::ForgetBefore(int64_t timestamp_ms) {
  since_ms_ = std::max(since_ms_, timestamp_ms);
  for (auto entry = series_.begin(); entry != series_.end();) {
    TransactionSeries& series = entry->second;
    auto kept = series.begin();
    for (; kept != series.end() && kept->completed && kept->completed->timestamp_ms < timestamp_ms;
         ++kept) {
      Forget(*kept);
    }
    series.erase(series.begin(), kept);
    entry = series.empty() ? series_.erase(entry) : std::next(entry);
  }
}

void TransactionHistory::AddTo(Evidence& evidence) const {
  for (const auto& [id, series] : series_) evidence.series.push_back(series);
  evidence.series_since_ms = std::max(evidence.series_since_ms, since_ms_);
}

std::vector<ProducerId> TransactionHistory::Committing() const {
  std::vector<ProducerId> producers;
  producers.reserve(committing_.size());
  for (const auto& [id, producer] : committing_) producers.push_back(producer);
  return producers;
}

TransactionHistory::Saved TransactionHistory::Save(
    absl::FunctionRef<bool(const TopicPartition&)> keeps) const {
  Saved saved = {.since_ms = since_ms_, .next_offset = next_offset_, .gap_ms = gap_ms_};
  for (const auto& [id, series] : series_) {
    for (Transaction& transaction :
         saved.series.emplace_back(Saved::Series{id, series}).transactions) {
      std::erase_if(transaction.partitions, [&](const auto& listed) { return !keeps(listed); });
    }
  }
  for (const auto& [partition, timestamp_ms] : listings_) {
    if (keeps(partition)) saved.listings.push_back({partition, timestamp_ms});
  }
  for (const auto& [id, producer] : committing_) saved.committing.push_back({id, producer});
  return saved;
}

void TransactionHistory::BeginAnew(int64_t timestamp_ms) {
  for (const auto& [id, series] : std::exchange(series_, {})) {
    for (const Transaction& transaction : series) Forget(transaction);
  }
  gap_ms_ = std::max(gap_ms_.value_or(0), timestamp_ms);
  since_ms_ = std::max(since_ms_, timestamp_ms);
}

// A coordinator whose append timed out sends no markers and goes on, though the record may stay.
void TransactionHistory::DropUnfinished(int64_t id) {
  const auto entry = series_.find(id);
  if (entry == series_.end() || entry->second.back().completed) return;
  entries_ -= EntriesOf(entry->second.back());
  entry->second.pop_back();
  if (entry->second.empty()) series_.erase(entry);
}

void TransactionHistory::Complete(int64_t id, const Stamp& stamp) {
  const auto entry = series_.find(id);
  if (entry == series_.end()) {
    since_ms_ = std::max(since_ms_, stamp.timestamp_ms);
  } else if (!entry->second.back().completed) {
    entry->second.back().completed = stamp;
  }
}

}  // namespace kmirror::txn
