#include "kmirror/wire/internal/protocol/codec.h"

#include <random>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "kmirror/wire/internal/protocol/alter_client_quotas.h"
#include "kmirror/wire/internal/protocol/api_versions.h"
#include "kmirror/wire/internal/protocol/client_quotas.h"
#include "kmirror/wire/internal/protocol/describe_cluster.h"
#include "kmirror/wire/internal/protocol/fetch.h"
#include "kmirror/wire/internal/protocol/frame.h"
#include "kmirror/wire/internal/protocol/log_dirs.h"
#include "kmirror/wire/internal/protocol/metadata.h"
#include "kmirror/wire/internal/protocol/scram_credentials.h"

namespace kmirror::wire {
namespace {

constexpr Api kSampleApi = {
    .key = 1000, .name = "Sample", .min_version = 0, .max_version = 2, .first_flexible = 2};

struct Item {
  Offset offset;
  std::optional<std::string> note;

  void Fields(Codec& c) {
    c.Field(offset);
    c.Tagged(3, note);
  }
  friend bool operator==(const Item&, const Item&) = default;
};

struct Sample {
  static constexpr const Api& kApi = kSampleApi;
  std::string name;
  int32_t retries = 7;
  std::optional<std::vector<Item>> items;
  std::optional<Item> extra;
  absl::Cord payload;
  std::optional<int16_t> low;
  std::optional<absl::Cord> high;

  void Fields(Codec& c) {
    c.Field(name);
    c.Field(retries, Since(1));
    c.Field(items);
    c.Field(extra);
    c.Field(payload);
    c.Tagged(1, low);
    c.Tagged(200, high);
  }
  friend bool operator==(const Sample&, const Sample&) = default;
};

absl::Cord Bytes(absl::string_view hex) {
  return absl::Cord(absl::HexStringToBytes(absl::StrReplaceAll(hex, {{" ", ""}})));
}

std::string Hex(const absl::Cord& bytes) { return absl::BytesToHexString(std::string(bytes)); }

// The same bytes, in fragments that a Cord will not merge.
absl::Cord Fragmented(const std::string& bytes, size_t fragment_size) {
  absl::Cord result;
  for (size_t i = 0; i < bytes.size(); i += fragment_size) {
    result.Append(
        absl::MakeCordFromExternal(absl::string_view(bytes).substr(i, fragment_size), [] {}));
  }
  return result;
}

testing::AssertionResult Refused(const absl::Status& status, absl::string_view cause) {
  if (absl::IsInvalidArgument(status) && absl::StrContains(status.message(), cause)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status;
}

Sample FullSample() {
  return {.name = "ab",
          .retries = 9,
          .items = {{{.offset = Offset(5), .note = "n"}}},
          .extra = Item{.offset = Offset(-1)},
          .payload = absl::Cord("xyz"),
          .low = 258,
          .high = absl::Cord("h")};
}

TEST(Codec, WritesClassicLengthsAndNoTags) {
  EXPECT_EQ(Hex(*Encode(FullSample(), 0)),
            Hex(Bytes("0002 6162 00000001 0000000000000005 01 ffffffffffffffff 00000003 78797a")));
}

TEST(Codec, WritesCompactLengthsAndTags) {
  EXPECT_EQ(Hex(*Encode(FullSample(), 2)),
            Hex(Bytes("03 6162 00000009 02 0000000000000005 01 03 02 026e "
                      "01 ffffffffffffffff 00 04 78797a 02 01 02 0102 c801 02 0268")));
}

TEST(Codec, ReadsWhatItWrote) {
  EXPECT_TRUE(*Decode<Sample>(*Encode(FullSample(), 2), 2) == FullSample());
  for (int16_t version = 0; version <= 2; ++version) {
    EXPECT_TRUE(*Decode<Sample>(*Encode(Sample(), version), version) == Sample());
  }
}

TEST(Codec, AFieldThatAVersionLacksKeepsItsDefault) {
  EXPECT_EQ(Decode<Sample>(*Encode(FullSample(), 0), 0)->retries, 7);
  EXPECT_EQ(Decode<Sample>(*Encode(FullSample(), 1), 1)->retries, 9);
}

TEST(Codec, TellsNullFromEmpty) {
  EXPECT_FALSE(Decode<Sample>(Bytes("0000 ffffffff ff 00000000"), 0)->items.has_value());
  EXPECT_TRUE(Decode<Sample>(Bytes("0000 00000000 ff 00000000"), 0)->items.has_value());
}

TEST(Codec, ReadsNullAsEmptyWhereAFieldIsNotNullable) {
  EXPECT_TRUE(*Decode<Sample>(Bytes("ffff ffffffff ff ffffffff"), 0) == Sample());
}

TEST(Codec, SkipsUnknownTagsAroundKnownOnes) {
  const auto sample = Decode<Sample>(
      Bytes("01 00000007 00 ff 01 04  00 01 aa  05 02 bbbb  c801 02 0268  c901 00"), 2);
  ASSERT_TRUE(sample.ok()) << sample.status();
  EXPECT_FALSE(sample->low.has_value());
  EXPECT_EQ(sample->high, "h");
}

TEST(Codec, RefusesBadTags) {
  const std::string head = "01 00000007 00 ff 01 ";
  EXPECT_TRUE(Refused(Decode<Sample>(Bytes(head + "02 05 00 04 00"), 2).status(), "out of order"));
  EXPECT_TRUE(Refused(Decode<Sample>(Bytes(head + "01 01 01 0102"), 2).status(), "overruns"));
  EXPECT_TRUE(Refused(Decode<Sample>(Bytes(head + "ffffffff0f"), 2).status(), "more bytes"));
  EXPECT_TRUE(Refused(Decode<Sample>(Bytes(head + "ffffffff1f"), 2).status(), "32 bits"));
}

TEST(Codec, SharesLargeBytesInBothDirections) {
  const std::string records(100'000, 'r');
  const absl::Cord shared = Fragmented(records, records.size());
  const auto sample = Decode<Sample>(*Encode(Sample{.payload = shared, .high = shared}, 2), 2);
  ASSERT_TRUE(sample.ok()) << sample.status();
  for (const absl::Cord& bytes : {sample->payload, *sample->high}) {
    ASSERT_EQ(bytes.size(), records.size());
    EXPECT_TRUE(bytes.TryFlat()->data() == records.data());
  }
}

TEST(Codec, ReadsAcrossFragments) {
  Sample sample{.name = std::string(2000, 'n'), .payload = absl::Cord(std::string(2000, 'p'))};
  sample.items.emplace(300, Item{.offset = Offset(0x0102030405060708), .note = "note"});
  const std::string bytes(*Encode(sample, 2));
  for (size_t fragment_size = 512; fragment_size < 530; ++fragment_size) {
    EXPECT_TRUE(*Decode<Sample>(Fragmented(bytes, fragment_size), 2) == sample) << fragment_size;
  }
}

TEST(Codec, RefusesEveryTruncation) {
  for (int16_t version = 0; version <= 2; ++version) {
    const absl::Cord bytes = *Encode(FullSample(), version);
    for (size_t size = 0; size < bytes.size(); ++size) {
      EXPECT_TRUE(Refused(Decode<Sample>(bytes.Subcord(0, size), version).status(), "Sample v"));
    }
  }
}

TEST(Codec, RefusesHugeCountsBeforeAllocating) {
  EXPECT_TRUE(Refused(Decode<Sample>(Bytes("0000 7fffffff"), 0).status(), "2147483647 elements"));
  EXPECT_TRUE(Refused(Decode<Sample>(Bytes("0000 80000000"), 0).status(), "is -2147483648"));
  EXPECT_TRUE(
      Refused(Decode<Sample>(Bytes("01 00000000 8180808008"), 2).status(), "2147483648 elements"));
  EXPECT_TRUE(Refused(Decode<Sample>(Bytes("0000 000f0000"), 0).status(), "983040 more bytes"));
}

TEST(Codec, LimitsDecodedMemory) {
  Sample sample;
  sample.items.emplace(10, Item{.note = std::string(1000, 'n')});
  const absl::Cord bytes = *Encode(sample, 2);
  EXPECT_TRUE(Decode<Sample>(bytes, 2, {.max_decoded_bytes = 12'000}).ok());
  EXPECT_TRUE(Refused(Decode<Sample>(bytes, 2, {.max_decoded_bytes = 9000}).status(), "memory"));
  EXPECT_TRUE(Refused(Decode<Sample>(bytes, 2, {.max_decoded_bytes = 100}).status(), "memory"));
}

TEST(Codec, LimitsStringsInBothDirections) {
  EXPECT_TRUE(Encode(Sample{.name = std::string(32767, 'n')}, 0).ok());
  EXPECT_TRUE(Refused(Encode(Sample{.name = std::string(32768, 'n')}, 0).status(), "32768 bytes"));
  EXPECT_TRUE(Refused(Decode<Sample>(Bytes("818002"), 2).status(), "32768 bytes"));
}

TEST(Codec, RefusesVersionsThatAreNotDeclared) {
  EXPECT_EQ(ErrorCodeOf(Encode(Sample(), 3).status()), ErrorCode::kUnsupportedVersion);
  EXPECT_EQ(ErrorCodeOf(Decode<Sample>({}, -1).status()), ErrorCode::kUnsupportedVersion);
}

TEST(Codec, WhateverItReadsFromDamagedBytesItCanWriteAndReadAgain) {
  const uint32_t seed = std::random_device()();
  SCOPED_TRACE(testing::Message() << "seed " << seed);
  std::mt19937 random(seed);
  int accepted = 0;
  for (int round = 0; round < 20'000; ++round) {
    const auto version = static_cast<int16_t>(round % 3);
    std::string bytes(*Encode(FullSample(), version));
    for (int i = 0; i < 2; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    const auto sample = Decode<Sample>(absl::Cord(bytes), version);
    if (!sample.ok()) continue;
    ++accepted;
    ASSERT_TRUE(*Decode<Sample>(*Encode(*sample, version), version) == *sample);
  }
  EXPECT_GT(accepted, 1000);
}

TEST(Frame, RefusesSizesOutsideTheLimits) {
  EXPECT_EQ(*FrameSize({0, 1, 0, 2}), 65538);
  EXPECT_TRUE(Refused(FrameSize({0, 0, 0, 3}).status(), "too short"));
  EXPECT_TRUE(Refused(FrameSize({0x7f, 0xff, 0xff, 0xff}).status(), "over the limit"));
  EXPECT_TRUE(Refused(FrameSize({0x80, 0, 0, 0}).status(), "over the limit"));
}

TEST(Frame, AFlexibleRequestKeepsTheClassicClientId) {
  const RequestHeader header{.api_key = 3, .api_version = 9, .correlation_id = 7, .client_id = "c"};
  const absl::Cord frame =
      FrameRequest(kMetadataApi, header, *Encode(MetadataRequest{.topics = {{{.name = "t"}}}}, 9));
  EXPECT_EQ(Hex(frame),
            Hex(Bytes("00000014 0003 0009 00000007 0001 63 00 02 0274 00 01 00 00 00")));

  const absl::Cord received = frame.Subcord(4, frame.size());
  const auto parsed = ParseRequestHeader(received);
  ASSERT_TRUE(parsed.ok());
  EXPECT_EQ(parsed->client_id, "c");
  EXPECT_EQ(DecodeRequest<MetadataRequest>(*parsed, received)->topics->at(0).name, "t");
}

TEST(Frame, OnlyApiVersionsHasNoTagsInAFlexibleResponseHeader) {
  const RequestHeader request{.api_version = 3, .correlation_id = 7};
  EXPECT_EQ(Hex(FrameResponse(kApiVersionsApi, request, Bytes("aa"))), "0000000500000007aa");
  EXPECT_EQ(Hex(FrameResponse(kSampleApi, request, Bytes("aa"))), "000000060000000700aa");
  EXPECT_EQ(Hex(ParseResponse(kApiVersionsApi, 3, Bytes("00000007 00 aa"))->body), "00aa");
  EXPECT_EQ(Hex(ParseResponse(kSampleApi, 2, Bytes("00000007 01 05 01 bb aa"))->body), "aa");
}

TEST(Frame, RefusesATruncatedHeader) {
  EXPECT_TRUE(Refused(ParseRequestHeader(Bytes("0003 0009 00000007 0005 63")).status(), "header"));
  EXPECT_TRUE(Refused(ParseResponse(kSampleApi, 2, Bytes("00000007")).status(), "header"));
}

TEST(Messages, FetchNamesTopicsUntilVersion12AndGivesIdsAfter) {
  const FetchRequest request{.topics = {{.topic = "t", .topic_id = TopicId::FromRandomBits(1, 2)}}};
  const auto by_name = Decode<FetchRequest>(*Encode(request, 12), 12)->topics.at(0);
  const auto by_id = Decode<FetchRequest>(*Encode(request, 13), 13)->topics.at(0);
  EXPECT_EQ(by_name.topic, "t");
  EXPECT_FALSE(by_name.topic_id.known());
  EXPECT_EQ(by_id.topic, "");
  EXPECT_EQ(by_id.topic_id, request.topics[0].topic_id);
}

TEST(Messages, TheAdminCarrierIsTaggedField1279) {
  const DescribeClusterRequest request{
      .carrier = AdminCarrier{.request_number = 98, .version = 0, .body = absl::Cord("b")}};
  EXPECT_EQ(Hex(*Encode(request, 0)), Hex(Bytes("00 01 ff09 07 0062 0000 0262 00")));
}

TEST(Messages, AQuotaIsADoubleAndTheDefaultEntityHasANullName) {
  const AlterClientQuotasRequest alter{
      .entries = {{.entity = {{"ip", std::nullopt}}, .operations = {{"k", 1.5}}}},
      .validate_only = true};
  EXPECT_EQ(Hex(*Encode(alter, 0)),
            Hex(Bytes("00000001 00000001 00026970 ffff 00000001 00016b 3ff8000000000000 00 01")));
  EXPECT_EQ(Hex(*Encode(alter, 1)),
            Hex(Bytes("02 02 036970 00 00 02 026b 3ff8000000000000 00 00 00 01 00")));

  const absl::Cord body =
      Bytes("00000000 0000 00 02 02 036970 00 00 02 026b 3ff8000000000000 00 00 00");
  const auto entry = Decode<DescribeClientQuotasResponse>(body, 1).value().entries.at(0);
  EXPECT_EQ(EntityOf(entry.entity), QuotaEntity{.ip = {QuotaEntity::Part::Kind::kDefault}});
  EXPECT_EQ(entry.values.at(0).value, 1.5);
}

TEST(Messages, AQuotasEntityHasEachKnownTypeAtMostOnce) {
  using Kind = QuotaEntity::Part::Kind;
  const QuotaEntity entity{.user = {Kind::kNamed, "ann"}, .client_id = {Kind::kDefault}};
  EXPECT_EQ(EntityOf(PartsOf(entity)), entity);
  const QuotaEntityPart user{"user", "ann"};
  const QuotaEntityPart tenant{"tenant", "ann"};
  EXPECT_FALSE(EntityOf({}).has_value());
  EXPECT_FALSE(EntityOf({user, user}).has_value());
  EXPECT_FALSE(EntityOf({user, tenant}).has_value());
}

TEST(Messages, ScramUsersAreAskedForWithANullListAndComeWithTheirMechanisms) {
  EXPECT_EQ(Hex(*Encode(DescribeUserScramCredentialsRequest{}, 0)), "0000");
  const absl::Cord body = Bytes("00000000 0000 00 02 0275 0000 00 02 02 00001000 00 00 00");
  const auto result = Decode<DescribeUserScramCredentialsResponse>(body, 0).value().results.at(0);
  EXPECT_EQ(result.user, "u");
  EXPECT_EQ(result.credentials.at(0).mechanism, ScramUser::Mechanism::kSha512);
  EXPECT_EQ(result.credentials.at(0).iterations, 4096);
}

TEST(Messages, LogDirsHaveAnErrorOfTheirOwnSinceVersion3) {
  const std::string results =
      "02 0000 0264 02 0274 02 00000001 0000000000000400 0000000000000000 00 00 00 00 00";
  const auto size_in = [&](const std::string& head, int16_t version) {
    const auto response = Decode<DescribeLogDirsResponse>(Bytes(head + results), version).value();
    return response.results.at(0).topics.at(0).partitions.at(0).partition_size;
  };
  EXPECT_EQ(size_in("00000000", 2), 1024);
  EXPECT_EQ(size_in("00000000 0000", 3), 1024);
}

}  // namespace
}  // namespace kmirror::wire
