// A mirror's partition of the journal topic, which holds its latest snapshot, and the outlooks
// since.
#ifndef KMIRROR_INTERNAL_ROLLBACK_JOURNAL_LOG_H_
#define KMIRROR_INTERNAL_ROLLBACK_JOURNAL_LOG_H_

#include <functional>
#include <optional>
#include <vector>

#include "absl/strings/cord.h"
#include "kmirror/internal/context/mirror_context.h"

namespace kmirror::internal {

// A write waits for the one before it. Each follows the value that `leadership` has when it begins.
class JournalLog {
 public:
  struct Contents {
    // The last that is whole, if there is one.
    std::optional<absl::Cord> snapshot;
    // Oldest first.
    std::vector<absl::Cord> outlooks;
    bool damaged = false;
  };

  JournalLog(MirrorContext& mirror, const Leadership& leadership, int64_t nonce)
      : mirror_(mirror), leadership_(leadership), nonce_(nonce), scope_(mirror.host().executor) {}

  Task<Contents> Load();
  // All that was written before goes once the in-sync replicas have this. So it takes along what
  // `outlooks` gives when its turn has come, if that is anything.
  Task<> Store(absl::Cord snapshot, std::function<absl::Cord()> outlooks);
  // Ends once they are committed.
  Task<> AppendOutlooks(absl::Cord outlooks);

 private:
  enum class Kind : int8_t { kSnapshot = 0, kOutlooks = 1 };

  Task<> AwaitTurn();
  // Gives the new end.
  Task<Offset> Append(Leadership leadership, Offset end, Kind kind, absl::Cord value);
  LogStore& store() const { return *mirror_.host().log_store; }
  Future<Result<LogDescription>> Describe(Leadership leadership) const {
    return scope_.Call(store(), &LogStore::Describe, leadership);
  }

  MirrorContext& mirror_;
  const Leadership& leadership_;
  const int64_t nonce_;
  Scope scope_;
  bool writing_ = false;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_JOURNAL_LOG_H_
