// A host's own admin request, which it gives as a struct and not as bytes.
#ifndef KMIRROR_CAPI_INTERNAL_COMMAND_H_
#define KMIRROR_CAPI_INTERNAL_COMMAND_H_

#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "kmirror/admin_service.h"
#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/kmirror.h"

namespace kmirror::capi {

// A checked copy of a kmirror_command.
struct Command {
  kmirror_action action = 0;
  std::string mirror;
  Properties settings;
  std::vector<std::string> topics;
};

struct Outcome {
  kmirror_code code = KMIRROR_OK;
  std::string message;
};
using OutcomeCallback = absl::AnyInvocable<void(const Outcome&) &&>;

Command FromC(Input& in, const kmirror_command* command);

// Drops `done` if the service is destroyed first.
void Run(const Command& command, AdminService& admin, OutcomeCallback done);

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_INTERNAL_COMMAND_H_
