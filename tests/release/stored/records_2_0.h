// What the folders of releases/ hold from 2.0.0 on, beside what story.h describes. write_2_0.cc
// stores it, and stored_2_0_test.cc expects it. These values never change.
//
// records/partition-record-2 and records/catalog-change-2 have each field that is newer than 1.0.0.
// records/journal has the batches of a journal: see journal_2_0.h. c/ is the data directory of a
// broker with that catalog, client quotas, a tail that was set aside and the tail of a rollback.
#ifndef KMIRROR_TESTS_RELEASE_STORED_RECORDS_2_0_H_
#define KMIRROR_TESTS_RELEASE_STORED_RECORDS_2_0_H_

#include <string>
#include <vector>

#include "kmirror/state/catalog.h"
#include "kmirror/state/partition_record.h"
#include "kmirror/wire/acl.h"
#include "kmirror/wire/quota.h"

namespace kmirror::stored_2_0 {

// Its four batches have a record each, whose value is its offset. The first is set aside, and the
// last is cut, with a copy of the last two.
inline const TopicPartition kRolledBack = {"rolled-back", 0};
inline constexpr OffsetRange kSetAside = {Offset(0), Offset(1)};
inline constexpr OffsetRange kPreserved = {Offset(2), Offset(4)};
inline constexpr Offset kCut{3};
inline const std::vector<ProducerId> kKept = {ProducerId(7), ProducerId(int64_t{1} << 40)};

// In order, and with each kind of each part of an entity.
inline std::vector<Quota> Quotas() {
  using enum QuotaEntity::Part::Kind;
  return {{{.ip = {kDefault}}, "connection_creation_rate", 10},
          {{.ip = {kNamed, "192.0.2.1"}}, "connection_creation_rate", 20},
          {{.user = {kDefault}, .client_id = {kNamed, "app"}}, "request_percentage", 12.5},
          {{.user = {kNamed, "alice"}, .client_id = {kDefault}}, "producer_byte_rate", 1024}};
}

inline state::PartitionRecord Record() {
  return {.state = state::PartitionState::kStopping,
          .epoch_unused = true,
          .stop_report = {.end = Offset(1),
                          .group_count = 2,
                          .offsets_age_ms = 3,
                          .committed_count = 4,
                          .doubt = "a doubt"},
          .compaction = {.level = {5, Offset(6), LeaderEpoch(7)},
                         .unchecked_from = Offset(8),
                         .relies_on = Offset(9),
                         .refilling = true,
                         .compacted_here = true,
                         .stop_markers = {Offset(10), Offset(11)},
                         .replaced_in = LeaderEpoch(12),
                         .source_replaced_in = LeaderEpoch(13),
                         .replica_may_fill_gaps = true},
          .copy_again = "a reason",
          .set_aside = {Offset(14), Offset(15)},
          .synced_groups = {16, 0xFEDCBA9876543210},
          .groups_read_ms = 17,
          .rolled_back = {.offsets = {Offset(18), Offset(19)},
                          .last_epoch = LeaderEpoch(20),
                          .next_epoch = LeaderEpoch(21),
                          .preserved = true},
          .kept_transactions = kKept,
          .source_mirrored_end = Offset(22),
          .source_relayed_end = Offset(23),
          .beginning = {.started_ms = 24, .offset = Offset(25), .source_epoch = LeaderEpoch(26)},
          .source_begun_at = Offset(27)};
}

inline state::MirrorRecord Mirror() {
  const auto acl = [](const std::string& principal) {
    return Acl{Acl::Resource::kGroup,
               "billing",
               Acl::Pattern::kLiteral,
               principal,
               "*",
               Acl::Operation::kRead,
               Acl::Permission::kAllow};
  };
  return {.name = "east",
          .created_version = state::CatalogVersion(1),
          .config = {{"source.topics.prefix", "west."}, {"topics.prefix", "east."}},
          .adopted_acls = {acl("User:adopted")},
          .pending_acls = {acl("User:pending")},
          .group_configs_synced = true,
          .journal = state::Journal{.partition = 2, .nonce = -3},
          .synchronous = {.stage = Synchronous::Stage::kOn,
                          .id = ClaimId(4),
                          .token = -5,
                          .transactions = true,
                          .source_version = 6},
          .switched_patterns = {"orders.*"},
          .agreed_quotas = Quotas(),
          .pending_quotas = {Quotas().back()}};
}

inline state::TopicRecord Topic() {
  const state::PartitionRollback partition = {
      .partition = 7,
      .truncated = {Offset(8), Offset(9)},
      .marker_ms = 10,
      .first_open = Offset(11),
      .kept = {{ProducerId(12), Offset(13)}},
      .groups = {{"billing", Offset(14), LeaderEpoch(15), "metadata"}}};
  return {.name = "east.orders",
          .mirror = "east",
          .desired = state::DesiredState::kStopped,
          .id = TopicId::FromRandomBits(1, 2),
          .min_compaction_lag_ms = 16,
          .settings_unknown = true,
          .own_retention = {{"retention.ms", "17"}},
          .unproven = true,
          .unmatched_settings = {{"segment.bytes", "18"}},
          .settings_compared = true,
          .transactional = true,
          .has_markers = true,
          .rollback = {.stage = state::Rollback::Stage::kPlanned,
                       .involved = true,
                       .transactions = 19,
                       .went_back_ms = 20,
                       .doubts = {"a doubt"},
                       .partitions = {partition},
                       .synchronous = true,
                       .committing = {ProducerId(21)}},
          .switchover = {.stage = Switchover::Stage::kPromoted,
                         .id = ClaimId(22),
                         .fence = Switchover::Fence::kOwnAcl,
                         .reverse = "west"},
          .synchronous = true,
          .from = state::CopyFrom{.started_ms = 23, .timestamp_ms = 24, .partition_count = 25}};
}

// What a catalog has after Change().
inline state::CatalogChange Snapshot() {
  const state::Guard guard = {.topic = "closed",
                              .topic_id = TopicId::FromRandomBits(3, 4),
                              .cluster_id = "another",
                              .mirror = "its-mirror",
                              .fence = ClaimId(26),
                              .sealed = true,
                              .hold = ClaimId(27),
                              .token = -28,
                              .transactions = true};
  return {.version = state::CatalogVersion(1),
          .mirrors = {Mirror()},
          .topics = {{.name = state::kJournalTopic, .id = TopicId::FromRandomBits(5, 6)}, Topic()},
          .guards = {guard}};
}

inline state::CatalogChange Change() {
  state::CatalogChange change = Snapshot();
  change.removed_topics = {"deleted"};
  change.removed_guards = {"reopened"};
  return change;
}

}  // namespace kmirror::stored_2_0

#endif  // KMIRROR_TESTS_RELEASE_STORED_RECORDS_2_0_H_
