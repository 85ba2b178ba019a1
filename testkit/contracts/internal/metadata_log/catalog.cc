// ChangeCatalog().
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "kmirror/testkit/contracts/internal/metadata_log/brokers.h"

namespace kmirror::testkit::internal::metadata_log_checks {
namespace {

METADATA_LOG_CHECK(TheCallersEngineLearnsOfAChangeBeforeItCompletes) {
  // A completion that comes too late must not find the harness gone.
  struct Witness {
    std::mutex mutex;
    MetadataLogHarness* harness = nullptr;
    CatalogVersion seen;
  };
  const int broker = host.last();
  const auto witness = std::make_shared<Witness>();
  witness->harness = host.harness.get();
  EXPECT_TRUE(Succeeds(host.Call<void>([&](Callback<void> done) {
    auto look = [witness, broker, done = std::move(done)](absl::Status status) mutable {
      const std::scoped_lock lock(witness->mutex);
      if (witness->harness != nullptr) witness->seen = witness->harness->catalog(broker).version();
      std::move(done)(std::move(status));
    };
    host.log(broker).ChangeCatalog(host.FirstChange(), std::move(look));
  })));
  const std::scoped_lock lock(witness->mutex);
  witness->harness = nullptr;
  EXPECT_EQ(witness->seen, host.Version(1));
}

METADATA_LOG_CHECK(EveryEngineLearnsOfEveryChangeInOrder) {
  const std::vector<CatalogChange> changes = {
      host.FirstChange(),
      host.AddMirror(2, "other"),
      {.version = host.Version(3), .removed_mirrors = {"other"}}};
  int turn = 0;
  for (const CatalogChange& change : changes) {
    ASSERT_TRUE(Succeeds(host.Change(change, turn++ % host.harness->broker_count())));
  }
  EXPECT_TRUE(host.AllLearn(changes));
}

METADATA_LOG_CHECK(AChangeThatIsNotTheNextIsAConflict) {
  ASSERT_TRUE(Succeeds(host.Change(host.FirstChange())));
  EXPECT_TRUE(Fails(host.Change(host.AddMirror(1, "late")), IsConflict));
  EXPECT_TRUE(Fails(host.Change(host.AddMirror(3, "early")), IsConflict));
  EXPECT_TRUE(host.AllLearn({host.FirstChange()}));
}

METADATA_LOG_CHECK(OfTwoChangesAtOnceOneWins) {
  const auto start = [&](int broker, const char* name) {
    return host.Start<void>([&](auto done) {
      host.log(broker).ChangeCatalog(host.AddMirror(2, name), std::move(done));
    });
  };
  ASSERT_TRUE(Succeeds(host.Change(host.FirstChange())));
  const auto first = start(0, "first");
  const auto second = start(host.last(), "second");
  const bool first_won = host.Await(first).ok();
  EXPECT_NE(host.Await(second).ok(), first_won);
  EXPECT_TRUE(
      host.AllLearn({host.FirstChange(), host.AddMirror(2, first_won ? "first" : "second")}));
}

METADATA_LOG_CHECK(TheCatalogSurvivesACrash) {
  ASSERT_TRUE(Succeeds(host.Change(host.FirstChange())));
  host.harness->Crash();
  EXPECT_TRUE(host.AllLearn({host.FirstChange()}));
  EXPECT_TRUE(Fails(host.Change(host.AddMirror(1, "late")), IsConflict));
  EXPECT_TRUE(Succeeds(host.Change(host.AddMirror(2, "next"))));
}

METADATA_LOG_CHECK(ARemovedTopicStaysOutOfTheCatalogAndAnotherKeepsItsRecords) {
  const std::vector<CatalogChange> changes = {
      host.FirstChange(),
      {.version = host.Version(2), .topics = {{.name = "gone", .mirror = "m", .id = host.Id(3)}}},
      {.version = host.Version(3), .removed_topics = {"gone"}}};
  ASSERT_TRUE(Succeeds(host.Change(changes[0])));
  ASSERT_TRUE(Succeeds(host.Store(host.Record(4, 1))));
  ASSERT_TRUE(Succeeds(host.Change(changes[1])));
  ASSERT_TRUE(Succeeds(host.Change(changes[2])));
  EXPECT_TRUE(host.AllLearn(changes));
  host.harness->Crash();
  EXPECT_TRUE(host.AllLearn(changes));
  EXPECT_TRUE(
      host.OnEveryBroker([&](int i) { return host.Load(host.Key(), i) == host.Record(4, 1); }));
}

}  // namespace
}  // namespace kmirror::testkit::internal::metadata_log_checks
