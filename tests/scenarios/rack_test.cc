// client.rack: batches come from a follower, and every judgement from the leader.
#include <set>

#include "gtest/gtest.h"
#include "kmirror/zero_loss/synchronous.h"
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

class Rack : public Scenario {
 protected:
  Rack() {
    Watch();
    Put(a.orders);
    Wait();
  }

  // While `frozen`, broker 1 answers as if it had got nothing new.
  void Watch() {
    mirror.Intercept({.fetch = [this](const FetchRequest& request, FetchReply& reply) {
      if (!reply.ok() || request.channel.number < 0) return Delivery::kDeliver;
      if (frozen && request.channel.broker == BrokerId(1)) reply->partitions.clear();
      for (const FetchedPartition& fetched : reply->partitions) {
        if (!fetched.batches.empty()) servers.insert(request.channel.broker.value());
      }
      return Delivery::kDeliver;
    }});
  }

  // The brokers that a new record is copied from.
  std::set<int32_t> Servers() {
    servers.clear();
    Put(a.orders);
    EXPECT_TRUE(IsComplete(mirror));
    return servers;
  }

  const Site a = AddSource("a", {.brokers = 3});
  const Site b = AddSite("b");
  const Mirror mirror = b.MirrorOf(a);
  const Properties near_1 = {{"client.rack", "1"}};
  std::set<int32_t> servers;
  bool frozen = false;
};

TEST_F(Rack, ItFetchesFromTheFollowerInItsRack) {
  Copy(b, a, near_1);
  EXPECT_EQ(Servers(), std::set{1});
  a.orders.Elect(2);
  world.RunFor(absl::Minutes(2));
  EXPECT_EQ(Servers(), std::set{1});
}

TEST_F(Rack, ItGoesToTheLeaderWhileThatFollowerIsDown) {
  Copy(b, a, near_1);
  a.broker(1).Crash();
  EXPECT_EQ(Servers(), std::set{0});
  a.broker(1).Restart();
  world.RunFor(absl::Minutes(2));
  EXPECT_EQ(Servers(), std::set{1});
}

TEST_F(Rack, AFollowerThatFallsBehindHidesNoLag) {
  Copy(b, a, near_1);
  frozen = true;
  Put(a.orders, {.records = 5});
  world.RunFor(absl::Milliseconds(1500));
  EXPECT_EQ(b.orders.status()->lag, 5);
  EXPECT_TRUE(world.RunUntil([&] { return mirror.CaughtUp(); }, absl::Seconds(10)));
}

TEST_F(Rack, ItFollowsTheLeadersLogStart) {
  Copy(b, a, near_1);
  EXPECT_EQ(Servers(), std::set{1});
  a.orders.DeleteBefore(Offset(1));
  EXPECT_TRUE(Until([&] { return b.orders.log().start == Offset(1); }, absl::Seconds(3)));
}

TEST_F(Rack, ACompactedTopicComesFromTheLeader) {
  a.topic_config("orders")["cleanup.policy"] = "compact";
  Copy(b, a, near_1);
  Wait();
  EXPECT_EQ(Servers(), std::set{0});
}

TEST_F(Rack, ASynchronousMirrorFetchesFromTheLeader) {
  Copy(b, a, near_1);
  ASSERT_TRUE(Ok(zero_loss::TurnSynchronousOn(b.ToolLinks(), {mirror.name(), false, 7}).status()));
  Wait();
  EXPECT_EQ(Servers(), std::set{0});
}

}  // namespace
}  // namespace kmirror::scenarios
