// Mirrors topics from a Kafka cluster into the host of c_host.h, fails over, and prints each batch.
//
//   cc -std=c11 main.c c_host.c log*.c metadata_log.c $(pkg-config --cflags --libs kmirror-c)
//   ./a.out localhost:9092 'orders.*'
//
// This file also plays the operator. A broker that serves Kafka's protocol needs none of that: it
// gives kmirror_engine_handle_admin() the requests that kafka-cluster-mirrors sends.
#include <inttypes.h>
#include <stdio.h>

#include "c_host.h"
#include "kmirror/capi/admin/kmirror_admin.h"
#include "kmirror/capi/parts/kmirror_parts.h"

static void print_line(void* context, kmirror_severity severity, kmirror_slice line) {
  (void)context;
  if (severity != KMIRROR_SEVERITY_INFO) fprintf(stderr, "%.*s\n", (int)line.size, line.data);
}

static kmirror_code start_engine(c_host* host) {
  const kmirror_log_store logs = c_host_log_store(host);
  const kmirror_metadata_log metadata = c_host_metadata_log(host);
  const kmirror_host description = {.size = sizeof(description),
                                    .cluster_id = kmirror_text("c-host"),
                                    .log_store = &logs,
                                    .metadata_log = &metadata,
                                    .lacks = C_HOST_LACKS,
                                    .log = print_line,
                                    .abilities = C_HOST_ABILITIES};
  const kmirror_code code = kmirror_engine_create(&description, c_host_engine(host));
  // The engine leaves a new host alone until the first command.
  if (code == KMIRROR_OK) c_host_start(host);
  return code;
}

static kmirror_code mirror_and_fail_over(kmirror_engine* engine, const char* address,
                                         const char* pattern) {
  const kmirror_setting source = {kmirror_text("bootstrap.servers"), kmirror_text(address)};
  const kmirror_slice topics = kmirror_text(pattern);
  kmirror_admin_request steps[] = {
      {.action = KMIRROR_ACTION_CREATE, .settings = &source, .setting_count = 1},
      {.action = KMIRROR_ACTION_START, .topics = &topics, .topic_count = 1},
      // It waits until everything is copied, and then until every partition takes writes.
      {.action = KMIRROR_ACTION_STOP, .flags = KMIRROR_ADMIN_DRAIN},
  };
  kmirror_admin* admin = NULL;
  kmirror_code code = kmirror_admin_for_engine(engine, &admin);
  for (size_t i = 0; i < sizeof(steps) / sizeof(steps[0]) && code == KMIRROR_OK; ++i) {
    steps[i].size = sizeof(steps[i]);
    steps[i].mirror = kmirror_text("source-to-memory");
    code = kmirror_admin_run(admin, &steps[i], NULL);
  }
  kmirror_admin_destroy(admin);
  return code;
}

static void print_batches(kmirror_partition partition, kmirror_slice rest) {
  kmirror_batch batch;
  while (rest.size > 0 && kmirror_batch_parse(rest, &batch) == KMIRROR_OK) {
    printf("%.*s-%" PRId32 " offsets %" PRId64 "-%" PRId64 " epoch %" PRId32 " crc %" PRIu32 "%s\n",
           (int)partition.topic.size, partition.topic.data, partition.index, batch.base_offset,
           batch.last_offset, batch.leader_epoch, batch.crc,
           kmirror_batch_resets_producers(&batch) ? " MIRROR_PID_RESET" : "");
    rest = (kmirror_slice){rest.data + batch.bytes, rest.size - batch.bytes};
  }
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "Usage: kmirror-c-host HOST:PORT TOPIC_PATTERN\n");
    return 2;
  }
  c_host* host = c_host_create();
  kmirror_code code = start_engine(host);
  if (code == KMIRROR_OK) code = mirror_and_fail_over(*c_host_engine(host), argv[1], argv[2]);
  if (code != KMIRROR_OK) fprintf(stderr, "%s\n", kmirror_last_error());
  kmirror_engine_destroy(*c_host_engine(host));
  for (size_t i = 0; code == KMIRROR_OK && i < c_host_partition_count(host); ++i) {
    print_batches(c_host_partition(host, i), c_host_batches(host, i));
  }
  c_host_destroy(host);
  return code == KMIRROR_OK ? 0 : 1;
}
