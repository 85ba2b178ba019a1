// Each broker's retention and cleaner, and the settings that they go by.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_JANITORS_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_JANITORS_H_

#include "kmirror/testkit/simulator/internal/stage.h"

namespace kmirror::testkit::simulator {

// It must outlive the world's last step.
class Janitors {
 public:
  explicit Janitors(Stage& stage) : stage_(stage), random_(stage.random()) {}

  // Gives each cluster other defaults, and the first one's topic its settings. If `keyed`, that is
  // mostly compacted, and cleaners run from now on.
  void Start(bool keyed);

  // Some replicas apply their retention now. A seed's ending has none, so that it has records left.
  void Retain(model::Cluster& cluster);
  // Turns the topic's compaction on or off.
  void SwitchPolicy(model::Cluster& cluster);

 private:
  Properties RandomSettings(bool compacted);
  Offset RandomRoll(const model::Log& log);
  void CleanSoon();

  Stage& stage_;
  model::Random& random_;
  model::Micros period_ = 0;
  bool keep_empty_batches_ = false;
};

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_JANITORS_H_
