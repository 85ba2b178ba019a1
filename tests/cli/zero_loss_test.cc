// --switchover and --synchronous.
#include <string>

#include "gtest/gtest.h"
#include "kmirror/zero_loss/switchover.h"
#include "tests/cli/tool_fixture.h"

namespace kmirror::cli {
namespace {

class BothSides : public Tool {
 protected:
  BothSides() { CatchUp(mirror); }

  std::string Described(const std::string& cluster) {
    world.RunFor(absl::Seconds(11));
    const Result result = Type("--bootstrap-server " + cluster + " --describe");
    return result.out + result.err;
  }
};

TEST_F(BothSides, ASwitchoverNeedsItsReverseMirrorAndSaysWhatItDid) {
  const std::string command = "--switchover --mirror a-to-b --reverse b-to-a";
  EXPECT_TRUE(FailsWithOneLine(command, "b-to-a"));
  ASSERT_TRUE(a.MirrorOf(b).Create().ok());
  EXPECT_TRUE(Has(Output(command + " --dry-run"), "would be closed by its write gate"));
  ASSERT_TRUE(a.partition("orders").Produce().ok());

  const Result result = Try(command);

  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(Has(result.out, "Switched over mirror a-to-b, 1 topic: orders."));
  EXPECT_TRUE(Has(result.out, "The source now mirrors this cluster, by mirror b-to-a."));
  EXPECT_EQ(b.partition("orders").ReadCommitted().size(), 4);
  EXPECT_TRUE(Has(Output(command + " --json"), R"("closedMs": -1)"));
  EXPECT_EQ(Try("--switchover --mirror a-to-b --abort").status, 1);
}

TEST_F(BothSides, AForcedAbortReopensTheSourceAndItsWritesAreShown) {
  Output("--switchover --mirror a-to-b");
  EXPECT_TRUE(Has(Described("A"), "orders: closed for writes by a switchover to mirror a-to-b"));
  EXPECT_TRUE(Has(Output("--switchover --abort --force", "A"), "takes writes again"));
  // The checker hears only of what is forced through these links.
  EXPECT_TRUE(zero_loss::ForceReopen(a.ToolLinks(), {}).value().empty());
  world.RunFor(absl::Seconds(1));
  ASSERT_TRUE(a.partition("orders").Produce({.records = 2}).ok());
  EXPECT_TRUE(Has(Described("B"), "the old source has 2 offsets that this cluster lacks"));
}

TEST_F(BothSides, AReverseMirrorNeedsItsRightsBeforeAnythingIsClosed) {
  ASSERT_TRUE(a.MirrorOf(b).Create().ok());
  may = [this](Acl::Operation operation, Acl::Resource, absl::string_view) {
    return operation != Acl::Operation::kAlterConfigs ||
           connected_with.at("bootstrap.servers") == "B";
  };
  intercept = [this](const wire::AdminCarrier& request) {
    const bool to_source = request.request_number == wire::kAdminApi<wire::GuardTopicsRequest>.key;
    connected_with["bootstrap.servers"] = to_source ? "A" : "B";
    return absl::OkStatus();
  };
  EXPECT_TRUE(FailsWithOneLine("--switchover --mirror a-to-b --reverse b-to-a",
                               "right to alter its configs"));
  EXPECT_TRUE(a.partition("orders").Produce().ok());
}

TEST_F(BothSides, ADescribeAndAStopSayWhatIsSynchronous) {
  EXPECT_TRUE(Has(Output("--synchronous on --mirror a-to-b"), "is synchronous for 1 topic"));
  EXPECT_TRUE(Has(Described("A"), "orders: writes wait for mirror a-to-b of cluster b"));
  a.CreateTopic("stock");
  EXPECT_TRUE(Has(Described("B"), "stock: not synchronous, since it joined later"));
  world.Disconnect(a, b);
  EXPECT_TRUE(Has(Described("B"), "orders: the source is not getting confirmations"));
  EXPECT_TRUE(Has(Try("--stop --mirror a-to-b").out, "MAY BE MISSING, in stock-0."));
}

TEST_F(BothSides, AMirrorFindsOutThatItsSourceWasForced) {
  Output("--synchronous on --mirror a-to-b");
  EXPECT_TRUE(Has(Output("--synchronous off --force", "A"), "no longer waits for 1 topic"));
  EXPECT_TRUE(Has(Described("B"), "no longer synchronous"));
  EXPECT_TRUE(Has(Try("--stop --mirror a-to-b --json").out, R"("hasAcknowledged": false)"));
}

TEST_F(BothSides, FlagsThatDoNotGoTogetherAreNamed) {
  EXPECT_TRUE(FailsWithOneLine("--synchronous yes --mirror m", "takes on or off, not 'yes'"));
  EXPECT_TRUE(
      FailsWithOneLine("--synchronous off --mirror m --transactions", "needs --synchronous on"));
  EXPECT_TRUE(FailsWithOneLine("--synchronous on --force", "--force needs --synchronous off"));
  EXPECT_TRUE(FailsWithOneLine("--switchover --mirror m --force", "--force needs --abort"));
  EXPECT_TRUE(FailsWithOneLine("--stop --mirror m --reverse r", "--reverse needs --switchover"));
}

}  // namespace
}  // namespace kmirror::cli
