// kmirror_cluster.h from C, judged by what librdkafka reads.
#include <librdkafka/rdkafka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kmirror/capi/testkit/cluster/kmirror_cluster.h"

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == KMIRROR_OK)

enum { TIMEOUT_MS = 30000, LETTERS_MAX = 16 };

static const kmirror_partition orders = {{"orders", 6}, 0};
static const kmirror_slice all_topics = {NULL, 0};

static void check(bool holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s does not hold. Last error: %s\n", line, condition,
          kmirror_last_error());
  exit(EXIT_FAILURE);
}

static void on_delivery(rd_kafka_t* client, const rd_kafka_message_t* message, void* context) {
  (void)client;
  (void)context;
  CHECK(message->err == RD_KAFKA_RESP_ERR_NO_ERROR);
}

static void set(rd_kafka_conf_t* conf, const char* key, const char* value) {
  CHECK(rd_kafka_conf_set(conf, key, value, NULL, 0) == RD_KAFKA_CONF_OK);
}

static rd_kafka_t* open_client(kmirror_cluster* cluster, rd_kafka_type_t type) {
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  set(conf, "bootstrap.servers", kmirror_cluster_bootstrap_servers(cluster));
  if (type == RD_KAFKA_PRODUCER) {
    set(conf, "enable.idempotence", "true");
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
  } else {
    set(conf, "group.id", "billing");
    set(conf, "auto.offset.reset", "earliest");
    set(conf, "enable.auto.commit", "false");
    set(conf, "enable.partition.eof", "true");
    set(conf, "fetch.wait.max.ms", "10");
  }
  rd_kafka_t* client = rd_kafka_new(type, conf, NULL, 0);
  CHECK(client != NULL);
  return client;
}

// A batch for each letter.
static void produce(rd_kafka_t* producer, const char* letters) {
  rd_kafka_topic_t* topic = rd_kafka_topic_new(producer, "orders", NULL);
  for (; *letters != '\0'; ++letters) {
    char letter = *letters;
    CHECK(!rd_kafka_produce(topic, 0, RD_KAFKA_MSG_F_COPY, &letter, 1, NULL, 0, NULL));
    CHECK(!rd_kafka_flush(producer, TIMEOUT_MS));
  }
  rd_kafka_topic_destroy(topic);
}

// Whether a consumer reads just these letters from `offset` on. It commits each.
static bool reads(kmirror_cluster* cluster, int64_t offset, const char* expected) {
  rd_kafka_t* consumer = open_client(cluster, RD_KAFKA_CONSUMER);
  rd_kafka_topic_partition_list_t* partitions = rd_kafka_topic_partition_list_new(1);
  rd_kafka_topic_partition_list_add(partitions, "orders", 0)->offset = offset;
  CHECK(!rd_kafka_assign(consumer, partitions));
  rd_kafka_topic_partition_list_destroy(partitions);

  char letters[LETTERS_MAX + 1] = "";
  for (size_t count = 0, ended = 0; !ended; ++count) {
    rd_kafka_message_t* message = rd_kafka_consumer_poll(consumer, TIMEOUT_MS);
    CHECK(message != NULL && count < LETTERS_MAX);
    ended = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (!ended) {
      CHECK(!message->err && !rd_kafka_commit_message(consumer, message, 0));
      letters[count] = *(const char*)message->payload;
    }
    rd_kafka_message_destroy(message);
  }
  rd_kafka_destroy(consumer);
  printf("%s has \"%s\"\n", kmirror_cluster_name(cluster), letters);
  return strcmp(letters, expected) == 0;
}

static bool holds(kmirror_cluster* cluster, int64_t expected_end) {
  int64_t end = -1;
  OK(kmirror_cluster_end_offset(cluster, orders, &end));
  return end == expected_end;
}

static kmirror_cluster* start(const char* name) {
  const kmirror_cluster_options options = {.size = sizeof(options), .name = kmirror_text(name)};
  kmirror_cluster* cluster = NULL;
  OK(kmirror_cluster_start(&options, &cluster));
  CHECK(strcmp(kmirror_cluster_name(cluster), name) == 0);
  return cluster;
}

static void lags_fails_over_and_fails_back(kmirror_cluster* a, kmirror_cluster* b) {
  rd_kafka_t* producer = open_client(a, RD_KAFKA_PRODUCER);
  OK(kmirror_cluster_start_mirror(b, a, all_topics, NULL, 0));
  produce(producer, "a");
  CHECK(reads(a, RD_KAFKA_OFFSET_STORED, "a"));
  OK(kmirror_cluster_await_caught_up(b, a));
  int64_t committed = -1;
  OK(kmirror_cluster_group_offset(b, kmirror_text("billing"), orders, &committed));
  CHECK(committed == 1);

  OK(kmirror_cluster_delay_mirror(b, a, 60000));
  produce(producer, "b");
  CHECK(reads(b, RD_KAFKA_OFFSET_STORED, ""));
  OK(kmirror_cluster_delay_mirror(b, a, 0));
  OK(kmirror_cluster_await_caught_up(b, a));
  CHECK(holds(b, 2));

  OK(kmirror_cluster_disconnect_mirror(b, a));
  produce(producer, "c");
  rd_kafka_destroy(producer);
  OK(kmirror_cluster_crash(a));
  CHECK(kmirror_cluster_elect(a, orders) == KMIRROR_RETRIABLE);
  OK(kmirror_cluster_stop_mirror(b, a));
  producer = open_client(b, RD_KAFKA_PRODUCER);
  produce(producer, "d");
  rd_kafka_destroy(producer);
  CHECK(reads(b, RD_KAFKA_OFFSET_STORED, "bd"));

  OK(kmirror_cluster_restart(a));
  OK(kmirror_cluster_start_mirror(a, b, kmirror_text("orders"), NULL, 0));
  OK(kmirror_cluster_drain_mirror(a, b));
  CHECK(reads(a, RD_KAFKA_OFFSET_STORED, ""));
  CHECK(reads(a, RD_KAFKA_OFFSET_BEGINNING, "abd"));
}

// One producer lives through all of it.
static void survives_elections_and_a_restart(kmirror_cluster* a, kmirror_cluster* b) {
  kmirror_cluster* follower = start("follower");
  const kmirror_setting follows = {kmirror_text("mirror.unclean.leader.election.enable"),
                                   kmirror_text("true")};
  OK(kmirror_cluster_start_mirror(b, a, all_topics, NULL, 0));
  OK(kmirror_cluster_start_mirror(follower, a, all_topics, &follows, 1));
  OK(kmirror_cluster_disconnect_mirror(b, a));
  rd_kafka_t* producer = open_client(a, RD_KAFKA_PRODUCER);
  produce(producer, "a");
  OK(kmirror_cluster_elect(a, orders));
  produce(producer, "b");
  OK(kmirror_cluster_restart(a));
  produce(producer, "c");
  rd_kafka_destroy(producer);
  OK(kmirror_cluster_await_caught_up(follower, a));
  CHECK(holds(b, 0));
  OK(kmirror_cluster_connect_mirror(b, a));
  OK(kmirror_cluster_await_caught_up(b, a));

  int64_t end = -1;
  OK(kmirror_cluster_elect_uncleanly(a, orders, 2, &end));
  CHECK(end == 2);
  OK(kmirror_cluster_await_state(b, a, orders, kmirror_text("FAILED")));
  CHECK(kmirror_cluster_await_caught_up(b, a) == KMIRROR_FAILED);
  CHECK(reads(b, RD_KAFKA_OFFSET_BEGINNING, "abc"));
  OK(kmirror_cluster_await_caught_up(follower, a));
  CHECK(reads(follower, RD_KAFKA_OFFSET_BEGINNING, "ab"));
  kmirror_cluster_destroy(follower);
}

static bool refused(kmirror_code code, const char* why) {
  return code == KMIRROR_INVALID && strstr(kmirror_last_error(), why) != NULL;
}

static void refuses_what_is_wrong(kmirror_cluster* a, kmirror_cluster* b) {
  kmirror_cluster* none = a;
  const kmirror_setting typo = {kmirror_text("num.partition"), kmirror_text("2")};
  kmirror_cluster_options options = {.size = 1};
  CHECK(refused(kmirror_cluster_start(&options, &none), "size") && none == NULL);
  options = (kmirror_cluster_options){.size = sizeof(options), .timeout_ms = -1};
  CHECK(refused(kmirror_cluster_start(&options, &none), "time-out"));
  options = (kmirror_cluster_options){sizeof(options), .settings = &typo, .setting_count = 1};
  CHECK(refused(kmirror_cluster_start(&options, &none), "num.partition"));
  CHECK(refused(kmirror_cluster_start(NULL, NULL), "null"));
  OK(kmirror_cluster_start(NULL, &none));
  kmirror_cluster_destroy(none);
  kmirror_cluster_destroy(NULL);

  CHECK(*kmirror_cluster_bootstrap_servers(NULL) == '\0' && *kmirror_cluster_name(NULL) == '\0');
  CHECK(refused(kmirror_cluster_crash(NULL), "null"));
  CHECK(refused(kmirror_cluster_stop_mirror(b, NULL), "null"));
  CHECK(refused(kmirror_cluster_end_offset(a, orders, NULL), "null"));
  CHECK(refused(kmirror_cluster_create_topic(a, (kmirror_slice){NULL, 3}, 1), "null"));
  CHECK(refused(kmirror_cluster_start_mirror(b, a, all_topics, NULL, 1), "null"));
  CHECK(refused(kmirror_cluster_delay_mirror(b, a, -1), "delay"));
  CHECK(refused(kmirror_cluster_await_state(b, a, orders, kmirror_text("BROKEN")), "BROKEN"));
  CHECK(refused(kmirror_cluster_elect_uncleanly(a, orders, 1, NULL), "offset 1"));
  OK(kmirror_cluster_elect_uncleanly(a, orders, 0, NULL));
  CHECK(kmirror_cluster_create_topic(a, orders.topic, 1) == KMIRROR_CONFLICT);
  CHECK(kmirror_cluster_elect(b, orders) == KMIRROR_NOT_FOUND);
  CHECK(kmirror_cluster_stop_mirror(b, a) == KMIRROR_NOT_FOUND);
}

static void run(void (*test)(kmirror_cluster* a, kmirror_cluster* b)) {
  kmirror_cluster* a = start("a");
  kmirror_cluster* b = start("b");
  OK(kmirror_cluster_create_topic(a, orders.topic, 1));
  test(a, b);
  kmirror_cluster_destroy(b);
  kmirror_cluster_destroy(a);
}

int main(void) {
  run(lags_fails_over_and_fails_back);
  run(survives_elections_and_a_restart);
  run(refuses_what_is_wrong);
  return EXIT_SUCCESS;
}
