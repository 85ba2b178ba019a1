// The tables of a host that has every ability. They are in C so that its compiler checks each
// exported Go function against kmirror.h.
#include "_cgo_export.h"

const kmirror_log_store kmirror_go_log_store = {
    .size = sizeof(kmirror_log_store),
    .describe = kmirrorGoDescribe,
    .read = kmirrorGoRead,
    .append = kmirrorGoAppend,
    .restart = kmirrorGoRestart,
    .trim = kmirrorGoTrim,
    .await_replicas = kmirrorGoAwaitReplicas,
    .list_open_transactions = kmirrorGoOpenTransactions,
    .set_writable = kmirrorGoSetWritable,
    .list_preserved_tails = kmirrorGoListTails,
    .read_preserved_tail = kmirrorGoReadTail,
    .purge_preserved_tail = kmirrorGoPurgeTail,
    .reset_producers = kmirrorGoResetProducers,
    .allow_compaction = kmirrorGoAllowCompaction,
    .hold_cleanup = kmirrorGoHoldCleanup,
    .preserve = kmirrorGoPreserve,
    .cut_keeping = kmirrorGoCut,
    .await_guard = kmirrorGoAwaitGuard,
    .set_ack_limit = kmirrorGoSetAckLimit,
    .abort_transactions = kmirrorGoAbortTransactions,
    .allow_uploads = kmirrorGoAllowUploads,
};

const kmirror_metadata_log kmirror_go_metadata_log = {
    .size = sizeof(kmirror_metadata_log),
    .change_catalog = kmirrorGoChangeCatalog,
    .load_records = kmirrorGoLoadRecords,
    .store_records = kmirrorGoStoreRecords,
    .describe_topics = kmirrorGoDescribeTopics,
    .raise_leader_epochs = kmirrorGoRaiseEpochs,
    .ensure_replicated_topics = kmirrorGoEnsureTopics,
};

const kmirror_sync_target kmirror_go_sync_target = {
    .size = sizeof(kmirror_sync_target),
    .clamp_group_offsets = kmirrorGoClampOffsets,
    .describe_topic_configs = kmirrorGoDescribeTopicConfigs,
    .alter_topic_configs = kmirrorGoAlterTopicConfigs,
    .describe_acls = kmirrorGoDescribeACLs,
    .alter_acls = kmirrorGoAlterACLs,
    .describe_topic_defaults = kmirrorGoTopicDefaults,
    .change_group_offsets = kmirrorGoChangeOffsets,
    .list_group_offsets = kmirrorGoListOffsets,
    .check_topics = kmirrorGoCheckTopics,
    .describe_group_configs = kmirrorGoDescribeGroupConfigs,
    .alter_group_configs = kmirrorGoAlterGroupConfigs,
    .describe_resources = kmirrorGoDescribeResources,
    .describe_quotas = kmirrorGoDescribeQuotas,
    .alter_quotas = kmirrorGoAlterQuotas,
    .describe_scram_users = kmirrorGoDescribeSCRAMUsers,
    .describe_free_space = kmirrorGoDescribeFreeSpace,
};

const kmirror_host kmirror_go_host = {
    .size = sizeof(kmirror_host),
    .log = kmirrorGoLog,
    .may_read_file = kmirrorGoMayReadFile,
    .call_other_engines = kmirrorGoCallOtherEngines,
    .find_hazards = kmirrorGoFindHazards,
    .get_oauth_token = kmirrorGoOAuthToken,
    .sasl_step = kmirrorGoSASLStep,
    .sasl_end = kmirrorGoSASLEnd,
};

const kmirror_admin_caller kmirror_go_admin_caller = {
    .size = sizeof(kmirror_admin_caller),
    .allows = kmirrorGoAllows,
    .answer = kmirrorGoAnswer,
};

const kmirror_admin_listener kmirror_go_admin_listener = {
    .size = sizeof(kmirror_admin_listener),
    .report = kmirrorGoActionReport,
    .log = kmirrorGoActionLog,
    .record = kmirrorGoActionRecord,
    .cancelled = kmirrorGoActionCancelled,
};

kmirror_code kmirror_go_status(kmirror_engine* engine, const kmirror_partition* partition,
                               void* context) {
  return kmirror_engine_status(engine, partition, kmirrorGoStatuses, context);
}

kmirror_code kmirror_go_metrics(kmirror_engine* engine, void* context) {
  return kmirror_engine_collect_metrics(engine, kmirrorGoMetrics, context);
}
