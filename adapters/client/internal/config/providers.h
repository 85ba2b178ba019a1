// Kafka's config providers, which fill in variables such as ${file:/etc/a.properties:password}.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONFIG_PROVIDERS_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONFIG_PROVIDERS_H_

#include <cstddef>
#include <string>

#include "absl/status/status.h"
#include "kmirror/adapters/client/client_options.h"

namespace kmirror::client::internal {

inline constexpr char kProvidersKey[] = "config.providers";
inline constexpr size_t kMaxVariables = 100;
inline constexpr size_t kMaxProvidedBytes = size_t{8} << 20;

// Replaces each variable of a provider that config.providers declares, as far as `options` allow,
// and adds to `faults` for the others. The result declares no provider, so nothing that is put into
// it later, such as an address that a broker names, is taken for a variable.
Properties ResolveVariables(const Properties& properties, const ClientOptions& options,
                            absl::Status& faults);

// A fault may quote its setting's value, and whoever may describe a mirror sees it.
std::string WithoutProvidedValues(absl::string_view faults, const Properties& written,
                                  const Properties& resolved);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONFIG_PROVIDERS_H_
