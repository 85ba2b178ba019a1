#include "kmirror/internal/sync/deleted_topics.h"

#include <algorithm>

#include "kmirror/internal/sync/stored_topics.h"
#include "kmirror/internal/sync/topic_admission.h"

namespace kmirror::internal {
namespace {

constexpr absl::Duration kDeletedPatienceMin = absl::Seconds(5);

}  // namespace

Task<state::CatalogChange> DeletedTopics::PlanRemoval(Context& context, const Scope& scope,
                                                      std::vector<state::TopicRecord> records) {
  CO_ASSIGN(const auto locals, FindLocalTopics(context, scope, NamesOf(records)));

  const absl::Duration patience =
      std::max(context.options().metadata_refresh_interval / 2, kDeletedPatienceMin);
  const auto before = std::exchange(missing_since_, {});
  state::CatalogChange change;
  for (size_t i = 0; i < records.size(); ++i) {
    const state::TopicRecord& record = records[i];
    if (locals[i] && record.IsFor(locals[i]->id)) continue;
    const auto seen = before.find(record.name);
    const Instant since =
        seen != before.end() && seen->second.first == record ? seen->second.second : scope.Now();
    missing_since_[record.name] = {record, since};
    if (scope.Now() - since >= patience) change.removed_topics.push_back(record.name);
  }
  co_return change;
}

}  // namespace kmirror::internal
