#include "kmirror/adapters/client/acl_client.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/blocking_connection.h"
#include "kmirror/wire/internal/protocol/alter_acls.h"
#include "kmirror/wire/internal/protocol/metadata.h"
#include "kmirror/wire/internal/text/address.h"

namespace kmirror::client {
namespace {

constexpr size_t kAclBrokersMax = 4096;
// An ACL with a longer name is on no topic.
constexpr size_t kTopicNameBytesMax = 249;

template <typename Answer>
absl::Status AclErrorOf(const Answer& answer) {
  // Kafka's own words for this one are a dump of the request.
  if (answer.error_code == ErrorCode::kClusterAuthorizationFailed) {
    return KafkaError(answer.error_code, "this needs Alter on the cluster");
  }
  return KafkaError(answer.error_code, answer.error_message.value_or(""));
}

class TcpAclClient final : public zero_loss::SourceAcls {
 public:
  explicit TcpAclClient(std::unique_ptr<BlockingConnection> any) : any_(std::move(any)) {}

  absl::StatusOr<Listing> List() override {
    const auto metadata = any_->Send(wire::MetadataRequest::OfBrokers());
    if (!metadata.ok()) return metadata.status();
    if (metadata->brokers.empty() || metadata->brokers.size() > kAclBrokersMax) {
      return absl::UnavailableError("the cluster names no broker, or more than 4096");
    }
    Listing listing{metadata->cluster_id.value_or("")};
    for (const wire::MetadataResponse::Broker& broker : metadata->brokers) {
      const auto address = internal::Address::Advertised(broker.host, broker.port);
      if (!address) {
        return absl::UnavailableError(
            absl::StrCat("broker ", broker.node_id.value(),
                         " advertises no host, or a port that is not from 1 to 65535"));
      }
      absl::StatusOr<std::vector<Acl>> acls = ListOn(*address);
      if (!acls.ok()) return acls.status();
      listing.by_broker.push_back(*std::move(acls));
    }
    return listing;
  }

  absl::Status Create(const std::vector<Acl>& acls) override {
    wire::CreateAclsRequest request;
    for (const Acl& acl : acls) request.creations.push_back({acl});
    return Change(request);
  }

  absl::Status Delete(const std::vector<Acl>& acls) override {
    wire::DeleteAclsRequest request;
    for (const Acl& acl : acls) {
      request.filters.push_back({static_cast<int8_t>(acl.resource), acl.resource_name,
                                 static_cast<int8_t>(acl.pattern), acl.principal, acl.host,
                                 static_cast<int8_t>(acl.operation),
                                 static_cast<int8_t>(acl.permission)});
    }
    return Change(request);
  }

 private:
  absl::StatusOr<std::vector<Acl>> ListOn(const internal::Address& broker) {
    const auto connection = any_->To(broker);
    if (!connection.ok()) return connection.status();
    const auto response =
        (*connection)->Send(wire::DescribeAclsRequest{static_cast<int8_t>(Acl::Resource::kTopic)});
    if (!response.ok()) return response.status();
    if (absl::Status error = AclErrorOf(*response); !error.ok()) return error;
    std::vector<Acl> acls;
    for (const wire::DescribeAclsResponse::Resource& resource : response->resources) {
      if (resource.resource_name.size() > kTopicNameBytesMax) continue;
      for (const wire::DescribeAclsResponse::Acl& rule : resource.acls)
        acls.push_back(wire::AclOf(resource, rule));
    }
    return acls;
  }

  template <typename Request>
  absl::Status Change(const Request& request) {
    const auto response = any_->Send(request);
    absl::Status status = response.status();
    for (size_t i = 0; status.ok() && i < response->results.size(); ++i)
      status = AclErrorOf(response->results[i]);
    return status;
  }

  const std::unique_ptr<BlockingConnection> any_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<zero_loss::SourceAcls>> MakeAclClient(const Properties& properties,
                                                                     ClientOptions options) {
  auto any = BlockingConnection::Create(properties, std::move(options));
  if (!any.ok()) return any.status();
  return std::make_unique<TcpAclClient>(*std::move(any));
}

}  // namespace kmirror::client
