// Runs one of the tool's actions for a C caller.
#ifndef KMIRROR_CAPI_ADMIN_INTERNAL_RUN_H_
#define KMIRROR_CAPI_ADMIN_INTERNAL_RUN_H_

#include "absl/status/status.h"
#include "kmirror/adapters/client/admin_client.h"
#include "kmirror/capi/admin/kmirror_admin.h"
#include "kmirror/cli/session/options.h"

namespace kmirror::capi {

// What the tool would print goes to `listener`. ToCode() of the result is the code that
// kmirror_admin_run() documents.
absl::Status RunForListener(const cli::Options& options, client::AdminClient& client,
                            const kmirror_admin_listener& listener);

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_ADMIN_INTERNAL_RUN_H_
