// The metadata of a cluster that has one broker. Memory stands in for its disk.
#ifndef KMIRROR_EXAMPLES_EMBED_METADATA_H_
#define KMIRROR_EXAMPLES_EMBED_METADATA_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/metadata_log.h"

namespace embed {

namespace state = kmirror::state;
using kmirror::BatchCallback;
using kmirror::Callback;
using kmirror::LeaderEpoch;
using kmirror::Leadership;
using kmirror::TopicPartition;

// Everything runs on the engine's executor and completes inline, so a check is atomic with the
// write that follows it. A real host completes once its controller or consensus log has committed.
class Metadata final : public kmirror::MetadataLog {
 public:
  struct Listener {
    std::function<void(const state::CatalogChange&)> on_catalog_change;
    std::function<void(const Leadership&)> on_leadership;
  };

  // What a broker does each time it starts: first the catalog, then an election for each partition.
  void Start(Listener listener) {
    listener_ = std::move(listener);
    listener_.on_catalog_change(catalog_.Snapshot());
    for (auto& [partition, leadership] : leaderships_) Elect(leadership, leadership.epoch + 1);
  }

  const state::Catalog& catalog() const { return catalog_; }
  const std::map<TopicPartition, Leadership>& leaderships() const { return leaderships_; }

  // The fence of every call that carries a leadership.
  absl::Status CheckLeads(const Leadership& leadership) const {
    const auto found = leaderships_.find(leadership.partition);
    if (found != leaderships_.end() && found->second == leadership) return absl::OkStatus();
    return kmirror::FencedError("that leadership is over");
  }

  void ChangeCatalog(state::CatalogChange change, Callback<void> done) override {
    const absl::Status allowed = catalog_.Check(change);
    if (allowed.ok()) {
      catalog_.Apply(change);
      std::erase_if(records_, [this](const auto& entry) {
        return catalog_.IsObsolete(entry.first, entry.second);
      });
      listener_.on_catalog_change(change);
    }
    std::move(done)(allowed);
  }

  void LoadRecords(std::vector<state::PartitionKey> keys,
                   BatchCallback<state::PartitionRecord> done) override {
    std::move(done)(Each<state::PartitionRecord>(
        keys, [this](const state::PartitionKey& key) { return records_[key]; }));
  }

  void StoreRecords(std::vector<kmirror::PartitionWrite> writes,
                    BatchCallback<void> done) override {
    std::move(done)(Each<void>(writes, [this](const kmirror::PartitionWrite& write) {
      absl::Status allowed = state::CheckWrite(records_[write.key], write.record);
      if (allowed.ok()) records_[write.key] = write.record;
      return allowed;
    }));
  }

  void RaiseLeaderEpochs(std::vector<kmirror::EpochBump> bumps, BatchCallback<void> done) override {
    std::move(done)(Each<void>(bumps, [this](const kmirror::EpochBump& bump) {
      absl::Status leads = CheckLeads(bump.leadership);
      if (leads.ok() && bump.at_least > bump.leadership.epoch) {
        Elect(leaderships_[bump.leadership.partition], bump.at_least);
      }
      return leads;
    }));
  }

  void DescribeTopics(std::vector<std::string> names,
                      BatchCallback<std::optional<kmirror::LocalTopic>> done) override {
    std::move(done)(Each<std::optional<kmirror::LocalTopic>>(names, [this](const auto& name) {
      const auto found = topics_.find(name);
      return found == topics_.end() ? std::nullopt : std::optional(found->second);
    }));
  }

  void EnsureTopics(std::vector<kmirror::LocalTopic> topics, BatchCallback<void> done) override {
    std::move(done)(Each<void>(topics, [this](const auto& topic) { return Ensure(topic); }));
  }

 private:
  template <typename T, typename Request, typename Answer>
  static std::vector<kmirror::Result<T>> Each(const std::vector<Request>& requests, Answer answer) {
    std::vector<kmirror::Result<T>> answers;
    answers.reserve(requests.size());
    for (const Request& request : requests) answers.emplace_back(answer(request));
    return answers;
  }

  absl::Status Ensure(const kmirror::LocalTopic& wanted) {
    for (const auto& [name, topic] : topics_) {
      if ((name == wanted.name) != (topic.id == wanted.id)) {
        return kmirror::ConflictError("the topic " + name + " has that name or that id");
      }
    }
    kmirror::LocalTopic& topic = topics_[wanted.name];
    for (int32_t index = topic.partition_count; index < wanted.partition_count; ++index) {
      const TopicPartition partition{wanted.name, index};
      leaderships_[partition] = {.partition = partition, .topic_id = wanted.id};
      Elect(leaderships_[partition], LeaderEpoch(0));
    }
    if (wanted.partition_count > topic.partition_count) topic = wanted;
    topic.replicas = 1;  // One on each broker, if there are fewer than were asked for.
    return absl::OkStatus();
  }

  void Elect(Leadership& leadership, LeaderEpoch epoch) const {
    leadership.epoch = epoch;
    listener_.on_leadership(leadership);
  }

  Listener listener_;
  state::Catalog catalog_;
  std::map<state::PartitionKey, state::PartitionRecord> records_;
  std::map<std::string, kmirror::LocalTopic> topics_;
  std::map<TopicPartition, Leadership> leaderships_;
};

}  // namespace embed

#endif  // KMIRROR_EXAMPLES_EMBED_METADATA_H_
