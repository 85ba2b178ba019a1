// An application's own test: what does a disaster do to the shop?
#include "gtest/gtest.h"
#include "kmirror/examples/failover_test/shop.h"
#include "kmirror/testkit/loopback/cluster.h"

namespace shop {
namespace {

using kmirror::testkit::LoopbackCluster;
using kmirror::testkit::LoopbackMirror;

#define ASSERT_OK(call) ASSERT_EQ(call, absl::OkStatus())

TEST(ShopTest, FailsOverAndBack) {
  const LoopbackCluster east = LoopbackCluster::Start({.name = "east"}).value();
  const LoopbackCluster west = LoopbackCluster::Start({.name = "west"}).value();
  const LoopbackMirror standby = west.MirrorOf(east);
  ASSERT_OK(east.CreateTopic("orders"));
  ASSERT_OK(standby.Start());
  Invoices invoices;

  {
    Shop shop(east.bootstrap_servers(), invoices);
    shop.Order("apples");
    shop.Order("bread");
    EXPECT_EQ(shop.BillNext(), "apples");
    ASSERT_OK(standby.AwaitCaughtUp());

    // The mirror lags: west hears neither of the cheese, nor that the bread was billed.
    standby.Disconnect();
    shop.Order("cheese");
    EXPECT_EQ(shop.BillNext(), "bread");
  }

  east.Crash();
  ASSERT_OK(standby.Stop());
  {
    Shop shop(west.bootstrap_servers(), invoices);
    shop.Order("dates");
    EXPECT_EQ(shop.BillNext(), "bread");
    EXPECT_EQ(shop.BillNext(), "dates");
  }

  const LoopbackMirror failback = east.MirrorOf(west);
  ASSERT_OK(east.Restart());
  ASSERT_OK(failback.Start());
  ASSERT_OK(failback.Drain());
  {
    Shop shop(east.bootstrap_servers(), invoices);
    shop.Order("eggs");
    EXPECT_EQ(shop.BillNext(), "eggs");
  }

  // So billing must expect an order twice, and somebody must salvage the cheese.
  EXPECT_EQ(invoices, (Invoices{{"apples", 1}, {"bread", 2}, {"dates", 1}, {"eggs", 1}}));
}

}  // namespace
}  // namespace shop
