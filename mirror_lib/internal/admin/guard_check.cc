// One engine's part on a source: it takes confirmations, and checks the guards of what it leads.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/engine/engine_core.h"

namespace kmirror::internal {
namespace {

using wire::CheckGuardsRequest;
using wire::CheckGuardsResponse;

// The calls of one partition take effect in order.
struct GuardQuestions {
  Leadership leadership;
  Future<Result<std::vector<ProducerId>>> refused;
  Future<Result<std::vector<txn::OpenTransaction>>> open;
  Future<Result<LogDescription>> log;
};

GuardQuestions AskAboutGuard(AdminCall& call, const Leadership& leadership) {
  const auto ask = [&](auto method) {
    Leadership asked = leadership;
    return call.scope.Call(*call.context.host().log_store, method, asked);
  };
  return {leadership, ask(&LogStore::AwaitGuard), ask(&LogStore::ListOpenTransactions),
          ask(&LogStore::Describe)};
}

// Gives the obstacle, if there is one.
Task<std::string> JudgeGuard(AdminCall& call, bool of_fence, GuardQuestions& asked,
                             CheckGuardsResponse& response) {
  CO_ASSIGN(const std::vector<ProducerId> refused, std::move(asked.refused));
  CO_ASSIGN(const std::vector<txn::OpenTransaction> open, std::move(asked.open));
  CO_ASSIGN(const LogDescription log, std::move(asked.log));
  const Leadership& leadership = asked.leadership;
  const state::Guard* guard = call.catalog().FindGuard(leadership.partition.topic);
  if (guard == nullptr || !(of_fence ? guard->fence : guard->hold).known()) {
    co_return std::string("another command has let it go");
  }
  response.partitions.back().log.end = log.end;
  if (of_fence) response.blocked.insert(response.blocked.end(), refused.begin(), refused.end());
  if (!open.empty() && (of_fence || !guard->transactions)) {
    for (const txn::OpenTransaction& each : open) response.blocked.push_back(each.producer_id);
    co_return absl::StrCat("producer ", open.front().producer_id.value(),
                           " has a transaction open");
  }
  if (of_fence)
    co_return std::string(
        log.committed_end < log.end ? "its replicas have yet to commit its last records" : "");
  const bool confirmed = call.core.guards().ReachesFirstEnd(leadership, log.end);
  co_return std::string(confirmed ? "" : "the mirror has yet to confirm its earlier records");
}

}  // namespace

Task<CheckGuardsResponse> CheckOwnGuards(AdminCall& call, CheckGuardsRequest request) {
  if (!call.context.host().capabilities.guards_writes) {
    co_return KafkaError(ErrorCode::kUnsupportedVersion, "this broker cannot guard writes");
  }
  if (!request.aborted.empty()) {
    // They are named again if they stay open.
    (co_await call.scope.Call(*call.context.host().log_store, &LogStore::AbortTransactions,
                              request.aborted))
        .IgnoreError();
  }
  CheckGuardsResponse response;
  if (call.catalog().version().value() < request.version) co_return response;
  std::vector<GuardQuestions> questions;
  for (const std::string& topic : request.topic_names) {
    for (const Leadership& led : call.core.guards().LedOf(topic))
      questions.push_back(AskAboutGuard(call, led));
  }
  for (GuardQuestions& asked : questions) {
    const auto& [topic, index] = asked.leadership.partition;
    response.partitions.push_back({{topic, index}, asked.leadership.epoch});
    const Result<std::string> obstacle =
        co_await JudgeGuard(call, request.of_fence, asked, response);
    response.partitions.back().obstacle = Shortened(
        obstacle.ok() ? *obstacle : absl::StrCat("cannot check it: ", obstacle.status().message()));
  }
  co_return response;
}

Task<CheckGuardsResponse> Answer(AdminCall& call, CheckGuardsRequest request) {
  if (absl::Status allowed = call.AuthorizeBroker(); !allowed.ok()) co_return allowed;
  co_return co_await CheckOwnGuards(call, std::move(request));
}

// It can only let writes go on, so the mirror's user needs no right beyond Read.
Task<wire::ConfirmResponse> Answer(AdminCall& call, wire::ConfirmRequest request) {
  wire::ConfirmResponse response{call.catalog().version().value()};
  const std::string* last_topic = nullptr;
  bool may_read = false;
  for (const auto& [log, topic_id, epoch] : request.partitions) {
    if (last_topic == nullptr || *last_topic != log.topic_name) {
      may_read = call.may(Acl::Operation::kRead, Acl::Resource::kTopic, log.topic_name);
      last_topic = &log.topic_name;
    }
    const Confirmation confirmation{{{log.topic_name, log.partition_index}, topic_id, epoch},
                                    log.end};
    response.verdicts.push_back(
        static_cast<int8_t>(may_read ? call.core.guards().Confirm(request.token, confirmation)
                                     : ConfirmAnswer::Verdict::kRefused));
  }
  co_return response;
}

}  // namespace kmirror::internal
