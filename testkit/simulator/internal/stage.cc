#include "kmirror/testkit/simulator/internal/stage.h"

#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/checker/evidence.h"
#include "kmirror/testkit/simulator/internal/tiers.h"
#include "kmirror/wire/admin.h"

namespace kmirror::testkit::simulator {
namespace {

using Action = model::Command::Action;

enum class Shape : uint8_t { kFailback, kChain, kFanOut };

constexpr std::array kShapeNames = {"failback", "chain", "fan-out"};
constexpr std::array kKindNames = {"Kafka-like", "Raft-like", "append-only"};
constexpr std::array kVersionNames = {"2.1", "2.4", "4"};

// No run that makes progress comes near this.
constexpr int64_t kStepsMax = 1'000'000;

}  // namespace

Stage::Stage(model::Universe& universe, const SimulationOptions& simulation, Plot plot,
             bool records)
    : universe_(universe),
      plot_(plot),
      host_(simulation.capabilities.value_or(CapabilitiesOf(HostKind::kKafka))) {
  // A real host that replays the recording need not tier. Each plot gets every fourth turn.
  const bool by_seed = !simulation.kind && simulation.seed / 4 % 4 == 3;
  tiered_ = !records && (simulation.capabilities ? host_.tiers_logs : by_seed);
  const bool chaos = plot == Plot::kChaos;
  racks_ = simulation.seed / 16 % 4 == 1;
  leaves_out_ = chaos && simulation.seed / 16 % 4 == 2;
  Shape shape = random().Chance(chaos ? 0.5 : 0.85) ? Shape::kFailback : Shape::kChain;
  if (plot == Plot::kZeroLoss) shape = Shape::kFailback;
  if (chaos && shape == Shape::kChain) shape = static_cast<Shape>(random().Between(1, 2));
  const int count =
      shape == Shape::kFailback ? 2 : 3 + static_cast<int>(chaos && random().Chance(0.1));
  env().Trace("shape: ", kShapeNames[static_cast<size_t>(shape)]);
  for (int i = 0; i < count; ++i) {
    ClusterOptions options = RandomOptions(i == 0 && random().Chance(0.1));
    if (options.mirroring && (simulation.kind || simulation.capabilities)) {
      options.kind =
          simulation.kind.value_or(host_.keeps_epochs ? HostKind::kKafka : HostKind::kRaft);
      options.capabilities = simulation.capabilities;
    }
    if (tiered_) GiveTier(options);
    if (records && i == 1) options.brokers = options.min_in_sync = 1;
    const std::string name(1, static_cast<char>('a' + i));
    env().Trace("cluster ", name, ": ", options.brokers, " brokers, min ISR ", options.min_in_sync,
                ", ", kKindNames[static_cast<size_t>(options.kind)], ", answers like Kafka ",
                kVersionNames[static_cast<size_t>(options.version)],
                options.mirroring ? "" : ", without mirroring");
    universe_.AddCluster(name, options).DeliverAllNews();
  }
  if (records) universe_.recorder().Record(universe_.clusters()[1]);
  for (int cluster = 0; cluster < count; ++cluster) {
    const int first_source = shape == Shape::kChain ? cluster - 1 : 0;
    for (int source = 0; source < count; ++source) {
      if (source != cluster) AddEdge(source, cluster, cluster > 0 && source == first_source);
    }
  }
  long_links_ = chaos && random().Chance(0.1);
  if (long_links_) LengthenLinks();
  model::Cluster& origin = universe_.clusters().front();
  const bool two_partitions = long_links_ || (chaos && random().Chance(0.15));
  origin.EnsureTopic({.name = kTopic, .partition_count = two_partitions ? 2 : 1}).IgnoreError();
  origin.DeliverAllNews();
  if (tiered_) KeepTieringTopics(universe_);
}

void Stage::GiveTier(ClusterOptions& options) const {
  options.tier = RandomTier(random(), /*slow_reads=*/plot_ == Plot::kChaos);
  if (options.capabilities) return;
  options.capabilities = CapabilitiesOf(options.kind);
  options.capabilities->tiers_logs = random().Chance(0.8);
}

// What a running mirror has let go to the tier is never needed back, unless its source loses it.
void Stage::LookForTierRefusals() {
  for (const model::Cluster& cluster : universe_.clusters()) {
    for (const model::Partition* partition : cluster.partitions()) {
      if (failed() || !IsRefusedForTier(*partition)) continue;
      const std::string& error = partition->history.record.error;
      // With no batch in common the whole log goes, though only the source has deleted its part.
      const bool excused =
          partition->tier.uploaded_while_writable || MayHaveDiverged(*partition) ||
          SourceOf(*partition)->last_leader().log.start() >= partition->tier.uploaded_end;
      if (!excused && absl::StrContains(error, "must be truncated")) {
        universe_.checker().Report("P6", *partition, " has uploaded too much: ", error);
      }
      env().Count(model::Probe::kCutRefusedForTier);
      needs_operator_ = true;
    }
  }
}

// Partitions that fall behind on these move to fetchers of their own.
void Stage::LengthenLinks() {
  const LinkOptions shape{.round_trip = absl::Milliseconds(random().Between(20, 40)),
                          .connection_rate = random().Between(1000, 10'000)};
  env().Trace("long links: ", shape.round_trip, ", ", *shape.connection_rate, " bytes a second");
  for (const Edge& edge : edges_) {
    universe_.link(edge.cluster->name(), edge.source->name()).shape = shape;
  }
}

ClusterOptions Stage::RandomOptions(bool only_a_source) const {
  static constexpr std::array kBrokers = {1, 1, 2, 2, 2, 3};
  ClusterOptions options{.brokers = random().Among(kBrokers), .mirroring = !only_a_source};
  if (options.brokers > 1 && random().Chance(0.25)) options.min_in_sync = 2;
  if (!only_a_source && random().Chance(0.15)) {
    options.kind = random().Chance(0.6) ? HostKind::kRaft : HostKind::kAppendOnly;
  }
  if (random().Chance(only_a_source ? 0.7 : 0.15)) {
    options.version = random().Chance(0.5) ? SourceVersion::kKafka21 : SourceVersion::kKafka24;
  }
  if (plot_ == Plot::kZeroLoss) {
    // A broker that guards writes tells its leader epochs.
    if (!only_a_source) options.version = SourceVersion::kKafka4;
    options.authorizer = true;
  }
  if (plot_ != Plot::kChaos) {
    // Such a story has more partitions and lasts longer, so it must take fewer steps a second.
    options.engine.metadata_refresh_interval = absl::Milliseconds(random().Between(2000, 6000));
    options.coordinator_partitions = random().Chance(0.2) ? 2 : 1;
    return options;
  }
  options.engine.metadata_refresh_interval = absl::Milliseconds(random().Between(300, 3000));
  options.offsets_retention = absl::Milliseconds(random().Between(300, 8000));
  options.engine.fetchers_per_broker = random().Between(1, 2);
  if (random().Chance(0.1)) {
    options.engine.memory_budget_bytes = random().Between<size_t>(100, 1000);
    options.engine.partition_in_flight_bytes_max = options.engine.memory_budget_bytes / 2;
  }
  return options;
}

void Stage::AddEdge(int source, int cluster, bool first) {
  Edge edge{&universe_.clusters()[source], &universe_.clusters()[cluster]};
  if (!edge.cluster->options().mirroring) return;
  edge.mirror = absl::StrCat(edge.source->name(), "-to-", edge.cluster->name());
  if (first) first_edges_.push_back(edge);
  edges_.push_back(std::move(edge));
}

const Edge* Stage::EdgeInto(const model::Cluster& cluster) const {
  const auto topic = cluster.catalog().topics().find(kTopic);
  if (topic == cluster.catalog().topics().end()) return nullptr;
  return &*std::ranges::find(edges_, topic->second.mirror, &Edge::mirror);
}

const Edge* Stage::EdgeBetween(const model::Cluster& source, const model::Cluster& cluster) const {
  for (const Edge& edge : edges_) {
    if (edge.source == &source && edge.cluster == &cluster) return &edge;
  }
  return nullptr;
}

state::DesiredState Stage::Desired(const model::Cluster& cluster) {
  const auto topic = cluster.catalog().topics().find(kTopic);
  return topic == cluster.catalog().topics().end() ? state::DesiredState::kStopped
                                                   : topic->second.desired;
}

Properties Stage::RandomConfig() const {
  Properties config;
  config[kFollowsUncleanElections] = random().Chance(0.7) ? "true" : "false";
  config["fetch.backoff.ms"] = absl::StrCat(random().Between(50, 300));
  if (random().Chance(0.3)) config["mirror.alignment"] = "lme";
  if (random().Chance(0.05)) config["mirror.preserve.tail"] = "false";
  if (long_links_ || random().Chance(0.3)) {
    config["fetch.max.bytes"] = absl::StrCat(random().Between(40, 300));
  }
  if (random().Chance(0.05)) config["mirror.replication.throttled.rate"] = "2000";
  return config;
}

void Stage::Send(const Edge& edge, Action action, Properties config) {
  const model::Broker* broker = edge.cluster->AnyLiveBroker();
  if (broker == nullptr) return;
  model::Command command{action, edge.mirror, {}, std::move(config)};
  if (action == Action::kStart) command.topics = plot_ == Plot::kChaos ? kTopic : ".*";
  if (action == Action::kStart && leaves_out_) {
    const int64_t ago_ms = random().Between(0, 1000);
    command.from_ms = random().Chance(0.5) ? wire::StartMirrorTopicsRequest::kFromLatest
                                           : absl::ToUnixMillis(edge.source->now()) - ago_ms;
  }
  SendCommand(*broker->process(), command, [](const absl::Status&) {});
}

void Stage::Create(const Edge& edge, Properties config, model::Task then) {
  const model::Broker* broker = edge.cluster->AnyLiveBroker();
  if (broker == nullptr) return;
  config["bootstrap.servers"] = edge.source->name() + ":9092";
  if (racks_) {
    config["client.rack"] = absl::StrCat(random().Between(0, edge.source->options().brokers - 1));
  }
  SendCommand(*broker->process(), {Action::kCreate, edge.mirror, {}, std::move(config)},
              [then = std::move(then)](const absl::Status& status) mutable {
                if (status.ok()) std::move(then)();
              });
}

void Stage::Start(const Edge& edge, std::optional<Properties> settings) {
  if (edge.cluster->catalog().FindMirror(edge.mirror) != nullptr) return Send(edge, Action::kStart);
  Create(edge, settings ? *std::move(settings) : RandomConfig(),
         [this, &edge] { Send(edge, Action::kStart); });
}

void Stage::RunFor(model::Micros duration) {
  const model::Scheduler& scheduler = env().scheduler();
  const auto is_over = [&] {
    universe_.recorder().CatchUp();
    return failed() || scheduler.steps() > kStepsMax;
  };
  universe_.RunUntil(is_over, duration);
  if (tiered_ && plot_ != Plot::kChaos) LookForTierRefusals();
  if (!failed() && scheduler.steps() > kStepsMax) {
    universe_.checker().Report("progress", "the engines are busy without end");
  }
}

bool Stage::RunUntil(absl::FunctionRef<bool()> condition, model::Micros period,
                     model::Micros limit) {
  for (const model::Micros deadline = env().now() + limit; !failed(); RunFor(period)) {
    if (condition()) return true;
    if (env().now() >= deadline) break;
  }
  return false;
}

}  // namespace kmirror::testkit::simulator
