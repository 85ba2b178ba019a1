// Gives the groups that read a mirror's topics the settings that they have on the source.
#ifndef KMIRROR_INTERNAL_SYNC_GROUP_CONFIG_SYNC_H_
#define KMIRROR_INTERNAL_SYNC_GROUP_CONFIG_SYNC_H_

#include <string>

#include "kmirror/async/scope.h"
#include "kmirror/internal/context/context.h"
#include "kmirror/internal/context/mirror_source.h"

namespace kmirror::internal {

// Unsupported if the source has no group configs. One group's failure holds up no other.
Task<> SyncGroupConfigs(Context& context, const Scope& scope, std::string mirror,
                        const MirrorSource& source);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_SYNC_GROUP_CONFIG_SYNC_H_
