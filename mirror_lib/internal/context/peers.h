// Sends a request to the other engines of the cluster.
#ifndef KMIRROR_INTERNAL_CONTEXT_PEERS_H_
#define KMIRROR_INTERNAL_CONTEXT_PEERS_H_

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "kmirror/async/scope.h"
#include "kmirror/wire/internal/admin_messages.h"

namespace kmirror::internal {

// See CallOtherEngines. Null for a cluster of one engine.
using Peers = std::function<void(wire::AdminCarrier, BatchCallback<wire::AdminCarrier>)>;

inline std::string Shortened(absl::string_view message) {
  return std::string(message.substr(0, wire::AdminError::kMessageBytesMax));
}

template <typename Response>
struct Answers {
  // A response, or the error with which that engine refused.
  std::vector<absl::StatusOr<Response>> given;
  // Why each of the other engines gave none.
  std::vector<std::string> missing;
};

template <typename Request>
Task<Answers<typename Request::Response>> CollectAnswers(
    Future<Result<std::vector<Result<wire::AdminCarrier>>>> pending) {
  Answers<typename Request::Response> answers;
  auto carriers = co_await pending;
  if (!carriers.ok()) co_return carriers.status();
  for (absl::StatusOr<wire::AdminCarrier>& carrier : *carriers) {
    if (carrier.ok()) {
      answers.given.push_back(wire::UnpackResponse<Request>(*std::move(carrier)));
    } else {
      answers.missing.push_back(Shortened(carrier.status().message()));
    }
  }
  co_return answers;
}

// The request leaves at once, so the caller may do its own part before it awaits the answers.
template <typename Request>
Task<Answers<typename Request::Response>> AskOthers(const Scope& scope, const Peers& peers,
                                                    const Request& request) {
  using Carriers = Result<std::vector<Result<wire::AdminCarrier>>>;
  const Promise<Carriers> promise;
  absl::StatusOr<wire::AdminCarrier> packed = wire::Pack(request);
  if (!packed.ok()) {
    promise.Set(packed.status());
  } else if (!peers) {
    promise.Set(Carriers::value_type());
  } else {
    peers(*std::move(packed),
          scope.Bind<Carriers>([promise](Carriers answers) { promise.Set(std::move(answers)); }));
  }
  return CollectAnswers<Request>(promise.future());
}

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONTEXT_PEERS_H_
