#include "kmirror/testkit/simulator/internal/operator_acts.h"

#include <array>
#include <vector>

namespace kmirror::testkit::simulator::acts {
namespace {

using model::Cluster;
using model::kMillisecond;
using state::DesiredState;
using Action = model::Command::Action;

// Directly or through others.
bool Follows(Scene& scene, const Cluster& follower, const Cluster& leader) {
  const Cluster* next = &follower;
  for (size_t hops = 0; hops < scene.stage.universe().clusters().size(); ++hops) {
    if (Stage::Desired(*next) == DesiredState::kStopped) break;
    next = scene.stage.EdgeInto(*next)->source;
    if (next == &leader) return true;
  }
  return false;
}

}  // namespace

// As the runbook has it: stop a mirror, and soon start the reverse one.
void SwitchOver(Scene& scene, Cluster& cluster) {
  const Edge* edge = scene.stage.EdgeInto(cluster);
  if (edge == nullptr) return;
  if (Stage::Desired(cluster) != DesiredState::kStopped) scene.stage.Send(*edge, Action::kStop);
  for (const Edge& reverse : scene.stage.edges()) {
    if (reverse.source != &cluster || reverse.cluster != edge->source) continue;
    scene.env.scheduler().After(scene.RandomPause() + 20 * kMillisecond, nullptr,
                                [&scene, &reverse] {
                                  if (scene.running) scene.stage.Start(reverse);
                                });
  }
}

void StartOrStop(Scene& scene, Cluster& cluster) {
  if (Stage::Desired(cluster) != DesiredState::kStopped) {
    return scene.stage.Send(*scene.stage.EdgeInto(cluster), Action::kStop);
  }
  std::vector<const Edge*> edges;
  for (const Edge& edge : scene.stage.edges()) {
    if (edge.cluster == &cluster) edges.push_back(&edge);
  }
  if (edges.empty()) return;
  const Edge& edge = *scene.random.Among(edges);
  if (!Follows(scene, *edge.source, cluster) || scene.random.Chance(0.2)) scene.stage.Start(edge);
}

void Drain(Scene& scene, Cluster& cluster) {
  if (Stage::Desired(cluster) != DesiredState::kStopped)
    scene.drains.Send(*scene.stage.EdgeInto(cluster));
}

void PauseOrResume(Scene& scene, Cluster& cluster) {
  const Edge* edge = scene.stage.EdgeInto(cluster);
  if (edge == nullptr) return;
  const bool paused = Stage::Desired(cluster) == DesiredState::kPaused;
  scene.stage.Send(*edge, paused ? Action::kResume : Action::kPause);
}

// Whether or not it makes sense.
void AnyCommand(Scene& scene, Cluster& cluster) {
  static constexpr std::array kActions = {Action::kAlter,   Action::kStart,  Action::kStop,
                                          Action::kPause,   Action::kResume, Action::kRecover,
                                          Action::kRecover, Action::kDelete, Action::kDescribe};
  const Edge* edge = scene.stage.EdgeInto(cluster);
  if (edge == nullptr || scene.random.Chance(0.2)) edge = &scene.random.Among(scene.stage.edges());
  const Action action = scene.random.Among(kActions);
  scene.stage.Send(*edge, action,
                   action == Action::kAlter ? scene.stage.RandomConfig() : Properties());
}

}  // namespace kmirror::testkit::simulator::acts
