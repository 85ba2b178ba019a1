// Which broker an AdminClient or a client of ACLs talks to.
#include "kmirror/adapters/client/admin_client.h"

#include <memory>
#include <string>

#include "absl/strings/match.h"
#include "gtest/gtest.h"
#include "kmirror/adapters/client/acl_client.h"
#include "kmirror/wire/internal/protocol/describe_acls.h"
#include "kmirror/wire/internal/protocol/describe_cluster.h"
#include "kmirror/wire/internal/protocol/sasl.h"
#include "tests/adapters/client/scripted_broker.h"

namespace kmirror::client {
namespace {

class AdminClients : public testing::Test {
 protected:
  AdminClients() {
    second.On<wire::DescribeClusterRequest>([](const wire::DescribeClusterRequest& request) {
      return wire::DescribeClusterResponse{.carrier = request.carrier};
    });
  }

  static ScriptedBroker::Action Die(const ScriptedBroker::Received& /*request*/) {
    return {.hang_up = true};
  }

  absl::Status Ask() {
    if (client == nullptr) client = AdminClient::Create(settings).value();
    return client->Exchange({}, absl::ZeroDuration()).status();
  }

  // It hangs up on every admin request.
  ScriptedBroker first;
  ScriptedBroker second;
  Properties settings = {{"bootstrap.servers", first.address() + "," + second.address()}};
  std::unique_ptr<AdminClient> client;
};

TEST_F(AdminClients, GoToTheNextAddressAfterAHangUpAndBlameNoLogin) {
  EXPECT_EQ(Ask(),
            absl::DeadlineExceededError(first.address() + ": the broker closed the connection"));
  EXPECT_EQ(Ask(), absl::OkStatus());
  EXPECT_EQ(first.Requests(wire::kDescribeClusterApi).size(), 1);
}

TEST_F(AdminClients, GoToABrokerThatTheOnlyAddressHasNamed) {
  settings["bootstrap.servers"] = first.address();
  first.Describes("source", {first.AsBroker(1), second.AsBroker(2)});
  EXPECT_TRUE(absl::IsDeadlineExceeded(Ask()));
  EXPECT_EQ(Ask(), absl::OkStatus());
}

TEST_F(AdminClients, SendNothingToANamedAddressThatAnotherClusterHasTaken) {
  settings["bootstrap.servers"] = first.address();
  first.Describes("ours", {first.AsBroker(1), second.AsBroker(2)});
  EXPECT_TRUE(absl::IsDeadlineExceeded(Ask()));
  EXPECT_TRUE(absl::IsDeadlineExceeded(Ask()));
  EXPECT_TRUE(second.Requests(wire::kDescribeClusterApi).empty());
}

TEST_F(AdminClients, PassOverABrokerWithoutMirroringOnceAnotherHasServed) {
  first.Always<wire::DescribeClusterRequest>({});
  settings["bootstrap.servers"] = second.address() + "," + first.address();
  EXPECT_EQ(Ask(), absl::OkStatus());
  client->UseAnotherBroker();
  EXPECT_TRUE(absl::IsUnavailable(Ask()));
  EXPECT_EQ(Ask(), absl::OkStatus());
}

TEST_F(AdminClients, BlameALoginOnlyOnAListenerThatKeepsHangingUp) {
  settings["bootstrap.servers"] = first.address();
  first.OnRaw(wire::kMetadataApi, Die);
  const absl::Status refused = Ask();
  EXPECT_TRUE(absl::IsUnauthenticated(refused) && absl::StrContains(refused.message(), "SASL"));

  first.OnRaw(wire::kMetadataApi, [this](const auto& request) {
    first.OnRaw(wire::kApiVersionsApi, Die);
    return Die(request);
  });
  const absl::Status dead = Ask();
  EXPECT_TRUE(absl::IsUnavailable(dead) && !absl::StrContains(dead.message(), "SASL")) << dead;
}

TEST_F(AdminClients, TakeAHangUpDuringTheLoginForAnOutage) {
  settings = {{"bootstrap.servers", first.address()},
              {"security.protocol", "SASL_PLAINTEXT"},
              {"sasl.mechanism", "PLAIN"},
              {"sasl.jaas.config", R"(M required username="u" password="p";)"}};
  first.Always<wire::SaslHandshakeRequest>({});
  EXPECT_EQ(Ask(), absl::UnavailableError(first.address() + ": the broker closed the connection"));
}

TEST(AclClients, AskEachBrokerAndRefuseAPortOutOfRange) {
  ScriptedBroker broker;
  broker.Always<wire::DescribeAclsRequest>({});
  const auto acls = MakeAclClient({{"bootstrap.servers", broker.address()}}).value();
  EXPECT_EQ(acls->List().value().by_broker.size(), 1);

  wire::MetadataResponse::Broker named = broker.AsBroker(1);
  for (const int32_t port : {0, named.port + 65536}) {
    named.port = port;
    broker.Describes("source", {named});
    EXPECT_EQ(acls->List().status(),
              absl::UnavailableError(
                  "broker 1 advertises no host, or a port that is not from 1 to 65535"));
  }
  EXPECT_EQ(broker.Requests(wire::kDescribeAclsApi).size(), 1);
}

}  // namespace
}  // namespace kmirror::client
