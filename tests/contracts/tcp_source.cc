// The SourceClient contract on the TCP client, against real Apache Kafka.
//
// tests/interop/source/test_source_contract.py runs this program and owns the broker. To have
// something done there, the program prints a line of tab-separated words that begins with "ask",
// and reads a line in answer.
#include "kmirror/adapters/client/tcp_source.h"

#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "kmirror/adapters/asio/loop_thread.h"
#include "kmirror/testkit/contracts/source_client_contract.h"

namespace kmirror::client {
namespace {

template <typename... Words>
std::string Ask(const Words&... words) {
  std::cout << "ask\t" << absl::StrJoin(std::tie(words...), "\t") << '\n' << std::flush;
  std::string answer;
  EXPECT_TRUE(std::getline(std::cin, answer)) << "nobody answers: run this through ./dev interop";
  return answer;
}

class TcpSource : public testkit::SourceClientHarness {
 public:
  void Invoke(absl::FunctionRef<void()> call) override { loop_.Run(call); }

  testkit::SourceFeatures features() const override {
    const std::string has = Ask("features");
    return {.topic_ids = absl::StrContains(has, "topic_ids"),
            .checks_divergence = absl::StrContains(has, "checks_divergence"),
            .leader_epochs = absl::StrContains(has, "leader_epochs"),
            .authorizer = absl::StrContains(has, "authorizer")};
  }
  std::string cluster_id() override { return Ask("cluster_id"); }
  SourceClientFactory& factory() override { return *factory_; }
  Properties config() override { return {{"bootstrap.servers", Ask("address")}}; }
  Properties unreachable_config() override { return {{"bootstrap.servers", Ask("dead_address")}}; }

  void CreateTopic(const std::string& name, int32_t partitions,
                   const Properties& overrides) override {
    Ask("create_topic", name, partitions, absl::StrJoin(overrides, " ", absl::PairFormatter("=")));
  }
  void Produce(const TopicPartition& id, const std::string& value) override {
    Ask("produce", id.topic, id.partition, value);
  }
  void DeleteRecords(const TopicPartition& id, Offset before) override {
    Ask("delete_records", id.topic, id.partition, before.value());
  }
  void CommitOffset(const std::string& group, const TopicPartition& id,
                    const GroupOffset& position) override {
    Ask("commit", group, id.topic, id.partition, position.offset.value(),
        position.leader_epoch.value(), position.metadata);
  }
  void CreateAcl(const Acl& acl) override {
    Ask("create_acl", static_cast<int>(acl.resource), acl.resource_name,
        static_cast<int>(acl.pattern), acl.principal, acl.host, static_cast<int>(acl.operation),
        static_cast<int>(acl.permission));
  }
  void RestartLeader(const TopicPartition& id) override { Ask("restart", id.topic, id.partition); }

 private:
  LoopThread loop_;
  std::unique_ptr<SourceClientFactory> factory_ = MakeTcpSourceFactory(
      loop_.loop(), {.may_read_file = [](const std::string&) { return true; }});
};

KMIRROR_SOURCE_CLIENT_CONTRACT(ApacheKafka, TcpSource);

}  // namespace
}  // namespace kmirror::client
