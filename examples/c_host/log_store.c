// What mirroring adds to the logs: fences, the write gate and preserved tails. Every call ends its
// token at once. With no followers, what is appended is committed.
#include <time.h>

#include "state.h"

// The same as fence(), if the log also ends where the engine believes.
static led_partition* fence_at(c_host* host, const kmirror_leadership* leadership,
                               int64_t expected_end, kmirror_token token) {
  led_partition* partition = fence(host, leadership, token);
  if (partition == NULL || partition->log.end == expected_end) return partition;
  kmirror_fail(token, KMIRROR_CONFLICT, kmirror_text("the log ends elsewhere"));
  return NULL;
}

static void describe(void* host, const kmirror_leadership* leadership, kmirror_token token) {
  led_partition* partition = fence(host, leadership, token);
  if (partition == NULL) return;
  const partition_log* log = &partition->log;
  kmirror_log_description description = {
      .size = sizeof(description), .start = log->start, .end = log->end, .committed_end = log->end};
  must(kmirror_epochs_entries(log->epochs, &description.epochs, &description.epoch_count));
  kmirror_complete_description(token, &description);
}

static void read_batches(void* host, const kmirror_leadership* leadership, int64_t offset,
                         size_t max_bytes, kmirror_token token) {
  const led_partition* partition = fence(host, leadership, token);
  if (partition == NULL) return;
  kmirror_complete_bytes(token, log_read(&partition->log, offset, partition->log.end, max_bytes));
}

static void append(void* host, const kmirror_leadership* leadership, int64_t expected_end,
                   kmirror_slice batches, kmirror_token token) {
  led_partition* partition = fence_at(host, leadership, expected_end, token);
  if (partition == NULL) return;
  log_append(&partition->log, batches);
  kmirror_complete_append(token, partition->log.end, partition->log.end);
}

static void restart(void* host, const kmirror_leadership* leadership, int64_t expected_end,
                    int64_t offset, kmirror_token token) {
  led_partition* partition = fence_at(host, leadership, expected_end, token);
  if (partition == NULL) return;
  log_destroy(&partition->log);
  partition->log = log_create(offset);
  kmirror_complete(token);
}

static void trim(void* host, const kmirror_leadership* leadership, int64_t offset,
                 kmirror_token token) {
  led_partition* partition = fence(host, leadership, token);
  if (partition == NULL) return;
  log_trim(&partition->log, offset);
  kmirror_complete_offset(token, partition->log.start);
}

static void await_replicas(void* host, const kmirror_leadership* leadership, bool all_assigned,
                           int64_t timeout_ms, kmirror_token token) {
  (void)all_assigned, (void)timeout_ms;
  if (fence(host, leadership, token) != NULL) kmirror_complete_brokers(token, NULL, 0);
}

static void list_open_transactions(void* host, const kmirror_leadership* leadership,
                                   kmirror_token token) {
  led_partition* partition = fence(host, leadership, token);
  if (partition == NULL) return;
  const kmirror_open_transaction* open = NULL;
  size_t count = 0;
  must(kmirror_tracker_open_transactions(partition->log.producers, &open, &count));
  kmirror_complete_transactions(token, open, count);
}

static void set_writable(void* host, const kmirror_leadership* leadership, bool writable,
                         kmirror_token token) {
  led_partition* partition = fence(host, leadership, token);
  if (partition == NULL) return;
  partition->writable_in = writable ? leadership->epoch : -1;
  kmirror_complete(token);
}

static void allow_compaction(void* host, const kmirror_leadership* leadership, int64_t end,
                             kmirror_token token) {
  (void)end;
  if (fence(host, leadership, token) != NULL) kmirror_complete(token);
}

static void hold_cleanup(void* host, const kmirror_leadership* leadership, kmirror_token token) {
  const led_partition* partition = fence(host, leadership, token);
  if (partition != NULL) kmirror_complete_cleanup(token, partition->log.start, 0, NULL, 0);
}

// ---- Cuts and preserved tails

static void add_tail(c_host* host, const led_partition* partition, kmirror_offset_range offsets,
                     int64_t cut, kmirror_producers kept) {
  const buffer batches = copy_of(log_read(&partition->log, offsets.begin, offsets.end, SIZE_MAX));
  int64_t* ids = resize(NULL, kept.count * sizeof(int64_t));
  for (size_t i = 0; i < kept.count; ++i) ids[i] = kept.ids[i];
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  const kmirror_preserved_tail description = {
      .partition = partition->leadership.partition,
      .id = host->next_tail_id++,
      .topic_id = partition->leadership.topic_id,
      .begin = offsets.begin,
      .end = offsets.end,
      .cut = cut,
      .bytes = batches.size,
      .time_ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000,
      .location = kmirror_text("memory")};
  *PUSH(host->tails, host->tail_count) = (kept_tail){description, batches, ids, kept.count};
}

static void cut_keeping(void* host, const kmirror_leadership* leadership, int64_t expected_end,
                        int64_t offset, int64_t preserve_from, kmirror_producers kept,
                        kmirror_token token) {
  led_partition* partition = fence_at(host, leadership, expected_end, token);
  if (partition == NULL) return;
  if (preserve_from >= 0) {
    add_tail(host, partition, (kmirror_offset_range){preserve_from, expected_end}, offset, kept);
  }
  log_cut(&partition->log, offset);
  kmirror_complete(token);
}

static void preserve(void* host, const kmirror_leadership* leadership, int64_t begin, int64_t end,
                     kmirror_token token) {
  const led_partition* partition = fence(host, leadership, token);
  if (partition == NULL) return;
  add_tail(host, partition, (kmirror_offset_range){begin, end}, end, (kmirror_producers){0});
  kmirror_complete(token);
}

static void list_preserved_tails(void* context, kmirror_token token) {
  const c_host* host = context;
  kmirror_preserved_tail* tails = resize(NULL, host->tail_count * sizeof(*tails));
  kmirror_producers* kept = resize(NULL, host->tail_count * sizeof(*kept));
  for (size_t i = 0; i < host->tail_count; ++i) {
    tails[i] = host->tails[i].description;
    kept[i] = (kmirror_producers){host->tails[i].kept, host->tails[i].kept_count};
  }
  kmirror_complete_tails_keeping(token, tails, kept, host->tail_count);
  free(tails);
  free(kept);
}

// If there is none, it fails the token and gives null.
static kept_tail* find_tail(c_host* host, const kmirror_partition* partition, int64_t id,
                            kmirror_token token) {
  for (size_t i = 0; i < host->tail_count; ++i) {
    const kmirror_preserved_tail* tail = &host->tails[i].description;
    if (tail->id == id && tail->partition.index == partition->index &&
        equal(tail->partition.topic, partition->topic)) {
      return &host->tails[i];
    }
  }
  kmirror_fail(token, KMIRROR_NOT_FOUND, kmirror_text("this broker has no such backup"));
  return NULL;
}

static void read_preserved_tail(void* host, const kmirror_partition* partition, int64_t id,
                                uint64_t position, size_t max_bytes, kmirror_token token) {
  const kept_tail* tail = find_tail(host, partition, id, token);
  if (tail == NULL) return;
  if (position > tail->batches.size) position = tail->batches.size;
  const size_t rest = tail->batches.size - position;
  kmirror_complete_bytes(
      token, (kmirror_slice){tail->batches.data + position, rest < max_bytes ? rest : max_bytes});
}

static void purge_preserved_tail(void* context, const kmirror_partition* partition, int64_t id,
                                 kmirror_token token) {
  c_host* host = context;
  kept_tail* tail = find_tail(host, partition, id, token);
  if (tail == NULL) return;
  free(tail->batches.data);
  free(tail->kept);
  *tail = host->tails[--host->tail_count];
  kmirror_complete(token);
}

kmirror_log_store c_host_log_store(c_host* host) {
  return (kmirror_log_store){.size = sizeof(kmirror_log_store),
                             .context = host,
                             .describe = describe,
                             .read = read_batches,
                             .append = append,
                             .restart = restart,
                             .trim = trim,
                             .await_replicas = await_replicas,
                             .list_open_transactions = list_open_transactions,
                             .set_writable = set_writable,
                             .list_preserved_tails = list_preserved_tails,
                             .read_preserved_tail = read_preserved_tail,
                             .purge_preserved_tail = purge_preserved_tail,
                             .allow_compaction = allow_compaction,
                             .hold_cleanup = hold_cleanup,
                             .preserve = preserve,
                             .cut_keeping = cut_keeping};
}
