// What 2.0 added to the binary interface, in kmirror_admin.h. See abi.h.
#include "abi.h"
#include "kmirror/capi/admin/kmirror_admin.h"

SAME(KMIRROR_STATUS_WRITABLE, 1);
SAME(KMIRROR_STATUS_SUSPECT, 2);
SAME(KMIRROR_STATUS_NEEDS_RECOVERY, 4);
SAME(KMIRROR_STATUS_SYNCHRONOUS, 8);
SAME(KMIRROR_ACTION_LIST, 9);
SAME(KMIRROR_ACTION_DESCRIBE, 10);
SAME(KMIRROR_ACTION_VERIFY, 11);
SAME(KMIRROR_ACTION_SALVAGE, 12);
SAME(KMIRROR_ACTION_SWITCHOVER, 13);
SAME(KMIRROR_ACTION_SYNCHRONOUS_ON, 14);
SAME(KMIRROR_ACTION_SYNCHRONOUS_OFF, 15);
SAME(KMIRROR_ADMIN_DRY_RUN, 1);
SAME(KMIRROR_ADMIN_DRAIN, 2);
SAME(KMIRROR_ADMIN_FAILED, 4);
SAME(KMIRROR_ADMIN_PURGE, 8);
SAME(KMIRROR_ADMIN_SET_ASIDE, 16);
SAME(KMIRROR_ADMIN_UNFENCED, 32);
SAME(KMIRROR_ADMIN_ABORT, 64);
SAME(KMIRROR_ADMIN_FORCE, 128);
SAME(KMIRROR_ADMIN_TRANSACTIONS, 256);
SAME(KMIRROR_ADMIN_ITEMS_MAX, 100000);

GROWING(kmirror_partition_status, 152);
MEMBER(kmirror_partition_status, size, 0, size_t);
MEMBER(kmirror_partition_status, mirror, 8, kmirror_slice);
MEMBER(kmirror_partition_status, partition, 24, kmirror_partition);
MEMBER(kmirror_partition_status, state, 48, kmirror_state);
MEMBER(kmirror_partition_status, leader_epoch, 52, int32_t);
MEMBER(kmirror_partition_status, flags, 56, uint64_t);
MEMBER(kmirror_partition_status, source_offset, 64, int64_t);
MEMBER(kmirror_partition_status, destination_offset, 72, int64_t);
MEMBER(kmirror_partition_status, lag, 80, int64_t);
MEMBER(kmirror_partition_status, lag_ms, 88, int64_t);
MEMBER(kmirror_partition_status, last_fetch_age_ms, 96, int64_t);
MEMBER(kmirror_partition_status, copied_bytes, 104, int64_t);
MEMBER(kmirror_partition_status, stray_offsets, 112, int64_t);
MEMBER(kmirror_partition_status, waiting_for, 120, kmirror_slice);
MEMBER(kmirror_partition_status, error, 136, kmirror_slice);

GROWING(kmirror_admin_request, 160);
MEMBER(kmirror_admin_request, size, 0, size_t);
MEMBER(kmirror_admin_request, action, 8, kmirror_action);
MEMBER(kmirror_admin_request, flags, 12, uint32_t);
MEMBER(kmirror_admin_request, mirror, 16, kmirror_slice);
MEMBER(kmirror_admin_request, topics, 32, const kmirror_slice*);
MEMBER(kmirror_admin_request, topic_count, 40, size_t);
MEMBER(kmirror_admin_request, settings, 48, const kmirror_setting*);
MEMBER(kmirror_admin_request, setting_count, 56, size_t);
MEMBER(kmirror_admin_request, timeout_ms, 64, int64_t);
MEMBER(kmirror_admin_request, quiet_period_ms, 72, int64_t);
MEMBER(kmirror_admin_request, reverse, 80, kmirror_slice);
MEMBER(kmirror_admin_request, source_settings, 96, const kmirror_setting*);
MEMBER(kmirror_admin_request, source_setting_count, 104, size_t);
MEMBER(kmirror_admin_request, tails, 112, const kmirror_slice*);
MEMBER(kmirror_admin_request, tail_count, 120, size_t);
MEMBER(kmirror_admin_request, export_path, 128, kmirror_slice);
MEMBER(kmirror_admin_request, from, 144, kmirror_slice);

GROWING(kmirror_admin_listener, 48);
MEMBER(kmirror_admin_listener, size, 0, size_t);
MEMBER(kmirror_admin_listener, context, 8, void*);
MEMBER(kmirror_admin_listener, report, 16, void (*)(void*, kmirror_slice));
MEMBER(kmirror_admin_listener, log, 24, void (*)(void*, kmirror_severity, kmirror_slice));
MEMBER(kmirror_admin_listener, record, 32, bool (*)(void*, kmirror_slice));
MEMBER(kmirror_admin_listener, cancelled, 40, bool (*)(void*));

const function admin_functions_of_2_0[] = {
    FUNCTION(
        kmirror_engine_status,
        kmirror_code(kmirror_engine*, const kmirror_partition*,
                     void (*)(void*, kmirror_code, const kmirror_partition_status* const*, size_t),
                     void*)),
    FUNCTION(kmirror_admin_for_engine, kmirror_code(kmirror_engine*, kmirror_admin**)),
    FUNCTION(kmirror_admin_for_cluster,
             kmirror_code(const kmirror_setting*, size_t, kmirror_admin**)),
    FUNCTION(kmirror_admin_destroy, void(kmirror_admin*)),
    FUNCTION(kmirror_admin_run, kmirror_code(const kmirror_admin*, const kmirror_admin_request*,
                                             const kmirror_admin_listener*)),
};
