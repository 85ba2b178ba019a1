#ifndef KMIRROR_TESTKIT_CONTRACTS_METADATA_LOG_CONTRACT_H_
#define KMIRROR_TESTKIT_CONTRACTS_METADATA_LOG_CONTRACT_H_

// A check for each promise in kmirror/metadata_log.h.
//
//   KMIRROR_METADATA_LOG_CONTRACT(MyBroker, MyMetadataLogHarness);

#include <memory>
#include <optional>

#include "gtest/gtest.h"
#include "kmirror/capabilities.h"
#include "kmirror/metadata_log.h"
#include "kmirror/state/catalog.h"
#include "kmirror/testkit/contracts/harness.h"

namespace kmirror::testkit {

// A cluster with no engine running, no mirrors and no topics. Its brokers are numbered from 0 here,
// whatever their ids. Tests may share one cluster, if each finds its catalog at a higher version
// than the test before did.
class MetadataLogHarness : public Harness {
 public:
  virtual Capabilities capabilities() const { return {}; }
  virtual int broker_count() const { return 1; }

  // What the host would give to that broker's engine.
  virtual MetadataLog& log(int broker) = 0;

  // The result of the changes that the broker has passed to Engine::OnCatalogChange() since it
  // started. The suite also calls this from inside a completion.
  virtual state::Catalog catalog(int broker) = 0;

  // What the broker last passed to Engine::OnLeadership() for the partition, if it still leads.
  virtual std::optional<Leadership> leadership(int broker, const TopicPartition& partition) = 0;

  // Every broker loses whatever the host does not promise to keep, and starts again.
  virtual void Crash() = 0;
};

namespace internal::metadata_log_checks {
class Brokers;
}

class MetadataLogContract : public testing::TestWithParam<HarnessFactory<MetadataLogHarness>> {
 protected:
  MetadataLogContract();
  ~MetadataLogContract() override;

  std::unique_ptr<internal::metadata_log_checks::Brokers> host_;
};

}  // namespace kmirror::testkit

// Runs the suite under `name`. Further arguments go to the constructor of `harness`.
#define KMIRROR_METADATA_LOG_CONTRACT(name, harness, ...) \
  KMIRROR_INTERNAL_CONTRACT(MetadataLogContract, name, harness, __VA_ARGS__)

#endif  // KMIRROR_TESTKIT_CONTRACTS_METADATA_LOG_CONTRACT_H_
