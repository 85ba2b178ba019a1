// What a machine may ask about the two logs. The type of each answer is the question's `Answer`.
//
// Questions about the source go to one leader, in one leader epoch. If a request fails, drop the
// machine and begin again with fresh metadata.
#ifndef KMIRROR_EPOCH_QUESTIONS_H_
#define KMIRROR_EPOCH_QUESTIONS_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "kmirror/epoch/source_mirror.h"
#include "kmirror/txn/open_transaction.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/types.h"

namespace kmirror::epoch {

// One fetch from the source, as a read_uncommitted consumer makes it.
struct SourceBatches {
  // From the first that reaches the offset, and at least one if the source gave any.
  std::vector<wire::BatchHeader> batches;
  Offset high_watermark;
  // It answered OFFSET_OUT_OF_RANGE.
  bool out_of_range = false;
  // There is no batch up to the high watermark, and a SilenceWatch says that compaction is why.
  // Any other such answer makes the machine wait.
  bool is_gap = false;
};

struct ReadSource {
  using Answer = SourceBatches;
  Offset from;
  int64_t max_bytes = 0;
};

// OffsetsForLeaderEpoch.
struct AskEpochEnd {
  using Answer = EpochEnd;
  LeaderEpoch epoch;
};

// ListOffsets, for the earliest offset.
struct AskLogStart {
  using Answer = Offset;
};

// How the source leader's epoch compares with `epoch`. It is asked only if metadata does not give
// that, as before Kafka 2.4. The leader's fencing of a request in `epoch` tells.
struct CompareLeaderEpoch {
  using Answer = std::strong_ordering;
  LeaderEpoch epoch;
};

// Whether the source's topic is compacted at this moment.
struct AskIfCompacted {
  using Answer = bool;
};

// A default answer for a source that has no cluster mirroring.
struct LookUpMirror {
  using Answer = MirrorLookup;
};

// Local batches from the first that reaches the offset: at least one, unless the log has no more.
struct ReadLocal {
  using Answer = std::vector<wire::BatchHeader>;
  Offset from;
  int64_t max_bytes = 0;
};

// Those that are open at the local log's end.
struct ListOpenTransactions {
  using Answer = std::vector<txn::OpenTransaction>;
};

// Whether the operator has given the copy a retention of its own.
struct AskIfOwnRetention {
  using Answer = bool;
};

using Question =
    std::variant<ReadSource, AskEpochEnd, AskLogStart, CompareLeaderEpoch, AskIfCompacted,
                 LookUpMirror, ReadLocal, ListOpenTransactions, AskIfOwnRetention>;

using Answer = std::variant<SourceBatches, EpochEnd, Offset, std::strong_ordering, bool,
                            MirrorLookup, ReadLocal::Answer, ListOpenTransactions::Answer>;

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_QUESTIONS_H_
