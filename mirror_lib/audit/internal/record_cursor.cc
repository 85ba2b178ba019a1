#include "kmirror/audit/internal/record_cursor.h"

#include <algorithm>
#include <utility>

#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/crc32c.h"

namespace kmirror::audit::internal {
namespace {

// So that the records of a damaged v2 batch can be looked at.
void ForgeCrc(std::string& batch) {
  uint32_t crc = wire::Crc32c(absl::string_view(batch).substr(wire::layout::kAttributesAt));
  for (size_t at = wire::layout::kAttributesAt; at-- > wire::layout::kCrcAt; crc >>= 8) {
    batch[at] = static_cast<char>(crc);
  }
}

}  // namespace

RecordCursor::RecordCursor(const absl::Cord& batches, OffsetRange range, BatchCheck check)
    : batches_(batches),
      range_(range),
      check_(std::move(check)),
      scanner_(batches, wire::CrcCheck::kSkip) {
  Fill();
}

Offset RecordCursor::offset() const {
  if (at_record()) return record().offset;
  return defect_.ok() ? kEnd : std::max(batch_.base_offset, range_.begin);
}

void RecordCursor::Advance() {
  ++next_;
  Fill();
}

void RecordCursor::Fill() {
  while (!at_record() && defect_.ok()) {
    const wire::BatchHeader* batch = scanner_.Next();
    if (batch == nullptr) {
      defect_ = scanner_.status();
      return;
    }
    batch_ = *batch;
    Decode(std::string(batches_.Subcord(scanner_.scanned_bytes() - batch_.size, batch_.size)));
    if (check_) defect_.Update(check_(batch_));
  }
}

void RecordCursor::Decode(std::string bytes) {
  absl::StatusOr<std::vector<wire::Record>> records = wire::DecodeBatch(bytes);
  defect_ = records.status();
  if (absl::IsDataLoss(defect_) && !batch_.legacy()) {
    ForgeCrc(bytes);
    records = wire::DecodeBatch(bytes);
  }
  records_.clear();
  next_ = 0;
  if (!records.ok()) return;
  for (wire::Record& record : *records) {
    if (record.offset <= std::exchange(last_decoded_, record.offset)) {
      defect_.Update(absl::DataLossError("its offsets do not rise"));
      return;
    }
    if (record.offset >= range_.begin && record.offset < range_.end) {
      records_.push_back(std::move(record));
    }
  }
}

}  // namespace kmirror::audit::internal
