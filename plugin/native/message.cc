#include "kmirror/plugin/native/message.h"

#include <bit>
#include <climits>
#include <cstring>
#include <stdexcept>

namespace kmirror::jni {

void Writer::PutNumber(uint64_t number, size_t width) {
  while (width > 0) bytes_.push_back(static_cast<char>(number >> (CHAR_BIT * --width)));
}

void Writer::Put(kmirror_token token) { Put(token.id); }

void Writer::Put(kmirror_slice slice) {
  Put(static_cast<int32_t>(slice.size));
  if (slice.size > 0) bytes_.append(slice.data, slice.size);
}

void Writer::Put(const kmirror_setting& setting) { PutAll(setting.key, setting.value); }

void Writer::Put(const kmirror_topic_id& id) {
  bytes_.append(reinterpret_cast<const char*>(id.bytes), sizeof(id.bytes));
}

void Writer::Put(const kmirror_partition& partition) { PutAll(partition.topic, partition.index); }

void Writer::Put(const kmirror_leadership& leadership) {
  PutAll(leadership.partition, leadership.topic_id, leadership.epoch);
}

void Writer::Put(const kmirror_catalog_entry& entry) {
  PutAll(entry.key, entry.value, entry.secret);
}

void Writer::Put(const kmirror_catalog_change& change) {
  PutAll(change.version, std::span(change.put, change.put_count),
         std::span(change.removed, change.removed_count));
}

void Writer::Put(const kmirror_record_key& key) { PutAll(key.mirror, key.topic_id, key.partition); }

void Writer::Put(const kmirror_group& group) {
  // The library is of this same release, so it knows no third kind.
  PutAll(group.id, group.kind == KMIRROR_GROUP_SHARE);
}

void Writer::Put(const kmirror_group_offset& offset) {
  PutAll(offset.group, offset.offset, offset.leader_epoch, offset.metadata);
}

void Writer::Put(const kmirror_acl& acl) {
  PutAll(acl.resource_type, acl.resource_name, acl.pattern_type, acl.principal, acl.host,
         acl.operation, acl.permission);
}

void Writer::Put(const kmirror_quota_part& part) { PutAll(part.kind, part.name); }

void Writer::Put(const kmirror_quota& quota) {
  PutAll(quota.user, quota.client_id, quota.ip, quota.key, std::bit_cast<int64_t>(quota.value));
}

void Writer::Put(const kmirror_metric& metric) {
  PutAll(metric.counter, std::span(metric.labels, metric.label_count),
         std::bit_cast<int64_t>(metric.value), metric.jmx_name);
}

void Writer::Put(const kmirror_record_query& query) { Put(query.key); }

void Writer::Put(const kmirror_record_write& write) {
  PutAll(write.key, write.version.leader_epoch, write.version.state_epoch, write.value);
}

void Writer::Put(const kmirror_topic_query& query) { Put(query.name); }

void Writer::Put(const kmirror_replicated_topic_write& write) {
  PutAll(write.topic.name, write.topic.id, write.topic.partition_count, write.replicas,
         write.first_epoch);
}

void Writer::Put(const kmirror_epoch_bump& bump) { PutAll(bump.leadership, bump.at_least); }

void Writer::Put(const kmirror_group_change& change) {
  PutAll(change.leadership, std::span(change.offsets, change.offset_count),
         std::span(change.deleted, change.deleted_count),
         std::span(change.renewed, change.renewed_count));
}

void Writer::Put(const kmirror_offsets_query& query) { PutAll(query.partition, query.topic_id); }

void Writer::Put(const kmirror_group_clamp& clamp) {
  PutAll(clamp.leadership, clamp.offset, clamp.leader_epoch);
}

void Writer::Put(const kmirror_config_change& change) {
  PutAll(change.topic, std::span(change.set, change.set_count),
         std::span(change.removed, change.removed_count));
}

void Writer::Put(const kmirror_topic_proposal& proposal) {
  PutAll(proposal.topic, proposal.replicas, std::span(proposal.settings, proposal.setting_count));
}

void Writer::Put(const kmirror_group_query& query) { Put(query.group); }

void Writer::Put(const kmirror_group_config_change& change) {
  PutAll(change.group, std::span(change.set, change.set_count),
         std::span(change.removed, change.removed_count));
}

kmirror_slice Reader::Take(size_t size) {
  if (size > bytes_.size() - position_) throw std::out_of_range("a message from Java is too short");
  position_ += size;
  return {bytes_.data() + position_ - size, size};
}

uint64_t Reader::ReadNumber(size_t width) {
  uint64_t number = 0;
  for (const char byte : std::span(Take(width).data, width)) {
    number = number << CHAR_BIT | static_cast<uint8_t>(byte);
  }
  return number;
}

void Reader::Read(double& real) { real = std::bit_cast<double>(Get<uint64_t>()); }

void Reader::Read(kmirror_slice& slice) { slice = Take(Get<uint32_t>()); }

void Reader::Read(kmirror_setting& setting) { ReadAll(setting.key, setting.value); }

void Reader::Read(kmirror_topic_id& id) {
  std::memcpy(id.bytes, Take(sizeof(id.bytes)).data, sizeof(id.bytes));
}

void Reader::Read(kmirror_partition& partition) { ReadAll(partition.topic, partition.index); }

void Reader::Read(kmirror_leadership& leadership) {
  ReadAll(leadership.partition, leadership.topic_id, leadership.epoch);
}

void Reader::Read(kmirror_epoch_start& entry) { ReadAll(entry.epoch, entry.start); }

void Reader::Read(kmirror_open_transaction& open) {
  ReadAll(open.producer_id, open.producer_epoch, open.coordinator_epoch, open.first_offset);
}

void Reader::Read(kmirror_preserved_tail& tail) {
  ReadAll(tail.partition, tail.id, tail.topic_id, tail.begin, tail.end, tail.cut, tail.bytes,
          tail.time_ms, tail.location);
}

void Reader::Read(kmirror_record_key& key) { ReadAll(key.mirror, key.topic_id, key.partition); }

void Reader::Read(kmirror_topic& topic) { ReadAll(topic.name, topic.id, topic.partition_count); }

void Reader::Read(kmirror_group& group) {
  Read(group.id);
  group.kind = Get<bool>() ? KMIRROR_GROUP_SHARE : KMIRROR_GROUP_CONSUMER;
}

void Reader::Read(kmirror_stored_offset& stored) {
  kmirror_group_offset& position = stored.position;
  ReadAll(position.group, position.offset, position.leader_epoch, position.metadata, stored.aging);
}

void Reader::Read(kmirror_acl& acl) {
  ReadAll(acl.resource_type, acl.resource_name, acl.pattern_type, acl.principal, acl.host,
          acl.operation, acl.permission);
}

void Reader::Read(kmirror_quota_part& part) { ReadAll(part.kind, part.name); }

void Reader::Read(kmirror_quota& quota) {
  ReadAll(quota.user, quota.client_id, quota.ip, quota.key, quota.value);
}

void Reader::Read(kmirror_scram_user& user) { ReadAll(user.name, user.mechanism); }

void Reader::Read(kmirror_answer& answer) { ReadAll(answer.code, answer.bytes_or_message); }

}  // namespace kmirror::jni
