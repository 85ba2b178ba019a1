#include "kmirror/adapters/client/internal/kerberos/gss_login.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/host.h"

namespace kmirror::client::internal {
namespace {

// 1.2.840.113554.1.2.2, 1.2.840.113554.1.2.2.1 and 1.2.840.113554.1.2.1.4
constexpr GssOid kKerberosMechanism = {9, "\x2a\x86\x48\x86\xf7\x12\x01\x02\x02"};
constexpr GssOid kPrincipalName = {10, "\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01"};
constexpr GssOid kServiceName = {10, "\x2a\x86\x48\x86\xf7\x12\x01\x02\x01\x04"};

constexpr int kToInitiate = 1;
constexpr uint32_t kMutualAndInSequence = 2 | 8;
constexpr GssLibrary::Code kContinueNeeded = 1;
constexpr GssLibrary::Code kErrorBits = 0xffff0000;
constexpr int kMajorStatus = 1;
constexpr int kMinorStatus = 2;
constexpr auto kKdcUnreachable = static_cast<GssLibrary::Code>(-1765328228);

GssBuffer BufferOf(absl::string_view bytes) { return {bytes.size(), bytes.data()}; }

}  // namespace

// The whole process shares the names, and one that came again might find another client's tickets.
// The counter's address tells several copies of kmirror apart.
TicketCache::TicketCache(const GssLibrary& library) : library_(library) {
  static std::atomic<uint64_t> made = 0;
  name_ = absl::StrCat("MEMORY:kmirror-", reinterpret_cast<uintptr_t>(&made), "-", ++made);
}

TicketCache::~TicketCache() {
  GssLibrary::Handle context = nullptr;
  GssLibrary::Handle cache = nullptr;
  if (library_.krb5_init_context(&context) != 0) return;
  if (library_.krb5_cc_resolve(context, name_.c_str(), &cache) == 0) {
    library_.krb5_cc_destroy(context, cache);
  }
  library_.krb5_free_context(context);
}

GssLogin::GssLogin(std::shared_ptr<const TicketCache> cache, GssIdentity identity,
                   std::string service)
    : cache_(std::move(cache)),
      gss_(cache_->library()),
      identity_(std::move(identity)),
      service_(std::move(service)) {}

GssLogin::~GssLogin() {
  if (context_ != nullptr) gss_.gss_delete_sec_context(&minor_, &context_, nullptr);
  if (credential_ != nullptr) gss_.gss_release_cred(&minor_, &credential_);
  if (target_ != nullptr) gss_.gss_release_name(&minor_, &target_);
  if (own_name_ != nullptr) gss_.gss_release_name(&minor_, &own_name_);
  if (file_ != -1) ::close(file_);
}

absl::StatusOr<std::optional<std::string>> GssLogin::Step(const std::string& challenge) {
  if (stage_ == Stage::kDone) return std::nullopt;
  if (stage_ == Stage::kAcquire) {
    if (absl::Status acquired = Acquire(); !acquired.ok()) return acquired;
    stage_ = Stage::kEstablish;
  }
  absl::StatusOr<std::string> message =
      stage_ == Stage::kEstablish ? Establish(challenge) : ChooseLayer(challenge);
  if (!message.ok()) return message.status();
  return std::optional(*std::move(message));
}

// The library wants a path. It gets that of a copy in memory, so that it reads only what was
// allowed.
absl::Status GssLogin::Acquire() {
  if (identity_.file) {
    const std::string& content = *identity_.file;
    file_ = ::memfd_create("kmirror-kerberos", MFD_CLOEXEC);
    if (file_ == -1 || ::write(file_, content.data(), content.size()) != std::ssize(content)) {
      return absl::ErrnoToStatus(errno, "cannot copy the credentials");
    }
  }
  const std::string path = absl::StrCat("FILE:/proc/self/fd/", file_);
  const bool keytab = identity_.file_is_keytab;
  const GssStore::Element elements[] = {{"ccache", (keytab ? cache_->name() : path).c_str()},
                                        {"client_keytab", path.c_str()}};
  // Named even beside a ticket cache, or the library would turn to the process's own keytab.
  const GssStore store = {2, elements};

  absl::Status named = Import(service_, kServiceName, target_);
  if (!identity_.principal.empty())
    named.Update(Import(identity_.principal, kPrincipalName, own_name_));
  if (!named.ok()) return named;
  const GssOidSet mechanisms = {1, &kKerberosMechanism};
  return Check(
      gss_.gss_acquire_cred_from(&minor_, own_name_, 0, &mechanisms, kToInitiate,
                                 identity_.file ? &store : nullptr, &credential_, nullptr, nullptr),
      keytab ? "the keytab has no key for the principal" : "the ticket cache cannot be used");
}

absl::StatusOr<std::string> GssLogin::Establish(const std::string& challenge) {
  const GssBuffer input = BufferOf(challenge);
  GssBuffer output;
  const bool first = context_ == nullptr;
  const GssLibrary::Code major = gss_.gss_init_sec_context(
      &minor_, credential_, &context_, target_, &kKerberosMechanism, kMutualAndInSequence, 0,
      nullptr, first ? nullptr : &input, nullptr, &output, nullptr, nullptr);
  std::string message = Take(output);
  absl::Status status =
      Check(major, first ? "no ticket for " + service_ : "the broker could not prove who it is");
  if (!status.ok()) return status;
  if ((major & kContinueNeeded) == 0) stage_ = Stage::kChooseLayer;
  return message;
}

// Kafka leaves the protection of messages to TLS, so the choice is always "no security layer".
absl::StatusOr<std::string> GssLogin::ChooseLayer(const std::string& challenge) {
  constexpr absl::string_view kNoLayer("\1\0\0\0", 4);
  const GssBuffer input = BufferOf(challenge);
  GssBuffer output;
  absl::Status status = Check(gss_.gss_unwrap(&minor_, context_, &input, &output, nullptr, nullptr),
                              "the broker's challenge is not valid");
  const std::string offer = Take(output);
  if (!status.ok()) return status;
  if (offer.size() != kNoLayer.size() || (offer[0] & kNoLayer[0]) == 0) {
    return absl::UnauthenticatedError("the broker insists on a security layer of SASL");
  }
  const GssBuffer choice = BufferOf(kNoLayer);
  status = Check(gss_.gss_wrap(&minor_, context_, 0, 0, &choice, nullptr, &output), "cannot sign");
  std::string message = Take(output);
  if (!status.ok()) return status;
  stage_ = Stage::kDone;
  return message;
}

absl::Status GssLogin::Import(const std::string& text, const GssOid& type,
                              GssLibrary::Handle& name) {
  const GssBuffer buffer = BufferOf(text);
  return Check(gss_.gss_import_name(&minor_, &buffer, &type, &name), "a name is not valid");
}

absl::Status GssLogin::Check(GssLibrary::Code major, absl::string_view doing) const {
  if ((major & kErrorBits) == 0) return absl::OkStatus();
  GssLibrary::Code ignored = 0;
  uint32_t more = 0;
  GssBuffer cause;
  gss_.gss_display_status(&ignored, minor_ != 0 ? minor_ : major,
                          minor_ != 0 ? kMinorStatus : kMajorStatus, nullptr, &more, &cause);
  const std::string text = absl::StrCat(doing, " (", Take(cause), ")");
  return minor_ == kKdcUnreachable ? RetriableError(text) : absl::UnauthenticatedError(text);
}

std::string GssLogin::Take(GssBuffer& buffer) const {
  if (buffer.value == nullptr) return "";
  std::string bytes(static_cast<const char*>(buffer.value), buffer.length);
  GssLibrary::Code ignored = 0;
  gss_.gss_release_buffer(&ignored, &buffer);
  return bytes;
}

}  // namespace kmirror::client::internal
