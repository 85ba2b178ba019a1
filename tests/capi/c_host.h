// A host in plain C. It keeps one topic of one partition in memory, and has no clients.
#ifndef KMIRROR_TESTS_CAPI_C_HOST_H_
#define KMIRROR_TESTS_CAPI_C_HOST_H_

#include "kmirror/capi/kmirror.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)

typedef struct c_host c_host;

// Only the engine's thread uses the host, until the engine is destroyed.
c_host* c_host_create(void);
void c_host_destroy(c_host* host);

// The host's tables of functions. The caller may add to them, and then creates the engine in
// `*c_host_engine(host)`. They are enough for KMIRROR_HOLDS_CLEANUP.
kmirror_log_store c_host_log_store(c_host* host);
kmirror_metadata_log c_host_metadata_log(c_host* host);
kmirror_engine** c_host_engine(c_host* host);
enum {
  C_HOST_LACKS = KMIRROR_LACKS_CUTS | KMIRROR_LACKS_TRANSACTIONS | KMIRROR_LACKS_LEGACY_BATCHES |
                 KMIRROR_LACKS_GROUPS,
};

// The log's bytes.
kmirror_slice c_host_batches(const c_host* host);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // KMIRROR_TESTS_CAPI_C_HOST_H_
