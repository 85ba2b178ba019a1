#include "kmirror/wire/internal/plain_records.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/bytes.h"

namespace kmirror::wire {
namespace {

// Timestamps are the producer's to choose, so their arithmetic wraps, as Java's does.
int64_t WrappingAdd(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

int64_t WrappingSubtract(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}

// The view's headers are kept in `headers`.
absl::StatusOr<RecordView> ParseRecord(absl::string_view bytes, const BatchHeader& batch,
                                       std::vector<RecordView::Header>& headers) {
  ByteCursor cursor(bytes);
  cursor.Read<int8_t>();  // Attributes.
  const int64_t timestamp = WrappingAdd(batch.base_timestamp, cursor.ReadZigzag());
  const int64_t offset_delta = cursor.ReadZigzag();
  if (offset_delta < 0 || offset_delta > batch.last_offset - batch.base_offset) {
    return absl::DataLossError("a record lies outside its batch's offsets");
  }
  RecordView record = {.offset = batch.base_offset + offset_delta,
                       .timestamp_ms = batch.log_append_time() ? batch.max_timestamp : timestamp};
  record.key = cursor.TakeNullable(cursor.ReadZigzag());
  record.value = cursor.TakeNullable(cursor.ReadZigzag());
  const int64_t header_count = cursor.ReadZigzag();
  headers.clear();
  for (int64_t i = 0; i < header_count && cursor.ok(); ++i) {
    if (headers.size() == kRecordHeadersMax) {
      return absl::ResourceExhaustedError(
          absl::StrCat("a record has more than ", kRecordHeadersMax, " headers"));
    }
    RecordView::Header& header = headers.emplace_back();
    header.key = cursor.Take(cursor.ReadZigzag());
    header.value = cursor.TakeNullable(cursor.ReadZigzag());
  }
  if (!cursor.ok() || header_count < 0 || !cursor.rest().empty()) {
    return absl::DataLossError("a record's fields do not match its length");
  }
  record.headers = headers;
  return record;
}

}  // namespace

void AppendRecord(std::string& out, const Record& record, Offset offset, const BatchHeader& batch) {
  std::string body(1, '\0');  // Attributes.
  AppendZigzag(body, WrappingSubtract(record.timestamp_ms, batch.base_timestamp));
  AppendZigzag(body, offset - batch.base_offset);
  layout::AppendField(body, record.key);
  layout::AppendField(body, record.value);
  AppendZigzag(body, std::ssize(record.headers));
  for (const RecordHeader& header : record.headers) {
    layout::AppendField(body, header.key);
    layout::AppendField(body, header.value);
  }
  layout::AppendField(out, body);
}

absl::Status VisitPlainRecords(absl::string_view records, const BatchHeader& batch,
                               RecordVisitor visit) {
  ByteCursor cursor(records);
  std::vector<RecordView::Header> headers;
  for (int32_t i = 0; i < batch.record_count; ++i) {
    const absl::StatusOr<RecordView> record =
        ParseRecord(cursor.Take(cursor.ReadZigzag()), batch, headers);
    if (!record.ok()) return record.status();
    visit(*record);
  }
  return cursor.rest().empty() ? absl::OkStatus()
                               : absl::DataLossError("bytes follow its last record");
}

std::string EncodeLoneRecord(const Record& record, LeaderEpoch epoch) {
  const BatchHeader header = {.base_offset = record.offset,
                              .last_offset = record.offset,
                              .leader_epoch = epoch,
                              .base_timestamp = record.timestamp_ms,
                              .max_timestamp = record.timestamp_ms,
                              .record_count = 1};
  std::string records;
  AppendRecord(records, record, record.offset, header);
  return layout::AssembleBatch(header, records);
}

}  // namespace kmirror::wire
