#include "kmirror/single_node_broker/groups/classic_group.h"

#include <algorithm>
#include <utility>

namespace kmirror::broker {
namespace {

using enum ErrorCode;

template <typename Response>
void Answer(absl::AnyInvocable<void(Response) &&>& waiting, Response response) {
  if (waiting) std::exchange(waiting, nullptr)(std::move(response));
}

constexpr size_t kMemberOverheadBytes = 512;

size_t MemberBytes(const std::vector<wire::JoinGroupRequest::Protocol>& protocols,
                   const Client& client) {
  size_t bytes = kMemberOverheadBytes + client.id.size();
  for (const auto& protocol : protocols)
    bytes += sizeof(protocol) + protocol.name.size() + protocol.metadata.size();
  return bytes;
}

// Bytes that are kept must not keep the rest of their request in memory.
absl::Cord Detached(const absl::Cord& bytes) { return absl::Cord(std::string(bytes)); }

}  // namespace

void ClassicGroup::Join(wire::JoinGroupRequest request, const Client& client,
                        const std::string& new_member_id, absl::Duration now, JoinReply reply) {
  if (const ErrorCode error = CheckJoin(request); error != kNone) {
    std::move(reply)({.error_code = error});
    return;
  }
  Member& member = members_[request.member_id.empty() ? new_member_id : request.member_id];
  Answer(member.joining, {.error_code = kRebalanceInProgress});
  member.client = client;
  member.session_timeout = absl::Milliseconds(request.session_timeout_ms);
  member.rebalance_timeout = request.rebalance_timeout_ms < 0
                                 ? member.session_timeout
                                 : absl::Milliseconds(request.rebalance_timeout_ms);
  member.protocols = std::move(request.protocols);
  for (auto& protocol : member.protocols) protocol.metadata = Detached(protocol.metadata);
  member.joining = std::move(reply);
  protocol_type_ = request.protocol_type;
  Rebalance(now);
}

void ClassicGroup::Sync(const wire::SyncGroupRequest& request, absl::Duration now,
                        SyncReply reply) {
  if (const ErrorCode error = Heartbeat(request.member_id, request.generation_id, now);
      error != kNone) {
    std::move(reply)({.error_code = error});
    return;
  }
  Member& sender = members_.at(request.member_id);
  Answer(sender.syncing, {.error_code = kRebalanceInProgress});
  sender.syncing = std::move(reply);
  if (state_ == State::kStable) {
    Answer(sender.syncing, {.assignment = sender.assignment});
    return;
  }
  if (request.member_id != leader_) return;

  for (const auto& [member_id, assignment] : request.assignments) {
    if (const auto found = members_.find(member_id); found != members_.end()) {
      found->second.assignment = Detached(assignment);
    }
  }
  state_ = State::kStable;
  for (auto& [id, member] : members_) {
    if (member.syncing) member.last_heard = now;
    Answer(member.syncing, {.assignment = member.assignment});
  }
}

ErrorCode ClassicGroup::Heartbeat(const std::string& member_id, int32_t generation,
                                  absl::Duration now) {
  if (const ErrorCode error = CheckMember(member_id, generation); error != kNone) return error;
  members_.at(member_id).last_heard = now;
  return state_ == State::kPreparingRebalance ? kRebalanceInProgress : kNone;
}

ErrorCode ClassicGroup::Leave(const std::string& member_id, absl::Duration now) {
  auto left = members_.extract(member_id);
  if (!left) return kUnknownMemberId;
  Answer(left.mapped().joining, {.error_code = kUnknownMemberId});
  Answer(left.mapped().syncing, {.error_code = kUnknownMemberId});
  Rebalance(now);
  return kNone;
}

ErrorCode ClassicGroup::CheckCommit(const std::string& member_id, int32_t generation) const {
  if (member_id.empty() && generation < 0) return empty() ? kNone : kUnknownMemberId;
  if (const ErrorCode error = CheckMember(member_id, generation); error != kNone) return error;
  // Until it has synced, a member does not know which partitions are still its own.
  return state_ == State::kCompletingRebalance ? kRebalanceInProgress : kNone;
}

void ClassicGroup::Expire(absl::Duration now) {
  const bool round_over = state_ != State::kStable && now >= round_deadline_;
  const size_t dropped = std::erase_if(members_, [&](const auto& entry) {
    const Member& member = entry.second;
    // One that waits for us cannot send heartbeats.
    if (member.joining || member.syncing) return false;
    return round_over || now - member.last_heard >= member.session_timeout;
  });
  if (dropped > 0) Rebalance(now);
}

size_t ClassicGroup::Bytes() const {
  size_t bytes = protocol_type_.size();
  for (const auto& [id, member] : members_)
    bytes += MemberBytes(member.protocols, member.client) + member.assignment.size();
  return bytes;
}

size_t ClassicGroup::BytesOf(const wire::JoinGroupRequest& request, const Client& client) {
  return request.protocol_type.size() + MemberBytes(request.protocols, client);
}

size_t ClassicGroup::BytesOf(const wire::SyncGroupRequest& request) {
  size_t bytes = 0;
  for (const auto& [member_id, assignment] : request.assignments) bytes += assignment.size();
  return bytes;
}

absl::string_view ClassicGroup::state_name() const {
  constexpr absl::string_view kNames[] = {"Empty", "PreparingRebalance", "CompletingRebalance",
                                          "Stable"};
  return kNames[static_cast<size_t>(state_)];
}

wire::DescribeGroupsResponse::Group ClassicGroup::Describe() const {
  const bool stable = state_ == State::kStable;
  wire::DescribeGroupsResponse::Group group = {.group_state = std::string(state_name()),
                                               .protocol_type = protocol_type_,
                                               .protocol_data = stable ? protocol_ : ""};
  for (const auto& [id, member] : members_) {
    group.members.push_back({
        .member_id = id,
        .client_id = member.client.id,
        .client_host = member.client.host,
        .member_metadata = stable ? *member.MetadataFor(protocol_) : absl::Cord(),
        .member_assignment = stable ? member.assignment : absl::Cord(),
    });
  }
  return group;
}

const absl::Cord* ClassicGroup::Member::MetadataFor(const std::string& protocol) const {
  const auto found =
      std::ranges::find(protocols, protocol, &wire::JoinGroupRequest::Protocol::name);
  return found == protocols.end() ? nullptr : &found->metadata;
}

// Admits a member only if some protocol is left that every member supports.
ErrorCode ClassicGroup::CheckJoin(const wire::JoinGroupRequest& request) const {
  const absl::Duration timeout = absl::Milliseconds(request.session_timeout_ms);
  if (timeout < kSessionTimeoutMin || timeout > kSessionTimeoutMax) return kInvalidSessionTimeout;
  if (request.protocols.size() > kMemberProtocolsMax) return kInvalidRequest;
  if (request.member_id.empty()) {
    if (members_.size() >= kGroupMembersMax) return kGroupMaxSizeReached;
  } else if (!members_.contains(request.member_id)) {
    return kUnknownMemberId;
  }
  const bool same_type =
      empty() ? !request.protocol_type.empty() : request.protocol_type == protocol_type_;
  const bool shared = std::ranges::any_of(request.protocols, [&](const auto& protocol) {
    return AllSupport(protocol.name, request.member_id);
  });
  return same_type && shared ? kNone : kInconsistentGroupProtocol;
}

ErrorCode ClassicGroup::CheckMember(const std::string& member_id, int32_t generation) const {
  if (!members_.contains(member_id)) return kUnknownMemberId;
  return generation == generation_ ? kNone : kIllegalGeneration;
}

bool ClassicGroup::AllSupport(const std::string& protocol,
                              const std::string& except_member_id) const {
  return std::ranges::all_of(members_, [&](const auto& entry) {
    return entry.first == except_member_id || entry.second.MetadataFor(protocol) != nullptr;
  });
}

// The leader's first choice among those that all support.
std::string ClassicGroup::ChooseProtocol() const {
  const auto shared = [&](const auto& protocol) { return AllSupport(protocol.name, leader_); };
  return std::ranges::find_if(members_.at(leader_).protocols, shared)->name;
}

void ClassicGroup::BeginRound(State round, absl::Duration now) {
  state_ = round;
  round_deadline_ = now;
  for (const auto& [id, member] : members_) {
    round_deadline_ = std::max(round_deadline_, now + member.rebalance_timeout);
  }
}

// Follows every change of the members.
void ClassicGroup::Rebalance(absl::Duration now) {
  if (empty()) {
    state_ = State::kEmpty;
    return;
  }
  if (state_ != State::kPreparingRebalance) {
    BeginRound(State::kPreparingRebalance, now);
    for (auto& [id, member] : members_) {
      if (member.syncing) member.last_heard = now;
      Answer(member.syncing, {.error_code = kRebalanceInProgress});
    }
  }
  const auto has_joined = [](const auto& entry) { return entry.second.joining != nullptr; };
  if (std::ranges::all_of(members_, has_joined)) CompleteJoin(now);
}

void ClassicGroup::CompleteJoin(absl::Duration now) {
  BeginRound(State::kCompletingRebalance, now);
  ++generation_;
  if (!members_.contains(leader_)) leader_ = members_.begin()->first;
  protocol_ = ChooseProtocol();
  for (auto& [id, member] : members_) {
    wire::JoinGroupResponse response = {.generation_id = generation_,
                                        .protocol_name = protocol_,
                                        .leader = leader_,
                                        .member_id = id};
    if (id == leader_) {
      for (const auto& [other_id, other] : members_) {
        response.members.push_back({other_id, *other.MetadataFor(protocol_)});
      }
    }
    member.assignment.Clear();
    member.last_heard = now;
    Answer(member.joining, std::move(response));
  }
}

}  // namespace kmirror::broker
