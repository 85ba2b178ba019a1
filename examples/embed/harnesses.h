// What the test kit needs to test this host. Memory stands in for its disk, so a crash loses
// nothing here. In your harness, make it drop whatever has not been synced.
#ifndef KMIRROR_EXAMPLES_EMBED_HARNESSES_H_
#define KMIRROR_EXAMPLES_EMBED_HARNESSES_H_

#include <map>
#include <optional>

#include "gtest/gtest.h"
#include "kmirror/examples/embed/logs.h"
#include "kmirror/examples/embed/metadata.h"
#include "kmirror/testkit/contracts/log_store_contract.h"
#include "kmirror/testkit/contracts/metadata_log_contract.h"

namespace embed {

// It listens where the engine would.
class MetadataHarness : public kmirror::testkit::MetadataLogHarness {
 public:
  MetadataHarness() { Start(); }

  Metadata& log(int /*broker*/) override { return metadata_; }
  state::Catalog catalog(int /*broker*/) override { return catalog_; }
  std::optional<Leadership> leadership(int /*broker*/, const TopicPartition& partition) override {
    const auto found = leaderships_.find(partition);
    return found == leaderships_.end() ? std::nullopt : std::optional(found->second);
  }
  void Crash() override { Start(); }

 private:
  void Start() {
    catalog_ = {};
    leaderships_.clear();
    metadata_.Start({[this](const state::CatalogChange& change) { catalog_.Apply(change); },
                     [this](const Leadership& now) { leaderships_[now.partition] = now; }});
  }

  Metadata metadata_;
  state::Catalog catalog_;
  std::map<TopicPartition, Leadership> leaderships_;
};

class LogsHarness : public kmirror::testkit::LogStoreHarness {
 public:
  explicit LogsHarness(state::DesiredState desired = state::DesiredState::kMirroring) {
    const kmirror::TopicId id = kmirror::TopicId::FromRandomBits(1, 2);
    const state::CatalogVersion first(1);
    node_.log(0).EnsureTopics({{partition_.topic, id, 1}}, [](const auto& answers) {
      EXPECT_TRUE(answers.ok() && answers->at(0).ok());
    });
    node_.log(0).ChangeCatalog(
        {.version = first,
         .mirrors = {{.name = "m", .created_version = first}},
         .topics = {{.name = partition_.topic, .mirror = "m", .desired = desired, .id = id}}},
        [](const absl::Status& stored) { EXPECT_TRUE(stored.ok()); });
  }

  kmirror::Capabilities capabilities() const override { return Logs::kCapabilities; }
  kmirror::LogStore& store() override { return logs_; }
  Leadership leadership() override { return node_.leadership(0, partition_).value(); }
  void Reelect() override { node_.Crash(); }
  void Crash() override { node_.Crash(); }
  absl::Status Produce(const absl::Cord& batch) override {
    return logs_.Produce(partition_, batch);
  }

  // Produce() never waits, so the default StartProduce() will do.
  bool AmendCatalog(const state::CatalogChange& change) override {
    state::CatalogChange next = change;
    next.version = node_.catalog(0).version() + 1;
    node_.log(0).ChangeCatalog(next, [](const absl::Status& stored) { EXPECT_TRUE(stored.ok()); });
    return true;
  }

 private:
  const TopicPartition partition_{"orders", 0};
  MetadataHarness node_;
  Logs logs_{node_.log(0)};
};

}  // namespace embed

#endif  // KMIRROR_EXAMPLES_EMBED_HARNESSES_H_
