#include "kmirror/adapters/disk/internal/log/disk_logs.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <future>
#include <iterator>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/files/files.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/adapters/disk/internal/log/client_calls.h"
#include "kmirror/adapters/disk/internal/log/held_acks.h"
#include "kmirror/adapters/disk/internal/log/preserved_tails.h"
#include "kmirror/adapters/disk/internal/log/sync_group.h"
#include "kmirror/adapters/disk/internal/worker.h"
#include "kmirror/wire/error_code.h"

namespace kmirror::disk {
namespace {

struct Partition {
  explicit Partition(Log opened) : log(std::move(opened)) {}

  Log log;
  // The leadership under which the write gate was opened.
  LeaderEpoch open_epoch;
  // A restart or a trim waits in the lane's group, and no later call may pass it.
  bool change_waits = false;
  HeldAcks held;
};

// A partition, as it is for the length of one call.
struct Led {
  Partition* partition = nullptr;
  TopicId topic_id;
  LeaderEpoch epoch;
  WritePolicy policy;

  Log& log() const { return partition->log; }
  bool writable() const { return !policy.in_catalog || partition->open_epoch == epoch; }
};

size_t LaneOf(const std::string& topic, int32_t partition, size_t lane_count) {
  return (std::hash<std::string>()(topic) + static_cast<uint32_t>(partition)) % lane_count;
}

absl::Status CheckEnd(const Log& log, Offset expected_end) {
  if (log.end() == expected_end) return absl::OkStatus();
  return ConflictError(
      absl::StrCat("the log ends at ", log.end().value(), ", not at ", expected_end.value()));
}

Result<ProduceResult> ProduceUnlessRefused(const Led& led, ProduceRequest& request) {
  if (!led.writable()) {
    return KafkaError(ErrorCode::kReadOnlyTopic,
                      "the topic is a mirror, and is read-only until it is stopped");
  }
  TRY(led.partition->held.Admit(led.policy.guard, led.epoch));
  return ProduceTo(led.log(), led.epoch, std::move(request.batch), request.append_time_ms);
}

// One thread and its partitions. But for worker(), the methods are for that thread alone.
class Lane {
 public:
  Lane(Environment& environment, size_t number) : environment_(environment), number_(number) {}

  Worker& worker() { return worker_; }

  void Update(std::shared_ptr<const Topic> topic, WritePolicy policy, LastClose last_close) {
    TopicState& state = topics_[topic->name];
    const int32_t old_count = state.topic == nullptr ? 0 : state.topic->partition_count();
    for (int32_t i = old_count; i < topic->partition_count(); ++i) {
      if (LaneOf(topic->name, i, environment_.options().log_threads) != number_) continue;
      const TopicPartition name = {topic->name, i};
      auto partition = std::make_unique<Partition>(Log(environment_, name, topic->id));
      if (const absl::Status loaded = partition->log.Load(last_close); !loaded.ok()) {
        environment_.Warn(absl::StrCat(name.ToString(), " is offline: ", loaded.message()));
      }
      state.partitions.emplace(i, std::move(partition));
    }
    state.topic = std::move(topic);
    if (std::exchange(state.policy, policy).guard == policy.guard) return;
    for (const auto& [index, partition] : state.partitions) {
      if (policy.guard.fails_acks) partition->open_epoch = kNoEpoch;
      partition->held.Review(policy.guard, state.topic->leader_epochs[index]);
    }
  }

  void Forget(const std::string& topic) {
    RunGroup();
    topics_.erase(topic);
  }

  absl::StatusOr<Led> Find(const Leadership& leadership) {
    const Led led = Find(leadership.partition);
    if (led.partition == nullptr || led.topic_id != leadership.topic_id ||
        led.epoch != leadership.epoch) {
      return FencedError(absl::StrCat(leadership.partition.ToString(), " is not led here in epoch ",
                                      leadership.epoch.value()));
    }
    TRY(led.log().Load());
    return led;
  }

  absl::StatusOr<Led> Find(const ClientTarget& target) {
    const Led led = Find(target.partition);
    if (led.partition == nullptr) return KafkaError(ErrorCode::kUnknownTopicOrPartition);
    if (target.topic_id.known() && target.topic_id != led.topic_id) {
      return KafkaError(ErrorCode::kUnknownTopicId);
    }
    if (target.current_epoch.known() && target.current_epoch != led.epoch) {
      return KafkaError(target.current_epoch < led.epoch ? ErrorCode::kFencedLeaderEpoch
                                                         : ErrorCode::kUnknownLeaderEpoch);
    }
    TRY(ForClient(led.log().Load()));
    return led;
  }

  // The calls that are queued behind this one run first, and their steps share its syncs.
  void JoinGroup(Log& log, Log::Steps steps, Callback<void> done) {
    if (group_.empty()) worker_.Post([this] { RunGroup(); });
    group_.Add(log, std::move(steps), std::move(done));
  }

  struct Checkpoints {
    absl::Status status;
    Paths unsynced;
    std::vector<std::string> offline;
  };

  // Once the worker has stopped.
  Checkpoints Checkpoint() {
    Checkpoints made;
    for (const auto& [name, state] : topics_) {
      for (const auto& [i, partition] : state.partitions) {
        partition->held.FailAll();
        if (partition->log.ever_loaded()) {
          made.status.Update(partition->log.Checkpoint(made.unsynced));
        } else {
          made.offline.push_back(TopicPartition{name, i}.ToString());
        }
      }
    }
    return made;
  }

 private:
  struct TopicState {
    std::shared_ptr<const Topic> topic;
    WritePolicy policy;
    absl::flat_hash_map<int32_t, std::unique_ptr<Partition>> partitions;
  };

  Led Find(const TopicPartition& name) {
    const auto topic = topics_.find(name.topic);
    if (topic == topics_.end()) return {};
    const TopicState& state = topic->second;
    const auto partition = state.partitions.find(name.partition);
    if (partition == state.partitions.end()) return {};
    if (partition->second->change_waits) RunGroup();
    return {partition->second.get(), state.topic->id, state.topic->leader_epochs[name.partition],
            state.policy};
  }

  void RunGroup() { group_.Run(environment_.files()); }

  Environment& environment_;
  const size_t number_;
  absl::flat_hash_map<std::string, TopicState> topics_;
  SyncGroup group_;
  // Last, so that it stops first.
  Worker worker_;
};

const TopicPartition& NameOf(const Leadership& target) { return target.partition; }
const TopicPartition& NameOf(const ClientTarget& target) { return target.partition; }

class LanedLogs final : public DiskLogs {
 public:
  explicit LanedLogs(Environment& environment) : environment_(environment) {
    for (int i = 0; i < environment.options().log_threads; ++i) {
      lanes_.push_back(std::make_unique<Lane>(environment, i));
    }
  }

  void Describe(Leadership leadership, Callback<LogDescription> done) override {
    Call<LogDescription>(std::move(leadership), std::move(done), [](const Led& led) {
      const Log& log = led.log();
      return LogDescription{log.start(), log.end(), log.end(), log.epochs(),
                            log.never_held_batch()};
    });
  }

  void Read(ReadRequest request, Callback<absl::Cord> done) override {
    Call<absl::Cord>(std::move(request.leadership), std::move(done),
                     [offset = request.offset,
                      max_bytes = request.max_bytes](const Led& led) -> Result<absl::Cord> {
                       TRY_ASSIGN(Batches batches, led.log().Read(offset, {max_bytes}));
                       return std::move(batches.bytes);
                     });
  }

  void Append(AppendRequest request, Callback<AppendResult> done) override {
    Call<AppendResult>(std::move(request.leadership), std::move(done),
                       [expected_end = request.expected_end, batches = std::move(request.batches)](
                           const Led& led) mutable -> Result<AppendResult> {
                         TRY(CheckEnd(led.log(), expected_end));
                         // The buffer is free again by the time that the caller is told.
                         TRY(led.log().Append(std::exchange(batches, {})));
                         return AppendResult{led.log().end(), led.log().end()};
                       });
  }

  void Cut(CutRequest request, Callback<void> done) override {
    Call<void>(request.leadership, std::move(done), [request](const Led& led) {
      TRY(CheckEnd(led.log(), request.expected_end));
      return led.log().Cut(request.offset, request.preserve_from, request.kept_transactions);
    });
  }

  void Restart(RestartRequest request, Callback<void> done) override {
    MoveStart(
        request.leadership,
        [done = std::move(done)](const Result<Offset>& start) mutable {
          std::move(done)(start.status());
        },
        [request](Log& log) -> absl::StatusOr<Log::Steps> {
          TRY(CheckEnd(log, request.expected_end));
          return log.StepsToRestart(request.offset);
        });
  }

  void Trim(TrimRequest request, Callback<Offset> done) override {
    MoveStart(std::move(request.leadership), std::move(done),
              [offset = request.offset](Log& log) { return log.StepsToTrim(offset); });
  }

  void AwaitReplicas(AwaitReplicasRequest request, Callback<std::vector<BrokerId>> done) override {
    using Awaited = std::vector<BrokerId>;
    Enter<Awaited>(std::move(request.leadership), std::move(done),
                   [](Lane& lane, const Led& led, Callback<Awaited> answer) {
                     lane.JoinGroup(led.log(), led.log().StepsToSync(),
                                    [answer = std::move(answer)](absl::Status synced) mutable {
                                      if (!synced.ok()) return std::move(answer)(std::move(synced));
                                      std::move(answer)(Awaited());
                                    });
                   });
  }

  void ListOpenTransactions(Leadership leadership,
                            Callback<std::vector<txn::OpenTransaction>> done) override {
    Call<std::vector<txn::OpenTransaction>>(
        std::move(leadership), std::move(done),
        [](const Led& led) { return led.log().producers().OpenTransactions(); });
  }

  void SetWritable(SetWritableRequest request, Callback<void> done) override {
    Call<void>(std::move(request.leadership), std::move(done),
               [writable = request.writable](const Led& led) {
                 led.partition->open_epoch = writable ? led.epoch : kNoEpoch;
                 return absl::OkStatus();
               });
  }

  void AllowCompaction(AllowCompactionRequest request, Callback<void> done) override {
    Call<void>(std::move(request.leadership), std::move(done),
               [](const Led&) { return absl::OkStatus(); });
  }

  void HoldCleanup(Leadership leadership, Callback<CleanupExtent> done) override {
    Call<CleanupExtent>(std::move(leadership), std::move(done),
                        [](const Led& led) { return CleanupExtent{.start = led.log().start()}; });
  }

  void Preserve(PreserveRequest request, Callback<void> done) override {
    Call<void>(std::move(request.leadership), std::move(done),
               [offsets = request.offsets](const Led& led) { return led.log().Preserve(offsets); });
  }

  // The lane takes a change of the guard before any later call.
  void AwaitGuard(Leadership leadership, Callback<std::vector<ProducerId>> done) override {
    Call<std::vector<ProducerId>>(std::move(leadership), std::move(done),
                                  [](const Led&) { return std::vector<ProducerId>(); });
  }

  void SetAckLimit(AckLimitRequest request, Callback<void> done) override {
    Call<void>(request.leadership, std::move(done), [request](const Led& led) {
      led.partition->held.SetLimit(request);
      led.partition->held.Review(led.policy.guard, led.epoch);
      return absl::OkStatus();
    });
  }

  void Produce(ProduceRequest request, Callback<ProduceResult> done) override {
    ClientTarget target = request.target;
    auto produce = [this, request = std::move(request)](Lane&, const Led& led,
                                                        Callback<ProduceResult> answer) mutable {
      const OffsetRange before = led.log().offsets();
      const Result<ProduceResult> written = ProduceUnlessRefused(led, request);
      AnnounceChange(led.log(), before);
      if (!written.ok() || !led.policy.guard.holds_acks || !request.acknowledged)
        return std::move(answer)(written);
      led.partition->held.Add(*written, std::move(answer));
      // A retry may have been confirmed already.
      if (led.log().offsets() == before) led.partition->held.Review(led.policy.guard, led.epoch);
    };
    Enter<ProduceResult>(std::move(target), std::move(done), std::move(produce));
  }

  void Consume(ConsumeRequest request, Callback<ConsumeResult> done) override {
    Call<ConsumeResult>(request.target, std::move(done), [request](const Led& led) {
      return ConsumeFrom(led.log(), led.epoch, request);
    });
  }

  void FindOffset(FindOffsetRequest request, Callback<FoundOffset> done) override {
    Call<FoundOffset>(request.target, std::move(done), [request](const Led& led) {
      return FindOffsetIn(led.log(), led.epoch, request);
    });
  }

  void FindEpochEnd(ClientTarget target, LeaderEpoch epoch, Callback<EpochEnd> done) override {
    Call<EpochEnd>(std::move(target), std::move(done),
                   [epoch](const Led& led) { return FindEpochEndIn(led.log(), led.epoch, epoch); });
  }

  void ListPreservedTails(Callback<std::vector<PreservedTail>> done) override {
    ListTailsFrom(0, {}, std::move(done));
  }

  void ReadPreservedTail(ReadTailRequest request, Callback<absl::Cord> done) override {
    CallTails<absl::Cord>(request.partition, std::move(done), [request](PreservedTails tails) {
      return tails.Read(request.id, request.position, request.max_bytes);
    });
  }

  void PurgePreservedTail(TopicPartition partition, int64_t id, Callback<void> done) override {
    CallTails<void>(partition, std::move(done),
                    [id](PreservedTails tails) { return tails.Purge(id); });
  }

  void Update(std::shared_ptr<const Topic> topic, WritePolicy policy,
              LastClose last_close) override {
    for (const std::unique_ptr<Lane>& lane : lanes_) {
      lane->worker().Post(
          [&lane = *lane, topic, policy, last_close] { lane.Update(topic, policy, last_close); });
    }
  }

  void Drain() override {
    for (const std::unique_ptr<Lane>& lane : lanes_) {
      lane->worker().Await([] { return absl::OkStatus(); }).IgnoreError();
    }
  }

  void Forget(const std::string& topic) override {
    for (const std::unique_ptr<Lane>& lane : lanes_) {
      lane->worker().Post([&lane = *lane, topic] { lane.Forget(topic); });
    }
    Drain();
  }

  absl::StatusOr<std::vector<std::string>> Close() override {
    for (const std::unique_ptr<Lane>& lane : lanes_) lane->worker().Stop();
    std::vector<std::future<Lane::Checkpoints>> lanes;
    lanes.reserve(lanes_.size());
    for (const std::unique_ptr<Lane>& lane : lanes_) {
      lanes.push_back(std::async(std::launch::async, &Lane::Checkpoint, lane.get()));
    }
    absl::Status status;
    Paths unsynced;
    std::vector<std::string> offline;
    for (std::future<Lane::Checkpoints>& lane : lanes) {
      Lane::Checkpoints made = lane.get();
      status.Update(made.status);
      std::ranges::move(made.unsynced, std::back_inserter(unsynced));
      std::ranges::move(made.offline, std::back_inserter(offline));
    }
    status.Update(SyncAll(environment_.files(), unsynced));
    TRY(status);
    return offline;
  }

 private:
  Lane& LaneFor(const TopicPartition& name) {
    return *lanes_[LaneOf(name.topic, name.partition, lanes_.size())];
  }

  // Hands `done` to `work` on the partition's thread, if `target` passes its fences.
  template <typename T, typename Target, typename Work>
  void Enter(Target target, Callback<T> done, Work work) {
    Lane& lane = LaneFor(NameOf(target));
    lane.worker().Submit([&lane, target = std::move(target), done = std::move(done),
                          work = std::move(work)](bool running) mutable {
      const absl::StatusOr<Led> led = running ? lane.Find(target) : ClosedError();
      if (!led.ok()) return std::move(done)(led.status());
      work(lane, *led, std::move(done));
    });
  }

  // The same, for work that returns its result.
  template <typename T, typename Target, typename Work>
  void Call(Target target, Callback<T> done, Work work) {
    Enter<T>(std::move(target), std::move(done),
             [this, work = std::move(work)](Lane&, const Led& led, Callback<T> answer) mutable {
               const OffsetRange before = led.log().offsets();
               Result<T> result = work(led);
               AnnounceChange(led.log(), before);
               std::move(answer)(std::move(result));
             });
  }

  // Takes the steps that `plan` gives in the lane's next group, and completes with the log's start.
  template <typename Plan>
  void MoveStart(Leadership leadership, Callback<Offset> done, Plan plan) {
    auto join = [this, plan = std::move(plan)](Lane& lane, const Led& led,
                                               Callback<Offset> answer) {
      absl::StatusOr<Log::Steps> steps = plan(led.log());
      if (!steps.ok()) return std::move(answer)(steps.status());
      led.partition->change_waits = true;
      lane.JoinGroup(led.log(), *std::move(steps),
                     [this, led, before = led.log().offsets(),
                      answer = std::move(answer)](absl::Status status) mutable {
                       led.partition->change_waits = false;
                       AnnounceChange(led.log(), before);
                       if (!status.ok()) return std::move(answer)(std::move(status));
                       std::move(answer)(led.log().start());
                     });
    };
    Enter<Offset>(std::move(leadership), std::move(done), std::move(join));
  }

  void AnnounceChange(const Log& log, OffsetRange before) {
    if (log.offsets() != before) environment_.listener().OnLogChange(log.partition());
  }

  // Each lane in turn adds those of its own partitions.
  void ListTailsFrom(size_t lane, std::vector<PreservedTail> tails,
                     Callback<std::vector<PreservedTail>> done) {
    using Tails = std::vector<PreservedTail>;
    if (lane == lanes_.size()) return std::move(done)(std::move(tails));
    lanes_[lane]->worker().Call<Tails>(
        [this, lane, done = std::move(done)](Result<Tails> so_far) mutable {
          if (!so_far.ok()) return std::move(done)(std::move(so_far));
          ListTailsFrom(lane + 1, *std::move(so_far), std::move(done));
        },
        [this, lane, tails = std::move(tails)]() mutable -> Result<Tails> {
          TRY_ASSIGN(const auto partitions, PreservedTails::ListPartitions(environment_));
          for (const TopicPartition& partition : partitions) {
            if (&LaneFor(partition) != lanes_[lane].get()) continue;
            TRY(PreservedTails(environment_, partition).List(tails));
          }
          return std::move(tails);
        });
  }

  template <typename T, typename Work>
  void CallTails(const TopicPartition& partition, Callback<T> done, Work work) {
    if (!IsLegalName(partition.topic)) return std::move(done)(KafkaError(ErrorCode::kInvalidTopic));
    LaneFor(partition).worker().Call<T>(std::move(done), [this, partition, work] {
      return work(PreservedTails(environment_, partition));
    });
  }

  Environment& environment_;
  std::vector<std::unique_ptr<Lane>> lanes_;
};

}  // namespace

std::unique_ptr<DiskLogs> DiskLogs::Create(Environment& environment) {
  return std::make_unique<LanedLogs>(environment);
}

}  // namespace kmirror::disk
