// Certificates and keys, from PEM or PKCS#12.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_KEY_STORE_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_KEY_STORE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/adapters/client/internal/credentials/openssl.h"

namespace kmirror::client::internal {

struct KeyStore {
  Owned<EVP_PKEY> key;                    // Null if there is none.
  std::vector<Owned<X509>> certificates;  // Never empty. The key's own comes first.
};

// Tells the format from the content. PEM may have spaces for line breaks, as it has when it comes
// from a properties file. A Java key store is refused, with the command that converts it.
absl::StatusOr<KeyStore> ParseKeyStore(const std::string& content, const std::string& password);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_KEY_STORE_H_
