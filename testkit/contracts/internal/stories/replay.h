// Does to a host's partition what a story did to the model's.
#ifndef KMIRROR_TESTKIT_CONTRACTS_INTERNAL_STORIES_REPLAY_H_
#define KMIRROR_TESTKIT_CONTRACTS_INTERNAL_STORIES_REPLAY_H_

#include <functional>
#include <memory>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/testkit/contracts/internal/log_store/partition.h"
#include "kmirror/testkit/contracts/internal/stories/expected_log.h"
#include "kmirror/testkit/internal/host/log_history.h"

namespace kmirror::testkit::internal::stories {

// A host may differ from the model and still keep its contract: in the epochs that its elections
// bring, in what a crash takes, and in that no cleaner runs. So each step is first fitted to the
// log that the host should have, and keeps to the engine's side of log_store.h.
//
// A difference is a GoogleTest failure, after which no more steps should be taken.
class Replay {
 public:
  // `note` gets a line for each thing that is about to be done to the host.
  Replay(std::unique_ptr<LogStoreHarness> harness, std::function<void(std::string)> note)
      : log_(std::move(harness)), note_(std::move(note)) {}

  void Take(const model::LogStep& step);
  void Finish();

 private:
  void Do(const AppendRequest& request);
  void Do(const ReadRequest& request);
  void Do(const CutRequest& request);
  void Do(const RestartRequest& request);
  void Do(const TrimRequest& request);
  void Do(const PreserveRequest& request);
  void Do(const AwaitReplicasRequest& request);
  void Do(const SetWritableRequest& request);
  void Do(const model::ResetRequest& request);
  void Do(const model::ClientWrite& write);
  void Do(const model::Election& election);
  void Do(const model::Recovery& recovery);

  void MakeRoomFor(const wire::BatchHeader& batch);
  void FitEpochs(std::vector<StoredBatch>& batches);
  void Append(std::vector<StoredBatch> batches);
  bool EveryHostTakes(const wire::BatchHeader& write) const;
  Offset BeginningOfBatchAt(Offset offset) const;
  void Settle();
  void RestoreStart();
  void ExpectGateClosed();
  void PurgeTails();

  template <typename... Parts>
  void Note(const Parts&... parts) {
    std::ostringstream line;
    (line << ... << parts);
    note_(line.str());
  }

  log_store_checks::Partition log_;
  const std::function<void(std::string)> note_;
  ExpectedLog expected_{log_.can.pid_reset};
  // What the host has promised to keep through a crash.
  Offset durable_end_{0};
  std::vector<log_store_checks::Listing> tails_;
  // The epoch in which the gate was opened, unless it has been seen closed since.
  LeaderEpoch open_in_;
  int elections_ = 0;
};

}  // namespace kmirror::testkit::internal::stories

#endif  // KMIRROR_TESTKIT_CONTRACTS_INTERNAL_STORIES_REPLAY_H_
