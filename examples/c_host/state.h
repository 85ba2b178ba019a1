// All that the broker stores.
#ifndef KMIRROR_EXAMPLES_C_HOST_STATE_H_
#define KMIRROR_EXAMPLES_C_HOST_STATE_H_

#include "c_host.h"
#include "log.h"

typedef struct {
  buffer key;
  buffer value;
} catalog_entry;

typedef struct {
  buffer mirror;
  // Its name points into `mirror`.
  kmirror_record_key key;
  kmirror_record_version version;
  buffer value;
} stored_record;

typedef struct {
  buffer name;
  kmirror_topic_id id;
  int32_t partition_count;
} local_topic;

typedef struct {
  // Its name points into a local_topic, and no topic is ever deleted.
  kmirror_leadership leadership;
  partition_log log;
  // The epoch in which the gate was opened, so that the next leadership finds it closed.
  int32_t writable_in;
} led_partition;

typedef struct {
  kmirror_preserved_tail description;
  buffer batches;
  int64_t* kept;
  size_t kept_count;
} kept_tail;

struct c_host {
  kmirror_engine* engine;
  c_host_listener listener;

  // What the entries say.
  kmirror_catalog* catalog;
  catalog_entry* entries;
  size_t entry_count;
  stored_record* records;
  size_t record_count;
  local_topic* topics;
  size_t topic_count;

  led_partition* partitions;
  size_t partition_count;
  kept_tail* tails;
  size_t tail_count;
  int64_t next_tail_id;
};

// Null if there is none.
led_partition* find_partition(c_host* host, kmirror_partition id);

// The fence. Unless that leadership is the present one, it fails the token and gives null.
led_partition* fence(c_host* host, const kmirror_leadership* leadership, kmirror_token token);

#endif  // KMIRROR_EXAMPLES_C_HOST_STATE_H_
