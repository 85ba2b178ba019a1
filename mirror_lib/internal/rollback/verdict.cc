#include "kmirror/internal/rollback/verdict.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/txn/internal/rollback/plan.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"

namespace kmirror::internal {
namespace {

using PartitionPlans = std::map<TopicPartition, state::PartitionRollback>;

const char* Words(txn::Shortfall shortfall) {
  switch (shortfall) {
    case txn::Shortfall::kBehind:
      return "was too far behind to go back to";
    case txn::Shortfall::kHistoryTooShort:
      return "may lack, or hold a part of, a transaction that is no longer remembered";
    case txn::Shortfall::kCompacted:
      return "was compacted in favour of records that it does not keep";
    case txn::Shortfall::kInputDeleted:
      return "no longer has records that a group has yet to process: the source had deleted them";
    case txn::Shortfall::kRecordsLost:
      return "was never given records that may have been read, of a commit that is taken back";
  }
  return "";
}

std::string Words(const txn::Doubt& doubt) {
  const std::string who = absl::StrCat("producer ", doubt.producer_id.value());
  const std::string where = doubt.partition.ToString();
  switch (doubt.cause) {
    case txn::Doubt::Cause::kClocksAssumed:
      return absl::StrCat("the transactions of ", who,
                          " are whole only if the source brokers' clocks differ by ",
                          doubt.skew_max_ms, " ms or less (seen in ", where, ")");
    case txn::Doubt::Cause::kMarkersDoNotFit:
      return absl::StrCat("the markers of ", who, " in ", where, " do not fit ",
                          wire::kTransactionStateTopic,
                          ", as after a clock was set; any of its recent transactions may be torn");
    case txn::Doubt::Cause::kUnknownCommit:
      return absl::StrCat(who, " has a commit in ", where, " that was not read in ",
                          wire::kTransactionStateTopic,
                          "; any of its recent transactions may be torn");
  }
  return "";
}

// A doubt that is about none of the stop's topics is about all of them.
void AddDoubt(const std::string& topic, const std::string& doubt, TopicPlans& plans) {
  if (const auto found = plans.find(topic); found != plans.end()) {
    return found->second.doubts.push_back(doubt);
  }
  for (auto& [name, plan] : plans) {
    if (plan.doubts.size() <= kDoubtsMax) plan.doubts.push_back(doubt);
  }
}

// Gives them all, whether or not a topic had room for them.
std::vector<std::string> AddDoubts(const Case& facts, const txn::RollbackPlan& plan,
                                   TopicPlans& plans) {
  std::vector<std::string> all;
  const auto add = [&](const std::string& topic, std::string doubt) {
    AddDoubt(topic, all.emplace_back(std::move(doubt)), plans);
  };
  for (const auto& [id, why] : facts.left_out) add(id.topic, absl::StrCat(id.ToString(), " ", why));
  for (const auto& [id, shortfall] : plan.shortfalls) {
    add(id.topic, absl::StrCat(id.ToString(), " ", Words(shortfall)));
  }
  for (const txn::Doubt& doubt : plan.doubts) {
    add(doubt.partition.topic, Words(doubt));
    // So far only aborted transactions may have listed it, and the doubt is about all the rest too.
    const auto named = plans.find(doubt.partition.topic);
    if (named != plans.end()) named->second.involved = true;
  }
  for (const std::string& topic : facts.split_from) {
    add("", absl::StrCat("transactions also span topic ", topic, ", which is not in this stop"));
  }
  return all;
}

void LogDoubts(const MirrorContext& mirror, const std::vector<std::string>& doubts) {
  for (const std::string& doubt : doubts) {
    mirror.engine.observer().Log(
        Severity::kWarning, absl::StrCat("mirror ", mirror.name, ": a rollback's doubt: ", doubt));
  }
}

state::PartitionRollback TruncationOf(const txn::PartitionEvidence& partition,
                                      const txn::Truncation& truncation) {
  state::PartitionRollback out{.truncated = {truncation.end, partition.end},
                               .first_open = truncation.end};
  for (const txn::Run& run : partition.runs) {
    if (run.marker && run.marker->offset == truncation.end)
      out.marker_ms = run.marker->timestamp_ms;
    const bool ended = run.marker && run.marker->offset < truncation.end;
    if (ended || run.data.empty() || run.data.begin >= truncation.end) continue;
    out.first_open = std::min(out.first_open, run.data.begin);
    if (truncation.commit.contains(run.producer_id))
      out.kept.push_back({run.producer_id, run.data.end});
  }
  return out;
}

bool LacksOffsets(const txn::RollbackPlan& plan) {
  return std::ranges::any_of(plan.shortfalls, [](const auto& entry) {
    return entry.first.topic == wire::kConsumerOffsetsTopic;
  });
}

// The groups that have not moved since clients last wrote to this cluster, in a rehearsal or before
// a failback. The start took back their output, and no host says which committed in transactions.
std::set<std::string> LeftOverGroups(const Hearing& hearing) {
  std::set<std::string> left_over;
  std::set<std::string> moved;
  for (const auto& [id, heard] : hearing) {
    if (!heard.testimony || !heard.testimony->rejoined_at.known()) continue;
    for (const Testimony::HeldGroup& held : heard.testimony->groups) {
      // That it has moved on the source says nothing of its other offsets here.
      if (held.synced) continue;
      (held.offset > heard.testimony->rejoined_at ? moved : left_over).insert(held.id);
    }
  }
  for (const std::string& group : moved) left_over.erase(group);
  return left_over;
}

// A group that no transaction has moved keeps its synced offset, unless that is ahead of the log of
// offsets: a transaction that was not copied may then have moved it.
bool AddGroups(const MirrorContext& mirror, const Case& facts, const Hearing& hearing,
               const txn::RollbackPlan& plan, PartitionPlans& out) {
  const bool knows_all = facts.has_offsets && !LacksOffsets(plan);
  size_t count = 0;
  const auto add = [&](const std::string& group, const TopicPartition& id,
                       const txn::Committed& at) {
    if (!mirror.config().SyncsGroup(group) || ++count > kPlannedGroupsMax) return;
    out[id].groups.push_back({group, at.offset, at.leader_epoch, at.metadata});
  };
  // Such a group's other offsets matter too: an earlier failover may have set them, or lost them.
  std::set<std::string> transactional;
  for (const auto& [key, position] : plan.offsets) {
    if (position.transactional) transactional.insert(key.first);
  }
  for (const auto& [key, position] : plan.offsets) {
    const auto& [group, id] = key;
    if (transactional.contains(group) && hearing.contains(id)) add(group, id, position);
  }
  const std::set<std::string> left_over = LeftOverGroups(hearing);
  for (const auto& [id, heard] : hearing) {
    if (facts.left_out.contains(id)) continue;
    for (const Testimony::HeldGroup& held : heard.testimony->groups) {
      const auto planned = plan.offsets.find({held.id, id});
      if (planned == plan.offsets.end()) {
        const bool may_pass_output =
            held.synced || transactional.contains(held.id) || left_over.contains(held.id);
        if (knows_all && may_pass_output) add(held.id, id, {});
      } else if (!transactional.contains(held.id)) {
        // An earlier failover may have set it there, and a start that copied the log again has
        // lowered it here.
        const Offset there = planned->second.offset;
        const bool lowered = held.offset < there && there <= heard.testimony->rejoined_at;
        if (held.offset > there || lowered) add(held.id, id, planned->second);
      }
    }
  }
  return count <= kPlannedGroupsMax;
}

// Sets `transactions` and `went_back_ms`.
state::Rollback Totals(const txn::Evidence& evidence, const txn::RollbackPlan& plan) {
  state::Rollback totals;
  int64_t newest_ms = 0;
  for (const txn::PartitionEvidence& partition : evidence.partitions) {
    for (const txn::Run& run : partition.runs) {
      if (run.has_committed_records()) newest_ms = std::max(newest_ms, run.marker->timestamp_ms);
    }
  }
  // A commit that is not known shows once in each of its partitions.
  std::map<ProducerId, std::map<TopicPartition, int64_t>> unknown;
  for (const txn::Dropped& dropped : plan.dropped) {
    if (!dropped.copied) continue;
    totals.went_back_ms =
        std::max(totals.went_back_ms, newest_ms - std::max<int64_t>(dropped.timestamp_ms, 0));
    ++(dropped.cause == txn::Dropped::Cause::kUnknown
           ? unknown[dropped.producer_id][dropped.partition]
           : totals.transactions);
  }
  for (const auto& [producer, counts] : unknown) {
    totals.transactions +=
        std::ranges::max_element(counts, {}, [](auto& entry) { return entry.second; })->second;
  }
  return totals;
}

}  // namespace

void Decide(const MirrorContext& mirror, const Case& facts, const Hearing& hearing,
            TopicPlans& plans) {
  const txn::RollbackPlan plan =
      txn::PlanRollback(facts.evidence, absl::ToInt64Milliseconds(mirror.config().rollback_max));
  PartitionPlans partitions;
  for (const txn::PartitionEvidence& partition : facts.evidence.partitions) {
    const auto truncation = plan.truncations.find(partition.id);
    if (truncation != plan.truncations.end())
      partitions[partition.id] = TruncationOf(partition, truncation->second);
  }
  std::vector<std::string> doubts = AddDoubts(facts, plan, plans);
  if (!AddGroups(mirror, facts, hearing, plan, partitions)) {
    doubts.push_back(absl::StrCat("more than ", kPlannedGroupsMax, " group offsets had to be set"));
    AddDoubt("", doubts.back(), plans);
  }
  for (auto& [id, partition] : partitions) {
    partition.partition = id.partition;
    plans.at(id.topic).partitions.push_back(std::move(partition));
  }
  for (const auto& [id, heard] : hearing) {
    if (heard.testimony && heard.testimony->has_commits) plans.at(id.topic).involved = true;
  }
  const state::Rollback totals = Totals(facts.evidence, plan);
  for (auto& [name, topic] : plans) {
    topic.transactions = totals.transactions;
    topic.went_back_ms = totals.went_back_ms;
    // Without a partition or the log of offsets, its commits or groups may show it to be involved.
    const auto left_out = facts.left_out.lower_bound({name, 0});
    const bool all_heard = left_out == facts.left_out.end() || left_out->first.topic != name;
    if (!topic.involved && all_heard && !LacksOffsets(plan)) topic.doubts.clear();
    if (topic.doubts.size() <= kDoubtsMax) continue;
    topic.doubts.resize(kDoubtsMax);
    topic.doubts.emplace_back("and more, which the broker that planned it has logged");
    LogDoubts(mirror, std::exchange(doubts, {}));
  }
}

}  // namespace kmirror::internal
