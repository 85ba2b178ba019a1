// The first part of a simulation with switchovers, or with synchronous mirroring (P12, P13).
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_ZERO_LOSS_STORY_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_ZERO_LOSS_STORY_H_

#include <string>

#include "kmirror/testkit/simulator/internal/exactly_once/story.h"
#include "kmirror/zero_loss/switchover.h"
#include "kmirror/zero_loss/synchronous.h"

namespace kmirror::testkit::simulator {

// Its clients never pause for a command. Neither cluster loses a write that it has committed.
class ZeroLossStory final : public ExactlyOnceStory {
 public:
  using ExactlyOnceStory::ExactlyOnceStory;

 private:
  void Tell() override;
  void BeginLoad(model::Cluster& cluster);
  void EndLoad();
  void Pulse(int64_t series);
  // The clients write often for a while.
  void Hurry();
  void Trouble(const Edge& edge);
  void Calm(const Edge& edge);
  // Reports it unless `wrong` is empty, or the status is OK.
  void Expect(const char* promise, const char* when, const std::string& wrong);
  void Expect(const char* promise, const char* when, const absl::Status& status);
  void ExpectWritable(model::Cluster& cluster, const char* when);

  // In switchovers.cc. The first says whether it can go back the same way.
  bool SwitchOver(const Edge& edge);
  // The copy has a flaw, which it can neither mend nor hide.
  static bool IsBeyondRepair(const Edge& edge, const absl::Status& refusal);
  void SwitchOverBadly(const Edge& edge, const zero_loss::SwitchoverOptions& options);
  void JudgeSwitchover(const Edge& edge, const Edge* reverse);

  // In synchronous.cc. The first says whether it is on, and the second whether the stop was only a
  // rehearsal, after which the mirror has started again.
  bool TurnOn(const Edge& edge);
  bool FailOverSynchronously(const Edge& edge);
  void FailBackTo(const Edge& failback);

  // A story must not take a step for each of the many writes that fit into a time-out.
  static constexpr int kQuickPulses = 12;
  int quick_pulses_ = 0;
  // The series of pulses that goes on.
  int64_t pulses_ = 0;
  // Rises when the clients leave a cluster.
  int64_t load_ = 0;
  model::Cluster* home_ = nullptr;
  bool troubled_ = false;
  bool transacts_ = true;
  // What it was last turned on with.
  zero_loss::SynchronousOptions synchronous_;
};

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_ZERO_LOSS_STORY_H_
