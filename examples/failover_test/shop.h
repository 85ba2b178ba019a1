// The application under test: a shop that writes orders to Kafka, and bills them in a consumer
// group.
#ifndef KMIRROR_EXAMPLES_FAILOVER_TEST_SHOP_H_
#define KMIRROR_EXAMPLES_FAILOVER_TEST_SHOP_H_

#include <librdkafka/rdkafka.h>

#include <map>
#include <memory>
#include <stdexcept>
#include <string>

namespace shop {

// The shop's own database, which outlives any cluster. How often billing has read each order.
using Invoices = std::map<std::string, int>;

// Every method throws if Kafka fails it.
class Shop {
 public:
  Shop(const std::string& servers, Invoices& invoices)
      : invoices_(invoices),
        producer_(Open(RD_KAFKA_PRODUCER, {{"bootstrap.servers", servers},  //
                                           {"enable.idempotence", "true"}})),
        consumer_(Open(RD_KAFKA_CONSUMER, {{"bootstrap.servers", servers},
                                           {"group.id", "billing"},
                                           {"auto.offset.reset", "earliest"},
                                           {"enable.auto.commit", "false"},
                                           {"fetch.wait.max.ms", "10"}})) {
    rd_kafka_poll_set_consumer(consumer_.get());
    rd_kafka_topic_partition_list_t* topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, kTopic, RD_KAFKA_PARTITION_UA);
    const rd_kafka_resp_err_t error = rd_kafka_subscribe(consumer_.get(), topics);
    rd_kafka_topic_partition_list_destroy(topics);
    Check(error);
  }

  // Returns once Kafka has acknowledged it.
  void Order(std::string order) {
    Check(rd_kafka_producev(producer_.get(), RD_KAFKA_V_RKT(topic_.get()),
                            RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                            RD_KAFKA_V_VALUE(order.data(), order.size()),
                            RD_KAFKA_V_OPAQUE(&delivery_), RD_KAFKA_V_END));
    Check(rd_kafka_flush(producer_.get(), kTimeoutMs));
    Check(delivery_);
  }

  // Reads the next order, commits, and gives it.
  std::string BillNext() {
    const std::unique_ptr<rd_kafka_message_t, void (*)(rd_kafka_message_t*)> message(
        rd_kafka_consumer_poll(consumer_.get(), kTimeoutMs), rd_kafka_message_destroy);
    Check(message ? message->err : RD_KAFKA_RESP_ERR__TIMED_OUT);
    std::string order(static_cast<const char*>(message->payload), message->len);
    ++invoices_[order];
    Check(rd_kafka_commit_message(consumer_.get(), message.get(), /*async=*/0));
    return order;
  }

 private:
  using Client = std::unique_ptr<rd_kafka_t, void (*)(rd_kafka_t*)>;

  static constexpr char kTopic[] = "orders";
  static constexpr int kTimeoutMs = 30'000;

  static void Check(rd_kafka_resp_err_t error) {
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) throw std::runtime_error(rd_kafka_err2str(error));
  }

  static void OnDelivery(rd_kafka_t* /*client*/, const rd_kafka_message_t* message, void* /*all*/) {
    *static_cast<rd_kafka_resp_err_t*>(message->_private) = message->err;
  }

  static Client Open(rd_kafka_type_t type, const std::map<std::string, std::string>& settings) {
    char error[512] = "";
    rd_kafka_conf_t* conf = rd_kafka_conf_new();
    if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_dr_msg_cb(conf, OnDelivery);
    bool valid = true;
    for (const auto& [key, value] : settings) {
      valid &= rd_kafka_conf_set(conf, key.c_str(), value.c_str(), error, sizeof(error)) == 0;
    }
    rd_kafka_t* client = valid ? rd_kafka_new(type, conf, error, sizeof(error)) : nullptr;
    if (client != nullptr) return {client, rd_kafka_destroy};
    rd_kafka_conf_destroy(conf);
    throw std::runtime_error(error);
  }

  Invoices& invoices_;
  rd_kafka_resp_err_t delivery_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  Client producer_;
  Client consumer_;
  // Given only the name, librdkafka would take up to a second to look for the topic's leader.
  std::unique_ptr<rd_kafka_topic_t, void (*)(rd_kafka_topic_t*)> topic_{
      rd_kafka_topic_new(producer_.get(), kTopic, nullptr), rd_kafka_topic_destroy};
};

}  // namespace shop

#endif  // KMIRROR_EXAMPLES_FAILOVER_TEST_SHOP_H_
