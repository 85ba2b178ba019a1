// The values that the checks of MetadataLog store.
#ifndef KMIRROR_TESTKIT_CONTRACTS_INTERNAL_METADATA_LOG_SAMPLES_H_
#define KMIRROR_TESTKIT_CONTRACTS_INTERNAL_METADATA_LOG_SAMPLES_H_

#include <cstdint>
#include <string>
#include <utility>

#include "kmirror/state/catalog.h"
#include "kmirror/state/partition_record.h"

namespace kmirror::testkit::internal::metadata_log_checks {

using state::CatalogChange;
using state::CatalogVersion;
using state::PartitionKey;
using state::PartitionRecord;
using state::StateEpoch;

// Versions count from the one at which the test found the catalog. Topic ids depend on that too, so
// that a test in a shared cluster meets no record of an earlier one.
class Samples {
 public:
  explicit Samples(CatalogVersion start) : start_(start.value()) {}

  CatalogVersion Version(int64_t number) const { return CatalogVersion(start_ + number); }
  TopicId Id(uint64_t number) const { return TopicId::FromRandomBits(number, 1279 + start_); }

  // Every field is set, so that a store that drops one is found out.
  CatalogChange FirstChange() const {
    const Acl acl{Acl::Resource::kTopic,
                  "orders",
                  Acl::Pattern::kPrefixed,
                  "User:ann",
                  "*",
                  Acl::Operation::kRead,
                  Acl::Permission::kAllow};
    return {
        .version = Version(1),
        .mirrors = {{.name = "m",
                     .created_version = Version(1),
                     .source_cluster_id = "source",
                     .config = {{"bootstrap.servers", "127.0.0.1:1"}, {"client.id", "a=\"b\"\n"}},
                     .discovery_patterns = {"ord.*"},
                     .created_acls = {acl},
                     .adopted_acls = {acl}}},
        .topics = {{.name = "orders",
                    .mirror = "m",
                    .desired = state::DesiredState::kPaused,
                    .id = Id(1),
                    .source_id = Id(2),
                    .recover_version = Version(1),
                    .delete_retention_ms = 5000,
                    .unmatched_settings = {{"min.insync.replicas", "1"}}}}};
  }

  CatalogChange AddMirror(int64_t version, const std::string& name) const {
    return {.version = Version(version),
            .mirrors = {{.name = name, .created_version = Version(version)}}};
  }

  PartitionKey Key(int32_t partition = 0) const { return {"m", Id(1), partition}; }

  PartitionRecord Record(int32_t leader_epoch, int32_t state_epoch,
                         std::string error = "why") const {
    PartitionRecord record{.state = state::PartitionState::kFailed,
                           .leader_epoch = LeaderEpoch(leader_epoch),
                           .state_epoch = StateEpoch(state_epoch),
                           .catalog_version = Version(1),
                           .previous_state = state::PartitionState::kMirroring,
                           .error = std::move(error),
                           .retry_attempt = state::kTerminal,
                           .source_epoch = LeaderEpoch(3),
                           .target_epoch = LeaderEpoch(13),
                           .epoch_unused = true,
                           .aligned = true,
                           .last_mirrored = {LeaderEpoch(2), Offset(int64_t{1} << 40)},
                           .reset = {LeaderEpoch(14), Offset(77)},
                           .upstream = {"near", "far"},
                           .lost = {{Offset(5), Offset(9)}},
                           .cut = {Offset(20), Offset(30)},
                           .suspect = true,
                           .in_touch_ms = 1'700'000'000'000,
                           .synced_groups = {7, uint64_t{1} << 63},
                           .groups_read_ms = 1'700'000'000'001};
    record.source_epochs.Observe(LeaderEpoch(2), Offset(4));
    return record;
  }

 private:
  const int64_t start_;
};

}  // namespace kmirror::testkit::internal::metadata_log_checks

#endif  // KMIRROR_TESTKIT_CONTRACTS_INTERNAL_METADATA_LOG_SAMPLES_H_
