#include "kmirror/adapters/client/internal/connection/environment.h"

#include <utility>

#include "kmirror/adapters/client/internal/config/providers.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::client::internal {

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
    kmirror::internal::AddFaults(faults, environment.tls.emplace(*config.tls).Load().status());
  }
  if (!faults.ok()) return KafkaError(ErrorCode::kInvalidConfig, std::string(faults.message()));
  if (config.sasl && options.token_provider) {
    environment.request_token =
        [provider = options.token_provider,
         request = TokenRequest{mirror, resolved, config.sasl->login_options}](TokenCallback done) {
          provider(request, std::move(done));
        };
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
  if (!fresh.ok()) return absl::UnauthenticatedError(fresh.status().message());
  if (tls && fresh->tls) tls = std::move(fresh->tls);
  if (config.sasl && fresh->config.sasl) {
    config.sasl = std::move(fresh->config.sasl);
    request_token = std::move(fresh->request_token);
  }
  origin->resolved = std::move(resolved);
  return absl::OkStatus();
}

}  // namespace kmirror::client::internal
