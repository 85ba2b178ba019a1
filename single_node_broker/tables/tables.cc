#include "kmirror/single_node_broker/tables/tables.h"

#include <cmath>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::broker {
namespace {

using enum ErrorCode;

bool Fits(const std::string& text) { return text.size() <= wire::kMaxStringBytes; }

template <typename Key, typename Value, typename Predicate>
void EraseIf(Table<Key, Value>& table, Predicate doomed) {
  std::vector<Key> keys;
  for (const auto& [key, value] : table.rows()) {
    if (doomed(key, value)) keys.push_back(key);
  }
  for (const Key& key : keys) table.Erase(key);
}

bool IsPresent(const QuotaEntity::Part& part) {
  return part.kind != QuotaEntity::Part::Kind::kAbsent;
}

// Empty if it is sound.
std::string FaultOfEntity(const QuotaEntity& entity) {
  if ((IsPresent(entity.user) || IsPresent(entity.client_id)) == IsPresent(entity.ip)) {
    return "a quota is for a user, a client id or both, or else for an IP address";
  }
  for (const QuotaEntity::Part* part : {&entity.user, &entity.client_id, &entity.ip}) {
    const bool named = part->kind == QuotaEntity::Part::Kind::kNamed;
    if (named == part->name.empty() || !Fits(part->name)) {
      return "a name in a quota's entity is empty or too long";
    }
  }
  return "";
}

// Kafka's rules, so that a cluster that mirrors this one takes the quota too.
std::string FaultOfQuota(bool of_ip, const std::string& key, double value) {
  const bool whole = of_ip ? key == "connection_creation_rate"
                           : key == "producer_byte_rate" || key == "consumer_byte_rate";
  const bool fractional =
      !of_ip && (key == "request_percentage" || key == "controller_mutation_rate");
  if (!whole && !fractional) return "this kind of entity has no such quota";
  if (!std::isfinite(value) || value <= 0) return "the value must be finite and above 0";
  if (fractional) return "";
  // Kafka's own margins.
  if (std::abs(value - std::round(value)) > 1e-6) return "the value must be a whole number";
  return value > (of_ip ? 0x1p31 - 1 : 0x1p63) ? "the value is too large" : "";
}

}  // namespace

absl::StatusOr<std::unique_ptr<Tables>> Tables::Open(const std::shared_ptr<Executor>& executor,
                                                     disk::DiskStore& store) {
  constexpr const char* kNames[] = {"group-offsets", "topic-configs", "acls", "quotas"};
  std::vector<disk::KeyedLog*> logs;
  for (const char* name : kNames) {
    const absl::StatusOr<disk::KeyedLog*> log = store.OpenKeyedLog(name);
    if (!log.ok()) return log.status();
    logs.push_back(*log);
  }
  auto tables = std::make_unique<Tables>(Tables{store.metadata(),
                                                {executor, *logs[0]},
                                                {executor, *logs[1]},
                                                {executor, *logs[2]},
                                                {executor, *logs[3]}});
  const absl::Status loaded[] = {tables->offsets.Load(), tables->configs.Load(),
                                 tables->acls.Load(), tables->quotas.Load()};
  for (size_t i = 0; i < std::size(loaded); ++i) {
    if (loaded[i].ok()) continue;
    return absl::Status(loaded[i].code(),
                        absl::StrCat("cannot read keyed/", kNames[i], ": ", loaded[i].message()));
  }
  return tables;
}

absl::Status Tables::PutOffset(const OffsetKey& key, GroupOffset offset) {
  const std::shared_ptr<const disk::Topic> topic = metadata.FindTopic(key.partition.topic);
  if (!topic) return KafkaError(kUnknownTopicOrPartition);
  if (!Fits(key.group)) return KafkaError(kInvalidGroupId);
  if (!Fits(offset.metadata)) return KafkaError(kOffsetMetadataTooLarge);
  if (offsets.rows().size() >= kOffsetsMax && !offsets.rows().contains(key)) {
    return KafkaError(kPolicyViolation,
                      absl::StrCat("this broker stores at most ", kOffsetsMax, " group offsets"));
  }
  offsets.Put(key, {std::move(offset), topic->id});
  return absl::OkStatus();
}

std::map<TopicPartition, GroupOffset> Tables::OffsetsOf(const std::string& group) const {
  std::map<TopicPartition, GroupOffset> found;
  for (auto row = offsets.rows().lower_bound({group});
       row != offsets.rows().end() && row->first.group == group; ++row) {
    found.emplace(row->first.partition, row->second);
  }
  return found;
}

bool Tables::HasOffsets(const std::string& group) const {
  const auto row = offsets.rows().lower_bound({group});
  return row != offsets.rows().end() && row->first.group == group;
}

// Any name will do: a source may have settings that Apache Kafka has not.
absl::Status Tables::CheckConfigs(const TopicConfigChange& change) const {
  Properties result = ConfigsOf(change.topic);
  for (const std::string& name : change.removed) result.erase(name);
  for (const auto& [name, value] : change.set) {
    if (!IsLegalName(name)) {
      return KafkaError(kInvalidConfig,
                        "a setting's name is 1 to 249 characters of [A-Za-z0-9._-]");
    }
    if (!Fits(value))
      return KafkaError(kInvalidConfig, absl::StrCat(name, ": the value is too long"));
    if (absl::Status status = CheckSettingValue(name, value); !status.ok()) return status;
    result[name] = value;
  }
  if (result.size() <= kTopicConfigsMax) return absl::OkStatus();
  return KafkaError(kInvalidConfig,
                    absl::StrCat("a topic has at most ", kTopicConfigsMax, " settings"));
}

absl::Status Tables::AlterConfigs(const TopicConfigChange& change) {
  const std::shared_ptr<const disk::Topic> topic = metadata.FindTopic(change.topic);
  if (!topic) return KafkaError(kUnknownTopicOrPartition);
  if (absl::Status status = CheckConfigs(change); !status.ok()) return status;
  for (const std::string& name : change.removed) {
    if (configs.rows().contains({change.topic, name})) configs.Erase({change.topic, name});
  }
  for (const auto& [name, value] : change.set)
    configs.Put({change.topic, name}, {value, topic->id});
  return absl::OkStatus();
}

Properties Tables::ConfigsOf(const std::string& topic) const {
  Properties found;
  for (auto row = configs.rows().lower_bound({topic});
       row != configs.rows().end() && row->first.topic == topic; ++row) {
    found.emplace(row->first.name, row->second.text);
  }
  return found;
}

absl::Status Tables::PutAcl(const Acl& acl) {
  if (acl.resource <= Acl::Resource::kAny || acl.pattern <= Acl::Pattern::kMatch ||
      acl.operation <= Acl::Operation::kAny || acl.permission <= Acl::Permission::kAny) {
    return KafkaError(kInvalidRequest, "an ACL cannot hold UNKNOWN, ANY or MATCH");
  }
  if (acl.resource_name.empty() || !absl::StrContains(acl.principal, ':') ||
      !Fits(acl.resource_name) || !Fits(acl.principal) || !Fits(acl.host)) {
    return KafkaError(kInvalidRequest,
                      "an ACL needs a resource name, and a principal as TYPE:NAME");
  }
  if (acls.rows().size() >= kAclsMax && !acls.rows().contains({acl})) {
    return KafkaError(kPolicyViolation,
                      absl::StrCat("this broker stores at most ", kAclsMax, " ACLs"));
  }
  acls.Put({acl}, {});
  return absl::OkStatus();
}

absl::Status Tables::CheckQuotas(const QuotaEntity& entity, const QuotaEdits& edits) const {
  const std::string of_entity = FaultOfEntity(entity);
  size_t count = quotas.rows().size();
  for (const auto& [key, value] : edits) {
    const auto refusal = [&name = key](ErrorCode code, const std::string& why) {
      return KafkaError(code,
                        absl::StrCat("the quota ", kmirror::internal::Quote(name), ": ", why));
    };
    if (!of_entity.empty()) return refusal(kInvalidRequest, of_entity);
    if (!value) continue;
    const std::string fault = FaultOfQuota(IsPresent(entity.ip), key, *value);
    if (!fault.empty()) return refusal(kInvalidRequest, fault);
    if (!quotas.rows().contains({entity, key}) && ++count > kQuotasMax) {
      return refusal(kPolicyViolation,
                     absl::StrCat("this broker stores at most ", kQuotasMax, " quotas"));
    }
  }
  return absl::OkStatus();
}

absl::Status Tables::AlterQuotas(const QuotaEntity& entity, const QuotaEdits& edits) {
  if (absl::Status status = CheckQuotas(entity, edits); !status.ok()) return status;
  // One copy of the names, however many keys a request removes.
  QuotaKey row{entity};
  for (const auto& [key, value] : edits) {
    row.name = key;
    if (value) {
      quotas.Put(row, {*value});
    } else if (quotas.rows().contains(row)) {
      quotas.Erase(row);
    }
  }
  return absl::OkStatus();
}

void Tables::ForgetDeletedTopics(Callback<void> done) {
  const auto gone = [&](const std::string& name, const TopicId& id) {
    const std::shared_ptr<const disk::Topic> topic = metadata.FindTopic(name);
    return !topic || topic->id != id;
  };
  EraseIf(offsets, [&](const auto& key, const auto& row) {
    return gone(key.partition.topic, row.topic_id);
  });
  EraseIf(configs, [&](const auto& key, const auto& row) { return gone(key.topic, row.topic_id); });
  offsets.Save([this, done = std::move(done)](const absl::Status& status) mutable {
    if (!status.ok()) return std::move(done)(status);
    configs.Save(std::move(done));
  });
}

}  // namespace kmirror::broker
