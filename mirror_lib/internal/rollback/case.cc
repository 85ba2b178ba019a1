#include "kmirror/internal/rollback/case.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"

namespace kmirror::internal {
namespace {

using ProducerTopics = std::map<ProducerId, std::set<std::string>>;

// The topics that each producer has lately written or read.
ProducerTopics TopicsByProducer(const txn::Evidence& evidence) {
  ProducerTopics topics;
  for (const txn::TransactionSeries& series : evidence.series) {
    for (const txn::Transaction& transaction : series) {
      std::set<std::string>& own = topics[transaction.producer_id];
      for (const TopicPartition& id : transaction.partitions) own.insert(id.topic);
    }
  }
  for (const txn::PartitionEvidence& partition : evidence.partitions) {
    for (const txn::Run& run : partition.runs) {
      std::set<std::string>& own = topics[run.producer_id];
      own.insert(partition.id.topic);
      for (const txn::OffsetCommit& commit : run.commits) own.insert(commit.input.topic);
    }
  }
  return topics;
}

// The others' trouble must not take these back, through the partitions of offsets that they share.
void KeepOwnProducers(const MirrorContext& mirror, const std::set<std::string>& stopped,
                      Case& out) {
  const auto is_stopped = [&](const std::string& topic) { return stopped.contains(topic); };
  std::set<ProducerId> own;
  for (const auto& [producer, topics] : TopicsByProducer(out.evidence)) {
    if (std::ranges::none_of(topics, is_stopped)) continue;
    own.insert(producer);
    for (const std::string& name : topics) {
      const state::TopicRecord* topic = TopicNamed(mirror.engine.catalog(), name);
      if (topic && topic->mirror == mirror.name && !is_stopped(name)) out.split_from.insert(name);
    }
  }
  const auto is_foreign = [&](const auto& each) { return !own.contains(each.producer_id); };
  std::erase_if(out.evidence.series,
                [&](const auto& series) { return std::ranges::all_of(series, is_foreign); });
  for (txn::PartitionEvidence& partition : out.evidence.partitions)
    std::erase_if(partition.runs, is_foreign);
}

// The last commit of each partition from before `horizon_ms`.
txn::TransactionHistory::Listings ListingsOf(const SourceTransactions& known,
                                             const txn::Evidence& evidence, int64_t horizon_ms) {
  txn::TransactionHistory::Listings all;
  for (const auto& [log, followed] : known.logs) {
    for (const auto& [id, ms] : followed.log.transactions().listings())
      all[id] = std::max(all[id], ms);
  }
  for (const txn::TransactionSeries& series : evidence.series) {
    for (const txn::Transaction& transaction : series) {
      const int64_t ms = transaction.prepared.timestamp_ms;
      if (!transaction.commit || ms >= horizon_ms) continue;
      for (const TopicPartition& id : transaction.partitions) all[id] = std::max(all[id], ms);
    }
  }
  return all;
}

bool BeginsAtFirstMarker(const txn::PartitionEvidence& partition) {
  return !partition.runs.empty() && partition.runs.front().marker &&
         partition.runs.front().marker->timestamp_ms == partition.since_ms;
}

// What the source's cleaner removed before it was read may have listed any partition. A new leader
// cannot tell when it was last level, and nearly every log has old gaps, so for an idle
// partition it heeds only a new one.
bool MayLackWhatAGapHides(const MirrorContext& mirror, const SourceTransactions& known,
                          const Heard& heard, bool written, bool idle, int64_t last_marker_ms) {
  const int64_t gap_ms = known.LastGapMs();
  const int64_t level_ms = known.clock.At(heard.at.Before(heard.testimony->level_age_ms));
  // Either may be too late by a skew. That matters only if it has been stuck for longer.
  const int64_t skew_max_ms = absl::ToInt64Milliseconds(mirror.config().rollback_max / 2);
  const int64_t had_all_ms = std::max(level_ms, last_marker_ms);
  const bool stuck = had_all_ms < known.clock.At(known.heard) - skew_max_ms;
  if (gap_ms == 0 || had_all_ms - (stuck ? skew_max_ms : 0) >= gap_ms) return false;
  return !idle || (written && gap_ms >= known.RememberedSinceMs(mirror));
}

// The last forgotten commit that listed the partition was prepared at `listed_ms`.
bool MayLackListed(const Testimony& testimony, int64_t listed_ms, int64_t last_marker_ms,
                   int64_t skew_max_ms, bool idle) {
  // With skewed clocks, its last marker may seem newer than a commit that it lacks. So that counts
  // only for an idle partition, under a leader that has never fetched it and knows no better.
  const int64_t margin_ms = idle ? 0 : skew_max_ms;
  return listed_ms > 0 && (testimony.may_await_marker || listed_ms > last_marker_ms - margin_ms);
}

// Gives a partition's times on the source's clock.
void SetTimes(const SourceClock& clock, const Heard& heard, bool lacks_no_marker,
              const txn::Evidence& evidence, int64_t skew_max_ms,
              txn::PartitionEvidence& partition) {
  const Testimony& testimony = *heard.testimony;
  const int64_t began_ms = clock.At(heard.at.Before(testimony.runs_age_ms));
  // A loss restarts the log, and so the runs.
  if (began_ms > 0) partition.lost_by_ms = began_ms;
  if (partition.since_ms == std::numeric_limits<int64_t>::max()) {
    partition.since_ms = began_ms > 0 ? began_ms : evidence.heard_ms;
  } else if (began_ms > 0 && BeginsAtFirstMarker(partition)) {
    // Its leader had been keeping runs for a while before that marker came.
    partition.since_ms = std::min(partition.since_ms, std::max(began_ms, evidence.series_since_ms));
  }
  // That is when a reply arrived, which may have been long on its way, or have brought an error.
  const int64_t level_ms = clock.At(heard.at.Before(testimony.level_age_ms)) - skew_max_ms;
  partition.complete_ms = std::max(partition.complete_ms, level_ms);
  // It has what is too old to be remembered, however long ago it last heard from the source.
  if (lacks_no_marker) {
    const int64_t since_ms = std::min(evidence.series_since_ms, evidence.heard_ms);
    partition.complete_ms = std::max(partition.complete_ms, since_ms + skew_max_ms + 1);
  }
}

void AddPartitions(const MirrorContext& mirror, const SourceTransactions& known,
                   const txn::TransactionHistory::Listings& listings, Hearing& hearing, Case& out) {
  const int64_t skew_max_ms = absl::ToInt64Milliseconds(mirror.config().rollback_max / 2);
  txn::TransactionHistory::Listings last_listed =
      ListingsOf(known, out.evidence, std::numeric_limits<int64_t>::max());
  for (auto& [id, heard] : hearing) {
    if (!heard.testimony || !heard.testimony->obstacle.empty()) {
      out.left_out[id] = heard.testimony ? heard.testimony->obstacle : "did not answer in time";
      continue;
    }
    if (known.LacksTopic(id.topic)) {
      out.left_out[id] = "had joined the mirror after the last snapshot of its transactions";
      continue;
    }
    const auto listed = listings.find(id);
    txn::PartitionEvidence partition = std::move(heard.testimony->evidence);
    partition.id = id;
    const state::TopicRecord* topic = TopicNamed(mirror.engine.catalog(), id.topic);
    const bool written = heard.testimony->has_commits || (topic != nullptr && topic->has_markers);
    // It has no runs to remember, however new its leader is.
    if (!written && listed == listings.end()) partition.all_runs = true;
    const int64_t listed_ms = listed == listings.end() ? 0 : listed->second;
    const bool idle =
        heard.testimony->heard_age_ms < 0 &&
        std::ranges::all_of(
            partition.runs, [](const txn::Run& run) { return run.marker.has_value(); });
    // One that lacks a recent commit may have been stuck, for as long as it has had no marker.
    const bool only_idle = idle && last_listed[id] <= partition.complete_ms;
    const bool lacks_no_marker =
        !(written && heard.testimony->lagging) &&
        !MayLackListed(*heard.testimony, listed_ms, partition.complete_ms, skew_max_ms, idle) &&
        !MayLackWhatAGapHides(mirror, known, heard, written, only_idle, partition.complete_ms);
    SetTimes(known.clock, heard, lacks_no_marker, out.evidence, skew_max_ms, partition);
    out.evidence.partitions.push_back(std::move(partition));
  }
}

// The source has had these for so short a time that the mirror has yet to create them.
void AddUncreated(const std::set<std::string>& stopped, const Hearing& hearing,
                  const txn::TransactionHistory::Listings& listings, txn::Evidence& evidence) {
  std::set<TopicPartition> touched;
  for (const txn::TransactionSeries& series : evidence.series) {
    for (const txn::Transaction& transaction : series) {
      touched.insert(transaction.partitions.begin(), transaction.partitions.end());
    }
  }
  for (const txn::PartitionEvidence& partition : evidence.partitions) {
    for (const txn::Run& run : partition.runs) {
      for (const txn::OffsetCommit& commit : run.commits) touched.insert(commit.input);
    }
  }
  for (const TopicPartition& id : touched) {
    if (!stopped.contains(id.topic) || hearing.contains(id)) continue;
    const auto listed = listings.find(id);
    const bool lacks_forgotten = listed != listings.end() && listed->second > 0;
    evidence.partitions.push_back({.id = id,
                                   .end = Offset(0),
                                   .complete_ms = lacks_forgotten ? 0 : evidence.heard_ms,
                                   .all_runs = true,
                                   .start = Offset(0)});
  }
}

// Of an unread log's transactions, a stop sees only those that were copied in part, and lately.
void NameUnread(const MirrorContext& mirror, const SourceTransactions& known, Instant last_heard,
                Case& out) {
  for (const auto& [id, followed] : known.logs) {
    const bool behind = followed.level_at + mirror.config().rollback_max < last_heard;
    if (behind && !followed.log.holds_offsets()) out.left_out[id] = "was too far behind to go by";
  }
  if (known.LacksGroupsOf(mirror)) {
    out.left_out[{wire::kConsumerOffsetsTopic, 0}] =
        "was last read under another groups.include or groups.exclude";
    out.has_offsets = false;
  }
}

}  // namespace

Case BuildCase(const MirrorContext& mirror, const SourceTransactions& known,
               const std::set<std::string>& stopped, Hearing& hearing) {
  Case out;
  Instant last_heard = known.heard;
  int64_t newest_ms = 0;
  for (const auto& [id, heard] : hearing) {
    if (!heard.testimony) continue;
    last_heard = std::max(last_heard, heard.at.Before(heard.testimony->heard_age_ms));
    newest_ms = std::max(newest_ms, heard.testimony->evidence.complete_ms);
  }
  out.evidence.heard_ms = known.clock.At(last_heard);
  for (const auto& [id, followed] : known.logs) {
    followed.log.AddTo(out.evidence, known.clock.At(followed.level_at));
  }
  // The partitions give no older runs, though a journal that was just loaded has older commits.
  out.evidence.series_since_ms =
      std::max(out.evidence.series_since_ms, known.RememberedSinceMs(mirror));
  out.has_offsets = !out.evidence.partitions.empty();
  const int64_t horizon_ms = std::max(newest_ms, out.evidence.heard_ms) -
                             absl::ToInt64Milliseconds(mirror.config().rollback_max);
  // These are too old for the plan to show that they are lacking.
  const txn::TransactionHistory::Listings listings = ListingsOf(known, out.evidence, horizon_ms);
  // The source has created __consumer_offsets since it was last asked.
  for (const auto& [id, ms] : listings) {
    if (id.topic != wire::kConsumerOffsetsTopic || known.logs.contains(id)) continue;
    out.evidence.partitions.push_back(
        {.id = id, .end = Offset(0), .complete_ms = known.clock.At(known.no_offsets_at)});
  }
  AddPartitions(mirror, known, listings, hearing, out);
  AddUncreated(stopped, hearing, listings, out.evidence);
  NameUnread(mirror, known, last_heard, out);
  KeepOwnProducers(mirror, stopped, out);
  return out;
}

}  // namespace kmirror::internal
