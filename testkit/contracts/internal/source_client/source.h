// How the checks of SourceClient call their client.
#ifndef KMIRROR_TESTKIT_CONTRACTS_INTERNAL_SOURCE_CLIENT_SOURCE_H_
#define KMIRROR_TESTKIT_CONTRACTS_INTERNAL_SOURCE_CLIENT_SOURCE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/contracts/internal/caller.h"
#include "kmirror/testkit/contracts/source_client_contract.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/records.h"

namespace kmirror::testkit::internal::source_client_checks {

using Values = std::vector<std::string>;

inline constexpr int32_t kPlenty = 1 << 20;
// A fetch that waits this long outlasts the rest of its test.
inline constexpr absl::Duration kLongWait = absl::Seconds(25);

inline Values ValuesOf(const FetchedPartition& fetched) {
  Values values;
  for (const wire::Record& record : Must(wire::DecodeRecords(fetched.batches))) {
    values.push_back(absl::StrCat(record.offset.value(), ":", record.value.value_or("")));
  }
  return values;
}

inline FetchedPartition Only(const FetchResponse& response) {
  EXPECT_EQ(response.error, ErrorCode::kNone);
  EXPECT_EQ(response.partitions.size(), 1);
  return response.partitions.empty() ? FetchedPartition{} : response.partitions.front();
}

// The client under test, and a topic of two partitions that belongs to this test alone.
class Source : public Caller {
 public:
  explicit Source(std::unique_ptr<SourceClientHarness> source)
      : Caller(source.get()), harness(std::move(source)), has(harness->features()) {
    static int tests = 0;
    name = absl::StrCat("contract-", ++tests);
  }
  ~Source() { Destroy(); }

  void Connect(const Properties& config) {
    harness->Invoke([&] { client = Must(harness->factory().Create("contract", config)); });
  }
  void Destroy() {
    harness->Invoke([&] { client.reset(); });
  }

  SourceCluster DescribeCluster(const DescribeClusterRequest& request) {
    return Must(
        Call<SourceCluster>([&](auto done) { client->DescribeCluster(request, std::move(done)); }));
  }

  // Waits until the topic has leaders, and notes them.
  void Refresh() {
    EXPECT_TRUE(Eventually([&] {
      const SourceCluster cluster = DescribeCluster({.topics = {{name}}});
      if (cluster.topics.size() != 1) return false;
      topic = cluster.topics[0];
      return topic.leaders.size() == 2 && topic.leaders[0].broker.known() &&
             topic.leaders[1].broker.known();
    }));
    topic.leaders.resize(2);
  }

  void Produce(int32_t number, const Values& values) {
    for (const std::string& value : values) harness->Produce({name, number}, value);
  }

  SourcePartition Partition(int32_t number) const {
    return {{name, number}, topic.id, number < 2 ? topic.leaders[number].epoch : kNoEpoch};
  }

  PartitionFetch From(int32_t number, int64_t offset) const {
    return {.source = Partition(number), .offset = Offset(offset), .max_bytes = kPlenty};
  }

  FetchRequest Request(std::vector<PartitionFetch> partitions, absl::Duration wait = {},
                       int32_t channel = 0) const {
    return {.channel = {leader(), channel},
            .max_wait = wait,
            .max_bytes = kPlenty,
            .partitions = std::move(partitions)};
  }

  Answer<FetchResponse> StartFetch(const FetchRequest& request) {
    return Start<FetchResponse>([&](auto done) { client->Fetch(request, std::move(done)); });
  }
  FetchResponse Fetch(const FetchRequest& request) { return Must(Await(StartFetch(request))); }
  FetchedPartition FetchOne(const PartitionFetch& from) { return Only(Fetch(Request({from}))); }

  // The epoch of partition 0's batch at `offset`.
  LeaderEpoch EpochAt(int64_t offset) {
    const auto batches =
        wire::ScanHeaders(FetchOne(From(0, offset)).batches, wire::CrcCheck::kVerify);
    return batches.empty() ? kNoEpoch : batches.front().leader_epoch;
  }

  std::vector<Result<EpochEnd>> EndOffsets(const std::vector<EpochQuery>& queries) {
    return CallOnceEach<EpochEnd>(queries, [&](const auto& sent, auto done) {
      client->EndOffsetsForEpochs(leader(), sent, std::move(done));
    });
  }

  std::vector<Result<Offset>> LogStarts(const std::vector<SourcePartition>& partitions) {
    return CallOnceEach<Offset>(partitions, [&](const auto& sent, auto done) {
      client->LogStartOffsets(leader(), sent, std::move(done));
    });
  }

  std::vector<Result<MirrorLookup>> LookUp(const std::vector<TopicPartition>& partitions) {
    return CallOnceEach<MirrorLookup>(partitions, [&](const auto& sent, auto done) {
      client->LookUpMirrors({"asking-cluster", sent}, std::move(done));
    });
  }

  std::vector<Result<Properties>> Configs(const Values& topics) {
    return CallOnceEach<Properties>(topics, [&](const auto& sent, auto done) {
      client->DescribeTopicConfigs(sent, std::move(done));
    });
  }

  std::vector<Result<Properties>> EffectiveConfigs(const Values& topics) {
    return CallOnceEach<Properties>(topics, [&](const auto& sent, auto done) {
      client->DescribeEffectiveTopicConfigs(sent, std::move(done));
    });
  }

  std::vector<Result<Properties>> GroupConfigs(const Values& groups) {
    return CallOnceEach<Properties>(groups, [&](const auto& sent, auto done) {
      client->DescribeGroupConfigs(sent, std::move(done));
    });
  }

  Result<Handover> LookUpHandover() {
    return CallOnce<Handover>(
        [&](auto done) { client->LookUpHandover("asking-cluster", std::move(done)); });
  }

  Result<GroupList> ListGroups() {
    return CallOnce<GroupList>([&](auto done) { client->ListGroups(std::move(done)); });
  }

  Result<std::vector<Acl>> DescribeAcls() {
    return CallOnce<std::vector<Acl>>([&](auto done) { client->DescribeAcls(std::move(done)); });
  }

  BrokerId leader() const { return topic.leaders[0].broker; }

  const std::unique_ptr<SourceClientHarness> harness;
  const SourceFeatures has;
  std::string name;
  SourceTopic topic;
  std::unique_ptr<SourceClient> client;
};

}  // namespace kmirror::testkit::internal::source_client_checks

#endif  // KMIRROR_TESTKIT_CONTRACTS_INTERNAL_SOURCE_CLIENT_SOURCE_H_
