#ifndef KMIRROR_INTERNAL_CONTEXT_HOST_CALLS_H_
#define KMIRROR_INTERNAL_CONTEXT_HOST_CALLS_H_

// One partition's calls on the host's metadata and groups, batched with every other partition's.
#include <cstddef>
#include <variant>
#include <vector>

#include "kmirror/async/batcher.h"
#include "kmirror/internal/context/context.h"

namespace kmirror::internal {

class HostCalls {
 public:
  struct GroupAnswer {
    // Those that a commit left alone, or that a clamp lowered.
    std::vector<Group> groups;
    // Of a listing.
    std::vector<StoredGroupOffset> offsets;
  };
  using GroupResult = Result<GroupAnswer>;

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

  // These share one queue, so a clamp is never overtaken by an earlier commit, and a listing is as
  // new as every answer before it. Without Capabilities::has_groups the first two succeed.
  Future<GroupResult> CommitGroups(GroupCommit commit);
  Future<GroupResult> ClampGroups(const Leadership& leadership, EpochEnd limit);
  Future<GroupResult> ListGroups(const Leadership& leadership);

 private:
  using GroupCall = std::variant<GroupCommit, GroupClamp, Leadership>;

  Task<std::vector<GroupResult>> CallGroups(std::vector<GroupCall> calls);
  template <typename Request, typename Method, typename Value>
  Task<> CallEach(Method method, Value GroupAnswer::* field, std::vector<GroupCall>& calls,
                  std::vector<GroupResult>& answers);

  Context& context_;
  Scope scope_;
  size_t expected_ = 0;
  Batcher<state::PartitionKey, state::PartitionRecord> loads_;
  Batcher<PartitionWrite, void> stores_;
  Batcher<EpochBump, void> bumps_;
  Batcher<GroupCall, GroupAnswer> group_calls_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONTEXT_HOST_CALLS_H_
