// What 2.0 added to the binary interface, in kmirror.h. See abi.h.
#include "abi.h"
#include "kmirror/capi/kmirror.h"

TYPE(kmirror_state, int32_t);
TYPE(kmirror_quota_kind, int32_t);
TYPE(kmirror_scram_mechanism, int32_t);

SAME(KMIRROR_STATE_UNKNOWN, -1);
SAME(KMIRROR_STATE_LOG_ALIGNMENT, 0);
SAME(KMIRROR_STATE_EPOCH_FENCING, 1);
SAME(KMIRROR_STATE_ULE_RECOVERY, 2);
SAME(KMIRROR_STATE_MIRRORING, 3);
SAME(KMIRROR_STATE_PAUSING, 4);
SAME(KMIRROR_STATE_PAUSED, 5);
SAME(KMIRROR_STATE_STOPPING, 6);
SAME(KMIRROR_STATE_STOPPED, 7);
SAME(KMIRROR_STATE_FAILED, 8);
SAME(KMIRROR_CONTROL_ABORT, 0);
SAME(KMIRROR_CONTROL_COMMIT, 1);
SAME(KMIRROR_CONTROL_PID_RESET, 7);
SAME(KMIRROR_KAFKA_NOT_LEADER_OR_FOLLOWER, 6);
SAME(KMIRROR_KAFKA_REQUEST_TIMED_OUT, 7);
SAME(KMIRROR_KAFKA_NOT_ENOUGH_REPLICAS, 19);
SAME(KMIRROR_KAFKA_UNSUPPORTED_FOR_MESSAGE_FORMAT, 43);
SAME(KMIRROR_KAFKA_POLICY_VIOLATION, 44);
SAME(KMIRROR_KAFKA_READ_ONLY_TOPIC, 137);
SAME(KMIRROR_ADMIN_TAG, 1279);
SAME(KMIRROR_RESOURCE_CLUSTER_MIRROR, 8);
SAME(KMIRROR_LOG_DRAINING, 4);
SAME(KMIRROR_LOG_UPLOAD_HELD, 8);
SAME(KMIRROR_GUARD_REFUSES_RECORDS, 1);
SAME(KMIRROR_GUARD_REFUSES_MARKERS, 2);
SAME(KMIRROR_GUARD_HOLDS_ACKS, 4);
SAME(KMIRROR_GUARD_REFUSES_TRANSACTIONS, 8);
SAME(KMIRROR_GUARD_FAILS_ACKS, 16);
SAME(KMIRROR_CLEANUP_BY_TIME, 1);
SAME(KMIRROR_CLEANUP_BY_SIZE, 2);
SAME(KMIRROR_CLEANUP_COMPACTS_FREELY, 4);
SAME(KMIRROR_CLOSED_WITHOUT_ACLS, 1);
SAME(KMIRROR_QUOTA_ABSENT, 0);
SAME(KMIRROR_QUOTA_DEFAULT, 1);
SAME(KMIRROR_QUOTA_NAMED, 2);
SAME(KMIRROR_SCRAM_SHA_256, 1);
SAME(KMIRROR_SCRAM_SHA_512, 2);
SAME(KMIRROR_LACKS_GROUPS, 1024);
SAME(KMIRROR_HOLDS_CLEANUP, 1);
SAME(KMIRROR_GUARDS_WRITES, 2);
SAME(KMIRROR_GUARDS_COORDINATORS, 4);
SAME(KMIRROR_TIERS_LOGS, 8);

FIXED(kmirror_offset_range, 16);
MEMBER(kmirror_offset_range, begin, 0, int64_t);
MEMBER(kmirror_offset_range, end, 8, int64_t);

FIXED(kmirror_epoch_end, 16);
MEMBER(kmirror_epoch_end, epoch, 0, int32_t);
MEMBER(kmirror_epoch_end, end, 8, int64_t);

GROWING(kmirror_log_description, 96);
MEMBER(kmirror_log_description, local_start, 56, int64_t);
MEMBER(kmirror_log_description, cut_floor, 64, int64_t);
MEMBER(kmirror_log_description, room_bytes, 72, int64_t);
MEMBER(kmirror_log_description, tier_trouble, 80, kmirror_slice);

FIXED(kmirror_producers, 16);
MEMBER(kmirror_producers, ids, 0, const int64_t*);
MEMBER(kmirror_producers, count, 8, size_t);

GROWING(kmirror_log_store, 184);
MEMBER(kmirror_log_store, allow_compaction, 120,
       void (*)(void*, const kmirror_leadership*, int64_t, kmirror_token));
MEMBER(kmirror_log_store, hold_cleanup, 128,
       void (*)(void*, const kmirror_leadership*, kmirror_token));
MEMBER(kmirror_log_store, preserve, 136,
       void (*)(void*, const kmirror_leadership*, int64_t, int64_t, kmirror_token));
MEMBER(kmirror_log_store, cut_keeping, 144,
       void (*)(void*, const kmirror_leadership*, int64_t, int64_t, int64_t, kmirror_producers,
                kmirror_token));
MEMBER(kmirror_log_store, await_guard, 152,
       void (*)(void*, const kmirror_leadership*, kmirror_token));
MEMBER(kmirror_log_store, set_ack_limit, 160,
       void (*)(void*, const kmirror_leadership*, int64_t, bool, kmirror_token));
MEMBER(kmirror_log_store, abort_transactions, 168,
       void (*)(void*, kmirror_producers, kmirror_token));
MEMBER(kmirror_log_store, allow_uploads, 176,
       void (*)(void*, const kmirror_leadership*, int64_t, kmirror_token));

FIXED(kmirror_replicated_topic_write, 56);
MEMBER(kmirror_replicated_topic_write, topic, 0, kmirror_topic);
MEMBER(kmirror_replicated_topic_write, replicas, 40, int32_t);
MEMBER(kmirror_replicated_topic_write, first_epoch, 44, int32_t);
MEMBER(kmirror_replicated_topic_write, token, 48, kmirror_token);

GROWING(kmirror_metadata_log, 72);
MEMBER(kmirror_metadata_log, ensure_replicated_topics, 64,
       void (*)(void*, const kmirror_replicated_topic_write*, size_t));

FIXED(kmirror_stored_offset, 64);
MEMBER(kmirror_stored_offset, position, 0, kmirror_group_offset);
MEMBER(kmirror_stored_offset, aging, 56, bool);

FIXED(kmirror_group_topics, 32);
MEMBER(kmirror_group_topics, group, 0, kmirror_slice);
MEMBER(kmirror_group_topics, topics, 16, const kmirror_slice*);
MEMBER(kmirror_group_topics, topic_count, 24, size_t);

GROWING(kmirror_resources, 64);
MEMBER(kmirror_resources, size, 0, size_t);
MEMBER(kmirror_resources, topics, 8, const kmirror_slice*);
MEMBER(kmirror_resources, topic_count, 16, size_t);
MEMBER(kmirror_resources, groups, 24, const kmirror_group_topics*);
MEMBER(kmirror_resources, group_count, 32, size_t);
MEMBER(kmirror_resources, transactional_ids, 40, const kmirror_slice*);
MEMBER(kmirror_resources, transactional_id_count, 48, size_t);
MEMBER(kmirror_resources, flags, 56, uint64_t);

FIXED(kmirror_quota_part, 24);
MEMBER(kmirror_quota_part, kind, 0, kmirror_quota_kind);
MEMBER(kmirror_quota_part, name, 8, kmirror_slice);

FIXED(kmirror_quota, 96);
MEMBER(kmirror_quota, user, 0, kmirror_quota_part);
MEMBER(kmirror_quota, client_id, 24, kmirror_quota_part);
MEMBER(kmirror_quota, ip, 48, kmirror_quota_part);
MEMBER(kmirror_quota, key, 72, kmirror_slice);
MEMBER(kmirror_quota, value, 88, double);

FIXED(kmirror_scram_user, 24);
MEMBER(kmirror_scram_user, name, 0, kmirror_slice);
MEMBER(kmirror_scram_user, mechanism, 16, kmirror_scram_mechanism);

FIXED(kmirror_group_change, 104);
MEMBER(kmirror_group_change, leadership, 0, kmirror_leadership);
MEMBER(kmirror_group_change, offsets, 48, const kmirror_group_offset*);
MEMBER(kmirror_group_change, offset_count, 56, size_t);
MEMBER(kmirror_group_change, deleted, 64, const kmirror_group*);
MEMBER(kmirror_group_change, deleted_count, 72, size_t);
MEMBER(kmirror_group_change, renewed, 80, const kmirror_group*);
MEMBER(kmirror_group_change, renewed_count, 88, size_t);
MEMBER(kmirror_group_change, token, 96, kmirror_token);

FIXED(kmirror_offsets_query, 48);
MEMBER(kmirror_offsets_query, partition, 0, kmirror_partition);
MEMBER(kmirror_offsets_query, topic_id, 24, kmirror_topic_id);
MEMBER(kmirror_offsets_query, token, 40, kmirror_token);

FIXED(kmirror_topic_proposal, 48);
MEMBER(kmirror_topic_proposal, topic, 0, kmirror_slice);
MEMBER(kmirror_topic_proposal, replicas, 16, int32_t);
MEMBER(kmirror_topic_proposal, partition_count, 20, int32_t);
MEMBER(kmirror_topic_proposal, settings, 24, const kmirror_setting*);
MEMBER(kmirror_topic_proposal, setting_count, 32, size_t);
MEMBER(kmirror_topic_proposal, token, 40, kmirror_token);

FIXED(kmirror_group_query, 24);
MEMBER(kmirror_group_query, group, 0, kmirror_slice);
MEMBER(kmirror_group_query, token, 16, kmirror_token);

FIXED(kmirror_group_config_change, 56);
MEMBER(kmirror_group_config_change, group, 0, kmirror_slice);
MEMBER(kmirror_group_config_change, set, 16, const kmirror_setting*);
MEMBER(kmirror_group_config_change, set_count, 24, size_t);
MEMBER(kmirror_group_config_change, removed, 32, const kmirror_slice*);
MEMBER(kmirror_group_config_change, removed_count, 40, size_t);
MEMBER(kmirror_group_config_change, token, 48, kmirror_token);

GROWING(kmirror_sync_target, 152);
MEMBER(kmirror_sync_target, describe_topic_defaults, 64, void (*)(void*, kmirror_token));
MEMBER(kmirror_sync_target, change_group_offsets, 72,
       void (*)(void*, const kmirror_group_change*, size_t));
MEMBER(kmirror_sync_target, list_group_offsets, 80,
       void (*)(void*, const kmirror_offsets_query*, size_t));
MEMBER(kmirror_sync_target, check_topics, 88,
       void (*)(void*, const kmirror_topic_proposal*, size_t));
MEMBER(kmirror_sync_target, describe_group_configs, 96,
       void (*)(void*, const kmirror_group_query*, size_t));
MEMBER(kmirror_sync_target, alter_group_configs, 104,
       void (*)(void*, const kmirror_group_config_change*, size_t));
MEMBER(kmirror_sync_target, describe_resources, 112, void (*)(void*, kmirror_token));
MEMBER(kmirror_sync_target, describe_quotas, 120, void (*)(void*, kmirror_token));
MEMBER(kmirror_sync_target, alter_quotas, 128,
       void (*)(void*, const kmirror_quota*, size_t, const kmirror_quota*, size_t, kmirror_token));
MEMBER(kmirror_sync_target, describe_scram_users, 136, void (*)(void*, kmirror_token));
MEMBER(kmirror_sync_target, describe_free_space, 144, void (*)(void*, kmirror_token));

FIXED(kmirror_sasl_login, 88);
MEMBER(kmirror_sasl_login, id, 0, uint64_t);
MEMBER(kmirror_sasl_login, mechanism, 8, kmirror_slice);
MEMBER(kmirror_sasl_login, mirror, 24, kmirror_slice);
MEMBER(kmirror_sasl_login, broker_host, 40, kmirror_slice);
MEMBER(kmirror_sasl_login, settings, 56, const kmirror_setting*);
MEMBER(kmirror_sasl_login, setting_count, 64, size_t);
MEMBER(kmirror_sasl_login, options, 72, const kmirror_setting*);
MEMBER(kmirror_sasl_login, option_count, 80, size_t);

GROWING(kmirror_host, 176);
MEMBER(kmirror_host, abilities, 136, uint64_t);
MEMBER(kmirror_host, sasl_mechanisms, 144, const kmirror_slice*);
MEMBER(kmirror_host, sasl_mechanism_count, 152, size_t);
MEMBER(kmirror_host, sasl_step, 160,
       void (*)(void*, const kmirror_sasl_login*, kmirror_slice, kmirror_token));
MEMBER(kmirror_host, sasl_end, 168, void (*)(void*, uint64_t));

const function engine_functions_of_2_0[] = {
    FUNCTION(kmirror_state_name, kmirror_slice(kmirror_state)),
    FUNCTION(kmirror_complete_tails_keeping,
             kmirror_code(kmirror_token, const kmirror_preserved_tail*, const kmirror_producers*,
                          size_t)),
    FUNCTION(kmirror_complete_producers, kmirror_code(kmirror_token, const int64_t*, size_t)),
    FUNCTION(kmirror_complete_cleanup,
             kmirror_code(kmirror_token, int64_t, int64_t, const int32_t*, size_t)),
    FUNCTION(kmirror_complete_replicated_topic,
             kmirror_code(kmirror_token, const kmirror_topic*, int32_t)),
    FUNCTION(kmirror_gate_error, int16_t(kmirror_gate)),
    FUNCTION(kmirror_catalog_guard,
             uint32_t(const kmirror_catalog*, kmirror_slice, kmirror_topic_id)),
    FUNCTION(kmirror_catalog_cleanup,
             uint32_t(const kmirror_catalog*, kmirror_slice, kmirror_topic_id)),
    FUNCTION(kmirror_complete_stored_offsets,
             kmirror_code(kmirror_token, const kmirror_stored_offset*, size_t)),
    FUNCTION(kmirror_complete_resources, kmirror_code(kmirror_token, const kmirror_resources*)),
    FUNCTION(kmirror_complete_quotas, kmirror_code(kmirror_token, const kmirror_quota*, size_t)),
    FUNCTION(kmirror_complete_scram_users,
             kmirror_code(kmirror_token, const kmirror_scram_user*, size_t)),
    FUNCTION(kmirror_complete_free_space, kmirror_code(kmirror_token, int64_t)),
};
