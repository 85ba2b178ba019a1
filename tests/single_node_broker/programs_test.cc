// kmirror-broker, kmirror-demo and kmirror-embed, as processes.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/single_node_broker/demo/stage.h"

namespace kmirror::demo {
namespace {

constexpr char kBroker[] = "single_node_broker/kmirror-broker";
constexpr char kDemo[] = "single_node_broker/demo/kmirror-demo";
constexpr char kEmbed[] = "examples/embed/kmirror-embed";
constexpr absl::Duration kPatience = absl::Minutes(4);

// A child with a $TMPDIR of its own.
class Process {
 public:
  explicit Process(std::vector<std::string> command) {
    std::filesystem::create_directory(tmp());
    command.insert(command.begin(), {"/usr/bin/env", "TMPDIR=" + tmp().string()});
    std::vector<char*> argv(command.size() + 1);
    std::ranges::transform(command, argv.begin(), [](std::string& word) { return word.data(); });
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
      posix_spawn_file_actions_addopen(&files, fd, File(fd).c_str(), O_WRONLY | O_CREAT, 0600);
    }
    const int error = posix_spawn(&pid_, argv[0], &files, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) throw Failure("cannot start a process");
  }
  ~Process() {
    if (status_) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  std::string out() const { return Read(STDOUT_FILENO); }
  std::string err() const { return Read(STDERR_FILENO); }
  std::filesystem::path tmp() const { return directory_.path() / "tmp"; }

  void AwaitOutput(const std::string& text) {
    Poll(kPatience, [&] { return absl::StrContains(out(), text) || Ended(); });
    if (!absl::StrContains(out(), text)) throw Failure(absl::StrCat("no ", text, ": ", err()));
  }

  // Of a broker, from its ready line.
  std::string Address() {
    AwaitOutput("\n");
    const std::string line = out().substr(0, out().find('\n'));
    EXPECT_TRUE(absl::StrContains(line, "ready")) << line;
    return line.substr(line.rfind(' ') + 1);
  }

  // The exit status, or -1 if a signal has ended it.
  int Wait() {
    if (!Poll(kPatience, [&] { return Ended(); })) throw Failure("the process does not end");
    return WIFEXITED(*status_) ? WEXITSTATUS(*status_) : -1;
  }
  int Signal(int signal) {
    if (!Ended()) kill(pid_, signal);
    return Wait();
  }

 private:
  bool Ended() {
    int status = 0;
    if (!status_ && waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
    return status_.has_value();
  }
  std::filesystem::path File(int fd) const { return directory_.path() / absl::StrCat(fd); }
  std::string Read(int fd) const {
    std::ostringstream text;
    text << std::ifstream(File(fd)).rdbuf();
    return text.str();
  }

  TemporaryDirectory directory_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

void ExpectOneLineError(std::vector<std::string> command, int status, const std::string& cause) {
  Process process(std::move(command));
  EXPECT_EQ(process.Wait(), status) << cause;
  const std::string error = process.err();
  EXPECT_EQ(std::ranges::count(error, '\n'), 1) << error;
  EXPECT_TRUE(absl::StrContains(error, cause)) << error;
  // Scripts wait for that word.
  EXPECT_FALSE(absl::StrContains(process.out() + error, "ready")) << error;
}

class ProgramsTest : public testing::Test {
 protected:
  std::vector<std::string> Broker(const std::vector<std::string>& more = {}) const {
    std::vector<std::string> command = {kBroker, "--listen", "127.0.0.1:0", "--data-dir",
                                        Path("data")};
    command.insert(command.end(), more.begin(), more.end());
    return command;
  }
  std::string Path(const char* name) const { return directory_.path() / name; }

  const TopicPartition t0_ = {"t", 0};
  const wire::Batch batch_ = {.records = {{.timestamp_ms = 1, .value = "kept"}}};
  TemporaryDirectory directory_;
};

TEST_F(ProgramsTest, TheBrokerKeepsRecordsAndOffsetsThroughSigtermAndSigkill) {
  int64_t written = 0;
  for (const int signal : {SIGTERM, SIGKILL, SIGINT}) {
    Process broker(Broker());
    Cluster client({{"bootstrap.servers", broker.Address()}});
    if (written == 0) {
      client.CreateTopic("t", 1);
    } else {
      EXPECT_EQ(client.Committed("g", t0_), Offset(written));
    }
    EXPECT_EQ(Must(client.Produce(t0_, batch_)), Offset(written));
    client.Commit("g", t0_, Offset(++written));
    EXPECT_EQ(broker.Signal(signal), signal == SIGKILL ? -1 : 0) << broker.err();
  }
}

TEST_F(ProgramsTest, AnOverrideOutranksTheFileAndAnUnusedKeyDrawsAWarning) {
  std::ofstream(Path("server.properties"))
      << "node.id=5\r\ncluster.id = blue \r\nssl.key.password=hush\r\n";
  Process broker(Broker({"--override", "node.id=6", "--config", Path("server.properties")}));
  const auto metadata =
      Cluster({{"bootstrap.servers", broker.Address()}}).Send(wire::MetadataRequest{});
  EXPECT_EQ(metadata.controller_id, BrokerId(6));
  EXPECT_EQ(metadata.cluster_id, "blue");
  EXPECT_TRUE(absl::StrContains(broker.err(), "ssl.key.password")) << broker.err();
  EXPECT_FALSE(absl::StrContains(broker.err(), "hush"));
}

TEST_F(ProgramsTest, ABadCommandLineGetsOneLineAndCreatesNothing) {
  ExpectOneLineError({kBroker}, 2, "--data-dir is required");
  ExpectOneLineError(Broker({"--port=1"}), 2, "--port");
  ExpectOneLineError(Broker({"--config"}), 2, "--config");
  ExpectOneLineError(Broker({"stray"}), 2, "stray");
  ExpectOneLineError(Broker({"--override", "node.id=1", "a=b"}), 2, "unexpected argument a;");
  ExpectOneLineError(Broker({"two\nlines"}), 2, "two\\nlines");
  ExpectOneLineError(Broker({"--data-dir", ""}), 2, "--data-dir");
  ExpectOneLineError(Broker({"--config", ""}), 2, "No such file");
  ExpectOneLineError(Broker({"--listen", "127.0.0.1:99999"}), 2, "99999");
  ExpectOneLineError(Broker({"--listen", "9092"}), 2, "HOST:PORT");
  ExpectOneLineError(Broker({"--override", "node.id"}), 2, "KEY=VALUE");
  ExpectOneLineError(Broker({"--override", "num.partitions=0"}), 2, "num.partitions");
  ExpectOneLineError(Broker({"--override", "mirror.num.replica.fetchers=x"}), 2, "fetchers");
  ExpectOneLineError(Broker({"--config", Path("missing")}), 2, "missing");
  ExpectOneLineError({kDemo, "--sauce"}, 2, "--sauce");
  ExpectOneLineError({kDemo, "--topics", "t"}, 2, "--source");
  EXPECT_TRUE(std::filesystem::is_empty(directory_.path()));
}

TEST_F(ProgramsTest, AMistypedFlagShowsNoValue) {
  Process broker(Broker({"--overide=ssl.key.password=hush", "hush"}));
  EXPECT_EQ(broker.Wait(), 2);
  EXPECT_EQ(broker.err(), "kmirror-broker: unexpected argument --overide; see --help\n");
}

TEST_F(ProgramsTest, HelpAndVersionNeedNoOtherFlag) {
  for (const auto& [flag, text] : {std::pair("--help", "--override KEY=VALUE"),
                                   std::pair("--version", "kmirror-broker (kmirror) ")}) {
    Process broker({kBroker, flag});
    EXPECT_EQ(broker.Wait(), 0);
    EXPECT_TRUE(absl::StrContains(broker.out(), text)) << broker.out();
  }
}

TEST_F(ProgramsTest, AUsedPortOrDirectoryGetsOneLine) {
  Process broker(Broker());
  const std::string address = broker.Address();
  ExpectOneLineError(Broker({"--listen", address, "--data-dir", Path("other")}), 1, address);
  ExpectOneLineError(Broker(), 1, Path("data") + "/.lock: the directory is in use");
  std::ofstream(Path("file")) << "x";
  ExpectOneLineError(Broker({"--data-dir", Path("file")}), 1, Path("file"));
  EXPECT_EQ(broker.Signal(SIGTERM), 0);
}

TEST_F(ProgramsTest, TheDrillPassesAndLeavesNoFiles) {
  Process demo({kDemo});
  EXPECT_EQ(demo.Wait(), 0) << demo.out() << demo.err();
  EXPECT_TRUE(absl::StrContains(demo.out(), "The drill passed"));
  EXPECT_TRUE(std::filesystem::is_empty(demo.tmp()));
}

TEST_F(ProgramsTest, AnInterruptedDrillLeavesNoFiles) {
  Process demo({kDemo});
  demo.AwaitOutput("A listens");
  EXPECT_EQ(demo.Signal(SIGINT), 1);
  EXPECT_EQ(demo.err(), "kmirror-demo: interrupted\n");
  EXPECT_TRUE(std::filesystem::is_empty(demo.tmp()));
}

TEST_F(ProgramsTest, TheDemoLeavesAGivenSourceAsItWas) {
  Site source(Path("source"));
  source.client().CreateTopic("t", 2);
  Must(source.client().Produce(t0_, batch_));
  const absl::Cord before = source.client().FetchAll(t0_);

  Process demo({kDemo, "--source", source.address()});
  EXPECT_EQ(demo.Wait(), 0) << demo.out() << demo.err();
  EXPECT_TRUE(absl::StrContains(demo.out(), "t: 1 offsets")) << demo.out();
  EXPECT_EQ(source.client().FetchAll(t0_), before);
  EXPECT_TRUE(std::filesystem::is_empty(demo.tmp()));

  ExpectOneLineError({kDemo, "--source", source.address(), "--topics", "nothing"}, 1, "nothing");
}

TEST_F(ProgramsTest, TheSmallestHostMirrorsAndFailsOver) {
  Site source(Path("source"));
  source.client().CreateTopic("t", 1);
  Must(source.client().Produce(t0_, batch_));

  Process embed({kEmbed, source.address(), "t"});
  EXPECT_EQ(embed.Wait(), 0) << embed.err();
  EXPECT_TRUE(absl::StartsWith(embed.out(), "t-0 offsets 0-0 epoch 0 crc ")) << embed.out();
  EXPECT_TRUE(absl::EndsWith(embed.out(), " MIRROR_PID_RESET\n")) << embed.out();

  ExpectOneLineError({kEmbed, source.address(), "nothing"}, 1, "topic nothing");
}

}  // namespace
}  // namespace kmirror::demo
