#ifndef KMIRROR_INTERNAL_HOST_CALLS_H_
#define KMIRROR_INTERNAL_HOST_CALLS_H_

// One partition's calls on the host's metadata and groups, batched with every other partition's.
#include <cstddef>
#include <variant>
#include <vector>

#include "kmirror/internal/batcher.h"
#include "kmirror/internal/context.h"

namespace kmirror::internal {

class HostCalls {
 public:
  using Groups = Result<std::vector<Group>>;

  // Stands for a partition that is on its way to another state. While it lives, the others' calls
  // on the metadata wait a little for that partition's.
  class Expected {
   public:
    explicit Expected(HostCalls& calls) : count_(calls.expected_) { ++count_; }
    ~Expected() { --count_; }
    Expected(const Expected&) = delete;
    Expected& operator=(const Expected&) = delete;

   private:
    size_t& count_;
  };

  explicit HostCalls(Context& context);

  Future<Result<state::PartitionRecord>> Load(const state::PartitionKey& key);
  Future<absl::Status> Store(const state::PartitionKey& key, const state::PartitionRecord& record);
  Future<absl::Status> RaiseEpoch(const Leadership& leadership, LeaderEpoch at_least);

  // These two share one queue, so a clamp is never overtaken by an earlier commit. On a host that
  // has no groups they succeed.
  Future<Groups> CommitGroups(GroupCommit commit);
  Future<Groups> ClampGroups(const Leadership& leadership, EpochEnd limit);

 private:
  using GroupWrite = std::variant<GroupCommit, GroupClamp>;

  Task<std::vector<Groups>> WriteGroups(std::vector<GroupWrite> writes);
  template <typename Write, typename Method>
  Task<> WriteEach(Method method, std::vector<GroupWrite>& writes, std::vector<Groups>& answers);

  Context& context_;
  Scope scope_;
  size_t expected_ = 0;
  Batcher<state::PartitionKey, state::PartitionRecord> loads_;
  Batcher<PartitionWrite, void> stores_;
  Batcher<EpochBump, void> bumps_;
  Batcher<GroupWrite, std::vector<Group>> group_writes_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_HOST_CALLS_H_
