// An engine refuses a host that lacks what its capabilities claim.
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "kmirror/examples/embed/logs.h"
#include "kmirror/examples/embed/metadata.h"
#include "tests/mirror_lib/admin_fixture.h"
#include "tests/mirror_lib/bare_logs.h"

namespace kmirror {
namespace {

class OnlyCommits : public SyncTarget {
  void CommitGroupOffsets(std::vector<GroupCommit> commits,
                          BatchCallback<std::vector<Group>> done) override {
    std::move(done)(std::vector<Result<std::vector<Group>>>(commits.size(), std::vector<Group>()));
  }
};

struct ErrorLog : Observer {
  void Log(Severity severity, absl::string_view message) override {
    if (severity == Severity::kError) lines.emplace_back(message);
  }
  std::vector<std::string> lines;
};

class HostCheck : public AdminFixture {
 protected:
  testing::AssertionResult IsRefusedFor(absl::string_view cause) {
    const absl::Status status = Engine::Create(host).status();
    if (!absl::IsInvalidArgument(status)) return testing::AssertionFailure() << status;
    return Has(status.message(), cause);
  }

  void Connect(Engine& engine) {
    metadata.Start({[&](const state::CatalogChange& change) { engine.OnCatalogChange(change); },
                    [&](const Leadership& leadership) { engine.OnLeadership(leadership); }});
  }

  const wire::CreateClusterMirrorRequest create{.mirror_name = "m",
                                                .config = {{"bootstrap.servers", "a:9092"}}};
  embed::Metadata metadata;
  embed::Logs logs{metadata};
  Host host{.cluster_id = "mine",
            .executor = b.broker(0).executor(),
            .log_store = &logs,
            .metadata_log = &metadata,
            .sources = &b.broker(0).sources(),
            .capabilities = embed::Logs::kCapabilities};
};

TEST_F(HostCheck, AHostThatPassesMirrors) {
  const std::unique_ptr<Engine> engine = Engine::Create(host).value();
  Connect(*engine);
  AdminService admin(*engine);
  ASSERT_EQ(Call(admin, create).status(), kOk);
  const wire::StartMirrorTopicsRequest start{.mirror_name = "m", .topic_patterns = {{".*"}}};
  ASSERT_EQ(Call(admin, start).status(), kOk);
  EXPECT_TRUE(world.RunUntil([&] { return logs.log({"orders", 0}).end == Offset(3); }));
}

TEST_F(HostCheck, NamesEachMemberThatIsMissing) {
  host = {.broker = BrokerId(-1)};
  for (const char* member :
       {"cluster_id", "executor", "log_store", "metadata_log", "sources", "broker"}) {
    EXPECT_TRUE(IsRefusedFor(std::string("Host::") + member));
  }
}

TEST_F(HostCheck, NamesEachMethodThatACapabilityCallsFor) {
  BareLogs bare;
  host.log_store = &bare;
  const auto with = [&](bool Capabilities::* capability, bool value) {
    host.capabilities = {.preserves_tails = false, .has_groups = false};
    host.capabilities.*capability = value;
  };
  with(&Capabilities::preserves_tails, true);
  for (const char* method : {"ListPreservedTails", "ReadPreservedTail", "PurgePreservedTail"}) {
    EXPECT_TRUE(IsRefusedFor(method));
  }
  host.capabilities.cuts_tails = false;
  EXPECT_EQ(Engine::Create(host).status(), kOk);

  with(&Capabilities::holds_cleanup, true);
  EXPECT_TRUE(IsRefusedFor("AllowCompaction"));
  EXPECT_TRUE(IsRefusedFor("HoldCleanup"));
  host.capabilities.tiers_logs = true;
  EXPECT_TRUE(IsRefusedFor("AllowUploads"));
  with(&Capabilities::tiers_logs, true);
  EXPECT_TRUE(IsRefusedFor("needs holds_cleanup"));
  with(&Capabilities::pid_reset, false);
  EXPECT_TRUE(IsRefusedFor("ResetProducers"));
  with(&Capabilities::transactional_batches, false);
  EXPECT_TRUE(IsRefusedFor("ResetProducers"));
}

TEST_F(HostCheck, AHostEitherClampsGroupOffsetsOrSaysThatItHasNoGroups) {
  SyncTarget empty;
  OnlyCommits only_commits;
  host.capabilities.has_groups = true;
  EXPECT_TRUE(IsRefusedFor("ClampGroupOffsets"));
  host.sync_target = &empty;
  EXPECT_TRUE(IsRefusedFor("has_groups"));
  host.sync_target = &b.broker(0).sync_target();
  EXPECT_EQ(Engine::Create(host).status(), kOk);

  host.capabilities.has_groups = false;
  host.sync_target = &empty;
  EXPECT_EQ(Engine::Create(host).status(), kOk);
  host.sync_target = &only_commits;
  EXPECT_TRUE(IsRefusedFor("ClampGroupOffsets"));
}

TEST_F(HostCheck, AnEngineThatWasConstructedOnAFaultyHostDoesNothingAndSaysWhy) {
  CatchUp(mirror);
  ErrorLog errors;
  host.capabilities.has_groups = true;
  host.observer = &errors;
  Engine engine(host);
  engine.OnCatalogChange(b.catalog().Snapshot());
  engine.OnLeadership(b.partition("orders").leadership());
  world.RunFor(absl::Seconds(1));
  EXPECT_TRUE(engine.Status().empty());

  AdminService admin(engine);
  EXPECT_TRUE(Has(Call(admin, create).status().message(), "ClampGroupOffsets"));
  EXPECT_TRUE(metadata.catalog().mirrors().empty());
  ASSERT_EQ(errors.lines.size(), 1);
  EXPECT_TRUE(Has(errors.lines[0], "ClampGroupOffsets"));
}

TEST_F(HostCheck, WithoutAnObserverTheCauseGoesToStandardError) {
  host.log_store = nullptr;
  Engine engine(host);
  testing::internal::CaptureStderr();
  Connect(engine);
  world.RunFor(absl::Seconds(1));
  EXPECT_TRUE(Has(testing::internal::GetCapturedStderr(), "Host::log_store is null"));

  host.executor = nullptr;
  EXPECT_DEATH(Engine{host}, "Host::executor is null");
}

// The check cannot see an answer that comes later.
TEST_F(HostCheck, AClampThatTurnsOutToBeUnsupportedFailsThePartition) {
  Refuse(testkit::Mutation::kClampGroupOffsets, UnsupportedError("no clamps here"));
  ASSERT_EQ(mirror.Create(), kOk);
  ASSERT_EQ(mirror.Start(), kOk);
  world.RunFor(absl::Seconds(5));
  const state::PartitionRecord record = b.partition("orders").record();
  EXPECT_EQ(record.state, state::PartitionState::kFailed);
  EXPECT_TRUE(Has(record.error, "no clamps here"));
}

}  // namespace
}  // namespace kmirror
