// How the checks of MetadataLog call their host.
#ifndef KMIRROR_TESTKIT_CONTRACTS_INTERNAL_METADATA_LOG_BROKERS_H_
#define KMIRROR_TESTKIT_CONTRACTS_INTERNAL_METADATA_LOG_BROKERS_H_

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/testkit/contracts/internal/caller.h"
#include "kmirror/testkit/contracts/internal/checks.h"
#include "kmirror/testkit/contracts/internal/metadata_log/samples.h"
#include "kmirror/testkit/contracts/metadata_log_contract.h"

namespace kmirror::testkit::internal::metadata_log_checks {

// The cluster under test. Its calls wait for their answers.
class Brokers : public Caller, public Samples {
 public:
  explicit Brokers(std::unique_ptr<MetadataLogHarness> host)
      : Caller(host.get()),
        Samples(host->catalog(0).version()),
        harness(std::move(host)),
        can(harness->capabilities()) {}

  absl::Status Change(const CatalogChange& change, int broker = 0) {
    return Call<void>([&](auto done) { log(broker).ChangeCatalog(change, std::move(done)); });
  }

  // Whether every broker's engine comes to know exactly `changes`.
  bool AllLearn(const std::vector<CatalogChange>& changes) {
    state::Catalog expected;
    for (const CatalogChange& change : changes) expected.Apply(change);
    return OnEveryBroker(
        [&](int i) { return harness->catalog(i).Snapshot() == expected.Snapshot(); });
  }

  bool OnEveryBroker(absl::FunctionRef<bool(int)> condition) {
    for (int broker = 0; broker <= last(); ++broker) {
      if (!Eventually([&] { return condition(broker); })) return false;
    }
    return true;
  }

  std::vector<Result<PartitionRecord>> LoadEach(const std::vector<PartitionKey>& keys,
                                                int broker = 0) {
    return Each<PartitionRecord>(&MetadataLog::LoadRecords, keys, broker);
  }
  PartitionRecord Load(const PartitionKey& key, int broker = 0) {
    return Must(LoadEach({key}, broker)[0]);
  }

  std::vector<absl::Status> StoreEach(const std::vector<PartitionWrite>& writes, int broker = 0) {
    return Each<void>(&MetadataLog::StoreRecords, writes, broker);
  }
  absl::Status Store(const PartitionRecord& record, int broker = 0) {
    return StoreEach({{Key(), record}}, broker)[0];
  }

  std::vector<absl::Status> Raise(const std::vector<EpochBump>& bumps, int broker) {
    return Each<void>(&MetadataLog::RaiseLeaderEpochs, bumps, broker);
  }

  // Asks for the id only if the host adopts ids.
  absl::Status Ensure(LocalTopic topic) {
    if (!can.adopts_topic_ids) topic.id = {};
    return Each<void>(&MetadataLog::EnsureTopics, std::vector{topic}, 0)[0];
  }

  std::vector<Result<std::optional<LocalTopic>>> DescribeEach(const std::vector<std::string>& names,
                                                              int broker = 0) {
    return Each<std::optional<LocalTopic>>(&MetadataLog::DescribeTopics, names, broker);
  }
  // A default one if there is none. It leaves out the replicas, which differ from host to host.
  LocalTopic Describe(const std::string& name, int broker = 0) {
    LocalTopic topic = Must(DescribeEach({name}, broker)[0]).value_or(LocalTopic{});
    topic.replicas = 0;
    return topic;
  }

  struct Leader {
    int broker = 0;
    Leadership leadership;
  };

  Leader AwaitLeader(const TopicPartition& partition, LeaderEpoch at_least = LeaderEpoch(0)) {
    Leader leader;
    EXPECT_TRUE(Eventually([&] {
      for (int broker = 0; broker <= last(); ++broker) {
        const auto leadership = harness->leadership(broker, partition);
        if (!leadership || leadership->epoch < at_least) continue;
        leader = {broker, *leadership};
        return true;
      }
      return false;
    })) << "no engine was told that it leads "
        << partition << " in epoch " << at_least << " or later";
    return leader;
  }

  MetadataLog& log(int broker) const { return harness->log(broker); }
  int last() const { return harness->broker_count() - 1; }

  const std::unique_ptr<MetadataLogHarness> harness;
  const Capabilities can;

 private:
  template <typename T, typename Request>
  std::vector<Result<T>> Each(void (MetadataLog::*method)(std::vector<Request>, BatchCallback<T>),
                              const std::vector<Request>& requests, int broker) {
    return CallEach<T>(requests, [&](const std::vector<Request>& sent, BatchCallback<T> done) {
      (log(broker).*method)(sent, std::move(done));
    });
  }
};

}  // namespace kmirror::testkit::internal::metadata_log_checks

// Defines a check, whose body is given `host`.
#define METADATA_LOG_CHECK(name) \
  KMIRROR_INTERNAL_CHECK(MetadataLogContract, Brokers, name, *host_) void name(Brokers& host)

#endif  // KMIRROR_TESTKIT_CONTRACTS_INTERNAL_METADATA_LOG_BROKERS_H_
