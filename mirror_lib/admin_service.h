// The operator's requests, and the lookups of other clusters' mirrors. One for each engine.
#ifndef KMIRROR_ADMIN_SERVICE_H_
#define KMIRROR_ADMIN_SERVICE_H_

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "kmirror/engine.h"
#include "kmirror/host.h"
#include "kmirror/wire/acl.h"
#include "kmirror/wire/admin.h"

namespace kmirror {

namespace internal {
class AdminCore;
}  // namespace internal

// Whether the sender of one request may do this. Called on the engine's executor, until that
// request is answered; it must not block. docs/cli.md lists what each request needs.
using Authorizer = std::function<bool(Acl::Operation, Acl::Resource, absl::string_view name)>;

// For a host that authenticates nobody, and for calls between engines.
inline bool AllowAll(Acl::Operation /*operation*/, Acl::Resource /*resource*/,
                     absl::string_view /*name*/) {
  return true;
}

// Gives a request to AdminService::Handle() of every other engine in the cluster, with the rights
// of a broker. Completes with each one's answer or error, in any order, within a bounded time that
// allows an engine 30 s. host.h has the rules for calls.
using CallOtherEngines =
    std::function<void(wire::AdminCarrier request, BatchCallback<wire::AdminCarrier> done)>;

// Any engine's service takes any request. But for a purge, a request changes only the catalog, and
// is answered once that is stored; the engines then act on it. So after a stop, describe until
// every partition is writable.
//
// Handle() and Call() are safe from any thread, and answer on the engine's executor. Destroy the
// service where the engine may be destroyed, and before it. Requests in flight are then dropped
// without an answer.
class AdminService {
 public:
  // A host with a single engine needs no `others`.
  explicit AdminService(Engine& engine, CallOtherEngines others = nullptr);
  ~AdminService();

  AdminService(const AdminService&) = delete;
  AdminService& operator=(const AdminService&) = delete;

  // Takes the carrier of a DescribeCluster request, and gives the one for its response. There
  // always is one, and it holds any error.
  void Handle(wire::AdminCarrier request, Authorizer may,
              absl::AnyInvocable<void(wire::AdminCarrier) &&> done);

  // The same for any request of wire/admin.h. An error of the
  // request as a whole becomes the status, and carries its code (see ErrorCodeOf).
  template <typename Request>
  void Call(const Request& request, Authorizer may, Callback<typename Request::Response> done) {
    absl::StatusOr<wire::AdminCarrier> packed = wire::Pack(request);
    if (!packed.ok()) {
      executor_->Post([error = packed.status(), done = std::move(done)]() mutable {
        std::move(done)(std::move(error));
      });
      return;
    }
    Handle(*std::move(packed), std::move(may),
           [done = std::move(done)](wire::AdminCarrier response) mutable {
             std::move(done)(wire::UnpackResponse<Request>(std::move(response)));
           });
  }

 private:
  std::shared_ptr<Executor> executor_;
  std::shared_ptr<internal::AdminCore> core_;
};

}  // namespace kmirror

#endif  // KMIRROR_ADMIN_SERVICE_H_
