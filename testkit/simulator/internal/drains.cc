#include "kmirror/testkit/simulator/internal/drains.h"

#include <utility>

#include "kmirror/testkit/simulator/internal/groups.h"

namespace kmirror::testkit::simulator {

namespace {

// Counts whatever can move a group on either side, but for the mirror between them.
int64_t Disturbances(const Edge& edge) {
  int64_t count = 0;
  for (model::Cluster* cluster : {edge.source, edge.cluster}) {
    for (const model::Partition* partition : cluster->partitions()) {
      count += partition->history.group_changes + partition->history.rewinds;
    }
  }
  return count;
}

}  // namespace

void Drains::Send(const Edge& edge) {
  const model::Broker* broker = edge.cluster->AnyLiveBroker();
  if (under_way_ || broker == nullptr) return;
  std::vector<Owed> debts;
  for (model::Partition* source : edge.source->partitions()) {
    debts.push_back({source, source->history.committed_tip, source->history.rewinds,
                     Disturbances(edge), edge.source->catalog().version()});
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
                for (const Owed& owed : debts) {
                  Check(edge, owed);
                  CheckGroups(edge, owed);
                }
              });
}

void Drains::Check(const Edge& edge, const Owed& owed) const {
  const model::Partition& source = *owed.source;
  const model::Origin* last = owed.last_committed;
  const bool source_has_it =
      last != nullptr && edge.source->FindPartition(source.id()) == &source &&
      source.history.rewinds == owed.rewinds && !last->compacted &&
      last->base >= source.history.deleted_below && last->base >= source.lineage().left_out_below;
  if (!source_has_it || last->CommittedIn(edge.cluster->FindPartition(source.id()))) return;
  stage_.universe().checker().Report("drain", edge.mirror, " is drained without offset ",
                                     last->base, " of ", source);
}

void Drains::CheckGroups(const Edge& edge, const Owed& owed) const {
  model::Partition& source = *owed.source;
  model::Partition* copy = edge.cluster->FindPartition(source.id());
  const bool undisturbed = copy != nullptr && edge.source->FindPartition(source.id()) == &source &&
                           Disturbances(edge) == owed.disturbances &&
                           Stage::Desired(*edge.source) == state::DesiredState::kStopped &&
                           edge.source->catalog().version() == owed.source_version;
  const std::string misplaced = undisturbed ? MisplacedGroup(*copy, source) : "";
  if (misplaced.empty()) return;
  stage_.universe().checker().Report("P10", *copy, " is drained, but ", misplaced);
}

}  // namespace kmirror::testkit::simulator
