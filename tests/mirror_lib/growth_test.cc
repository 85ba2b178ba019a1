// What a mirror that runs for years must not pile up, and what a clock that is set must not do.
#include <limits>
#include <memory>
#include <string>

#include "gtest/gtest.h"
#include "tests/mirror_lib/cut_over_fixture.h"

namespace kmirror {
namespace {

using Growth = CutOverFixture;

TEST_F(Growth, ATopicThatTheSourceHasDeletedHoldsUpNoDrain) {
  a.CreateTopic("scratch");
  CatchUp(mirror);
  a.DeleteTopic("scratch");
  EXPECT_EQ(
      Drain(b, mirror),
      "stopped\ntopic 'scratch' was deleted on the source, so it is stopped as it is, and may "
      "lack records");
  EXPECT_TRUE(b.catalog().topics().at("orders").drained);
  EXPECT_FALSE(b.catalog().topics().at("scratch").drained);
}

TEST_F(Growth, ATopicLeavesTheCatalogOnceItIsGoneHereAndCannotComeBack) {
  for (const char* name : {"both", "only-there", "stopped"}) a.CreateTopic(name);
  CatchUp(mirror);
  const state::PartitionKey key{mirror.name(), b.topic("both")->id, 0};
  const state::PartitionRecord record = b.partition("both").record();
  ASSERT_EQ(mirror.Stop("stopped"), kOk);
  for (const char* name : {"both", "only-there"}) a.DeleteTopic(name);
  for (const char* name : {"both", "stopped"}) b.DeleteTopic(name);
  EXPECT_FALSE(b.catalog().IsObsolete(key, record));
  world.RunFor(absl::Seconds(20));
  EXPECT_FALSE(b.catalog().topics().contains("both"));
  EXPECT_TRUE(b.catalog().IsObsolete(key, record));
  EXPECT_EQ(b.catalog().topics().size(), 3);
  EXPECT_FALSE(b.topic("stopped"));

  a.Crash();
  FailOver(mirror);
  b.DeleteTopic("only-there");
  world.RunFor(absl::Seconds(20));
  EXPECT_EQ(b.catalog().topics().size(), 1);
}

TEST_F(Growth, ASourceThatCannotBeUsedCostsNoWrites) {
  CatchUp(mirror);
  state::MirrorRecord broken = *b.catalog().FindMirror(mirror.name());
  broken.config.erase("bootstrap.servers");
  b.broker(0).metadata_log().ChangeCatalog(
      {.version = b.catalog().version() + 1, .mirrors = {broken}},
      [](const absl::Status& status) { EXPECT_EQ(status, kOk); });
  RunOneSync();
  EXPECT_TRUE(Has(b.partition("orders").status()->waiting_for, "bootstrap.servers"));
  const int64_t before = b.mutations(testkit::Mutation::kStoreRecords);
  world.RunFor(absl::Minutes(5));
  EXPECT_EQ(b.mutations(testkit::Mutation::kStoreRecords), before);
}

class TimerCounter final : public Executor {
 public:
  explicit TimerCounter(std::shared_ptr<Executor> inner) : inner_(std::move(inner)) {}
  void Post(Task task) override { inner_->Post(std::move(task)); }
  void PostAfter(absl::Duration delay, Task task) override {
    ++*pending;
    inner_->PostAfter(delay, [pending = pending, task = std::move(task)]() mutable {
      --*pending;
      std::move(task)();
    });
  }
  absl::Time Now() override { return inner_->Now(); }

  const std::shared_ptr<int> pending = std::make_shared<int>();

 private:
  std::shared_ptr<Executor> inner_;
};

TEST_F(Growth, ARequestsTimerEndsSoonAfterTheRequest) {
  const testkit::Broker broker = a.broker(0);
  const auto executor = std::make_shared<TimerCounter>(broker.executor());
  Engine engine({"a", executor, &broker.log_store(), &broker.metadata_log(), &broker.sources(),
                 &broker.sync_target()});
  AdminService service(engine);
  const wire::DeleteClusterMirrorRequest request{"none", std::numeric_limits<int32_t>::max()};
  EXPECT_FALSE(Call(service, request).ok());
  world.RunFor(absl::Seconds(2));
  EXPECT_EQ(*executor->pending, 0);
}

TEST_F(Growth, AClockThatIsSetBackStallsNoRateLimitAndHidesNoDeadSource) {
  for (int i = 0; i < 200; ++i)
    ASSERT_TRUE(a.partition("orders").Produce({.value_bytes = 1000}).ok());
  ASSERT_EQ(mirror.Create({{"mirror.replication.throttled.rate", "40000"}}), kOk);
  ASSERT_EQ(mirror.Start(), kOk);
  world.RunFor(absl::Seconds(5));
  b.StepClock(-absl::Hours(1));
  ASSERT_TRUE(
      world.RunUntil([&] { return b.partition("orders").status()->lag == 0; }, absl::Seconds(30)));

  mirror.Intercept({.fetch = [](const FetchRequest&, auto&) { return testkit::Delivery::kHold; }});
  b.StepClock(-absl::Hours(1));
  world.RunFor(absl::Seconds(10));
  const PartitionStatus status = b.partition("orders").status().value();
  EXPECT_EQ(status.lag, std::nullopt);
  EXPECT_GE(b.now() - status.last_fetch.value(), absl::Seconds(9));
}

}  // namespace
}  // namespace kmirror
