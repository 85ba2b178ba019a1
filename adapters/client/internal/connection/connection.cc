#include "kmirror/adapters/client/internal/connection/connection.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/connection/login.h"
#include "kmirror/adapters/client/internal/connection/tls_stream.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/version.h"
#include "kmirror/wire/internal/protocol/api_versions.h"
#include "kmirror/wire/internal/protocol/metadata.h"

namespace kmirror::client::internal {
namespace {

constexpr char kSoftwareName[] = "kmirror";
// How every version of an ApiVersions response begins, if it is a refusal.
constexpr absl::string_view kUnsupportedVersionCode("\x00\x23", 2);

Millis Doubled(Millis first, int times, Millis most) {
  return std::min(first * (int64_t{1} << std::min(times, 20)), most);
}

// Whoever waits may destroy the connection, so it is never resumed from inside it.
template <typename R>
void SetLater(Executor& executor, Promise<R> promise, R result) {
  executor.Post([promise = std::move(promise), result = std::move(result)]() mutable {
    promise.Set(std::move(result));
  });
}

}  // namespace

absl::Status DecodeReply(const Address& from, const Reply& reply, wire::MessageRef response) {
  absl::Status status = response.Decode(reply.body, reply.version, {});
  if (status.ok()) return status;
  return InContext(from.ToString(), RetriableError(status.message()));
}

Connection::Connection(Environment& environment, Address address, Peer peer, int failures)
    : environment_(environment),
      address_(std::move(address)),
      peer_(peer),
      failures_(failures),
      scope_(environment.executor),
      setup_alarm_(environment.loop, [this] { OnSetupTimeout(); }),
      run_(Run()) {
  run_.Start();
}

Connection::~Connection() { Close(RetriableError("the connection was closed")); }

Future<absl::Status> Connection::Ready() {
  const Promise<absl::Status> promise;
  if (was_ready_ || closed()) {
    promise.Set(status_);
  } else {
    awaiting_ready_.push_back(promise);
  }
  return promise.future();
}

void Connection::Close(const absl::Status& why) {
  if (closed()) return;
  status_ = InContext(address_.ToString(), why);
  setup_alarm_.Clear();
  // Either of the coroutines may be the caller, so they end in a task of their own.
  scope_.Post([this] {
    run_ = {};
    pipeline_.reset();
  });
  Announce(status_);
  if (pipeline_ != nullptr) pipeline_->Abandon(status_);
  for (EncodedRequest& request : std::exchange(queue_, {})) std::move(request.done)(status_);
}

Future<absl::StatusOr<Reply>> Connection::Send(wire::MessageRef request, int16_t version,
                                               Expectation expect) {
  WakeWriter();
  return Enqueue(request, version, std::move(expect), queue_);
}

Future<absl::StatusOr<Reply>> Connection::Enqueue(wire::MessageRef request, int16_t version,
                                                  Expectation expect,
                                                  std::deque<EncodedRequest>& queue) {
  const Promise<absl::StatusOr<Reply>> promise;
  if (closed()) {
    promise.Set(status_);
  } else if (version < 0) {
    promise.Set(UnsupportedError(absl::StrCat(address_.ToString(), ": the broker does not serve ",
                                              request.api().name, " in a version that we know")));
  } else if (absl::StatusOr<absl::Cord> body = request.Encode(version); !body.ok()) {
    promise.Set(body.status());
  } else {
    queue.push_back({&request.api(), version, *std::move(body), std::move(expect),
                     [executor = environment_.executor, promise](absl::StatusOr<Reply> reply) {
                       SetLater(*executor, promise, std::move(reply));
                     }});
  }
  return promise.future();
}

Task<> Connection::Run() {
  const absl::Status status = co_await Serve();
  Close(WithHint(status));
  co_return status;
}

Task<> Connection::Serve() {
  CO_TRY(Open());
  while (!closed()) {
    if (queue_.empty()) {
      CO_TRY(idle_writer_.emplace().future());
      continue;
    }
    // Nothing may come between the steps of a login, so the writer itself takes them.
    if (Clock::now() >= renew_login_at_) {
      setup_alarm_.Set(Clock::now() + environment_.config.request_timeout);
      if (absl::Status fresh = environment_.RefreshCredentials(); !fresh.ok()) co_return fresh;
      CO_TRY(Authenticate());
      setup_alarm_.Clear();
      if (closed()) break;
    }
    Task<> write = pipeline_->Write(std::move(queue_.front()));
    queue_.pop_front();
    CO_TRY(std::move(write));
  }
  co_return status_;
}

Task<> Connection::Open() {
  const Config& config = environment_.config;
  if (failures_ > 0) {
    const Millis pause =
        Doubled(config.reconnect_backoff, failures_ - 1, config.reconnect_backoff_max);
    CO_TRY(scope_.Sleep(absl::FromChrono(pause)));
  }
  setup_alarm_.Set(Clock::now() +
                   Doubled(config.setup_timeout, failures_, config.setup_timeout_max));
  if (absl::Status fresh = environment_.RefreshCredentials(); !fresh.ok()) co_return fresh;
  CO_TRY(Negotiate());
  if (peer_ == Peer::kSource) {
    if (absl::Status fit = versions_.CheckSource(); !fit.ok()) co_return fit;
  }
  if (config.sasl) {
    CO_TRY(Authenticate());
  }
  if (peer_ == Peer::kSource) {
    step_ = Step::kIdentify;
    CO_TRY(Identify());
  }
  if (closed()) co_return status_;
  setup_alarm_.Clear();
  was_ready_ = true;
  Announce(absl::OkStatus());
  co_return absl::OkStatus();
}

Task<> Connection::Dial() {
  pipeline_.reset();
  step_ = Step::kConnect;
  CO_ASSIGN(std::unique_ptr<Stream> stream, ConnectTcp(environment_.loop, address_, failures_,
                                                       environment_.config.receive_buffer_bytes));
  if (environment_.tls) {
    step_ = Step::kTls;
    CO_ASSIGN(stream, StartTls(std::move(stream), *environment_.tls, address_.host));
  }
  step_ = Step::kVersions;
  pipeline_ = std::make_unique<Pipeline>(environment_, std::move(stream),
                                         [this](const absl::Status& why) { OnStreamFailure(why); });
  co_return absl::OkStatus();
}

// Some brokers hang up on a version of ApiVersions that they do not know.
Task<> Connection::Negotiate() {
  CO_TRY(Dial());
  absl::StatusOr<ApiRanges> versions = co_await AskVersions(wire::kApiVersionsApi.max_version);
  if (IsHangUp(versions.status()) && !closed()) {
    CO_TRY(Dial());
    versions = co_await AskVersions(0);
  }
  if (!versions.ok()) co_return versions.status();
  versions_ = *std::move(versions);
  co_return pipeline_->status();
}

// Others refuse it, in a v0 response that may say which versions they do know. Of the refusal of
// librdkafka's mock cluster, only the error code can be read.
Task<ApiRanges> Connection::AskVersions(int16_t version) {
  const wire::ApiVersionsRequest request{kSoftwareName, KMIRROR_VERSION};
  const wire::MessageRef message(request);
  CO_ASSIGN(const Reply reply, Exchange(message, version));
  if (version > 0 && reply.body.StartsWith(kUnsupportedVersionCode)) {
    const auto refusal = wire::Decode<wire::ApiVersionsResponse>(reply.body, 0);
    const int known = refusal.ok() ? ApiRanges(refusal->api_keys).Best(wire::kApiVersionsApi) : 0;
    co_return co_await AskVersions(static_cast<int16_t>(known > 0 && known < version ? known : 0));
  }
  const auto response = wire::Decode<wire::ApiVersionsResponse>(reply.body, version);
  if (!response.ok()) co_return RetriableError(response.status().message());
  if (response->error_code != ErrorCode::kNone) {
    co_return RetriableError("ApiVersions: " + ErrorName(response->error_code));
  }
  co_return ApiRanges(response->api_keys);
}

Task<> Connection::Authenticate() {
  step_ = Step::kLogin;
  const LoginExchange exchange = [this](wire::MessageRef request) {
    return Exchange(request, VersionOf(request.api()));
  };
  CO_ASSIGN(renew_login_at_, LogIn(environment_, address_.host, scope_, exchange));
  co_return absl::OkStatus();
}

Task<> Connection::Identify() {
  const auto request = wire::MetadataRequest::OfBrokers();
  const wire::MessageRef message(request);
  CO_ASSIGN(const Reply reply, Exchange(message, VersionOf(wire::kMetadataApi)));
  const auto response = wire::Decode<wire::MetadataResponse>(reply.body, reply.version);
  if (!response.ok()) co_return RetriableError(response.status().message());
  cluster_id_ = response->cluster_id.value_or("");
  if (cluster_id_.empty()) co_return RetriableError("the broker has no cluster id yet");
  co_return absl::OkStatus();
}

Task<Reply> Connection::Exchange(wire::MessageRef request, int16_t version) {
  std::deque<EncodedRequest> only;
  Future<absl::StatusOr<Reply>> reply = Enqueue(request, version, Expectation(), only);
  if (!only.empty()) {
    CO_TRY(pipeline_->Write(std::move(only.front())));
  }
  co_return co_await std::move(reply);
}

void Connection::OnSetupTimeout() {
  constexpr const char* kDoing[] = {"connecting", "in the TLS handshake", "waiting for ApiVersions",
                                    "logging in", "waiting for Metadata"};
  Close(RetriableError(absl::StrCat("timed out ", kDoing[static_cast<size_t>(step_)])));
}

void Connection::OnStreamFailure(const absl::Status& why) {
  // Negotiate() may want to dial again.
  if (step_ == Step::kVersions && !was_ready_) return pipeline_->Abandon(why);
  // A broker hangs up right after it refuses a login. That response, already posted, goes first.
  scope_.Post([this, why] { Close(WithHint(why)); });
}

// A listener with another security.protocol just hangs up, so the step is the only clue.
absl::Status Connection::WithHint(const absl::Status& why) const {
  if (was_ready_ || !IsHangUp(why)) return why;
  const auto with = [&](const char* hint) {
    return RetriableError(absl::StrCat(why.message(), hint));
  };
  if (step_ == Step::kTls) return with(" in the TLS handshake; does the listener use TLS?");
  if (step_ == Step::kVersions) {
    return with(environment_.tls
                    ? " after the TLS handshake; does it want a client certificate?"
                    : " at once; is this Kafka 2.1 or later, and security.protocol right?");
  }
  if (step_ == Step::kIdentify && !environment_.config.sasl) {
    return with("; if the listener requires SASL, set security.protocol");
  }
  return why;
}

void Connection::WakeWriter() {
  if (!idle_writer_) return;
  SetLater(*environment_.executor, *std::exchange(idle_writer_, std::nullopt), absl::OkStatus());
}

void Connection::Announce(const absl::Status& outcome) {
  for (Promise<absl::Status>& waiting : std::exchange(awaiting_ready_, {})) {
    SetLater(*environment_.executor, std::move(waiting), outcome);
  }
}

}  // namespace kmirror::client::internal
