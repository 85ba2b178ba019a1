// Tokens from an OAuth server.
#include "kmirror/adapters/client/internal/credentials/oauth.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/protocol/sasl.h"
#include "tests/adapters/client/scripted_broker.h"
#include "tests/adapters/client/source_under_test.h"

namespace kmirror::client {
namespace {

std::string Granting(const std::string& token, const std::string& seconds) {
  return absl::StrCat("HTTP/1.1 200 OK\r\n\r\n", R"({"access_token": ")", token,
                      R"(", "expires_in": )", seconds, "}");
}

// Gives every request the same answer. With none, it waits for the client to hang up.
class ScriptedTokenServer {
 public:
  ScriptedTokenServer() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof(address);
    EXPECT_EQ(bind(listener_, generic, size) | listen(listener_, 8), 0);
    EXPECT_EQ(getsockname(listener_, generic, &size), 0);
    url_ = absl::StrCat("http://127.0.0.1:", ntohs(address.sin_port), "/token");
    thread_ = std::thread([this] {
      for (int peer = 0; (peer = accept(listener_, nullptr, nullptr)) >= 0; close(peer))
        Serve(peer);
    });
  }
  ~ScriptedTokenServer() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  const std::string& url() const { return url_; }
  int requests() const { return requests_; }
  void Answer(std::string response) {
    const std::lock_guard lock(mutex_);
    response_ = std::move(response);
  }

 private:
  void Serve(int peer) {
    std::string request;
    char byte = 0;
    while (!request.ends_with("client_credentials") && read(peer, &byte, 1) == 1) request += byte;
    ++requests_;
    const std::lock_guard lock(mutex_);
    if (response_.empty()) {
      EXPECT_LE(read(peer, &byte, 1), 0);
    }
    send(peer, response_.data(), response_.size(), MSG_NOSIGNAL);
  }

  const int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  std::string url_;
  std::atomic<int> requests_ = 0;
  std::mutex mutex_;
  std::string response_;
  std::thread thread_;
};

class OAuth : public testing::Test {
 protected:
  OAuth() {
    broker.Always<wire::SaslHandshakeRequest>({});
    broker.Always<wire::SaslAuthenticateRequest>({.session_lifetime_ms = 1});
  }

  // Uses the source until it has logged in once more, and gives the token of that login.
  std::string NextLogin(SourceUnderTest& source) {
    const auto logins = [&] { return broker.Requests(wire::kSaslAuthenticateApi).size(); };
    for (const size_t before = logins(); logins() == before && !HasFailure();) {
      EXPECT_EQ(source.Describe().status(), absl::OkStatus());
    }
    const std::string sent(broker.Last<wire::SaslAuthenticateRequest>().auth_bytes);
    return sent.substr(sent.find(' ') + 1, 1);
  }

  ScriptedBroker broker;
  ScriptedTokenServer server;
  Properties settings = {{"security.protocol", "SASL_PLAINTEXT"},
                         {"sasl.mechanism", "OAUTHBEARER"},
                         {"sasl.jaas.config", "M required clientId=id clientSecret=hunter2;"},
                         {"sasl.oauthbearer.token.endpoint.url", server.url()}};
  const ClientOptions options{.allowed = AllowList{.urls = {server.url()}}};
};

TEST_F(OAuth, TheRequestIsThatOfKafkasClient) {
  const auto endpoint = internal::TokenEndpoint::Parse("https://[::1]/a/token?b=c").value();
  EXPECT_TRUE(endpoint.https && endpoint.address == (internal::Address{"::1", 443}));
  internal::OAuthConfig config{.client_id = "a b", .client_secret = "c", .scope = "d&e f"};
  const std::string request = internal::TokenCall().Request(endpoint, config).value();
  EXPECT_TRUE(request.starts_with("POST /a/token?b=c HTTP/1.0\r\nHost: [::1]\r\n")) << request;
  EXPECT_TRUE(absl::StrContains(request, "\r\nAuthorization: Basic YSBiOmM=\r\n"));
  EXPECT_TRUE(request.ends_with("\r\n\r\ngrant_type=client_credentials&scope=d%26e%20f"));
  config.encodes_credentials = true;
  EXPECT_TRUE(absl::StrContains(*internal::TokenCall().Request(endpoint, config), "YSUyMGI6Yw=="));
  for (const char* url : {"http://", "http://a:65536/", "http://a/b\r\nC: d"}) {
    EXPECT_FALSE(internal::TokenEndpoint::Parse(url).ok()) << url;
  }
}

TEST(TokenUrl, APortOutOfRangeIsRefusedAndNotTakenForAnother) {
  for (const char* url : {"http://a:0/", "https://[::1]:0", "http://a:00/", "http://a:65536/",
                          "http://a:4294967376/"}) {
    EXPECT_EQ(internal::TokenEndpoint::Parse(url).status(),
              absl::InvalidArgumentError("its port is not from 1 to 65535"))
        << url;
  }
}

TEST(TokenUrl, TheHostEndsWhereThePathBegins) {
  const auto parts = [](const char* url) {
    const auto endpoint = internal::TokenEndpoint::Parse(url).value();
    return endpoint.address.ToString() + " " + endpoint.authority + " " + endpoint.path;
  };
  EXPECT_EQ(parts("https://a/tenant@b/token"), "a:443 a /tenant@b/token");
  EXPECT_EQ(parts("http://a/realm:1/token"), "a:80 a /realm:1/token");
  EXPECT_EQ(parts("http://user:0@a:65535?b#c"), "a:65535 a:65535 /?b");
  EXPECT_EQ(parts("https://a:443"), "a:443 a /");
}

TEST_F(OAuth, AMirrorCallsOnlyAUrlThatIsListedExactly) {
  settings["bootstrap.servers"] = broker.address();
  LoopThread thread;
  const auto create = [&](const ClientOptions& given) {
    absl::Status status;
    thread.Run([&] {
      status = MakeTcpSourceFactory(thread.loop(), given)->Create("m", settings).status();
    });
    return status;
  };
  EXPECT_EQ(create(options), absl::OkStatus());
  EXPECT_TRUE(Fails(create({}), absl::StatusCode::kInvalidArgument, "mirror.credential.urls"));
  settings["sasl.oauthbearer.token.endpoint.url"] += "/../other";
  EXPECT_TRUE(Fails(create(options), absl::StatusCode::kInvalidArgument, "mirror.credential.urls"));
  EXPECT_EQ(server.requests(), 0);
}

TEST_F(OAuth, ATokenServesUntilABrokerRefusesIt) {
  server.Answer(Granting("a", "\"3600\""));
  SourceUnderTest source(broker.address(), settings, options);
  EXPECT_EQ(NextLogin(source), "a");
  server.Answer(Granting("b", "3600"));
  EXPECT_EQ(NextLogin(source), "a");
  EXPECT_EQ(server.requests(), 1);
  broker.Always<wire::SaslAuthenticateRequest>({.auth_bytes = absl::Cord("invalid_token")});
  while (source.Describe().ok()) std::this_thread::yield();
  broker.Always<wire::SaslAuthenticateRequest>({.session_lifetime_ms = 1});
  EXPECT_EQ(NextLogin(source), "b");
}

TEST_F(OAuth, AnOldTokenIsRenewedOrElseServesUntilItExpires) {
  server.Answer(Granting("a", "0"));
  SourceUnderTest source(broker.address(), settings, options);
  EXPECT_EQ(NextLogin(source), "a");
  server.Answer(Granting("b", "8"));
  EXPECT_EQ(NextLogin(source), "b");
  server.Answer("HTTP/1.1 503 Down\r\n\r\n");
  while (server.requests() == 2 && !HasFailure()) EXPECT_EQ(NextLogin(source), "b");
}

TEST_F(OAuth, AFailureGivesItsCauseAndNoSecret) {
  using enum absl::StatusCode;
  const std::tuple<std::string, absl::StatusCode, const char*> cases[] = {
      {"HTTP/1.1 401 hunter2\r\n\r\n{\"error\": \"invalid_client\"}", kUnauthenticated,
       "the token server: it answered with HTTP status 401 (invalid_client)"},
      {"HTTP/1.1 400 Bad\r\n\r\n{\"error\": \"hunter2\"}", kUnauthenticated, "status 400"},
      {"HTTP/1.1 302 Moved\r\nLocation: /other\r\n\r\n", kUnauthenticated, "status 302"},
      {"HTTP/1.1 503 Down\r\n\r\n", kUnavailable, "status 503"},
      {"hunter2\r\n", kUnavailable, "not valid HTTP"},
      {"HTTP/1.1 200 OK\r\n\r\n" + std::string(200'000, '['), kUnavailable, "not JSON"},
      {Granting("a b", "1"), kUnauthenticated, "more than one bearer token"},
      {Granting(std::string(300'000, 'a'), "1"), kUnavailable, "over 262144 bytes"},
      {"", kUnavailable, "the token server: timed out"}};
  for (const auto& [response, kind, cause] : cases) {
    server.Answer(response);
    if (response.empty()) settings["socket.connection.setup.timeout.ms"] = "4000";
    const auto result = SourceUnderTest(broker.address(), settings, options).Describe();
    EXPECT_TRUE(Fails(result, kind, cause));
    EXPECT_FALSE(absl::StrContains(result.status().message(), "hunter2"));
  }
  EXPECT_TRUE(broker.Requests(wire::kSaslAuthenticateApi).empty());
}

}  // namespace
}  // namespace kmirror::client
