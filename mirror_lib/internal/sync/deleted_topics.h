// Finds the records of topics that have been deleted from this cluster.
#ifndef KMIRROR_INTERNAL_SYNC_DELETED_TOPICS_H_
#define KMIRROR_INTERNAL_SYNC_DELETED_TOPICS_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/async/scope.h"
#include "kmirror/async/task.h"
#include "kmirror/internal/context/context.h"

namespace kmirror::internal {

// A topic is made after its record, and metadata can be stale, so one sighting proves nothing. This
// outlives a sync, and remembers since when each record has seemed to be of no topic.
class DeletedTopics {
 public:
  // Removes those of `records` whose topic has been missing for long enough.
  Task<state::CatalogChange> PlanRemoval(Context& context, const Scope& scope,
                                         std::vector<state::TopicRecord> records);

 private:
  std::map<std::string, std::pair<state::TopicRecord, Instant>> missing_since_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_SYNC_DELETED_TOPICS_H_
