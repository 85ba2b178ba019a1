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

LOG_STORE_CHECK(StoresBatchesUnchangedAtTheirOffsets) {
  const AppendResult result = log.Append(ThreeBatches());
  EXPECT_EQ(result.end, Offset(6));
  EXPECT_LE(result.committed_end, result.end);
  EXPECT_EQ(log.range(), Range(0, 6));
  EXPECT_EQ(log.Contents(), log.List(ThreeBatches()));
}

LOG_STORE_CHECK(StoresBatchesThatComeInFragments) {
  const std::vector<Data> batches = {{.at = 0, .value = std::string(3000, 'a')},
                                     {.at = 1, .value = std::string(3000, 'b')}};
  const auto flat = std::make_shared<const std::string>(Batches(batches));
  absl::Cord fragments;
  // The first split is inside a header. Shorter fragments would be copied together.
  for (size_t at = 0, size = 20; at < flat->size(); at += size, size = 613) {
    fragments.Append(
        absl::MakeCordFromExternal(absl::string_view(*flat).substr(at, size), [flat] {}));
  }
  log.Append(fragments);
  EXPECT_EQ(log.Contents(), log.List(batches));
}

LOG_STORE_CHECK(StoresCompressedAndCompactedBatchesUnchanged) {
  const wire::Record second{.offset = Offset(1), .timestamp_ms = kTimestampMs, .key = "k"};
  absl::Cord batches(Must(wire::EncodeBatch({.last_offset = Offset(4),
                                             .leader_epoch = LeaderEpoch(0),
                                             .compression = wire::Compression::kZstd,
                                             .records = {second}})));
  batches.Append(Must(wire::EncodeBatch(
      {.base_offset = Offset(5), .last_offset = Offset(8), .leader_epoch = LeaderEpoch(0)})));
  EXPECT_EQ(log.Append(batches).end, Offset(9));
  EXPECT_EQ(log.Contents(), log.List(batches));
}

LOG_STORE_CHECK(KeepsGapsBetweenBatches) {
  log.Append({{.at = 0}});
  const Data far{.at = int64_t{1} << 33, .count = 2};
  if (!log.AppendIfAble(log.can.offset_gaps, Batches({{.at = 10}, far}))) return;
  EXPECT_EQ(log.Contents(), log.List({{.at = 0}, {.at = 10}, far}));
  EXPECT_EQ(log.List(log.Read(Offset(11), 1)), log.List({far}));
  EXPECT_EQ(log.end(), Offset(far.at + 2));
}

LOG_STORE_CHECK(StoresLegacyMessages) {
  if (!log.AppendIfAble(log.can.legacy_batches, LegacyMessage(0))) return;
  EXPECT_EQ(log.Read(Offset(0), kEverything), LegacyMessage(0));
  log.Append({{.at = 1, .epoch = 2}});
  log.ExpectEpochs({{2, 1}});
}

LOG_STORE_CHECK(StoresABatchWithoutAnEpochOutsideTheHistory) {
  if (!log.AppendIfAble(log.can.epochless_batches, Encode({.epoch = -1}))) return;
  log.Append({{.at = 1, .epoch = 2}});
  EXPECT_EQ(log.Contents(), log.List({{.epoch = -1}, {.at = 1, .epoch = 2}}));
  log.ExpectEpochs({{2, 1}});
}

LOG_STORE_CHECK(AnAppendChecksNeitherSequenceNorProducerEpoch) {
  const std::vector<Data> batches = {
      {.at = 0, .producer = kProducer, .producer_epoch = 3, .sequence = 50},
      {.at = 1, .producer = kProducer, .producer_epoch = 3, .sequence = 50},
      {.at = 2, .producer = kProducer, .producer_epoch = 3, .sequence = 9},
      {.at = 3, .producer = kProducer, .producer_epoch = 1}};
  for (const Data& batch : batches) log.Append({batch});
  EXPECT_EQ(log.Contents(), log.List(batches));
}

LOG_STORE_CHECK(AnEmptyLogTakesABatchThatBeginsBelowItsEnd) {
  ASSERT_TRUE(Succeeds(log.Restart(Offset(0), 12)));
  const Data batch{.at = 10, .count = 5};
  log.Append({batch});
  log.Settle();
  EXPECT_EQ(log.Trim(12), Offset(12));
  EXPECT_EQ(log.range(), Range(12, 15));
  EXPECT_EQ(log.Contents(), log.List({batch}));
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
