// What the actions find out. text_output.h prints each for people, and json_output.h for programs.
#ifndef KMIRROR_CLI_OUTPUT_REPORTS_H_
#define KMIRROR_CLI_OUTPUT_REPORTS_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "kmirror/audit/preflight.h"
#include "kmirror/audit/verify.h"
#include "kmirror/cli/output/catch_up.h"
#include "kmirror/wire/admin.h"
#include "kmirror/zero_loss/switchover.h"

namespace kmirror::cli {

using Mirrors = std::vector<wire::DescribedMirror>;
using Description = wire::DescribeClusterMirrorsResponse;

// What an action that changes something has done.
struct Outcome {
  // Such as "Started".
  std::string verb;
  std::string mirror;
  // Unset for an action on the mirror itself.
  std::optional<std::vector<wire::MirrorTopicResult>> topics;
  std::vector<std::string> warnings;
  // Of a start: the topics that were mirroring before it.
  std::optional<std::set<std::string>> running;
  // Of a drain: the topics that were seen to be stopped by one.
  std::optional<std::set<std::string>> drained;
};

struct StartReport {
  Outcome outcome;
  wire::DescribedMirror mirror;
  // Of the partitions that were cut.
  std::map<TopicPartition, wire::DescribedTail> tails;
  // Of those of which something was set aside.
  std::map<TopicPartition, wire::DescribedTail> set_aside_tails;
};

struct DryRunReport {
  std::string mirror;
  std::vector<wire::PlannedTopic> topics;
  audit::Preflight preflight;
};

struct StopReport {
  Outcome outcome;
  // False after a drain that gave up.
  bool stopped = true;
  std::vector<wire::DrainObstacle> moving;
  // Every partition was seen open.
  bool writable = false;
  wire::DescribedMirror mirror;
};

struct StopDryRunReport {
  Outcome outcome;
  std::vector<wire::DescribedTopic> topics;
};

struct SwitchoverReport {
  std::string mirror;
  bool dry_run = false;
  zero_loss::SwitchoverReport result;
};

// What has become of some of a source's topics.
struct ClaimReport {
  enum class Change { kReopened, kHeld, kHeldWithTransactions, kReleased };

  Change change = Change::kReopened;
  // Empty if the source was forced for any mirror.
  std::string mirror;
  std::vector<std::string> topics;
  std::vector<std::string> warnings;
};

// What a stop does about transactions, in all its topics together.
struct RollbackTotals {
  int64_t transactions = 0;
  int64_t went_back_ms = 0;
  std::map<TopicPartition, OffsetRange> truncated;
  std::vector<std::string> doubts;
};

// None if transactions touch none of them.
inline std::optional<RollbackTotals> TotalsOf(const std::vector<wire::DescribedTopic>& topics) {
  std::optional<RollbackTotals> totals;
  for (const wire::DescribedTopic& topic : topics) {
    if (!topic.rollback) continue;
    if (!totals) totals.emplace();
    totals->transactions = std::max(totals->transactions, topic.rollback->transactions);
    totals->went_back_ms = std::max(totals->went_back_ms, topic.rollback->went_back_ms);
    for (const wire::DescribedRollback::Partition& partition : topic.rollback->partitions) {
      totals->truncated[{topic.topic_name, partition.partition_index}] = partition.truncated;
    }
    for (const std::string& doubt : topic.rollback->doubts) {
      if (std::ranges::count(totals->doubts, doubt) == 0) totals->doubts.push_back(doubt);
    }
  }
  return totals;
}

// One round of --watch.
struct WatchReport {
  absl::Time time;
  // Why there is no description.
  absl::Status error;
  Description description;
  // By mirror and partition.
  std::map<std::string, std::map<TopicPartition, CatchUp>> catch_up;
};

struct VerifiedPartition {
  TopicPartition partition;
  audit::Verification result;
};

struct VerifyReport {
  std::string mirror;
  std::vector<VerifiedPartition> partitions;
};

struct SalvageReport {
  struct Tail {
    wire::DescribedTail described;
    // -1 unless it was exported.
    int64_t records = -1;
    bool purged = false;
    // It was set aside and not asked for, so an export and a purge pass over it.
    bool left_out = false;
  };

  std::vector<Tail> tails;
  // The errors of the brokers whose tails are missing.
  std::vector<std::string> unanswered;
  // Set once the export is whole.
  std::optional<std::string> export_path;
};

// The mirror's step "groups", or one of which nothing is known.
inline const wire::DescribedSyncStep& GroupsOf(const wire::DescribedMirror& mirror) {
  static const wire::DescribedSyncStep unknown;
  for (const wire::DescribedSyncStep& step : mirror.sync_steps) {
    if (step.step == "groups") return step;
  }
  return unknown;
}

// It is to be mirrored, but has not been created here, or has been deleted.
inline bool IsAbsent(const wire::DescribedTopic& topic) {
  return topic.partitions.empty() && topic.desired_state != "STOPPED";
}

// Its offset could not be stored, and what it has instead may lead it past records.
inline bool MaySkip(const wire::DescribedStop::Group& group) {
  return group.source_offset.known() &&
         (!group.stored_offset.known() || group.stored_offset > group.source_offset);
}

inline bool MayBeTorn(const wire::DescribedStop::Transaction& aborted) {
  return !aborted.committed_on.empty();
}

// Every figure is unknown if the partition has no report yet.
inline wire::DescribedStop StopOf(const wire::DescribedPartition& partition) {
  return partition.stop.value_or(wire::DescribedStop{.aborted_count = -1, .clamped_count = -1});
}

// The partitions of a stop that may lack an acknowledged write. Unset if the mirror was not meant
// to be synchronous.
inline std::optional<std::vector<std::string>> MayLackAcknowledged(
    const wire::DescribedMirror& mirror) {
  const bool covered =
      std::ranges::count(mirror.topics, true, &wire::DescribedTopic::synchronous) > 0;
  if (!covered && mirror.synchronous == Synchronous::Stage::kOff) return std::nullopt;
  std::vector<std::string> names;
  for (const wire::DescribedTopic& topic : mirror.topics) {
    for (const wire::DescribedPartition& partition : topic.partitions) {
      if (partition.stop && partition.stop->has_acknowledged) continue;
      names.push_back(TopicPartition{topic.topic_name, partition.partition_index}.ToString());
    }
  }
  return names;
}

// What the source has beyond the copy's end.
inline OffsetRange NotYetCopied(const audit::Verification& result) {
  return {std::max({result.copy.end, result.copy.begin, result.source.begin}), result.source.end};
}

// It has records, and nothing shows that they are the source's.
inline bool MayBeAnotherTopic(const wire::PlannedPartition& plan) {
  return plan.same_topic == false &&
         !(plan.trimmed.empty() && plan.kept.empty() && plan.cut.empty());
}

// What stays of the local log.
inline OffsetRange KeptBy(const wire::PlannedPartition& plan) {
  return plan.copy_again ? OffsetRange() : plan.kept;
}

// What goes from it though the source has held it too.
inline OffsetRange SetAsideBy(const wire::PlannedPartition& plan) {
  if (!plan.copy_again || plan.kept.empty()) return plan.trimmed;
  return {plan.trimmed.empty() ? plan.kept.begin : plan.trimmed.begin, plan.kept.end};
}

// As --tail takes it.
inline std::string TailLabel(const wire::TailName& name) {
  return absl::StrCat(name.topic_name, "-", name.partition_index, ":", name.broker.value(), ":",
                      name.id);
}

// Calls `visit` with each topic's name and each of its partitions.
template <typename Visit>
void ForEachPartition(const wire::DescribedMirror& mirror, Visit visit) {
  for (const wire::DescribedTopic& topic : mirror.topics) {
    for (const wire::DescribedPartition& partition : topic.partitions) {
      visit(topic.topic_name, partition);
    }
  }
}

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_OUTPUT_REPORTS_H_
