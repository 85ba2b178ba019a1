#ifndef KMIRROR_SINGLE_NODE_BROKER_BROKER_H_
#define KMIRROR_SINGLE_NODE_BROKER_BROKER_H_

// A single-node Kafka-compatible broker that runs a mirroring engine. It has no replication,
// transactional producers, retention, compaction or authentication.
#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kmirror/adapters/disk/disk_store.h"
#include "kmirror/single_node_broker/options.h"

namespace kmirror::broker {

// It runs on threads of its own.
class Broker {
 public:
  // Returns once the broker serves. An error is one line that names the cause.
  static absl::StatusOr<std::unique_ptr<Broker>> Start(BrokerOptions options);

  // Stops the broker, and closes its connections.
  virtual ~Broker() = default;

  // With the port that was taken.
  virtual Address address() const = 0;
  virtual std::optional<Address> metrics_address() const = 0;
  virtual disk::DiskStore& store() = 0;

  // Runs `function` on the broker's loop, and waits for it. No request is served meanwhile.
  virtual void Run(absl::FunctionRef<void(Node&)> function) = 0;

  // Stops serving and mirroring, and syncs the logs. Safe to repeat.
  virtual absl::Status Stop() = 0;
};

}  // namespace kmirror::broker

#endif  // KMIRROR_SINGLE_NODE_BROKER_BROKER_H_
