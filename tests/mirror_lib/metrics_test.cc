#include "kmirror/metrics.h"

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "gtest/gtest.h"

namespace kmirror {
namespace {

using state::PartitionState;

constexpr absl::Time kNow = absl::FromUnixSeconds(1000);

PartitionStatus Following(int32_t index, int64_t lag) {
  return {.partition = {"orders", index},
          .state = PartitionState::kMirroring,
          .last_fetch = kNow - absl::Seconds(index),
          .lag = lag,
          .time_lag = absl::Seconds(lag)};
}

class MetricsTest : public testing::Test {
 protected:
  // The value as Prometheus would read it; "absent" if there is none.
  std::string Scraped(const std::string& series) {
    for (absl::string_view line :
         absl::StrSplit(ToPrometheusText(metrics_.Collect(mirrors_, kNow)), '\n')) {
      if (absl::StartsWith(line, series + " ")) return std::string(line.substr(series.size() + 1));
    }
    return "absent";
  }

  std::optional<double> Bean(const std::string& name) {
    for (const Metric& metric : metrics_.Collect(mirrors_, kNow)) {
      if (metric.jmx_name == "kafka.server.mirror:" + name) return metric.value;
    }
    return std::nullopt;
  }

  Metrics metrics_;
  std::vector<MirrorStatus> mirrors_ = {{"m", {Following(1, 5), Following(2, 7)}}};
};

TEST_F(MetricsTest, ATopicSumsItsOffsetsAndTakesItsWorstTimes) {
  EXPECT_EQ(Scraped(R"(kmirror_lag_offsets{mirror="m",topic="orders"})"), "12");
  EXPECT_EQ(Scraped(R"(kmirror_lag_seconds{mirror="m",topic="orders"})"), "7");
  EXPECT_EQ(Scraped(R"(kmirror_fetch_age_seconds{mirror="m",topic="orders"})"), "2");
}

TEST_F(MetricsTest, OneUnknownLagLeavesTheTopicWithoutOne) {
  mirrors_[0].partitions.insert(mirrors_[0].partitions.begin(), {.partition = {"orders", 0}});
  EXPECT_EQ(Scraped(R"(kmirror_lag_offsets{mirror="m",topic="orders"})"), "absent");
  EXPECT_EQ(Scraped(R"(kmirror_lag_seconds{mirror="m",topic="orders"})"), "absent");
  EXPECT_EQ(Scraped(R"(kmirror_fetch_age_seconds{mirror="m",topic="orders"})"), "absent");
  EXPECT_EQ(Scraped(R"(kmirror_troubled_partitions{mirror="m",trouble="lag_unknown"})"), "1");
  EXPECT_EQ(Scraped("kmirror_max_lag_offsets"), "absent");
}

TEST_F(MetricsTest, GroupOffsetsHaveAnAgeWhileAPartitionIsToKeepUp) {
  const std::string age = R"(kmirror_group_offsets_age_seconds{mirror="m"})";
  mirrors_[0].sync_steps = {{.step = "topics", .last_success = kNow}, {.step = "groups"}};
  EXPECT_EQ(Scraped(age), "absent");
  EXPECT_EQ(Scraped(R"(kmirror_groups{mirror="m"})"), "absent");
  mirrors_[0].sync_steps[1] = {"groups", kNow - absl::Seconds(3), "", 12};
  EXPECT_EQ(Scraped(age), "3");
  EXPECT_EQ(Bean("type=Mirror,name=Groups,mirrorName=m"), 12);
  for (PartitionStatus& each : mirrors_[0].partitions) each.state = PartitionState::kStopped;
  EXPECT_EQ(Scraped(age), "absent");
}

TEST_F(MetricsTest, AStoppedTopicHasNoLagAndNoTrouble) {
  mirrors_[0].partitions = {{.partition = {"orders", 0}, .state = PartitionState::kStopped}};
  EXPECT_EQ(Scraped(R"(kmirror_lag_offsets{mirror="m",topic="orders"})"), "absent");
  EXPECT_EQ(Scraped(R"(kmirror_troubled_partitions{mirror="m",trouble="lag_unknown"})"), "0");
  EXPECT_EQ(Scraped(R"(kmirror_partitions{state="STOPPED"})"), "1");
}

TEST_F(MetricsTest, BeansHaveTheNamesOfTheKip) {
  EXPECT_EQ(Bean("type=MirrorFetcherManager,name=MaxLag,clientId=MirrorReplica"), 7);
  mirrors_[0].partitions.push_back({{"other", 0}, {}, PartitionState::kUleRecovery});
  metrics_.Count("m", Event::kAclSyncFailed, 3);
  EXPECT_EQ(Bean("type=MirrorMetadataManager,name=MirroringPartitionState"), 2);
  EXPECT_EQ(Bean("type=MirrorMetadataManager,name=UleRecoveryPartitionState"), 1);
  EXPECT_EQ(Bean("type=MirrorSourceSyncer,name=MirrorTopicCount,mirrorName=m"), 2);
  EXPECT_EQ(Bean("type=MirrorSourceSyncer,name=AclSyncError"), 3);
  EXPECT_EQ(Bean("type=Mirror,name=LagOffsets,mirrorName=m,topic=orders"), 12);
}

TEST_F(MetricsTest, CountersAreExactAndEndWithTheirMirror) {
  metrics_.Count("m", Event::kBytesAppended, int64_t{1} << 50);
  metrics_.Count("m", Event::kBytesAppended, 1);
  metrics_.Count("m", Event::kThrottledMs, 1500);
  metrics_.Count("m", Event::kTopicSyncFailed, 1);
  EXPECT_EQ(Scraped(R"(kmirror_appended_bytes_total{mirror="m"})"), "1125899906842625");
  EXPECT_EQ(Scraped(R"(kmirror_throttled_seconds_total{mirror="m"})"), "1.5");

  metrics_.Collect({}, kNow);
  EXPECT_EQ(Scraped(R"(kmirror_appended_bytes_total{mirror="m"})"), "0");
  EXPECT_EQ(Scraped(R"(kmirror_sync_failures_total{step="topics"})"), "1");
}

TEST_F(MetricsTest, ANameStaysText) {
  mirrors_[0].name = "a\"b\\c\nd,*";
  EXPECT_EQ(Scraped(R"(kmirror_topics{mirror="a\"b\\c\nd,*"})"), "1");
  EXPECT_EQ(Bean(R"(type=MirrorSourceSyncer,name=MirrorTopicCount,mirrorName="a\"b\\c\nd,\*")"), 1);
}

}  // namespace
}  // namespace kmirror
