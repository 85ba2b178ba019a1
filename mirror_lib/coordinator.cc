#include "kmirror/coordinator.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "kmirror/state/record_codec.h"
#include "kmirror/wire/error_code.h"

namespace kmirror {
namespace {

using state::PartitionKey;
using state::PartitionRecord;

constexpr absl::Duration kSweepRetryDelay = absl::Seconds(5);

// The answers to one call, whose keys may lie in many shards. The call completes when the last
// shard lets go of it, and so exactly once, even if its shards or the executor go away.
template <typename T>
class Reply {
 public:
  Reply(size_t size, BatchCallback<T> done)
      : answers_(size, Result<T>(KafkaError(ErrorCode::kNotCoordinator,
                                            "this broker does not lead the record's shard"))),
        done_(std::move(done)) {}
  Reply(const Reply&) = delete;
  Reply& operator=(const Reply&) = delete;
  ~Reply() { std::move(done_)(std::move(answers_)); }

  void Set(size_t index, Result<T> answer) { answers_[index] = std::move(answer); }

 private:
  std::vector<Result<T>> answers_;
  BatchCallback<T> done_;
};

// One key of a call.
template <typename Request, typename T>
struct Pending {
  Request request;
  std::shared_ptr<Reply<T>> reply;
  size_t index = 0;

  void Answer(Result<T> answer) const { reply->Set(index, std::move(answer)); }
};

// A record as it is stored, which takes a fraction of its memory, and what the checks read of it.
struct Sealed {
  explicit Sealed(const PartitionRecord& record) : Sealed(record, state::Encode(record)) {}
  Sealed(const PartitionRecord& record, std::string stored)
      : leader_epoch(record.leader_epoch),
        state_epoch(record.state_epoch),
        catalog_version(record.catalog_version),
        bytes(std::move(stored)) {}

  PartitionRecord stamp() const {
    return {.leader_epoch = leader_epoch,
            .state_epoch = state_epoch,
            .catalog_version = catalog_version};
  }

  LeaderEpoch leader_epoch;
  state::StateEpoch state_epoch;
  state::CatalogVersion catalog_version;
  std::string bytes;
};

struct SealedWrite {
  PartitionKey key;
  Sealed record;
};

using PendingLoad = Pending<PartitionKey, PartitionRecord>;
using PendingWrite = Pending<SealedWrite, void>;

// A record that cannot be decoded is kept as its error: it fails its own key, and is never
// replaced.
using Records = absl::flat_hash_map<PartitionKey, absl::StatusOr<Sealed>>;

absl::StatusOr<PartitionRecord> Find(const Records& records, const PartitionKey& key) {
  const auto found = records.find(key);
  if (found == records.end()) return PartitionRecord{};
  if (!found->second.ok()) return found->second.status();
  return state::DecodePartitionRecord(found->second->bytes);
}

absl::StatusOr<Sealed> Examine(const std::string& bytes) {
  const absl::StatusOr<PartitionRecord> record = state::DecodePartitionRecord(bytes);
  if (!record.ok()) return record.status();
  return Sealed(*record, bytes);
}

// A key that cannot be decoded might stand for any partition, so it fails the whole shard.
absl::StatusOr<Records> DecodeEntries(const std::vector<StateEntry>& entries) {
  Records records;
  for (const StateEntry& entry : entries) {
    absl::StatusOr<PartitionKey> key = state::DecodePartitionKey(entry.key);
    if (!key.ok()) return key.status();
    if (entry.value) {
      records.insert_or_assign(*std::move(key), Examine(*entry.value));
    } else {
      records.erase(*key);
    }
  }
  return records;
}

// The shard's fence is not the partition's: a caller who was told "fenced" would give up its own.
absl::Status ForCaller(const absl::Status& error) {
  if (!IsFenced(error) && !IsConflict(error)) return error;
  return KafkaError(ErrorCode::kNotCoordinator,
                    absl::StrCat("the record's shard has moved: ", error.message()));
}

// What goes into one append.
struct Round {
  std::vector<StateEntry> entries;
  // The records as they will be. Unset for a tombstone.
  absl::flat_hash_map<PartitionKey, std::optional<Sealed>> staged;
  std::vector<PendingWrite> accepted;
  // Held back too, so that a caller who then reads again sees the write that it lost to.
  std::vector<PendingWrite> refused;
  bool has_tombstones = false;
};

// One leadership of one shard. It has at most one call to the log in flight, so each write is
// checked against every write before it.
class Shard : public std::enable_shared_from_this<Shard> {
 public:
  Shard(ShardLeadership leadership, std::shared_ptr<Executor> executor, StateLog* log,
        const std::optional<state::Catalog>* catalog)
      : leadership_(leadership), executor_(std::move(executor)), log_(log), catalog_(catalog) {}

  LeaderEpoch epoch() const { return leadership_.epoch; }

  void Load(PendingLoad load) {
    if (records_) return load.Answer(Find(*records_, load.request));
    loads_.push_back(std::move(load));
    Wake();
  }

  void Store(PendingWrite write) {
    writes_.push_back(std::move(write));
    Wake();
  }

  void Sweep() {
    sweep_due_ = true;
    Wake();
  }

  // Takes the calls that an earlier leadership has not begun.
  void Succeed(Shard& earlier) {
    loads_ = std::exchange(earlier.loads_, {});
    writes_ = std::exchange(earlier.writes_, {});
  }

 private:
  // Goes by way of the executor, so that the calls that are already posted share one append.
  void Wake() {
    if (std::exchange(busy_, true)) return;
    executor_->Post([weak = weak_from_this()] {
      if (const auto shard = weak.lock()) shard->records_ ? shard->Append() : shard->Replay();
    });
  }

  void Rest() {
    busy_ = false;
    if (!loads_.empty() || !writes_.empty() || sweep_due_) Wake();
  }

  // A callback for the log that continues on the executor, if this leadership lasts.
  template <typename T>
  Callback<T> Then(void (Shard::*next)(Result<T>)) {
    return [executor = executor_, weak = weak_from_this(), next](Result<T> result) {
      executor->Post([weak, next, result = std::move(result)]() mutable {
        if (const auto shard = weak.lock()) ((*shard).*next)(std::move(result));
      });
    };
  }

  void Replay() { log_->Replay(leadership_, Then<std::vector<StateEntry>>(&Shard::OnReplayed)); }

  void OnReplayed(absl::StatusOr<std::vector<StateEntry>> entries) {
    absl::StatusOr<Records> records = entries.ok() ? DecodeEntries(*entries) : entries.status();
    if (records.ok()) {
      records_ = *std::move(records);
      for (PendingLoad& load : std::exchange(loads_, {})) Load(std::move(load));
    } else {
      FailWaitingCalls(records.status());
    }
    Rest();
  }

  // The next call replays again.
  void FailWaitingCalls(const absl::Status& cause) {
    const absl::Status error =
        IsOutcomeUnknown(cause) ? RetriableError(cause.message()) : ForCaller(cause);
    for (const PendingLoad& load : std::exchange(loads_, {})) load.Answer(error);
    for (const PendingWrite& write : std::exchange(writes_, {})) write.Answer(error);
    if (std::exchange(sweep_due_, false) && IsRetriable(cause)) SweepLater();
  }

  void Append() {
    if (std::exchange(sweep_due_, false)) StageTombstones();
    for (PendingWrite& write : std::exchange(writes_, {})) Stage(std::move(write));
    if (round_.entries.empty()) return OnAppended(absl::OkStatus());
    log_->Append(leadership_, std::move(round_.entries), Then<void>(&Shard::OnAppended));
  }

  bool IsObsolete(const PartitionKey& key, const Sealed& record) const {
    return catalog_->has_value() && (*catalog_)->IsObsolete(key, record.stamp());
  }

  void StageTombstones() {
    // In the order of the keys, since a simulation must repeat exactly and hashing does not.
    std::map<PartitionKey, std::string> obsolete;
    for (const auto& [key, record] : *records_) {
      if (record.ok() && IsObsolete(key, *record)) obsolete.emplace(key, state::Encode(key));
    }
    for (auto& [key, bytes] : obsolete) {
      round_.entries.push_back({std::move(bytes), std::nullopt});
      round_.staged.emplace(key, std::nullopt);
    }
    round_.has_tombstones = !obsolete.empty();
  }

  absl::Status Check(const SealedWrite& write) const {
    const Sealed* last = nullptr;
    if (const auto staged = round_.staged.find(write.key); staged != round_.staged.end()) {
      if (staged->second) last = &*staged->second;
    } else if (const auto stored = records_->find(write.key); stored != records_->end()) {
      if (!stored->second.ok()) return stored->second.status();
      last = &*stored->second;
    }
    return state::CheckWrite(last != nullptr ? last->stamp() : PartitionRecord(),
                             write.record.stamp());
  }

  void Stage(PendingWrite write) {
    if (absl::Status refusal = Check(write.request); !refusal.ok()) {
      write.Answer(std::move(refusal));
      round_.refused.push_back(std::move(write));
      return;
    }
    auto& [key, record] = write.request;
    // An engine that has not yet heard that its mirror or its topic is gone.
    if (IsObsolete(key, record)) sweep_due_ = true;
    round_.entries.push_back({state::Encode(key), record.bytes});
    round_.staged.insert_or_assign(std::move(key), std::move(record));
    write.Answer(moved_meanwhile_);
    round_.accepted.push_back(std::move(write));
  }

  void OnAppended(absl::Status status) {
    Round round = std::exchange(round_, {});
    if (status.ok()) {
      Commit(round);
    } else {
      // Only the log knows what it holds now.
      if (!IsRetriable(status)) records_.reset();
      if (round.has_tombstones) SweepLater();
    }
    const absl::Status answer = ForCaller(status);
    for (const PendingWrite& write : round.accepted) write.Answer(answer);
    Rest();
  }

  void Commit(Round& round) {
    for (auto& [key, record] : round.staged) {
      if (record) {
        records_->insert_or_assign(key, *std::move(record));
      } else {
        records_->erase(key);
      }
    }
  }

  void SweepLater() {
    executor_->PostAfter(kSweepRetryDelay, [weak = weak_from_this()] {
      if (const auto shard = weak.lock()) shard->Sweep();
    });
  }

  const ShardLeadership leadership_;
  const std::shared_ptr<Executor> executor_;
  StateLog* const log_;
  const std::optional<state::Catalog>* const catalog_;
  // What a write in flight is told if this leadership ends first.
  const absl::Status moved_meanwhile_ =
      OutcomeUnknownError("the record's shard moved while it was being written");

  // What is committed. Unset until the log is replayed.
  std::optional<Records> records_;
  std::vector<PendingLoad> loads_;
  std::vector<PendingWrite> writes_;
  Round round_;
  bool sweep_due_ = false;
  bool busy_ = false;
};

}  // namespace

class Coordinator::Core {
 public:
  Core(std::shared_ptr<Executor> executor, StateLog* log, int32_t shard_count)
      : executor_(std::move(executor)), log_(log), shard_count_(shard_count) {}

  // Runs `work` on the executor, unless the coordinator is gone by then.
  template <typename Work>
  static void Post(const std::shared_ptr<Core>& core, Work work) {
    core->executor_->Post([weak = std::weak_ptr(core), work = std::move(work)]() mutable {
      if (const auto alive = weak.lock()) work(*alive);
    });
  }

  void Lead(ShardLeadership leadership) {
    std::shared_ptr<Shard>& shard = shards_[leadership.shard];
    if (shard != nullptr && shard->epoch() >= leadership.epoch) return;
    auto next = std::make_shared<Shard>(leadership, executor_, log_, &catalog_);
    if (shard != nullptr) next->Succeed(*shard);
    shard = std::move(next);
    shard->Sweep();
  }

  void Resign(int32_t shard) { shards_.erase(shard); }

  void Apply(const state::CatalogChange& change) {
    const bool first = !catalog_.has_value();
    if (first) catalog_.emplace();
    const bool sweep = first || Orphans(change);
    catalog_->Apply(change);
    if (!sweep) return;
    for (const auto& [number, shard] : shards_) shard->Sweep();
  }

  Shard* ShardFor(const PartitionKey& key) {
    const auto found = shards_.find(state::ShardOf(key, shard_count_));
    return found == shards_.end() ? nullptr : found->second.get();
  }

 private:
  // Whether `change` can make a record obsolete. A new topic that takes a name does so too.
  bool Orphans(const state::CatalogChange& change) const {
    if (!change.removed_mirrors.empty() || !change.removed_topics.empty()) return true;
    return std::ranges::any_of(change.topics, [this](const state::TopicRecord& topic) {
      const auto old = catalog_->topics().find(topic.name);
      return old != catalog_->topics().end() && old->second.id != topic.id;
    });
  }

  const std::shared_ptr<Executor> executor_;
  StateLog* const log_;
  const int32_t shard_count_;
  // Unset until the host has told of it: before that, every record would look obsolete.
  std::optional<state::Catalog> catalog_;
  std::map<int32_t, std::shared_ptr<Shard>> shards_;
};

Coordinator::Coordinator(std::shared_ptr<Executor> executor, StateLog* log, int32_t shard_count)
    : core_(std::make_shared<Core>(std::move(executor), log, shard_count)) {}

Coordinator::~Coordinator() = default;

void Coordinator::OnShardLeadership(ShardLeadership shard) {
  Core::Post(core_, [shard](Core& core) { core.Lead(shard); });
}

void Coordinator::OnShardLeadershipLost(int32_t shard) {
  Core::Post(core_, [shard](Core& core) { core.Resign(shard); });
}

void Coordinator::OnCatalogChange(state::CatalogChange change) {
  Core::Post(core_, [change = std::move(change)](Core& core) { core.Apply(change); });
}

void Coordinator::LoadRecords(std::vector<PartitionKey> keys, BatchCallback<PartitionRecord> done) {
  auto reply = std::make_shared<Reply<PartitionRecord>>(keys.size(), std::move(done));
  Core::Post(core_, [keys = std::move(keys), reply = std::move(reply)](Core& core) mutable {
    for (size_t i = 0; i < keys.size(); ++i) {
      if (Shard* shard = core.ShardFor(keys[i])) shard->Load({std::move(keys[i]), reply, i});
    }
  });
}

void Coordinator::StoreRecords(std::vector<PartitionWrite> writes, BatchCallback<void> done) {
  auto reply = std::make_shared<Reply<void>>(writes.size(), std::move(done));
  Core::Post(core_, [writes = std::move(writes), reply = std::move(reply)](Core& core) mutable {
    for (size_t i = 0; i < writes.size(); ++i) {
      if (Shard* shard = core.ShardFor(writes[i].key)) {
        shard->Store({{std::move(writes[i].key), Sealed(writes[i].record)}, reply, i});
      }
    }
  });
}

}  // namespace kmirror
