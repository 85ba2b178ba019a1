// The library's pure components in C. They do no I/O, read no clock and need no engine.
//
// A host of the engine needs the first three: batches, epochs and producers. The rest is for a
// broker that has a fetcher of its own, and wants only the protocol's decisions.
//
// kmirror.h has the rules for errors, memory and versions. Beyond those:
//   - A handle is for one thread at a time, which need not always be the same one.
//   - What a function gives by pointer belongs to its handle, and lasts until that is next passed
//     to a function as other than const.
//   - A call that gives KMIRROR_INVALID has changed nothing.
//   - Each ..._destroy() ignores null. To any other function that returns no code, a null handle is
//     an empty one.
#ifndef KMIRROR_CAPI_PARTS_KMIRROR_PARTS_H_
#define KMIRROR_CAPI_PARTS_KMIRROR_PARTS_H_

#include "kmirror/capi/kmirror.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)

// ---- Batches

enum {
  KMIRROR_BATCH_BYTES_MAX = 128 << 20,  // One that claims to be larger is corrupt.
  KMIRROR_BATCH_PREFIX_BYTES = 128,     // This much of a batch is enough to read its header.
};

// The bits of a batch's attributes.
enum {
  KMIRROR_BATCH_COMPRESSION = 0x07,  // 0 for none, then gzip, snappy, lz4 and zstd.
  KMIRROR_BATCH_LOG_APPEND_TIME = 0x08,
  KMIRROR_BATCH_TRANSACTIONAL = 0x10,
  KMIRROR_BATCH_CONTROL = 0x20,
  KMIRROR_BATCH_DELETE_HORIZON = 0x40,  // `base_timestamp` says when its tombstones go.
};

// What can be known of a batch without reading its records. A v0 or v1 message reads as a batch of
// one record, with no epoch and no producer. If it is compressed it states only its last offset,
// and `base_offset` repeats that.
typedef struct kmirror_batch {
  int64_t base_offset;
  int64_t last_offset;
  int32_t leader_epoch;
  // The length of the whole batch. The next one begins that much later.
  uint32_t bytes;
  // It covers neither the base offset nor the leader epoch.
  uint32_t crc;
  int8_t magic;
  uint16_t attributes;
  int64_t base_timestamp;
  int64_t max_timestamp;
  int64_t producer_id;
  int16_t producer_epoch;
  // KMIRROR_CONTROL_..., or a type that means nothing here. It is -1 in a batch of data, where it
  // is never read, and in a control batch that compaction has emptied.
  int16_t control_type;
  int32_t base_sequence;
  int32_t record_count;
  // Of an ABORT or COMMIT marker that states one, and otherwise -1.
  int32_t coordinator_epoch;
} kmirror_batch;

// Reads the headers of the first `capacity` batches in `bytes`, without copying or decompressing
// their records, and gives their number. For more, call again with the bytes that follow them.
//
// It stops without an error at a batch that is cut short, as the last of a fetch often is. At a
// corrupt one it gives KMIRROR_CORRUPT, and `count` has those before it. The engine has verified
// the CRCs of an append. No batch's offsets are negative or reversed, and `last_offset + 1` fits.
kmirror_code kmirror_batches_scan(kmirror_slice bytes, bool verify_crcs, kmirror_batch* batches,
                                  size_t capacity, size_t* count);

// The header of the batch that `prefix` begins with, for a reader who would skip its records. It
// needs the whole batch or KMIRROR_BATCH_PREFIX_BYTES of it, and gives KMIRROR_INVALID for less.
// The CRC is not checked.
kmirror_code kmirror_batch_parse(kmirror_slice prefix, kmirror_batch* batch);

// Whether it is an ABORT or COMMIT marker, and whether it is a MIRROR_PID_RESET. False for null.
bool kmirror_batch_ends_transaction(const kmirror_batch* batch);
bool kmirror_batch_resets_producers(const kmirror_batch* batch);

// ---- Epochs

// Which leader epoch wrote which offsets of a log: Kafka's leader epoch cache. It keeps every rule
// of kmirror_log_description.epochs if the host calls
//   kmirror_epochs_observe()  for each batch that it stores, with its base offset,
//   kmirror_epochs_trim()     with the new start, whenever that rises,
//   kmirror_epochs_cut()      with the new end after a cut, and with 0 after a restart.
// To store a history, store its entries. To load it, observe each.
typedef struct kmirror_epochs kmirror_epochs;

kmirror_code kmirror_epochs_create(kmirror_epochs** epochs);
void kmirror_epochs_destroy(kmirror_epochs* epochs);

// Nothing changes unless `epoch` is above the last, so -1 has no entry. An earlier epoch that turns
// out to hold no offset is dropped.
kmirror_code kmirror_epochs_observe(kmirror_epochs* epochs, int32_t epoch, int64_t offset);
// Forgets the offsets below `start`. If that empties the log, the last epoch stays.
kmirror_code kmirror_epochs_trim(kmirror_epochs* epochs, int64_t start);
// Forgets the offsets from `end` on.
kmirror_code kmirror_epochs_cut(kmirror_epochs* epochs, int64_t end);

// Oldest first, as a kmirror_log_description takes them.
kmirror_code kmirror_epochs_entries(kmirror_epochs* epochs, const kmirror_epoch_start** entries,
                                    size_t* count);
int32_t kmirror_epochs_last(const kmirror_epochs* epochs);
// The epoch that covers `offset`; -1 below the first entry.
int32_t kmirror_epochs_at(const kmirror_epochs* epochs, int64_t offset);
// Where the first epoch above `epoch` starts, or `log_end` if there is none.
int64_t kmirror_epochs_start_above(const kmirror_epochs* epochs, int32_t epoch, int64_t log_end);

// Kafka's answer to OffsetsForLeaderEpoch, for a log that ends at `log_end`:
//   -1, or above every entry   {-1, -1}
//   the last entry             {epoch, log_end}
//   below every entry          {epoch, the first entry's start}
//   otherwise                  {the largest epoch at or below it, the next entry's start}
kmirror_epoch_end kmirror_epochs_end_of(const kmirror_epochs* epochs, int32_t epoch,
                                        int64_t log_end);

// ---- Producers

// The producer state of one partition: a function of the batches that were applied to it. It cannot
// go back. After a cut, make a new one, from a snapshot from below the cut or from none, and apply
// the batches from there on. After a restart, make an empty one. A trim leaves it as it is.
typedef struct kmirror_tracker kmirror_tracker;

enum {
  // A producer has at most this many batches in flight, so no retry is for an older one.
  KMIRROR_RECENT_BATCHES_MAX = 5,
  // Above this many producers, the half that wrote longest ago is forgotten, but for those with an
  // open transaction. A forgotten producer is taken for a new one.
  KMIRROR_PRODUCERS_MAX = 100000,
};

typedef struct kmirror_recent_batch {
  int32_t first_sequence;
  int32_t last_sequence;
  int64_t base_offset;
  int64_t last_offset;
} kmirror_recent_batch;

typedef struct kmirror_producer_state {
  int64_t id;
  int16_t epoch;
  int32_t coordinator_epoch;
  int64_t last_timestamp_ms;
  // Where its open transaction begins, if it has one.
  int64_t transaction_start;
  // Its last batches of data under `epoch`, oldest first.
  kmirror_recent_batch recent[KMIRROR_RECENT_BATCHES_MAX];
  size_t recent_count;
} kmirror_producer_state;

// An entry of Kafka's transaction index. A read-committed fetch lists each one whose marker is at
// or above the fetch's offset, and whose first offset is below the end of what it returns. Drop
// those whose markers a cut or a trim removes.
typedef struct kmirror_aborted_transaction {
  int64_t producer_id;
  int64_t first_offset;
  int64_t marker_offset;
  // What that was just after the marker.
  int64_t last_stable_offset;
} kmirror_aborted_transaction;

// With no snapshot, it knows no producer.
kmirror_code kmirror_tracker_create(const kmirror_producer_state* snapshot, size_t count,
                                    kmirror_tracker** tracker);
void kmirror_tracker_destroy(kmirror_tracker* tracker);

// Takes in the log's next batch, whatever its sequence and epoch: it is in the log already. Unless
// `aborted` is null, it gets the transaction that the batch aborts, if that had any records, and
// otherwise a `producer_id` of -1.
//
// MIRROR_PID_RESET forgets every producer. A transaction that is still open stays open, so that
// its records never read as committed.
kmirror_code kmirror_tracker_apply(kmirror_tracker* tracker, const kmirror_batch* batch,
                                   kmirror_aborted_transaction* aborted);

// In the order of their first offsets, as kmirror_complete_transactions() takes them.
kmirror_code kmirror_tracker_open_transactions(kmirror_tracker* tracker,
                                               const kmirror_open_transaction** open,
                                               size_t* count);

// Where read-committed consumers stop, in a log that is committed up to `end`.
int64_t kmirror_tracker_last_stable_offset(const kmirror_tracker* tracker, int64_t end);

// In the order of their ids.
kmirror_code kmirror_tracker_snapshot(kmirror_tracker* tracker,
                                      const kmirror_producer_state** producers, size_t* count);

typedef int32_t kmirror_admission;
enum {
  KMIRROR_ADMISSION_APPEND = 0,
  KMIRROR_ADMISSION_DUPLICATE = 1,     // Store nothing, and answer with the first copy's offset.
  KMIRROR_ADMISSION_OUT_OF_ORDER = 2,  // OUT_OF_ORDER_SEQUENCE_NUMBER
  KMIRROR_ADMISSION_STALE_EPOCH = 3,   // INVALID_PRODUCER_EPOCH
};

// Judges a client's batch, never the engine's, by its producer's epoch and sequence. An unknown
// producer may begin at any sequence. Unless `first_copy` is null, it gets a duplicate's offset.
kmirror_code kmirror_tracker_check(const kmirror_tracker* tracker, const kmirror_batch* batch,
                                   kmirror_admission* admission, int64_t* first_copy);

// ---- Fencing
//
// A consumer that has seen an epoch refuses a leader below it. So that consumers can move from the
// source to the copy, the copy's leader epoch must never be below one that its log holds.

// Whether the destination's epoch is too close to the highest that the source has shown.
bool kmirror_needs_bump(int32_t destination, int32_t source);
// The epoch to raise it to then, which leaves room for several elections on the source.
int32_t kmirror_bump_target(int32_t destination, int32_t source);
// The one to reach before a stop writes anything, so that nothing copied has that epoch.
int32_t kmirror_stop_target(int32_t destination, int32_t source);

// ---- The batches of a stop

// The source's coordinators will never end their transactions here, and a local producer may be
// given a mirrored one's id. So before clients may write, a stop appends an ABORT for each of
// `open`, a COMMIT for each of `kept`, and a MIRROR_PID_RESET. Each is a batch of one offset.
typedef struct kmirror_stop_batches {
  size_t size;
  const kmirror_open_transaction* open;
  size_t open_count;
  // Those that the source committed, and whose markers a rollback has truncated.
  const kmirror_open_transaction* kept;
  size_t kept_count;
  int64_t first_offset;
  int32_t leader_epoch;
  int64_t timestamp_ms;
} kmirror_stop_batches;

// Gives their length, and writes them only if that is at most `capacity`.
kmirror_code kmirror_stop_batches_encode(const kmirror_stop_batches* stop, char* buffer,
                                         size_t capacity, size_t* length);

// ---- A partition's record, and the state machine

// All that is stored for a mirror partition. Store what kmirror_record_encode() gives: it has a
// version, and holds more than the fields below.
typedef struct kmirror_record kmirror_record;

// Empty bytes give the record of a partition for which none is stored. Those of a later release's
// format give KMIRROR_UNSUPPORTED, and bad ones KMIRROR_CORRUPT.
kmirror_code kmirror_record_load(kmirror_slice bytes, kmirror_record** record);
void kmirror_record_destroy(kmirror_record* record);
kmirror_code kmirror_record_encode(kmirror_record* record, kmirror_slice* bytes);

typedef struct kmirror_record_fields {
  size_t size;
  kmirror_state state;
  // In FAILED: the state to go back to, and the cause.
  kmirror_state previous_state;
  kmirror_slice error;
  // Failures since it last made progress, up to 32767, or -1 if only an operator can clear this.
  int32_t retry_attempt;
  // The writer's leader epoch, and the number of this write: see kmirror_check_record_write().
  kmirror_record_version version;
  // The highest epoch that the source has shown.
  int32_t source_epoch;
  // In EPOCH_FENCING and STOPPING: the leader epoch to reach.
  int32_t target_epoch;
  // The log is known to be a prefix of the source's.
  bool aligned;
  // The last mirror epoch (LME): where the copy ended at the last stop that found it aligned.
  kmirror_epoch_end last_mirrored;
  // In STOPPED: the epoch of this stop's MIRROR_PID_RESET, and the offset after it.
  kmirror_epoch_end reset;

  // The rest is the copy's condition, which a convergence reads and a plan replaces.
  // Why the whole log is to be copied again. Empty if it is not.
  kmirror_slice copy_again;
  // It may keep a record that the source has deleted, or lack one, until the two are compared.
  bool suspect;
  // The log was emptied to be copied again, and has yet to catch up.
  bool refilling;
  // The log may lack records only because the topic is compacted.
  bool compacted_here;
  // The copy once lacked nothing: the source, in `level.epoch`, committed each offset from
  // `level.end` on after `level_time_ms`. The epoch is -1 if there was no such moment.
  kmirror_epoch_end level;
  int64_t level_time_ms;
  // From here on the log may have gaps, left by the source's cleaner, that are not yet known to be
  // harmless.
  int64_t unchecked_from;
  // The log lacks records because ones below this offset replace them. It may lie beyond the end.
  int64_t relies_on;
} kmirror_record_fields;

// To change some fields, get them all first: in most of them 0 does not mean "none". `fields` needs
// its `size` for both.
kmirror_code kmirror_record_get(const kmirror_record* record, kmirror_record_fields* fields);
kmirror_code kmirror_record_set(kmirror_record* record, const kmirror_record_fields* fields);

typedef int32_t kmirror_trigger;
enum {
  KMIRROR_TRIGGER_NONE = -1,
  // The operator asks.
  KMIRROR_TRIGGER_START = 0,   // UNKNOWN or STOPPED to LOG_ALIGNMENT
  KMIRROR_TRIGGER_PAUSE = 1,   // MIRRORING to PAUSING
  KMIRROR_TRIGGER_RESUME = 2,  // PAUSED to MIRRORING
  KMIRROR_TRIGGER_STOP = 3,    // Any but STOPPING and STOPPED, to STOPPING
  // A state's action is complete.
  KMIRROR_TRIGGER_ALIGNED = 4,        // LOG_ALIGNMENT to EPOCH_FENCING
  KMIRROR_TRIGGER_EPOCH_REACHED = 5,  // EPOCH_FENCING to MIRRORING
  KMIRROR_TRIGGER_TAIL_CUT = 6,       // ULE_RECOVERY to EPOCH_FENCING
  KMIRROR_TRIGGER_DRAINED = 7,        // PAUSING to PAUSED
  KMIRROR_TRIGGER_SEALED = 8,         // STOPPING to STOPPED
  KMIRROR_TRIGGER_RETRY = 9,          // FAILED to the state before it
  // Something happens.
  KMIRROR_TRIGGER_EPOCH_OVERTAKEN = 10,  // MIRRORING to EPOCH_FENCING
  KMIRROR_TRIGGER_DIVERGED = 11,         // MIRRORING to ULE_RECOVERY
  KMIRROR_TRIGGER_FAIL = 12,             // Any but FAILED and STOPPED, to FAILED
  KMIRROR_TRIGGER_INCOMPLETE = 13,       // MIRRORING to LOG_ALIGNMENT: the copy is in doubt.
};

// Makes it the record to store after `trigger`; KMIRROR_CONFLICT, and no change, if its state has
// no such move. Its leader epoch and source epoch must be the present ones. The state epoch is
// left for the writer to raise.
kmirror_code kmirror_record_advance(kmirror_record* record, kmirror_trigger trigger);

// What the operator's wish means for a partition now. `desired` is MIRRORING, PAUSED or STOPPED.
// KMIRROR_TRIGGER_NONE if the state's own action comes first, or either is no such state.
kmirror_trigger kmirror_requested_trigger(kmirror_state state, kmirror_state desired);

// Whether the protocol has such a move. Storing a state again is legal, except for UNKNOWN.
bool kmirror_is_legal_transition(kmirror_state from, kmirror_state to);

// ---- Machines: convergence and continuity
//
// A machine makes a decision about two logs, in steps. It says what it needs to know, and its
// caller finds that out, at once or with a request of its own:
//
//   const kmirror_step* step;
//   while ((step = kmirror_machine_step(machine))->kind == KMIRROR_STEP_QUESTION) {
//     ... one of the kmirror_answer_...() functions, as step->question says
//   }
//
// It changes nothing, so it may be destroyed at any step. The same answers lead to the same end.
// Nothing may truncate or compact the local log meanwhile. Questions about the source go to one
// leader, in one leader epoch: if a request fails, begin again with fresh metadata.
typedef struct kmirror_machine kmirror_machine;

// The two logs, and the mirror's settings. Zero is the default of each flag.
typedef struct kmirror_logs {
  size_t size;
  // The copy. Its epochs are as the source stamped them, and with the last one that a trim left.
  int64_t start;
  int64_t end;
  const kmirror_epoch_start* epochs;
  size_t epoch_count;
  // Its batches are stored under the destination's own epochs, and `epochs` is kept apart.
  bool lacks_epochs;
  // It cannot be truncated, so a plan does not ask for that only to repair it.
  bool lacks_cuts;

  // The source, as its leader has just described it. A deposed leader may go on answering from a
  // shorter log, so ask none whose epoch is below the highest that you have seen.
  bool source_compacted;
  // Its topic id has been checked. Kafka has them since 2.8.
  bool source_has_topic_id;
  // It has no OffsetsForLeaderEpoch, and its log may change within one epoch. Answer
  // KMIRROR_ASK_SOURCE_EPOCH_END with {-1, -1}, and take no fetched batch before
  // kmirror_check_last_batch() has passed.
  bool source_lacks_epoch_ends;
  // mirror.unclean.leader.election.enable
  bool follow_unclean_elections;
  // mirror.alignment=lme
  bool never_search;
  // -1 if its metadata does not give it.
  int32_t source_leader_epoch;
  int64_t source_start;
} kmirror_logs;

// Another mirror that has had the topic.
typedef struct kmirror_other_mirror {
  const kmirror_record* record;
  bool same_source;
} kmirror_other_mirror;

// The highest log start and first dirty offset on any replica, as kmirror_complete_cleanup() has
// them.
typedef struct kmirror_cleanup_extent {
  int64_t start;
  int64_t compacted_end;
} kmirror_cleanup_extent;

typedef int32_t kmirror_occasion;
enum {
  // A mirror starts, on a log that may have any history.
  KMIRROR_CONVERGE_AT_START = 0,
  // The copy was a prefix of the source's log, and is to be checked or copied again. A source that
  // has diverged is refused, unless the mirror follows unclean elections.
  KMIRROR_CONVERGE_AGAIN = 1,
  // A check of continuity has found that the source has diverged.
  KMIRROR_CONVERGE_AFTER_UNCLEAN_ELECTION = 2,
};

typedef struct kmirror_situation {
  size_t size;
  kmirror_occasion occasion;
  // The destination's.
  int32_t leader_epoch;
  const kmirror_logs* logs;
  // Null if none is stored.
  const kmirror_record* record;
  // Of replicas whose retention and cleaners are held. If it is null, all of a compacted topic
  // counts as cleaned, so a plan that truncates anything copies it all again.
  const kmirror_cleanup_extent* cleanup;
  // The source's answer to kmirror_lookup_encode(), and a time before it was asked, in Unix
  // milliseconds. Empty for a source that has no cluster mirroring.
  kmirror_slice lookup;
  int64_t lookup_time_ms;
  // The rest is only for a start.
  // Equal topic ids, or the like, show that the local topic is the source's.
  bool known_same_topic;
  const kmirror_other_mirror* other_mirrors;
  size_t other_mirror_count;
} kmirror_situation;

// How much of the copy may stay, so that it is a prefix of the source's log. It goes back to the
// last mirror epoch, then further by the source's epochs, and has content confirm the result.
// It ends in KMIRROR_STEP_PLAN.
kmirror_code kmirror_converge(const kmirror_situation* situation, kmirror_machine** machine);

// Whether a running copy still continues its source. Ask before the first fetch, and after each
// error, diverging epoch or change of leader. A fetch before version 12 reports no diverging epoch,
// so ask also before a batch of a new epoch. It ends in KMIRROR_STEP_CONTINUITY.
kmirror_code kmirror_check_continuity(const kmirror_logs* logs, kmirror_machine** machine);

// A source without topic ids gives no error for a topic that is recreated and filled between two
// fetches. The next two look for that, and end in KMIRROR_STEP_SAME or KMIRROR_STEP_CHANGED.

// For the first reply after a time without a waiting fetch: whether the source may still hold our
// last batch below `end`.
kmirror_code kmirror_check_last_batch(const kmirror_logs* logs, int64_t end,
                                      kmirror_machine** machine);
// At intervals: whether it may still hold our last batch below `checked_end`, where the log ended
// at the check before. `position` is the last epoch and the end of what has been fetched.
kmirror_code kmirror_check_same_topic(const kmirror_logs* logs, int64_t checked_end,
                                      kmirror_epoch_end position, kmirror_machine** machine);

void kmirror_machine_destroy(kmirror_machine* machine);

// Each names what it reads of the step, and then the function that answers it.
typedef int32_t kmirror_question;
enum {
  // One read_uncommitted fetch from `offset`, of `max_bytes`. kmirror_answer_fetch.
  KMIRROR_ASK_SOURCE_BATCHES = 1,
  // OffsetsForLeaderEpoch for `epoch`. kmirror_answer_epoch_end.
  KMIRROR_ASK_SOURCE_EPOCH_END = 2,
  // ListOffsets, for the earliest. kmirror_answer_offset.
  KMIRROR_ASK_SOURCE_START = 3,
  // How the source leader's epoch compares with `epoch`, which its fencing of a request in `epoch`
  // tells. Only if `source_leader_epoch` was -1. kmirror_answer_order.
  KMIRROR_ASK_SOURCE_LEADER_EPOCH = 4,
  // Whether the source's topic is compacted at this moment. kmirror_answer_whether.
  KMIRROR_ASK_IF_COMPACTED = 5,
  // The request of kmirror_lookup_encode(). kmirror_answer_lookup.
  KMIRROR_ASK_SOURCE_MIRROR = 6,
  // About `max_bytes` of local batches, from the first that reaches `offset`: at least one, unless
  // the log has no more. With `lacks_epochs`, give each the source's epoch. kmirror_answer_batches.
  KMIRROR_ASK_LOCAL_BATCHES = 7,
  // Those that are open at the local log's end. kmirror_answer_transactions.
  KMIRROR_ASK_OPEN_TRANSACTIONS = 8,
  // Whether the operator has given the copy a retention of its own. kmirror_answer_whether.
  KMIRROR_ASK_IF_OWN_RETENTION = 9,
};

typedef int32_t kmirror_step_kind;
enum {
  KMIRROR_STEP_QUESTION = 0,
  // Any machine may end in these two.
  KMIRROR_STEP_WAIT = 1,     // The answers prove nothing yet. Begin again later.
  KMIRROR_STEP_REFUSAL = 2,  // The mirror must not go on until an operator has decided.
  KMIRROR_STEP_PLAN = 3,
  KMIRROR_STEP_CONTINUITY = 4,
  KMIRROR_STEP_SAME = 5,
  KMIRROR_STEP_CHANGED = 6,  // Stop fetching, and kmirror_check_continuity().
};

typedef int32_t kmirror_refusal;
enum {
  KMIRROR_REFUSAL_DIVERGED = 1,
  KMIRROR_REFUSAL_RECREATED = 2,
  KMIRROR_REFUSAL_UNRELATED_TOPIC = 3,
};

typedef int32_t kmirror_continuity;
enum {
  // Fetch from the log's end, with the step's `epoch` as the last fetched one.
  KMIRROR_CONTINUITY_FETCH = 1,
  // The log holds nothing that the source could: note `lost`, restart the log at the source's
  // start, and fetch from there.
  KMIRROR_CONTINUITY_RESTART = 2,
  // Store `why` as the record's `copy_again`, and then KMIRROR_CONVERGE_AGAIN.
  KMIRROR_CONTINUITY_COPY_AGAIN = 3,
  // KMIRROR_CONVERGE_AFTER_UNCLEAN_ELECTION.
  KMIRROR_CONTINUITY_RECOVER = 4,
};

typedef int32_t kmirror_divergence;
enum {
  KMIRROR_DIVERGENCE_NONE = 0,
  KMIRROR_DIVERGENCE_BY_EPOCH = 1,
  KMIRROR_DIVERGENCE_BY_CONTENT = 2,
};

// A machine's open question, or else how it has ended. Offsets and epochs that do not apply are -1,
// and other such members 0.
//
// Carry out a plan in this order:
//   1. Store `lost`, and the record that kmirror_plan_begin() leaves, before the truncation
//      destroys the evidence.
//   2. Lower each group offset that is above `offset`.
//   3. Save the records from `offset` on. Those of a transaction that is open there begin earlier.
//   4. Truncate to `offset`. A log that is left empty starts where the source's does.
//   5. Once every assigned replica has done so, store the record that kmirror_plan_end() leaves.
typedef struct kmirror_step {
  size_t size;
  kmirror_step_kind kind;
  kmirror_question question;
  kmirror_refusal refusal;
  kmirror_continuity continuity;
  // For the operator: the cause of a wait, a refusal, a continuity that is not well, or a plan
  // that copies the whole log again.
  kmirror_slice why;
  // Of a question, or of a plan, in which it is the end of a batch or the log's start.
  int64_t offset;
  int64_t max_bytes;
  int32_t epoch;

  // Of a plan: a last mirror epoch or the content shows that both logs are of one topic.
  bool same_topic;
  // The logs have a batch that differs, or the source's ends sooner, below where they should agree.
  bool diverged;
  // Only the destination has held the records from here on. It is not below `offset`. A truncation
  // in two steps may rest here, and nowhere else.
  int64_t common_end;
  // Of a plan or a continuity: what the source deleted before it was copied.
  kmirror_offset_range lost;

  // The rest is what the machine has found so far.
  // The last mirror epoch that it began from.
  kmirror_epoch_end last_mirrored;
  int64_t epochs_agree_to;
  // The base offsets of the newest batch that is the same in both, and the oldest that is not.
  int64_t same_batch;
  int64_t different_batch;
  kmirror_divergence divergence;
  // Binary searches by content, and stretches that compaction has left nothing to compare in.
  int32_t searches;
  int64_t incomparable;
} kmirror_step;

// Never null: a null machine has ended in a wait.
const kmirror_step* kmirror_machine_step(const kmirror_machine* machine);

// What one fetch from the source gave.
typedef struct kmirror_fetched {
  size_t size;
  // From the first that reaches the offset.
  const kmirror_batch* batches;
  size_t batch_count;
  // It answered OFFSET_OUT_OF_RANGE.
  bool out_of_range;
  // It gave no batch below its high watermark, and kmirror_silence_is_gap(). Any other such answer
  // makes the machine wait.
  bool is_gap;
  int64_t high_watermark;
} kmirror_fetched;

// Each answers the open question, and takes the machine to its next step. KMIRROR_INVALID if there
// is no question, or it needs another of these.
kmirror_code kmirror_answer_fetch(kmirror_machine* machine, const kmirror_fetched* fetched);
kmirror_code kmirror_answer_batches(kmirror_machine* machine, const kmirror_batch* batches,
                                    size_t count);
kmirror_code kmirror_answer_epoch_end(kmirror_machine* machine, kmirror_epoch_end end);
kmirror_code kmirror_answer_offset(kmirror_machine* machine, int64_t offset);
// Below 0 if the leader's epoch is the lower, above 0 if it is the higher.
kmirror_code kmirror_answer_order(kmirror_machine* machine, int32_t order);
kmirror_code kmirror_answer_whether(kmirror_machine* machine, bool yes);
kmirror_code kmirror_answer_transactions(kmirror_machine* machine,
                                         const kmirror_open_transaction* open, size_t count);
// Empty for a source that has no cluster mirroring. If `response` holds an error, this gives it and
// changes nothing, as kmirror_converge() does.
kmirror_code kmirror_answer_lookup(kmirror_machine* machine, kmirror_slice response);

// Asks a source what it knows of a partition as a mirror itself, as in a failback or a chain.
// `cluster_id` is the asker's. Send these bytes to any of its brokers, in DescribeCluster's field
// KMIRROR_ADMIN_TAG: the answer is the same field of the response, which other brokers leave out.
// Gives their length, and writes them only if that is at most `capacity`.
kmirror_code kmirror_lookup_encode(kmirror_slice cluster_id, kmirror_partition partition,
                                   char* buffer, size_t capacity, size_t* length);

// For a machine that has ended in a plan: each replaces the record's condition. `log` holds the
// offsets that are left once the plan has been carried out.
kmirror_code kmirror_plan_begin(const kmirror_machine* machine, kmirror_record* record);
kmirror_code kmirror_plan_end(const kmirror_machine* machine, kmirror_offset_range log,
                              int32_t leader_epoch, kmirror_record* record);

// Tells a gap that compaction has left from a source that is slow to give a batch: both answer a
// fetch below the high watermark with nothing. Keep one for each partition; it outlives a machine.
// Times are of a monotonic clock, and `range` runs from a fetch's offset to the high watermark.
typedef struct kmirror_silence kmirror_silence;

kmirror_code kmirror_silence_create(kmirror_silence** silence);
void kmirror_silence_destroy(kmirror_silence* silence);
// A compacted topic gave no batch for a fetch that was sent at `asked_ms`.
kmirror_code kmirror_silence_note(kmirror_silence* silence, kmirror_offset_range range,
                                  int64_t asked_ms);
// The source has given a batch that ends at `last_offset`.
kmirror_code kmirror_silence_note_batch(kmirror_silence* silence, int64_t last_offset);
bool kmirror_silence_is_gap(const kmirror_silence* silence, kmirror_offset_range range,
                            int64_t now_ms);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // KMIRROR_CAPI_PARTS_KMIRROR_PARTS_H_
