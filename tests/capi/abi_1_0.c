// The binary interface of kmirror 1.0 on a 64-bit machine. While this file compiles and links, a
// program that was compiled then finds each number, member and function where it expects it.
#include <stddef.h>

#include "kmirror/capi/kmirror.h"

#define SAME(a, b) _Static_assert((a) == (b), #a " has changed")
#define FIXED(name, bytes) SAME(sizeof(name), bytes)
#define GROWING(name, bytes) _Static_assert(sizeof(name) >= (bytes), #name " has shrunk")
#define MEMBER(name, member, offset, type) \
  SAME(offsetof(name, member), offset);    \
  SAME(__builtin_types_compatible_p(__typeof__(((name*)0)->member), type), 1)

typedef int32_t kmirror_code;
typedef int32_t kmirror_gate;
typedef int32_t kmirror_severity;
typedef int32_t kmirror_action;
typedef int32_t kmirror_group_kind;

SAME(KMIRROR_OK, 0);
SAME(KMIRROR_RETRIABLE, 1);
SAME(KMIRROR_FENCED, 2);
SAME(KMIRROR_CONFLICT, 3);
SAME(KMIRROR_OUTCOME_UNKNOWN, 4);
SAME(KMIRROR_UNSUPPORTED, 5);
SAME(KMIRROR_CORRUPT, 6);
SAME(KMIRROR_NOT_FOUND, 7);
SAME(KMIRROR_INVALID, 8);
SAME(KMIRROR_FAILED, 9);
SAME(KMIRROR_LOG_NEVER_HELD_BATCH, 1 << 0);
SAME(KMIRROR_LOG_TIERED, 1 << 1);
SAME(KMIRROR_GATE_NONE, 0);
SAME(KMIRROR_GATE_MIRRORED, 1);
SAME(KMIRROR_GATE_STOPPED, 2);
SAME(KMIRROR_GROUP_CONSUMER, 0);
SAME(KMIRROR_GROUP_SHARE, 1);
SAME(KMIRROR_LACKS_EPOCHS, 1 << 1);
SAME(KMIRROR_LACKS_TOPIC_IDS, 1 << 2);
SAME(KMIRROR_LACKS_PID_RESET, 1 << 3);
SAME(KMIRROR_LACKS_CUTS, 1 << 4);
SAME(KMIRROR_LACKS_PRESERVED_TAILS, 1 << 5);
SAME(KMIRROR_LACKS_TRANSACTIONS, 1 << 6);
SAME(KMIRROR_LACKS_LEGACY_BATCHES, 1 << 7);
SAME(KMIRROR_LACKS_EPOCHLESS_BATCHES, 1 << 8);
SAME(KMIRROR_LACKS_OFFSET_GAPS, 1 << 9);
SAME(KMIRROR_SEVERITY_INFO, 0);
SAME(KMIRROR_SEVERITY_WARNING, 1);
SAME(KMIRROR_SEVERITY_ERROR, 2);
SAME(KMIRROR_ACTION_CREATE, 1);
SAME(KMIRROR_ACTION_ALTER, 2);
SAME(KMIRROR_ACTION_START, 3);
SAME(KMIRROR_ACTION_STOP, 4);
SAME(KMIRROR_ACTION_PAUSE, 5);
SAME(KMIRROR_ACTION_RESUME, 6);
SAME(KMIRROR_ACTION_RECOVER, 7);
SAME(KMIRROR_ACTION_DELETE, 8);

FIXED(kmirror_slice, 16);
MEMBER(kmirror_slice, data, 0, const char*);
MEMBER(kmirror_slice, size, 8, size_t);

FIXED(kmirror_setting, 32);
MEMBER(kmirror_setting, key, 0, kmirror_slice);
MEMBER(kmirror_setting, value, 16, kmirror_slice);

FIXED(kmirror_topic_id, 16);
MEMBER(kmirror_topic_id, bytes, 0, uint8_t[16]);

FIXED(kmirror_partition, 24);
MEMBER(kmirror_partition, topic, 0, kmirror_slice);
MEMBER(kmirror_partition, index, 16, int32_t);

FIXED(kmirror_leadership, 48);
MEMBER(kmirror_leadership, partition, 0, kmirror_partition);
MEMBER(kmirror_leadership, topic_id, 24, kmirror_topic_id);
MEMBER(kmirror_leadership, epoch, 40, int32_t);

FIXED(kmirror_token, 8);
MEMBER(kmirror_token, id, 0, uint64_t);

FIXED(kmirror_epoch_start, 16);
MEMBER(kmirror_epoch_start, epoch, 0, int32_t);
MEMBER(kmirror_epoch_start, start, 8, int64_t);

GROWING(kmirror_log_description, 56);
MEMBER(kmirror_log_description, size, 0, size_t);
MEMBER(kmirror_log_description, start, 8, int64_t);
MEMBER(kmirror_log_description, end, 16, int64_t);
MEMBER(kmirror_log_description, committed_end, 24, int64_t);
MEMBER(kmirror_log_description, epochs, 32, const kmirror_epoch_start*);
MEMBER(kmirror_log_description, epoch_count, 40, size_t);
MEMBER(kmirror_log_description, flags, 48, uint64_t);

FIXED(kmirror_open_transaction, 24);
MEMBER(kmirror_open_transaction, producer_id, 0, int64_t);
MEMBER(kmirror_open_transaction, producer_epoch, 8, int16_t);
MEMBER(kmirror_open_transaction, coordinator_epoch, 12, int32_t);
MEMBER(kmirror_open_transaction, first_offset, 16, int64_t);

FIXED(kmirror_preserved_tail, 104);
MEMBER(kmirror_preserved_tail, partition, 0, kmirror_partition);
MEMBER(kmirror_preserved_tail, id, 24, int64_t);
MEMBER(kmirror_preserved_tail, topic_id, 32, kmirror_topic_id);
MEMBER(kmirror_preserved_tail, begin, 48, int64_t);
MEMBER(kmirror_preserved_tail, end, 56, int64_t);
MEMBER(kmirror_preserved_tail, cut, 64, int64_t);
MEMBER(kmirror_preserved_tail, bytes, 72, uint64_t);
MEMBER(kmirror_preserved_tail, time_ms, 80, int64_t);
MEMBER(kmirror_preserved_tail, location, 88, kmirror_slice);

GROWING(kmirror_log_store, 120);
MEMBER(kmirror_log_store, size, 0, size_t);
MEMBER(kmirror_log_store, context, 8, void*);
MEMBER(kmirror_log_store, describe, 16, void (*)(void*, const kmirror_leadership*, kmirror_token));
MEMBER(kmirror_log_store, read, 24,
       void (*)(void*, const kmirror_leadership*, int64_t, size_t, kmirror_token));
MEMBER(kmirror_log_store, append, 32,
       void (*)(void*, const kmirror_leadership*, int64_t, kmirror_slice, kmirror_token));
MEMBER(kmirror_log_store, restart, 40,
       void (*)(void*, const kmirror_leadership*, int64_t, int64_t, kmirror_token));
MEMBER(kmirror_log_store, trim, 48,
       void (*)(void*, const kmirror_leadership*, int64_t, kmirror_token));
MEMBER(kmirror_log_store, await_replicas, 56,
       void (*)(void*, const kmirror_leadership*, bool, int64_t, kmirror_token));
MEMBER(kmirror_log_store, list_open_transactions, 64,
       void (*)(void*, const kmirror_leadership*, kmirror_token));
MEMBER(kmirror_log_store, set_writable, 72,
       void (*)(void*, const kmirror_leadership*, bool, kmirror_token));
MEMBER(kmirror_log_store, cut, 80,
       void (*)(void*, const kmirror_leadership*, int64_t, int64_t, int64_t, kmirror_token));
MEMBER(kmirror_log_store, list_preserved_tails, 88, void (*)(void*, kmirror_token));
MEMBER(kmirror_log_store, read_preserved_tail, 96,
       void (*)(void*, const kmirror_partition*, int64_t, uint64_t, size_t, kmirror_token));
MEMBER(kmirror_log_store, purge_preserved_tail, 104,
       void (*)(void*, const kmirror_partition*, int64_t, kmirror_token));
MEMBER(kmirror_log_store, reset_producers, 112,
       void (*)(void*, const kmirror_leadership*, kmirror_token));

FIXED(kmirror_catalog_entry, 40);
MEMBER(kmirror_catalog_entry, key, 0, kmirror_slice);
MEMBER(kmirror_catalog_entry, value, 16, kmirror_slice);
MEMBER(kmirror_catalog_entry, secret, 32, bool);

FIXED(kmirror_catalog_change, 40);
MEMBER(kmirror_catalog_change, version, 0, int64_t);
MEMBER(kmirror_catalog_change, put, 8, const kmirror_catalog_entry*);
MEMBER(kmirror_catalog_change, put_count, 16, size_t);
MEMBER(kmirror_catalog_change, removed, 24, const kmirror_slice*);
MEMBER(kmirror_catalog_change, removed_count, 32, size_t);

FIXED(kmirror_record_key, 40);
MEMBER(kmirror_record_key, mirror, 0, kmirror_slice);
MEMBER(kmirror_record_key, topic_id, 16, kmirror_topic_id);
MEMBER(kmirror_record_key, partition, 32, int32_t);

FIXED(kmirror_record_version, 8);
MEMBER(kmirror_record_version, leader_epoch, 0, int32_t);
MEMBER(kmirror_record_version, state_epoch, 4, int32_t);

FIXED(kmirror_topic, 40);
MEMBER(kmirror_topic, name, 0, kmirror_slice);
MEMBER(kmirror_topic, id, 16, kmirror_topic_id);
MEMBER(kmirror_topic, partition_count, 32, int32_t);

FIXED(kmirror_record_query, 48);
MEMBER(kmirror_record_query, key, 0, kmirror_record_key);
MEMBER(kmirror_record_query, token, 40, kmirror_token);

FIXED(kmirror_record_write, 72);
MEMBER(kmirror_record_write, key, 0, kmirror_record_key);
MEMBER(kmirror_record_write, version, 40, kmirror_record_version);
MEMBER(kmirror_record_write, value, 48, kmirror_slice);
MEMBER(kmirror_record_write, token, 64, kmirror_token);

FIXED(kmirror_topic_query, 24);
MEMBER(kmirror_topic_query, name, 0, kmirror_slice);
MEMBER(kmirror_topic_query, token, 16, kmirror_token);

FIXED(kmirror_topic_write, 48);
MEMBER(kmirror_topic_write, topic, 0, kmirror_topic);
MEMBER(kmirror_topic_write, token, 40, kmirror_token);

FIXED(kmirror_epoch_bump, 64);
MEMBER(kmirror_epoch_bump, leadership, 0, kmirror_leadership);
MEMBER(kmirror_epoch_bump, at_least, 48, int32_t);
MEMBER(kmirror_epoch_bump, token, 56, kmirror_token);

GROWING(kmirror_metadata_log, 64);
MEMBER(kmirror_metadata_log, size, 0, size_t);
MEMBER(kmirror_metadata_log, context, 8, void*);
MEMBER(kmirror_metadata_log, change_catalog, 16,
       void (*)(void*, const kmirror_catalog_change*, kmirror_token));
MEMBER(kmirror_metadata_log, load_records, 24,
       void (*)(void*, const kmirror_record_query*, size_t));
MEMBER(kmirror_metadata_log, store_records, 32,
       void (*)(void*, const kmirror_record_write*, size_t));
MEMBER(kmirror_metadata_log, describe_topics, 40,
       void (*)(void*, const kmirror_topic_query*, size_t));
MEMBER(kmirror_metadata_log, ensure_topics, 48,
       void (*)(void*, const kmirror_topic_write*, size_t));
MEMBER(kmirror_metadata_log, raise_leader_epochs, 56,
       void (*)(void*, const kmirror_epoch_bump*, size_t));

FIXED(kmirror_group, 24);
MEMBER(kmirror_group, id, 0, kmirror_slice);
MEMBER(kmirror_group, kind, 16, int32_t);

FIXED(kmirror_group_offset, 56);
MEMBER(kmirror_group_offset, group, 0, kmirror_group);
MEMBER(kmirror_group_offset, offset, 24, int64_t);
MEMBER(kmirror_group_offset, leader_epoch, 32, int32_t);
MEMBER(kmirror_group_offset, metadata, 40, kmirror_slice);

FIXED(kmirror_acl, 72);
MEMBER(kmirror_acl, resource_type, 0, int8_t);
MEMBER(kmirror_acl, resource_name, 8, kmirror_slice);
MEMBER(kmirror_acl, pattern_type, 24, int8_t);
MEMBER(kmirror_acl, principal, 32, kmirror_slice);
MEMBER(kmirror_acl, host, 48, kmirror_slice);
MEMBER(kmirror_acl, operation, 64, int8_t);
MEMBER(kmirror_acl, permission, 65, int8_t);

FIXED(kmirror_group_commit, 72);
MEMBER(kmirror_group_commit, leadership, 0, kmirror_leadership);
MEMBER(kmirror_group_commit, offsets, 48, const kmirror_group_offset*);
MEMBER(kmirror_group_commit, offset_count, 56, size_t);
MEMBER(kmirror_group_commit, token, 64, kmirror_token);

FIXED(kmirror_group_clamp, 72);
MEMBER(kmirror_group_clamp, leadership, 0, kmirror_leadership);
MEMBER(kmirror_group_clamp, offset, 48, int64_t);
MEMBER(kmirror_group_clamp, leader_epoch, 56, int32_t);
MEMBER(kmirror_group_clamp, token, 64, kmirror_token);

FIXED(kmirror_config_change, 56);
MEMBER(kmirror_config_change, topic, 0, kmirror_slice);
MEMBER(kmirror_config_change, set, 16, const kmirror_setting*);
MEMBER(kmirror_config_change, set_count, 24, size_t);
MEMBER(kmirror_config_change, removed, 32, const kmirror_slice*);
MEMBER(kmirror_config_change, removed_count, 40, size_t);
MEMBER(kmirror_config_change, token, 48, kmirror_token);

GROWING(kmirror_sync_target, 64);
MEMBER(kmirror_sync_target, size, 0, size_t);
MEMBER(kmirror_sync_target, context, 8, void*);
MEMBER(kmirror_sync_target, commit_group_offsets, 16,
       void (*)(void*, const kmirror_group_commit*, size_t));
MEMBER(kmirror_sync_target, clamp_group_offsets, 24,
       void (*)(void*, const kmirror_group_clamp*, size_t));
MEMBER(kmirror_sync_target, describe_topic_configs, 32,
       void (*)(void*, const kmirror_topic_query*, size_t));
MEMBER(kmirror_sync_target, alter_topic_configs, 40,
       void (*)(void*, const kmirror_config_change*, size_t));
MEMBER(kmirror_sync_target, describe_acls, 48, void (*)(void*, kmirror_token));
MEMBER(kmirror_sync_target, alter_acls, 56,
       void (*)(void*, const kmirror_acl*, size_t, const kmirror_acl*, size_t, kmirror_token));

FIXED(kmirror_answer, 24);
MEMBER(kmirror_answer, code, 0, kmirror_code);
MEMBER(kmirror_answer, bytes_or_message, 8, kmirror_slice);

GROWING(kmirror_host, 136);
MEMBER(kmirror_host, size, 0, size_t);
MEMBER(kmirror_host, cluster_id, 8, kmirror_slice);
MEMBER(kmirror_host, broker_id, 24, int32_t);
MEMBER(kmirror_host, log_store, 32, const kmirror_log_store*);
MEMBER(kmirror_host, metadata_log, 40, const kmirror_metadata_log*);
MEMBER(kmirror_host, sync_target, 48, const kmirror_sync_target*);
MEMBER(kmirror_host, settings, 56, const kmirror_setting*);
MEMBER(kmirror_host, setting_count, 64, size_t);
MEMBER(kmirror_host, lacks, 72, uint64_t);
MEMBER(kmirror_host, append_bytes_max, 80, size_t);
MEMBER(kmirror_host, context, 88, void*);
MEMBER(kmirror_host, log, 96, void (*)(void*, kmirror_severity, kmirror_slice));
MEMBER(kmirror_host, may_read_file, 104, bool (*)(void*, kmirror_slice));
MEMBER(kmirror_host, call_other_engines, 112, void (*)(void*, kmirror_slice, kmirror_token));
MEMBER(kmirror_host, find_hazards, 120, void (*)(void*, kmirror_token));
MEMBER(kmirror_host, get_oauth_token, 128,
       void (*)(void*, kmirror_slice, const kmirror_setting*, size_t, const kmirror_setting*,
                size_t, kmirror_token));

GROWING(kmirror_command, 64);
MEMBER(kmirror_command, size, 0, size_t);
MEMBER(kmirror_command, action, 8, kmirror_action);
MEMBER(kmirror_command, mirror, 16, kmirror_slice);
MEMBER(kmirror_command, settings, 32, const kmirror_setting*);
MEMBER(kmirror_command, setting_count, 40, size_t);
MEMBER(kmirror_command, topics, 48, const kmirror_slice*);
MEMBER(kmirror_command, topic_count, 56, size_t);

GROWING(kmirror_admin_caller, 32);
MEMBER(kmirror_admin_caller, size, 0, size_t);
MEMBER(kmirror_admin_caller, context, 8, void*);
MEMBER(kmirror_admin_caller, allows, 16, bool (*)(void*, int8_t, int8_t, kmirror_slice));
MEMBER(kmirror_admin_caller, answer, 24, void (*)(void*, kmirror_code, kmirror_slice));

FIXED(kmirror_metric, 80);
MEMBER(kmirror_metric, name, 0, kmirror_slice);
MEMBER(kmirror_metric, labels, 16, const kmirror_setting*);
MEMBER(kmirror_metric, label_count, 24, size_t);
MEMBER(kmirror_metric, jmx_name, 32, kmirror_slice);
MEMBER(kmirror_metric, help, 48, kmirror_slice);
MEMBER(kmirror_metric, counter, 64, bool);
MEMBER(kmirror_metric, value, 72, double);

// A declaration that differs from the header's does not compile.
const char* kmirror_version(void);
const char* kmirror_last_error(void);
kmirror_slice kmirror_text(const char* text);
kmirror_code kmirror_fail(kmirror_token token, kmirror_code code, kmirror_slice message);
kmirror_code kmirror_complete(kmirror_token token);
kmirror_code kmirror_complete_bytes(kmirror_token token, kmirror_slice bytes);
kmirror_code kmirror_complete_description(kmirror_token token,
                                          const kmirror_log_description* description);
kmirror_code kmirror_complete_append(kmirror_token token, int64_t end, int64_t committed_end);
kmirror_code kmirror_complete_offset(kmirror_token token, int64_t offset);
kmirror_code kmirror_complete_brokers(kmirror_token token, const int32_t* brokers, size_t count);
kmirror_code kmirror_complete_transactions(kmirror_token token,
                                           const kmirror_open_transaction* open, size_t count);
kmirror_code kmirror_complete_tails(kmirror_token token, const kmirror_preserved_tail* tails,
                                    size_t count);
kmirror_code kmirror_check_record_write(const kmirror_record_version* stored,
                                        kmirror_record_version next);
kmirror_code kmirror_complete_topic(kmirror_token token, const kmirror_topic* topic);
kmirror_code kmirror_catalog_load(const kmirror_slice* values, size_t count,
                                  kmirror_catalog** catalog);
void kmirror_catalog_destroy(kmirror_catalog* catalog);
int64_t kmirror_catalog_version(const kmirror_catalog* catalog);
size_t kmirror_catalog_mirrors(const kmirror_catalog* catalog, kmirror_slice* names,
                               size_t capacity);
size_t kmirror_catalog_topics(const kmirror_catalog* catalog, kmirror_slice mirror,
                              kmirror_slice* names, size_t capacity);
bool kmirror_catalog_is_obsolete(const kmirror_catalog* catalog, const kmirror_record_key* key,
                                 kmirror_slice value);
kmirror_gate kmirror_catalog_gate(const kmirror_catalog* catalog, kmirror_slice topic,
                                  kmirror_topic_id id);
kmirror_code kmirror_complete_groups(kmirror_token token, const kmirror_group* groups,
                                     size_t count);
kmirror_code kmirror_complete_settings(kmirror_token token, const kmirror_setting* settings,
                                       size_t count);
kmirror_code kmirror_complete_acls(kmirror_token token, const kmirror_acl* acls, size_t count);
kmirror_code kmirror_complete_answers(kmirror_token token, const kmirror_answer* answers,
                                      size_t count);
kmirror_code kmirror_complete_texts(kmirror_token token, const kmirror_slice* texts, size_t count);
kmirror_code kmirror_engine_create(const kmirror_host* host, kmirror_engine** engine);
kmirror_code kmirror_engine_destroy(kmirror_engine* engine);
kmirror_code kmirror_engine_on_catalog(kmirror_engine* engine, const kmirror_catalog* catalog);
kmirror_code kmirror_engine_on_leadership(kmirror_engine* engine,
                                          const kmirror_leadership* leadership);
kmirror_code kmirror_engine_on_leadership_lost(kmirror_engine* engine, kmirror_partition partition);
kmirror_code kmirror_engine_on_committed(kmirror_engine* engine, kmirror_partition partition,
                                         int64_t committed_end);
kmirror_code kmirror_engine_on_sync_role(kmirror_engine* engine, kmirror_slice mirror,
                                         bool syncing);
kmirror_code kmirror_engine_on_rate_share(kmirror_engine* engine, kmirror_slice mirror,
                                          double share);
kmirror_code kmirror_engine_command(kmirror_engine* engine, const kmirror_command* command,
                                    void (*done)(void* context, kmirror_code code,
                                                 kmirror_slice message),
                                    void* context);
kmirror_code kmirror_engine_handle_admin(kmirror_engine* engine, kmirror_slice request,
                                         const kmirror_admin_caller* caller);
kmirror_code kmirror_engine_collect_metrics(kmirror_engine* engine,
                                            void (*done)(void* context, kmirror_code code,
                                                         const kmirror_metric* metrics,
                                                         size_t count),
                                            void* context);

// The linker must find each of them.
typedef void (*function)(void);
const function functions_of_1_0[] = {
    (function)kmirror_version,
    (function)kmirror_last_error,
    (function)kmirror_text,
    (function)kmirror_fail,
    (function)kmirror_complete,
    (function)kmirror_complete_bytes,
    (function)kmirror_complete_description,
    (function)kmirror_complete_append,
    (function)kmirror_complete_offset,
    (function)kmirror_complete_brokers,
    (function)kmirror_complete_transactions,
    (function)kmirror_complete_tails,
    (function)kmirror_check_record_write,
    (function)kmirror_complete_topic,
    (function)kmirror_catalog_load,
    (function)kmirror_catalog_destroy,
    (function)kmirror_catalog_version,
    (function)kmirror_catalog_mirrors,
    (function)kmirror_catalog_topics,
    (function)kmirror_catalog_is_obsolete,
    (function)kmirror_catalog_gate,
    (function)kmirror_complete_groups,
    (function)kmirror_complete_settings,
    (function)kmirror_complete_acls,
    (function)kmirror_complete_answers,
    (function)kmirror_complete_texts,
    (function)kmirror_engine_create,
    (function)kmirror_engine_destroy,
    (function)kmirror_engine_on_catalog,
    (function)kmirror_engine_on_leadership,
    (function)kmirror_engine_on_leadership_lost,
    (function)kmirror_engine_on_committed,
    (function)kmirror_engine_on_sync_role,
    (function)kmirror_engine_on_rate_share,
    (function)kmirror_engine_command,
    (function)kmirror_engine_handle_admin,
    (function)kmirror_engine_collect_metrics,
};
