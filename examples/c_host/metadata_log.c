// The cluster's metadata: the catalog, the partitions' records, topics and leader epochs. In a real
// cluster each write goes through its consensus, and ends its token once it is durable.
#include <time.h>

#include "state.h"

// ---- The catalog

static void remove_entry(c_host* host, kmirror_slice key) {
  for (size_t i = 0; i < host->entry_count; ++i) {
    catalog_entry* entry = &host->entries[i];
    if (!equal(view(entry->key), key)) continue;
    free(entry->key.data);
    free(entry->value.data);
    *entry = host->entries[--host->entry_count];
    return;
  }
}

static void load_catalog(c_host* host) {
  kmirror_slice* values = resize(NULL, host->entry_count * sizeof(*values));
  for (size_t i = 0; i < host->entry_count; ++i) values[i] = view(host->entries[i].value);
  kmirror_catalog_destroy(host->catalog);
  must(kmirror_catalog_load(values, host->entry_count, &host->catalog));
  free(values);
}

static void drop_obsolete_records(c_host* host) {
  for (size_t i = host->record_count; i-- > 0;) {
    stored_record* record = &host->records[i];
    if (!kmirror_catalog_is_obsolete(host->catalog, &record->key, view(record->value))) continue;
    free(record->mirror.data);
    free(record->value.data);
    *record = host->records[--host->record_count];
  }
}

static void change_catalog(void* context, const kmirror_catalog_change* change,
                           kmirror_token token) {
  c_host* host = context;
  if (change->version != kmirror_catalog_version(host->catalog) + 1) {
    kmirror_fail(token, KMIRROR_CONFLICT, kmirror_text("the catalog has changed"));
    return;
  }
  for (size_t i = 0; i < change->removed_count; ++i) remove_entry(host, change->removed[i]);
  for (size_t i = 0; i < change->put_count; ++i) {
    const kmirror_catalog_entry* put = &change->put[i];
    remove_entry(host, put->key);
    *PUSH(host->entries, host->entry_count) =
        (catalog_entry){copy_of(put->key), copy_of(put->value)};
  }
  load_catalog(host);
  drop_obsolete_records(host);
  host->listener.on_catalog(host->listener.context, host->catalog);
  kmirror_complete(token);
}

// ---- The partitions' records

static stored_record* find_record(c_host* host, kmirror_record_key key) {
  for (size_t i = 0; i < host->record_count; ++i) {
    const kmirror_record_key ours = host->records[i].key;
    if (ours.partition == key.partition && same_id(ours.topic_id, key.topic_id) &&
        equal(ours.mirror, key.mirror)) {
      return &host->records[i];
    }
  }
  return NULL;
}

static void load_records(void* host, const kmirror_record_query* queries, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const stored_record* record = find_record(host, queries[i].key);
    kmirror_complete_bytes(queries[i].token, record ? view(record->value) : kmirror_text(""));
  }
}

static void store_record(c_host* host, const kmirror_record_write* write) {
  stored_record* record = find_record(host, write->key);
  const kmirror_code allowed =
      kmirror_check_record_write(record ? &record->version : NULL, write->version);
  if (allowed != KMIRROR_OK) {
    kmirror_fail(write->token, allowed, kmirror_text(kmirror_last_error()));
    return;
  }
  if (record == NULL) {
    record = PUSH(host->records, host->record_count);
    *record = (stored_record){.mirror = copy_of(write->key.mirror), .key = write->key};
    record->key.mirror = view(record->mirror);
  }
  free(record->value.data);
  record->value = copy_of(write->value);
  record->version = write->version;
  kmirror_complete(write->token);
}

static void store_records(void* host, const kmirror_record_write* writes, size_t count) {
  for (size_t i = 0; i < count; ++i) store_record(host, &writes[i]);
}

// ---- Topics and leader epochs

static local_topic* find_topic(c_host* host, kmirror_slice name) {
  for (size_t i = 0; i < host->topic_count; ++i) {
    if (equal(view(host->topics[i].name), name)) return &host->topics[i];
  }
  return NULL;
}

static void describe_topics(void* host, const kmirror_topic_query* queries, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const local_topic* topic = find_topic(host, queries[i].name);
    if (topic == NULL) {
      kmirror_complete_topic(queries[i].token, NULL);
    } else {
      const kmirror_topic found = {view(topic->name), topic->id, topic->partition_count};
      kmirror_complete_replicated_topic(queries[i].token, &found, 1);
    }
  }
}

// Your broker has a source of random ids.
static kmirror_topic_id new_topic_id(const c_host* host) {
  const int64_t numbers[2] = {(int64_t)time(NULL), (int64_t)host->topic_count + 1};
  kmirror_topic_id id;
  memcpy(id.bytes, numbers, sizeof(id.bytes));
  return id;
}

static void ensure_topic(c_host* host, kmirror_topic wanted, kmirror_token token) {
  const bool has_id = !same_id(wanted.id, (kmirror_topic_id){{0}});
  for (size_t i = 0; has_id && i < host->topic_count; ++i) {
    const local_topic* other = &host->topics[i];
    if (equal(view(other->name), wanted.name) == same_id(other->id, wanted.id)) continue;
    kmirror_fail(token, KMIRROR_CONFLICT, kmirror_text("another topic has that name or that id"));
    return;
  }
  local_topic* topic = find_topic(host, wanted.name);
  if (topic == NULL) {
    const kmirror_topic_id id = has_id ? wanted.id : new_topic_id(host);
    topic = PUSH(host->topics, host->topic_count);
    *topic = (local_topic){copy_of(wanted.name), id, 0};
  }
  while (topic->partition_count < wanted.partition_count) {
    const kmirror_leadership first = {{view(topic->name), topic->partition_count++}, topic->id, 0};
    *PUSH(host->partitions, host->partition_count) = (led_partition){first, log_create(0), -1};
    host->listener.on_leadership(host->listener.context, &first);
  }
  kmirror_complete(token);
}

static void ensure_topics(void* host, const kmirror_topic_write* writes, size_t count) {
  for (size_t i = 0; i < count; ++i) ensure_topic(host, writes[i].topic, writes[i].token);
}

static void raise_leader_epochs(void* context, const kmirror_epoch_bump* bumps, size_t count) {
  c_host* host = context;
  for (size_t i = 0; i < count; ++i) {
    led_partition* partition = fence(host, &bumps[i].leadership, bumps[i].token);
    if (partition == NULL) continue;
    if (partition->leadership.epoch < bumps[i].at_least) {
      partition->leadership.epoch = bumps[i].at_least;
      host->listener.on_leadership(host->listener.context, &partition->leadership);
    }
    kmirror_complete(bumps[i].token);
  }
}

kmirror_metadata_log c_host_metadata_log(c_host* host) {
  return (kmirror_metadata_log){.size = sizeof(kmirror_metadata_log),
                                .context = host,
                                .change_catalog = change_catalog,
                                .load_records = load_records,
                                .store_records = store_records,
                                .describe_topics = describe_topics,
                                .ensure_topics = ensure_topics,
                                .raise_leader_epochs = raise_leader_epochs};
}
