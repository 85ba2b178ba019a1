// Requests to a broker's AdminService. Only this file's implementation knows their messages.
#ifndef KMIRROR_TESTKIT_INTERNAL_HOST_ADMIN_CALLS_H_
#define KMIRROR_TESTKIT_INTERNAL_HOST_ADMIN_CALLS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "kmirror/source_client.h"
#include "kmirror/testkit/internal/cluster/broker.h"

namespace kmirror::testkit::model {

struct Command {
  enum class Action : uint8_t {
    kCreate,
    kAlter,
    kStart,
    kStop,
    kPause,
    kResume,
    kRecover,
    kDelete,
    kDescribe,
    // One attempt, with a short quiet period. A conflict if that stops nothing.
    kDrain,
  };

  Action action = Action::kCreate;
  std::string mirror;
  // A pattern. Unset for the whole mirror.
  std::optional<std::string> topics;
  Properties config;
  std::optional<int64_t> from_ms;
};

std::unique_ptr<AdminService> MakeAdminService(Process& process);

// Gives the first error, of the request or of a topic. Neither completes if the process ends.
void SendCommand(Process& process, const Command& command, Callback<void> done);
void LookUpMirrors(Process& process, const MirrorLookupRequest& request,
                   BatchCallback<MirrorLookup> done);
void LookUpHandover(Process& process, const std::string& cluster_id, Callback<Handover> done);
void Confirm(Process& process, const ConfirmRequest& request, Callback<ConfirmAnswer> done);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_HOST_ADMIN_CALLS_H_
