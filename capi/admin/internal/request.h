// A C caller's request, as the tool's options.
#ifndef KMIRROR_CAPI_ADMIN_INTERNAL_REQUEST_H_
#define KMIRROR_CAPI_ADMIN_INTERNAL_REQUEST_H_

#include <cstddef>

#include "absl/status/statusor.h"
#include "kmirror/capi/admin/kmirror_admin.h"
#include "kmirror/capi/internal/boundary.h"
#include "kmirror/cli/session/options.h"

namespace kmirror::capi {

// It refuses what the tool refuses, in the same words.
absl::StatusOr<cli::Options> ReadRequest(const kmirror_admin_request* request);

// At most KMIRROR_ADMIN_ITEMS_MAX.
cli::Config ReadConfig(Input& in, const kmirror_setting* settings, size_t count);

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_ADMIN_INTERNAL_REQUEST_H_
