// A C host's logs, as the engine sees them.
#ifndef KMIRROR_CAPI_INTERNAL_LOG_STORE_ADAPTER_H_
#define KMIRROR_CAPI_INTERNAL_LOG_STORE_ADAPTER_H_

#include <memory>

#include "kmirror/capi/kmirror.h"
#include "kmirror/log_store.h"

namespace kmirror::capi {

// A function that is null answers as unsupported.
std::unique_ptr<LogStore> AdaptLogStore(const kmirror_log_store& host);

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_INTERNAL_LOG_STORE_ADAPTER_H_
