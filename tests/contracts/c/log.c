// Its one log, and its producers and consumers.
#include <stdlib.h>
#include <string.h>

#include "tests/contracts/c/cluster.h"

// Where a v2 batch has its fields.
enum { LENGTH = 8, EPOCH = 12, MAGIC = 16, ATTRIBUTES = 21, LAST_DELTA = 23, PRODUCER = 43 };
// The producer's id, epoch and sequence; and the whole header.
enum { PRODUCER_BYTES = 14, HEADER_BYTES = 61, TRANSACTIONAL_OR_CONTROL = 0x30 };

static int64_t number_at(const char* bytes, int size) {
  uint64_t number = 0;
  for (int i = 0; i < size; ++i) number = number << 8 | (uint8_t)bytes[i];
  return (int64_t)number;
}

static void set_number(char* bytes, int size, int64_t number) {
  for (int i = 0; i < size; ++i) bytes[i] = (char)((uint64_t)number >> 8 * (size - 1 - i));
}

static size_t size_of(const char* data) { return EPOCH + (size_t)number_at(data + LENGTH, 4); }
static int32_t epoch_of(const char* data) { return (int32_t)number_at(data + EPOCH, 4); }
static int64_t base_of(const char* data) { return number_at(data, 8); }
static int64_t end_of(const char* data) {
  return base_of(data) + number_at(data + LAST_DELTA, 4) + 1;
}

static cluster* cluster_of(void* context) { return ((broker*)context)->cluster; }

// If the call may not go ahead, this fails its token.
static bool may(void* context, const kmirror_leadership* leadership, int64_t expected_end,
                kmirror_token token) {
  if (!leads(context, leadership, token)) return false;
  return expected_end == cluster_of(context)->end ||
         refuse(token, KMIRROR_CONFLICT, "the log ends elsewhere");
}

static void describe(void* context, const kmirror_leadership* leadership, kmirror_token token) {
  if (!leads(context, leadership, token)) return;
  const cluster* all = cluster_of(context);
  static kmirror_epoch_start epochs[BATCHES_MAX + 1];
  size_t count = 0;
  if (all->trimmed_epoch >= 0 && all->defect != FORGETS_THE_LAST_EPOCH) {
    epochs[count++] = (kmirror_epoch_start){all->trimmed_epoch, all->start};
  }
  for (size_t i = 0; i < all->batch_count; ++i) {
    const char* data = all->batches[i].data;
    if (epoch_of(data) <= (count == 0 ? -1 : epochs[count - 1].epoch)) continue;
    const int64_t from = base_of(data) < all->start ? all->start : base_of(data);
    if (count > 0 && epochs[count - 1].start == from) --count;
    epochs[count++] = (kmirror_epoch_start){epoch_of(data), from};
  }
  const kmirror_log_description log = {.size = sizeof(log),
                                       .start = all->start,
                                       .end = all->end,
                                       .committed_end = all->end,
                                       .epochs = epochs,
                                       .epoch_count = count};
  must(kmirror_complete_description(token, &log));
}

static void read_batch(void* context, const kmirror_leadership* leadership, int64_t offset,
                       size_t max_bytes, kmirror_token token) {
  (void)max_bytes;
  if (!leads(context, leadership, token)) return;
  const cluster* all = cluster_of(context);
  kmirror_slice found = {NULL, 0};
  for (const batch* next = all->batches; next < all->batches + all->batch_count; ++next) {
    if (end_of(next->data) <= offset) continue;
    found = (kmirror_slice){next->data, next->size};
    break;
  }
  must(kmirror_complete_bytes(token, found));
}

static char* add_batch(cluster* all, const char* data, bool from_client) {
  if (all->batch_count == BATCHES_MAX) abort();
  char* copy = keep_bytes(all, (kmirror_slice){data, size_of(data)});
  all->batches[all->batch_count++] = (batch){copy, size_of(data), from_client};
  return copy;
}

static void append(void* context, const kmirror_leadership* leadership, int64_t expected_end,
                   kmirror_slice batches, kmirror_token token) {
  if (!may(context, leadership, expected_end, token)) return;
  cluster* all = cluster_of(context);
  const char* const end = batches.data + batches.size;
  for (const char* data = batches.data; data < end; data += size_of(data)) {
    if (data[MAGIC] != 2 || (number_at(data + ATTRIBUTES, 2) & TRANSACTIONAL_OR_CONTROL) != 0) {
      refuse(token, KMIRROR_UNSUPPORTED, "this host cannot store such a batch");
      return;
    }
  }
  if (all->defect == REFUSES_A_BATCH_BELOW_AN_EMPTY_LOGS_END && base_of(batches.data) < all->end) {
    refuse(token, KMIRROR_INVALID, "the batch begins below the end");
    return;
  }
  for (const char* data = batches.data; data < end; data += size_of(data)) {
    all->end = end_of(add_batch(all, data, false));
  }
  must(kmirror_complete_append(token, all->end, all->end));
}

static void cut(void* context, const kmirror_leadership* leadership, int64_t expected_end,
                int64_t offset, int64_t preserve_from, kmirror_token token) {
  if (!may(context, leadership, expected_end, token)) return;
  if (preserve_from >= 0) {
    refuse(token, KMIRROR_UNSUPPORTED, "this host keeps no copies");
    return;
  }
  cluster* all = cluster_of(context);
  while (all->batch_count > 0 && end_of(all->batches[all->batch_count - 1].data) > offset) {
    --all->batch_count;
  }
  if (offset == all->start) all->trimmed_epoch = -1;
  all->end = offset;
  must(kmirror_complete(token));
}

static void restart(void* context, const kmirror_leadership* leadership, int64_t expected_end,
                    int64_t offset, kmirror_token token) {
  if (!may(context, leadership, expected_end, token)) return;
  cluster* all = cluster_of(context);
  all->batch_count = 0;
  all->trimmed_epoch = -1;
  all->start = all->end = offset;
  must(kmirror_complete(token));
}

static void trim(void* context, const kmirror_leadership* leadership, int64_t offset,
                 kmirror_token token) {
  if (!leads(context, leadership, token)) return;
  cluster* all = cluster_of(context);
  if (offset > all->start) all->start = offset < all->end ? offset : all->end;
  while (all->batch_count > 0 && end_of(all->batches[0].data) <= all->start) {
    if (epoch_of(all->batches[0].data) >= 0) all->trimmed_epoch = epoch_of(all->batches[0].data);
    memmove(all->batches, all->batches + 1, --all->batch_count * sizeof(batch));
  }
  must(kmirror_complete_offset(token, all->start));
}

// A follower that sleeps is out of sync at once. A short wait for it times out at once too.
static void await_replicas(void* context, const kmirror_leadership* leadership, bool all_assigned,
                           int64_t timeout_ms, kmirror_token token) {
  if (!leads(context, leadership, token)) return;
  cluster* all = cluster_of(context);
  const int32_t follower = (((broker*)context)->id + 1) % BROKERS;
  const bool awaited = all_assigned && all->brokers[follower].asleep;
  if (awaited && timeout_ms > 1000) {
    all->waiting = token;
    return;
  }
  must(kmirror_complete_brokers(token, &follower, awaited ? 1 : 0));
}

static void list_open_transactions(void* context, const kmirror_leadership* leadership,
                                   kmirror_token token) {
  if (leads(context, leadership, token)) must(kmirror_complete_transactions(token, NULL, 0));
}

static void set_writable(void* context, const kmirror_leadership* leadership, bool writable,
                         kmirror_token token) {
  if (!leads(context, leadership, token)) return;
  cluster_of(context)->open_in = writable ? leadership->epoch : -1;
  must(kmirror_complete(token));
}

static void reset_producers(void* context, const kmirror_leadership* leadership,
                            kmirror_token token) {
  if (!leads(context, leadership, token)) return;
  cluster* all = cluster_of(context);
  for (size_t i = 0; i < all->batch_count; ++i) {
    const int64_t producer = number_at(all->batches[i].data + PRODUCER, 8);
    if (producer >= all->next_producer) all->next_producer = producer + 1;
  }
  must(kmirror_complete(token));
}

kmirror_log_store log_store_of(broker* self) {
  return (kmirror_log_store){.size = sizeof(kmirror_log_store),
                             .context = self,
                             .describe = describe,
                             .read = read_batch,
                             .append = append,
                             .restart = restart,
                             .trim = trim,
                             .await_replicas = await_replicas,
                             .list_open_transactions = list_open_transactions,
                             .set_writable = set_writable,
                             .cut = cut,
                             .reset_producers = reset_producers};
}

static bool is_duplicate(const cluster* all, const char* data) {
  if (number_at(data + PRODUCER, 8) < 0) return false;
  for (const batch* old = all->batches; old < all->batches + all->batch_count; ++old) {
    if (all->defect == KNOWS_ONLY_ITS_CLIENTS_PRODUCERS && !old->from_client) continue;
    if (memcmp(old->data + PRODUCER, data + PRODUCER, PRODUCER_BYTES) == 0) return true;
  }
  return false;
}

static void produce(void* context, const kmirror_partition* partition, kmirror_slice bytes,
                    kmirror_token token) {
  cluster* all = context;
  const topic* to = find_topic(all, partition->topic);
  const kmirror_gate gate = kmirror_catalog_gate(all->catalog, to->name, to->id);
  if (gate != KMIRROR_GATE_NONE && all->open_in != to->epochs[0]) {
    const bool soon = gate == KMIRROR_GATE_STOPPED && all->defect != REFUSES_FOR_GOOD_WHILE_STOPPED;
    refuse(token, soon ? KMIRROR_RETRIABLE : KMIRROR_FAILED, "the gate is closed");
    return;
  }
  if (!is_duplicate(all, bytes.data)) {
    char* stored = add_batch(all, bytes.data, true);
    set_number(stored, 8, all->end);
    set_number(stored + EPOCH, 4, to->epochs[0]);
    all->end = end_of(stored);
  }
  must(kmirror_complete(token));
}

static int64_t next_varint(const char** at) {
  uint64_t zigzag = 0;
  for (int shift = 0;; shift += 7) {
    const uint8_t byte = (uint8_t)*(*at)++;
    zigzag |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80) return (int64_t)(zigzag >> 1) ^ -(int64_t)(zigzag & 1);
  }
}

// Of batches that are not compressed.
static void consume(void* context, const kmirror_partition* partition, kmirror_token token) {
  (void)partition;
  const cluster* all = context;
  static int64_t offsets[4 * BATCHES_MAX];
  size_t count = 0;
  for (const batch* next = all->batches; next < all->batches + all->batch_count; ++next) {
    for (const char* record = next->data + HEADER_BYTES; record < next->data + next->size;) {
      const int64_t length = next_varint(&record);
      // After its attributes come its timestamp and its offset.
      const char* field = record + 1;
      next_varint(&field);
      const int64_t offset = base_of(next->data) + next_varint(&field);
      if (count == sizeof(offsets) / sizeof(offsets[0])) abort();
      if (offset >= all->start) offsets[count++] = offset;
      record += length;
    }
  }
  must(kmirror_complete_consumed(token, offsets, count));
}

static void set_asleep(void* context, int32_t broker_id, bool asleep, kmirror_token token) {
  cluster* all = context;
  all->brokers[broker_id].asleep = asleep;
  if (!asleep && all->waiting.id != 0) {
    must(kmirror_complete_brokers(all->waiting, NULL, 0));
    all->waiting.id = 0;
  }
  must(kmirror_complete(token));
}

static void new_producer_id(void* context, kmirror_token token) {
  const int64_t id = ((cluster*)context)->next_producer++;
  must(kmirror_complete_producers(token, &id, 1));
}

void add_log_functions(kmirror_harness* harness) {
  harness->produce = produce;
  harness->consume = consume;
  harness->set_asleep = set_asleep;
  harness->new_producer_id = new_producer_id;
}
