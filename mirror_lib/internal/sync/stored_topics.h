// What the host has stored about some topics: the local topic, and its partitions' records.
#ifndef KMIRROR_INTERNAL_SYNC_STORED_TOPICS_H_
#define KMIRROR_INTERNAL_SYNC_STORED_TOPICS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/async/scope.h"
#include "kmirror/async/task.h"
#include "kmirror/internal/context/context.h"
#include "kmirror/state/catalog.h"

namespace kmirror::internal {

struct StoredTopic {
  state::TopicRecord record;
  // One for each partition of the local topic; none if the record's topic does not exist.
  std::vector<absl::StatusOr<state::PartitionRecord>> partitions;
};

template <typename Topic>
std::vector<std::string> NamesOf(const std::vector<Topic>& topics) {
  std::vector<std::string> names;
  names.reserve(topics.size());
  for (const Topic& topic : topics) names.push_back(topic.name);
  return names;
}

// The local topic of each name. One failure fails all.
Task<std::vector<std::optional<LocalTopic>>> FindLocalTopics(Context& context, const Scope& scope,
                                                             std::vector<std::string> names);

// An answer for each key. What an earlier mirror of the same name left behind reads as none.
Task<std::vector<absl::StatusOr<state::PartitionRecord>>> LoadPartitionRecords(
    Context& context, const Scope& scope, std::vector<state::PartitionKey> keys);

// In the order of `topics`.
Task<std::vector<StoredTopic>> LoadStoredTopics(Context& context, const Scope& scope,
                                                std::vector<state::TopicRecord> topics);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_SYNC_STORED_TOPICS_H_
