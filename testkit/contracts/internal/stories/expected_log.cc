#include "kmirror/testkit/contracts/internal/stories/expected_log.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>

#include "kmirror/wire/records.h"

namespace kmirror::testkit::internal::stories {

using log_store_checks::Transactions;

std::vector<StoredBatch> SplitStored(const absl::Cord& bytes) {
  std::vector<StoredBatch> batches;
  size_t position = 0;
  for (const wire::BatchHeader& header : wire::ScanHeaders(bytes, wire::CrcCheck::kSkip)) {
    batches.push_back({header, bytes.Subcord(position, header.size), header.leader_epoch});
    position += header.size;
  }
  return batches;
}

absl::Cord JoinStored(std::span<const StoredBatch> batches) {
  absl::Cord bytes;
  for (const StoredBatch& batch : batches) bytes.Append(batch.bytes);
  return bytes;
}

std::span<const StoredBatch> ExpectedLog::From(Offset offset) const {
  const auto below = [&](const StoredBatch& batch) { return batch.header.last_offset < offset; };
  return {std::ranges::partition_point(batches_, below), batches_.end()};
}

Offset ExpectedLog::BoundaryAtOrBelow(Offset offset) const {
  const size_t kept = batches_.size() - From(offset).size();
  return kept == 0 ? start_ : batches_[kept - 1].header.next_offset();
}

txn::ProducerTracker ExpectedLog::Producers() const {
  txn::ProducerTracker producers;
  for (const StoredBatch& batch : batches_) {
    if (applies_pid_reset_ || !batch.header.resets_producers()) producers.Apply(batch.header);
  }
  return producers;
}

void ExpectedLog::Append(StoredBatch batch) {
  end_ = batch.header.next_offset();
  if (batch.header.leader_epoch.known()) {
    last_with_epoch_ = batch;
    keeps_last_epoch_ = true;
  }
  batches_.push_back(std::move(batch));
}

std::vector<StoredBatch> ExpectedLog::Cut(Offset offset) {
  const std::span<const StoredBatch> tail = From(offset);
  std::vector<StoredBatch> dropped(tail.begin(), tail.end());
  batches_.resize(batches_.size() - dropped.size());
  end_ = offset;
  if (last_with_epoch_.header.last_offset < offset) return dropped;
  // A trimmed batch's epoch may be the last again, so the dropped one stays as the bound.
  keeps_last_epoch_ = !trimmed_;
  if (!trimmed_) last_with_epoch_ = {};
  for (const StoredBatch& batch : batches_) {
    if (!batch.header.leader_epoch.known()) continue;
    last_with_epoch_ = batch;
    keeps_last_epoch_ = true;
  }
  return dropped;
}

void ExpectedLog::Restart(Offset offset) {
  *this = ExpectedLog(applies_pid_reset_);
  start_ = end_ = offset;
}

void ExpectedLog::Trim(Offset offset) {
  if (offset <= start_) return;
  start_ = offset;
  trimmed_ = true;
  batches_.erase(batches_.begin(), batches_.end() - std::ssize(From(offset)));
}

void ExpectedLog::CompareLog(log_store_checks::Partition& host) const {
  const LogDescription described = host.Describe();
  EXPECT_EQ((OffsetRange{described.start, described.end}), (OffsetRange{start_, end_}))
      << "the log's start and end";
  EXPECT_LE(described.committed_end, end_);
  EXPECT_FALSE(described.never_held_batch && !batches_.empty());
  EXPECT_EQ(host.Contents(), host.List(JoinStored(batches_)));
  if (host.can.keeps_epochs) CompareEpochs(described.epochs);
  CompareTransactions(host.OpenTransactions());
}

void ExpectedLog::CompareEpochs(const epoch::EpochHistory& epochs) const {
  for (const StoredBatch& batch : batches_) {
    if (!batch.header.leader_epoch.known()) continue;
    for (const Offset at : {std::max(batch.header.base_offset, start_), batch.header.last_offset}) {
      ASSERT_EQ(epochs.EpochAt(at), batch.header.leader_epoch) << "the epoch at offset " << at;
    }
  }
  if (!keeps_last_epoch_) return;
  EXPECT_EQ(epochs.last_epoch(), last_with_epoch_.header.leader_epoch) << "the log's last epoch";
}

// A host may remember what a trim has deleted: where a transaction began, or that one is open.
void ExpectedLog::CompareTransactions(const Transactions& open) const {
  const Transactions expected = Producers().OpenTransactions();
  if (!trimmed_) {
    EXPECT_EQ(open, expected) << "the open transactions";
    return;
  }
  for (const txn::OpenTransaction& ours : expected) {
    const auto theirs =
        std::ranges::find(open, ours.producer_id, &txn::OpenTransaction::producer_id);
    ASSERT_TRUE(theirs != open.end())
        << "producer " << ours.producer_id << " is not listed as open";
    EXPECT_TRUE(theirs->first_offset == ours.first_offset || theirs->first_offset <= start_)
        << "producer " << ours.producer_id << " began at " << ours.first_offset << ", not at "
        << theirs->first_offset;
  }
  for (const txn::OpenTransaction& theirs : open) {
    if (std::ranges::count(expected, theirs.producer_id, &txn::OpenTransaction::producer_id) > 0) {
      continue;
    }
    const bool ended = std::ranges::any_of(batches_, [&](const StoredBatch& batch) {
      return batch.header.producer_id == theirs.producer_id && batch.header.ends_transaction();
    });
    EXPECT_TRUE(!ended && theirs.first_offset <= start_)
        << "producer " << theirs.producer_id << " is listed as open from " << theirs.first_offset;
  }
}

// REQUIRES: CompareLog() has passed.
void ExpectedLog::CompareConsumer(log_store_checks::Partition& host) const {
  const Transactions open = host.OpenTransactions();
  const Offset stable_end = open.empty() ? end_ : open.front().first_offset;
  std::vector<txn::AbortedTransaction> aborted;
  txn::ProducerTracker producers;
  for (const StoredBatch& batch : batches_) {
    if (const auto ended = producers.Apply(batch.header)) aborted.push_back(*ended);
  }
  std::vector<Offset> offsets;
  for (const StoredBatch& batch : batches_) {
    const wire::BatchHeader& header = batch.header;
    const auto covers = [&](const txn::AbortedTransaction& transaction) {
      return transaction.producer_id == header.producer_id &&
             transaction.first_offset <= header.base_offset &&
             header.base_offset < transaction.marker_offset;
    };
    if (header.base_offset >= stable_end || stable_end <= start_) break;
    if (header.transactional() && std::ranges::any_of(aborted, covers)) continue;
    for (const wire::Record& record : Must(wire::DecodeRecords(batch.bytes))) {
      if (record.offset >= start_) offsets.push_back(record.offset);
    }
  }
  host.ExpectConsumed(offsets);
}

}  // namespace kmirror::testkit::internal::stories
