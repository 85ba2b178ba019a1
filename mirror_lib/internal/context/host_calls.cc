#include "kmirror/internal/context/host_calls.h"

#include <type_traits>
#include <utility>

namespace kmirror::internal {
namespace {

template <typename Value, typename Method>
auto SendTo(const Scope& scope, const Host& host, Method method) {
  return [&scope, &host, method](auto requests) {
    return Forward<Value>(scope, *host.metadata_log, method, std::move(requests));
  };
}

}  // namespace

HostCalls::HostCalls(Context& context)
    : context_(context),
      scope_(context.host().executor),
      loads_(context.host().executor,
             SendTo<state::PartitionRecord>(scope_, context.host(), &MetadataLog::LoadRecords),
             &expected_),
      stores_(context.host().executor,
              SendTo<void>(scope_, context.host(), &MetadataLog::StoreRecords), &expected_),
      bumps_(context.host().executor,
             SendTo<void>(scope_, context.host(), &MetadataLog::RaiseLeaderEpochs), &expected_),
      group_calls_(context.host().executor,
                   [this](std::vector<GroupCall> calls) { return CallGroups(std::move(calls)); }) {}

Future<Result<state::PartitionRecord>> HostCalls::Load(const state::PartitionKey& key) {
  return loads_.Ask(key);
}

Future<absl::Status> HostCalls::Store(const state::PartitionKey& key,
                                      const state::PartitionRecord& record) {
  return stores_.Ask({key, record});
}

Future<absl::Status> HostCalls::RaiseEpoch(const Leadership& leadership, LeaderEpoch at_least) {
  return bumps_.Ask({leadership, at_least});
}

Future<HostCalls::GroupResult> HostCalls::CommitGroups(GroupCommit commit) {
  return group_calls_.Ask(std::move(commit));
}

Future<HostCalls::GroupResult> HostCalls::ClampGroups(const Leadership& leadership,
                                                      EpochEnd limit) {
  return group_calls_.Ask(GroupClamp{leadership, limit});
}

Future<HostCalls::GroupResult> HostCalls::ListGroups(const Leadership& leadership) {
  return group_calls_.Ask(leadership);
}

// Makes the calls of one kind, and fills in that field of their answers.
template <typename Request, typename Method, typename Value>
Task<> HostCalls::CallEach(Method method, Value GroupAnswer::* field, std::vector<GroupCall>& calls,
                           std::vector<GroupResult>& answers) {
  std::vector<Request> requests;
  std::vector<size_t> places;
  for (size_t i = 0; i < calls.size(); ++i) {
    if (Request* request = std::get_if<Request>(&calls[i])) {
      requests.push_back(std::move(*request));
      places.push_back(i);
    }
  }
  if (requests.empty()) co_return absl::OkStatus();

  std::vector<Result<Value>> results =
      AnswerEach(co_await scope_.Call(context_.sync_target(), method, requests), places.size());
  // A host need not take the source's offsets. But one whose groups are not clamped lets them skip
  // records.
  const bool may_be_unsupported =
      std::is_same_v<Request, GroupCommit> ||
      (std::is_same_v<Request, GroupClamp> && !context_.host().capabilities.has_groups);
  for (size_t i = 0; i < places.size(); ++i) {
    if (results[i].ok()) {
      (*answers[places[i]]).*field = *std::move(results[i]);
    } else if (!may_be_unsupported || !IsUnsupported(results[i].status())) {
      answers[places[i]] = results[i].status();
    }
  }
  co_return absl::OkStatus();
}

Task<std::vector<HostCalls::GroupResult>> HostCalls::CallGroups(std::vector<GroupCall> calls) {
  std::vector<GroupResult> answers(calls.size(), GroupAnswer());
  constexpr auto kGroups = &GroupAnswer::groups;
  CO_TRY(CallEach<GroupCommit>(&SyncTarget::CommitGroupOffsets, kGroups, calls, answers));
  CO_TRY(CallEach<GroupClamp>(&SyncTarget::ClampGroupOffsets, kGroups, calls, answers));
  CO_TRY(
      CallEach<Leadership>(&SyncTarget::ListGroupOffsets, &GroupAnswer::offsets, calls, answers));
  co_return answers;
}

}  // namespace kmirror::internal
