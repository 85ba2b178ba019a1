#include "kmirror/testkit/internal/log/batches.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/records.h"

namespace kmirror::testkit::model {

namespace layout = wire::layout;

Offset LastStableOffset(const Log& log) {
  return log.producers().LastStableOffset(log.committed_end());
}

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

}  // namespace kmirror::testkit::model
