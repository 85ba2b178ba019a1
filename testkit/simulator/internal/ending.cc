#include "kmirror/testkit/simulator/internal/ending.h"

#include <algorithm>
#include <sstream>
#include <string>

#include "absl/strings/match.h"
#include "kmirror/testkit/internal/checker/comparison.h"
#include "kmirror/testkit/internal/checker/evidence.h"
#include "kmirror/testkit/internal/cluster/clients.h"
#include "kmirror/testkit/internal/cluster/coordinator_logs.h"
#include "kmirror/testkit/simulator/internal/groups.h"
#include "kmirror/testkit/simulator/internal/tiers.h"

namespace kmirror::testkit::simulator {
namespace {

using model::Broker;
using model::Cluster;
using model::kMillisecond;
using model::kSecond;
using model::Micros;
using model::Partition;
using model::Probe;
using model::Replica;
using state::DesiredState;
using Action = model::Command::Action;
using enum state::PartitionState;

constexpr Micros kPollPeriod = 100 * kMillisecond;
// An operator repeats a command this often.
constexpr Micros kPatience = 2 * kSecond;
constexpr int kAttemptsMax = 40;

const state::PartitionRecord& RecordOf(const Partition& partition) {
  return partition.history.record;
}

bool FailedForGood(const Partition& partition) {
  return RecordOf(partition).state == kFailed &&
         RecordOf(partition).retry_attempt == state::kTerminal;
}

bool IsOpen(const Partition& partition) {
  const Replica* leader = partition.acting_leader();
  return leader != nullptr && partition.IsWritable(*leader);
}

PartitionStatus StatusOf(const Partition& partition) {
  const Replica* leader = partition.acting_leader();
  if (leader == nullptr) return {};
  for (const MirrorStatus& mirror : leader->broker->process()->engine()->Status()) {
    for (const PartitionStatus& status : mirror.partitions) {
      if (status.partition == partition.id()) return status;
    }
  }
  return {};
}

std::string WaitingFor(const Partition& partition) { return StatusOf(partition).waiting_for; }

std::string Describe(const Partition& partition) {
  std::ostringstream text;
  text << partition << " is " << RecordOf(partition).state << ", with error \""
       << RecordOf(partition).error << "\", waiting for \"" << WaitingFor(partition) << '"';
  return text.str();
}

// Only content can show that such a log has diverged, so it waits until the source has grown.
bool IsAheadWithoutEpoch(const Partition& partition, const Partition& source) {
  const model::Log& log = partition.last_leader().log;
  const epoch::EpochHistory& epochs = partition.cluster().capabilities().keeps_epochs
                                          ? log.epochs()
                                          : RecordOf(partition).source_epochs;
  return MayHaveDiverged(partition) && log.end() > source.last_leader().log.end() &&
         !epochs.EpochAt(log.end() - 1).known();
}

// Only a compacted topic is believed to have no batch between an offset and its high watermark.
bool EndsInOldGap(const Partition& source) {
  const model::Log& log = source.last_leader().log;
  const Offset batches_end =
      log.batches().empty() ? log.start() : log.batches().back()->header.next_offset();
  Cluster& cluster = source.cluster();
  return batches_end < log.end() &&
         !absl::StrContains(
             cluster.SettingsOf(*cluster.FindTopic(source.id().topic))["cleanup.policy"],
             "compact");
}

bool NamesDivergence(const std::string& error) {
  return absl::StrContains(error, "diverged") || absl::StrContains(error, "must be truncated") ||
         absl::StrContains(error, "recreated") || absl::StrContains(error, "deleted");
}

class Ending {
 public:
  explicit Ending(Stage& stage)
      : stage_(stage), universe_(stage.universe()), env_(stage.env()), random_(stage.random()) {}

  void Run() {
    if (stage_.failed()) return;
    env_.Trace("FAULTS END");
    const model::Faults& faults = env_.faults();
    env_.faults() = {.jitter = faults.jitter, .inline_calls = faults.inline_calls};
    if (random_.Chance(0.25)) FailOverAlone(random_.Among(universe_.clusters()));
    Heal();
    Converge();
    if (stage_.failed() || random_.Chance(0.5)) return;
    for (Cluster& cluster : universe_.clusters()) {
      for (Partition* partition : cluster.partitions()) {
        if (IsInternal(*partition) || !IsOpen(*partition)) continue;
        Produce(*partition, partition->leader(), {}).IgnoreError();
      }
    }
    Converge();
  }

 private:
  // P5: one broker, with no source, no tier and whatever it has of the log, is enough to fail over.
  void FailOverAlone(Cluster& cluster) {
    const Edge* edge = stage_.EdgeInto(cluster);
    if (edge == nullptr || cluster.partitions().empty()) return;
    Broker& survivor = random_.Among(cluster.brokers());
    for (Partition* partition : cluster.partitions()) {
      const Replica& replica = *partition->ReplicaOn(survivor.id());
      if (!replica.assigned || (!replica.in_sync && cluster.options().kind == HostKind::kRaft))
        return;
    }
    env_.Trace("DISASTER: ", survivor, " is on its own");
    for (const Cluster& other : universe_.clusters()) universe_.SetConnected(cluster, other, false);
    cluster.tier_down = true;
    survivor.Revive();
    for (Broker& broker : cluster.brokers()) {
      if (&broker != &survivor) broker.Crash(&random_);
    }
    for (Partition* partition : cluster.partitions()) {
      if (partition->leader() == nullptr) partition->Elect(partition->ReplicaOn(survivor.id()));
    }
    const auto stopped = [&] {
      return Stage::Desired(cluster) == DesiredState::kStopped &&
             std::ranges::all_of(cluster.partitions(),
                                 [](auto* each) { return IsInternal(*each) || IsOpen(*each); });
    };
    for (int attempt = 0; attempt < kAttemptsMax && !stage_.failed(); ++attempt) {
      edge = stage_.EdgeInto(cluster);
      if (Stage::Desired(cluster) != DesiredState::kStopped) stage_.Send(*edge, Action::kStop);
      if (stage_.RunUntil(stopped, kPollPeriod, kPatience)) {
        return env_.Count(Probe::kStoppedWithoutSource);
      }
    }
    for (const Partition* partition : cluster.partitions()) {
      if (stage_.failed() || IsInternal(*partition) || IsOpen(*partition)) continue;
      universe_.checker().Report("P5", "a stop does not complete: ", Describe(*partition));
    }
  }

  void Heal() {
    for (Cluster& cluster : universe_.clusters()) {
      cluster.denies_configs = cluster.tier_down = false;
      for (Broker& broker : cluster.brokers()) broker.Revive();
      for (const Cluster& other : universe_.clusters())
        universe_.SetConnected(cluster, other, true);
    }
  }

  void Converge() {
    const auto settled = [this] { return FirstUnsettled() == nullptr; };
    stage_.RunFor(kPollPeriod);
    for (int attempt = 0; attempt < kAttemptsMax && !stage_.failed(); ++attempt) {
      if (stage_.RunUntil(settled, kPollPeriod, kPatience)) return CountOutcomes();
      RecoverFromFaults(attempt == 0);
    }
    if (stage_.failed()) return;
    Partition& stuck = *FirstUnsettled();
    const bool stopping = Stage::Desired(stuck.cluster()) == DesiredState::kStopped;
    Violation difference = model::Difference(stuck);
    if (!stopping && difference.message.empty() && HasCaughtUp(stuck) &&
        !Misplaced(stuck).empty()) {
      difference = {.promise = "P10", .message = Misplaced(stuck)};
    }
    universe_.checker().Report(stopping ? "P5" : difference.promise.c_str(),
                               "no convergence: ", Describe(stuck), "; ", difference.message);
  }

  // Only a failure with a cause that may have passed is recovered: any other is a false alarm.
  // A recover restarts all of a topic's partitions, so one that is bound to fail is not repeated.
  void RecoverFromFaults(bool first_time) {
    for (Cluster& cluster : universe_.clusters()) {
      for (Partition* partition : cluster.partitions()) {
        if (!FailedForGood(*partition) || stage_.EdgeInto(cluster) == nullptr) continue;
        if (!first_time && Explained(*partition)) continue;
        const std::string& error = RecordOf(*partition).error;
        if (absl::StrContains(error, "injected") || IsRefusedForTier(*partition) ||
            absl::StrContains(error, "loop") ||
            (NamesDivergence(error) && MayHaveDiverged(*partition))) {
          stage_.Send(*stage_.EdgeInto(cluster), Action::kRecover);
          break;
        }
      }
    }
  }

  Partition* FirstUnsettled() {
    for (Cluster& cluster : universe_.clusters()) {
      for (Partition* partition : cluster.partitions()) {
        if (IsInternal(*partition)) continue;
        if (!Arrived(*partition) && !Explained(*partition)) return partition;
      }
    }
    return nullptr;
  }

  void CountOutcomes() {
    for (Cluster& cluster : universe_.clusters()) {
      if (Stage::Desired(cluster) != DesiredState::kMirroring) continue;
      for (Partition* partition : cluster.partitions()) {
        if (IsInternal(*partition)) continue;
        env_.Count(Arrived(*partition) ? Probe::kConverged : Probe::kExplainedFailure);
        if (IsRefusedForTier(*partition)) env_.Count(Probe::kCutRefusedForTier);
      }
    }
  }

  bool Arrived(Partition& partition) const {
    const DesiredState desired = Stage::Desired(partition.cluster());
    if (desired == DesiredState::kStopped) {
      const Replica* leader = partition.acting_leader();
      return IsOpen(partition) && leader->log.committed_end() == leader->log.end();
    }
    if (partition.history.mirror != stage_.EdgeInto(partition.cluster())->mirror) return false;
    if (desired == DesiredState::kPaused) return RecordOf(partition).state == kPaused;
    return HasCaughtUp(partition) && !RecordOf(partition).in_doubt() &&
           model::Difference(partition).message.empty() && Misplaced(partition).empty();
  }

  std::string Misplaced(Partition& partition) const {
    Partition* source = stage_.EdgeInto(partition.cluster())->source->FindPartition(partition.id());
    return source == nullptr ? "" : MisplacedGroup(partition, *source);
  }

  bool LeadsIntoLoop(const Cluster* cluster) const {
    for (size_t hops = 0; hops <= universe_.clusters().size(); ++hops) {
      if (Stage::Desired(*cluster) == DesiredState::kStopped) return false;
      cluster = stage_.EdgeInto(*cluster)->source;
    }
    return true;
  }

  // The partition says why it cannot follow its source, and the cause is real.
  bool Explained(Partition& partition) const {
    Cluster& cluster = partition.cluster();
    if (Stage::Desired(cluster) == DesiredState::kStopped) return false;
    const Edge& edge = *stage_.EdgeInto(cluster);
    const state::PartitionRecord& record = RecordOf(partition);
    const Partition* source = edge.source->FindPartition(partition.id());
    if (source != nullptr && EndsInOldGap(*source) && StatusOf(partition).lag != 0) return true;
    if (record.state != kFailed && WaitingFor(partition).empty()) return false;
    if (source == nullptr || LeadsIntoLoop(&cluster)) return true;
    if (source->history.recreated &&
        absl::StrContains(record.error + WaitingFor(partition), "recreated")) {
      return true;
    }
    if (record.state != kFailed) {
      const std::string waiting_for = WaitingFor(partition);
      if (IsAheadWithoutEpoch(partition, *source)) return true;
      if (absl::StrContains(waiting_for, "has yet to end")) {
        return !source->last_leader().log.producers().OpenTransactions().empty();
      }
      if (absl::StrContains(waiting_for, "cannot copy it again")) {
        return !CanRollBack(cluster) || HasUploads(partition);
      }
      // It waits for a source that is itself stuck, and may yet cut its log or grow.
      return Stage::Desired(*edge.source) != DesiredState::kStopped &&
             (RecordOf(*source).state != kMirroring ||
              absl::StrContains(WaitingFor(*source), "cannot copy it again") ||
              RecordOf(*source).in_doubt());
    }
    if (IsRefusedForTier(partition)) return HasUploads(partition);
    const Properties& config = cluster.catalog().FindMirror(edge.mirror)->config;
    const bool cuts = CanRollBack(cluster) || (cluster.capabilities().cuts_tails &&
                                               config.contains("mirror.preserve.tail"));
    if (record.previous_state == kLogAlignment && !record.aligned) {
      return (!cuts && absl::StrContains(record.error, "truncate")) ||
             absl::StrContains(record.error, "shows that it is the source's");
    }
    return FailedForGood(partition) && NamesDivergence(record.error) &&
           MayHaveDiverged(partition) && (!cuts || config.at(kFollowsUncleanElections) == "false");
  }

  Stage& stage_;
  model::Universe& universe_;
  model::Environment& env_;
  model::Random& random_;
};

}  // namespace

void RunEnding(Stage& stage) { Ending(stage).Run(); }

}  // namespace kmirror::testkit::simulator
