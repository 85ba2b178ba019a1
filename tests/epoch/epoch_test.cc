#include <gtest/gtest.h>

#include <initializer_list>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include "kmirror/epoch/alignment.h"
#include "kmirror/epoch/boundary.h"
#include "kmirror/epoch/epoch_history.h"
#include "kmirror/epoch/fencing.h"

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
  const LeaderEpoch highest(std::numeric_limits<int32_t>::max());
  EXPECT_EQ(BumpTarget(LeaderEpoch(0), highest - 3), highest);
}

TEST(Alignment, TakesTheLmeThatReachesFurther) {
  EXPECT_EQ(FurtherOf(End(9, 5), End(2, 100)), End(2, 100));
  EXPECT_EQ(FurtherOf({}, End(2, 0)), End(2, 0));
  EXPECT_EQ(FurtherOf(End(2, 7), End(-1, 100)), End(2, 7));
}

TEST(Alignment, CutsAtTheLmeOrWhereEitherLogLeftItsEpoch) {
  const EpochHistory ours = History({{0, 0}, {4, 50}});
  EXPECT_EQ(CutAtLme(ours, Offset(80), End(0, 30)), Offset(30));
  EXPECT_EQ(CutAtLme(ours, Offset(80), End(0, 60)), Offset(50));
  EXPECT_EQ(CutAtLme(ours, Offset(80), End(4, 90)), Offset(80));
}

TEST(Alignment, DropsAnEpochThatTheSourceDoesNotKnow) {
  const EpochHistory ours = History({{0, 0}, {11, 5}});
  EXPECT_EQ(LowerCut(ours, Offset(9), {}), Offset(5));
  EXPECT_EQ(LowerCut(ours, Offset(9), End(12, 9)), Offset(5));
}

// The epoch of each offset, in two logs whose leaders took turns without hearing of each other.
std::pair<std::vector<int32_t>, std::vector<int32_t>> ForkedLogs(std::mt19937& random) {
  std::vector<int32_t> logs[2];
  for (int32_t epoch = 0; epoch < 8; ++epoch) {
    const size_t writer = random() % 2;
    logs[writer].insert(logs[writer].end(), random() % 4, epoch);
    if (random() % 3 == 0) {
      logs[1 - writer] = logs[writer];
      logs[1 - writer].resize(random() % (logs[writer].size() + 1));
    }
  }
  return {logs[0], logs[1]};
}

EpochHistory HistoryOf(const std::vector<int32_t>& log) {
  EpochHistory history;
  Offset offset(0);
  for (const int32_t epoch : log)
    history.Observe(LeaderEpoch(epoch), std::exchange(offset, offset + 1));
  return history;
}

TEST(Alignment, RoundsOfPhaseTwoEndExactlyWhereTheLogsPart) {
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    const auto [our_log, their_log] = ForkedLogs(random);
    const EpochHistory ours = HistoryOf(our_log);
    const EpochHistory theirs = HistoryOf(their_log);

    Offset cut(std::ssize(our_log));
    for (Offset before; cut != before && cut > Offset(0);) {
      before = cut;
      cut = LowerCut(ours, cut, theirs.EndOf(ours.EpochAt(cut - 1), Offset(std::ssize(their_log))));
    }
    const auto common = std::ranges::mismatch(our_log, their_log).in1 - our_log.begin();
    ASSERT_EQ(cut, Offset(common)) << "seed " << seed;
  }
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
