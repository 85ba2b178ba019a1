// Passes an admin request on to the other engines of the cluster.
#ifndef KMIRROR_INTERNAL_ADMIN_RELAY_H_
#define KMIRROR_INTERNAL_ADMIN_RELAY_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/admin_call.h"
#include "kmirror/internal/task.h"

namespace kmirror::internal {

template <typename Response>
struct Answers {
  // A response, or the error with which that engine refused.
  std::vector<absl::StatusOr<Response>> given;
  // Why each of the other engines gave none.
  std::vector<std::string> missing;
};

template <typename Request>
Task<Answers<typename Request::Response>> AskOthers(AdminCall& call, Request request) {
  using Response = typename Request::Response;
  Answers<Response> answers;
  if (!call.others) co_return answers;
  absl::StatusOr<wire::AdminCarrier> packed = wire::Pack(request);
  if (!packed.ok()) co_return packed.status();
  CO_ASSIGN(auto carriers, call.scope.Call(call, &AdminCall::CallOthers, *packed));
  for (absl::StatusOr<wire::AdminCarrier>& carrier : carriers) {
    if (carrier.ok()) {
      answers.given.push_back(wire::UnpackResponse<Request>(*std::move(carrier)));
    } else {
      answers.missing.push_back(*wire::AdminError::From(carrier.status()).message);
    }
  }
  co_return answers;
}

// For a request that one engine can answer, and this is not it. Gives that one's answer, or
// `if_none` if every engine says that it is not the one.
template <typename Request>
Task<typename Request::Response> Relay(AdminCall& call, Request request, absl::Status if_none) {
  constexpr ErrorCode kNotHere = ErrorCode::kNotLeaderOrFollower;
  if (std::exchange(request.relayed, true)) co_return KafkaError(kNotHere);
  CO_ASSIGN(auto answers, AskOthers(call, std::move(request)));
  absl::Status refusal;
  for (auto& answer : answers.given) {
    if (answer.ok()) co_return std::move(answer);
    if (ErrorCodeOf(answer.status()) != kNotHere) refusal.Update(answer.status());
  }
  if (!refusal.ok()) co_return refusal;
  if (answers.missing.empty()) co_return if_none;
  co_return RetriableError(
      absl::StrCat(if_none.message(), " among the brokers that answered: ", answers.missing[0]));
}

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ADMIN_RELAY_H_
