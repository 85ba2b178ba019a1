// From a log's batches and records to the evidence for a rollback.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "kmirror/txn/internal/rollback/run_history.h"
#include "kmirror/txn/internal/rollback/transaction_history.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"
#include "tests/txn/rollback/source_model.h"

namespace kmirror::txn {
namespace {

using enum wire::TransactionLogValue::Status;
using model::Versioned;

// The record at offset n is stamped 100 + n.
class TransactionLog : public testing::Test {
 protected:
  absl::Status Append(std::optional<absl::string_view> value) {
    const Offset offset = std::exchange(end_, end_ + 1);
    return history_.Apply(offset, {100 + offset.value(), LeaderEpoch(3)},
                          Versioned(wire::TransactionLogKey{"id"}, 0), value);
  }

  void Append(std::initializer_list<wire::TransactionLogValue::Status> statuses) {
    for (const auto status : statuses) {
      value_.status = status;
      EXPECT_EQ(Append(Versioned(value_, 1)), absl::OkStatus());
    }
  }

  // Such as "since 0, commit 101-102, abort 103-".
  std::string Known() const {
    Evidence evidence;
    history_.AddTo(evidence);
    std::string text = absl::StrCat("since ", evidence.series_since_ms);
    for (const TransactionSeries& series : evidence.series) {
      for (const Transaction& one : series) {
        absl::StrAppend(&text, one.commit ? ", commit " : ", abort ", one.prepared.timestamp_ms,
                        "-", one.completed ? absl::StrCat(one.completed->timestamp_ms) : "");
      }
    }
    return text;
  }

  wire::TransactionLogValue value_ = {.producer_id = ProducerId(7), .topics = {{"t", {0, 2}}}};
  TransactionHistory history_;
  Offset end_ = Offset(0);
};

TEST_F(TransactionLog, PairsEachPrepareWithItsFirstComplete) {
  Append({kOngoing, kPrepareCommit, kCompleteCommit, kCompleteCommit, kOngoing, kPrepareAbort});
  EXPECT_EQ(Append(std::nullopt), absl::OkStatus());
  EXPECT_EQ(Known(), "since 0, commit 101-102, abort 105-");
}

TEST_F(TransactionLog, DropsAPrepareThatItsCoordinatorGaveUp) {
  Append({kPrepareCommit, kPrepareAbort, kCompleteAbort, kPrepareCommit, kOngoing});
  EXPECT_EQ(Known(), "since 0, abort 101-102");
}

TEST_F(TransactionLog, KnowsNothingFromBeforeAGapOrOfWhatWasInFlightThen) {
  Append({kPrepareCommit, kCompleteCommit});
  end_ = Offset(10);
  Append({kOngoing});
  EXPECT_EQ(Known(), "since 110");
  Append({kCompleteCommit, kPrepareCommit});
  EXPECT_EQ(Known(), "since 111, commit 112-");
}

TEST_F(TransactionLog, ForgetsOnlyWhatIsComplete) {
  Append({kPrepareCommit, kCompleteCommit, kPrepareCommit});
  history_.ForgetBefore(200);
  EXPECT_EQ(Known(), "since 200, commit 102-");
}

TEST_F(TransactionLog, NamesWhatItCannotReadAndKnowsNothingFromBefore) {
  Append({kPrepareCommit});
  EXPECT_EQ(Append(std::string{'\0', '\x09'}).message(),
            "TransactionLogValue has version 9, which is unknown");
  EXPECT_EQ(Known(), "since 101");
  EXPECT_EQ(Append("x").message(), "TransactionLogValue has no version");
  EXPECT_TRUE(absl::IsInvalidArgument(Append(Versioned(value_, 0).substr(0, 20))));
}

TEST_F(TransactionLog, BeginsAnewAboveItsLimit) {
  value_.topics = {{"t", std::vector<int32_t>(kTransactionEntriesMax / 2)}};
  Append({kPrepareCommit, kCompleteCommit, kPrepareCommit});
  EXPECT_EQ(Known(), "since 102");
}

// The batch at offset n is stamped 100 + n.
class PartitionLog : public testing::Test {
 protected:
  wire::BatchHeader Next(int64_t producer, uint16_t attributes) {
    const Offset offset = std::exchange(end_, end_ + 1);
    return {.base_offset = offset,
            .last_offset = offset,
            .attributes = attributes,
            .max_timestamp = 100 + offset.value(),
            .producer_id = ProducerId(producer),
            .record_count = 1};
  }

  // Outside a transaction if `producer` is -1.
  wire::BatchHeader Data(int64_t producer) {
    const wire::BatchHeader batch = Next(producer, producer < 0 ? 0 : 0x10);
    EXPECT_EQ(history_.Apply(batch), absl::OkStatus());
    return batch;
  }

  void Control(int64_t producer, wire::ControlType type = wire::ControlType::kCommit) {
    wire::BatchHeader batch = Next(producer, 0x30);
    batch.control_type = type;
    EXPECT_EQ(history_.Apply(batch), absl::OkStatus());
  }

  // A tombstone if `offset` is -1.
  void Store(int64_t producer, int offset) {
    const wire::BatchHeader batch = Data(producer);
    const std::string value = Versioned(wire::OffsetCommitValue{Offset(offset)}, 3);
    EXPECT_EQ(history_.ApplyGroupRecord(
                  batch, batch.base_offset, Versioned(wire::OffsetCommitKey{"job", "t", 0}, 1),
                  offset < 0 ? std::nullopt : std::optional<absl::string_view>(value)),
              absl::OkStatus());
  }

  // Such as "since 0, 7 [0, 2) 5>9 COMMIT".
  std::string Known() const {
    PartitionEvidence partition;
    history_.AddTo(partition);
    std::string text = absl::StrCat("since ", partition.since_ms);
    for (const txn::Run& run : partition.runs) {
      absl::StrAppend(&text, ", ", run.producer_id.value());
      if (!run.data.empty()) {
        absl::StrAppend(&text, " [", run.data.begin.value(), ", ", run.data.end.value(), ")");
      }
      for (const OffsetCommit& commit : run.commits) {
        absl::StrAppend(&text, " ", commit.previous.offset.value(), ">",
                        commit.position.offset.value(), commit.superseded ? " superseded" : "");
      }
      if (run.marker) text += run.marker->commit ? " COMMIT" : " ABORT";
    }
    return text;
  }

  RunHistory history_ = RunHistory(/*since_ms=*/0);
  Offset end_ = Offset(0);
};

TEST_F(PartitionLog, EndsEachProducersRunAtItsMarker) {
  for (const int64_t producer : {7, 8, -1, 7}) Data(producer);
  Control(7);
  Control(7, wire::ControlType::kAbort);
  EXPECT_EQ(Known(), "since 0, 7 [0, 4) COMMIT, 7 ABORT, 8 [1, 2)");
  history_.ForgetBefore(105);
  EXPECT_EQ(Known(), "since 105, 7 ABORT, 8 [1, 2)");
}

TEST_F(PartitionLog, ForgetsTheRunsOfAnotherCluster) {
  Data(7);
  Control(7);
  Control(-1, wire::ControlType::kMirrorPidReset);
  EXPECT_EQ(Known(), "since 102");
}

TEST_F(PartitionLog, TakesAMarkerThatTheCleanerHasEmptiedForTheEndOfItsRun) {
  Data(7);
  EXPECT_EQ(history_.Apply(Next(7, 0x30)), absl::OkStatus());
  EXPECT_EQ(Known(), "since 0");
}

TEST_F(PartitionLog, SavesNothingOfTheGroupsThatItIsToLeaveOut) {
  Store(-1, 5);
  Store(7, 6);
  const RunHistory::Saved saved = history_.Save([](auto&, auto&) { return false; });
  EXPECT_TRUE(saved.groups.empty());
  ASSERT_EQ(saved.runs.size(), 1);
  EXPECT_TRUE(saved.runs[0].commits.empty());
}

TEST_F(PartitionLog, KnowsWhereAGroupStoodBeforeEachTransaction) {
  Store(-1, 5);
  Store(7, 6);
  Control(7, wire::ControlType::kAbort);
  Store(7, 8);
  Control(7);
  Store(7, 9);
  EXPECT_EQ(Known(), "since 0, 7 [1, 2) 5>6 ABORT, 7 [3, 4) 5>8 COMMIT, 7 [5, 6) 8>9");
}

TEST_F(PartitionLog, TakesTheLaterRecordWhicheverMarkerComesFirst) {
  Store(7, 10);
  Store(8, 20);
  Control(8);
  Control(7);
  PartitionEvidence partition;
  history_.AddTo(partition);
  EXPECT_EQ(partition.offsets,
            (GroupOffsets{{{"job", {"t", 0}}, {.offset = Offset(20), .transactional = true}}}));
}

TEST_F(PartitionLog, LetsAResetOrADeletionOverrideEarlierTransactions) {
  Store(7, 6);
  Store(-1, 2);
  Control(7);
  Store(7, 3);
  Control(7);
  EXPECT_EQ(Known(), "since 0, 7 [0, 1) -1>6 superseded COMMIT, 7 [3, 4) 2>3 COMMIT");
  history_.ForgetBefore(103);
  Store(-1, -1);
  Store(7, 1);
  EXPECT_EQ(Known(), "since 103, 7 [3, 4) 2>3 superseded COMMIT, 7 [6, 7) -1>1");
}

TEST_F(PartitionLog, SkipsAGroupsOtherRecordsAndRefusesBrokenOffsets) {
  const wire::BatchHeader batch = Data(-1);
  const auto apply = [&](const std::string& key, absl::string_view value) {
    return history_.ApplyGroupRecord(batch, batch.base_offset, key, value);
  };
  EXPECT_EQ(apply({'\0', '\2'}, "members"), absl::OkStatus());
  EXPECT_TRUE(absl::IsInvalidArgument(apply({'\0', '\1'}, "")));
  EXPECT_EQ(apply(Versioned(wire::OffsetCommitKey(), 1), "").message(),
            "OffsetCommitValue has no version");
}

TEST_F(PartitionLog, ForgetsOldRunsAboveItsLimitButNeverOpenOnes) {
  Control(0);
  for (size_t producer = 0; producer < kRunEntriesMax; ++producer) {
    Data(static_cast<int64_t>(producer));
  }
  EXPECT_TRUE(absl::IsResourceExhausted(history_.Apply(Next(end_.value(), 0x10))));
}

}  // namespace
}  // namespace kmirror::txn
