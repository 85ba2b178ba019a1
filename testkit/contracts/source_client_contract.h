#ifndef KMIRROR_TESTKIT_CONTRACTS_SOURCE_CLIENT_CONTRACT_H_
#define KMIRROR_TESTKIT_CONTRACTS_SOURCE_CLIENT_CONTRACT_H_

// A check for each promise in kmirror/source_client.h.
//
//   KMIRROR_SOURCE_CLIENT_CONTRACT(MyClient, MySourceClientHarness);

#include <cstdint>
#include <memory>
#include <string>

#include "gtest/gtest.h"
#include "kmirror/source_client.h"
#include "kmirror/testkit/contracts/harness.h"

namespace kmirror::testkit {

// What the source can do. The defaults describe Apache Kafka 4 without an authorizer.
struct SourceFeatures {
  // Kafka 2.8 and later.
  bool topic_ids = true;
  // Fetch v12: Kafka 2.7 and later.
  bool checks_divergence = true;
  // Its metadata has leader epochs that a client can trust: Kafka 2.4 and later.
  bool leader_epochs = true;
  // It runs cluster mirroring, with no mirror of the suite's topics.
  bool mirroring = false;
  bool authorizer = false;
  // It opens a fetch session when it is asked to. Kafka declines only if its cache is full or off.
  bool fetch_sessions = true;
};

// A source cluster, and the way to it. Tests may share one cluster: each uses names of its own.
class SourceClientHarness : public Harness {
 public:
  virtual SourceFeatures features() const { return {}; }
  virtual std::string cluster_id() = 0;

  virtual SourceClientFactory& factory() = 0;
  // A mirror's settings that lead to the source, and ones that lead to where nothing answers.
  virtual Properties config() = 0;
  virtual Properties unreachable_config() = 0;

  // One broker leads all of the topic's partitions.
  virtual void CreateTopic(const std::string& name, int32_t partitions,
                           const Properties& overrides) = 0;
  // Commits one uncompressed batch of one record.
  virtual void Produce(const TopicPartition& partition, const std::string& value) = 0;
  // Raises the log's start.
  virtual void DeleteRecords(const TopicPartition& partition, Offset before) = 0;
  virtual void CommitOffset(const std::string& group, const TopicPartition& partition,
                            const GroupOffset& position) = 0;
  // Only called if there is an authorizer.
  virtual void CreateAcl(const Acl& /*acl*/) {}

  // Restarts the partition's leader, which drops its connections. It leads again, in a higher
  // epoch.
  virtual void RestartLeader(const TopicPartition& partition) = 0;
};

namespace internal::source_client_checks {
class Source;
}

class SourceClientContract : public testing::TestWithParam<HarnessFactory<SourceClientHarness>> {
 protected:
  SourceClientContract();
  ~SourceClientContract() override;
  void SetUp() override;

  std::unique_ptr<internal::source_client_checks::Source> source_;
};

}  // namespace kmirror::testkit

// Runs the suite under `name`. Further arguments go to the constructor of `harness`.
#define KMIRROR_SOURCE_CLIENT_CONTRACT(name, harness, ...) \
  KMIRROR_INTERNAL_CONTRACT(SourceClientContract, name, harness, __VA_ARGS__)

#endif  // KMIRROR_TESTKIT_CONTRACTS_SOURCE_CLIENT_CONTRACT_H_
