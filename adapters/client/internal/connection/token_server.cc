#include "kmirror/adapters/client/internal/connection/token_server.h"

#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "kmirror/adapters/client/internal/connection/tls_stream.h"
#include "kmirror/adapters/client/internal/errors.h"

namespace kmirror::client::internal {
namespace {

Task<> SendAll(Stream& stream, absl::string_view bytes) {
  while (!bytes.empty()) {
    const absl::StatusOr<size_t> count = stream.WriteSome(bytes);
    if (!count.ok()) co_return count.status();
    bytes.remove_prefix(*count);
    if (*count > 0) continue;
    CO_TRY(stream.Writable());
  }
  co_return absl::OkStatus();
}

Task<std::string> ReceiveUntilHangUp(Stream& stream) {
  std::string bytes(kMaxTokenResponseBytes + 1, '\0');
  for (size_t filled = 0; filled < bytes.size();) {
    const absl::StatusOr<size_t> count = stream.ReadSome(absl::MakeSpan(bytes).subspan(filled));
    if (filled > 0 && IsHangUp(count.status())) co_return bytes.substr(0, filled);
    if (!count.ok()) co_return count.status();
    filled += *count;
    if (*count > 0) continue;
    CO_TRY(stream.Readable(1));
  }
  co_return RetriableError(absl::StrCat("its answer is over ", kMaxTokenResponseBytes, " bytes"));
}

// The streams' errors are worded for a broker.
absl::Status OfTheTokenServer(const absl::Status& error) {
  const std::string cause = absl::StrReplaceAll(
      error.message(), {{"the broker's", "its"},
                        {"the broker", "it"},
                        {"ssl.truststore.location", "ssl.truststore.location in sasl.jaas.config"},
                        {"ssl.keystore.location", "ssl.keystore.location in sasl.jaas.config"}});
  return {error.code(), "the token server: " + cause};
}

}  // namespace

TokenServer::TokenServer(asio::io_context& loop, OAuthConfig config, TokenEndpoint endpoint,
                         Millis timeout)
    : loop_(loop),
      config_(std::move(config)),
      endpoint_(std::move(endpoint)),
      timeout_(timeout),
      tls_(config_.tls),
      alarm_(loop, [this] {
        renewal_ = {};
        Tell(RetriableError("timed out"));
      }) {}

absl::Status TokenServer::Check() {
  return endpoint_.https ? tls_.Load().status() : absl::OkStatus();
}

void TokenServer::Get(TokenCallback done) {
  if (Clock::now() < renew_at_) return std::move(done)(token_);
  waiting_.push_back(std::move(done));
  if (!renewal_.running()) renewal_.Run(Renew());
}

void TokenServer::Forget(const std::string& token) {
  if (token == token_) renew_at_ = expires_at_ = Clock::time_point::min();
}

Task<> TokenServer::Renew() {
  const Clock::time_point asked_at = Clock::now();
  alarm_.Set(asked_at + timeout_);
  const absl::StatusOr<AccessToken> token = co_await Ask();
  alarm_.Clear();
  if (token.ok()) {
    token_ = token->text;
    renew_at_ = asked_at + token->lifetime / 2;
    expires_at_ = asked_at + token->lifetime;
  }
  Tell(token.status());
  co_return absl::OkStatus();
}

Task<AccessToken> TokenServer::Ask() {
  TokenCall call;
  const absl::StatusOr<std::string> request = call.Request(endpoint_, config_);
  if (!request.ok()) co_return request.status();
  Task<std::unique_ptr<Stream>> connect =
      ConnectTcp(loop_, endpoint_.address, attempts_++, std::nullopt);
  CO_ASSIGN(std::unique_ptr<Stream> stream, std::move(connect));
  if (endpoint_.https) {
    CO_ASSIGN(stream, StartTls(std::move(stream), tls_, endpoint_.address.host));
  }
  CO_TRY(SendAll(*stream, *request));
  CO_ASSIGN(const std::string response, ReceiveUntilHangUp(*stream));
  co_return call.Read(response);
}

void TokenServer::Tell(const absl::Status& outcome) {
  absl::StatusOr<std::string> answer = token_;
  if (!outcome.ok() && Clock::now() >= expires_at_) answer = OfTheTokenServer(outcome);
  for (TokenCallback& done : std::exchange(waiting_, {})) std::move(done)(answer);
}

}  // namespace kmirror::client::internal
