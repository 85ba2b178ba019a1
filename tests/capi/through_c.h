// Puts a C++ host behind the C API's tables of functions, and the C API's adapters in front of
// those. A contract suite that passes on the host must then pass on the adapters too.
#ifndef KMIRROR_TESTS_CAPI_THROUGH_C_H_
#define KMIRROR_TESTS_CAPI_THROUGH_C_H_

#include <memory>

#include "kmirror/log_store.h"
#include "kmirror/metadata_log.h"
#include "kmirror/state/catalog.h"

namespace kmirror::capi {

// The result keeps no state, so any number may stand in for the same host.
std::shared_ptr<LogStore> ThroughC(LogStore& host);

// `catalog` is the one that the host has stored.
std::shared_ptr<MetadataLog> ThroughC(MetadataLog& host, const state::Catalog& catalog);

}  // namespace kmirror::capi

#endif  // KMIRROR_TESTS_CAPI_THROUGH_C_H_
