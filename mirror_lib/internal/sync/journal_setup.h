// Gives a mirror its journal, once its source has had a transaction.
#ifndef KMIRROR_INTERNAL_SYNC_JOURNAL_SETUP_H_
#define KMIRROR_INTERNAL_SYNC_JOURNAL_SETUP_H_

#include <string>

#include "kmirror/async/scope.h"
#include "kmirror/async/task.h"
#include "kmirror/internal/context/context.h"

namespace kmirror::internal {

// Whether the source has logs of transactions. Fails as kPermissionDenied, and says what is lost
// and what to grant, if the mirror's user may not read them.
Task<bool> HasTransactionLogs(Context& context, const Scope& scope, SourceClient& source);

// For a status or a warning.
absl::Status MayNotReadTransactionLogs();

// Puts a journal into `mirror`, which has none, and the record of its topic into `change`.
Task<> PlanJournal(Context& context, const Scope& scope, state::MirrorRecord& mirror,
                   state::CatalogChange& change);

// Creates or grows the topic, if the mirror has a journal.
Task<> EnsureJournal(Context& context, const Scope& scope, std::string mirror);

// Lets the topic go with the last mirror that has a journal. `change` removes `mirror`.
void PlanJournalRemoval(const state::Catalog& catalog, const std::string& mirror,
                        state::CatalogChange& change);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_SYNC_JOURNAL_SETUP_H_
