// Fetch(), with its sessions and channels.
#include <algorithm>

#include "kmirror/testkit/contracts/internal/source_client/source.h"

namespace kmirror::testkit::internal::source_client_checks {
namespace {

TEST_P(SourceClientContract, FetchesSeveralPartitionsFromTheirOffsets) {
  source_->Produce(0, {"a", "b", "c"});
  source_->Produce(1, {"x"});
  FetchResponse response =
      source_->Fetch(source_->Request({source_->From(1, 0), source_->From(0, 1)}));
  EXPECT_EQ(response.checks_divergence, source_->has.checks_divergence);
  EXPECT_EQ(response.session_id, 0);
  ASSERT_EQ(response.partitions.size(), 2);
  std::ranges::sort(response.partitions, {}, &FetchedPartition::partition);
  const FetchedPartition& first = response.partitions[0];
  EXPECT_EQ(first.partition, (TopicPartition{source_->name, 0}));
  EXPECT_EQ(first.error, ErrorCode::kNone);
  EXPECT_EQ(first.log_start, Offset(0));
  EXPECT_EQ(first.high_watermark, Offset(3));
  EXPECT_FALSE(first.diverging_epoch.has_value());
  EXPECT_EQ(ValuesOf(first), (Values{"1:b", "2:c"}));
  EXPECT_EQ(ValuesOf(response.partitions[1]), Values{"0:x"});
}

TEST_P(SourceClientContract, OnlyTheFirstPartitionListedMayExceedTheLimit) {
  source_->Produce(0, {"a"});
  source_->Produce(1, {"x", "y"});
  FetchRequest request = source_->Request({source_->From(1, 0), source_->From(0, 0)});
  request.max_bytes = 1;
  const FetchResponse response = source_->Fetch(request);
  ASSERT_EQ(response.partitions.size(), 2);
  for (const FetchedPartition& fetched : response.partitions) {
    EXPECT_EQ(ValuesOf(fetched), fetched.partition.partition == 1 ? Values{"0:x"} : Values{});
  }
}

TEST_P(SourceClientContract, AnErrorOfOnePartitionCarriesItsCodeAndSparesTheOthers) {
  source_->Produce(0, {"a"});
  FetchResponse response = source_->Fetch(
      source_->Request({source_->From(0, 0), source_->From(1, 50), source_->From(9, 0)}));
  ASSERT_EQ(response.partitions.size(), 3);
  std::ranges::sort(response.partitions, {}, &FetchedPartition::partition);
  EXPECT_EQ(ValuesOf(response.partitions[0]), Values{"0:a"});
  EXPECT_EQ(response.partitions[1].error, ErrorCode::kOffsetOutOfRange);
  EXPECT_EQ(response.partitions[2].error, ErrorCode::kUnknownTopicOrPartition);
}

TEST_P(SourceClientContract, AWaitingFetchDelaysNoOtherCallAndEndsWhenDataComes) {
  source_->Produce(1, {"x"});
  const auto waiting = source_->StartFetch(source_->Request({source_->From(0, 0)}, kLongWait, 1));
  source_->Refresh();
  EXPECT_EQ(Must(source_->LogStarts({source_->Partition(0)})[0]), Offset(0));
  EXPECT_EQ(ValuesOf(source_->FetchOne(source_->From(1, 0))), Values{"0:x"});
  EXPECT_FALSE(waiting.result().has_value());
  source_->Produce(0, {"a"});
  EXPECT_EQ(ValuesOf(Only(Must(source_->Await(waiting)))), Values{"0:a"});
}

TEST_P(SourceClientContract, AFetchThatFindsNothingEndsEmpty) {
  const FetchedPartition fetched =
      Only(source_->Fetch(source_->Request({source_->From(0, 0)}, absl::Milliseconds(50))));
  EXPECT_EQ(fetched.error, ErrorCode::kNone);
  EXPECT_EQ(fetched.high_watermark, Offset(0));
  EXPECT_TRUE(fetched.batches.empty());
}

TEST_P(SourceClientContract, ASessionSendsOnlyNewsAndRefusesAWrongEpoch) {
  source_->Produce(0, {"a"});
  FetchRequest request = source_->Request({source_->From(0, 1), source_->From(1, 0)});
  request.session_epoch = 0;
  const FetchResponse full = source_->Fetch(request);
  EXPECT_EQ(full.partitions.size(), 2);
  ASSERT_EQ(full.session_id != 0, source_->has.fetch_sessions)
      << "SourceFeatures::fetch_sessions must say whether a fetch of epoch 0 opens a session";
  if (!source_->has.fetch_sessions) return;

  source_->Produce(0, {"b"});
  request = source_->Request({});
  request.session_id = full.session_id;
  request.session_epoch = 1;
  EXPECT_EQ(ValuesOf(Only(source_->Fetch(request))), Values{"1:b"});

  source_->Produce(1, {"x"});
  request.session_epoch = 2;
  request.forgotten = {source_->Partition(0)};
  EXPECT_EQ(ValuesOf(Only(source_->Fetch(request))), Values{"0:x"});

  request.forgotten = {};
  EXPECT_EQ(source_->Fetch(request).error, ErrorCode::kInvalidFetchSessionEpoch);
}

TEST_P(SourceClientContract, ClosingAChannelFailsItsFetchAndNoOther) {
  const FetchRequest request = source_->Request({source_->From(0, 0)}, kLongWait);
  const auto closed = source_->StartFetch(request);
  const auto other = source_->StartFetch(source_->Request({source_->From(0, 0)}, kLongWait, 1));
  source_->harness->Invoke([&] { source_->client->CloseChannel(request.channel); });
  EXPECT_FALSE(source_->Await(closed).ok());
  source_->Produce(0, {"a"});
  EXPECT_EQ(ValuesOf(Only(Must(source_->Await(other)))), Values{"0:a"});
  EXPECT_EQ(ValuesOf(Only(source_->Fetch(request))), Values{"0:a"});
}

TEST_P(SourceClientContract, DestroyingTheClientFailsItsCalls) {
  const auto waiting = source_->StartFetch(source_->Request({source_->From(0, 0)}, kLongWait));
  source_->Destroy();
  EXPECT_FALSE(source_->Await(waiting).ok());
}

}  // namespace
}  // namespace kmirror::testkit::internal::source_client_checks
