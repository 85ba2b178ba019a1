// Java's own format of key store, which OpenSSL does not read.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_JKS_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_JKS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kmirror/adapters/client/internal/credentials/openssl.h"

namespace kmirror::client::internal {

inline constexpr absl::string_view kJksMagic = "\xfe\xed\xfe\xed";
inline constexpr size_t kMaxJksCertificates = 10'000;

struct JksEntry {
  absl::string_view sealed_key;    // Empty for a trusted certificate.
  std::vector<Owned<X509>> chain;  // Never empty.
};

// The entries point into `content`. As in Java, an empty password skips the check of integrity.
absl::StatusOr<std::vector<JksEntry>> ParseJks(absl::string_view content,
                                               const std::string& password);

absl::StatusOr<Owned<EVP_PKEY>> UnsealJksKey(absl::string_view sealed, const std::string& password);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_JKS_H_
