// Opens what each release has stored, finds all of it, and goes on working with it.
#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/asio/loop_thread.h"
#include "kmirror/coordinator.h"
#include "kmirror/state/record_codec.h"
#include "kmirror/version.h"
#include "kmirror/wire/internal/protocol/alter_acls.h"
#include "kmirror/wire/internal/protocol/alter_configs.h"
#include "tests/release/stored/story.h"

namespace kmirror::stored_story {
namespace {

namespace fs = std::filesystem;
using demo::Await;
using demo::Must;
using demo::Site;

constexpr char kReleases[] = "tests/release/stored/releases";

std::vector<std::string> Releases() {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(kReleases)) {
    names.push_back(entry.path().filename());
  }
  return names;
}

std::string Bytes(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file).rdbuf();
  return bytes.str();
}

std::string Segments(const fs::path& folder) {
  std::string bytes;
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    if (file.extension() == ".log") bytes += Bytes(file);
  }
  return bytes;
}

// A loopback port that is ours, and refuses every connection.
class ClosedPort {
 public:
  ClosedPort() {
    socklen_t size = sizeof(address_);
    auto* address = reinterpret_cast<sockaddr*>(&address_);
    if (bind(socket_, address, size) != 0 || getsockname(socket_, address, &size) != 0) {
      throw demo::Failure("cannot take a port");
    }
  }
  ~ClosedPort() { close(socket_); }

  std::string address() const { return absl::StrCat("127.0.0.1:", ntohs(address_.sin_port)); }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address_ = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

// A file that this release cannot read may be rebuilt from the batches, with only a warning.
struct StrictListener : disk::Listener {
  void OnCatalogChange(const state::CatalogChange& change) override { catalog.Apply(change); }
  void OnWarning(const std::string& message) override { ADD_FAILURE() << message; }

  state::Catalog catalog;
};

class StoredTest : public testing::TestWithParam<std::tuple<std::string, bool>> {
 protected:
  static fs::path Original() { return fs::path(kReleases) / std::get<0>(GetParam()); }

  // The stored address of the source was another process's, and may be a stranger's by now.
  state::MirrorRecord CopyAndRedirect(const char* broker, const std::string& mirror) {
    const fs::path copy = directory_.path() / broker;
    for (const auto& entry : fs::recursive_directory_iterator(Original() / broker)) {
      const fs::path file = copy / entry.path().lexically_relative(Original() / broker);
      fs::create_directories(file.parent_path());
      if (entry.is_regular_file()) std::ofstream(file) << Bytes(entry.path());
    }
    const bool crashed = std::get<1>(GetParam());
    EXPECT_TRUE(!crashed || fs::remove(copy / ".kmirror_cleanshutdown"));

    StrictListener listener;
    const auto store = Must(disk::DiskStore::Open({.directory = copy}));
    store->Start(&listener);
    state::MirrorRecord stored = listener.catalog.mirrors().at(mirror);
    state::CatalogChange change = {.version = listener.catalog.version() + 1, .mirrors = {stored}};
    change.mirrors[0].config["bootstrap.servers"] = nowhere_.address();
    Await<void>([&](auto done) { store->metadata().ChangeCatalog(change, std::move(done)); });
    return stored;
  }

  // Neither broker can reach the other yet, so all of this comes from its own files.
  static void ExpectLogs(Site& a, Site& b) {
    for (const TopicPartition& partition : {kMirroring, kPaused, kReturned}) {
      const std::string stored = Segments(Original() / "b" / partition.ToString());
      EXPECT_FALSE(stored.empty());
      EXPECT_EQ(b.client().FetchAll(partition), stored);
    }
    EXPECT_EQ(a.client().FetchAll(kReturned), b.client().FetchAll(kReturned));
    EXPECT_EQ(a.client().Offsets(kMirroring), (OffsetRange{Offset(1), kOpenOffset + 1}));

    const auto read = Await<disk::ConsumeResult>([&](auto done) {
      b.store().logs().Consume(
          {.target = {kMirroring}, .offset = Offset(1), .read_committed = true}, std::move(done));
    });
    EXPECT_EQ(read.last_stable_offset, kOpenOffset);
    ASSERT_EQ(read.aborted.size(), 1);
    EXPECT_EQ(read.aborted[0].producer_id, kAbortedProducer);
    const auto found = Await<disk::FoundOffset>([&](auto done) {
      b.store().logs().FindOffset({{kMirroring}, 1000 + kLastSequence}, std::move(done));
    });
    EXPECT_EQ(found.offset, kOpenOffset - 1);
    const wire::Batch retry = BatchOf("once", kIdempotentProducer, kLastSequence);
    EXPECT_EQ(Must(a.client().Produce(kMirroring, retry)), kOpenOffset - 1);
  }

  static void ExpectSyncedMetadata(Site& b) {
    EXPECT_EQ(b.client().Committed(kGroup, kMirroring), kGroupOffset);
    const auto settings = b.client().Send(wire::DescribeConfigsRequest{
        .resources = {{wire::ConfigResourceType::kTopic, kMirroring.topic}}});
    EXPECT_EQ(settings.results.at(0).configs.at(0).name, kSetting);
    EXPECT_EQ(settings.results.at(0).configs.at(0).value, kSettingValue);
    const auto deleted = b.client().Send(wire::DeleteAclsRequest{{wire::DescribeAclsRequest{}}});
    EXPECT_EQ(deleted.results.at(0).matches.at(0).acl, kAcl);
  }

  static void ExpectTailAndPurgeIt(Site& a) {
    LogStore& logs = a.store().logs();
    const auto list = [&] {
      return Await<std::vector<PreservedTail>>(
          [&](auto done) { logs.ListPreservedTails(std::move(done)); });
    };
    const PreservedTail tail = list().at(0);
    EXPECT_EQ(tail.offsets, (OffsetRange{Offset(1), Offset(2)}));
    EXPECT_EQ(tail.topic_id, a.client().DescribeTopic(kReturned.topic).topic_id);
    const std::string bytes(Await<absl::Cord>([&](auto done) {
      logs.ReadPreservedTail({kReturned, tail.id, 0, tail.bytes}, std::move(done));
    }));
    EXPECT_EQ(Must(wire::DecodeBatch(bytes)).at(0).value, kStranded);
    Await<void>([&](auto done) { logs.PurgePreservedTail(kReturned, tail.id, std::move(done)); });
    EXPECT_TRUE(list().empty());
  }

  static void Connect(Site& site, const std::string& mirror, const Site& source) {
    site.client().Admin(wire::AlterClusterMirrorRequest{
        .mirror_name = mirror,
        .config = {{"bootstrap.servers", source.address()}, {kCredential, kCredentialValue}}});
  }

  static void ExpectToFollow(Site& site, const std::string& mirror, const TopicPartition& partition,
                             Site& source) {
    Must(source.client().Produce(partition, BatchOf("new")));
    AwaitCopy(site, mirror, partition, source);
    EXPECT_EQ(site.client().FetchAll(partition), source.client().FetchAll(partition));
    // It went on from where it was.
    EXPECT_TRUE(Await<std::vector<PreservedTail>>([&](auto done) {
                  site.store().logs().ListPreservedTails(std::move(done));
                }).empty());
  }

  demo::TemporaryDirectory directory_;
  ClosedPort nowhere_;
};

TEST_P(StoredTest, TheBrokersFindEverythingAndGoOn) {
  CopyAndRedirect("a", "b-to-a");
  const state::MirrorRecord mirror = CopyAndRedirect("b", "a-to-b");
  EXPECT_EQ(mirror.config.at(kCredential), kCredentialValue);
  EXPECT_EQ(mirror.created_acls, std::vector{kAcl});

  Site a(directory_.path() / "a", SmallSegments());
  Site b(directory_.path() / "b", SmallSegments());
  EXPECT_EQ(mirror.source_cluster_id, a.store().cluster_id());
  AwaitState(b, "a-to-b", kMirroring, "MIRRORING");
  AwaitState(b, "a-to-b", kPaused, "PAUSED");
  AwaitState(b, "a-to-b", kReturned, "STOPPED");
  ExpectLogs(a, b);
  ExpectSyncedMetadata(b);
  ExpectTailAndPurgeIt(a);

  Connect(a, "b-to-a", b);
  Connect(b, "a-to-b", a);
  b.client().Admin(wire::ResumeMirrorTopicsRequest{"a-to-b", std::vector{kPaused.topic}});
  ExpectToFollow(b, "a-to-b", kMirroring, a);
  ExpectToFollow(b, "a-to-b", kPaused, a);
  ExpectToFollow(a, "b-to-a", kReturned, b);

  // The stop adds an abort for the open transaction, and a reset.
  const Offset end = b.client().Offsets(kMirroring).end;
  b.client().Admin(wire::StopMirrorTopicsRequest{"a-to-b", std::vector{kMirroring.topic}});
  AwaitState(b, "a-to-b", kMirroring, "STOPPED");
  EXPECT_EQ(Must(b.client().Produce(kMirroring, BatchOf("failed over"))), end + 2);
}

INSTANTIATE_TEST_SUITE_P(ClosedOrCrashed, StoredTest,
                         testing::Combine(testing::ValuesIn(Releases()), testing::Bool()));

struct OneShard : StateLog {
  void Replay(ShardLeadership /*shard*/, Callback<std::vector<StateEntry>> done) override {
    std::move(done)(entries);
  }
  void Append(ShardLeadership /*shard*/, std::vector<StateEntry> more,
              Callback<void> done) override {
    entries.insert(entries.end(), more.begin(), more.end());
    std::move(done)(absl::OkStatus());
  }

  std::vector<StateEntry> entries;
};

class StoredRecordsTest : public testing::TestWithParam<std::string> {};

TEST_P(StoredRecordsTest, ACoordinatorFindsEveryFieldAndWritesUnderTheSameKey) {
  const fs::path folder = fs::path(kReleases) / GetParam() / "records";
  const state::CatalogChange catalog =
      Must(state::DecodeCatalogChange(Bytes(folder / "catalog-change")));
  EXPECT_EQ(catalog, FullChange());

  OneShard log;
  log.entries = {{Bytes(folder / "partition-key"), Bytes(folder / "partition-record")}};
  LoopThread loop;
  Coordinator coordinator(loop.executor(), &log);
  coordinator.OnCatalogChange(catalog);
  coordinator.OnShardLeadership({std::stoi(Bytes(folder / "shard")), LeaderEpoch(0)});
  state::PartitionRecord next = FullRecord();
  next.state_epoch = next.state_epoch + 1;
  const auto loaded = Await<std::vector<Result<state::PartitionRecord>>>(
      [&](auto done) { coordinator.LoadRecords({FullKey()}, std::move(done)); });
  const auto stored = Await<std::vector<absl::Status>>(
      [&](auto done) { coordinator.StoreRecords({{FullKey(), next}}, std::move(done)); });
  loop.Stop();

  EXPECT_EQ(Must(loaded.at(0)), FullRecord());
  EXPECT_EQ(stored.at(0), absl::OkStatus());
  // Otherwise compaction would keep the old value for ever.
  EXPECT_EQ(log.entries.at(1).key, log.entries.at(0).key);
}

INSTANTIATE_TEST_SUITE_P(Each, StoredRecordsTest, testing::ValuesIn(Releases()));

TEST(ReleasesTest, ThisReleaseHasItsFolder) {
  EXPECT_TRUE(fs::exists(fs::path(kReleases) / KMIRROR_VERSION)) << "write.cc makes it";
}

}  // namespace
}  // namespace kmirror::stored_story
