// A mirror's partition of the journal topic, which holds its latest snapshot.
#ifndef KMIRROR_INTERNAL_ROLLBACK_JOURNAL_LOG_H_
#define KMIRROR_INTERNAL_ROLLBACK_JOURNAL_LOG_H_

#include <optional>

#include "absl/strings/cord.h"
#include "kmirror/internal/context/mirror_context.h"

namespace kmirror::internal {

// One call at a time. Each follows the value that `leadership` has when it begins.
class JournalLog {
 public:
  JournalLog(MirrorContext& mirror, const Leadership& leadership, int64_t nonce)
      : mirror_(mirror), leadership_(leadership), nonce_(nonce), scope_(mirror.host().executor) {}

  // The last snapshot that is whole, if there is one.
  Task<std::optional<absl::Cord>> Load();
  // The earlier ones go once the in-sync replicas have this one.
  Task<> Store(absl::Cord snapshot);

 private:
  LogStore& store() const { return *mirror_.host().log_store; }

  MirrorContext& mirror_;
  const Leadership& leadership_;
  const int64_t nonce_;
  Scope scope_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_JOURNAL_LOG_H_
