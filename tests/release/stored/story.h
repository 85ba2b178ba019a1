// What each folder of releases/ holds: write.cc stores it, and stored_test.cc expects it.
//
// a/ and b/ are the data directories of two brokers. B has mirrored three topics from A, with a
// group's offset, a topic's setting and an ACL. One is still mirroring, and one is paused. The
// third has failed over to B, and A mirrors it back, having preserved a batch that B never got.
// records/ has the records that other hosts keep, with every field set.
//
// The folders of past releases never change. What a later release adds here, the test must expect
// only of the folders from that release on.
#ifndef KMIRROR_TESTS_RELEASE_STORED_STORY_H_
#define KMIRROR_TESTS_RELEASE_STORED_STORY_H_

#include <cstdint>
#include <string>

#include "kmirror/examples/demo/stage.h"
#include "kmirror/state/catalog.h"
#include "kmirror/state/partition_record.h"
#include "kmirror/wire/acl.h"
#include "kmirror/wire/records.h"

namespace kmirror::stored_story {

inline const TopicPartition kMirroring = {"mirroring", 0};
inline const TopicPartition kPaused = {"paused", 0};
inline const TopicPartition kReturned = {"returned", 0};

// kMirroring starts at offset 1, with an aborted transaction. Eight batches of an idempotent
// producer follow, and then a transaction that is still open.
inline constexpr ProducerId kAbortedProducer{7};
inline constexpr ProducerId kOpenProducer{8};
inline constexpr ProducerId kIdempotentProducer{9};
inline constexpr int32_t kLastSequence = 7;
inline constexpr Offset kOpenOffset{11};

inline constexpr char kGroup[] = "billing";
inline constexpr Offset kGroupOffset{5};
inline constexpr char kSetting[] = "retention.ms";
inline constexpr char kSettingValue[] = "86400000";
inline constexpr char kCredential[] = "ssl.key.password";
inline constexpr char kCredentialValue[] = "not a real one";
inline constexpr char kStranded[] = "stranded on A";
inline const Acl kAcl = {Acl::Resource::kTopic,  "mirror", Acl::Pattern::kPrefixed,
                         "User:reader",          "*",      Acl::Operation::kRead,
                         Acl::Permission::kAllow};

// Small, so that kMirroring has several segments and entries in each index.
inline broker::BrokerOptions SmallSegments() {
  return {.disk = {.segment_bytes = 512, .index_interval_bytes = 100}};
}

inline wire::Batch BatchOf(const std::string& value, ProducerId producer = {},
                           int32_t sequence = 0) {
  return {.producer_id = producer,
          .producer_epoch = static_cast<int16_t>(producer.known() ? 0 : -1),
          .base_sequence = producer.known() ? sequence : -1,
          .records = {{.timestamp_ms = 1000 + sequence, .value = value}}};
}

inline void AwaitState(demo::Site& site, const std::string& mirror, const TopicPartition& partition,
                       const std::string& state) {
  demo::AwaitPartitions(site, mirror, [&](const TopicPartition& other, const auto& described) {
    return other != partition ||
           (described.state == state && described.writable == (state == "STOPPED"));
  });
}

inline void AwaitCopy(demo::Site& site, const std::string& mirror, const TopicPartition& partition,
                      demo::Site& source) {
  const Offset end = source.client().Offsets(partition).end;
  demo::AwaitPartitions(site, mirror, [&](const TopicPartition& other, const auto& described) {
    return other != partition ||
           (described.state == "MIRRORING" && described.destination_offset == end);
  });
}

inline state::PartitionKey FullKey() { return {"a-to-b", TopicId::FromRandomBits(1, 2), 3}; }

inline state::PartitionRecord FullRecord() {
  state::PartitionRecord record = {
      .state = state::PartitionState::kFailed,
      .leader_epoch = LeaderEpoch(4),
      .state_epoch = state::StateEpoch(5),
      .catalog_version = state::CatalogVersion(6),
      .previous_state = state::PartitionState::kMirroring,
      .error = "why",
      .retry_attempt = 7,
      .source_epoch = LeaderEpoch(8),
      .target_epoch = LeaderEpoch(9),
      .aligned = true,
      .last_mirrored = {LeaderEpoch(10), Offset(11)},
      .reset = {LeaderEpoch(12), Offset(13)},
      .upstream = {"first", "second"},
      .lost = {{Offset(14), Offset(15)}},
      .cut = {Offset(16), Offset(17)},
      .suspect = true,
      .in_touch_ms = 18,
      .source_end = Offset(19),
      .stop_report = {.end = Offset(20),
                      .lag = 21,
                      .aborted = {{ProducerId(22), 23, Offset(24), 25}},
                      .clamped = {{"group", Offset(27), Offset(26)}},
                      .aborted_count = 28,
                      .clamped_count = 29,
                      .commits = {{ProducerId(30), 31, true, 32}}}};
  record.source_epochs.Observe(LeaderEpoch(33), Offset(34));
  return record;
}

inline state::CatalogChange FullChange() {
  return {.version = state::CatalogVersion(6),
          .mirrors = {{.name = "a-to-b",
                       .created_version = state::CatalogVersion(2),
                       .source_cluster_id = "first",
                       .config = {{kCredential, kCredentialValue}},
                       .discovery_patterns = {"orders.*"},
                       .created_acls = {kAcl}}},
          .topics = {{.name = "orders",
                      .mirror = "a-to-b",
                      .desired = state::DesiredState::kStopped,
                      .id = FullKey().topic_id,
                      .source_id = TopicId::FromRandomBits(3, 4),
                      .recover_version = state::CatalogVersion(3),
                      .stop_version = state::CatalogVersion(4),
                      .drained = true,
                      .delete_retention_ms = 5}},
          .removed_mirrors = {"old"}};
}

}  // namespace kmirror::stored_story

#endif  // KMIRROR_TESTS_RELEASE_STORED_STORY_H_
