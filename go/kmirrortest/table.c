// The table of a harness that has every ability. It is in C so that its compiler checks each
// exported Go function against kmirror_contracts.h.
#include "_cgo_export.h"

const kmirror_harness kmirror_go_harness = {
    .size = sizeof(kmirror_harness),
    .report = kmirrorGoHarnessReport,
    .start = kmirrorGoHarnessStart,
    .stop = kmirrorGoHarnessStop,
    .elect = kmirrorGoHarnessElect,
    .crash = kmirrorGoHarnessCrash,
    .produce = kmirrorGoHarnessProduce,
    .set_asleep = kmirrorGoHarnessSetAsleep,
    .new_producer_id = kmirrorGoHarnessNewProducerID,
    .clean = kmirrorGoHarnessClean,
    .consume = kmirrorGoHarnessConsume,
    .fetch_offset = kmirrorGoHarnessFetchOffset,
    .commit_offset = kmirrorGoHarnessCommitOffset,
    .set_member = kmirrorGoHarnessSetMember,
    .age_offsets = kmirrorGoHarnessAgeOffsets,
    .init_transactions = kmirrorGoHarnessInitTransactions,
    .upload = kmirrorGoHarnessUpload,
};
