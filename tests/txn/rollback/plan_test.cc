// The rules of a rollback, one small history each.
#include "kmirror/txn/internal/rollback/plan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>

namespace kmirror::txn {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::Pair;

constexpr int64_t kRollbackMaxMs = 60'000;
constexpr int64_t kNow = 1'000'000;
constexpr int64_t kSince = kNow - 2 * kRollbackMaxMs;
constexpr ProducerId kFirst(1);
constexpr ProducerId kSecond(2);

const TopicPartition kDebits = {"debits", 0};
const TopicPartition kCredits = {"credits", 0};
const TopicPartition kGroups = {"__consumer_offsets", 7};

Committed At(int offset) { return {.offset = Offset(offset), .transactional = true}; }

// Builds evidence in the order of the source's logs. Each record and marker takes one offset.
class Rollback : public testing::Test {
 protected:
  Rollback() {
    evidence_.series.resize(3);
    evidence_.series_since_ms = kSince;
    for (const TopicPartition& id : {kDebits, kCredits, kGroups}) {
      evidence_.partitions.push_back({id, Offset(0), kSince, kNow});
    }
  }

  PartitionEvidence& Copy(const TopicPartition& id) {
    return *std::ranges::find(evidence_.partitions, id, &PartitionEvidence::id);
  }

  Offset Append(const TopicPartition& id) { return std::exchange(Copy(id).end, Copy(id).end + 1); }

  void Write(ProducerId producer, const TopicPartition& id) {
    const Offset offset = Append(id);
    OffsetRange& data = open_[{producer, id}].data;
    data = {data.empty() ? offset : data.begin, offset + 1};
  }

  void CommitOffset(ProducerId producer, const TopicPartition& input, int previous, int offset) {
    Write(producer, kGroups);
    open_[{producer, kGroups}].commits.push_back(
        {"job", input, At(offset), At(previous), Copy(kGroups).end - 1});
    Copy(kGroups).offsets[{"job", input}] = At(offset);
  }

  // The coordinator's side of a commit, which takes it 4 ms.
  void Prepare(ProducerId producer, int64_t time_ms, std::vector<TopicPartition> partitions) {
    evidence_.series[producer.value()].push_back({.producer_id = producer,
                                                  .producer_epoch = 0,
                                                  .commit = true,
                                                  .partitions = std::move(partitions),
                                                  .prepared = {time_ms, LeaderEpoch(0)},
                                                  .completed = Stamp{time_ms + 4, LeaderEpoch(0)}});
  }

  void Mark(ProducerId producer, const TopicPartition& id, int64_t time_ms) {
    txn::Run& run = Copy(id).runs.emplace_back(std::move(open_[{producer, id}]));
    open_.erase({producer, id});
    run.producer_id = producer;
    run.marker = {Append(id), /*commit=*/true, /*producer_epoch=*/0, time_ms, LeaderEpoch(0)};
  }

  // A transaction that lists `partitions`, and of which the copy has the part in `copied`.
  void Transact(ProducerId producer, int64_t time_ms, const std::vector<TopicPartition>& partitions,
                const std::vector<TopicPartition>& copied) {
    Prepare(producer, time_ms, partitions);
    for (const TopicPartition& id : copied) {
      Write(producer, id);
      Mark(producer, id, time_ms + 2 + (id == kCredits ? credits_ahead_ms_ : 0));
    }
  }

  void Transfer(int64_t time_ms, const std::vector<TopicPartition>& copied = {kDebits, kCredits}) {
    Transact(kFirst, time_ms, {kDebits, kCredits}, copied);
  }

  RollbackPlan Plan() {
    for (auto& [key, run] : std::exchange(open_, {})) {
      run.producer_id = key.first;
      Copy(key.second).runs.push_back(run);
    }
    return PlanRollback(evidence_, kRollbackMaxMs);
  }

  Evidence evidence_;
  std::map<std::pair<ProducerId, TopicPartition>, txn::Run> open_;
  int64_t credits_ahead_ms_ = 0;
};

auto TruncatedAt(const TopicPartition& id, int end, std::set<ProducerId> commit = {}) {
  return Pair(id, Truncation{Offset(end), std::move(commit)});
}

auto Behind(const TopicPartition& id) { return Pair(id, Shortfall::kBehind); }

auto DroppedFor(Dropped::Cause cause, const TopicPartition& partition = {}) {
  return AllOf(Field(&Dropped::cause, cause), Field(&Dropped::partition, partition));
}

TEST_F(Rollback, KeepsWhatArrivedWhole) {
  Transfer(kNow - 200);
  Transact(kFirst, kNow - 100, {kDebits, {"not-in-this-stop", 0}}, {kDebits});
  Write(kFirst, kDebits);
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.truncations, IsEmpty());
  EXPECT_THAT(plan.dropped, IsEmpty());
  EXPECT_THAT(plan.shortfalls, IsEmpty());
  EXPECT_THAT(plan.doubts, IsEmpty());
}

TEST_F(Rollback, TakesBackADebitWithoutItsCreditAndWhatItsProducerCommittedLater) {
  Transfer(kNow - 300);
  Transfer(kNow - 200, {kDebits});
  Transact(kFirst, kNow - 100, {kGroups}, {kGroups});
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.truncations, ElementsAre(TruncatedAt(kDebits, 3)));
  EXPECT_THAT(plan.dropped, ElementsAre(DroppedFor(Dropped::Cause::kMarkerMissing, kCredits),
                                        DroppedFor(Dropped::Cause::kEarlierDropped)));
}

TEST_F(Rollback, TakesBackEverywhereWhatATruncationTakesPartOf) {
  Transact(kSecond, kNow - 200, {kDebits, kGroups}, {kDebits});
  Transfer(kNow - 100);
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.truncations, ElementsAre(TruncatedAt(kCredits, 1), TruncatedAt(kDebits, 1)));
  EXPECT_THAT(plan.dropped, ElementsAre(DroppedFor(Dropped::Cause::kMarkerMissing, kGroups),
                                        DroppedFor(Dropped::Cause::kRecordsTruncated, kDebits)));
}

TEST_F(Rollback, CommitsAgainWhatLosesOnlyItsMarker) {
  Write(kSecond, kDebits);
  Transfer(kNow - 200, {kDebits});
  Prepare(kSecond, kNow - 100, {kDebits});
  Mark(kSecond, kDebits, kNow - 98);
  EXPECT_THAT(Plan().truncations, ElementsAre(TruncatedAt(kDebits, 2, {kSecond})));
}

TEST_F(Rollback, TakesBackOutputWhoseInputIsStillOpenAndPutsItsGroupBack) {
  Write(kFirst, kDebits);
  CommitOffset(kSecond, kDebits, /*previous=*/0, /*offset=*/1);
  Transact(kSecond, kNow - 100, {kCredits, kGroups}, {kCredits, kGroups});
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.truncations, ElementsAre(TruncatedAt(kCredits, 1)));
  EXPECT_THAT(plan.dropped, ElementsAre(DroppedFor(Dropped::Cause::kInputDropped, kDebits)));
  EXPECT_THAT(plan.offsets, ElementsAre(Pair(Pair("job", kDebits), At(0))));
}

TEST_F(Rollback, LeavesAGroupAtItsLastCommitThatIsKept) {
  Append(kDebits);
  for (const int offset : {1, 2}) {
    CommitOffset(kFirst, kDebits, offset - 1, offset);
    Transact(kFirst, kNow - 10 + int64_t{5} * offset, {kGroups}, {kGroups});
  }
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.offsets, ElementsAre(Pair(Pair("job", kDebits), At(1))));
  EXPECT_THAT(plan.truncations, IsEmpty());
}

TEST_F(Rollback, GivesTheOffsetOfAGroupWhoseDroppedCommitWasNotCopied) {
  Copy(kDebits).end = Offset(10);
  Copy(kGroups).offsets[{"job", kDebits}] = At(10);
  Transact(kFirst, kNow, {kCredits, kGroups}, {kCredits});
  EXPECT_THAT(Plan().offsets, ElementsAre(Pair(Pair("job", kDebits), At(10))));
}

TEST_F(Rollback, LetsAPlainCommitMoveAGroupBackButNotPastOutputThatIsTakenBack) {
  CommitOffset(kFirst, kDebits, /*previous=*/5, /*offset=*/10);
  open_.begin()->second.commits.back().superseded = true;
  Transact(kFirst, kNow, {kCredits, kGroups}, {kGroups});
  for (const auto& [plain, expected] : {std::pair(11, 5), std::pair(2, 2)}) {
    Copy(kGroups).offsets.begin()->second = {Offset(plain)};
    EXPECT_THAT(Plan().offsets, ElementsAre(Pair(Pair("job", kDebits), At(expected))));
  }
}

TEST_F(Rollback, TakesBackACommitThatTheTransactionLogDoesNotShowYet) {
  Transfer(kNow - 200);
  Write(kFirst, kDebits);
  Mark(kFirst, kDebits, kNow);
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.truncations, ElementsAre(TruncatedAt(kDebits, 3)));
  EXPECT_THAT(plan.dropped, ElementsAre(DroppedFor(Dropped::Cause::kUnknown, kDebits)));
}

TEST_F(Rollback, NamesWhatTheTransactionLogMayHaveLostToCompaction) {
  evidence_.series_since_ms = kNow - 45'000;
  Write(kFirst, kDebits);
  Mark(kFirst, kDebits, kNow - 50'000);
  Transact(kFirst, kNow - 100, {kDebits}, {});
  Copy(kCredits).complete_ms = kNow - 50'000;
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.doubts, ElementsAre(Doubt{kFirst, kDebits, Doubt::Cause::kUnknownCommit}));
  EXPECT_THAT(plan.shortfalls, ElementsAre(Pair(kCredits, Shortfall::kHistoryTooShort)));
}

TEST_F(Rollback, NamesAPartitionThatMayHaveForgottenOrCompactedWhatIsTakenBack) {
  Transact(kFirst, kNow - 40'000, {kDebits, kCredits, kGroups}, {kDebits});
  Copy(kCredits).since_ms = kNow - 10'000;
  Copy(kDebits).relies_on = Offset(1);
  Copy(kGroups).complete_ms = kNow - 45'000;
  EXPECT_THAT(Plan().shortfalls, ElementsAre(Pair(kCredits, Shortfall::kHistoryTooShort),
                                             Pair(kDebits, Shortfall::kCompacted)));
}

TEST_F(Rollback, NamesNoPartitionWhoseRunsAreAllKnown) {
  Transfer(kNow, {kDebits});
  Copy(kCredits).since_ms = kNow - 10'000;
  Copy(kCredits).all_runs = true;
  EXPECT_THAT(Plan().shortfalls, IsEmpty());
}

TEST_F(Rollback, GoesBackForAPartitionThatHasLongBeenStuckIfItLacksNothingOld) {
  Copy(kCredits).complete_ms = kNow - kRollbackMaxMs - 10'000;
  Transfer(kNow - 100, {kDebits});
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.truncations, ElementsAre(TruncatedAt(kDebits, 1)));
  EXPECT_THAT(plan.shortfalls, IsEmpty());
}

TEST_F(Rollback, TruncatesNoRecordsOfLongAgoForTheLastTransaction) {
  Transfer(kNow - kRollbackMaxMs - 100, {kDebits});
  evidence_.heard_ms = kNow;
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.truncations, IsEmpty());
  EXPECT_THAT(plan.shortfalls, ElementsAre(Behind(kCredits)));
}

TEST_F(Rollback, NamesAnInputThatNoLongerHasWhatMustBeReadAgain) {
  Copy(kDebits).start = Copy(kDebits).end = Offset(8);
  CommitOffset(kFirst, kDebits, /*previous=*/5, /*offset=*/8);
  Transact(kFirst, kNow, {kCredits, kGroups}, {kGroups});
  EXPECT_THAT(Plan().shortfalls, ElementsAre(Pair(kDebits, Shortfall::kInputDeleted)));
}

TEST_F(Rollback, GivesNoOffsetFromALogThatIsFarBehind) {
  Copy(kGroups).offsets[{"job", kDebits}] = At(0);
  Copy(kGroups).complete_ms = kNow - 2 * kRollbackMaxMs;
  Transfer(kNow);
  EXPECT_THAT(Plan().offsets, IsEmpty());
}

TEST_F(Rollback, NamesAPartitionThatHasRefusedAMarkerForLong) {
  Write(kFirst, kCredits);
  Transfer(kSince + 100, {kDebits});
  evidence_.series[1].back().completed.reset();
  Transact(kSecond, kNow, {kDebits}, {kDebits});
  EXPECT_THAT(Plan().shortfalls, testing::Contains(Behind(kCredits)));
}

TEST_F(Rollback, DoesNotTakeARepeatedMarkerForTheNextTransactions) {
  Transfer(kNow - 200);
  Mark(kFirst, kCredits, kNow - 98);
  Transfer(kNow - 100, {kDebits});
  EXPECT_THAT(Plan().truncations, ElementsAre(TruncatedAt(kDebits, 3)));
}

TEST_F(Rollback, DoesNotTakeAnOldRepeatedMarkerForTheNextIfThePartitionMayBeStuckSince) {
  constexpr int64_t kThen = kSince + kRollbackMaxMs / 2 - 1000;
  Transfer(kThen);
  Mark(kFirst, kCredits, kThen + 102);
  Transfer(kThen + 100, {kDebits});
  Transfer(kNow, {kDebits});
  Copy(kCredits).complete_ms = kThen + 2000;
  EXPECT_THAT(Plan().shortfalls, testing::Contains(Behind(kCredits)));
}

TEST_F(Rollback, NamesAPartitionThatIsTooFarBehindAndTakesNothingBackForIt) {
  Transfer(kNow - kRollbackMaxMs - 100, {kDebits});
  Transfer(kNow, {kDebits});
  Copy(kGroups).complete_ms = kNow - kRollbackMaxMs;
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.truncations, IsEmpty());
  EXPECT_THAT(plan.shortfalls, ElementsAre(Behind(kGroups), Behind(kCredits)));
}

TEST_F(Rollback, NamesAnInputThatLacksWhatWasReadLongAgo) {
  CommitOffset(kFirst, kDebits, /*previous=*/0, /*offset=*/1);
  Transact(kFirst, kNow - kRollbackMaxMs - 100, {kGroups}, {kGroups});
  Transact(kFirst, kNow, {kCredits}, {kCredits});
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.dropped, IsEmpty());
  EXPECT_THAT(plan.shortfalls, ElementsAre(Behind(kDebits)));
}

TEST_F(Rollback, NamesAProducerWhoseCommitLooksOldAndIsTruncated) {
  Transfer(kNow, {kDebits});
  Write(kSecond, kDebits);
  Mark(kSecond, kDebits, kSince);
  EXPECT_THAT(Plan().doubts, ElementsAre(Doubt{kSecond, kDebits, Doubt::Cause::kUnknownCommit}));
}

TEST_F(Rollback, NamesAProducerWhoseUnknownCommitIsTooOldToTakeBack) {
  Write(kSecond, kDebits);
  Mark(kSecond, kDebits, kNow - kRollbackMaxMs - 100);
  Transfer(kNow);
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.truncations, IsEmpty());
  EXPECT_THAT(plan.doubts, ElementsAre(Doubt{kSecond, kDebits, Doubt::Cause::kUnknownCommit}));
}

// By the nearest time, the last credit that was copied would be taken for the last transfer's.
TEST_F(Rollback, CountsRightWithAClockThatIsOneCommitIntervalAhead) {
  credits_ahead_ms_ = 1000;
  int count = 0;
  for (int64_t time_ms = kSince; time_ms < kNow; time_ms += 1000 + count * count % 101, ++count) {
    Transfer(time_ms);
  }
  Transfer(kNow + 1000, {kDebits});
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.truncations, ElementsAre(TruncatedAt(kDebits, 2 * count + 1)));
  EXPECT_THAT(plan.doubts, IsEmpty());
}

TEST_F(Rollback, SaysHowFarItTrustedTheClocksWhenCommitsAreTooEvenToTellApart) {
  for (int64_t time_ms = kSince; time_ms < kNow; time_ms += 1000) Transfer(time_ms);
  Transfer(kNow, {kDebits});
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.truncations, ElementsAre(TruncatedAt(kDebits, 241)));
  EXPECT_THAT(plan.doubts, ElementsAre(Doubt{kFirst, kDebits, Doubt::Cause::kClocksAssumed, 937}));
}

TEST_F(Rollback, NamesAProducerWhoseMarkersDoNotFitAfterAClockWasSet) {
  Transfer(kNow - 200);
  credits_ahead_ms_ = 50;
  Transfer(kNow - 100);
  EXPECT_THAT(Plan().doubts, ElementsAre(Doubt{kFirst, kCredits, Doubt::Cause::kMarkersDoNotFit}));
}

TEST_F(Rollback, FollowsAClockThatIsSlewed) {
  Transfer(kNow - 50'000);
  credits_ahead_ms_ = 25;
  Transfer(kNow);
  EXPECT_THAT(Plan().doubts, IsEmpty());
}

TEST_F(Rollback, NeedsNoClockUnderTransactionVersion2) {
  for (int16_t epoch = 1; epoch <= 2; ++epoch) {
    credits_ahead_ms_ = int64_t{5000} * epoch;
    Transfer(kNow + epoch);
    evidence_.series[1].back().own_epoch = true;
    evidence_.series[1].back().producer_epoch = epoch;
    for (const auto& id : {kDebits, kCredits}) Copy(id).runs.back().marker->producer_epoch = epoch;
  }
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.dropped, IsEmpty());
  EXPECT_THAT(plan.doubts, IsEmpty());
}

TEST_F(Rollback, IsNotSilentAboutTimestampsThatMakeNoSense) {
  Prepare(kFirst, std::numeric_limits<int64_t>::min(), {kDebits});
  Copy(kDebits).since_ms = std::numeric_limits<int64_t>::min();
  Write(kFirst, kDebits);
  Mark(kFirst, kDebits, std::numeric_limits<int64_t>::max());
  EXPECT_THAT(Plan().shortfalls, ElementsAre(Behind(kGroups)));
}

TEST_F(Rollback, SetsAGroupWhosePlainCommitFollowedAKeptTransaction) {
  CommitOffset(kFirst, kCredits, -1, 0);
  Transact(kFirst, kNow - 100, {kDebits, kGroups}, {kDebits, kGroups});
  Copy(kGroups).offsets[{"job", kCredits}].transactional = false;
  EXPECT_TRUE(Plan().offsets.at({"job", kCredits}).transactional);
}

// The source purged `credits` of all that had been committed 15 s ago, before it was copied.
class RollbackAfterAPurge : public Rollback {
 protected:
  RollbackAfterAPurge() {
    Transact(kSecond, kNow - 16'000, {kDebits, kCredits}, {kDebits});
    Transfer(kNow - 15'100, {kDebits});
    PartitionEvidence& credits = Copy(kCredits);
    credits.start = credits.end = Offset(50);
    credits.since_ms = kNow - 14'998;
    credits.all_runs = credits.lost_head = true;
    Copy(kGroups).offsets[{"job", kCredits}] = At(50);
  }
};

TEST_F(RollbackAfterAPurge, KeepsWhatWasPurgedAndSaysHowFarItTrustsTheClocks) {
  for (const int age_ms : {15'000, 9'000, 100}) Transfer(kNow - age_ms);
  const RollbackPlan plan = Plan();
  EXPECT_THAT(plan.dropped, IsEmpty());
  EXPECT_THAT(plan.shortfalls, IsEmpty());
  EXPECT_THAT(plan.doubts,
              testing::Contains(Doubt{kSecond, kCredits, Doubt::Cause::kClocksAssumed, 15'000}));
}

TEST_F(RollbackAfterAPurge, NamesThePartitionIfAPurgedCommitMustBeTakenBack) {
  evidence_.series[kSecond.value()].back().partitions.push_back(kGroups);
  Copy(kGroups).complete_ms = kNow - 17'000;
  for (const int age_ms : {15'000, 9'000, 100}) Transfer(kNow - age_ms);
  EXPECT_THAT(Plan().shortfalls, ElementsAre(Pair(kCredits, Shortfall::kRecordsLost)));
}

}  // namespace
}  // namespace kmirror::txn
