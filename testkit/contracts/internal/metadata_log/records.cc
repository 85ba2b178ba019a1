// Partition records. Their topic is in the catalog, or else the store might drop them.
#include <cstdint>
#include <utility>
#include <vector>

#include "kmirror/testkit/contracts/internal/metadata_log/brokers.h"

namespace kmirror::testkit::internal::metadata_log_checks {
namespace {

METADATA_LOG_CHECK(ARecordThatWasNeverStoredIsTheDefault) {
  ASSERT_TRUE(Succeeds(host.Change(host.FirstChange())));
  ASSERT_TRUE(Succeeds(host.Store(host.Record(0, 1))));
  for (const PartitionKey& key : {host.Key(1), {"m", host.Id(9), 0}, {"other", host.Id(1), 0}}) {
    EXPECT_EQ(host.Load(key), PartitionRecord{});
  }
}

METADATA_LOG_CHECK(TheWriterReadsItsRecordAtOnceAndOthersSoon) {
  ASSERT_TRUE(Succeeds(host.Change(host.FirstChange())));
  for (int broker = 0; broker <= host.last(); ++broker) {
    const PartitionRecord record = host.Record(broker, broker + 1);
    ASSERT_TRUE(Succeeds(host.Store(record, broker)));
    EXPECT_EQ(host.Load(host.Key(), broker), record);
    EXPECT_TRUE(host.OnEveryBroker([&](int i) { return host.Load(host.Key(), i) == record; }));
  }
}

METADATA_LOG_CHECK(AnEarlierLeadersWriteIsFenced) {
  ASSERT_TRUE(Succeeds(host.Change(host.FirstChange())));
  ASSERT_TRUE(Succeeds(host.Store(host.Record(5, 1))));
  EXPECT_TRUE(Fails(host.Store(host.Record(4, 2), host.last()), IsFenced));
  EXPECT_EQ(host.Load(host.Key()), host.Record(5, 1));
}

METADATA_LOG_CHECK(AWriteThatIsNotTheNextIsAConflict) {
  ASSERT_TRUE(Succeeds(host.Change(host.FirstChange())));
  ASSERT_TRUE(Succeeds(host.Store(host.Record(5, 1))));
  EXPECT_TRUE(Fails(host.Store(host.Record(5, 1, "late")), IsConflict));
  EXPECT_TRUE(Fails(host.Store(host.Record(6, 3, "early")), IsConflict));
  EXPECT_EQ(host.Load(host.Key()), host.Record(5, 1));
}

METADATA_LOG_CHECK(OfTwoWritesAtOnceOneWins) {
  const auto start = [&](int broker, const char* error) {
    return host.Start<std::vector<absl::Status>>([&](auto done) {
      host.log(broker).StoreRecords({{host.Key(), host.Record(5, 2, error)}}, std::move(done));
    });
  };
  const auto won = [&](const auto& answer) {
    const auto results = host.Await(answer);
    return results.ok() && results->size() == 1 && results->front().ok();
  };
  ASSERT_TRUE(Succeeds(host.Change(host.FirstChange())));
  ASSERT_TRUE(Succeeds(host.Store(host.Record(5, 1))));
  const auto first = start(0, "first");
  const auto second = start(host.last(), "second");
  EXPECT_NE(won(first), won(second));
  const PartitionRecord winner = host.Record(5, 2, won(first) ? "first" : "second");
  EXPECT_TRUE(host.OnEveryBroker([&](int i) { return host.Load(host.Key(), i) == winner; }));
}

METADATA_LOG_CHECK(EachWriteOfManyGetsItsOwnAnswer) {
  ASSERT_TRUE(Succeeds(host.Change(host.FirstChange())));
  const auto is_valid = [](int32_t i) { return i % 3 != 1; };
  std::vector<PartitionKey> keys;
  std::vector<PartitionWrite> writes;
  for (int32_t i = 0; i < 200; ++i) {
    keys.push_back(host.Key(i));
    writes.push_back({host.Key(i), host.Record(i, is_valid(i) ? 1 : 2)});
  }
  const auto stored = host.StoreEach(writes);
  const auto loaded = host.LoadEach(keys);
  for (int32_t i = 0; i < 200; ++i) {
    ASSERT_TRUE(is_valid(i) ? Succeeds(stored[i]) : Fails(stored[i], IsConflict)) << i;
    ASSERT_EQ(Must(loaded[i]), is_valid(i) ? writes[i].record : PartitionRecord{}) << i;
  }
}

METADATA_LOG_CHECK(RecordsAndTheirFencesSurviveACrash) {
  ASSERT_TRUE(Succeeds(host.Change(host.FirstChange())));
  ASSERT_TRUE(Succeeds(host.Store(host.Record(4, 1))));
  ASSERT_TRUE(Succeeds(host.Store(host.Record(5, 2))));
  host.harness->Crash();
  EXPECT_TRUE(Fails(host.Store(host.Record(4, 3)), IsFenced));
  EXPECT_TRUE(Fails(host.Store(host.Record(5, 2)), IsConflict));
  EXPECT_TRUE(
      host.OnEveryBroker([&](int i) { return host.Load(host.Key(), i) == host.Record(5, 2); }));
}

METADATA_LOG_CHECK(RemovingOneMirrorKeepsAnothersRecords) {
  ASSERT_TRUE(Succeeds(host.Change(host.FirstChange())));
  ASSERT_TRUE(Succeeds(host.Store(host.Record(4, 1))));
  ASSERT_TRUE(Succeeds(host.Change(host.AddMirror(2, "m2"))));
  ASSERT_TRUE(Succeeds(host.Change({.version = host.Version(3), .removed_mirrors = {"m2"}})));
  host.harness->Crash();
  EXPECT_TRUE(
      host.OnEveryBroker([&](int i) { return host.Load(host.Key(), i) == host.Record(4, 1); }));
}

}  // namespace
}  // namespace kmirror::testkit::internal::metadata_log_checks
