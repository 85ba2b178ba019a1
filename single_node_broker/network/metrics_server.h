#ifndef KMIRROR_SINGLE_NODE_BROKER_NETWORK_METRICS_SERVER_H_
#define KMIRROR_SINGLE_NODE_BROKER_NETWORK_METRICS_SERVER_H_

// Serves `GET /metrics` to Prometheus.
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "kmirror/adapters/asio/executor.h"
#include "kmirror/single_node_broker/options.h"

namespace kmirror::broker {

// It answers one request for each connection. Destroy it once its loop has stopped.
class MetricsServer {
 public:
  // Takes the port.
  static absl::StatusOr<std::unique_ptr<MetricsServer>> Listen(asio::io_context& loop,
                                                               const Address& address,
                                                               Observer& log);
  virtual ~MetricsServer() = default;

  virtual Address address() const = 0;

  // Begins to accept. Call it once, on the loop, where `page` is then called for each request.
  virtual void Serve(std::function<std::string()> page) = 0;
};

}  // namespace kmirror::broker

#endif  // KMIRROR_SINGLE_NODE_BROKER_NETWORK_METRICS_SERVER_H_
