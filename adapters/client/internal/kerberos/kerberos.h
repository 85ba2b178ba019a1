// Kerberos logins that do not block the client's thread.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_KERBEROS_KERBEROS_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_KERBEROS_KERBEROS_H_

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "kmirror/adapters/client/client_options.h"
#include "kmirror/adapters/client/internal/config/config.h"

namespace kmirror::client::internal {

using StartSession = std::function<std::unique_ptr<SaslSession>(const std::string& broker_host)>;

// Loads the library and reads the file, so that a fault shows at once, and begins with its setting.
// The sessions share their tickets, and a thread that runs only while one of them has work.
absl::StatusOr<StartSession> KerberosSessions(const KerberosConfig& config);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_KERBEROS_KERBEROS_H_
