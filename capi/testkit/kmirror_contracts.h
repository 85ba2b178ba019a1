// kmirror's contract suites and its simulator, for a host that uses the C API. Link
// libkmirror_testkit.so and the libkmirror.so of the same release, in either order.
// docs/contracts.md explains their use, and kmirror.h has the rules for errors, memory and tokens.
//
// A check starts a new cluster of your brokers through a kmirror_harness. Each broker gets a
// stand-in where it would create an engine. The check then calls the functions of the brokers'
// kmirror_host as an engine would, and makes its own topics and catalog through them.
#ifndef KMIRROR_CAPI_TESTKIT_KMIRROR_CONTRACTS_H_
#define KMIRROR_CAPI_TESTKIT_KMIRROR_CONTRACTS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kmirror/capi/kmirror.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)

// ---- Stand-ins

// One run of a check or a story. It lasts until kmirror_harness.stop has ended.
typedef struct kmirror_check kmirror_check;

// What a broker has in place of an engine. Each function below replaces the kmirror_engine_...()
// of the same name, and is as safe from any thread. Leave out the engine's other functions.
typedef struct kmirror_stand_in kmirror_stand_in;

// Refuses a host that kmirror_engine_create() would, and a broker id that is running already.
kmirror_code kmirror_stand_in_create(kmirror_check* check, const kmirror_host* host,
                                     kmirror_stand_in** stand_in);
// The broker has stopped or crashed. This may come after the check has ended. Null is ignored.
void kmirror_stand_in_destroy(kmirror_stand_in* stand_in);
kmirror_code kmirror_stand_in_on_catalog(kmirror_stand_in* stand_in,
                                         const kmirror_catalog* catalog);
kmirror_code kmirror_stand_in_on_leadership(kmirror_stand_in* stand_in,
                                            const kmirror_leadership* leadership);
kmirror_code kmirror_stand_in_on_leadership_lost(kmirror_stand_in* stand_in,
                                                 kmirror_partition partition);

// ---- The harness

enum {
  // It has share groups. Without this, the suite checks that it ignores them.
  KMIRROR_HARNESS_SHARE_GROUPS = 1 << 0,
  // As with Kafka's `allow.everyone.if.no.acl.found`.
  KMIRROR_HARNESS_OPEN_WITHOUT_ACLS = 1 << 1,
  // It takes values that Kafka refuses, such as a topic's `max.message.bytes=many`, or a group's
  // `consumer.session.timeout.ms=soon`.
  KMIRROR_HARNESS_TAKES_ANY_TOPIC_SETTING = 1 << 2,
  KMIRROR_HARNESS_TAKES_ANY_GROUP_SETTING = 1 << 3,
};

// The offsets of the records, in order.
kmirror_code kmirror_complete_consumed(kmirror_token token, const int64_t* offsets, size_t count);

// Does what kmirror_host cannot. Its functions, and those of the hosts, are called on the thread
// that runs the check. Unlike a host's, these may block. Each ends its token once it has taken
// effect: with kmirror_complete, unless it names another function, or with kmirror_fail, which
// fails the check.
//
// What the host lacks is read from kmirror_host: its bits, and the functions that are null.
typedef struct kmirror_harness {
  size_t size;
  void* context;

  // Is told of each failure of the check, as it happens: where, what was expected, and what came.
  void (*report)(void* context, kmirror_slice failure);

  // Starts a new cluster with no topics, groups or mirrors, in which a new topic gets a replica on
  // each broker. Every broker has created its stand-in when this ends.
  void (*start)(void* context, kmirror_check* check, kmirror_token token);
  // Ends that cluster. It is called last, even if the start failed.
  void (*stop)(void* context, kmirror_token token);

  // That broker leads the partition, in a higher epoch, and tells its stand-in. It is the leader
  // already, or a follower that has the whole log.
  void (*elect)(void* context, const kmirror_partition* partition, int32_t broker_id,
                kmirror_token token);
  // Every broker loses whatever the host does not promise to keep, and starts again. It destroys
  // its stand-in, creates another, and gives that the catalog, and leaderships in higher epochs.
  void (*crash)(void* context, kmirror_token token);
  // Sends one batch to the leader, as a producer with acks=all would, once. It ends when that is
  // acknowledged, even as a duplicate. A refusal does not fail the check: it is KMIRROR_RETRIABLE
  // if a Kafka client would retry that error, and otherwise KMIRROR_FAILED. With
  // KMIRROR_GUARDS_WRITES this must not block, since the answer may wait for set_ack_limit.
  void (*produce)(void* context, const kmirror_partition* partition, kmirror_slice batch,
                  kmirror_token token);

  // The rest is null or zero unless its comment applies.

  // With more than one broker. One that sleeps fetches nothing, and so leaves the in-sync replicas.
  void (*set_asleep)(void* context, int32_t broker_id, bool asleep, kmirror_token token);
  // With KMIRROR_LACKS_PID_RESET or KMIRROR_LACKS_TRANSACTIONS. Does what InitProducerId does for a
  // new producer. kmirror_complete_producers, with its id.
  void (*new_producer_id)(void* context, kmirror_token token);
  // With KMIRROR_HOLDS_CLEANUP, if there is retention or a cleaner. Every replica runs both now, as
  // for a topic with `cleanup.policy=compact,delete` and a `retention.ms` of a day. The suite's
  // batches are older than that. No cleaner is to run by itself.
  void (*clean)(void* context, const kmirror_partition* partition, kmirror_token token);

  // If what consumers see is to be checked too. Reads all that a `read_committed` consumer gets of
  // the partition now, from its start on. kmirror_complete_consumed.
  void (*consume)(void* context, const kmirror_partition* partition, kmirror_token token);

  // These three are for a host that commits group offsets, and do what a consumer would.
  // kmirror_complete_stored_offsets, with the one that OffsetFetch gives, or none.
  void (*fetch_offset)(void* context, kmirror_slice group, const kmirror_partition* partition,
                       kmirror_token token);
  // For a group that has no members, with no epoch and no metadata.
  void (*commit_offset)(void* context, kmirror_slice group, const kmirror_partition* partition,
                        int64_t offset, kmirror_token token);
  // The group's only member joins, subscribed to the topic, or leaves. It commits nothing.
  void (*set_member)(void* context, kmirror_slice group, kmirror_slice topic, bool present,
                     kmirror_token token);
  // If offsets expire, and a test can move the host's clock. Lets more than half of their retention
  // pass, but not all of it.
  void (*age_offsets)(void* context, kmirror_token token);
  // If describe_resources lists transactional ids. A producer begins to use this one.
  void (*init_transactions)(void* context, kmirror_slice transactional_id, kmirror_token token);

  // If the test drives the host's event loop or clock. Lets about that much time pass, and then
  // returns. Without it, the check sleeps while it waits.
  void (*run)(void* context, int64_t microseconds);
  // How long a call or a condition may take before the check fails. 0 is a minute.
  int64_t patience_ms;
  // KMIRROR_HARNESS_... bits.
  uint64_t flags;

  // With KMIRROR_TIERS_LOGS. Turns tiered storage on for the topic, unless it is. The leader then
  // closes its active segment, uploads what it may, and deletes its own copy of that.
  void (*upload)(void* context, const kmirror_partition* partition, kmirror_token token);
} kmirror_harness;

// ---- Running

// Gives the number of checks, and the first `capacity` names, which last for ever and are followed
// by a zero byte. Each is SUITE/CHECK, where SUITE is LogStore, MetadataLog or SyncTarget. Every
// check applies to every host: where it lacks something, the check is that it refuses that.
size_t kmirror_contract_checks(kmirror_slice* names, size_t capacity);

// Runs one check to its end. KMIRROR_OK if the host passed. KMIRROR_FAILED if it did not, after at
// least one report. KMIRROR_NOT_FOUND for an unknown name, and KMIRROR_INVALID for a harness that
// lacks one of its first six functions. Several threads may each run a check, on its own cluster.
kmirror_code kmirror_contract_run(kmirror_slice name, const kmirror_harness* harness);

// Tells the simulator's random story of that seed, and does to the host's log all that happened to
// one broker's, checking each step. It starts a new cluster for each partition of the story. The
// results are those of kmirror_contract_run(), and a report has the seed and the last steps.
kmirror_code kmirror_simulate(uint64_t seed, const kmirror_harness* harness);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // KMIRROR_CAPI_TESTKIT_KMIRROR_CONTRACTS_H_
