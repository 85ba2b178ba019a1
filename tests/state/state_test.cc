#include <gtest/gtest.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/state/catalog.h"
#include "kmirror/state/internal/record_edits.h"
#include "kmirror/state/record_codec.h"
#include "kmirror/state/retry.h"
#include "kmirror/state/shard.h"
#include "kmirror/state/state_machine.h"
#include "kmirror/wire/error_code.h"

namespace kmirror::state {
namespace {

constexpr std::array kTriggers = {
    Trigger::kStart,   Trigger::kPause,        Trigger::kResume,   Trigger::kStop,
    Trigger::kAligned, Trigger::kEpochReached, Trigger::kTailCut,  Trigger::kDrained,
    Trigger::kSealed,  Trigger::kRetry,        Trigger::kDiverged, Trigger::kEpochOvertaken,
    Trigger::kFail,    Trigger::kIncomplete,
};

using enum PartitionState;
using enum Trigger;

const TopicId kId = *TopicId::Parse("AAAAAAAAAAAAAAAAAAAAAQ");

PartitionRecord In(PartitionState state) {
  return {.state = state, .previous_state = state == kFailed ? kUleRecovery : kUnknown};
}

TEST(StateMachine, EveryPairOfStateAndTriggerHasTheProtocolsOutcome) {
  const std::map<PartitionState, std::map<Trigger, PartitionState>> legal = {
      {kUnknown, {{kStart, kLogAlignment}, {kStop, kStopping}, {kFail, kFailed}}},
      {kLogAlignment, {{kAligned, kEpochFencing}, {kStop, kStopping}, {kFail, kFailed}}},
      {kEpochFencing, {{kEpochReached, kMirroring}, {kStop, kStopping}, {kFail, kFailed}}},
      {kUleRecovery, {{kTailCut, kEpochFencing}, {kStop, kStopping}, {kFail, kFailed}}},
      {kMirroring,
       {{kEpochOvertaken, kEpochFencing},
        {kDiverged, kUleRecovery},
        {kIncomplete, kLogAlignment},
        {kPause, kPausing},
        {kStop, kStopping},
        {kFail, kFailed}}},
      {kPausing, {{kDrained, kPaused}, {kStop, kStopping}, {kFail, kFailed}}},
      {kPaused, {{kResume, kMirroring}, {kStop, kStopping}, {kFail, kFailed}}},
      {kStopping, {{kSealed, kStopped}, {kFail, kFailed}}},
      {kStopped, {{kStart, kLogAlignment}}},
      {kFailed, {{kRetry, kUleRecovery}, {kStop, kStopping}}},
  };
  for (const PartitionState state : kPartitionStates) {
    for (const Trigger trigger : kTriggers) {
      SCOPED_TRACE(testing::Message() << state << ", trigger " << static_cast<int>(trigger));
      const std::optional<PartitionRecord> next = Advance(In(state), trigger);
      ASSERT_EQ(next.has_value(), legal.at(state).contains(trigger));
      if (!next) continue;
      EXPECT_EQ(next->state, legal.at(state).at(trigger));
      EXPECT_TRUE(IsLegalTransition(state, next->state));
    }
  }
}

TEST(StateMachine, EveryPairOfStateAndWishAsksForALegalMoveOrNone) {
  std::map<DesiredState, std::map<PartitionState, Trigger>> asked = {
      {DesiredState::kMirroring, {{kUnknown, kStart}, {kStopped, kStart}, {kPaused, kResume}}},
      {DesiredState::kPaused, {{kUnknown, kStart}, {kStopped, kStart}, {kMirroring, kPause}}},
  };
  for (const PartitionState state : kPartitionStates) {
    if (state != kStopping && state != kStopped) asked[DesiredState::kStopped][state] = kStop;
  }
  for (const auto& [desired, triggers] : asked) {
    for (const PartitionState state : kPartitionStates) {
      SCOPED_TRACE(testing::Message() << state << ", desired " << desired);
      const std::optional<Trigger> trigger = RequestedTrigger(state, desired);
      ASSERT_EQ(trigger.has_value(), triggers.contains(state));
      if (!trigger) continue;
      EXPECT_EQ(*trigger, triggers.at(state));
      EXPECT_TRUE(Advance(In(state), *trigger).has_value());
    }
  }
}

TEST(StateMachine, AStartForgetsTheLastRunButForItsLme) {
  PartitionRecord record = In(kStopped);
  record.aligned = true;
  record.last_mirrored = {LeaderEpoch(2), Offset(9)};
  record.lost = {{Offset(1), Offset(4)}};
  record = *Advance(record, kStart);
  EXPECT_FALSE(record.aligned);
  EXPECT_TRUE(record.lost.empty());
  EXPECT_EQ(record.last_mirrored.end, Offset(9));
  EXPECT_TRUE(Advance(record, kAligned)->aligned);
}

TEST(StateMachine, AStartKeepsTheSpanOfTheStopsMarkersOnlyIfItsReportAccountsForThem) {
  PartitionRecord record = In(kStopped);
  record.last_mirrored = {LeaderEpoch(2), Offset(9)};
  record.stop_report = {
      .end = Offset(9), .aborted = {{ProducerId(1), 0, Offset(4)}}, .aborted_count = 1};
  record.reset = {LeaderEpoch(13), Offset(11)};
  EXPECT_EQ(Advance(record, kStart)->compaction.stop_markers, (OffsetRange{Offset(4), Offset(11)}));
  record.reset.end = Offset(12);
  EXPECT_TRUE(Advance(record, kStart)->compaction.stop_markers.empty());
}

TEST(StateMachine, AStopLeavesACopyWithUncheckedGapsSuspect) {
  PartitionRecord record = In(kMirroring);
  EXPECT_FALSE(Advance(record, kStop)->suspect);
  record.compaction.unchecked_from = Offset(0);
  EXPECT_TRUE(Advance(record, kStop)->suspect);
}

TEST(StateMachine, FencingPicksItsTargetOnceEvenAcrossAFailure) {
  PartitionRecord record = In(kLogAlignment);
  record.leader_epoch = LeaderEpoch(1);
  record.source_epoch = LeaderEpoch(7);
  record = *Advance(record, kAligned);
  EXPECT_EQ(record.target_epoch, LeaderEpoch(17));

  record.leader_epoch = LeaderEpoch(17);
  record = *Advance(*Advance(record, kFail), kRetry);
  EXPECT_EQ(record.target_epoch, LeaderEpoch(17));
  EXPECT_EQ(Advance(record, kStop)->target_epoch, kNoEpoch);
}

TEST(StateMachine, CountsFailuresUntilProgress) {
  PartitionRecord record = *Advance(In(kLogAlignment), kFail);
  record = *Advance(*Advance(record, kRetry), kFail);
  EXPECT_EQ(record.retry_attempt, 2);
  EXPECT_EQ(Advance(*Advance(record, kRetry), kAligned)->retry_attempt, 0);
}

TEST(Retry, DoublesWithJitterUpToItsLimits) {
  const RetryPolicy policy;
  EXPECT_EQ(RetryDelay(policy, 1, 0.5), absl::Milliseconds(100));
  EXPECT_EQ(RetryDelay(policy, 4, 0.5), absl::Milliseconds(800));
  EXPECT_EQ(RetryDelay(policy, 1, 0), absl::Milliseconds(80));
  EXPECT_EQ(RetryDelay(policy, 19, 0.99), absl::Minutes(5));
  EXPECT_EQ(RetryDelay(policy, 20, 0.5), std::nullopt);
  EXPECT_EQ(RetryDelay(policy, kTerminal, 0.5), std::nullopt);
}

TEST(Record, AWriteIsFencedByBothEpochs) {
  const auto write = [](int32_t leader_epoch, int32_t state_epoch) {
    return ErrorCodeOf(CheckWrite(
        {.leader_epoch = LeaderEpoch(5), .state_epoch = StateEpoch(3)},
        {.leader_epoch = LeaderEpoch(leader_epoch), .state_epoch = StateEpoch(state_epoch)}));
  };
  EXPECT_EQ(write(5, 4), ErrorCode::kNone);
  EXPECT_EQ(write(6, 4), ErrorCode::kNone);
  EXPECT_EQ(write(4, 4), ErrorCode::kFencedLeaderEpoch);
  EXPECT_EQ(write(6, 3), ErrorCode::kFencedStateEpoch);
  EXPECT_EQ(write(6, 5), ErrorCode::kFencedStateEpoch);
}

TEST(Record, LostRangesMergeAndStayBounded) {
  PartitionRecord record;
  AddLostRange(record, {Offset(0), Offset(5)});
  AddLostRange(record, {Offset(0), Offset(8)});
  EXPECT_EQ(record.lost, (std::vector<OffsetRange>{{Offset(0), Offset(8)}}));
  for (int64_t i = 1; i <= 40; ++i) AddLostRange(record, {Offset(i * 10), Offset(i * 10 + 1)});
  ASSERT_EQ(record.lost.size(), kLostRangesMax);
  EXPECT_EQ(record.lost.front().begin, Offset(0));
  EXPECT_EQ(record.lost.back().end, Offset(401));
}

TEST(Shard, HashesAsTheKipDoes) { EXPECT_EQ(ShardOf(PartitionKey{"a-to-b", kId, 0}, 50), 38); }

CatalogChange Created(int64_t version) {
  return {.version = CatalogVersion(version),
          .mirrors = {{.name = "m",
                       .created_version = CatalogVersion(version),
                       .source_cluster_id = "a",
                       .config = {{"bootstrap.servers", "a:1"}},
                       .discovery_patterns = {".*"}}},
          .topics = {{.name = "t",
                      .mirror = "m",
                      .id = kId,
                      .stop_version = CatalogVersion(2),
                      .drained = true,
                      .delete_retention_ms = 0,
                      .min_compaction_lag_ms = 0,
                      .settings_unknown = true,
                      .own_retention = {{"retention.ms", "1"}},
                      .unproven = true}}};
}

TEST(Catalog, TakesChangesOnlyInOrder) {
  Catalog catalog;
  EXPECT_FALSE(catalog.Check(Created(2)).ok());
  ASSERT_TRUE(catalog.Check(Created(1)).ok());
  catalog.Apply(Created(1));
  EXPECT_FALSE(catalog.Check(Created(1)).ok());
  EXPECT_EQ(catalog.Snapshot(), Created(1));
}

TEST(Catalog, GatesATopicByWhatTheOperatorHasAskedOfIt) {
  Catalog catalog;
  EXPECT_EQ(catalog.GateOf("t", kId), WriteGate::kNone);
  CatalogChange change = Created(1);
  for (const auto& [desired, gate] : {std::pair(DesiredState::kMirroring, WriteGate::kMirrored),
                                      std::pair(DesiredState::kPaused, WriteGate::kMirrored),
                                      std::pair(DesiredState::kStopped, WriteGate::kStopped)}) {
    change.topics[0].desired = desired;
    catalog.Apply(change);
    EXPECT_EQ(catalog.GateOf("t", kId), gate);
    EXPECT_EQ(catalog.GateOf("t", TopicId::FromRandomBits(1, 2)), WriteGate::kNone);
  }
}

TEST(Catalog, ANewTopicOrMirrorOfAnOldNameInheritsNothing) {
  Catalog catalog;
  catalog.Apply(Created(1));
  EXPECT_NE(catalog.FindTopic("t", kId), nullptr);
  EXPECT_EQ(catalog.FindTopic("t", TopicId::FromRandomBits(1, 2)), nullptr);

  const PartitionKey key{"m", kId, 0};
  const PartitionRecord old{.catalog_version = CatalogVersion(1)};
  EXPECT_FALSE(catalog.IsObsolete(key, old));
  catalog.Apply({.version = CatalogVersion(2), .removed_mirrors = {"m"}});
  EXPECT_EQ(catalog.FindTopic("t", kId), nullptr);
  EXPECT_FALSE(catalog.IsObsolete(key, {.catalog_version = CatalogVersion(3)}));
  catalog.Apply(Created(3));
  EXPECT_TRUE(catalog.IsObsolete(key, old));
}

TEST(StopReport, AddingTheSameAgainChangesNothing) {
  std::vector<StoppedTransaction> open(kReportEntriesMax + 5);
  for (int64_t i = 0; i < std::ssize(open); ++i) open[i] = {ProducerId(i), 0, Offset(i)};
  StopReport report;
  AddAborted(report, open);
  AddClamped(report, {{"billing", Offset(9), Offset(5)}});
  const StopReport once = report;
  AddAborted(report, open);
  AddAborted(report, {open.back()});
  AddClamped(report, {{"billing", kNoOffset, Offset(5)}});
  EXPECT_EQ(report, once);
  EXPECT_EQ(report.aborted_count, open.size());
}

TEST(StopReport, OnlyACommitThatCanBeOfThisTransactionOrALaterOneCounts) {
  const StoppedTransaction aborted{ProducerId(1), 5, Offset(0), 1000};
  EXPECT_TRUE(MayHaveCommitted(aborted, {ProducerId(1), 5, false, 1000}));
  EXPECT_TRUE(MayHaveCommitted(aborted, {ProducerId(1), 6, true, 0}));
  EXPECT_FALSE(MayHaveCommitted(aborted, {ProducerId(1), 5, false, 999}));
  EXPECT_FALSE(MayHaveCommitted(aborted, {ProducerId(1), 5, true, 2000}));
  EXPECT_FALSE(MayHaveCommitted(aborted, {ProducerId(1), 4, false, 2000}));
  EXPECT_FALSE(MayHaveCommitted(aborted, {ProducerId(2), 5, false, 2000}));
}

TEST(Codec, KeepsEveryField) {
  PartitionRecord record{.state = kFailed,
                         .leader_epoch = LeaderEpoch(12),
                         .state_epoch = StateEpoch(7),
                         .catalog_version = CatalogVersion(3),
                         .previous_state = kMirroring,
                         .error = "not UTF-8: \xff",
                         .retry_attempt = kTerminal,
                         .source_epoch = LeaderEpoch(2),
                         .target_epoch = LeaderEpoch(13),
                         .epoch_unused = true,
                         .aligned = true,
                         .last_mirrored = {LeaderEpoch(0), Offset(0)},
                         .reset = {LeaderEpoch(11), Offset(1)},
                         .upstream = {"a", "b"},
                         .lost = {{Offset(4), Offset(6)}},
                         .cut = {Offset(8), Offset(9)},
                         .suspect = true,
                         .in_touch_ms = 1700000000000};
  record.source_epochs.Observe(LeaderEpoch(2), Offset(5));
  record.source_end = Offset(0);
  record.stop_report = {.end = Offset(20),
                        .lag = 21,
                        .aborted = {{ProducerId(22), 23, Offset(24), 25}},
                        .clamped = {{"\xff", Offset(26), Offset(27)}},
                        .aborted_count = 28,
                        .clamped_count = 29,
                        .commits = {{ProducerId(30), 31, true, 32}},
                        .group_count = 43,
                        .offsets_age_ms = 0,
                        .committed_count = 44,
                        .doubt = "a doubt"};
  record.compaction = {.level = {33, Offset(34), LeaderEpoch(35)},
                       .unchecked_from = Offset(0),
                       .relies_on = Offset(36),
                       .refilling = true,
                       .compacted_here = true,
                       .stop_markers = {Offset(37), Offset(38)},
                       .replaced_in = LeaderEpoch(39),
                       .source_replaced_in = LeaderEpoch(40),
                       .replica_may_fill_gaps = true};
  record.copy_again = "why";
  record.set_aside = {Offset(41), Offset(42)};
  record.synced_groups = {0, ~uint64_t{0}};
  record.groups_read_ms = 45;
  const PartitionKey key{"m", kId, 3};
  EXPECT_EQ(*DecodePartitionRecord(Encode(record)), record);
  EXPECT_EQ(*DecodePartitionRecord(Encode(PartitionRecord())), PartitionRecord());
  EXPECT_EQ(*DecodePartitionKey(Encode(key)), key);
  EXPECT_EQ(*DecodeCatalogChange(Encode(Created(4))), Created(4));
}

TEST(Codec, KeepsWhatASyncRecords) {
  const auto of = [](const char* principal) {
    return std::vector<Acl>{{Acl::Resource::kGroup, "g", Acl::Pattern::kPrefixed, principal, "*",
                             Acl::Operation::kRead, Acl::Permission::kDeny}};
  };
  CatalogChange change = Created(1);
  change.mirrors[0].created_acls = of("User:created");
  change.mirrors[0].adopted_acls = of("User:adopted");
  change.mirrors[0].pending_acls = of("User:pending");
  change.mirrors[0].group_configs_synced = true;
  change.topics[0].unmatched_settings = {{"flush.ms", ""}};
  change.topics[0].settings_compared = true;
  EXPECT_EQ(*DecodeCatalogChange(Encode(change)), change);
}

TEST(Codec, KeepsEveryFieldOfARollback) {
  const PartitionRollback partition{.partition = 2,
                                    .truncated = {Offset(5), Offset(9)},
                                    .marker_ms = 77,
                                    .first_open = Offset(3),
                                    .kept = {{ProducerId(0), Offset(4)}},
                                    .groups = {{"job", Offset(0), LeaderEpoch(0), "m"}, {"new"}}};
  const CatalogChange change{
      .version = CatalogVersion(1),
      .mirrors = {{.name = "m", .created_version = CatalogVersion(1), .journal = Journal{0, -7}}},
      .topics = {{.name = "orders",
                  .mirror = "m",
                  .transactional = true,
                  .has_markers = true,
                  .rollback = {Rollback::Stage::kPlanned, true, 3, 204, {"why"}, {partition}}}}};
  EXPECT_EQ(*DecodeCatalogChange(Encode(change)), change);

  PartitionRecord record{.state = kStopped};
  record.rolled_back = {{Offset(0), Offset(9)}, LeaderEpoch(0), LeaderEpoch(4), true};
  record.source_mirrored_end = record.source_relayed_end = record.source_begun_at = Offset(0);
  record.beginning = {.started_ms = 7, .offset = Offset(0), .source_epoch = LeaderEpoch(0)};
  record.kept_transactions = {ProducerId(0), ProducerId(8)};
  EXPECT_EQ(*DecodePartitionRecord(Encode(record)), record);
}

TEST(Codec, KeepsClaimsInTheFirstVersionAndGuardsInOneThatAnOlderReleaseRefuses) {
  CatalogChange change{.version = CatalogVersion(1),
                       .mirrors = {{.name = "m", .created_version = CatalogVersion(1)}},
                       .topics = {{.name = "orders", .mirror = "m"}}};
  change.mirrors[0].synchronous = {Synchronous::Stage::kOn, ClaimId(0), -5, true, 0};
  change.mirrors[0].switched_patterns = {"o.*"};
  change.topics[0].switchover = {Switchover::Stage::kPromoted, ClaimId(3),
                                 Switchover::Fence::kOwnAcl, "back"};
  change.topics[0].synchronous = true;
  change.topics[0].rollback = {
      .stage = Rollback::Stage::kPlanned, .synchronous = true, .committing = {ProducerId(0)}};
  EXPECT_EQ(*DecodeCatalogChange(Encode(change)), change);
  EXPECT_EQ(Encode(change)[1], 1);

  change.guards = {{"stock", kId, "b", "m", ClaimId(4), true, ClaimId(5), -6, true}};
  change.removed_guards = {"gone"};
  EXPECT_EQ(*DecodeCatalogChange(Encode(change)), change);
  EXPECT_EQ(Encode(change)[1], 2);
}

TEST(Codec, KeepsQuotasInTheFirstVersionAndAPrefixOrAFromInTheSecond) {
  using enum QuotaEntity::Part::Kind;
  CatalogChange change{.version = CatalogVersion(1),
                       .mirrors = {{.name = "m", .created_version = CatalogVersion(1)}},
                       .topics = {{.name = "orders", .mirror = "m"}}};
  change.mirrors[0].agreed_quotas = {
      {.entity = {.user = {kNamed, ""}, .client_id = {kDefault}}, .key = "k", .value = 0.5}};
  change.mirrors[0].pending_quotas = {{.entity = {.ip = {kNamed, "::1"}}, .key = "k", .value = 2}};
  EXPECT_EQ(*DecodeCatalogChange(Encode(change)), change);
  EXPECT_EQ(Encode(change)[1], 1);

  std::vector<CatalogChange> newer(4, change);
  newer[0].mirrors[0].config = {{"topics.prefix", "a."}};
  newer[1].mirrors[0].config = {{"source.topics.prefix", "a."}};
  newer[2].topics[0].from = {.started_ms = 7, .partition_count = 2};
  newer[3].topics[0].from = {.started_ms = 7, .timestamp_ms = 0};
  for (const CatalogChange& each : newer) {
    EXPECT_EQ(*DecodeCatalogChange(Encode(each)), each);
    EXPECT_EQ(Encode(each)[1], 2);
  }
}

TEST(Codec, RefusesANewerVersionByNameAndBadBytesAsCorrupt) {
  std::string newer = Encode(In(kPaused));
  newer[1] = 9;
  const absl::Status refused = DecodePartitionRecord(newer).status();
  EXPECT_TRUE(absl::IsUnimplemented(refused));
  EXPECT_NE(refused.message().find('9'), std::string::npos);
  EXPECT_TRUE(absl::IsDataLoss(DecodePartitionRecord("").status()));
  EXPECT_TRUE(absl::IsDataLoss(DecodePartitionRecord(Encode(In(kPaused)) + "\xff").status()));
}

TEST(Names, OnlyThoseThatAreSafeInAPathAreLegal) {
  for (const char* name : {"orders", "a.b_c-1", "..."}) EXPECT_TRUE(IsLegalName(name)) << name;
  for (const char* name : {"", ".", "..", "../x", "a/b", "a b", "caf\xc3\xa9"}) {
    EXPECT_FALSE(IsLegalName(name)) << name;
  }
  EXPECT_TRUE(IsLegalName(std::string(249, 'x')));
  EXPECT_FALSE(IsLegalName(std::string(250, 'x')));
}

}  // namespace
}  // namespace kmirror::state
