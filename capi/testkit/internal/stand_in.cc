#include "kmirror/capi/testkit/internal/stand_in.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "kmirror/capi/internal/log_store_adapter.h"
#include "kmirror/capi/internal/sync_target_adapter.h"

namespace kmirror::capi {

using testkit::internal::Succeeds;

StandIn::StandIn(const Capabilities& capabilities, const kmirror_log_store& log_store,
                 const kmirror_metadata_log& metadata_log, const kmirror_sync_target& sync_target)
    : capabilities_(capabilities),
      sync_functions_(sync_target),
      log_store_(AdaptLogStore(log_store)),
      metadata_log_(metadata_log),
      sync_target_(AdaptSyncTarget(sync_target)) {}

LogStore& StandIn::log_store() {
  RequireRunning();
  return *log_store_;
}

MetadataLog& StandIn::metadata_log() {
  RequireRunning();
  return metadata_log_;
}

SyncTarget& StandIn::sync_target() {
  RequireRunning();
  return *sync_target_;
}

void StandIn::RequireRunning() {
  if (!running()) throw std::runtime_error("a broker has stopped, and has not started again");
}

bool StandIn::running() {
  const std::scoped_lock lock(mutex_);
  return running_;
}

state::Catalog StandIn::catalog() {
  const std::scoped_lock lock(mutex_);
  return catalog_;
}

std::optional<Leadership> StandIn::leadership(const TopicPartition& partition) {
  const std::scoped_lock lock(mutex_);
  const auto found = leaderships_.find(partition);
  return found == leaderships_.end() ? std::nullopt : std::optional(found->second);
}

void StandIn::OnCatalog(std::shared_ptr<const state::Catalog> catalog) {
  metadata_log_.OnCatalog(std::move(catalog), [&](const state::CatalogChange& change) {
    const std::scoped_lock lock(mutex_);
    catalog_.Apply(change);
  });
}

void StandIn::OnLeadership(const Leadership& leadership) {
  const std::scoped_lock lock(mutex_);
  leaderships_[leadership.partition] = leadership;
}

void StandIn::OnLeadershipLost(const TopicPartition& partition) {
  const std::scoped_lock lock(mutex_);
  leaderships_.erase(partition);
}

void StandIn::OnStop() {
  const std::scoped_lock lock(mutex_);
  running_ = false;
  leaderships_.clear();
}

StandIn& StandIns::Any() const {
  const ById brokers = latest();
  for (const auto& [id, broker] : brokers) {
    if (broker->running()) return *broker;
  }
  return *brokers.begin()->second;
}

// A check asks for its leader at every call, and would wait as long again each time.
bool StandIns::Wait(absl::FunctionRef<bool()> condition) {
  if (stuck_) return condition();
  stuck_ = !Eventually(condition);
  return !stuck_;
}

state::Catalog StandIns::NewestCatalog() {
  const auto agrees = [&](const ById::value_type& broker) {
    return !broker.second->running() ||
           broker.second->catalog().version() == Any().catalog().version();
  };
  EXPECT_TRUE(Wait([&] { return std::ranges::all_of(latest(), agrees); }))
      << "a broker was not given the newest catalog";
  return Any().catalog();
}

void StandIns::ChangeCatalog(state::CatalogChange change) {
  change.version = NewestCatalog().version() + 1;
  EXPECT_TRUE(Succeeds(
      Call<void>([&](auto done) { Any().metadata_log().ChangeCatalog(change, std::move(done)); })));
  EXPECT_EQ(NewestCatalog().version(), change.version) << "the catalog that the brokers were given";
}

void StandIns::EnsureTopic(const LocalTopic& topic) {
  EXPECT_TRUE(Succeeds(CallEach<void>(std::vector{topic}, [&](auto sent, auto done) {
    Any().metadata_log().EnsureTopics(sent, std::move(done));
  })[0]));
}

StandIns::Leader StandIns::LeaderOf(const TopicPartition& partition, LeaderEpoch at_least) {
  std::vector<Leader> leaders;
  const bool reported = stuck_;
  const bool found = Wait([&] {
    leaders.clear();
    for (const auto& [id, broker] : latest()) {
      if (const auto leads = broker->leadership(partition)) leaders.push_back({id, *leads});
    }
    return leaders.size() == 1 && leaders[0].leadership.epoch >= at_least;
  });
  EXPECT_TRUE(found || reported) << "one broker was to be told that it leads " << partition
                                 << " in epoch " << at_least << " or later; " << leaders.size()
                                 << " lead it in some epoch";
  return leaders.empty() ? Leader{latest().begin()->first, {partition}} : leaders[0];
}

}  // namespace kmirror::capi
