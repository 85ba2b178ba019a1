// What a program decides about its connections to Kafka clusters. The rest comes from Properties,
// under the names that Kafka's Java client gives them. docs/source-security.md and docs/network.md
// list those.
#ifndef KMIRROR_ADAPTERS_CLIENT_CLIENT_OPTIONS_H_
#define KMIRROR_ADAPTERS_CLIENT_CLIENT_OPTIONS_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "kmirror/adapters/client/allow_list.h"
#include "kmirror/wire/types.h"

namespace kmirror::client {

struct TokenRequest {
  std::string mirror;  // Empty for an admin connection.
  Properties properties;
  std::map<std::string, std::string> login_options;  // Those of sasl.jaas.config.
};
using TokenCallback = absl::AnyInvocable<void(absl::StatusOr<std::string>) &&>;

struct SaslLogin {
  std::string mirror;  // Empty for an admin connection.
  Properties properties;
  std::map<std::string, std::string> login_options;  // Those of sasl.jaas.config.
  std::string mechanism;
  std::string broker_host;  // As bootstrap.servers or the cluster's metadata has it.
};

// Takes the next message, which may be empty, or none once the login has succeeded. An error is
// shown to operators. Only kUnavailable says that another attempt may do better.
using SaslCallback = absl::AnyInvocable<void(absl::StatusOr<std::optional<std::string>>) &&>;

// The client's side of one login. It is used on the client's thread, and destroyed there when the
// login or its connection ends, even if a step is still unanswered.
class SaslSession {
 public:
  virtual ~SaslSession() = default;

  // Called first with nothing, and then with the broker's reply to each message. It must not block.
  // It may answer at once or later, on any thread, and even after the client is gone.
  virtual void Step(std::string challenge, SaslCallback done) = 0;
};

// What the program decides, and a mirror's settings cannot.
struct ClientOptions {
  // Supplies an OAUTHBEARER token at each login, in place of any token server, unless the settings
  // name a token file. It must not block. It may answer at once or later, on any thread, and even
  // after the client is gone. Its errors are shown to operators.
  std::function<void(const TokenRequest&, TokenCallback)> token_provider;

  // Whoever may change a mirror's settings can name any local file as a key store or a token, and
  // any server to present it to. A file must pass each of the next two that is set. With neither, a
  // mirror may read none, and an AdminClient, whose settings are its own user's, all. The rest of
  // what a mirror may name, such as an environment variable, is up to `allowed` alone.

  // Asked before each read, on the client's thread, about the absolute path that is left once every
  // link is followed. The file may not exist.
  std::function<bool(const std::string& path)> may_read_file;
  // The operator's choice, from ParseAllowList().
  std::optional<AllowList> allowed;

  // The program's own mechanisms, by their names in capitals. One takes the place of a built-in
  // mechanism of the same name. Each function gives a new session, never null.
  std::map<std::string, std::function<std::unique_ptr<SaslSession>(const SaslLogin&)>>
      sasl_mechanisms;
};

}  // namespace kmirror::client

#endif  // KMIRROR_ADAPTERS_CLIENT_CLIENT_OPTIONS_H_
