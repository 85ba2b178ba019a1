// Walks the records of some batches, decoding one batch at a time.
#ifndef KMIRROR_AUDIT_INTERNAL_RECORD_CURSOR_H_
#define KMIRROR_AUDIT_INTERNAL_RECORD_CURSOR_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/records.h"

namespace kmirror::audit::internal {

// A batch's defect shows after those of its records that can still be read, so that a changed
// record is named before its batch is.
class RecordCursor {
 public:
  static constexpr Offset kEnd{std::numeric_limits<int64_t>::max()};
  using BatchCheck = std::function<absl::Status(const wire::BatchHeader&)>;

  // It passes over the records outside `range`. `batches` must outlive it.
  RecordCursor(const absl::Cord& batches, OffsetRange range, BatchCheck check = nullptr);

  // Of the record or the defect at which it stands; kEnd after the last.
  Offset offset() const;
  bool at_record() const { return next_ < records_.size(); }
  const wire::BatchHeader& batch() const { return batch_; }
  const wire::Record& record() const { return records_[next_]; }
  // Where it stands at no record and not at the end.
  const absl::Status& defect() const { return defect_; }

  void Advance();

 private:
  void Fill();
  void Decode(std::string bytes);

  const absl::Cord& batches_;
  const OffsetRange range_;
  const BatchCheck check_;
  wire::BatchScanner scanner_;
  wire::BatchHeader batch_;
  std::vector<wire::Record> records_;
  size_t next_ = 0;
  Offset last_decoded_;
  absl::Status defect_;
};

}  // namespace kmirror::audit::internal

#endif  // KMIRROR_AUDIT_INTERNAL_RECORD_CURSOR_H_
