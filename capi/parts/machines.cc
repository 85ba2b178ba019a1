// Begins the machines, and carries a plan into a record.
#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>

#include "absl/time/time.h"
#include "kmirror/capi/parts/internal/handles.h"
#include "kmirror/capi/parts/internal/machine.h"

namespace kmirror::capi {
namespace {

// A situation in which only the logs and the policy are known.
epoch::Situation LogsFromC(Input& in, const kmirror_logs* logs) {
  const kmirror_logs given =
      in.Sized(logs, "kmirror_logs", offsetof(kmirror_logs, source_start) + 8);
  in.Require(given.start <= given.end, "a log's start is above its end");
  epoch::Copy copy{.start = KnownOffset(in, given.start),
                   .end = Offset(given.end),
                   .epochs = EpochsFromC(in, given.epochs, given.epoch_count),
                   .keeps_epochs = !given.lacks_epochs,
                   .can_truncate = !given.lacks_cuts};
  if (copy.empty()) copy.trimmed_epoch = copy.epochs.EpochAt(copy.end);
  const epoch::Source source{.start = KnownOffset(in, given.source_start),
                             .leader_epoch = EpochOrNone(given.source_leader_epoch),
                             .compacted = given.source_compacted,
                             .has_topic_id = given.source_has_topic_id,
                             .ends_epochs = !given.source_lacks_epoch_ends};
  return {.logs = {std::move(copy), source},
          .policy = {.follow_unclean_elections = given.follow_unclean_elections,
                     .align_by_search = !given.never_search}};
}

epoch::Stored StoredOf(const kmirror_record* record) {
  if (record == nullptr) return {};
  const state::PartitionRecord& stored = record->value;
  return {stored.last_mirrored, {stored.copy_again, stored.suspect, stored.compaction}};
}

absl::StatusOr<kmirror_machine> BeginConvergence(Input& in, const kmirror_situation& given) {
  in.Require(given.occasion >= KMIRROR_CONVERGE_AT_START &&
                 given.occasion <= KMIRROR_CONVERGE_AFTER_UNCLEAN_ELECTION,
             "an occasion is none of KMIRROR_CONVERGE_...");
  epoch::Situation situation = LogsFromC(in, given.logs);
  situation.stored = StoredOf(given.record);
  situation.leader_epoch = EpochOrNone(given.leader_epoch);
  if (given.cleanup != nullptr) {
    situation.deleted_end = KnownOffset(in, given.cleanup->start);
    situation.compacted_end = KnownOffset(in, given.cleanup->compacted_end);
  }
  situation.asked_at = absl::FromUnixMillis(given.lookup_time_ms);
  for (const auto& other : in.Array(given.other_mirrors, given.other_mirror_count)) {
    situation.other_mirrors.push_back({StoredOf(other.record), other.same_source});
  }
  situation.known_same_topic = given.known_same_topic;
  absl::StatusOr<MirrorLookup> lookup = LookupFromC(in, given.lookup);
  if (!in.status().ok()) return in.status();
  if (!lookup.ok()) return lookup.status();
  situation.source_mirror = *std::move(lookup);

  auto* converge = given.occasion == KMIRROR_CONVERGE_AT_START ? epoch::ConvergeAtStart
                   : given.occasion == KMIRROR_CONVERGE_AGAIN ? epoch::ConvergeAgain
                                                              : epoch::ConvergeAfterUncleanElection;
  return kmirror_machine{converge(std::move(situation))};
}

// A machine runs as soon as it is made, so `begin` is called only for sound input.
template <typename Begin>
kmirror_code BeginCheck(const kmirror_logs* logs, int64_t end, kmirror_machine** machine,
                        Begin begin) {
  return Create(machine, [&](Input& in) -> absl::StatusOr<kmirror_machine> {
    KnownOffset(in, end);
    epoch::Situation read = LogsFromC(in, logs);
    if (!in.status().ok()) return in.status();
    return kmirror_machine{begin(std::move(read.logs), read.policy)};
  });
}

// Replaces the record's condition with what `condition_of` makes of the machine's plan.
template <typename ConditionOf>
kmirror_code StoreCondition(const kmirror_machine* machine, kmirror_record* record,
                            ConditionOf condition_of) {
  return Checked([&](Input& in) {
    if (!Given(in, machine, "the machine") || !Given(in, record, "the record")) return in.status();
    if (!in.Require(machine->step.kind == KMIRROR_STEP_PLAN, "the machine has no plan")) {
      return in.status();
    }
    const auto& plan = std::get<epoch::Plan>(std::get<epoch::Convergence>(machine->value).Next());
    epoch::Condition condition = condition_of(in, plan);
    if (!in.status().ok()) return in.status();
    record->value.copy_again = std::move(condition.copy_again);
    record->value.suspect = condition.suspect;
    record->value.compaction = condition.compaction;
    return absl::OkStatus();
  });
}

}  // namespace
}  // namespace kmirror::capi

using kmirror::Offset;
using kmirror::capi::BeginCheck;
using kmirror::capi::Input;
namespace epoch = kmirror::epoch;

kmirror_code kmirror_converge(const kmirror_situation* situation, kmirror_machine** machine) {
  return kmirror::capi::Create(machine, [&](Input& in) {
    constexpr size_t kSizeMin = offsetof(kmirror_situation, other_mirror_count) + sizeof(size_t);
    return kmirror::capi::BeginConvergence(in, in.Sized(situation, "kmirror_situation", kSizeMin));
  });
}

kmirror_code kmirror_check_continuity(const kmirror_logs* logs, kmirror_machine** machine) {
  return BeginCheck(logs, /*end=*/0, machine, epoch::CheckContinuity);
}

kmirror_code kmirror_check_last_batch(const kmirror_logs* logs, int64_t end,
                                      kmirror_machine** machine) {
  return BeginCheck(logs, end, machine, [&](epoch::Logs both, epoch::Policy /*policy*/) {
    return epoch::CheckLastBatch(std::move(both), Offset(end));
  });
}

kmirror_code kmirror_check_same_topic(const kmirror_logs* logs, int64_t checked_end,
                                      kmirror_epoch_end position, kmirror_machine** machine) {
  return BeginCheck(logs, checked_end, machine, [&](epoch::Logs both, epoch::Policy /*policy*/) {
    return epoch::CheckSameTopic(std::move(both), Offset(checked_end),
                                 kmirror::capi::FromC(position));
  });
}

void kmirror_machine_destroy(kmirror_machine* machine) { delete machine; }

kmirror_code kmirror_plan_begin(const kmirror_machine* machine, kmirror_record* record) {
  return kmirror::capi::StoreCondition(
      machine, record, [](Input& /*in*/, const epoch::Plan& plan) { return plan.condition; });
}

kmirror_code kmirror_plan_end(const kmirror_machine* machine, kmirror_offset_range log,
                              int32_t leader_epoch, kmirror_record* record) {
  return kmirror::capi::StoreCondition(machine, record, [&](Input& in, const epoch::Plan& plan) {
    in.Require(log.begin >= 0 && log.begin <= log.end,
               "a log's start is negative, or above its end");
    return ConditionAfter(plan, kmirror::capi::FromC(log),
                          kmirror::capi::EpochOrNone(leader_epoch));
  });
}
