// An admin client of an engine in this process.
#ifndef KMIRROR_CAPI_ADMIN_INTERNAL_ENGINE_CLIENT_H_
#define KMIRROR_CAPI_ADMIN_INTERNAL_ENGINE_CLIENT_H_

#include <memory>

#include "kmirror/adapters/client/admin_client.h"
#include "kmirror/capi/internal/hosted_engine.h"

namespace kmirror::capi {

// It has every right, and may be used from any thread but the engine's. It may outlive the engine,
// and its requests are kCancelled from then on.
class EngineClient final : public client::AdminClient {
 public:
  explicit EngineClient(HostedEngine& engine) : engine_(&engine), executor_(engine.executor()) {}

  absl::StatusOr<wire::AdminCarrier> Exchange(wire::AdminCarrier request,
                                              absl::Duration extra_wait) override;

 private:
  // Only for a task of the executor, which runs none once the engine's destruction has begun.
  HostedEngine* engine_;
  std::shared_ptr<Executor> executor_;
};

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_ADMIN_INTERNAL_ENGINE_CLIENT_H_
