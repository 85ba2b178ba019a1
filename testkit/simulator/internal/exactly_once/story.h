// The first part of a simulation in which exactly-once applications live through failovers (P11).
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_EXACTLY_ONCE_STORY_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_EXACTLY_ONCE_STORY_H_

#include "kmirror/testkit/simulator/internal/exactly_once/applications.h"
#include "kmirror/testkit/simulator/internal/exactly_once/troubles.h"

namespace kmirror::testkit::simulator {

// It must outlive the world's last step.
class ExactlyOnceStory {
 public:
  explicit ExactlyOnceStory(Stage& stage);
  virtual ~ExactlyOnceStory() = default;

  void Run();

 protected:
  static bool CanFailBack(const Edge& failback);
  static bool IsOpenAndCommitted(model::Partition& partition);
  static void FlushFromNowOn(model::Cluster& cluster);
  std::string FirstWrong(model::Cluster& cluster) const;

  virtual void Tell();
  void MoveApplications(model::Cluster& cluster);
  void Work(int steps, bool troubled);
  void StartMirror(const Edge& edge);
  void Serve(const Edge& edge);
  void Quiesce(model::Cluster& cluster);
  void CatchUp(const Edge& edge);
  void Strand(const Edge& edge, bool rehearsal);
  // Calls `meanwhile` once the command is on its way, and returns when the destination is open.
  void Stop(const Edge& edge, absl::FunctionRef<void()> meanwhile);
  void FailOver(const Edge& edge, bool rehearsal);
  void Judge(const Edge& edge);
  void Resume(model::Cluster& cluster);
  void FailBack(const Edge& failback);
  // Reports it if `condition` does not come to hold, once faults have ended.
  void Await(const char* promise, const char* what, model::Cluster& cluster,
             absl::FunctionRef<bool(model::Partition&)> condition);
  Properties Config();

  Stage& stage_;
  Scene scene_{stage_};
  model::Random& random_ = scene_.random;
  const bool calm_;
  const model::Micros limit_;
  const bool preserves_;
  Applications applications_;
  Troubles troubles_;
  // The ledger's transactions from before this one ran on another cluster.
  size_t first_transaction_ = 0;
  // The copy had all that the source had, and for long enough, when the stop came.
  bool at_rest_ = false;
  // A stop has torn a transaction, and said so. No later one can make that good.
  bool torn_ = false;
  // A transaction may be kept whose input was not, since that had not been acknowledged.
  bool outputs_may_outlive_inputs_ = false;
};

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_EXACTLY_ONCE_STORY_H_
