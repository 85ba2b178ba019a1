// The LogStore of one process: when each call takes effect, and when it is answered.
#include "kmirror/log_store.h"

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <utility>

#include "absl/hash/hash.h"
#include "kmirror/testkit/internal/cluster/cleanup/housekeeping.h"
#include "kmirror/testkit/internal/cluster/cleanup/tier.h"
#include "kmirror/testkit/internal/cluster/transactional_producer.h"
#include "kmirror/testkit/internal/host/call_faults.h"
#include "kmirror/testkit/internal/host/interfaces.h"
#include "kmirror/testkit/internal/host/log_changes.h"
#include "kmirror/testkit/internal/log/batches.h"

namespace kmirror::testkit::model {
namespace {

class MemoryLogStore final : public LogStore {
 public:
  MemoryLogStore(Process& process, LogRecorder& recorder)
      : process_(process),
        broker_(process.broker()),
        cluster_(process.cluster()),
        env_(process.env()),
        recorder_(recorder),
        changes_(process) {
    recorder_.OnStart(cluster_);
  }

  void Describe(Leadership leadership, Callback<LogDescription> done) override {
    Query<LogDescription>(std::move(leadership), std::move(done), [](Target target) {
      return LogDescription{
          .start = target.log.start(),
          .end = target.log.end(),
          .committed_end = target.log.committed_end(),
          .epochs = target.log.epochs(),
          .never_held_batch = target.partition.made_by_mirror && !target.partition.ever_held_batch,
          .tiered_storage = IsTiered(target.partition),
          .tier = DescribeTier(target.partition, target.replica)};
    });
  }

  void Read(ReadRequest request, Callback<absl::Cord> done) override {
    Query<absl::Cord>(
        request.leadership, std::move(done), [this, request](Target target) -> Result<absl::Cord> {
          const Offset from = std::max(request.offset, target.log.start());
          if (cluster_.tier_down && from < LocalStart(target.partition, target.log)) {
            return RetriableError("the tier is down");
          }
          recorder_.OnCall(target.partition, request);
          std::string bytes;
          for (const BatchPtr& batch : target.log.From(request.offset)) {
            if (!bytes.empty() && bytes.size() + batch->bytes.size() > request.max_bytes) break;
            bytes += batch->bytes;
          }
          const bool fragments = cluster_.options().kind == HostKind::kRaft;
          return ToCord(std::move(bytes), fragments ? &env_.random() : nullptr);
        });
  }

  void Append(AppendRequest request, Callback<AppendResult> done) override {
    Change<AppendResult>(Mutation::kAppend, std::move(request), std::move(done),
                         &LogChanges::Append);
  }

  void Cut(CutRequest request, Callback<void> done) override {
    Change<void>(Mutation::kCut, std::move(request), std::move(done), &LogChanges::Cut);
  }

  void Restart(RestartRequest request, Callback<void> done) override {
    Change<void>(Mutation::kRestart, std::move(request), std::move(done), &LogChanges::Restart);
  }

  void Trim(TrimRequest request, Callback<Offset> done) override {
    Change<Offset>(Mutation::kTrim, std::move(request), std::move(done), &LogChanges::Trim);
  }

  void AwaitReplicas(AwaitReplicasRequest request, Callback<std::vector<BrokerId>> done) override {
    const TopicPartition id = request.leadership.partition;
    Enqueue(id, 0, [this, request = std::move(request), done = std::move(done)]() mutable {
      const absl::StatusOr<Target> target = Find(request.leadership);
      const absl::Status status = target.ok() ? ReadFault(env_) : target.status();
      if (!status.ok()) return Finish<std::vector<BrokerId>>(std::move(done), status);
      recorder_.OnCall(target->partition, request);
      const absl::Duration timeout = std::min(request.timeout, absl::Hours(1'000'000));
      target->partition.Await(
          target->replica, request.replicas, absl::ToInt64Microseconds(timeout),
          [this, done = std::move(done)](Result<std::vector<BrokerId>> awaited) mutable {
            Reply(env_, process_.lane(), std::move(done), std::move(awaited));
          });
    });
  }

  void ListOpenTransactions(Leadership leadership,
                            Callback<std::vector<txn::OpenTransaction>> done) override {
    Query<std::vector<txn::OpenTransaction>>(
        std::move(leadership), std::move(done),
        [](Target target) { return target.log.producers().OpenTransactions(); });
  }

  void SetWritable(SetWritableRequest request, Callback<void> done) override {
    Change<void>(Mutation::kSetWritable, std::move(request), std::move(done),
                 &LogChanges::SetWritable);
  }

  void ResetProducers(Leadership leadership, Callback<void> done) override {
    Change<void>(Mutation::kResetProducers, ResetRequest{std::move(leadership)}, std::move(done),
                 &LogChanges::ResetProducers);
  }

  void AllowCompaction(AllowCompactionRequest request, Callback<void> done) override {
    Change<void>(Mutation::kAllowCompaction, std::move(request), std::move(done),
                 &LogChanges::AllowCompaction);
  }

  void HoldCleanup(Leadership leadership, Callback<CleanupExtent> done) override {
    Query<CleanupExtent>(std::move(leadership), std::move(done), [](Target target) {
      return model::HoldCleanup(target.partition, target.replica);
    });
  }

  void Preserve(PreserveRequest request, Callback<void> done) override {
    Change<void>(Mutation::kPreserve, std::move(request), std::move(done), &LogChanges::Preserve);
  }

  void AllowUploads(AllowUploadsRequest request, Callback<void> done) override {
    Change<void>(Mutation::kAllowUploads, std::move(request), std::move(done),
                 &LogChanges::AllowUploads);
  }

  void AwaitGuard(Leadership leadership, Callback<std::vector<ProducerId>> done) override {
    Query<std::vector<ProducerId>>(std::move(leadership), std::move(done), [](Target target) {
      const std::set<ProducerId> refused = std::exchange(target.replica.refused, {});
      return std::vector(refused.begin(), refused.end());
    });
  }

  void SetAckLimit(AckLimitRequest request, Callback<void> done) override {
    Query<void>(request.leadership, std::move(done), [request](Target target) {
      target.replica.acks = request;
      target.partition.WakeClients();
      return absl::OkStatus();
    });
  }

  void AbortTransactions(std::vector<ProducerId> producers, Callback<void> done) override {
    if (process_.lane()->ended) return;
    for (const auto& [id, producer] : cluster_.transactional_producers) {
      const Replica* coordinator = cluster_.coordinator_logs->StateLogOf(id).acting_leader();
      if (coordinator == nullptr || coordinator->broker != &broker_) continue;
      if (std::ranges::count(producers, producer->producer_id()) > 0) producer->Fence();
    }
    Finish<void>(std::move(done), absl::OkStatus());
  }

  void ListPreservedTails(Callback<std::vector<PreservedTail>> done) override {
    std::vector<PreservedTail> tails;
    tails.reserve(broker_.tails.size());
    for (const Broker::Tail& tail : broker_.tails) tails.push_back(tail.description);
    Finish<std::vector<PreservedTail>>(std::move(done), std::move(tails));
  }

  void ReadPreservedTail(ReadTailRequest request, Callback<absl::Cord> done) override {
    // A host that hands out fragments also stops inside batches.
    constexpr size_t kShortRead = 100;
    if (cluster_.options().kind == HostKind::kRaft) {
      request.max_bytes = std::min(request.max_bytes, kShortRead);
    }
    OnTail<absl::Cord>(request.partition, request.id, std::move(done), [request](auto tail) {
      return tail->bytes.Subcord(request.position, request.max_bytes);
    });
  }

  void PurgePreservedTail(TopicPartition partition, int64_t id, Callback<void> done) override {
    OnTail<void>(partition, id, std::move(done), [this](auto tail) {
      broker_.tails.erase(tail);
      return absl::OkStatus();
    });
  }

 private:
  // The calls on one partition that have not yet taken effect.
  struct Queue {
    int32_t length = 0;
    Micros last_due = 0;
  };

  void Enqueue(const TopicPartition& id, Micros duration, Task call) {
    if (process_.lane()->ended) return;
    Queue& queue = queues_[id];
    if (env_.faults().inline_calls && queue.length == 0 && duration == 0) return std::move(call)();
    ++queue.length;
    queue.last_due = std::max(queue.last_due, env_.now() + duration + env_.Latency() / 2);
    env_.scheduler().At(queue.last_due, process_.lane(),
                        [&queue, call = std::move(call)]() mutable {
                          --queue.length;
                          std::move(call)();
                        });
  }

  template <typename T>
  void Finish(Callback<T> done, Result<T> result) {
    if (process_.lane()->ended) return;
    if (!env_.random().Chance(env_.faults().late)) return std::move(done)(std::move(result));
    env_.scheduler().After(env_.random().Between(kMillisecond, kSecond), process_.lane(),
                           [done = std::move(done), result = std::move(result)]() mutable {
                             std::move(done)(std::move(result));
                           });
  }

  template <typename T, typename Answer>
  void Query(Leadership leadership, Callback<T> done, Answer answer) {
    const TopicPartition id = leadership.partition;
    Enqueue(id, 0,
            [this, leadership = std::move(leadership), done = std::move(done), answer]() mutable {
              const absl::StatusOr<Target> target = Find(leadership);
              const absl::Status status = target.ok() ? ReadFault(env_) : target.status();
              Finish<T>(std::move(done), status.ok() ? Result<T>(answer(*target)) : status);
            });
  }

  template <typename T, typename Request>
  void Change(Mutation mutation, Request request, Callback<T> done,
              Result<T> (LogChanges::*effect)(Target, const Request&)) {
    const bool slow =
        mutation == Mutation::kAppend && cluster_.options().kind == HostKind::kAppendOnly;
    const TopicPartition id = request.leadership.partition;
    Enqueue(
        id, slow ? kSlowAppend : 0,
        [this, mutation, request = std::move(request), done = std::move(done), effect]() mutable {
          Finish<T>(std::move(done),
                    Mutate<T>(broker_, process_.lane(), mutation, [&]() -> Result<T> {
                      const absl::StatusOr<Target> target = Find(request.leadership);
                      if (!target.ok()) return target.status();
                      Result<T> result = (changes_.*effect)(*target, request);
                      if (result.ok()) recorder_.OnCall(target->partition, request);
                      return result;
                    }));
        });
  }

  absl::StatusOr<Target> Find(const Leadership& leadership) {
    Partition* partition = cluster_.FindPartition(leadership.partition);
    Replica* replica = partition != nullptr ? partition->ReplicaOn(broker_.id()) : nullptr;
    if (replica == nullptr || partition->topic_id() != leadership.topic_id || !replica->leading() ||
        replica->known_epoch != leadership.epoch) {
      env_.Count(Probe::kCallFenced);
      return FencedError("this broker does not lead the partition in that epoch");
    }
    recorder_.CatchUp();
    return Target{*partition, *replica, replica->log};
  }

  // Runs `work` on the tail, after the calls that were made on its partition.
  template <typename T, typename Work>
  void OnTail(const TopicPartition& partition, int64_t id, Callback<T> done, Work work) {
    Enqueue(partition, 0, [this, partition, id, done = std::move(done), work]() mutable {
      const auto tail = std::ranges::find_if(broker_.tails, [&](const Broker::Tail& candidate) {
        return candidate.description.partition == partition && candidate.description.id == id;
      });
      const absl::Status status =
          tail != broker_.tails.end() ? ReadFault(env_) : absl::NotFoundError("no such tail");
      Finish<T>(std::move(done), status.ok() ? Result<T>(work(tail)) : Result<T>(status));
    });
  }

  Process& process_;
  Broker& broker_;
  Cluster& cluster_;
  Environment& env_;
  LogRecorder& recorder_;
  LogChanges changes_;
  std::unordered_map<TopicPartition, Queue, absl::Hash<TopicPartition>> queues_;
};

}  // namespace

std::unique_ptr<LogStore> MakeLogStore(Process& process, LogRecorder& recorder) {
  return std::make_unique<MemoryLogStore>(process, recorder);
}

}  // namespace kmirror::testkit::model
