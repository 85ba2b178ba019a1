// The disaster-recovery drill. A serves production, and B stands by.
#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "kmirror/single_node_broker/demo/stage.h"
#include "kmirror/single_node_broker/demo/stories.h"

namespace kmirror::demo {
namespace {

constexpr char kTopic[] = "orders";
constexpr char kGroup[] = "billing";
constexpr int32_t kPartitions = 3;
constexpr int kRecordsPerBatch = 100;

// Batches for each partition.
constexpr int kBatchesBefore = 200;
constexpr int kBatchesStranded = 2;
constexpr int kBatchesDuringOutage = 5;

std::string Records(int batches) {
  return absl::StrCat(batches * kRecordsPerBatch * kPartitions, " records");
}

template <typename Predicate>
bool OnEveryPartition(Predicate holds) {
  for (int32_t index = 0; index < kPartitions; ++index) {
    if (!holds(TopicPartition{kTopic, index})) return false;
  }
  return true;
}

absl::Cord PreservedBatches(Site& site, const TopicPartition& partition) {
  disk::PartitionLogs& logs = site.store().logs();
  absl::Cord batches;
  for (const PreservedTail& tail : Await<std::vector<PreservedTail>>(
           [&](auto done) { logs.ListPreservedTails(std::move(done)); })) {
    if (tail.partition != partition) continue;
    batches.Append(Await<absl::Cord>([&](auto done) {
      logs.ReadPreservedTail({partition, tail.id, 0, tail.bytes}, std::move(done));
    }));
  }
  return batches;
}

class Drill {
 public:
  explicit Drill(const std::filesystem::path& directory)
      : a_(directory / "a"), b_(directory / "b") {}

  void Produce() {
    Step("1. Production runs on A");
    Tell(absl::StrCat("A listens on ", a_.address(), ", and B on ", b_.address(), "."));
    a_.client().CreateTopic(kTopic, kPartitions);
    Write(a_, kBatchesBefore);
    Tell(absl::StrCat("Wrote ", Records(kBatchesBefore), " to ", kTopic,
                      ", plain and in gzip, snappy, lz4 and zstd."));
    MoveGroup(a_, Offset(kBatchesBefore * kRecordsPerBatch / 2));
  }

  void Mirror() {
    Step("2. Mirror: B copies A");
    CreateMirror(b_, "a-to-b", a_);
    StartAndCatchUp(b_, "a-to-b", a_);
    Check(SameLogs(), "B holds A's batches byte for byte, at the same offsets");
    Check(a_.client().DescribeTopic(kTopic).topic_id == b_.client().DescribeTopic(kTopic).topic_id,
          "the topic has the same id on both");
    Check(GroupFollows(b_), "the group's offsets have arrived on B");
    Check(RefusesWrites(b_), "B refuses writes: READ_ONLY_TOPIC");
  }

  void Disaster() {
    Step("3. Disaster: A is lost");
    Tell("Mirroring is asynchronous. A pause stands in for its lag.");
    TellCommand(b_, "--pause --mirror a-to-b");
    b_.client().Admin(wire::PauseMirrorTopicsRequest{.mirror_name = "a-to-b"});
    AwaitPartitions(b_, "a-to-b", [](const auto& /*partition*/, const auto& described) {
      return described.state == "PAUSED";
    });
    Write(a_, kBatchesStranded);
    for (int32_t index = 0; index < kPartitions; ++index) {
      stranded_.push_back(a_.client().Fetch({kTopic, index}, kLastMirrored));
    }
    a_.Stop();
    Tell(absl::StrCat("A took ", Records(kBatchesStranded), " that B never got, and went down."));
  }

  void Failover() {
    Step("4. Failover: one command opens B");
    StopMirror(b_, "a-to-b");
    Check(GroupFollows(b_), "the group resumes on B where it was on A");
    Check(Write(b_, kBatchesDuringOutage) >= kLastMirrored,
          absl::StrCat("B takes ", Records(kBatchesDuringOutage), " after those that it mirrored"));
    MoveGroup(b_, kLastMirrored + kRecordsPerBatch);
  }

  void Failback() {
    Step("5. Failback: A returns, and copies B");
    a_.Start();
    Check(!SameLogs(), "the logs have diverged");
    CreateMirror(a_, "b-to-a", b_);
    StartAndCatchUp(a_, "b-to-a", b_);
    Check(SameLogs(), "A holds B's batches byte for byte");

    // Beside what is new, a mirror fetches a few old batches, to compare them with its own.
    const int64_t total = LogBytes(b_);
    const int64_t fetched = a_.bytes_fetched();
    Check(fetched > 0 && fetched < total / 10,
          absl::StrCat("A fetched only the difference: ", fetched, " of ", total, " bytes"));
    Check(OnEveryPartition([&](const TopicPartition& partition) {
            const absl::Cord& stranded = stranded_[partition.partition];
            return !stranded.empty() && PreservedBatches(a_, partition) == stranded;
          }),
          absl::StrCat("A truncated its stranded ", Records(kBatchesStranded),
                       ", and kept a backup"));
    Check(GroupFollows(a_), "the group's offsets have come back to A");
    Check(RefusesWrites(a_), "A refuses writes while it mirrors");
  }

  void SwitchBack() {
    Step("6. Switch back: A serves again, and B stands by");
    const Offset end = b_.client().Offsets({kTopic, 0}).end;
    DrainMirror(a_, "b-to-a");
    Check(Write(a_, 1) >= end, absl::StrCat("A takes ", Records(1), " after B's"));
    b_.client().Admin(wire::AlterClusterMirrorRequest{
        .mirror_name = "a-to-b", .config = {{"bootstrap.servers", a_.address()}}});
    TellCommand(b_, "--alter --mirror a-to-b --mirror-config mirror.properties");
    StartAndCatchUp(b_, "a-to-b", a_);
    Check(SameLogs(), "B holds A's batches byte for byte again");
  }

 private:
  static constexpr Offset kLastMirrored{int64_t{kBatchesBefore} * kRecordsPerBatch};

  wire::Batch NextBatch() {
    wire::Batch batch = {.compression = static_cast<wire::Compression>(batches_++ % 5)};
    for (int i = 0; i < kRecordsPerBatch; ++i) {
      const int64_t order = ++orders_;
      batch.records.push_back({.timestamp_ms = absl::ToUnixMillis(absl::Now()),
                               .key = absl::StrCat("customer-", order * 7919 % 1000),
                               .value = absl::StrCat(R"({"order":)", order, R"(,"cents":)",
                                                     order * 104729 % 50000, "}")});
    }
    return batch;
  }

  // Gives the lowest offset that it wrote to.
  Offset Write(Site& site, int batches) {
    std::vector<Offset> offsets;
    offsets.reserve(static_cast<size_t>(batches) * kPartitions);
    for (int i = 0; i < batches * kPartitions; ++i) {
      offsets.push_back(Must(site.client().Produce({kTopic, i % kPartitions}, NextBatch())));
    }
    return std::ranges::min(offsets);
  }

  bool RefusesWrites(Site& site) {
    return OnEveryPartition([&](const TopicPartition& partition) {
      return ErrorCodeOf(site.client().Produce(partition, NextBatch()).status()) ==
             ErrorCode::kReadOnlyTopic;
    });
  }

  bool SameLogs() {
    return OnEveryPartition([&](const TopicPartition& partition) {
      return a_.client().FetchAll(partition) == b_.client().FetchAll(partition);
    });
  }

  static int64_t LogBytes(Site& site) {
    size_t bytes = 0;
    for (int32_t index = 0; index < kPartitions; ++index) {
      bytes += site.client().FetchAll({kTopic, index}).size();
    }
    return static_cast<int64_t>(bytes);
  }

  void MoveGroup(Site& site, Offset offset) {
    for (int32_t index = 0; index < kPartitions; ++index) {
      site.client().Commit(kGroup, {kTopic, index}, offset);
    }
    group_offset_ = offset;
    Tell(absl::StrCat("The group ", kGroup, " commits offset ", offset.value(),
                      " on each partition."));
  }

  bool GroupFollows(Site& site) {
    return Poll(absl::Seconds(60), [&] {
      return OnEveryPartition([&](const TopicPartition& partition) {
        return site.client().Committed(kGroup, partition) == group_offset_;
      });
    });
  }

  static void CreateMirror(Site& site, const std::string& mirror, const Site& source) {
    TellCommand(site,
                absl::StrCat("--create --mirror ", mirror, " --mirror-config mirror.properties"));
    site.client().CreateMirror(mirror, {{"bootstrap.servers", source.address()}});
  }

  static void StartAndCatchUp(Site& site, const std::string& mirror, Site& source) {
    TellCommand(site, absl::StrCat("--start --mirror ", mirror, " --topics '.*'"));
    site.client().StartMirror(mirror);
    AwaitPartitions(site, mirror, [&](const TopicPartition& partition, const auto& described) {
      return described.state == "MIRRORING" &&
             described.destination_offset == source.client().Offsets(partition).end;
    });
  }

  Site a_;
  Site b_;
  int64_t batches_ = 0;
  int64_t orders_ = 0;
  Offset group_offset_;
  // By partition.
  std::vector<absl::Cord> stranded_;
};

}  // namespace

void RunDrill(const std::filesystem::path& directory) {
  Drill drill(directory);
  drill.Produce();
  drill.Mirror();
  drill.Disaster();
  drill.Failover();
  drill.Failback();
  drill.SwitchBack();
  Step("7. Transactions: a ledger survives a disaster");
  RunLedger(directory);
  Step("The drill passed");
}

}  // namespace kmirror::demo
