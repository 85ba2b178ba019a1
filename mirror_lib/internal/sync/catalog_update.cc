#include "kmirror/internal/sync/catalog_update.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/state/retry.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {
namespace {

using state::Catalog;
using state::CatalogChange;

constexpr state::RetryPolicy kWriteRetries = {
    .initial_backoff = absl::Milliseconds(10), .max_backoff = absl::Seconds(1), .max_attempts = 36};

bool IsEmpty(const CatalogChange& change) {
  return change.mirrors.empty() && change.topics.empty() && change.removed_mirrors.empty() &&
         change.removed_topics.empty() && change.guards.empty() && change.removed_guards.empty();
}

// Whether the catalog is as `change` would have left it.
bool Reflects(const Catalog& catalog, const CatalogChange& change) {
  const auto is = [](const auto* found, const auto& record) { return found && *found == record; };
  const auto guard_of = [&](const std::string& topic) { return catalog.FindGuard(topic); };
  return catalog.version() >= change.version &&
         std::ranges::all_of(change.guards,
                             [&](const auto& g) { return is(guard_of(g.topic), g); }) &&
         std::ranges::none_of(change.removed_guards, guard_of) &&
         std::ranges::all_of(change.mirrors,
                             [&](const auto& m) { return is(catalog.FindMirror(m.name), m); }) &&
         std::ranges::all_of(change.topics,
                             [&](const auto& t) { return is(TopicNamed(catalog, t.name), t); }) &&
         std::ranges::none_of(
             change.removed_topics,
             [&](const auto& name) { return TopicNamed(catalog, name) != nullptr; }) &&
         std::ranges::none_of(change.removed_mirrors, [&](const auto& name) {
           return catalog.FindMirror(name) != nullptr;
         });
}

}  // namespace

Task<> UpdateCatalog(Context& context, const Scope& scope, CatalogPlan plan, IfEmpty if_empty) {
  // A write of ours that may have landed, or may yet. A create that is planned again on top of it
  // would fail with "already exists".
  std::optional<CatalogChange> uncertain;
  for (int16_t failures = 0;;) {
    if (uncertain && Reflects(context.catalog(), *uncertain)) co_return absl::OkStatus();
    const state::CatalogVersion seen = context.catalog().version();
    CO_ASSIGN(CatalogChange change, plan());
    if (IsEmpty(change) && if_empty == IfEmpty::kSkip) co_return absl::OkStatus();
    change.version = seen + 1;
    CatalogChange sent = change;
    const absl::Status stored =
        co_await scope.Call(*context.host().metadata_log, &MetadataLog::ChangeCatalog, sent);
    if (IsOutcomeUnknown(stored)) {
      uncertain = std::move(change);
    } else if (!IsConflict(stored) && !IsRetriable(stored)) {
      co_return stored;
    }
    if (context.catalog().version() != seen) continue;
    const auto delay = state::RetryDelay(kWriteRetries, ++failures, context.RandomFraction());
    if (!delay) {
      co_return absl::Status(
          uncertain ? absl::StatusCode::kDeadlineExceeded : absl::StatusCode::kUnavailable,
          absl::StrCat("cannot store the change: ", stored.message()));
    }
    CO_TRY(scope.Sleep(*delay));
  }
}

absl::StatusOr<state::MirrorRecord> MirrorNamed(const Catalog& catalog, const std::string& name) {
  if (const state::MirrorRecord* mirror = catalog.FindMirror(name)) return *mirror;
  return KafkaError(ErrorCode::kUnknownClusterMirror, absl::StrCat("unknown mirror ", Quote(name)));
}

const state::TopicRecord* TopicNamed(const Catalog& catalog, const std::string& name) {
  const auto found = catalog.topics().find(name);
  return found == catalog.topics().end() ? nullptr : &found->second;
}

bool Runs(const Catalog& catalog, const std::string& mirror, const std::string& topic) {
  const state::TopicRecord* record = TopicNamed(catalog, topic);
  return record != nullptr && record->mirror == mirror &&
         record->desired != state::DesiredState::kStopped;
}

bool HasTopic(const Catalog& catalog, const std::string& mirror, state::DesiredState desired) {
  return std::ranges::any_of(catalog.topics(), [&](const auto& entry) {
    return entry.second.desired == desired && entry.second.mirror == mirror;
  });
}

bool RunsAnyTopic(const Catalog& catalog, const std::string& mirror) {
  return std::ranges::any_of(catalog.topics(), [&](const auto& entry) {
    return entry.second.mirror == mirror && entry.second.desired != state::DesiredState::kStopped;
  });
}

state::CatalogChange ChangeTo(state::MirrorRecord next, const state::MirrorRecord& before) {
  state::CatalogChange change;
  if (next != before) change.mirrors.push_back(std::move(next));
  return change;
}

std::vector<state::TopicRecord> TopicsOf(const Catalog& catalog, const std::string& mirror) {
  std::vector<state::TopicRecord> topics;
  for (const auto& [name, topic] : catalog.topics()) {
    if (topic.mirror == mirror) topics.push_back(topic);
  }
  return topics;
}

}  // namespace kmirror::internal
