// A decision about two logs, made in steps. A machine does no I/O and reads no clock: it says what
// it needs to know, and its caller finds that out.
//
//   while (const Question* question = std::get_if<Question>(&machine.Next())) {
//     absl::Status taken = machine.Take(AnswerTo(*question));
//   }
//
// It changes nothing, so it may be dropped at any step. The same answers lead to the same end.
#ifndef KMIRROR_EPOCH_MACHINE_H_
#define KMIRROR_EPOCH_MACHINE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "kmirror/epoch/epoch_history.h"
#include "kmirror/epoch/questions.h"
#include "kmirror/wire/types.h"

namespace kmirror::epoch {

// The destination's log. Nothing may truncate or compact it while a machine runs.
struct Copy {
  Offset start;
  Offset end;
  // Those of its batches, as the source stamped them.
  EpochHistory epochs;
  // In a log that retention has emptied, the epoch of the last batch that it held.
  LeaderEpoch trimmed_epoch;
  // False if batches are stored under the destination's own epochs, and `epochs` is kept apart.
  bool keeps_epochs = true;
  bool can_truncate = true;

  bool empty() const { return start >= end; }
};

// The source's log, as its leader has just described it. A deposed leader may go on answering from
// a shorter log, so ask none whose epoch is below the highest that you have seen.
struct Source {
  Offset start;
  // Unknown if its metadata does not give it.
  LeaderEpoch leader_epoch;
  bool compacted = false;
  // Its topic id has been checked. Kafka has them since 2.8.
  bool has_topic_id = false;
  // False for a broker without OffsetsForLeaderEpoch, whose log may change within one epoch. Answer
  // AskEpochEnd as unknown, and take no fetched batch before CheckLastBatch() has passed.
  bool ends_epochs = true;
  // `start` is its MirrorLookup::begun_at. So it has deleted nothing, and the copy's records below
  // `start` are to stay.
  bool never_had_head = false;
};

struct Logs {
  Copy copy;
  Source source;
};

// The mirror's settings.
struct Policy {
  // mirror.unclean.leader.election.enable
  bool follow_unclean_elections = false;
  // mirror.alignment=search
  bool align_by_search = true;
};

// The answers prove nothing yet. Begin again later.
struct Wait {
  std::string why;
};

// The mirror must not go on until an operator has decided.
struct Refusal {
  enum class Reason : uint8_t { kDiverged, kRecreated, kUnrelatedTopic };

  Reason reason;
  std::string why;
};

// What a machine has found so far.
struct Evidence {
  enum class Divergence : uint8_t { kNone, kByEpoch, kByContent };

  // The last mirror epoch (LME) that it began from; unknown if there was none.
  EpochEnd last_mirrored;
  // How far the epochs of the two logs agree.
  Offset epochs_agree_to;
  // The base offsets of the newest batch that is the same in both, and the oldest that is not.
  Offset same_batch;
  Offset different_batch;
  Divergence divergence = Divergence::kNone;
  // Binary searches by content, and stretches that compaction has left nothing to compare in.
  int32_t searches = 0;
  int32_t incomparable = 0;
};

template <typename Outcome>
class Machine {
 public:
  using Step = std::variant<Question, Wait, Refusal, Outcome>;

  // Only the library implements this.
  class Steps {
   public:
    virtual ~Steps() = default;
    virtual const Step& Next() const = 0;
    virtual absl::Status Take(Answer answer) = 0;
    virtual const Evidence& evidence() const = 0;
  };

  explicit Machine(std::unique_ptr<Steps> steps) : steps_(std::move(steps)) {}

  // The open question, or else how the machine has ended. Valid until Take().
  const Step& Next() const { return steps_->Next(); }

  // Answers the open question, and goes on to the next step. kInvalidArgument, and no change, if
  // there is no question or the answer is of another type.
  absl::Status Take(Answer answer) { return steps_->Take(std::move(answer)); }

  const Evidence& evidence() const { return steps_->evidence(); }

 private:
  std::unique_ptr<Steps> steps_;
};

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_MACHINE_H_
