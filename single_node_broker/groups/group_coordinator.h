#ifndef KMIRROR_SINGLE_NODE_BROKER_GROUPS_GROUP_COORDINATOR_H_
#define KMIRROR_SINGLE_NODE_BROKER_GROUPS_GROUP_COORDINATOR_H_

// The consumer groups that have members. Membership is not stored: after a restart they join again.
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "kmirror/host.h"
#include "kmirror/single_node_broker/groups/classic_group.h"

namespace kmirror::broker {

inline constexpr size_t kActiveGroupsMax = 10'000;
// For the metadata and assignments of all members together.
inline constexpr size_t kGroupBytesMax = size_t{32} << 20;

// Use it on its executor, and destroy it once that has stopped.
class GroupCoordinator {
 public:
  // `run_id` differs after a restart, so that no member id is given out twice.
  GroupCoordinator(std::shared_ptr<Executor> executor, uint64_t run_id);

  void Join(wire::JoinGroupRequest request, const Client& client, ClassicGroup::JoinReply reply);
  void Sync(const wire::SyncGroupRequest& request, ClassicGroup::SyncReply reply);
  ErrorCode Heartbeat(const wire::HeartbeatRequest& request);
  ErrorCode Leave(const wire::LeaveGroupRequest& request);

  // An empty group if there is none of this id.
  const ClassicGroup& Find(const std::string& group_id) const;
  // None of them is empty.
  const std::map<std::string, ClassicGroup>& active() const { return groups_; }

 private:
  bool Reserve(size_t bytes);
  void WatchTimeouts();

  std::shared_ptr<Executor> executor_;
  uint64_t run_id_;
  uint64_t joins_ = 0;
  // Never less than what the groups hold.
  size_t bytes_ = 0;
  bool watching_ = false;
  std::map<std::string, ClassicGroup> groups_;
  const ClassicGroup no_group_{};
};

}  // namespace kmirror::broker

#endif  // KMIRROR_SINGLE_NODE_BROKER_GROUPS_GROUP_COORDINATOR_H_
