#include "tests/scenarios/story.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "kmirror/wire/internal/crc32c.h"

namespace kmirror::testkit {

void PrintTo(HostKind kind, std::ostream* out) {
  *out << (kind == HostKind::kKafka ? "Kafka" : kind == HostKind::kRaft ? "Raft" : "AppendOnly");
}

void PrintTo(SourceVersion version, std::ostream* out) {
  constexpr std::array kNames = {"Kafka2", "Kafka24", "Kafka4"};
  *out << kNames.at(static_cast<size_t>(version));
}

}  // namespace kmirror::testkit

namespace kmirror::scenarios {

namespace {

std::string BigEndian(uint64_t value, int bytes) {
  std::string out;
  while (bytes-- > 0) out.push_back(static_cast<char>(value >> (8 * bytes)));
  return out;
}

}  // namespace

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

Properties FollowUncleanElections() { return {{"mirror.unclean.leader.election.enable", "true"}}; }

Offset Put(const Partition& partition, const testkit::Write& write) {
  const absl::StatusOr<Offset> offset = partition.Produce(write);
  EXPECT_TRUE(Ok(offset.status()));
  return offset.value_or(kNoOffset);
}

void PutBatches(const Partition& partition, int count, const testkit::Write& write) {
  for (int i = 0; i < count; ++i) Put(partition, write);
}

Values ValuesOf(const std::vector<wire::Record>& records) {
  Values values;
  for (const wire::Record& record : records) values.push_back(record.value.value_or("null"));
  return values;
}

Values Preserved(const Partition& partition) {
  Values tails;
  for (const LogCopy& tail : partition.preserved()) tails.push_back(tail.Summary());
  return tails;
}

Values SetAside(const Partition& partition) {
  Values tails;
  for (const LogCopy& tail : partition.set_aside()) tails.push_back(tail.Summary());
  return tails;
}

int64_t GroupAt(const Partition& partition, const std::string& group) {
  return partition.group_offset(group).value_or(GroupOffset{}).offset.value();
}

int64_t TimesIn(const Partition& partition, State state) {
  return std::ranges::count(partition.states(), state);
}

std::string WaitingFor(const Partition& partition) {
  return partition.status().value_or(PartitionStatus{}).waiting_for;
}

AssertionResult Ok(const absl::Status& status) {
  return status.ok() ? AssertionSuccess() : AssertionFailure() << status;
}

AssertionResult Mentions(const std::string& text, absl::string_view part) {
  if (absl::StrContains(text, part)) return AssertionSuccess();
  return AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

void SwitchLeaderUncleanly(const Site& site, int32_t broker) {
  site.broker(site.orders.leader()).Shutdown();
  site.broker(broker).Restart();
  site.orders.ElectUncleanly(broker);
}

size_t BytesBelow(const absl::Cord& batches, Offset end) {
  size_t bytes = 0;
  for (const wire::BatchHeader& batch : wire::ScanHeaders(batches, wire::CrcCheck::kSkip)) {
    if (batch.last_offset < end) bytes += batch.size;
  }
  return bytes;
}

testkit::MutationHook Refuse(Mutation kind, absl::Status error) {
  return [=](int32_t, Mutation mutation) { return mutation == kind ? error : absl::OkStatus(); };
}

void MissNextCut(const Site& site, int32_t broker) {
  site.BeforeMutation([=, missed = false](int32_t, Mutation mutation) mutable {
    if (mutation == Mutation::kCut && !std::exchange(missed, true)) site.broker(broker).Shutdown();
    return absl::OkStatus();
  });
}

testkit::SourceHooks HoldFetches() {
  return {.fetch = [](const FetchRequest&, FetchReply&) { return Delivery::kHold; }};
}

testkit::SourceHooks ChangeAnswers(std::function<void(FetchedPartition&)> change) {
  return {.fetch = [change = std::move(change)](const FetchRequest&, FetchReply& reply) {
    if (reply.ok()) std::ranges::for_each(reply->partitions, change);
    return Delivery::kDeliver;
  }};
}

testkit::SourceHooks HideLeaderEpochs() {
  testkit::SourceHooks hooks =
      ChangeAnswers([](FetchedPartition& fetched) { fetched.leader_hint.epoch = kNoEpoch; });
  hooks.describe_cluster = [](absl::StatusOr<SourceCluster>& cluster) {
    if (!cluster.ok()) return Delivery::kDeliver;
    for (SourceTopic& topic : cluster->topics) {
      for (SourceLeader& leader : topic.leaders) leader.epoch = kNoEpoch;
    }
    return Delivery::kDeliver;
  };
  return hooks;
}

testkit::SourceHooks WithholdFrom(Offset end) {
  return ChangeAnswers([=](FetchedPartition& fetched) {
    fetched.batches = fetched.batches.Subcord(0, BytesBelow(fetched.batches, end));
  });
}

absl::Cord LegacyMessage(Offset offset) {
  // Format v0, with neither key nor value.
  const std::string body = BigEndian(0, 2) + BigEndian(~uint64_t{0}, 8);
  const uint32_t crc = wire::LegacyCrc32(body);
  return absl::Cord(BigEndian(offset.value(), 8) + BigEndian(body.size() + 4, 4) +
                    BigEndian(crc, 4) + body);
}

absl::Cord EmptyControlBatch(Offset offset, ProducerId producer) {
  constexpr size_t kCrcAt = 17;
  constexpr size_t kAttributesAt = 21;
  std::string batch = wire::EncodeBatch({.base_offset = offset,
                                         .leader_epoch = LeaderEpoch(0),
                                         .transactional = true,
                                         .producer_id = producer,
                                         .producer_epoch = 0})
                          .value();
  batch.replace(kAttributesAt, 2, BigEndian(0x30, 2));
  batch.replace(kCrcAt, 4, BigEndian(wire::Crc32c(batch.substr(kAttributesAt)), 4));
  return absl::Cord(batch);
}

Story::~Story() {
  std::vector<testkit::Violation> violations = world.violations();
  for (const absl::string_view promise : absl::StrSplit(promise_that_may_break, ' ')) {
    std::erase_if(violations, [&](const auto& seen) { return seen.promise == promise; });
  }
  EXPECT_EQ(violations, std::vector<testkit::Violation>{});
}

Site Story::AddSite(const std::string& name, ClusterOptions options) {
  const testkit::Cluster cluster = world.AddCluster(name, options);
  return sites_.emplace_back(Site{cluster, cluster.partition("orders")});
}

Site Story::AddSource(const std::string& name, ClusterOptions options,
                      testkit::TopicOptions topic) {
  Site site = AddSite(name, options);
  site.CreateTopic("orders", std::move(topic));
  return site;
}

Mirror Story::Start(const Site& to, const Site& from, Properties config) {
  Mirror mirror = to.MirrorOf(from);
  if (to.catalog().FindMirror(mirror.name()) == nullptr) {
    EXPECT_TRUE(Ok(mirror.Create(std::move(config))));
  }
  EXPECT_TRUE(Ok(mirror.Start()));
  return mirror;
}

Mirror Story::Copy(const Site& to, const Site& from, Properties config) {
  Mirror mirror = Start(to, from, std::move(config));
  EXPECT_TRUE(CatchesUp(mirror)) << mirror.name();
  return mirror;
}

void Story::FailOver(const Mirror& mirror) {
  EXPECT_TRUE(Ok(mirror.Stop()));
  EXPECT_TRUE(Until([&] { return mirror.Stopped(); })) << mirror.name() << " did not stop";
}

AssertionResult Story::Until(absl::FunctionRef<bool()> condition, absl::Duration limit) {
  return world.RunUntil(condition, limit) ? AssertionSuccess() : Stuck();
}

AssertionResult Story::CatchesUp(const Mirror& mirror) {
  return Until([&] { return mirror.CaughtUp(); });
}

AssertionResult Story::IsComplete(const Mirror& mirror) {
  const auto level = [](const PartitionStatus& status) { return status.lag == 0; };
  return Until(
      [&] { return mirror.CaughtUp() && std::ranges::all_of(mirror.status().partitions, level); });
}

AssertionResult Story::Reaches(const Partition& partition, State state) {
  return Until([&] { return partition.exists() && partition.state() == state; });
}

AssertionResult Story::FailsForGood(const Partition& partition, absl::string_view cause) {
  if (!Reaches(partition, State::kFailed)) return Stuck();
  const int64_t failures = TimesIn(partition, State::kFailed);
  Wait();
  const state::PartitionRecord record = partition.record();
  if (record.state != State::kFailed || record.retry_attempt != state::kTerminal ||
      TimesIn(partition, State::kFailed) != failures || partition.writable() ||
      !partition.status().value().needs_recovery) {
    return Stuck() << "\nThe failure is not terminal.";
  }
  return Mentions(record.error, cause);
}

AssertionResult Story::Polled(absl::FunctionRef<bool()> condition) {
  for (int seconds = 0; !condition(); ++seconds) {
    if (seconds == 120) return Stuck();
    world.RunFor(absl::Seconds(1));
  }
  return AssertionSuccess();
}

AssertionResult Story::Stuck() const {
  AssertionResult failure = AssertionFailure() << "after " << world.elapsed() << ":";
  for (const Site& site : sites_) {
    if (!site.orders.exists()) continue;
    failure << "\n  " << site.name() << " in epoch " << site.orders.leader_epoch() << " holds ["
            << site.orders.log().Summary().substr(0, 200) << "], went through";
    for (const State state : site.orders.states()) failure << " " << state;
    failure << ", has error \"" << site.orders.record().error << "\" and waits for \""
            << WaitingFor(site.orders) << '"';
  }
  return failure;
}

}  // namespace kmirror::scenarios
