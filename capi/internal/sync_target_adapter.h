// A C host's groups, configs, ACLs and quotas, as the engine sees them.
#ifndef KMIRROR_CAPI_INTERNAL_SYNC_TARGET_ADAPTER_H_
#define KMIRROR_CAPI_INTERNAL_SYNC_TARGET_ADAPTER_H_

#include <memory>

#include "kmirror/capi/kmirror.h"
#include "kmirror/sync_target.h"

namespace kmirror::capi {

// A function that is null answers as unsupported.
std::unique_ptr<SyncTarget> AdaptSyncTarget(const kmirror_sync_target& host);

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_INTERNAL_SYNC_TARGET_ADAPTER_H_
