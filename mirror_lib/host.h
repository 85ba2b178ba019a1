// The rules that every host interface shares, and the executor on which an engine runs.
//
// Calls. A method never blocks and never throws. It completes its callback exactly once: inline,
// later, or on another thread. A completion that comes late is harmless, even after the engine is
// gone. A method that takes a vector of requests answers each, in the same order, or fails as a
// whole.
//
// Errors. The kind of a status tells the engine what to do:
//   kUnavailable          retriable        Nothing changed. It tries again, for ever.
//   kAborted              fenced           Nothing changed. That leadership is over.
//   kFailedPrecondition   conflict         Nothing changed. It reads the present state again.
//   kDeadlineExceeded     outcome unknown  It may have happened. It reads the present state again.
//   kUnimplemented        unsupported      Nothing changed, and never will.
//   kDataLoss             corrupt          The partition goes to FAILED, as for any other kind.
// The message is shown to the operator, so it names the cause and holds no secret.
#ifndef KMIRROR_HOST_H_
#define KMIRROR_HOST_H_

#include <type_traits>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "kmirror/wire/types.h"

namespace kmirror {

template <typename T>
using Result = std::conditional_t<std::is_void_v<T>, absl::Status, absl::StatusOr<T>>;

template <typename T>
using Callback = absl::AnyInvocable<void(Result<T>) &&>;

template <typename T>
using BatchCallback = Callback<std::vector<Result<T>>>;

inline absl::Status RetriableError(absl::string_view why) { return absl::UnavailableError(why); }
inline absl::Status FencedError(absl::string_view why) { return absl::AbortedError(why); }
inline absl::Status ConflictError(absl::string_view why) {
  return absl::FailedPreconditionError(why);
}
inline absl::Status OutcomeUnknownError(absl::string_view why) {
  return absl::DeadlineExceededError(why);
}
inline absl::Status UnsupportedError(absl::string_view why) {
  return absl::UnimplementedError(why);
}
inline absl::Status CorruptError(absl::string_view why) { return absl::DataLossError(why); }

inline bool IsRetriable(const absl::Status& s) { return absl::IsUnavailable(s); }
inline bool IsFenced(const absl::Status& s) { return absl::IsAborted(s); }
inline bool IsConflict(const absl::Status& s) { return absl::IsFailedPrecondition(s); }
inline bool IsOutcomeUnknown(const absl::Status& s) { return absl::IsDeadlineExceeded(s); }
inline bool IsUnsupported(const absl::Status& s) { return absl::IsUnimplemented(s); }
inline bool IsCorrupt(const absl::Status& s) { return absl::IsDataLoss(s); }

// The right to act on a local partition, and the fence that each mutation carries. The host
// refuses the mutation as fenced unless, atomically with it, this broker leads that partition of
// the topic with that id, in exactly that epoch.
struct Leadership {
  TopicPartition partition;
  TopicId topic_id;
  // The destination leader epoch (DLE). It rises with every change of leader. On a Raft-based
  // host it is the term.
  LeaderEpoch epoch;

  friend bool operator==(const Leadership&, const Leadership&) = default;
};

// Runs an engine's work, one task at a time. Callbacks share its ownership, so it may outlive the
// loop behind it; it then drops what it is given.
class Executor {
 public:
  using Task = absl::AnyInvocable<void() &&>;

  virtual ~Executor() = default;

  // Runs `task` later, never inline, in the order of posting. Safe from any thread.
  virtual void Post(Task task) = 0;

  // Runs `task` once `delay` has passed. Called only from this executor's tasks.
  virtual void PostAfter(absl::Duration delay, Task task) = 0;

  // The wall clock, for timestamps. Called only from this executor's tasks.
  virtual absl::Time Now() = 0;

  // The monotonic clock of PostAfter(), from any origin. It times every wait and rate, so override
  // it unless nobody can set Now(). Called only from this executor's tasks.
  virtual absl::Duration Uptime() { return Now() - absl::UnixEpoch(); }
};

}  // namespace kmirror

#endif  // KMIRROR_HOST_H_
