#ifndef KMIRROR_TESTS_SCENARIOS_STORY_H_
#define KMIRROR_TESTS_SCENARIOS_STORY_H_

// The words in which the scenarios are told: a thin layer over testkit::World that fails the test
// when a step does not work.
//
// "0-2@10" is a batch of offsets 0 to 2 in epoch 10. A mirror of a source in epoch 0 runs in epoch
// 10, and its stop writes in that epoch.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "gtest/gtest.h"
#include "kmirror/admin_service.h"
#include "kmirror/testkit/world.h"

namespace kmirror::testkit {

void PrintTo(HostKind kind, std::ostream* out);
void PrintTo(SourceVersion version, std::ostream* out);

}  // namespace kmirror::testkit

namespace kmirror::scenarios {

using testkit::ClusterOptions;
using testkit::Delivery;
using testkit::HostKind;
using testkit::LogCopy;
using testkit::Mirror;
using testkit::Mutation;
using testkit::Partition;
using testkit::SourceVersion;

using State = state::PartitionState;
using FetchReply = absl::StatusOr<FetchResponse>;
using Values = std::vector<std::string>;

// A cluster, and its partition 0 of the topic that most stories are about.
struct Site : testkit::Cluster {
  Partition orders;
};

// Mirror settings.
Properties FollowUncleanElections();

// Each acts as a client does, and expects to be served.
Offset Put(const Partition& partition, const testkit::Write& write = {});
void PutBatches(const Partition& partition, int count, const testkit::Write& write = {});

Values ValuesOf(const std::vector<wire::Record>& records);
// The summary of each preserved tail.
Values Preserved(const Partition& partition);
Values SetAside(const Partition& partition);
// Where the group stands; -1 if nowhere.
int64_t GroupAt(const Partition& partition, const std::string& group);
int64_t TimesIn(const Partition& partition, State state);
// What the partition's status says it waits for.
std::string WaitingFor(const Partition& partition);

testing::AssertionResult Ok(const absl::Status& status);
testing::AssertionResult Mentions(const std::string& text, absl::string_view part);

// Ends the leader, and elects a broker that was down and so lacks whatever it missed.
void SwitchLeaderUncleanly(const Site& site, int32_t broker);

// The size of the whole batches below `end`.
size_t BytesBelow(const absl::Cord& batches, Offset end);

testkit::MutationHook Refuse(Mutation kind, absl::Status error);

// The broker is shut down just before the next cut, and so misses it.
void MissNextCut(const Site& site, int32_t broker);

// Ways to tamper with a mirror's source.
testkit::SourceHooks HoldFetches();
// `change` sees each partition's answer to each fetch.
testkit::SourceHooks ChangeAnswers(std::function<void(FetchedPartition&)> change);
testkit::SourceHooks HideLeaderEpochs();
// Fetches bring nothing from `end` on.
testkit::SourceHooks WithholdFrom(Offset end);

// Batches that no client writes any more, or only the cleaner.
absl::Cord LegacyMessage(Offset offset);
absl::Cord EmptyControlBatch(Offset offset, ProducerId producer);

// Whatever a story checks, it also fails if the world's checker saw a promise broken.
class Story {
 public:
  Story() = default;
  ~Story();

  Site AddSite(const std::string& name, ClusterOptions options = {});
  // A site on which the topic exists, and is empty.
  Site AddSource(const std::string& name, ClusterOptions options = {},
                 testkit::TopicOptions topic = {});

  // Creates the mirror if there is none.
  Mirror Start(const Site& to, const Site& from, Properties config = {});
  // As Start(), and waits until it has caught up.
  Mirror Copy(const Site& to, const Site& from, Properties config = {});
  // Stops the mirror, and waits until clients may write.
  void FailOver(const Mirror& mirror);

  // Each runs the world until something holds. A failure describes every site.
  testing::AssertionResult Until(absl::FunctionRef<bool()> condition,
                                 absl::Duration limit = absl::Minutes(2));
  testing::AssertionResult CatchesUp(const Mirror& mirror);
  // It has caught up, and its status shows a lag of zero.
  testing::AssertionResult IsComplete(const Mirror& mirror);
  testing::AssertionResult Reaches(const Partition& partition, State state);
  testing::AssertionResult FailsForGood(const Partition& partition, absl::string_view cause);
  // Asks only once a second, for a condition that looks at many partitions.
  testing::AssertionResult Polled(absl::FunctionRef<bool()> condition);

  // Sends a request to the leader of `orders`, or else to broker 0, and expects an answer.
  template <typename Request>
  typename Request::Response Ask(const Site& site, const Request& request) {
    using Answer = absl::StatusOr<typename Request::Response>;
    const auto answer = std::make_shared<std::optional<Answer>>();
    const testkit::Broker broker = site.broker(site.orders.exists() ? site.orders.leader() : 0);
    broker.admin().Call(request, AllowAll, [answer](Answer given) { *answer = std::move(given); });
    EXPECT_TRUE(Until([&] { return answer->has_value(); }));
    return answer->value().value();
  }

  wire::DescribedMirror Describe(const Site& site) {
    return Ask(site, wire::DescribeClusterMirrorsRequest()).mirrors.at(0);
  }

  // Long enough for followers to copy, and for several metadata syncs.
  void Wait() { world.RunFor(absl::Seconds(30)); }

  testkit::World world;
  // For a story about a documented limit of a promise, such as "P1", or of several: "P1 P6".
  std::string promise_that_may_break;

 private:
  testing::AssertionResult Stuck() const;

  std::vector<Site> sites_;
};

class Scenario : public testing::Test, public Story {};

template <typename Param>
class ScenarioFor : public Scenario, public testing::WithParamInterface<Param> {};

}  // namespace kmirror::scenarios

#endif  // KMIRROR_TESTS_SCENARIOS_STORY_H_
