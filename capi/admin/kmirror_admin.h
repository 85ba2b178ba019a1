// kmirror's C API for operating mirrors: the status of the partitions that an engine leads, and the
// actions of kafka-cluster-mirrors as calls. docs/c-admin.md explains its use. The rules at the top
// of kmirror.h, on errors, memory and versions, hold here too.
#ifndef KMIRROR_CAPI_ADMIN_KMIRROR_ADMIN_H_
#define KMIRROR_CAPI_ADMIN_KMIRROR_ADMIN_H_

#include "kmirror/capi/kmirror.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)

// ---- A partition's status

enum {
  KMIRROR_STATUS_WRITABLE = 1 << 0,  // Clients may write.
  // It may lack records, or hold some that the source has deleted. The mirror clears this itself.
  KMIRROR_STATUS_SUSPECT = 1 << 1,
  // It is FAILED, and does not try again before KMIRROR_ACTION_RECOVER.
  KMIRROR_STATUS_NEEDS_RECOVERY = 1 << 2,
  // The source acknowledges a write only once it is committed here.
  KMIRROR_STATUS_SYNCHRONOUS = 1 << 3,
};

// The library fills this in, so read no member that `size` does not reach. An unknown number is -1.
typedef struct kmirror_partition_status {
  size_t size;
  kmirror_slice mirror;
  kmirror_partition partition;
  kmirror_state state;
  int32_t leader_epoch;
  // KMIRROR_STATUS_... bits.
  uint64_t flags;
  // The two high watermarks. The source's is that of the last good fetch.
  int64_t source_offset;
  int64_t destination_offset;
  // In offsets. It is known only while fetches succeed, so a 0 is never stale.
  int64_t lag;
  // At most how long the oldest record that is missing has waited.
  int64_t lag_ms;
  int64_t last_fetch_age_ms;
  // Since this engine began to lead the partition.
  int64_t copied_bytes;
  // Once it is STOPPED: how many offsets only the old source has.
  int64_t stray_offsets;
  // What holds it up, such as the source or a replica. Empty if nothing does.
  kmirror_slice waiting_for;
  // Why it is FAILED. Empty in any other state.
  kmirror_slice error;
} kmirror_partition_status;

// Gives the status of that partition, or with null of every mirror partition that this engine
// leads. Either takes time in proportion to the number that it leads. It does not block, and is
// safe from any thread, the engine's too.
//
// If this returns KMIRROR_OK, `done` is called once, on the engine's thread, and must not block.
// Its code is KMIRROR_NOT_FOUND if the partition is in no mirror or is not led here, and
// KMIRROR_OUTCOME_UNKNOWN if the engine was destroyed first. With either, `count` is 0.
kmirror_code kmirror_engine_status(kmirror_engine* engine, const kmirror_partition* partition,
                                   void (*done)(void* context, kmirror_code code,
                                                const kmirror_partition_status* const* statuses,
                                                size_t count),
                                   void* context);

// ---- The operator's actions

// The way to one cluster: a mirror's destination, which holds the copy. Any number of threads may
// run actions on it at once.
typedef struct kmirror_admin kmirror_admin;

// For the cluster of the host's own engine, with every right and without a socket. It may outlive
// the engine: an action that is running then, or that begins later, is KMIRROR_OUTCOME_UNKNOWN.
kmirror_code kmirror_admin_for_engine(kmirror_engine* engine, kmirror_admin** admin);

// For any cluster. The settings are bootstrap.servers and the TLS and SASL settings of
// docs/source-security.md, and may name any local file. This checks them; each action connects
// anew.
kmirror_code kmirror_admin_for_cluster(const kmirror_setting* settings, size_t count,
                                       kmirror_admin** admin);

// No action may be running on it. Null is ignored.
void kmirror_admin_destroy(kmirror_admin* admin);

// These continue kmirror.h's kmirror_action. kmirror_engine_command() takes none of them.
enum {
  KMIRROR_ACTION_LIST = 9,
  KMIRROR_ACTION_DESCRIBE = 10,
  KMIRROR_ACTION_VERIFY = 11,
  KMIRROR_ACTION_SALVAGE = 12,
  KMIRROR_ACTION_SWITCHOVER = 13,
  KMIRROR_ACTION_SYNCHRONOUS_ON = 14,
  KMIRROR_ACTION_SYNCHRONOUS_OFF = 15,
};

// Each is the tool's flag of that name, and goes only with the actions beside it.
enum {
  KMIRROR_ADMIN_DRY_RUN = 1 << 0,    // START, STOP, SWITCHOVER: change nothing.
  KMIRROR_ADMIN_DRAIN = 1 << 1,      // STOP: first wait until everything is copied.
  KMIRROR_ADMIN_FAILED = 1 << 2,     // DESCRIBE: only the FAILED partitions.
  KMIRROR_ADMIN_PURGE = 1 << 3,      // SALVAGE: delete the backups for good, after any export.
  KMIRROR_ADMIN_SET_ASIDE = 1 << 4,  // SALVAGE: export or purge the set-aside backups too.
  KMIRROR_ADMIN_UNFENCED = 1 << 5,   // SWITCHOVER: even if nothing can close the source.
  KMIRROR_ADMIN_ABORT = 1 << 6,      // SWITCHOVER: reopen the source, unless this cluster is open.
  // SYNCHRONOUS_OFF, or with ABORT: the destination is lost, and the kmirror_admin is the source's.
  KMIRROR_ADMIN_FORCE = 1 << 7,
  KMIRROR_ADMIN_TRANSACTIONS = 1 << 8,  // SYNCHRONOUS_ON: commits and group offsets too.
};

enum { KMIRROR_ADMIN_ITEMS_MAX = 100000 };

// One run of the tool; docs/cli.md says what each action does. A member that is zero or empty is a
// flag that is not given, and a message names a member by its flag. No list may be longer than
// KMIRROR_ADMIN_ITEMS_MAX, and no time than 24 hours.
typedef struct kmirror_admin_request {
  size_t size;
  kmirror_action action;
  // KMIRROR_ADMIN_... bits.
  uint32_t flags;
  // --mirror. Only LIST, DESCRIBE, SALVAGE and what is forced can do without.
  kmirror_slice mirror;
  // --topics, a name or a pattern each. With none, an action covers the WHOLE mirror, but for
  // START and a purge, which are refused.
  const kmirror_slice* topics;
  size_t topic_count;
  // --mirror-config, of CREATE and ALTER. An ALTER with bootstrap.servers replaces all settings.
  const kmirror_setting* settings;
  size_t setting_count;
  // --timeout. By default a change may take two minutes, and a dry run, VERIFY and SALVAGE for as
  // long as the cluster answers.
  int64_t timeout_ms;
  // --quiet-period, of a drain and of SWITCHOVER. Two seconds by default.
  int64_t quiet_period_ms;

  // --reverse, of SWITCHOVER: the source's mirror of this cluster, which is to start.
  kmirror_slice reverse;
  // --source-command-config, of SWITCHOVER and SYNCHRONOUS_...: the client settings of an
  // administrator of the source. Without bootstrap.servers, the address is the mirror's.
  const kmirror_setting* source_settings;
  size_t source_setting_count;

  // --tail, of SALVAGE: backups by their names in its report.
  const kmirror_slice* tails;
  size_t tail_count;
  // --export, of SALVAGE: a new file for the records, or "-" for the listener's `record`.
  kmirror_slice export_path;

  // --from, of START: where a new copy begins. "latest", a time as in RFC 3339, such as
  // "2026-01-31T12:00:00Z", or Unix milliseconds in decimal.
  kmirror_slice from;
} kmirror_admin_request;

// Hears one action, on the thread that runs it. Any function may be null. They may block, but must
// not throw or jump out.
typedef struct kmirror_admin_listener {
  size_t size;
  void* context;
  // What the tool prints with --json. At most once, and also for an action that fails in part. An
  // export to "-" has none.
  void (*report)(void* context, kmirror_slice json);
  // One line, which holds no secret: each thing that has failed, each warning, and as INFO the
  // progress of a long action, every five seconds.
  void (*log)(void* context, kmirror_severity severity, kmirror_slice line);
  // One line of an export to "-", with its line feed. False fails the export.
  bool (*record)(void* context, kmirror_slice line);
  // Asked before each request to the cluster. True ends the action, and undoes nothing. SWITCHOVER
  // and SYNCHRONOUS_... never ask: cut short, they could leave the source refusing writes.
  bool (*cancelled)(void* context);
} kmirror_admin_listener;

// Runs an action to its end, with the tool's waits and retries: after a STOP that succeeds, every
// partition takes writes. It blocks, so it is refused on any engine's thread; nor may a host call
// it while it holds anything that its engine's calls wait for. `listener` may be null.
//
// KMIRROR_OK is the tool's exit status 0. After any other code, kmirror_last_error() has the error
// that ended the action, or else the first, and the topics that did not fail have gone ahead:
//   KMIRROR_INVALID          The request or a setting is wrong.
//   KMIRROR_NOT_FOUND        There is no such mirror or backup, or nothing to verify.
//   KMIRROR_CONFLICT         The mirror to create, or the file to export to, exists.
//   KMIRROR_UNSUPPORTED      A cluster cannot do this.
//   KMIRROR_RETRIABLE        A drain has run out of time, or a cluster has stayed out of reach.
//   KMIRROR_OUTCOME_UNKNOWN  It has timed out, was cancelled or has lost its engine, and may have
//                            taken effect or still do so.
//   KMIRROR_FAILED           Anything else, such as a topic that is refused, a copy that differs,
//                            or, without a timeout_ms, an address at which nothing answers.
kmirror_code kmirror_admin_run(const kmirror_admin* admin, const kmirror_admin_request* request,
                               const kmirror_admin_listener* listener);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // KMIRROR_CAPI_ADMIN_KMIRROR_ADMIN_H_
