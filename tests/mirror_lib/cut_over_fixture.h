// A cut-over from A to B and back, with the library's own intervals.
#ifndef KMIRROR_TESTS_CUT_OVER_FIXTURE_H_
#define KMIRROR_TESTS_CUT_OVER_FIXTURE_H_

#include <string>

#include "absl/strings/str_join.h"
#include "tests/mirror_lib/admin_fixture.h"

namespace kmirror {

class CutOverFixture : public AdminFixture {
 protected:
  // A cluster with the library's default intervals.
  testkit::Cluster Add(const std::string& name, testkit::ClusterOptions options = {}) {
    options.engine = {};
    return world.AddCluster(name, std::move(options));
  }

  // "stopped" and its warnings, or what holds it up.
  std::string Drain(const testkit::Cluster& cluster, const testkit::Mirror& which) {
    const wire::DrainMirrorTopicsRequest request{.mirror_name = which.name(), .wait_ms = 10'000};
    const auto response = Call(cluster.broker(0).admin(), request).value();
    std::string text = response.stopped ? "stopped" : "moving";
    for (const std::string& warning : response.warnings) text += "\n" + warning;
    for (const wire::DrainObstacle& obstacle : response.moving) text += "\n" + obstacle.reason;
    EXPECT_TRUE(!response.stopped || world.RunUntil([&] { return which.Stopped(); }));
    return text;
  }

  static SyncStatus StepOf(const testkit::Mirror& which, const std::string& name) {
    for (const SyncStatus& step : which.status().sync_steps) {
      if (step.step == name) return step;
    }
    return {.error = "no such step"};
  }

  static std::string WarningsOf(const testkit::Mirror& which, const std::string& step) {
    return absl::StrJoin(StepOf(which, step).warnings, "\n");
  }

  const testkit::Mirror reverse = a.MirrorOf(b);
};

}  // namespace kmirror

#endif  // KMIRROR_TESTS_CUT_OVER_FIXTURE_H_
