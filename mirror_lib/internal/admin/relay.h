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

template <typename Request>
Task<Answers<typename Request::Response>> AskOthers(AdminCall& call, const Request& request) {
  return AskOthers(call.scope, call.others, request);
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
