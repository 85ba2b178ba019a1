#include "kmirror/internal/sync/stored_topics.h"

#include <cstdint>
#include <utility>

namespace kmirror::internal {

Task<std::vector<std::optional<LocalTopic>>> FindLocalTopics(Context& context, const Scope& scope,
                                                             std::vector<std::string> names) {
  std::vector<std::optional<LocalTopic>> topics;
  if (names.empty()) co_return topics;
  CO_ASSIGN(auto answers,
            scope.Call(*context.host().metadata_log, &MetadataLog::DescribeTopics, names));
  for (auto& answer : answers) {
    if (!answer.ok()) co_return answer.status();
    topics.push_back(*std::move(answer));
  }
  co_return topics;
}

Task<std::vector<absl::StatusOr<state::PartitionRecord>>> LoadPartitionRecords(
    Context& context, const Scope& scope, std::vector<state::PartitionKey> keys) {
  using Records = std::vector<absl::StatusOr<state::PartitionRecord>>;
  if (keys.empty()) co_return Records();
  std::vector<state::PartitionKey> sent = keys;
  absl::StatusOr<Records> records =
      co_await scope.Call(*context.host().metadata_log, &MetadataLog::LoadRecords, sent);
  if (!records.ok()) co_return Records(keys.size(), records.status());
  for (size_t i = 0; i < keys.size(); ++i) {
    auto& record = (*records)[i];
    if (record.ok() && context.catalog().IsObsolete(keys[i], *record)) record.emplace();
  }
  co_return records;
}

Task<std::vector<StoredTopic>> LoadStoredTopics(Context& context, const Scope& scope,
                                                std::vector<state::TopicRecord> topics) {
  CO_ASSIGN(const auto locals, FindLocalTopics(context, scope, NamesOf(topics)));

  std::vector<StoredTopic> stored;
  std::vector<state::PartitionKey> keys;
  for (size_t i = 0; i < topics.size(); ++i) {
    StoredTopic& topic = stored.emplace_back(StoredTopic{.record = std::move(topics[i])});
    const std::optional<LocalTopic>& local = locals[i];
    if (!local || !topic.record.IsFor(local->id)) continue;
    topic.partitions.resize(local->partition_count);
    for (int32_t partition = 0; partition < local->partition_count; ++partition) {
      keys.push_back({topic.record.mirror, local->id, partition});
    }
  }
  CO_ASSIGN(auto records, LoadPartitionRecords(context, scope, std::move(keys)));
  auto next = records.begin();
  for (StoredTopic& topic : stored) {
    for (auto& partition : topic.partitions) partition = std::move(*next++);
  }
  co_return stored;
}

}  // namespace kmirror::internal
