// The synchronous mirroring of a zero-loss story.

#include "kmirror/testkit/internal/checker/whole_transactions.h"
#include "kmirror/testkit/internal/host/tool_links.h"
#include "kmirror/testkit/simulator/internal/zero_loss/mortal_tool.h"
#include "kmirror/testkit/simulator/internal/zero_loss/story.h"

namespace kmirror::testkit::simulator {

using model::kMillisecond;
using model::kSecond;
using model::Micros;

bool ZeroLossStory::TurnOn(const Edge& edge) {
  const bool can_hold_transactions =
      edge.source->capabilities().guards_coordinators && CanRollBack(*edge.cluster);
  const auto wish = [&] {
    return zero_loss::SynchronousOptions{edge.mirror, can_hold_transactions && random_.Chance(0.65),
                                         static_cast<int64_t>(random_.Bits() >> 1U)};
  };
  const auto run_either = [&](const zero_loss::Clusters& tool, double off_share) {
    const bool off = random_.Chance(off_share);
    const zero_loss::SynchronousOptions options = wish();
    scene_.env.Trace("OPERATOR: synchronous ", off                    ? "off"
                                               : options.transactions ? "on --transactions"
                                                                      : "on");
    const absl::Status status = off ? TurnSynchronousOff(tool, edge.mirror).status()
                                    : TurnSynchronousOn(tool, options).status();
    scene_.env.Trace("the tool ends: ", status.ToString());
  };
  if (random_.Chance(0.6)) {
    Trouble(edge);
    for (int left = random_.Between(1, 3); left > 0 && !stage_.failed(); --left) {
      Hurry();
      const auto rival = [&] { run_either(MortalTool(stage_, edge, [] {}), 0.6); };
      run_either(MortalTool(stage_, edge, rival), 0.3);
    }
    Calm(edge);
  }
  if (stage_.failed()) return false;
  Hurry();
  if (random_.Chance(0.15)) {
    Expect("progress", "turning it off without faults",
           TurnSynchronousOff(ToolLinksTo(*edge.cluster), edge.mirror).status());
    stage_.universe().SetConnected(*edge.source, *edge.cluster, false);
    ExpectWritable(*edge.source, "once it is off");
    stage_.universe().SetConnected(*edge.source, *edge.cluster, true);
    return false;
  }
  synchronous_ = wish();
  scene_.env.Trace("OPERATOR: synchronous on", synchronous_.transactions ? " --transactions" : "");
  const absl::Status on = TurnSynchronousOn(ToolLinksTo(*edge.cluster), synchronous_).status();
  if (IsBeyondRepair(edge, on)) return false;
  Expect("progress", "turning it on without faults", on);
  ExpectWritable(*edge.source, "once it is on");
  return !stage_.failed();
}

// The source dies, or is cut off, or merely loses its mirror. If it lives, so do its clients.
bool ZeroLossStory::FailOverSynchronously(const Edge& edge) {
  model::Cluster& source = *edge.source;
  model::Cluster& heir = *edge.cluster;
  Trouble(edge);
  for (int left = random_.Between(1, 3); left > 0; --left) {
    Hurry();
    stage_.RunFor(random_.Between(10 * kMillisecond, 400 * kMillisecond));
  }
  troubled_ = false;
  const bool dies = random_.Chance(0.5);
  if (dies || random_.Chance(0.7)) stage_.universe().SetConnected(source, heir, false);
  if (dies) {
    EndLoad();
    for (model::Broker& broker : source.brokers()) broker.Crash();
  }
  if (random_.Chance(0.3)) stage_.RunFor(random_.Between<Micros>(0, 3 * limit_));
  Stop(edge, [] {});
  if (!dies) stage_.RunFor(random_.Between<Micros>(0, kSecond));
  EndLoad();
  if (stage_.failed()) return false;
  scene_.env.Count(model::Probe::kSynchronousFailover);
  outputs_may_outlive_inputs_ = synchronous_.transactions;
  Expect("P13", "after a failover", LostWrite(heir));
  Expect("P13", "after a failover", LostCommit(heir));
  if (synchronous_.transactions) Expect("P13", "after a failover", FirstWrong(heir));
  torn_ = !synchronous_.transactions && !FirstWrong(heir).empty();
  if (stage_.failed() || random_.Chance(0.3)) return false;

  Revive(source);
  stage_.universe().SetConnected(source, heir, true);
  if (random_.Chance(0.6) || !CanRollBack(heir)) {
    FailBackTo(*stage_.EdgeBetween(heir, source));
    return false;
  }
  // A stop that was sent twice may still be on its way.
  stage_.RunFor(3 * kSecond);
  StartMirror(edge);
  FlushFromNowOn(heir);
  BeginLoad(source);
  // As the tool does, it waits until the brokers have heard of the start.
  stage_.RunFor(200 * kMillisecond);
  return !stage_.failed();
}

void ZeroLossStory::FailBackTo(const Edge& failback) {
  Resume(*failback.source);
  if (stage_.failed() || !CanFailBack(failback)) return;
  StartMirror(failback);
  CatchUp(failback);
  Expect("P13", "after a failback", LostWrite(*failback.source));
}

}  // namespace kmirror::testkit::simulator
