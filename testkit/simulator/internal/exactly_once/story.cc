#include "kmirror/testkit/simulator/internal/exactly_once/story.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/checker/evidence.h"
#include "kmirror/testkit/internal/checker/whole_transactions.h"
#include "kmirror/testkit/simulator/internal/exactly_once/reports.h"
#include "kmirror/testkit/simulator/internal/exactly_once/salvage_check.h"
#include "kmirror/testkit/simulator/internal/groups.h"

namespace kmirror::testkit::simulator {
namespace {

using model::Cluster;
using model::kMillisecond;
using model::kSecond;
using model::Micros;
using model::Partition;
using model::Probe;

// A copy follows the source's log start late, so this leaves that out.
bool IsLevel(Partition& partition) {
  const Partition* source = SourceOf(partition);
  if (source == nullptr || StateOf(partition) != state::PartitionState::kMirroring) return false;
  const model::Log& ours = partition.last_leader().log;
  const model::Log& theirs = source->last_leader().log;
  return ours.committed_end() == theirs.end() && ours.end() == theirs.end() &&
         (theirs.start() == theirs.end() || ours.tip() == theirs.tip());
}

bool FollowsTransactions(const Edge& edge) {
  for (const model::Broker& broker : edge.cluster->brokers()) {
    if (!broker.running()) continue;
    for (const MirrorStatus& mirror : broker.process()->engine()->Status()) {
      for (const SyncStatus& step : mirror.sync_steps) {
        if (mirror.name == edge.mirror && step.step == "transactions" && step.last_success)
          return true;
      }
    }
  }
  return false;
}

// Its source is a running mirror, which has no log of transactions, and it has copied no COMMIT.
bool ShowsNoTransaction(const Edge& edge) {
  const auto commits = [](const model::BatchPtr& batch) {
    return batch->header.control_type == wire::ControlType::kCommit;
  };
  return edge.source->coordinator_logs == nullptr &&
         std::ranges::none_of(edge.cluster->partitions(), [&](const Partition* partition) {
           return std::ranges::any_of(partition->last_leader().log.batches(), commits);
         });
}

// By its retention. A mirror of it that has yet to follow would show the tear.
bool MayHideATear(Cluster& cluster) {
  return std::ranges::any_of(cluster.partitions(), [](Partition* each) {
    return each->last_leader().log.start() > Offset(0);
  });
}

// Of the ledger's transactions from that one on.
std::string FirstTakenBack(Cluster& cluster, size_t first) {
  model::Reader reader(cluster);
  const auto& all = cluster.network().ledger().transactions;
  for (size_t i = first; i < all.size(); ++i) {
    if (all[i].commits && reader.Of(all[i].parts.front()) == model::Presence::kAbsent) {
      return all[i].name;
    }
  }
  return "";
}

}  // namespace

bool ExactlyOnceStory::IsOpenAndCommitted(Partition& partition) {
  const model::Replica* leader = partition.acting_leader();
  return leader != nullptr && partition.IsWritable(*leader) &&
         leader->log.committed_end() == leader->log.end();
}

std::string ExactlyOnceStory::FirstWrong(Cluster& cluster) const {
  const std::string torn = TornTransaction(cluster);
  return torn.empty() ? MiscountedInput(cluster, outputs_may_outlive_inputs_) : torn;
}

// A start refuses a local topic with records unless something shows that it is the source's.
bool ExactlyOnceStory::CanFailBack(const Edge& failback) {
  if (!CanRollBack(*failback.cluster)) return false;
  const bool has_ids = failback.source->options().version == SourceVersion::kKafka4;
  return std::ranges::all_of(failback.cluster->topics(), [&](const auto& entry) {
    const auto& [name, ours] = entry;
    if (IsInternal(*ours.partitions.front())) return true;
    const model::Topic& theirs = *failback.source->FindTopic(name);
    if (has_ids && failback.cluster->capabilities().adopts_topic_ids) return theirs.id == ours.id;
    const auto is_proven = [&](const Partition* each) {
      return !each->last_leader().log.batches().empty() &&
             theirs.partitions[each->id().partition]->history.record.last_mirrored.known();
    };
    return std::ranges::any_of(ours.partitions, is_proven) ||
           std::ranges::none_of(ours.partitions, &Partition::ever_held_batch);
  });
}

void ExactlyOnceStory::FlushFromNowOn(Cluster& cluster) {
  cluster.flushes_every_write = true;
  for (model::Broker& broker : cluster.brokers()) broker.Flush();
}

ExactlyOnceStory::ExactlyOnceStory(Stage& stage)
    : stage_(stage),
      calm_(random_.Chance(0.3)),
      limit_(random_.Between(calm_ ? 3 : 2, 4) * kSecond),
      preserves_(random_.Chance(0.97)),
      applications_(stage, stage.universe().clusters().front()),
      troubles_(scene_, limit_, calm_) {
  scene_.env.Trace("an exactly-once story", calm_ ? ", which is calm" : "");
}

void ExactlyOnceStory::Run() {
  scene_.running = true;
  Tell();
  troubles_.End();
  applications_.Kill();
  scene_.running = false;
}

void ExactlyOnceStory::Tell() {
  const Edge& first = stage_.first_edges().front();
  const Edge* chain = stage_.first_edges().size() > 1 ? &stage_.first_edges()[1] : nullptr;
  const Edge* reverse = stage_.EdgeBetween(*first.cluster, *first.source);
  MoveApplications(*first.source);
  if (random_.Chance(0.2)) Work(random_.Between(1, 6), /*troubled=*/false);
  StartMirror(first);
  if (chain != nullptr) {
    FlushFromNowOn(*first.cluster);
    StartMirror(*chain);
  }
  Serve(first);
  if (chain != nullptr && !calm_ && random_.Chance(0.2)) {
    troubles_.End();
    troubles_.Begin(*chain);
    return FailOver(*chain, /*rehearsal=*/true);
  }
  const bool rehearsal = random_.Chance(0.25);
  FailOver(first, rehearsal);
  if (stage_.failed() || random_.Chance(0.4)) return;
  Resume(*first.cluster);
  if (chain != nullptr) {
    if (!CanRollBack(*chain->cluster)) return;
    CatchUp(*chain);
    if (random_.Chance(0.5)) return;
    // The offsets that the first stop gave are no transaction's, and arrive by the sync.
    Await("P10", "lacks a group's offset", *chain->cluster, [&](Partition& copy) {
      return FollowsTransactions(*chain) && MisplacedGroup(copy, *SourceOf(copy)).empty();
    });
    Serve(*chain);
    FailOver(*chain, /*rehearsal=*/false);
  } else if (rehearsal && CanRollBack(*first.cluster)) {
    applications_.Kill();
    Quiesce(*first.cluster);
    // A stop that was sent twice may still be on its way.
    stage_.RunFor(3 * kSecond);
    torn_ = false;
    MoveApplications(*first.source);
    StartMirror(first);
    Serve(first);
    FailOver(first, /*rehearsal=*/false);
  } else if (reverse != nullptr) {
    FailBack(*reverse);
  }
}

void ExactlyOnceStory::MoveApplications(Cluster& cluster) {
  FlushFromNowOn(cluster);
  first_transaction_ = stage_.universe().ledger().transactions.size();
  applications_.Start(cluster);
}

void ExactlyOnceStory::Work(int steps, bool troubled) {
  for (; steps > 0 && !stage_.failed(); --steps) {
    applications_.Work();
    if (troubled) troubles_.Strike();
    stage_.RunFor(random_.Between(5 * kMillisecond, 80 * kMillisecond));
  }
}

Properties ExactlyOnceStory::Config() {
  Properties config = {{kFollowsUncleanElections, "false"},
                       {"mirror.failover.rollback.max.ms", absl::StrCat(limit_ / kMillisecond)},
                       {"mirror.preserve.tail", preserves_ ? "true" : "false"}};
  config["fetch.backoff.ms"] = absl::StrCat(calm_ ? 50 : random_.Between(100, 600));
  if (random_.Chance(0.3)) config["mirror.alignment"] = "lme";
  if (random_.Chance(0.3)) config["sync.interval.ms"] = "500";
  if (!calm_ && random_.Chance(0.15)) config["fetch.max.bytes"] = "200";
  return config;
}

void ExactlyOnceStory::StartMirror(const Edge& edge) {
  Cluster& cluster = *edge.cluster;
  const auto started = [&] {
    return std::ranges::all_of(applications_.topics(), [&](const std::string& name) {
      const auto topic = cluster.catalog().topics().find(name);
      return topic != cluster.catalog().topics().end() && cluster.FindTopic(name) != nullptr &&
             topic->second.desired == state::DesiredState::kMirroring;
    });
  };
  for (int attempt = 0; attempt < 10 && !stage_.failed(); ++attempt) {
    stage_.Start(edge, Config());
    if (!stage_.RunUntil(started, 20 * kMillisecond, 2 * kSecond)) continue;
    cluster.flushes_every_write = cluster.options().kind == HostKind::kRaft;
    return;
  }
  if (!stage_.failed())
    stage_.universe().checker().Report("progress", edge.mirror, " does not start");
}

// A few steps far apart put transactions behind the horizon. Many close together follow.
void ExactlyOnceStory::Serve(const Edge& edge) {
  if (stage_.failed()) return;
  if ((calm_ || random_.Chance(0.8)) && CanRollBack(*edge.cluster)) {
    CatchUp(edge);
    Await("P11", "is not followed", *edge.cluster,
          [&](Partition&) { return FollowsTransactions(edge); });
  }
  if (calm_) {
    // Only a record that the journal fetches as soon as it is written shows the source's time.
    model::TransactionalProducer::Start(*edge.source, "idle", TransactionVersion::k2);
    // Until the first snapshot, and an idle partition's first reply. It may join the second fetch.
    stage_.RunFor(2200 * kMillisecond);
  }
  troubles_.Begin(edge);
  for (int left = random_.Chance(0.25) ? random_.Between(2, 5) : 0; left > 0; --left) {
    Work(random_.Between(1, 3), /*troubled=*/true);
    if (calm_) applications_.Finish();
    stage_.RunFor(random_.Between<Micros>(0, limit_));
  }
  Work(random_.Between(3, 16), /*troubled=*/true);
  at_rest_ = calm_ && random_.Chance(0.2);
  if (!at_rest_) return;
  Quiesce(*edge.source);
  CatchUp(edge);
  stage_.RunFor(2 * kSecond);
}

void ExactlyOnceStory::Quiesce(Cluster& cluster) {
  applications_.Finish();
  Await("progress", "has a transaction that does not end", cluster, [&](Partition& partition) {
    return CoordinatorsRest(cluster) && IsOpenAndCommitted(partition);
  });
}

void ExactlyOnceStory::CatchUp(const Edge& edge) {
  Await("P1", "does not catch up", *edge.cluster, IsLevel);
}

void ExactlyOnceStory::Await(const char* promise, const char* what, Cluster& cluster,
                             absl::FunctionRef<bool(Partition&)> condition) {
  const Partition* late = nullptr;
  const auto holds = [&] {
    const auto found = std::ranges::find_if(cluster.partitions(), [&](Partition* partition) {
      return !IsInternal(*partition) && !condition(*partition);
    });
    late = found == cluster.partitions().end() ? nullptr : *found;
    return late == nullptr;
  };
  if (stage_.RunUntil(holds, 50 * kMillisecond, 80 * kSecond) || stage_.failed()) return;
  stage_.universe().checker().Report(promise, *late, ' ', what, ": it is ", StateOf(*late),
                                     ", with error \"", late->history.record.error, '"');
}

// The source dies with its applications, or is cut off and runs on for a while.
void ExactlyOnceStory::Strand(const Edge& edge, bool rehearsal) {
  scene_.env.Trace(rehearsal ? "REHEARSAL: " : "DISASTER: ", edge.cluster->name(), " takes over");
  if (rehearsal) return;
  stage_.universe().SetConnected(*edge.source, *edge.cluster, false);
  if (!at_rest_ && random_.Chance(0.3)) Work(random_.Between(1, 3), /*troubled=*/false);
  applications_.Kill();
  for (model::Broker& broker : edge.source->brokers()) broker.Crash();
  if (random_.Chance(0.3)) stage_.RunFor(random_.Between<Micros>(0, 3 * limit_));
}

void ExactlyOnceStory::FailOver(const Edge& edge, bool rehearsal) {
  if (stage_.failed()) return;
  Strand(edge, rehearsal);
  Stop(edge, [&] {
    if (rehearsal && !at_rest_) Work(2, /*troubled=*/false);
    applications_.Kill();
  });
  if (!stage_.failed()) Judge(edge);
}

void ExactlyOnceStory::Stop(const Edge& edge, absl::FunctionRef<void()> meanwhile) {
  Cluster& cluster = *edge.cluster;
  const Micros end = scene_.env.now() + troubles_.StrikeTheStop();
  const auto stop = [&] {
    if (Stage::Desired(cluster) == state::DesiredState::kStopped) return true;
    stage_.Send(edge, model::Command::Action::kStop);
    return false;
  };
  const auto open = [&](Partition* each) { return IsInternal(*each) || IsOpenAndCommitted(*each); };
  stop();
  meanwhile();
  stage_.RunUntil([&] { return stop() && std::ranges::all_of(cluster.partitions(), open); },
                  100 * kMillisecond, end - scene_.env.now());
  troubles_.End();
  stage_.RunUntil(stop, 500 * kMillisecond, 80 * kSecond);
  Await("P5", "does not stop", cluster, IsOpenAndCommitted);
}

void ExactlyOnceStory::Judge(const Edge& edge) {
  Cluster& cluster = *edge.cluster;
  if (torn_) return;
  const std::string wrong = FirstWrong(cluster);
  // Under transaction version 1 there may be two ways to count the markers. A new leader of a copy
  // that lags cannot tell since when.
  const bool certain =
      calm_ && troubles_.keeps_copies_leaders() && applications_.uses_only_version_2();
  const std::string taken_back =
      certain && at_rest_ ? FirstTakenBack(cluster, first_transaction_) : "";
  torn_ = !wrong.empty();
  if (!CanRollBack(cluster)) {
    torn_ = torn_ || MayHideATear(cluster);
    return;
  }
  if (ShowsNoTransaction(edge)) return;
  const std::vector<std::string> doubts = DoubtsOf(stage_, edge);
  for (const std::string& doubt : doubts) scene_.env.Trace(cluster.name(), " DOUBTS: ", doubt);
  model::Checker& checker = stage_.universe().checker();
  const auto for_tier = [](const std::string& doubt) {
    return absl::StrContains(doubt, "remote tier");
  };
  // A copy that has followed a purge cannot tell that it held nothing but markers.
  const bool for_purge = !torn_ && std::ranges::all_of(doubts, [](const std::string& doubt) {
    return absl::StrContains(doubt, "the source had deleted them");
  });
  if (const auto doubt = std::ranges::find_if(doubts, for_tier); doubt != doubts.end()) {
    checker.Report("P11", edge.mirror, " had uploaded what its stop takes back: ", *doubt);
  } else if (torn_ && doubts.empty()) {
    checker.Report("P11", "after the stop of ", edge.mirror, ", which names no doubt, ", wrong);
  } else if (certain && !doubts.empty() && !for_purge) {
    checker.Report("P11", "the stop of ", edge.mirror, " has no cause for doubt: ", doubts.front());
  } else if (!taken_back.empty()) {
    checker.Report("P11", "the stop of ", edge.mirror, " had no cause to take back ", taken_back);
  }
  if (torn_) scene_.env.Trace("TORN: ", wrong);
  if (calm_) scene_.env.Count(doubts.empty() ? Probe::kCalmStopWhole : Probe::kCalmStopInDoubt);
  scene_.env.Count(doubts.empty() ? Probe::kStopWhole
                   : torn_        ? Probe::kStopTornInDoubt
                                  : Probe::kStopWholeInDoubt);
  const bool is_mirrored = stage_.first_edges().back().source == &cluster;
  if (is_mirrored && !doubts.empty() && MayHideATear(cluster)) torn_ = true;
}

void ExactlyOnceStory::Resume(Cluster& cluster) {
  MoveApplications(cluster);
  Work(random_.Between(2, 5), /*troubled=*/false);
  Quiesce(cluster);
  const std::string wrong = torn_ || stage_.failed() ? "" : FirstWrong(cluster);
  if (wrong.empty()) return;
  stage_.universe().checker().Report("P11", "once resumed on ", cluster.name(), ", ", wrong);
}

void ExactlyOnceStory::FailBack(const Edge& failback) {
  Cluster& old_source = *failback.cluster;
  Revive(old_source);
  stage_.universe().SetConnected(old_source, *failback.source, true);
  Quiesce(old_source);
  if (stage_.failed() || !CanFailBack(failback)) return;
  const std::set<RecordId> before = ReadableIn(old_source);
  StartMirror(failback);
  if (preserves_ && CanSalvageExactly(failback) && !torn_ && random_.Chance(0.8)) {
    CatchUp(failback);
    if (!stage_.failed()) CheckSalvage(stage_, failback, before);
  }
  if (random_.Chance(0.4)) return;
  Serve(failback);
  FailOver(failback, /*rehearsal=*/false);
  scene_.env.Count(Probe::kSecondFailover);
  if (!stage_.failed() && random_.Chance(0.3)) Resume(old_source);
}

}  // namespace kmirror::testkit::simulator
