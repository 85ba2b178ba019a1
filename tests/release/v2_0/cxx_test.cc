// An adopter's tests, written against kmirror 2.0: loopback clusters, transactions in the test kit,
// and what a broker lets a mirror name.
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "kmirror/adapters/client/allow_list.h"
#include "kmirror/adapters/client/client_options.h"
#include "kmirror/testkit/loopback/cluster.h"
#include "kmirror/testkit/world.h"

namespace kmirror::testkit {
namespace {

TEST(Release20, ALoopbackClusterFailsOver) {
  const LoopbackCluster east = LoopbackCluster::Start({.name = "east"}).value();
  const LoopbackCluster west = LoopbackCluster::Start({.name = "west"}).value();
  const LoopbackMirror standby = west.MirrorOf(east);
  ASSERT_TRUE(east.CreateTopic("orders").ok());
  ASSERT_TRUE(standby.Start().ok() && standby.AwaitCaughtUp().ok());
  EXPECT_NE(east.bootstrap_servers(), west.bootstrap_servers());

  east.Crash();
  ASSERT_TRUE(standby.Stop().ok());
  EXPECT_TRUE(standby.AwaitState({"orders", 0}, state::PartitionState::kStopped).ok());
  EXPECT_TRUE(east.Restart().ok());
}

TEST(Release20, AStopTearsNoTransaction) {
  World world;
  const Cluster a = world.AddCluster("a");
  const Cluster b = world.AddCluster("b");
  const Partition orders = a.CreateTopic("orders");
  const Partition debits = a.CreateTopic("debits");
  const Partition credits = a.CreateTopic("credits");
  ASSERT_TRUE(orders.Produce({.records = 3}).ok());
  const Mirror mirror = b.MirrorOf(a);
  ASSERT_TRUE(mirror.Create().ok() && mirror.Start().ok());

  const TransactionalProducer teller = a.StartProducer("teller", TransactionVersion::k1);
  teller.DelayMarkers(credits, absl::Minutes(1));
  teller.Send(debits);
  teller.Send(credits);
  teller.SendOffset(orders, "billing", Offset(3));
  teller.Commit();
  world.RunFor(absl::Seconds(10));

  a.Crash();
  ASSERT_TRUE(mirror.Stop().ok());
  ASSERT_TRUE(world.RunUntil([&] { return mirror.Stopped(); }));
  EXPECT_EQ(b.TornTransaction(), "");
}

TEST(Release20, AHostReadsItsAllowList) {
  client::ClientOptions options;
  options.allowed = client::ParseAllowList({{"mirror.credential.dirs", "/etc/mirrors"}}).value();
  EXPECT_EQ(options.allowed.value().dirs, std::vector<std::string>{"/etc/mirrors"});
}

}  // namespace
}  // namespace kmirror::testkit
