// What the tool says, held against what is so.
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "kmirror/cli/output/reports.h"
#include "kmirror/wire/internal/admin_messages.h"
#include "tests/cli/tool_fixture.h"

namespace kmirror::cli {
namespace {

class Claims : public Tool {
 protected:
  // "orders" is mirrored, and "stock" is in the mirror but cannot be created.
  void LeaveATopicUncreated() {
    CatchUp(mirror, {}, "orders");
    a.CreateTopic("stock");
    Refuse(testkit::Mutation::kEnsureTopics, absl::InvalidArgumentError("the policy forbids it"));
    const Result started = Try("--start --mirror a-to-b --topics stock");
    EXPECT_EQ(started.status, 1);
    EXPECT_EQ(started.out, "");
  }

  template <typename Request, typename Change>
  void EditEach(Change change) {
    edit = [change](wire::AdminCarrier& reply) {
      if (reply.request_number != wire::kAdminApi<Request>.key) return absl::OkStatus();
      auto response = wire::UnpackResponse<Request>(reply);
      change(response.value());
      reply = wire::PackResponse<Request>(response);
      return absl::OkStatus();
    };
  }

  // The step "groups" as the leader of "orders" describes it, beside engines that give these.
  wire::DescribedSyncStep MergedWith(const std::vector<wire::DescribedSyncStep>& steps) {
    const auto others = [&](const auto& /*request*/, BatchCallback<wire::AdminCarrier> done) {
      std::vector<absl::StatusOr<wire::AdminCarrier>> answers;
      for (const wire::DescribedSyncStep& step : steps) {
        wire::ReadEngineStatusResponse status;
        status.mirrors.push_back({.mirror_name = "a-to-b", .sync_steps = {step}});
        answers.emplace_back(wire::PackResponse<wire::ReadEngineStatusRequest>(status));
      }
      std::move(done)(std::move(answers));
    };
    AdminService service(b.broker(asked).engine(), others);
    return GroupsOf(Call(service, wire::DescribeClusterMirrorsRequest()).value().mirrors.at(0));
  }

  int32_t asked = 0;
};

TEST_F(Claims, ATopicThatCouldNotBeCreatedIsCountedNowhere) {
  LeaveATopicUncreated();
  const std::string absent = "a-to-b: stock: the local topic does not exist yet";
  const Result list = Try("--list");
  EXPECT_TRUE(Has(list.out, "a-to-b                         1 ") && Has(list.err, absent));
  EXPECT_TRUE(Has(Try("--list --json").out, R"("exists": false)"));
  EXPECT_TRUE(Has(Try("--describe --json").err, absent));
  EXPECT_TRUE(Has(Output("--describe --watch --timeout 1s"), "lag unknown for 1 absent topic"));
  for (const std::string action : {"--pause", "--resume", "--stop"}) {
    const Result result = Try(action + " --mirror a-to-b");
    EXPECT_EQ(result.status, 1) << action;
    EXPECT_TRUE(Has(result.out, "ed 1 topic of mirror a-to-b: orders."));
    EXPECT_TRUE(
        Has(result.err, "topic 'stock': it is in the mirror, but the local topic does not"));
  }
  EXPECT_TRUE(b.partition("orders").writable());
}

TEST_F(Claims, AStopIsNotWritableWithoutEachOfItsTopics) {
  LeaveATopicUncreated();
  const std::string json = Try("--stop --mirror a-to-b --json").out;
  EXPECT_TRUE(Has(json, "\"stopped\": false,\n  \"writable\": false"));
  EXPECT_TRUE(Has(json, "UNKNOWN_TOPIC_OR_PARTITION"));
}

TEST_F(Claims, ATopicThatWasDeletedAfterItsStopFailsNoLaterStop) {
  a.CreateTopic("stock");
  CatchUp(mirror);
  Output("--stop --mirror a-to-b --topics stock");
  b.DeleteTopic("stock");
  const Result result = Try("--stop --mirror a-to-b");
  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(Has(result.out, "Stopped 1 topic of mirror a-to-b: orders."));
}

TEST_F(Claims, ATopicThatTheCallerMayNotSeeFailsAnActionOnTheWholeMirror) {
  CatchUp(mirror);
  may = [](auto /*operation*/, Acl::Resource resource, const auto& /*name*/) {
    return resource == Acl::Resource::kClusterMirror;
  };
  for (const std::string action :
       {"--salvage", "--verify", "--pause", "--resume", "--recover", "--stop --drain", "--stop"}) {
    const Result result = Try(action + " --mirror a-to-b");
    EXPECT_EQ(result.status, 1) << action;
    EXPECT_TRUE(Has(result.err, "orders") && Has(result.err, "not authorized")) << action;
  }
  EXPECT_TRUE(
      Has(Try("--stop --mirror a-to-b --json").out, "\"stopped\": false,\n  \"writable\": false"));
}

TEST_F(Claims, ARepeatedStartHasStartedAndCutNothing) {
  WriteOnTheCopy();
  const std::string start = "--start --mirror a-to-b --topics .*";
  EXPECT_TRUE(Has(Output(start), "truncated offsets 3-5"));
  EXPECT_EQ(Output(start), "Mirroring already: orders.\n");
  const std::string json = Output(start + " --json");
  EXPECT_TRUE(Has(json, R"("running": true)") && Has(json, R"("cutRange": null)"));
}

TEST_F(Claims, AStartThatSeesAnEarlierOneToItsEndReportsTheCut) {
  WriteOnTheCopy();
  b.broker(2).Crash();
  EXPECT_FALSE(Has(Try("--start --mirror a-to-b --topics .*").out, "truncated offsets"));
  intercept = [this](const wire::AdminCarrier& request) {
    using Start = wire::StartMirrorTopicsRequest;
    if (request.request_number == wire::kAdminApi<Start>.key) b.broker(2).Restart();
    return absl::OkStatus();
  };
  EXPECT_TRUE(Has(Try("--start --mirror a-to-b --topics .*").out, "truncated offsets 3-5"));
}

TEST_F(Claims, AStartBelievesNoBrokerThatHasYetToHearOfIt) {
  WriteOnTheCopy();
  const wire::DescribedMirror stale = Describe();
  int looks = 0;
  EditEach<wire::DescribeClusterMirrorsRequest>([&](auto& response) {
    if (++looks < 3) response.mirrors = {stale};
    if (looks == 3) response.mirrors[0].topics.clear();
  });
  EXPECT_TRUE(Has(Output("--start --mirror a-to-b --topics .*"), "truncated offsets 3-5"));
}

TEST_F(Claims, APauseIsOnlyAskedForUntilThePartitionsObey) {
  WriteOnTheCopy();
  b.broker(2).Crash();
  ASSERT_TRUE(mirror.Start().ok());
  const Result held = Try("--pause --mirror a-to-b");
  EXPECT_TRUE(Has(held.out, "Asked to pause 1 topic") && Has(held.err, "not paused yet: orders-0"));
  b.broker(2).Restart();
  EXPECT_TRUE(Has(Output("--pause --mirror a-to-b"), "Paused 1 topic"));
  EXPECT_EQ(b.partition("orders").state(), state::PartitionState::kPaused);
}

TEST_F(Claims, AResumeFailsForAPartitionThatWaitsToBeRecovered) {
  CatchUp(mirror);
  a.DeleteTopic("orders");
  world.RunFor(absl::Minutes(1));
  const Result result = Try("--resume --mirror a-to-b");
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(Has(result.err, "orders-0 has failed: "));
}

TEST_F(Claims, ADrainCountsOnlyWhatWasDrained) {
  a.CreateTopic("stock");
  CatchUp(mirror);
  Output("--stop --mirror a-to-b --topics stock");
  const std::string text = Try("--stop --drain --mirror a-to-b").out;
  EXPECT_TRUE(Has(text, "Drained and stopped 1 topic of mirror a-to-b: orders."));
  EXPECT_TRUE(Has(text, "Stopped, WITHOUT a drain, 1 topic of mirror a-to-b: stock."));
  const std::string json = Try("--stop --drain --mirror a-to-b --topics stock --json").out;
  EXPECT_TRUE(Has(json, R"("drained": false)"));
}

TEST_F(Claims, ATopicThatTheSourceHasDeletedIsStoppedButNotDrained) {
  a.CreateTopic("stock");
  CatchUp(mirror);
  a.DeleteTopic("stock");
  const Result result = Try("--stop --drain --mirror a-to-b");
  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(Has(result.out, "Drained and stopped 1 topic of mirror a-to-b: orders."));
  EXPECT_TRUE(Has(result.out, "Stopped, WITHOUT a drain, 1 topic of mirror a-to-b: stock."));
  EXPECT_TRUE(Has(result.err, "'stock' was deleted on the source"));
}

TEST_F(Claims, AStepIsAsOldAsItsOldestEngineAndHasEveryWarningOnce) {
  CatchUp(mirror);
  RunOneSync();
  asked = b.partition("orders").leader();
  const wire::DescribedSyncStep merged =
      MergedWith({{"groups", 900'000, "", 7, {"x", "y"}}, {"groups", 1, "", 40, {"y", "z"}}});
  EXPECT_EQ(merged.last_success_age_ms, 900'000);
  EXPECT_EQ(merged.group_count, 40);
  EXPECT_EQ(merged.warnings, (std::vector<std::string>{"x", "y", "z"}));

  wire::DescribedSyncStep wordy{.step = "groups"};
  for (int i = 0; i < 80; ++i) wordy.warnings.push_back(absl::StrCat(i));
  wire::DescribedSyncStep other = wordy;
  for (std::string& warning : other.warnings) warning += "b";
  const std::vector<std::string> bounded = MergedWith({wordy, other}).warnings;
  EXPECT_EQ(bounded.size(), 101);
  EXPECT_EQ(bounded.back(), "further warnings are not shown");

  // The leader is not among those that answer.
  asked = (asked + 1) % 3;
  EXPECT_EQ(MergedWith({{"groups", 1}}).last_success_age_ms, -1);
}

TEST_F(Claims, TheFiguresOfGroupsReachTheOperator) {
  CatchUp(mirror);
  EditEach<wire::DescribeClusterMirrorsRequest>([](auto& response) {
    response.mirrors[0].sync_steps = {{"groups", 3000, "", 12, {"group g has members here"}}};
    auto& stop = response.mirrors[0].topics[0].partitions[0].stop;
    if (stop) stop->group_count = 11;
    if (stop) stop->offsets_age_ms = 4000;
  });
  EXPECT_TRUE(Has(Output("--describe"),
                  "\na-to-b: the offsets of 12 groups are 3s old\n"
                  "a-to-b: groups: group g has members here\n"));
  const Result json = Try("--describe --json");
  EXPECT_TRUE(Has(json.out, R"("groupCount": 12)") && Has(json.out, R"("offsetsAgeMs": 3000)"));
  EXPECT_TRUE(Has(json.err, "group g has members here"));
  EXPECT_TRUE(Has(Output("--list --json"), R"("group g has members here")"));

  EXPECT_TRUE(Has(Output("--stop --mirror a-to-b"), "  11      4s           yes\n"));
  const std::string stop = Output("--stop --mirror a-to-b --json");
  EXPECT_TRUE(Has(stop, R"("groupCount": 11)") && Has(stop, R"("offsetsAgeMs": 4000)"));
  EXPECT_FALSE(Has(Output("--describe"), "the offsets of"));
}

TEST_F(Claims, AGroupThatCouldNotBeStoredIsNotCalledClamped) {
  CatchUp(mirror);
  EditEach<wire::DescribeClusterMirrorsRequest>([](auto& response) {
    auto& stop = response.mirrors[0].topics[0].partitions[0].stop;
    if (!stop) return;
    stop->clamped = {{"refused", Offset(2), kNoOffset},
                     {"active", Offset(1), Offset(3)},
                     {"behind", Offset(9), Offset(3)}};
  });
  const Result result = Try("--stop --mirror a-to-b");
  EXPECT_TRUE(
      Has(result.out, "group refused has NO offset here, and is at offset 2 on the source"));
  EXPECT_TRUE(Has(result.out, "group active is at offset 3, AHEAD of 1 on the source"));
  EXPECT_TRUE(Has(result.err, "may skip records: active, refused\n"));
}

TEST_F(Claims, WhatThisClusterCannotHonourReachesTheOperator) {
  ASSERT_TRUE(mirror.Create().ok());
  const std::string start = "--start --mirror a-to-b --topics .* --json";
  EditEach<wire::PlanStartRequest>([](auto& plan) { plan.topics[0].warnings = {"no min ISR"}; });
  const Result planned = Try(start + " --dry-run");
  EXPECT_EQ(planned.err, "Warning: topic 'orders': no min ISR\n");
  EXPECT_TRUE(Has(planned.out, R"("no min ISR")"));
  EditEach<wire::StartMirrorTopicsRequest>([](auto& done) { done.warnings = {"no min ISR"}; });
  const Result started = Try(start);
  EXPECT_EQ(started.err, "Warning: no min ISR\n");
  EXPECT_TRUE(Has(started.out, R"("no min ISR")"));
}

TEST_F(Claims, NoValueInAFileChangesWithoutAWord) {
  const std::string create = "--create --mirror m --mirror-config ";
  EXPECT_TRUE(FailsWithOneLine(create + File("bootstrap.servers=a\ntopics.exclude=billing-\\d+"),
                               "line 2: topics.exclude: a single backslash is dropped"));
  EXPECT_TRUE(Has(Try(create + File("bootstrap.servers=a\ngroups.exclude=café")).err,
                  "line 2: groups.exclude: it is read as ISO 8859-1"));
  EXPECT_TRUE(Has(Try("--list --command-config " + File("client.id=a\\b")).err, "backslash"));
  const Result quoted = Try("--alter --mirror m --mirror-config " + File("topics.exclude=“x”"));
  EXPECT_EQ(quoted.status, 1);
  EXPECT_TRUE(Has(quoted.err, "control character"));
  Output("--alter --mirror m --mirror-config " + File("sync.interval.ms=2000"));
}

TEST(WeakerPromises, NoneIsAboutABatchThatKafkaNeverStores) {
  EXPECT_TRUE(WeakerPromises({.epochless_batches = false, .holds_cleanup = true}).empty());
}

}  // namespace
}  // namespace kmirror::cli
