// ChangeCatalog().
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "kmirror/testkit/contracts/internal/metadata_log/brokers.h"

namespace kmirror::testkit::internal::metadata_log_checks {
namespace {

TEST_P(MetadataLogContract, TheCallersEngineLearnsOfAChangeBeforeItCompletes) {
  const int broker = host_->last();
  const auto seen = std::make_shared<std::atomic<int64_t>>(0);
  MetadataLogHarness* const harness = host_->harness.get();
  ASSERT_TRUE(Succeeds(host_->Call<void>([&](Callback<void> done) {
    host_->log(broker).ChangeCatalog(host_->FirstChange(),
                                     [=, done = std::move(done)](absl::Status status) mutable {
                                       *seen = harness->catalog(broker).version().value();
                                       std::move(done)(std::move(status));
                                     });
  })));
  EXPECT_EQ(seen->load(), host_->Version(1).value());
}

TEST_P(MetadataLogContract, EveryEngineLearnsOfEveryChangeInOrder) {
  const std::vector<CatalogChange> changes = {
      host_->FirstChange(),
      host_->AddMirror(2, "other"),
      {.version = host_->Version(3), .removed_mirrors = {"other"}}};
  int turn = 0;
  for (const CatalogChange& change : changes) {
    ASSERT_TRUE(Succeeds(host_->Change(change, turn++ % host_->harness->broker_count())));
  }
  EXPECT_TRUE(host_->AllLearn(changes));
}

TEST_P(MetadataLogContract, AChangeThatIsNotTheNextIsAConflict) {
  ASSERT_TRUE(Succeeds(host_->Change(host_->FirstChange())));
  EXPECT_TRUE(Fails(host_->Change(host_->AddMirror(1, "late")), IsConflict));
  EXPECT_TRUE(Fails(host_->Change(host_->AddMirror(3, "early")), IsConflict));
  EXPECT_TRUE(host_->AllLearn({host_->FirstChange()}));
}

TEST_P(MetadataLogContract, OfTwoChangesAtOnceOneWins) {
  const auto start = [&](int broker, const char* name) {
    return host_->Start<void>([&](auto done) {
      host_->log(broker).ChangeCatalog(host_->AddMirror(2, name), std::move(done));
    });
  };
  ASSERT_TRUE(Succeeds(host_->Change(host_->FirstChange())));
  const auto first = start(0, "first");
  const auto second = start(host_->last(), "second");
  const bool first_won = host_->Await(first).ok();
  EXPECT_NE(host_->Await(second).ok(), first_won);
  EXPECT_TRUE(
      host_->AllLearn({host_->FirstChange(), host_->AddMirror(2, first_won ? "first" : "second")}));
}

TEST_P(MetadataLogContract, TheCatalogSurvivesACrash) {
  ASSERT_TRUE(Succeeds(host_->Change(host_->FirstChange())));
  host_->harness->Crash();
  EXPECT_TRUE(host_->AllLearn({host_->FirstChange()}));
  EXPECT_TRUE(Fails(host_->Change(host_->AddMirror(1, "late")), IsConflict));
  EXPECT_TRUE(Succeeds(host_->Change(host_->AddMirror(2, "next"))));
}

TEST_P(MetadataLogContract, ARemovedTopicStaysOutOfTheCatalogAndAnotherKeepsItsRecords) {
  const std::vector<CatalogChange> changes = {
      host_->FirstChange(),
      {.version = host_->Version(2),
       .topics = {{.name = "gone", .mirror = "m", .id = host_->Id(3)}}},
      {.version = host_->Version(3), .removed_topics = {"gone"}}};
  ASSERT_TRUE(Succeeds(host_->Change(changes[0])));
  ASSERT_TRUE(Succeeds(host_->Store(host_->Record(4, 1))));
  ASSERT_TRUE(Succeeds(host_->Change(changes[1])));
  ASSERT_TRUE(Succeeds(host_->Change(changes[2])));
  EXPECT_TRUE(host_->AllLearn(changes));
  host_->harness->Crash();
  EXPECT_TRUE(host_->AllLearn(changes));
  EXPECT_TRUE(host_->OnEveryBroker(
      [&](int i) { return host_->Load(host_->Key(), i) == host_->Record(4, 1); }));
}

}  // namespace
}  // namespace kmirror::testkit::internal::metadata_log_checks
