#include "kmirror/examples/cli/tool.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "gtest/gtest.h"
#include "kmirror/examples/cli/output.h"
#include "tests/mirror_lib/admin_fixture.h"

namespace kmirror::cli {
namespace {

using testkit::Mutation;

class InMemoryClient final : public client::AdminClient {
 public:
  InMemoryClient(testkit::World& world, testkit::Broker broker) : world_(world), broker_(broker) {}

 private:
  absl::StatusOr<wire::AdminCarrier> Exchange(wire::AdminCarrier request,
                                              absl::Duration /*extra_wait*/) override {
    std::optional<wire::AdminCarrier> answer;
    broker_.admin().Handle(std::move(request), AllowAll,
                           [&](wire::AdminCarrier carrier) { answer = std::move(carrier); });
    EXPECT_TRUE(world_.RunUntil([&] { return answer.has_value(); }));
    return answer.value();
  }

  testkit::World& world_;
  testkit::Broker broker_;
};

struct Result {
  int status = 0;
  std::string out;
  std::string err;
};

class Tool : public AdminFixture {
 protected:
  Result Type(const std::string& line) {
    std::ostringstream out;
    std::ostringstream err;
    const Environment environment{
        .out = out,
        .err = err,
        .connect =
            [this](const Properties& settings) {
              connected_with = settings;
              const testkit::Cluster& cluster = settings.at("bootstrap.servers") == "A" ? a : b;
              return std::make_unique<InMemoryClient>(world, cluster.broker(0));
            },
        .now = [this] { return b.now(); },
        .sleep = [this](absl::Duration time) { world.RunFor(time); }};
    const int status = cli::Run(absl::StrSplit(line, ' '), environment);
    return {status, out.str(), err.str()};
  }

  std::string Output(const std::string& line, const std::string& cluster = "B") {
    const Result result = Type("--bootstrap-server " + cluster + " " + line);
    EXPECT_EQ(result.status, 0);
    EXPECT_EQ(result.err, "");
    return result.out;
  }

  testing::AssertionResult FailsWithOneLine(const std::string& line, const std::string& cause) {
    const Result result = Type("--bootstrap-server B " + line);
    if (result.status == 1 && result.out.empty() && std::ranges::count(result.err, '\n') == 1) {
      return Has(result.err, cause);
    }
    return testing::AssertionFailure() << result.status << ": " << result.out << result.err;
  }

  static std::string File(const std::string& text) {
    const std::string path = testing::TempDir() + "/mirror.properties";
    std::ofstream(path) << text;
    return path;
  }

  Properties connected_with;
};

TEST_F(Tool, RunsTheDisasterRecoveryRunbook) {
  EXPECT_EQ(Output("--create --mirror a-to-b --mirror-config " + File("bootstrap.servers=a")),
            "Created mirror a-to-b.\n");
  EXPECT_EQ(Output("--start --mirror a-to-b --topics .*"),
            "Started 1 topic of mirror a-to-b: orders.\n");
  world.RunFor(absl::Seconds(10));
  EXPECT_EQ(Output("--describe --mirror a-to-b"),
            "MIRROR                         TOPIC                                    PARTITION  "
            "SOURCE-OFFSET   DESTINATION-OFFSET LAG        STATE\n"
            "a-to-b                         orders                                   0          "
            "3               3                  0          MIRRORING\n");
  EXPECT_EQ(Output("--list"),
            "MIRROR                         TOPICS     SOURCE-CLUSTER-ID          "
            "SOURCE-BOOTSTRAP-SERVER\n"
            "a-to-b                         1          a                          a\n");

  a.Crash();
  EXPECT_TRUE(Has(Output("--stop --mirror a-to-b"), "writable"));
  EXPECT_TRUE(b.partition("orders").Produce().ok());

  a.Restart();
  Output("--create --mirror b-to-a --mirror-config " + File("bootstrap.servers=b"), "A");
  Output("--start --mirror b-to-a --topics .*", "A");
  ASSERT_TRUE(world.RunUntil([&] { return a.MirrorOf(b).CaughtUp(); }));
  Output("--stop --mirror b-to-a", "A");
  EXPECT_TRUE(a.partition("orders").writable());
  const Result deleted = Type("--bootstrap-server A --delete --mirror b-to-a");
  EXPECT_EQ(deleted.out, "Deleted mirror b-to-a.\n");
  EXPECT_NE(deleted.err.find("mirror.alignment=search"), std::string::npos);
}

TEST_F(Tool, AStopThatTimesOutNamesWhatIsClosed) {
  CatchUp(mirror);
  Refuse(Mutation::kSetWritable, RetriableError("disk busy"));
  const Result result = Type("--bootstrap-server B --stop --mirror a-to-b --timeout 20");
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.err,
            "Error: the stop goes on, but after 20s these are not writable: orders-0\n");
  EXPECT_TRUE(Has(result.out, "0 of 1 partitions are writable\n"));
  RefuseNothing();
  Output("--stop --mirror a-to-b");
  EXPECT_TRUE(b.partition("orders").writable());
}

TEST_F(Tool, ActsOnlyOnTheGivenTopics) {
  a.CreateTopic("stock");
  a.CreateTopic("aa");
  CatchUp(mirror);
  EXPECT_EQ(Output("--pause --mirror a-to-b --topics a{1,2},stock"),
            "Paused 2 topics of mirror a-to-b: aa, stock.\n");
  EXPECT_TRUE(Has(Output("--resume --mirror a-to-b --topics aa --json"), R"("topic": "aa")"));
  EXPECT_TRUE(Has(Output("--recover --mirror a-to-b"), "3 topics"));
  Output("--stop --mirror a-to-b --topics stock");
  EXPECT_TRUE(b.partition("stock").writable());
  EXPECT_FALSE(b.partition("orders").writable());
  EXPECT_FALSE(Has(Output("--describe --topics stock"), "orders"));
}

TEST_F(Tool, ATopicThatCannotStartFailsTheCommand) {
  a.CreateTopic("stock");
  b.CreateTopic("orders");
  ASSERT_TRUE(mirror.Create().ok());
  const Result result = Type("--bootstrap-server B --start --mirror a-to-b --topics .*");
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.out, "Started 1 topic of mirror a-to-b: stock.\n");
  EXPECT_TRUE(result.err.starts_with("Error: topic 'orders': a local topic")) << result.err;
}

TEST_F(Tool, EachMistakeGetsOneLine) {
  const std::string create = "--create --mirror m --mirror-config ";
  EXPECT_TRUE(FailsWithOneLine("--mirror m", "exactly one of"));
  EXPECT_TRUE(FailsWithOneLine("--list --stop", "exactly one of"));
  EXPECT_TRUE(FailsWithOneLine("--start --mirror m", "--start needs --topics"));
  EXPECT_TRUE(
      FailsWithOneLine("--delete --mirror m --topics x", "--delete does not take --topics"));
  EXPECT_TRUE(FailsWithOneLine("--stop --mirror m --topics ,", "--topics is empty"));
  EXPECT_TRUE(FailsWithOneLine("--stop --mirror m --timeout soon", "'soon'"));
  EXPECT_TRUE(FailsWithOneLine("--list --colour", "--colour"));
  EXPECT_TRUE(FailsWithOneLine("--list --command-config /absent", "/absent: No such file"));
  EXPECT_TRUE(FailsWithOneLine(create + "/absent", "/absent: No such file"));
  EXPECT_TRUE(FailsWithOneLine(create + File("bootstrap.servers=a\n\ntopics.exclude=("),
                               "mirror.properties: line 3: topics.exclude: bad pattern '('"));
  EXPECT_TRUE(FailsWithOneLine(
      create + File("bootstrap.servers=a\nssl.keystore.key=" + std::string(40'000, 'x')),
      "line 2: ssl.keystore.key: it is over 32767 bytes"));
  for (const char* action : {"--describe", "--list", "--stop", "--pause", "--delete"}) {
    EXPECT_TRUE(FailsWithOneLine(std::string(action) + " --mirror m", "unknown mirror 'm'"));
  }
  ASSERT_TRUE(mirror.Create().ok());
  EXPECT_TRUE(FailsWithOneLine("--start --mirror a-to-b --topics a\n(", "bad pattern"));
  world.Disconnect(a, b);
  EXPECT_TRUE(FailsWithOneLine(create + File("bootstrap.servers=a"), "cannot use the source"));
}

TEST_F(Tool, AlterReplacesAllOnlyIfTheFileNamesTheSource) {
  ASSERT_TRUE(mirror.Create({{"ssl.key.password", "hunter2"}}).ok());
  const std::string alter = "--alter --mirror a-to-b --mirror-config ";
  const Result result = Type("--bootstrap-server B " + alter + File("groups.exclude=x\nacks=all"));
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.err, "Warning: acks: it does not apply to a mirror\n");
  const std::string listed = Output("--list --json");
  EXPECT_TRUE(Has(listed, R"("groups.exclude": "x")") &&
              Has(listed, R"("ssl.key.password": null)"));
  Output(alter + File("bootstrap.servers=a"));
  EXPECT_EQ(b.catalog().FindMirror("a-to-b")->config, (Properties{{"bootstrap.servers", "a"}}));
}

TEST_F(Tool, ConnectsWithTheCommandConfigToTheGivenServer) {
  Output("--list --command-config " + File("security.protocol=SSL\nbootstrap.servers=A"));
  EXPECT_EQ(connected_with.at("security.protocol"), "SSL");
  EXPECT_EQ(connected_with.at("bootstrap.servers"), "B");
}

TEST_F(Tool, DescribeExplainsAnOutageAndAFailure) {
  CatchUp(mirror);
  EXPECT_FALSE(Has(Output("--describe --failed"), "orders"));
  world.Disconnect(a, b);
  world.RunFor(absl::Minutes(1));
  const std::string outage = Output("--describe");
  EXPECT_TRUE(Has(outage, " -          MIRRORING\n\na-to-b: orders-0: waiting"));
  EXPECT_TRUE(Has(outage, "last good fetch") && Has(outage, "a-to-b: cannot sync topics: "));

  a.DeleteTopic("orders");
  world.Connect(a, b);
  world.RunFor(absl::Minutes(1));
  EXPECT_TRUE(Has(Output("--describe --failed"), "0          NonRetryable "));
}

TEST(Output, KeepsForeignTextHarmless) {
  const wire::DescribedPartition partition{.state = "FAILED",
                                           .error_message = "a\"b\n\x1b[2J\xff",
                                           .lost = {{Offset(100), Offset(500)}}};
  const Mirrors mirrors = {
      {.mirror_name = "m", .topics = {{std::string(40, 'x') + "-end", {partition}}}}};
  EXPECT_TRUE(Has(PartitionTable(mirrors), " ..." + std::string(33, 'x') + "-end 0          -  "));
  EXPECT_TRUE(Has(FailureTable(mirrors), "a\"b  [2J"));
  EXPECT_TRUE(Has(PartitionNotes(mirrors).back(), "offsets 100-499"));
  const std::string json = PartitionsJson(mirrors);
  EXPECT_TRUE(Has(json, R"("errorMessage": "a\"b\n\u001b[2J)"
                        "\xEF\xBF\xBD\""));
  EXPECT_TRUE(Has(json, R"("lag": -1)") && Has(json, R"("to": 500)"));
}

}  // namespace
}  // namespace kmirror::cli
