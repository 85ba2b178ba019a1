#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_CONNECTION_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_CONNECTION_H_

// One connection to one broker, from its opening to its end. It never reconnects.
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/adapters/client/internal/connection/environment.h"
#include "kmirror/adapters/client/internal/connection/io.h"
#include "kmirror/adapters/client/internal/connection/pipeline.h"
#include "kmirror/adapters/client/internal/connection/versions.h"
#include "kmirror/async/scope.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::client::internal {

// A response that cannot be decoded is retriable, as a broken connection is.
absl::Status DecodeReply(const Address& from, const Reply& reply, wire::MessageRef response);

// A response that is on its way. Await it at most once.
template <typename Response>
class [[nodiscard]] Awaited {
 public:
  Awaited(Address from, Future<absl::StatusOr<Reply>> reply)
      : from_(std::move(from)), reply_(std::move(reply)) {}

  bool await_ready() const { return reply_.await_ready(); }
  void await_suspend(std::coroutine_handle<> waiter) { reply_.await_suspend(waiter); }
  absl::StatusOr<Response> await_resume() {
    const absl::StatusOr<Reply> reply = reply_.await_resume();
    if (!reply.ok()) return reply.status();
    Response response;
    absl::Status status = DecodeReply(from_, *reply, wire::MessageRef(response));
    if (!status.ok()) return status;
    return response;
  }

 private:
  Address from_;
  Future<absl::StatusOr<Reply>> reply_;
};

// Every future that it gives is fulfilled, in a task of its own, even if the connection is
// destroyed first. Errors begin with the address.
class Connection {
 public:
  enum class Peer : uint8_t {
    kAnyBroker,
    // Must be Kafka 2.1 or later, and is asked for its cluster's id.
    kSource,
  };

  // Begins to connect. After `failures` attempts in a row it backs off first, and allows longer.
  Connection(Environment& environment, Address address, Peer peer, int failures = 0);
  ~Connection();

  const Address& address() const { return address_; }
  bool closed() const { return !status_.ok(); }
  bool was_ready() const { return was_ready_; }
  // Why it is closed.
  const absl::Status& status() const { return status_; }

  // Ends when the connection is secured and logged in, or closed.
  Future<absl::Status> Ready();

  void Close(const absl::Status& why);

  // REQUIRES, for all that follows: Ready() has ended.

  const std::string& cluster_id() const { return cluster_id_; }

  // The highest version that both ends know, or -1.
  int16_t VersionOf(const wire::Api& api) const { return versions_.Best(api); }
  SourceAbilities abilities() const { return versions_.Abilities(); }

  // Requests are pipelined. Unsupported if the broker lacks the version.
  Future<absl::StatusOr<Reply>> Send(wire::MessageRef request, int16_t version, Expectation expect);

  template <typename Request>
  Awaited<typename Request::Response> Send(const Request& request) {
    return {address_, Send(wire::MessageRef(request), VersionOf(Request::kApi), Expectation())};
  }

 private:
  enum class Step : uint8_t { kConnect, kTls, kVersions, kLogin, kIdentify };

  Task<> Run();
  Task<> Serve();
  Task<> Open();
  Task<> Dial();
  Task<> Negotiate();
  Task<ApiRanges> AskVersions(int16_t version);
  Task<> Authenticate();
  Task<> Identify();
  // Sends ahead of the queue.
  Task<Reply> Exchange(wire::MessageRef request, int16_t version);

  Future<absl::StatusOr<Reply>> Enqueue(wire::MessageRef request, int16_t version,
                                        Expectation expect, std::deque<EncodedRequest>& queue);
  void OnSetupTimeout();
  void OnStreamFailure(const absl::Status& why);
  absl::Status WithHint(const absl::Status& why) const;
  void WakeWriter();
  void Announce(const absl::Status& outcome);

  Environment& environment_;
  const Address address_;
  const Peer peer_;
  const int failures_;

  absl::Status status_;
  bool was_ready_ = false;
  Step step_ = Step::kConnect;
  ApiRanges versions_;
  std::string cluster_id_;
  Clock::time_point renew_login_at_ = Clock::time_point::max();

  std::vector<Promise<absl::Status>> awaiting_ready_;
  std::deque<EncodedRequest> queue_;
  std::optional<Promise<absl::Status>> idle_writer_;

  kmirror::internal::Scope scope_;
  Alarm setup_alarm_;
  std::unique_ptr<Pipeline> pipeline_;
  Task<> run_;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_CONNECTION_H_
