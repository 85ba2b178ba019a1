// Properties, checked and typed.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONFIG_CONFIG_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONFIG_CONFIG_H_

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/adapters/client/client_options.h"
#include "kmirror/adapters/client/internal/config/credential_file.h"
#include "kmirror/wire/internal/text/address.h"

namespace kmirror::client::internal {

using ::kmirror::internal::Address;
using Millis = std::chrono::milliseconds;

inline constexpr char kJaasKey[] = "sasl.jaas.config";
inline constexpr char kTokenUrlKey[] = "sasl.oauthbearer.token.endpoint.url";

struct TlsConfig {
  // With neither of the first two, the system's authorities are trusted.
  std::optional<CredentialFile> truststore_file;
  std::string truststore_pem;
  std::string truststore_password;
  // With neither of the next two, the client shows no certificate.
  std::optional<CredentialFile> keystore_file;
  std::string keystore_pem;
  std::string keystore_password;
  std::string key_password;
  bool verify_host_name = true;
  bool allow_tls12 = true;
  bool allow_tls13 = true;
  std::vector<std::string> cipher_suites;  // IANA names. Empty for OpenSSL's defaults.
};

enum class SaslMechanism { kPlain, kScramSha256, kScramSha512, kOAuthBearer, kGssapi, kOfTheHost };

// OAuth's client credentials grant.
struct OAuthConfig {
  std::string url;
  std::string client_id;
  std::string client_secret;
  std::string scope;
  bool encodes_credentials = false;
  TlsConfig tls;  // For an https URL.
};

struct KerberosConfig {
  std::string service;
  std::string principal;
  // A keytab or a ticket cache. Unset for the user's own cache.
  std::optional<CredentialFile> file;
  bool file_is_keytab = false;
};

struct SaslConfig {
  SaslMechanism mechanism = SaslMechanism::kPlain;
  std::string mechanism_name;
  std::string username;
  std::string password;
  // With neither of the next two, the host provides the token.
  std::optional<CredentialFile> token_file;
  std::optional<OAuthConfig> oauth;
  std::optional<KerberosConfig> kerberos;
  std::map<std::string, std::string> extensions;
  std::map<std::string, std::string> login_options;
};

struct Config {
  std::vector<Address> bootstrap;
  std::string client_id = "kmirror";
  std::string rack;
  Millis request_timeout{30'000};
  // The first applies to a first attempt, and doubles with each failure up to the second.
  Millis setup_timeout{10'000};
  Millis setup_timeout_max{30'000};
  Millis reconnect_backoff{50};
  Millis reconnect_backoff_max{1000};
  std::optional<Millis> max_idle = Millis(540'000);
  std::optional<int> receive_buffer_bytes;  // Unset leaves it to the kernel, which grows it.
  std::optional<TlsConfig> tls;
  std::optional<SaslConfig> sasl;
};

absl::StatusOr<Config> ParseConfig(const Properties& properties, const ClientOptions& options);

// The same, but it adds to `faults`, and gives what it could read so that the stores are checked
// too.
Config ReadConfig(const Properties& properties, const ClientOptions& options, absl::Status& faults);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONFIG_CONFIG_H_
