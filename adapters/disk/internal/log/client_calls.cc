#include "kmirror/adapters/disk/internal/log/client_calls.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/internal/crc32c.h"
#include "kmirror/wire/records.h"

namespace kmirror::disk {
namespace {

absl::StatusOr<wire::BatchHeader> CheckClientBatch(const absl::Cord& bytes) {
  wire::BatchScanner scanner(bytes, wire::CrcCheck::kVerify);
  const wire::BatchHeader* batch = scanner.Next();
  if (batch == nullptr) {
    return KafkaError(ErrorCode::kCorruptMessage, scanner.status().ok()
                                                      ? "the batch is cut short"
                                                      : std::string(scanner.status().message()));
  }
  const auto invalid = [](const char* why) { return KafkaError(ErrorCode::kInvalidRecord, why); };
  if (batch->size != bytes.size()) return invalid("a partition takes exactly one batch a request");
  if (batch->legacy()) return invalid("only record format v2 can be produced");
  if (batch->control()) return invalid("a client cannot write a control batch");
  if (batch->transactional()) return invalid("this store has no transactions of its own");
  if (batch->compression() > wire::Compression::kZstd) return invalid("the codec is unknown");
  if (batch->record_count != batch->next_offset() - batch->base_offset) {
    return invalid("the batch's offsets do not match its record count");
  }
  if (batch->producer_id.known() && (batch->base_sequence < 0 || batch->producer_epoch < 0)) {
    return invalid("the batch has a producer id, but no sequence or epoch");
  }
  return *batch;
}

// As in Kafka, the header's time then stands for that of every record.
absl::Cord WithAppendTime(const absl::Cord& batch, const wire::BatchHeader& header, int64_t ms) {
  namespace layout = wire::layout;
  std::string bytes(batch);
  wire::StoreBigEndian<uint16_t>(&bytes[layout::kAttributesAt],
                                 header.attributes | layout::kLogAppendTimeBit);
  wire::StoreBigEndian<int64_t>(&bytes[layout::kMaxTimestampAt], ms);
  wire::StoreBigEndian<uint32_t>(
      &bytes[layout::kCrcAt], wire::Crc32c(absl::string_view(bytes).substr(layout::kAttributesAt)));
  return absl::Cord(std::move(bytes));
}

// -1 if the batch has none, or is gone.
int64_t AppendTimeAt(const Log& log, Offset offset) {
  if (offset < log.start() || offset >= log.end()) return -1;
  const absl::StatusOr<Batches> first = log.Read(offset, {0, true, log.end()});
  if (!first.ok()) return -1;
  const auto headers = wire::ScanHeaders(first->bytes, wire::CrcCheck::kSkip);
  return !headers.empty() && headers[0].log_append_time() ? headers[0].max_timestamp : -1;
}

// A transaction may have begun below the start.
Offset LastStableOffset(const Log& log) {
  return std::max(log.producers().LastStableOffset(log.end()), log.start());
}

absl::Status OutOfRange(const Log& log, const ConsumeRequest& request) {
  return KafkaError(
      ErrorCode::kOffsetOutOfRange,
      absl::StrCat("offset ", request.offset.value(), " is not in the log, which has ",
                   log.start().value(), " to ", log.end().value()));
}

}  // namespace

absl::Status ForClient(const absl::Status& status) {
  if (status.ok()) return status;
  return KafkaError(
      IsOutcomeUnknown(status) ? ErrorCode::kRequestTimedOut : ErrorCode::kKafkaStorageError,
      std::string(status.message()));
}

absl::StatusOr<ProduceResult> ProduceTo(Log& log, LeaderEpoch leader_epoch, absl::Cord batch,
                                        std::optional<int64_t> append_time_ms) {
  TRY_ASSIGN(const wire::BatchHeader header, CheckClientBatch(batch));
  const txn::Admission admission = log.producers().Check(header);
  switch (admission.verdict) {
    using enum txn::Admission::Verdict;
    case kDuplicate:
      return ProduceResult{admission.base_offset, log.start(),
                           append_time_ms ? AppendTimeAt(log, admission.base_offset) : -1};
    case kOutOfOrder:
      return KafkaError(ErrorCode::kOutOfOrderSequenceNumber);
    case kStaleEpoch:
      return KafkaError(ErrorCode::kInvalidProducerEpoch);
    case kAppend:
      break;
  }
  if (append_time_ms) batch = WithAppendTime(batch, header, *append_time_ms);
  const Offset offset = log.end();
  TRY(ForClient(log.Append(wire::StampBatch(std::move(batch), offset, leader_epoch))));
  return ProduceResult{offset, log.start(), append_time_ms.value_or(-1)};
}

absl::StatusOr<ConsumeResult> ConsumeFrom(const Log& log, LeaderEpoch leader_epoch,
                                          const ConsumeRequest& request) {
  ConsumeResult result = {.log_start = log.start(),
                          .high_watermark = log.end(),
                          .last_stable_offset = LastStableOffset(log)};
  if (request.offset < log.start()) return OutOfRange(log, request);
  if (request.last_fetched_epoch.known()) {
    const EpochEnd end = FindEpochEndIn(log, leader_epoch, request.last_fetched_epoch);
    if (!end.known()) return OutOfRange(log, request);
    if (end.epoch < request.last_fetched_epoch || end.end < request.offset) {
      result.diverging = end;
      return result;
    }
  }
  if (request.offset > log.end()) return OutOfRange(log, request);

  const Offset limit = request.read_committed ? result.last_stable_offset : log.end();
  if (request.offset >= limit) return result;
  if (request.max_bytes == 0 && !request.at_least_one_batch) return result;
  absl::StatusOr<Batches> batches =
      log.Read(request.offset, {request.max_bytes, request.at_least_one_batch, limit});
  TRY(ForClient(batches.status()));
  result.batches = std::move(batches->bytes);
  if (!request.read_committed || result.batches.empty()) return result;
  auto aborted = log.AbortedIn({request.offset, batches->end});
  TRY(ForClient(aborted.status()));
  result.aborted = *std::move(aborted);
  return result;
}

absl::StatusOr<FoundOffset> FindOffsetIn(const Log& log, LeaderEpoch leader_epoch,
                                         const FindOffsetRequest& request) {
  const Offset limit = request.read_committed ? LastStableOffset(log) : log.end();
  if (request.timestamp_ms == kLatestTimestamp) {
    return FoundOffset{.offset = limit, .epoch = leader_epoch};
  }
  if (request.timestamp_ms == kEarliestTimestamp) {
    return FoundOffset{.offset = log.start(), .epoch = log.epochs().EpochAt(log.start())};
  }
  if (request.timestamp_ms < 0) {
    return KafkaError(ErrorCode::kUnsupportedVersion,
                      absl::StrCat("timestamp ", request.timestamp_ms, " has no meaning here"));
  }
  const absl::StatusOr<FoundOffset> found = log.FindTimestamp(request.timestamp_ms);
  TRY(ForClient(found.status()));
  return found->offset < limit ? *found : FoundOffset{};
}

EpochEnd FindEpochEndIn(const Log& log, LeaderEpoch leader_epoch, LeaderEpoch epoch) {
  const LeaderEpoch last = log.epochs().last_epoch();
  if (epoch <= last || epoch > leader_epoch) return log.epochs().EndOf(epoch, log.end());
  return {epoch == leader_epoch || !last.known() ? epoch : last, log.end()};
}

}  // namespace kmirror::disk
