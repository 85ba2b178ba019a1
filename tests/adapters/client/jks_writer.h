// Writes JKS stores with ASCII passwords. The tests against Kafka use keytool's.
#ifndef KMIRROR_TESTS_ADAPTERS_CLIENT_JKS_WRITER_H_
#define KMIRROR_TESTS_ADAPTERS_CLIENT_JKS_WRITER_H_

#include <openssl/sha.h>

#include <cstddef>
#include <string>
#include <vector>

#include "kmirror/adapters/client/internal/credentials/jks.h"

namespace kmirror::client::internal {

class JksWriter {
 public:
  JksWriter& Trust(const X509* certificate) {
    entries_.push_back(Head(2) + Certificate(certificate));
    return *this;
  }

  JksWriter& Key(const EVP_PKEY* key, const std::vector<const X509*>& chain,
                 const std::string& password) {
    PKCS8_PRIV_KEY_INFO* info = EVP_PKEY2PKCS8(key);
    const std::string plain = Der(i2d_PKCS8_PRIV_KEY_INFO, info);
    PKCS8_PRIV_KEY_INFO_free(info);
    std::string block(SHA_DIGEST_LENGTH, 's');
    std::string sealed = block;
    for (size_t i = 0; i < plain.size(); ++i) {
      if (i % block.size() == 0) block = Hash(password, block);
      sealed += static_cast<char>(plain[i] ^ block[i % block.size()]);
    }
    sealed += Hash(password, plain);
    const Owned<X509_SIG> envelope(X509_SIG_new());
    X509_ALGOR* algorithm = nullptr;
    ASN1_OCTET_STRING* octets = nullptr;
    X509_SIG_getm(envelope.get(), &algorithm, &octets);
    X509_ALGOR_set0(algorithm, OBJ_txt2obj("1.3.6.1.4.1.42.2.17.1.1", 1), V_ASN1_NULL, nullptr);
    ASN1_OCTET_STRING_set(octets, Unsigned(sealed), static_cast<int>(sealed.size()));
    entries_.push_back(Head(1) + Sized(Der(i2d_X509_SIG, envelope.get())) + Number(chain.size()));
    for (const X509* certificate : chain) entries_.back() += Certificate(certificate);
    return *this;
  }

  std::string Store(const std::string& password) const {
    std::string store = std::string(kJksMagic) + Number(2) + Number(entries_.size());
    for (const std::string& entry : entries_) store += entry;
    return store + Hash(password, "Mighty Aphrodite" + store);
  }

 private:
  static std::string Number(size_t number, size_t width = 4) {
    std::string bytes;
    while (width-- > 0) bytes += static_cast<char>(number >> (8 * width));
    return bytes;
  }
  static std::string Sized(const std::string& bytes, size_t width = 4) {
    return Number(bytes.size(), width) + bytes;
  }
  static std::string Head(size_t tag) { return Number(tag) + Sized("alias", 2) + Number(0, 8); }
  static std::string Certificate(const X509* certificate) {
    return Sized("X.509", 2) + Sized(Der(i2d_X509, certificate));
  }
  template <typename Write, typename T>
  static std::string Der(Write write, const T* object) {
    std::string der(static_cast<size_t>(write(object, nullptr)), '\0');
    unsigned char* out = Writable(der);
    write(object, &out);
    return der;
  }
  static std::string Hash(const std::string& password, const std::string& data) {
    std::string input;
    for (const char c : password) input += {'\0', c};
    input += data;
    std::string hash(SHA_DIGEST_LENGTH, '\0');
    SHA1(Unsigned(input), input.size(), Writable(hash));
    return hash;
  }

  std::vector<std::string> entries_;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_TESTS_ADAPTERS_CLIENT_JKS_WRITER_H_
