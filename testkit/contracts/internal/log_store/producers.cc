// Producer state and the write gate.
#include <cstdint>

#include "kmirror/testkit/contracts/internal/log_store/partition.h"
#include "kmirror/wire/internal/control_batch.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

LOG_STORE_CHECK(ListsTheTransactionsThatAreOpenAtTheEnd) {
  absl::Cord batches =
      Batches({{.at = 0, .producer = 1, .transactional = true},
               {.at = 1, .producer = 2, .transactional = true},
               {.at = 2, .producer = 3, .producer_epoch = 5, .transactional = true}});
  batches.Append(Control(wire::ControlType::kCommit, 3, 1));
  batches.Append(Control(wire::ControlType::kAbort, 4, 2));
  batches.Append(Batches({{.at = 5, .producer = 1, .sequence = 1, .transactional = true},
                          {.at = 6, .producer = 1, .sequence = 2, .transactional = true},
                          {.at = 7, .producer = 4}}));
  if (!log.AppendIfAble(log.can.transactional_batches, batches)) return;
  const Transactions expected = {{ProducerId(3), 5, -1, Offset(2)},
                                 {ProducerId(1), 0, 9, Offset(5)}};
  EXPECT_EQ(log.OpenTransactions(), expected);
  log.Settle();
  log.host->FailOver();
  EXPECT_EQ(log.OpenTransactions(), expected) << "on another replica";
  log.host->Crash();
  EXPECT_EQ(log.OpenTransactions(), expected) << "after a crash";
}

LOG_STORE_CHECK(AConsumerGetsOnlyWhatTheAppendedMarkersCommit) {
  absl::Cord batches = Batches({{.at = 0, .count = 2, .producer = 1, .transactional = true},
                                {.at = 2, .producer = 2, .transactional = true},
                                {.at = 3}});
  batches.Append(Control(wire::ControlType::kAbort, 4, 1));
  batches.Append(Control(wire::ControlType::kCommit, 5, 2));
  batches.Append(Batches({{.at = 6, .producer = 3, .transactional = true}, {.at = 7}}));
  if (!log.AppendIfAble(log.can.transactional_batches, batches)) return;
  log.ExpectConsumed({Offset(2), Offset(3)});
  for (const auto change : {&LogStoreHarness::FailOver, &LogStoreHarness::Crash}) {
    log.Settle();
    (*log.host.*change)();
    log.ExpectConsumed({Offset(2), Offset(3)});
  }
  // The abort goes with the tail, so the same transaction can still be committed.
  if (!log.CutIfAble(4)) return;
  log.ExpectConsumed({});
  log.Append(Control(wire::ControlType::kCommit, 4, 1));
  log.Append(Control(wire::ControlType::kAbort, 5, 2));
  log.ExpectConsumed({Offset(0), Offset(1), Offset(3)});
}

LOG_STORE_CHECK(AProducersRetryOfAnAppendedBatchIsADuplicate) {
  log.Append({{.at = 0, .producer = kProducer}});
  for (const int32_t sequence : {0, 1}) {
    log.Settle();
    log.SetWritable(true);
    EXPECT_FALSE(log.Stores({.producer = kProducer, .sequence = 0})) << "it was stored twice";
    EXPECT_TRUE(log.Stores({.producer = kProducer, .sequence = sequence + 1}));
    log.Settle();
    log.host->FailOver();
  }
}

LOG_STORE_CHECK(AStoppedTopicsGateAsksClientsToRetryAndAnOrdinaryTopicHasNone) {
  if (!log.host->AmendCatalog(log.Mirrored(state::DesiredState::kStopped))) return;
  EXPECT_TRUE(Fails(log.Refusal({}), IsRetriable)) << "while the gate is about to open";
  log.MakeOrdinary();
  EXPECT_TRUE(log.Stores({}));
}

LOG_STORE_CHECK(ClientsWriteOnlyWhileTheGateIsOpen) {
  EXPECT_FALSE(log.host->Produce(Encode({})).ok());
  log.SetWritable(true);
  EXPECT_TRUE(log.Stores({}));
  log.SetWritable(false);
  EXPECT_FALSE(log.host->Produce(Encode({})).ok());
  EXPECT_EQ(log.range(), Range(0, 1));
}

LOG_STORE_CHECK(TheGateClosesWithEachNewLeadership) {
  for (const auto change :
       {&LogStoreHarness::Reelect, &LogStoreHarness::FailOver, &LogStoreHarness::Crash}) {
    log.SetWritable(true);
    EXPECT_TRUE(log.Stores({}));
    log.Settle();
    (*log.host.*change)();
    EXPECT_FALSE(log.Stores({}));
  }
}

LOG_STORE_CHECK(AnAppendPassesTheGateOpenOrClosed) {
  log.SetWritable(true);
  EXPECT_EQ(log.Append({{.at = 0}}).end, Offset(1));
  log.SetWritable(false);
  EXPECT_EQ(log.Append({{.at = 1}}).end, Offset(2));
}

// The leader, another replica and recovery each meet a new producer whose first batch equals a
// mirrored one.
LOG_STORE_CHECK(AfterAResetNoNewProducerIsTakenForAMirroredOne) {
  const bool by_batch = log.resets_by_batch();
  const int64_t first = by_batch ? kProducer : log.host->NewProducerId().value() + 1;
  for (int64_t i = 0; i < 3; ++i) log.Append({{.at = i, .producer = first + i}});
  if (by_batch) {
    log.Append(Control(wire::ControlType::kMirrorPidReset, 3));
  } else {
    ASSERT_TRUE(Succeeds(log.ResetProducers()));
  }
  const auto stores_new_producer = [&](int64_t number) {
    log.Settle();
    log.SetWritable(true);
    const bool stored =
        log.Stores({.producer = by_batch ? first + number : log.host->NewProducerId().value()});
    log.Settle();
    return stored;
  };
  EXPECT_TRUE(stores_new_producer(0));
  log.host->FailOver();
  EXPECT_TRUE(stores_new_producer(1)) << "on another replica";
  log.host->Crash();
  EXPECT_TRUE(stores_new_producer(2)) << "after a crash";
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
