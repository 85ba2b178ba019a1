#include "kmirror/admin_service.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/admin/sandbox.h"
#include "kmirror/internal/engine/engine_core.h"

namespace kmirror {
namespace internal {
namespace {

using wire::AdminCarrier;
using Reply = absl::AnyInvocable<void(AdminCarrier) &&>;

// Each one pins its request and, for a create, a connection.
constexpr size_t kRequestsInFlightMax = 1000;
constexpr absl::Duration kTimerStep = absl::Seconds(1);

template <typename Request>
AdminCarrier Refusal(const absl::Status& why, int16_t version) {
  return wire::PackResponse<Request>(why, version);
}

absl::Status TimedOut(absl::Duration timeout) {
  return OutcomeUnknownError(
      absl::StrCat("no result after ", absl::FormatDuration(timeout),
                   "; the source or this cluster's metadata does not answer"));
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
  AdminCore(EngineCore& core, CallOtherEngines others)
      : core_(core),
        others_(std::move(others)),
        scope_(core.context().host().executor),
        sandboxes_(core.context()) {
    if (others_) scope_.Post([this] { core_.context().peers = scope_.WhileAlive(others_); });
  }

  void Handle(const AdminCarrier& request, Authorizer may, Reply reply) {
    const Server serve = ServerFor(wire::AdminRequests(), request.request_number);
    if (serve == nullptr) return std::move(reply)(wire::RefuseUnknownRequest(request));
    (this->*serve)(request, std::move(may), std::move(reply));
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
  static Server ServerFor(wire::RequestList<Requests...> /*known*/, int16_t number) {
    Server server = nullptr;
    ((server = number == wire::kAdminApi<Requests>.key ? &AdminCore::Serve<Requests> : server),
     ...);
    return server;
  }

  template <typename Request>
  void Serve(const AdminCarrier& carrier, Authorizer may, Reply reply) {
    absl::StatusOr<Request> request = wire::UnpackRequest<Request>(carrier);
    if (running_.size() >= kRequestsInFlightMax) {
      request = RetriableError("too many mirror requests are in flight");
    }
    if (const absl::Status& host = core_.HostStatus(); !host.ok()) request = host;
    if (!request.ok()) return std::move(reply)(Refusal<Request>(request.status(), carrier.version));
    const uint64_t id = next_id_++;
    const absl::Duration timeout = TimeoutOf(*request);
    const int16_t version = carrier.version;
    EndAt(scope_.Now() + timeout, id, Refusal<Request>(TimedOut(timeout), version));
    Running& running =
        running_[id] = {std::move(reply), Run(id, *std::move(request), version, std::move(may))};
    running.task.Start();
  }

  template <typename Request>
  Task<> Run(uint64_t id, Request request, int16_t version, Authorizer may) {
    AdminCall call{core_,   core_.context(), scope_,
                   others_, sandboxes_,      WithRightsOnCopies(std::move(may))};
    auto response = co_await Answer(call, std::move(request));
    Finish(id, wire::PackResponse<Request>(std::move(response), version));
    co_return absl::OkStatus();
  }

  // The ACLs of a mirror's topics are the source's, and must not lock this cluster's operator out.
  // Whoever may alter the cluster could grant themselves these rights anyway.
  Authorizer WithRightsOnCopies(Authorizer may) {
    return [this, may = std::move(may)](Acl::Operation operation, Acl::Resource resource,
                                        absl::string_view name) {
      using enum Acl::Operation;
      if (may(operation, resource, name)) return true;
      return resource == Acl::Resource::kTopic &&
             (operation == kDescribe || operation == kDescribeConfigs ||
              operation == kAlterConfigs) &&
             core_.context().catalog().topics().contains(std::string(name)) &&
             may(kAlter, Acl::Resource::kCluster, "kafka-cluster");
    };
  }

  // A timer cannot be cancelled, so it is set in short steps, and ends soon after its request.
  void EndAt(Instant deadline, uint64_t id, AdminCarrier refusal) {
    const absl::Duration left = deadline - scope_.Now();
    scope_.PostAfter(std::min(left, kTimerStep), [=, this, refusal = std::move(refusal)]() mutable {
      if (!running_.contains(id)) return;
      if (left <= kTimerStep) return Finish(id, std::move(refusal));
      EndAt(deadline, id, std::move(refusal));
    });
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

  EngineCore& core_;
  const CallOtherEngines others_;
  Scope scope_;
  Sandboxes sandboxes_;
  uint64_t next_id_ = 0;
  std::map<uint64_t, Running> running_;
};

}  // namespace internal

AdminService::AdminService(Engine& engine, CallOtherEngines others)
    : executor_(engine.executor_),
      core_(std::make_shared<internal::AdminCore>(*engine.core_, std::move(others))) {}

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
