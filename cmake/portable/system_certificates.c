// A distribution tells its own OpenSSL where its certificate authorities are. The archive's has to
// look, so the linker puts this in the place of X509_get_default_cert_file(). SSL_CERT_FILE and
// SSL_CERT_DIR still come first.
#include <stddef.h>
#include <unistd.h>

const char* __wrap_X509_get_default_cert_file(void) {
  static const char* const kBundles[] = {
      "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu and Alpine
      "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Red Hat and Amazon Linux
      "/etc/ssl/ca-bundle.pem",                             // SUSE
  };
  for (size_t i = 0; i < sizeof(kBundles) / sizeof(*kBundles); ++i) {
    if (access(kBundles[i], F_OK) == 0) return kBundles[i];
  }
  return "/etc/ssl/cert.pem";
}
