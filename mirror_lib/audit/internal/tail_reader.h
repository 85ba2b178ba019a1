// Reads a preserved tail, batch by batch, and finds how its transactions end.
#ifndef KMIRROR_AUDIT_INTERNAL_TAIL_READER_H_
#define KMIRROR_AUDIT_INTERNAL_TAIL_READER_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "kmirror/audit/salvage.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::audit::internal {

// A copy goes on from the same place by itself.
class TailReader {
 public:
  TailReader(const Channel& channel, const wire::DescribedTail& tail)
      : channel_(&channel), tail_(&tail) {}

  bool done() const { return buffer_.empty() && position_ >= tail_->bytes; }
  // kDataLoss if the next batch cannot be delimited. Its CRC is not checked.
  absl::Status Next();

  const wire::BatchHeader& header() const { return header_; }
  const absl::Cord& bytes() const { return batch_; }

 private:
  // Less only at the tail's end.
  absl::Status Buffer(size_t bytes);
  absl::Status Damaged(absl::string_view how) const;

  const Channel* channel_;
  const wire::DescribedTail* tail_;
  int64_t position_ = 0;
  absl::Cord buffer_;
  wire::BatchHeader header_;
  absl::Cord batch_;
};

struct TransactionEnd {
  // Of the marker, if there is one.
  Offset offset;
  Outcome outcome = Outcome::kNone;
};

// Reads ahead to each transaction's marker, so that no record need be held back.
class Outcomes {
 public:
  // `reader` is at the tail's first transactional batch.
  explicit Outcomes(TailReader reader) : ahead_(std::move(reader)) { Note(ahead_.header()); }

  // For transactional batches, in order.
  absl::StatusOr<TransactionEnd> Of(const wire::BatchHeader& batch);

 private:
  void Note(const wire::BatchHeader& batch);

  TailReader ahead_;
  bool damaged_ = false;
  std::set<ProducerId> open_;
  std::map<ProducerId, std::deque<TransactionEnd>> ends_;
};

}  // namespace kmirror::audit::internal

#endif  // KMIRROR_AUDIT_INTERNAL_TAIL_READER_H_
