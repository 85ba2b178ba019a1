// What the operator reads about many partitions, from the tool and in the brokers' logs.
#include <algorithm>
#include <cstdint>
#include <sstream>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gtest/gtest.h"
#include "kmirror/cli/output/describe_text.h"
#include "kmirror/cli/output/text_output.h"
#include "tests/cli/tool_fixture.h"

namespace kmirror::cli {
namespace {

int64_t TimesIn(const std::string& text, const std::string& part) {
  const auto pieces = absl::StrSplit(text, part);
  return std::distance(pieces.begin(), pieces.end()) - 1;
}

class LongReport : public Tool {
 protected:
  ~LongReport() override { world.TraceTo(nullptr); }

  // With "orders", the mirror then has that many partitions.
  void Widen(int32_t partitions) { a.CreateTopic("wide", {.partitions = partitions - 1}); }

  std::ostringstream logs;
};

TEST_F(LongReport, FiftyPartitionsAreAllListedAndOneMoreAreNot) {
  Widen(50);
  CatchUp(mirror);
  const std::string whole = Output("--describe");
  EXPECT_EQ(TimesIn(whole, " MIRRORING "), 50);
  EXPECT_FALSE(Has(whole, "Total") || Has(whole, "--all"));

  a.GrowTopic("wide", 50);
  world.RunFor(absl::Minutes(1));
  const std::string totals =
      "Total of a-to-b: 51 partitions, 51 MIRRORING. Lag: 0 offsets. Lag time: up to 0ms.\n";
  const std::string brief = Output("--describe");
  EXPECT_TRUE(brief.ends_with("\nNo partition needs attention. --all lists all 51.\n" + totals))
      << brief;
  EXPECT_FALSE(Has(brief, "wide") || Has(brief, "PARTITION"));
  const std::string all = Output("--describe --all");
  EXPECT_EQ(TimesIn(all, " MIRRORING "), 51);
  EXPECT_TRUE(all.ends_with("\n\n" + totals)) << all;
  EXPECT_EQ(TimesIn(Output("--describe --json"), R"("partition":)"), 51);
  EXPECT_FALSE(Has(Output("--describe --watch --timeout 1s"), "wide-0"));
  EXPECT_TRUE(Has(Output("--describe --watch --timeout 1s --all"), "wide-49"));
  EXPECT_TRUE(FailsWithOneLine("--pause --mirror a-to-b --all", "--all needs --describe"));
}

TEST_F(LongReport, AStopOfAThousandPartitionsNamesOnlyTheOneWithAnAbort) {
  Widen(1000);
  ASSERT_TRUE(
      a.partition("wide", 777).Produce({.producer = ProducerId(7), .transactional = true}).ok());
  CatchUp(mirror);
  a.Crash();
  const std::string brief = Output("--stop --mirror a-to-b");
  EXPECT_LT(TimesIn(brief, "\n"), 20) << brief;
  EXPECT_EQ(TimesIn(brief, " yes\n"), 1);
  EXPECT_TRUE(Has(brief, "\nwide-777: aborted the transaction of producer 7 "));
  EXPECT_TRUE(Has(brief,
                  "\nListed: the 1 partition in need of attention. --all lists all 1000.\n"
                  "Total: 1000 partitions, 1000 writable.\nLast known lag: 0 offsets. "));
  EXPECT_TRUE(Has(brief, "\nAborted: 1 transaction.\nClamped: 0 group offsets. "));
  EXPECT_EQ(TimesIn(Output("--stop --mirror a-to-b --all"), " yes\n"), 1000);
  EXPECT_EQ(TimesIn(Output("--stop --mirror a-to-b --json"), "lastMirroredOffset"), 1000);
}

TEST_F(LongReport, ADryRunAStartAndAVerifyCountWhatTheyDoNotList) {
  Widen(60);
  for (int32_t i = 0; i < 59; ++i) ASSERT_TRUE(a.partition("wide", i).Produce().ok());
  CatchUp(mirror);
  const std::string verified = Output("--verify --mirror a-to-b");
  EXPECT_TRUE(verified.ends_with(
      "No partition needs attention. --all lists all 60.\n"
      "Total: 62 records the same, 0 compacted, 0 offsets not yet copied. 0 partitions different, "
      "0 undecided.\n60 of 60 partitions of mirror a-to-b passed.\n"))
      << verified;
  EXPECT_EQ(TimesIn(Output("--verify --mirror a-to-b --all"), " same\n"), 60);

  // Each partition then has a reset that the source lacks.
  FailOver(mirror);
  const std::string start = "--start --mirror a-to-b --topics .*";
  const std::string plan = Output(start + " --dry-run");
  EXPECT_EQ(TimesIn(plan, "\nwide "), 49);
  EXPECT_TRUE(Has(plan,
                  "Listed: the 50 most urgent of the 60 partitions in need of attention. --all "
                  "lists all 60.\nA start of a-to-b would truncate 60 offsets"));
  EXPECT_EQ(TimesIn(Output(start + " --dry-run --all"), "\nwide "), 59);
  const std::string started = Output(start);
  EXPECT_EQ(TimesIn(started, ": truncated offsets "), 50);
  EXPECT_TRUE(started.ends_with(
      "--describe --all lists all 60.\n"
      "Total: 60 partitions, 60 aligned. In those it truncated 60 offsets and set aside 0.\n"))
      << started;
  EXPECT_EQ(TimesIn(Output("--describe --all"), " were truncated"), 2);
  EXPECT_TRUE(Has(Output("--salvage"), "\nTotal: 60 backups of "));
}

TEST_F(LongReport, ADeadSourceIsLoggedOnceByEachBrokerAndDescribedOnce) {
  Widen(60);
  CatchUp(mirror);
  world.TraceTo(&logs);
  for (const int outages : {1, 2}) {
    a.Crash();
    world.RunFor(absl::Minutes(outages == 1 ? 6 : 1));
    EXPECT_EQ(TimesIn(logs.str(), ": waiting: "), 3 * outages);
    const std::string text = Output("--describe");
    EXPECT_EQ(TimesIn(text, " MIRRORING "), 50);
    EXPECT_TRUE(Has(text, " and 50 more: waiting: "));
    EXPECT_TRUE(text.ends_with("60 MIRRORING. Lag: unknown. Lag time: unknown.\n")) << text;
    EXPECT_TRUE(Has(Try("--stop --drain --mirror a-to-b --timeout 5").err, "nothing was stopped"));
    a.Restart();
    ASSERT_TRUE(world.RunUntil([&] { return mirror.CaughtUp(); }));
    world.RunFor(absl::Seconds(10));
  }
}

TEST_F(LongReport, WhatAStopsReportHasNoRoomForIsInTheLog) {
  const testkit::Partition orders = a.partition("orders");
  CatchUp(mirror);
  b.SetGroupActive("zebra", true);
  orders.CommitOffset("zebra", Offset(1));
  for (int i = 0; i < 40; ++i) {
    ASSERT_TRUE(orders.Produce({.producer = ProducerId(100 + i), .transactional = true}).ok());
    orders.CommitOffset(absl::StrCat("group-", 100 + i), Offset(999));
  }
  world.RunFor(absl::Seconds(30));
  world.TraceTo(&logs);

  const Result stop = Try("--stop --mirror a-to-b");
  EXPECT_TRUE(Has(stop.out, "aborted 8 more transactions; the log of the broker"));
  EXPECT_TRUE(Has(stop.out, "9 more groups did not keep the source's offset; the log of"));
  // It comes last by its name, but is the only one in danger.
  EXPECT_TRUE(Has(stop.err, "may skip records: zebra\n"));
  const std::string both = stop.out + logs.str();
  for (int i = 100; i < 140; ++i) {
    EXPECT_EQ(TimesIn(both, absl::StrCat("aborted the transaction of producer ", i, " ")), 1) << i;
    EXPECT_EQ(TimesIn(both, absl::StrCat("group group-", i, " is at offset ")) +
                  TimesIn(both, absl::StrCat("group 'group-", i, "' is at offset ")),
              1)
        << i;
  }
}

TEST_F(LongReport, TheDoubtsThatAStopsReportHasNoRoomForAreInTheLog) {
  const testkit::TransactionalProducer producer = a.StartProducer("clerk");
  for (int i = 0; i < 40; ++i) a.CreateTopic(absl::StrCat("other-", i));
  CatchUp(mirror);
  world.RunFor(absl::Minutes(3));
  producer.Send(a.partition("orders"));
  for (int i = 0; i < 40; ++i) producer.Send(a.partition(absl::StrCat("other-", i)));
  producer.Commit();
  world.RunFor(absl::Seconds(5));
  world.TraceTo(&logs);

  const std::string stop = Output("--stop --mirror a-to-b --topics orders");
  EXPECT_EQ(TimesIn(stop, "transactions also span topic"), 32);
  EXPECT_TRUE(Has(stop, "and more, which the broker that planned it has logged"));
  EXPECT_EQ(TimesIn(logs.str(), "doubt: transactions also span topic"), 40);
}

TEST(ALongReport, ListsTheUrgentPartitionsHoweverManyAreMerelyBehind) {
  wire::DescribedMirror mirror{.mirror_name = "m", .topics = {{.topic_name = "t"}}};
  auto& partitions = mirror.topics[0].partitions;
  for (int32_t i = 0; i < 100; ++i) {
    partitions.push_back({.partition_index = i,
                          .state = "MIRRORING",
                          .lag = 2,
                          .writable = true,
                          .lag_ms = 61'000,
                          .stop = {{.end_offset = Offset(5), .lag = 2, .lag_age_ms = 3000}}});
  }
  partitions[96].suspect = true;
  partitions[97].writable = false;
  partitions[97].stop.reset();
  partitions[98].stop->aborted = {{.producer_id = ProducerId(7), .committed_on = "t-0"}};
  partitions[98].stop->aborted_count = 1;
  partitions[99].stop->clamped = {{"ahead", Offset(1), Offset(4)}};
  partitions[99].lag = -1;

  const std::string stop = ToText(StopReport{.outcome = {.topics = {{}}}, .mirror = mirror});
  EXPECT_EQ(TimesIn(stop, "\nt  "), 50);
  for (const char* part :
       {"t-96: suspect", " NO\n", "t-98: aborted", "t-99: group ahead is at offset 4, AHEAD",
        "Total: 100 partitions, 99 writable.\n", "At least 1 may be torn.\n",
        "Last known lag: 198 offsets, and unknown for 1 partition. Its age: up to 3s, and"}) {
    EXPECT_TRUE(Has(stop, part));
  }
  const std::string described = DescribeText({.mirrors = {mirror}});
  EXPECT_TRUE(Has(described, "t-96: suspect"));
  EXPECT_TRUE(
      Has(described, "Lag: 198 offsets, and unknown for 1 partition. Lag time: up to 1m01s"));
  EXPECT_TRUE(FailureTable({mirror}).ends_with("100 FAILED partitions, 0 of them NonRetryable.\n"));
}

TEST(ALongReport, AbridgesARollbackAndTheObstaclesOfADrain) {
  StopDryRunReport planned{.outcome = {.topics = {{}}}, .topics = {{.topic_name = "t"}}};
  wire::DescribedRollback& rollback = planned.topics[0].rollback.emplace();
  StopReport drain{.stopped = false};
  for (int32_t i = 0; i < 70; ++i) {
    rollback.partitions.push_back({i, {Offset(1), Offset(3)}});
    drain.moving.push_back({"t", i, 1, "it is behind"});
  }
  EXPECT_TRUE(ToText(planned).ends_with(
      "t-49: would truncate offsets 1-2\n... and 20 more. --all lists them.\n"
      "In all it would truncate 140 offsets of 70 partitions.\n"));
  EXPECT_EQ(TimesIn(ToText(planned, Detail::kAll), ": would truncate"), 70);
  EXPECT_EQ(TimesIn(ToText(drain), "it is behind"), 50);
  EXPECT_TRUE(ToText(drain).ends_with("Total: 70 still moving. --all lists them all.\n"));
  EXPECT_EQ(TimesIn(ToText(drain, Detail::kAll), "it is behind"), 70);
}

}  // namespace
}  // namespace kmirror::cli
