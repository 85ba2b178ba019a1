#include "kmirror/wire/records.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/internal/compression.h"
#include "kmirror/wire/internal/crc32c.h"
#include "kmirror/wire/internal/plain_records.h"

namespace kmirror::wire {
namespace {

using Records = absl::StatusOr<std::vector<Record>>;

BatchHeader StartHeader(const Batch& batch) {
  const bool empty = batch.records.empty();
  BatchHeader header = {.base_offset = batch.base_offset,
                        .last_offset = batch.base_offset,
                        .leader_epoch = batch.leader_epoch,
                        .base_timestamp = empty ? -1 : batch.records.front().timestamp_ms,
                        .producer_id = batch.producer_id,
                        .producer_epoch = batch.producer_epoch,
                        .base_sequence = batch.base_sequence,
                        .record_count = static_cast<int32_t>(batch.records.size())};
  if (!empty) header.attributes |= static_cast<uint16_t>(batch.compression);
  if (batch.log_append_time) header.attributes |= layout::kLogAppendTimeBit;
  if (batch.transactional) header.attributes |= layout::kTransactionalBit;
  return header;
}

absl::Status Malformed(absl::string_view what) { return absl::DataLossError(what); }

absl::Status Unreadable(const BatchHeader& batch, const absl::Status& cause) {
  return {cause.code(), absl::StrCat("the batch at offset ", batch.base_offset.value(),
                                     " cannot be read: ", cause.message())};
}

std::optional<std::string> CopyOf(std::optional<absl::string_view> bytes) {
  if (!bytes) return std::nullopt;
  return std::string(*bytes);
}

absl::Status VisitV2(absl::string_view batch, const BatchHeader& header, RecordVisitor visit) {
  if (header.record_count == 0) return absl::OkStatus();
  const absl::string_view records = batch.substr(kBatchHeaderBytes);
  if (header.compression() == Compression::kNone) return VisitPlainRecords(records, header, visit);
  const absl::StatusOr<std::string> plain = Decompress(header.compression(), records);
  return plain.ok() ? VisitPlainRecords(*plain, header, visit) : plain.status();
}

absl::StatusOr<RecordView> ParseMessage(absl::string_view message, const BatchHeader& header) {
  ByteCursor cursor(message.substr(layout::kLegacyTimestampAt));
  if (header.magic == 1) cursor.Read<int64_t>();  // The header has the timestamp already.
  RecordView record = {.offset = header.last_offset, .timestamp_ms = header.max_timestamp};
  record.key = cursor.TakeNullable(cursor.Read<int32_t>());
  record.value = cursor.TakeNullable(cursor.Read<int32_t>());
  if (!cursor.ok() || !cursor.rest().empty()) {
    return Malformed("a message's fields do not match its length");
  }
  return record;
}

absl::Status VisitInnerMessages(absl::string_view messages, RecordVisitor visit) {
  while (!messages.empty()) {
    const absl::StatusOr<BatchHeader> header = ParseBatchHeader(messages);
    if (!header.ok() || header->size > messages.size() || !header->legacy() ||
        header->compression() != Compression::kNone) {
      return Malformed("a compressed message holds something other than plain messages");
    }
    const absl::StatusOr<RecordView> record =
        ParseMessage(messages.substr(0, header->size), *header);
    if (!record.ok()) return record.status();
    visit(*record);
    messages.remove_prefix(header->size);
  }
  return absl::OkStatus();
}

// A compressed message wraps others in its value, and has the offset of the last. Theirs are
// absolute in v0 and relative in v1.
absl::Status VisitWrapped(absl::string_view messages, const BatchHeader& wrapper,
                          RecordVisitor visit) {
  Offset lowest(std::numeric_limits<int64_t>::max());
  Offset highest;
  Offset last;
  absl::Status status = VisitInnerMessages(messages, [&](const RecordView& record) {
    last = record.offset;
    lowest = std::min(lowest, last);
    highest = std::max(highest, last);
  });
  if (!status.ok() || !last.known()) return status;
  const int64_t shift = wrapper.magic == 0 ? 0 : wrapper.last_offset - last;
  if (highest > last || last + shift > wrapper.last_offset || !(lowest + shift).known()) {
    return Malformed("a message lies outside its wrapper's offsets");
  }
  return VisitInnerMessages(messages, [&](RecordView record) {
    record.offset = record.offset + shift;
    if (wrapper.log_append_time()) record.timestamp_ms = wrapper.max_timestamp;
    visit(record);
  });
}

absl::Status VisitLegacy(absl::string_view message, const BatchHeader& header,
                         RecordVisitor visit) {
  const absl::StatusOr<RecordView> outer = ParseMessage(message, header);
  if (!outer.ok()) return outer.status();
  if (header.compression() == Compression::kNone) {
    visit(*outer);
    return absl::OkStatus();
  }
  const absl::StatusOr<std::string> plain =
      Decompress(header.compression(), outer->value.value_or(""));
  return plain.ok() ? VisitWrapped(*plain, header, visit) : plain.status();
}

absl::Status Visit(absl::string_view batch, const BatchHeader& header, RecordVisitor visit) {
  if (header.size != batch.size()) return Malformed("its length does not match its bytes");
  const uint32_t crc = header.legacy() ? LegacyCrc32(batch.substr(layout::kMagicAt))
                                       : Crc32c(batch.substr(layout::kAttributesAt));
  if (crc != header.crc) return Malformed("its CRC does not match its bytes");
  return header.legacy() ? VisitLegacy(batch, header, visit) : VisitV2(batch, header, visit);
}

}  // namespace

Record RecordView::Copy() const {
  Record record = {offset, timestamp_ms, CopyOf(key), CopyOf(value)};
  record.headers.reserve(headers.size());
  for (const Header& header : headers) {
    record.headers.push_back({std::string(header.key), CopyOf(header.value)});
  }
  return record;
}

absl::StatusOr<std::string> EncodeBatch(const Batch& batch) {
  const auto in_range = [&](Offset offset) {
    return offset >= batch.base_offset && offset.value() < std::numeric_limits<int64_t>::max() &&
           offset - batch.base_offset <= std::numeric_limits<int32_t>::max();
  };
  const auto bad_offsets = [] {
    return absl::InvalidArgumentError("a batch's offsets must rise, within 2^31 of its base");
  };
  if (!batch.base_offset.known() || !in_range(batch.base_offset)) return bad_offsets();

  BatchHeader header = StartHeader(batch);
  std::string plain;
  Offset next = batch.base_offset;
  for (const Record& record : batch.records) {
    const Offset offset = record.offset.known() ? record.offset : next;
    if (offset < next || !in_range(offset)) return bad_offsets();
    AppendRecord(plain, record, offset, header);
    header.last_offset = offset;
    header.max_timestamp = std::max(header.max_timestamp, record.timestamp_ms);
    next = offset + 1;
  }
  if (batch.last_offset.known()) {
    if (batch.last_offset < header.last_offset || !in_range(batch.last_offset)) {
      return bad_offsets();
    }
    header.last_offset = batch.last_offset;
  }

  const absl::StatusOr<std::string> records = Compress(header.compression(), plain);
  if (!records.ok()) return absl::InvalidArgumentError(records.status().message());
  if (kBatchHeaderBytes + records->size() > kBatchBytesMax) {
    return absl::InvalidArgumentError(absl::StrCat("a batch is over ", kBatchBytesMax, " bytes"));
  }
  return layout::AssembleBatch(header, *records);
}

absl::Cord StampBatch(absl::Cord batch, Offset base_offset, LeaderEpoch epoch) {
  std::string head(batch.Subcord(0, layout::kMagicAt));
  StoreBigEndian<int64_t>(head.data() + layout::kOffsetAt, base_offset.value());
  StoreBigEndian<int32_t>(head.data() + layout::kLeaderEpochAt, epoch.value());
  batch.RemovePrefix(head.size());
  batch.Prepend(head);
  return batch;
}

absl::Status ForEachRecord(absl::string_view batch, RecordVisitor visit) {
  const absl::StatusOr<BatchHeader> header = ParseBatchHeader(batch);
  if (!header.ok()) return Malformed(header.status().message());
  const absl::Status status = Visit(batch, *header, visit);
  return status.ok() ? status : Unreadable(*header, status);
}

Records DecodeBatch(absl::string_view batch) {
  const absl::StatusOr<BatchHeader> header = ParseBatchHeader(batch);
  if (!header.ok()) return Malformed(header.status().message());
  // Nothing is copied from a batch that says it holds too many.
  const bool may_fit = std::cmp_less_equal(header->record_count, kDecodedItemsMax);
  std::vector<Record> records;
  size_t items = 0;
  absl::Status status = Visit(batch, *header, [&](const RecordView& record) {
    items += 1 + record.headers.size();
    if (may_fit && items <= kDecodedItemsMax) records.push_back(record.Copy());
  });
  if (status.ok() && items > kDecodedItemsMax) {
    status = absl::ResourceExhaustedError(
        absl::StrCat("it holds more than ", kDecodedItemsMax, " records and headers"));
  }
  if (!status.ok()) return Unreadable(*header, status);
  return records;
}

Records DecodeRecords(const absl::Cord& batches) {
  std::vector<Record> all;
  BatchScanner scanner(batches, CrcCheck::kSkip);
  while (const BatchHeader* header = scanner.Next()) {
    absl::Cord batch = batches.Subcord(scanner.scanned_bytes() - header->size, header->size);
    Records records = DecodeBatch(batch.Flatten());
    if (!records.ok()) return records;
    if (!header->control()) std::ranges::move(*records, std::back_inserter(all));
  }
  if (!scanner.status().ok()) return scanner.status();
  return all;
}

}  // namespace kmirror::wire
