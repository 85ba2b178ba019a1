// Ownership of OpenSSL's objects, and its errors.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_OPENSSL_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_OPENSSL_H_

#include <openssl/err.h>
#include <openssl/http.h>
#include <openssl/pkcs12.h>
#include <openssl/ssl.h>

#include <memory>
#include <string>

#include "absl/strings/string_view.h"

namespace kmirror::client::internal {

struct OpenSslDeleter {
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(OSSL_HTTP_REQ_CTX* call) const { OSSL_HTTP_REQ_CTX_free(call); }
  void operator()(PKCS12* store) const { PKCS12_free(store); }
  void operator()(SSL* session) const { SSL_free(session); }
  void operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_SIG* envelope) const { X509_SIG_free(envelope); }
};

template <typename T>
using Owned = std::unique_ptr<T, OpenSslDeleter>;

inline const unsigned char* Unsigned(absl::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}
inline unsigned char* Writable(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

// The first cause in this thread's queue of errors, which is left empty.
inline std::string TakeOpenSslError() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown error";
}

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_OPENSSL_H_
