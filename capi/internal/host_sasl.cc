#include "kmirror/capi/internal/host_sasl.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "kmirror/capi/internal/tokens.h"
#include "kmirror/capi/internal/values.h"

namespace kmirror::capi {
namespace {

class HostSaslSession final : public client::SaslSession {
 public:
  HostSaslSession(const kmirror_host& host, client::SaslLogin login)
      : host_(host), login_(std::move(login)) {}
  ~HostSaslSession() override {
    if (host_.sasl_end != nullptr) host_.sasl_end(host_.context, id_);
  }

  void Step(std::string challenge, client::SaslCallback done) override {
    using Messages = std::vector<std::string>;
    auto as_message = [done = std::move(done)](Result<Messages> messages) mutable {
      if (!messages.ok()) return std::move(done)(messages.status());
      if (messages->size() > 1) {
        return std::move(done)(absl::InvalidArgumentError("the host gave more than one message"));
      }
      std::move(done)(messages->empty() ? std::nullopt : std::optional(messages->front()));
    };
    const std::vector<kmirror_setting> settings = EachToC(login_.properties);
    const std::vector<kmirror_setting> jaas = EachToC(login_.login_options);
    const kmirror_sasl_login login = {.id = id_,
                                      .mechanism = ToC(login_.mechanism),
                                      .mirror = ToC(login_.mirror),
                                      .broker_host = ToC(login_.broker_host),
                                      .settings = settings.data(),
                                      .setting_count = settings.size(),
                                      .options = jaas.data(),
                                      .option_count = jaas.size()};
    Ask<Messages>(std::move(as_message), host_.sasl_step, host_.context, &login, ToC(challenge));
  }

 private:
  static inline std::atomic<uint64_t> logins_begun = 0;

  const kmirror_host host_;
  const client::SaslLogin login_;
  const uint64_t id_ = ++logins_begun;
};

}  // namespace

void AddSaslMechanisms(Input& in, const kmirror_host& host, client::ClientOptions& options) {
  for (const kmirror_slice given : in.Array(host.sasl_mechanisms, host.sasl_mechanism_count)) {
    const std::string name = in.Text(given);
    in.Require(!name.empty() && name == absl::AsciiStrToUpper(name),
               "kmirror_host.sasl_mechanisms has a name that is empty, or not in capitals");
    in.Require(host.sasl_step != nullptr, "the host lacks the function sasl_step");
    options.sasl_mechanisms[name] = [host](const client::SaslLogin& login) {
      return std::make_unique<HostSaslSession>(host, login);
    };
  }
}

}  // namespace kmirror::capi
