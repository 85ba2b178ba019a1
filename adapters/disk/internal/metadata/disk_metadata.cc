#include "kmirror/adapters/disk/internal/metadata/disk_metadata.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/files/files.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/adapters/disk/internal/metadata/keyed_file.h"
#include "kmirror/adapters/disk/internal/metadata/metadata_entries.h"
#include "kmirror/adapters/disk/internal/metadata/topic_registry.h"
#include "kmirror/coordinator.h"
#include "kmirror/wire/error_code.h"

namespace kmirror::disk {
namespace {

// Part of the directory's format. One broker has no load to spread, and each shard that a batch of
// writes touches costs a sync.
constexpr int32_t kShardCount = 4;

std::string MetadataDirectory(const Environment& environment) {
  return JoinPath(environment.root(), "metadata");
}

std::string ShardDirectory(const Environment& environment, int32_t shard) {
  return PartitionDirectory(environment, {std::string(state::kStateTopic), shard});
}

// The directory's lock is the only fence that these need.
class ShardFiles final : public StateLog {
 public:
  explicit ShardFiles(std::vector<KeyedFile> shards) : shards_(std::move(shards)) {}

  void Replay(ShardLeadership shard, Callback<std::vector<StateEntry>> done) override {
    const KeyedFile& file = shards_[shard.shard];
    if (!file.failure().ok()) return std::move(done)(file.failure());
    std::vector<StateEntry> entries;
    entries.reserve(file.entries().size());
    for (const auto& [key, value] : file.entries()) entries.push_back({key, value});
    std::move(done)(std::move(entries));
  }

  void Append(ShardLeadership shard, std::vector<StateEntry> entries,
              Callback<void> done) override {
    std::move(done)(shards_[shard.shard].Write(std::move(entries)));
  }

 private:
  std::vector<KeyedFile> shards_;
};

class SingleNodeMetadata final : public DiskMetadata {
 public:
  SingleNodeMetadata(Environment& environment, std::shared_ptr<Worker> worker, DiskLogs& logs,
                     KeyedFile file, StoredMetadata stored, std::vector<KeyedFile> shards)
      : environment_(environment),
        worker_(std::move(worker)),
        file_(std::move(file)),
        stored_(std::move(stored)),
        topics_(environment, file_, stored_.catalog, logs),
        shards_(std::move(shards)),
        coordinator_(worker_, &shards_, kShardCount) {}

  absl::Status TakeOffice(LastClose last_close) override {
    TRY(topics_.Start(std::move(stored_.topics), std::move(stored_.deleted_topics), last_close));
    if (catalog().version().value() > 0) coordinator_.OnCatalogChange(catalog().Snapshot());
    for (int32_t i = 0; i < kShardCount; ++i) coordinator_.OnShardLeadership({i, LeaderEpoch(0)});
    return absl::OkStatus();
  }

  void Announce() override {
    environment_.listener().OnCatalogChange(catalog().Snapshot());
    for (const std::shared_ptr<const Topic>& topic : topics_.All()) {
      for (int32_t i = 0; i < topic->partition_count(); ++i) {
        environment_.listener().OnLeadership(topic->leadership(i));
      }
    }
  }

  void ChangeCatalog(state::CatalogChange change, Callback<void> done) override {
    worker_->Call<void>(std::move(done),
                        [this, change = std::move(change)] { return Store(change); });
  }

  void LoadRecords(std::vector<state::PartitionKey> keys,
                   BatchCallback<state::PartitionRecord> done) override {
    worker_->Submit([this, keys = std::move(keys), done = std::move(done)](bool running) mutable {
      if (!running) return std::move(done)(ClosedError());
      coordinator_.LoadRecords(std::move(keys), std::move(done));
    });
  }

  void StoreRecords(std::vector<PartitionWrite> writes, BatchCallback<void> done) override {
    worker_->Submit(
        [this, writes = std::move(writes), done = std::move(done)](bool running) mutable {
          if (!running) return std::move(done)(ClosedError());
          coordinator_.StoreRecords(std::move(writes), std::move(done));
        });
  }

  void RaiseLeaderEpochs(std::vector<EpochBump> bumps, BatchCallback<void> done) override {
    worker_->Call<std::vector<absl::Status>>(
        std::move(done), [this, bumps = std::move(bumps)] { return topics_.RaiseEpochs(bumps); });
  }

  void DescribeTopics(std::vector<std::string> names,
                      BatchCallback<std::optional<LocalTopic>> done) override {
    using Answers = std::vector<Result<std::optional<LocalTopic>>>;
    worker_->Call<Answers>(std::move(done), [this, names = std::move(names)] {
      Answers answers;
      answers.reserve(names.size());
      for (const std::string& name : names) answers.emplace_back(Describe(name));
      return answers;
    });
  }

  void EnsureTopics(std::vector<LocalTopic> topics, BatchCallback<void> done) override {
    worker_->Call<std::vector<absl::Status>>(
        std::move(done), [this, topics = std::move(topics)] { return topics_.Ensure(topics); });
  }

  void CreateTopic(LocalTopic topic, Callback<TopicId> done) override {
    worker_->Call<TopicId>(std::move(done), [this, topic = std::move(topic)]() -> Result<TopicId> {
      if (topics_.Find(topic.name) != nullptr) {
        return KafkaError(ErrorCode::kTopicAlreadyExists,
                          absl::StrCat("topic ", topic.name, " already exists"));
      }
      TRY_ASSIGN(const std::vector<absl::Status> answers, topics_.Ensure({topic}));
      TRY(answers.front());
      return topics_.Find(topic.name)->id;
    });
  }

  void DeleteTopic(std::string name, Callback<void> done) override {
    worker_->Call<void>(std::move(done),
                        [this, name = std::move(name)] { return topics_.Delete(name); });
  }

  std::vector<std::shared_ptr<const Topic>> Topics() const override { return topics_.All(); }
  std::shared_ptr<const Topic> FindTopic(const std::string& name) const override {
    return topics_.Find(name);
  }
  std::shared_ptr<const Topic> FindTopicById(const TopicId& id) const override {
    return topics_.Find(id);
  }

 private:
  state::Catalog& catalog() { return stored_.catalog; }

  std::optional<LocalTopic> Describe(const std::string& name) const {
    const std::shared_ptr<const Topic> topic = topics_.Find(name);
    if (topic == nullptr) return std::nullopt;
    return LocalTopic{name, topic->id, topic->partition_count(), /*replicas=*/1};
  }

  bool DropsConfig(const state::CatalogChange& change) {
    for (const state::MirrorRecord& mirror : change.mirrors) {
      const state::MirrorRecord* old = catalog().FindMirror(mirror.name);
      if (old != nullptr && old->config != mirror.config) return true;
    }
    return !change.removed_mirrors.empty();
  }

  absl::Status Store(const state::CatalogChange& change) {
    TRY(file_.failure());
    TRY(catalog().Check(change));
    TRY(file_.Write(CatalogEntries(catalog(), change)));
    // Old credentials should not linger in the file. If this fails, a later compaction drops them.
    if (DropsConfig(change)) file_.Compact().IgnoreError();
    catalog().Apply(change);
    for (const state::TopicRecord& topic : change.topics) topics_.UpdateGate(topic.name);
    for (const std::string& name : change.removed_topics) topics_.UpdateGate(name);
    for (const state::Guard& guard : change.guards) topics_.UpdateGate(guard.topic);
    for (const std::string& name : change.removed_guards) topics_.UpdateGate(name);
    if (!change.removed_mirrors.empty()) {
      for (const auto& topic : topics_.All()) topics_.UpdateGate(topic->name);
    }
    coordinator_.OnCatalogChange(change);
    environment_.listener().OnCatalogChange(change);
    return absl::OkStatus();
  }

  Environment& environment_;
  const std::shared_ptr<Worker> worker_;
  KeyedFile file_;
  // Its topics move to `topics_` on taking office.
  StoredMetadata stored_;
  TopicRegistry topics_;
  ShardFiles shards_;
  Coordinator coordinator_;
};

}  // namespace

absl::Status DiskMetadata::Format(Environment& environment) {
  TRY(KeyedFile::Create(environment, MetadataDirectory(environment)));
  TRY_ASSIGN(const KeyedFile file, KeyedFile::Open(environment, MetadataDirectory(environment)));
  if (!file.entries().empty()) {
    return CorruptError(absl::StrCat(environment.root(), " has metadata, but no cluster id"));
  }
  for (int32_t i = 0; i < kShardCount; ++i) {
    TRY(KeyedFile::Create(environment, ShardDirectory(environment, i)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<DiskMetadata>> DiskMetadata::Open(Environment& environment,
                                                                 std::shared_ptr<Worker> worker,
                                                                 DiskLogs& logs) {
  TRY_ASSIGN(KeyedFile file, KeyedFile::Open(environment, MetadataDirectory(environment)));
  TRY_ASSIGN(StoredMetadata stored, ParseMetadata(file.entries(), file.path()));
  std::vector<KeyedFile> shards;
  for (int32_t i = 0; i < kShardCount; ++i) {
    TRY_ASSIGN(KeyedFile shard, KeyedFile::Open(environment, ShardDirectory(environment, i)));
    shards.push_back(std::move(shard));
  }
  return std::make_unique<SingleNodeMetadata>(environment, std::move(worker), logs, std::move(file),
                                              std::move(stored), std::move(shards));
}

}  // namespace kmirror::disk
