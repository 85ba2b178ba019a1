// What a story can see of logs and of broken promises.
#ifndef KMIRROR_TESTKIT_INSPECTION_H_
#define KMIRROR_TESTKIT_INSPECTION_H_

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "absl/strings/cord.h"
#include "kmirror/epoch/epoch_history.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/records.h"
#include "kmirror/wire/types.h"

namespace kmirror::testkit {

// A copy of a replica's log, or of a preserved tail.
struct LogCopy {
  Offset start;
  Offset end;
  Offset committed_end;
  epoch::EpochHistory epochs;
  std::vector<wire::BatchHeader> headers;
  absl::Cord bytes;

  // Such as "0-2@0 3@0:txn 4@10:abort 5@10:reset": each batch's offsets and epoch, then "txn",
  // "commit", "abort", "reset" or "empty" if it is one.
  std::string Summary() const;
  // All but the control records, whether or not their transaction committed.
  std::vector<wire::Record> Records() const;

  // The same start, end and bytes.
  friend bool operator==(const LogCopy& a, const LogCopy& b) {
    return a.start == b.start && a.end == b.end && a.bytes == b.bytes;
  }
};

std::ostream& operator<<(std::ostream& out, const LogCopy& log);

// A broken promise, as the world's checker saw it.
struct Violation {
  // "P1" to "P13", "drain", "contract" for a call that a host interface forbids, "progress", or
  // from SimulateOn() "host".
  std::string promise;
  std::string message;

  friend bool operator==(const Violation&, const Violation&) = default;
};

std::ostream& operator<<(std::ostream& out, const Violation& violation);

}  // namespace kmirror::testkit

#endif  // KMIRROR_TESTKIT_INSPECTION_H_
