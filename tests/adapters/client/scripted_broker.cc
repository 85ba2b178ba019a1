#include "tests/adapters/client/scripted_broker.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <memory>
#include <stdexcept>
#include <utility>

namespace kmirror::client {
namespace {

constexpr std::chrono::seconds kPatience{40};

void Require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

int BindToLoopback(uint16_t& port) {
  const int bound = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  Require(bind(bound, generic, size) == 0 && getsockname(bound, generic, &size) == 0, "bind");
  port = ntohs(address.sin_port);
  return bound;
}

// The server's end of a connection, with or without TLS.
class Link {
 public:
  Link(int socket, SSL_CTX* tls)
      : socket_(socket), session_(tls != nullptr ? SSL_new(tls) : nullptr, SSL_free) {
    if (session_ == nullptr) return;
    SSL_set_fd(session_.get(), socket);
    SSL_set_accept_state(session_.get());
  }

  std::optional<absl::Cord> ReadFrame() {
    wire::FramePrefix prefix = {};
    if (!Read(reinterpret_cast<char*>(prefix.data()), prefix.size())) return std::nullopt;
    const absl::StatusOr<size_t> size = wire::FrameSize(prefix);
    std::string frame(size.value_or(0), '\0');
    if (!size.ok() || !Read(frame.data(), frame.size())) return std::nullopt;
    return absl::Cord(std::move(frame));
  }

  void Write(absl::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count =
          session_ ? SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size()))
                   : write(socket_, bytes.data(), bytes.size());
      if (count <= 0) return;
      bytes.remove_prefix(static_cast<size_t>(count));
    }
  }

 private:
  bool Read(char* out, size_t size) {
    while (size > 0) {
      const ssize_t count = session_ ? SSL_read(session_.get(), out, static_cast<int>(size))
                                     : read(socket_, out, size);
      if (count <= 0) return false;
      out += count;
      size -= static_cast<size_t>(count);
    }
    return true;
  }

  int socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> session_;
};

// Only on the server's threads, so that a SIGPIPE from the client would still end the test.
void BlockSigpipe() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace

MaxVersions Kafka21() {
  return {{1, 10}, {2, 4},  {3, 7},  {9, 5},  {10, 2}, {16, 2},
          {17, 1}, {18, 2}, {23, 2}, {29, 1}, {32, 2}, {36, 0}};
}

MaxVersions Kafka44() {
  return {{1, 18}, {2, 11}, {3, 13}, {9, 10}, {10, 6}, {16, 5}, {17, 1},
          {18, 5}, {23, 4}, {29, 3}, {32, 4}, {36, 2}, {60, 2}, {90, 1}};
}

ScriptedBroker::ScriptedBroker(MaxVersions versions, SSL_CTX* tls)
    : versions_(std::move(versions)), tls_(tls) {
  listener_ = BindToLoopback(port_);
  Require(listen(listener_, SOMAXCONN) == 0, "listen");
  OnRaw(wire::kApiVersionsApi, [this](const Received& received) { return Versions(received); });
  Describes("source", {AsBroker(1)});
  acceptor_ = std::thread([this] { Accept(); });
}

ScriptedBroker::~ScriptedBroker() {
  StopListening();
  {
    const std::lock_guard lock(mutex_);
    for (const int socket : open_sockets_) shutdown(socket, SHUT_RDWR);
  }
  for (std::thread& server : servers_) server.join();
  close(listener_);
}

void ScriptedBroker::OnRaw(const wire::Api& api, Handler handler) {
  const std::lock_guard lock(mutex_);
  handlers_[api.key] = std::move(handler);
}

ScriptedBroker::Action ScriptedBroker::Versions(const Received& received) const {
  wire::ApiVersionsResponse response;
  if (received.header.api_version > versions_.at(wire::kApiVersionsApi.key)) {
    Received as_v0 = received;
    as_v0.header.api_version = 0;
    response.error_code = ErrorCode::kUnsupportedVersion;
    return Answer(as_v0, response);
  }
  for (const auto& [key, max] : versions_) response.api_keys.push_back({key, 0, max});
  return Answer(received, response);
}

void ScriptedBroker::Describes(const std::string& cluster_id,
                               std::vector<wire::MetadataResponse::Broker> brokers,
                               std::vector<wire::MetadataResponse::Topic> topics) {
  Always<wire::MetadataRequest>(
      {.brokers = std::move(brokers), .cluster_id = cluster_id, .topics = std::move(topics)});
}

std::vector<ScriptedBroker::Received> ScriptedBroker::Requests(const wire::Api& api,
                                                               size_t at_least) {
  std::vector<Received> found;
  std::unique_lock lock(mutex_);
  const auto enough = [&] {
    found.clear();
    std::ranges::copy_if(received_, std::back_inserter(found),
                         [&](const Received& one) { return one.header.api_key == api.key; });
    return found.size() >= at_least;
  };
  Require(changed_.wait_for(lock, kPatience, enough), "the request never came");
  return found;
}

void ScriptedBroker::HangUpOnAll() {
  {
    const std::lock_guard lock(mutex_);
    for (const int socket : open_sockets_) shutdown(socket, SHUT_WR);
  }
  WaitForOpenConnections(0);
}

void ScriptedBroker::WaitForOpenConnections(size_t count) {
  std::unique_lock lock(mutex_);
  Require(changed_.wait_for(lock, kPatience, [&] { return open_sockets_.size() == count; }),
          "the number of connections never came");
}

void ScriptedBroker::StopListening() {
  shutdown(listener_, SHUT_RDWR);
  if (acceptor_.joinable()) acceptor_.join();
}

void ScriptedBroker::Accept() {
  BlockSigpipe();
  for (int connection = 0;; ++connection) {
    const int socket = accept(listener_, nullptr, nullptr);
    if (socket < 0) return;
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    const std::lock_guard lock(mutex_);
    open_sockets_.push_back(socket);
    servers_.emplace_back([this, socket, connection] { Serve(socket, connection); });
  }
}

void ScriptedBroker::Serve(int socket, int connection) {
  Link link(socket, tls_);
  while (const std::optional<absl::Cord> frame = link.ReadFrame()) {
    const Action action = Dispatch({connection, wire::ParseRequestHeader(*frame).value(), *frame});
    link.Write(action.bytes);
    if (action.hang_up) break;
  }
  // Closing with bytes unread would reset the connection, and could lose what was written.
  shutdown(socket, SHUT_WR);
  for (char unread[512]; read(socket, unread, sizeof(unread)) > 0;) continue;
  const std::lock_guard lock(mutex_);
  open_sockets_.remove(socket);
  close(socket);
  changed_.notify_all();
}

ScriptedBroker::Action ScriptedBroker::Dispatch(const Received& received) {
  std::unique_lock lock(mutex_);
  received_.push_back(received);
  changed_.notify_all();
  const Handler handler = handlers_[received.header.api_key];
  lock.unlock();
  return handler ? handler(received) : Action{.hang_up = true};
}

ClosedPort::ClosedPort() : socket_(BindToLoopback(port_)) {}

ClosedPort::~ClosedPort() { close(socket_); }

}  // namespace kmirror::client
