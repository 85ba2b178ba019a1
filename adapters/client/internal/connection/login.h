#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_LOGIN_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_LOGIN_H_

// A SASL login, in Kafka's requests.
#include <functional>
#include <string>

#include "kmirror/adapters/client/internal/connection/environment.h"
#include "kmirror/adapters/client/internal/connection/io.h"
#include "kmirror/adapters/client/internal/connection/pipeline.h"
#include "kmirror/async/scope.h"

namespace kmirror::client::internal {

// Sends a request, at the best version, and gives its response.
using LoginExchange = std::function<Task<Reply>(wire::MessageRef request)>;

// Logs in, or in again, and gives the time after which no request may go out before the next
// login. A refusal is kUnauthenticated.
Task<Clock::time_point> LogIn(const Environment& environment, const std::string& broker_host,
                              const kmirror::internal::Scope& scope, const LoginExchange& exchange);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_LOGIN_H_
