// Runs the machines of //epoch on a partition. It decides nothing: it only answers their questions.
#ifndef KMIRROR_INTERNAL_PARTITION_DRIVER_H_
#define KMIRROR_INTERNAL_PARTITION_DRIVER_H_

#include <type_traits>
#include <utility>
#include <variant>

#include "kmirror/epoch/internal/dialogue.h"
#include "kmirror/epoch/machine.h"
#include "kmirror/internal/context/terminal_error.h"
#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// As they were last described.
epoch::Logs LogsOf(const Partition& partition);
epoch::Policy PolicyOf(const Partition& partition);

Task<epoch::Answer> AnswerTo(Partition& partition, epoch::Question question);
void CountEvidence(Partition& partition, const epoch::Evidence& evidence);

// Whether the source's leader still has `ours.epoch`, at least up to `ours.end`. For an unknown
// epoch it has only to answer. A source without epochs must still have our last batch instead.
Task<bool> SourceContinues(Partition& partition, EpochEnd ours);

// A Wait is retriable, and a Refusal terminal. Questions for the source need it connected.
template <typename Outcome>
Task<Outcome> Drive(Partition& partition, epoch::Machine<Outcome> machine) {
  while (const auto* question = std::get_if<epoch::Question>(&machine.Next())) {
    CO_ASSIGN(epoch::Answer answer, AnswerTo(partition, *question));
    if (absl::Status taken = machine.Take(std::move(answer)); !taken.ok()) co_return taken;
  }
  CountEvidence(partition, machine.evidence());
  const auto& end = machine.Next();
  if (const auto* wait = std::get_if<epoch::Wait>(&end)) co_return RetriableError(wait->why);
  if (const auto* refusal = std::get_if<epoch::Refusal>(&end))
    co_return TerminalError(refusal->why);
  co_return std::get<Outcome>(end);
}

// The same for one of the rules that those machines are made of.
template <typename Outcome, typename... Parameters>
Task<Outcome> Consult(Partition& partition, Task<Outcome> (*rule)(epoch::Dialogue&, Parameters...),
                      std::type_identity_t<Parameters>... arguments) {
  return Drive(partition, epoch::MachineOf(rule, LogsOf(partition), std::move(arguments)...));
}

// The same, as if the log began at its local start. For a stop, which must not need a remote tier.
template <typename Outcome, typename... Parameters>
Task<Outcome> ConsultLocally(Partition& partition,
                             Task<Outcome> (*rule)(epoch::Dialogue&, Parameters...),
                             std::type_identity_t<Parameters>... arguments) {
  epoch::Logs logs = LogsOf(partition);
  logs.copy.start = partition.log().local_start();
  return Drive(partition, epoch::MachineOf(rule, std::move(logs), std::move(arguments)...));
}

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_PARTITION_DRIVER_H_
