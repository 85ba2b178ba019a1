#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "gtest/gtest.h"
#include "kmirror/cli/output/describe_text.h"
#include "kmirror/cli/output/json_output.h"
#include "kmirror/cli/output/text.h"
#include "kmirror/cli/output/text_output.h"
#include "tests/cli/tool_fixture.h"

namespace kmirror::cli {
namespace {

using testkit::Mutation;

TEST_F(Tool, RunsTheDisasterRecoveryRunbook) {
  EXPECT_EQ(Output("--create --mirror a-to-b --mirror-config " + File("bootstrap.servers=a")),
            "Created mirror a-to-b.\n");
  EXPECT_EQ(Output("--start --mirror a-to-b --topics .*"),
            "Started 1 topic of mirror a-to-b: orders.\n");
  world.RunFor(absl::Seconds(10));
  EXPECT_TRUE(
      Has(Output("--describe --mirror a-to-b"),
          "MIRROR                         TOPIC                                    PARTITION  "
          "SOURCE-OFFSET   DESTINATION-OFFSET LAG        STATE        LAG-TIME LAST-FETCH\n"
          "a-to-b                         orders                                   0          "
          "3               3                  0          MIRRORING    0ms      "));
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
  EXPECT_NE(deleted.err.find("compare records to find where the logs diverge"), std::string::npos);
}

TEST_F(Tool, AStopThatTimesOutNamesWhatIsClosed) {
  CatchUp(mirror);
  Refuse(Mutation::kSetWritable, RetriableError("disk busy"));
  const Result result = Type("--bootstrap-server B --stop --mirror a-to-b --timeout 20");
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.err,
            "Error: the stop continues in the background, but after 20s these are not writable: "
            "orders-0\n");
  EXPECT_TRUE(Has(result.out, "0 of 1 partitions are writable\n"));
  EXPECT_TRUE(Has(result.out, "Asked to stop 1 topic") && Has(result.out, " NO\n"));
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

TEST_F(Tool, GivesEachFaultOfAFileALine) {
  const std::string file = File("topics.exclude=(\nsync.interval.ms=soon\nfetch.max.byte=1\n");
  const Result result = Try("--create --mirror m --mirror-config " + file);
  const std::vector<std::string> lines = absl::StrSplit(result.err, '\n', absl::SkipEmpty());
  ASSERT_EQ(lines.size(), 4) << result.err;
  EXPECT_TRUE(Has(lines[0], "Error: " + file + ": line 1: topics.exclude: bad pattern"));
  EXPECT_TRUE(Has(lines[1], "line 2: sync.interval.ms: 'soon' is not a whole number"));
  EXPECT_TRUE(Has(lines[2], "line 3: fetch.max.byte: a mirror has no such setting"));
  EXPECT_TRUE(Has(lines[3], file + ": bootstrap.servers: the source's HOST:PORT is required"));
}

TEST_F(Tool, FillsInNoVariableOfAnAddressFromOutsideTheFile) {
  const Result result = Type("--bootstrap-server ${env:HOME}:1 --list");
  EXPECT_TRUE(Has(result.err, "--bootstrap-server: it has a variable"));
  EXPECT_TRUE(connected_with.empty());
}

TEST_F(Tool, RefusesFlagsThatDoNotGoTogether) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"--stop --drain --mirror m --dry-run", "--drain does not take --dry-run"},
      {"--salvage --topics x --purge --dry-run", "--dry-run needs --start, --stop or --switchover"},
      {"--pause --mirror m --drain", "--drain needs --stop"},
      {"--stop --mirror m --quiet-period 1s", "--quiet-period needs --drain"},
      {"--stop --mirror m --drain --timeout 1s", "shorter than the --quiet-period"},
      {"--stop --mirror m --drain --quiet-period 0", "--quiet-period: '0' is not a time"},
      {"--stop --mirror m --drain=false", "drain"},
      {"--list --watch", "--watch needs --describe"},
      {"--list --failed", "--failed needs --describe"},
      {"--describe --interval 1s", "--interval needs --watch"},
      {"--verify", "--verify needs --mirror"},
      {"--verify --mirror m --export x", "--export needs --salvage"},
      {"--delete --mirror m --purge", "--purge needs --salvage"},
      {"--salvage --purge", "--purge needs --topics or --tail"},
      {"--salvage --topics x --export - --purge", "--export to a file"},
      {"--salvage --topics (", "bad pattern '('"},
      {"--salvage --tail x", "there is no backup named 'x'"},
      {"--salvage --mirror m", "unknown mirror 'm'"},
      {"--describe --watch --mirror m", "unknown mirror 'm'"},
  };
  for (const auto& [line, cause] : mistakes) EXPECT_TRUE(FailsWithOneLine(line, cause)) << line;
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
  EXPECT_TRUE(Has(outage, " -          MIRRORING    unknown  1m0"));
  EXPECT_TRUE(Has(outage, "\na-to-b: orders-0: waiting"));
  EXPECT_TRUE(Has(outage, "\na-to-b: cannot sync topics: "));
  const std::string json = Type("--bootstrap-server B --describe --json").out;
  EXPECT_TRUE(Has(json, R"("lag": -1)") && Has(json, R"("lagMs": -1)"));

  a.DeleteTopic("orders");
  world.Connect(a, b);
  world.RunFor(absl::Minutes(1));
  EXPECT_TRUE(Has(Output("--describe --failed"), "0          NonRetryable "));
}

TEST_F(Tool, ProgressIsOneLineOnATerminalAndAvoidsJson) {
  CatchUp(mirror);
  Refuse(Mutation::kSetWritable, RetriableError("disk busy"));
  const std::string stop = "--bootstrap-server B --stop --mirror a-to-b --timeout 12";
  const std::string line = "0 of 1 partitions are writable";

  const Result json = Type(stop + " --json");
  EXPECT_TRUE(json.out.starts_with("{") && Has(json.out, R"("writable": false)"));
  EXPECT_TRUE(json.err.starts_with(line + "\n" + line + "\nError: ")) << json.err;

  terminal = TerminalSize{};
  const std::string drawn = Type(stop).out;
  EXPECT_TRUE(drawn.starts_with("\r" + line + "\033[K\r" + line)) << drawn;
  EXPECT_TRUE(Has(drawn, line + "\033[K\r\033[KAsked to stop"));
  terminal->columns = 16;
  EXPECT_TRUE(Type(stop).out.starts_with("\r0 of 1 parti...\033[K"));
}

TEST_F(Tool, WatchGivesTheRateAndTheTimeToCatchUp) {
  for (int i = 0; i < 200; ++i) {
    ASSERT_TRUE(a.partition("orders").Produce({.value_bytes = 930}).ok());
  }
  // Each of the three brokers gets a third of this, which is about five records a second.
  const Properties slow = {{"mirror.replication.throttled.rate", "15000"},
                           {"fetch.max.bytes", "1"}};
  ASSERT_TRUE(mirror.Create(slow).ok() && mirror.Start().ok());
  world.RunFor(absl::Seconds(5));

  const std::vector<std::string> lines = absl::StrSplit(
      Output("--describe --watch --json --interval 5s --timeout 12s"), '\n', absl::SkipEmpty());
  ASSERT_EQ(lines.size(), 3);
  EXPECT_EQ(NumberAfter(lines[0], R"("offsetsPerSecond":)"), -1);
  EXPECT_EQ(NumberAfter(lines[0], R"("catchUpMs":)"), -1);
  EXPECT_NEAR(NumberAfter(lines[2], R"("offsetsPerSecond":)"), 5, 1);
  EXPECT_NEAR(NumberAfter(lines[2], R"("bytesPerSecond":)"), 5000, 1000);
  const absl::Duration before = world.elapsed();
  ASSERT_TRUE(world.RunUntil([&] { return mirror.CaughtUp(); }));
  EXPECT_NEAR(NumberAfter(lines[2], R"("catchUpMs":)"),
              absl::ToDoubleMilliseconds(world.elapsed() - before), 3000);
}

TEST_F(Tool, WatchFitsATerminalAndOutlivesAnOutage) {
  a.CreateTopic("stock", {.partitions = 9});
  CatchUp(mirror);
  const std::string piped = Output("--describe --watch --timeout 3s");
  EXPECT_FALSE(Has(piped, "\033"));
  EXPECT_TRUE(Has(piped, "a-to-b: lag 0, 0 offsets/s, 0 B/s, catch-up: done\n"));
  EXPECT_TRUE(Has(piped, "SOURCE-OFFSET") && Has(piped, "stock-8"));

  terminal = TerminalSize{.rows = 8, .columns = 80};
  const absl::Duration began = world.elapsed();
  intercept = [&](const auto&) {
    const absl::Duration time = world.elapsed() - began;
    const bool down = time > absl::Seconds(1) && time < absl::Seconds(4);
    return down ? absl::UnavailableError("it is down") : absl::OkStatus();
  };
  const std::vector<std::string> screens =
      absl::StrSplit(Output("--describe --watch --timeout 6s"), "\033[H", absl::SkipEmpty());
  ASSERT_EQ(screens.size(), 3);
  EXPECT_TRUE(Has(screens[1], "cannot describe: it is down\033[K\n\033[J"));
  EXPECT_EQ(std::ranges::count(screens[2], '\n'), 7);
  EXPECT_TRUE(Has(screens[2], "CATCH-UP\033[K") && Has(screens[2], "... and 8 more lines"));

  intercept = [](const auto&) { return absl::UnavailableError("it is down"); };
  EXPECT_TRUE(FailsWithOneLine("--describe --watch", "it is down"));
}

TEST(CatchUpMeter, KnowsOnlyWhatItHasSeenSinceAnOutage) {
  CatchUpMeter meter;
  const auto add = [&](int second, int64_t offset, int64_t lag) {
    return meter.Add(absl::FromUnixSeconds(second),
                     {.destination_offset = Offset(offset), .lag = lag});
  };
  EXPECT_EQ(add(0, 0, 100).time_left, std::nullopt);
  // The source grows too: of ten offsets a second, four are gain.
  EXPECT_EQ(add(5, 50, 80).time_left, absl::Seconds(20));
  EXPECT_EQ(add(10, 100, 150).time_left, absl::InfiniteDuration());
  EXPECT_EQ(add(11, 100, -1).offsets_per_second, std::nullopt);
  EXPECT_EQ(add(12, 900, 10).offsets_per_second, std::nullopt);
  EXPECT_EQ(add(14, 910, 0).offsets_per_second, 5);
  EXPECT_EQ(add(15, 3, 7).offsets_per_second, std::nullopt);
}

TEST(Output, KeepsForeignTextHarmless) {
  // An escape, a byte that is not UTF-8, a one-character CSI, and a letter.
  const std::string foreign = "a\"b\n\x1b[2J\xff\xc2\x9b\xc3\xa9";
  const std::string shown = "a\"b  [2J? \xc3\xa9";
  const wire::DescribedPartition partition{
      .state = "FAILED",
      .error_message = foreign,
      .lost = {{Offset(100), Offset(500)}},
      .suspect = true,
      .stop = {{.clamped = {{foreign, Offset(9), Offset(5)}}, .clamped_count = 3}}};
  const Mirrors mirrors = {
      {.mirror_name = "m", .topics = {{std::string(40, 'x') + "-end", {partition}}}}};
  const std::string text = DescribeText({.mirrors = mirrors, .warnings = {foreign}});
  EXPECT_TRUE(Has(text, " ..." + std::string(33, 'x') + "-end 0          -  "));
  EXPECT_TRUE(Has(text, "\n" + shown + "\n") && Has(text, "error: " + shown + "\n"));
  EXPECT_TRUE(Has(text, "offsets 100-499") && Has(text, "suspect"));
  EXPECT_TRUE(Has(FailureTable(mirrors), shown));
  const std::string stop = ToText(StopReport{.outcome = {.topics = {{}}}, .mirror = mirrors[0]});
  EXPECT_TRUE(Has(stop, "group " + shown + " is at offset 5, and at 9 on the source\n"));
  EXPECT_TRUE(Has(stop, "2 more groups did not keep"));
  const std::string json = PartitionsJson(mirrors);
  EXPECT_TRUE(Has(json, R"("errorMessage": "a\"b\n\u001b[2J\ufffd\u009b\u00e9")"));
  EXPECT_TRUE(Has(json, R"("lag": -1)") && Has(json, R"("to": 500)"));
}

TEST(Output, ShortensTextBetweenCharacters) {
  const std::string euros = "\u20ac\u20ac\u20ac";  // Three bytes each.
  EXPECT_EQ(KeepFront(euros, 9), euros);
  EXPECT_EQ(KeepBack(euros, 9), euros);
  for (const size_t bytes : {6, 7, 8}) {
    EXPECT_EQ(KeepFront(euros, bytes), "\u20ac...");
    EXPECT_EQ(KeepBack(euros, bytes), "...\u20ac");
  }
  EXPECT_EQ(KeepFront(euros, 5), "...");
  EXPECT_EQ(KeepBack(euros, 3), "...");
  EXPECT_EQ(KeepFront("\xffxyz\nuvw", 7), "?xyz...");
  EXPECT_EQ(KeepBack("uvw\nxyz\xe2\x82", 7), "...xyz?");
}

TEST(Output, ExportsAsBase64WhateverIsNotUtf8) {
  const auto value_of = [](const std::string& bytes) {
    const std::string line = RecordJson({}, {.record = {.value = bytes}});
    return line.substr(line.find(R"("value":)") + 8);
  };
  EXPECT_EQ(value_of(std::string("\0\xf4\x8f\xbf\xbf", 5)), R"("\u0000\udbff\udfff"})"
                                                            "\n");
  // Too long a form, a surrogate, beyond Unicode, cut short, and a stray continuation.
  for (const std::string bytes : {"\xc0\x80", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xf4\x90\x80\x80",
                                  "a\xe2\x82", "\x80", "\xc3("}) {
    EXPECT_EQ(value_of(bytes), R"({"base64":")" + absl::Base64Escape(bytes) + "\"}}\n");
  }
}

TEST_F(Tool, AUserWithoutRightsIsToldSoWhetherOrNotTheMirrorExists) {
  CatchUp(mirror);
  may = [](auto...) { return false; };
  for (const std::string action : {"--list", "--list --json", "--describe", "--verify", "--salvage",
                                   "--stop", "--stop --drain", "--pause", "--delete",
                                   "--start --topics t", "--start --dry-run --topics t"}) {
    EXPECT_TRUE(FailsWithOneLine(action + " --mirror a-to-b", "not authorized")) << action;
    EXPECT_TRUE(FailsWithOneLine(action + " --mirror none", "not authorized")) << action;
  }
  EXPECT_FALSE(Has(Output("--list"), "a-to-b"));
}

}  // namespace
}  // namespace kmirror::cli
