#include "kmirror/adapters/client/internal/connection/login.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "kmirror/adapters/client/internal/config/credential_file.h"
#include "kmirror/adapters/client/internal/connection/token_server.h"
#include "kmirror/adapters/client/internal/credentials/sasl.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/wire/internal/protocol/sasl.h"

namespace kmirror::client::internal {
namespace {

using kmirror::internal::Scope;

// Kafka refuses logins that are closer together.
constexpr Millis kMinLoginInterval{1000};
constexpr int kMaxLoginMessages = 20;
constexpr char kByteOrderMark[] = "\xef\xbb\xbf";
constexpr Millis kMaxLifetime = std::chrono::hours(24 * 365);

class Login {
 public:
  Login(const Environment& environment, const Scope& scope, const LoginExchange& exchange)
      : config_(*environment.config.sasl),
        sources_(environment.logins),
        scope_(scope),
        exchange_(exchange),
        secret_(config_.password) {}

  Task<Clock::time_point> Run(const std::string& broker_host) {
    CO_ASSIGN(std::optional<std::string> message, FirstMessage(broker_host));
    CO_TRY(Handshake());
    if (!message) co_return Refused("the mechanism gave no first message");
    int64_t lifetime_ms = 0;
    for (int sent = 0; message; ++sent) {
      if (sent == kMaxLoginMessages) {
        co_return Refused(absl::StrCat("it has not ended after ", sent, " messages"));
      }
      const wire::SaslAuthenticateRequest request{.auth_bytes = absl::Cord(*message)};
      CO_ASSIGN(const wire::SaslAuthenticateResponse response, Ask(request));
      if (response.error_code != ErrorCode::kNone) {
        ForgetToken();
        co_return Refused(response.error_message.value_or(ErrorName(response.error_code)));
      }
      const std::string challenge(response.auth_bytes);
      CO_ASSIGN(message, Answer(challenge));
      lifetime_ms = response.session_lifetime_ms;
    }
    if (lifetime_ms <= 0) co_return Clock::time_point::max();
    const Millis lifetime = std::min(Millis(lifetime_ms), kMaxLifetime);
    co_return Clock::now() + std::max(lifetime * 3 / 4, kMinLoginInterval);
  }

 private:
  template <typename Request>
  Task<typename Request::Response> Ask(const Request& request) {
    const wire::MessageRef message(request);
    const absl::StatusOr<Reply> reply = co_await exchange_(message);
    if (IsUnsupported(reply.status())) co_return Refused("the broker has no SASL");
    if (!reply.ok()) co_return reply.status();
    auto response = wire::Decode<typename Request::Response>(reply->body, reply->version);
    if (!response.ok()) co_return RetriableError(response.status().message());
    co_return response;
  }

  Task<> Handshake() {
    const wire::SaslHandshakeRequest request{.mechanism = config_.mechanism_name};
    CO_ASSIGN(const wire::SaslHandshakeResponse response, Ask(request));
    switch (response.error_code) {
      case ErrorCode::kNone:
        co_return absl::OkStatus();
      case ErrorCode::kUnsupportedSaslMechanism:
        co_return Refused(absl::StrCat("the listener offers only ",
                                       absl::StrJoin(response.mechanisms, ", "),
                                       "; see sasl.mechanism"));
      case ErrorCode::kIllegalSaslState:
        co_return Refused("the listener expects no login; see security.protocol");
      default:
        co_return Refused(ErrorName(response.error_code));
    }
  }

  Task<std::optional<std::string>> FirstMessage(const std::string& broker_host) {
    if (sources_.start_session) {
      session_ = sources_.start_session(broker_host);
      const std::string nothing;
      co_return co_await Answer(nothing);
    }
    CO_ASSIGN(built_in_, Begin());
    co_return std::optional(built_in_->FirstMessage());
  }

  Task<std::optional<std::string>> Answer(const std::string& challenge) {
    absl::StatusOr<std::optional<std::string>> next;
    if (session_ == nullptr) {
      next = built_in_->Answer(challenge);
    } else {
      std::string given = challenge;
      next = co_await scope_.Call(*session_, &SaslSession::Step, given);
      if (next.ok() && next->has_value()) secret_ = **next;
    }
    if (next.ok()) co_return next;
    ForgetToken();
    const absl::Status refusal = Refused(next.status().message());
    co_return IsRetriable(next.status()) ? RetriableError(refusal.message()) : refusal;
  }

  Task<std::unique_ptr<SaslExchange>> Begin() {
    if (config_.mechanism == SaslMechanism::kPlain) co_return PlainExchange(config_);
    if (config_.mechanism == SaslMechanism::kOAuthBearer) {
      const absl::StatusOr<std::string> token = co_await Token();
      if (sources_.token_server && absl::IsUnauthenticated(token.status())) {
        co_return Refused(token.status().message());
      }
      // A token service that is down, or a file that is being replaced, may soon be back.
      if (!token.ok()) {
        co_return RetriableError("no OAUTHBEARER token: " + OneLine(token.status().message()));
      }
      secret_ = std::string(absl::StripAsciiWhitespace(absl::StripPrefix(*token, kByteOrderMark)));
      co_return OAuthBearerExchange(config_, secret_);
    }
    absl::StatusOr<std::string> nonce = RandomNonce();
    if (!nonce.ok()) co_return nonce.status();
    co_return ScramExchange(config_, *std::move(nonce));
  }

  Future<absl::StatusOr<std::string>> Token() const {
    using Answer = absl::StatusOr<std::string>;
    const Promise<Answer> promise;
    if (config_.token_file) {
      promise.Set(config_.token_file->Read());
      return promise.future();
    }
    TokenCallback done =
        scope_.Bind<Answer>([promise](Answer token) { promise.Set(std::move(token)); });
    if (sources_.token_server) {
      sources_.token_server->Get(std::move(done));
    } else {
      sources_.request_token(std::move(done));
    }
    return promise.future();
  }

  void ForgetToken() const {
    if (sources_.token_server) sources_.token_server->Forget(secret_);
  }

  // The broker's words may repeat what it was sent.
  absl::Status Refused(absl::string_view cause) const {
    return absl::UnauthenticatedError(absl::StrCat(
        "SASL ", config_.mechanism_name,
        " authentication failed: ", OneLine(absl::StrReplaceAll(cause, {{secret_, "[hidden]"}}))));
  }

  // Copies, since the environment's may be renewed meanwhile.
  const SaslConfig config_;
  const LoginSources sources_;
  const Scope& scope_;
  const LoginExchange& exchange_;
  std::string secret_;
  // One of the two takes the steps.
  std::unique_ptr<SaslExchange> built_in_;
  std::unique_ptr<SaslSession> session_;
};

}  // namespace

Task<Clock::time_point> LogIn(const Environment& environment, const std::string& broker_host,
                              const Scope& scope, const LoginExchange& exchange) {
  Login login(environment, scope, exchange);
  co_return co_await login.Run(broker_host);
}

}  // namespace kmirror::client::internal
