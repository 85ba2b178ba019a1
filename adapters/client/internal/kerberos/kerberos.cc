#include "kmirror/adapters/client/internal/kerberos/kerberos.h"

#include <deque>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/kerberos/gss_login.h"
#include "kmirror/host.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::client::internal {
namespace {

// Takes the steps one at a time. Nothing waits for its thread, since a call to a silent KDC cannot
// be cancelled.
class StepQueue : public std::enable_shared_from_this<StepQueue> {
 public:
  struct Step {
    std::weak_ptr<GssLogin> login;  // Gone if its connection has given up.
    std::string challenge;
    SaslCallback done;
  };

  void Add(Step step) {
    const std::lock_guard lock(mutex_);
    if (!running_) {
      try {
        std::thread([self = shared_from_this()] { self->Work(); }).detach();
      } catch (const std::system_error& error) {
        return std::move(step.done)(RetriableError(absl::StrCat("no thread: ", error.what())));
      }
      running_ = true;
    }
    steps_.push_back(std::move(step));
  }

 private:
  void Work() {
    while (std::optional<Step> step = Next()) {
      std::shared_ptr<GssLogin> login = step->login.lock();
      if (login == nullptr) continue;
      auto message = login->Step(step->challenge);
      // A tool may exit as soon as it has the answer, so this thread is done with the library
      // first.
      login.reset();
      std::move(step->done)(std::move(message));
    }
  }

  std::optional<Step> Next() {
    const std::lock_guard lock(mutex_);
    running_ = !steps_.empty();
    if (!running_) return std::nullopt;
    Step step = std::move(steps_.front());
    steps_.pop_front();
    return step;
  }

  std::mutex mutex_;
  std::deque<Step> steps_;
  bool running_ = false;
};

class KerberosSession final : public SaslSession {
 public:
  KerberosSession(std::shared_ptr<StepQueue> queue, absl::StatusOr<std::shared_ptr<GssLogin>> login)
      : queue_(std::move(queue)), login_(std::move(login)) {}

  void Step(std::string challenge, SaslCallback done) override {
    if (!login_.ok()) return std::move(done)(login_.status());
    queue_->Add({*login_, std::move(challenge), std::move(done)});
  }

 private:
  const std::shared_ptr<StepQueue> queue_;
  const absl::StatusOr<std::shared_ptr<GssLogin>> login_;
};

absl::StatusOr<GssIdentity> ReadIdentity(const KerberosConfig& config) {
  GssIdentity identity{.principal = config.principal, .file_is_keytab = config.file_is_keytab};
  if (!config.file) return identity;
  absl::StatusOr<std::string> content = config.file->Read();
  if (!content.ok()) return content.status();
  // Both formats begin so.
  if (!absl::StartsWith(*content, "\x05")) {
    return absl::UnauthenticatedError(config.file_is_keytab ? "keyTab is not a keytab"
                                                            : "ticketCache is not a ticket cache");
  }
  identity.file = *std::move(content);
  return identity;
}

}  // namespace

absl::StatusOr<StartSession> KerberosSessions(const KerberosConfig& config) {
  absl::Status faults;
  const auto check = [&](const char* key, const absl::Status& status) {
    if (status.ok()) return;
    kmirror::internal::AddFaults(faults, kmirror::internal::SettingError(key, status.message()));
  };
  const absl::StatusOr<GssLibrary> library = GssLibrary::Load();
  check("sasl.mechanism", library.status());
  check(kJaasKey, ReadIdentity(config).status());
  if (!faults.ok()) return faults;

  return StartSession([config, cache = std::make_shared<const TicketCache>(*library),
                       queue = std::make_shared<StepQueue>()](const std::string& broker_host) {
    absl::StatusOr<GssIdentity> identity = ReadIdentity(config);
    if (!identity.ok()) return std::make_unique<KerberosSession>(queue, identity.status());
    return std::make_unique<KerberosSession>(
        queue, std::make_shared<GssLogin>(cache, *std::move(identity),
                                          absl::StrCat(config.service, "@", broker_host)));
  });
}

}  // namespace kmirror::client::internal
