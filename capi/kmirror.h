// kmirror's C API: a mirroring engine on a thread of its own, with its own client for the source.
// docs/c-api.md explains its use. The C++ headers that are named below state each contract in full.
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
// An offset or an epoch of -1 means "none". Text is UTF-8.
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

// The kind of a failure tells the engine what to do. See mirror_lib/host.h.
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
  kmirror_topic_id topic_id;
  int32_t epoch;
} kmirror_leadership;

// ---- Tokens
//
// The engine calls the host's functions on its own thread, so they must not block, throw or jump
// out. Each is given a token, or one for each item of an array. The host ends every token once:
// with kmirror_fail(), or with the kmirror_complete...() that the function's comment names. It may
// do so at once or later, on any thread, and also after the engine is destroyed.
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

// ---- The host's logs: mirror_lib/log_store.h

typedef struct kmirror_epoch_start {
  int32_t epoch;
  int64_t start;
} kmirror_epoch_start;

enum {
  // On any replica, and none can take a client's. It is safe to leave this out.
  KMIRROR_LOG_NEVER_HELD_BATCH = 1 << 0,
  KMIRROR_LOG_TIERED = 1 << 1,  // Part of it may be in tiered storage, and cannot be cut.
};

typedef struct kmirror_log_description {
  size_t size;
  int64_t start;
  int64_t end;
  int64_t committed_end;
  // Those of the batches, oldest first.
  const kmirror_epoch_start* epochs;
  size_t epoch_count;
  // KMIRROR_LOG_... bits.
  uint64_t flags;
} kmirror_log_description;

typedef struct kmirror_open_transaction {
  int64_t producer_id;
  int16_t producer_epoch;
  int32_t coordinator_epoch;
  int64_t first_offset;
} kmirror_open_transaction;

// The batches that one cut or preserve kept. Those from `begin` up to `cut` stayed in the log too.
typedef struct kmirror_preserved_tail {
  kmirror_partition partition;
  int64_t id;
  kmirror_topic_id topic_id;
  int64_t begin;
  int64_t end;
  int64_t cut;
  uint64_t bytes;
  int64_t time_ms;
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
// The highest log start of any replica; an offset from which no record or marker has made any
// replica's cleaner remove another; and the replicas that did not answer, and so are left out.
kmirror_code kmirror_complete_cleanup(kmirror_token token, int64_t start, int64_t compacted_end,
                                      const int32_t* awaited, size_t awaited_count);

// The calls on one partition take effect in order; only await_replicas lets later ones pass it. A
// call is a conflict unless the log ends at its `expected_end`.
typedef struct kmirror_log_store {
  size_t size;
  void* context;

  // kmirror_complete_description.
  void (*describe)(void* context, const kmirror_leadership* leadership, kmirror_token token);
  // Whole batches, from the first whose last offset is at or above `offset`: at least one, if there
  // is one. kmirror_complete_bytes.
  void (*read)(void* context, const kmirror_leadership* leadership, int64_t offset,
               size_t max_bytes, kmirror_token token);
  // Stores whole batches unchanged, at the offsets that they carry. They lie in the buffer that the
  // socket filled, and last until the token ends. kmirror_complete_append.
  void (*append)(void* context, const kmirror_leadership* leadership, int64_t expected_end,
                 kmirror_slice batches, kmirror_token token);
  // Drops every batch, and makes `offset` both start and end. kmirror_complete.
  void (*restart)(void* context, const kmirror_leadership* leadership, int64_t expected_end,
                  int64_t offset, kmirror_token token);
  // Raises the log's start, at most to the committed end. kmirror_complete_offset, with the start.
  void (*trim)(void* context, const kmirror_leadership* leadership, int64_t offset,
               kmirror_token token);
  // Waits until the in-sync replicas, or all assigned ones, hold the log as it is now.
  // kmirror_complete_brokers, with those that are still awaited at the time-out.
  void (*await_replicas)(void* context, const kmirror_leadership* leadership, bool all_assigned,
                         int64_t timeout_ms, kmirror_token token);
  // kmirror_complete_transactions.
  void (*list_open_transactions)(void* context, const kmirror_leadership* leadership,
                                 kmirror_token token);
  // Opens or closes the write gate for this leadership. kmirror_complete.
  void (*set_writable)(void* context, const kmirror_leadership* leadership, bool writable,
                       kmirror_token token);

  // Drops the batches from `offset` on, once a copy of those from `preserve_from` is durable. No
  // copy is wanted if that is -1. kmirror_complete. Null with KMIRROR_LACKS_CUTS, or
  // with cut_keeping.
  void (*cut)(void* context, const kmirror_leadership* leadership, int64_t expected_end,
              int64_t offset, int64_t preserve_from, kmirror_token token);

  // These three may be null with KMIRROR_LACKS_CUTS or KMIRROR_LACKS_PRESERVED_TAILS.
  // Every tail on this broker. kmirror_complete_tails.
  void (*list_preserved_tails)(void* context, kmirror_token token);
  // At most `max_bytes` of the tail, from byte `position` on. kmirror_complete_bytes.
  void (*read_preserved_tail)(void* context, const kmirror_partition* partition, int64_t id,
                              uint64_t position, size_t max_bytes, kmirror_token token);
  // kmirror_complete.
  void (*purge_preserved_tail)(void* context, const kmirror_partition* partition, int64_t id,
                               kmirror_token token);

  // Only with KMIRROR_LACKS_PID_RESET or KMIRROR_LACKS_TRANSACTIONS. Makes sure that no new
  // producer is mistaken for one in the log. kmirror_complete.
  void (*reset_producers)(void* context, const kmirror_leadership* leadership, kmirror_token token);

  // These two are only for KMIRROR_HOLDS_CLEANUP.
  // Lets each replica compact as if its log ended at `end`, until hold_cleanup, the end of this
  // leadership or the replica's restart. It need not wait for the followers. kmirror_complete.
  void (*allow_compaction)(void* context, const kmirror_leadership* leadership, int64_t end,
                           kmirror_token token);
  // Takes that back on each assigned replica, and ends any cleanup that is under way there. It
  // waits a few seconds at most. kmirror_complete_cleanup.
  void (*hold_cleanup)(void* context, const kmirror_leadership* leadership, kmirror_token token);

  // Keeps the batches from `begin` up to `end` as a preserved tail, durably, and leaves the log as
  // it is. kmirror_complete. If it is null, only what a cut drops is preserved.
  void (*preserve)(void* context, const kmirror_leadership* leadership, int64_t begin, int64_t end,
                   kmirror_token token);

  // Called in place of cut, if it is set. The copy is to remember `kept`, the producers whose open
  // transactions a stop commits again. Without it, salvage offers their records once too often.
  void (*cut_keeping)(void* context, const kmirror_leadership* leadership, int64_t expected_end,
                      int64_t offset, int64_t preserve_from, kmirror_producers kept,
                      kmirror_token token);

  // These three are only for KMIRROR_GUARDS_WRITES.
  // Waits until each client's write that is still on its way into the log is one that
  // kmirror_catalog_guard() allows, by a catalog no older than the engine's.
  // kmirror_complete_producers, with the transactional ones that it has refused since the last
  // call.
  void (*await_guard)(void* context, const kmirror_leadership* leadership, kmirror_token token);
  // Under KMIRROR_GUARD_HOLDS_ACKS, this leadership may acknowledge a write once it ends at or
  // below `limit`, which at first is -1. With `refuses`, it refuses producers' records with an
  // error that is retried. It looks again at the writes that wait. kmirror_complete.
  void (*set_ack_limit)(void* context, const kmirror_leadership* leadership, int64_t limit,
                        bool refuses, kmirror_token token);
  // Begins to abort those producers' undecided transactions that this broker coordinates, and
  // fences the producers. kmirror_complete. If it is null, a switchover waits until they time out.
  void (*abort_transactions)(void* context, kmirror_producers producers, kmirror_token token);
} kmirror_log_store;

// ---- The host's metadata: mirror_lib/metadata_log.h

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

typedef struct kmirror_record_key {
  kmirror_slice mirror;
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
  kmirror_token token;
} kmirror_replicated_topic_write;

typedef struct kmirror_epoch_bump {
  kmirror_leadership leadership;
  int32_t at_least;
  kmirror_token token;
} kmirror_epoch_bump;

// Every write is durable, across the cluster, when it completes.
typedef struct kmirror_metadata_log {
  size_t size;
  void* context;

  // Stores the change atomically if the stored version, at first 0, is the one before it. A
  // conflict if not. Every engine then gets kmirror_engine_on_catalog(): this one before
  // kmirror_complete.
  void (*change_catalog)(void* context, const kmirror_catalog_change* change, kmirror_token token);
  // kmirror_complete_bytes, with none if no record is stored.
  void (*load_records)(void* context, const kmirror_record_query* queries, size_t count);
  // Stores each that kmirror_check_record_write() allows, atomically. kmirror_complete.
  void (*store_records)(void* context, const kmirror_record_write* writes, size_t count);
  // kmirror_complete_replicated_topic, or else kmirror_complete_topic.
  void (*describe_topics)(void* context, const kmirror_topic_query* queries, size_t count);
  // Creates each topic, or grows it to the count. A conflict if the name has another id, or the id
  // another name. kmirror_complete.
  void (*ensure_topics)(void* context, const kmirror_topic_write* writes, size_t count);

  // Keeps the leader, whose engine gets kmirror_engine_on_leadership(). kmirror_complete. Null with
  // KMIRROR_LACKS_EPOCHS.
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
kmirror_code kmirror_catalog_load(const kmirror_slice* values, size_t count,
                                  kmirror_catalog** catalog);
void kmirror_catalog_destroy(kmirror_catalog* catalog);

// For the next four, null is the empty catalog.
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

// What to do with a client's write, unless set_writable has opened the gate in this leadership.
// While it is KMIRROR_GATE_MIRRORED, refuse a client's request for more partitions too.
typedef int32_t kmirror_gate;
enum {
  KMIRROR_GATE_NONE = 0,      // An ordinary topic: take it.
  KMIRROR_GATE_MIRRORED = 1,  // Refuse it.
  KMIRROR_GATE_STOPPED = 2,   // The gate is about to open: refuse it with an error that is retried.
};

// A null catalog or a malformed name gives KMIRROR_GATE_MIRRORED, so that a mistake loses no data.
kmirror_gate kmirror_catalog_gate(const kmirror_catalog* catalog, kmirror_slice topic,
                                  kmirror_topic_id id);

// What a leader with KMIRROR_GUARDS_WRITES does with clients' writes that have passed the gate.
enum {
  // Refuse producers' records and DeleteRecords, and transaction markers, with an error that is
  // retried.
  KMIRROR_GUARD_REFUSES_RECORDS = 1 << 0,
  KMIRROR_GUARD_REFUSES_MARKERS = 1 << 1,
  // Acknowledge a write only as set_ack_limit allows, and refuse one whose answer cannot wait.
  KMIRROR_GUARD_HOLDS_ACKS = 1 << 2,
  // Refuse transactional records, with an error that is not retried.
  KMIRROR_GUARD_REFUSES_TRANSACTIONS = 1 << 3,
  // The topic has become a mirror: fail the writes that still wait, and forget set_writable.
  KMIRROR_GUARD_FAILS_ACKS = 1 << 4,
};

// KMIRROR_GUARD_... bits: none for an ordinary topic. A null catalog or a malformed name gives all,
// so that a mistake loses no data.
uint32_t kmirror_catalog_guard(const kmirror_catalog* catalog, kmirror_slice topic,
                               kmirror_topic_id id);

// What a replica's own retention and cleaner may do to a topic, by that topic's settings. Whatever
// lies below the log's start may always go.
enum {
  KMIRROR_CLEANUP_BY_TIME = 1 << 0,
  KMIRROR_CLEANUP_BY_SIZE = 1 << 1,
  KMIRROR_CLEANUP_COMPACTS_FREELY = 1 << 2,  // Otherwise only as allow_compaction permits.
};

// KMIRROR_CLEANUP_... bits: all of them for an ordinary or a stopped topic. A null catalog or a
// malformed name gives none, so that a mistake loses no data.
uint32_t kmirror_catalog_cleanup(const kmirror_catalog* catalog, kmirror_slice topic,
                                 kmirror_topic_id id);

// ---- Group offsets, configs and ACLs: mirror_lib/sync_target.h

// A later library may give other kinds. A host ignores those that it does not know.
typedef int32_t kmirror_group_kind;
enum {
  KMIRROR_GROUP_CONSUMER = 0,  // Any group that commits offsets.
  KMIRROR_GROUP_SHARE = 1,
};

typedef struct kmirror_group {
  kmirror_slice id;
  kmirror_group_kind kind;
} kmirror_group;

typedef struct kmirror_group_offset {
  kmirror_group group;
  int64_t offset;
  int32_t leader_epoch;
  kmirror_slice metadata;
} kmirror_group_offset;

typedef struct kmirror_stored_offset {
  kmirror_group_offset position;
  // Less than half of its retention is left.
  bool aging;
} kmirror_stored_offset;

// The numbers are Kafka's.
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
  // A resource that has no ACL is closed to all but super users. It is safe to leave this out.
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

kmirror_code kmirror_complete_groups(kmirror_token token, const kmirror_group* groups,
                                     size_t count);
kmirror_code kmirror_complete_settings(kmirror_token token, const kmirror_setting* settings,
                                       size_t count);
kmirror_code kmirror_complete_acls(kmirror_token token, const kmirror_acl* acls, size_t count);
kmirror_code kmirror_complete_stored_offsets(kmirror_token token,
                                             const kmirror_stored_offset* offsets, size_t count);
kmirror_code kmirror_complete_resources(kmirror_token token, const kmirror_resources* resources);

typedef struct kmirror_group_commit {
  kmirror_leadership leadership;
  const kmirror_group_offset* offsets;
  size_t offset_count;
  kmirror_token token;
} kmirror_group_commit;

// No group is in two of its lists.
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

// Any function but clamp_group_offsets may be null: the engine skips what the host lacks.
typedef struct kmirror_sync_target {
  size_t size;
  void* context;

  // Leaves alone the groups that have members. kmirror_complete_groups, with those.
  void (*commit_group_offsets)(void* context, const kmirror_group_commit* commits, size_t count);
  // kmirror_complete_groups, with those that were lowered. Null only with KMIRROR_LACKS_GROUPS,
  // in a host that takes no offsets either.
  void (*clamp_group_offsets)(void* context, const kmirror_group_clamp* clamps, size_t count);
  // kmirror_complete_settings, with those that the topic overrides.
  void (*describe_topic_configs)(void* context, const kmirror_topic_query* queries, size_t count);
  // kmirror_complete.
  void (*alter_topic_configs)(void* context, const kmirror_config_change* changes, size_t count);
  // kmirror_complete_acls.
  void (*describe_acls)(void* context, kmirror_token token);
  // kmirror_complete.
  void (*alter_acls)(void* context, const kmirror_acl* created, size_t created_count,
                     const kmirror_acl* deleted, size_t deleted_count, kmirror_token token);
  // kmirror_complete_settings, with every topic setting that the host knows, and the value that a
  // topic has unless it overrides it.
  void (*describe_topic_defaults)(void* context, kmirror_token token);

  // Unless it is null, this is called in place of commit_group_offsets. It neither stores nor
  // deletes in a group that has members. kmirror_complete_groups, with those that it left alone.
  void (*change_group_offsets)(void* context, const kmirror_group_change* changes, size_t count);
  // kmirror_complete_stored_offsets, with every group's: fail rather than leave one out. A host
  // that has this needs change_group_offsets.
  void (*list_group_offsets)(void* context, const kmirror_offsets_query* queries, size_t count);
  // Changes nothing. kmirror_complete_settings, with the key of each setting that the host would
  // refuse or ignore, and the reason as its value; and with "replication.factor" if the topic would
  // have fewer replicas.
  void (*check_topics)(void* context, const kmirror_topic_proposal* proposals, size_t count);
  // kmirror_complete_settings, with those that the group overrides. None for an unknown group.
  void (*describe_group_configs)(void* context, const kmirror_group_query* queries, size_t count);
  // Applies what it can, whether or not the group exists. An error names each setting that it
  // refuses. kmirror_complete.
  void (*alter_group_configs)(void* context, const kmirror_group_config_change* changes,
                              size_t count);
  // kmirror_complete_resources.
  void (*describe_resources)(void* context, kmirror_token token);
} kmirror_sync_target;

// ---- The engine: mirror_lib/engine.h and admin_service.h

// Where a host falls short of Apache Kafka. mirror_lib/capabilities.h says what each one costs.
enum {
  // Bit 0 is never used.
  KMIRROR_LACKS_EPOCHS = 1 << 1,
  KMIRROR_LACKS_TOPIC_IDS = 1 << 2,
  KMIRROR_LACKS_PID_RESET = 1 << 3,
  KMIRROR_LACKS_CUTS = 1 << 4,
  KMIRROR_LACKS_PRESERVED_TAILS = 1 << 5,
  KMIRROR_LACKS_TRANSACTIONS = 1 << 6,
  KMIRROR_LACKS_LEGACY_BATCHES = 1 << 7,
  KMIRROR_LACKS_EPOCHLESS_BATCHES = 1 << 8,
  KMIRROR_LACKS_OFFSET_GAPS = 1 << 9,
  KMIRROR_LACKS_GROUPS = 1 << 10,  // It stores no offsets of consumer groups.
};

// What a host does only if it says so.
enum {
  // Its retention and compaction follow kmirror_catalog_cleanup(), allow_compaction and
  // hold_cleanup. A host that has neither says so too, and answers those two calls at once.
  KMIRROR_HOLDS_CLEANUP = 1 << 0,
  // Its leaders follow kmirror_catalog_guard(), await_guard and set_ack_limit. The cluster can then
  // be closed for a switchover, and be the source of synchronous mirroring.
  KMIRROR_GUARDS_WRITES = 1 << 1,
  // Nor does a coordinator act on a record of __transaction_state or __consumer_offsets beyond the
  // ack limit, be it one that it wrote or one that it loads. Synchronous transactions need this.
  KMIRROR_GUARDS_COORDINATORS = 1 << 2,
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

typedef struct kmirror_host {
  size_t size;
  kmirror_slice cluster_id;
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
  // the rights of a broker, and allows each 30 s. kmirror_complete_answers, in any order.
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

  // KMIRROR_HOLDS_CLEANUP and KMIRROR_GUARDS_... bits.
  uint64_t abilities;
} kmirror_host;

// Its functions are safe from any thread, and from inside a call to the host. Only create and
// destroy block.
typedef struct kmirror_engine kmirror_engine;

// Starts the engine's thread. It does nothing until it is given a catalog and leaderships.
kmirror_code kmirror_engine_create(const kmirror_host* host, kmirror_engine** engine);

// Shuts down at once, and then calls the host no more. Callers that still wait for an answer get
// KMIRROR_OUTCOME_UNKNOWN, on this thread. Nothing else may use the engine from here on, but for a
// call to the host that is running. On the engine's own thread it is refused. Null is ignored.
kmirror_code kmirror_engine_destroy(kmirror_engine* engine);

// The stored catalog, at the start and whenever it has changed. Versions may be skipped, and an
// older one is ignored. A change that was stored before a leadership began must come before that.
kmirror_code kmirror_engine_on_catalog(kmirror_engine* engine, const kmirror_catalog* catalog);

// This broker now leads a partition, or leads it in a higher epoch. Report ordinary ones too.
kmirror_code kmirror_engine_on_leadership(kmirror_engine* engine,
                                          const kmirror_leadership* leadership);
kmirror_code kmirror_engine_on_leadership_lost(kmirror_engine* engine, kmirror_partition partition);

// A high watermark has moved. Not needed if appends are committed when they complete.
kmirror_code kmirror_engine_on_committed(kmirror_engine* engine, kmirror_partition partition,
                                         int64_t committed_end);

// Whether this engine syncs the mirror's topics, configs and ACLs. One in the cluster should; an
// engine without call_other_engines does so unasked. This and the share end with the mirror, so
// give both again after each catalog.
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
// stored: set_writable tells when a stop has opened a partition, and the metrics have the rest. To
// create a mirror that exists is KMIRROR_CONFLICT.
kmirror_code kmirror_engine_command(kmirror_engine* engine, const kmirror_command* command,
                                    void (*done)(void* context, kmirror_code code,
                                                 kmirror_slice message),
                                    void* context);

// The sender of one admin request. Both functions run on the engine's thread, and must not block.
typedef struct kmirror_admin_caller {
  size_t size;
  void* context;
  // Whether the sender may do this. The numbers are those of Kafka's ACLs; a mirror is resource
  // type 8.
  bool (*allows)(void* context, int8_t operation, int8_t resource_type, kmirror_slice name);
  // Called once, and last. The response holds any error of the request. There is none, and the code
  // is KMIRROR_OUTCOME_UNKNOWN, if the engine was destroyed first.
  void (*answer)(void* context, kmirror_code code, kmirror_slice response);
} kmirror_admin_caller;

// Serves kafka-cluster-mirrors, other engines and other clusters. The request and its response are
// the content of DescribeCluster's tagged field 1279. The caller is answered only if this returns
// KMIRROR_OK.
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
