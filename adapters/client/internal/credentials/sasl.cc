#include "kmirror/adapters/client/internal/credentials/sasl.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kmirror/adapters/client/internal/credentials/openssl.h"

namespace kmirror::client::internal {
namespace {

using NextMessage = absl::StatusOr<std::optional<std::string>>;

// Fewer would make the password cheap to guess from our proof; more would stall the engine.
constexpr int kMinScramIterations = 4096;
constexpr int kMaxScramIterations = 65536;

// PLAIN and OAUTHBEARER: one message, to which success is an empty reply.
class OneMessageExchange final : public SaslExchange {
 public:
  explicit OneMessageExchange(std::string message) : message_(std::move(message)) {}

  std::string FirstMessage() override { return message_; }

  NextMessage Answer(absl::string_view challenge) override {
    if (challenge.empty()) return std::nullopt;
    return absl::UnauthenticatedError(absl::StrCat("the broker answered ", challenge));
  }

 private:
  std::string message_;
};

// The value of `name` in "a=1,b=2", or empty.
absl::string_view Attribute(absl::string_view message, absl::string_view name) {
  for (absl::string_view item : absl::StrSplit(message, ',')) {
    if (absl::ConsumePrefix(&item, name) && absl::ConsumePrefix(&item, "=")) return item;
  }
  return {};
}

class Scram final : public SaslExchange {
 public:
  Scram(const SaslConfig& config, std::string nonce)
      : digest_(config.mechanism == SaslMechanism::kScramSha512 ? EVP_sha512() : EVP_sha256()),
        password_(config.password),
        nonce_(std::move(nonce)) {
    const std::string name = absl::StrReplaceAll(config.username, {{"=", "=3D"}, {",", "=2C"}});
    first_ = absl::StrCat("n=", name, ",r=", nonce_);
    for (const auto& [key, value] : config.extensions)
      absl::StrAppend(&first_, ",", key, "=", value);
  }

  std::string FirstMessage() override { return "n,," + first_; }

  NextMessage Answer(absl::string_view challenge) override {
    if (const absl::string_view error = Attribute(challenge, "e"); !error.empty()) {
      return absl::UnauthenticatedError(absl::StrCat("the broker answered ", error));
    }
    return server_signature_.empty() ? Prove(challenge) : Verify(challenge);
  }

 private:
  NextMessage Prove(absl::string_view challenge) {
    const absl::string_view nonce = Attribute(challenge, "r");
    std::string salt;
    int iterations = 0;
    if (!absl::StartsWith(nonce, nonce_) || !Attribute(challenge, "m").empty() ||
        !absl::Base64Unescape(Attribute(challenge, "s"), &salt) || salt.empty() ||
        !absl::SimpleAtoi(Attribute(challenge, "i"), &iterations)) {
      return absl::UnauthenticatedError("the broker's challenge is not valid");
    }
    if (iterations < kMinScramIterations || iterations > kMaxScramIterations) {
      return absl::UnauthenticatedError(absl::StrCat("the broker asks for ", iterations,
                                                     " iterations; only ", kMinScramIterations,
                                                     " to ", kMaxScramIterations, " are accepted"));
    }
    // The server's nonce goes back unchanged: Kafka 4 refuses it with ours in front again.
    const std::string reply = absl::StrCat("c=biws,r=", nonce);
    const std::string transcript = absl::StrCat(first_, ",", challenge, ",", reply);
    const std::string salted = SaltedPassword(salt, iterations);
    std::string proof = Hmac(salted, "Client Key");
    const std::string signature = Hmac(Hash(proof), transcript);
    std::ranges::transform(proof, signature, proof.begin(), std::bit_xor<char>());
    server_signature_ = Hmac(Hmac(salted, "Server Key"), transcript);
    if (!computed_) return absl::InternalError("OpenSSL could not compute the proof");
    return absl::StrCat(reply, ",p=", absl::Base64Escape(proof));
  }

  NextMessage Verify(absl::string_view challenge) const {
    std::string signature;
    if (absl::Base64Unescape(Attribute(challenge, "v"), &signature) &&
        signature.size() == server_signature_.size() &&
        CRYPTO_memcmp(signature.data(), server_signature_.data(), signature.size()) == 0) {
      return std::nullopt;
    }
    return absl::UnauthenticatedError("the broker could not prove that it knows the password");
  }

  std::string EmptyDigest() const {
    return std::string(static_cast<size_t>(EVP_MD_size(digest_)), '\0');
  }

  std::string SaltedPassword(absl::string_view salt, int iterations) {
    std::string out = EmptyDigest();
    computed_ &= PKCS5_PBKDF2_HMAC(password_.data(), static_cast<int>(password_.size()),
                                   Unsigned(salt), static_cast<int>(salt.size()), iterations,
                                   digest_, static_cast<int>(out.size()), Writable(out)) == 1;
    return out;
  }

  std::string Hmac(absl::string_view key, absl::string_view data) {
    std::string out = EmptyDigest();
    computed_ &= HMAC(digest_, key.data(), static_cast<int>(key.size()), Unsigned(data),
                      data.size(), Writable(out), nullptr) != nullptr;
    return out;
  }

  std::string Hash(absl::string_view data) {
    std::string out = EmptyDigest();
    computed_ &=
        EVP_Digest(data.data(), data.size(), Writable(out), nullptr, digest_, nullptr) == 1;
    return out;
  }

  const EVP_MD* digest_;
  std::string password_;
  std::string nonce_;
  std::string first_;
  std::string server_signature_;  // Empty until our proof is made.
  bool computed_ = true;
};

}  // namespace

std::unique_ptr<SaslExchange> PlainExchange(const SaslConfig& config) {
  return std::make_unique<OneMessageExchange>('\0' + config.username + '\0' + config.password);
}

std::unique_ptr<SaslExchange> ScramExchange(const SaslConfig& config, std::string nonce) {
  return std::make_unique<Scram>(config, std::move(nonce));
}

absl::StatusOr<std::string> RandomNonce() {
  std::string bytes(16, '\0');
  if (RAND_bytes(Writable(bytes), static_cast<int>(bytes.size())) != 1) {
    return absl::InternalError("OpenSSL has no random numbers");
  }
  return absl::BytesToHexString(bytes);
}

absl::StatusOr<std::unique_ptr<SaslExchange>> OAuthBearerExchange(const SaslConfig& config,
                                                                  absl::string_view token) {
  const auto legal = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("-._~+/=", c);
  };
  if (token.empty() || !std::ranges::all_of(token, legal)) {
    return absl::UnauthenticatedError("the token is empty, or is more than one bearer token");
  }
  constexpr char kSeparator[] = "\x01";
  std::string message = absl::StrCat("n,,", kSeparator, "auth=Bearer ", token, kSeparator);
  for (const auto& [key, value] : config.extensions) {
    absl::StrAppend(&message, key, "=", value, kSeparator);
  }
  return std::make_unique<OneMessageExchange>(message + kSeparator);
}

}  // namespace kmirror::client::internal
