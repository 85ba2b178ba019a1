// The switchovers of a zero-loss story.

#include <algorithm>

#include "absl/strings/match.h"
#include "kmirror/testkit/internal/checker/whole_transactions.h"
#include "kmirror/testkit/internal/host/tool_links.h"
#include "kmirror/testkit/simulator/internal/groups.h"
#include "kmirror/testkit/simulator/internal/tiers.h"
#include "kmirror/testkit/simulator/internal/zero_loss/mortal_tool.h"
#include "kmirror/testkit/simulator/internal/zero_loss/story.h"

namespace kmirror::testkit::simulator {
namespace {

bool HasOpened(const model::Cluster& cluster) {
  return Stage::Desired(cluster) == state::DesiredState::kStopped;
}

// Leaves out what the new source has deleted.
int64_t TruncatedIn(const Edge& edge) {
  int64_t count = 0;
  for (const model::Partition* partition : edge.source->partitions()) {
    const model::Partition* heir = edge.cluster->FindPartition(partition->id());
    const Offset start = heir != nullptr ? heir->last_leader().log.start() : Offset(0);
    count += std::ranges::count_if(partition->preserved,
                                   [&](const LogCopy& tail) { return tail.end > start; });
  }
  return count;
}

}  // namespace

bool ZeroLossStory::SwitchOver(const Edge& edge) {
  model::Cluster& source = *edge.source;
  const bool gated = source.options().mirroring && source.capabilities().guards_writes;
  const bool reverses = gated && CanRollBack(source) && source.options().kind == HostKind::kKafka &&
                        edge.cluster->options().kind == HostKind::kKafka && random_.Chance(0.85);
  const Edge* reverse = reverses ? stage_.EdgeBetween(*edge.cluster, source) : nullptr;
  zero_loss::SwitchoverOptions options{.mirror = edge.mirror,
                                       .quiet_period = absl::Milliseconds(300)};
  if (reverse != nullptr) options.reverse = reverse->mirror;
  const auto created = [&] {
    if (reverse == nullptr || source.catalog().FindMirror(reverse->mirror) != nullptr) return true;
    stage_.Create(*reverse, Config(), [] {});
    return false;
  };
  stage_.RunUntil(created, 100 * model::kMillisecond, 30 * model::kSecond);
  const int64_t truncated = TruncatedIn(edge);

  if (random_.Chance(0.8)) SwitchOverBadly(edge, options);
  if (stage_.failed()) return false;
  Hurry();
  const auto report = zero_loss::SwitchOver(ToolLinksTo(*edge.cluster), options);
  if (IsBeyondRepair(edge, report.status())) return false;
  if (absl::StrContains(report.status().message(), "in the remote tier") &&
      HasDeletedUploads(*edge.cluster, source))
    return false;
  Expect("progress", "a switchover without faults", report.status());
  EndLoad();
  if (stage_.failed()) return false;
  scene_.env.Count(gated ? model::Probe::kSwitchedOver : model::Probe::kSwitchoverFencedByAcl);
  JudgeSwitchover(edge, reverse);
  if (TruncatedIn(edge) > truncated)
    Expect("P12", "after a switchover", "the reverse mirror has truncated");
  BeginLoad(*edge.cluster);
  ExpectWritable(*edge.cluster, "after a switchover");
  return reverse != nullptr;
}

bool ZeroLossStory::IsBeyondRepair(const Edge& edge, const absl::Status& refusal) {
  const auto has_uploads = [](const model::Partition* it) { return HasUploads(*it); };
  return absl::StrContains(refusal.message(), "cannot copy it again") &&
         (!CanRollBack(*edge.cluster) ||
          std::ranges::any_of(edge.cluster->partitions(), has_uploads));
}

void ZeroLossStory::SwitchOverBadly(const Edge& edge, const zero_loss::SwitchoverOptions& options) {
  const auto run_either = [&](const zero_loss::Clusters& tool, double abort_share) {
    const bool aborts = random_.Chance(abort_share);
    scene_.env.Trace("OPERATOR: switchover ", edge.mirror, aborts ? " --abort" : "");
    const absl::Status status = aborts ? AbortSwitchover(tool, options).status()
                                       : zero_loss::SwitchOver(tool, options).status();
    scene_.env.Trace("the tool ends: ", status.ToString());
  };
  Trouble(edge);
  for (int left = random_.Between(1, 3); left > 0 && !stage_.failed(); --left) {
    Hurry();
    stage_.RunFor(random_.Between<model::Micros>(0, 200 * model::kMillisecond));
    const auto rival = [&] { run_either(MortalTool(stage_, edge, [] {}), 0.7); };
    run_either(MortalTool(stage_, edge, rival), 0.2);
  }
  Calm(edge);
  if (stage_.failed() || random_.Chance(0.5)) return;
  const absl::Status aborted = AbortSwitchover(ToolLinksTo(*edge.cluster), options).status();
  if (HasOpened(*edge.cluster)) {
    return Expect("P12", "an abort",
                  aborted.ok() ? "it succeeds after the destination has opened" : "");
  }
  Expect("progress", "an abort without faults", aborted);
  ExpectWritable(*edge.source, "after an abort");
  scene_.env.Count(model::Probe::kSwitchoverAborted);
}

void ZeroLossStory::JudgeSwitchover(const Edge& edge, const Edge* reverse) {
  model::Cluster& heir = *edge.cluster;
  Await("P5", "does not open", heir, IsOpenAndCommitted);
  if (stage_.failed()) return;
  Expect("P12", "after a switchover", LostWrite(heir));
  Expect("P12", "after a switchover", LostCommit(heir));
  Expect("P12", "after a switchover", FirstWrong(heir));
  if (reverse != nullptr) CatchUp(*reverse);
}

}  // namespace kmirror::testkit::simulator
