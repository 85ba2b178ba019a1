// Finds, in the folder of each release from 2.0.0 on, the values that records_2_0.h and
// journal_2_0.h describe.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "kmirror/single_node_broker/demo/stage.h"
#include "kmirror/single_node_broker/tables/tables.h"
#include "kmirror/state/record_codec.h"
#include "kmirror/tests/release/stored/journal_2_0.h"
#include "kmirror/tests/release/stored/records_2_0.h"

namespace kmirror::stored_2_0 {
namespace {

namespace fs = std::filesystem;
using demo::Await;
using demo::Must;

std::vector<fs::path> Folders() {
  std::vector<fs::path> folders(fs::directory_iterator("tests/release/stored/releases"), {});
  std::erase_if(folders, [](const fs::path& folder) { return folder.filename() == "1.0.0"; });
  return folders;
}

std::string Bytes(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file).rdbuf();
  return bytes.str();
}

// The stored members of the journal's structs, which have no operator==.
struct Members {
  template <typename T>
  auto operator()(const std::vector<T>& all) const {
    std::vector<decltype((*this)(all[0]))> members(all.size());
    std::ranges::transform(all, members.begin(), *this);
    return members;
  }
  template <typename T>
  auto operator()(const std::optional<T>& maybe) const {
    return (*this)(maybe ? std::vector<T>{*maybe} : std::vector<T>());
  }

  auto operator()(const txn::Marker& m) const {
    return std::tuple(m.offset, m.commit, m.producer_epoch, m.timestamp_ms, m.leader_epoch);
  }
  auto operator()(const txn::OffsetCommit& m) const {
    return std::tuple(m.group, m.input, m.position, m.previous, m.record);
  }
  auto operator()(const txn::Run& m) const {
    return std::tuple(m.producer_id, m.data, (*this)(m.marker), (*this)(m.commits));
  }
  auto operator()(const txn::RunHistory::Saved::Group& m) const {
    return std::tuple(m.id, m.input, m.position.committed, m.position.record,
                      m.position.overridden_at);
  }
  auto operator()(const txn::Stamp& m) const {
    return std::tuple(m.timestamp_ms, m.coordinator_epoch);
  }
  auto operator()(const txn::Transaction& m) const {
    return std::tuple(m.producer_id, m.producer_epoch, m.own_epoch, m.commit, m.partitions,
                      (*this)(m.prepared), (*this)(m.completed));
  }
  auto operator()(const txn::TransactionHistory::Saved::Series& m) const {
    return std::tuple(m.id, (*this)(m.transactions));
  }
  auto operator()(const txn::TransactionHistory::Saved::Listing& m) const {
    return std::tuple(m.partition, m.timestamp_ms);
  }
  auto operator()(const txn::TransactionHistory::Saved::Committing& m) const {
    return std::tuple(m.id, m.producer_id);
  }
  auto operator()(const txn::CoordinatorLog::Progress& m) const {
    return std::tuple(m.id, m.last_offsets, m.last_crc, m.last_timestamp_ms, m.relies_on);
  }
  auto operator()(const txn::RunHistory::Saved& m) const {
    return std::tuple(m.since_ms, (*this)(m.runs), (*this)(m.groups));
  }
  auto operator()(const txn::TransactionHistory::Saved& m) const {
    return std::tuple(m.since_ms, m.next_offset, (*this)(m.series), (*this)(m.listings), m.gap_ms,
                      (*this)(m.committing));
  }
  auto operator()(const txn::Outlook::Offsets& m) const {
    return std::tuple(m.producer_id, (*this)(m.commits));
  }
  auto operator()(const txn::Outlook& m) const {
    return std::tuple(m.log, m.read, m.committing, (*this)(m.offsets));
  }
};

constexpr Members kMembers;

class NewerRecordsTest : public testing::TestWithParam<fs::path> {
 protected:
  static std::string Stored(const char* name) { return Bytes(GetParam() / "records" / name); }
};

TEST_P(NewerRecordsTest, HaveEveryField) {
  EXPECT_EQ(Must(state::DecodePartitionRecord(Stored("partition-record-2"))), Record());
  EXPECT_EQ(Must(state::DecodeCatalogChange(Stored("catalog-change-2"))), Change());
  // Release 1.0.0 must refuse it.
  EXPECT_GE(Stored("catalog-change-2").at(1), 2);
}

TEST_P(NewerRecordsTest, TheJournalHasItsSnapshot) {
  StandaloneJournal journal(Stored("journal"));
  const auto known =
      Must(StandaloneJournal::Known::Restore(journal.Load().snapshot.value(), journal.mirror()));
  const internal::Instant now = journal.mirror().Now();
  EXPECT_EQ(known.clock.At(now), kSourceTimeMs);
  EXPECT_EQ(now.AgeMs(known.heard), kHeardAgeMs);
  EXPECT_EQ(now.AgeMs(known.no_offsets_at), kNoOffsetsAgeMs);
  // These go by hashes.
  EXPECT_TRUE(known.LacksTopic(kLeftOutTopic));
  EXPECT_TRUE(known.group_filter.has_value());
  EXPECT_FALSE(known.LacksAnyOf(journal.mirror()));

  ASSERT_EQ(known.logs.size(), 2);
  for (const txn::CoordinatorLog::Saved& expected : {SavedOffsets(), SavedStates()}) {
    const internal::FollowedLog& followed = known.logs.at(expected.progress.id);
    const txn::CoordinatorLog::Saved found = followed.log.Save([](auto&, auto&) { return true; });
    EXPECT_EQ(now.AgeMs(followed.level_at), kLevelAgeMs);
    EXPECT_EQ(kMembers(found.progress), kMembers(expected.progress));
    EXPECT_EQ(kMembers(found.runs), kMembers(expected.runs));
    EXPECT_EQ(kMembers(found.transactions), kMembers(expected.transactions));
  }
}

TEST_P(NewerRecordsTest, TheJournalHasTheLastOutlookOfEachLog) {
  StandaloneJournal journal(Stored("journal"));
  const StandaloneJournal::Outlooks outlooks = journal.ReadOutlooks(journal.Load());
  EXPECT_FALSE(outlooks.damaged);
  EXPECT_EQ(kMembers(outlooks.last), kMembers(LastOutlooks()));
}

INSTANTIATE_TEST_SUITE_P(Each, NewerRecordsTest, testing::ValuesIn(Folders()));

class NewerDirectoryTest : public testing::TestWithParam<std::tuple<fs::path, bool>>,
                           private disk::Listener {
 protected:
  void SetUp() override {
    const auto& [folder, crashed] = GetParam();
    for (const auto& entry : fs::recursive_directory_iterator(folder / "c")) {
      const fs::path file = copy_.path() / entry.path().lexically_relative(folder / "c");
      fs::create_directories(file.parent_path());
      if (entry.is_regular_file()) std::ofstream(file) << Bytes(entry.path());
    }
    ASSERT_TRUE(!crashed || fs::remove(copy_.path() / ".kmirror_cleanshutdown"));
    store_ = Must(disk::DiskStore::Open({.directory = copy_.path()}));
    store_->Start(this);
  }

  std::vector<std::string> ValuesIn(const PreservedTail& tail) {
    const absl::Cord bytes = Await<absl::Cord>([&](auto done) {
      store_->logs().ReadPreservedTail({tail.partition, tail.id, 0, tail.bytes}, std::move(done));
    });
    std::vector<std::string> values;
    for (const wire::Record& record : Must(wire::DecodeRecords(bytes))) {
      values.push_back(record.value.value());
    }
    return values;
  }

  demo::TemporaryDirectory copy_;
  state::Catalog catalog_;
  std::unique_ptr<disk::DiskStore> store_;

 private:
  void OnCatalogChange(const state::CatalogChange& change) override { catalog_.Apply(change); }
  void OnWarning(const std::string& message) override { ADD_FAILURE() << message; }
};

TEST_P(NewerDirectoryTest, HasTheCatalogWithItsGuard) {
  EXPECT_EQ(catalog_.Snapshot(), Snapshot());
}

TEST_P(NewerDirectoryTest, HasTheQuotas) {
  // Only a write needs an executor.
  const auto tables = Must(broker::Tables::Open(nullptr, *store_));
  std::vector<Quota> quotas;
  for (const auto& [key, value] : tables->quotas.rows()) {
    quotas.push_back({key.entity, key.name, value.number});
  }
  EXPECT_EQ(quotas, Quotas());
}

TEST_P(NewerDirectoryTest, HasATailThatWasSetAsideAndOneOfARollback) {
  auto tails = Await<std::vector<PreservedTail>>(
      [&](auto done) { store_->logs().ListPreservedTails(std::move(done)); });
  std::ranges::sort(tails, {}, &PreservedTail::id);
  ASSERT_EQ(tails.size(), 2);

  EXPECT_EQ(tails[0].offsets, kSetAside);
  EXPECT_EQ(tails[0].cut, kSetAside.end);
  EXPECT_TRUE(tails[0].kept_transactions.empty());
  EXPECT_EQ(ValuesIn(tails[0]), std::vector<std::string>{"0"});

  EXPECT_EQ(tails[1].offsets, kPreserved);
  EXPECT_EQ(tails[1].cut, kCut);
  EXPECT_EQ(tails[1].kept_transactions, kKept);
  EXPECT_EQ(ValuesIn(tails[1]), (std::vector<std::string>{"2", "3"}));
}

INSTANTIATE_TEST_SUITE_P(ClosedOrCrashed, NewerDirectoryTest,
                         testing::Combine(testing::ValuesIn(Folders()), testing::Bool()));

}  // namespace
}  // namespace kmirror::stored_2_0
