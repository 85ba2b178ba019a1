#include "kmirror/testkit/loopback/cluster.h"

#include <cstddef>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/capi/testkit/cluster/kmirror_cluster.h"
#include "kmirror/wire/internal/text/quote.h"

// NOLINTNEXTLINE(readability-identifier-naming)
struct kmirror_cluster {
  kmirror::testkit::LoopbackCluster cluster;
};

namespace {

using kmirror::Offset;
using kmirror::TopicPartition;
using kmirror::capi::Checked;
using kmirror::capi::FromC;
using kmirror::capi::Given;
using kmirror::capi::Input;
using kmirror::testkit::LoopbackCluster;
using kmirror::testkit::LoopbackMirror;

constexpr size_t kClusterOptionsBytesMin =
    offsetof(kmirror_cluster_options, timeout_ms) + sizeof(int64_t);

template <typename Body>
kmirror_code OnCluster(kmirror_cluster* cluster, Body body) {
  return Checked([&](Input& in) {
    return Given(in, cluster, "a cluster") ? body(in, cluster->cluster) : in.status();
  });
}

template <typename Body>
kmirror_code OnMirror(kmirror_cluster* destination, kmirror_cluster* source, Body body) {
  return OnCluster(destination, [&](Input& in, const LoopbackCluster& cluster) {
    return Given(in, source, "a cluster") ? body(in, cluster.MirrorOf(source->cluster))
                                          : in.status();
  });
}

absl::Status GiveOffset(const absl::StatusOr<Offset>& offset, int64_t* target) {
  if (offset.ok() && target != nullptr) *target = offset->value();
  return offset.status();
}

}  // namespace

kmirror_code kmirror_cluster_start(const kmirror_cluster_options* options,
                                   kmirror_cluster** cluster) {
  return Checked([&](Input& in) {
    if (!in.Require(cluster != nullptr, "the place for the cluster is null")) return in.status();
    *cluster = nullptr;
    const kmirror_cluster_options given =
        options == nullptr ? kmirror_cluster_options{}
                           : in.Sized(options, "kmirror_cluster_options", kClusterOptionsBytesMin);
    kmirror::testkit::LoopbackOptions wanted = {
        .name = in.Text(given.name),
        .settings = kmirror::capi::SettingsFromC(in, given.settings, given.setting_count)};
    if (given.timeout_ms != 0) wanted.timeout = absl::Milliseconds(given.timeout_ms);
    if (!in.status().ok()) return in.status();
    absl::StatusOr<LoopbackCluster> started = LoopbackCluster::Start(std::move(wanted));
    if (!started.ok()) return started.status();
    *cluster = new kmirror_cluster{*std::move(started)};
    return absl::OkStatus();
  });
}

void kmirror_cluster_destroy(kmirror_cluster* cluster) { delete cluster; }

const char* kmirror_cluster_name(const kmirror_cluster* cluster) {
  return cluster == nullptr ? "" : cluster->cluster.name().c_str();
}

const char* kmirror_cluster_bootstrap_servers(const kmirror_cluster* cluster) {
  return cluster == nullptr ? "" : cluster->cluster.bootstrap_servers().c_str();
}

kmirror_code kmirror_cluster_create_topic(kmirror_cluster* cluster, kmirror_slice topic,
                                          int32_t partitions) {
  return OnCluster(cluster, [&](Input& in, const LoopbackCluster& self) {
    const std::string name = in.Text(topic);
    return in.status().ok() ? self.CreateTopic(name, partitions) : in.status();
  });
}

kmirror_code kmirror_cluster_end_offset(kmirror_cluster* cluster, kmirror_partition partition,
                                        int64_t* offset) {
  return OnCluster(cluster, [&](Input& in, const LoopbackCluster& self) {
    const TopicPartition id = FromC(in, partition);
    if (!Given(in, offset, "the place for the offset")) return in.status();
    return GiveOffset(self.EndOffset(id), offset);
  });
}

kmirror_code kmirror_cluster_group_offset(kmirror_cluster* cluster, kmirror_slice group,
                                          kmirror_partition partition, int64_t* offset) {
  return OnCluster(cluster, [&](Input& in, const LoopbackCluster& self) {
    const std::string name = in.Text(group);
    const TopicPartition id = FromC(in, partition);
    if (!Given(in, offset, "the place for the offset")) return in.status();
    return GiveOffset(self.GroupOffset(name, id), offset);
  });
}

kmirror_code kmirror_cluster_crash(kmirror_cluster* cluster) {
  return OnCluster(cluster, [](Input& /*in*/, const LoopbackCluster& self) {
    self.Crash();
    return absl::OkStatus();
  });
}

kmirror_code kmirror_cluster_restart(kmirror_cluster* cluster) {
  return OnCluster(cluster,
                   [](Input& /*in*/, const LoopbackCluster& self) { return self.Restart(); });
}

kmirror_code kmirror_cluster_elect(kmirror_cluster* cluster, kmirror_partition partition) {
  return OnCluster(cluster, [&](Input& in, const LoopbackCluster& self) {
    const TopicPartition id = FromC(in, partition);
    return in.status().ok() ? self.Elect(id) : in.status();
  });
}

kmirror_code kmirror_cluster_elect_uncleanly(kmirror_cluster* cluster, kmirror_partition partition,
                                             int64_t offset, int64_t* end) {
  return OnCluster(cluster, [&](Input& in, const LoopbackCluster& self) {
    const TopicPartition id = FromC(in, partition);
    return in.status().ok() ? GiveOffset(self.ElectUncleanly(id, Offset(offset)), end)
                            : in.status();
  });
}

kmirror_code kmirror_cluster_start_mirror(kmirror_cluster* destination, kmirror_cluster* source,
                                          kmirror_slice topics, const kmirror_setting* settings,
                                          size_t setting_count) {
  return OnMirror(destination, source, [&](Input& in, const LoopbackMirror& mirror) {
    const std::string pattern = in.Text(topics);
    const kmirror::Properties config = kmirror::capi::SettingsFromC(in, settings, setting_count);
    return in.status().ok() ? mirror.Start(pattern.empty() ? ".*" : pattern, config) : in.status();
  });
}

kmirror_code kmirror_cluster_stop_mirror(kmirror_cluster* destination, kmirror_cluster* source) {
  return OnMirror(destination, source,
                  [](Input& /*in*/, const LoopbackMirror& mirror) { return mirror.Stop(); });
}

kmirror_code kmirror_cluster_drain_mirror(kmirror_cluster* destination, kmirror_cluster* source) {
  return OnMirror(destination, source,
                  [](Input& /*in*/, const LoopbackMirror& mirror) { return mirror.Drain(); });
}

kmirror_code kmirror_cluster_await_caught_up(kmirror_cluster* destination,
                                             kmirror_cluster* source) {
  return OnMirror(destination, source, [](Input& /*in*/, const LoopbackMirror& mirror) {
    return mirror.AwaitCaughtUp();
  });
}

kmirror_code kmirror_cluster_await_state(kmirror_cluster* destination, kmirror_cluster* source,
                                         kmirror_partition partition, kmirror_slice state) {
  return OnMirror(destination, source, [&](Input& in, const LoopbackMirror& mirror) {
    const TopicPartition id = FromC(in, partition);
    const absl::string_view name = in.View(state);
    if (!in.status().ok()) return in.status();
    for (const kmirror::state::PartitionState known : kmirror::state::kPartitionStates) {
      if (kmirror::state::Name(known) == name) return mirror.AwaitState(id, known);
    }
    return absl::InvalidArgumentError(
        absl::StrCat(kmirror::internal::Quote(name), " is not a state, such as MIRRORING"));
  });
}

kmirror_code kmirror_cluster_disconnect_mirror(kmirror_cluster* destination,
                                               kmirror_cluster* source) {
  return OnMirror(destination, source, [](Input& /*in*/, const LoopbackMirror& mirror) {
    mirror.Disconnect();
    return absl::OkStatus();
  });
}

kmirror_code kmirror_cluster_connect_mirror(kmirror_cluster* destination, kmirror_cluster* source) {
  return OnMirror(destination, source, [](Input& /*in*/, const LoopbackMirror& mirror) {
    mirror.Connect();
    return absl::OkStatus();
  });
}

kmirror_code kmirror_cluster_delay_mirror(kmirror_cluster* destination, kmirror_cluster* source,
                                          int64_t delay_ms) {
  return OnMirror(destination, source, [&](Input& /*in*/, const LoopbackMirror& mirror) {
    return mirror.Delay(absl::Milliseconds(delay_ms));
  });
}
