#include "kmirror/admin_service.h"

#include <cstdint>
#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/admin_requests.h"
#include "kmirror/internal/engine_core.h"
#include "kmirror/internal/sandbox.h"

namespace kmirror {
namespace internal {
namespace {

using wire::AdminCarrier;
using Reply = absl::AnyInvocable<void(AdminCarrier) &&>;

// Each one pins its request and, for a create, a connection.
constexpr size_t kRequestsInFlightMax = 1000;

// The response to a request whose number is not known.
struct UnknownResponse : wire::AdminResponse {
  static constexpr wire::Api kApi = wire::AdminApi(-1, "an unknown request");

  void Fields(wire::Codec& c) {
    std::optional<std::vector<int8_t>> nothing;
    HeadFields(c);
    c.Field(nothing);
  }
};

template <typename Response>
AdminCarrier Refusal(const absl::Status& why) {
  Response response;
  response.error = wire::AdminError::From(why);
  // Only a long string fails to encode, and the message has been cut.
  return *wire::Pack(response);
}

template <typename Request>
absl::Duration TimeoutOf(const Request& request) {
  if constexpr (requires { request.timeout_ms; }) {
    if (request.timeout_ms > 0) return absl::Milliseconds(request.timeout_ms);
  }
  return absl::Milliseconds(wire::kDefaultAdminTimeoutMs);
}

}  // namespace

// Runs each request as a task, and ends it at its time-out.
class AdminCore {
 public:
  AdminCore(const Engine& engine, EngineCore& core, CallOtherEngines others, FindHazards hazards)
      : engine_(engine),
        core_(core),
        others_(std::move(others)),
        hazards_(std::move(hazards)),
        scope_(core.context().host().executor),
        sandboxes_(core.context()) {}

  void Handle(const AdminCarrier& request, Authorizer may, Reply reply) {
    const Server serve =
        ServerFor<wire::CreateClusterMirrorRequest, wire::AlterClusterMirrorRequest,
                  wire::DeleteClusterMirrorRequest, wire::StartMirrorTopicsRequest,
                  wire::StopMirrorTopicsRequest, wire::PauseMirrorTopicsRequest,
                  wire::ResumeMirrorTopicsRequest, wire::RecoverMirrorTopicsRequest,
                  wire::DrainMirrorTopicsRequest, wire::CheckDrainedRequest,
                  wire::ListClusterMirrorsRequest, wire::DescribeClusterMirrorsRequest,
                  wire::ReadEngineStatusRequest, wire::LookUpMirrorsRequest, wire::PlanStartRequest,
                  wire::PlanAlignmentRequest, wire::CompareLogsRequest, wire::ListTailsRequest,
                  wire::ReadTailRequest, wire::PurgeTailRequest>(request.request_number);
    if (serve != nullptr) return (this->*serve)(request, std::move(may), std::move(reply));
    AdminCarrier refusal = Refusal<UnknownResponse>(KafkaError(
        ErrorCode::kUnsupportedVersion,
        absl::StrCat("this broker does not know mirror request ", request.request_number)));
    refusal.request_number = request.request_number;
    std::move(reply)(std::move(refusal));
  }

 private:
  using Server = void (AdminCore::*)(const AdminCarrier&, Authorizer, Reply);

  struct Running {
    Reply reply;
    Task<> task;
    // The time-out must not replace an answer that is on its way.
    bool answered = false;
  };

  template <typename... Requests>
  static Server ServerFor(int16_t number) {
    Server server = nullptr;
    ((server = number == Requests::kApi.key ? &AdminCore::Serve<Requests> : server), ...);
    return server;
  }

  template <typename Request>
  void Serve(const AdminCarrier& carrier, Authorizer may, Reply reply) {
    using Response = typename Request::Response;
    absl::StatusOr<Request> request = wire::Decode<Request>(carrier.body, carrier.version);
    if (running_.size() >= kRequestsInFlightMax) {
      request = RetriableError("too many mirror requests are in flight");
    }
    if (!request.ok()) return std::move(reply)(Refusal<Response>(request.status()));
    const uint64_t id = next_id_++;
    const absl::Duration timeout = TimeoutOf(*request);
    Begin(id, Run(id, *std::move(request), std::move(may)), std::move(reply), timeout,
          &Refusal<Response>);
  }

  template <typename Request>
  Task<> Run(uint64_t id, Request request, Authorizer may) {
    const auto find_source = [this](const std::string& mirror) { return core_.FindSource(mirror); };
    AdminCall call{engine_,  core_,       core_.context(), scope_,        others_,
                   hazards_, find_source, sandboxes_,      std::move(may)};
    const auto response = co_await Answer(call, std::move(request));
    auto packed = response.ok() ? wire::Pack(*response) : response.status();
    Finish(id,
           packed.ok() ? *std::move(packed) : Refusal<typename Request::Response>(packed.status()));
    co_return absl::OkStatus();
  }

  void Begin(uint64_t id, Task<> task, Reply reply, absl::Duration timeout,
             AdminCarrier (*refusal)(const absl::Status&)) {
    scope_.PostAfter(timeout, [this, id, timeout, refusal] {
      if (!running_.contains(id)) return;
      Finish(id, refusal(OutcomeUnknownError(
                     absl::StrCat("no result after ", absl::FormatDuration(timeout),
                                  "; the source or this cluster's metadata does not answer"))));
    });
    Running& running = running_[id] = {std::move(reply), std::move(task)};
    running.task.Start();
  }

  // The task cannot be destroyed from inside, and the reply may destroy the service.
  void Finish(uint64_t id, AdminCarrier response) {
    if (std::exchange(running_.at(id).answered, true)) return;
    scope_.Post([this, id, response = std::move(response)]() mutable {
      Reply reply = std::move(running_.at(id).reply);
      running_.erase(id);
      std::move(reply)(std::move(response));
    });
  }

  const Engine& engine_;
  EngineCore& core_;
  const CallOtherEngines others_;
  const FindHazards hazards_;
  Scope scope_;
  Sandboxes sandboxes_;
  uint64_t next_id_ = 0;
  std::map<uint64_t, Running> running_;
};

}  // namespace internal

AdminService::AdminService(Engine& engine, CallOtherEngines others, FindHazards hazards)
    : executor_(engine.executor_),
      core_(std::make_shared<internal::AdminCore>(engine, *engine.core_, std::move(others),
                                                  std::move(hazards))) {}

AdminService::~AdminService() = default;

void AdminService::Handle(wire::AdminCarrier request, Authorizer may,
                          absl::AnyInvocable<void(wire::AdminCarrier) &&> done) {
  if (!may) may = [](auto...) { return false; };
  executor_->Post([weak = std::weak_ptr(core_), request = std::move(request), may = std::move(may),
                   done = std::move(done)]() mutable {
    if (const auto core = weak.lock()) core->Handle(request, std::move(may), std::move(done));
  });
}

}  // namespace kmirror
