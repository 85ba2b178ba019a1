#include "kmirror/adapters/client/internal/connection/environment.h"

#include <utility>

namespace kmirror::client::internal {

absl::StatusOr<Environment> Environment::Create(asio::io_context& loop, BufferPool buffers,
                                                const std::string& mirror,
                                                const Properties& properties,
                                                const ClientOptions& options) {
  absl::StatusOr<Config> config = ParseConfig(properties, options);
  if (!config.ok()) return config.status();
  Environment environment{.loop = loop,
                          .executor = MakeAsioExecutor(loop),
                          .buffers = std::move(buffers),
                          .config = *config};
  if (config->tls) {
    const absl::Status loaded = environment.tls.emplace(*config->tls).Load().status();
    if (!loaded.ok()) return absl::InvalidArgumentError(loaded.message());
  }
  if (config->sasl && options.token_provider) {
    environment.request_token = [provider = options.token_provider,
                                 request =
                                     TokenRequest{mirror, properties, config->sasl->login_options}](
                                    TokenCallback done) { provider(request, std::move(done)); };
  }
  return environment;
}

}  // namespace kmirror::client::internal
