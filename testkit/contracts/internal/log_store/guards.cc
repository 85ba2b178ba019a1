// AwaitGuard(), SetAckLimit(), and the writes that a guard refuses or holds.
#include <cstdint>
#include <vector>

#include "kmirror/testkit/contracts/internal/log_store/partition.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

using Producers = std::vector<ProducerId>;

Producers AwaitGuard(Partition& log) {
  const Leadership now = log.host->leadership();
  return Must(
      log.Call<Producers>([&](auto done) { log.store().AwaitGuard(now, std::move(done)); }));
}

// An engine gives only the end of a batch that is in the log.
void SetAckLimit(Partition& log, Offset limit, bool refuses = false) {
  const AckLimitRequest request{log.host->leadership(), limit, refuses};
  EXPECT_TRUE(Succeeds(
      log.Call<void>([&](auto done) { log.store().SetAckLimit(request, std::move(done)); })));
}

// Makes the topic an ordinary one that has the guard. False if that cannot be checked here.
bool GuardIfAble(Partition& log, state::Guard guard) {
  if (!log.can.guards_writes || !log.MakeOrdinary()) return false;
  guard.topic = log.host->leadership().partition.topic;
  guard.topic_id = log.host->leadership().topic_id;
  guard.cluster_id = "other";
  guard.mirror = "theirs";
  log.host->AmendCatalog({.guards = {guard}});
  AwaitGuard(log);
  return true;
}

bool CloseIfAble(Partition& log) { return GuardIfAble(log, {.fence = ClaimId(1)}); }
bool HoldIfAble(Partition& log) { return GuardIfAble(log, {.hold = ClaimId(1), .token = 1}); }

// With the calls that an engine makes when a guard ends.
void EndGuard(Partition& log, state::CatalogChange change = {}) {
  change.removed_guards = {log.host->leadership().partition.topic};
  log.host->AmendCatalog(change);
  SetAckLimit(log, kNoOffset);
  AwaitGuard(log);
}

// Every replica has the log, so only the guard can keep the answer back.
void ExpectWaiting(Partition& log, const Answer<void>& write) {
  log.Settle();
  log.host->Run(absl::Milliseconds(100));
  EXPECT_FALSE(write.result().has_value())
      << "a write beyond the ack limit was answered: " << write.result().value();
}

Answer<void> StartHeldWrite(Partition& log, int count) {
  const Offset before = log.end();
  Answer<void> write = log.StartProduce({.count = count});
  EXPECT_TRUE(log.Eventually([&] { return log.end() > before || write.result().has_value(); }));
  ExpectWaiting(log, write);
  return write;
}

LOG_STORE_CHECK(AClosedTopicAsksProducersToRetryUntilItsGuardEnds) {
  if (!CloseIfAble(log)) return;
  EXPECT_TRUE(Fails(log.Refusal({}), IsRetriable));
  for (const auto change : {&LogStoreHarness::FailOver, &LogStoreHarness::Crash}) {
    log.Settle();
    (*log.host.*change)();
    EXPECT_TRUE(Fails(log.Refusal({}), IsRetriable)) << "under a new leadership";
  }
  EndGuard(log);
  EXPECT_TRUE(log.Stores({}));
}

LOG_STORE_CHECK(AClosedTopicNamesEachTransactionalProducerThatItRefusedOnce) {
  if (!CloseIfAble(log)) return;
  EXPECT_TRUE(Fails(log.Refusal({.producer = kProducer + 1}), IsRetriable));
  const Data transactional{.producer = kProducer, .transactional = true};
  log.Refusal(transactional).IgnoreError();
  const Producers named = AwaitGuard(log);
  EXPECT_EQ(AwaitGuard(log), Producers{});
  EndGuard(log);
  // A host need not name one that it would have refused anyway.
  if (log.Stores(transactional) || !named.empty()) {
    EXPECT_EQ(named, Producers{ProducerId(kProducer)});
  }
}

LOG_STORE_CHECK(AWriteIsAcknowledgedOnlyOnceItEndsAtOrBelowTheLimit) {
  if (!HoldIfAble(log)) return;
  const Answer<void> first = StartHeldWrite(log, 2);
  const Answer<void> second = StartHeldWrite(log, 1);
  SetAckLimit(log, Offset(0));
  ExpectWaiting(log, first);
  SetAckLimit(log, Offset(2));
  EXPECT_TRUE(Succeeds(log.Await(first)));
  ExpectWaiting(log, second);
  EndGuard(log);
  EXPECT_TRUE(Succeeds(log.Await(second))) << "once the guard has ended";
}

LOG_STORE_CHECK(ASilentMirrorRefusesWritesUntilTheNextLimitOrLeadership) {
  if (!HoldIfAble(log)) return;
  for (const bool reelects : {false, true}) {
    SetAckLimit(log, log.end(), /*refuses=*/true);
    EXPECT_TRUE(Fails(log.Refusal({}), IsRetriable));
    reelects ? log.host->Reelect() : SetAckLimit(log, log.end());
    const Answer<void> write = StartHeldWrite(log, 1);
    SetAckLimit(log, log.end());
    EXPECT_TRUE(Succeeds(log.Await(write)));
  }
}

LOG_STORE_CHECK(ATopicThatIsSynchronousWithoutTransactionsRefusesThemForGood) {
  if (!HoldIfAble(log)) return;
  EXPECT_FALSE(IsRetriable(log.Refusal({.producer = kProducer, .transactional = true})));
}

LOG_STORE_CHECK(AWriteThatWaitsFailsOnceItsTopicIsAMirrors) {
  if (!HoldIfAble(log)) return;
  const Answer<void> write = StartHeldWrite(log, 1);
  EndGuard(log, log.Mirrored(state::DesiredState::kMirroring));
  EXPECT_FALSE(log.Await(write).ok()) << "the mirror may truncate what was acknowledged";
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
