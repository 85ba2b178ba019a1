#include "kmirror/adapters/disk/internal/disk_logs.h"

#include <cstdint>
#include <functional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/client_calls.h"
#include "kmirror/adapters/disk/internal/files.h"
#include "kmirror/adapters/disk/internal/preserved_tails.h"
#include "kmirror/adapters/disk/internal/try.h"
#include "kmirror/adapters/disk/internal/worker.h"
#include "kmirror/wire/error_code.h"

namespace kmirror::disk {
namespace {

struct Partition {
  Log log;
  // The leadership under which the write gate was opened.
  LeaderEpoch open_epoch;
};

// A partition, as it is for the length of one call.
struct Led {
  Partition* partition = nullptr;
  TopicId topic_id;
  LeaderEpoch epoch;
  bool in_catalog = false;

  Log& log() const { return partition->log; }
  bool writable() const { return !in_catalog || partition->open_epoch == epoch; }
};

size_t LaneOf(const std::string& topic, int32_t partition, size_t lane_count) {
  return (std::hash<std::string>()(topic) + static_cast<uint32_t>(partition)) % lane_count;
}

absl::Status CheckEnd(const Log& log, Offset expected_end) {
  if (log.end() == expected_end) return absl::OkStatus();
  return ConflictError(
      absl::StrCat("the log ends at ", log.end().value(), ", not at ", expected_end.value()));
}

// One thread and its partitions. But for worker(), the methods are for that thread alone.
class Lane {
 public:
  Lane(Environment& environment, size_t number) : environment_(environment), number_(number) {}

  Worker& worker() { return worker_; }

  void Update(std::shared_ptr<const Topic> topic, bool in_catalog, LastClose last_close) {
    TopicState& state = topics_[topic->name];
    const int32_t old_count = state.topic == nullptr ? 0 : state.topic->partition_count();
    for (int32_t i = old_count; i < topic->partition_count(); ++i) {
      if (LaneOf(topic->name, i, environment_.options().log_threads) != number_) continue;
      const TopicPartition name = {topic->name, i};
      auto partition = std::make_unique<Partition>(Partition{Log(environment_, name, topic->id)});
      if (const absl::Status loaded = partition->log.Load(last_close); !loaded.ok()) {
        environment_.Warn(absl::StrCat(name.ToString(), " is offline: ", loaded.message()));
      }
      state.partitions.emplace(i, std::move(partition));
    }
    state.topic = std::move(topic);
    state.in_catalog = in_catalog;
  }

  void Forget(const std::string& topic) { topics_.erase(topic); }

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

  // The calls that are queued behind this one run first, and their waits share its sync.
  void AwaitSync(Leadership leadership, Callback<std::vector<BrokerId>> done) {
    if (const absl::StatusOr<Led> led = Find(leadership); !led.ok()) {
      return std::move(done)(led.status());
    }
    if (waits_.empty()) worker_.Post([this] { SyncAwaitedLogs(); });
    waits_.emplace_back(std::move(leadership), std::move(done));
  }

  // Once the worker has stopped.
  absl::Status Checkpoint(std::vector<std::string>& paths, std::vector<std::string>& offline) {
    absl::Status status;
    for (const auto& [name, state] : topics_) {
      for (const auto& [i, partition] : state.partitions) {
        if (partition->log.ever_loaded()) {
          status.Update(partition->log.Checkpoint(paths));
        } else {
          offline.push_back(TopicPartition{name, i}.ToString());
        }
      }
    }
    return status;
  }

 private:
  struct TopicState {
    std::shared_ptr<const Topic> topic;
    bool in_catalog = false;
    absl::flat_hash_map<int32_t, std::unique_ptr<Partition>> partitions;
  };

  Led Find(const TopicPartition& name) {
    const auto topic = topics_.find(name.topic);
    if (topic == topics_.end()) return {};
    const TopicState& state = topic->second;
    const auto partition = state.partitions.find(name.partition);
    if (partition == state.partitions.end()) return {};
    return {partition->second.get(), state.topic->id, state.topic->leader_epochs[name.partition],
            state.in_catalog};
  }

  void SyncAwaitedLogs() {
    std::vector<std::pair<Log*, Callback<std::vector<BrokerId>>>> syncing;
    std::vector<std::string> paths;
    for (auto& [leadership, done] : std::exchange(waits_, {})) {
      if (const absl::StatusOr<Led> led = Find(leadership); led.ok()) {
        led->log().AddUnsyncedPaths(paths);
        syncing.emplace_back(&led->log(), std::move(done));
      } else {
        std::move(done)(led.status());
      }
    }
    const absl::Status status = SyncAll(environment_.files(), paths);
    for (auto& [log, done] : syncing) {
      log->OnSynced(status);
      std::move(done)(status.ok() ? Result<std::vector<BrokerId>>(absl::in_place) : status);
    }
  }

  Environment& environment_;
  const size_t number_;
  absl::flat_hash_map<std::string, TopicState> topics_;
  std::vector<std::pair<Leadership, Callback<std::vector<BrokerId>>>> waits_;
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
      return led.log().Cut(request.offset, request.preserve_from);
    });
  }

  void Restart(RestartRequest request, Callback<void> done) override {
    Call<void>(request.leadership, std::move(done), [request](const Led& led) {
      TRY(CheckEnd(led.log(), request.expected_end));
      return led.log().Restart(request.offset);
    });
  }

  void Trim(TrimRequest request, Callback<Offset> done) override {
    Call<Offset>(std::move(request.leadership), std::move(done),
                 [offset = request.offset](const Led& led) -> Result<Offset> {
                   TRY(led.log().Trim(offset));
                   return led.log().start();
                 });
  }

  void AwaitReplicas(AwaitReplicasRequest request, Callback<std::vector<BrokerId>> done) override {
    Lane& lane = LaneFor(request.leadership.partition);
    lane.worker().Submit([&lane, leadership = std::move(request.leadership),
                          done = std::move(done)](bool running) mutable {
      if (!running) return std::move(done)(ClosedError());
      lane.AwaitSync(std::move(leadership), std::move(done));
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

  void Produce(ProduceRequest request, Callback<ProduceResult> done) override {
    Call<ProduceResult>(
        std::move(request.target), std::move(done),
        [batch = std::move(request.batch)](const Led& led) mutable -> Result<ProduceResult> {
          if (led.writable()) return ProduceTo(led.log(), led.epoch, std::move(batch));
          return KafkaError(ErrorCode::kReadOnlyTopic,
                            "the topic is a mirror, and is read-only until it is stopped");
        });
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

  void Update(std::shared_ptr<const Topic> topic, bool in_catalog, LastClose last_close) override {
    for (const std::unique_ptr<Lane>& lane : lanes_) {
      lane->worker().Post([&lane = *lane, topic, in_catalog, last_close] {
        lane.Update(topic, in_catalog, last_close);
      });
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
    absl::Status status;
    std::vector<std::string> offline;
    std::vector<std::string> paths;
    for (const std::unique_ptr<Lane>& lane : lanes_) lane->worker().Stop();
    for (const std::unique_ptr<Lane>& lane : lanes_)
      status.Update(lane->Checkpoint(paths, offline));
    status.Update(SyncAll(environment_.files(), paths));
    TRY(status);
    return offline;
  }

 private:
  Lane& LaneFor(const TopicPartition& name) {
    return *lanes_[LaneOf(name.topic, name.partition, lanes_.size())];
  }

  // Runs `work` on the partition's thread, if `target` passes its fences.
  template <typename T, typename Target, typename Work>
  void Call(Target target, Callback<T> done, Work work) {
    Lane& lane = LaneFor(NameOf(target));
    lane.worker().Call<T>(
        std::move(done),
        [this, &lane, target = std::move(target), work = std::move(work)]() mutable -> Result<T> {
          TRY_ASSIGN(const Led led, lane.Find(target));
          const OffsetRange before = {led.log().start(), led.log().end()};
          Result<T> result = work(led);
          if (before != OffsetRange{led.log().start(), led.log().end()}) {
            environment_.listener().OnLogChange(NameOf(target));
          }
          return result;
        });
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
