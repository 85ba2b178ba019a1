// What 2.0 added to the binary interface, in kmirror_cluster.h and kmirror_contracts.h. See abi.h.
#include "abi.h"
#include "kmirror/capi/testkit/cluster/kmirror_cluster.h"
#include "kmirror/capi/testkit/kmirror_contracts.h"

SAME(KMIRROR_HARNESS_SHARE_GROUPS, 1);
SAME(KMIRROR_HARNESS_OPEN_WITHOUT_ACLS, 2);
SAME(KMIRROR_HARNESS_TAKES_ANY_TOPIC_SETTING, 4);
SAME(KMIRROR_HARNESS_TAKES_ANY_GROUP_SETTING, 8);

GROWING(kmirror_cluster_options, 48);
MEMBER(kmirror_cluster_options, size, 0, size_t);
MEMBER(kmirror_cluster_options, name, 8, kmirror_slice);
MEMBER(kmirror_cluster_options, settings, 24, const kmirror_setting*);
MEMBER(kmirror_cluster_options, setting_count, 32, size_t);
MEMBER(kmirror_cluster_options, timeout_ms, 40, int64_t);

GROWING(kmirror_harness, 168);
MEMBER(kmirror_harness, size, 0, size_t);
MEMBER(kmirror_harness, context, 8, void*);
MEMBER(kmirror_harness, report, 16, void (*)(void*, kmirror_slice));
MEMBER(kmirror_harness, start, 24, void (*)(void*, kmirror_check*, kmirror_token));
MEMBER(kmirror_harness, stop, 32, void (*)(void*, kmirror_token));
MEMBER(kmirror_harness, elect, 40,
       void (*)(void*, const kmirror_partition*, int32_t, kmirror_token));
MEMBER(kmirror_harness, crash, 48, void (*)(void*, kmirror_token));
MEMBER(kmirror_harness, produce, 56,
       void (*)(void*, const kmirror_partition*, kmirror_slice, kmirror_token));
MEMBER(kmirror_harness, set_asleep, 64, void (*)(void*, int32_t, bool, kmirror_token));
MEMBER(kmirror_harness, new_producer_id, 72, void (*)(void*, kmirror_token));
MEMBER(kmirror_harness, clean, 80, void (*)(void*, const kmirror_partition*, kmirror_token));
MEMBER(kmirror_harness, consume, 88, void (*)(void*, const kmirror_partition*, kmirror_token));
MEMBER(kmirror_harness, fetch_offset, 96,
       void (*)(void*, kmirror_slice, const kmirror_partition*, kmirror_token));
MEMBER(kmirror_harness, commit_offset, 104,
       void (*)(void*, kmirror_slice, const kmirror_partition*, int64_t, kmirror_token));
MEMBER(kmirror_harness, set_member, 112,
       void (*)(void*, kmirror_slice, kmirror_slice, bool, kmirror_token));
MEMBER(kmirror_harness, age_offsets, 120, void (*)(void*, kmirror_token));
MEMBER(kmirror_harness, init_transactions, 128, void (*)(void*, kmirror_slice, kmirror_token));
MEMBER(kmirror_harness, run, 136, void (*)(void*, int64_t));
MEMBER(kmirror_harness, patience_ms, 144, int64_t);
MEMBER(kmirror_harness, flags, 152, uint64_t);
MEMBER(kmirror_harness, upload, 160, void (*)(void*, const kmirror_partition*, kmirror_token));

const function testkit_functions_of_2_0[] = {
    FUNCTION(kmirror_cluster_start,
             kmirror_code(const kmirror_cluster_options*, kmirror_cluster**)),
    FUNCTION(kmirror_cluster_destroy, void(kmirror_cluster*)),
    FUNCTION(kmirror_cluster_name, const char*(const kmirror_cluster*)),
    FUNCTION(kmirror_cluster_bootstrap_servers, const char*(const kmirror_cluster*)),
    FUNCTION(kmirror_cluster_create_topic, kmirror_code(kmirror_cluster*, kmirror_slice, int32_t)),
    FUNCTION(kmirror_cluster_end_offset,
             kmirror_code(kmirror_cluster*, kmirror_partition, int64_t*)),
    FUNCTION(kmirror_cluster_group_offset,
             kmirror_code(kmirror_cluster*, kmirror_slice, kmirror_partition, int64_t*)),
    FUNCTION(kmirror_cluster_crash, kmirror_code(kmirror_cluster*)),
    FUNCTION(kmirror_cluster_restart, kmirror_code(kmirror_cluster*)),
    FUNCTION(kmirror_cluster_elect, kmirror_code(kmirror_cluster*, kmirror_partition)),
    FUNCTION(kmirror_cluster_elect_uncleanly,
             kmirror_code(kmirror_cluster*, kmirror_partition, int64_t, int64_t*)),
    FUNCTION(kmirror_cluster_start_mirror,
             kmirror_code(kmirror_cluster*, kmirror_cluster*, kmirror_slice, const kmirror_setting*,
                          size_t)),
    FUNCTION(kmirror_cluster_stop_mirror, kmirror_code(kmirror_cluster*, kmirror_cluster*)),
    FUNCTION(kmirror_cluster_drain_mirror, kmirror_code(kmirror_cluster*, kmirror_cluster*)),
    FUNCTION(kmirror_cluster_await_caught_up, kmirror_code(kmirror_cluster*, kmirror_cluster*)),
    FUNCTION(kmirror_cluster_await_state,
             kmirror_code(kmirror_cluster*, kmirror_cluster*, kmirror_partition, kmirror_slice)),
    FUNCTION(kmirror_cluster_disconnect_mirror, kmirror_code(kmirror_cluster*, kmirror_cluster*)),
    FUNCTION(kmirror_cluster_connect_mirror, kmirror_code(kmirror_cluster*, kmirror_cluster*)),
    FUNCTION(kmirror_cluster_delay_mirror,
             kmirror_code(kmirror_cluster*, kmirror_cluster*, int64_t)),
    FUNCTION(kmirror_stand_in_create,
             kmirror_code(kmirror_check*, const kmirror_host*, kmirror_stand_in**)),
    FUNCTION(kmirror_stand_in_destroy, void(kmirror_stand_in*)),
    FUNCTION(kmirror_stand_in_on_catalog, kmirror_code(kmirror_stand_in*, const kmirror_catalog*)),
    FUNCTION(kmirror_stand_in_on_leadership,
             kmirror_code(kmirror_stand_in*, const kmirror_leadership*)),
    FUNCTION(kmirror_stand_in_on_leadership_lost,
             kmirror_code(kmirror_stand_in*, kmirror_partition)),
    FUNCTION(kmirror_complete_consumed, kmirror_code(kmirror_token, const int64_t*, size_t)),
    FUNCTION(kmirror_contract_checks, size_t(kmirror_slice*, size_t)),
    FUNCTION(kmirror_contract_run, kmirror_code(kmirror_slice, const kmirror_harness*)),
    FUNCTION(kmirror_simulate, kmirror_code(uint64_t, const kmirror_harness*)),
};
