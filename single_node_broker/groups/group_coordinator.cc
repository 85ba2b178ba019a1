#include "kmirror/single_node_broker/groups/group_coordinator.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace kmirror::broker {
namespace {

using enum ErrorCode;

constexpr absl::Duration kTimeoutResolution = absl::Milliseconds(250);

}  // namespace

GroupCoordinator::GroupCoordinator(std::shared_ptr<Executor> executor, uint64_t run_id)
    : executor_(std::move(executor)), run_id_(run_id) {}

void GroupCoordinator::Join(wire::JoinGroupRequest request, const Client& client,
                            ClassicGroup::JoinReply reply) {
  if (request.group_id.empty()) return std::move(reply)({.error_code = kInvalidGroupId});
  if ((groups_.size() >= kActiveGroupsMax && !groups_.contains(request.group_id)) ||
      !Reserve(request.group_id.size() + ClassicGroup::BytesOf(request, client))) {
    return std::move(reply)({.error_code = kPolicyViolation});
  }
  const auto group = groups_.try_emplace(request.group_id).first;
  const std::string member_id = absl::StrCat("member-", absl::Hex(run_id_), "-", ++joins_);
  group->second.Join(std::move(request), client, member_id, executor_->Uptime(), std::move(reply));
  if (group->second.empty()) groups_.erase(group);
  WatchTimeouts();
}

void GroupCoordinator::Sync(const wire::SyncGroupRequest& request, ClassicGroup::SyncReply reply) {
  const auto group = groups_.find(request.group_id);
  if (group == groups_.end()) return std::move(reply)({.error_code = kUnknownMemberId});
  if (!Reserve(ClassicGroup::BytesOf(request)))
    return std::move(reply)({.error_code = kPolicyViolation});
  group->second.Sync(request, executor_->Uptime(), std::move(reply));
}

ErrorCode GroupCoordinator::Heartbeat(const wire::HeartbeatRequest& request) {
  const auto group = groups_.find(request.group_id);
  if (group == groups_.end()) return kUnknownMemberId;
  return group->second.Heartbeat(request.member_id, request.generation_id, executor_->Uptime());
}

ErrorCode GroupCoordinator::Leave(const wire::LeaveGroupRequest& request) {
  const auto group = groups_.find(request.group_id);
  if (group == groups_.end()) return kUnknownMemberId;
  const ErrorCode error = group->second.Leave(request.member_id, executor_->Uptime());
  if (group->second.empty()) groups_.erase(group);
  return error;
}

const ClassicGroup& GroupCoordinator::Find(const std::string& group_id) const {
  const auto group = groups_.find(group_id);
  return group == groups_.end() ? no_group_ : group->second;
}

// What has been given back is counted only when it matters.
bool GroupCoordinator::Reserve(size_t bytes) {
  if (bytes_ + bytes > kGroupBytesMax) {
    bytes_ = 0;
    for (const auto& [id, group] : groups_) bytes_ += id.size() + group.Bytes();
    if (bytes_ + bytes > kGroupBytesMax) return false;
  }
  bytes_ += bytes;
  return true;
}

void GroupCoordinator::WatchTimeouts() {
  if (watching_ || groups_.empty()) return;
  watching_ = true;
  executor_->PostAfter(kTimeoutResolution, [this] {
    watching_ = false;
    const absl::Duration now = executor_->Uptime();
    for (auto& [id, group] : groups_) group.Expire(now);
    std::erase_if(groups_, [](const auto& entry) { return entry.second.empty(); });
    WatchTimeouts();
  });
}

}  // namespace kmirror::broker
