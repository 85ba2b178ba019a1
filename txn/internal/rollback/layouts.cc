#include "kmirror/txn/internal/rollback/layouts.h"

#include <vector>

namespace kmirror::txn {
namespace {

using wire::Codec;

void Partition(Codec& c, TopicPartition& id) {
  c.Field(id.topic);
  c.Field(id.partition);
}

void Range(Codec& c, OffsetRange& range) {
  c.Field(range.begin);
  c.Field(range.end);
}

struct ListedPartition {
  TopicPartition id;

  void Fields(Codec& c) { Partition(c, id); }
};

void Partitions(Codec& c, std::vector<TopicPartition>& ids) {
  std::vector<ListedPartition> listed;
  listed.reserve(ids.size());
  for (const TopicPartition& id : ids) listed.push_back({id});
  c.Field(listed);
  if (!c.reading()) return;
  for (ListedPartition& partition : listed) ids.push_back(std::move(partition.id));
}

}  // namespace

void Fields(Codec& c, Marker& m) {
  c.Field(m.offset);
  c.Field(m.commit);
  c.Field(m.producer_epoch);
  c.Field(m.timestamp_ms);
  c.Field(m.leader_epoch);
}

void Fields(Codec& c, Committed& m) {
  c.Field(m.offset);
  c.Field(m.leader_epoch);
  c.Field(m.metadata);
  c.Field(m.transactional);
}

void Fields(Codec& c, OffsetCommit& m) {
  c.Field(m.group);
  Partition(c, m.input);
  c.Field(m.position);
  c.Field(m.previous);
  c.Field(m.record);
}

void Fields(Codec& c, Run& m) {
  c.Field(m.producer_id);
  Range(c, m.data);
  c.Field(m.marker);
  c.Field(m.commits);
}

// Of a mirrored partition, which has no `offsets`.
void Fields(Codec& c, PartitionEvidence& m) {
  Partition(c, m.id);
  c.Field(m.end);
  c.Field(m.since_ms);
  c.Field(m.complete_ms);
  c.Field(m.runs);
  c.Field(m.all_runs);
  c.Field(m.relies_on);
  c.Field(m.start);
  c.Field(m.lost_head);
}

void Fields(Codec& c, Stamp& m) {
  c.Field(m.timestamp_ms);
  c.Field(m.coordinator_epoch);
}

void Fields(Codec& c, Transaction& m) {
  c.Field(m.producer_id);
  c.Field(m.producer_epoch);
  c.Field(m.own_epoch);
  c.Field(m.commit);
  Partitions(c, m.partitions);
  c.Field(m.prepared);
  c.Field(m.completed);
}

void Fields(Codec& c, RunHistory::Saved::Group& m) {
  c.Field(m.id);
  Partition(c, m.input);
  c.Field(m.position.committed);
  c.Field(m.position.record);
  c.Field(m.position.overridden_at);
}

void Fields(Codec& c, TransactionHistory::Saved::Series& m) {
  c.Field(m.id);
  c.Field(m.transactions);
}

void Fields(Codec& c, TransactionHistory::Saved::Listing& m) {
  Partition(c, m.partition);
  c.Field(m.timestamp_ms);
}

void Fields(Codec& c, TransactionHistory::Saved::Committing& m) {
  c.Field(m.id);
  c.Field(m.producer_id);
}

void Fields(Codec& c, CoordinatorLog::Saved& m) {
  Partition(c, m.progress.id);
  Range(c, m.progress.last_offsets);
  c.Field(m.progress.last_crc);
  c.Field(m.progress.last_timestamp_ms);
  c.Field(m.progress.relies_on);
  c.Field(m.runs.since_ms);
  c.Field(m.runs.runs);
  c.Field(m.runs.groups);
  c.Field(m.transactions.since_ms);
  c.Field(m.transactions.next_offset);
  c.Field(m.transactions.series);
  c.Field(m.transactions.listings);
  c.Field(m.transactions.committing);
  c.Tagged(0, m.transactions.gap_ms);
}

void Fields(Codec& c, Outlook::Offsets& m) {
  c.Field(m.producer_id);
  c.Field(m.commits);
}

void Fields(Codec& c, Outlook& m) {
  Partition(c, m.log);
  c.Field(m.read.epoch);
  c.Field(m.read.end);
  c.Field(m.committing);
  c.Field(m.offsets);
}

}  // namespace kmirror::txn
