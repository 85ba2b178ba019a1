// The story of examples/converge in plain C, carried on through the state machine to a fetch.
#include <stdio.h>
#include <stdlib.h>

#include "kmirror/capi/parts/kmirror_parts.h"

#define EXPECT(condition) expect((condition), #condition)
#define MUST(call) EXPECT((call) == KMIRROR_OK)

static void expect(bool holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "not so: %s\nthe last error: %s\n", what, kmirror_last_error());
  exit(1);
}

// One record a batch, from offset 0 on.
typedef struct {
  kmirror_batch batches[16];
  int64_t end;
  kmirror_epochs* epochs;
} test_log;

static void append(test_log* log, int32_t epoch, uint32_t first_crc, uint32_t count) {
  if (log->epochs == NULL) MUST(kmirror_epochs_create(&log->epochs));
  for (uint32_t i = 0; i < count; ++i, ++log->end) {
    MUST(kmirror_epochs_observe(log->epochs, epoch, log->end));
    log->batches[log->end] = (kmirror_batch){.base_offset = log->end,
                                             .last_offset = log->end,
                                             .leader_epoch = epoch,
                                             .crc = first_crc + i,
                                             .magic = 2,
                                             .producer_id = -1,
                                             .record_count = 1};
  }
}

static size_t count_from(const test_log* log, int64_t offset) {
  return offset < log->end ? (size_t)(log->end - offset) : 0;
}

static kmirror_code answer(kmirror_machine* machine, const test_log* ours, const test_log* source) {
  const kmirror_step* step = kmirror_machine_step(machine);
  switch (step->question) {
    case KMIRROR_ASK_LOCAL_BATCHES:
      return kmirror_answer_batches(machine, ours->batches + step->offset,
                                    count_from(ours, step->offset));
    case KMIRROR_ASK_SOURCE_BATCHES:
      return kmirror_answer_fetch(
          machine, &(kmirror_fetched){.size = sizeof(kmirror_fetched),
                                      .batches = source->batches + step->offset,
                                      .batch_count = count_from(source, step->offset),
                                      .out_of_range = step->offset > source->end,
                                      .high_watermark = source->end});
    case KMIRROR_ASK_SOURCE_EPOCH_END:
      return kmirror_answer_epoch_end(
          machine, kmirror_epochs_end_of(source->epochs, step->epoch, source->end));
    case KMIRROR_ASK_SOURCE_START:
      return kmirror_answer_offset(machine, 0);
    case KMIRROR_ASK_SOURCE_LEADER_EPOCH:
      return kmirror_answer_order(machine, kmirror_epochs_last(source->epochs) - step->epoch);
    case KMIRROR_ASK_OPEN_TRANSACTIONS:
      return kmirror_answer_transactions(machine, NULL, 0);
    case KMIRROR_ASK_SOURCE_MIRROR:
      return kmirror_answer_lookup(machine, kmirror_text(""));
    default:
      return kmirror_answer_whether(machine, false);
  }
}

static const kmirror_step* run(kmirror_machine* machine, const test_log* ours,
                               const test_log* source) {
  while (kmirror_machine_step(machine)->kind == KMIRROR_STEP_QUESTION) {
    MUST(answer(machine, ours, source));
  }
  return kmirror_machine_step(machine);
}

static kmirror_logs describe(test_log* ours, const test_log* source) {
  kmirror_logs logs = {.size = sizeof(logs),
                       .end = ours->end,
                       .source_has_topic_id = true,
                       .source_leader_epoch = kmirror_epochs_last(source->epochs)};
  MUST(kmirror_epochs_entries(ours->epochs, &logs.epochs, &logs.epoch_count));
  return logs;
}

static void align(test_log* ours, const test_log* source, kmirror_record* record) {
  const kmirror_logs logs = describe(ours, source);
  const kmirror_situation situation = {.size = sizeof(situation),
                                       .occasion = KMIRROR_CONVERGE_AT_START,
                                       .leader_epoch = 1,
                                       .logs = &logs,
                                       .record = record};
  kmirror_machine* machine = NULL;
  MUST(kmirror_converge(&situation, &machine));
  const kmirror_step* plan = run(machine, ours, source);
  EXPECT(plan->kind == KMIRROR_STEP_PLAN);
  EXPECT(plan->offset == 5 && plan->common_end == 5);
  EXPECT(plan->same_batch == 4 && plan->different_batch == 5);

  MUST(kmirror_plan_begin(machine, record));
  ours->end = plan->offset;
  MUST(kmirror_epochs_cut(ours->epochs, ours->end));
  MUST(kmirror_plan_end(machine, (kmirror_offset_range){0, ours->end}, 1, record));
  kmirror_machine_destroy(machine);
}

int main(void) {
  // The clusters shared offsets 0 to 4. Then each took writes of its own, under the same epoch.
  static test_log ours, source;
  append(&ours, 0, 0, 5);
  append(&source, 0, 0, 5);
  append(&ours, 1, 100, 3);
  append(&source, 1, 200, 6);

  kmirror_record* record = NULL;
  MUST(kmirror_record_load(kmirror_text(""), &record));
  kmirror_record_fields fields = {.size = sizeof(fields)};
  MUST(kmirror_record_get(record, &fields));
  MUST(kmirror_record_advance(record,
                              kmirror_requested_trigger(fields.state, KMIRROR_STATE_MIRRORING)));
  align(&ours, &source, record);

  MUST(kmirror_record_get(record, &fields));
  fields.version.leader_epoch = fields.source_epoch = 1;
  MUST(kmirror_record_set(record, &fields));
  MUST(kmirror_record_advance(record, KMIRROR_TRIGGER_ALIGNED));
  MUST(kmirror_record_get(record, &fields));
  EXPECT(fields.state == KMIRROR_STATE_EPOCH_FENCING && fields.aligned && !fields.suspect);
  EXPECT(fields.target_epoch == 11);

  const kmirror_logs logs = describe(&ours, &source);
  kmirror_machine* check = NULL;
  MUST(kmirror_check_continuity(&logs, &check));
  const kmirror_step* verdict = run(check, &ours, &source);
  EXPECT(verdict->continuity == KMIRROR_CONTINUITY_FETCH && verdict->epoch == 0);

  kmirror_machine_destroy(check);
  kmirror_record_destroy(record);
  kmirror_epochs_destroy(ours.epochs);
  kmirror_epochs_destroy(source.epochs);
  return 0;
}
