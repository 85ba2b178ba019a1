// Each suite's harness, on a new cluster of a C host. Null, after a GoogleTest failure, if that
// does not start.
#ifndef KMIRROR_CAPI_TESTKIT_INTERNAL_HARNESSES_H_
#define KMIRROR_CAPI_TESTKIT_INTERNAL_HARNESSES_H_

#include <memory>

#include "kmirror/capi/testkit/kmirror_contracts.h"
#include "kmirror/testkit/contracts/log_store_contract.h"
#include "kmirror/testkit/contracts/metadata_log_contract.h"
#include "kmirror/testkit/contracts/sync_target_contract.h"

namespace kmirror::capi {

std::unique_ptr<testkit::LogStoreHarness> StartLogs(const kmirror_harness& functions);
std::unique_ptr<testkit::MetadataLogHarness> StartMetadata(const kmirror_harness& functions);
std::unique_ptr<testkit::SyncTargetHarness> StartSyncTarget(const kmirror_harness& functions);

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_TESTKIT_INTERNAL_HARNESSES_H_
