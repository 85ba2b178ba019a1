// The order of calls, and the refusal of a wrong leadership or log end.
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/testkit/contracts/internal/log_store/partition.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

LOG_STORE_CHECK(CallsInFlightTakeEffectInOrder) {
  std::vector<Data> batches;
  std::vector<Answer<AppendResult>> appends;
  for (int64_t at = 0; at < 20; ++at) {
    // A large append is followed by a small one, which might overtake it.
    batches.push_back({.at = at, .value = std::string(at % 2 == 0 ? 100'000 : 1, 'x')});
    appends.push_back(log.StartAppend(at, Encode(batches.back())));
  }
  EXPECT_EQ(log.end(), Offset(20));
  Offset end(0);
  for (const auto& append : appends) EXPECT_EQ(Must(log.Await(append)).end, end = end + 1);
  EXPECT_EQ(log.Contents(), log.List(batches));
}

LOG_STORE_CHECK(AnAppendBehindARefusedOneIsRefusedToo) {
  log.Append({{.at = 0}});
  const auto first = log.StartAppend(2, Encode({.at = 2}));
  const auto second = log.StartAppend(3, Encode({.at = 3}));
  EXPECT_TRUE(Fails(log.Await(first), IsConflict));
  EXPECT_TRUE(Fails(log.Await(second), IsConflict));
  EXPECT_EQ(log.end(), Offset(1));
}

LOG_STORE_CHECK(AnUnexpectedEndIsAConflict) {
  log.Append(ThreeBatches());
  for (const Offset wrong : {Offset(5), Offset(7)}) {
    EXPECT_TRUE(Fails(log.TryAppend(wrong, Encode({.at = wrong.value(), .epoch = 2})), IsConflict));
    EXPECT_TRUE(Fails(log.Restart(wrong, 100), IsConflict));
    if (log.can.cuts_tails) {
      EXPECT_TRUE(Fails(log.TryCut(wrong, Offset(2), std::nullopt), IsConflict));
    }
  }
  EXPECT_EQ(log.Contents(), log.List(ThreeBatches()));
}

LOG_STORE_CHECK(FencesAnEarlierLeadership) {
  log.Append(ThreeBatches());
  log.Settle();
  const Leadership earlier = log.host->leadership();
  log.host->Reelect();
  log.ExpectFenced(log.store(), earlier);
}

LOG_STORE_CHECK(FencesALeaderThatWasReplaced) {
  log.Append(ThreeBatches());
  log.Settle();
  LogStore& replaced = log.store();
  const Leadership earlier = log.host->leadership();
  log.host->FailOver();
  log.ExpectFenced(replaced, earlier);
}

LOG_STORE_CHECK(FencesALeadershipThatItNeverGave) {
  log.Append(ThreeBatches());
  log.Settle();
  const Leadership now = log.host->leadership();
  const TopicPartition other{now.partition.topic, now.partition.partition + 1000};
  log.ExpectFenced(log.store(), {now.partition, now.topic_id, now.epoch + 1});
  log.ExpectFenced(log.store(), {now.partition, TopicId::FromRandomBits(12, 79), now.epoch});
  log.ExpectFenced(log.store(), {other, now.topic_id, now.epoch});
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
