#include "kmirror/wire/records.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

#include "kmirror/tests/wire/java_batches.h"
#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/internal/compression.h"
#include "kmirror/wire/internal/control_batch.h"
#include "kmirror/wire/internal/crc32c.h"

namespace kmirror::wire {
namespace {

using enum Compression;
constexpr Compression kCodecs[] = {kGzip, kSnappy, kLz4, kZstd};

std::vector<Record> JavaRecords(int magic) {
  std::vector<Record> records = {{Offset(40), magic == 0 ? -1 : 1000, "k", "one"},
                                 {Offset(41), magic == 0 ? -1 : 1005}};
  if (magic == 2) records[0].headers = {{"h", "x"}};
  return records;
}

TEST(Records, DecodesEveryFormatAndCodecThatJavaWrites) {
  for (const JavaBatch& java : kJavaBatches) {
    const auto records = DecodeRecords(absl::Cord(java.bytes()));
    ASSERT_TRUE(records.ok()) << records.status() << java.hex;
    EXPECT_EQ(*records, JavaRecords(java.magic)) << java.hex;
  }
}

TEST(Records, EncodesTheBytesThatJavaDoes) {
  for (const JavaBatch& java : kJavaBatches) {
    // The other two codecs leave an encoder choices.
    if (java.magic < 2 || java.compression == kGzip || java.compression == kZstd) continue;
    EXPECT_EQ(*EncodeBatch({.base_offset = Offset(40),
                            .compression = java.compression,
                            .records = JavaRecords(2)}),
              java.bytes());
  }
}

TEST(Records, LargeOnesWithGapsSurviveEveryCodec) {
  std::vector<Record> records;
  records.reserve(50);
  for (int i = 0; i < 50; ++i) {
    records.push_back({Offset(12 + 3 * i),
                       500 - i,
                       "",
                       std::string(5000, static_cast<char>(i)),
                       {{"null", std::nullopt}}});
  }
  for (const Compression codec : kCodecs) {
    const std::string batch = *EncodeBatch({.base_offset = Offset(10),
                                            .last_offset = Offset(999),
                                            .compression = codec,
                                            .records = records});
    EXPECT_LT(batch.size(), 50'000);
    EXPECT_EQ(ParseBatchHeader(batch)->next_offset(), Offset(1000));
    EXPECT_EQ(*DecodeBatch(batch), records);
  }
}

TEST(Records, AnEmptyBatchIsAHeaderAlone) {
  const std::string batch = *EncodeBatch({.last_offset = Offset(7), .compression = kZstd});
  EXPECT_EQ(batch.size(), kBatchHeaderBytes);
  EXPECT_TRUE(DecodeBatch(batch)->empty());
}

TEST(Records, LogAppendTimeOverridesEachRecordsOwn) {
  const auto batch =
      EncodeBatch({.log_append_time = true, .records = {{.timestamp_ms = 1}, {.timestamp_ms = 8}}});
  EXPECT_EQ(DecodeBatch(*batch)->front().timestamp_ms, 8);
}

TEST(Records, ControlRecordsAreNotAmongALogsRecords) {
  const std::string marker = EncodeControlBatch({.offset = Offset(0)});
  EXPECT_EQ(DecodeBatch(marker)->size(), 1);
  EXPECT_TRUE(DecodeRecords(absl::Cord(marker))->empty());
}

TEST(Records, OffsetsThatDoNotRiseAreRefused) {
  EXPECT_FALSE(EncodeBatch({.records = {{Offset(2)}, {Offset(2)}}}).ok());
  EXPECT_FALSE(EncodeBatch({.last_offset = Offset(1), .records = {{Offset(2)}}}).ok());
  EXPECT_FALSE(EncodeBatch({.records = {{Offset(int64_t{1} << 31)}}}).ok());
  EXPECT_FALSE(EncodeBatch({.base_offset = kNoOffset}).ok());
}

TEST(Records, AWrongCountIsCorrupt) {
  const std::string records = EncodeBatch({.records = {{}, {}}})->substr(kBatchHeaderBytes);
  for (const int32_t count : {1, 3, 1 << 30}) {
    const std::string batch = layout::AssembleBatch(
        {.base_offset = Offset(0), .last_offset = Offset(1), .record_count = count}, records);
    EXPECT_TRUE(absl::IsDataLoss(DecodeBatch(batch).status())) << count;
  }
}

TEST(Records, TheHeadersOfARecordAreLimited) {
  Batch batch = {.records = {{.headers = std::vector<RecordHeader>(kRecordHeadersMax)}}};
  EXPECT_TRUE(DecodeBatch(*EncodeBatch(batch)).ok());
  batch.records[0].headers.emplace_back();
  EXPECT_TRUE(absl::IsResourceExhausted(DecodeBatch(*EncodeBatch(batch)).status()));
}

TEST(Records, DamageUnderAValidCrcGivesRecordsOrAKnownError) {
  constexpr int kSeed = 1279;
  SCOPED_TRACE(testing::Message() << "seed " << kSeed);
  std::mt19937 random(kSeed);  // NOLINT(bugprone-random-generator-seed): it must repeat.
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    const JavaBatch& java = kJavaBatches[round % std::size(kJavaBatches)];
    std::string batch = java.bytes();
    batch.resize(ParseBatchHeader(batch)->size);
    const bool legacy = java.magic < 2;
    const size_t covered = legacy ? layout::kMagicAt : layout::kAttributesAt;
    batch[covered + 1 + random() % (batch.size() - covered - 1)] = static_cast<char>(random());
    StoreBigEndian<uint32_t>(batch.data() + (legacy ? layout::kLegacyCrcAt : layout::kCrcAt),
                             (legacy ? LegacyCrc32 : Crc32c)(batch.substr(covered), 0));
    const absl::Status status = DecodeBatch(batch).status();
    if (status.ok()) continue;
    ++refused;
    EXPECT_TRUE(absl::IsDataLoss(status) || absl::IsUnimplemented(status) ||
                absl::IsResourceExhausted(status))
        << status;
  }
  EXPECT_GT(refused, 1000);
}

TEST(Compression, StopsAtTheLimit) {
  const std::string plain(100'000, 'z');
  for (const Compression codec : kCodecs) {
    const std::string packed = *Compress(codec, plain);
    EXPECT_EQ(*Decompress(codec, packed, plain.size()), plain);
    EXPECT_TRUE(absl::IsResourceExhausted(Decompress(codec, packed, plain.size() - 1).status()));
  }
}

TEST(Compression, ReturnsOutputThatIsMeasuredFirst) {
  const std::string plain = std::string(5 << 20, 'z') + "end";
  for (const Compression codec : kCodecs) {
    const std::string packed = *Compress(codec, plain);
    EXPECT_TRUE(*Decompress(codec, packed) == plain);
    EXPECT_TRUE(absl::IsResourceExhausted(Decompress(codec, packed, plain.size() - 1).status()));
  }
}

TEST(Compression, RefusesAStreamThatIsCutShort) {
  for (const Compression codec : kCodecs) {
    const std::string packed = *Compress(codec, std::string(1000, 'z'));
    for (const size_t kept : {size_t{0}, size_t{9}, packed.size() - 1}) {
      EXPECT_TRUE(absl::IsDataLoss(Decompress(codec, packed.substr(0, kept)).status())) << kept;
    }
  }
}

TEST(Compression, ReadsOneStreamAfterAnother) {
  for (const Compression codec : kCodecs) {
    EXPECT_EQ(*Decompress(codec, *Compress(codec, "ab") + *Compress(codec, "cd")), "abcd");
  }
}

TEST(Compression, ReadsTheBareSnappyOfLibrdkafka) {
  EXPECT_EQ(*Decompress(kSnappy, "\x03\x08xyz"), "xyz");
}

}  // namespace
}  // namespace kmirror::wire
