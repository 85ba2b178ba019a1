// Certificates and keys, from PEM, PKCS#12 or JKS.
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

// These tell the format from the content. PEM may have spaces for line breaks, as it has when it
// comes from a properties file. An empty `key_password` stands for that of the store.
absl::StatusOr<KeyStore> ParseKeyStore(const std::string& content, const std::string& password,
                                       const std::string& key_password = "");
// Needs no password for the keys of a JKS store, which may serve as both kinds.
absl::StatusOr<KeyStore> ParseTrustStore(const std::string& content, const std::string& password);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_KEY_STORE_H_
