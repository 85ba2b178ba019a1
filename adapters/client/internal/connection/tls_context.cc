#include "kmirror/adapters/client/internal/connection/tls_context.h"

#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "kmirror/adapters/client/internal/config/credential_file.h"
#include "kmirror/adapters/client/internal/credentials/key_store.h"
#include "kmirror/adapters/client/internal/credentials/openssl.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::client::internal {
namespace {

const char* TruststoreSetting(const TlsConfig& config) {
  return config.truststore_file ? "ssl.truststore.location" : "ssl.truststore.certificates";
}

const char* KeystoreSetting(const TlsConfig& config) {
  return config.keystore_file ? "ssl.keystore.location" : "ssl.keystore.key";
}

absl::StatusOr<std::string> Content(const std::optional<CredentialFile>& file,
                                    const std::string& inline_pem) {
  if (!file) return inline_pem;
  return file->Read();
}

absl::Status Trust(SSL_CTX* context, const TlsConfig& config, const std::string& content) {
  if (!config.truststore_file && config.truststore_pem.empty()) {
    SSL_CTX_set_default_verify_paths(context);
    return absl::OkStatus();
  }
  const absl::StatusOr<KeyStore> store = ParseTrustStore(content, config.truststore_password);
  if (!store.ok()) return store.status();
  X509_STORE* trusted = SSL_CTX_get_cert_store(context);
  // As in Java, whatever is in the store is trusted, and not only a root.
  X509_STORE_set_flags(trusted, X509_V_FLAG_PARTIAL_CHAIN);
  for (const Owned<X509>& certificate : store->certificates) {
    if (X509_STORE_add_cert(trusted, certificate.get()) != 1) {
      return absl::UnauthenticatedError(TakeOpenSslError());
    }
  }
  return absl::OkStatus();
}

absl::Status Identify(SSL_CTX* context, const TlsConfig& config, const std::string& content) {
  if (!config.keystore_file && config.keystore_pem.empty()) return absl::OkStatus();
  const absl::StatusOr<KeyStore> store =
      ParseKeyStore(content, config.keystore_password, config.key_password);
  if (!store.ok()) return store.status();
  if (store->key == nullptr) return absl::UnauthenticatedError("it holds no private key");
  if (X509_check_private_key(store->certificates[0].get(), store->key.get()) != 1) {
    return absl::UnauthenticatedError("it holds no certificate for its private key");
  }
  bool ok = SSL_CTX_use_certificate(context, store->certificates[0].get()) == 1 &&
            SSL_CTX_use_PrivateKey(context, store->key.get()) == 1;
  for (size_t i = 1; ok && i < store->certificates.size(); ++i) {
    ok = SSL_CTX_add1_chain_cert(context, store->certificates[i].get()) == 1;
  }
  return ok ? absl::OkStatus() : absl::UnauthenticatedError(TakeOpenSslError());
}

// OpenSSL keeps the suites of the two versions apart, and has its own names for the older ones.
absl::Status ChooseProtocols(SSL_CTX* context, const TlsConfig& config) {
  std::vector<std::string> tls12;
  std::vector<std::string> tls13;
  for (const std::string& suite : config.cipher_suites) {
    const absl::string_view name = OPENSSL_cipher_name(suite.c_str());
    if (name != "(NONE)") (absl::StartsWith(name, "TLS_") ? tls13 : tls12).emplace_back(name);
  }
  const bool any = config.cipher_suites.empty();
  const bool use12 =
      config.allow_tls12 &&
      (any || SSL_CTX_set_cipher_list(context, absl::StrJoin(tls12, ":").c_str()) == 1);
  const bool use13 =
      config.allow_tls13 &&
      (any || (!tls13.empty() &&
               SSL_CTX_set_ciphersuites(context, absl::StrJoin(tls13, ":").c_str()) == 1));
  if (!use12 && !use13) {
    return absl::UnauthenticatedError("OpenSSL has none of them for the enabled protocols");
  }
  SSL_CTX_set_min_proto_version(context, use12 ? TLS1_2_VERSION : TLS1_3_VERSION);
  SSL_CTX_set_max_proto_version(context, use13 ? TLS1_3_VERSION : TLS1_2_VERSION);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<SSL_CTX*> TlsContext::Load() {
  absl::StatusOr<std::string> trust = Content(config_.truststore_file, config_.truststore_pem);
  absl::StatusOr<std::string> keys = Content(config_.keystore_file, config_.keystore_pem);
  const bool same = trust.ok() && *trust == truststore_ && keys.ok() && *keys == keystore_;
  if (context_ != nullptr && same) return context_.get();

  Owned<SSL_CTX> context(SSL_CTX_new(TLS_client_method()));
  if (context == nullptr) return absl::InternalError("OpenSSL: " + TakeOpenSslError());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
  absl::Status status = InContext("ssl.cipher.suites", ChooseProtocols(context.get(), config_));
  const absl::Status trusted = trust.ok() ? Trust(context.get(), config_, *trust) : trust.status();
  const absl::Status known = keys.ok() ? Identify(context.get(), config_, *keys) : keys.status();
  kmirror::internal::AddFaults(status, InContext(TruststoreSetting(config_), trusted));
  kmirror::internal::AddFaults(status, InContext(KeystoreSetting(config_), known));
  ERR_clear_error();
  if (!status.ok()) return status;

  truststore_ = *std::move(trust);
  keystore_ = *std::move(keys);
  context_ = std::move(context);
  return context_.get();
}

}  // namespace kmirror::client::internal
