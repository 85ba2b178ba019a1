// A broker in plain C11, with no followers and no consumer groups. Memory stands in for its disk.
//
// It has no lock, so one thread uses it at a time: the engine's, for as long as there is an engine.
// Yours serves clients too, and so takes its lock in each function, or queues the call.
#ifndef KMIRROR_EXAMPLES_C_HOST_C_HOST_H_
#define KMIRROR_EXAMPLES_C_HOST_C_HOST_H_

#include "kmirror/capi/kmirror.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)

typedef struct c_host c_host;

c_host* c_host_create(void);
void c_host_destroy(c_host* host);

// What goes into a kmirror_host. Create the engine in `*c_host_engine(host)`.
kmirror_log_store c_host_log_store(c_host* host);
kmirror_metadata_log c_host_metadata_log(c_host* host);
kmirror_engine** c_host_engine(c_host* host);
enum {
  C_HOST_LACKS = KMIRROR_LACKS_GROUPS,
  // With no retention and no cleaner, it has nothing to hold back.
  C_HOST_ABILITIES = KMIRROR_HOLDS_CLEANUP,
};

// Hears the host's news in place of the engine, as the contract suites need.
typedef struct c_host_listener {
  void* context;
  void (*on_catalog)(void* context, const kmirror_catalog* catalog);
  void (*on_leadership)(void* context, const kmirror_leadership* leadership);
} c_host_listener;

void c_host_listen(c_host* host, c_host_listener listener);

// What a broker does as it starts: it announces the catalog, and leads each partition in a new
// epoch.
void c_host_start(c_host* host);
// The second of those, for one partition.
void c_host_elect(c_host* host, kmirror_partition id);

// A client's write of one batch. Gives Kafka's error code, or 0.
int16_t c_host_produce(c_host* host, kmirror_partition id, kmirror_slice batch);

// The number of partitions, and one's name and batches. They are in the order of their creation.
size_t c_host_partition_count(const c_host* host);
kmirror_partition c_host_partition(const c_host* host, size_t number);
kmirror_slice c_host_batches(const c_host* host, size_t number);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // KMIRROR_EXAMPLES_C_HOST_C_HOST_H_
