// Compare-and-set on the catalog, for everything that changes it.
#ifndef KMIRROR_INTERNAL_SYNC_CATALOG_UPDATE_H_
#define KMIRROR_INTERNAL_SYNC_CATALOG_UPDATE_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/async/scope.h"
#include "kmirror/async/task.h"
#include "kmirror/internal/context/context.h"
#include "kmirror/state/catalog.h"

namespace kmirror::internal {

// Decides on a change from the engine's catalog, and leaves its version to UpdateCatalog().
using CatalogPlan = std::function<Task<state::CatalogChange>()>;

enum class IfEmpty {
  kSkip,
  // The write proves that the plan saw the newest catalog, which an engine's own may not be.
  kWrite,
};

// Stores the plan's change, but only on top of the catalog at which the plan began, so that all its
// checks still hold. Otherwise it plans again. It gives up if the host stays away for about half a
// minute.
Task<> UpdateCatalog(Context& context, const Scope& scope, CatalogPlan plan, IfEmpty if_empty);

// A copy, which a coroutine may keep. UNKNOWN_CLUSTER_MIRROR if there is none.
absl::StatusOr<state::MirrorRecord> MirrorNamed(const state::Catalog& catalog,
                                                const std::string& name);

// By name alone; null if there is none.
const state::TopicRecord* TopicNamed(const state::Catalog& catalog, const std::string& name);

// Whether the topic is in that mirror, and mirroring or paused.
bool Runs(const state::Catalog& catalog, const std::string& mirror, const std::string& topic);

bool HasTopic(const state::Catalog& catalog, const std::string& mirror,
              state::DesiredState desired);

// Whether any of the mirror's topics is mirroring or paused.
bool RunsAnyTopic(const state::Catalog& catalog, const std::string& mirror);

// Empty if `next` is as it was `before`.
state::CatalogChange ChangeTo(state::MirrorRecord next, const state::MirrorRecord& before);

// The mirror's topics, in order.
std::vector<state::TopicRecord> TopicsOf(const state::Catalog& catalog, const std::string& mirror);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_SYNC_CATALOG_UPDATE_H_
