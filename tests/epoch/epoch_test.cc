#include <gtest/gtest.h>

#include <initializer_list>
#include <limits>
#include <utility>
#include <vector>

#include "kmirror/epoch/epoch_history.h"
#include "kmirror/epoch/fencing.h"
#include "kmirror/epoch/internal/boundary.h"
#include "kmirror/epoch/silence_watch.h"

namespace kmirror::epoch {
namespace {

using enum Likeness;
using wire::BatchHeader;

EpochHistory History(std::initializer_list<std::pair<int32_t, int64_t>> starts) {
  EpochHistory history;
  for (const auto& [epoch, start] : starts) history.Observe(LeaderEpoch(epoch), Offset(start));
  return history;
}

EpochEnd End(int32_t epoch, int64_t end) { return {LeaderEpoch(epoch), Offset(end)}; }

TEST(EpochHistory, AnswersAsKafkaDoes) {
  const EpochHistory history = History({{2, 10}, {5, 20}, {6, 30}});
  const auto end_of = [&](int32_t epoch) { return history.EndOf(LeaderEpoch(epoch), Offset(35)); };
  EXPECT_EQ(end_of(-1), EpochEnd{});
  EXPECT_EQ(end_of(1), End(1, 10));
  EXPECT_EQ(end_of(2), End(2, 20));
  EXPECT_EQ(end_of(4), End(2, 20));
  EXPECT_EQ(end_of(6), End(6, 35));
  EXPECT_EQ(end_of(7), EpochEnd{});
}

TEST(EpochHistory, DropsAnEpochThatHoldsNoOffset) {
  EXPECT_EQ(History({{1, 0}, {2, 5}, {3, 5}}), History({{1, 0}, {3, 5}}));
}

TEST(EpochHistory, IgnoresRepeatedLowerAndMissingEpochs) {
  EXPECT_EQ(History({{-1, 0}, {3, 2}, {3, 4}, {2, 6}, {-1, 8}}), History({{3, 2}}));
}

TEST(EpochHistory, ForgetsEitherEnd) {
  EpochHistory history = History({{1, 0}, {2, 10}, {3, 20}, {4, 30}});
  history.CutTail(Offset(30));
  history.TrimHead(Offset(15));
  EXPECT_EQ(history, History({{2, 15}, {3, 20}}));
  EXPECT_EQ(history.EpochAt(Offset(14)), kNoEpoch);
  EXPECT_EQ(history.EpochAt(Offset(19)), LeaderEpoch(2));
}

TEST(Fencing, BumpsWhenTheLeadIsUnderThree) {
  EXPECT_FALSE(NeedsBump(LeaderEpoch(10), LeaderEpoch(7)));
  EXPECT_TRUE(NeedsBump(LeaderEpoch(10), LeaderEpoch(8)));
  EXPECT_TRUE(NeedsBump(LeaderEpoch(10), LeaderEpoch(40)));
  EXPECT_FALSE(NeedsBump(LeaderEpoch(0), kNoEpoch));
}

TEST(Fencing, TargetsAreAboveBothEpochsAndNeverOverflow) {
  EXPECT_EQ(BumpTarget(LeaderEpoch(3), LeaderEpoch(8)), LeaderEpoch(18));
  EXPECT_EQ(BumpTarget(LeaderEpoch(3), kNoEpoch), LeaderEpoch(13));
  EXPECT_EQ(StopTarget(LeaderEpoch(10), LeaderEpoch(0)), LeaderEpoch(11));
  EXPECT_EQ(StopTarget(LeaderEpoch(10), LeaderEpoch(9), /*unused=*/true), LeaderEpoch(10));
  EXPECT_EQ(StopTarget(LeaderEpoch(10), LeaderEpoch(10), /*unused=*/true), LeaderEpoch(11));
  const LeaderEpoch highest(std::numeric_limits<int32_t>::max());
  EXPECT_EQ(BumpTarget(LeaderEpoch(0), highest - 3), highest);
}

TEST(SilenceWatch, BelievesOnlyASilenceThatLastsAndThatNoBatchHasBroken) {
  const OffsetRange range{Offset(5), Offset(9)};
  SilenceWatch watch;
  watch.NoteSilence(range, absl::Seconds(10));
  watch.NoteSilence(range, absl::Seconds(12));
  EXPECT_FALSE(watch.IsGap(range, absl::Seconds(12)));
  EXPECT_TRUE(watch.IsGap(range, absl::Seconds(13)));
  EXPECT_FALSE(watch.IsGap({Offset(5), Offset(10)}, absl::Seconds(13)));
  watch.NoteBatch(Offset(4));
  EXPECT_TRUE(watch.IsGap(range, absl::Seconds(13)));
  watch.NoteBatch(Offset(5));
  EXPECT_FALSE(watch.IsGap(range, absl::Seconds(13)));
}

BatchHeader Batch(int64_t base, int64_t last, uint32_t crc = 1) {
  return {.base_offset = Offset(base),
          .last_offset = Offset(last),
          .leader_epoch = LeaderEpoch(3),
          .crc = crc,
          .record_count = static_cast<int32_t>(last - base + 1)};
}

BatchHeader Legacy(int64_t offset, uint32_t crc, wire::Compression codec) {
  return {.base_offset = Offset(offset),
          .last_offset = Offset(offset),
          .crc = crc,
          .magic = 1,
          .attributes = static_cast<uint16_t>(codec),
          .record_count = 1};
}

Likeness Check(const BatchHeader& ours, const std::vector<BatchHeader>& theirs,
               bool compacted = false) {
  return Compare(ours, theirs, compacted);
}

TEST(Boundary, ComparesOffsetsEpochAndCrc) {
  BatchHeader newer = Batch(5, 9);
  newer.leader_epoch = LeaderEpoch(4);
  EXPECT_EQ(Check(Batch(5, 9), {Batch(0, 4, 7), Batch(5, 9)}), kSame);
  EXPECT_EQ(Check(Batch(5, 9), {Batch(5, 9, 2)}), kDifferent);
  EXPECT_EQ(Check(Batch(5, 9), {Batch(6, 10)}), kDifferent);
  EXPECT_EQ(Check(Batch(5, 9), {newer}), kDifferent);
}

TEST(Boundary, AClearedTransactionalBitLeavesTheBatchTheSame) {
  BatchHeader written = Batch(5, 9);
  written.attributes = 0x10;
  BatchHeader cleared = Batch(5, 9, 2);
  EXPECT_EQ(Check(written, {cleared}), kSame);
  EXPECT_EQ(Check(cleared, {written}), kSame);
  ++cleared.size;
  EXPECT_EQ(Check(written, {cleared}), kDifferent);
  cleared = Batch(5, 9, 2);
  ++cleared.max_timestamp;
  EXPECT_EQ(Check(written, {cleared}), kDifferent);
}

TEST(Boundary, OnlyACleanerCompressesAWholeBatchAnew) {
  BatchHeader written = Batch(5, 9);
  BatchHeader again = Batch(5, 9, 2);
  EXPECT_EQ(Check(written, {again}, /*compacted=*/true), kDifferent);
  written.attributes = again.attributes = static_cast<uint16_t>(wire::Compression::kZstd);
  EXPECT_EQ(Check(written, {again}, /*compacted=*/true), kUnknown);
  EXPECT_EQ(Check(written, {again}), kDifferent);
}

TEST(Boundary, ADeletedBatchIsUnknown) {
  EXPECT_EQ(Check(Batch(5, 9), {}), kUnknown);
  EXPECT_EQ(Check(Batch(5, 9), {Batch(0, 4), Batch(10, 12)}), kUnknown);
}

TEST(Boundary, AGapThatIsFollowedByAnEarlierEpochIsOfAnotherLog) {
  BatchHeader next = Batch(10, 12);
  next.leader_epoch = LeaderEpoch(2);
  EXPECT_EQ(Check(Batch(5, 9), {next}), kDifferent);
}

TEST(Boundary, ABatchThatEitherSideHasCompactedIsUnknown) {
  BatchHeader thinned = Batch(5, 9, 2);
  thinned.record_count = 2;
  BatchHeader with_horizon = Batch(5, 9, 2);
  with_horizon.attributes = 0x40;
  EXPECT_EQ(Check(Batch(5, 9), {thinned}), kUnknown);
  EXPECT_EQ(Check(thinned, {Batch(5, 9)}), kUnknown);
  EXPECT_EQ(Check(Batch(5, 9), {with_horizon}), kUnknown);

  thinned.producer_id = ProducerId(8);
  EXPECT_EQ(Check(Batch(5, 9), {thinned}), kDifferent);
}

TEST(Boundary, OldMessagesAreUnknownOnlyIfCompactionCouldHaveRewrittenThem) {
  using enum wire::Compression;
  EXPECT_EQ(Check(Legacy(5, 1, kGzip), {Legacy(5, 1, kGzip)}), kSame);
  EXPECT_EQ(Check(Legacy(5, 1, kNone), {Legacy(5, 2, kNone)}, true), kDifferent);
  EXPECT_EQ(Check(Legacy(5, 1, kGzip), {Legacy(5, 2, kGzip)}, false), kDifferent);
  EXPECT_EQ(Check(Legacy(5, 1, kGzip), {Legacy(5, 2, kGzip)}, true), kUnknown);

  BatchHeader converted = Batch(5, 5);
  EXPECT_EQ(Check(Legacy(5, 1, kNone), {converted}), kDifferent);
  converted.leader_epoch = kNoEpoch;
  EXPECT_EQ(Check(Legacy(5, 1, kNone), {converted}), kUnknown);
}

}  // namespace
}  // namespace kmirror::epoch
