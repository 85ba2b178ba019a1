#include "kmirror/adapters/disk/internal/files/batch_reader.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/files/files.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/internal/crc32c.h"

namespace kmirror::disk {
namespace {

namespace layout = wire::layout;

// An index leads to within 4 KiB of a batch.
constexpr size_t kHeaderWindowBytes = size_t{8} << 10;
constexpr size_t kScanWindowBytes = size_t{256} << 10;
constexpr int kMagicMax = 2;

bool CrcMatches(const wire::BatchHeader& header, absl::string_view batch) {
  return header.crc == (header.legacy() ? wire::LegacyCrc32(batch.substr(layout::kMagicAt))
                                        : wire::Crc32c(batch.substr(layout::kAttributesAt)));
}

// The format of a batch whose length is plausible, or -1. Random bytes seldom have such a length.
int MagicOf(absl::string_view prefix, uint64_t available_bytes) {
  if (prefix.size() <= layout::kMagicAt) return -1;
  const uint64_t size =
      layout::kFramingBytes + wire::LoadBigEndian<uint32_t>(prefix.data() + layout::kLengthAt);
  if (size < layout::kV0BytesMin || size > available_bytes) return -1;
  return wire::LoadBigEndian<int8_t>(prefix.data() + layout::kMagicAt);
}

}  // namespace

BatchReader::BatchReader(FileSystem& files, FileRange range, wire::CrcCheck check)
    : files_(files), range_(std::move(range)), check_(check), position_(range_.begin) {}

const wire::BatchHeader* BatchReader::Next() {
  if (!status_.ok()) return nullptr;
  position_ += std::exchange(header_.size, 0);
  if (position_ >= range_.end) return nullptr;
  status_ = ReadBatch();
  return status_.ok() ? &header_ : nullptr;
}

absl::string_view BatchReader::bytes() const {
  return absl::string_view(window_).substr(position_ - window_position_, header_.size);
}

absl::Status BatchReader::ReadBatch() {
  const uint64_t available = range_.end - position_;
  TRY_ASSIGN(const absl::string_view prefix, Peek(std::min(available, wire::kBatchPrefixBytes)));
  if (const int magic = MagicOf(prefix, available); magic > kMagicMax) {
    return NewerFormat(absl::StrCat("the batch at byte ", position_, " of ", range_.path), magic,
                       kMagicMax);
  }
  const absl::StatusOr<wire::BatchHeader> header = wire::ParseBatchHeader(prefix);
  if (!header.ok()) return Corrupt(header.status().message());
  if (header->size > available) return Corrupt("a batch is cut short");
  header_ = *header;
  if (check_ == wire::CrcCheck::kSkip) return absl::OkStatus();
  TRY(Peek(header_.size).status());
  return CrcMatches(header_, bytes()) ? absl::OkStatus() : Corrupt("a batch has a wrong CRC");
}

absl::StatusOr<absl::string_view> BatchReader::Peek(size_t size) {
  if (position_ + size > window_position_ + window_.size()) {
    const size_t usual = check_ == wire::CrcCheck::kSkip ? kHeaderWindowBytes : kScanWindowBytes;
    window_.resize(std::min<uint64_t>(std::max(size, usual), range_.end - position_));
    window_position_ = position_;
    TRY(files_.Read(range_.path, position_, absl::MakeSpan(window_)));
  }
  return absl::string_view(window_).substr(position_ - window_position_);
}

absl::Status BatchReader::Corrupt(absl::string_view why) const {
  return CorruptFile(range_.path, absl::StrCat("at byte ", position_, ", ", why));
}

absl::StatusOr<Batches> ReadBatches(FileSystem& files, const FileRange& range,
                                    const wire::BatchHeader& first, ReadLimits limits) {
  const auto wanted = [&limits](const wire::BatchHeader* batch) {
    return batch != nullptr && (!limits.end.known() || batch->base_offset < limits.end);
  };
  if (!wanted(&first)) return Batches{};
  if (first.size > limits.max_bytes && !limits.at_least_one_batch) return Batches{};

  const size_t size =
      std::min<uint64_t>(std::clamp<size_t>(limits.max_bytes, first.size, wire::kBatchBytesMax),
                         range.end - range.begin);
  Batches batches;
  TRY_ASSIGN(batches.bytes, ReadBytes(files, range.path, range.begin, size));
  // A corrupt batch ends this read, and fails the next.
  wire::BatchScanner scanner(batches.bytes, wire::CrcCheck::kSkip);
  size_t whole = 0;
  for (const wire::BatchHeader* batch = scanner.Next(); wanted(batch); batch = scanner.Next()) {
    whole += batch->size;
    batches.end = batch->next_offset();
  }
  batches.bytes.RemoveSuffix(size - whole);
  // The bytes keep all of their buffer alive.
  if (whole < size / 2) batches.bytes = absl::Cord(batches.bytes.Flatten());
  return batches;
}

}  // namespace kmirror::disk
