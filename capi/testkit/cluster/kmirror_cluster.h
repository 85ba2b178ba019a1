// Kafka clusters inside a test's own process, for real clients to connect to. The test mirrors one
// into another, and scripts the faults. docs/loopback.md says what clients can do on them.
//
// kmirror.h has the rules for errors, memory and versions. Every function blocks until its work is
// done, and is safe from any thread. Any of them may give:
//
//   KMIRROR_INVALID          A bad argument or setting.
//   KMIRROR_NOT_FOUND        There is no such topic, partition or mirror.
//   KMIRROR_RETRIABLE        A cluster that it needs has crashed, or cannot be reached.
//   KMIRROR_OUTCOME_UNKNOWN  A wait ran out of time. kmirror_last_error() says what held it up.
#ifndef KMIRROR_CAPI_TESTKIT_CLUSTER_KMIRROR_CLUSTER_H_
#define KMIRROR_CAPI_TESTKIT_CLUSTER_KMIRROR_CLUSTER_H_

#include <stddef.h>
#include <stdint.h>

#include "kmirror/capi/kmirror.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)

// ---- A cluster

// One broker, with its data in memory. It listens on 127.0.0.1, on a port that the kernel picks.
typedef struct kmirror_cluster kmirror_cluster;

// Every member but `size` is optional.
typedef struct kmirror_cluster_options {
  size_t size;
  // Its cluster id: at most 100 characters of [A-Za-z0-9._-]. By default "cluster-1", and so on.
  kmirror_slice name;
  // The broker's, such as num.partitions. One that would have no effect is refused.
  const kmirror_setting* settings;
  size_t setting_count;
  // How long a call on this cluster may wait. 0 means 30 s.
  int64_t timeout_ms;
} kmirror_cluster_options;

// Clients can connect once this returns. `options` may be null.
kmirror_code kmirror_cluster_start(const kmirror_cluster_options* options,
                                   kmirror_cluster** cluster);

// Ends its threads, and frees its port and its data. No other call may be using it. Null is
// ignored.
void kmirror_cluster_destroy(kmirror_cluster* cluster);

// Its name, and an address such as "127.0.0.1:40123". Both last until it is destroyed, through any
// crash. Empty for null.
const char* kmirror_cluster_name(const kmirror_cluster* cluster);
const char* kmirror_cluster_bootstrap_servers(const kmirror_cluster* cluster);

// With 1 to 10,000 partitions. KMIRROR_CONFLICT if it exists.
kmirror_code kmirror_cluster_create_topic(kmirror_cluster* cluster, kmirror_slice topic,
                                          int32_t partitions);

// The offset that the partition's next record gets.
kmirror_code kmirror_cluster_end_offset(kmirror_cluster* cluster, kmirror_partition partition,
                                        int64_t* offset);
// What the group has committed, or -1.
kmirror_code kmirror_cluster_group_offset(kmirror_cluster* cluster, kmirror_slice group,
                                          kmirror_partition partition, int64_t* offset);

// ---- Its faults

// Drops every connection, and refuses new ones. It keeps its port and its data. Safe to repeat.
kmirror_code kmirror_cluster_crash(kmirror_cluster* cluster);
// Serves again at the same address, with every leader epoch one higher. It crashes first if it is
// up.
kmirror_code kmirror_cluster_restart(kmirror_cluster* cluster);

// Raises the partition's leader epoch by one.
kmirror_code kmirror_cluster_elect(kmirror_cluster* cluster, kmirror_partition partition);
// The same, and in the same instant the partition loses its records from `offset` on. Batches are
// lost whole, so the log may end below `offset`. `end`, which may be null, gets its new end.
kmirror_code kmirror_cluster_elect_uncleanly(kmirror_cluster* cluster, kmirror_partition partition,
                                             int64_t offset, int64_t* end);

// ---- A mirror
//
// Two clusters stand for the mirror "<source>-to-<destination>" on the destination. For the other
// actions on it, point kafka-cluster-mirrors or kmirror_admin.h at the destination.

// Creates the mirror, or changes the settings that are given. Then starts the topics that match the
// pattern, or all if it is empty, of which there must be one, and waits until they are aligned with
// the source. The settings are those of docs/settings.md, without bootstrap.servers. A failback is
// a start the other way.
kmirror_code kmirror_cluster_start_mirror(kmirror_cluster* destination, kmirror_cluster* source,
                                          kmirror_slice topics, const kmirror_setting* settings,
                                          size_t setting_count);

// A failover: stops the mirror, and waits until clients can write. It does not need the source.
kmirror_code kmirror_cluster_stop_mirror(kmirror_cluster* destination, kmirror_cluster* source);
// A planned cut-over: the same, once the source stands still and nothing would be left behind.
kmirror_code kmirror_cluster_drain_mirror(kmirror_cluster* destination, kmirror_cluster* source);

// Waits until the destination has the topics, records, group offsets, settings and ACLs that the
// source had when this was called. KMIRROR_FAILED, at once, if a partition has failed for good, and
// KMIRROR_CONFLICT if the mirror is stopped.
kmirror_code kmirror_cluster_await_caught_up(kmirror_cluster* destination, kmirror_cluster* source);
// Waits until the partition is in a state that --describe shows, such as "FAILED".
kmirror_code kmirror_cluster_await_state(kmirror_cluster* destination, kmirror_cluster* source,
                                         kmirror_partition partition, kmirror_slice state);

// ---- Its faults, which clients do not notice. They last through crashes of either cluster.

// Nothing that is written from now on reaches the destination, so its lag grows.
kmirror_code kmirror_cluster_disconnect_mirror(kmirror_cluster* destination,
                                               kmirror_cluster* source);
kmirror_code kmirror_cluster_connect_mirror(kmirror_cluster* destination, kmirror_cluster* source);
// Each response of the source takes so much longer, from 0 to 60,000 ms.
kmirror_code kmirror_cluster_delay_mirror(kmirror_cluster* destination, kmirror_cluster* source,
                                          int64_t delay_ms);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // KMIRROR_CAPI_TESTKIT_CLUSTER_KMIRROR_CLUSTER_H_
