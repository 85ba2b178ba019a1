#ifndef KMIRROR_TESTS_ADAPTERS_CLIENT_SCRIPTED_BROKER_H_
#define KMIRROR_TESTS_ADAPTERS_CLIENT_SCRIPTED_BROKER_H_

// A server on loopback that answers Kafka's requests as a test tells it to.
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/cord.h"
#include "kmirror/wire/internal/protocol/api_versions.h"
#include "kmirror/wire/internal/protocol/frame.h"
#include "kmirror/wire/internal/protocol/metadata.h"

struct ssl_ctx_st;

namespace kmirror::client {

// The highest version of each API, by key.
using MaxVersions = std::map<int16_t, int16_t>;
MaxVersions Kafka21();
MaxVersions Kafka44();

// Each connection has a thread, on which the handlers run, and is served one request at a time.
class ScriptedBroker {
 public:
  struct Received {
    int connection = 0;
    wire::RequestHeader header;
    absl::Cord frame;
  };
  struct Action {
    std::string bytes;
    bool hang_up = false;
  };
  using Handler = std::function<Action(const Received&)>;

  // At first it answers ApiVersions and Metadata, as broker 1 of the cluster "source", and hangs up
  // on all else.
  explicit ScriptedBroker(MaxVersions versions = Kafka44(), ssl_ctx_st* tls = nullptr);
  ~ScriptedBroker();

  uint16_t port() const { return port_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }
  wire::MetadataResponse::Broker AsBroker(int32_t id) const {
    return {BrokerId(id), "127.0.0.1", port_};
  }

  void OnRaw(const wire::Api& api, Handler handler);

  template <typename Request>
  void On(std::function<typename Request::Response(const Request&)> handler) {
    OnRaw(Request::kApi, [handler](const Received& received) {
      return Answer(received, handler(Read<Request>(received)));
    });
  }

  template <typename Request>
  void Always(const typename Request::Response& response) {
    On<Request>([response](const Request&) { return response; });
  }

  // The real answer to ApiVersions.
  Action Versions(const Received& received) const;
  void Describes(const std::string& cluster_id, std::vector<wire::MetadataResponse::Broker> brokers,
                 std::vector<wire::MetadataResponse::Topic> topics = {});

  template <typename Request>
  static Request Read(const Received& received) {
    return wire::DecodeRequest<Request>(received.header, received.frame).value();
  }
  template <typename Response>
  static Action Answer(const Received& received, const Response& response) {
    return {std::string(wire::EncodeResponse(received.header, response).value())};
  }

  // What has come so far. Waits until that is `at_least`.
  std::vector<Received> Requests(const wire::Api& api, size_t at_least = 0);
  template <typename Request>
  Request Last() {
    return Read<Request>(Requests(Request::kApi, 1).back());
  }

  // Returns once the client has closed its ends too, and so knows.
  void HangUpOnAll();
  void WaitForOpenConnections(size_t count);
  // From now on, connections are refused. The port stays reserved.
  void StopListening();

 private:
  void Accept();
  void Serve(int socket, int connection);
  Action Dispatch(const Received& received);

  const MaxVersions versions_;
  ssl_ctx_st* const tls_;
  int listener_ = -1;
  uint16_t port_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<int16_t, Handler> handlers_;
  std::vector<Received> received_;
  std::list<int> open_sockets_;
  std::vector<std::thread> servers_;
  std::thread acceptor_;
};

// A loopback address that refuses connections for as long as this lives.
class ClosedPort {
 public:
  ClosedPort();
  ~ClosedPort();

  uint16_t port() const { return port_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

 private:
  uint16_t port_ = 0;
  int socket_;
};

}  // namespace kmirror::client

#endif  // KMIRROR_TESTS_ADAPTERS_CLIENT_SCRIPTED_BROKER_H_
