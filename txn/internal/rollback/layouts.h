// How evidence is encoded: between engines, and in a mirror's journal, where it is stored.
#ifndef KMIRROR_TXN_INTERNAL_ROLLBACK_LAYOUTS_H_
#define KMIRROR_TXN_INTERNAL_ROLLBACK_LAYOUTS_H_

#include "kmirror/txn/internal/rollback/coordinator_log.h"
#include "kmirror/txn/internal/rollback/evidence.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::txn {

void Fields(wire::Codec& c, Marker& m);
void Fields(wire::Codec& c, Committed& m);
void Fields(wire::Codec& c, OffsetCommit& m);
void Fields(wire::Codec& c, Run& m);
void Fields(wire::Codec& c, PartitionEvidence& m);
void Fields(wire::Codec& c, Stamp& m);
void Fields(wire::Codec& c, Transaction& m);
void Fields(wire::Codec& c, RunHistory::Saved::Group& m);
void Fields(wire::Codec& c, TransactionHistory::Saved::Series& m);
void Fields(wire::Codec& c, TransactionHistory::Saved::Listing& m);
void Fields(wire::Codec& c, TransactionHistory::Saved::Committing& m);
void Fields(wire::Codec& c, CoordinatorLog::Saved& m);
void Fields(wire::Codec& c, Outlook::Offsets& m);
void Fields(wire::Codec& c, Outlook& m);

}  // namespace kmirror::txn

#endif  // KMIRROR_TXN_INTERNAL_ROLLBACK_LAYOUTS_H_
