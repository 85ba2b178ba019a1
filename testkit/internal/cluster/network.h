// The clusters of one world, and the links between them.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_NETWORK_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_NETWORK_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "kmirror/testkit/internal/cluster/cluster.h"
#include "kmirror/testkit/internal/cluster/watcher.h"
#include "kmirror/testkit/internal/environment/environment.h"
#include "kmirror/testkit/internal/log/ledger.h"

namespace kmirror::testkit::model {

// The way from a cluster to an address.
struct Link {
  bool up = true;
  // Rises whenever its connections are lost.
  int64_t generation = 0;
  // Who answers, if not the cluster of that name.
  Cluster* redirect = nullptr;
  LinkOptions shape;
  // When it has carried all the replies that it was given.
  Micros busy_until = 0;
};

class Network {
 public:
  // `env` and `watcher` must outlive it.
  Network(Environment& env, Watcher& watcher, HostFactory host)
      : env_(env), watcher_(watcher), host_(host) {}
  ~Network();

  Environment& env() { return env_; }
  Watcher& watcher() { return watcher_; }
  const HostFactory& host() const { return host_; }

  Cluster& AddCluster(std::string name, ClusterOptions options);
  std::deque<Cluster>& clusters() { return clusters_; }
  Cluster* FindCluster(const std::string& name);

  Link& link(const std::string& from, const std::string& address) {
    return links_[{from, address}];
  }
  void SetConnected(const Cluster& a, const Cluster& b, bool connected);
  void Redirect(const Cluster& from, Cluster& to);

  Lineage& LineageOf(const TopicPartition& id) { return lineages_[id]; }
  Ledger& ledger() { return ledger_; }
  Lane* NewLane() { return &lanes_.emplace_back(); }
  int64_t NextNumber() { return ++numbers_given_; }
  // For executors, which may outlive the world.
  std::shared_ptr<const bool> ended() const { return ended_; }

  // Asks before every step. False if `limit` passed first, or if time has stopped moving.
  bool RunUntil(absl::FunctionRef<bool()> condition, Micros limit);

 private:
  Environment& env_;
  Watcher& watcher_;
  HostFactory host_;
  std::shared_ptr<bool> ended_ = std::make_shared<bool>(false);
  std::deque<Lane> lanes_;
  std::map<TopicPartition, Lineage> lineages_;
  Ledger ledger_;
  std::map<std::pair<std::string, std::string>, Link> links_;
  int64_t numbers_given_ = 0;
  std::deque<Cluster> clusters_;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_NETWORK_H_
