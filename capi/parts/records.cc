// A partition's record, and the state machine that moves it.
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/capi/parts/internal/handles.h"
#include "kmirror/capi/parts/internal/machine.h"
#include "kmirror/state/record_codec.h"
#include "kmirror/state/state_machine.h"

namespace kmirror::capi {
namespace {

using state::Trigger;

static_assert(Same(KMIRROR_TRIGGER_START, Trigger::kStart));
static_assert(Same(KMIRROR_TRIGGER_PAUSE, Trigger::kPause));
static_assert(Same(KMIRROR_TRIGGER_RESUME, Trigger::kResume));
static_assert(Same(KMIRROR_TRIGGER_STOP, Trigger::kStop));
static_assert(Same(KMIRROR_TRIGGER_ALIGNED, Trigger::kAligned));
static_assert(Same(KMIRROR_TRIGGER_EPOCH_REACHED, Trigger::kEpochReached));
static_assert(Same(KMIRROR_TRIGGER_TAIL_CUT, Trigger::kTailCut));
static_assert(Same(KMIRROR_TRIGGER_DRAINED, Trigger::kDrained));
static_assert(Same(KMIRROR_TRIGGER_SEALED, Trigger::kSealed));
static_assert(Same(KMIRROR_TRIGGER_RETRY, Trigger::kRetry));
static_assert(Same(KMIRROR_TRIGGER_EPOCH_OVERTAKEN, Trigger::kEpochOvertaken));
static_assert(Same(KMIRROR_TRIGGER_DIVERGED, Trigger::kDiverged));
static_assert(Same(KMIRROR_TRIGGER_FAIL, Trigger::kFail));
static_assert(Same(KMIRROR_TRIGGER_INCOMPLETE, Trigger::kIncomplete));
static_assert(Same(KMIRROR_STATE_MIRRORING, state::DesiredState::kMirroring));
static_assert(Same(KMIRROR_STATE_PAUSED, state::DesiredState::kPaused));
static_assert(Same(KMIRROR_STATE_STOPPED, state::DesiredState::kStopped));

kmirror_record_fields SizedFields(Input& in, const kmirror_record_fields* fields) {
  return in.Sized(fields, "kmirror_record_fields", offsetof(kmirror_record_fields, relies_on) + 8);
}

kmirror_record_fields FieldsOf(const state::PartitionRecord& record, size_t size) {
  const epoch::CompactionEvidence& compaction = record.compaction;
  return {.size = size,
          .state = static_cast<kmirror_state>(record.state),
          .previous_state = static_cast<kmirror_state>(record.previous_state),
          .error = ToC(record.error),
          .retry_attempt = record.retry_attempt,
          .version = {record.leader_epoch.value(), record.state_epoch.value()},
          .source_epoch = record.source_epoch.value(),
          .target_epoch = record.target_epoch.value(),
          .aligned = record.aligned,
          .last_mirrored = ToC(record.last_mirrored),
          .reset = ToC(record.reset),
          .copy_again = ToC(record.copy_again),
          .suspect = record.suspect,
          .refilling = compaction.refilling,
          .compacted_here = compaction.compacted_here,
          .level = {compaction.level.epoch.value(), compaction.level.offset.value()},
          .level_time_ms = compaction.level.time_ms,
          .unchecked_from = compaction.unchecked_from.value(),
          .relies_on = compaction.relies_on.value()};
}

state::PartitionState KnownState(Input& in, kmirror_state number) {
  const std::optional<state::PartitionState> value = StateOf(number);
  in.Require(value.has_value(), "a state is none of KMIRROR_STATE_...");
  return value.value_or(state::PartitionState::kUnknown);
}

state::PartitionRecord WithFields(Input& in, state::PartitionRecord record,
                                  const kmirror_record_fields& fields) {
  in.Require(fields.retry_attempt >= state::kTerminal &&
                 fields.retry_attempt <= std::numeric_limits<int16_t>::max(),
             "a record's retry_attempt is not from -1 to 32767");
  record.state = KnownState(in, fields.state);
  record.previous_state = KnownState(in, fields.previous_state);
  record.error = in.Text(fields.error);
  record.retry_attempt = static_cast<int16_t>(fields.retry_attempt);
  record.leader_epoch = EpochOrNone(fields.version.leader_epoch);
  record.state_epoch = state::StateEpoch(fields.version.state_epoch);
  record.source_epoch = EpochOrNone(fields.source_epoch);
  record.target_epoch = EpochOrNone(fields.target_epoch);
  record.aligned = fields.aligned;
  record.last_mirrored = FromC(fields.last_mirrored);
  record.reset = FromC(fields.reset);
  record.copy_again = in.Text(fields.copy_again);
  record.suspect = fields.suspect;
  epoch::CompactionEvidence& compaction = record.compaction;
  compaction.refilling = fields.refilling;
  compaction.compacted_here = fields.compacted_here;
  compaction.level = {fields.level_time_ms, Offset(fields.level.end),
                      EpochOrNone(fields.level.epoch)};
  compaction.unchecked_from = Offset(fields.unchecked_from);
  compaction.relies_on = Offset(fields.relies_on);
  return record;
}

}  // namespace
}  // namespace kmirror::capi

using kmirror::capi::Checked;
using kmirror::capi::Given;
using kmirror::capi::Input;
using kmirror::capi::StateOf;
namespace state = kmirror::state;

kmirror_code kmirror_record_load(kmirror_slice bytes, kmirror_record** record) {
  return kmirror::capi::Create(record, [&](Input& in) -> absl::StatusOr<kmirror_record> {
    const absl::string_view stored = in.View(bytes);
    if (stored.empty()) return kmirror_record();
    absl::StatusOr<state::PartitionRecord> decoded = state::DecodePartitionRecord(stored);
    if (!decoded.ok()) return decoded.status();
    return kmirror_record{*std::move(decoded)};
  });
}

void kmirror_record_destroy(kmirror_record* record) { delete record; }

kmirror_code kmirror_record_encode(kmirror_record* record, kmirror_slice* bytes) {
  return Checked([&](Input& in) {
    if (Given(in, record, "the record") && Given(in, bytes, "the place for the bytes")) {
      record->encoded = Encode(record->value);
      *bytes = kmirror::capi::ToC(record->encoded);
    }
    return in.status();
  });
}

kmirror_code kmirror_record_get(const kmirror_record* record, kmirror_record_fields* fields) {
  return Checked([&](Input& in) {
    const size_t size = kmirror::capi::SizedFields(in, fields).size;
    if (Given(in, record, "the record")) *fields = kmirror::capi::FieldsOf(record->value, size);
    return in.status();
  });
}

kmirror_code kmirror_record_set(kmirror_record* record, const kmirror_record_fields* fields) {
  return Checked([&](Input& in) {
    const kmirror_record_fields given = kmirror::capi::SizedFields(in, fields);
    if (!Given(in, record, "the record")) return in.status();
    // On a copy, since the fields may point into the record.
    state::PartitionRecord changed = kmirror::capi::WithFields(in, record->value, given);
    if (in.status().ok()) record->value = std::move(changed);
    return in.status();
  });
}

kmirror_code kmirror_record_advance(kmirror_record* record, kmirror_trigger trigger) {
  return Checked([&](Input& in) {
    in.Require(trigger >= KMIRROR_TRIGGER_START && trigger <= KMIRROR_TRIGGER_INCOMPLETE,
               "a trigger is none of KMIRROR_TRIGGER_...");
    if (!Given(in, record, "the record")) return in.status();
    auto next = Advance(record->value, static_cast<state::Trigger>(trigger));
    if (!next) {
      return kmirror::ConflictError(
          absl::StrCat(Name(record->value.state), " has no move for trigger ", trigger));
    }
    record->value = *std::move(next);
    return absl::OkStatus();
  });
}

kmirror_trigger kmirror_requested_trigger(kmirror_state state, kmirror_state desired) {
  const auto present = StateOf(state);
  if (!present || (desired != KMIRROR_STATE_MIRRORING && desired != KMIRROR_STATE_PAUSED &&
                   desired != KMIRROR_STATE_STOPPED)) {
    return KMIRROR_TRIGGER_NONE;
  }
  const auto trigger = RequestedTrigger(*present, static_cast<state::DesiredState>(desired));
  return trigger ? static_cast<kmirror_trigger>(*trigger) : KMIRROR_TRIGGER_NONE;
}

bool kmirror_is_legal_transition(kmirror_state from, kmirror_state to) {
  const auto before = StateOf(from);
  const auto after = StateOf(to);
  return before && after && IsLegalTransition(*before, *after);
}
