// Its metadata, and how its brokers start and stop.
#include "tests/contracts/c/cluster.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char* keep_bytes(cluster* all, kmirror_slice bytes) {
  char** kept = (char**)realloc((void*)all->kept, (all->kept_count + 1) * sizeof(char*));
  char* copy = malloc(bytes.size + 1);
  if (kept == NULL || copy == NULL) abort();
  if (bytes.size > 0) memcpy(copy, bytes.data, bytes.size);
  all->kept = kept;
  return all->kept[all->kept_count++] = copy;
}

kmirror_slice keep(cluster* all, kmirror_slice bytes) {
  return (kmirror_slice){keep_bytes(all, bytes), bytes.size};
}

bool equal(kmirror_slice a, kmirror_slice b) {
  return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static bool same_id(kmirror_topic_id a, kmirror_topic_id b) {
  return memcmp(a.bytes, b.bytes, sizeof(a.bytes)) == 0;
}

void must(kmirror_code code) {
  if (code == KMIRROR_OK) return;
  (void)fprintf(stderr, "the library refused a call: %s\n", kmirror_last_error());
  abort();
}

bool refuse(kmirror_token token, kmirror_code code, const char* why) {
  must(kmirror_fail(token, code, kmirror_text(why)));
  return false;
}

topic* find_topic(cluster* all, kmirror_slice name) {
  for (size_t i = 0; i < all->topic_count; ++i) {
    if (equal(all->topics[i].name, name)) return &all->topics[i];
  }
  return NULL;
}

bool leads(const broker* self, const kmirror_leadership* leadership, kmirror_token token) {
  const topic* found = find_topic(self->cluster, leadership->partition.topic);
  const int32_t index = leadership->partition.index;
  if (found != NULL && same_id(found->id, leadership->topic_id) && index < found->partition_count &&
      found->leaders[index] == self->id && found->epochs[index] == leadership->epoch) {
    return true;
  }
  return refuse(token, KMIRROR_FENCED, "that leadership is over");
}

static void set_leader(cluster* all, topic* of, int32_t index, int32_t leader, int32_t epoch) {
  const kmirror_leadership leadership = {{of->name, index}, of->id, epoch};
  must(kmirror_stand_in_on_leadership_lost(all->brokers[of->leaders[index]].stand_in,
                                           leadership.partition));
  of->leaders[index] = leader;
  of->epochs[index] = epoch;
  must(kmirror_stand_in_on_leadership(all->brokers[leader].stand_in, &leadership));
}

static void announce_catalog(cluster* all) {
  kmirror_slice values[ITEMS_MAX];
  for (size_t i = 0; i < all->entry_count; ++i) values[i] = all->entries[i].value;
  kmirror_catalog_destroy(all->catalog);
  must(kmirror_catalog_load(values, all->entry_count, &all->catalog));
  for (int i = 0; i < BROKERS; ++i) {
    must(kmirror_stand_in_on_catalog(all->brokers[i].stand_in, all->catalog));
  }
}

static void remove_entry(cluster* all, kmirror_slice key) {
  for (size_t i = 0; i < all->entry_count; ++i) {
    if (equal(all->entries[i].key, key)) all->entries[i] = all->entries[--all->entry_count];
  }
}

static void change_catalog(void* context, const kmirror_catalog_change* change,
                           kmirror_token token) {
  cluster* all = ((broker*)context)->cluster;
  if (change->version != all->catalog_version + 1) {
    refuse(token, KMIRROR_CONFLICT, "the catalog has changed");
    return;
  }
  all->catalog_version = change->version;
  for (size_t i = 0; i < change->removed_count; ++i) remove_entry(all, change->removed[i]);
  for (size_t i = 0; i < change->put_count; ++i) {
    remove_entry(all, change->put[i].key);
    if (all->entry_count == ITEMS_MAX) abort();
    all->entries[all->entry_count++] =
        (kmirror_setting){keep(all, change->put[i].key), keep(all, change->put[i].value)};
  }
  announce_catalog(all);
  must(kmirror_complete(token));
}

static kmirror_record_write* find_record(cluster* all, const kmirror_record_key* key) {
  for (size_t i = 0; i < all->record_count; ++i) {
    const kmirror_record_key* other = &all->records[i].key;
    if (equal(other->mirror, key->mirror) && same_id(other->topic_id, key->topic_id) &&
        other->partition == key->partition) {
      return &all->records[i];
    }
  }
  return NULL;
}

static void load_records(void* context, const kmirror_record_query* queries, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const kmirror_record_write* found = find_record(((broker*)context)->cluster, &queries[i].key);
    must(kmirror_complete_bytes(queries[i].token, found ? found->value : kmirror_text(NULL)));
  }
}

static void store_records(void* context, const kmirror_record_write* writes, size_t count) {
  cluster* all = ((broker*)context)->cluster;
  for (const kmirror_record_write* write = writes; write < writes + count; ++write) {
    kmirror_record_write* record = find_record(all, &write->key);
    const kmirror_code allowed =
        kmirror_check_record_write(record ? &record->version : NULL, write->version);
    if (allowed != KMIRROR_OK) {
      refuse(write->token, allowed, kmirror_last_error());
      continue;
    }
    if (all->record_count == RECORDS_MAX) abort();
    if (record == NULL) record = &all->records[all->record_count++];
    *record = *write;
    record->key.mirror = keep(all, write->key.mirror);
    record->value = keep(all, write->value);
    must(kmirror_complete(write->token));
  }
}

static void describe_topics(void* context, const kmirror_topic_query* queries, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const topic* found = find_topic(((broker*)context)->cluster, queries[i].name);
    if (found == NULL) {
      must(kmirror_complete_topic(queries[i].token, NULL));
      continue;
    }
    const kmirror_topic described = {found->name, found->id, found->partition_count};
    must(kmirror_complete_replicated_topic(queries[i].token, &described, BROKERS));
  }
}

static bool ensure_topic(cluster* all, const kmirror_topic* wanted, kmirror_token token) {
  topic* found = find_topic(all, wanted->name);
  for (topic* other = all->topics; other < all->topics + all->topic_count; ++other) {
    if (same_id(other->id, wanted->id) != (other == found)) {
      return refuse(token, KMIRROR_CONFLICT, "the name or the id is another topic's");
    }
  }
  if (all->topic_count == ITEMS_MAX || wanted->partition_count > ITEMS_MAX) abort();
  if (found == NULL) {
    found = &all->topics[all->topic_count++];
    *found = (topic){.name = keep(all, wanted->name), .id = wanted->id};
  }
  while (found->partition_count < wanted->partition_count) {
    const int32_t index = found->partition_count++;
    set_leader(all, found, index, index % BROKERS, 0);
  }
  return true;
}

static void ensure_topics(void* context, const kmirror_topic_write* writes, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (!ensure_topic(((broker*)context)->cluster, &writes[i].topic, writes[i].token)) continue;
    must(kmirror_complete(writes[i].token));
  }
}

static void raise_leader_epochs(void* context, const kmirror_epoch_bump* bumps, size_t count) {
  const broker* self = context;
  for (const kmirror_epoch_bump* bump = bumps; bump < bumps + count; ++bump) {
    if (!leads(self, &bump->leadership, bump->token)) continue;
    const kmirror_partition* partition = &bump->leadership.partition;
    if (bump->at_least > bump->leadership.epoch) {
      set_leader(self->cluster, find_topic(self->cluster, partition->topic), partition->index,
                 self->id, bump->at_least);
    }
    must(kmirror_complete(bump->token));
  }
}

static void start_broker(broker* self) {
  const kmirror_log_store logs = log_store_of(self);
  const kmirror_sync_target groups = sync_target_of(self);
  const kmirror_metadata_log metadata = {.size = sizeof(metadata),
                                         .context = self,
                                         .change_catalog = change_catalog,
                                         .load_records = load_records,
                                         .store_records = store_records,
                                         .describe_topics = describe_topics,
                                         .ensure_topics = ensure_topics,
                                         .raise_leader_epochs = raise_leader_epochs};
  const kmirror_host host = {.size = sizeof(host),
                             .cluster_id = kmirror_text("c"),
                             .broker_id = self->id,
                             .log_store = &logs,
                             .metadata_log = &metadata,
                             .sync_target = &groups,
                             .lacks = KMIRROR_LACKS_PRESERVED_TAILS | KMIRROR_LACKS_TRANSACTIONS |
                                      KMIRROR_LACKS_LEGACY_BATCHES};
  must(kmirror_stand_in_create(self->cluster->check, &host, &self->stand_in));
  kmirror_stand_in* second = NULL;
  if (kmirror_stand_in_create(self->cluster->check, &host, &second) != KMIRROR_INVALID) abort();
}

static void start(void* context, kmirror_check* check, kmirror_token token) {
  cluster* all = context;
  *all = (cluster){.defect = all->defect, .check = check, .trimmed_epoch = -1, .open_in = -1};
  if (all->defect != STARTS_NO_BROKER) {
    for (int32_t id = 0; id < BROKERS; ++id) {
      all->brokers[id] = (broker){.cluster = all, .id = id};
      start_broker(&all->brokers[id]);
    }
    announce_catalog(all);
  }
  must(kmirror_complete(token));
}

static void stop(void* context, kmirror_token token) {
  cluster* all = context;
  for (int i = 0; i < BROKERS; ++i) kmirror_stand_in_destroy(all->brokers[i].stand_in);
  kmirror_catalog_destroy(all->catalog);
  for (size_t i = 0; i < all->kept_count; ++i) free(all->kept[i]);
  free((void*)all->kept);
  must(kmirror_complete(token));
}

static void elect(void* context, const kmirror_partition* partition, int32_t broker_id,
                  kmirror_token token) {
  topic* found = find_topic(context, partition->topic);
  set_leader(context, found, partition->index, broker_id, found->epochs[partition->index] + 1);
  must(kmirror_complete(token));
}

// Memory stands in for a disk, so nothing is lost. Each partition comes back on the other broker.
static void crash(void* context, kmirror_token token) {
  cluster* all = context;
  for (int i = 0; i < BROKERS; ++i) {
    kmirror_stand_in_destroy(all->brokers[i].stand_in);
    start_broker(&all->brokers[i]);
  }
  if (all->defect == FORGETS_ITS_CATALOG) all->entry_count = 0;
  announce_catalog(all);
  for (topic* each = all->topics; each < all->topics + all->topic_count; ++each) {
    for (int32_t i = 0; i < each->partition_count; ++i) {
      set_leader(all, each, i, (each->leaders[i] + 1) % BROKERS, each->epochs[i] + 1);
    }
  }
  must(kmirror_complete(token));
}

// Nothing here takes time.
static void run(void* context, int64_t microseconds) { (void)context, (void)microseconds; }

kmirror_harness harness_of(cluster* all) {
  kmirror_harness harness = {.size = sizeof(harness),
                             .context = all,
                             .start = start,
                             .stop = stop,
                             .elect = elect,
                             .crash = crash,
                             .run = run,
                             .patience_ms = 5000};
  add_log_functions(&harness);
  add_group_functions(&harness);
  return harness;
}
