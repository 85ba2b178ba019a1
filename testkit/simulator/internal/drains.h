// Sends drains, and holds each that succeeds to its promise.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_DRAINS_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_DRAINS_H_

#include <cstdint>
#include <vector>

#include "kmirror/testkit/simulator/internal/stage.h"

namespace kmirror::testkit::simulator {

// The promise: the copy has committed all that its source had committed when the drain was sent.
// It must outlive the world's last step.
class Drains {
 public:
  explicit Drains(Stage& stage) : stage_(stage) {}

  // Does nothing while an earlier one may still stop a topic, since that could pass for this one.
  void Send(const Edge& edge);

 private:
  // A source partition when the drain was sent.
  struct Owed {
    model::Partition* source = nullptr;
    const model::Origin* last_committed = nullptr;
    int64_t rewinds = 0;
    int64_t disturbances = 0;
    state::CatalogVersion source_version;
  };

  void Check(const Edge& edge, const Owed& owed) const;
  void CheckGroups(const Edge& edge, const Owed& owed) const;

  Stage& stage_;
  bool under_way_ = false;
};

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_DRAINS_H_
