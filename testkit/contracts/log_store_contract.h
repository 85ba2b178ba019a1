#ifndef KMIRROR_TESTKIT_CONTRACTS_LOG_STORE_CONTRACT_H_
#define KMIRROR_TESTKIT_CONTRACTS_LOG_STORE_CONTRACT_H_

// A check for each promise in kmirror/log_store.h.
//
//   KMIRROR_LOG_STORE_CONTRACT(MyBroker, MyLogStoreHarness);

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "gtest/gtest.h"
#include "kmirror/capabilities.h"
#include "kmirror/log_store.h"
#include "kmirror/state/catalog.h"
#include "kmirror/testkit/contracts/harness.h"

namespace kmirror::testkit {

// A host with no engine running, and one new, empty partition whose topic is in the catalog.
class LogStoreHarness : public Harness {
 public:
  virtual Capabilities capabilities() const { return {}; }

  // The store of the broker that leads the partition now, and its leadership.
  virtual LogStore& store() = 0;
  virtual Leadership leadership() = 0;

  // The same broker leads, in a higher epoch.
  virtual void Reelect() = 0;

  // Every broker loses whatever the host does not promise to keep, starts again and recovers its
  // log. The same broker leads, in a higher epoch.
  virtual void Crash() = 0;

  // Sends one batch as a producer would. OK if it was acknowledged, even as a duplicate.
  virtual absl::Status Produce(const absl::Cord& batch) = 0;

  // Only for a host whose write gate opens just for a stopped topic, which is the only time that an
  // engine asks. Makes the topic's desired state STOPPED, unless it is.
  virtual void StopMirroring() {}

  // Only for a host that needs LogStore::ResetProducers(): the id that it gives to a new producer.
  virtual ProducerId NewProducerId() { return kNoProducer; }

  // Only for a host that has retention or a cleaner, and Capabilities::holds_cleanup. Every replica
  // runs both now, for a topic with `cleanup.policy=compact,delete` and a `retention.ms` of a day.
  // The suite's batches are older than that. Keep a cleaner from running by itself: a run that is
  // under way at an election may finish after it, which the suite would take for a new one.
  virtual void Clean() {}

  // Only for a host with Capabilities::tiers_logs. Turns tiered storage on for the topic, unless it
  // is. The leader then closes its active segment, uploads what it may, and deletes its own copy of
  // that. False if the harness cannot.
  virtual bool Upload() { return false; }

  // The offsets of the records that a `read_committed` consumer gets now, from the log's start on.
  // Unset if the harness has no consumer.
  virtual std::optional<std::vector<Offset>> ConsumeCommitted() { return std::nullopt; }

  // Override both of the next two, or neither. With them the suite checks the errors that clients
  // get, and Capabilities::guards_writes.

  // Stores the change under the catalog's next version, and gives true once the leader follows it.
  virtual bool AmendCatalog(const state::CatalogChange& /*change*/) { return false; }

  // As Produce() with acks=all, but it does not wait for the answer. An error is retriable only if
  // a Kafka client would retry it.
  virtual void StartProduce(const absl::Cord& batch, Callback<void> done) {
    std::move(done)(Produce(batch));
  }

  // The rest is for a host that has followers. These are the partition's other assigned replicas.
  virtual std::vector<BrokerId> followers() { return {}; }

  // A sleeping follower fetches nothing, and so leaves the in-sync replicas within patience().
  virtual void SetAsleep(BrokerId /*follower*/, bool /*asleep*/) {}

  // An in-sync follower leads, in a higher epoch.
  virtual void FailOver() { Reelect(); }
};

namespace internal::log_store_checks {
class Partition;
}

class LogStoreContract : public testing::TestWithParam<HarnessFactory<LogStoreHarness>> {
 protected:
  LogStoreContract();
  ~LogStoreContract() override;
  void SetUp() override;

  std::unique_ptr<internal::log_store_checks::Partition> log_;
};

}  // namespace kmirror::testkit

// Runs the suite under `name`. Further arguments go to the constructor of `harness`.
#define KMIRROR_LOG_STORE_CONTRACT(name, harness, ...) \
  KMIRROR_INTERNAL_CONTRACT(LogStoreContract, name, harness, __VA_ARGS__)

#endif  // KMIRROR_TESTKIT_CONTRACTS_LOG_STORE_CONTRACT_H_
