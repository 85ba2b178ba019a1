#ifndef KMIRROR_SINGLE_NODE_BROKER_NETWORK_SERVER_H_
#define KMIRROR_SINGLE_NODE_BROKER_NETWORK_SERVER_H_

// Accepts connections, and moves frames between them and a handler.
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "kmirror/adapters/asio/executor.h"
#include "kmirror/host.h"
#include "kmirror/single_node_broker/options.h"

namespace kmirror::broker {

// The two ends of a connection.
struct Peer {
  Address remote;
  Address local;
};

// Takes one request, without its size. Completes, on the loop, with the bytes to send, which may be
// none. An error closes the connection.
using FrameHandler =
    std::function<void(const Peer& peer, const absl::Cord& frame, Callback<absl::Cord> done)>;

// As in Kafka, a connection's next request is read only once the last is answered. That keeps the
// responses in order, and bounds what one client can make the broker hold.
//
// Destroy it once its loop has stopped.
class Server {
 public:
  // Takes the port. `options` must outlive the server, and have an observer.
  static absl::StatusOr<std::unique_ptr<Server>> Listen(asio::io_context& loop,
                                                        const BrokerOptions& options);
  virtual ~Server() = default;

  virtual Address address() const = 0;
  virtual bool on_loopback() const = 0;

  // Begins to accept. Call it once, on the loop.
  virtual void Serve(FrameHandler handler) = 0;
};

}  // namespace kmirror::broker

#endif  // KMIRROR_SINGLE_NODE_BROKER_NETWORK_SERVER_H_
