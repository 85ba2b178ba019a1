#include "kmirror/audit/internal/tail_reader.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "kmirror/audit/internal/call.h"

namespace kmirror::audit::internal {

absl::Status TailReader::Damaged(absl::string_view how) const {
  return absl::DataLossError(absl::StrCat("the backup cannot be read beyond byte ",
                                          position_ - static_cast<int64_t>(buffer_.size()), " of ",
                                          tail_->bytes, ": ", how));
}

absl::Status TailReader::Buffer(size_t bytes) {
  while (buffer_.size() < bytes && position_ < tail_->bytes) {
    auto response = Call(*channel_, wire::ReadTailRequest{tail_->name, position_});
    if (!response.ok()) return response.status();
    if (response->bytes.empty()) return Damaged("it ends early");
    position_ += static_cast<int64_t>(response->bytes.size());
    buffer_.Append(std::move(response->bytes));
  }
  return absl::OkStatus();
}

absl::Status TailReader::Next() {
  if (absl::Status status = Buffer(wire::kBatchPrefixBytes); !status.ok()) return status;
  const auto header =
      wire::ParseBatchHeader(std::string(buffer_.Subcord(0, wire::kBatchPrefixBytes)));
  if (!header.ok()) return Damaged(header.status().message());
  if (absl::Status status = Buffer(header->size); !status.ok()) return status;
  if (buffer_.size() < header->size) return Damaged("it ends inside a batch");
  header_ = *header;
  batch_ = buffer_.Subcord(0, header_.size);
  buffer_.RemovePrefix(header_.size);
  return absl::OkStatus();
}

void Outcomes::Note(const wire::BatchHeader& batch) {
  if (batch.resets_producers()) {
    // From here on the same ids are other producers'.
    for (const ProducerId producer : std::exchange(open_, {})) {
      ends_[producer].push_back({batch.base_offset, Outcome::kOpen});
    }
  } else if (batch.ends_transaction() && open_.erase(batch.producer_id) > 0) {
    const bool commits = batch.control_type == wire::ControlType::kCommit;
    ends_[batch.producer_id].push_back(
        {batch.base_offset, commits ? Outcome::kCommitted : Outcome::kAborted});
  } else if (batch.transactional() && !batch.control()) {
    open_.insert(batch.producer_id);
  }
}

absl::StatusOr<TransactionEnd> Outcomes::Of(const wire::BatchHeader& batch) {
  auto& ends = ends_[batch.producer_id];
  for (;;) {
    while (!ends.empty() && ends.front().offset < batch.base_offset) ends.pop_front();
    if (!ends.empty()) return ends.front();
    if (damaged_ || ahead_.done()) return TransactionEnd{.outcome = Outcome::kOpen};

    absl::Status status = ahead_.Next();
    // The export comes to the same place, and reports it.
    damaged_ = absl::IsDataLoss(status);
    if (!status.ok() && !damaged_) return status;
    if (status.ok()) Note(ahead_.header());
  }
}

}  // namespace kmirror::audit::internal
