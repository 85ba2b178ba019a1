#include "log.h"

static kmirror_batch batch_at(const partition_log* log, size_t position) {
  const kmirror_slice rest = {log->batches.data + position, log->batches.size - position};
  kmirror_batch batch;
  must(kmirror_batch_parse(rest, &batch));
  return batch;
}

// Where the first batch that reaches `offset` begins. Your broker has an index for this.
static size_t position_of(const partition_log* log, int64_t offset) {
  size_t position = 0;
  while (position < log->batches.size) {
    const kmirror_batch batch = batch_at(log, position);
    if (batch.last_offset >= offset) break;
    position += batch.bytes;
  }
  return position;
}

// Takes in the batches from `position` on.
static void follow(partition_log* log, size_t position) {
  while (position < log->batches.size) {
    const kmirror_batch batch = batch_at(log, position);
    must(kmirror_epochs_observe(log->epochs, batch.leader_epoch, batch.base_offset));
    // A broker that serves read-committed consumers takes its aborted index from the last argument.
    must(kmirror_tracker_apply(log->producers, &batch, NULL));
    log->end = batch.last_offset + 1;
    position += batch.bytes;
  }
}

partition_log log_create(int64_t offset) {
  partition_log log = {.start = offset, .end = offset, .batches = copy_of(kmirror_text(""))};
  must(kmirror_epochs_create(&log.epochs));
  must(kmirror_tracker_create(NULL, 0, &log.producers));
  return log;
}

void log_destroy(partition_log* log) {
  free(log->batches.data);
  kmirror_epochs_destroy(log->epochs);
  kmirror_tracker_destroy(log->producers);
}

void log_append(partition_log* log, kmirror_slice batches) {
  const size_t position = log->batches.size;
  add(&log->batches, batches);
  follow(log, position);
}

void log_cut(partition_log* log, int64_t end) {
  log->batches.size = position_of(log, end);
  must(kmirror_epochs_cut(log->epochs, end));
  // Producer state cannot go back, so it is built again.
  kmirror_tracker_destroy(log->producers);
  must(kmirror_tracker_create(NULL, 0, &log->producers));
  follow(log, 0);
  log->end = end;
}

void log_trim(partition_log* log, int64_t start) {
  if (start > log->end) start = log->end;
  if (start > log->start) log->start = start;
  const size_t dropped = position_of(log, log->start);
  log->batches.size -= dropped;
  memmove(log->batches.data, log->batches.data + dropped, log->batches.size);
  must(kmirror_epochs_trim(log->epochs, log->start));
}

kmirror_slice log_read(const partition_log* log, int64_t begin, int64_t end, size_t max_bytes) {
  const size_t first = position_of(log, begin);
  size_t size = 0;
  for (int64_t next = begin; next < end && first + size < log->batches.size;) {
    const kmirror_batch batch = batch_at(log, first + size);
    // A compressed v0 or v1 message does not say where its records begin.
    const bool hides_base = batch.magic < 2 && (batch.attributes & KMIRROR_BATCH_COMPRESSION) != 0;
    if (batch.base_offset >= end && !hides_base) break;
    if (size > 0 && size + batch.bytes > max_bytes) break;
    size += batch.bytes;
    next = batch.last_offset + 1;
  }
  return (kmirror_slice){log->batches.data + first, size};
}
