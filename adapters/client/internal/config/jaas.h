// The value of sasl.jaas.config.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONFIG_JAAS_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONFIG_JAAS_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace kmirror::client::internal {

struct LoginModule {
  std::string name;
  std::map<std::string, std::string> options;
};

// Reads `Module required name="value" ...;` as Java does: either kind of quote, backslash escapes
// and comments. Unlike Java it forgives a missing final semicolon. An error gives a position and
// never any of the text, which holds secrets.
absl::StatusOr<LoginModule> ParseJaasConfig(absl::string_view text);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONFIG_JAAS_H_
