// One login by SASL's GSSAPI mechanism (RFC 4752). It blocks while it asks the KDC.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_KERBEROS_GSS_LOGIN_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_KERBEROS_GSS_LOGIN_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "kmirror/adapters/client/internal/kerberos/gss_library.h"

namespace kmirror::client::internal {

// Holds, in memory, the tickets that one client gets with its keytab. The library gets new ones
// when half of their life has passed.
class TicketCache {
 public:
  explicit TicketCache(const GssLibrary& library);
  TicketCache(const TicketCache&) = delete;
  TicketCache& operator=(const TicketCache&) = delete;
  ~TicketCache();

  const GssLibrary& library() const { return library_; }
  const std::string& name() const { return name_; }

 private:
  const GssLibrary library_;
  std::string name_;
};

struct GssIdentity {
  std::string principal;  // Empty for whoever the tickets are for.
  // The content of a keytab or of a ticket cache. With none, the user's own cache serves.
  std::optional<std::string> file;
  bool file_is_keytab = false;
};

class GssLogin {
 public:
  // `service` is of the form kafka@host.
  GssLogin(std::shared_ptr<const TicketCache> cache, GssIdentity identity, std::string service);
  GssLogin(const GssLogin&) = delete;
  GssLogin& operator=(const GssLogin&) = delete;
  ~GssLogin();

  // As SaslSession::Step().
  absl::StatusOr<std::optional<std::string>> Step(const std::string& challenge);

 private:
  enum class Stage { kAcquire, kEstablish, kChooseLayer, kDone };

  absl::Status Acquire();
  absl::StatusOr<std::string> Establish(const std::string& challenge);
  absl::StatusOr<std::string> ChooseLayer(const std::string& challenge);
  absl::Status Import(const std::string& text, const GssOid& type, GssLibrary::Handle& name);
  // Takes the major status of the last call.
  absl::Status Check(GssLibrary::Code major, absl::string_view doing) const;
  std::string Take(GssBuffer& buffer) const;

  const std::shared_ptr<const TicketCache> cache_;
  const GssLibrary& gss_;
  const GssIdentity identity_;
  const std::string service_;

  Stage stage_ = Stage::kAcquire;
  GssLibrary::Code minor_ = 0;
  int file_ = -1;
  GssLibrary::Handle own_name_ = nullptr;
  GssLibrary::Handle target_ = nullptr;
  GssLibrary::Handle credential_ = nullptr;
  GssLibrary::Handle context_ = nullptr;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_KERBEROS_GSS_LOGIN_H_
