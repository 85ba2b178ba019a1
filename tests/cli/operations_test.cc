// Drain, the reports of a stop and a start, verify and salvage.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "kmirror/cli/output/json_output.h"
#include "kmirror/cli/output/text_output.h"
#include "kmirror/wire/internal/admin_messages.h"
#include "tests/cli/tool_fixture.h"

namespace kmirror::cli {
namespace {

class Operations : public Tool {
 protected:
  Operations() { std::filesystem::create_directory(folder); }
  ~Operations() override { std::filesystem::remove_all(folder); }

  // Each topic gets a reset and two records on B that A lacks, and "orders" five on A.
  void Diverge(Properties config = {}) {
    CatchUp(mirror, std::move(config));
    FailOver(mirror);
    for (const auto& [topic, record] : b.catalog().topics()) {
      ASSERT_TRUE(b.partition(topic).Produce({.records = 2, .value = "on-b"}).ok());
    }
    ASSERT_TRUE(a.partition("orders").Produce({.records = 5}).ok());
    world.RunFor(absl::Seconds(1));
  }

  void CutTails() {
    Diverge();
    Output("--start --mirror a-to-b --topics .*");
  }

  // B has offsets 0-2 of "orders", A takes 3-9, and B then deletes all that it had. A is about to
  // fail back.
  void StrandSevenAndDeleteTheRest() {
    CatchUp(mirror);
    FailOver(mirror);
    ASSERT_TRUE(a.partition("orders").Produce({.records = 7, .value = "on-a"}).ok());
    ASSERT_TRUE(b.partition("orders").Produce({.records = 2}).ok());
    world.RunFor(absl::Seconds(1));
    b.partition("orders").DeleteBefore(Offset(5));
    world.RunFor(absl::Seconds(1));
    ASSERT_TRUE(a.MirrorOf(b).Create().ok());
  }

  Result TryOnA(const std::string& line) { return Type("--bootstrap-server A " + line); }

  // Of the first row of a list that has this kind.
  static std::string TailOfKind(const std::string& list, const std::string& kind) {
    const std::string row = list.substr(list.rfind('\n', list.find("  " + kind)) + 1);
    return row.substr(0, row.find(' '));
  }

  static std::string Read(const std::string& path) {
    std::ifstream in(path);
    return {std::istreambuf_iterator(in), {}};
  }

  const std::string folder = testing::TempDir() + "/exports";
  const std::string file = folder + "/tails.jsonl";
};

TEST_F(Operations, ADrainNamesWhatMovesAndStopsOnceNothingDoes) {
  a.CreateTopic("quiet");
  CatchUp(mirror);
  ASSERT_TRUE(mirror.Pause("orders").ok());
  world.RunFor(absl::Seconds(1));
  ASSERT_TRUE(a.partition("orders").Produce().ok());
  const absl::Duration before = world.elapsed();
  const Result held = Try("--stop --drain --mirror a-to-b --timeout 20s");
  EXPECT_EQ(held.status, 1);
  EXPECT_LE(world.elapsed() - before, absl::Seconds(21));
  EXPECT_TRUE(held.out.starts_with("waiting for orders")) << held.out;
  EXPECT_TRUE(Has(held.out, "STILL-MOVING") && !Has(held.out, "quiet"));
  EXPECT_TRUE(Has(held.err, "mirroring continues: after 20s the drain still waits for orders"));
  EXPECT_FALSE(b.partition("quiet").writable());

  ASSERT_TRUE(mirror.Resume("orders").ok());
  int requests = 0;
  intercept = [&](const auto&) {
    return ++requests == 2 ? OutcomeUnknownError("it restarted") : absl::OkStatus();
  };
  const std::string report = Output("--stop --drain --mirror a-to-b");
  EXPECT_TRUE(Has(report, "Drained and stopped 2 topics of mirror a-to-b: orders, quiet. Each"));
  EXPECT_TRUE(Has(report, "\norders  0          3              0  "));
  EXPECT_TRUE(mirror.Stopped());
}

TEST_F(Operations, ADrainThatGetsNoAnswerClaimsNothing) {
  intercept = [](const auto&) { return OutcomeUnknownError("no answer"); };
  const Result result = Try("--stop --drain --mirror a-to-b");
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.out, "");
  EXPECT_TRUE(Has(result.err, "only --describe can tell"));
}

TEST_F(Operations, EveryStopReportsWhatItAborted) {
  const testkit::Partition other = a.CreateTopic("stock");
  const testkit::Write write{.producer = a.NewProducerId(), .transactional = true};
  ASSERT_TRUE(other.Produce(write).ok() && a.partition("orders").Produce(write).ok());
  ASSERT_TRUE(other.CommitTransaction(write.producer).ok());
  CatchUp(mirror);
  a.Crash();
  const std::string line =
      "orders-0: aborted the transaction of producer 1 from offset 3; that producer COMMITTED on "
      "stock-0";
  EXPECT_TRUE(Has(Output("--stop --mirror a-to-b"), line));
  EXPECT_TRUE(Has(Output("--stop --mirror a-to-b"), line));
  EXPECT_TRUE(Has(Output("--stop --mirror a-to-b --json"), R"("committedOn": "stock-0")"));
}

TEST_F(Operations, AStopSaysWhatItWouldTakeBackAndThenWhatItDid) {
  const testkit::Partition stock = a.CreateTopic("stock");
  const testkit::TransactionalProducer producer = a.StartProducer("clerk");
  CatchUp(mirror);
  world.RunFor(absl::Minutes(3));
  producer.DelayMarkers(stock, absl::Minutes(1));
  producer.Send(a.partition("orders"));
  producer.Send(stock);
  producer.Commit();
  world.RunFor(absl::Seconds(1));
  a.Crash();

  const std::string foreseen = Output("--stop --dry-run --mirror a-to-b");
  EXPECT_TRUE(
      Has(foreseen, "Every transaction would be whole. A stop would take back 1 transaction,"));
  EXPECT_TRUE(Has(foreseen, "\norders-0: would truncate offsets 4"));
  EXPECT_TRUE(Has(Output("--stop --dry-run --mirror a-to-b --json"), R"("rolledBack": 1)"));
  EXPECT_FALSE(b.partition("orders").writable());

  const std::string done = Output("--stop --mirror a-to-b");
  EXPECT_TRUE(Has(done, "Every transaction is whole. The stop took back 1 transaction,"));
  EXPECT_TRUE(Has(done, "\norders-0: truncated offsets 4"));
  EXPECT_TRUE(Has(Output("--stop --mirror a-to-b --json"), R"("whole": true)"));
}

TEST_F(Operations, AStopSaysWhyTransactionsMayBeTorn) {
  a.LimitCoordinatorTopics(testkit::Access::kDescribe);
  const testkit::TransactionalProducer producer = a.StartProducer("clerk");
  producer.Send(a.partition("orders"));
  producer.Commit();
  world.RunFor(absl::Seconds(1));
  CatchUp(mirror);
  EXPECT_TRUE(Has(Output("--stop --mirror a-to-b"), "Transactions may be torn:\n  "));
  EXPECT_TRUE(Has(Output("--stop --mirror a-to-b --json"), R"("whole": false)"));
}

TEST_F(Operations, AStartSaysWhatItWouldCutAndThenWhereThatIs) {
  Diverge();
  a.CreateTopic("stock");
  EXPECT_EQ(Output("--start --dry-run --mirror a-to-b --topics .*"),
            "TOPIC   PARTITION  KEEP  TRUNCATE  COPY\n"
            "orders  0          0-2   3-5       3-7\n"
            "stock   0          -     -         -\n"
            "\n"
            "The copies need about 122 B of disk, and 3.0 TiB is free.\n"
            "\n"
            "Would be created: stock\n"
            "A start of a-to-b would truncate 3 offsets and copy 5. Nothing was changed.\n");
  EXPECT_TRUE(b.partition("orders").writable());
  EXPECT_TRUE(Has(Output("--start --mirror a-to-b --topics .*"),
                  "\norders-0: truncated offsets 3-5, saved as backup orders-0:"));
}

TEST_F(Operations, AStartSaysWhenNothingIsKept) {
  Diverge({{"mirror.preserve.tail", "false"}});
  const std::string start = "--start --mirror a-to-b --topics .*";
  EXPECT_TRUE(Has(Output(start + " --dry-run"), "offsets 3-5 would be truncated with NO backup"));
  EXPECT_TRUE(Has(Output(start), "truncated offsets 3-5, with NO backup"));
}

TEST_F(Operations, AStartThatIsHeldUpWarnsAndOneThatFailsSaysSo) {
  Diverge();
  b.broker(2).Crash();
  const absl::Duration before = world.elapsed();
  const Result held = Try("--start --mirror a-to-b --topics .*");
  EXPECT_EQ(held.status, 0);
  EXPECT_LT(world.elapsed() - before, absl::Seconds(30));
  EXPECT_TRUE(Has(held.err, "the start continues") && Has(held.err, "orders-0: waiting: "));

  b.broker(2).Restart();
  FailOver(mirror);
  Refuse(testkit::Mutation::kCut, UnsupportedError("it cannot cut"));
  const Result failed = Try("--start --mirror a-to-b --topics .*");
  EXPECT_EQ(failed.status, 1);
  EXPECT_TRUE(Has(failed.err, "Error: orders-0 has failed: ") && Has(failed.err, "it cannot cut"));
  EXPECT_FALSE(Has(failed.out, "truncated offsets"));
}

TEST_F(Operations, ADryRunFailsWhereAStartWould) {
  b.CreateTopic("orders");
  ASSERT_TRUE(mirror.Create().ok());
  const Result result = Try("--start --dry-run --mirror a-to-b --topics .*");
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(result.err.starts_with("Error: topic 'orders': a local topic")) << result.err;
}

TEST_F(Operations, VerifyPassesOnlyWhatItHasCompared) {
  CatchUp(mirror);
  EXPECT_EQ(Output("--verify --mirror a-to-b"),
            "TOPIC   PARTITION  COMPARED  SAME-RECORDS  COMPACTED  RESULT\n"
            "orders  0          0-2       3             0          same\n"
            "\n"
            "1 of 1 partition of mirror a-to-b passed.\n");
  EXPECT_TRUE(FailsWithOneLine("--verify --mirror a-to-b --topics x.*", "no partition to verify"));
  EXPECT_TRUE(FailsWithOneLine("--verify --mirror a-to-b --topics orders,order.",
                               "topic 'order.' is not in mirror a-to-b"));

  ASSERT_TRUE(mirror.Pause().ok());
  world.RunFor(absl::Seconds(1));
  ASSERT_TRUE(a.partition("orders").Produce({.records = 2}).ok());
  world.RunFor(absl::Seconds(1));
  EXPECT_TRUE(Has(Output("--verify --mirror a-to-b"), "offsets 3-4 were not compared"));

  world.Disconnect(a, b);
  const Result blind = Try("--verify --mirror a-to-b --json");
  EXPECT_EQ(blind.status, 1);
  EXPECT_TRUE(Has(blind.out, R"("result": "undecided")"));
  EXPECT_TRUE(Has(blind.err, "Error: orders-0 is not verified: "));
  EXPECT_TRUE(Has(Try("--verify --mirror a-to-b --timeout 1ms").err, "timed out after 1ms"));
}

TEST_F(Operations, VerifyFailsACopyThatLacksTheSourcesOldestRecords) {
  ASSERT_TRUE(a.partition("orders").Produce({.records = 2}).ok());
  CatchUp(mirror);
  FailOver(mirror);
  for (const int64_t start : {2, 5}) {
    b.partition("orders").DeleteBefore(Offset(start));
    const Result result = Try("--verify --mirror a-to-b --json");
    EXPECT_EQ(result.status, 1);
    EXPECT_EQ(result.err,
              absl::StrCat("Error: orders-0 differs at offset 0: the copy lacks offsets 0-",
                           start - 1, ", which the source holds\n"));
    EXPECT_TRUE(Has(result.out, R"("result": "different")"));
    EXPECT_EQ(NumberAfter(result.out.substr(result.out.find("missingRange")), R"("to":)"), start);
  }
}

TEST_F(Operations, VerifyExcusesNoGapInTheCopyOfATopicThatIsNotCompacted) {
  const testkit::Partition keyed = a.CreateTopic("keyed");
  for (const char* key : {"k", "k", "last"}) ASSERT_TRUE(keyed.Produce({.key = key}).ok());
  CatchUp(mirror, {}, "keyed");
  FailOver(mirror);
  b.partition("keyed").Compact();
  const Result result = Try("--verify --mirror a-to-b");
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(Has(result.err, "differs at offset 0: the copy lacks the source's record"));
}

TEST(ADryRunsReport, SaysWhenNothingShowsThatALogWithRecordsIsTheSourcesTopic) {
  DryRunReport report{.mirror = "m", .topics = {{.topic_name = "t", .partitions = {{}}}}};
  wire::PlannedPartition& plan = report.topics[0].partitions[0];
  const auto doubts = [&] { return absl::StrContains(ToText(report), "t-0: neither a last"); };
  EXPECT_TRUE(absl::StrContains(ToJson(report), R"("sameTopic": null)"));
  plan.same_topic = false;
  EXPECT_FALSE(doubts());
  plan.cut = {Offset(0), Offset(5)};
  EXPECT_TRUE(doubts());
  EXPECT_TRUE(absl::StrContains(ToJson(report), R"("sameTopic": false)"));
  plan.same_topic = true;
  EXPECT_FALSE(doubts());
  EXPECT_TRUE(absl::StrContains(ToJson(report), R"("sameTopic": true)"));
}

TEST_F(Operations, AStartTellsWhatItSetsAsideFromWhatItCuts) {
  StrandSevenAndDeleteTheRest();
  const std::string start = "--start --mirror b-to-a --topics .*";
  const std::string plan = Output(start + " --dry-run", "A");
  EXPECT_TRUE(Has(plan, "offsets 0-2 would be set aside, since the source has deleted them\n"));
  EXPECT_TRUE(Has(plan, "would truncate 7 offsets, set aside 3 and copy 1."));

  const std::string started = Output(start, "A");
  EXPECT_TRUE(Has(started, "\norders-0: truncated offsets 3-9, saved as backup orders-0:"));
  EXPECT_TRUE(Has(started, "\norders-0: set aside offsets 0-2, saved as backup orders-0:"));
  EXPECT_TRUE(Has(Output("--describe", "A"), "orders-0: offsets 0-2 were set aside"));
  EXPECT_TRUE(Has(Output("--describe --json", "A"), R"("setAsideRange": {)"));
}

TEST_F(Operations, AStartsJsonHasBothTails) {
  StrandSevenAndDeleteTheRest();
  const std::string json = Output("--start --mirror b-to-a --topics .* --json", "A");
  EXPECT_TRUE(Has(json, R"("tail": {)") && Has(json, R"("setAsideTail": {)"));
}

TEST_F(Operations, AStartSaysWhyItCopiesAPartitionAgain) {
  CatchUp(mirror);
  FailOver(mirror);
  b.partition("orders").DeleteBefore(Offset(1));
  const std::string start = "--start --mirror a-to-b --topics .*";
  const std::string plan = Output(start + " --dry-run");
  EXPECT_TRUE(Has(plan, "\norders  0          -     3-3       0-2\n"));
  EXPECT_TRUE(Has(plan, "orders-0: offsets 1-2 would be set aside, and copied again: "));
  const std::string json = Output(start + " --dry-run --json");
  EXPECT_TRUE(Has(json, R"("keepRange": null)") && Has(json, R"("copyAgain": ")"));

  EXPECT_TRUE(Has(Output(start), "orders-0: set aside offsets 1-2, saved as backup orders-0:"));
  ASSERT_TRUE(world.RunUntil([&] { return mirror.CaughtUp(); }));
  EXPECT_TRUE(Has(Output("--verify --mirror a-to-b"), " 0-2 "));
}

TEST_F(Operations, DescribeShowsTheRetentionThatTheOperatorGaveACopy) {
  CatchUp(mirror, {{"topic.properties.exclude", "retention.ms"}});
  EXPECT_TRUE(Has(Output("--describe --json"), R"("ownRetention": null)"));
  b.topic_config("orders")["retention.ms"] = "3600000";
  RunOneSync();
  EXPECT_TRUE(Has(Output("--describe"),
                  "a-to-b: orders: the mirror topic has a retention of its own, so it may delete "
                  "records that the "
                  "source still has: retention.ms=3600000\n"));
  for (const char* line : {"--describe --json", "--list --json"}) {
    EXPECT_TRUE(Has(Output(line), R"("retention.ms": "3600000")")) << line;
  }
}

TEST_F(Operations, AnExportTakesWhatWasSetAsideOnlyOnRequest) {
  StrandSevenAndDeleteTheRest();
  Output("--start --mirror b-to-a --topics .*", "A");
  const std::string list = Output("--salvage", "A");
  EXPECT_TRUE(Has(list, "  set-aside  0-2      -  ") && Has(list, "  truncated  3-9      3  "));
  const std::string aside = TailOfKind(list, "set-aside");

  const Result stranded = TryOnA("--salvage --export -");
  EXPECT_EQ(stranded.status, 0);
  EXPECT_EQ(std::ranges::count(stranded.out, '\n'), 7);
  EXPECT_TRUE(Has(stranded.out, R"("belowCut":false,"setAside":false,"stranded":true)"));
  EXPECT_TRUE(Has(stranded.err, "left out 1 set-aside backup") && Has(stranded.err, aside) &&
              Has(stranded.err, "--tail NAME"));

  const std::string named = Output("--salvage --export - --tail " + aside, "A");
  EXPECT_EQ(std::ranges::count(named, '\n'), 3);
  EXPECT_TRUE(Has(named, R"("belowCut":false,"setAside":true,"stranded":false)"));
  EXPECT_EQ(std::ranges::count(Output("--salvage --export - --set-aside", "A"), '\n'), 10);
}

TEST_F(Operations, APurgeAfterAnExportSparesWhatThatLeftOut) {
  StrandSevenAndDeleteTheRest();
  Output("--start --mirror b-to-a --topics .*", "A");
  const Result result = TryOnA("--salvage --topics .* --purge --export " + file);
  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(Has(result.out, "Exported 7 records of 1 backup") &&
              Has(result.out, "Purged 1 backup"));
  const std::string left = Output("--salvage --json", "A");
  EXPECT_TRUE(Has(left, R"("setAside": true)") && !Has(left, R"("setAside": false)"));
}

TEST_F(Operations, APurgeTakesWhatWasSetAsideOnlyOnRequest) {
  StrandSevenAndDeleteTheRest();
  Output("--start --mirror b-to-a --topics .*", "A");
  const Result result = TryOnA("--salvage --topics .* --purge");
  EXPECT_TRUE(Has(result.out, "Purged 1 backup") && Has(result.err, "left out 1 set-aside backup"));
  EXPECT_TRUE(Has(Output("--salvage", "A"), "  set-aside  0-2  "));

  EXPECT_TRUE(Has(TryOnA("--salvage --set-aside").err, "needs --export or --purge"));
  EXPECT_TRUE(Has(Output("--salvage --topics .* --purge --set-aside", "A"), "Purged 1 backup"));
  EXPECT_FALSE(Has(Output("--salvage", "A"), "orders"));
}

TEST_F(Operations, AnExportOfASetAsideTailEndsInsideItsLastBatch) {
  CatchUp(mirror);
  FailOver(mirror);
  a.partition("orders").DeleteBefore(Offset(2));
  Output("--start --mirror a-to-b --topics .*");
  const std::string aside = TailOfKind(Output("--salvage"), "set-aside");
  EXPECT_EQ(std::ranges::count(Output("--salvage --export - --tail " + aside), '\n'), 2);
}

TEST_F(Operations, OnlyWhatNoConsumerOfTheSourceGotIsStranded) {
  const testkit::Partition orders = a.partition("orders");
  const testkit::Write torn{.value = "torn", .producer = ProducerId(1), .transactional = true};
  const testkit::Write whole{.value = "whole", .producer = ProducerId(2), .transactional = true};
  const testkit::Write open{.value = "open", .producer = ProducerId(3), .transactional = true};
  ASSERT_TRUE(orders.Produce(torn).ok() && orders.Produce({.value = "copied"}).ok());
  ASSERT_TRUE(orders.Produce(whole).ok() && orders.CommitTransaction(whole.producer).ok());
  CatchUp(mirror);
  FailOver(mirror);
  ASSERT_TRUE(orders.CommitTransaction(torn.producer).ok());
  ASSERT_TRUE(orders.Produce({.value = "late"}).ok() && orders.Produce(open).ok());
  ASSERT_TRUE(a.MirrorOf(b).Create().ok());
  Output("--start --mirror b-to-a --topics .*", "A");

  std::vector<bool> stranded;
  const std::string lines = Output("--salvage --export -", "A");
  for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
    stranded.push_back(absl::StrContains(line, R"("stranded":true)"));
  }
  EXPECT_EQ(stranded, (std::vector{true, false, false, true, false})) << lines;
}

TEST_F(Operations, SalvageExportsAndPurgesOnlyWhatIsNamed) {
  a.CreateTopic("a.b");
  a.CreateTopic("a-b");
  CutTails();
  EXPECT_EQ(std::ranges::count(Output("--salvage --export -"), '\n'), 6);

  EXPECT_TRUE(Has(Try("--salvage --topics a.b,ordrs --export -").err, "'ordrs' has no backup"));

  const std::string purged = Output("--salvage --topics a.b --purge --export " + file);
  EXPECT_TRUE(Has(purged, "Exported 2 records of 1 backup") &&
              Has(purged, "Purged 1 backup: a.b-0:"));
  const std::string lines = Read(file);
  EXPECT_TRUE(Has(lines, R"("topic":"a.b","partition":0,"offset":2,)"));
  EXPECT_TRUE(lines.ends_with(R"("key":null,"value":"on-b"})"
                              "\n"))
      << lines;
  const std::string left = Output("--salvage");
  EXPECT_TRUE(Has(left, "\na-b-0:") && Has(left, "\norders-0:") && !Has(left, "\na.b-0:"));

  EXPECT_TRUE(FailsWithOneLine("--salvage --topics .* --purge --export " + file, "exists"));
  EXPECT_TRUE(FailsWithOneLine("--salvage --topics .* --purge --export " + folder + "/absent/x",
                               "No such file"));
  EXPECT_EQ(Read(file), lines);
  EXPECT_EQ(Output("--salvage"), left);
}

TEST_F(Operations, AnExportThatIsCutShortLeavesNoFileAndPurgesNothing) {
  a.CreateTopic("stock");
  CutTails();
  const std::string listed = Output("--salvage");
  intercept = [](const wire::AdminCarrier& request) {
    const bool lost = request.request_number == wire::kAdminApi<wire::ReadTailRequest>.key &&
                      Has(std::string(request.body), "orders");
    return lost ? absl::UnavailableError("the broker is gone") : absl::OkStatus();
  };

  const Result to_file = Try("--salvage --topics .* --purge --export " + file);
  EXPECT_EQ(to_file.status, 1);
  EXPECT_TRUE(Has(to_file.err, "the broker is gone") && Has(to_file.err, "was not written"));
  EXPECT_TRUE(std::filesystem::is_empty(folder));
  EXPECT_EQ(Output("--salvage"), listed);

  const Result to_pipe = Try("--salvage --export -");
  EXPECT_EQ(to_pipe.status, 1);
  EXPECT_TRUE(Has(to_pipe.out, R"("topic":"stock")") && Has(to_pipe.err, "incomplete"));
}

TEST_F(Operations, SalvageFailsWhileABrokerIsSilentUnlessTheTailIsNamed) {
  CutTails();
  b.broker(2).Sleep();
  const Result list = Try("--salvage");
  EXPECT_EQ(list.status, 1);
  EXPECT_TRUE(Has(list.err, "the backups on one broker could not be listed"));
  EXPECT_EQ(Try("--salvage --export " + file).status, 1);
  EXPECT_TRUE(std::filesystem::is_empty(folder));

  const std::string row = list.out.substr(list.out.find("\norders-0:") + 1);
  EXPECT_TRUE(Has(Output("--salvage --tail " + row.substr(0, row.find(' ')) + " --export " + file),
                  "Exported 2 records"));
}

}  // namespace
}  // namespace kmirror::cli
