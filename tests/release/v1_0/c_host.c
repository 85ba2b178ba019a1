// A host in plain C, written against kmirror 1.0. It keeps one partition in memory.
// Usage: c_host SOURCE TOPIC END FILE
// Mirrors the topic up to the offset END, fails over, and writes the batches that it got to FILE.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kmirror/capi/kmirror.h"

enum { ENTRIES_MAX = 16, EPOCHS_MAX = 16 };

typedef struct {
  char* data;
  size_t size;
} buffer;

// Only the engine's thread uses this, until the engine is destroyed.
typedef struct {
  kmirror_engine* engine;
  int64_t wanted_end;
  size_t wanted_bytes;

  int64_t catalog_version;
  // A free slot has an empty key.
  buffer keys[ENTRIES_MAX];
  buffer values[ENTRIES_MAX];
  buffer record;
  kmirror_record_version record_version;

  buffer topic;
  kmirror_leadership leadership;

  buffer batches;
  int64_t start;
  int64_t end;
  kmirror_epoch_start epochs[EPOCHS_MAX];
  size_t epoch_count;
} c_host;

// ---- What the main thread waits for

enum { ANSWERED = 1, CAUGHT_UP = 2, WRITABLE = 4 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int events;

static void announce(int event) {
  pthread_mutex_lock(&mutex);
  events |= event;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
}

static void await(int event) {
  pthread_mutex_lock(&mutex);
  while (!(events & event)) pthread_cond_wait(&changed, &mutex);
  events &= ~event;
  pthread_mutex_unlock(&mutex);
}

// ---- Bytes

static kmirror_slice view(buffer bytes) { return (kmirror_slice){bytes.data, bytes.size}; }

static bool equal(buffer a, kmirror_slice b) {
  return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static void add(buffer* to, kmirror_slice bytes) {
  to->data = realloc(to->data, to->size + bytes.size + 1);
  if (to->data == NULL) abort();
  memcpy(to->data + to->size, bytes.data, bytes.size);
  to->size += bytes.size;
}

static void set(buffer* to, kmirror_slice bytes) {
  to->size = 0;
  add(to, bytes);
}

// ---- The log

static int64_t big_endian(const char* bytes, int size) {
  uint64_t number = 0;
  for (int i = 0; i < size; ++i) number = number << 8 | (uint8_t)bytes[i];
  return (int64_t)number;
}

static size_t size_of(const char* batch) { return 12 + (size_t)big_endian(batch + 8, 4); }
static int32_t epoch_of(const char* batch) { return (int32_t)big_endian(batch + 12, 4); }
static int64_t end_of(const char* batch) {
  return big_endian(batch, 8) + big_endian(batch + 23, 4) + 1;
}

// If the call may not go ahead, this fails its token.
static bool may(const c_host* host, const kmirror_leadership* leadership, int64_t expected_end,
                kmirror_token token) {
  if (leadership->epoch != host->leadership.epoch) {
    kmirror_fail(token, KMIRROR_FENCED, kmirror_text("that leadership is over"));
    return false;
  }
  if (expected_end != host->end) {
    kmirror_fail(token, KMIRROR_CONFLICT, kmirror_text("the log ends elsewhere"));
    return false;
  }
  return true;
}

static void describe(void* context, const kmirror_leadership* leadership, kmirror_token token) {
  const c_host* host = context;
  if (!may(host, leadership, host->end, token)) return;
  const kmirror_log_description log = {.size = sizeof(log),
                                       .start = host->start,
                                       .end = host->end,
                                       .committed_end = host->end,
                                       .epochs = host->epochs,
                                       .epoch_count = host->epoch_count};
  kmirror_complete_description(token, &log);
}

static void read_batch(void* context, const kmirror_leadership* leadership, int64_t offset,
                       size_t max_bytes, kmirror_token token) {
  (void)max_bytes;
  const c_host* host = context;
  if (!may(host, leadership, host->end, token)) return;
  kmirror_slice found = {NULL, 0};
  for (size_t at = 0; at < host->batches.size && found.size == 0;) {
    const char* batch = host->batches.data + at;
    if (end_of(batch) > offset && end_of(batch) > host->start) {
      found = (kmirror_slice){batch, size_of(batch)};
    }
    at += size_of(batch);
  }
  kmirror_complete_bytes(token, found);
}

static void append(void* context, const kmirror_leadership* leadership, int64_t expected_end,
                   kmirror_slice batches, kmirror_token token) {
  c_host* host = context;
  if (!may(host, leadership, expected_end, token)) return;
  for (size_t at = 0; at < batches.size; at += size_of(batches.data + at)) {
    const char* batch = batches.data + at;
    const size_t count = host->epoch_count;
    if (epoch_of(batch) > (count == 0 ? -1 : host->epochs[count - 1].epoch)) {
      if (count == EPOCHS_MAX) abort();
      host->epochs[host->epoch_count++] =
          (kmirror_epoch_start){epoch_of(batch), big_endian(batch, 8)};
    }
    host->end = end_of(batch);
  }
  add(&host->batches, batches);
  if (host->end == host->wanted_end) {
    host->wanted_bytes = host->batches.size;
    announce(CAUGHT_UP);
  }
  kmirror_complete_append(token, host->end, host->end);
}

static void restart(void* context, const kmirror_leadership* leadership, int64_t expected_end,
                    int64_t offset, kmirror_token token) {
  c_host* host = context;
  if (!may(host, leadership, expected_end, token)) return;
  host->batches.size = host->epoch_count = 0;
  host->start = host->end = offset;
  kmirror_complete(token);
}

static void trim(void* context, const kmirror_leadership* leadership, int64_t offset,
                 kmirror_token token) {
  c_host* host = context;
  if (!may(host, leadership, host->end, token)) return;
  if (offset > host->start) host->start = offset < host->end ? offset : host->end;
  kmirror_complete_offset(token, host->start);
}

// With no other replica and no client, the next four have little to do.

static void await_replicas(void* context, const kmirror_leadership* leadership, bool all_assigned,
                           int64_t timeout_ms, kmirror_token token) {
  (void)context, (void)leadership, (void)all_assigned, (void)timeout_ms;
  kmirror_complete_brokers(token, NULL, 0);
}

static void list_open_transactions(void* context, const kmirror_leadership* leadership,
                                   kmirror_token token) {
  (void)context, (void)leadership;
  kmirror_complete_transactions(token, NULL, 0);
}

static void set_writable(void* context, const kmirror_leadership* leadership, bool writable,
                         kmirror_token token) {
  (void)context, (void)leadership;
  if (writable) announce(WRITABLE);
  kmirror_complete(token);
}

static void reset_producers(void* context, const kmirror_leadership* leadership,
                            kmirror_token token) {
  (void)context, (void)leadership;
  kmirror_complete(token);
}

// ---- The metadata

static size_t slot_of(const c_host* host, kmirror_slice key) {
  size_t slot = 0;
  while (slot < ENTRIES_MAX && !equal(host->keys[slot], key)) ++slot;
  return slot;
}

static void announce_catalog(const c_host* host) {
  kmirror_slice values[ENTRIES_MAX];
  size_t count = 0;
  for (size_t slot = 0; slot < ENTRIES_MAX; ++slot) {
    if (host->keys[slot].size > 0) values[count++] = view(host->values[slot]);
  }
  kmirror_catalog* catalog = NULL;
  if (kmirror_catalog_load(values, count, &catalog) != KMIRROR_OK) abort();
  kmirror_engine_on_catalog(host->engine, catalog);
  kmirror_slice mirror;
  if (kmirror_catalog_mirrors(catalog, &mirror, 1) > 0) {
    kmirror_engine_on_sync_role(host->engine, mirror, true);
  }
  kmirror_catalog_destroy(catalog);
}

static void change_catalog(void* context, const kmirror_catalog_change* change,
                           kmirror_token token) {
  c_host* host = context;
  if (change->version != host->catalog_version + 1) {
    kmirror_fail(token, KMIRROR_CONFLICT, kmirror_text("the catalog has changed"));
    return;
  }
  host->catalog_version = change->version;
  for (size_t i = 0; i < change->removed_count; ++i) {
    const size_t slot = slot_of(host, change->removed[i]);
    if (slot < ENTRIES_MAX) host->keys[slot].size = 0;
  }
  for (size_t i = 0; i < change->put_count; ++i) {
    size_t slot = slot_of(host, change->put[i].key);
    if (slot == ENTRIES_MAX) slot = slot_of(host, kmirror_text(""));
    if (slot == ENTRIES_MAX) abort();
    set(&host->keys[slot], change->put[i].key);
    set(&host->values[slot], change->put[i].value);
  }
  announce_catalog(host);
  kmirror_complete(token);
}

static void load_records(void* context, const kmirror_record_query* queries, size_t count) {
  const c_host* host = context;
  for (size_t i = 0; i < count; ++i) kmirror_complete_bytes(queries[i].token, view(host->record));
}

static void store_records(void* context, const kmirror_record_write* writes, size_t count) {
  c_host* host = context;
  for (size_t i = 0; i < count; ++i) {
    const kmirror_code allowed = kmirror_check_record_write(
        host->record.size > 0 ? &host->record_version : NULL, writes[i].version);
    if (allowed == KMIRROR_OK) {
      set(&host->record, writes[i].value);
      host->record_version = writes[i].version;
      kmirror_complete(writes[i].token);
    } else {
      kmirror_fail(writes[i].token, allowed, kmirror_text(kmirror_last_error()));
    }
  }
}

static void describe_topics(void* context, const kmirror_topic_query* queries, size_t count) {
  const c_host* host = context;
  const kmirror_topic topic = {view(host->topic), host->leadership.topic_id, 1};
  for (size_t i = 0; i < count; ++i) {
    kmirror_complete_topic(queries[i].token, equal(host->topic, queries[i].name) ? &topic : NULL);
  }
}

static void ensure_topics(void* context, const kmirror_topic_write* writes, size_t count) {
  c_host* host = context;
  for (size_t i = 0; i < count; ++i) {
    const kmirror_topic* topic = &writes[i].topic;
    if (topic->partition_count > 1 || (host->topic.size > 0 && !equal(host->topic, topic->name))) {
      kmirror_fail(writes[i].token, KMIRROR_UNSUPPORTED, kmirror_text("one partition is the most"));
      continue;
    }
    if (host->topic.size == 0) {
      set(&host->topic, topic->name);
      host->leadership = (kmirror_leadership){{view(host->topic), 0}, topic->id, 0};
      kmirror_engine_on_leadership(host->engine, &host->leadership);
    }
    kmirror_complete(writes[i].token);
  }
}

static void raise_leader_epochs(void* context, const kmirror_epoch_bump* bumps, size_t count) {
  c_host* host = context;
  for (size_t i = 0; i < count; ++i) {
    if (!may(host, &bumps[i].leadership, host->end, bumps[i].token)) continue;
    if (bumps[i].at_least > host->leadership.epoch) host->leadership.epoch = bumps[i].at_least;
    kmirror_engine_on_leadership(host->engine, &host->leadership);
    kmirror_complete(bumps[i].token);
  }
}

// ---- The program

static void check(kmirror_code code) {
  if (code == KMIRROR_OK) return;
  fprintf(stderr, "c_host: %s\n", kmirror_last_error());
  exit(1);
}

static void print_line(void* context, kmirror_severity severity, kmirror_slice line) {
  (void)context;
  if (severity != KMIRROR_SEVERITY_INFO) fprintf(stderr, "%.*s\n", (int)line.size, line.data);
}

static void on_answer(void* context, kmirror_code code, kmirror_slice message) {
  if (code != KMIRROR_OK) {
    print_line(context, KMIRROR_SEVERITY_ERROR, message);
    _Exit(1);
  }
  announce(ANSWERED);
}

static void run(const c_host* host, kmirror_command command) {
  command.size = sizeof(command);
  command.mirror = kmirror_text("to-c");
  check(kmirror_engine_command(host->engine, &command, on_answer, NULL));
  await(ANSWERED);
}

static void on_metrics(void* context, kmirror_code code, const kmirror_metric* metrics,
                       size_t count) {
  const kmirror_slice wanted = kmirror_text("kmirror_appended_bytes_total");
  for (size_t i = 0; code == KMIRROR_OK && i < count; ++i) {
    const buffer name = {(char*)metrics[i].name.data, metrics[i].name.size};
    if (equal(name, wanted) && metrics[i].counter) *(double*)context = metrics[i].value;
  }
  announce(ANSWERED);
}

static void create_engine(c_host* host) {
  const kmirror_log_store logs = {.size = sizeof(logs),
                                  .context = host,
                                  .describe = describe,
                                  .read = read_batch,
                                  .append = append,
                                  .restart = restart,
                                  .trim = trim,
                                  .await_replicas = await_replicas,
                                  .list_open_transactions = list_open_transactions,
                                  .set_writable = set_writable,
                                  .reset_producers = reset_producers};
  const kmirror_metadata_log metadata = {.size = sizeof(metadata),
                                         .context = host,
                                         .change_catalog = change_catalog,
                                         .load_records = load_records,
                                         .store_records = store_records,
                                         .describe_topics = describe_topics,
                                         .ensure_topics = ensure_topics,
                                         .raise_leader_epochs = raise_leader_epochs};
  const kmirror_host self = {.size = sizeof(self),
                             .cluster_id = kmirror_text("c-cluster"),
                             .broker_id = 1,
                             .log_store = &logs,
                             .metadata_log = &metadata,
                             .lacks = KMIRROR_LACKS_CUTS | KMIRROR_LACKS_TRANSACTIONS |
                                      KMIRROR_LACKS_LEGACY_BATCHES | KMIRROR_LACKS_GROUPS,
                             .log = print_line};
  check(kmirror_engine_create(&self, &host->engine));
}

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  static c_host host;
  host.wanted_end = atoll(argv[3]);
  create_engine(&host);
  kmirror_catalog* empty = NULL;
  check(kmirror_catalog_load(NULL, 0, &empty));
  check(kmirror_engine_on_catalog(host.engine, empty));
  kmirror_catalog_destroy(empty);

  const kmirror_setting source = {kmirror_text("bootstrap.servers"), kmirror_text(argv[1])};
  const kmirror_slice topic = kmirror_text(argv[2]);
  run(&host,
      (kmirror_command){.action = KMIRROR_ACTION_CREATE, .settings = &source, .setting_count = 1});
  run(&host, (kmirror_command){.action = KMIRROR_ACTION_START, .topics = &topic, .topic_count = 1});
  await(CAUGHT_UP);
  run(&host, (kmirror_command){.action = KMIRROR_ACTION_STOP});
  await(WRITABLE);
  double appended = 0;
  check(kmirror_engine_collect_metrics(host.engine, on_metrics, &appended));
  await(ANSWERED);
  check(kmirror_engine_destroy(host.engine));

  FILE* file = fopen(argv[4], "wb");
  if (!file || fwrite(host.batches.data, host.wanted_bytes, 1, file) != 1 || fclose(file)) return 1;
  printf("kmirror %s copied %.0f bytes\n", kmirror_version(), appended);
  return appended > 0 ? 0 : 1;
}
