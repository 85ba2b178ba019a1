#include "kmirror/testkit/internal/host/log_recorder.h"

#include <algorithm>
#include <cstddef>
#include <sstream>
#include <utility>
#include <variant>

#include "kmirror/wire/record_batch.h"

namespace kmirror::testkit::model {
namespace {

// Null for a step that adds none.
absl::Cord* BatchesOf(LogStep& step) {
  if (auto* append = std::get_if<AppendRequest>(&step)) return &append->batches;
  if (auto* write = std::get_if<ClientWrite>(&step)) return &write->batch;
  return nullptr;
}

// Takes the batches that a crash has lost out of the steps that added them. A real host need not
// lose the same ones, and may be unable to cut them.
void ForgetFrom(std::vector<LogStep>& steps, Offset end) {
  for (size_t i = steps.size(); i-- > 0;) {
    absl::Cord* const batches = BatchesOf(steps[i]);
    if (batches == nullptr) continue;
    size_t kept = 0;
    for (const wire::BatchHeader& batch : wire::ScanHeaders(*batches, wire::CrcCheck::kSkip)) {
      if (batch.last_offset < end) kept += batch.size;
    }
    *batches = batches->Subcord(0, kept);
    if (kept > 0) return;
    steps.erase(steps.begin() + static_cast<ptrdiff_t>(i));
  }
}

}  // namespace

LogRecorder::Tape& LogRecorder::TapeOf(Partition& partition) {
  const auto found = std::ranges::find(tapes_, &partition, &Tape::partition);
  return found != tapes_.end() ? *found : tapes_.emplace_back(Tape{&partition});
}

void LogRecorder::Add(Tape& tape, LogStep step) {
  const Log& log = tape.partition->replicas().front().log;
  tape.steps.push_back(std::move(step));
  tape.start = log.start();
  tape.end = log.end();
}

void LogRecorder::CatchUp(Tape& tape) {
  const Replica& replica = tape.partition->replicas().front();
  const auto rise_to = [&](LeaderEpoch epoch) {
    if (epoch <= tape.epoch) return;
    tape.epoch = epoch;
    tape.steps.emplace_back(Election{});
  };
  if (replica.log.end() < tape.end) ForgetFrom(tape.steps, replica.log.end());
  for (const BatchPtr& batch : replica.log.From(tape.end)) {
    rise_to(batch->header.leader_epoch);
    tape.steps.emplace_back(ClientWrite{absl::Cord(batch->bytes)});
  }
  tape.end = replica.log.end();
  if (replica.log.start() > tape.start) Add(tape, TrimRequest{.offset = replica.log.start()});
  rise_to(replica.known_epoch);
}

void LogRecorder::OnStart(const Cluster& cluster) {
  if (&cluster != cluster_) return;
  CatchUp();
  for (Tape& tape : tapes_) Add(tape, Recovery{});
}

std::vector<LogHistory> LogRecorder::Finish() {
  CatchUp();
  std::vector<LogHistory> histories;
  for (Tape& tape : std::exchange(tapes_, {})) {
    std::ostringstream name;
    name << *tape.partition;
    histories.push_back({name.str(), std::move(tape.steps)});
  }
  cluster_ = nullptr;
  return histories;
}

}  // namespace kmirror::testkit::model
