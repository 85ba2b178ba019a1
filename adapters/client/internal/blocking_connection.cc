#include "kmirror/adapters/client/internal/blocking_connection.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/connection/carrier.h"
#include "kmirror/adapters/client/internal/connection/connection.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/wire/internal/protocol/describe_cluster.h"

namespace kmirror::client {

using internal::Connection;

class BlockingConnection::State {
 public:
  absl::Status Configure(const Properties& properties, const ClientOptions& options) {
    absl::StatusOr<internal::Environment> environment = internal::Environment::Create(
        loop_.get(), internal::BufferPool(/*max_idle_bytes=*/0), "", properties, options);
    if (!environment.ok()) return environment.status();
    environment_.emplace(*std::move(environment));
    resolved_ = environment_->origin ? environment_->origin->resolved : properties;
    options_ = options;
    return absl::OkStatus();
  }

  const internal::Config& config() const { return environment_->config; }

  absl::StatusOr<std::unique_ptr<BlockingConnection>> To(const internal::Address& broker) const {
    Properties settings = resolved_;
    settings["bootstrap.servers"] = broker.ToString();
    return Create(settings, options_);
  }

  absl::Status Exchange(wire::MessageRef request, wire::MessageRef response,
                        absl::Duration extra_wait) {
    if (absl::Status status = Connect(); !status.ok()) return status;
    const internal::Expectation expect{
        .wait = absl::ToChronoMilliseconds(std::clamp(extra_wait, {}, absl::Hours(24 * 365)))};
    const absl::StatusOr<internal::Reply> reply =
        Await(connection_->Send(request, connection_->VersionOf(request.api()), expect));
    absl::Status status = reply.ok()
                              ? internal::DecodeReply(connection_->address(), *reply, response)
                              : reply.status();
    if (!IsRetriable(status)) {
      answered_ |= status.ok();
      return status;
    }
    // A listener that wants a login hangs up on the first request that needs one.
    const bool hint = internal::IsHangUp(status) && !answered_ && !environment_->config.sasl;
    return OutcomeUnknownError(absl::StrCat(
        status.message(), hint ? "; if the listener requires SASL, set security.protocol" : ""));
  }

  // REQUIRES: a connection was made.
  std::string address() const { return connection_->address().ToString(); }

 private:
  template <typename R>
  R Await(internal::Future<R> future) {
    loop_.RunUntil([&] { return future.await_ready(); });
    return future.await_resume();
  }

  absl::Status Connect() {
    // The broker may have hung up since the last call.
    loop_.CatchUp();
    if (connection_ != nullptr && !connection_->closed()) return absl::OkStatus();
    std::vector<absl::Status> failures;
    for (const internal::Address& address : environment_->config.bootstrap) {
      connection_ =
          std::make_unique<Connection>(*environment_, address, Connection::Peer::kAnyBroker);
      failures.push_back(Await(connection_->Ready()));
      if (failures.back().ok()) return absl::OkStatus();
    }
    return internal::NoneAnswered(failures);
  }

  Properties resolved_;
  ClientOptions options_;
  internal::PrivateLoop loop_;
  std::optional<internal::Environment> environment_;
  std::unique_ptr<Connection> connection_;
  bool answered_ = false;
};

absl::StatusOr<std::unique_ptr<BlockingConnection>> BlockingConnection::Create(
    const Properties& properties, ClientOptions options) {
  auto state = std::make_unique<State>();
  if (absl::Status status = state->Configure(properties, options); !status.ok()) return status;
  return std::unique_ptr<BlockingConnection>(new BlockingConnection(std::move(state)));
}

BlockingConnection::BlockingConnection(std::unique_ptr<State> state) : state_(std::move(state)) {}

BlockingConnection::~BlockingConnection() = default;

const internal::Config& BlockingConnection::config() const { return state_->config(); }

absl::StatusOr<std::unique_ptr<BlockingConnection>> BlockingConnection::To(
    const internal::Address& broker) const {
  return state_->To(broker);
}

absl::StatusOr<wire::AdminCarrier> BlockingConnection::Carry(wire::AdminCarrier request,
                                                             absl::Duration extra_wait) {
  absl::StatusOr<wire::DescribeClusterResponse> response =
      Send(wire::DescribeClusterRequest{.carrier = std::move(request)}, extra_wait);
  if (IsUnsupported(response.status())) return internal::NoMirroring(state_->address());
  if (!response.ok()) return response.status();
  return internal::Unwrap(state_->address(), *std::move(response));
}

absl::Status BlockingConnection::Exchange(wire::MessageRef request, wire::MessageRef response,
                                          absl::Duration extra_wait) {
  return state_->Exchange(request, response, extra_wait);
}

}  // namespace kmirror::client
