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

// A new cluster with no engine running, an empty catalog and no topics. Its brokers are numbered
// from 0 here, whatever their ids.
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

class MetadataLogContract : public testing::TestWithParam<HarnessFactory<MetadataLogHarness>> {
 protected:
  MetadataLogContract();
  ~MetadataLogContract() override;

  class Brokers;
  std::unique_ptr<Brokers> host_;
};

}  // namespace kmirror::testkit

// Runs the suite under `name`. Further arguments go to the constructor of `harness`.
#define KMIRROR_METADATA_LOG_CONTRACT(name, harness, ...) \
  KMIRROR_INTERNAL_CONTRACT(MetadataLogContract, name, harness, __VA_ARGS__)

#endif  // KMIRROR_TESTKIT_CONTRACTS_METADATA_LOG_CONTRACT_H_
