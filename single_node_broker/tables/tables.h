#ifndef KMIRROR_SINGLE_NODE_BROKER_TABLES_TABLES_H_
#define KMIRROR_SINGLE_NODE_BROKER_TABLES_TABLES_H_

// What the broker stores beside its logs: group offsets, topic settings, ACLs and quotas.
#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "kmirror/adapters/disk/disk_store.h"
#include "kmirror/group_offset.h"
#include "kmirror/single_node_broker/tables/table.h"
#include "kmirror/single_node_broker/tables/topic_rules.h"
#include "kmirror/sync_target.h"
#include "kmirror/wire/internal/protocol/alter_acls.h"
#include "kmirror/wire/quota.h"

namespace kmirror::broker {

// These two are for clients. What a mirror brings may be as long as the protocol allows.
inline constexpr size_t kGroupIdBytesMax = 1024;
inline constexpr size_t kOffsetMetadataBytesMax = 4096;

inline constexpr size_t kOffsetsMax = 1'000'000;
inline constexpr size_t kTopicConfigsMax = 256;
inline constexpr size_t kAclsMax = 100'000;
inline constexpr size_t kQuotasMax = 100'000;

struct OffsetKey {
  static constexpr const wire::Api& kApi = kRowFormat;

  std::string group;
  TopicPartition partition;

  void Fields(wire::Codec& c) {
    c.Field(group);
    c.Field(partition.topic);
    c.Field(partition.partition);
  }
  friend auto operator<=>(const OffsetKey&, const OffsetKey&) = default;
};

struct OffsetValue : GroupOffset {
  static constexpr const wire::Api& kApi = kRowFormat;

  TopicId topic_id;

  void Fields(wire::Codec& c) {
    c.Field(offset);
    c.Field(leader_epoch);
    c.Field(metadata);
    c.Field(topic_id);
  }
};

struct ConfigKey {
  static constexpr const wire::Api& kApi = kRowFormat;

  std::string topic;
  std::string name;

  void Fields(wire::Codec& c) {
    c.Field(topic);
    c.Field(name);
  }
  friend auto operator<=>(const ConfigKey&, const ConfigKey&) = default;
};

struct ConfigValue {
  static constexpr const wire::Api& kApi = kRowFormat;

  std::string text;
  TopicId topic_id;

  void Fields(wire::Codec& c) {
    c.Field(text);
    c.Field(topic_id);
  }
};

struct AclKey : Acl {
  static constexpr const wire::Api& kApi = kRowFormat;

  void Fields(wire::Codec& c) { wire::Fields(c, static_cast<Acl&>(*this)); }
};

struct NoValue {
  static constexpr const wire::Api& kApi = kRowFormat;

  void Fields(wire::Codec& /*c*/) {}
};

struct QuotaKey {
  static constexpr const wire::Api& kApi = kRowFormat;

  QuotaEntity entity;
  std::string name;

  void Fields(wire::Codec& c) {
    for (QuotaEntity::Part* part : {&entity.user, &entity.client_id, &entity.ip}) {
      c.Field(part->kind);
      c.Field(part->name);
    }
    c.Field(name);
  }
  friend auto operator<=>(const QuotaKey&, const QuotaKey&) = default;
};

struct QuotaValue {
  static constexpr const wire::Api& kApi = kRowFormat;

  double number = 0;

  void Fields(wire::Codec& c) { c.Field(number); }
};

// The values that one entity is to have, by their keys. One without a value is to go.
using QuotaEdits = std::map<std::string, std::optional<double>>;

// Clients and mirrors make their changes through the same methods, and then save the table. An
// error carries the code for a client's reply, and means that nothing has changed.
struct Tables {
  static absl::StatusOr<std::unique_ptr<Tables>> Open(const std::shared_ptr<Executor>& executor,
                                                      disk::DiskStore& store);

  absl::Status PutOffset(const OffsetKey& key, GroupOffset offset);
  // In the order of the partitions.
  std::map<TopicPartition, GroupOffset> OffsetsOf(const std::string& group) const;
  bool HasOffsets(const std::string& group) const;

  absl::Status CheckConfigs(const TopicConfigChange& change) const;
  absl::Status AlterConfigs(const TopicConfigChange& change);
  Properties ConfigsOf(const std::string& topic) const;

  absl::Status PutAcl(const Acl& acl);

  absl::Status CheckQuotas(const QuotaEntity& entity, const QuotaEdits& edits) const;
  absl::Status AlterQuotas(const QuotaEntity& entity, const QuotaEdits& edits);

  // Drops the rows of topics that are gone, and saves. A new topic may have taken the name
  // meanwhile, so a row holds its topic's id.
  void ForgetDeletedTopics(Callback<void> done);

  const disk::NodeMetadata& metadata;
  Table<OffsetKey, OffsetValue> offsets;
  Table<ConfigKey, ConfigValue> configs;
  Table<AclKey, NoValue> acls;
  Table<QuotaKey, QuotaValue> quotas;
};

}  // namespace kmirror::broker

#endif  // KMIRROR_SINGLE_NODE_BROKER_TABLES_TABLES_H_
