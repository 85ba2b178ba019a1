// Each fault of a loopback cluster, judged by what a client reads over TCP.
#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <filesystem>
#include <future>
#include <iterator>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kmirror/single_node_broker/demo/stage.h"
#include "kmirror/testkit/loopback/cluster.h"
#include "kmirror/wire/internal/protocol/alter_configs.h"

namespace kmirror::testkit {
namespace {

using absl::StatusCode;
using state::PartitionState;
using ::testing::HasSubstr;

#define ASSERT_OK(call) ASSERT_EQ(call, absl::OkStatus())

MATCHER_P2(FailsWith, code, text, "") {
  return arg.code() == code && absl::StrContains(arg.message(), text);
}

const TopicPartition kOrders = {"orders", 0};
const Properties kFollowsUnclean = {{"mirror.unclean.leader.election.enable", "true"}};

demo::Cluster ClientOf(const LoopbackCluster& cluster) {
  return demo::Cluster({{"bootstrap.servers", cluster.bootstrap_servers()}});
}

// One batch, with a record for each letter.
absl::Status Write(const LoopbackCluster& cluster, const std::string& letters,
                   const TopicPartition& partition = kOrders) {
  wire::Batch batch;
  for (const char letter : letters) {
    batch.records.push_back({.timestamp_ms = 1, .value = std::string(1, letter)});
  }
  return ClientOf(cluster).Produce(partition, batch).status();
}

// Such as "ab@0 c@1": each batch's letters, and its leader epoch.
std::string Read(const LoopbackCluster& cluster, const TopicPartition& partition = kOrders) {
  const absl::Cord log = ClientOf(cluster).FetchAll(partition);
  std::vector<std::string> batches;
  size_t position = 0;
  for (const wire::BatchHeader& header : wire::ScanHeaders(log, wire::CrcCheck::kVerify)) {
    const absl::Cord bytes = log.Subcord(position, header.size);
    position += header.size;
    if (header.control()) continue;
    const std::vector<wire::Record> records = wire::DecodeBatch(std::string(bytes)).value();
    std::string letters;
    for (const wire::Record& record : records) letters += *record.value;
    batches.push_back(absl::StrCat(letters, "@", header.leader_epoch.value()));
  }
  return absl::StrJoin(batches, " ");
}

// What kafka-cluster-mirrors prints.
std::string Tool(const LoopbackCluster& cluster, const std::string& arguments,
                 const std::string& input = "") {
  const std::string command =
      absl::StrCat("echo '", input, "' | cli/kafka-cluster-mirrors --bootstrap-server ",
                   cluster.bootstrap_servers(), " ", arguments, " 2>&1");
  FILE* tool = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  std::string output;
  for (int c = 0; (c = fgetc(tool)) != EOF;) output += static_cast<char>(c);
  EXPECT_EQ(pclose(tool), 0) << command << "\n" << output;
  return output;
}

// A socket, and the cluster's port on a loopback address.
class Probe {
 public:
  explicit Probe(const LoopbackCluster& cluster, const char* host = "127.0.0.1") {
    const std::string& servers = cluster.bootstrap_servers();
    address_.sin_port = htons(std::stoi(servers.substr(servers.find(':') + 1)));
    inet_pton(AF_INET, host, &address_.sin_addr);
  }
  ~Probe() { close(socket_); }

  bool Connect() { return connect(socket_, address(), sizeof(address_)) == 0; }
  bool Bind() { return bind(socket_, address(), sizeof(address_)) == 0; }

 private:
  sockaddr* address() { return reinterpret_cast<sockaddr*>(&address_); }

  sockaddr_in address_ = {.sin_family = AF_INET};
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

class LoopbackTest : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(a.CreateTopic("orders"));
    ASSERT_OK(Write(a, "ab"));
  }

  LoopbackCluster a = LoopbackCluster::Start({.name = "a"}).value();
  LoopbackCluster b = LoopbackCluster::Start({.name = "b"}).value();
  LoopbackMirror mirror = b.MirrorOf(a);
};

TEST_F(LoopbackTest, CaughtUpMeansNewTopicsRecordsAndGroupOffsets) {
  ASSERT_OK(mirror.Start());
  for (int round = 0; round < 5; ++round) {
    const TopicPartition fresh = {absl::StrCat("topic-", round), 1};
    ASSERT_OK(a.CreateTopic(fresh.topic, 2));
    ASSERT_OK(Write(a, "xyz", fresh));
    ClientOf(a).Commit("billing", fresh, Offset(2));
    ASSERT_OK(mirror.AwaitCaughtUp());
    EXPECT_EQ(b.GroupOffset("billing", fresh).value(), Offset(2));
    EXPECT_EQ(b.EndOffset(fresh).value(), Offset(3));
    EXPECT_EQ(Read(b, fresh), "xyz@0");
  }
  EXPECT_EQ(b.GroupOffset("nobody", kOrders).value(), kNoOffset);
  EXPECT_EQ(ErrorCodeOf(Write(b, "c")), ErrorCode::kReadOnlyTopic);
}

TEST_F(LoopbackTest, CaughtUpLeavesOutWhatTheMirrorDoes) {
  ASSERT_OK(a.CreateTopic("scratch"));
  ClientOf(a).Commit("local", kOrders, Offset(1));
  ASSERT_OK(mirror.Start("ord.*", {{"groups.exclude", "local"}}));
  ASSERT_OK(mirror.AwaitCaughtUp());
  EXPECT_EQ(Read(b), "ab@0");
  EXPECT_EQ(b.GroupOffset("local", kOrders).value(), kNoOffset);
  EXPECT_EQ(b.EndOffset({"scratch", 0}).status().code(), StatusCode::kNotFound);
}

TEST_F(LoopbackTest, CaughtUpMeansSettings) {
  ASSERT_OK(mirror.Start());
  ClientOf(a).Send(wire::IncrementalAlterConfigsRequest{
      .resources = {{wire::ConfigResourceType::kTopic,
                     "orders",
                     {{"max.message.bytes", wire::ConfigOperation::kSet, "1"}}}}});
  ASSERT_OK(mirror.AwaitCaughtUp());
  a.Crash();
  ASSERT_OK(mirror.Stop());
  EXPECT_EQ(ErrorCodeOf(Write(b, "c")), ErrorCode::kMessageTooLarge);
}

TEST_F(LoopbackTest, CatchesUpWithManyPartitionsMostOfThemEmpty) {
  const TopicPartition last = {"wide", 299};
  ASSERT_OK(a.CreateTopic("wide", 300));
  ASSERT_OK(Write(a, "z", last));
  ASSERT_OK(mirror.Start());
  ASSERT_OK(mirror.AwaitCaughtUp());
  EXPECT_EQ(Read(b, last), "z@0");
}

TEST_F(LoopbackTest, CatchesUpWithASourceThatNeverRests) {
  ASSERT_OK(mirror.Start());
  ASSERT_OK(mirror.Delay(absl::Milliseconds(5)));
  std::atomic<bool> writing = true;
  std::thread writer([&] {
    while (writing) EXPECT_EQ(Write(a, "c"), absl::OkStatus());
  });
  const Offset before = a.EndOffset(kOrders).value();
  EXPECT_EQ(mirror.AwaitCaughtUp(), absl::OkStatus());
  EXPECT_GE(b.EndOffset(kOrders).value(), before);
  writing = false;
  writer.join();
}

TEST_F(LoopbackTest, ADisconnectedMirrorLagsAndOthersDoNot) {
  const LoopbackCluster c = LoopbackCluster::Start().value();
  ASSERT_OK(mirror.Start());
  ASSERT_OK(c.MirrorOf(a).Start());
  ASSERT_OK(mirror.AwaitCaughtUp());

  mirror.Disconnect();
  ASSERT_OK(Write(a, "c"));
  ASSERT_OK(a.Restart());
  ASSERT_OK(b.Restart());
  ASSERT_OK(c.MirrorOf(a).AwaitCaughtUp());
  EXPECT_EQ(Read(c), "ab@0 c@0");
  EXPECT_EQ(Read(b), "ab@0");

  mirror.Connect();
  ASSERT_OK(mirror.AwaitCaughtUp());
  EXPECT_EQ(Read(b), "ab@0 c@0");
}

TEST_F(LoopbackTest, ADelayHoldsTheMirrorBackAndNoClient) {
  const LoopbackCluster c = LoopbackCluster::Start().value();
  ASSERT_OK(mirror.Start());
  ASSERT_OK(mirror.AwaitCaughtUp());

  ASSERT_OK(mirror.Delay(absl::Minutes(1)));
  ASSERT_OK(Write(a, "c"));
  ASSERT_OK(c.MirrorOf(a).Start());
  ASSERT_OK(c.MirrorOf(a).AwaitCaughtUp());
  EXPECT_EQ(Read(b), "ab@0");

  // What is on its way comes no later than the new delay allows.
  ASSERT_OK(mirror.Delay(absl::Milliseconds(10)));
  ASSERT_OK(mirror.AwaitCaughtUp());
  EXPECT_EQ(Read(b), "ab@0 c@0");
}

TEST_F(LoopbackTest, AStopNeedsNoLink) {
  const LoopbackCluster c = LoopbackCluster::Start().value();
  for (const LoopbackCluster* each : {&std::as_const(b), &c}) {
    ASSERT_OK(each->MirrorOf(a).Start());
    ASSERT_OK(each->MirrorOf(a).AwaitCaughtUp());
  }
  mirror.Disconnect();
  ASSERT_OK(c.MirrorOf(a).Delay(absl::Minutes(1)));
  ASSERT_OK(Write(a, "c"));
  for (const LoopbackCluster* each : {&std::as_const(b), &c}) {
    ASSERT_OK(each->MirrorOf(a).Stop());
    EXPECT_EQ(Read(*each), "ab@0");
    ASSERT_OK(Write(*each, "d"));
  }
}

TEST_F(LoopbackTest, AWaitThatRunsOutSaysWhy) {
  const LoopbackCluster c = LoopbackCluster::Start({.timeout = absl::Milliseconds(50)}).value();
  // The tool has a time-out of its own.
  const std::string name = c.MirrorOf(a).name();
  Tool(c, "--create --mirror-config /dev/stdin --mirror " + name,
       "bootstrap.servers=" + a.bootstrap_servers());
  Tool(c, "--start --topics orders --mirror " + name);
  c.MirrorOf(a).Disconnect();
  EXPECT_THAT(c.MirrorOf(a).AwaitCaughtUp(),
              FailsWith(StatusCode::kDeadlineExceeded, "has not synced its"));
  EXPECT_THAT(c.MirrorOf(a).AwaitState(kOrders, PartitionState::kStopped),
              FailsWith(StatusCode::kDeadlineExceeded, "orders-0 is "));
  EXPECT_THAT(c.MirrorOf(a).Drain(), FailsWith(StatusCode::kDeadlineExceeded, "gave up draining"));
}

TEST_F(LoopbackTest, ACrashKeepsThePortAndTheData) {
  ClientOf(a).Commit("billing", kOrders, Offset(1));
  a.Crash();
  a.Crash();
  EXPECT_FALSE(Probe(a).Connect());
  EXPECT_FALSE(Probe(a).Bind());
  EXPECT_THAT(a.EndOffset(kOrders).status(), FailsWith(StatusCode::kUnavailable, "a has crashed"));
  EXPECT_EQ(mirror.Start().code(), StatusCode::kUnavailable);
  EXPECT_THAT(a.MirrorOf(b).Stop(), FailsWith(StatusCode::kUnavailable, "a has crashed"));

  ASSERT_OK(a.Restart());
  ASSERT_OK(Write(a, "c"));
  EXPECT_EQ(Read(a), "ab@0 c@1");
  EXPECT_EQ(ClientOf(a).Committed("billing", kOrders), Offset(1));
}

TEST_F(LoopbackTest, AProgramThatTheTestStartsDoesNotKeepThePortOpen) {
  FILE* child = popen("exec cat", "w");  // NOLINT(bugprone-command-processor)
  a.Crash();
  // Its copies close a moment after popen() returns.
  EXPECT_TRUE(demo::Poll(absl::Seconds(10), [&] { return !Probe(a).Connect(); }));
  EXPECT_EQ(a.Restart(), absl::OkStatus());
  pclose(child);
}

TEST_F(LoopbackTest, FailsOverAndBack) {
  ASSERT_OK(mirror.Start());
  ASSERT_OK(mirror.AwaitCaughtUp());
  mirror.Disconnect();
  ASSERT_OK(Write(a, "c"));
  a.Crash();
  ASSERT_OK(mirror.Stop());
  ASSERT_OK(Write(b, "d"));
  const std::string served = Read(b);
  EXPECT_THAT(served, ::testing::MatchesRegex("ab@0 d@[1-9][0-9]*"));

  ASSERT_OK(a.Restart());
  mirror.Connect();
  EXPECT_THAT(mirror.AwaitCaughtUp(), FailsWith(StatusCode::kFailedPrecondition, "no topic"));
  ASSERT_OK(a.MirrorOf(b).Start());
  ASSERT_OK(a.MirrorOf(b).Drain());
  EXPECT_EQ(Read(a), served);
  EXPECT_THAT(Tool(a, "--salvage --export -"), HasSubstr(R"("value":"c")"));

  ASSERT_OK(Write(a, "e"));
  ASSERT_OK(mirror.Start());
  ASSERT_OK(mirror.AwaitCaughtUp());
  EXPECT_EQ(Read(b), Read(a));
  EXPECT_THAT(Tool(b, "--verify --mirror a-to-b"), HasSubstr("same"));
}

TEST_F(LoopbackTest, AnElectionLosesNothing) {
  ASSERT_OK(mirror.Start());
  ASSERT_OK(a.Elect(kOrders));
  ASSERT_OK(b.Elect(kOrders));
  ASSERT_OK(Write(a, "c"));
  ASSERT_OK(mirror.AwaitCaughtUp());
  EXPECT_EQ(Read(b), "ab@0 c@1");
}

TEST_F(LoopbackTest, AnUncleanElectionDropsWholeBatches) {
  ASSERT_OK(Write(a, "cde"));
  EXPECT_EQ(a.ElectUncleanly(kOrders, Offset(5)).value(), Offset(5));
  EXPECT_EQ(a.ElectUncleanly(kOrders, Offset(3)).value(), Offset(2));
  ASSERT_OK(Write(a, "f"));
  EXPECT_EQ(Read(a), "ab@0 f@2");
  ASSERT_OK(a.Restart());
  EXPECT_EQ(Read(a), "ab@0 f@2");
  EXPECT_EQ(a.ElectUncleanly(kOrders, Offset(0)).value(), Offset(0));
  EXPECT_EQ(Read(a), "");
}

TEST_F(LoopbackTest, AnUncleanElectionForgetsTheSequencesThatItDrops) {
  const auto send = [&](int32_t sequence) {
    const wire::Batch batch = {.producer_id = ProducerId(7),
                               .producer_epoch = 0,
                               .base_sequence = sequence,
                               .records = {{.timestamp_ms = 1, .value = "p"}}};
    return ErrorCodeOf(ClientOf(a).Produce(kOrders, batch).status());
  };
  ASSERT_EQ(send(0), ErrorCode::kNone);
  ASSERT_EQ(send(1), ErrorCode::kNone);
  ASSERT_OK(a.ElectUncleanly(kOrders, Offset(3)).status());
  EXPECT_EQ(send(2), ErrorCode::kOutOfOrderSequenceNumber);
  EXPECT_EQ(send(1), ErrorCode::kNone);
  EXPECT_EQ(Read(a), "ab@0 p@0 p@1");
}

TEST_F(LoopbackTest, AnUncleanElectionFailsAMirrorThatHasTheLostRecords) {
  ASSERT_OK(Write(a, "c"));
  ASSERT_OK(mirror.Start());
  ASSERT_OK(mirror.AwaitCaughtUp());
  ASSERT_OK(a.ElectUncleanly(kOrders, Offset(2)).status());
  ASSERT_OK(Write(a, "d"));
  EXPECT_THAT(mirror.AwaitCaughtUp(), FailsWith(StatusCode::kUnknown, "unclean"));
  ASSERT_OK(mirror.AwaitState(kOrders, PartitionState::kFailed));
  EXPECT_EQ(Read(b), "ab@0 c@0");

  ASSERT_OK(mirror.Start(".*", kFollowsUnclean));
  Tool(b, "--recover --mirror a-to-b");
  ASSERT_OK(mirror.AwaitState(kOrders, PartitionState::kMirroring));
  ASSERT_OK(mirror.AwaitCaughtUp());
  EXPECT_EQ(Read(b), "ab@0 d@1");
}

TEST_F(LoopbackTest, AMirrorMayFollowAnUncleanElection) {
  ASSERT_OK(Write(a, "c"));
  ASSERT_OK(mirror.Start(".*", kFollowsUnclean));
  ASSERT_OK(mirror.AwaitCaughtUp());
  mirror.Disconnect();
  ASSERT_OK(a.ElectUncleanly(kOrders, Offset(2)).status());
  ASSERT_OK(Write(a, "d"));
  mirror.Connect();
  ASSERT_OK(mirror.AwaitCaughtUp());
  EXPECT_EQ(Read(b), "ab@0 d@1");
}

TEST_F(LoopbackTest, ALostWriteToASynchronousTopicIsNotAcknowledged) {
  ASSERT_OK(mirror.Start(".*", kFollowsUnclean));
  Tool(b, "--synchronous on --mirror a-to-b");
  mirror.Disconnect();
  std::future<absl::Status> lost = std::async(std::launch::async, [&] { return Write(a, "c"); });
  ASSERT_TRUE(demo::Poll(absl::Seconds(30), [&] { return *a.EndOffset(kOrders) == Offset(3); }));
  ASSERT_OK(a.ElectUncleanly(kOrders, Offset(2)).status());
  mirror.Connect();
  EXPECT_TRUE(demo::Poll(absl::Seconds(30), [&] { return Write(a, "d").ok(); }));
  EXPECT_EQ(ErrorCodeOf(lost.get()), ErrorCode::kRequestTimedOut);
}

TEST_F(LoopbackTest, TheToolSwitchesOver) {
  ASSERT_OK(mirror.Start());
  EXPECT_THAT(Tool(b, "--describe"), HasSubstr("a-to-b"));
  Tool(a, "--create --mirror b-to-a --mirror-config /dev/stdin",
       "bootstrap.servers=" + b.bootstrap_servers());
  Tool(b, "--switchover --mirror a-to-b --reverse b-to-a");
  ASSERT_OK(Write(b, "c"));
  ASSERT_OK(a.MirrorOf(b).AwaitCaughtUp());
  EXPECT_EQ(Read(a), Read(b));
}

TEST_F(LoopbackTest, RefusesWhatIsWrong) {
  const auto start = [](LoopbackOptions options) {
    return LoopbackCluster::Start(std::move(options)).status();
  };
  const auto invalid = [](const char* text) {
    return FailsWith(StatusCode::kInvalidArgument, text);
  };
  EXPECT_THAT(start({.name = "a b"}), invalid("'a b'"));
  EXPECT_THAT(start({.name = std::string(101, 'a')}), invalid("at most 100"));
  EXPECT_THAT(start({.settings = {{"num.partition", "2"}}}), invalid("'num.partition'"));
  EXPECT_THAT(start({.settings = {{"num.partitions", "0"}}}), invalid("num.partitions"));
  EXPECT_THAT(start({.settings = {{"metrics.listen", ":0"}}}), invalid("metrics.listen"));
  EXPECT_THAT(start({.timeout = absl::ZeroDuration()}), invalid("time-out"));

  EXPECT_THAT(a.CreateTopic("a b"), invalid("topic name"));
  EXPECT_THAT(a.CreateTopic("many", 10'001), invalid("10001"));
  EXPECT_EQ(a.CreateTopic("orders").code(), StatusCode::kAlreadyExists);
  EXPECT_THAT(a.Elect({"orders", 1}), FailsWith(StatusCode::kNotFound, "orders-1"));
  EXPECT_THAT(a.ElectUncleanly(kOrders, Offset(3)).status(), invalid("from 0 to 2"));
  EXPECT_THAT(a.ElectUncleanly(kOrders, kNoOffset).status(), invalid("from 0 to 2"));

  EXPECT_EQ(mirror.Stop().code(), StatusCode::kNotFound);
  EXPECT_EQ(mirror.Drain().code(), StatusCode::kNotFound);
  EXPECT_EQ(mirror.AwaitCaughtUp().code(), StatusCode::kNotFound);
  EXPECT_THAT(mirror.Delay(absl::Seconds(61)), invalid("1m1s"));
  EXPECT_THAT(mirror.Start(".*", {{"bootstrap.servers", ""}}), invalid("bootstrap.servers"));
  EXPECT_THAT(mirror.Start(".*", {{"fetch.min.byte", "1"}}), invalid("fetch.min.byte"));
  EXPECT_THAT(mirror.Start("("), invalid("("));
  EXPECT_THAT(a.MirrorOf(b).Start(), invalid("no source topic"));
  EXPECT_THAT(mirror.Start("ordres"), FailsWith(StatusCode::kNotFound, "ordres"));
  EXPECT_THAT(a.MirrorOf(a).Start(), FailsWith(StatusCode::kFailedPrecondition, "loop"));
  ASSERT_OK(Write(a, "c"));
  EXPECT_EQ(Read(a), "ab@0 c@0");
}

TEST_F(LoopbackTest, ListensOnOneAddressAndLeavesNothingBehind) {
  const auto count = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  const auto threads = count("/proc/self/task");
  {
    const LoopbackCluster c = LoopbackCluster::Start().value();
    EXPECT_TRUE(Probe(c).Connect());
    // A listener on every address would own this one too.
    EXPECT_TRUE(Probe(c, "127.0.0.2").Bind());
  }
  a.Crash();
  b.Crash();
  const auto files = count("/proc/self/fd");
  {
    const LoopbackCluster c = LoopbackCluster::Start().value();
    const LoopbackCluster d = LoopbackCluster::Start().value();
    ASSERT_OK(c.CreateTopic("orders"));
    ASSERT_OK(d.MirrorOf(c).Start());
    ASSERT_OK(d.MirrorOf(c).Delay(absl::Minutes(1)));
    ASSERT_OK(Write(c, "a"));
  }
  EXPECT_EQ(count("/proc/self/fd"), files);
  ASSERT_OK(a.Restart());
  ASSERT_OK(b.Restart());
  EXPECT_TRUE(demo::Poll(absl::Seconds(30), [&] { return count("/proc/self/task") == threads; }));
}

}  // namespace
}  // namespace kmirror::testkit
