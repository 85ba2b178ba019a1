#include "kmirror/adapters/client/internal/credentials/jks.h"

#include <openssl/sha.h>

#include <cstdint>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "utf8.h"

namespace kmirror::client::internal {
namespace {

constexpr size_t kSha1Bytes = SHA_DIGEST_LENGTH;

// Big-endian fields. Past the end they are empty or zero, and the cursor is cut short.
class JksCursor {
 public:
  explicit JksCursor(absl::string_view bytes) : rest_(bytes) {}

  bool cut_short() const { return cut_short_; }
  bool at_end() const { return rest_.empty(); }

  absl::string_view Bytes(size_t count) {
    cut_short_ |= count > rest_.size();
    const absl::string_view bytes = rest_.substr(0, cut_short_ ? 0 : count);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }
  uint32_t Number(size_t width = 4) {
    uint32_t number = 0;
    for (const char byte : Bytes(width)) number = number << 8 | static_cast<uint8_t>(byte);
    return number;
  }
  absl::string_view Text() { return Bytes(Number(2)); }
  absl::string_view Blob() { return Bytes(Number()); }

 private:
  absl::string_view rest_;
  bool cut_short_ = false;
};

absl::Status DamagedJks() { return absl::UnauthenticatedError("the JKS store is damaged"); }

template <typename T>
Owned<T> FromDer(T* (*parse)(T**, const unsigned char**, long), absl::string_view der) {
  const unsigned char* bytes = Unsigned(der);
  return Owned<T>(parse(nullptr, &bytes, std::ssize(der)));
}

// Java hashes a password as UTF-16, with the high byte first.
std::string HashWithPassword(const std::string& password, absl::string_view data) {
  std::string input;
  for (const char16_t unit : utf8::utf8to16(utf8::replace_invalid(password))) {
    input += {static_cast<char>(unit >> 8), static_cast<char>(unit)};
  }
  absl::StrAppend(&input, data);
  std::string hash(kSha1Bytes, '\0');
  SHA1(Unsigned(input), input.size(), Writable(hash));
  return hash;
}

absl::StatusOr<JksEntry> ReadJksEntry(JksCursor& in, uint32_t version, size_t& certificates) {
  constexpr uint32_t kKeyTag = 1;
  constexpr uint32_t kCertificateTag = 2;
  const uint32_t tag = in.Number();
  in.Text();    // The alias.
  in.Bytes(8);  // When it was made.
  JksEntry entry{.sealed_key = tag == kKeyTag ? in.Blob() : ""};
  const uint32_t length = tag == kKeyTag ? in.Number() : 1;
  if (length == 0 || (tag != kCertificateTag && entry.sealed_key.empty())) return DamagedJks();
  for (uint32_t i = 0; i < length; ++i) {
    if (++certificates > kMaxJksCertificates) {
      return absl::UnauthenticatedError(
          absl::StrCat("it holds over ", kMaxJksCertificates, " certificates"));
    }
    if (version > 1) in.Text();  // "X.509"
    if (entry.chain.emplace_back(FromDer(d2i_X509, in.Blob())) == nullptr) return DamagedJks();
  }
  return entry;
}

}  // namespace

absl::StatusOr<std::vector<JksEntry>> ParseJks(absl::string_view content,
                                               const std::string& password) {
  JksCursor in(content);
  const bool magic = in.Bytes(kJksMagic.size()) == kJksMagic;
  const uint32_t version = in.Number();
  if (!magic || (version != 1 && version != 2)) return DamagedJks();
  std::vector<JksEntry> entries;
  size_t certificates = 0;
  for (uint32_t left = in.Number(); left > 0; --left) {
    absl::StatusOr<JksEntry> entry = ReadJksEntry(in, version, certificates);
    if (!entry.ok()) return entry.status();
    entries.push_back(*std::move(entry));
  }
  const absl::string_view hash = in.Bytes(kSha1Bytes);
  if (in.cut_short() || !in.at_end()) return DamagedJks();
  // The words are part of the format.
  const std::string hashed =
      absl::StrCat("Mighty Aphrodite", content.substr(0, content.size() - kSha1Bytes));
  if (!password.empty() && hash != HashWithPassword(password, hashed)) {
    return absl::UnauthenticatedError("the store's password is wrong, or the store was changed");
  }
  return entries;
}

// Inside PKCS#8's envelope are a salt, the key under a stream of hashes, and a hash of the key.
absl::StatusOr<Owned<EVP_PKEY>> UnsealJksKey(absl::string_view sealed,
                                             const std::string& password) {
  const Owned<X509_SIG> envelope = FromDer(d2i_X509_SIG, sealed);
  if (envelope == nullptr) return DamagedJks();
  const ASN1_OCTET_STRING* octets = nullptr;
  X509_SIG_get0(envelope.get(), nullptr, &octets);
  const absl::string_view content(reinterpret_cast<const char*>(ASN1_STRING_get0_data(octets)),
                                  static_cast<size_t>(ASN1_STRING_length(octets)));
  if (content.size() <= 2 * kSha1Bytes) return DamagedJks();

  std::string block(content.substr(0, kSha1Bytes));
  std::string plain(content.substr(kSha1Bytes, content.size() - 2 * kSha1Bytes));
  for (size_t i = 0; i < plain.size(); ++i) {
    if (i % kSha1Bytes == 0) block = HashWithPassword(password, block);
    plain[i] = std::bit_xor<char>()(plain[i], block[i % kSha1Bytes]);
  }
  if (content.substr(content.size() - kSha1Bytes) != HashWithPassword(password, plain)) {
    return absl::UnauthenticatedError("ssl.key.password is missing or wrong");
  }
  Owned<EVP_PKEY> key = FromDer(d2i_AutoPrivateKey, plain);
  if (key == nullptr) return absl::UnauthenticatedError("the private key is damaged");
  return key;
}

}  // namespace kmirror::client::internal
