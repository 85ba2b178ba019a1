#include "kmirror/testkit/internal/batches.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/internal/crc32c.h"
#include "kmirror/wire/records.h"

namespace kmirror::testkit::model {
namespace {

namespace layout = wire::layout;

constexpr uint16_t kDeleteHorizonBit = 0x40;

Offset LastStableOffset(const Log& log) {
  return log.producers().LastStableOffset(log.committed_end());
}

// The base offsets of the batches of aborted transactions.
std::set<Offset> AbortedBatches(const Log& log) {
  std::set<Offset> aborted;
  std::map<ProducerId, std::vector<Offset>> open;
  for (const BatchPtr& batch : log.batches()) {
    const wire::BatchHeader& header = batch->header;
    if (header.transactional() && !header.control()) {
      open[header.producer_id].push_back(header.base_offset);
    } else if (header.ends_transaction()) {
      const std::vector<Offset> ended = std::exchange(open[header.producer_id], {});
      if (header.control_type == wire::ControlType::kAbort) {
        aborted.insert(ended.begin(), ended.end());
      }
    }
  }
  return aborted;
}

// One pass of Kafka's cleaner.
class Cleaner {
 public:
  Cleaner(const Log& log, Lineage& lineage, CompactOptions options)
      : lineage_(lineage), options_(options), aborted_(AbortedBatches(log)) {
    for (const wire::Record& record : ReadCommitted(log, log.start())) {
      if (record.key) latest_[*record.key] = record.offset;
    }
  }

  // What is left of the next batch; null for nothing.
  BatchPtr Clean(const BatchPtr& batch) {
    if (batch->header.legacy() || batch->header.record_count == 0) return batch;
    if (batch->header.control()) return CleanControl(batch);
    std::vector<wire::Record> records = wire::DecodeBatch(batch->bytes).value();
    const size_t removed = std::erase_if(
        records, [&](const wire::Record& record) { return !Survives(batch->header, record); });
    if (!records.empty() && batch->header.transactional()) {
      with_data_.insert(batch->header.producer_id);
    }
    const bool has_tombstone =
        std::ranges::any_of(records, [](const wire::Record& record) { return !record.value; });
    if (removed == 0) return has_tombstone ? WithDeleteHorizon(batch) : batch;
    return WithRecords(*batch, std::move(records));
  }

 private:
  bool Survives(const wire::BatchHeader& header, const wire::Record& record) const {
    if (aborted_.contains(header.base_offset)) return false;
    if (!record.key) return true;
    const auto latest = latest_.find(*record.key);
    if (latest != latest_.end() && latest->second > record.offset) return false;
    return record.value || !options_.expire;
  }

  BatchPtr CleanControl(const BatchPtr& batch) {
    if (!batch->header.ends_transaction()) return batch;
    if (with_data_.erase(batch->header.producer_id) > 0) return batch;
    return options_.expire ? WithRecords(*batch, {}) : WithDeleteHorizon(batch);
  }

  BatchPtr WithRecords(const Batch& batch, std::vector<wire::Record> records) {
    batch.origin->compacted = true;
    if (records.empty() && !options_.keep_empty_batches) return nullptr;
    const wire::BatchHeader& header = batch.header;
    const wire::Batch rest{.base_offset = header.base_offset,
                           .last_offset = header.last_offset,
                           .leader_epoch = header.leader_epoch,
                           .producer_id = header.producer_id,
                           .producer_epoch = header.producer_epoch,
                           .base_sequence = header.base_sequence,
                           .records = std::move(records)};
    return Rewrite(batch, wire::EncodeBatch(rest).value(), header.attributes & ~0x07);
  }

  BatchPtr WithDeleteHorizon(const BatchPtr& batch) {
    if (batch->header.has_delete_horizon()) return batch;
    batch->origin->compacted = true;
    return Rewrite(*batch, batch->bytes, batch->header.attributes | kDeleteHorizonBit);
  }

  BatchPtr Rewrite(const Batch& old, std::string bytes, int attributes) {
    wire::StoreBigEndian<uint16_t>(&bytes[layout::kAttributesAt], attributes);
    wire::StoreBigEndian<int64_t>(&bytes[layout::kMaxTimestampAt], old.header.max_timestamp);
    const uint32_t crc = wire::Crc32c(absl::string_view(bytes).substr(layout::kAttributesAt));
    wire::StoreBigEndian<uint32_t>(&bytes[layout::kCrcAt], crc);
    Batch batch = ParseBatch(std::move(bytes));
    batch.origin = old.origin;
    batch.mirrored = old.mirrored;
    lineage_.AddRewrite(batch.header, batch.origin);
    return std::make_shared<const Batch>(std::move(batch));
  }

  Lineage& lineage_;
  CompactOptions options_;
  std::set<Offset> aborted_;
  std::map<std::string, Offset> latest_;
  // The producers whose present transaction has kept a record.
  std::set<ProducerId> with_data_;
};

}  // namespace

Batch ParseBatch(std::string bytes) {
  const wire::BatchHeader header = wire::ParseBatchHeader(bytes).value();
  return {.header = header, .bytes = std::move(bytes)};
}

absl::StatusOr<std::vector<Batch>> SplitBatches(const absl::Cord& bytes) {
  const std::string flat(bytes);
  std::vector<Batch> batches;
  wire::BatchScanner scanner(bytes, wire::CrcCheck::kVerify);
  while (const wire::BatchHeader* header = scanner.Next()) {
    batches.push_back({*header, flat.substr(scanner.scanned_bytes() - header->size, header->size)});
  }
  if (!scanner.status().ok()) return scanner.status();
  if (scanner.scanned_bytes() != flat.size()) return CorruptError("the last batch is cut short");
  return batches;
}

void StampEpoch(Batch& batch, LeaderEpoch epoch) {
  wire::StoreBigEndian<int32_t>(&batch.bytes[layout::kLeaderEpochAt], epoch.value());
  batch.header.leader_epoch = epoch;
}

absl::Cord ToCord(std::string bytes, Random* random) {
  if (random == nullptr) return absl::Cord(std::move(bytes));
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  absl::Cord cord;
  // Append() would merge small pieces.
  for (absl::string_view rest = *owner; !rest.empty();) {
    const size_t size_max = std::min(rest.size(), 100 + owner->size() / 8);
    const size_t size = random->Between<size_t>(1, size_max);
    cord.Prepend(absl::MakeCordFromExternal(rest.substr(rest.size() - size), [owner] {}));
    rest.remove_suffix(size);
  }
  return cord;
}

std::vector<wire::Record> ReadCommitted(const Log& log, Offset offset) {
  offset = std::max(offset, log.start());
  const Offset stable = LastStableOffset(log);
  const std::set<Offset> aborted = AbortedBatches(log);
  std::vector<wire::Record> records;
  for (const BatchPtr& batch : log.From(offset)) {
    if (batch->header.last_offset >= stable) break;
    if (!batch->has_records() || aborted.contains(batch->header.base_offset)) continue;
    std::vector<wire::Record> decoded = wire::DecodeBatch(batch->bytes).value();
    for (wire::Record& record : decoded) {
      if (record.offset >= offset) records.push_back(std::move(record));
    }
  }
  return records;
}

Offset Compact(Log& log, Lineage& lineage, CompactOptions options) {
  const Offset stable = LastStableOffset(log);
  Cleaner cleaner(log, lineage, options);
  std::vector<BatchPtr> kept;
  for (const BatchPtr& batch : log.batches()) {
    BatchPtr rest = batch->header.last_offset < stable ? cleaner.Clean(batch) : batch;
    if (rest != nullptr) kept.push_back(std::move(rest));
  }
  log.Replace(std::move(kept));
  return stable;
}

}  // namespace kmirror::testkit::model
