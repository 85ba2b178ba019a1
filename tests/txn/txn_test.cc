#include <gtest/gtest.h>

#include <limits>

#include "kmirror/txn/internal/open_at_cut.h"
#include "kmirror/txn/producer_tracker.h"
#include "kmirror/txn/stop_batches.h"

namespace kmirror::txn {
namespace {

using enum Admission::Verdict;
using enum wire::ControlType;

wire::BatchHeader Data(int64_t producer, int16_t epoch, int32_t sequence, int count = 1) {
  return {.base_offset = Offset(0),
          .last_offset = Offset(count - 1),
          .producer_id = ProducerId(producer),
          .producer_epoch = epoch,
          .base_sequence = sequence,
          .record_count = count};
}

wire::BatchHeader Transactional(int64_t producer, int16_t epoch, int32_t sequence) {
  wire::BatchHeader batch = Data(producer, epoch, sequence);
  batch.attributes = 0x10;
  return batch;
}

wire::BatchHeader Control(std::optional<wire::ControlType> type, int64_t producer = -1,
                          int16_t epoch = -1) {
  wire::BatchHeader batch = Data(producer, epoch, -1);
  batch.attributes = producer < 0 ? 0x20 : 0x30;
  batch.control_type = type;
  batch.coordinator_epoch = 9;
  return batch;
}

class Tracker : public testing::Test {
 protected:
  std::optional<AbortedTransaction> Append(wire::BatchHeader batch) {
    batch.last_offset = end + (batch.last_offset - batch.base_offset);
    batch.base_offset = end;
    end = batch.next_offset();
    return tracker.Apply(batch);
  }

  ProducerTracker tracker;
  Offset end = Offset(0);
};

TEST_F(Tracker, TheOldestOpenTransactionHoldsBackTheStableOffset) {
  Append(Data(-1, -1, -1));
  Append(Transactional(8, 0, 0));
  Append(Transactional(7, 0, 0));
  Append(Transactional(8, 0, 1));
  EXPECT_EQ(tracker.LastStableOffset(end), Offset(1));
  EXPECT_EQ(Append(Control(kAbort, 8, 0)),
            (AbortedTransaction{ProducerId(8), Offset(1), Offset(4), Offset(2)}));
  EXPECT_EQ(Append(Control(kCommit, 7, 0)), std::nullopt);
  EXPECT_EQ(tracker.LastStableOffset(end), end);
}

TEST_F(Tracker, AMarkerEndsItsProducersTransactionWhateverItsEpoch) {
  Append(Transactional(1, 5, 0));
  EXPECT_EQ(Append(Control(kAbort, 1, 4))->last_stable_offset, Offset(2));
  Append(Transactional(1, 5, 1));
  EXPECT_TRUE(Append(Control(kAbort, 1, 6)).has_value());
  EXPECT_EQ(Append(Control(kAbort, 1, 6)), std::nullopt);
  EXPECT_EQ(tracker.Check(Data(1, 5, 2)).verdict, kStaleEpoch);
}

TEST_F(Tracker, AnEmptiedMarkerNeitherEndsNorOpensATransaction) {
  Append(Transactional(1, 0, 0));
  Append(Control(std::nullopt, 1, 0));
  Append(Control(std::nullopt, 2, 0));
  EXPECT_EQ(tracker.OpenTransactions(),
            (std::vector<OpenTransaction>{{ProducerId(1), 0, -1, Offset(0)}}));
}

TEST_F(Tracker, RecognisesRetriesOfTheLastFiveBatches) {
  for (int i = 0; i < 6; ++i) Append(Data(1, 0, 2 * i, 2));
  EXPECT_EQ(tracker.Check(Data(1, 0, 2, 2)).verdict, kDuplicate);
  EXPECT_EQ(tracker.Check(Data(1, 0, 2, 2)).base_offset, Offset(2));
  EXPECT_EQ(tracker.Check(Data(1, 0, 0, 2)).verdict, kOutOfOrder);
  EXPECT_EQ(tracker.Check(Data(1, 0, 10, 1)).verdict, kOutOfOrder);
  EXPECT_EQ(tracker.Check(Data(1, 0, 13)).verdict, kOutOfOrder);
  EXPECT_EQ(tracker.Check(Data(1, 0, 12)).verdict, kAppend);
}

TEST_F(Tracker, ANewEpochBeginsAtZeroAndANewProducerAnywhere) {
  Append(Data(1, 0, 0));
  EXPECT_EQ(tracker.Check(Data(1, 1, 0)).verdict, kAppend);
  EXPECT_EQ(tracker.Check(Data(1, 1, 1)).verdict, kOutOfOrder);
  EXPECT_EQ(tracker.Check(Data(2, 0, 77)).verdict, kAppend);
}

TEST_F(Tracker, SequencesWrap) {
  Append(Data(1, 0, std::numeric_limits<int32_t>::max() - 1, 3));
  EXPECT_EQ(tracker.Check(Data(1, 0, 1)).verdict, kAppend);
}

TEST_F(Tracker, AResetForgetsProducersButNotOpenTransactions) {
  Append(Data(1, 3, 0));
  Append(Transactional(2, 0, 0));
  Append(Control(kMirrorPidReset));
  EXPECT_EQ(tracker.Check(Data(1, 3, 0)).verdict, kAppend);
  EXPECT_EQ(tracker.Check(Data(1, 0, 0)).verdict, kAppend);
  EXPECT_EQ(tracker.LastStableOffset(end), Offset(1));
}

TEST_F(Tracker, ASnapshotRestoresEverything) {
  Append(Data(2, 0, 0));
  Append(Transactional(1, 4, 0));
  const ProducerTracker restored(tracker.Snapshot());
  EXPECT_EQ(restored.Snapshot(), tracker.Snapshot());
  EXPECT_EQ(restored.LastStableOffset(end), Offset(1));
  EXPECT_EQ(restored.Check(Data(2, 0, 0)).verdict, kDuplicate);
}

TEST_F(Tracker, KeepsOpenTransactionsAndRecentProducersWhenThereAreTooMany) {
  Append(Transactional(0, 0, 0));
  constexpr int64_t kLast = kProducersMax + 10;
  for (int64_t id = 1; id <= kLast; ++id) Append(Data(id, 0, 0));
  EXPECT_LT(tracker.producer_count(), kProducersMax);
  EXPECT_EQ(tracker.OpenTransactions().size(), 1);
  EXPECT_EQ(tracker.Check(Data(1, 0, 0)).verdict, kAppend);
  EXPECT_EQ(tracker.Check(Data(kLast - 100, 0, 0)).verdict, kDuplicate);
}

TEST_F(Tracker, TheStopBatchesLeaveNoTransactionAndNoProducer) {
  Append(Control(kCommit, 5, 2));
  Append(Transactional(5, 2, 0));
  Append(Transactional(4, 1, 0));
  const auto stop = wire::ScanHeaders(
      absl::Cord(EncodeStopBatches(tracker.OpenTransactions(), end, LeaderEpoch(12), 1000)),
      wire::CrcCheck::kVerify);
  ASSERT_EQ(stop.size(), 3);
  EXPECT_EQ(stop[0].producer_epoch, 2);
  EXPECT_EQ(stop[0].coordinator_epoch, 9);
  EXPECT_EQ(stop[1].coordinator_epoch, 0);
  for (const wire::BatchHeader& batch : stop) {
    EXPECT_EQ(batch.base_offset, end);
    EXPECT_EQ(batch.leader_epoch, LeaderEpoch(12));
    EXPECT_EQ(Append(batch).has_value(), !batch.resets_producers());
  }
  EXPECT_EQ(tracker.producer_count(), 0);
  EXPECT_EQ(tracker.LastStableOffset(end), end);
}

// Gives each batch one offset, and cuts the log at `cut`.
int64_t PreservedFrom(std::vector<wire::BatchHeader> log, int64_t cut) {
  ProducerTracker tracker;
  for (int64_t i = 0; i < std::ssize(log); ++i) {
    log[i].base_offset = log[i].last_offset = Offset(i);
    tracker.Apply(log[i]);
  }
  OpenAtCut open(Offset(cut), tracker.OpenTransactions());
  for (int64_t i = cut; i < std::ssize(log); ++i) open.SeeCut(log[i]);
  for (int64_t i = cut - 1; i >= 0 && !open.done(); --i) open.SeeKept(log[i]);
  return open.first_offset().value();
}

TEST(OpenAtCut, AMarkerInTheTailIsPreservedWithAllOfItsData) {
  const std::vector log = {Transactional(1, 0, 0), Control(kCommit, 1, 0), Transactional(1, 0, 1),
                           Data(2, 0, 0),          Transactional(1, 0, 2), Control(kCommit, 1, 0)};
  EXPECT_EQ(PreservedFrom(log, 5), 2);
  EXPECT_EQ(PreservedFrom(log, 3), 2);
  EXPECT_EQ(PreservedFrom(log, 2), 2);
  EXPECT_EQ(PreservedFrom(log, 1), 0);
}

TEST(OpenAtCut, AResetEndsNoTransaction) {
  const std::vector log = {Transactional(1, 0, 0), Control(kMirrorPidReset), Control(kAbort, 1, 0)};
  EXPECT_EQ(PreservedFrom(log, 1), 0);
  EXPECT_EQ(PreservedFrom(log, 2), 0);
}

TEST(OpenAtCut, CountsATransactionThatNeverEnds) {
  EXPECT_EQ(PreservedFrom({Data(2, 0, 0), Transactional(1, 0, 0), Data(2, 0, 1), Data(2, 0, 2)}, 3),
            1);
}

}  // namespace
}  // namespace kmirror::txn
