#include "kmirror/internal/context/renamed_source.h"

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace kmirror::internal {
namespace {

using wire::Naming;

// Each of these gives the value this cluster's names. False if it has none.

bool Localize(const Naming& naming, TopicPartition& id) {
  std::optional<std::string> name = naming.TopicToLocal(id.topic);
  if (!name) return false;
  id.topic = *std::move(name);
  return true;
}

bool Localize(const Naming& naming, SourceTopic& topic) {
  std::optional<std::string> name = naming.TopicToLocal(topic.name);
  if (!name) return false;
  topic.name = *std::move(name);
  return true;
}

bool Localize(const Naming& naming, Group& group) {
  std::optional<std::string> id = naming.ToLocal(group.id);
  if (!id) return false;
  group.id = *std::move(id);
  return true;
}

bool Localize(const Naming& naming, Acl& acl) {
  std::optional<Acl> local = naming.ToLocal(acl);
  if (!local) return false;
  acl = *std::move(local);
  return true;
}

bool Localize(const Naming& naming, FetchedPartition& fetched) {
  return Localize(naming, fetched.partition);
}

bool Localize(const Naming& naming, PartitionGroupOffset& offset) {
  return Localize(naming, offset.partition);
}

template <typename Item>
void LocalizeAll(const Naming& naming, std::vector<Item>& items) {
  std::vector<Item> kept;
  kept.reserve(items.size());
  for (Item& item : items) {
    if (Localize(naming, item)) kept.push_back(std::move(item));
  }
  items = std::move(kept);
}

template <typename Value>
void LocalizeAll(const Naming& naming, std::map<std::string, Value>& by_topic) {
  for (auto& [topic, value] : std::exchange(by_topic, {})) {
    if (const auto name = naming.TopicToLocal(topic)) by_topic[*name] = std::move(value);
  }
}

void LocalizeAll(const Naming& naming, SourceCluster& cluster) {
  LocalizeAll(naming, cluster.topics);
}

void LocalizeAll(const Naming& naming, FetchResponse& response) {
  LocalizeAll(naming, response.partitions);
}

void LocalizeAll(const Naming& naming, GroupList& list) { LocalizeAll(naming, list.groups); }

void LocalizeAll(const Naming& naming, Handover& handover) {
  LocalizeAll(naming, handover.revoked_acls);
  LocalizeAll(naming, handover.copied_acls);
  LocalizeAll(naming, handover.unmatched_settings);
}

void LocalizeAll(const Naming& naming,
                 std::vector<Result<std::vector<PartitionGroupOffset>>>& by_group) {
  for (auto& offsets : by_group) {
    if (offsets.ok()) LocalizeAll(naming, *offsets);
  }
}

class RenamedSource final : public SourceClient {
 public:
  RenamedSource(std::unique_ptr<SourceClient> source, Naming naming)
      : naming_(std::make_shared<const Naming>(std::move(naming))), source_(std::move(source)) {}

  void DescribeCluster(DescribeClusterRequest request, Callback<SourceCluster> done) override {
    if (request.topics) request.topics = OnSource(*std::move(request.topics));
    source_->DescribeCluster(std::move(request), Localized<SourceCluster>(std::move(done)));
  }

  void Fetch(FetchRequest request, Callback<FetchResponse> done) override {
    request.partitions = OnSource(std::move(request.partitions));
    request.forgotten = OnSource(std::move(request.forgotten));
    source_->Fetch(std::move(request), Localized<FetchResponse>(std::move(done)));
  }

  void CloseChannel(FetchChannel channel) override { source_->CloseChannel(channel); }

  void EndOffsetsForEpochs(BrokerId leader, std::vector<EpochQuery> queries,
                           BatchCallback<EpochEnd> done) override {
    source_->EndOffsetsForEpochs(leader, OnSource(std::move(queries)), std::move(done));
  }

  void LogStartOffsets(BrokerId leader, std::vector<SourcePartition> partitions,
                       BatchCallback<Offset> done) override {
    source_->LogStartOffsets(leader, OnSource(std::move(partitions)), std::move(done));
  }

  void OffsetsForTimes(BrokerId leader, std::vector<TimeQuery> queries,
                       BatchCallback<Offset> done) override {
    source_->OffsetsForTimes(leader, OnSource(std::move(queries)), std::move(done));
  }

  void LookUpMirrors(MirrorLookupRequest request, BatchCallback<MirrorLookup> done) override {
    request.partitions = OnSource(std::move(request.partitions));
    source_->LookUpMirrors(std::move(request), std::move(done));
  }

  void LookUpHandover(std::string cluster_id, Callback<Handover> done) override {
    source_->LookUpHandover(std::move(cluster_id), Localized<Handover>(std::move(done)));
  }

  void Confirm(ConfirmRequest request, Callback<ConfirmAnswer> done) override {
    request.partitions = OnSource(std::move(request.partitions));
    source_->Confirm(std::move(request), std::move(done));
  }

  void DescribeTopicConfigs(std::vector<std::string> topics,
                            BatchCallback<Properties> done) override {
    source_->DescribeTopicConfigs(OnSource(std::move(topics)), std::move(done));
  }

  void DescribeEffectiveTopicConfigs(std::vector<std::string> topics,
                                     BatchCallback<Properties> done) override {
    source_->DescribeEffectiveTopicConfigs(OnSource(std::move(topics)), std::move(done));
  }

  void ListGroups(Callback<GroupList> done) override {
    source_->ListGroups(Localized<GroupList>(std::move(done)));
  }

  void FetchGroupOffsets(std::vector<Group> groups,
                         BatchCallback<std::vector<PartitionGroupOffset>> done) override {
    using Answers = std::vector<Result<std::vector<PartitionGroupOffset>>>;
    for (Group& group : groups) group.id = naming_->ToSource(group.id).value_or(group.id);
    source_->FetchGroupOffsets(std::move(groups), Localized<Answers>(std::move(done)));
  }

  void DescribeGroupConfigs(std::vector<std::string> groups,
                            BatchCallback<Properties> done) override {
    for (std::string& id : groups) id = naming_->ToSource(id).value_or(id);
    source_->DescribeGroupConfigs(std::move(groups), std::move(done));
  }

  void DescribeAcls(Callback<std::vector<Acl>> done) override {
    source_->DescribeAcls(Localized<std::vector<Acl>>(std::move(done)));
  }

  void DescribeQuotas(Callback<std::vector<Quota>> done) override {
    source_->DescribeQuotas(std::move(done));
  }

  void DescribeScramUsers(Callback<std::vector<ScramUser>> done) override {
    source_->DescribeScramUsers(std::move(done));
  }

  void DescribeTopicSizes(Callback<std::map<std::string, int64_t>> done) override {
    source_->DescribeTopicSizes(Localized<std::map<std::string, int64_t>>(std::move(done)));
  }

 private:
  static std::string& TopicIn(std::string& topic) { return topic; }
  static std::string& TopicIn(TopicPartition& id) { return id.topic; }
  static std::string& TopicIn(SourcePartition& source) { return source.partition.topic; }
  template <typename Query>
  static std::string& TopicIn(Query& query) {
    return TopicIn(query.source);
  }

  template <typename Item>
  std::vector<Item> OnSource(std::vector<Item> items) const {
    for (Item& item : items) TopicIn(item) = naming_->TopicOnSource(TopicIn(item));
    return items;
  }

  template <typename Answer>
  Callback<Answer> Localized(Callback<Answer> done) const {
    return [naming = naming_, done = std::move(done)](Result<Answer> answer) mutable {
      if (answer.ok()) LocalizeAll(*naming, *answer);
      std::move(done)(std::move(answer));
    };
  }

  // A callback may outlive this.
  const std::shared_ptr<const Naming> naming_;
  const std::unique_ptr<SourceClient> source_;
};

}  // namespace

std::unique_ptr<SourceClient> Renamed(std::unique_ptr<SourceClient> source, Naming naming) {
  if (!naming.renames()) return source;
  return std::make_unique<RenamedSource>(std::move(source), std::move(naming));
}

}  // namespace kmirror::internal
