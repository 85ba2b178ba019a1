// kmirror's C API: a mirroring engine on a thread of its own, with its own client for the source.
// This header states every rule that a host, the broker that links it, must keep. docs/c-api.md
// explains its use. Beside it:
//   parts/kmirror_parts.h        batches, epochs and producers for a host's logs, and the decisions
//   admin/kmirror_admin.h        a partition's status, and the operator's actions
//   testkit/kmirror_contracts.h  tests of these rules, to run on your host
//
// Terms. The catalog is what the operator has asked for: mirrors, and the topics that each copies.
// A partition's record says how far it has got. A cut truncates a log's end, and a trim raises its
// start. A stop ends mirroring, and opens the copy to clients' writes.
//
// Errors. A function that returns a kmirror_code checks its arguments, and never throws or aborts.
// kmirror_last_error() has the message.
//
// Memory. Neither side keeps a pointer that it is given: what it points to need only last until
// that function returns. The exceptions are each `context`, and the batches of an append.
//
// Versions. A struct that begins with `size` may grow at its end: zero it, and set `size` to its
// sizeof. A member that `size` does not reach counts as zero, and one that this library does not
// know must be zero. The other structs never change: what outgrows one gets a new function beside
// the old. A later library gives a host no code, gate or severity that is not named here.
//
// An offset, an epoch or a producer id of -1 means "none". An `end` is the offset after the last.
// Text is UTF-8. The name of a topic or a mirror is 1 to 249 characters of [A-Za-z0-9._-], and
// neither "." nor "..", so it is safe as one component of a path. No array is larger than 2 GiB.
#ifndef KMIRROR_CAPI_KMIRROR_H_
#define KMIRROR_CAPI_KMIRROR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)

// The release of the library, such as "1.0.0".
const char* kmirror_version(void);

// ---- Values

// The kind of a failure tells the engine what to do.
typedef int32_t kmirror_code;
enum {
  KMIRROR_OK = 0,
  KMIRROR_RETRIABLE = 1,        // Nothing changed. It tries again, for ever.
  KMIRROR_FENCED = 2,           // Nothing changed. That leadership is over.
  KMIRROR_CONFLICT = 3,         // Nothing changed. It reads the present state again.
  KMIRROR_OUTCOME_UNKNOWN = 4,  // It may have happened. It reads the present state again.
  KMIRROR_UNSUPPORTED = 5,      // Nothing changed, and never will.
  KMIRROR_CORRUPT = 6,          // The partition goes to FAILED, as for the kinds below.
  KMIRROR_NOT_FOUND = 7,
  KMIRROR_INVALID = 8,  // A bad argument or setting.
  KMIRROR_FAILED = 9,   // Anything else.
};

// Why this thread's last failed call failed. Never null, and valid until the next one that fails.
// A goroutine or a task that may change threads must make both calls on one.
const char* kmirror_last_error(void);

// Bytes or text, with no terminator. `data` may be null if `size` is 0.
typedef struct kmirror_slice {
  const char* data;
  size_t size;
} kmirror_slice;

// A view of a C string. Empty for null.
kmirror_slice kmirror_text(const char* text);

typedef struct kmirror_setting {
  kmirror_slice key;
  kmirror_slice value;
} kmirror_setting;

// All zeros means "none".
typedef struct kmirror_topic_id {
  uint8_t bytes[16];
} kmirror_topic_id;

typedef struct kmirror_partition {
  kmirror_slice topic;
  int32_t index;
} kmirror_partition;

// The host refuses a call as fenced unless, atomically with it, this broker leads that partition of
// the topic with that id, in exactly that epoch.
typedef struct kmirror_leadership {
  kmirror_partition partition;
  // Never "none": a host without topic ids makes one up for each topic that it creates.
  kmirror_topic_id topic_id;
  // From 0. It rises with every change of leader. On a host that is based on Raft it is the term.
  int32_t epoch;
} kmirror_leadership;

// The offsets from `begin` up to, but not including, `end`.
typedef struct kmirror_offset_range {
  int64_t begin;
  int64_t end;
} kmirror_offset_range;

// An epoch, and the offset after its last record.
typedef struct kmirror_epoch_end {
  int32_t epoch;
  int64_t end;
} kmirror_epoch_end;

// Where a mirror partition stands. The numbers are the KIP's.
typedef int32_t kmirror_state;
enum {
  KMIRROR_STATE_UNKNOWN = -1,  // Nothing is stored for it yet, or that has yet to be read.
  KMIRROR_STATE_LOG_ALIGNMENT = 0,
  KMIRROR_STATE_EPOCH_FENCING = 1,
  KMIRROR_STATE_ULE_RECOVERY = 2,
  KMIRROR_STATE_MIRRORING = 3,
  KMIRROR_STATE_PAUSING = 4,
  KMIRROR_STATE_PAUSED = 5,
  KMIRROR_STATE_STOPPING = 6,
  KMIRROR_STATE_STOPPED = 7,
  KMIRROR_STATE_FAILED = 8,
};

// Such as "LOG_ALIGNMENT", or "UNKNOWN" for any other number. It lasts for ever.
kmirror_slice kmirror_state_name(kmirror_state state);

// ---- Kafka's numbers
//
// Kafka has yet to assign the KIP's: control type 7, error 137 and resource type 8. They keep their
// meaning in this API and in what is stored.

// The type in a control record's key. A log may hold others, which mean nothing here.
enum {
  KMIRROR_CONTROL_ABORT = 0,
  KMIRROR_CONTROL_COMMIT = 1,
  // MIRROR_PID_RESET: a batch of one offset and no producer, which a stop appends last. Store it,
  // and serve it as any control batch: clients skip it. On every replica, and in recovery, it
  // clears the producers of the batches before it. Otherwise a new producer that is given a
  // mirrored one's id has its first batch dropped as a duplicate.
  KMIRROR_CONTROL_PID_RESET = 7,
};

// The errors with which a host refuses its clients.
enum {
  KMIRROR_KAFKA_NOT_LEADER_OR_FOLLOWER = 6,
  KMIRROR_KAFKA_REQUEST_TIMED_OUT = 7,
  KMIRROR_KAFKA_NOT_ENOUGH_REPLICAS = 19,
  KMIRROR_KAFKA_UNSUPPORTED_FOR_MESSAGE_FORMAT = 43,
  KMIRROR_KAFKA_POLICY_VIOLATION = 44,
  // The KIP's, for a mirror's topic. No released client knows it: it shows the number, or an
  // unknown server error. So answer POLICY_VIOLATION unless you know your clients.
  KMIRROR_KAFKA_READ_ONLY_TOPIC = 137,
};

enum {
  // The tagged field of DescribeCluster, request and response, in which admin requests travel.
  KMIRROR_ADMIN_TAG = 1279,
  // The resource type of a mirror, in an ACL. Map it to one that your authorizer knows, such as the
  // cluster.
  KMIRROR_RESOURCE_CLUSTER_MIRROR = 8,
};

// ---- Tokens
//
// The engine calls the host's functions on its own thread, so they must not block, throw or jump
// out. Each is given a token, or one for each item of an array. The host ends every token once:
// with kmirror_fail(), or with the kmirror_complete...() that the function's comment names. It may
// do so at once or later, on any thread, and also after the engine is destroyed. To go on later,
// copy the arguments first. The engine has no time-out for a token: what asked waits until it ends.
//
// A token that has ended, or never began, gives KMIRROR_NOT_FOUND. An answer that is malformed or
// of the wrong kind gives KMIRROR_INVALID, and ends the token with that error.
typedef struct kmirror_token {
  uint64_t id;
} kmirror_token;

// Operators see the message, so it names the cause and holds no secret.
kmirror_code kmirror_fail(kmirror_token token, kmirror_code code, kmirror_slice message);
kmirror_code kmirror_complete(kmirror_token token);
kmirror_code kmirror_complete_bytes(kmirror_token token, kmirror_slice bytes);

// ---- The host's logs

// An epoch, and the offset of its first record.
typedef struct kmirror_epoch_start {
  int32_t epoch;
  int64_t start;
} kmirror_epoch_start;

enum {
  // No replica has ever held a batch of this partition, and none can take a client's: a deposed
  // leader of an ordinary topic still might. It is safe to leave this out.
  KMIRROR_LOG_NEVER_HELD_BATCH = 1 << 0,
  KMIRROR_LOG_TIERED = 1 << 1,  // Part of it may be in tiered storage, and cannot be cut.
  // Under the present upload limit, the host will free some of its disk with no further append.
  KMIRROR_LOG_DRAINING = 1 << 2,
  // Local retention would delete a segment that only the limit keeps from being uploaded.
  KMIRROR_LOG_UPLOAD_HELD = 1 << 3,
};

typedef struct kmirror_log_description {
  size_t size;
  // It may lie inside a batch. The log is empty when it equals `end`.
  int64_t start;
  int64_t end;
  // The high watermark.
  int64_t committed_end;
  // The epochs that the batches carry, oldest first. Epochs and starts both rise strictly.
  //   - A batch of epoch -1 has no entry. Nor has the leader's own epoch until a batch carries it.
  //   - After a trim, the first entry is the epoch that covers the new start, and starts there.
  //   - So a trim that empties the log leaves one entry: its last epoch, starting at the end. That
  //     is all that shows whether the source still continues this log.
  //   - A cut drops the entries that start at or above the new end, and a restart drops all.
  // kmirror_epochs, in parts/kmirror_parts.h, keeps such a history.
  const kmirror_epoch_start* epochs;
  size_t epoch_count;
  // KMIRROR_LOG_... bits.
  uint64_t flags;

  // The rest is read only with KMIRROR_LOG_TIERED and KMIRROR_TIERS_LOGS. The members above are of
  // the whole log. The host answers from memory, without asking the tier.
  // The first offset on the leader's own disk.
  int64_t local_start;
  // Just above the highest offset that is uploaded or being uploaded; 0 if there is none. It may be
  // above `end`. It is exact after hold_cleanup, and otherwise the best that is known.
  int64_t cut_floor;
  // How much more may be appended before the local part is larger than the host wants it, such as
  // one and a half times its local retention. It may be negative. INT64_MAX for no bound.
  int64_t room_bytes;
  // Why uploads fail, for the operator. Empty if they do not, or the host cannot tell.
  kmirror_slice tier_trouble;
} kmirror_log_description;

// A transaction that has records in the log, and no marker yet. A stop aborts it with these epochs.
// kmirror_tracker, in parts/kmirror_parts.h, finds them.
typedef struct kmirror_open_transaction {
  int64_t producer_id;
  // The highest that the log shows for this producer.
  int16_t producer_epoch;
  // Of the producer's last marker, or -1 if it has had none.
  int32_t coordinator_epoch;
  // The base offset of its first batch.
  int64_t first_offset;
} kmirror_open_transaction;

// The batches that one cut or preserve kept, on the broker that led the partition then. They
// outlive that leadership, their mirror and their topic, until they are purged.
typedef struct kmirror_preserved_tail {
  kmirror_partition partition;
  // Not negative, and higher than that of any earlier tail of the partition on this broker, purged
  // or not. A time in milliseconds will do.
  int64_t id;
  kmirror_topic_id topic_id;
  // Of a cut: `preserve_from`, the old end and the new one, so those below `cut` stayed in the log
  // too. Of a preserve: the offsets that it named, and `cut` is their end.
  int64_t begin;
  int64_t end;
  int64_t cut;
  // The length of its batches.
  uint64_t bytes;
  // When it was kept, in Unix milliseconds.
  int64_t time_ms;
  // Where an operator finds it on this broker, such as a directory.
  kmirror_slice location;
} kmirror_preserved_tail;

typedef struct kmirror_producers {
  const int64_t* ids;
  size_t count;
} kmirror_producers;

kmirror_code kmirror_complete_description(kmirror_token token,
                                          const kmirror_log_description* description);
kmirror_code kmirror_complete_append(kmirror_token token, int64_t end, int64_t committed_end);
kmirror_code kmirror_complete_offset(kmirror_token token, int64_t offset);
kmirror_code kmirror_complete_brokers(kmirror_token token, const int32_t* brokers, size_t count);
kmirror_code kmirror_complete_transactions(kmirror_token token,
                                           const kmirror_open_transaction* open, size_t count);
kmirror_code kmirror_complete_tails(kmirror_token token, const kmirror_preserved_tail* tails,
                                    size_t count);
// The same, with what cut_keeping was given for each tail.
kmirror_code kmirror_complete_tails_keeping(kmirror_token token,
                                            const kmirror_preserved_tail* tails,
                                            const kmirror_producers* kept, size_t count);
kmirror_code kmirror_complete_producers(kmirror_token token, const int64_t* ids, size_t count);
// How far retention and compaction have come, on whichever replica is furthest. `start` is the
// highest log start. Nothing was removed at or above `compacted_end`, or because of a record there:
// it is Kafka's first dirty offset, and 0 without a cleaner. That includes what a replica lacks
// because it was built from a compacted one. Too high costs a new copy of the partition, and too
// low loses records. `awaited` are the replicas that did not answer, which the figures leave out.
kmirror_code kmirror_complete_cleanup(kmirror_token token, int64_t start, int64_t compacted_end,
                                      const int32_t* awaited, size_t awaited_count);

// Order. The calls on one partition take effect in the order in which they were made, though
// several may be in flight: a host that hands them to another thread uses one queue. A call whose
// outcome is unknown has either happened before the next, or never happens. Only await_replicas
// lets later calls pass it.
//
// Fences. A call is KMIRROR_FENCED unless its leadership is the present one, and then
// KMIRROR_CONFLICT unless the log ends at its `expected_end`.
//
// Limits. What kmirror_host.lacks rules out is KMIRROR_UNSUPPORTED.
//
// Tiered storage. With KMIRROR_TIERS_LOGS, a leader uploads a topic whose gate is not
// KMIRROR_GATE_NONE only as allow_uploads permits. Local retention always runs, and
// kmirror_catalog_cleanup() governs the tier's. A read serves the tier too, and is
// KMIRROR_RETRIABLE if that fails. A trim reaches into it. A cut or a restart below `cut_floor` is
// KMIRROR_UNSUPPORTED. A cut may have to preserve the beginning of a transaction from the tier, but
// preserve is asked only for local batches. Nothing else but hold_cleanup may wait for the tier, so
// that a stop does not.
//
// The host also replicates, and owns producer state. It closes the log to clients as
// kmirror_catalog_gate() says, and holds its cleanup back as kmirror_catalog_cleanup() says.
typedef struct kmirror_log_store {
  size_t size;
  void* context;

  // kmirror_complete_description.
  void (*describe)(void* context, const kmirror_leadership* leadership, kmirror_token token);
  // Whole batches, committed or not, from the first whose last offset is at or above `offset`. An
  // offset below the log's start reads from the start. They may be fewer than `max_bytes` allows,
  // and exceed it only to bring one: at least one comes if there is one. kmirror_complete_bytes.
  void (*read)(void* context, const kmirror_leadership* leadership, int64_t offset,
               size_t max_bytes, kmirror_token token);
  // Stores whole batches unchanged, with the offsets and epochs that they carry, whatever the write
  // gate says and whatever the topic's rules for timestamps, compression and size. Producer state,
  // the index of aborted transactions and the epochs follow them, with no check of a sequence or a
  // producer's epoch. Accepted is not committed: see await_replicas.
  //
  // The engine has verified their CRCs, and keeps to kmirror_host.lacks. It sends no epoch that is
  // above the leadership's or below the previous batch's (but for -1), and ends an append at a
  // MIRROR_PID_RESET. Offsets may have gaps, and a batch may have no record. If the log is empty,
  // the first batch may begin below its end: the log's start may then drop to that batch, and the
  // engine trims again.
  //
  // The batches lie in the buffer that the socket filled, and last until the token ends.
  // kmirror_complete_append, with the offset after the last batch, and the high watermark.
  void (*append)(void* context, const kmirror_leadership* leadership, int64_t expected_end,
                 kmirror_slice batches, kmirror_token token);
  // Drops every batch, epoch and producer, and makes `offset` both start and end, durably. It is
  // below the old end only if the log is empty. kmirror_complete.
  void (*restart)(void* context, const kmirror_leadership* leadership, int64_t expected_end,
                  int64_t offset, kmirror_token token);
  // Raises the log's start to exactly `offset`, which may be inside a batch, or to the committed
  // end if that is lower. Never lowers it. If that empties the log, the last epoch stays in its
  // description. kmirror_complete_offset, with the start.
  void (*trim)(void* context, const kmirror_leadership* leadership, int64_t offset,
               kmirror_token token);
  // Waits until each in-sync replica, or each assigned one, this one included, holds the log
  // exactly as it was at this call, as durably as the host ever holds an acknowledged write. A
  // follower counts only once it has fetched, without diverging, since this leadership began and
  // since the last cut or restart. Min ISR and the committed end play no part.
  // kmirror_complete_brokers, with those that are still awaited at the time-out: none is success.
  void (*await_replicas)(void* context, const kmirror_leadership* leadership, bool all_assigned,
                         int64_t timeout_ms, kmirror_token token);
  // kmirror_complete_transactions, with those that are open at the log's end.
  void (*list_open_transactions)(void* context, const kmirror_leadership* leadership,
                                 kmirror_token token);
  // Opens or closes the write gate for this leadership only: the next one, and a restart of the
  // broker, find it closed. Once a close completes, no client's write is still on its way into the
  // log. kmirror_complete.
  void (*set_writable)(void* context, const kmirror_leadership* leadership, bool writable,
                       kmirror_token token);

  // Drops the batches from `offset` on, with their epochs. `offset` is the end of a batch, or else
  // the log's start, which drops every batch. Producer state goes back to what it was there, so a
  // transaction whose marker goes is open again.
  //
  // First it keeps the batches from `preserve_from`, at or below `offset`, to the old end as a new
  // preserved tail, unless that is -1. The tail is durable before the end drops, and replaces no
  // earlier one. The cut is durable on this replica when it completes. kmirror_complete. Null with
  // KMIRROR_LACKS_CUTS, or with cut_keeping.
  void (*cut)(void* context, const kmirror_leadership* leadership, int64_t expected_end,
              int64_t offset, int64_t preserve_from, kmirror_token token);

  // These three may be null with KMIRROR_LACKS_CUTS or KMIRROR_LACKS_PRESERVED_TAILS. They work on
  // any broker that holds the tail, leader or not; on another it is KMIRROR_NOT_FOUND. The engine
  // has checked the caller's rights, and that the topic's name is legal.
  //
  // Every tail on this broker, in any order. One whose description is damaged is listed too, with
  // no offsets, cut or topic id; reading it fails, and says why. kmirror_complete_tails, or
  // kmirror_complete_tails_keeping.
  void (*list_preserved_tails)(void* context, kmirror_token token);
  // At most `max_bytes` of the tail's batches, taken as one run, from byte `position` on: none only
  // from the end on. They may begin and end inside a batch. kmirror_complete_bytes.
  void (*read_preserved_tail)(void* context, const kmirror_partition* partition, int64_t id,
                              uint64_t position, size_t max_bytes, kmirror_token token);
  // Deletes the tail, durably. kmirror_complete.
  void (*purge_preserved_tail)(void* context, const kmirror_partition* partition, int64_t id,
                               kmirror_token token);

  // Only with KMIRROR_LACKS_PID_RESET or KMIRROR_LACKS_TRANSACTIONS. Makes sure, durably and for
  // every replica, that no new producer is mistaken for one in the log: for example by moving the
  // allocator of ids past them all. kmirror_complete.
  void (*reset_producers)(void* context, const kmirror_leadership* leadership, kmirror_token token);

  // These two are only for KMIRROR_HOLDS_CLEANUP.
  // Every assigned replica holds the log up to `end`. Lets each compact, by the local topic's
  // settings, as if its log ended there, until hold_cleanup, the end of this leadership or the
  // replica's restart. It need not wait for the followers, and one that never hears of it compacts
  // nothing. kmirror_complete.
  void (*allow_compaction)(void* context, const kmirror_leadership* leadership, int64_t end,
                           kmirror_token token);
  // Takes that back on each assigned replica, and ends any cleanup that is under way there. A
  // replica counts as having answered only once it follows a catalog that is no older than this
  // broker's, so that its figures stand until the next allow_compaction. It waits a few seconds at
  // most. A dry run calls it too, for a topic that is not mirroring: that must not keep the topic
  // from being cleaned afterwards. kmirror_complete_cleanup.
  void (*hold_cleanup)(void* context, const kmirror_leadership* leadership, kmirror_token token);

  // Keeps the batches from `begin` up to `end` as a new preserved tail, durably, and leaves the log
  // as it is. `begin` is the log's start or the beginning of a batch, and one that straddles `end`
  // is kept whole. The engine asks before it drops records that both clusters have held.
  // kmirror_complete. If it is null, they are preserved only where a cut drops them.
  void (*preserve)(void* context, const kmirror_leadership* leadership, int64_t begin, int64_t end,
                   kmirror_token token);

  // Called in place of cut, if it is set. The tail is to remember `kept`, the producers whose open
  // transactions a stop commits again. Without it, salvage offers their records once too often.
  void (*cut_keeping)(void* context, const kmirror_leadership* leadership, int64_t expected_end,
                      int64_t offset, int64_t preserve_from, kmirror_producers kept,
                      kmirror_token token);

  // These three are only for KMIRROR_GUARDS_WRITES.
  // Waits until each client's write that is still on its way into the log is one that
  // kmirror_catalog_guard() allows, by a catalog no older than the engine's.
  // kmirror_complete_producers, with the transactional ones that the guard has refused since the
  // last call.
  void (*await_guard)(void* context, const kmirror_leadership* leadership, kmirror_token token);
  // Under KMIRROR_GUARD_HOLDS_ACKS, this leadership may acknowledge a write once it ends at or
  // below `limit`, which at first is -1. That goes for a duplicate's answer and for a marker too.
  // With `refuses`, the mirror has fallen silent: refuse producers' records with
  // NOT_ENOUGH_REPLICAS. It looks again at the writes that wait, and is called once more when that
  // guard ends. kmirror_complete.
  void (*set_ack_limit)(void* context, const kmirror_leadership* leadership, int64_t limit,
                        bool refuses, kmirror_token token);
  // Begins to abort those producers' undecided transactions that this broker coordinates, and
  // fences the producers. kmirror_complete. If it is null, a switchover waits until they time out.
  void (*abort_transactions)(void* context, kmirror_producers producers, kmirror_token token);

  // Only for KMIRROR_TIERS_LOGS, whether or not this topic is tiered. This leadership may begin to
  // upload a segment if it ends at or below `end`, which at first is 0. Each call replaces that
  // limit, and INT64_MAX lifts it. An upload that has begun may go on: hold_cleanup waits for
  // those, on every replica, and leaves the limit as it is. kmirror_complete.
  void (*allow_uploads)(void* context, const kmirror_leadership* leadership, int64_t end,
                        kmirror_token token);
} kmirror_log_store;

// ---- The host's metadata

// To a host, the catalog of mirrors is a version and a map from keys to opaque values.
typedef struct kmirror_catalog_entry {
  // At most 300 characters of [A-Za-z0-9._/-].
  kmirror_slice key;
  kmirror_slice value;
  // The value holds credentials: store it where only the host can read it.
  bool secret;
} kmirror_catalog_entry;

// No key is in it twice. One that is removed need not exist.
typedef struct kmirror_catalog_change {
  int64_t version;
  const kmirror_catalog_entry* put;
  size_t put_count;
  const kmirror_slice* removed;
  size_t removed_count;
} kmirror_catalog_change;

// Each mirror has its own record of a partition.
typedef struct kmirror_record_key {
  kmirror_slice mirror;
  // The local topic's.
  kmirror_topic_id topic_id;
  int32_t partition;
} kmirror_record_key;

// What guards the writes of a partition's record. Store it beside the value.
typedef struct kmirror_record_version {
  int32_t leader_epoch;
  int32_t state_epoch;
} kmirror_record_version;

// KMIRROR_OK if `next` may replace `stored`, which is null, or {-1, 0}, if there is no record yet.
// Otherwise fail the write with what this gives: KMIRROR_FENCED if the leader epoch falls, or else
// KMIRROR_CONFLICT if the state epoch does not rise by one. That rule never changes, so a node
// without this library may apply it.
kmirror_code kmirror_check_record_write(const kmirror_record_version* stored,
                                        kmirror_record_version next);

typedef struct kmirror_topic {
  kmirror_slice name;
  // Every local topic has one of its own, which a new topic of the same name does not share unless
  // the engine asks for that.
  kmirror_topic_id id;
  int32_t partition_count;
} kmirror_topic;

// Null for "no such topic".
kmirror_code kmirror_complete_topic(kmirror_token token, const kmirror_topic* topic);
// The same, with the fewest replicas that any of its partitions has.
kmirror_code kmirror_complete_replicated_topic(kmirror_token token, const kmirror_topic* topic,
                                               int32_t replicas);

typedef struct kmirror_record_query {
  kmirror_record_key key;
  kmirror_token token;
} kmirror_record_query;

typedef struct kmirror_record_write {
  kmirror_record_key key;
  kmirror_record_version version;
  kmirror_slice value;
  kmirror_token token;
} kmirror_record_write;

typedef struct kmirror_topic_query {
  kmirror_slice name;
  kmirror_token token;
} kmirror_topic_query;

typedef struct kmirror_topic_write {
  kmirror_topic topic;
  kmirror_token token;
} kmirror_topic_write;

typedef struct kmirror_replicated_topic_write {
  kmirror_topic topic;
  // The source's; 0 if that is not known.
  int32_t replicas;
  // New partitions that begin in this leader epoch need no bump. A host may ignore it.
  int32_t first_epoch;
  kmirror_token token;
} kmirror_replicated_topic_write;

typedef struct kmirror_epoch_bump {
  kmirror_leadership leadership;
  int32_t at_least;
  kmirror_token token;
} kmirror_epoch_bump;

// Every write is durable, across the cluster, when it completes. Any engine may make any call, for
// any partition.
typedef struct kmirror_metadata_log {
  size_t size;
  void* context;

  // Stores the change atomically if the stored version, at first 0, is the one before it.
  // KMIRROR_CONFLICT if not. Every engine then gets kmirror_engine_on_catalog(): this one before
  // kmirror_complete.
  void (*change_catalog)(void* context, const kmirror_catalog_change* change, kmirror_token token);
  // kmirror_complete_bytes, with none if no record is stored. It reflects every write that this
  // engine has seen complete; another's may take a moment to show.
  void (*load_records)(void* context, const kmirror_record_query* queries, size_t count);
  // Stores each that kmirror_check_record_write() allows, atomically with that check.
  // kmirror_complete.
  void (*store_records)(void* context, const kmirror_record_write* writes, size_t count);
  // kmirror_complete_replicated_topic, or else kmirror_complete_topic.
  void (*describe_topics)(void* context, const kmirror_topic_query* queries, size_t count);
  // Creates each topic with that id, or grows it to the count, and never shrinks one. It is safe to
  // repeat. KMIRROR_CONFLICT if the name has another id, or the id another name. With
  // KMIRROR_LACKS_TOPIC_IDS the id is "none", and the host picks one. Each new partition's leader
  // gets kmirror_engine_on_leadership(). kmirror_complete.
  //
  // The engine also creates __mirror_transactions this way. Treat it like any topic of the catalog.
  void (*ensure_topics)(void* context, const kmirror_topic_write* writes, size_t count);

  // Raises each partition's leader epoch to at least the value, unless that leadership is fenced.
  // Keeps the leader, whose engine gets kmirror_engine_on_leadership(), before or after
  // kmirror_complete. Null with KMIRROR_LACKS_EPOCHS.
  void (*raise_leader_epochs)(void* context, const kmirror_epoch_bump* bumps, size_t count);

  // Unless it is null, this is called in place of ensure_topics, which may then be. A new topic
  // gets `replicas` replicas, or one on each broker if there are fewer, but no fewer than the
  // host's default. kmirror_complete.
  void (*ensure_replicated_topics)(void* context, const kmirror_replicated_topic_write* writes,
                                   size_t count);
} kmirror_metadata_log;

// ---- Catalogs

// The catalog at one version. It never changes, so any threads may read it at once.
typedef struct kmirror_catalog kmirror_catalog;

// Takes the values of all stored entries, in any order. A node that cannot read the secret ones may
// leave them out: it then cannot log in to those sources, but can still stop their mirrors.
//
// With no values, as in kmirror_catalog_load(NULL, 0, &catalog), it gives the catalog of a new
// cluster: version 0, in which every topic is ordinary. A null catalog is not that, but one that
// has yet to be read: it lists nothing, and its gate, guard and cleanup are closed for every topic.
kmirror_code kmirror_catalog_load(const kmirror_slice* values, size_t count,
                                  kmirror_catalog** catalog);
void kmirror_catalog_destroy(kmirror_catalog* catalog);

// 0 for null.
int64_t kmirror_catalog_version(const kmirror_catalog* catalog);

// Gives the number of mirrors, and the first `capacity` names, which last as long as the catalog.
size_t kmirror_catalog_mirrors(const kmirror_catalog* catalog, kmirror_slice* names,
                               size_t capacity);

// The same for the names of one mirror's topics.
size_t kmirror_catalog_topics(const kmirror_catalog* catalog, kmirror_slice mirror,
                              kmirror_slice* names, size_t capacity);

// Whether this record was left by a deleted mirror, or by a topic that has left the catalog, so
// that its store may drop it. False if it is unreadable.
bool kmirror_catalog_is_obsolete(const kmirror_catalog* catalog, const kmirror_record_key* key,
                                 kmirror_slice value);

// The write gate: what to do with a client's write, unless set_writable has opened the gate in this
// leadership. Producers' records, coordinators' markers and DeleteRecords are all writes.
typedef int32_t kmirror_gate;
enum {
  // An ordinary topic: take it.
  KMIRROR_GATE_NONE = 0,
  // It is mirroring or paused: refuse it for good, and a client's request for more partitions too.
  // Answer POLICY_VIOLATION, with a message that says why. A marker gets
  // UNSUPPORTED_FOR_MESSAGE_FORMAT, which makes Kafka's coordinator go on without this partition.
  KMIRROR_GATE_MIRRORED = 1,
  // It is about to open, as after each election and restart: answer NOT_LEADER_OR_FOLLOWER, which
  // every producer and coordinator retries.
  KMIRROR_GATE_STOPPED = 2,
};

// For the local topic with this name and id. Go by the stored catalog from the moment that the
// broker starts. A null catalog or a malformed name gives KMIRROR_GATE_MIRRORED, so that a mistake
// loses no data.
kmirror_gate kmirror_catalog_gate(const kmirror_catalog* catalog, kmirror_slice topic,
                                  kmirror_topic_id id);

// Kafka's error code for a producer, as above: 0 only for KMIRROR_GATE_NONE.
int16_t kmirror_gate_error(kmirror_gate gate);

// What a leader with KMIRROR_GUARDS_WRITES does with clients' writes that have passed the gate.
enum {
  // Refuse producers' records and DeleteRecords, and transaction markers, with an error that is
  // retried: NOT_ENOUGH_REPLICAS.
  KMIRROR_GUARD_REFUSES_RECORDS = 1 << 0,
  KMIRROR_GUARD_REFUSES_MARKERS = 1 << 1,
  // Acknowledge a write only as set_ack_limit allows. Refuse one whose answer cannot wait, as that
  // to acks=1 cannot in Kafka, with POLICY_VIOLATION.
  KMIRROR_GUARD_HOLDS_ACKS = 1 << 2,
  // Refuse transactional records, with an error that is not retried: POLICY_VIOLATION.
  KMIRROR_GUARD_REFUSES_TRANSACTIONS = 1 << 3,
  // The topic has become a mirror, which may truncate it. Fail the writes that still wait, with
  // REQUEST_TIMED_OUT, and when this begins, forget set_writable.
  KMIRROR_GUARD_FAILS_ACKS = 1 << 4,
};

// KMIRROR_GUARD_... bits: none for an ordinary topic. A null catalog or a malformed name gives all,
// so that a mistake loses no data.
uint32_t kmirror_catalog_guard(const kmirror_catalog* catalog, kmirror_slice topic,
                               kmirror_topic_id id);

// What a replica's own retention and cleaner may do to a topic, by that topic's settings. Whatever
// lies below the log's start may always go. With KMIRROR_HOLDS_CLEANUP, each replica follows this
// from its start-up on. So while a topic mirrors, records leave it only by the engine's calls, by a
// retention that the operator gave the copy, and as allow_compaction permits.
enum {
  KMIRROR_CLEANUP_BY_TIME = 1 << 0,
  KMIRROR_CLEANUP_BY_SIZE = 1 << 1,
  KMIRROR_CLEANUP_COMPACTS_FREELY = 1 << 2,  // Otherwise only as allow_compaction permits.
};

// KMIRROR_CLEANUP_... bits: all of them for an ordinary topic, and for a stopped one once it has
// the source's settings and its rollback is done. A null catalog or a malformed name gives none, so
// that a mistake loses no data.
uint32_t kmirror_catalog_cleanup(const kmirror_catalog* catalog, kmirror_slice topic,
                                 kmirror_topic_id id);

// ---- Group offsets, configs, ACLs and quotas

// A later library may give other kinds. A host ignores those that it does not know.
typedef int32_t kmirror_group_kind;
enum {
  KMIRROR_GROUP_CONSUMER = 0,  // Any group that commits offsets.
  KMIRROR_GROUP_SHARE = 1,     // Has a start offset for each partition.
};

typedef struct kmirror_group {
  kmirror_slice id;
  kmirror_group_kind kind;
} kmirror_group;

typedef struct kmirror_group_offset {
  kmirror_group group;
  // The next record to read.
  int64_t offset;
  // The epoch of the record before it, if the group said.
  int32_t leader_epoch;
  kmirror_slice metadata;
} kmirror_group_offset;

typedef struct kmirror_stored_offset {
  kmirror_group_offset position;
  // Less than half of its retention is left.
  bool aging;
} kmirror_stored_offset;

// The numbers are those of Kafka's CreateAcls.
typedef struct kmirror_acl {
  int8_t resource_type;
  kmirror_slice resource_name;
  int8_t pattern_type;
  kmirror_slice principal;
  kmirror_slice host;
  int8_t operation;
  int8_t permission;
} kmirror_acl;

// A group, and the topics in which it has offsets.
typedef struct kmirror_group_topics {
  kmirror_slice group;
  const kmirror_slice* topics;
  size_t topic_count;
} kmirror_group_topics;

enum {
  // A resource that has no ACL is closed to all but super users. Otherwise it is open, as with
  // Kafka's `allow.everyone.if.no.acl.found`, so that its first ACL locks all others out. It is
  // safe to leave this out.
  KMIRROR_CLOSED_WITHOUT_ACLS = 1 << 0,
};

// Who may be harmed by a new ACL.
typedef struct kmirror_resources {
  size_t size;
  // All but the cluster's internal ones.
  const kmirror_slice* topics;
  size_t topic_count;
  const kmirror_group_topics* groups;
  size_t group_count;
  const kmirror_slice* transactional_ids;
  size_t transactional_id_count;
  // KMIRROR_CLOSED_WITHOUT_ACLS, or 0.
  uint64_t flags;
} kmirror_resources;

typedef int32_t kmirror_quota_kind;
enum {
  KMIRROR_QUOTA_ABSENT = 0,
  KMIRROR_QUOTA_DEFAULT = 1,  // Each that has no quota of its own. Kafka sends it as a null name.
  KMIRROR_QUOTA_NAMED = 2,
};

typedef struct kmirror_quota_part {
  kmirror_quota_kind kind;
  // Empty unless it is KMIRROR_QUOTA_NAMED.
  kmirror_slice name;
} kmirror_quota_part;

// A client quota, as kafka-configs.sh sets it. The three parts are its entity, which has a user, a
// client id or both, or else an IP address.
typedef struct kmirror_quota {
  kmirror_quota_part user;
  kmirror_quota_part client_id;
  kmirror_quota_part ip;
  // Such as "producer_byte_rate". An entity has one value for each.
  kmirror_slice key;
  // Finite.
  double value;
} kmirror_quota;

// The numbers are those of Kafka's DescribeUserScramCredentials.
typedef int32_t kmirror_scram_mechanism;
enum { KMIRROR_SCRAM_SHA_256 = 1, KMIRROR_SCRAM_SHA_512 = 2 };

// A user's credential for one mechanism, without its secret.
typedef struct kmirror_scram_user {
  kmirror_slice name;
  kmirror_scram_mechanism mechanism;
} kmirror_scram_user;

kmirror_code kmirror_complete_groups(kmirror_token token, const kmirror_group* groups,
                                     size_t count);
kmirror_code kmirror_complete_settings(kmirror_token token, const kmirror_setting* settings,
                                       size_t count);
kmirror_code kmirror_complete_acls(kmirror_token token, const kmirror_acl* acls, size_t count);
kmirror_code kmirror_complete_stored_offsets(kmirror_token token,
                                             const kmirror_stored_offset* offsets, size_t count);
kmirror_code kmirror_complete_resources(kmirror_token token, const kmirror_resources* resources);
kmirror_code kmirror_complete_quotas(kmirror_token token, const kmirror_quota* quotas,
                                     size_t count);
kmirror_code kmirror_complete_scram_users(kmirror_token token, const kmirror_scram_user* users,
                                          size_t count);
kmirror_code kmirror_complete_free_space(kmirror_token token, int64_t bytes);

typedef struct kmirror_group_commit {
  kmirror_leadership leadership;
  const kmirror_group_offset* offsets;
  size_t offset_count;
  kmirror_token token;
} kmirror_group_commit;

// No group is in two of its lists, and the last two name only ones that list_group_offsets gave.
typedef struct kmirror_group_change {
  kmirror_leadership leadership;
  // Each begins its retention anew, even in a group that has long been empty.
  const kmirror_group_offset* offsets;
  size_t offset_count;
  // These are to have no offset in the partition. One that has none is no error.
  const kmirror_group* deleted;
  size_t deleted_count;
  // The offset of each is to stay as it is at that moment, and to begin its retention anew.
  const kmirror_group* renewed;
  size_t renewed_count;
  kmirror_token token;
} kmirror_group_change;

typedef struct kmirror_offsets_query {
  kmirror_partition partition;
  kmirror_topic_id topic_id;
  kmirror_token token;
} kmirror_offsets_query;

typedef struct kmirror_group_clamp {
  kmirror_leadership leadership;
  // The highest offset that a group may keep, and the epoch to store with it. A group whose own
  // epoch is known and lower keeps that. An offset that is lowered loses its metadata.
  int64_t offset;
  int32_t leader_epoch;
  kmirror_token token;
} kmirror_group_clamp;

typedef struct kmirror_config_change {
  kmirror_slice topic;
  const kmirror_setting* set;
  size_t set_count;
  const kmirror_slice* removed;
  size_t removed_count;
  kmirror_token token;
} kmirror_config_change;

// A topic as the source has it. It need not exist here yet.
typedef struct kmirror_topic_proposal {
  kmirror_slice topic;
  // Each is 0 if it is not known.
  int32_t replicas;
  int32_t partition_count;
  // The overrides that it is to get.
  const kmirror_setting* settings;
  size_t setting_count;
  kmirror_token token;
} kmirror_topic_proposal;

typedef struct kmirror_group_query {
  kmirror_slice group;
  kmirror_token token;
} kmirror_group_query;

typedef struct kmirror_group_config_change {
  kmirror_slice group;
  const kmirror_setting* set;
  size_t set_count;
  const kmirror_slice* removed;
  size_t removed_count;
  kmirror_token token;
} kmirror_group_config_change;

// Any function but clamp_group_offsets may be null: the engine skips what the host lacks. Every
// write is durable when it completes, and safe to repeat. One that has a leadership is
// KMIRROR_FENCED unless that is the present one.
typedef struct kmirror_sync_target {
  size_t size;
  void* context;

  // Stores the offsets, higher or lower than before. Each begins its retention anew, even in a
  // group that has long been empty. A group that has members is left alone, checked atomically with
  // the write. A kind of group that the host lacks is ignored, and one offset that it refuses
  // should not keep it from storing the others. A commit whose outcome is unknown never lands after
  // a later call for the same partition has completed. kmirror_complete_groups, with those that
  // have members.
  void (*commit_group_offsets)(void* context, const kmirror_group_commit* commits, size_t count);
  // Lowers every group's offset that is above the limit, whether or not it has members. Otherwise
  // it would skip what is written after a cut. kmirror_complete_groups, with those that were
  // lowered. Null only with KMIRROR_LACKS_GROUPS, in a host that takes no offsets either.
  void (*clamp_group_offsets)(void* context, const kmirror_group_clamp* clamps, size_t count);
  // kmirror_complete_settings, with those that the topic overrides.
  void (*describe_topic_configs)(void* context, const kmirror_topic_query* queries, size_t count);
  // Applies what it can, and keeps the topic's other settings. An error names one that it refuses.
  // kmirror_complete.
  void (*alter_topic_configs)(void* context, const kmirror_config_change* changes, size_t count);
  // kmirror_complete_acls, with all of the cluster's.
  void (*describe_acls)(void* context, kmirror_token token);
  // Each of `deleted` is exactly one ACL, not a filter. It is no error that one exists already, or
  // is gone already. kmirror_complete.
  void (*alter_acls)(void* context, const kmirror_acl* created, size_t created_count,
                     const kmirror_acl* deleted, size_t deleted_count, kmirror_token token);
  // kmirror_complete_settings, with every topic setting that the host knows, and the value that a
  // topic has unless it overrides it. A setting that the source's topic inherits is copied where it
  // differs from this. If it is null, only those of retention and compaction are, where they differ
  // from Kafka's defaults.
  void (*describe_topic_defaults)(void* context, kmirror_token token);

  // Unless it is null, this is called in place of commit_group_offsets, and has its rules. It
  // neither stores nor deletes in a group that has members. kmirror_complete_groups, with those
  // that it left alone.
  void (*change_group_offsets)(void* context, const kmirror_group_change* changes, size_t count);
  // kmirror_complete_stored_offsets, with every group's, and every write that has completed: fail
  // rather than leave one out. It is called every few seconds. A host that has this needs
  // change_group_offsets. If it is null, the engine cannot see an offset expire or being moved
  // here, and deletes none: it stores them all again now and then, and at a stop.
  void (*list_group_offsets)(void* context, const kmirror_offsets_query* queries, size_t count);
  // Changes nothing. kmirror_complete_settings, with the key of each setting that the host would
  // refuse or ignore, and the reason as its value: all of them, and so that it would take the rest
  // together. Add "replication.factor" if the topic would have fewer replicas. If it is null, the
  // settings that describe_topic_defaults does not list count as refused.
  void (*check_topics)(void* context, const kmirror_topic_proposal* proposals, size_t count);
  // kmirror_complete_settings, with those that the group overrides, such as
  // `share.isolation.level`. None for an unknown group.
  void (*describe_group_configs)(void* context, const kmirror_group_query* queries, size_t count);
  // Applies what it can, whether or not the group exists. An error names each setting that it
  // refuses. kmirror_complete.
  void (*alter_group_configs)(void* context, const kmirror_group_config_change* changes,
                              size_t count);
  // kmirror_complete_resources. If it is null, the engine assumes the worst, and copies only the
  // ACLs that name one mirrored topic, one group or one transactional id.
  void (*describe_resources)(void* context, kmirror_token token);

  // kmirror_complete_quotas, with all of the cluster's, each entity and key once. It shows every
  // alter_quotas that has completed on this broker. One that breaks a rule of kmirror_quota makes
  // the answer malformed, so leave it out. A host that takes quotas has both functions.
  void (*describe_quotas)(void* context, kmirror_token token);
  // Applies what it can, and keeps each entity's other keys. No entity and key is in both lists.
  // One of `removed` goes whatever value it has now, and it is no error that it is gone already. An
  // error names the key of a quota that the host refuses. kmirror_complete.
  void (*alter_quotas)(void* context, const kmirror_quota* set, size_t set_count,
                       const kmirror_quota* removed, size_t removed_count, kmirror_token token);

  // These two serve only the pre-flight check of a start, which says what it could not check.
  // kmirror_complete_scram_users, with all of the cluster's: a user once for each mechanism.
  void (*describe_scram_users)(void* context, kmirror_token token);
  // kmirror_complete_free_space, with the bytes that are free for logs on this one broker: not
  // negative. A file system counts once, however many log directories it holds.
  void (*describe_free_space)(void* context, kmirror_token token);
} kmirror_sync_target;

// ---- The engine

// Where a host falls short of Apache Kafka. A describe names each promise that is weaker for it.
enum {
  // Bit 0 is never used.

  // It cannot keep each batch's epoch, or cannot raise its own. The engine then keeps the source's
  // epochs in the partition's record, raises none, and syncs group offsets with epoch -1. A
  // failback from here copies everything again. Such a host begins a new leadership whenever a cut
  // or a restart lowers the end, before it takes another append: a replica or a mirror that missed
  // the cut would take the new batches for the old.
  KMIRROR_LACKS_EPOCHS = 1 << 1,
  // It cannot create a topic with a given id. The catalog then keeps the source's, and a failback
  // from here is refused until the original topic is deleted.
  KMIRROR_LACKS_TOPIC_IDS = 1 << 2,
  // It does not act on KMIRROR_CONTROL_PID_RESET. A stop then calls reset_producers too.
  KMIRROR_LACKS_PID_RESET = 1 << 3,

  // With either, a partition fails, naming the offset, where the engine would have cut, and a stop
  // takes nothing back, so it can tear a transaction. With the second alone, a mirror that has
  // `mirror.preserve.tail=false` does cut a log that has diverged.
  KMIRROR_LACKS_CUTS = 1 << 4,
  KMIRROR_LACKS_PRESERVED_TAILS = 1 << 5,

  // With these, a partition fails before the first such batch, naming it.
  KMIRROR_LACKS_TRANSACTIONS = 1 << 6,       // And control batches of any kind.
  KMIRROR_LACKS_LEGACY_BATCHES = 1 << 7,     // Formats v0 and v1.
  KMIRROR_LACKS_EPOCHLESS_BATCHES = 1 << 8,  // Format v2 with epoch -1.
  KMIRROR_LACKS_OFFSET_GAPS = 1 << 9,

  KMIRROR_LACKS_GROUPS = 1 << 10,  // It stores no offsets of consumer groups.
};

// What a host does only if it says so.
enum {
  // Its retention and compaction follow kmirror_catalog_cleanup(), allow_compaction and
  // hold_cleanup. A host that has neither says so too, and answers those two calls at once. Without
  // it, the engine can only report what the host's retention deletes, and copies a compacted
  // partition again whenever it cuts a client's records from it.
  KMIRROR_HOLDS_CLEANUP = 1 << 0,
  // Its leaders follow kmirror_catalog_guard(), await_guard and set_ack_limit. The cluster can then
  // be closed for a switchover, and be the source of synchronous mirroring. Without it, only an ACL
  // can close it.
  KMIRROR_GUARDS_WRITES = 1 << 1,
  // Nor does a coordinator act on a record of __transaction_state or __consumer_offsets beyond the
  // ack limit, be it one that it wrote or one that it loads. Synchronous transactions need this
  // of their source. A host without transactions leaves it out.
  KMIRROR_GUARDS_COORDINATORS = 1 << 2,
  // A mirror topic may use tiered storage: its leaders follow allow_uploads. It needs
  // KMIRROR_HOLDS_CLEANUP. Without it, a tiered source's copy is kept whole on local disks, and a
  // partition that is tiered all the same fails.
  KMIRROR_TIERS_LOGS = 1 << 3,
};

typedef int32_t kmirror_severity;
enum { KMIRROR_SEVERITY_INFO = 0, KMIRROR_SEVERITY_WARNING = 1, KMIRROR_SEVERITY_ERROR = 2 };

// One engine's answer to an admin request, or else why there is none.
typedef struct kmirror_answer {
  kmirror_code code;
  kmirror_slice bytes_or_message;
} kmirror_answer;

kmirror_code kmirror_complete_answers(kmirror_token token, const kmirror_answer* answers,
                                      size_t count);
kmirror_code kmirror_complete_texts(kmirror_token token, const kmirror_slice* texts, size_t count);

// One login to a broker of a mirror's source, by a SASL mechanism of the host's.
typedef struct kmirror_sasl_login {
  // No other login of this process has it.
  uint64_t id;
  kmirror_slice mechanism;
  kmirror_slice mirror;
  kmirror_slice broker_host;
  // The mirror's settings, and the options of its sasl.jaas.config. Both hold secrets.
  const kmirror_setting* settings;
  size_t setting_count;
  const kmirror_setting* options;
  size_t option_count;
} kmirror_sasl_login;

typedef struct kmirror_host {
  size_t size;
  // As its Metadata responses give it. Not empty.
  kmirror_slice cluster_id;
  // Not negative. It tells the brokers' preserved tails apart.
  int32_t broker_id;
  const kmirror_log_store* log_store;
  const kmirror_metadata_log* metadata_log;
  // Null only with KMIRROR_LACKS_GROUPS.
  const kmirror_sync_target* sync_target;

  // The rest is optional.
  // The broker's. The engine reads those of docs/settings.md, and ignores the others.
  const kmirror_setting* settings;
  size_t setting_count;
  // KMIRROR_LACKS_... bits.
  uint64_t lacks;
  // An append is larger than this, or than 16 MiB if this is 0, only if it is a single batch.
  size_t append_bytes_max;

  // For the functions below.
  void* context;
  // One line, which holds no secret.
  void (*log)(void* context, kmirror_severity severity, kmirror_slice line);
  // Whether a mirror's settings may name this local file, as a key store or a token. Whoever may
  // create a mirror could have it sent to any server, so with neither this nor the setting
  // `mirror.credential.dirs` none is allowed. With both, a file needs both.
  bool (*may_read_file)(void* context, kmirror_slice path);
  // Gives the request to kmirror_engine_handle_admin() of every other engine in the cluster, with
  // the rights of a broker, and allows each 30 s. kmirror_complete_answers, in any order. A cluster
  // of several engines needs this: a stop asks them all.
  void (*call_other_engines)(void* context, kmirror_slice request, kmirror_token token);
  // What makes it unsafe to mirror into this cluster now, such as a broker with no write gate.
  // While there is any, a start is refused and a describe warns. kmirror_complete_texts.
  void (*find_hazards)(void* context, kmirror_token token);
  // Gets an OAUTHBEARER token for one login to a mirror's source, unless its settings name a token
  // file. `options` are those of its sasl.jaas.config. Both lists hold secrets.
  // kmirror_complete_bytes.
  void (*get_oauth_token)(void* context, kmirror_slice mirror, const kmirror_setting* settings,
                          size_t setting_count, const kmirror_setting* options, size_t option_count,
                          kmirror_token token);

  // KMIRROR_HOLDS_CLEANUP, KMIRROR_GUARDS_... and KMIRROR_TIERS_LOGS bits.
  uint64_t abilities;

  // The names, in capitals, of the host's own SASL mechanisms. One takes the place of a built-in
  // mechanism of the same name.
  const kmirror_slice* sasl_mechanisms;
  size_t sasl_mechanism_count;
  // Called first with no bytes, and then with the broker's reply to each message.
  // kmirror_complete_texts, with the bytes of the next message, which may be empty, or with no item
  // once the login has succeeded. A failure's message is shown to operators.
  void (*sasl_step)(void* context, const kmirror_sasl_login* login, kmirror_slice challenge,
                    kmirror_token token);
  // That login takes no more steps, whatever its outcome. Its last may still be unanswered.
  void (*sasl_end)(void* context, uint64_t login_id);
} kmirror_host;

// Its functions are safe from any thread, and from inside a call to the host. Only create and
// destroy block.
typedef struct kmirror_engine kmirror_engine;

// Copies the tables and starts the engine's thread. It names a function that is null though the
// host's claims call for it. The engine does nothing until it is given a catalog and leaderships.
kmirror_code kmirror_engine_create(const kmirror_host* host, kmirror_engine** engine);

// Shuts down at once, and then calls the host no more. Callers that still wait for an answer get
// KMIRROR_OUTCOME_UNKNOWN, on this thread. Nothing else may use the engine from here on, but for a
// call to the host that is running. On the engine's own thread it is refused. Null is ignored.
kmirror_code kmirror_engine_destroy(kmirror_engine* engine);

// The stored catalog, at the start and whenever it has changed. Versions may be skipped, and an
// older one is ignored. A change that was stored before a leadership began must come before that.
// The catalog may be destroyed once this returns.
kmirror_code kmirror_engine_on_catalog(kmirror_engine* engine, const kmirror_catalog* catalog);

// This broker now leads a partition, or leads it in a higher epoch. Report ordinary ones too: one
// may join a mirror later.
kmirror_code kmirror_engine_on_leadership(kmirror_engine* engine,
                                          const kmirror_leadership* leadership);
kmirror_code kmirror_engine_on_leadership_lost(kmirror_engine* engine, kmirror_partition partition);

// A high watermark has moved. Not needed if appends are committed when they complete.
kmirror_code kmirror_engine_on_committed(kmirror_engine* engine, kmirror_partition partition,
                                         int64_t committed_end);

// Whether this engine syncs the mirror's topics, configs, ACLs and quotas. One in the cluster
// should, and two at once, for a while, do no harm. An engine without call_other_engines does so
// unasked. This and the share end with the mirror, so give both again after each catalog.
kmirror_code kmirror_engine_on_sync_role(kmirror_engine* engine, kmirror_slice mirror,
                                         bool syncing);

// This engine's share of the mirror's rate limit: above 0 and at most 1, the default.
kmirror_code kmirror_engine_on_rate_share(kmirror_engine* engine, kmirror_slice mirror,
                                          double share);

// ---- Admin requests and metrics

// Those of docs/cli.md.
typedef int32_t kmirror_action;
enum {
  KMIRROR_ACTION_CREATE = 1,
  KMIRROR_ACTION_ALTER = 2,
  KMIRROR_ACTION_START = 3,
  KMIRROR_ACTION_STOP = 4,
  KMIRROR_ACTION_PAUSE = 5,
  KMIRROR_ACTION_RESUME = 6,
  KMIRROR_ACTION_RECOVER = 7,
  KMIRROR_ACTION_DELETE = 8,
};

typedef struct kmirror_command {
  size_t size;
  kmirror_action action;
  kmirror_slice mirror;
  // Only to create and alter. An alter with bootstrap.servers replaces all settings.
  const kmirror_setting* settings;
  size_t setting_count;
  // Only for the actions from start to recover. One that is not a legal name is a pattern. With
  // none, all but a start act on the whole mirror.
  const kmirror_slice* topics;
  size_t topic_count;
} kmirror_command;

// Does what the host itself wants, with every right. If this returns KMIRROR_OK, `done` is called
// once, on the engine's thread, and must not block. Its message has a line for each warning and for
// each topic that failed; the others have gone ahead. KMIRROR_OK there means that the wish is
// stored: set_writable tells when a stop has opened a partition, and admin/kmirror_admin.h has the
// rest. To create a mirror that exists is KMIRROR_CONFLICT.
kmirror_code kmirror_engine_command(kmirror_engine* engine, const kmirror_command* command,
                                    void (*done)(void* context, kmirror_code code,
                                                 kmirror_slice message),
                                    void* context);

// The sender of one admin request. Both functions run on the engine's thread, and must not block.
typedef struct kmirror_admin_caller {
  size_t size;
  void* context;
  // Whether the sender may do this. The numbers are those of Kafka's ACLs; a mirror is
  // KMIRROR_RESOURCE_CLUSTER_MIRROR.
  bool (*allows)(void* context, int8_t operation, int8_t resource_type, kmirror_slice name);
  // Called once, and last. The response holds any error of the request. There is none, and the code
  // is KMIRROR_OUTCOME_UNKNOWN, if the engine was destroyed first.
  void (*answer)(void* context, kmirror_code code, kmirror_slice response);
} kmirror_admin_caller;

// Serves kafka-cluster-mirrors, other engines and other clusters. The request and its response are
// the content of DescribeCluster's tagged field KMIRROR_ADMIN_TAG, without its tag and size. The
// caller is answered only if this returns KMIRROR_OK. For a failback, the host must also serve a
// consumer's requests, OffsetsForLeaderEpoch among them.
kmirror_code kmirror_engine_handle_admin(kmirror_engine* engine, kmirror_slice request,
                                         const kmirror_admin_caller* caller);

// One value of a series of docs/metrics.md.
typedef struct kmirror_metric {
  // As Prometheus spells them. The values of the labels are not escaped.
  kmirror_slice name;
  const kmirror_setting* labels;
  size_t label_count;
  // The whole ObjectName of its bean.
  kmirror_slice jmx_name;
  kmirror_slice help;
  // Otherwise it is a gauge.
  bool counter;
  double value;
} kmirror_metric;

// If this returns KMIRROR_OK, it calls `done` once, as it would kmirror_admin_caller's `answer`.
kmirror_code kmirror_engine_collect_metrics(kmirror_engine* engine,
                                            void (*done)(void* context, kmirror_code code,
                                                         const kmirror_metric* metrics,
                                                         size_t count),
                                            void* context);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // KMIRROR_CAPI_KMIRROR_H_
