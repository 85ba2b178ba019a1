// Partition records. Their topic is in the catalog, or else the store might drop them.
#include <cstdint>
#include <utility>
#include <vector>

#include "kmirror/testkit/contracts/internal/metadata_log/brokers.h"

namespace kmirror::testkit::internal::metadata_log_checks {
namespace {

TEST_P(MetadataLogContract, ARecordThatWasNeverStoredIsTheDefault) {
  ASSERT_TRUE(Succeeds(host_->Change(host_->FirstChange())));
  ASSERT_TRUE(Succeeds(host_->Store(host_->Record(0, 1))));
  for (const PartitionKey& key :
       {host_->Key(1), {"m", host_->Id(9), 0}, {"other", host_->Id(1), 0}}) {
    EXPECT_EQ(host_->Load(key), PartitionRecord{});
  }
}

TEST_P(MetadataLogContract, TheWriterReadsItsRecordAtOnceAndOthersSoon) {
  ASSERT_TRUE(Succeeds(host_->Change(host_->FirstChange())));
  for (int broker = 0; broker <= host_->last(); ++broker) {
    const PartitionRecord record = host_->Record(broker, broker + 1);
    ASSERT_TRUE(Succeeds(host_->Store(record, broker)));
    EXPECT_EQ(host_->Load(host_->Key(), broker), record);
    EXPECT_TRUE(
        host_->OnEveryBroker([&](int i) { return host_->Load(host_->Key(), i) == record; }));
  }
}

TEST_P(MetadataLogContract, AnEarlierLeadersWriteIsFenced) {
  ASSERT_TRUE(Succeeds(host_->Change(host_->FirstChange())));
  ASSERT_TRUE(Succeeds(host_->Store(host_->Record(5, 1))));
  EXPECT_TRUE(Fails(host_->Store(host_->Record(4, 2), host_->last()), IsFenced));
  EXPECT_EQ(host_->Load(host_->Key()), host_->Record(5, 1));
}

TEST_P(MetadataLogContract, AWriteThatIsNotTheNextIsAConflict) {
  ASSERT_TRUE(Succeeds(host_->Change(host_->FirstChange())));
  ASSERT_TRUE(Succeeds(host_->Store(host_->Record(5, 1))));
  EXPECT_TRUE(Fails(host_->Store(host_->Record(5, 1, "late")), IsConflict));
  EXPECT_TRUE(Fails(host_->Store(host_->Record(6, 3, "early")), IsConflict));
  EXPECT_EQ(host_->Load(host_->Key()), host_->Record(5, 1));
}

TEST_P(MetadataLogContract, OfTwoWritesAtOnceOneWins) {
  const auto start = [&](int broker, const char* error) {
    return host_->Start<std::vector<absl::Status>>([&](auto done) {
      host_->log(broker).StoreRecords({{host_->Key(), host_->Record(5, 2, error)}},
                                      std::move(done));
    });
  };
  const auto won = [&](const auto& answer) {
    const auto results = host_->Await(answer);
    return results.ok() && results->size() == 1 && results->front().ok();
  };
  ASSERT_TRUE(Succeeds(host_->Change(host_->FirstChange())));
  ASSERT_TRUE(Succeeds(host_->Store(host_->Record(5, 1))));
  const auto first = start(0, "first");
  const auto second = start(host_->last(), "second");
  EXPECT_NE(won(first), won(second));
  const PartitionRecord winner = host_->Record(5, 2, won(first) ? "first" : "second");
  EXPECT_TRUE(host_->OnEveryBroker([&](int i) { return host_->Load(host_->Key(), i) == winner; }));
}

TEST_P(MetadataLogContract, EachWriteOfManyGetsItsOwnAnswer) {
  ASSERT_TRUE(Succeeds(host_->Change(host_->FirstChange())));
  const auto is_valid = [](int32_t i) { return i % 3 != 1; };
  std::vector<PartitionKey> keys;
  std::vector<PartitionWrite> writes;
  for (int32_t i = 0; i < 200; ++i) {
    keys.push_back(host_->Key(i));
    writes.push_back({host_->Key(i), host_->Record(i, is_valid(i) ? 1 : 2)});
  }
  const auto stored = host_->StoreEach(writes);
  const auto loaded = host_->LoadEach(keys);
  for (int32_t i = 0; i < 200; ++i) {
    ASSERT_TRUE(is_valid(i) ? Succeeds(stored[i]) : Fails(stored[i], IsConflict)) << i;
    ASSERT_EQ(Must(loaded[i]), is_valid(i) ? writes[i].record : PartitionRecord{}) << i;
  }
}

TEST_P(MetadataLogContract, RecordsAndTheirFencesSurviveACrash) {
  ASSERT_TRUE(Succeeds(host_->Change(host_->FirstChange())));
  ASSERT_TRUE(Succeeds(host_->Store(host_->Record(4, 1))));
  ASSERT_TRUE(Succeeds(host_->Store(host_->Record(5, 2))));
  host_->harness->Crash();
  EXPECT_TRUE(Fails(host_->Store(host_->Record(4, 3)), IsFenced));
  EXPECT_TRUE(Fails(host_->Store(host_->Record(5, 2)), IsConflict));
  EXPECT_TRUE(host_->OnEveryBroker(
      [&](int i) { return host_->Load(host_->Key(), i) == host_->Record(5, 2); }));
}

TEST_P(MetadataLogContract, RemovingOneMirrorKeepsAnothersRecords) {
  ASSERT_TRUE(Succeeds(host_->Change(host_->FirstChange())));
  ASSERT_TRUE(Succeeds(host_->Store(host_->Record(4, 1))));
  ASSERT_TRUE(Succeeds(host_->Change(host_->AddMirror(2, "m2"))));
  ASSERT_TRUE(Succeeds(host_->Change({.version = host_->Version(3), .removed_mirrors = {"m2"}})));
  host_->harness->Crash();
  EXPECT_TRUE(host_->OnEveryBroker(
      [&](int i) { return host_->Load(host_->Key(), i) == host_->Record(4, 1); }));
}

}  // namespace
}  // namespace kmirror::testkit::internal::metadata_log_checks
