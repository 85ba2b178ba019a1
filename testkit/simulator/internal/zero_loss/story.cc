#include "kmirror/testkit/simulator/internal/zero_loss/story.h"

#include "kmirror/testkit/internal/cluster/clients.h"
#include "kmirror/testkit/simulator/internal/zero_loss/mortal_tool.h"

namespace kmirror::testkit::simulator {

using model::kMillisecond;
using model::kSecond;

void ZeroLossStory::Tell() {
  const Edge* edge = &stage_.first_edges().front();
  scene_.env.Trace("a zero-loss story");
  edge->source->acls.push_back({Acl::Resource::kTopic, "*", Acl::Pattern::kLiteral, "User:*", "*",
                                Acl::Operation::kAll, Acl::Permission::kAllow});
  transacts_ = random_.Chance(0.8);
  BeginLoad(*edge->source);
  StartMirror(*edge);
  FlushFromNowOn(*edge->cluster);
  const bool wants_synchronous = edge->source->options().mirroring &&
                                 edge->source->capabilities().guards_writes && random_.Chance(0.55);
  if (wants_synchronous && TurnOn(*edge) && random_.Chance(0.75)) {
    while (FailOverSynchronously(*edge) && TurnOn(*edge)) continue;
  } else {
    while (!stage_.failed() && SwitchOver(*edge) && random_.Chance(0.5)) {
      edge = stage_.EdgeBetween(*edge->cluster, *edge->source);
      scene_.env.Count(model::Probe::kSwitchedBack);
    }
  }
  EndLoad();
}

void ZeroLossStory::BeginLoad(model::Cluster& cluster) {
  home_ = &cluster;
  MoveApplications(cluster);
  Hurry();
}

void ZeroLossStory::Hurry() {
  quick_pulses_ = kQuickPulses;
  Pulse(++pulses_);
}

void ZeroLossStory::EndLoad() {
  ++load_;
  ++pulses_;
  applications_.Kill();
  for (model::Partition* partition : home_->partitions()) partition->WakeClients();
}

void ZeroLossStory::Pulse(int64_t series) {
  if (series != pulses_) return;
  if (transacts_) applications_.Work();
  ProduceAcked(*home_->FindPartition({kTopic, 0}), {},
               [this, load = load_] { return load != load_; });
  if (troubled_) troubles_.Strike();
  const model::Micros pause_max = --quick_pulses_ > 0 ? 60 * kMillisecond : 2 * kSecond;
  scene_.env.scheduler().After(random_.Between(2 * kMillisecond, pause_max), nullptr,
                               [this, series] { Pulse(series); });
}

void ZeroLossStory::Trouble(const Edge& edge) {
  troubles_.Begin(edge);
  troubled_ = true;
}

void ZeroLossStory::Calm(const Edge& edge) {
  troubled_ = false;
  troubles_.End();
  Revive(*edge.source);
  stage_.universe().SetConnected(*edge.source, *edge.cluster, true);
  stage_.RunFor(kLateRequestMax + kSecond);
}

void ZeroLossStory::Expect(const char* promise, const char* when, const std::string& wrong) {
  if (wrong.empty() || stage_.failed()) return;
  stage_.universe().checker().Report(promise, when, ": ", wrong);
}

void ZeroLossStory::Expect(const char* promise, const char* when, const absl::Status& status) {
  Expect(promise, when, status.ok() ? "" : status.ToString());
}

void ZeroLossStory::ExpectWritable(model::Cluster& cluster, const char* when) {
  const auto& acknowledged = stage_.universe().ledger().acknowledged;
  const size_t before = acknowledged.size();
  const auto takes_one = [&] {
    return acknowledged.size() > before &&
           &acknowledged.back().batch->writer->cluster() == &cluster;
  };
  if (stage_.RunUntil(takes_one, 100 * kMillisecond, 30 * kSecond)) return;
  Expect("progress", when, cluster.name() + " acknowledges no write");
}

}  // namespace kmirror::testkit::simulator
