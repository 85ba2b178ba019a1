#include "kmirror/adapters/client/admin_client.h"

#include "kmirror/adapters/client/internal/blocking_connection.h"

namespace kmirror::client {
namespace {

class TcpAdminClient final : public AdminClient {
 public:
  explicit TcpAdminClient(std::unique_ptr<BlockingConnection> connection)
      : connection_(std::move(connection)) {}

  absl::StatusOr<wire::AdminCarrier> Exchange(wire::AdminCarrier request,
                                              absl::Duration extra_wait) override {
    return connection_->Carry(std::move(request), extra_wait);
  }

 private:
  std::unique_ptr<BlockingConnection> connection_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<AdminClient>> AdminClient::Create(const Properties& properties,
                                                                 ClientOptions options) {
  auto connection = BlockingConnection::Create(properties, std::move(options));
  if (!connection.ok()) return connection.status();
  return std::make_unique<TcpAdminClient>(*std::move(connection));
}

}  // namespace kmirror::client
