// The contract suites and the simulator, on this host. Memory stands in for its disk, so a crash
// loses nothing here. In your harness, make it drop whatever has not been synced.
#include <stdio.h>

#include "buffers.h"
#include "c_host.h"
#include "kmirror/capi/testkit/kmirror_contracts.h"

// One broker, with a stand-in where it would have an engine.
typedef struct {
  kmirror_check* check;
  c_host* host;
  kmirror_stand_in* stand_in;
} test_cluster;

static void on_catalog(void* stand_in, const kmirror_catalog* catalog) {
  must(kmirror_stand_in_on_catalog(stand_in, catalog));
}

static void on_leadership(void* stand_in, const kmirror_leadership* leadership) {
  must(kmirror_stand_in_on_leadership(stand_in, leadership));
}

static void start_broker(test_cluster* cluster) {
  const kmirror_log_store logs = c_host_log_store(cluster->host);
  const kmirror_metadata_log metadata = c_host_metadata_log(cluster->host);
  const kmirror_host description = {.size = sizeof(description),
                                    .cluster_id = kmirror_text("c-host"),
                                    .log_store = &logs,
                                    .metadata_log = &metadata,
                                    .lacks = C_HOST_LACKS,
                                    .abilities = C_HOST_ABILITIES};
  must(kmirror_stand_in_create(cluster->check, &description, &cluster->stand_in));
  c_host_listen(cluster->host, (c_host_listener){cluster->stand_in, on_catalog, on_leadership});
  c_host_start(cluster->host);
}

static void start(void* context, kmirror_check* check, kmirror_token token) {
  test_cluster* cluster = context;
  *cluster = (test_cluster){.check = check, .host = c_host_create()};
  start_broker(cluster);
  kmirror_complete(token);
}

static void stop(void* context, kmirror_token token) {
  test_cluster* cluster = context;
  kmirror_stand_in_destroy(cluster->stand_in);
  c_host_destroy(cluster->host);
  kmirror_complete(token);
}

static void crash(void* context, kmirror_token token) {
  test_cluster* cluster = context;
  kmirror_stand_in_destroy(cluster->stand_in);
  start_broker(cluster);
  kmirror_complete(token);
}

static void elect(void* context, const kmirror_partition* partition, int32_t broker_id,
                  kmirror_token token) {
  (void)broker_id;
  c_host_elect(((test_cluster*)context)->host, *partition);
  kmirror_complete(token);
}

static void produce(void* context, const kmirror_partition* partition, kmirror_slice batch,
                    kmirror_token token) {
  const int16_t error = c_host_produce(((test_cluster*)context)->host, *partition, batch);
  if (error == 0) {
    kmirror_complete(token);
  } else {
    const bool retried = error == KMIRROR_KAFKA_NOT_LEADER_OR_FOLLOWER;
    kmirror_fail(token, retried ? KMIRROR_RETRIABLE : KMIRROR_FAILED, kmirror_text("refused"));
  }
}

static void report(void* context, kmirror_slice failure) {
  (void)context;
  printf("%.*s\n", (int)failure.size, failure.data);
}

int main(void) {
  test_cluster cluster;
  const kmirror_harness harness = {.size = sizeof(harness),
                                   .context = &cluster,
                                   .report = report,
                                   .start = start,
                                   .stop = stop,
                                   .elect = elect,
                                   .crash = crash,
                                   .produce = produce};
  const size_t count = kmirror_contract_checks(NULL, 0);
  kmirror_slice* names = resize(NULL, count * sizeof(*names));
  kmirror_contract_checks(names, count);
  size_t passed = 0;
  for (size_t i = 0; i < count; ++i) {
    if (kmirror_contract_run(names[i], &harness) == KMIRROR_OK) {
      ++passed;
    } else {
      printf("FAILED %s: %s\n", names[i].data, kmirror_last_error());
    }
  }
  free(names);
  printf("%zu of %zu checks passed\n", passed, count);

  // The simulator's random stories. A failure names its seed.
  bool stories_pass = true;
  for (uint64_t seed = 1; seed <= 5 && stories_pass; ++seed) {
    stories_pass = kmirror_simulate(seed, &harness) == KMIRROR_OK;
  }
  return count > 0 && passed == count && stories_pass ? 0 : 1;
}
