// world.h's Mirror.
#include <algorithm>

#include "kmirror/testkit/internal/checker/comparison.h"
#include "kmirror/testkit/internal/cluster/network.h"
#include "kmirror/testkit/internal/host/admin_calls.h"
#include "kmirror/testkit/world.h"

namespace kmirror::testkit {
namespace {

using model::Require;
using Action = model::Command::Action;

absl::Status Run(model::Cluster& cluster, const model::Command& command) {
  Require(cluster.options().mirroring, "that cluster has no mirroring");
  const model::Broker* broker = cluster.AnyLiveBroker();
  if (broker == nullptr) return RetriableError("no broker is running");
  const model::Lane* lane = broker->process()->lane();
  const auto answer = std::make_shared<std::optional<absl::Status>>();
  SendCommand(*broker->process(), command, [answer](absl::Status status) { *answer = status; });
  cluster.network().RunUntil([&] { return answer->has_value() || lane->ended; },
                             300 * model::kSecond);
  return answer->value_or(OutcomeUnknownError("the broker did not answer"));
}

// Whether the mirror has a partition, and `condition` holds for each.
bool AllPartitions(model::Cluster& cluster, const std::string& mirror,
                   absl::FunctionRef<bool(model::Partition&, state::DesiredState)> condition) {
  bool any = false;
  for (const auto& [name, record] : cluster.catalog().topics()) {
    if (record.mirror != mirror) continue;
    const model::Topic* topic = cluster.FindTopic(name);
    if (topic == nullptr) return false;
    for (model::Partition* partition : topic->partitions) {
      if (partition->history.mirror != mirror || !condition(*partition, record.desired))
        return false;
      any = true;
    }
  }
  return any;
}

}  // namespace

absl::Status Mirror::Create(Properties config) const {
  config.try_emplace("bootstrap.servers", source_ + ":9092");
  config.try_emplace("fetch.backoff.ms", "100");
  return Run(*cluster_, {Action::kCreate, name_, {}, std::move(config)});
}

absl::Status Mirror::Alter(Properties config) const {
  return Run(*cluster_, {Action::kAlter, name_, {}, std::move(config)});
}

absl::Status Mirror::Start(const std::string& topics, std::optional<int64_t> from_ms) const {
  return Run(*cluster_, {Action::kStart, name_, topics, {}, from_ms});
}

absl::Status Mirror::Stop(const std::optional<std::string>& topics) const {
  return Run(*cluster_, {Action::kStop, name_, topics});
}

absl::Status Mirror::Pause(const std::optional<std::string>& topics) const {
  return Run(*cluster_, {Action::kPause, name_, topics});
}

absl::Status Mirror::Resume(const std::optional<std::string>& topics) const {
  return Run(*cluster_, {Action::kResume, name_, topics});
}

absl::Status Mirror::Recover(const std::optional<std::string>& topics) const {
  return Run(*cluster_, {Action::kRecover, name_, topics});
}

absl::Status Mirror::Delete() const { return Run(*cluster_, {Action::kDelete, name_}); }

bool Mirror::CaughtUp() const {
  return AllPartitions(
      *cluster_, name_, [](model::Partition& partition, state::DesiredState desired) {
        return desired == state::DesiredState::kMirroring && HasCaughtUp(partition);
      });
}

bool Mirror::Stopped() const {
  return AllPartitions(
      *cluster_, name_, [](model::Partition& partition, state::DesiredState desired) {
        const model::Replica* leader = partition.acting_leader();
        return desired == state::DesiredState::kStopped && leader != nullptr && leader->gate_open &&
               partition.history.record.state == state::PartitionState::kStopped;
      });
}

MirrorStatus Mirror::status() const {
  MirrorStatus merged{.name = name_};
  for (const model::Broker& broker : cluster_->brokers()) {
    if (!broker.running() || broker.process()->engine() == nullptr) continue;
    for (MirrorStatus& status : broker.process()->engine()->Status()) {
      if (status.name != name_) continue;
      std::ranges::move(status.partitions, std::back_inserter(merged.partitions));
      std::ranges::move(status.sync_steps, std::back_inserter(merged.sync_steps));
    }
  }
  return merged;
}

int64_t Mirror::count(Event event) const {
  return cluster_->mirror(name_).counts[static_cast<size_t>(event)];
}

int64_t Mirror::bytes_served() const { return cluster_->mirror(name_).bytes_served; }
int64_t Mirror::fetches_served() const { return cluster_->mirror(name_).fetches_served; }
void Mirror::Intercept(SourceHooks hooks) const {
  cluster_->mirror(name_).hooks = std::move(hooks);
}
int64_t Mirror::held_replies() const { return std::ssize(cluster_->mirror(name_).held_replies); }

void Mirror::ReleaseReplies() const {
  for (model::Task& release : std::exchange(cluster_->mirror(name_).held_replies, {})) {
    std::move(release)();
  }
}

}  // namespace kmirror::testkit
