#include "kmirror/adapters/client/internal/credentials/oauth.h"

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kmirror/host.h"
#include "re2/re2.h"

namespace kmirror::client::internal {
namespace {

constexpr int kMaxHeaderLineBytes = 64 << 10;
constexpr double kMaxTokenSeconds = 24 * 3600;

std::string FormEncoded(absl::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || absl::StrContains("-._*", c)) {
      encoded += c;
    } else {
      absl::StrAppend(&encoded, "%", absl::Hex(static_cast<uint8_t>(c), absl::kZeroPad2));
    }
  }
  return encoded;
}

std::string BasicAuthorization(const OAuthConfig& config) {
  const auto part = [&](const std::string& text) {
    return config.encodes_credentials ? FormEncoded(text) : text;
  };
  return "Basic " + absl::Base64Escape(part(config.client_id) + ":" + part(config.client_secret));
}

std::string Drain(BIO* buffer) {
  std::string bytes(BIO_ctrl_pending(buffer), '\0');
  BIO_read(buffer, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

nlohmann::json JsonOf(absl::string_view text) {
  return nlohmann::json::parse(text.begin(), text.end(), nullptr, /*allow_exceptions=*/false);
}

// A string or a number, as text. Empty for anything else.
std::string FieldOf(const nlohmann::json& object, const char* name) {
  const auto field = object.find(name);
  if (field == object.end()) return "";
  if (field->is_number()) return absl::StrCat(field->get<double>());
  return field->is_string() ? field->get<std::string>() : "";
}

// Shows only the status and OAuth's own error code: the rest may repeat what was sent.
absl::Status HttpFailure(absl::string_view response, const std::string& cause) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(response, absl::MaxSplits("\r\n\r\n", 1));
  absl::string_view head = parts.first;
  int status = 0;
  if (!absl::ConsumePrefix(&head, "HTTP/1.") || head.size() < 5 ||
      !absl::SimpleAtoi(head.substr(2, 3), &status) || status == 200) {
    return RetriableError(absl::StrCat("its answer is not valid HTTP (", cause, ")"));
  }
  std::string text = absl::StrCat("it answered with HTTP status ", status);
  const std::string code = FieldOf(JsonOf(parts.second), "error");
  for (const char* known : {"invalid_request", "invalid_client", "invalid_grant", "invalid_scope",
                            "unauthorized_client", "unsupported_grant_type", "access_denied"}) {
    if (code == known) absl::StrAppend(&text, " (", code, ")");
  }
  if (status == 426) absl::StrAppend(&text, "; it must accept HTTP/1.0");
  const bool may_pass = status >= 500 || status == 408 || status == 429;
  return may_pass ? RetriableError(text) : absl::UnauthenticatedError(text);
}

}  // namespace

// OpenSSL's parser takes port 0 for the default, lets a large port wrap, and looks for the host's
// '@' and ':' in the path too.
absl::StatusOr<TokenEndpoint> TokenEndpoint::Parse(const std::string& url) {
  constexpr char kUrl[] =
      R"(http(s?)://(?:[^/?#]*@)?(\[[^/?#]*\]|[^:/?#]*)(?::(\d+))?([/?][^#]*)?(?:#.*)?)";
  std::string secure;
  std::string host;
  std::string port;
  std::string path;
  const bool parsed = std::ranges::all_of(url, absl::ascii_isgraph) &&
                      RE2::FullMatch(url, kUrl, &secure, &host, &port, &path);
  const bool https = !secure.empty();
  const int usual_port = https ? 443 : 80;
  int number = usual_port;
  if (!port.empty() && (!absl::SimpleAtoi(port, &number) || number < 1 || number > 65535)) {
    return absl::InvalidArgumentError("its port is not from 1 to 65535");
  }
  const std::string server = absl::StrCat(host, ":", number);
  const std::optional<Address> address = Address::Parse(server);
  if (!parsed || !address || address->host.empty()) {
    return absl::InvalidArgumentError("it is not a valid URL");
  }
  return TokenEndpoint{https, *address, number == usual_port ? host : server,
                       absl::StrCat("/", absl::StripPrefix(path, "/"))};
}

absl::StatusOr<std::string> TokenCall::Request(const TokenEndpoint& endpoint,
                                               const OAuthConfig& config) {
  form_ = "grant_type=client_credentials";
  if (!config.scope.empty()) absl::StrAppend(&form_, "&scope=", FormEncoded(config.scope));
  const Owned<BIO> form(BIO_new_mem_buf(form_.data(), static_cast<int>(form_.size())));
  if (sent_ != nullptr && server_ != nullptr && received_ != nullptr && form != nullptr &&
      BIO_set_write_buf_size(server_.get(), kMaxTokenResponseBytes) == 1 &&
      BIO_make_bio_pair(server_.get(), received_.get()) == 1) {
    call_.reset(OSSL_HTTP_open(endpoint.authority.c_str(), nullptr, nullptr, nullptr, 0,
                               sent_.get(), received_.get(), nullptr, nullptr, kMaxHeaderLineBytes,
                               0));
  }
  const auto header = [&](const char* name, const std::string& value) {
    return OSSL_HTTP_REQ_CTX_add1_header(call_.get(), name, value.c_str()) == 1;
  };
  // The last step writes the request, and ends by waiting for the response.
  const bool written = call_ != nullptr &&
                       OSSL_HTTP_set1_request(call_.get(), endpoint.path.c_str(), nullptr,
                                              "application/x-www-form-urlencoded", form.get(),
                                              nullptr, 0, kMaxTokenResponseBytes, 0, 0) == 1 &&
                       header("Authorization", BasicAuthorization(config)) &&
                       header("Accept", "application/json") && header("Connection", "close") &&
                       OSSL_HTTP_REQ_CTX_nbio(call_.get()) == -1;
  if (!written) return absl::InternalError("OpenSSL: " + TakeOpenSslError());
  return Drain(sent_.get());
}

absl::StatusOr<AccessToken> TokenCall::Read(absl::string_view response) {
  ERR_clear_error();
  BIO_write(server_.get(), response.data(), static_cast<int>(response.size()));
  BIO_shutdown_wr(server_.get());
  const int outcome = OSSL_HTTP_REQ_CTX_nbio(call_.get());
  const std::string cause = TakeOpenSslError();
  if (outcome != 1) return HttpFailure(response, cause);

  const nlohmann::json answer = JsonOf(Drain(received_.get()));
  AccessToken token{.text = FieldOf(answer, "access_token")};
  if (token.text.empty()) return RetriableError("its answer is not JSON with an access_token");
  if (double seconds = 0;
      absl::SimpleAtod(FieldOf(answer, "expires_in"), &seconds) && seconds > 0) {
    token.lifetime = Millis(static_cast<int64_t>(std::min(seconds, kMaxTokenSeconds) * 1000));
  }
  return token;
}

}  // namespace kmirror::client::internal
