#include "kmirror/capi/admin/internal/engine_client.h"

#include <future>
#include <utility>

#include "absl/time/time.h"

namespace kmirror::capi {

absl::StatusOr<wire::AdminCarrier> EngineClient::Exchange(wire::AdminCarrier request,
                                                          absl::Duration extra_wait) {
  // As a TCP client's request.timeout.ms. The engine ends each request by itself, unless its host
  // has blocked its thread.
  constexpr absl::Duration kWait = absl::Seconds(30);
  std::promise<wire::AdminCarrier> promise;
  std::future<wire::AdminCarrier> response = promise.get_future();
  auto answer = [promise = std::move(promise)](wire::AdminCarrier carrier) mutable {
    promise.set_value(std::move(carrier));
  };
  executor_->Post(
      [engine = engine_, request = std::move(request), answer = std::move(answer)]() mutable {
        engine->admin().Handle(std::move(request), AllowAll, std::move(answer));
      });
  if (response.wait_for(absl::ToChronoMilliseconds(kWait + extra_wait)) !=
      std::future_status::ready) {
    return OutcomeUnknownError("the engine does not answer");
  }
  try {
    return response.get();
  } catch (const std::future_error&) {
    return absl::CancelledError("the engine has been destroyed");
  }
}

}  // namespace kmirror::capi
