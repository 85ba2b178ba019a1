// The flags and the output that a migration needs.
#include <string>

#include "gtest/gtest.h"
#include "kmirror/cli/session/options.h"
#include "tests/cli/tool_fixture.h"

namespace kmirror::cli {
namespace {

using Migration = Tool;

TEST(From, TakesLatestOrATimeThatCanBeReadInOneWayOnly) {
  EXPECT_EQ(ParseFrom("latest").value(), wire::StartMirrorTopicsRequest::kFromLatest);
  for (const char* text : {"2026-03-01T08:00:00Z", "2026-03-01T09:00:00+01:00", "1772352000000"}) {
    EXPECT_EQ(ParseFrom(text).value(), 1772352000000) << text;
  }
  for (const char* text : {"", "earliest", "2026", "1772352000", "2026-03-01T08:00:00", "-1"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(ParseFrom(text).status())) << text;
  }
}

TEST_F(Migration, ItsFlagsAreRefusedElsewhere) {
  EXPECT_TRUE(FailsWithOneLine("--stop --mirror m --from latest", "--from needs --start"));
  EXPECT_TRUE(FailsWithOneLine("--start --mirror m --topics x --from now", "'now' is not latest"));
  EXPECT_TRUE(FailsWithOneLine("--list --source-bootstrap-server a", "needs --create or --alter"));
}

TEST_F(Migration, TheSourcesAddressMayComeBesideTheFile) {
  Output("--create --mirror m --source-bootstrap-server a --mirror-config " +
         File("bootstrap.servers=elsewhere\nclient.id=mine"));
  EXPECT_EQ(b.catalog().FindMirror("m")->config,
            (Properties{{"bootstrap.servers", "a"}, {"client.id", "mine"}}));
}

TEST_F(Migration, EachReportSaysWhatIsLeftOut) {
  ASSERT_TRUE(mirror.Create().ok());
  const std::string start = "--start --mirror a-to-b --topics orders --from latest";
  EXPECT_TRUE(Has(Output(start + " --dry-run"), "orders-0: offsets 0-2 would be left out"));
  EXPECT_TRUE(Has(Output(start + " --dry-run --json"), R"("neededBytes": 0)"));
  Output(start);
  ASSERT_TRUE(a.partition("orders").Produce({.records = 2}).ok());
  world.RunFor(absl::Seconds(1));
  EXPECT_TRUE(Has(Output("--describe"), "--from has left its older records out"));
  EXPECT_TRUE(Has(Output("--describe --json"), R"("leftOutBelow": 3)"));
  EXPECT_TRUE(Has(Output("--verify --mirror a-to-b"), "left them out on purpose"));
}

TEST_F(Migration, TheDryRunNamesAMissingUserAndStillSucceeds) {
  a.scram_users() = {{"alice", ScramUser::Mechanism::kSha512}};
  ASSERT_TRUE(mirror.Create().ok());
  const std::string check = "--start --mirror a-to-b --topics orders --dry-run";
  EXPECT_TRUE(Has(Output(check), "Pre-flight check:\n  users: user 'alice' has no SCRAM-SHA-512"));
  EXPECT_TRUE(Has(Output(check + " --json"), R"("subject": "users")"));
}

}  // namespace
}  // namespace kmirror::cli
