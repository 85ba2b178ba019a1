// What Verify() makes of a leader's answer in which the copy lacks something.
#include "kmirror/audit/verify.h"

#include <cstdint>
#include <optional>
#include <string>

#include "gtest/gtest.h"
#include "kmirror/wire/internal/admin_messages.h"
#include "kmirror/wire/internal/control_batch.h"
#include "kmirror/wire/records.h"

namespace kmirror::audit {
namespace {

using Page = wire::CompareLogsResponse;

constexpr ProducerId kProducer(7);

std::string Record(int64_t offset, std::optional<std::string> key, bool transactional = false) {
  wire::Batch batch{.base_offset = Offset(offset), .records = {{.key = key, .value = "v"}}};
  batch.transactional = transactional;
  if (transactional) batch.producer_id = kProducer;
  return wire::EncodeBatch(batch).value();
}

std::string Marker(int64_t offset, wire::ControlType type) {
  return wire::EncodeControlBatch(
      {.type = type, .offset = Offset(offset), .producer_id = kProducer});
}

Verification VerifyGiven(const Page& page) {
  const Channel channel{.send = [&](const wire::AdminCarrier& /*request*/) {
    return wire::PackResponse<wire::CompareLogsRequest>(page);
  }};
  return Verify(channel, "m", {"t", 0}).value();
}

// The source has offsets 0 and 1, and the copy only the second.
Verification VerifyLacking(const std::string& first, const std::string& second, bool compacted) {
  const OffsetRange both{Offset(0), Offset(2)};
  return VerifyGiven({.copy = both,
                      .source = both,
                      .local_end = both.end,
                      .compacted = compacted,
                      .compared = both,
                      .same_batches = absl::Cord(second),
                      .source_batches = absl::Cord(first)});
}

TEST(Verify, NamesTheOffsetsThatOnlyTheSourceHoldsThoughTheCopyIsEmpty) {
  const OffsetRange none{Offset(500), Offset(500)};
  const OffsetRange all{Offset(0), Offset(500)};
  const Verification result =
      VerifyGiven({.copy = none, .source = all, .compared = none, .missing = all});
  EXPECT_EQ(result.verdict, Verdict::kDifferent);
  EXPECT_EQ(result.difference, Offset(0));
  EXPECT_EQ(result.missing, all);
  EXPECT_EQ(result.reason, "the copy lacks offsets 0-499, which the source holds");
}

TEST(Verify, ExcusesAReplacedRecordOnlyOnACompactedTopic) {
  EXPECT_EQ(VerifyLacking(Record(0, "k"), Record(1, "k"), true).verdict, Verdict::kSame);
  EXPECT_EQ(VerifyLacking(Record(0, "k"), Record(1, "k"), false).reason,
            "the copy lacks the source's record");
}

TEST(Verify, ExcusesNoRecordThatNothingHasReplaced) {
  EXPECT_EQ(VerifyLacking(Record(0, "k"), Record(1, "other"), true).reason,
            "the copy lacks the source's latest record of a key");
  const Verification keyless = VerifyLacking(Record(0, std::nullopt), Record(1, "k"), true);
  EXPECT_EQ(keyless.verdict, Verdict::kDifferent);
  EXPECT_EQ(keyless.difference, Offset(0));
}

TEST(Verify, ExcusesATransactionsRecordOnlyIfItWasAborted) {
  for (const auto& key : {std::optional<std::string>("k"), std::optional<std::string>()}) {
    const std::string record = Record(0, key, /*transactional=*/true);
    EXPECT_EQ(VerifyLacking(record, Marker(1, wire::ControlType::kAbort), true).verdict,
              Verdict::kSame);
    EXPECT_EQ(VerifyLacking(record, Marker(1, wire::ControlType::kCommit), true).verdict,
              Verdict::kDifferent);
  }
}

}  // namespace
}  // namespace kmirror::audit
