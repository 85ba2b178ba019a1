// Batches, epochs, producers, a stop's batches and a partition's record, through the C API.
#include <cstdint>
#include <limits>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/capi/parts/kmirror_parts.h"
#include "kmirror/state/record_codec.h"
#include "kmirror/txn/stop_batches.h"
#include "kmirror/wire/internal/control_batch.h"
#include "kmirror/wire/records.h"
#include "tests/capi/refused.h"

namespace kmirror::capi {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();

// Two records of a transaction.
std::string Records(int64_t offset, int64_t producer, int32_t sequence = 0, int16_t epoch = 2) {
  return wire::EncodeBatch({.base_offset = Offset(offset),
                            .leader_epoch = LeaderEpoch(3),
                            .transactional = true,
                            .producer_id = ProducerId(producer),
                            .producer_epoch = epoch,
                            .base_sequence = sequence,
                            .records = {{.timestamp_ms = 100}, {.timestamp_ms = 105}}})
      .value();
}

std::string Marker(wire::ControlType type, int64_t offset, int64_t producer) {
  return wire::EncodeControlBatch({.type = type,
                                   .offset = Offset(offset),
                                   .producer_id = ProducerId(producer),
                                   .producer_epoch = 2,
                                   .coordinator_epoch = 9});
}

std::vector<kmirror_batch> Scanned(const std::string& bytes) {
  std::vector<kmirror_batch> batches(8);
  size_t count = 0;
  EXPECT_EQ(kmirror_batches_scan(ToC(bytes), true, batches.data(), 8, &count), KMIRROR_OK);
  batches.resize(count);
  return batches;
}

TEST(Batches, AScanGivesEveryFieldOfAHeader) {
  const std::string bytes = Records(10, 7, 40);
  const uint32_t crc = wire::ParseBatchHeader(bytes).value().crc;
  EXPECT_THAT(Scanned(bytes),
              ElementsAre(FieldsAre(10, 11, 3, bytes.size(), crc, 2, KMIRROR_BATCH_TRANSACTIONAL,
                                    100, 105, 7, 2, -1, 40, 2, -1)));
}

TEST(Batches, TheAttributesAreThoseOfTheCxxHeader) {
  const auto with = [](uint16_t bits) { return wire::BatchHeader{.attributes = bits}; };
  EXPECT_EQ(static_cast<int>(with(0xffff).compression()), KMIRROR_BATCH_COMPRESSION);
  EXPECT_TRUE(with(KMIRROR_BATCH_LOG_APPEND_TIME).log_append_time());
  EXPECT_TRUE(with(KMIRROR_BATCH_TRANSACTIONAL).transactional());
  EXPECT_TRUE(with(KMIRROR_BATCH_CONTROL).control());
  EXPECT_TRUE(with(KMIRROR_BATCH_DELETE_HORIZON).has_delete_horizon());
}

TEST(Batches, AScanTellsMarkersAndResetsFromData) {
  using enum wire::ControlType;
  std::vector<std::tuple<int, int, bool, bool>> kinds;
  for (const kmirror_batch& batch :
       Scanned(Records(0, 7) + Marker(kAbort, 2, 7) + Marker(kCommit, 3, 7) +
               Marker(kMirrorPidReset, 4, -1))) {
    kinds.emplace_back(batch.control_type, batch.coordinator_epoch,
                       kmirror_batch_ends_transaction(&batch),
                       kmirror_batch_resets_producers(&batch));
  }
  EXPECT_THAT(kinds, ElementsAre(FieldsAre(-1, -1, false, false), FieldsAre(0, 9, true, false),
                                 FieldsAre(1, 9, true, false), FieldsAre(7, -1, false, true)));
  // Its control type is that of an ABORT, but it is no control batch.
  const kmirror_batch zeroed = {};
  EXPECT_FALSE(kmirror_batch_ends_transaction(&zeroed));
  EXPECT_FALSE(kmirror_batch_ends_transaction(nullptr));
  EXPECT_FALSE(kmirror_batch_resets_producers(nullptr));
}

TEST(Batches, AScanStopsAtItsCapacityAtAPartialBatchAndAtACorruptOne) {
  std::string bytes = Records(0, 7) + Records(2, 7) + Records(4, 7);
  EXPECT_EQ(Scanned(bytes.substr(0, bytes.size() - 1)).size(), 2);
  EXPECT_THAT(Scanned(""), IsEmpty());

  bytes.back() ^= 1;
  kmirror_batch batches[3];
  size_t count = 0;
  EXPECT_EQ(kmirror_batches_scan(ToC(bytes), true, batches, 1, &count), KMIRROR_OK);
  EXPECT_EQ(count, 1);
  EXPECT_TRUE(Refused(kmirror_batches_scan(ToC(bytes), true, batches, 3, &count), KMIRROR_CORRUPT,
                      "offset 4 is corrupt: its CRC"));
  EXPECT_EQ(count, 2);
  EXPECT_EQ(kmirror_batches_scan(ToC(bytes), false, batches, 3, &count), KMIRROR_OK);
  EXPECT_EQ(count, 3);
}

TEST(Batches, RefusesBadArguments) {
  const std::string bytes = Records(6, 7);
  kmirror_batch batch;
  size_t count = 9;
  EXPECT_TRUE(Invalid(kmirror_batches_scan({nullptr, 1}, true, &batch, 1, &count), "is null"));
  EXPECT_EQ(count, 0);
  EXPECT_TRUE(Invalid(kmirror_batches_scan(ToC(bytes), true, nullptr, 1, &count), "is null"));
  EXPECT_TRUE(Invalid(kmirror_batches_scan(ToC(bytes), true, &batch, SIZE_MAX, &count), "2 GiB"));
  EXPECT_TRUE(Invalid(kmirror_batches_scan(ToC(bytes), true, &batch, 1, nullptr), "count is null"));

  EXPECT_TRUE(Invalid(kmirror_batch_parse({bytes.data(), 30}, &batch), "cut short"));
  EXPECT_TRUE(Invalid(kmirror_batch_parse(ToC(bytes), nullptr), "batch is null"));
  const std::string noise(200, '\xff');
  EXPECT_TRUE(Refused(kmirror_batch_parse(ToC(noise), &batch), KMIRROR_CORRUPT, "length"));
  ASSERT_EQ(kmirror_batch_parse(ToC(bytes), &batch), KMIRROR_OK);
  EXPECT_EQ(batch.last_offset, 7);
}

TEST(Batches, AStopWritesItsAbortsItsCommitsAndTheReset) {
  const kmirror_open_transaction open = {7, 2, 4, 0};
  const kmirror_open_transaction kept = {8, 1, -1, 3};
  kmirror_stop_batches stop = {sizeof(stop), &open, 1, &kept, 1, 20, 6, 1234};
  size_t length = 0;
  ASSERT_EQ(kmirror_stop_batches_encode(&stop, nullptr, 0, &length), KMIRROR_OK);
  std::string bytes(length, '.');
  ASSERT_EQ(kmirror_stop_batches_encode(&stop, bytes.data(), length - 1, &length), KMIRROR_OK);
  EXPECT_EQ(bytes, std::string(length, '.'));
  ASSERT_EQ(kmirror_stop_batches_encode(&stop, bytes.data(), length, &length), KMIRROR_OK);
  EXPECT_EQ(bytes,
            txn::EncodeStopBatches({{ProducerId(7), 2, 4, Offset(0)}}, Offset(20), LeaderEpoch(6),
                                   1234, {{ProducerId(8), 1, -1, Offset(3)}}));

  EXPECT_TRUE(Invalid(kmirror_stop_batches_encode(&stop, nullptr, 999, &length), "is null"));
  EXPECT_TRUE(Invalid(kmirror_stop_batches_encode(nullptr, nullptr, 0, &length), "is null"));
  stop.first_offset = kHighest - 2;
  EXPECT_TRUE(Invalid(kmirror_stop_batches_encode(&stop, nullptr, 0, &length), "overflow"));
  stop.first_offset = -1;
  EXPECT_TRUE(Invalid(kmirror_stop_batches_encode(&stop, nullptr, 0, &length), "negative"));
}

// Epoch 1 from offset 0, and epoch 4 from 10.
class Epochs : public testing::Test {
 protected:
  Epochs() {
    EXPECT_EQ(kmirror_epochs_create(&epochs), KMIRROR_OK);
    for (const auto& [epoch, offset] : {std::pair(1, 0), {1, 5}, {-1, 7}, {4, 10}, {2, 12}}) {
      EXPECT_EQ(kmirror_epochs_observe(epochs, epoch, offset), KMIRROR_OK);
    }
  }
  ~Epochs() override { kmirror_epochs_destroy(epochs); }

  std::vector<kmirror_epoch_start> Entries() {
    const kmirror_epoch_start* entries = nullptr;
    size_t count = 0;
    EXPECT_EQ(kmirror_epochs_entries(epochs, &entries, &count), KMIRROR_OK);
    return {entries, entries + count};
  }

  kmirror_epochs* epochs = nullptr;
};

TEST_F(Epochs, AnswerAsKafkaDoes) {
  EXPECT_THAT(Entries(), ElementsAre(FieldsAre(1, 0), FieldsAre(4, 10)));
  EXPECT_EQ(kmirror_epochs_last(epochs), 4);
  EXPECT_EQ(kmirror_epochs_at(epochs, 9), 1);
  EXPECT_EQ(kmirror_epochs_start_above(epochs, 2, 15), 10);
  EXPECT_THAT(kmirror_epochs_end_of(epochs, 3, 15), FieldsAre(1, 10));
  EXPECT_THAT(kmirror_epochs_end_of(epochs, 4, 15), FieldsAre(4, 15));
  EXPECT_THAT(kmirror_epochs_end_of(epochs, 5, 15), FieldsAre(-1, -1));
}

TEST_F(Epochs, TheLastOutlastsATrimThatEmptiesTheLogButNotARestart) {
  ASSERT_EQ(kmirror_epochs_trim(epochs, 3), KMIRROR_OK);
  EXPECT_THAT(Entries(), ElementsAre(FieldsAre(1, 3), FieldsAre(4, 10)));
  ASSERT_EQ(kmirror_epochs_trim(epochs, 15), KMIRROR_OK);
  EXPECT_THAT(Entries(), ElementsAre(FieldsAre(4, 15)));
  ASSERT_EQ(kmirror_epochs_cut(epochs, 0), KMIRROR_OK);
  EXPECT_THAT(Entries(), IsEmpty());
}

TEST_F(Epochs, ACutDropsThoseOfTheTail) {
  ASSERT_EQ(kmirror_epochs_cut(epochs, 10), KMIRROR_OK);
  EXPECT_THAT(Entries(), ElementsAre(FieldsAre(1, 0)));
}

TEST_F(Epochs, BadArgumentsChangeNothing) {
  size_t count = 0;
  EXPECT_TRUE(Invalid(kmirror_epochs_create(nullptr), "is null"));
  EXPECT_TRUE(Invalid(kmirror_epochs_observe(nullptr, 9, 20), "is null"));
  EXPECT_TRUE(Invalid(kmirror_epochs_observe(epochs, 9, -1), "negative"));
  EXPECT_TRUE(Invalid(kmirror_epochs_cut(epochs, -1), "negative"));
  EXPECT_TRUE(Invalid(kmirror_epochs_entries(epochs, nullptr, &count), "is null"));
  EXPECT_EQ(Entries().size(), 2);
  EXPECT_EQ(kmirror_epochs_last(nullptr), -1);
  kmirror_epochs_destroy(nullptr);
}

TEST(Fencing, StaysAheadOfTheSourceAndNeverOverflows) {
  constexpr int32_t kTop = std::numeric_limits<int32_t>::max();
  EXPECT_TRUE(kmirror_needs_bump(7, 5));
  EXPECT_FALSE(kmirror_needs_bump(8, 5));
  EXPECT_FALSE(kmirror_needs_bump(0, -1));
  EXPECT_TRUE(kmirror_needs_bump(std::numeric_limits<int32_t>::min(), 5));
  EXPECT_EQ(kmirror_bump_target(2, 5), 15);
  EXPECT_EQ(kmirror_stop_target(9, 5), 10);
  EXPECT_EQ(kmirror_bump_target(2, kTop), kTop);
}

class Tracker : public testing::Test {
 protected:
  Tracker() { EXPECT_EQ(kmirror_tracker_create(nullptr, 0, &tracker), KMIRROR_OK); }
  ~Tracker() override { kmirror_tracker_destroy(tracker); }

  kmirror_aborted_transaction Apply(const std::string& bytes) {
    kmirror_aborted_transaction aborted = {};
    EXPECT_EQ(kmirror_tracker_apply(tracker, &Scanned(bytes).at(0), &aborted), KMIRROR_OK);
    return aborted;
  }

  std::pair<kmirror_admission, int64_t> Check(const std::string& bytes) {
    std::pair<kmirror_admission, int64_t> judged;
    EXPECT_EQ(kmirror_tracker_check(tracker, &Scanned(bytes).at(0), &judged.first, &judged.second),
              KMIRROR_OK);
    return judged;
  }

  std::vector<kmirror_open_transaction> Open() {
    const kmirror_open_transaction* open = nullptr;
    size_t count = 0;
    EXPECT_EQ(kmirror_tracker_open_transactions(tracker, &open, &count), KMIRROR_OK);
    return {open, open + count};
  }

  kmirror_tracker* tracker = nullptr;
};

TEST_F(Tracker, GivesOpenTransactionsTheAbortedIndexAndTheLastStableOffset) {
  EXPECT_EQ(Apply(Records(0, 7)).producer_id, -1);
  Apply(Records(2, 8));
  EXPECT_THAT(Open(), ElementsAre(FieldsAre(7, 2, -1, 0), FieldsAre(8, 2, -1, 2)));
  EXPECT_EQ(kmirror_tracker_last_stable_offset(tracker, 4), 0);
  EXPECT_THAT(Apply(Marker(wire::ControlType::kAbort, 4, 7)), FieldsAre(7, 0, 4, 2));
  EXPECT_EQ(Apply(Marker(wire::ControlType::kCommit, 5, 8)).producer_id, -1);
  EXPECT_EQ(kmirror_tracker_last_stable_offset(tracker, 6), 6);
  Apply(Records(6, 7, 2));
  EXPECT_THAT(Open(), ElementsAre(FieldsAre(7, 2, 9, 6)));
}

TEST_F(Tracker, JudgesClientsUntilAResetForgetsThem) {
  Apply(Records(10, 7));
  Apply(Marker(wire::ControlType::kCommit, 12, 7));
  EXPECT_THAT(Check(Records(0, 7)), FieldsAre(KMIRROR_ADMISSION_DUPLICATE, 10));
  EXPECT_THAT(Check(Records(0, 7, 2)), FieldsAre(KMIRROR_ADMISSION_APPEND, -1));
  EXPECT_EQ(Check(Records(0, 7, 5)).first, KMIRROR_ADMISSION_OUT_OF_ORDER);
  EXPECT_EQ(Check(Records(0, 7, 2, 1)).first, KMIRROR_ADMISSION_STALE_EPOCH);
  Apply(Marker(wire::ControlType::kMirrorPidReset, 13, -1));
  EXPECT_EQ(Check(Records(0, 7)).first, KMIRROR_ADMISSION_APPEND);
}

TEST_F(Tracker, GoesOnFromASnapshot) {
  Apply(Marker(wire::ControlType::kCommit, 0, 7));
  for (int i = 0; i < 7; ++i) Apply(Records(1 + 2 * i, 7, 2 * i));
  const kmirror_producer_state* producers = nullptr;
  size_t count = 0;
  ASSERT_EQ(kmirror_tracker_snapshot(tracker, &producers, &count), KMIRROR_OK);
  ASSERT_EQ(count, 1);
  EXPECT_EQ(producers->last_timestamp_ms, 105);
  EXPECT_THAT(producers->recent[0], FieldsAre(4, 5, 5, 6));
  kmirror_tracker* restored = nullptr;
  ASSERT_EQ(kmirror_tracker_create(producers, count, &restored), KMIRROR_OK);
  kmirror_tracker_destroy(std::exchange(tracker, restored));
  EXPECT_THAT(Open(), ElementsAre(FieldsAre(7, 2, 9, 1)));
  EXPECT_THAT(Check(Records(0, 7, 12)), FieldsAre(KMIRROR_ADMISSION_DUPLICATE, 13));
}

TEST_F(Tracker, BadArgumentsChangeNothing) {
  kmirror_batch batch = Scanned(Records(5, 7)).at(0);
  EXPECT_TRUE(Invalid(kmirror_tracker_apply(nullptr, &batch, nullptr), "tracker is null"));
  EXPECT_TRUE(Invalid(kmirror_tracker_apply(tracker, nullptr, nullptr), "batch is null"));
  EXPECT_TRUE(Invalid(kmirror_tracker_check(tracker, &batch, nullptr, nullptr), "is null"));
  for (const int64_t last_offset : {int64_t{4}, int64_t{1} << 40, kHighest}) {
    batch.last_offset = last_offset;
    EXPECT_TRUE(Invalid(kmirror_tracker_apply(tracker, &batch, nullptr), "impossible"));
  }
  EXPECT_THAT(Open(), IsEmpty());

  const kmirror_producer_state bad[] = {{.id = -1}, {.id = 1, .recent_count = 6}};
  kmirror_tracker* other = tracker;
  EXPECT_TRUE(Invalid(kmirror_tracker_create(&bad[0], 1, &other), "id is negative"));
  EXPECT_TRUE(Invalid(kmirror_tracker_create(&bad[1], 1, &other), "recent batches"));
  EXPECT_EQ(other, nullptr);
}

class Record : public testing::Test {
 protected:
  ~Record() override { kmirror_record_destroy(record); }

  void Load(const std::string& bytes) {
    ASSERT_EQ(kmirror_record_load(ToC(bytes), &record), KMIRROR_OK);
    ASSERT_EQ(kmirror_record_get(record, &fields), KMIRROR_OK);
  }

  state::PartitionRecord Stored() {
    kmirror_slice bytes = {};
    EXPECT_EQ(kmirror_record_encode(record, &bytes), KMIRROR_OK);
    return state::DecodePartitionRecord(Input().View(bytes)).value();
  }

  const state::PartitionRecord full{.state = state::PartitionState::kFailed,
                                    .leader_epoch = LeaderEpoch(1),
                                    .state_epoch = state::StateEpoch(2),
                                    .previous_state = state::PartitionState::kPausing,
                                    .error = "broken",
                                    .retry_attempt = 3,
                                    .source_epoch = LeaderEpoch(4),
                                    .target_epoch = LeaderEpoch(5),
                                    .aligned = true,
                                    .last_mirrored = {LeaderEpoch(6), Offset(7)},
                                    .reset = {LeaderEpoch(8), Offset(9)},
                                    .suspect = true,
                                    .compaction = {.level = {10, Offset(11), LeaderEpoch(12)},
                                                   .unchecked_from = Offset(13),
                                                   .relies_on = Offset(14),
                                                   .refilling = true},
                                    .copy_again = "why"};
  kmirror_record* record = nullptr;
  kmirror_record_fields fields = {.size = sizeof(fields)};
};

TEST_F(Record, GivesEachField) {
  Load(Encode(full));
  EXPECT_EQ(absl::StrCat(Input().View(fields.error), " ", Input().View(fields.copy_again)),
            "broken why");
  EXPECT_EQ(fields.state, KMIRROR_STATE_FAILED);
  EXPECT_EQ(fields.previous_state, KMIRROR_STATE_PAUSING);
  const std::vector<int64_t> numbers = {fields.version.leader_epoch,
                                        fields.version.state_epoch,
                                        fields.retry_attempt,
                                        fields.source_epoch,
                                        fields.target_epoch,
                                        fields.last_mirrored.epoch,
                                        fields.last_mirrored.end,
                                        fields.reset.epoch,
                                        fields.reset.end,
                                        fields.level_time_ms,
                                        fields.level.end,
                                        fields.level.epoch,
                                        fields.unchecked_from,
                                        fields.relies_on};
  EXPECT_THAT(numbers, ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14));
  EXPECT_TRUE(fields.aligned && fields.suspect && fields.refilling && !fields.compacted_here);
}

TEST_F(Record, ASetKeepsWhatTheFieldsDoNotShow) {
  Load(Encode(full));
  kmirror_record* const other = record;
  const kmirror_record_fields others = fields;
  Load(Encode(state::PartitionRecord{.upstream = {"far"}}));
  ASSERT_EQ(kmirror_record_set(record, &others), KMIRROR_OK);
  kmirror_record_destroy(other);
  state::PartitionRecord expected = full;
  expected.upstream = {"far"};
  EXPECT_EQ(Stored(), expected);

  // Its text now points into the record itself.
  ASSERT_EQ(kmirror_record_get(record, &fields), KMIRROR_OK);
  std::swap(fields.error, fields.copy_again);
  ASSERT_EQ(kmirror_record_set(record, &fields), KMIRROR_OK);
  std::swap(expected.error, expected.copy_again);
  EXPECT_EQ(Stored(), expected);
}

TEST_F(Record, MovesOnlyAsTheStateMachineAllows) {
  Load("");
  std::string states;
  for (const kmirror_trigger trigger :
       {KMIRROR_TRIGGER_START, KMIRROR_TRIGGER_ALIGNED, KMIRROR_TRIGGER_EPOCH_REACHED,
        KMIRROR_TRIGGER_FAIL, KMIRROR_TRIGGER_RETRY, KMIRROR_TRIGGER_STOP,
        KMIRROR_TRIGGER_SEALED}) {
    const kmirror_state before = fields.state;
    ASSERT_EQ(kmirror_record_advance(record, trigger), KMIRROR_OK);
    ASSERT_EQ(kmirror_record_get(record, &fields), KMIRROR_OK);
    EXPECT_TRUE(kmirror_is_legal_transition(before, fields.state));
    absl::StrAppend(&states, Input().View(kmirror_state_name(fields.state)), " ");
  }
  EXPECT_EQ(states, "LOG_ALIGNMENT EPOCH_FENCING MIRRORING FAILED MIRRORING STOPPING STOPPED ");
  EXPECT_TRUE(Refused(kmirror_record_advance(record, KMIRROR_TRIGGER_PAUSE), KMIRROR_CONFLICT,
                      "STOPPED has no move"));
  EXPECT_EQ(Stored().state, state::PartitionState::kStopped);
  EXPECT_FALSE(kmirror_is_legal_transition(KMIRROR_STATE_STOPPED, KMIRROR_STATE_MIRRORING));
  EXPECT_EQ(kmirror_requested_trigger(KMIRROR_STATE_MIRRORING, KMIRROR_STATE_PAUSED),
            KMIRROR_TRIGGER_PAUSE);
  EXPECT_EQ(kmirror_requested_trigger(KMIRROR_STATE_STOPPING, KMIRROR_STATE_MIRRORING),
            KMIRROR_TRIGGER_NONE);
}

TEST_F(Record, BadArgumentsChangeNothing) {
  EXPECT_TRUE(Refused(kmirror_record_load(kmirror_text("x"), &record), KMIRROR_CORRUPT, "record"));
  EXPECT_EQ(kmirror_record_load(kmirror_text("\x7f\x7f"), &record), KMIRROR_UNSUPPORTED);
  Load(Encode(full));
  const auto refused_with = [&](auto& member, auto value, const char* cause) {
    const auto before = std::exchange(member, value);
    EXPECT_TRUE(Invalid(kmirror_record_set(record, &fields), cause));
    member = before;
  };
  refused_with(fields.size, 0, "size is 0");
  refused_with(fields.state, 9, "KMIRROR_STATE_");
  refused_with(fields.retry_attempt, 40000, "retry_attempt");
  refused_with(fields.copy_again.data, nullptr, "is null");
  EXPECT_TRUE(Invalid(kmirror_record_advance(record, KMIRROR_TRIGGER_NONE), "KMIRROR_TRIGGER_"));
  EXPECT_TRUE(Invalid(kmirror_record_get(record, nullptr), "is null"));
  EXPECT_TRUE(Invalid(kmirror_record_get(nullptr, &fields), "record is null"));
  EXPECT_EQ(Stored(), full);

  // None of these is to wrap around to a state.
  EXPECT_FALSE(kmirror_is_legal_transition(259, 259));
  EXPECT_EQ(kmirror_requested_trigger(KMIRROR_STATE_UNKNOWN, 259), KMIRROR_TRIGGER_NONE);
  EXPECT_EQ(Input().View(kmirror_state_name(259)), "UNKNOWN");
}

TEST(Gate, AnswersWithErrorsThatEveryClientKnows) {
  const auto is_retried = [](kmirror_gate gate) {
    return IsRetriable(KafkaError(static_cast<ErrorCode>(kmirror_gate_error(gate))));
  };
  EXPECT_EQ(kmirror_gate_error(KMIRROR_GATE_NONE), 0);
  EXPECT_EQ(kmirror_gate_error(KMIRROR_GATE_MIRRORED), 44);
  EXPECT_EQ(kmirror_gate_error(99), 44);
  EXPECT_FALSE(is_retried(KMIRROR_GATE_MIRRORED));
  EXPECT_TRUE(is_retried(KMIRROR_GATE_STOPPED));
}

TEST(Gate, IsOpenInANewClusterButNotBeforeTheCatalogIsRead) {
  const kmirror_slice topic = kmirror_text("t");
  kmirror_catalog* first = nullptr;
  ASSERT_EQ(kmirror_catalog_load(nullptr, 0, &first), KMIRROR_OK);
  EXPECT_EQ(kmirror_catalog_version(first), 0);
  EXPECT_EQ(kmirror_catalog_gate(first, topic, {{1}}), KMIRROR_GATE_NONE);
  EXPECT_EQ(kmirror_catalog_gate(nullptr, topic, {{1}}), KMIRROR_GATE_MIRRORED);
  kmirror_catalog_destroy(first);
}

// A member that is added later must not lie in what an older program left as padding.
static_assert(sizeof(kmirror_stop_batches) == offsetof(kmirror_stop_batches, timestamp_ms) + 8);
static_assert(sizeof(kmirror_record_fields) == offsetof(kmirror_record_fields, relies_on) + 8);
static_assert(sizeof(kmirror_logs) == offsetof(kmirror_logs, source_start) + 8);
static_assert(sizeof(kmirror_fetched) == offsetof(kmirror_fetched, high_watermark) + 8);
static_assert(sizeof(kmirror_step) == offsetof(kmirror_step, incomparable) + 8);
static_assert(sizeof(kmirror_situation) ==
              offsetof(kmirror_situation, other_mirror_count) + sizeof(size_t));

}  // namespace
}  // namespace kmirror::capi
