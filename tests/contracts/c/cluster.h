// A host in plain C: two brokers over one store in memory, which answer every call at once. It has
// a log for partition 0 of any topic, consumer groups, and no transactions.
#ifndef KMIRROR_TESTS_CONTRACTS_C_CLUSTER_H_
#define KMIRROR_TESTS_CONTRACTS_C_CLUSTER_H_

#include "kmirror/capi/testkit/kmirror_contracts.h"

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)

enum { BROKERS = 2, ITEMS_MAX = 16, RECORDS_MAX = 256, BATCHES_MAX = 4096 };

typedef enum {
  SOUND,
  FORGETS_THE_LAST_EPOCH,
  REFUSES_A_BATCH_BELOW_AN_EMPTY_LOGS_END,
  KNOWS_ONLY_ITS_CLIENTS_PRODUCERS,
  REFUSES_FOR_GOOD_WHILE_STOPPED,
  FORGETS_ITS_CATALOG,
  CLAMPS_NOTHING,
  STARTS_NO_BROKER,
} defect;

typedef struct {
  kmirror_slice name;
  kmirror_topic_id id;
  int32_t partition_count;
  int32_t leaders[ITEMS_MAX];
  int32_t epochs[ITEMS_MAX];
} topic;

typedef struct {
  char* data;
  size_t size;
  bool from_client;
} batch;

typedef struct {
  int32_t partition;
  kmirror_group_offset at;
} stored_offset;

typedef struct cluster cluster;

typedef struct {
  cluster* cluster;
  int32_t id;
  bool asleep;
  kmirror_stand_in* stand_in;
} broker;

struct cluster {
  defect defect;
  kmirror_check* check;
  broker brokers[BROKERS];
  // All that keep() has copied.
  char** kept;
  size_t kept_count;

  int64_t catalog_version;
  kmirror_setting entries[ITEMS_MAX];
  size_t entry_count;
  kmirror_catalog* catalog;
  kmirror_record_write records[RECORDS_MAX];
  size_t record_count;
  topic topics[ITEMS_MAX];
  size_t topic_count;

  batch batches[BATCHES_MAX];
  size_t batch_count;
  int64_t start;
  int64_t end;
  // Of the last batch that a trim dropped, or -1.
  int32_t trimmed_epoch;
  // The epoch in which the gate was opened, or -1.
  int32_t open_in;
  int64_t next_producer;
  // A wait for a follower that sleeps, or 0.
  kmirror_token waiting;

  stored_offset offsets[ITEMS_MAX];
  size_t offset_count;
  kmirror_slice group_with_member;
};

// All but `report`. Its context is the cluster, whose defect the caller has set.
kmirror_harness harness_of(cluster* all);

// The rest is shared by this host's files.

// A copy that lasts until the cluster stops.
char* keep_bytes(cluster* all, kmirror_slice bytes);
kmirror_slice keep(cluster* all, kmirror_slice bytes);
bool equal(kmirror_slice a, kmirror_slice b);
// Ends the program unless the library has taken the call.
void must(kmirror_code code);
// Gives false.
bool refuse(kmirror_token token, kmirror_code code, const char* why);
topic* find_topic(cluster* all, kmirror_slice name);
// If not, this fails the token.
bool leads(const broker* self, const kmirror_leadership* leadership, kmirror_token token);

kmirror_log_store log_store_of(broker* self);
void add_log_functions(kmirror_harness* harness);
kmirror_sync_target sync_target_of(broker* self);
void add_group_functions(kmirror_harness* harness);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#endif  // KMIRROR_TESTS_CONTRACTS_C_CLUSTER_H_
