#include "kmirror/testkit/simulator/internal/drains.h"

#include <utility>

namespace kmirror::testkit::simulator {

void Drains::Send(const Edge& edge) {
  const model::Broker* broker = edge.cluster->AnyLiveBroker();
  if (under_way_ || broker == nullptr) return;
  std::vector<Owed> debts;
  for (const model::Partition* source : edge.source->partitions()) {
    debts.push_back({source, source->history.committed_tip, source->history.rewinds});
  }
  under_way_ = true;
  SendCommand(*broker->process(), {model::Command::Action::kDrain, edge.mirror},
              [this, &edge, debts = std::move(debts),
               sent_at = edge.cluster->catalog().version()](const absl::Status& status) {
                under_way_ = IsOutcomeUnknown(status);
                const auto& topics = edge.cluster->catalog().topics();
                const auto topic = topics.find(kTopic);
                if (!status.ok() || topic == topics.end() || !topic->second.drained ||
                    topic->second.stop_version <= sent_at) {
                  return;
                }
                stage_.env().Count(model::Probe::kDrained);
                for (const Owed& owed : debts) Check(edge, owed);
              });
}

void Drains::Check(const Edge& edge, const Owed& owed) const {
  const model::Partition& source = *owed.source;
  const model::Origin* last = owed.last_committed;
  const bool source_has_it = last != nullptr &&
                             edge.source->FindPartition(source.id()) == &source &&
                             source.history.rewinds == owed.rewinds && !last->compacted &&
                             last->base >= source.history.deleted_below;
  if (!source_has_it || last->CommittedIn(edge.cluster->FindPartition(source.id()))) return;
  stage_.universe().checker().Report("drain", edge.mirror, " is drained without offset ",
                                     last->base, " of ", source);
}

}  // namespace kmirror::testkit::simulator
