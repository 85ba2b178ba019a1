// An input is a Mode, one byte for that mode, and then the bytes to parse.
#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/audit/salvage.h"
#include "kmirror/tests/fuzz/fuzzer.h"
#include "kmirror/tests/wire/java_batches.h"
#include "kmirror/wire/internal/admin_messages.h"
#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/internal/compression.h"
#include "kmirror/wire/internal/control_batch.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/records.h"

namespace kmirror::fuzz {
namespace {

using wire::BatchHeader;
using wire::Compression;
using wire::CrcCheck;
using wire::Record;

enum Mode : char {
  kLog,           // The size of the fragments; batches, whose CRCs are repaired.
  kLogAsItIs,     // The same, unrepaired.
  kWrapped,       // A wrapper's magic and attributes; its offset and the messages to compress.
  kDecompressed,  // A codec; what it is to decompress.
  kTail,          // The size of the pages; batches, as a salvage reads them.
  kModes,
};

constexpr size_t kExpandedBytesMax = size_t{1} << 17;

bool IsRefusal(const absl::Status& status) {
  return IsPrintable(status) && (absl::IsDataLoss(status) || absl::IsResourceExhausted(status) ||
                                 absl::IsUnimplemented(status));
}

struct Scan {
  std::vector<BatchHeader> headers;
  size_t bytes = 0;
  absl::Status status;

  friend bool operator==(const Scan&, const Scan&) = default;
};

Scan ScanAll(const absl::Cord& log, CrcCheck check) {
  Scan scan;
  wire::BatchScanner scanner(log, check);
  while (const BatchHeader* header = scanner.Next()) scan.headers.push_back(*header);
  REQUIRE(scanner.Next() == nullptr);
  scan.bytes = scanner.scanned_bytes();
  scan.status = scanner.status();
  return scan;
}

// The header's reader and the records' reader must agree on what a control record says.
void CheckControl(const BatchHeader& header, const Record& record) {
  REQUIRE(record.key.has_value() && record.key->size() >= 4);
  REQUIRE(header.control_type ==
          wire::ControlType{wire::LoadBigEndian<int16_t>(record.key->data() + 2)});
  const BatchHeader again = *wire::ParseBatchHeader(
      wire::EncodeControlBatch({.type = *header.control_type,
                                .offset = header.last_offset,
                                .coordinator_epoch = header.coordinator_epoch}));
  REQUIRE(again.control_type == header.control_type);
  REQUIRE(again.coordinator_epoch == header.coordinator_epoch);
}

void CheckRoundTrip(const std::vector<Record>& records) {
  const auto rises = [](const Record& a, const Record& b) { return a.offset < b.offset; };
  const bool fits = std::ranges::adjacent_find(records, std::not_fn(rises)) == records.end() &&
                    records.back().offset - records.front().offset <= INT32_MAX;
  const absl::StatusOr<std::string> encoded =
      wire::EncodeBatch({.base_offset = records.front().offset, .records = records});
  REQUIRE(encoded.ok() == fits);
  if (fits) REQUIRE(wire::DecodeBatch(*encoded).value() == records);
}

bool CheckBatch(absl::string_view batch, const BatchHeader& header) {
  REQUIRE(header.base_offset.known() && header.base_offset <= header.last_offset);
  REQUIRE(header.next_offset() > header.last_offset);
  REQUIRE(wire::ParseBatchHeader(batch.substr(0, wire::kBatchPrefixBytes)).value() == header);

  const absl::StatusOr<std::vector<Record>> records = wire::DecodeBatch(batch);
  if (!records.ok()) {
    REQUIRE(IsRefusal(records.status()));
    return false;
  }
  REQUIRE(header.hides_base() || std::ssize(*records) == header.record_count);
  if (records->empty()) return true;
  for (const Record& record : *records) {
    REQUIRE(record.offset >= (header.hides_base() ? Offset(0) : header.base_offset));
    REQUIRE(record.offset <= header.last_offset);
  }
  if (header.control()) CheckControl(header, records->front());
  CheckRoundTrip(*records);
  return true;
}

bool CheckLog(absl::string_view log, size_t fragment_bytes) {
  const absl::Cord whole = Fragmented(log, 0);
  const Scan scan = ScanAll(whole, CrcCheck::kVerify);
  REQUIRE(scan.status.ok() || IsRefusal(scan.status));
  REQUIRE(ScanAll(Fragmented(log, fragment_bytes), CrcCheck::kVerify) == scan);
  REQUIRE(ScanAll(whole.Subcord(0, scan.bytes), CrcCheck::kSkip).headers == scan.headers);
  if (scan.headers.empty()) return false;

  // A batch that is cut short is no error, and one whose last byte has changed is.
  std::string damaged(log.substr(0, scan.bytes));
  damaged.back() ^= 1;
  REQUIRE(!ScanAll(absl::Cord(damaged), CrcCheck::kVerify).status.ok());
  const Scan shorter = ScanAll(whole.Subcord(0, scan.bytes - 1), CrcCheck::kVerify);
  REQUIRE(shorter.status.ok() && shorter.headers.size() + 1 == scan.headers.size());

  bool readable = true;
  for (const BatchHeader& header : scan.headers) {
    readable &= CheckBatch(log.substr(0, header.size), header);
    log.remove_prefix(header.size);
  }
  return readable && log.empty();
}

// A v0 or v1 message that holds `messages`. Mutations of compressed bytes seldom reach those.
std::string Wrap(uint8_t format, absl::string_view offset, absl::string_view messages) {
  const bool v1 = (format & 0x80) != 0;
  const std::string value = wire::Compress(Compression::kSnappy, messages).value();
  std::string body(4, '\0');  // The CRC.
  body += {static_cast<char>(v1), static_cast<char>((format & 0x78) | 2)};
  if (v1) wire::AppendBigEndian<int64_t>(body, 1279);
  wire::AppendBigEndian<int32_t>(body, -1);  // No key.
  wire::AppendBigEndian<uint32_t>(body, value.size());
  std::string wrapper(offset);
  wire::AppendBigEndian<uint32_t>(wrapper, body.size() + value.size());
  return WithRepairedCrcs(wrapper + body + value);
}

bool CheckCodec(Compression codec, absl::string_view bytes) {
  if (const absl::StatusOr<std::string> packed = wire::Compress(codec, bytes); packed.ok()) {
    REQUIRE(wire::Decompress(codec, *packed).value() == bytes);
  }
  const absl::StatusOr<std::string> plain = wire::Decompress(codec, bytes, kExpandedBytesMax);
  if (!plain.ok()) {
    REQUIRE(IsRefusal(plain.status()));
    return false;
  }
  REQUIRE(plain->size() <= kExpandedBytesMax);
  REQUIRE(wire::Decompress(codec, bytes, plain->size()).value() == *plain);
  REQUIRE(plain->empty() ||
          absl::IsResourceExhausted(wire::Decompress(codec, bytes, plain->size() - 1).status()));
  return true;
}

struct Export {
  std::vector<Record> records;
  std::vector<audit::Outcome> outcomes;
  std::vector<Record> stranded;
  bool complete = false;

  friend bool operator==(const Export&, const Export&) = default;
};

Export ExportInPages(absl::string_view tail, size_t page_bytes,
                     wire::DescribedTail described = {.cut = Offset(0)}) {
  described.bytes = std::ssize(tail);
  const audit::Channel channel = {.send = [&](const wire::AdminCarrier& carrier) {
    const auto request = wire::UnpackRequest<wire::ReadTailRequest>(carrier);
    wire::ReadTailResponse response;
    response.bytes = tail.substr(request.value().position, page_bytes);
    return wire::PackResponse<wire::ReadTailRequest>(response);
  }};
  Export result;
  const absl::Status status = audit::ExportTail(channel, described, [&](const auto& salvaged) {
    result.records.push_back(salvaged.record);
    result.outcomes.push_back(salvaged.outcome);
    if (salvaged.stranded) result.stranded.push_back(salvaged.record);
    REQUIRE(!salvaged.stranded || salvaged.outcome != audit::Outcome::kAborted);
    // The rollback has committed it again, so to produce it would make a duplicate.
    REQUIRE(!salvaged.stranded || salvaged.record.offset >= described.cut ||
            std::ranges::count(described.kept_transactions, salvaged.producer_id) == 0);
    return absl::OkStatus();
  });
  REQUIRE(status.ok() || IsRefusal(status));
  result.complete = status.ok();
  return result;
}

// The tail of a rollback gives the same records. One that was set aside gives those below its end,
// and none to produce again.
void CheckOtherKindsOfTail(absl::string_view tail, Offset cut, std::vector<Record> records) {
  const wire::DescribedTail rolled_back = {.cut = cut, .kept_transactions = {ProducerId(5)}};
  REQUIRE(ExportInPages(tail, tail.size(), rolled_back).records == records);
  const Export aside = ExportInPages(tail, tail.size(), {.offsets = {Offset(0), cut}, .cut = cut});
  std::erase_if(records, [&](const Record& record) { return record.offset >= cut; });
  REQUIRE(aside.records == records && aside.stranded.empty());
}

// An export that reports no damage has every record.
bool CheckTail(absl::string_view tail, size_t page_bytes) {
  const Export whole = ExportInPages(tail, tail.size());
  REQUIRE(ExportInPages(tail, page_bytes) == whole);
  if (!whole.complete) return false;
  const absl::Cord batches(tail);
  REQUIRE(ScanAll(batches, CrcCheck::kVerify).bytes == tail.size());
  REQUIRE(wire::DecodeRecords(batches).value() == whole.records);
  CheckOtherKindsOfTail(tail, Offset(static_cast<int64_t>(page_bytes % 32)), whole.records);
  return true;
}

bool Check(absl::string_view input) {
  constexpr size_t kOffsetBytes = wire::layout::kLengthAt;
  const int mode = TakeByte(input) % kModes;
  const uint8_t option = TakeByte(input);
  if (mode == kLog) return CheckLog(WithRepairedCrcs(input), option);
  if (mode == kTail) return CheckTail(WithRepairedCrcs(input), 32 + option);
  if (mode == kLogAsItIs) return CheckLog(input, option);
  if (mode == kDecompressed) return CheckCodec(static_cast<Compression>(option % 6), input);
  if (input.size() < kOffsetBytes) return false;
  return CheckLog(Wrap(option, input.substr(0, kOffsetBytes), input.substr(kOffsetBytes)), 0);
}

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  const auto add = [&](Mode mode, int option, const std::string& bytes) {
    seeds.push_back(std::string{mode, static_cast<char>(option)} + bytes);
  };
  for (const wire::JavaBatch& java : wire::kJavaBatches) {
    add(kLog, 7, java.bytes());
    add(kLogAsItIs, 1, java.bytes());
    if (java.magic < 2 && java.compression == Compression::kNone) {
      add(kWrapped, java.magic << 7, std::string(7, '\0') + '\x29' + java.bytes());
    }
    if (java.magic == 2) {
      add(kDecompressed, static_cast<int>(java.compression),
          java.bytes().substr(wire::kBatchHeaderBytes));
    }
  }
  add(kDecompressed, static_cast<int>(Compression::kSnappy), "\x03\x08xyz");  // Unframed.

  const std::string emptied = wire::EncodeBatch({.last_offset = Offset(7)}).value();
  const std::string sparse = wire::EncodeBatch({.base_offset = Offset(8),
                                                .last_offset = Offset(20),
                                                .log_append_time = true,
                                                .transactional = true,
                                                .producer_id = ProducerId(5),
                                                .records = {{Offset(9)}, {Offset(15), 3, "key"}}})
                                 .value();
  using enum wire::ControlType;
  for (const wire::ControlType type : {kAbort, kCommit, kMirrorPidReset}) {
    const std::string control = wire::EncodeControlBatch(
        {.type = type, .offset = Offset(21), .producer_id = ProducerId(5), .coordinator_epoch = 3});
    add(kLog, 13, control);
    add(kLog, 64, absl::StrCat(emptied, sparse, control));
    add(kTail, 12, absl::StrCat(emptied, sparse, control));
  }
  return seeds;
}

}  // namespace

Fuzzer Batches() { return {Seeds, Check}; }

}  // namespace kmirror::fuzz
