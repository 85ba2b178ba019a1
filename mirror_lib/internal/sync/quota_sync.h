// Makes the local client quotas follow the source's. It is safe to repeat, and to run on two
// engines at once.
#ifndef KMIRROR_INTERNAL_SYNC_QUOTA_SYNC_H_
#define KMIRROR_INTERNAL_SYNC_QUOTA_SYNC_H_

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "kmirror/async/scope.h"
#include "kmirror/internal/context/context.h"
#include "kmirror/internal/context/mirror_source.h"

namespace kmirror::internal {

// The catalog holds them all.
inline constexpr size_t kQuotasMax = 20'000;

// Gives the warnings. Unsupported if the source has no quotas, or the mirror takes none.
Task<std::vector<std::string>> SyncQuotas(Context& context, const Scope& scope, std::string mirror,
                                          const MirrorSource& source);

// The same warnings, as they would be with `more_topics` in the mirror. It changes nothing.
Task<std::vector<std::string>> PreviewQuotas(Context& context, const Scope& scope,
                                             std::string mirror, const MirrorSource& source,
                                             std::set<std::string> more_topics);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_SYNC_QUOTA_SYNC_H_
