// Gives the groups that read a mirror's topics the settings that they have on the source.
#ifndef KMIRROR_INTERNAL_GROUP_CONFIG_SYNC_H_
#define KMIRROR_INTERNAL_GROUP_CONFIG_SYNC_H_

#include <string>

#include "kmirror/internal/context.h"
#include "kmirror/internal/mirror_source.h"
#include "kmirror/internal/scope.h"

namespace kmirror::internal {

// Unsupported if the source has no group configs. One group's failure holds up no other.
Task<> SyncGroupConfigs(Context& context, const Scope& scope, std::string mirror,
                        const MirrorSource& source);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_GROUP_CONFIG_SYNC_H_
