// Log start offsets and leader epochs.
#include <optional>
#include <utility>

#include "kmirror/testkit/contracts/internal/source_client/source.h"

namespace kmirror::testkit::internal::source_client_checks {
namespace {

TEST_P(SourceClientContract, GivesEachLogsStart) {
  source_->Produce(0, {"a", "b", "c"});
  source_->harness->DeleteRecords({source_->name, 0}, Offset(2));
  const auto starts =
      source_->LogStarts({source_->Partition(1), source_->Partition(9), source_->Partition(0)});
  EXPECT_EQ(Must(starts[0]), Offset(0));
  EXPECT_EQ(ErrorCodeOf(starts[1].status()), ErrorCode::kUnknownTopicOrPartition);
  EXPECT_EQ(Must(starts[2]), Offset(2));
  EXPECT_EQ(source_->FetchOne(source_->From(0, 1)).error, ErrorCode::kOffsetOutOfRange);
  EXPECT_EQ(source_->FetchOne(source_->From(0, 2)).log_start, Offset(2));
}

TEST_P(SourceClientContract, AnEpochThatTheSourceDoesNotKnowIsNoError) {
  source_->Produce(0, {"a"});
  source_->Produce(1, {"x"});
  const LeaderEpoch epoch = source_->EpochAt(0);
  const auto ends = source_->EndOffsets({{source_->Partition(1), epoch + 100},
                                         {source_->Partition(9), epoch},
                                         {source_->Partition(0), epoch}});
  EXPECT_FALSE(Must(ends[0]).known());
  EXPECT_EQ(ErrorCodeOf(ends[1].status()), ErrorCode::kUnknownTopicOrPartition);
  EXPECT_EQ(Must(ends[2]), (EpochEnd{epoch, Offset(1)}));
}

// These share one test because a real broker is slow to restart.
TEST_P(SourceClientContract, ALeadersRestartShowsInTheConnectionTheEpochsAndTheFences) {
  source_->Produce(0, {"a", "b"});
  const LeaderEpoch old_epoch = source_->EpochAt(0);
  source_->harness->RestartLeader({source_->name, 0});
  source_->Produce(0, {"c"});
  source_->Refresh();
  EXPECT_TRUE(Fails(source_->Await(source_->StartFetch(source_->Request({source_->From(0, 0)}))),
                    IsRetriable))
      << "the first fetch after a lost connection must fail";
  const LeaderEpoch new_epoch = source_->EpochAt(2);
  ASSERT_GT(new_epoch, old_epoch);

  const EpochEnd old_end{old_epoch, Offset(2)};
  EXPECT_EQ(Must(source_->EndOffsets({{source_->Partition(0), old_epoch}})[0]), old_end);
  PartitionFetch diverged = source_->From(0, 3);
  diverged.last_fetched_epoch = old_epoch;
  EXPECT_EQ(source_->FetchOne(diverged).diverging_epoch,
            source_->has.checks_divergence ? std::optional(old_end) : std::nullopt);

  for (const auto& [epoch, error] : {std::pair{old_epoch, ErrorCode::kFencedLeaderEpoch},
                                     {new_epoch + 100, ErrorCode::kUnknownLeaderEpoch},
                                     {kNoEpoch, ErrorCode::kNone}}) {
    PartitionFetch from = source_->From(0, 0);
    from.source.current_epoch = epoch;
    EXPECT_EQ(source_->FetchOne(from).error, error);
    EXPECT_EQ(ErrorCodeOf(source_->EndOffsets({{from.source, old_epoch}})[0].status()), error);
    EXPECT_EQ(ErrorCodeOf(source_->LogStarts({from.source})[0].status()), error);
  }
}

}  // namespace
}  // namespace kmirror::testkit::internal::source_client_checks
