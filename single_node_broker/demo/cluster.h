#ifndef KMIRROR_SINGLE_NODE_BROKER_DEMO_CLUSTER_H_
#define KMIRROR_SINGLE_NODE_BROKER_DEMO_CLUSTER_H_

// A cluster as its users see it: a producer, a consumer and an operator, over TCP.
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/adapters/client/internal/blocking_connection.h"
#include "kmirror/state/catalog.h"
#include "kmirror/wire/admin.h"
#include "kmirror/wire/internal/protocol/metadata.h"
#include "kmirror/wire/records.h"

namespace kmirror::demo {

// The demo ends at the first thing that goes wrong.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void Must(const absl::Status& status) {
  if (!status.ok()) throw Failure(std::string(status.message()));
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

using DescribedPartitions = std::map<TopicPartition, wire::DescribedPartition>;

// Every method waits for its answer, and throws Failure.
class Cluster {
 public:
  // Takes a Kafka client's settings.
  explicit Cluster(const Properties& settings);

  template <typename Request>
  typename Request::Response Send(const Request& request) {
    return Must(any_broker_->Send(request));
  }

  // What kafka-cluster-mirrors sends.
  template <typename Request>
  typename Request::Response Admin(const Request& request) {
    return Must(wire::UnpackResponse<Request>(Must(any_broker_->Carry(Must(wire::Pack(request))))));
  }

  // Gives the warnings.
  std::vector<std::string> CreateMirror(const std::string& mirror, const Properties& settings);
  void StartMirror(const std::string& mirror, std::vector<std::string> patterns = {".*"});
  DescribedPartitions DescribeMirror(const std::string& mirror);

  void CreateTopic(const std::string& topic, int32_t partitions);
  wire::MetadataResponse::Topic DescribeTopic(const std::string& topic);

  // The offset of the batch, or why the broker refused it.
  absl::StatusOr<Offset> Produce(const TopicPartition& partition, const wire::Batch& batch);
  OffsetRange Offsets(const TopicPartition& partition);
  // Whole batches from `offset` on: one fetch's worth, or up to the log's end.
  absl::Cord Fetch(const TopicPartition& partition, Offset offset);
  absl::Cord FetchAll(const TopicPartition& partition);

  // These two work only on a cluster of one broker.
  void Commit(const std::string& group, const TopicPartition& partition, Offset offset);
  Offset Committed(const std::string& group, const TopicPartition& partition);

 private:
  wire::MetadataResponse Metadata(const std::string& topic);
  client::BlockingConnection& LeaderOf(const TopicPartition& partition);

  Properties settings_;
  std::unique_ptr<client::BlockingConnection> any_broker_;
  // By address.
  std::map<std::string, std::unique_ptr<client::BlockingConnection>> leaders_;
};

}  // namespace kmirror::demo

#endif  // KMIRROR_SINGLE_NODE_BROKER_DEMO_CLUSTER_H_
