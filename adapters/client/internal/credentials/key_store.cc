#include "kmirror/adapters/client/internal/credentials/key_store.h"

#include <openssl/pem.h>
#include <openssl/provider.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "kmirror/adapters/client/internal/credentials/jks.h"

namespace kmirror::client::internal {
namespace {

constexpr absl::string_view kPemBegin = "-----BEGIN ";
constexpr absl::string_view kPemDashes = "-----";
// A mirror's settings may hold a key, and the engine's thread decrypts it.
constexpr int64_t kIterationsMax = 1'000'000;

struct PemBlock {
  std::string label;
  std::string text;
};

// OpenSSL wants base64 in lines. A body with headers ("Proc-Type: ...") must have kept its own.
std::string InLines(absl::string_view body) {
  if (absl::StrContains(body, ':')) return std::string(absl::StripAsciiWhitespace(body));
  std::string base64(body);
  std::erase_if(base64, absl::ascii_isspace);
  return absl::StrJoin(absl::StrSplit(base64, absl::ByLength(64)), "\n");
}

absl::StatusOr<std::vector<PemBlock>> SplitPem(absl::string_view content) {
  const std::vector<absl::string_view> parts = absl::StrSplit(content, kPemBegin);
  std::vector<PemBlock> blocks;
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::pair<absl::string_view, absl::string_view> split =
        absl::StrSplit(parts[i], absl::MaxSplits(kPemDashes, 1));
    const auto& [label, rest] = split;
    const std::string footer = absl::StrCat("-----END ", label, kPemDashes);
    const size_t end = rest.find(footer);
    if (end == absl::string_view::npos) {
      return absl::UnauthenticatedError(absl::StrCat("PEM block ", i, " has no END line"));
    }
    blocks.push_back(
        {std::string(label), absl::StrCat(kPemBegin, label, kPemDashes, "\n",
                                          InLines(rest.substr(0, end)), "\n", footer, "\n")});
  }
  return blocks;
}

Owned<BIO> Reading(const std::string& bytes) {
  return Owned<BIO>(BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())));
}

// Without a callback of ours, OpenSSL would ask on the terminal.
int CopyPassword(char* buffer, int size, int /*writing*/, void* password) {
  const auto& text = *static_cast<const std::string*>(password);
  if (std::ssize(text) > size) return -1;
  return static_cast<int>(text.copy(buffer, text.size()));
}

template <typename Parameters>
auto Unpacked(const ASN1_ITEM* type, const X509_ALGOR& algorithm, void (*release)(Parameters*)) {
  return std::unique_ptr<Parameters, decltype(release)>(
      static_cast<Parameters*>(ASN1_TYPE_unpack_sequence(type, algorithm.parameter)), release);
}

// How often the password of an ENCRYPTED PRIVATE KEY is hashed. OpenSSL itself limits scrypt.
int64_t IterationsOf(const std::string& pem) {
  const Owned<X509_SIG> envelope(PEM_read_bio_PKCS8(Reading(pem).get(), nullptr, nullptr, nullptr));
  if (envelope == nullptr) return 0;
  const X509_ALGOR* algorithm = nullptr;
  X509_SIG_get0(envelope.get(), &algorithm, nullptr);
  const auto count_in = [](const auto& parameters) {
    int64_t count = std::numeric_limits<int64_t>::max();
    if (parameters != nullptr) ASN1_INTEGER_get_int64(&count, parameters->iter);
    return parameters == nullptr ? 0 : count;
  };
  if (OBJ_obj2nid(algorithm->algorithm) != NID_pbes2) {
    return count_in(Unpacked(ASN1_ITEM_rptr(PBEPARAM), *algorithm, PBEPARAM_free));
  }
  const auto scheme = Unpacked(ASN1_ITEM_rptr(PBE2PARAM), *algorithm, PBE2PARAM_free);
  if (scheme == nullptr || OBJ_obj2nid(scheme->keyfunc->algorithm) != NID_id_pbkdf2) return 0;
  return count_in(Unpacked(ASN1_ITEM_rptr(PBKDF2PARAM), *scheme->keyfunc, PBKDF2PARAM_free));
}

absl::StatusOr<KeyStore> ParsePem(const std::string& content, std::string password) {
  const absl::StatusOr<std::vector<PemBlock>> blocks = SplitPem(content);
  if (!blocks.ok()) return blocks.status();
  KeyStore store;
  for (const PemBlock& block : *blocks) {
    const Owned<BIO> input = Reading(block.text);
    if (absl::EndsWith(block.label, "CERTIFICATE")) {
      store.certificates.emplace_back(
          PEM_read_bio_X509_AUX(input.get(), nullptr, CopyPassword, &password));
      if (store.certificates.back() != nullptr) continue;
      return absl::UnauthenticatedError("a certificate is damaged: " + TakeOpenSslError());
    }
    if (absl::EndsWith(block.label, "PRIVATE KEY")) {
      if (store.key != nullptr) return absl::UnauthenticatedError("it holds several private keys");
      if (IterationsOf(block.text) > kIterationsMax) {
        return absl::UnauthenticatedError(
            absl::StrCat("its key is encrypted with over ", kIterationsMax, " iterations"));
      }
      store.key.reset(PEM_read_bio_PrivateKey(input.get(), nullptr, CopyPassword, &password));
      if (store.key != nullptr) continue;
      return absl::UnauthenticatedError(absl::StrContains(block.text, "ENCRYPTED")
                                            ? "ssl.key.password is missing or wrong"
                                            : "the private key is damaged");
    }
  }
  return store;
}

// Until 2021 Java encrypted certificates with RC2, which OpenSSL keeps in its legacy provider. That
// is loaded apart from the process's own context, so that nothing else gets its weak ciphers.
OSSL_LIB_CTX* WithLegacyCiphers() {
  static OSSL_LIB_CTX* const context = [] {
    OSSL_LIB_CTX* made = OSSL_LIB_CTX_new();
    if (made == nullptr) return made;
    OSSL_PROVIDER_load(made, "default");
    OSSL_PROVIDER_load(made, "legacy");
    ERR_clear_error();
    return made;
  }();
  return context;
}

absl::StatusOr<KeyStore> ParsePkcs12(const std::string& content, const std::string& password) {
  // For this thread only.
  const absl::Cleanup restore = [before = OSSL_LIB_CTX_set0_default(WithLegacyCiphers())] {
    OSSL_LIB_CTX_set0_default(before);
  };
  const Owned<PKCS12> file(d2i_PKCS12_bio(Reading(content).get(), nullptr));
  if (file == nullptr) return absl::UnauthenticatedError("it is not PEM, PKCS#12 or JKS");
  EVP_PKEY* key = nullptr;
  X509* own = nullptr;
  STACK_OF(X509)* others = nullptr;
  if (PKCS12_parse(file.get(), password.c_str(), &key, &own, &others) != 1) {
    if (ERR_GET_REASON(ERR_peek_last_error()) == PKCS12_R_MAC_VERIFY_FAILURE) {
      return absl::UnauthenticatedError("the store's password is missing or wrong");
    }
    return absl::UnauthenticatedError(absl::StrCat(
        "it cannot be decrypted (", TakeOpenSslError(),
        "); if an old Java wrote it, convert it: openssl pkcs12 -legacy -in FILE -out FILE.pem"));
  }
  KeyStore store{.key = Owned<EVP_PKEY>(key)};
  if (own != nullptr) store.certificates.emplace_back(own);
  for (int i = 0; i < sk_X509_num(others); ++i) {
    store.certificates.emplace_back(sk_X509_value(others, i));
  }
  sk_X509_free(others);
  return store;
}

// As in Java, a key's own certificate is trusted too, but not the rest of its chain.
absl::StatusOr<KeyStore> TrustedInJks(const std::string& content, const std::string& password) {
  absl::StatusOr<std::vector<JksEntry>> entries = ParseJks(content, password);
  if (!entries.ok()) return entries.status();
  KeyStore store;
  for (JksEntry& entry : *entries) store.certificates.push_back(std::move(entry.chain[0]));
  return store;
}

absl::StatusOr<KeyStore> KeyInJks(const std::string& content, const std::string& password,
                                  const std::string& key_password) {
  absl::StatusOr<std::vector<JksEntry>> entries = ParseJks(content, password);
  if (!entries.ok()) return entries.status();
  std::erase_if(*entries, [](const JksEntry& entry) { return entry.sealed_key.empty(); });
  if (entries->empty()) return absl::UnauthenticatedError("it holds no private key");
  if (entries->size() > 1) {
    return absl::UnauthenticatedError(
        "it holds several private keys; copy the one to use to a store of its own, with keytool "
        "-importkeystore -srcalias");
  }
  absl::StatusOr<Owned<EVP_PKEY>> key = UnsealJksKey(entries->front().sealed_key, key_password);
  if (!key.ok()) return key.status();
  return KeyStore{*std::move(key), std::move(entries->front().chain)};
}

absl::StatusOr<KeyStore> ParseAnyFormat(const std::string& content, const std::string& password,
                                        const std::string& key_password) {
  if (absl::StartsWith(content, kJksMagic)) return KeyInJks(content, password, key_password);
  if (absl::StartsWith(content, "\xce\xce\xce\xce")) {
    return absl::UnauthenticatedError(
        "JCEKS is not supported; convert it: keytool -importkeystore -srckeystore FILE "
        "-destkeystore FILE.p12 -deststoretype PKCS12");
  }
  if (absl::StrContains(content, kPemBegin)) return ParsePem(content, key_password);
  // A PKCS#12 key has the password of its store.
  return ParsePkcs12(content, password.empty() ? key_password : password);
}

absl::StatusOr<KeyStore> InOrder(absl::StatusOr<KeyStore> store) {
  if (store.ok() && store->key != nullptr) {
    auto& all = store->certificates;
    const auto own = std::ranges::find_if(all, [&](const Owned<X509>& certificate) {
      return X509_check_private_key(certificate.get(), store->key.get()) == 1;
    });
    if (own != all.end()) std::rotate(all.begin(), own, own + 1);
  }
  ERR_clear_error();
  if (store.ok() && store->certificates.empty()) {
    return absl::UnauthenticatedError("it holds no certificate");
  }
  return store;
}

}  // namespace

absl::StatusOr<KeyStore> ParseKeyStore(const std::string& content, const std::string& password,
                                       const std::string& key_password) {
  ERR_clear_error();
  return InOrder(ParseAnyFormat(content, password, key_password.empty() ? password : key_password));
}

absl::StatusOr<KeyStore> ParseTrustStore(const std::string& content, const std::string& password) {
  if (!absl::StartsWith(content, kJksMagic)) return ParseKeyStore(content, password);
  return InOrder(TrustedInJks(content, password));
}

}  // namespace kmirror::client::internal
