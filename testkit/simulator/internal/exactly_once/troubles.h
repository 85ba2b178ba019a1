// What goes wrong in an exactly-once story, and the housekeeping that runs beside it.
//
// The cluster that the applications use never loses a committed write: Kafka itself would then tear
// transactions. Its copies may.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_EXACTLY_ONCE_TROUBLES_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_EXACTLY_ONCE_TROUBLES_H_

#include <vector>

#include "kmirror/testkit/simulator/internal/scene.h"

namespace kmirror::testkit::simulator {

// It must outlive the world's last step.
class Troubles {
 public:
  // `limit` is the mirrors' mirror.failover.rollback.max.ms. A calm story has only short lags,
  // small skews, clean elections, and housekeeping that waits for the copy.
  Troubles(Scene& scene, model::Micros limit, bool calm);

  // From now until End(), on that mirror and its two clusters.
  void Begin(const Edge& edge);
  // Some of them, or none.
  void Strike();
  // To the destination alone: now, and just after its engines' mutations. Gives how long they last.
  model::Micros StrikeTheStop();
  // Revives the destination, but neither the source nor the link.
  void End();

  // On a destination, only the journal has an election.
  bool keeps_copies_leaders() const { return keeps_copies_leaders_; }

 private:
  void ChooseFaults();
  void ChooseLags();
  void Stick(const TopicPartition& id);
  void KeepHouse(model::Cluster& cluster);
  void StrikeDestination();

  Scene& scene_;
  model::Random& random_ = scene_.random;
  const model::Micros limit_;
  const bool calm_;
  std::vector<Act> acts_;
  double act_share_ = 0;
  double housekeeping_share_ = 0;
  bool keeps_copies_leaders_ = false;
  bool elected_journal_ = false;
  bool unclean_ = false;
  bool cleans_coordinator_logs_ = false;
  const Edge* edge_ = nullptr;
};

void Revive(model::Cluster& cluster);

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_EXACTLY_ONCE_TROUBLES_H_
