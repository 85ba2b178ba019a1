#include "kmirror/testkit/internal/cluster/network.h"

#include <algorithm>

namespace kmirror::testkit::model {
namespace {

// More than any story needs at one instant.
constexpr int64_t kStepsAtOneTimeMax = 2'000'000;

}  // namespace

Network::~Network() {
  env_.TraceTo(nullptr);
  *ended_ = true;
  for (Lane& lane : lanes_) lane.ended = true;
  for (Cluster& cluster : clusters_) {
    for (Broker& broker : cluster.brokers()) broker.Destroy();
    cluster.DropHeldReplies();
  }
  for (Lane& lane : lanes_) lane.held.clear();
  env_.scheduler().Clear();
}

Cluster& Network::AddCluster(std::string name, ClusterOptions options) {
  Require(FindCluster(name) == nullptr, "two clusters have the same name");
  Require(options.brokers > 0, "a cluster needs a broker");
  // Clocks that agreed would let two clusters write the same reset batch.
  const absl::Time clock_start =
      absl::FromUnixSeconds(1'700'000'000) + absl::Hours(1000) * std::ssize(clusters_);
  return clusters_.emplace_back(*this, std::move(name), options, clock_start);
}

Cluster* Network::FindCluster(const std::string& name) {
  const auto found = std::ranges::find(clusters_, name, &Cluster::name);
  return found == clusters_.end() ? nullptr : &*found;
}

void Network::SetConnected(const Cluster& a, const Cluster& b, bool connected) {
  if (link(a.name(), b.name()).up == connected) return;
  env_.Trace("the link between ", a.name(), " and ", b.name(), connected ? " is up" : " is DOWN");
  for (Link* way : {&link(a.name(), b.name()), &link(b.name(), a.name())}) {
    way->up = connected;
    ++way->generation;
  }
}

void Network::Redirect(const Cluster& from, Cluster& to) {
  env_.Trace(to.name(), " now answers at the address of ", from.name());
  for (const Cluster& caller : clusters_) {
    Link& way = link(caller.name(), from.name());
    way.redirect = &to;
    ++way.generation;
  }
}

bool Network::RunUntil(absl::FunctionRef<bool()> condition, Micros limit) {
  Scheduler& scheduler = env_.scheduler();
  const Micros deadline = scheduler.now() + limit;
  while (!condition()) {
    if (!scheduler.Step(deadline)) return condition();
    if (scheduler.steps_at_this_time() > kStepsAtOneTimeMax) {
      watcher_.Report("progress", "something runs again and again without letting time pass");
      return false;
    }
  }
  return true;
}

}  // namespace kmirror::testkit::model
