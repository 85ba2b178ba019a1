// What a destination asks of its source beyond reading: to close for a switchover, or to wait for
// synchronous mirroring. The numbers are stored.
#ifndef KMIRROR_WIRE_CLAIMS_H_
#define KMIRROR_WIRE_CLAIMS_H_

#include <cstdint>
#include <string>

#include "kmirror/wire/types.h"

namespace kmirror {

// The version of the destination's catalog that began a claim, so a later claim has a higher id.
using ClaimId = Ordinal<struct ClaimIdTag, int64_t>;

// A topic's part in a switchover, as its destination knows it.
struct Switchover {
  enum class Stage : int8_t {
    kNone = 0,
    // The source may be closed.
    kBegun = 1,
    // It can no longer be promoted, but the source may still be closed.
    kAbandoned = 2,
    // The topic is stopped here, and the reverse mirror may have yet to start.
    kPromoted = 3,
    kDone = 4,
  };

  // What keeps producers out of the source.
  enum class Fence : int8_t {
    kNone = 0,
    // The source's own kmirror.
    kWriteGate = 1,
    // An ACL that the switchover creates, and one that was there before it.
    kOwnAcl = 2,
    kForeignAcl = 3,
  };

  Stage stage = Stage::kNone;
  ClaimId id;
  Fence fence = Fence::kNone;
  // The source's mirror of this cluster. Empty if none is to start.
  std::string reverse;

  friend bool operator==(const Switchover&, const Switchover&) = default;
};

// Whether a mirror's source acknowledges a write only once the mirror has confirmed it.
struct Synchronous {
  enum class Stage : int8_t {
    kOff = 0,
    // The mirror confirms in each of these three, but promises something only in kOn.
    kStarting = 1,
    kOn = 2,
    kEnding = 3,
    // The source's operator has released it.
    kForcedOff = 4,
  };

  bool confirms() const { return stage != Stage::kOff && stage != Stage::kForcedOff; }

  Stage stage = Stage::kOff;
  ClaimId id;
  // Random. Only the two clusters know it, so no other reader of the source can confirm.
  int64_t token = 0;
  // The source's coordinators wait too.
  bool transactions = false;
  // The source's catalog has had the claim since this version.
  int64_t source_version = -1;

  friend bool operator==(const Synchronous&, const Synchronous&) = default;
};

}  // namespace kmirror

#endif  // KMIRROR_WIRE_CLAIMS_H_
