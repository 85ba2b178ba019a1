// The MetadataLog of one process.
#include "kmirror/metadata_log.h"

#include <array>
#include <memory>
#include <utility>

#include "kmirror/testkit/internal/cluster/network.h"
#include "kmirror/testkit/internal/host/call_faults.h"
#include "kmirror/testkit/internal/host/gather.h"
#include "kmirror/testkit/internal/host/interfaces.h"

namespace kmirror::testkit::model {
namespace {

// The requests that go to one shard's leader, and their places in the call.
template <typename Request>
struct Route {
  std::vector<Request> requests;
  std::vector<size_t> slots;
};

state::PartitionKey KeyOf(const state::PartitionKey& key) { return key; }
state::PartitionKey KeyOf(const PartitionWrite& write) { return write.key; }

// Sends each request to its shard's coordinator, by `method`. Requests land whatever becomes of
// their sender, even after it has given up on them.
template <typename T, typename Request>
void CallCoordinators(Cluster& cluster, Lane* caller, std::vector<Request> requests,
                      void (Coordinator::*method)(std::vector<Request>, BatchCallback<T>),
                      const absl::Status& no_answer, BatchCallback<T> done) {
  Environment& env = cluster.env();
  const auto gather = Gather<T>::Begin(env, caller, requests.size(), no_answer, std::move(done));
  std::array<Route<Request>, kShardCount> routes;
  for (size_t slot = 0; slot < requests.size(); ++slot) {
    Route<Request>& route = routes[state::ShardOf(KeyOf(requests[slot]), kShardCount)];
    route.requests.push_back(std::move(requests[slot]));
    route.slots.push_back(slot);
  }
  for (int32_t index = 0; index < kShardCount; ++index) {
    Route<Request>& route = routes[index];
    if (route.slots.empty()) continue;
    BatchCallback<T> answer =
        [&env, gather, slots = std::move(route.slots)](Result<std::vector<Result<T>>> results) {
          if (std::is_void_v<T> && gather->finished()) env.Count(Probe::kWriteLandedLate);
          for (size_t i = 0; i < slots.size(); ++i) {
            gather->Set(slots[i], results.ok() ? std::move((*results)[i]) : results.status());
          }
        };
    const Broker* leader = cluster.shard(index).leader;
    if (leader == nullptr) {
      std::move(answer)(KafkaError(ErrorCode::kCoordinatorNotAvailable));
      continue;
    }
    env.scheduler().After(
        env.Latency(), leader->process()->lane(),
        [&coordinator = leader->process()->coordinator(), method,
         requests = std::move(route.requests), answer = std::move(answer)]() mutable {
          (coordinator.*method)(std::move(requests), std::move(answer));
        });
  }
}

void SendWrites(Cluster& cluster, Lane* caller, std::vector<PartitionWrite> writes,
                BatchCallback<void> done) {
  CallCoordinators<void>(cluster, caller, std::move(writes), &Coordinator::StoreRecords,
                         OutcomeUnknownError("the coordinator did not answer"),
                         [&env = cluster.env(), done = std::move(done)](
                             Result<std::vector<absl::Status>> results) mutable {
                           for (const absl::Status& status : *results) {
                             if (IsFenced(status)) env.Count(Probe::kRecordFencedByLeaderEpoch);
                             if (IsConflict(status)) env.Count(Probe::kRecordFencedByStateEpoch);
                           }
                           std::move(done)(std::move(results));
                         });
}

absl::Status RaiseLeaderEpoch(Broker& broker, const EpochBump& bump) {
  Cluster& cluster = broker.cluster();
  Partition* partition = cluster.FindPartition(bump.leadership.partition);
  if (partition == nullptr || partition->leadership() != bump.leadership ||
      partition->leader() == nullptr || partition->leader()->broker != &broker) {
    return FencedError("this broker does not lead the partition in that epoch");
  }
  if (!cluster.capabilities().keeps_epochs) {
    const absl::Status status = UnsupportedError("the destination cannot raise its epoch");
    cluster.watcher().OnForbiddenCall(*partition, status);
    return status;
  }
  partition->RaiseEpoch(bump.at_least);
  return absl::OkStatus();
}

class MemoryMetadataLog final : public MetadataLog {
 public:
  explicit MemoryMetadataLog(Process& process)
      : process_(process),
        broker_(process.broker()),
        cluster_(process.cluster()),
        env_(process.env()),
        lane_(process.lane()) {}

  void ChangeCatalog(state::CatalogChange change, Callback<void> done) override {
    // The answer follows the change through the news, so the caller's engine has the change first.
    Callback<void> after_news = [&process = process_,
                                 done = std::move(done)](absl::Status status) mutable {
      process.Tell([done = std::move(done), status]() mutable { std::move(done)(status); });
    };
    CallController<void>(Mutation::kChangeCatalog, std::move(after_news),
                         [&cluster = cluster_, change = std::move(change)] {
                           return cluster.ChangeCatalog(change);
                         });
  }

  void LoadRecords(std::vector<state::PartitionKey> keys,
                   BatchCallback<state::PartitionRecord> done) override {
    if (lane_->ended) return;
    CallCoordinators<state::PartitionRecord>(
        cluster_, lane_, std::move(keys), &Coordinator::LoadRecords,
        RetriableError("the coordinator did not answer"), std::move(done));
  }

  void StoreRecords(std::vector<PartitionWrite> writes, BatchCallback<void> done) override {
    if (lane_->ended) return;
    if (env_.random().Chance(env_.faults().repeated)) {
      env_.scheduler().After(RepeatDelay(), nullptr, [&cluster = cluster_, writes] {
        SendWrites(cluster, nullptr, writes, [](const auto& /*results*/) {});
      });
    }
    using Results = Result<std::vector<absl::Status>>;
    const Fate fate = BeforeMutation(broker_, lane_, Mutation::kStoreRecords);
    if (!fate.error.ok()) {
      Reply<Results>(env_, lane_, std::exchange(done, nullptr), fate.error);
    }
    if (!fate.happens) return;
    SendWrites(cluster_, lane_, std::move(writes),
               [&broker = broker_, lane = lane_, done = std::move(done)](Results results) mutable {
                 AfterMutation(broker, lane);
                 if (done != nullptr && !lane->ended) std::move(done)(std::move(results));
               });
  }

  void RaiseLeaderEpochs(std::vector<EpochBump> bumps, BatchCallback<void> done) override {
    CallController<std::vector<absl::Status>>(Mutation::kRaiseLeaderEpochs, std::move(done),
                                              [&broker = broker_, bumps = std::move(bumps)] {
                                                std::vector<absl::Status> results;
                                                for (const EpochBump& bump : bumps)
                                                  results.push_back(RaiseLeaderEpoch(broker, bump));
                                                return results;
                                              });
  }

  void DescribeTopics(std::vector<std::string> names,
                      BatchCallback<std::optional<LocalTopic>> done) override {
    using Topics = std::vector<Result<std::optional<LocalTopic>>>;
    if (lane_->ended) return;
    if (absl::Status status = ReadFault(env_); !status.ok()) {
      return Reply<Result<Topics>>(env_, lane_, std::move(done), status);
    }
    Topics topics;
    for (std::string& name : names) {
      std::optional<LocalTopic> local;
      if (const Topic* topic = cluster_.FindTopic(name)) {
        local = {std::move(name), topic->id, static_cast<int32_t>(topic->partitions.size()),
                 cluster_.replicas()};
      }
      topics.emplace_back(std::move(local));
    }
    Reply<Result<Topics>>(env_, lane_, std::move(done), std::move(topics));
  }

  void EnsureTopics(std::vector<LocalTopic> topics, BatchCallback<void> done) override {
    CallController<std::vector<absl::Status>>(
        Mutation::kEnsureTopics, std::move(done),
        [&cluster = cluster_, topics = std::move(topics)] {
          std::vector<absl::Status> results;
          for (const LocalTopic& topic : topics) {
            const bool refused = topic.id.known() && !cluster.capabilities().adopts_topic_ids;
            results.push_back(refused ? UnsupportedError("this host picks its own topic ids")
                                      : cluster.EnsureTopic(topic));
          }
          return results;
        });
  }

 private:
  Micros RepeatDelay() { return env_.random().Between(kMillisecond, 2 * kSecond); }

  // `effect` must not use this object, which may be gone when the request arrives.
  template <typename T, typename Effect>
  void CallController(Mutation mutation, Callback<T> done, Effect effect) {
    if (lane_->ended) return;
    if (env_.random().Chance(env_.faults().repeated)) {
      env_.scheduler().After(RepeatDelay(), nullptr, [effect] { (void)effect(); });
    }
    env_.Send([&broker = broker_, lane = lane_, mutation, done = std::move(done),
               effect = std::move(effect)]() mutable {
      Result<T> result = Mutate<T>(broker, lane, mutation, effect);
      Reply(broker.cluster().env(), lane, std::move(done), std::move(result));
    });
  }

  Process& process_;
  Broker& broker_;
  Cluster& cluster_;
  Environment& env_;
  Lane* lane_;
};

}  // namespace

std::unique_ptr<MetadataLog> MakeMetadataLog(Process& process) {
  return std::make_unique<MemoryMetadataLog>(process);
}

}  // namespace kmirror::testkit::model
