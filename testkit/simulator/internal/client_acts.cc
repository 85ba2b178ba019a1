#include "kmirror/testkit/simulator/internal/client_acts.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/cluster/clients.h"
#include "kmirror/testkit/simulator/internal/groups.h"

namespace kmirror::testkit::simulator::acts {
namespace {

using model::Cluster;
using model::Partition;
using model::Replica;
using state::DesiredState;

constexpr std::array kGroups = {"g", "h"};

}  // namespace

// To whoever takes itself for the leader, and whatever the mirror's state.
void Produce(Scene& scene, Cluster& cluster) {
  Partition* partition = scene.AnyPartition(cluster);
  if (partition == nullptr) return;
  for (Replica& replica : partition->replicas()) {
    if (replica.leading()) ProduceTo(scene, *partition, replica);
  }
}

void ProduceTo(Scene& scene, Partition& partition, Replica& replica) {
  Write write{.records = scene.random.Chance(0.7) ? 1 : scene.random.Between(2, 3)};
  if (scene.keyed) {
    for (int i = 0; i < write.records; ++i)
      write.keys.push_back(absl::StrCat(scene.random.Between(0, scene.last_key)));
    write.tombstone = scene.random.Chance(0.15);
  }
  if (scene.transactions && scene.random.Chance(0.6)) {
    // Every cluster hands out the same few ids. Only the last is never in a transaction.
    const int64_t number = scene.random.Between(0, 2);
    write.producer = ProducerId(partition.cluster().next_producer_id + number);
    write.transactional = number < 2 && scene.stage.host().transactional_batches;
    for (const txn::OpenTransaction& open : replica.log.producers().OpenTransactions()) {
      if (open.producer_id != write.producer) continue;
      write.transactional = true;
      if (scene.random.Chance(0.4)) break;
      const auto type =
          scene.random.Chance(0.7) ? wire::ControlType::kCommit : wire::ControlType::kAbort;
      return EndTransaction(partition, &replica, write.producer, type).IgnoreError();
    }
  }
  model::Produce(partition, &replica, write).IgnoreError();
}

void ProduceWhereWritable(Scene& scene, Cluster& /*cluster*/) {
  for (Cluster& cluster : scene.stage.universe().clusters()) {
    if (Stage::Desired(cluster) != DesiredState::kStopped) continue;
    for (int left = scene.random.Between(0, 2); left > 0; --left) Produce(scene, cluster);
  }
}

void Consume(Scene& scene, Cluster& cluster) {
  Cluster& home = scene.random.Chance(0.5) ? cluster : scene.stage.universe().clusters().front();
  Partition* partition = scene.AnyPartition(home);
  if (partition == nullptr || partition->acting_leader() == nullptr) return;
  const char* group = scene.random.Among(kGroups);
  const model::Log& log = partition->acting_leader()->log;
  Offset position = ResumePosition(*partition, group);
  const Offset before = position;
  for (const model::BatchPtr& batch : log.From(position)) {
    if (batch->header.last_offset >= log.committed_end()) break;
    position = batch->header.next_offset();
    if (scene.random.Chance(0.1)) break;
  }
  if (position > before) CommitWithMetadata(*partition, group, position);
}

// As a smoke test on a copy does.
void CommitAtTheEnd(Scene& scene, Cluster& cluster) {
  Partition* partition = scene.AnyPartition(cluster);
  if (partition == nullptr || partition->acting_leader() == nullptr) return;
  CommitWithMetadata(*partition, scene.random.Among(kGroups),
                     partition->acting_leader()->log.committed_end());
}

void DeleteOffset(Scene& scene, Cluster& cluster) {
  Partition* partition = scene.AnyPartition(cluster);
  if (partition != nullptr) model::DeleteOffset(*partition, scene.random.Among(kGroups));
}

void ToggleGroup(Scene& scene, Cluster& cluster) {
  const char* group = scene.random.Among(kGroups);
  if (cluster.active_groups.erase(group) == 0) cluster.active_groups.insert(group);
}

}  // namespace kmirror::testkit::simulator::acts
