#include "kmirror/txn/internal/rollback/run_history.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"

namespace kmirror::txn {

RunHistory::RunHistory(Saved saved) : since_ms_(saved.since_ms) {
  for (Run& run : saved.runs) {
    commit_count_ += run.commits.size();
    (run.marker ? ended_.emplace_back() : open_[run.producer_id]) = std::move(run);
  }
  for (Saved::Group& group : saved.groups) {
    positions_[{std::move(group.id), std::move(group.input)}] = std::move(group.position);
  }
}

absl::Status RunHistory::Apply(const wire::BatchHeader& batch) {
  if (batch.resets_producers()) {
    // What precedes it was mirrored, and is of another cluster's coordinators.
    while (!ended_.empty()) ForgetOldest();
    since_ms_ = batch.max_timestamp;
  } else if (batch.ends_transaction()) {
    End(batch);
  } else if (batch.transactional() && batch.control()) {
    // The cleaner empties a marker only once its transaction has no records left.
    const auto open = open_.extract(batch.producer_id);
    if (open) commit_count_ -= open.mapped().commits.size();
  } else if (batch.transactional() && batch.record_count > 0) {
    const Run first = {.producer_id = batch.producer_id, .data = {.begin = batch.base_offset}};
    open_.try_emplace(batch.producer_id, first).first->second.data.end = batch.next_offset();
  }
  return KeepLimit();
}

absl::Status RunHistory::ApplyGroupRecord(const wire::BatchHeader& batch, Offset offset,
                                          absl::string_view key,
                                          std::optional<absl::string_view> value,
                                          const wire::Naming& naming) {
  const auto id = wire::DecodeVersioned<wire::OffsetCommitKey>(key);
  if (absl::IsUnimplemented(id.status())) return absl::OkStatus();
  if (!id.ok()) return id.status();
  const auto commit =
      value ? wire::DecodeVersioned<wire::OffsetCommitValue>(*value) : wire::OffsetCommitValue();
  if (!commit.ok()) return commit.status();

  const std::optional<std::string> group = naming.ToLocal(id->group);
  const std::optional<std::string> topic = naming.TopicToLocal(id->topic);
  if (!group || !topic) return absl::OkStatus();
  const TopicPartition input = {*topic, id->partition};
  // A group that was deleted must not get its older commits back along with a new one.
  Position& position =
      positions_.try_emplace({*group, input}, Position{.overridden_at = offset}).first->second;
  const Committed committed = {commit->offset, commit->leader_epoch, commit->metadata,
                               batch.transactional()};
  if (batch.transactional()) {
    open_.at(batch.producer_id)
        .commits.push_back({*group, input, committed, position.committed, offset});
    ++commit_count_;
  } else if (value) {
    position = {.committed = committed, .record = offset, .overridden_at = offset};
  } else {
    positions_.erase({*group, input});
  }
  return KeepLimit();
}

void RunHistory::ForgetBefore(int64_t timestamp_ms) {
  while (!ended_.empty() && ended_.front().marker->timestamp_ms < timestamp_ms) ForgetOldest();
  since_ms_ = std::max(since_ms_, timestamp_ms);
}

void RunHistory::AddTo(PartitionEvidence& partition) const {
  partition.since_ms = since_ms_;
  partition.runs = Runs();
  for (Run& run : partition.runs) {
    for (OffsetCommit& commit : run.commits) commit.superseded = Superseded(commit);
  }
  for (const auto& [key, position] : positions_) {
    if (position.committed.offset.known()) partition.offsets[key] = position.committed;
  }
}

void RunHistory::AddInputs(std::set<std::string>& topics) const {
  for (const auto& [key, position] : positions_) {
    if (position.committed.transactional) topics.insert(key.second.topic);
  }
}

RunHistory::Saved RunHistory::Save(Keeps keeps) const {
  Saved saved = {.since_ms = since_ms_, .runs = Runs()};
  for (Run& run : saved.runs) {
    std::erase_if(run.commits,
                  [&](const auto& commit) { return !keeps(commit.group, commit.input); });
  }
  for (const auto& [key, position] : positions_) {
    if (keeps(key.first, key.second)) saved.groups.push_back({key.first, key.second, position});
  }
  return saved;
}

std::vector<Outlook::Offsets> RunHistory::OffsetsAhead(Keeps keeps) const {
  std::vector<Outlook::Offsets> offsets;
  std::set<std::string> moved;
  for (const auto& [producer, run] : open_) {
    offsets.push_back({producer});
    for (const OffsetCommit& commit : run.commits) {
      if (Superseded(commit) || !keeps(commit.group, commit.input)) continue;
      moved.insert(commit.group);
      offsets.back().commits.push_back(
          {commit.group, commit.input, commit.position, {}, commit.record});
    }
  }
  for (const auto& [key, position] : positions_) {
    if (position.committed.transactional) moved.insert(key.first);
  }
  offsets.emplace_back();
  for (const std::string& group : moved) {
    for (auto next = positions_.lower_bound({group, {}});
         next != positions_.end() && next->first.first == group; ++next) {
      const auto& [key, position] = *next;
      if (!keeps(group, key.second)) continue;
      offsets.back().commits.push_back(
          {group, key.second, position.committed, {}, position.record});
    }
  }
  std::erase_if(offsets, [](const Outlook::Offsets& each) { return each.commits.empty(); });
  return offsets;
}

std::vector<Run> RunHistory::Runs() const {
  std::vector<Run> runs(ended_.begin(), ended_.end());
  for (const auto& [producer, run] : open_) runs.push_back(run);
  return runs;
}

void RunHistory::End(const wire::BatchHeader& marker) {
  auto open = open_.extract(marker.producer_id);
  Run& run = ended_.emplace_back(open ? std::move(open.mapped()) : Run{marker.producer_id});
  run.marker = {.offset = marker.base_offset,
                .commit = marker.control_type == wire::ControlType::kCommit,
                .producer_epoch = marker.producer_epoch,
                .timestamp_ms = marker.max_timestamp,
                .leader_epoch = marker.leader_epoch};
  if (!run.marker->commit) return;
  for (const OffsetCommit& commit : run.commits) {
    if (Superseded(commit)) continue;
    // As in Kafka, the later record wins, whichever marker comes first.
    Position& position = positions_[{commit.group, commit.input}];
    if (commit.record < position.record) continue;
    position.committed = commit.position;
    position.record = commit.record;
  }
}

bool RunHistory::Superseded(const OffsetCommit& commit) const {
  const auto position = positions_.find({commit.group, commit.input});
  return position == positions_.end() || position->second.overridden_at > commit.record;
}

void RunHistory::ForgetOldest() {
  since_ms_ = std::max(since_ms_, ended_.front().marker->timestamp_ms);
  commit_count_ -= ended_.front().commits.size();
  ended_.pop_front();
}

absl::Status RunHistory::KeepLimit() {
  while (ended_.size() + open_.size() + commit_count_ + positions_.size() > kRunEntriesMax) {
    if (ended_.empty()) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the partition has more than ", kRunEntriesMax, " open transactions and group offsets"));
    }
    ForgetOldest();
  }
  return absl::OkStatus();
}

}  // namespace kmirror::txn
