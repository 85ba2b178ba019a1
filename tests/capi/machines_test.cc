// The machines through the C API. tests/epoch has their rules; here each must ask and decide in C
// just what it does in C++.
#include <array>
#include <cstdint>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/capi/parts/internal/handles.h"
#include "kmirror/capi/parts/internal/machine.h"
#include "kmirror/capi/parts/kmirror_parts.h"
#include "kmirror/wire/internal/admin_messages.h"
#include "tests/capi/refused.h"
#include "tests/epoch/two_logs.h"

namespace kmirror::capi {
namespace {

using epoch::TwoLogs;

std::string ResponseOf(const MirrorLookup& lookup) {
  wire::LookUpMirrorsResponse::Partition answer{.last_mirror_epoch = lookup.last_mirrored.epoch,
                                                .last_mirror_offset = lookup.last_mirrored.end,
                                                .unsettled = lookup.unsettled,
                                                .incomplete = lookup.incomplete};
  if (lookup.written_within) {
    answer.written_within_ms = absl::ToInt64Milliseconds(*lookup.written_within);
  }
  wire::LookUpMirrorsResponse response;
  response.partitions.push_back(answer);
  return EncodeCarrier(wire::PackResponse<wire::LookUpMirrorsRequest>(response));
}

// Gives a C++ answer by way of the C function for it.
struct Answerer {
  kmirror_code operator()(const epoch::SourceBatches& read) const {
    const std::vector<kmirror_batch> batches = Map(read.batches, BatchToC);
    const kmirror_fetched fetched = {sizeof(fetched), batches.data(),
                                     batches.size(),  read.out_of_range,
                                     read.is_gap,     read.high_watermark.value()};
    return kmirror_answer_fetch(machine, &fetched);
  }
  kmirror_code operator()(const epoch::ReadLocal::Answer& read) const {
    return kmirror_answer_batches(machine, Map(read, BatchToC).data(), read.size());
  }
  kmirror_code operator()(const epoch::ListOpenTransactions::Answer& open) const {
    return kmirror_answer_transactions(machine, EachToC(open).data(), open.size());
  }
  kmirror_code operator()(const MirrorLookup& lookup) const {
    return kmirror_answer_lookup(machine, ToC(ResponseOf(lookup)));
  }
  kmirror_code operator()(EpochEnd end) const {
    return kmirror_answer_epoch_end(machine, ToC(end));
  }
  kmirror_code operator()(Offset at) const { return kmirror_answer_offset(machine, at.value()); }
  kmirror_code operator()(bool yes) const { return kmirror_answer_whether(machine, yes); }
  kmirror_code operator()(std::strong_ordering order) const {
    return kmirror_answer_order(machine, order < 0 ? -5 : order > 0 ? 5 : 0);
  }

  kmirror_machine* machine;
};

epoch::Question QuestionOf(const kmirror_step& step) {
  switch (step.question) {
    case KMIRROR_ASK_SOURCE_BATCHES:
      return epoch::ReadSource{Offset(step.offset), step.max_bytes};
    case KMIRROR_ASK_SOURCE_EPOCH_END:
      return epoch::AskEpochEnd{LeaderEpoch(step.epoch)};
    case KMIRROR_ASK_SOURCE_START:
      return epoch::AskLogStart{};
    case KMIRROR_ASK_SOURCE_LEADER_EPOCH:
      return epoch::CompareLeaderEpoch{LeaderEpoch(step.epoch)};
    case KMIRROR_ASK_IF_COMPACTED:
      return epoch::AskIfCompacted{};
    case KMIRROR_ASK_SOURCE_MIRROR:
      return epoch::LookUpMirror{};
    case KMIRROR_ASK_LOCAL_BATCHES:
      return epoch::ReadLocal{Offset(step.offset), step.max_bytes};
    case KMIRROR_ASK_OPEN_TRANSACTIONS:
      return epoch::ListOpenTransactions{};
    default:
      return epoch::AskIfOwnRetention{};
  }
}

std::string InWords(const epoch::Plan& plan) {
  return absl::StrCat("keep ", plan.offset.value(), " of ", plan.common_end.value(),
                      epoch::Losing(plan.lost), plan.same_topic ? ", same topic" : "",
                      plan.diverged ? ", diverged" : "", plan.condition.copy_again);
}

std::string InWords(const epoch::Continuity& found) {
  return absl::StrCat("action ", static_cast<int>(found.action), " in ",
                      found.last_fetched_epoch.value(), epoch::Losing(found.lost), found.why);
}

std::string InWords(bool same) { return same ? "same" : "changed"; }

std::string InWords(const kmirror_step& step) {
  const std::string why = Input().Text(step.why);
  switch (step.kind) {
    case KMIRROR_STEP_PLAN:
      return InWords(epoch::Plan{Offset(step.offset),
                                 Offset(step.common_end),
                                 FromC(step.lost),
                                 {.copy_again = why},
                                 step.same_topic,
                                 step.diverged});
    case KMIRROR_STEP_CONTINUITY:
      return InWords(epoch::Continuity{static_cast<epoch::Continuity::Action>(step.continuity - 1),
                                       LeaderEpoch(step.epoch), FromC(step.lost), why});
    case KMIRROR_STEP_REFUSAL:
      if (step.refusal == KMIRROR_REFUSAL_UNRELATED_TOPIC) return "refuse: unrelated";
      return step.refusal == KMIRROR_REFUSAL_DIVERGED ? "refuse: diverged" : "refuse: recreated";
    case KMIRROR_STEP_WAIT:
      return why.empty() ? "wait for no reason" : "wait";
    default:
      return InWords(step.kind == KMIRROR_STEP_SAME);
  }
}

class Machines : public testing::Test {
 protected:
  ~Machines() override { Drop(); }

  void Drop() { kmirror_machine_destroy(std::exchange(machine, nullptr)); }

  const kmirror_logs* Describe(const TwoLogs& two, epoch::Policy policy = {}) {
    const epoch::Logs both = two.Described();
    epoch::EpochHistory history = both.copy.epochs;
    history.TrimHead(both.copy.start);
    epochs = EachToC(history.entries());
    logs = {.size = sizeof(logs),
            .start = both.copy.start.value(),
            .end = both.copy.end.value(),
            .epochs = epochs.data(),
            .epoch_count = epochs.size(),
            .lacks_cuts = !both.copy.can_truncate,
            .source_compacted = both.source.compacted,
            .source_has_topic_id = both.source.has_topic_id,
            .source_lacks_epoch_ends = !both.source.ends_epochs,
            .follow_unclean_elections = policy.follow_unclean_elections,
            .never_search = !policy.align_by_search,
            .source_leader_epoch = both.source.leader_epoch.value(),
            .source_start = both.source.start.value()};
    return &logs;
  }

  // Where the next machine goes.
  kmirror_machine** Place() {
    Drop();
    return &machine;
  }

  std::string Finish(const TwoLogs& two) {
    while (kmirror_machine_step(machine)->kind == KMIRROR_STEP_QUESTION) {
      const kmirror_step& step = *kmirror_machine_step(machine);
      questions.insert(step.question);
      const epoch::Answer answer = std::visit(two, QuestionOf(step));
      if (std::visit(Answerer{machine}, answer) != KMIRROR_OK) return kmirror_last_error();
    }
    ends.insert(kmirror_machine_step(machine)->kind);
    return InWords(*kmirror_machine_step(machine));
  }

  template <typename Outcome>
  void ExpectEndsAs(kmirror_code begun, epoch::Machine<Outcome> twin, const TwoLogs& two) {
    ASSERT_EQ(begun, KMIRROR_OK) << kmirror_last_error();
    EXPECT_EQ(Finish(two),
              two.Run(std::move(twin), [](const Outcome& end) { return InWords(end); }));
  }

  kmirror_machine* machine = nullptr;
  std::vector<kmirror_epoch_start> epochs;
  kmirror_logs logs = {};
  std::set<kmirror_question> questions;
  std::set<kmirror_step_kind> ends;
};

TwoLogs RandomLogs(std::mt19937& random) {
  static constexpr const char* kTexts[] = {
      "",      "0a 0b",    "0a 0b 0c",    "0a 0b 1c",    "0a 1x 1y",   "0a 1b 1c",
      "0x 0y", "0a 0T 1C", "0a 0T 0c 0d", "0_ 0b 0c 1x", "0. 0b 0c",   "0. 0.",
      "0a 1_", "-a -b",    "0a 5b",       "0. 0. 0. 3e", "0a 0_ 0_ 1d"};
  const char* ours = kTexts[random() % std::size(kTexts)];
  TwoLogs two(ours, kTexts[random() % std::size(kTexts)]);
  two.ours.epochs.TrimHead(two.ours.start);
  two.can_truncate = random() % 4 != 0;
  two.has_topic_id = random() % 2 == 0;
  two.ends_epochs = random() % 4 != 0;
  two.compacted = random() % 2 == 0;
  two.own_retention = random() % 2 == 0;
  two.silent = random() % 16 == 0;
  two.mirror.unsettled = random() % 16 == 0;
  two.mirror.incomplete = random() % 8 == 0;
  if (random() % 2 == 0) two.mirror.last_mirrored = {LeaderEpoch(0), Offset(2)};
  if (random() % 2 == 0) two.mirror.written_within = absl::Seconds(4);
  return two;
}

epoch::Policy RandomPolicy(std::mt19937& random) {
  return {.follow_unclean_elections = random() % 2 == 0, .align_by_search = random() % 4 != 0};
}

TEST_F(Machines, TheChecksEndAsTheyDoInCxx) {
  for (uint32_t seed = 0; seed < 1000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    std::mt19937 random(seed);
    const TwoLogs two = RandomLogs(random);
    const epoch::Policy policy = RandomPolicy(random);
    const kmirror_logs* described = Describe(two, policy);
    ExpectEndsAs(kmirror_check_continuity(described, Place()),
                 CheckContinuity(two.Described(), policy), two);
    const EpochEnd position{two.ours.epochs.last_epoch(), two.ours.end};
    ExpectEndsAs(kmirror_check_last_batch(described, logs.end, Place()),
                 CheckLastBatch(two.Described(), position.end), two);
    ExpectEndsAs(kmirror_check_same_topic(described, 2, ToC(position), Place()),
                 CheckSameTopic(two.Described(), Offset(2), position), two);
  }
  EXPECT_THAT(ends,
              testing::ElementsAre(KMIRROR_STEP_WAIT, KMIRROR_STEP_REFUSAL, KMIRROR_STEP_CONTINUITY,
                                   KMIRROR_STEP_SAME, KMIRROR_STEP_CHANGED));
  EXPECT_THAT(questions, testing::IsSupersetOf({KMIRROR_ASK_SOURCE_MIRROR, KMIRROR_ASK_SOURCE_START,
                                                KMIRROR_ASK_SOURCE_LEADER_EPOCH}));
}

epoch::Situation RandomSituation(std::mt19937& random, const TwoLogs& two) {
  epoch::Situation in{.logs = two.Described(),
                      .policy = RandomPolicy(random),
                      .leader_epoch = LeaderEpoch(7),
                      .source_mirror = two.mirror,
                      .asked_at = absl::FromUnixMillis(9000),
                      .known_same_topic = random() % 2 == 0};
  if (random() % 2 == 0) in.stored.last_mirrored = {LeaderEpoch(0), Offset(3)};
  if (random() % 8 == 0) in.stored.condition.copy_again = "an earlier attempt found that";
  in.stored.condition.suspect = random() % 8 == 0;
  in.stored.condition.compaction.compacted_here = random() % 4 == 0;
  if (random() % 2 == 0) {
    in.deleted_end = Offset(static_cast<int>(random() % 2));
    in.compacted_end = Offset(static_cast<int>(random() % 5));
  }
  if (random() % 2 == 0) in.other_mirrors = {{{{LeaderEpoch(0), Offset(1)}}, random() % 2 == 0}};
  return in;
}

kmirror_record RecordOf(const epoch::Stored& stored) {
  return {{.last_mirrored = stored.last_mirrored,
           .suspect = stored.condition.suspect,
           .compaction = stored.condition.compaction,
           .copy_again = stored.condition.copy_again}};
}

TEST_F(Machines, AConvergenceEndsAsItDoesInCxxAndLeavesTheSameCondition) {
  static constexpr std::array kTwins = {epoch::ConvergeAtStart, epoch::ConvergeAgain,
                                        epoch::ConvergeAfterUncleanElection};
  for (uint32_t seed = 0; seed < 3000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    std::mt19937 random(seed);
    const TwoLogs two = RandomLogs(random);
    const epoch::Situation in = RandomSituation(random, two);
    kmirror_record record = RecordOf(in.stored);
    const epoch::OtherMirror other =
        in.other_mirrors.empty() ? epoch::OtherMirror() : in.other_mirrors[0];
    const kmirror_record others_record = RecordOf(other.stored);
    const kmirror_other_mirror others = {&others_record, other.same_source};
    const kmirror_cleanup_extent cleanup = {in.deleted_end.value(), in.compacted_end.value()};
    const std::string lookup = ResponseOf(two.mirror);
    const kmirror_situation situation = {.size = sizeof(situation),
                                         .occasion = static_cast<kmirror_occasion>(seed % 3),
                                         .leader_epoch = 7,
                                         .logs = Describe(two, in.policy),
                                         .record = &record,
                                         .cleanup = in.deleted_end.known() ? &cleanup : nullptr,
                                         .lookup = ToC(lookup),
                                         .lookup_time_ms = 9000,
                                         .known_same_topic = in.known_same_topic,
                                         .other_mirrors = &others,
                                         .other_mirror_count = in.other_mirrors.size()};
    ASSERT_EQ(kmirror_converge(&situation, Place()), KMIRROR_OK) << kmirror_last_error();
    const std::string ended = Finish(two);
    EXPECT_EQ(ended, two.Run(kTwins[seed % 3](in), [&](const epoch::Plan& plan) {
      EXPECT_EQ(kmirror_plan_begin(machine, &record), KMIRROR_OK);
      EXPECT_EQ(record.value, RecordOf({in.stored.last_mirrored, plan.condition}).value);
      const OffsetRange left{two.ours.start, plan.offset};
      EXPECT_EQ(kmirror_plan_end(machine, ToC(left), 7, &record), KMIRROR_OK);
      const epoch::Condition after = ConditionAfter(plan, left, LeaderEpoch(7));
      EXPECT_EQ(record.value, RecordOf({in.stored.last_mirrored, after}).value);
      return InWords(plan);
    }));
  }
  EXPECT_THAT(ends,
              testing::ElementsAre(KMIRROR_STEP_WAIT, KMIRROR_STEP_REFUSAL, KMIRROR_STEP_PLAN));
  EXPECT_THAT(questions,
              testing::IsSupersetOf({KMIRROR_ASK_IF_COMPACTED, KMIRROR_ASK_IF_OWN_RETENTION,
                                     KMIRROR_ASK_OPEN_TRANSACTIONS, KMIRROR_ASK_SOURCE_EPOCH_END}));
}

TEST_F(Machines, TheEpochThatATrimLeftShowsThatTheSourceHasLostRecords) {
  const TwoLogs two("0. 0.", "0a 1x 1y");
  ASSERT_EQ(kmirror_check_continuity(Describe(two), Place()), KMIRROR_OK);
  Finish(two);
  EXPECT_EQ(kmirror_machine_step(machine)->continuity, KMIRROR_CONTINUITY_RESTART);
}

TEST_F(Machines, ACommonBatchVouchesForItsEpochOnlyInALogThatKeepsEpochs) {
  TwoLogs two("0a 0b 0c", "0a 0_ 0_ 1d");
  two.compacted = true;
  const kmirror_record record = RecordOf({{LeaderEpoch(0), Offset(3)}});
  const kmirror_cleanup_extent never_cleaned = {0, 0};
  const kmirror_situation situation = {.size = sizeof(situation),
                                       .logs = Describe(two),
                                       .record = &record,
                                       .cleanup = &never_cleaned};
  for (const bool lacks_epochs : {false, true}) {
    logs.lacks_epochs = lacks_epochs;
    ASSERT_EQ(kmirror_converge(&situation, Place()), KMIRROR_OK);
    EXPECT_THAT(Finish(two), testing::StartsWith(lacks_epochs ? "keep 1 " : "keep 3 "));
  }
}

TEST_F(Machines, ABadAnswerChangesNothing) {
  const TwoLogs two("0a 0b", "0a 0b");
  ASSERT_EQ(kmirror_check_continuity(Describe(two), Place()), KMIRROR_OK);
  ASSERT_EQ(kmirror_machine_step(machine)->question, KMIRROR_ASK_LOCAL_BATCHES);
  const kmirror_batch reversed = {.base_offset = 1, .last_offset = 0};
  kmirror_record record;
  EXPECT_TRUE(Invalid(kmirror_answer_whether(machine, true), "not the open question's"));
  EXPECT_TRUE(Invalid(kmirror_answer_batches(machine, &reversed, 1), "impossible"));
  EXPECT_TRUE(Invalid(kmirror_answer_batches(machine, nullptr, 1), "is null"));
  EXPECT_TRUE(Invalid(kmirror_answer_batches(nullptr, nullptr, 0), "machine is null"));
  EXPECT_TRUE(Invalid(kmirror_answer_fetch(machine, nullptr), "kmirror_fetched is null"));
  EXPECT_TRUE(Invalid(kmirror_answer_lookup(machine, kmirror_text("x")), "mirror admin"));
  EXPECT_TRUE(Invalid(kmirror_plan_begin(machine, &record), "no plan"));
  EXPECT_EQ(Finish(two), "action 0 in 0");
  EXPECT_TRUE(Invalid(kmirror_answer_batches(machine, nullptr, 0), "has ended"));
  EXPECT_EQ(kmirror_machine_step(nullptr)->kind, KMIRROR_STEP_WAIT);
}

TEST_F(Machines, NoneBeginsFromABadSituation) {
  kmirror_situation situation = {.size = sizeof(situation), .logs = Describe({"0a 1b", "0a"})};
  const auto refused_with = [&](auto& member, auto value, const char* cause) {
    const auto before = std::exchange(member, value);
    EXPECT_TRUE(Invalid(kmirror_converge(&situation, Place()), cause));
    EXPECT_EQ(machine, nullptr);
    member = before;
  };
  refused_with(situation.size, 0, "kmirror_situation.size is 0");
  refused_with(situation.occasion, 3, "KMIRROR_CONVERGE_");
  refused_with(situation.logs, nullptr, "kmirror_logs is null");
  refused_with(situation.other_mirror_count, 1, "is null");
  refused_with(situation.lookup, kmirror_text("x"), "mirror admin");
  refused_with(logs.start, 3, "above its end");
  refused_with(logs.source_start, -1, "negative");
  refused_with(epochs[1].epoch, 0, "do not rise");
  EXPECT_TRUE(Invalid(kmirror_converge(&situation, nullptr), "is null"));
  EXPECT_TRUE(Invalid(kmirror_check_last_batch(&logs, -1, Place()), "negative"));
  EXPECT_EQ(kmirror_converge(&situation, Place()), KMIRROR_OK);
}

TEST_F(Machines, ASourceThatCannotAnswerALookupIsNotTakenForOneWithoutMirrors) {
  using Request = wire::LookUpMirrorsRequest;
  const auto begin_with = [&](const absl::Status& error) {
    const std::string response = EncodeCarrier(wire::PackResponse<Request>(error));
    const kmirror_situation situation = {
        .size = sizeof(situation), .logs = Describe({"0a", "0a"}), .lookup = ToC(response)};
    return kmirror_converge(&situation, Place());
  };
  EXPECT_TRUE(Refused(begin_with(RetriableError("loading")), KMIRROR_RETRIABLE, "loading"));
  EXPECT_EQ(begin_with(UnsupportedError("no such request")), KMIRROR_OK);
}

TEST(Lookup, IsTheRequestThatAnEngineServes) {
  char buffer[100];
  size_t length = 0;
  const kmirror_partition partition = {kmirror_text("t"), 3};
  ASSERT_EQ(kmirror_lookup_encode(kmirror_text("us"), partition, buffer, 100, &length), KMIRROR_OK);
  const auto request = wire::UnpackRequest<wire::LookUpMirrorsRequest>(
      wire::DecodeCarrier({buffer, length}).value());
  EXPECT_EQ(request.value().cluster_id, "us");
  EXPECT_THAT(request->partitions, testing::ElementsAre(testing::FieldsAre("t", 3)));
  EXPECT_TRUE(Invalid(kmirror_lookup_encode({}, partition, buffer, 100, &length), "id is empty"));
}

TEST(Silence, IsAGapOnlyOnceItHasLastedAndUntilABatchComes) {
  kmirror_silence* silence = nullptr;
  ASSERT_EQ(kmirror_silence_create(&silence), KMIRROR_OK);
  ASSERT_EQ(kmirror_silence_note(silence, {5, 9}, 1000), KMIRROR_OK);
  EXPECT_FALSE(kmirror_silence_is_gap(silence, {5, 9}, 1500));
  EXPECT_TRUE(kmirror_silence_is_gap(silence, {5, 9}, 60000));
  EXPECT_FALSE(kmirror_silence_is_gap(silence, {5, 10}, 60000));
  ASSERT_EQ(kmirror_silence_note_batch(silence, 6), KMIRROR_OK);
  EXPECT_FALSE(kmirror_silence_is_gap(silence, {5, 9}, 60000));
  kmirror_silence_destroy(silence);
  EXPECT_TRUE(Invalid(kmirror_silence_note(nullptr, {5, 9}, 0), "is null"));
}

}  // namespace
}  // namespace kmirror::capi
