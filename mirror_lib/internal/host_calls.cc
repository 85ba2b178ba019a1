#include "kmirror/internal/host_calls.h"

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
      group_writes_(context.host().executor, [this](std::vector<GroupWrite> writes) {
        return WriteGroups(std::move(writes));
      }) {}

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

Future<HostCalls::Groups> HostCalls::CommitGroups(GroupCommit commit) {
  return group_writes_.Ask(std::move(commit));
}

Future<HostCalls::Groups> HostCalls::ClampGroups(const Leadership& leadership, EpochEnd limit) {
  return group_writes_.Ask(GroupClamp{leadership, limit});
}

// Sends the writes of one kind, and fills in their answers.
template <typename Write, typename Method>
Task<> HostCalls::WriteEach(Method method, std::vector<GroupWrite>& writes,
                            std::vector<Groups>& answers) {
  std::vector<Write> requests;
  std::vector<size_t> places;
  for (size_t i = 0; i < writes.size(); ++i) {
    if (Write* write = std::get_if<Write>(&writes[i])) {
      requests.push_back(std::move(*write));
      places.push_back(i);
    }
  }
  if (requests.empty()) co_return absl::OkStatus();

  std::vector<Groups> results =
      AnswerEach(co_await scope_.Call(context_.sync_target(), method, requests), places.size());
  for (size_t i = 0; i < places.size(); ++i) {
    Groups& answer = answers[places[i]] = std::move(results[i]);
    if (IsUnsupported(answer.status())) answer = std::vector<Group>();
  }
  co_return absl::OkStatus();
}

Task<std::vector<HostCalls::Groups>> HostCalls::WriteGroups(std::vector<GroupWrite> writes) {
  std::vector<Groups> answers(writes.size());
  CO_TRY(WriteEach<GroupCommit>(&SyncTarget::CommitGroupOffsets, writes, answers));
  CO_TRY(WriteEach<GroupClamp>(&SyncTarget::ClampGroupOffsets, writes, answers));
  co_return answers;
}

}  // namespace kmirror::internal
