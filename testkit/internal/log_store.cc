// The LogStore of one process.
#include "kmirror/log_store.h"

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/batches.h"
#include "kmirror/testkit/internal/host_calls.h"
#include "kmirror/testkit/internal/housekeeping.h"
#include "kmirror/testkit/internal/universe.h"

namespace kmirror::testkit::model {
namespace {

// Why such a host cannot store the batch after a log's `end`; null if it can.
const char* WhyUnsupported(const Capabilities& host, const wire::BatchHeader& batch, Offset end) {
  if (batch.legacy() && !host.legacy_batches) return "a batch in format v0 or v1";
  if (!batch.legacy() && !batch.leader_epoch.known() && !host.epochless_batches) {
    return "a batch without an epoch";
  }
  if ((batch.transactional() || batch.control()) && !host.transactional_batches) {
    return "a transactional or control batch";
  }
  const bool wrapper = batch.legacy() && batch.compression() != wire::Compression::kNone;
  if (batch.base_offset > end && !wrapper && !host.offset_gaps) return "a batch after a gap";
  return nullptr;
}

// A call that has passed its fence.
struct Target {
  Partition& partition;
  Replica& replica;
  Log& log;
};

class MemoryLogStore final : public LogStore {
 public:
  explicit MemoryLogStore(Process& process)
      : process_(process),
        broker_(process.broker()),
        cluster_(process.cluster()),
        env_(process.env()) {}

  void Describe(Leadership leadership, Callback<LogDescription> done) override {
    Query<LogDescription>(std::move(leadership), std::move(done), [this](Target target) {
      const Properties& config = cluster_.FindTopic(target.partition.id().topic)->config;
      const auto tiered = config.find("remote.storage.enable");
      return LogDescription{
          .start = target.log.start(),
          .end = target.log.end(),
          .committed_end = target.log.committed_end(),
          .epochs = target.log.epochs(),
          .never_held_batch = target.partition.made_by_mirror && !target.partition.ever_held_batch,
          .tiered_storage = tiered != config.end() && tiered->second == "true"};
    });
  }

  void Read(ReadRequest request, Callback<absl::Cord> done) override {
    Query<absl::Cord>(request.leadership, std::move(done), [this, request](Target target) {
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
                         &MemoryLogStore::DoAppend);
  }

  void Cut(CutRequest request, Callback<void> done) override {
    Change<void>(Mutation::kCut, std::move(request), std::move(done), &MemoryLogStore::DoCut);
  }

  void Restart(RestartRequest request, Callback<void> done) override {
    Change<void>(Mutation::kRestart, std::move(request), std::move(done),
                 &MemoryLogStore::DoRestart);
  }

  void Trim(TrimRequest request, Callback<Offset> done) override {
    Change<Offset>(Mutation::kTrim, std::move(request), std::move(done), &MemoryLogStore::DoTrim);
  }

  void AwaitReplicas(AwaitReplicasRequest request, Callback<std::vector<BrokerId>> done) override {
    const TopicPartition id = request.leadership.partition;
    Enqueue(id, 0, [this, request = std::move(request), done = std::move(done)]() mutable {
      const absl::StatusOr<Target> target = Find(request.leadership);
      const absl::Status status = target.ok() ? ReadFault(env_) : target.status();
      if (!status.ok()) return Finish<std::vector<BrokerId>>(std::move(done), status);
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
                 &MemoryLogStore::DoSetWritable);
  }

  void ResetProducers(Leadership leadership, Callback<void> done) override {
    Change<void>(Mutation::kResetProducers, ResetRequest{std::move(leadership)}, std::move(done),
                 &MemoryLogStore::DoResetProducers);
  }

  void AllowCompaction(AllowCompactionRequest request, Callback<void> done) override {
    Change<void>(Mutation::kAllowCompaction, std::move(request), std::move(done),
                 &MemoryLogStore::DoAllowCompaction);
  }

  void HoldCleanup(Leadership leadership, Callback<CleanupExtent> done) override {
    Query<CleanupExtent>(std::move(leadership), std::move(done), [](Target target) {
      return model::HoldCleanup(target.partition, target.replica);
    });
  }

  void Preserve(PreserveRequest request, Callback<void> done) override {
    Change<void>(Mutation::kPreserve, std::move(request), std::move(done),
                 &MemoryLogStore::DoPreserve);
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
  struct ResetRequest {
    Leadership leadership;
  };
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
              Result<T> (MemoryLogStore::*effect)(Target, const Request&)) {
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
                      return (this->*effect)(*target, request);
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
    return Target{*partition, *replica, replica->log};
  }

  absl::Status CheckEnd(Target target, Offset expected) {
    if (target.log.end() == expected) return absl::OkStatus();
    env_.Count(Probe::kCallConflicted);
    return ConflictError(
        absl::StrCat("the log ends at ", target.log.end().value(), ", not ", expected.value()));
  }

  // A deposed leader may still be in sync, so it must not drop anything.
  absl::Status CheckActing(Target target) {
    if (target.partition.IsActing(target.replica)) return absl::OkStatus();
    env_.Count(Probe::kCallFenced);
    return FencedError("another broker leads the partition");
  }

  absl::Status Refuse(Target target, absl::Status status) {
    cluster_.checker().OnForbiddenCall(target.partition, status);
    return status;
  }

  absl::Status CheckBatches(Target target, const std::vector<Batch>& batches) const {
    const Capabilities& host = cluster_.capabilities();
    Offset end = target.log.end();
    LeaderEpoch epoch = target.log.epochs().last_epoch();
    for (const Batch& batch : batches) {
      const wire::BatchHeader& header = batch.header;
      const auto error = [&](const char* what) { return absl::StrCat(Summarize(header), what); };
      const bool may_overlap = &batch == &batches.front() && target.log.start() == end;
      if (header.last_offset < end || (header.base_offset < end && !may_overlap)) {
        return absl::InvalidArgumentError(error(" overlaps the log"));
      }
      if (host.keeps_epochs && header.leader_epoch.known() && header.leader_epoch < epoch) {
        return absl::InvalidArgumentError(error(" has a lower epoch than the log's last"));
      }
      if (header.resets_producers() && &batch != &batches.back()) {
        return absl::InvalidArgumentError(error(" does not end its append"));
      }
      if (const char* what = WhyUnsupported(host, header, end)) {
        return UnsupportedError(absl::StrCat("this host cannot store ", what));
      }
      end = header.next_offset();
      epoch = std::max(epoch, header.leader_epoch);
    }
    return absl::OkStatus();
  }

  Result<AppendResult> DoAppend(Target target, const AppendRequest& request) {
    if (absl::Status status = CheckEnd(target, request.expected_end); !status.ok()) return status;
    absl::StatusOr<std::vector<Batch>> batches = SplitBatches(request.batches);
    if (!batches.ok()) return Refuse(target, batches.status());
    if (absl::Status status = CheckBatches(target, *batches); !status.ok()) {
      return Refuse(target, status);
    }
    if (batches->size() > 1 && request.batches.size() > cluster_.capabilities().append_bytes_max) {
      return Refuse(target, absl::InvalidArgumentError("an append is above append_bytes_max"));
    }
    for (Batch& batch : *batches) {
      env_.Trace(broker_, ' ', target.partition.id(), " appends ", batch);
      cluster_.checker().OnEngineAppend(target.partition, target.replica, batch);
      if (!cluster_.capabilities().keeps_epochs && !batch.header.legacy()) {
        StampEpoch(batch, target.replica.known_epoch);
      }
      target.partition.Append(target.replica, std::make_shared<const Batch>(std::move(batch)));
    }
    if (!target.partition.IsActing(target.replica)) env_.Count(Probe::kDeposedLeaderAppended);
    target.partition.Replicate(target.replica);
    return AppendResult{target.log.end(), target.log.committed_end()};
  }

  void KeepTail(Target target, const LogCopy& copy, Offset cut) {
    const int64_t id = broker_.next_tail_id++;
    broker_.tails.push_back({{.partition = target.partition.id(),
                              .id = id,
                              .topic_id = target.partition.topic_id(),
                              .offsets = {copy.start, copy.end},
                              .cut = cut,
                              .bytes = copy.bytes.size(),
                              .time = cluster_.now(),
                              .location = absl::StrCat("memory/", id)},
                             copy.bytes});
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

  absl::Status DoPreserve(Target target, const PreserveRequest& request) {
    if (!cluster_.capabilities().preserves_tails)
      return UnsupportedError("this host keeps no tails");
    if (request.offsets.empty() || request.offsets.end > target.log.end()) {
      return Refuse(target,
                    absl::InvalidArgumentError("what is to be set aside is not in the log"));
    }
    env_.Count(Probe::kSetAside);
    env_.Trace(broker_, ' ', target.partition.id(), " sets aside ", request.offsets.begin, " to ",
               request.offsets.end);
    target.partition.history.set_aside = request.offsets;
    KeepTail(target, target.partition.set_aside.emplace_back(target.log.Copy(request.offsets)),
             request.offsets.end);
    return absl::OkStatus();
  }

  absl::Status DoAllowCompaction(Target target, const AllowCompactionRequest& request) {
    if (!cluster_.capabilities().holds_cleanup || request.end > target.log.end()) {
      return Refuse(target, absl::InvalidArgumentError("compaction cannot be allowed up to there"));
    }
    model::AllowCompaction(target.partition, target.replica, request.end);
    return absl::OkStatus();
  }

  absl::Status DoCut(Target target, const CutRequest& request) {
    if (absl::Status status = CheckActing(target); !status.ok()) return status;
    if (absl::Status status = CheckEnd(target, request.expected_end); !status.ok()) return status;
    const Capabilities& host = cluster_.capabilities();
    if (!host.cuts_tails || (request.preserve_from && !host.preserves_tails)) {
      return Refuse(target, UnsupportedError("this host cannot cut or preserve a tail"));
    }
    // Retention may have raised the start since the engine looked.
    if (request.offset < target.log.start()) return ConflictError("the log starts above the cut");
    const std::span<const BatchPtr> tail = target.log.From(request.offset);
    const bool inside = !tail.empty() && tail.front()->header.base_offset < request.offset &&
                        request.offset > target.log.start();
    if (inside || request.offset > target.log.end() || request.preserve_from > request.offset) {
      return Refuse(target, absl::InvalidArgumentError("a cut is not at a batch boundary"));
    }
    env_.Trace(broker_, ' ', target.partition.id(), " CUTS at ", request.offset, ' ', target.log);
    cluster_.checker().OnCut(target.partition, target.replica, request);
    if (request.preserve_from && *request.preserve_from < target.log.end()) {
      env_.Count(Probe::kTailPreserved);
      const Offset from = std::max(*request.preserve_from, target.log.start());
      KeepTail(target, target.partition.preserved.emplace_back(target.log.Copy(from)),
               request.offset);
    }
    if (request.offset == target.log.start()) {
      target.log.Restart(request.offset);
    } else {
      target.log.Truncate(request.offset);
    }
    AfterRewrite(target, request.expected_end);
    return absl::OkStatus();
  }

  absl::Status DoRestart(Target target, const RestartRequest& request) {
    if (absl::Status status = CheckActing(target); !status.ok()) return status;
    if (absl::Status status = CheckEnd(target, request.expected_end); !status.ok()) return status;
    if (!request.offset.known() ||
        (request.offset < target.log.end() && target.log.start() < target.log.end())) {
      return Refuse(target, absl::InvalidArgumentError("a restart is below the log's end"));
    }
    env_.Trace(broker_, ' ', target.partition.id(), " RESTARTS at ", request.offset, ' ',
               target.log);
    cluster_.checker().OnRestart(target.partition, target.replica, request.offset);
    target.log.Restart(request.offset);
    target.partition.Trim(target.replica, request.offset);
    AfterRewrite(target, request.expected_end);
    return absl::OkStatus();
  }

  void AfterRewrite(Target target, Offset old_end) {
    cluster_.checker().OnLogRewritten(target.partition, target.replica, old_end);
    target.partition.OnLogRewritten(target.replica);
    process_.server().Poke();
    if (!cluster_.capabilities().keeps_epochs && target.log.end() < old_end) {
      target.partition.Elect(&target.replica);
      process_.DeliverAllNews();
    }
  }

  Result<Offset> DoTrim(Target target, const TrimRequest& request) {
    if (absl::Status status = CheckActing(target); !status.ok()) return status;
    env_.Trace(broker_, ' ', target.partition.id(), " trims to ", request.offset);
    cluster_.checker().OnTrim(target.partition, target.replica, request.offset);
    target.partition.Trim(target.replica, request.offset);
    target.partition.WakeFollowers();
    process_.server().Poke();
    return target.log.start();
  }

  absl::Status DoSetWritable(Target target, const SetWritableRequest& request) {
    if (std::exchange(target.replica.gate_open, request.writable) == request.writable) {
      return absl::OkStatus();
    }
    env_.Trace(broker_, ' ', target.partition.id(), request.writable ? " OPENS " : " closes ",
               target.log);
    if (request.writable) cluster_.checker().OnOpened(target.partition, target.replica);
    return absl::OkStatus();
  }

  absl::Status DoResetProducers(Target target, const ResetRequest& /*request*/) {
    if (cluster_.capabilities().pid_reset && cluster_.capabilities().transactional_batches) {
      return Refuse(target, UnsupportedError("this host applies MIRROR_PID_RESET instead"));
    }
    env_.Count(Probe::kProducersResetByHost);
    // A follower may hold a batch that the leader has compacted away.
    for (const Replica& replica : target.partition.replicas()) {
      for (const BatchPtr& batch : replica.log.batches()) {
        cluster_.next_producer_id =
            std::max(cluster_.next_producer_id, batch->header.producer_id.value() + 1);
      }
    }
    return absl::OkStatus();
  }

  Process& process_;
  Broker& broker_;
  Cluster& cluster_;
  Environment& env_;
  std::unordered_map<TopicPartition, Queue, absl::Hash<TopicPartition>> queues_;
};

}  // namespace

std::unique_ptr<LogStore> MakeLogStore(Process& process) {
  return std::make_unique<MemoryLogStore>(process);
}

}  // namespace kmirror::testkit::model
