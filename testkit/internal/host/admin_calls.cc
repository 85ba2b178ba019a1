#include "kmirror/testkit/internal/host/admin_calls.h"

#include <array>
#include <utility>
#include <vector>

#include "kmirror/admin_service.h"
#include "kmirror/mirror_lookup.h"
#include "kmirror/testkit/internal/cluster/network.h"
#include "kmirror/testkit/internal/host/gather.h"
#include "kmirror/wire/internal/admin_messages.h"

namespace kmirror::testkit::model {
namespace {

constexpr std::array kActionNames = {"create", "alter",   "start",  "stop",     "pause",
                                     "resume", "recover", "delete", "describe", "drain"};

void CallOthers(Process& caller, const wire::AdminCarrier& request,
                BatchCallback<wire::AdminCarrier> done) {
  Environment& env = caller.env();
  // The other requests are answered at once, so a broker that is silent on one is asleep.
  const bool takes_time =
      request.request_number == wire::kAdminApi<wire::CheckReplicasRequest>.key ||
      request.request_number == wire::kAdminApi<wire::PlanAlignmentRequest>.key ||
      request.request_number == wire::kAdminApi<wire::CompareLogsRequest>.key;
  const auto gather =
      Gather<wire::AdminCarrier>::Begin(env, caller.lane(), caller.cluster().brokers().size() - 1,
                                        RetriableError("a broker did not answer"), std::move(done),
                                        takes_time ? 30 * kSecond : kCallTimeout);
  size_t next = 0;
  for (const Broker& broker : caller.cluster().brokers()) {
    if (&broker == &caller.broker()) continue;
    const size_t slot = next++;
    Process* callee = broker.process();
    if (callee == nullptr) {
      gather->Set(slot, RetriableError("a broker is down"));
      continue;
    }
    env.scheduler().After(env.Latency(), callee->lane(), [callee, request, gather, slot] {
      callee->admin()->Handle(request, AllowAll, [gather, slot](wire::AdminCarrier response) {
        gather->Set(slot, std::move(response));
      });
    });
  }
}

template <typename Request>
void Call(Process& process, const Request& request, Callback<void> done) {
  using Response = typename Request::Response;
  process.admin()->Call(request, AllowAll,
                        [done = std::move(done)](absl::StatusOr<Response> response) mutable {
                          absl::Status status = response.status();
                          if constexpr (requires { response->topics; }) {
                            for (size_t i = 0; status.ok() && i < response->topics.size(); ++i) {
                              status = response->topics[i].error.status();
                            }
                          }
                          if constexpr (requires { response->stopped; }) {
                            if (status.ok() && !response->stopped) {
                              status = ConflictError("something is still moving");
                            }
                          }
                          std::move(done)(std::move(status));
                        });
}

template <typename Request>
Request MakeRequest(const Command& command) {
  Request request;
  request.mirror_name = command.mirror;
  if constexpr (requires { request.config; }) {
    for (const auto& [name, value] : command.config) request.config.push_back({name, value});
  }
  if constexpr (requires { request.from_ms; }) request.from_ms = command.from_ms;
  if constexpr (requires { request.topic_patterns; }) {
    if (command.topics) request.topic_patterns.emplace(1, *command.topics);
  }
  return request;
}

wire::DrainMirrorTopicsRequest MakeDrainRequest(const Command& command) {
  auto request = MakeRequest<wire::DrainMirrorTopicsRequest>(command);
  request.quiet_ms = 100;
  request.wait_ms = 0;
  request.timeout_ms = 5000;
  return request;
}

void Dispatch(Process& process, const Command& command, Callback<void> done) {
  using enum Command::Action;
  switch (command.action) {
    case kCreate:
      return Call(process, MakeRequest<wire::CreateClusterMirrorRequest>(command), std::move(done));
    case kAlter:
      return Call(process, MakeRequest<wire::AlterClusterMirrorRequest>(command), std::move(done));
    case kStart:
      return Call(process, MakeRequest<wire::StartMirrorTopicsRequest>(command), std::move(done));
    case kStop:
      return Call(process, MakeRequest<wire::StopMirrorTopicsRequest>(command), std::move(done));
    case kPause:
      return Call(process, MakeRequest<wire::PauseMirrorTopicsRequest>(command), std::move(done));
    case kResume:
      return Call(process, MakeRequest<wire::ResumeMirrorTopicsRequest>(command), std::move(done));
    case kRecover:
      return Call(process, MakeRequest<wire::RecoverMirrorTopicsRequest>(command), std::move(done));
    case kDelete:
      return Call(process, MakeRequest<wire::DeleteClusterMirrorRequest>(command), std::move(done));
    case kDrain:
      return Call(process, MakeDrainRequest(command), std::move(done));
    case kDescribe:
      return Call(process, wire::DescribeClusterMirrorsRequest(), std::move(done));
  }
}

}  // namespace

std::unique_ptr<AdminService> MakeAdminService(Process& process) {
  CallOtherEngines others;
  if (process.cluster().options().brokers > 1) {
    others = [&process](wire::AdminCarrier request, BatchCallback<wire::AdminCarrier> done) {
      CallOthers(process, request, std::move(done));
    };
  }
  return std::make_unique<AdminService>(*process.engine(), std::move(others));
}

void SendCommand(Process& process, const Command& command, Callback<void> done) {
  Environment& env = process.env();
  const char* action = kActionNames[static_cast<size_t>(command.action)];
  env.Trace(process.broker(), " OPERATOR: ", action, ' ', command.mirror, ' ',
            command.topics.value_or(""));
  if (env.tracing()) {
    for (const auto& [key, value] : command.config) env.Trace("    ", key, '=', value);
  }
  Dispatch(
      process, command,
      [&broker = process.broker(), action, done = std::move(done)](absl::Status status) mutable {
        broker.cluster().env().Trace(broker, " answers ", action, ": ", status.ToString());
        std::move(done)(std::move(status));
      });
}

void LookUpMirrors(Process& process, const MirrorLookupRequest& request,
                   BatchCallback<MirrorLookup> done) {
  process.admin()->Handle(PackLookup(request).value(), AllowAll,
                          [count = request.partitions.size(),
                           done = std::move(done)](wire::AdminCarrier response) mutable {
                            std::move(done)(UnpackLookups(std::move(response), count));
                          });
}

void Confirm(Process& process, const ConfirmRequest& request, Callback<ConfirmAnswer> done) {
  process.admin()->Handle(PackConfirm(request).value(), AllowAll,
                          [count = request.partitions.size(),
                           done = std::move(done)](wire::AdminCarrier response) mutable {
                            std::move(done)(UnpackConfirmAnswer(std::move(response), count));
                          });
}

void LookUpHandover(Process& process, const std::string& cluster_id, Callback<Handover> done) {
  process.admin()->Handle(PackHandoverLookup(cluster_id).value(), AllowAll,
                          [done = std::move(done)](wire::AdminCarrier response) mutable {
                            std::move(done)(UnpackHandover(std::move(response)));
                          });
}

}  // namespace kmirror::testkit::model
