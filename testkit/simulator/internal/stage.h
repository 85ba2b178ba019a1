// The clusters of one simulation, and the mirrors that its operator may set up between them.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_STAGE_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_STAGE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "kmirror/testkit/internal/host/admin_calls.h"
#include "kmirror/testkit/internal/universe.h"
#include "kmirror/testkit/simulator/simulator.h"

namespace kmirror::testkit::simulator {

inline constexpr const char* kTopic = "t";
inline constexpr const char* kFollowsUncleanElections = "mirror.unclean.leader.election.enable";

// A mirror that may exist.
struct Edge {
  model::Cluster* source = nullptr;
  model::Cluster* cluster = nullptr;
  std::string mirror;
};

class Stage {
 public:
  // Chooses the shape and the clusters, and creates the topic on the first.
  // With `records`, the first mirror's cluster has one broker, whose logs are recorded.
  Stage(model::Universe& universe, const SimulationOptions& simulation, Plot plot,
        bool records = false);

  model::Universe& universe() const { return universe_; }
  model::Environment& env() const { return universe_.env(); }
  model::Random& random() const { return env().random(); }
  // No story writes a kind of batch that this lacks, since the mirrors would end there.
  const Capabilities& host() const { return host_; }
  const std::vector<Edge>& edges() const { return edges_; }
  // Those that are started first. They form a tree from the first cluster.
  const std::vector<Edge>& first_edges() const { return first_edges_; }
  // The mirror that has the cluster's topic; null if none has.
  const Edge* EdgeInto(const model::Cluster& cluster) const;
  // Null if `cluster` cannot mirror.
  const Edge* EdgeBetween(const model::Cluster& source, const model::Cluster& cluster) const;
  // STOPPED if no mirror has the cluster's topic.
  static state::DesiredState Desired(const model::Cluster& cluster);

  // Each sends a command to a live broker, if there is one, and does not wait.
  void Send(const Edge& edge, model::Command::Action action, Properties config = {});
  void Create(const Edge& edge, Properties config, model::Task then);
  // Creates the mirror first, if need be: with these settings, or random ones.
  void Start(const Edge& edge, std::optional<Properties> settings = {});
  Properties RandomConfig() const;

  // Its topics use tiered storage, where their clusters can.
  bool tiered() const { return tiered_; }
  // A story that follows a script also ends where an operator would have to delete a tiered topic.
  bool failed() const { return needs_operator_ || !universe_.checker().violations().empty(); }
  // Ends early at a violation.
  void RunFor(model::Micros duration);
  // Asks every `period`.
  bool RunUntil(absl::FunctionRef<bool()> condition, model::Micros period, model::Micros limit);

 private:
  ClusterOptions RandomOptions(bool only_a_source) const;
  void LengthenLinks();
  void GiveTier(ClusterOptions& options) const;
  void LookForTierRefusals();
  void AddEdge(int source, int cluster, bool first);

  model::Universe& universe_;
  Plot plot_;
  Capabilities host_;
  std::vector<Edge> edges_;
  std::vector<Edge> first_edges_;
  bool long_links_ = false;
  bool tiered_ = false;
  bool racks_ = false;
  bool leaves_out_ = false;
  bool needs_operator_ = false;
};

inline bool CanRollBack(const model::Cluster& cluster) {
  return cluster.capabilities().cuts_tails && cluster.capabilities().preserves_tails;
}

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_STAGE_H_
