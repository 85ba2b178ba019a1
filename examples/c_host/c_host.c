// The broker's life, its leaderships and its clients' writes.
#include "state.h"

static void tell_catalog(void* context, const kmirror_catalog* catalog) {
  must(kmirror_engine_on_catalog(((c_host*)context)->engine, catalog));
}

static void tell_leadership(void* context, const kmirror_leadership* leadership) {
  must(kmirror_engine_on_leadership(((c_host*)context)->engine, leadership));
}

c_host* c_host_create(void) {
  c_host* host = resize(NULL, sizeof(c_host));
  *host = (c_host){.listener = {host, tell_catalog, tell_leadership}};
  must(kmirror_catalog_load(NULL, 0, &host->catalog));
  return host;
}

void c_host_destroy(c_host* host) {
  for (size_t i = 0; i < host->entry_count; ++i) {
    free(host->entries[i].key.data);
    free(host->entries[i].value.data);
  }
  for (size_t i = 0; i < host->record_count; ++i) {
    free(host->records[i].mirror.data);
    free(host->records[i].value.data);
  }
  for (size_t i = 0; i < host->tail_count; ++i) {
    free(host->tails[i].batches.data);
    free(host->tails[i].kept);
  }
  for (size_t i = 0; i < host->topic_count; ++i) free(host->topics[i].name.data);
  for (size_t i = 0; i < host->partition_count; ++i) log_destroy(&host->partitions[i].log);
  kmirror_catalog_destroy(host->catalog);
  free(host->entries);
  free(host->records);
  free(host->tails);
  free(host->topics);
  free(host->partitions);
  free(host);
}

kmirror_engine** c_host_engine(c_host* host) { return &host->engine; }

void c_host_listen(c_host* host, c_host_listener listener) { host->listener = listener; }

size_t c_host_partition_count(const c_host* host) { return host->partition_count; }

kmirror_partition c_host_partition(const c_host* host, size_t number) {
  return host->partitions[number].leadership.partition;
}

kmirror_slice c_host_batches(const c_host* host, size_t number) {
  return view(host->partitions[number].log.batches);
}

// ---- Leaderships

led_partition* find_partition(c_host* host, kmirror_partition id) {
  for (size_t i = 0; i < host->partition_count; ++i) {
    const kmirror_partition ours = host->partitions[i].leadership.partition;
    if (ours.index == id.index && equal(ours.topic, id.topic)) return &host->partitions[i];
  }
  return NULL;
}

led_partition* fence(c_host* host, const kmirror_leadership* leadership, kmirror_token token) {
  led_partition* partition = find_partition(host, leadership->partition);
  if (partition != NULL && partition->leadership.epoch == leadership->epoch &&
      same_id(partition->leadership.topic_id, leadership->topic_id)) {
    return partition;
  }
  kmirror_fail(token, KMIRROR_FENCED, kmirror_text("that leadership is over"));
  return NULL;
}

void c_host_elect(c_host* host, kmirror_partition id) {
  led_partition* partition = find_partition(host, id);
  if (partition == NULL) return;
  ++partition->leadership.epoch;
  host->listener.on_leadership(host->listener.context, &partition->leadership);
}

void c_host_start(c_host* host) {
  host->listener.on_catalog(host->listener.context, host->catalog);
  for (size_t i = 0; i < host->partition_count; ++i) c_host_elect(host, c_host_partition(host, i));
}

// ---- Clients

// Kafka's error codes.
enum {
  kCorruptMessage = 2,
  kUnknownTopicOrPartition = 3,
  kOutOfOrderSequenceNumber = 45,
  kInvalidProducerEpoch = 47,
};

static void store_big_endian(char* at, int size, int64_t number) {
  for (int i = 0; i < size; ++i) at[i] = (char)((uint64_t)number >> 8 * (size - 1 - i));
}

int16_t c_host_produce(c_host* host, kmirror_partition id, kmirror_slice batch) {
  led_partition* partition = find_partition(host, id);
  if (partition == NULL) return kUnknownTopicOrPartition;
  const kmirror_leadership leadership = partition->leadership;
  if (partition->writable_in != leadership.epoch) {
    const kmirror_gate gate = kmirror_catalog_gate(host->catalog, id.topic, leadership.topic_id);
    if (gate != KMIRROR_GATE_NONE) return kmirror_gate_error(gate);
  }

  kmirror_batch header;
  size_t count = 0;
  if (kmirror_batches_scan(batch, true, &header, 1, &count) != KMIRROR_OK || count == 0 ||
      header.bytes != batch.size || header.magic != 2 ||
      (header.attributes & KMIRROR_BATCH_CONTROL) != 0) {
    return kCorruptMessage;
  }
  kmirror_admission admission;
  must(kmirror_tracker_check(partition->log.producers, &header, &admission, NULL));
  if (admission == KMIRROR_ADMISSION_DUPLICATE) return 0;
  if (admission == KMIRROR_ADMISSION_OUT_OF_ORDER) return kOutOfOrderSequenceNumber;
  if (admission == KMIRROR_ADMISSION_STALE_EPOCH) return kInvalidProducerEpoch;

  // A client's batch gets its offset and epoch here. The engine's batches keep theirs.
  const buffer stamped = copy_of(batch);
  store_big_endian(stamped.data, 8, partition->log.end);
  store_big_endian(stamped.data + 12, 4, leadership.epoch);
  log_append(&partition->log, view(stamped));
  free(stamped.data);
  return 0;
}
