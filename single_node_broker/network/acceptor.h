#ifndef KMIRROR_SINGLE_NODE_BROKER_NETWORK_ACCEPTOR_H_
#define KMIRROR_SINGLE_NODE_BROKER_NETWORK_ACCEPTOR_H_

// A listening socket.
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "kmirror/adapters/asio/executor.h"
#include "kmirror/single_node_broker/options.h"

namespace kmirror::broker {

inline Address ToAddress(const asio::ip::tcp::endpoint& endpoint) {
  return {endpoint.address().to_string(), endpoint.port()};
}

// Destroy it once its loop has stopped.
class Acceptor {
 public:
  Acceptor(asio::io_context& loop, Observer& log)
      : executor_(MakeAsioExecutor(loop)), acceptor_(loop), log_(log) {}

  absl::Status Listen(const Address& address);
  const asio::ip::tcp::endpoint& endpoint() const { return endpoint_; }

  // Passes on every connection from now on. Call it once, on the loop.
  void Accept(std::function<void(asio::ip::tcp::socket)> serve);

 private:
  std::error_code Bind(const Address& address);

  std::shared_ptr<Executor> executor_;
  asio::ip::tcp::acceptor acceptor_;
  asio::ip::tcp::endpoint endpoint_;
  Observer& log_;
};

}  // namespace kmirror::broker

#endif  // KMIRROR_SINGLE_NODE_BROKER_NETWORK_ACCEPTOR_H_
