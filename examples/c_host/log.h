// One partition's log. Your broker has this already. What it may lack are the epochs and the
// producers, which kmirror_parts.h keeps here.
#ifndef KMIRROR_EXAMPLES_C_HOST_LOG_H_
#define KMIRROR_EXAMPLES_C_HOST_LOG_H_

#include "buffers.h"
#include "kmirror/capi/parts/kmirror_parts.h"

typedef struct {
  int64_t start;
  int64_t end;
  buffer batches;
  kmirror_epochs* epochs;
  kmirror_tracker* producers;
} partition_log;

// An empty one, which starts at `offset`.
partition_log log_create(int64_t offset);
void log_destroy(partition_log* log);

void log_append(partition_log* log, kmirror_slice batches);
void log_cut(partition_log* log, int64_t end);
void log_trim(partition_log* log, int64_t start);

// The batches that hold any offset from `begin` up to `end`: as many as fit in `max_bytes`, but at
// least one. They last until the log changes.
kmirror_slice log_read(const partition_log* log, int64_t begin, int64_t end, size_t max_bytes);

#endif  // KMIRROR_EXAMPLES_C_HOST_LOG_H_
