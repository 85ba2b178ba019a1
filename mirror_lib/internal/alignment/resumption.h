// How a partition that transactions touch passes records that the source deleted too soon.
//
// Kafka Streams deletes its input as soon as it has committed the output, which overtakes any
// mirror that lags. A stop can then go back to before the loss, with the log as it is, or to after
// it, with what follows in every partition. The copy must change from one to the other in a single
// step.
#ifndef KMIRROR_INTERNAL_ALIGNMENT_RESUMPTION_H_
#define KMIRROR_INTERNAL_ALIGNMENT_RESUMPTION_H_

#include <memory>

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// The source's first batches beyond a loss. They count against the memory budget while this lives.
class Resumption {
 public:
  Resumption(MemoryBudget& memory, size_t bytes) : memory_(memory), pin_(memory.Take(bytes)) {}
  Resumption(const Resumption&) = delete;
  Resumption& operator=(const Resumption&) = delete;
  ~Resumption() { memory_.Release(*pin_); }

  const std::shared_ptr<MemoryBudget::Pin>& pin() const { return pin_; }

  FetchedPartition fetched;
  LeaderEpoch first_epoch;

 private:
  MemoryBudget& memory_;
  const std::shared_ptr<MemoryBudget::Pin> pin_;
};

// Waits until the other partitions are likely to be ready, and then fetches from the source's log
// start. Null if there is nothing there, or no memory to spare. Needs a connected source.
Task<std::shared_ptr<const Resumption>> AwaitResumption(Partition& partition);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ALIGNMENT_RESUMPTION_H_
