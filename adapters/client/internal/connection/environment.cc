#include "kmirror/adapters/client/internal/connection/environment.h"

#include <utility>

#include "kmirror/adapters/client/internal/config/providers.h"
#include "kmirror/adapters/client/internal/connection/token_server.h"
#include "kmirror/adapters/client/internal/kerberos/kerberos.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::client::internal {
namespace {

using ::kmirror::internal::AddFaults;
using ::kmirror::internal::SettingError;

LoginSources SourcesOfTheHost(const std::string& mirror, const Properties& properties,
                              const SaslConfig& sasl, const ClientOptions& options) {
  LoginSources sources;
  if (sasl.mechanism == SaslMechanism::kOfTheHost) {
    sources.start_session = [start = options.sasl_mechanisms.at(sasl.mechanism_name),
                             any = SaslLogin{mirror, properties, sasl.login_options,
                                             sasl.mechanism_name}](const std::string& broker_host) {
      SaslLogin login = any;
      login.broker_host = broker_host;
      return start(login);
    };
  } else if (options.token_provider) {
    sources.request_token = [provider = options.token_provider,
                             request = TokenRequest{mirror, properties, sasl.login_options}](
                                TokenCallback done) { provider(request, std::move(done)); };
  }
  return sources;
}

std::shared_ptr<TokenServer> TokenServerOf(asio::io_context& loop, const OAuthConfig& oauth,
                                           Millis setup_timeout, absl::Status& faults) {
  const absl::StatusOr<TokenEndpoint> endpoint = TokenEndpoint::Parse(oauth.url);
  if (!endpoint.ok()) {
    AddFaults(faults, SettingError(kTokenUrlKey, endpoint.status().message()));
    return nullptr;
  }
  // It gives up before the connection does, which can then say why, or use the last token.
  auto server = std::make_shared<TokenServer>(loop, oauth, *endpoint, setup_timeout * 4 / 5);
  if (const absl::Status stores = server->Check(); !stores.ok()) {
    AddFaults(faults, SettingError(kJaasKey, stores.message()));
  }
  return server;
}

}  // namespace

absl::StatusOr<Environment> Environment::Create(asio::io_context& loop, BufferPool buffers,
                                                const std::string& mirror,
                                                const Properties& properties,
                                                const ClientOptions& options) {
  absl::Status faults;
  const Properties resolved = ResolveVariables(properties, options, faults);
  Environment environment{.loop = loop,
                          .executor = MakeAsioExecutor(loop),
                          .buffers = std::move(buffers),
                          .config = ReadConfig(resolved, options, faults)};
  const Config& config = environment.config;
  if (config.tls) {
    AddFaults(faults, environment.tls.emplace(*config.tls).Load().status());
  }
  if (config.sasl) environment.logins = SourcesOfTheHost(mirror, resolved, *config.sasl, options);
  if (config.sasl && config.sasl->oauth) {
    environment.logins.token_server =
        TokenServerOf(loop, *config.sasl->oauth, config.setup_timeout, faults);
  }
  if (config.sasl && config.sasl->kerberos) {
    const absl::StatusOr<StartSession> sessions = KerberosSessions(*config.sasl->kerberos);
    AddFaults(faults, sessions.status());
    environment.logins.start_session = sessions.value_or(nullptr);
  }
  if (!faults.ok()) {
    return KafkaError(ErrorCode::kInvalidConfig,
                      WithoutProvidedValues(faults.message(), properties, resolved));
  }
  if (properties.contains(kProvidersKey))
    environment.origin = {mirror, properties, options, resolved};
  return environment;
}

absl::Status Environment::RefreshCredentials() {
  if (!origin) return absl::OkStatus();
  absl::Status faults;
  Properties resolved = ResolveVariables(origin->properties, origin->options, faults);
  if (!faults.ok()) return absl::UnauthenticatedError(faults.message());
  if (resolved == origin->resolved) return absl::OkStatus();
  absl::StatusOr<Environment> fresh =
      Create(loop, buffers, origin->mirror, resolved, origin->options);
  if (!fresh.ok()) {
    return absl::UnauthenticatedError(
        WithoutProvidedValues(fresh.status().message(), origin->properties, resolved));
  }
  if (tls && fresh->tls) tls = std::move(fresh->tls);
  if (config.sasl && fresh->config.sasl) {
    config.sasl = std::move(fresh->config.sasl);
    logins = std::move(fresh->logins);
  }
  origin->resolved = std::move(resolved);
  return absl::OkStatus();
}

}  // namespace kmirror::client::internal
