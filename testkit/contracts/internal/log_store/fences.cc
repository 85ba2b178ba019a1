// The order of calls, and the refusal of a wrong leadership or log end.
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/testkit/contracts/internal/log_store/partition.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

TEST_P(LogStoreContract, CallsInFlightTakeEffectInOrder) {
  std::vector<Data> batches;
  std::vector<Answer<AppendResult>> appends;
  for (int64_t at = 0; at < 20; ++at) {
    // A large append is followed by a small one, which might overtake it.
    batches.push_back({.at = at, .value = std::string(at % 2 == 0 ? 100'000 : 1, 'x')});
    appends.push_back(log_->StartAppend(at, Encode(batches.back())));
  }
  EXPECT_EQ(log_->end(), Offset(20));
  Offset end(0);
  for (const auto& append : appends) EXPECT_EQ(Must(log_->Await(append)).end, end = end + 1);
  EXPECT_EQ(log_->Contents(), log_->List(batches));
}

TEST_P(LogStoreContract, AnAppendBehindARefusedOneIsRefusedToo) {
  log_->Append({{.at = 0}});
  const auto first = log_->StartAppend(2, Encode({.at = 2}));
  const auto second = log_->StartAppend(3, Encode({.at = 3}));
  EXPECT_TRUE(Fails(log_->Await(first), IsConflict));
  EXPECT_TRUE(Fails(log_->Await(second), IsConflict));
  EXPECT_EQ(log_->end(), Offset(1));
}

TEST_P(LogStoreContract, AnUnexpectedEndIsAConflict) {
  log_->Append(ThreeBatches());
  for (const Offset wrong : {Offset(5), Offset(7)}) {
    EXPECT_TRUE(
        Fails(log_->TryAppend(wrong, Encode({.at = wrong.value(), .epoch = 2})), IsConflict));
    EXPECT_TRUE(Fails(log_->Restart(wrong, 100), IsConflict));
    if (log_->can.cuts_tails) {
      EXPECT_TRUE(Fails(log_->TryCut(wrong, Offset(2), std::nullopt), IsConflict));
    }
  }
  EXPECT_EQ(log_->Contents(), log_->List(ThreeBatches()));
}

TEST_P(LogStoreContract, FencesAnEarlierLeadership) {
  log_->Append(ThreeBatches());
  log_->Settle();
  const Leadership earlier = log_->host->leadership();
  log_->host->Reelect();
  log_->ExpectFenced(log_->store(), earlier);
}

TEST_P(LogStoreContract, FencesALeaderThatWasReplaced) {
  log_->Append(ThreeBatches());
  log_->Settle();
  LogStore& replaced = log_->store();
  const Leadership earlier = log_->host->leadership();
  log_->host->FailOver();
  log_->ExpectFenced(replaced, earlier);
}

TEST_P(LogStoreContract, FencesALeadershipThatItNeverGave) {
  log_->Append(ThreeBatches());
  log_->Settle();
  const Leadership now = log_->host->leadership();
  const TopicPartition other{now.partition.topic, now.partition.partition + 1000};
  log_->ExpectFenced(log_->store(), {now.partition, now.topic_id, now.epoch + 1});
  log_->ExpectFenced(log_->store(), {now.partition, TopicId::FromRandomBits(12, 79), now.epoch});
  log_->ExpectFenced(log_->store(), {other, now.topic_id, now.epoch});
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
