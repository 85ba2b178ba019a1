// Producer state and the write gate.
#include <cstdint>

#include "kmirror/testkit/contracts/internal/log_store/partition.h"
#include "kmirror/wire/internal/control_batch.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

TEST_P(LogStoreContract, ListsTheTransactionsThatAreOpenAtTheEnd) {
  absl::Cord batches =
      Batches({{.at = 0, .producer = 1, .transactional = true},
               {.at = 1, .producer = 2, .transactional = true},
               {.at = 2, .producer = 3, .producer_epoch = 5, .transactional = true}});
  batches.Append(Control(wire::ControlType::kCommit, 3, 1));
  batches.Append(Control(wire::ControlType::kAbort, 4, 2));
  batches.Append(Batches({{.at = 5, .producer = 1, .sequence = 1, .transactional = true},
                          {.at = 6, .producer = 1, .sequence = 2, .transactional = true},
                          {.at = 7, .producer = 4}}));
  if (!log_->AppendIfAble(log_->can.transactional_batches, batches)) return;
  const Transactions expected = {{ProducerId(3), 5, -1, Offset(2)},
                                 {ProducerId(1), 0, 9, Offset(5)}};
  EXPECT_EQ(log_->OpenTransactions(), expected);
  log_->Settle();
  log_->host->FailOver();
  EXPECT_EQ(log_->OpenTransactions(), expected) << "on another replica";
  log_->host->Crash();
  EXPECT_EQ(log_->OpenTransactions(), expected) << "after a crash";
}

TEST_P(LogStoreContract, ClientsWriteOnlyWhileTheGateIsOpen) {
  EXPECT_FALSE(log_->host->Produce(Encode({})).ok());
  log_->SetWritable(true);
  EXPECT_TRUE(log_->Stores({}));
  log_->SetWritable(false);
  EXPECT_FALSE(log_->host->Produce(Encode({})).ok());
  EXPECT_EQ(log_->range(), Range(0, 1));
}

TEST_P(LogStoreContract, TheGateClosesWithEachNewLeadership) {
  for (const auto change :
       {&LogStoreHarness::Reelect, &LogStoreHarness::FailOver, &LogStoreHarness::Crash}) {
    log_->SetWritable(true);
    EXPECT_TRUE(log_->Stores({}));
    log_->Settle();
    (*log_->host.*change)();
    EXPECT_FALSE(log_->Stores({}));
  }
}

TEST_P(LogStoreContract, AnAppendPassesTheGateOpenOrClosed) {
  log_->SetWritable(true);
  EXPECT_EQ(log_->Append({{.at = 0}}).end, Offset(1));
  log_->SetWritable(false);
  EXPECT_EQ(log_->Append({{.at = 1}}).end, Offset(2));
}

// The leader, another replica and recovery each meet a new producer whose first batch equals a
// mirrored one.
TEST_P(LogStoreContract, AfterAResetNoNewProducerIsTakenForAMirroredOne) {
  const bool by_batch = log_->resets_by_batch();
  const int64_t first = by_batch ? kProducer : log_->host->NewProducerId().value() + 1;
  for (int64_t i = 0; i < 3; ++i) log_->Append({{.at = i, .producer = first + i}});
  if (by_batch) {
    log_->Append(Control(wire::ControlType::kMirrorPidReset, 3));
  } else {
    ASSERT_TRUE(Succeeds(log_->ResetProducers()));
  }
  const auto stores_new_producer = [&](int64_t number) {
    log_->Settle();
    log_->SetWritable(true);
    const bool stored =
        log_->Stores({.producer = by_batch ? first + number : log_->host->NewProducerId().value()});
    log_->Settle();
    return stored;
  };
  EXPECT_TRUE(stores_new_producer(0));
  log_->host->FailOver();
  EXPECT_TRUE(stores_new_producer(1)) << "on another replica";
  log_->host->Crash();
  EXPECT_TRUE(stores_new_producer(2)) << "after a crash";
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
