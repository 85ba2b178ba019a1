#include "kmirror/single_node_broker/network/acceptor.h"

#include <fcntl.h>

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace kmirror::broker {
namespace {

using asio::ip::tcp;

constexpr absl::Duration kAcceptBackoff = absl::Milliseconds(250);

// Asio leaves its sockets to child processes. A program that a test starts would then keep the port
// and the connections of an embedded broker open, long after that has stopped.
void CloseOnExec(int socket) { fcntl(socket, F_SETFD, FD_CLOEXEC); }

}  // namespace

absl::Status Acceptor::Listen(const Address& address) {
  const std::error_code error = Bind(address);
  if (!error) return absl::OkStatus();
  // The system's "already in use" would fool a script that waits for the word "ready".
  const std::string why =
      error == asio::error::address_in_use ? "the port is in use" : error.message();
  return absl::UnavailableError(absl::StrCat("cannot listen on ", address.ToString(), ": ", why));
}

std::error_code Acceptor::Bind(const Address& address) {
  std::error_code error;
  const tcp::resolver::results_type found =
      tcp::resolver(acceptor_.get_executor())
          .resolve(address.host, absl::StrCat(address.port), tcp::resolver::numeric_service, error);
  if (error) return error;
  // Clients try IPv4 first for a name that has both, such as localhost.
  const auto v4 = std::find_if(found.begin(), found.end(), [](const auto& entry) {
    return entry.endpoint().address().is_v4();
  });
  const tcp::endpoint wanted = *(v4 != found.end() ? v4 : found.begin());

  if (acceptor_.open(wanted.protocol(), error)) return error;
  CloseOnExec(acceptor_.native_handle());
  if (acceptor_.set_option(tcp::acceptor::reuse_address(true), error) ||
      acceptor_.bind(wanted, error) ||
      acceptor_.listen(tcp::acceptor::max_listen_connections, error)) {
    return error;
  }
  endpoint_ = acceptor_.local_endpoint(error);
  return error;
}

void Acceptor::Accept(std::function<void(tcp::socket)> serve) {
  acceptor_.async_accept([this, serve](std::error_code error, tcp::socket socket) {
    if (error) {
      log_.Log(Severity::kWarning, absl::StrCat("cannot accept a connection: ", error.message()));
      return executor_->PostAfter(kAcceptBackoff, [this, serve] { Accept(serve); });
    }
    CloseOnExec(socket.native_handle());
    serve(std::move(socket));
    Accept(serve);
  });
}

}  // namespace kmirror::broker
