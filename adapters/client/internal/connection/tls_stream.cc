#include "kmirror/adapters/client/internal/connection/tls_stream.h"

#include <openssl/x509v3.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "kmirror/adapters/client/internal/credentials/openssl.h"
#include "kmirror/adapters/client/internal/errors.h"

namespace kmirror::client::internal {
namespace {

// Several records at a time, so that a large response takes few system calls.
constexpr size_t kReadAheadBytes = size_t{64} << 10;

class TlsStream final : public Stream {
 public:
  TlsStream(std::unique_ptr<Stream> transport, std::string host)
      : transport_(std::move(transport)), host_(std::move(host)) {}

  absl::Status Begin(SSL_CTX* context, bool verify_host_name) {
    session_.reset(SSL_new(context));
    BIO* bio = session_ != nullptr ? BIO_new(TransportMethod()) : nullptr;
    if (bio == nullptr) return absl::InternalError("OpenSSL: " + TakeOpenSslError());
    BIO_set_data(bio, this);
    BIO_set_init(bio, 1);
    SSL_set_bio(session_.get(), bio, bio);
    SSL_set_mode(session_.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
    SSL_set_read_ahead(session_.get(), 1);
    SSL_set_default_read_buffer_len(session_.get(), kReadAheadBytes);
    SSL_set_connect_state(session_.get());
    return NameHost(verify_host_name);
  }

  Task<> Handshake() {
    while (true) {
      ERR_clear_error();
      const int result = SSL_do_handshake(session_.get());
      if (result == 1) co_return absl::OkStatus();
      if (absl::Status status = Outcome(result, 0).status(); !status.ok()) co_return status;
      CO_TRY(Readable(1));
    }
  }

  absl::StatusOr<size_t> ReadSome(absl::Span<char> buffer) override {
    ERR_clear_error();
    size_t bytes = 0;
    const int result = SSL_read_ex(session_.get(), buffer.data(), buffer.size(), &bytes);
    return Outcome(result, bytes);
  }

  absl::StatusOr<size_t> WriteSome(absl::string_view bytes) override {
    ERR_clear_error();
    size_t written = 0;
    const int result = SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &written);
    return Outcome(result, written);
  }

  // The session has asked for more, so it holds at most a part of one record of the awaited bytes.
  // The rest takes no less room on the wire.
  Future<absl::Status> Readable(size_t awaited_bytes) override {
    if (SSL_want_write(session_.get())) return transport_->Writable();
    return transport_->Readable(awaited_bytes - std::min(awaited_bytes, kReadAheadBytes));
  }

  // Without renegotiation, a write never waits for a read.
  Future<absl::Status> Writable() override { return transport_->Writable(); }

 private:
  // OpenSSL's own socket BIO would raise SIGPIPE in the host's process.
  static const BIO_METHOD* TransportMethod() {
    static const BIO_METHOD* const method = [] {
      BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "kmirror");
      BIO_meth_set_read_ex(made, [](BIO* bio, char* data, size_t size, size_t* moved) {
        auto& self = *static_cast<TlsStream*>(BIO_get_data(bio));
        return self.Report(bio, self.transport_->ReadSome({data, size}), BIO_FLAGS_READ, moved);
      });
      BIO_meth_set_write_ex(made, [](BIO* bio, const char* data, size_t size, size_t* moved) {
        auto& self = *static_cast<TlsStream*>(BIO_get_data(bio));
        return self.Report(bio, self.transport_->WriteSome({data, size}), BIO_FLAGS_WRITE, moved);
      });
      BIO_meth_set_ctrl(
          made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
      return made;
    }();
    return method;
  }

  int Report(BIO* bio, const absl::StatusOr<size_t>& result, int direction, size_t* moved) {
    BIO_clear_retry_flags(bio);
    transport_status_.Update(result.status());
    *moved = result.value_or(0);
    if (result.ok() && *moved == 0) BIO_set_flags(bio, direction | BIO_FLAGS_SHOULD_RETRY);
    return *moved > 0 ? 1 : 0;
  }

  absl::Status NameHost(bool verify) {
    const std::string name(absl::StripSuffix(host_, "."));
    ASN1_OCTET_STRING* address = a2i_IPADDRESS(name.c_str());
    const bool numeric = address != nullptr;
    ASN1_OCTET_STRING_free(address);
    // Proxies route by the server name, which may not be an address.
    bool ok = numeric || SSL_set_tlsext_host_name(session_.get(), name.c_str()) == 1;
    if (ok && verify) {
      X509_VERIFY_PARAM* check = SSL_get0_param(session_.get());
      // OpenSSL checks no name if given an empty one, and any subdomain after a leading dot.
      ok = numeric ? X509_VERIFY_PARAM_set1_ip_asc(check, name.c_str()) == 1
                   : !name.empty() && name[0] != '.' &&
                         X509_VERIFY_PARAM_set1_host(check, name.data(), name.size()) == 1;
    }
    return ok ? absl::OkStatus() : absl::UnauthenticatedError("TLS cannot use that host name");
  }

  absl::StatusOr<size_t> Outcome(int result, size_t bytes) {
    if (result == 1) return bytes;
    const int error = SSL_get_error(session_.get(), result);
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return 0;
    const int reason = ERR_GET_REASON(ERR_peek_error());
    const std::string cause = TakeOpenSslError();
    if (error == SSL_ERROR_ZERO_RETURN) return HangUp();
    if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED) return RefusedCertificate();
    if (RefusesOurCertificate(reason)) {
      return absl::UnauthenticatedError(absl::StrCat(
          "the broker refused the TLS session (", cause,
          "); if it asks for a client certificate, ssl.keystore.location needs one it trusts"));
    }
    if (!transport_status_.ok()) return transport_status_;
    return RetriableError("TLS failed: " + cause);
  }

  static bool RefusesOurCertificate(int reason) {
    const int alert = reason - SSL_AD_REASON_OFFSET;
    return (alert >= SSL_AD_HANDSHAKE_FAILURE && alert <= SSL_AD_CERTIFICATE_UNKNOWN) ||
           alert == SSL_AD_UNKNOWN_CA || alert == SSL_AD_CERTIFICATE_REQUIRED;
  }

  absl::Status RefusedCertificate() const {
    const auto result = SSL_get_verify_result(session_.get());
    if (result == X509_V_ERR_HOSTNAME_MISMATCH || result == X509_V_ERR_IP_ADDRESS_MISMATCH) {
      return absl::UnauthenticatedError(
          absl::StrCat("the broker's certificate is not for the host name ", OneLine(host_)));
    }
    return absl::UnauthenticatedError(absl::StrCat("the broker's certificate is not trusted (",
                                                   X509_verify_cert_error_string(result),
                                                   "); see ssl.truststore.location"));
  }

  std::unique_ptr<Stream> transport_;
  absl::Status transport_status_;
  std::string host_;
  Owned<SSL> session_;
};

}  // namespace

Task<std::unique_ptr<Stream>> StartTls(std::unique_ptr<Stream> transport, TlsContext& context,
                                       std::string host) {
  const absl::StatusOr<SSL_CTX*> loaded = context.Load();
  if (!loaded.ok()) co_return loaded.status();
  auto stream = std::make_unique<TlsStream>(std::move(transport), std::move(host));
  const absl::Status begun = stream->Begin(*loaded, context.config().verify_host_name);
  if (!begun.ok()) co_return begun;
  CO_TRY(stream->Handshake());
  co_return std::move(stream);
}

}  // namespace kmirror::client::internal
