// Compares a mirror partition with its source, by content.
#ifndef KMIRROR_AUDIT_VERIFY_H_
#define KMIRROR_AUDIT_VERIFY_H_

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "kmirror/audit/channel.h"
#include "kmirror/wire/types.h"

namespace kmirror::audit {

enum class Verdict : uint8_t {
  // Neither of the others can be said, or not yet.
  kUndecided,
  // Within `compared`, the logs differ by no more than compaction explains. Below it, the copy
  // lacks only what the source lacks too, or what a retention of its own has dropped.
  kSame,
  kDifferent,
};

struct Verification {
  Verdict verdict = Verdict::kUndecided;
  // For kDifferent: the first offset at which the logs were found to differ.
  Offset difference;
  // For the operator: how they differ, or why it is undecided. It quotes no record.
  std::string reason;

  // The two logs, up to their high watermarks, when the comparison began. The copy of a stopped
  // partition ends where mirroring did. `compared` grows towards `copy.end`.
  OffsetRange copy;
  OffsetRange source;
  // Other offsets were not compared: retention has removed them from one log, or they had not been
  // copied yet.
  OffsetRange compared;
  // Found the same in both logs, control records included.
  int64_t same_records = 0;
  // Held by one log only, in a compacted topic.
  int64_t compacted_records = 0;
  // Read from the source.
  int64_t bytes = 0;
  // For kDifferent: offsets below the copy's start that the source holds, if that is the
  // difference.
  OffsetRange missing;
  // What the source holds below `source`, and a start has left out on purpose.
  OffsetRange left_out;
};

// Told the figures so far, after each request.
using VerifyProgress = std::function<void(const Verification&)>;

// Needs the rights to describe the mirror and to read the topic. It runs beside mirroring, and what
// it fetches counts against the mirror's rate limit. An error means that it could not finish.
//
// The partition's leader compares bytes. Only where they differ do records travel to the caller. If
// that is in a compacted topic they all do: both logs are then replayed as a read-committed
// consumer would, and must leave each key with the same record and the same transactions open.
absl::StatusOr<Verification> Verify(const Channel& channel, const std::string& mirror,
                                    const TopicPartition& partition,
                                    const VerifyProgress& progress = nullptr);

}  // namespace kmirror::audit

#endif  // KMIRROR_AUDIT_VERIFY_H_
