// Converges two logs in memory, as a broker with a fetcher of its own would before a failback.
#include <cstdint>
#include <iostream>
#include <iterator>
#include <variant>
#include <vector>

#include "kmirror/epoch/convergence.h"

namespace {

namespace epoch = kmirror::epoch;
using kmirror::LeaderEpoch;
using kmirror::Offset;
using Batches = std::vector<kmirror::wire::BatchHeader>;

// One record a batch, from offset 0 on.
struct Log {
  void Append(int32_t leader_epoch, uint32_t crc) {
    epochs.Observe(LeaderEpoch(leader_epoch), end());
    batches.push_back({.base_offset = end(),
                       .last_offset = end(),
                       .leader_epoch = LeaderEpoch(leader_epoch),
                       .crc = crc,
                       .record_count = 1});
  }
  Offset end() const { return Offset(std::ssize(batches)); }
  Batches From(Offset offset) const {
    return offset < end() ? Batches(batches.begin() + offset.value(), batches.end()) : Batches();
  }

  Batches batches;
  epoch::EpochHistory epochs;
};

// A broker answers these with a read of its log, or a request to the source's leader.
struct Answers {
  using Answer = epoch::Answer;

  Answer operator()(epoch::ReadLocal q) const { return ours.From(q.from); }
  Answer operator()(epoch::ListOpenTransactions) const {
    return epoch::ListOpenTransactions::Answer();
  }
  Answer operator()(epoch::AskIfOwnRetention) const { return false; }

  Answer operator()(epoch::ReadSource q) const {
    return epoch::SourceBatches{.batches = source.From(q.from),
                                .high_watermark = source.end(),
                                .out_of_range = q.from > source.end()};
  }
  Answer operator()(epoch::AskEpochEnd q) const {
    return source.epochs.EndOf(q.epoch, source.end());
  }
  Answer operator()(epoch::AskLogStart) const { return Offset(0); }
  Answer operator()(epoch::CompareLeaderEpoch q) const {
    return source.epochs.last_epoch() <=> q.epoch;
  }
  Answer operator()(epoch::AskIfCompacted) const { return false; }
  Answer operator()(epoch::LookUpMirror) const { return kmirror::MirrorLookup(); }

  const Log& ours;
  const Log& source;
};

}  // namespace

int main() {
  // The clusters shared offsets 0 to 4. Then each took writes of its own, under the same epoch.
  Log ours;
  for (uint32_t crc = 0; crc < 5; ++crc) ours.Append(0, crc);
  Log source = ours;
  for (uint32_t crc = 100; crc < 103; ++crc) ours.Append(1, crc);
  for (uint32_t crc = 200; crc < 206; ++crc) source.Append(1, crc);

  epoch::Convergence convergence = epoch::ConvergeAtStart(
      {.logs = {.copy = {.start = Offset(0), .end = ours.end(), .epochs = ours.epochs},
                .source = {.start = Offset(0), .leader_epoch = source.epochs.last_epoch()}}});
  while (const auto* question = std::get_if<epoch::Question>(&convergence.Next())) {
    if (!convergence.Take(std::visit(Answers{ours, source}, *question)).ok()) return 1;
  }

  // The other ends are a Wait and a Refusal, and each says why.
  const auto* plan = std::get_if<epoch::Plan>(&convergence.Next());
  if (plan == nullptr) return 1;
  const epoch::Evidence& evidence = convergence.evidence();
  std::cout << "truncate to offset " << plan->offset.value() << ": the batch at "
            << evidence.same_batch.value() << " is the same, and the one at "
            << evidence.different_batch.value() << " differs\n";
}
