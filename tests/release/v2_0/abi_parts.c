// What 2.0 added to the binary interface, in kmirror_parts.h. See abi.h.
#include "abi.h"
#include "kmirror/capi/parts/kmirror_parts.h"

TYPE(kmirror_admission, int32_t);
TYPE(kmirror_trigger, int32_t);
TYPE(kmirror_occasion, int32_t);
TYPE(kmirror_question, int32_t);
TYPE(kmirror_step_kind, int32_t);
TYPE(kmirror_refusal, int32_t);
TYPE(kmirror_continuity, int32_t);
TYPE(kmirror_divergence, int32_t);

SAME(KMIRROR_BATCH_BYTES_MAX, 134217728);
SAME(KMIRROR_BATCH_PREFIX_BYTES, 128);
SAME(KMIRROR_BATCH_COMPRESSION, 7);
SAME(KMIRROR_BATCH_LOG_APPEND_TIME, 8);
SAME(KMIRROR_BATCH_TRANSACTIONAL, 16);
SAME(KMIRROR_BATCH_CONTROL, 32);
SAME(KMIRROR_BATCH_DELETE_HORIZON, 64);
SAME(KMIRROR_RECENT_BATCHES_MAX, 5);
SAME(KMIRROR_PRODUCERS_MAX, 100000);
SAME(KMIRROR_ADMISSION_APPEND, 0);
SAME(KMIRROR_ADMISSION_DUPLICATE, 1);
SAME(KMIRROR_ADMISSION_OUT_OF_ORDER, 2);
SAME(KMIRROR_ADMISSION_STALE_EPOCH, 3);
SAME(KMIRROR_TRIGGER_NONE, -1);
SAME(KMIRROR_TRIGGER_START, 0);
SAME(KMIRROR_TRIGGER_PAUSE, 1);
SAME(KMIRROR_TRIGGER_RESUME, 2);
SAME(KMIRROR_TRIGGER_STOP, 3);
SAME(KMIRROR_TRIGGER_ALIGNED, 4);
SAME(KMIRROR_TRIGGER_EPOCH_REACHED, 5);
SAME(KMIRROR_TRIGGER_TAIL_CUT, 6);
SAME(KMIRROR_TRIGGER_DRAINED, 7);
SAME(KMIRROR_TRIGGER_SEALED, 8);
SAME(KMIRROR_TRIGGER_RETRY, 9);
SAME(KMIRROR_TRIGGER_EPOCH_OVERTAKEN, 10);
SAME(KMIRROR_TRIGGER_DIVERGED, 11);
SAME(KMIRROR_TRIGGER_FAIL, 12);
SAME(KMIRROR_TRIGGER_INCOMPLETE, 13);
SAME(KMIRROR_CONVERGE_AT_START, 0);
SAME(KMIRROR_CONVERGE_AGAIN, 1);
SAME(KMIRROR_CONVERGE_AFTER_UNCLEAN_ELECTION, 2);
SAME(KMIRROR_ASK_SOURCE_BATCHES, 1);
SAME(KMIRROR_ASK_SOURCE_EPOCH_END, 2);
SAME(KMIRROR_ASK_SOURCE_START, 3);
SAME(KMIRROR_ASK_SOURCE_LEADER_EPOCH, 4);
SAME(KMIRROR_ASK_IF_COMPACTED, 5);
SAME(KMIRROR_ASK_SOURCE_MIRROR, 6);
SAME(KMIRROR_ASK_LOCAL_BATCHES, 7);
SAME(KMIRROR_ASK_OPEN_TRANSACTIONS, 8);
SAME(KMIRROR_ASK_IF_OWN_RETENTION, 9);
SAME(KMIRROR_STEP_QUESTION, 0);
SAME(KMIRROR_STEP_WAIT, 1);
SAME(KMIRROR_STEP_REFUSAL, 2);
SAME(KMIRROR_STEP_PLAN, 3);
SAME(KMIRROR_STEP_CONTINUITY, 4);
SAME(KMIRROR_STEP_SAME, 5);
SAME(KMIRROR_STEP_CHANGED, 6);
SAME(KMIRROR_REFUSAL_DIVERGED, 1);
SAME(KMIRROR_REFUSAL_RECREATED, 2);
SAME(KMIRROR_REFUSAL_UNRELATED_TOPIC, 3);
SAME(KMIRROR_CONTINUITY_FETCH, 1);
SAME(KMIRROR_CONTINUITY_RESTART, 2);
SAME(KMIRROR_CONTINUITY_COPY_AGAIN, 3);
SAME(KMIRROR_CONTINUITY_RECOVER, 4);
SAME(KMIRROR_DIVERGENCE_NONE, 0);
SAME(KMIRROR_DIVERGENCE_BY_EPOCH, 1);
SAME(KMIRROR_DIVERGENCE_BY_CONTENT, 2);

FIXED(kmirror_batch, 72);
MEMBER(kmirror_batch, base_offset, 0, int64_t);
MEMBER(kmirror_batch, last_offset, 8, int64_t);
MEMBER(kmirror_batch, leader_epoch, 16, int32_t);
MEMBER(kmirror_batch, bytes, 20, uint32_t);
MEMBER(kmirror_batch, crc, 24, uint32_t);
MEMBER(kmirror_batch, magic, 28, int8_t);
MEMBER(kmirror_batch, attributes, 30, uint16_t);
MEMBER(kmirror_batch, base_timestamp, 32, int64_t);
MEMBER(kmirror_batch, max_timestamp, 40, int64_t);
MEMBER(kmirror_batch, producer_id, 48, int64_t);
MEMBER(kmirror_batch, producer_epoch, 56, int16_t);
MEMBER(kmirror_batch, control_type, 58, int16_t);
MEMBER(kmirror_batch, base_sequence, 60, int32_t);
MEMBER(kmirror_batch, record_count, 64, int32_t);
MEMBER(kmirror_batch, coordinator_epoch, 68, int32_t);

FIXED(kmirror_recent_batch, 24);
MEMBER(kmirror_recent_batch, first_sequence, 0, int32_t);
MEMBER(kmirror_recent_batch, last_sequence, 4, int32_t);
MEMBER(kmirror_recent_batch, base_offset, 8, int64_t);
MEMBER(kmirror_recent_batch, last_offset, 16, int64_t);

FIXED(kmirror_producer_state, 160);
MEMBER(kmirror_producer_state, id, 0, int64_t);
MEMBER(kmirror_producer_state, epoch, 8, int16_t);
MEMBER(kmirror_producer_state, coordinator_epoch, 12, int32_t);
MEMBER(kmirror_producer_state, last_timestamp_ms, 16, int64_t);
MEMBER(kmirror_producer_state, transaction_start, 24, int64_t);
MEMBER(kmirror_producer_state, recent, 32, kmirror_recent_batch[5]);
MEMBER(kmirror_producer_state, recent_count, 152, size_t);

FIXED(kmirror_aborted_transaction, 32);
MEMBER(kmirror_aborted_transaction, producer_id, 0, int64_t);
MEMBER(kmirror_aborted_transaction, first_offset, 8, int64_t);
MEMBER(kmirror_aborted_transaction, marker_offset, 16, int64_t);
MEMBER(kmirror_aborted_transaction, last_stable_offset, 24, int64_t);

GROWING(kmirror_stop_batches, 64);
MEMBER(kmirror_stop_batches, size, 0, size_t);
MEMBER(kmirror_stop_batches, open, 8, const kmirror_open_transaction*);
MEMBER(kmirror_stop_batches, open_count, 16, size_t);
MEMBER(kmirror_stop_batches, kept, 24, const kmirror_open_transaction*);
MEMBER(kmirror_stop_batches, kept_count, 32, size_t);
MEMBER(kmirror_stop_batches, first_offset, 40, int64_t);
MEMBER(kmirror_stop_batches, leader_epoch, 48, int32_t);
MEMBER(kmirror_stop_batches, timestamp_ms, 56, int64_t);

GROWING(kmirror_record_fields, 152);
MEMBER(kmirror_record_fields, size, 0, size_t);
MEMBER(kmirror_record_fields, state, 8, kmirror_state);
MEMBER(kmirror_record_fields, previous_state, 12, kmirror_state);
MEMBER(kmirror_record_fields, error, 16, kmirror_slice);
MEMBER(kmirror_record_fields, retry_attempt, 32, int32_t);
MEMBER(kmirror_record_fields, version, 36, kmirror_record_version);
MEMBER(kmirror_record_fields, source_epoch, 44, int32_t);
MEMBER(kmirror_record_fields, target_epoch, 48, int32_t);
MEMBER(kmirror_record_fields, aligned, 52, bool);
MEMBER(kmirror_record_fields, last_mirrored, 56, kmirror_epoch_end);
MEMBER(kmirror_record_fields, reset, 72, kmirror_epoch_end);
MEMBER(kmirror_record_fields, copy_again, 88, kmirror_slice);
MEMBER(kmirror_record_fields, suspect, 104, bool);
MEMBER(kmirror_record_fields, refilling, 105, bool);
MEMBER(kmirror_record_fields, compacted_here, 106, bool);
MEMBER(kmirror_record_fields, level, 112, kmirror_epoch_end);
MEMBER(kmirror_record_fields, level_time_ms, 128, int64_t);
MEMBER(kmirror_record_fields, unchecked_from, 136, int64_t);
MEMBER(kmirror_record_fields, relies_on, 144, int64_t);

GROWING(kmirror_logs, 64);
MEMBER(kmirror_logs, size, 0, size_t);
MEMBER(kmirror_logs, start, 8, int64_t);
MEMBER(kmirror_logs, end, 16, int64_t);
MEMBER(kmirror_logs, epochs, 24, const kmirror_epoch_start*);
MEMBER(kmirror_logs, epoch_count, 32, size_t);
MEMBER(kmirror_logs, lacks_epochs, 40, bool);
MEMBER(kmirror_logs, lacks_cuts, 41, bool);
MEMBER(kmirror_logs, source_compacted, 42, bool);
MEMBER(kmirror_logs, source_has_topic_id, 43, bool);
MEMBER(kmirror_logs, source_lacks_epoch_ends, 44, bool);
MEMBER(kmirror_logs, follow_unclean_elections, 45, bool);
MEMBER(kmirror_logs, never_search, 46, bool);
MEMBER(kmirror_logs, source_leader_epoch, 48, int32_t);
MEMBER(kmirror_logs, source_start, 56, int64_t);

FIXED(kmirror_other_mirror, 16);
MEMBER(kmirror_other_mirror, record, 0, const kmirror_record*);
MEMBER(kmirror_other_mirror, same_source, 8, bool);

FIXED(kmirror_cleanup_extent, 16);
MEMBER(kmirror_cleanup_extent, start, 0, int64_t);
MEMBER(kmirror_cleanup_extent, compacted_end, 8, int64_t);

GROWING(kmirror_situation, 88);
MEMBER(kmirror_situation, size, 0, size_t);
MEMBER(kmirror_situation, occasion, 8, kmirror_occasion);
MEMBER(kmirror_situation, leader_epoch, 12, int32_t);
MEMBER(kmirror_situation, logs, 16, const kmirror_logs*);
MEMBER(kmirror_situation, record, 24, const kmirror_record*);
MEMBER(kmirror_situation, cleanup, 32, const kmirror_cleanup_extent*);
MEMBER(kmirror_situation, lookup, 40, kmirror_slice);
MEMBER(kmirror_situation, lookup_time_ms, 56, int64_t);
MEMBER(kmirror_situation, known_same_topic, 64, bool);
MEMBER(kmirror_situation, other_mirrors, 72, const kmirror_other_mirror*);
MEMBER(kmirror_situation, other_mirror_count, 80, size_t);

GROWING(kmirror_step, 144);
MEMBER(kmirror_step, size, 0, size_t);
MEMBER(kmirror_step, kind, 8, kmirror_step_kind);
MEMBER(kmirror_step, question, 12, kmirror_question);
MEMBER(kmirror_step, refusal, 16, kmirror_refusal);
MEMBER(kmirror_step, continuity, 20, kmirror_continuity);
MEMBER(kmirror_step, why, 24, kmirror_slice);
MEMBER(kmirror_step, offset, 40, int64_t);
MEMBER(kmirror_step, max_bytes, 48, int64_t);
MEMBER(kmirror_step, epoch, 56, int32_t);
MEMBER(kmirror_step, same_topic, 60, bool);
MEMBER(kmirror_step, diverged, 61, bool);
MEMBER(kmirror_step, common_end, 64, int64_t);
MEMBER(kmirror_step, lost, 72, kmirror_offset_range);
MEMBER(kmirror_step, last_mirrored, 88, kmirror_epoch_end);
MEMBER(kmirror_step, epochs_agree_to, 104, int64_t);
MEMBER(kmirror_step, same_batch, 112, int64_t);
MEMBER(kmirror_step, different_batch, 120, int64_t);
MEMBER(kmirror_step, divergence, 128, kmirror_divergence);
MEMBER(kmirror_step, searches, 132, int32_t);
MEMBER(kmirror_step, incomparable, 136, int64_t);

GROWING(kmirror_fetched, 40);
MEMBER(kmirror_fetched, size, 0, size_t);
MEMBER(kmirror_fetched, batches, 8, const kmirror_batch*);
MEMBER(kmirror_fetched, batch_count, 16, size_t);
MEMBER(kmirror_fetched, out_of_range, 24, bool);
MEMBER(kmirror_fetched, is_gap, 25, bool);
MEMBER(kmirror_fetched, high_watermark, 32, int64_t);

const function parts_functions_of_2_0[] = {
    FUNCTION(kmirror_batches_scan,
             kmirror_code(kmirror_slice, bool, kmirror_batch*, size_t, size_t*)),
    FUNCTION(kmirror_batch_parse, kmirror_code(kmirror_slice, kmirror_batch*)),
    FUNCTION(kmirror_batch_ends_transaction, bool(const kmirror_batch*)),
    FUNCTION(kmirror_batch_resets_producers, bool(const kmirror_batch*)),
    FUNCTION(kmirror_epochs_create, kmirror_code(kmirror_epochs**)),
    FUNCTION(kmirror_epochs_destroy, void(kmirror_epochs*)),
    FUNCTION(kmirror_epochs_observe, kmirror_code(kmirror_epochs*, int32_t, int64_t)),
    FUNCTION(kmirror_epochs_trim, kmirror_code(kmirror_epochs*, int64_t)),
    FUNCTION(kmirror_epochs_cut, kmirror_code(kmirror_epochs*, int64_t)),
    FUNCTION(kmirror_epochs_entries,
             kmirror_code(kmirror_epochs*, const kmirror_epoch_start**, size_t*)),
    FUNCTION(kmirror_epochs_last, int32_t(const kmirror_epochs*)),
    FUNCTION(kmirror_epochs_at, int32_t(const kmirror_epochs*, int64_t)),
    FUNCTION(kmirror_epochs_start_above, int64_t(const kmirror_epochs*, int32_t, int64_t)),
    FUNCTION(kmirror_epochs_end_of, kmirror_epoch_end(const kmirror_epochs*, int32_t, int64_t)),
    FUNCTION(kmirror_tracker_create,
             kmirror_code(const kmirror_producer_state*, size_t, kmirror_tracker**)),
    FUNCTION(kmirror_tracker_destroy, void(kmirror_tracker*)),
    FUNCTION(kmirror_tracker_apply,
             kmirror_code(kmirror_tracker*, const kmirror_batch*, kmirror_aborted_transaction*)),
    FUNCTION(kmirror_tracker_open_transactions,
             kmirror_code(kmirror_tracker*, const kmirror_open_transaction**, size_t*)),
    FUNCTION(kmirror_tracker_last_stable_offset, int64_t(const kmirror_tracker*, int64_t)),
    FUNCTION(kmirror_tracker_snapshot,
             kmirror_code(kmirror_tracker*, const kmirror_producer_state**, size_t*)),
    FUNCTION(kmirror_tracker_check, kmirror_code(const kmirror_tracker*, const kmirror_batch*,
                                                 kmirror_admission*, int64_t*)),
    FUNCTION(kmirror_needs_bump, bool(int32_t, int32_t)),
    FUNCTION(kmirror_bump_target, int32_t(int32_t, int32_t)),
    FUNCTION(kmirror_stop_target, int32_t(int32_t, int32_t)),
    FUNCTION(kmirror_stop_batches_encode,
             kmirror_code(const kmirror_stop_batches*, char*, size_t, size_t*)),
    FUNCTION(kmirror_record_load, kmirror_code(kmirror_slice, kmirror_record**)),
    FUNCTION(kmirror_record_destroy, void(kmirror_record*)),
    FUNCTION(kmirror_record_encode, kmirror_code(kmirror_record*, kmirror_slice*)),
    FUNCTION(kmirror_record_get, kmirror_code(const kmirror_record*, kmirror_record_fields*)),
    FUNCTION(kmirror_record_set, kmirror_code(kmirror_record*, const kmirror_record_fields*)),
    FUNCTION(kmirror_record_advance, kmirror_code(kmirror_record*, kmirror_trigger)),
    FUNCTION(kmirror_requested_trigger, kmirror_trigger(kmirror_state, kmirror_state)),
    FUNCTION(kmirror_is_legal_transition, bool(kmirror_state, kmirror_state)),
    FUNCTION(kmirror_converge, kmirror_code(const kmirror_situation*, kmirror_machine**)),
    FUNCTION(kmirror_check_continuity, kmirror_code(const kmirror_logs*, kmirror_machine**)),
    FUNCTION(kmirror_check_last_batch,
             kmirror_code(const kmirror_logs*, int64_t, kmirror_machine**)),
    FUNCTION(kmirror_check_same_topic,
             kmirror_code(const kmirror_logs*, int64_t, kmirror_epoch_end, kmirror_machine**)),
    FUNCTION(kmirror_machine_destroy, void(kmirror_machine*)),
    FUNCTION(kmirror_machine_step, const kmirror_step*(const kmirror_machine*)),
    FUNCTION(kmirror_answer_fetch, kmirror_code(kmirror_machine*, const kmirror_fetched*)),
    FUNCTION(kmirror_answer_batches, kmirror_code(kmirror_machine*, const kmirror_batch*, size_t)),
    FUNCTION(kmirror_answer_epoch_end, kmirror_code(kmirror_machine*, kmirror_epoch_end)),
    FUNCTION(kmirror_answer_offset, kmirror_code(kmirror_machine*, int64_t)),
    FUNCTION(kmirror_answer_order, kmirror_code(kmirror_machine*, int32_t)),
    FUNCTION(kmirror_answer_whether, kmirror_code(kmirror_machine*, bool)),
    FUNCTION(kmirror_answer_transactions,
             kmirror_code(kmirror_machine*, const kmirror_open_transaction*, size_t)),
    FUNCTION(kmirror_answer_lookup, kmirror_code(kmirror_machine*, kmirror_slice)),
    FUNCTION(kmirror_lookup_encode,
             kmirror_code(kmirror_slice, kmirror_partition, char*, size_t, size_t*)),
    FUNCTION(kmirror_plan_begin, kmirror_code(const kmirror_machine*, kmirror_record*)),
    FUNCTION(kmirror_plan_end,
             kmirror_code(const kmirror_machine*, kmirror_offset_range, int32_t, kmirror_record*)),
    FUNCTION(kmirror_silence_create, kmirror_code(kmirror_silence**)),
    FUNCTION(kmirror_silence_destroy, void(kmirror_silence*)),
    FUNCTION(kmirror_silence_note, kmirror_code(kmirror_silence*, kmirror_offset_range, int64_t)),
    FUNCTION(kmirror_silence_note_batch, kmirror_code(kmirror_silence*, int64_t)),
    FUNCTION(kmirror_silence_is_gap, bool(const kmirror_silence*, kmirror_offset_range, int64_t)),
};
