#include "kmirror/adapters/client/admin_client.h"

#include <algorithm>
#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/blocking_connection.h"
#include "kmirror/adapters/client/internal/config/config.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/host.h"
#include "kmirror/wire/internal/protocol/metadata.h"

namespace kmirror::client {
namespace {

// Each may cost a connection's time-out while the cluster is down.
constexpr size_t kLearnedBrokersMax = 8;

class TcpAdminClient final : public AdminClient {
 public:
  explicit TcpAdminClient(std::unique_ptr<BlockingConnection> model) : model_(std::move(model)) {
    for (const internal::Address& address : model_->config().bootstrap)
      brokers_.push_back({address});
  }

  absl::StatusOr<wire::AdminCarrier> Exchange(wire::AdminCarrier request,
                                              absl::Duration extra_wait) override {
    if (absl::Status found = FindBroker(); !found.ok()) return found;
    absl::StatusOr<wire::AdminCarrier> reply = connection_->Carry(std::move(request), extra_wait);
    // During a roll-out, the broker to which we have moved may be one without mirroring.
    if (served_ && IsUnsupported(reply.status())) {
      reply = RetriableError(reply.status().message());
    }
    served_ |= reply.ok() || IsOutcomeUnknown(reply.status());
    if (IsRetriable(reply.status()) || IsOutcomeUnknown(reply.status())) UseAnotherBroker();
    return reply;
  }

  void UseAnotherBroker() override {
    if (std::exchange(connection_, nullptr) != nullptr) Rotate();
  }

 private:
  struct Broker {
    internal::Address address;
    // Unset for one of bootstrap.servers. Otherwise the cluster that has named it.
    std::optional<std::string> cluster_id;
  };

  void Rotate() {
    brokers_.push_back(std::move(brokers_.front()));
    brokers_.pop_front();
  }

  absl::Status FindBroker() {
    if (connection_ != nullptr) return absl::OkStatus();
    std::vector<absl::Status> failures;
    for (size_t left = brokers_.size(); left > 0; --left, Rotate()) {
      failures.push_back(Greet(brokers_.front()));
      if (failures.back().ok()) return absl::OkStatus();
    }
    return internal::NoneAnswered(failures);
  }

  // A request that changes nothing goes first, so that a broker which is unfit costs no outcome.
  absl::Status Greet(const Broker& broker) {
    auto connection = model_->To(broker.address);
    if (!connection.ok()) return connection.status();
    const auto request = wire::MetadataRequest::OfBrokers();
    absl::StatusOr<wire::MetadataResponse> metadata = (*connection)->Send(request);
    if (HungUp(metadata.status())) metadata = (*connection)->Send(request);
    if (HungUp(metadata.status())) return TwoHangUps(broker, metadata.status());
    if (IsOutcomeUnknown(metadata.status())) return RetriableError(metadata.status().message());
    // The request itself will show what a listener without Metadata is good for.
    if (!metadata.ok() && (!IsUnsupported(metadata.status()) || broker.cluster_id)) {
      return metadata.status();
    }
    if (metadata.ok()) {
      if (broker.cluster_id && broker.cluster_id != metadata->cluster_id) {
        return RetriableError(broker.address.ToString() + ": another cluster answers there now");
      }
      Learn(*metadata);
    }
    connection_ = *std::move(connection);
    return absl::OkStatus();
  }

  static bool HungUp(const absl::Status& status) {
    return IsOutcomeUnknown(status) &&
           absl::StrContains(status.message(), internal::HangUp().message());
  }

  // A broker that has died takes no second connection. One that wants a login does, and hangs up
  // again.
  absl::Status TwoHangUps(const Broker& broker, const absl::Status& status) const {
    if (!model_->config().sasl && !greeted_) return absl::UnauthenticatedError(status.message());
    return internal::InContext(broker.address.ToString(), internal::HangUp());
  }

  void Learn(const wire::MetadataResponse& metadata) {
    greeted_ = true;
    if (!metadata.cluster_id) return;
    for (const wire::MetadataResponse::Broker& named : metadata.brokers) {
      const auto address = internal::Address::Advertised(named.host, named.port);
      if (learned_ == kLearnedBrokersMax || !address || !IsOneAddress(*address) ||
          std::ranges::count(brokers_, *address, &Broker::address) > 0) {
        continue;
      }
      brokers_.push_back({*address, metadata.cluster_id});
      ++learned_;
    }
  }

  // The host is the broker's word, and may be any text.
  static bool IsOneAddress(const internal::Address& address) {
    const auto parsed = internal::ParseConfig({{"bootstrap.servers", address.ToString()}}, {});
    return parsed.ok() && parsed->bootstrap == std::vector{address};
  }

  // It holds the settings, and never connects.
  const std::unique_ptr<const BlockingConnection> model_;
  // The connection is to the first.
  std::deque<Broker> brokers_;
  size_t learned_ = 0;
  bool greeted_ = false;
  bool served_ = false;
  std::unique_ptr<BlockingConnection> connection_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<AdminClient>> AdminClient::Create(const Properties& properties,
                                                                 ClientOptions options) {
  // This checks every setting, and the files that they name.
  auto model = BlockingConnection::Create(properties, std::move(options));
  if (!model.ok()) return model.status();
  return std::make_unique<TcpAdminClient>(*std::move(model));
}

}  // namespace kmirror::client
