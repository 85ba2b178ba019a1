// A mirror's rate limit, in virtual time, and the other ways in which it spares its source.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

constexpr int64_t kRate = 40'000;
constexpr int64_t kSeconds = 30;

struct Backlog {
  int32_t partition = 0;
  size_t batch_bytes = 1000;
};

class Rate : public Scenario {
 protected:
  // Throttles a mirror with more to copy than it can, and expects even shares of the limit.
  void ExpectEvenShares(int32_t brokers, const std::vector<Backlog>& backlogs,
                        Properties config = {}) {
    const Site a = AddSource("a", {.brokers = brokers, .mirroring = false}, {.partitions = 8});
    const int64_t share = kRate * kSeconds / std::ssize(backlogs);
    for (const auto& [partition, batch_bytes] : backlogs) {
      PutBatches(a.partition("orders", partition), static_cast<int>(2 * share / batch_bytes),
                 {.value_bytes = batch_bytes});
    }
    const Site b = AddSite("b");
    config["mirror.replication.throttled.rate"] = absl::StrCat(kRate);
    const Mirror mirror = Start(b, a, config);
    world.RunFor(absl::Seconds(5));

    const auto copied = [&] {
      std::vector<int64_t> bytes;
      bytes.reserve(backlogs.size());
      for (const Backlog& backlog : backlogs) {
        bytes.push_back(std::ssize(b.partition("orders", backlog.partition).log().bytes));
      }
      return bytes;
    };
    const std::vector<int64_t> before = copied();
    const int64_t fetched_before = mirror.count(Event::kBytesFetched);
    world.RunFor(absl::Seconds(kSeconds));
    std::vector<int64_t> gains = copied();
    std::ranges::transform(gains, before, gains.begin(), std::minus());

    EXPECT_TRUE(Near(mirror.count(Event::kBytesFetched) - fetched_before, kRate * kSeconds, 0.05));
    EXPECT_TRUE(Near(std::reduce(gains.begin(), gains.end()), kRate * kSeconds, 0.1));
    for (const int64_t gain : gains) EXPECT_TRUE(Near(gain, share, 0.2));
  }

  static testing::AssertionResult Near(int64_t bytes, int64_t expected, double tolerance) {
    const double ratio = static_cast<double>(bytes) / static_cast<double>(expected);
    return testing::AssertionResult(std::abs(ratio - 1) <= tolerance)
           << bytes << " bytes are " << ratio << " of " << expected;
  }
};

// A quarter of a second's worth is one partition's limit, and a little.
TEST_F(Rate, NoPartitionIsLeftWithTheEndOfEachFetch) {
  ExpectEvenShares(1, {{0, 500}, {1, 500}}, {{"fetch.max.bytes", "8600"}});
}

TEST_F(Rate, PartitionsShareItHoweverTheSourceSpreadsThem) {
  ExpectEvenShares(2, {{0}, {1}, {3}, {5}, {7}});
}

TEST_F(Rate, PartitionsShareItByBytesAndNotByBatches) {
  ExpectEvenShares(1, {{0, 25'000}, {1, 1000}});
}

// A quarter of a second's worth is one batch and most of another, which is thrown away.
TEST_F(Rate, BatchesThatAreCutShortNeitherExceedNorWasteIt) { ExpectEvenShares(1, {{0, 5500}}); }

TEST_F(Rate, APartitionWhoseTailCompactionEmptiedClaimsNoShare) {
  const Site a = AddSource("a", {.brokers = 2, .mirroring = false}, {.partitions = 2});
  Put(a.orders);
  Put(a.orders, {.key = "key", .tombstone = true});
  Wait();
  a.orders.Compact({.expire = true});
  PutBatches(a.partition("orders", 1), 500, {.value_bytes = 1000});
  const Mirror mirror =
      Start(AddSite("b"), a, {{"mirror.replication.throttled.rate", absl::StrCat(kRate)}});
  world.RunFor(absl::Seconds(10));
  EXPECT_TRUE(Near(mirror.count(Event::kBytesAppended), kRate * 10, 0.1));
}

TEST_F(Scenario, PartitionsAreSpreadOverTheFetchersOfABroker) {
  ClusterOptions options;
  options.engine.fetchers_per_broker = 3;
  const Site a = AddSource("a", {}, {.partitions = 6});
  const Mirror mirror = Copy(AddSite("b", options), a);
  const auto served = std::make_shared<std::map<FetchChannel, std::set<int32_t>>>();
  mirror.Intercept({.fetch = [served](const FetchRequest& request, FetchReply& reply) {
    for (const FetchedPartition& fetched : reply.value().partitions) {
      (*served)[request.channel].insert(fetched.partition.partition);
    }
    return Delivery::kDeliver;
  }});
  for (int32_t i = 0; i < 6; ++i) Put(a.partition("orders", i));
  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(served->size(), 3);
  for (const auto& [channel, partitions] : *served) EXPECT_EQ(partitions.size(), 2);
}

TEST_F(Scenario, ALeaderHintIsFollowedWhileMetadataStillNamesTheOldLeader) {
  const Site a = AddSource("a", {.brokers = 2});
  Put(a.orders);
  const Mirror mirror = Copy(AddSite("b"), a);
  const SourceLeader old = {BrokerId(a.orders.leader()), a.orders.leader_epoch()};
  mirror.Intercept({.describe_cluster = [old](absl::StatusOr<SourceCluster>& cluster) {
    if (cluster.ok() && !cluster->topics.empty()) cluster->topics[0].leaders[0] = old;
    return Delivery::kDeliver;
  }});
  a.orders.Elect(1);
  Put(a.orders);
  EXPECT_TRUE(CatchesUp(mirror));
}

}  // namespace
}  // namespace kmirror::scenarios
