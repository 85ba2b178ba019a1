// Append() stores every kind of batch unchanged.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "kmirror/testkit/contracts/internal/log_store/partition.h"
#include "kmirror/wire/records.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

TEST_P(LogStoreContract, StoresBatchesUnchangedAtTheirOffsets) {
  const AppendResult result = log_->Append(ThreeBatches());
  EXPECT_EQ(result.end, Offset(6));
  EXPECT_LE(result.committed_end, result.end);
  EXPECT_EQ(log_->range(), Range(0, 6));
  EXPECT_EQ(log_->Contents(), log_->List(ThreeBatches()));
}

TEST_P(LogStoreContract, StoresBatchesThatComeInFragments) {
  const std::vector<Data> batches = {{.at = 0, .value = std::string(3000, 'a')},
                                     {.at = 1, .value = std::string(3000, 'b')}};
  const auto flat = std::make_shared<const std::string>(Batches(batches));
  absl::Cord fragments;
  // The first split is inside a header. Shorter fragments would be copied together.
  for (size_t at = 0, size = 20; at < flat->size(); at += size, size = 613) {
    fragments.Append(
        absl::MakeCordFromExternal(absl::string_view(*flat).substr(at, size), [flat] {}));
  }
  log_->Append(fragments);
  EXPECT_EQ(log_->Contents(), log_->List(batches));
}

TEST_P(LogStoreContract, StoresCompressedAndCompactedBatchesUnchanged) {
  const wire::Record second{.offset = Offset(1), .timestamp_ms = kTimestampMs, .key = "k"};
  absl::Cord batches(Must(wire::EncodeBatch({.last_offset = Offset(4),
                                             .leader_epoch = LeaderEpoch(0),
                                             .compression = wire::Compression::kZstd,
                                             .records = {second}})));
  batches.Append(Must(wire::EncodeBatch(
      {.base_offset = Offset(5), .last_offset = Offset(8), .leader_epoch = LeaderEpoch(0)})));
  EXPECT_EQ(log_->Append(batches).end, Offset(9));
  EXPECT_EQ(log_->Contents(), log_->List(batches));
}

TEST_P(LogStoreContract, KeepsGapsBetweenBatches) {
  log_->Append({{.at = 0}});
  const Data far{.at = int64_t{1} << 33, .count = 2};
  if (!log_->AppendIfAble(log_->can.offset_gaps, Batches({{.at = 10}, far}))) return;
  EXPECT_EQ(log_->Contents(), log_->List({{.at = 0}, {.at = 10}, far}));
  EXPECT_EQ(log_->List(log_->Read(Offset(11), 1)), log_->List({far}));
  EXPECT_EQ(log_->end(), Offset(far.at + 2));
}

TEST_P(LogStoreContract, StoresLegacyMessages) {
  if (!log_->AppendIfAble(log_->can.legacy_batches, LegacyMessage(0))) return;
  EXPECT_EQ(log_->Read(Offset(0), kEverything), LegacyMessage(0));
  log_->Append({{.at = 1, .epoch = 2}});
  log_->ExpectEpochs({{2, 1}});
}

TEST_P(LogStoreContract, StoresABatchWithoutAnEpochOutsideTheHistory) {
  if (!log_->AppendIfAble(log_->can.epochless_batches, Encode({.epoch = -1}))) return;
  log_->Append({{.at = 1, .epoch = 2}});
  EXPECT_EQ(log_->Contents(), log_->List({{.epoch = -1}, {.at = 1, .epoch = 2}}));
  log_->ExpectEpochs({{2, 1}});
}

TEST_P(LogStoreContract, AnAppendChecksNeitherSequenceNorProducerEpoch) {
  const std::vector<Data> batches = {
      {.at = 0, .producer = kProducer, .producer_epoch = 3, .sequence = 50},
      {.at = 1, .producer = kProducer, .producer_epoch = 3, .sequence = 50},
      {.at = 2, .producer = kProducer, .producer_epoch = 3, .sequence = 9},
      {.at = 3, .producer = kProducer, .producer_epoch = 1}};
  for (const Data& batch : batches) log_->Append({batch});
  EXPECT_EQ(log_->Contents(), log_->List(batches));
}

TEST_P(LogStoreContract, AnEmptyLogTakesABatchThatBeginsBelowItsEnd) {
  ASSERT_TRUE(Succeeds(log_->Restart(Offset(0), 12)));
  const Data batch{.at = 10, .count = 5};
  log_->Append({batch});
  log_->Settle();
  EXPECT_EQ(log_->Trim(12), Offset(12));
  EXPECT_EQ(log_->range(), Range(12, 15));
  EXPECT_EQ(log_->Contents(), log_->List({batch}));
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
