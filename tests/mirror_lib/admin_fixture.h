// Two clusters in memory, and typed calls to their admin services.
#ifndef KMIRROR_TESTS_ADMIN_FIXTURE_H_
#define KMIRROR_TESTS_ADMIN_FIXTURE_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "gtest/gtest.h"
#include "kmirror/admin_service.h"
#include "kmirror/testkit/world.h"
#include "kmirror/wire/internal/admin_messages.h"

namespace kmirror {

inline const absl::Status kOk;

inline testing::AssertionResult Has(absl::string_view text, absl::string_view part) {
  if (absl::StrContains(text, part)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << text << "' lacks '" << part << "'";
}

inline testing::AssertionResult Refused(const absl::Status& status, ErrorCode code,
                                        absl::string_view cause) {
  if (ErrorCodeOf(status) == code) return Has(status.message(), cause);
  return testing::AssertionFailure() << "the result is " << ErrorCodeOf(status) << ": " << status;
}

// B, with three brokers, is to mirror A, which has the topic "orders".
class AdminFixture : public testing::Test {
 protected:
  using Outcomes = std::map<std::string, absl::Status>;

  AdminFixture() { EXPECT_TRUE(a.CreateTopic("orders").Produce({.records = 3}).ok()); }
  void TearDown() override {
    EXPECT_TRUE(world.violations().empty()) << world.violations().front();
  }

  // The answer is there once the world has run for long enough.
  template <typename Request>
  static auto Send(AdminService& service, const Request& request, Authorizer may = AllowAll) {
    auto answer = std::make_shared<std::optional<absl::StatusOr<typename Request::Response>>>();
    service.Call(request, std::move(may), [answer](auto result) { *answer = std::move(result); });
    return answer;
  }

  template <typename Request>
  auto Call(AdminService& service, const Request& request, Authorizer may = AllowAll) {
    const auto answer = Send(service, request, std::move(may));
    EXPECT_TRUE(world.RunUntil([&] { return answer->has_value(); }));
    return answer->value();
  }

  Outcomes Start(const testkit::Cluster& cluster, const testkit::Mirror& which,
                 const std::string& pattern = ".*", Authorizer may = AllowAll) {
    const wire::StartMirrorTopicsRequest request{.mirror_name = which.name(),
                                                 .topic_patterns = std::vector{pattern}};
    const auto response = Call(cluster.broker(0).admin(), request, std::move(may));
    if (!response.ok()) return {{"", response.status()}};
    Outcomes outcomes;
    for (const auto& [topic, error] : response->topics) outcomes[topic] = error.status();
    return outcomes;
  }

  void CatchUp(const testkit::Mirror& which, Properties config = {}, const char* topics = ".*") {
    EXPECT_EQ(which.Create(std::move(config)), absl::OkStatus());
    EXPECT_EQ(which.Start(topics), absl::OkStatus());
    EXPECT_TRUE(world.RunUntil([&] { return which.CaughtUp(); }));
    world.RunFor(absl::Seconds(2));
  }

  void FailOver(const testkit::Mirror& which) {
    EXPECT_EQ(which.Stop(), absl::OkStatus());
    EXPECT_TRUE(world.RunUntil([&] { return which.Stopped(); }));
  }

  wire::DescribedMirror Describe(int32_t broker = 0) {
    return Call(b.broker(broker).admin(), wire::DescribeClusterMirrorsRequest())
        .value()
        .mirrors.at(0);
  }

  void RunOneSync() { world.RunFor(testkit::QuickEngineOptions().metadata_refresh_interval * 1.2); }

  // Makes the host answer `error` to that mutation, the next `times` times.
  void Refuse(testkit::Mutation kind, const absl::Status& error, int times = 1'000'000) {
    const auto left = std::make_shared<int>(times);
    b.BeforeMutation([=](int32_t /*broker*/, testkit::Mutation mutation) {
      return mutation == kind && (*left)-- > 0 ? error : absl::OkStatus();
    });
  }
  void RefuseNothing() { Refuse(testkit::Mutation::kAppend, absl::OkStatus()); }

  testkit::World world;
  const testkit::Cluster a = world.AddCluster("a");
  const testkit::Cluster b = world.AddCluster("b", {.brokers = 3});
  const testkit::Mirror mirror = b.MirrorOf(a);
};

}  // namespace kmirror

#endif  // KMIRROR_TESTS_ADMIN_FIXTURE_H_
