// Passes an admin request on to the other engines of the cluster.
#ifndef KMIRROR_INTERNAL_ADMIN_RELAY_H_
#define KMIRROR_INTERNAL_ADMIN_RELAY_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/async/task.h"
#include "kmirror/internal/admin/call.h"

namespace kmirror::internal {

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
Task<Answers<typename Request::Response>> AskOthers(AdminCall& call, const Request& request) {
  using Carriers = std::vector<Result<wire::AdminCarrier>>;
  absl::StatusOr<wire::AdminCarrier> packed = wire::Pack(request);
  if (packed.ok() && call.others) {
    return CollectAnswers<Request>(call.scope.Call(call, &AdminCall::CallOthers, *packed));
  }
  const Promise<Result<Carriers>> nobody;
  nobody.Set(packed.ok() ? Result<Carriers>(Carriers()) : packed.status());
  return CollectAnswers<Request>(nobody.future());
}

// For a request that one engine can answer, and this is not it. Gives that one's answer, or
// `if_none` if every engine says that it is not the one. With `ignore_silence`, one that gives no
// answer is not the one either.
template <typename Request>
Task<typename Request::Response> Relay(AdminCall& call, Request request, absl::Status if_none,
                                       bool ignore_silence = false) {
  constexpr ErrorCode kNotHere = ErrorCode::kNotLeaderOrFollower;
  if (std::exchange(request.relayed, true)) co_return KafkaError(kNotHere);
  CO_ASSIGN(auto answers, AskOthers(call, request));
  absl::Status refusal;
  for (auto& answer : answers.given) {
    if (answer.ok()) co_return std::move(answer);
    if (ErrorCodeOf(answer.status()) != kNotHere) refusal.Update(answer.status());
  }
  if (!refusal.ok()) co_return refusal;
  if (answers.missing.empty() || ignore_silence) co_return if_none;
  co_return RetriableError(
      absl::StrCat(if_none.message(), " among the brokers that answered: ", answers.missing[0]));
}

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ADMIN_RELAY_H_
