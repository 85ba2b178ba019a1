// Each action when its broker dies with the answer, or when none answers.
#include <algorithm>
#include <memory>
#include <string>

#include "gtest/gtest.h"
#include "kmirror/wire/internal/admin_messages.h"
#include "tests/cli/tool_fixture.h"

namespace kmirror::cli {
namespace {

class Outage : public Tool {
 protected:
  // The next request of this kind takes effect, and its answer is lost.
  template <typename Request>
  void LoseAnswer(bool crash = false) {
    lost = false;
    edit = [this, crash](wire::AdminCarrier& reply) {
      if (lost || reply.request_number != wire::kAdminApi<Request>.key) return absl::OkStatus();
      lost = true;
      if (crash) b.broker(0).Crash();
      return OutcomeUnknownError("the broker closed the connection");
    };
  }

  template <typename Request>
  std::string Survive(const std::string& line) {
    LoseAnswer<Request>();
    const Result result = Try(line);
    EXPECT_TRUE(lost) << line;
    EXPECT_EQ(result.status, 0) << line << ": " << result.err;
    return result.out + result.err;
  }

  bool lost = false;
};

TEST_F(Outage, EachActionGivesItsResultThoughItsAnswerIsLost) {
  const std::string named = " --mirror a-to-b";
  const std::string config = named + " --mirror-config " + File("bootstrap.servers=a\nacks=1");
  const std::string warning = "Warning: acks: it does not apply to a mirror\n";
  EXPECT_EQ(Survive<wire::CreateClusterMirrorRequest>("--create" + config),
            "Created mirror a-to-b.\n" + warning);
  EXPECT_EQ(Survive<wire::AlterClusterMirrorRequest>("--alter" + config),
            "Altered mirror a-to-b.\n" + warning);
  EXPECT_TRUE(
      Has(Survive<wire::PlanStartRequest>("--start --dry-run --topics .*" + named), "copy 3."));
  EXPECT_EQ(Survive<wire::StartMirrorTopicsRequest>("--start --topics .*" + named),
            "Started 1 topic of mirror a-to-b: orders.\n");
  ASSERT_TRUE(world.RunUntil([&] { return mirror.CaughtUp(); }));
  EXPECT_TRUE(Has(Survive<wire::DescribeClusterMirrorsRequest>("--list"), "a-to-b"));
  EXPECT_TRUE(Has(Survive<wire::DescribeClusterMirrorsRequest>("--describe"), "MIRRORING"));
  EXPECT_TRUE(Has(Survive<wire::CompareLogsRequest>("--verify" + named), "1 of 1 partition"));
  EXPECT_TRUE(Has(Survive<wire::PauseMirrorTopicsRequest>("--pause" + named), "Paused 1 topic"));
  EXPECT_TRUE(Has(Survive<wire::ResumeMirrorTopicsRequest>("--resume" + named), "Resumed 1 topic"));
  EXPECT_TRUE(Has(Survive<wire::RecoverMirrorTopicsRequest>("--recover" + named), "1 topic"));
  EXPECT_TRUE(Has(Survive<wire::DrainMirrorTopicsRequest>("--stop --drain" + named),
                  "Drained and stopped 1 topic"));
  EXPECT_TRUE(Has(Survive<wire::DeleteClusterMirrorRequest>("--delete" + named), "Deleted mirror"));
  EXPECT_EQ(b.catalog().FindMirror("a-to-b"), nullptr);
}

TEST_F(Outage, AFailoverOutlivesItsBroker) {
  CatchUp(mirror);
  a.Crash();
  LoseAnswer<wire::StopMirrorTopicsRequest>(/*crash=*/true);
  EXPECT_TRUE(Has(Output("--stop --mirror a-to-b"), "Stopped 1 topic"));
  EXPECT_TRUE(lost);
  EXPECT_TRUE(b.partition("orders").Produce().ok());
}

TEST_F(Outage, ARepeatTakesNoOtherMirrorForItsOwn) {
  ASSERT_TRUE(mirror.Create({{"ssl.key.password", "theirs"}}).ok());
  LoseAnswer<wire::CreateClusterMirrorRequest>();
  const std::string file = File("bootstrap.servers=a\nfetch.backoff.ms=100\nssl.key.password=ours");
  EXPECT_TRUE(FailsWithOneLine("--create --mirror a-to-b --mirror-config " + file, "exists"));
  LoseAnswer<wire::DeleteClusterMirrorRequest>();
  EXPECT_TRUE(FailsWithOneLine("--delete --mirror mistyped", "unknown mirror"));
}

TEST_F(Outage, ARepeatedAlterStillWarnsOfASourceThatDoesNotAnswer) {
  ASSERT_TRUE(mirror.Create().ok());
  world.Disconnect(a, b);
  EXPECT_TRUE(Has(Survive<wire::AlterClusterMirrorRequest>(
                      "--alter --mirror a-to-b --mirror-config " + File("ssl.key.password=new")),
                  "cannot use the source"));
}

TEST_F(Outage, AStartWhoseAnswerIsLostStillSaysWhatItCut) {
  WriteOnTheCopy();
  EXPECT_TRUE(
      Has(Survive<wire::StartMirrorTopicsRequest>("--start --mirror a-to-b --topics .*"),
          "Started 1 topic of mirror a-to-b: orders.\norders-0: truncated offsets 3-5, saved"));
}

TEST_F(Outage, ASalvageLosesAndRepeatsNoRecord) {
  WriteOnTheCopy();
  Output("--start --mirror a-to-b --topics .*");
  const std::string records = Output("--salvage --export -");
  EXPECT_EQ(Survive<wire::ListTailsRequest>("--salvage --export -"), records);
  EXPECT_EQ(Survive<wire::ReadTailRequest>("--salvage --export -"), records);
  EXPECT_TRUE(Has(Survive<wire::PurgeTailRequest>("--salvage --topics .* --purge"), "Purged 1"));
}

TEST_F(Outage, APurgeOutlivesTheBrokerThatRelayedIt) {
  WriteOnTheCopy();
  b.partition("orders").Elect(2);
  Output("--start --mirror a-to-b --topics .*");
  LoseAnswer<wire::PurgeTailRequest>(/*crash=*/true);
  EXPECT_TRUE(Has(Output("--salvage --topics .* --purge"), "Purged 1 backup: orders-0:2:"));
  EXPECT_TRUE(lost);
}

TEST_F(Outage, ADryRunWaitsForANewLeader) {
  WriteOnTheCopy();
  int pages = 0;
  edit = [&](wire::AdminCarrier& reply) {
    auto plan = wire::UnpackResponse<wire::PlanStartRequest>(reply);
    if (++pages < 3) plan->topics[0].partitions[0].error.code = ErrorCode::kLeaderNotAvailable;
    reply = wire::PackResponse<wire::PlanStartRequest>(plan);
    return absl::OkStatus();
  };
  EXPECT_TRUE(
      Has(Output("--start --dry-run --mirror a-to-b --topics .*"), "would truncate 3 offsets"));
}

TEST_F(Outage, AVerifyWaitsForAsLongAsAChangeWould) {
  CatchUp(mirror);
  absl::Duration back = world.elapsed() + absl::Seconds(100);
  intercept = [&](const wire::AdminCarrier& request) {
    const bool compares = request.request_number == wire::kAdminApi<wire::CompareLogsRequest>.key;
    return compares && world.elapsed() < back ? RetriableError("refused") : absl::OkStatus();
  };
  const Result result = Try("--verify --mirror a-to-b");
  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(Has(result.err, "Warning: no broker is responding"));
  back = absl::InfiniteDuration();
  EXPECT_TRUE(Has(Try("--verify --mirror a-to-b").err, "timed out after 2m00s: refused"));
}

TEST_F(Outage, AnAddressThatNeverAnswersFailsAtOnceUnlessATimeOutIsGiven) {
  CatchUp(mirror);
  const absl::Duration began = world.elapsed();
  intercept = [&](const auto&) {
    return world.elapsed() < began + absl::Seconds(3) ? RetriableError("refused")
                                                      : absl::OkStatus();
  };
  EXPECT_TRUE(FailsWithOneLine("--stop --mirror a-to-b", "refused"));
  EXPECT_EQ(world.elapsed(), began);
  EXPECT_TRUE(Has(Output("--stop --mirror a-to-b --timeout 10s"), "Stopped 1 topic"));
}

TEST_F(Outage, AChangeThatGetsNoAnswerSaysThatItMayHaveHappened) {
  CatchUp(mirror);
  edit = [](auto&) { return OutcomeUnknownError("no answer"); };
  EXPECT_TRUE(FailsWithOneLine("--stop --mirror a-to-b --timeout 3s", "may have taken effect"));
}

TEST_F(Outage, ABrokerThatFallsSilentDoesNotTakeAllTheTime) {
  CatchUp(mirror);
  intercept = [&](const wire::AdminCarrier& request) {
    using Stop = wire::StopMirrorTopicsRequest;
    if (lost || request.request_number != wire::kAdminApi<Stop>.key) return absl::OkStatus();
    lost = true;
    // And request.timeout.ms, as the TCP client does.
    world.RunFor(absl::Milliseconds(wire::UnpackRequest<Stop>(request)->timeout_ms + 30'000));
    return OutcomeUnknownError("timed out");
  };
  EXPECT_TRUE(Has(Output("--stop --mirror a-to-b"), "Stopped 1 topic"));
}

}  // namespace
}  // namespace kmirror::cli
