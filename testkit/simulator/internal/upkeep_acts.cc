#include "kmirror/testkit/simulator/internal/upkeep_acts.h"

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/cluster/cleanup/housekeeping.h"
#include "kmirror/testkit/internal/cluster/clients.h"

namespace kmirror::testkit::simulator::acts {
namespace {

using model::Cluster;
using model::Partition;
using state::DesiredState;

}  // namespace

void ExpireOffsets(Scene& /*scene*/, Cluster& cluster) { model::ExpireOffsets(cluster); }

void Retain(Scene& scene, Cluster& cluster) { scene.janitors.Retain(cluster); }

void SwitchPolicy(Scene& scene, Cluster& cluster) { scene.janitors.SwitchPolicy(cluster); }

void DeleteRecords(Scene& scene, Cluster& cluster) {
  Cluster& home = scene.random.Chance(0.5) ? cluster : scene.stage.universe().clusters().front();
  Partition* partition = scene.AnyPartition(home);
  if (partition == nullptr || partition->acting_leader() == nullptr) return;
  const model::Log& log = partition->acting_leader()->log;
  DeleteBefore(*partition,
               Offset(scene.random.Between(log.start().value(), log.committed_end().value())));
}

void DenyConfigs(Scene& scene, Cluster& cluster) {
  scene.env.Trace(cluster.name(), " DENIES DescribeConfigs");
  cluster.denies_configs = true;
  scene.Later([&cluster] { cluster.denies_configs = false; });
}

void BreakTier(Scene& scene, Cluster& cluster) {
  scene.env.Trace(cluster.name(), " LOSES its tier");
  cluster.tier_down = true;
  scene.Later([&cluster] { cluster.tier_down = false; });
}

void ChangeMetadata(Scene& scene, Cluster& cluster) {
  model::Topic* topic = cluster.FindTopic(kTopic);
  if (topic == nullptr || Stage::Desired(cluster) != DesiredState::kStopped) return;
  topic->config["retention.ms"] = absl::StrCat(scene.random.Between(1, 9), "000000");
  topic->awaits_settings = false;
  cluster.acls = {{.resource = Acl::Resource::kTopic,
                   .resource_name = kTopic,
                   .principal = absl::StrCat("User:", scene.random.Between(0, 2)),
                   .host = "*",
                   .operation = Acl::Operation::kRead,
                   .permission = Acl::Permission::kAllow}};
  cluster.quotas = {{.entity = {.user = {QuotaEntity::Part::Kind::kNamed, "app"}},
                     .key = "producer_byte_rate",
                     .value = static_cast<double>(scene.random.Between(1, 3))}};
  if (scene.random.Chance(0.3))
    cluster.EnsureTopic({.name = kTopic, .partition_count = 2}).IgnoreError();
}

void RecreateTopic(Scene& scene, Cluster& /*cluster*/) {
  Cluster& origin = scene.stage.universe().clusters().front();
  if (origin.catalog().version().value() > 0 || origin.FindTopic(kTopic) == nullptr) return;
  const auto count = static_cast<int32_t>(origin.partitions().size());
  origin.DeleteTopic(kTopic);
  origin.EnsureTopic({.name = kTopic, .partition_count = count}).IgnoreError();
}

}  // namespace kmirror::testkit::simulator::acts
