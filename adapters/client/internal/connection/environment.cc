#include "kmirror/adapters/client/internal/connection/environment.h"

#include <utility>

#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::client::internal {

absl::StatusOr<Environment> Environment::Create(asio::io_context& loop, BufferPool buffers,
                                                const std::string& mirror,
                                                const Properties& properties,
                                                const ClientOptions& options) {
  absl::Status faults;
  Environment environment{.loop = loop,
                          .executor = MakeAsioExecutor(loop),
                          .buffers = std::move(buffers),
                          .config = ReadConfig(properties, options, faults)};
  const Config& config = environment.config;
  if (config.tls) {
    kmirror::internal::AddFaults(faults, environment.tls.emplace(*config.tls).Load().status());
  }
  if (!faults.ok()) return KafkaError(ErrorCode::kInvalidConfig, std::string(faults.message()));
  if (config.sasl && options.token_provider) {
    environment.request_token = [provider = options.token_provider,
                                 request =
                                     TokenRequest{mirror, properties, config.sasl->login_options}](
                                    TokenCallback done) { provider(request, std::move(done)); };
  }
  return environment;
}

}  // namespace kmirror::client::internal
