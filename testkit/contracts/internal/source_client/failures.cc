// A source that cannot be reached, and a setting that is bad.
#include <utility>

#include "absl/strings/match.h"
#include "kmirror/testkit/contracts/internal/source_client/source.h"

namespace kmirror::testkit::internal::source_client_checks {
namespace {

TEST_P(SourceClientContract, ASourceThatCannotBeReachedFailsEachCallAsRetriable) {
  source_->Connect(source_->harness->unreachable_config());
  ASSERT_NE(source_->client, nullptr) << "a client must not connect when it is created";
  EXPECT_TRUE(Fails(source_->CallOnce<SourceCluster>(
                        [&](auto done) { source_->client->DescribeCluster({}, std::move(done)); }),
                    IsRetriable));
  EXPECT_TRUE(Fails(source_->LookUp({{source_->name, 0}})[0], IsRetriable));
  EXPECT_TRUE(Fails(source_->Configs({source_->name})[0], IsRetriable));
  const Result<Properties> effective = source_->EffectiveConfigs({source_->name})[0];
  EXPECT_TRUE(IsUnsupported(effective.status()) || Fails(effective, IsRetriable));
  const Result<Properties> of_group = source_->GroupConfigs({source_->name})[0];
  EXPECT_TRUE(IsUnsupported(of_group.status()) || Fails(of_group, IsRetriable));
  const Result<Handover> handover = source_->LookUpHandover();
  EXPECT_TRUE(IsUnsupported(handover.status()) || Fails(handover, IsRetriable));
  EXPECT_TRUE(Fails(source_->ListGroups(), IsRetriable));
  EXPECT_TRUE(Fails(source_->DescribeAcls(), IsRetriable));
}

TEST_P(SourceClientContract, TheFactoryNamesASettingThatIsBad) {
  Properties config = source_->harness->config();
  config["bootstrap.servers"] = "";
  absl::Status status;
  source_->harness->Invoke(
      [&] { status = source_->harness->factory().Create("m", config).status(); });
  EXPECT_TRUE(Fails(status, absl::IsInvalidArgument));
  EXPECT_TRUE(absl::StrContains(status.message(), "bootstrap.servers")) << status;
}

}  // namespace
}  // namespace kmirror::testkit::internal::source_client_checks
