#include "kmirror/wire/record_batch.h"

#include <gtest/gtest.h>

#include <limits>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "kmirror/tests/wire/java_batches.h"
#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/internal/control_batch.h"
#include "kmirror/wire/internal/crc32c.h"
#include "kmirror/wire/records.h"

namespace kmirror::wire {
namespace {

// Two fragments. A Cord would copy small ones together, so they are padded and then trimmed.
absl::Cord Fragmented(absl::string_view bytes, size_t first_size) {
  const std::string padding(600, 'p');
  absl::Cord cord;
  for (const std::string& piece : {padding + std::string(bytes.substr(0, first_size)),
                                   std::string(bytes.substr(first_size)) + padding}) {
    auto* owned = new std::string(piece);
    cord.Append(absl::MakeCordFromExternal(*owned, [owned] { delete owned; }));
  }
  cord.RemovePrefix(padding.size());
  cord.RemoveSuffix(padding.size());
  return cord;
}

std::string Data(int64_t base) {
  return *EncodeBatch({.base_offset = Offset(base),
                       .leader_epoch = LeaderEpoch(3),
                       .records = {{.timestamp_ms = 9, .value = std::string(100, 'v')},
                                   {.timestamp_ms = 7, .value = "w"}}});
}

std::string Abort() {
  return EncodeControlBatch({.type = ControlType::kAbort,
                             .offset = Offset(100),
                             .leader_epoch = LeaderEpoch(5),
                             .timestamp_ms = 1700000000000,
                             .producer_id = ProducerId(1000),
                             .producer_epoch = 2,
                             .coordinator_epoch = 7});
}

absl::Status ScanStatus(const std::string& bytes, CrcCheck check) {
  const absl::Cord cord(bytes);
  BatchScanner scanner(cord, check);
  while (scanner.Next() != nullptr) {
  }
  return scanner.status();
}

TEST(Crc, GivesTheStandardCheckValuesAcrossFragments) {
  EXPECT_EQ(Crc32c("123456789"), 0xe3069283);
  EXPECT_EQ(Crc32c("6789", Crc32c("12345")), 0xe3069283);
  EXPECT_EQ(LegacyCrc32("6789", LegacyCrc32("12345")), 0xcbf43926);
}

TEST(ControlBatch, AnAbortHasKafkasBytes) {
  EXPECT_EQ(absl::BytesToHexString(Abort()),
            "000000000000006400000042000000050274a25e8c003000000000"
            "0000018bcfe568000000018bcfe5680000000000000003e80002ffffffff00000001"
            "2000000008000000000c00000000000700");
  const BatchHeader header = *ParseBatchHeader(Abort());
  EXPECT_EQ(header.control_type, ControlType::kAbort);
  EXPECT_EQ(header.coordinator_epoch, 7);
}

TEST(ControlBatch, AResetNamesNoProducer) {
  const std::string reset = EncodeControlBatch(
      {.type = ControlType::kMirrorPidReset, .offset = Offset(1), .producer_id = ProducerId(4)});
  EXPECT_EQ(absl::BytesToHexString(reset.substr(kBatchHeaderBytes)),
            "1a00000008000000070600000000");
  const BatchHeader header = *ParseBatchHeader(reset);
  EXPECT_TRUE(header.resets_producers());
  EXPECT_EQ(header.attributes, 0x20);
  EXPECT_EQ(header.producer_id, kNoProducer);
}

TEST(BatchScanner, AnEmptiedControlBatchEndsNoTransaction) {
  const auto header = ParseBatchHeader(layout::AssembleBatch(
      {.base_offset = Offset(4), .last_offset = Offset(4), .attributes = 0x30}, ""));
  EXPECT_TRUE(header->control());
  EXPECT_FALSE(header->ends_transaction());
}

TEST(BatchScanner, ReadsEveryFormatThatJavaWrites) {
  for (const JavaBatch& java : kJavaBatches) {
    SCOPED_TRACE(java.hex);
    const auto headers = ScanHeaders(absl::Cord(java.bytes()), CrcCheck::kVerify);
    ASSERT_EQ(headers.size(), java.magic < 2 && java.compression == Compression::kNone ? 2 : 1);
    EXPECT_EQ(headers.back().magic, java.magic);
    EXPECT_EQ(headers.back().compression(), java.compression);
    EXPECT_EQ(headers.back().next_offset(), Offset(42));
    EXPECT_EQ(headers.back().max_timestamp, java.magic == 0 ? -1 : 1005);
  }
}

TEST(BatchScanner, GivesTheSameWhereverTheBufferIsSplit) {
  const std::string bytes = Data(0) + Abort() + kJavaBatches[1].bytes() + Data(200);
  const auto expected = ScanHeaders(absl::Cord(bytes), CrcCheck::kVerify);
  ASSERT_EQ(expected.size(), 4);
  for (size_t split = 1; split < bytes.size(); ++split) {
    const absl::Cord cord = Fragmented(bytes, split);
    ASSERT_EQ(cord.Chunks().begin()->size(), split);
    EXPECT_EQ(ScanHeaders(cord, CrcCheck::kVerify), expected) << split;
    EXPECT_EQ(ScanHeaders(cord, CrcCheck::kSkip), expected) << split;
  }
}

TEST(BatchScanner, ABatchThatIsCutShortIsNoError) {
  for (size_t kept = 0; kept < Data(2).size(); ++kept) {
    const absl::Cord bytes(Data(0) + Data(2).substr(0, kept));
    BatchScanner scanner(bytes, CrcCheck::kVerify);
    EXPECT_NE(scanner.Next(), nullptr);
    EXPECT_EQ(scanner.Next(), nullptr);
    EXPECT_TRUE(scanner.status().ok()) << kept;
    EXPECT_EQ(scanner.scanned_bytes(), Data(0).size());
  }
}

TEST(BatchScanner, NoticesAnyChangedByteThatTheCrcCovers) {
  for (const std::string& batch : {Data(0), kJavaBatches[5].bytes()}) {
    for (size_t at = layout::kMagicAt; at < batch.size(); ++at) {
      std::string damaged = batch;
      damaged[at] ^= 0x10;
      EXPECT_TRUE(absl::IsDataLoss(ScanStatus(damaged, CrcCheck::kVerify))) << at;
    }
  }
}

TEST(BatchScanner, NamesWhatMakesAHeaderImpossible) {
  const auto expect_refused = [](std::string batch, size_t at, auto value, const char* cause) {
    StoreBigEndian<decltype(value)>(batch.data() + at, value);
    const absl::Status status = ScanStatus(batch, CrcCheck::kSkip);
    EXPECT_TRUE(absl::IsDataLoss(status) && absl::StrContains(status.message(), cause)) << status;
    EXPECT_EQ(ParseBatchHeader(batch).status(), status);
  };
  for (const int32_t length : {-1, 0, 48, int32_t{kBatchBytesMax}}) {
    expect_refused(Data(0), layout::kLengthAt, length, "length");
  }
  expect_refused(Data(0), layout::kOffsetAt, int64_t{-1}, "offsets");
  expect_refused(Data(0), layout::kOffsetAt, std::numeric_limits<int64_t>::max() - 1, "offsets");
  expect_refused(Data(0), layout::kLastOffsetDeltaAt, int32_t{-1}, "offsets");
  expect_refused(Data(0), layout::kMagicAt, int8_t{3}, "version");
  expect_refused(Data(0), layout::kRecordCountAt, int32_t{-1}, "count");
  expect_refused(Abort(), kBatchHeaderBytes + 4, int8_t{2}, "no type");
  expect_refused(Abort(), layout::kAttributesAt, int16_t{0x31}, "compressed");
}

TEST(ParseBatchHeader, NeedsOnlyThePrefix) {
  const std::string batch = Data(5);
  EXPECT_EQ(*ParseBatchHeader(batch.substr(0, kBatchPrefixBytes)), *ParseBatchHeader(batch));
  EXPECT_TRUE(absl::IsOutOfRange(ParseBatchHeader(batch.substr(0, 60)).status()));
  EXPECT_TRUE(absl::IsOutOfRange(ParseBatchHeader("").status()));
}

}  // namespace
}  // namespace kmirror::wire
