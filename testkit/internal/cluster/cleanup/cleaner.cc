#include "kmirror/testkit/internal/cluster/cleanup/cleaner.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/testkit/internal/log/batches.h"
#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/internal/crc32c.h"
#include "kmirror/wire/records.h"

namespace kmirror::testkit::model {
namespace {

constexpr uint16_t kDeleteHorizonBit = 0x40;

class Cleaner {
 public:
  Cleaner(const Partition& partition, const Log& log, const CleanerPass& pass)
      : partition_(partition), pass_(pass), aborted_(AbortedBatches(log)) {
    for (const wire::Record& record : ReadCommitted(log, log.start())) {
      if (record.key && record.offset < pass.end) latest_[*record.key] = record.offset;
    }
  }

  // What is left of the next batch; null for nothing.
  BatchPtr Clean(const BatchPtr& batch) {
    if (batch->header.control()) return CleanControl(batch);
    BatchPtr rest = batch->header.legacy() || !batch->has_records() ? batch : CleanData(batch);
    // Even an empty batch opens a transaction, so its marker has to stay.
    if (rest != nullptr && rest->header.transactional())
      with_data_.insert(rest->header.producer_id);
    return rest;
  }

 private:
  BatchPtr CleanData(const BatchPtr& batch) {
    std::vector<wire::Record> records = wire::DecodeBatch(batch->bytes).value();
    const size_t removed = std::erase_if(
        records, [&](const wire::Record& record) { return !Survives(*batch, record); });
    const bool has_tombstone =
        std::ranges::any_of(records, [](const wire::Record& record) { return !record.value; });
    if (removed == 0) return has_tombstone ? WithDeleteHorizon(batch) : batch;
    return WithRecords(*batch, std::move(records));
  }

  bool Survives(const Batch& batch, const wire::Record& record) const {
    if (aborted_.contains(batch.header.base_offset)) return false;
    if (!record.key) return true;
    const auto latest = latest_.find(*record.key);
    if (latest != latest_.end() && latest->second > record.offset) return false;
    return record.value || !pass_.has_expired(batch);
  }

  BatchPtr CleanControl(const BatchPtr& batch) {
    if (!batch->header.ends_transaction()) return batch;
    if (with_data_.erase(batch->header.producer_id) > 0) return batch;
    return pass_.has_expired(*batch) ? WithRecords(*batch, {}) : WithDeleteHorizon(batch);
  }

  BatchPtr WithRecords(const Batch& batch, std::vector<wire::Record> records) {
    batch.origin->compacted = true;
    batch.origin->thinned_in.push_back(&partition_);
    if (records.empty() && !pass_.keep_empty_batches) return nullptr;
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
    wire::StoreBigEndian<uint16_t>(&bytes[wire::layout::kAttributesAt], attributes);
    wire::StoreBigEndian<int64_t>(&bytes[wire::layout::kMaxTimestampAt], old.header.max_timestamp);
    const uint32_t crc = wire::Crc32c(absl::string_view(bytes).substr(wire::layout::kAttributesAt));
    wire::StoreBigEndian<uint32_t>(&bytes[wire::layout::kCrcAt], crc);
    Batch batch = ParseBatch(std::move(bytes));
    batch.origin = old.origin;
    batch.mirrored = old.mirrored;
    partition_.lineage().AddRewrite(batch.header, batch.origin);
    return std::make_shared<const Batch>(std::move(batch));
  }

  const Partition& partition_;
  const CleanerPass& pass_;
  std::set<Offset> aborted_;
  std::map<std::string, Offset> latest_;
  // The producers whose present transaction has kept a record.
  std::set<ProducerId> with_data_;
};

}  // namespace

bool Compact(const Partition& partition, Log& log, const CleanerPass& pass) {
  Cleaner cleaner(partition, log, pass);
  std::vector<BatchPtr> kept;
  for (const BatchPtr& batch : log.batches()) {
    BatchPtr rest = batch->header.last_offset < pass.end ? cleaner.Clean(batch) : batch;
    if (rest != nullptr) kept.push_back(std::move(rest));
  }
  const bool changed = kept != log.batches();
  log.Replace(std::move(kept));
  log.NoteCompacted(pass.end);
  return changed;
}

}  // namespace kmirror::testkit::model
