#include "kmirror/internal/partition/local_log.h"

#include <utility>

#include "gtest/gtest.h"
#include "kmirror/testkit/world.h"
#include "tests/mirror_lib/bare_logs.h"

namespace kmirror::internal {
namespace {

struct SlowLogs : BareLogs {
  void Describe(Leadership, Callback<LogDescription> done) override { answer = std::move(done); }
  Callback<LogDescription> answer;
};

TEST(LocalLog, KeepsAHighWatermarkThatOvertookADescriptionAndNoEarlierOne) {
  testkit::World world;
  SlowLogs logs;
  const Host host{.executor = world.AddCluster("b").broker(0).executor(), .log_store = &logs};
  const Scope scope(host.executor);
  const Leadership leadership;
  const epoch::EpochHistory no_epochs;
  LocalLog log(host, scope, leadership, no_epochs);
  const auto refresh = [&](Offset meanwhile) {
    Task<> task;
    task.Run(log.Refresh());
    if (meanwhile.known()) log.NoteCommitted(meanwhile);
    std::move(logs.answer)(
        LogDescription{.start = Offset(0), .end = Offset(9), .committed_end = Offset(5)});
    EXPECT_TRUE(world.RunUntil([&] { return !task.running(); }));
    return log.committed_end();
  };
  EXPECT_EQ(refresh(Offset(9)), Offset(9));
  EXPECT_EQ(refresh(kNoOffset), Offset(5));
}

}  // namespace
}  // namespace kmirror::internal
