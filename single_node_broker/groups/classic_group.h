#ifndef KMIRROR_SINGLE_NODE_BROKER_GROUPS_CLASSIC_GROUP_H_
#define KMIRROR_SINGLE_NODE_BROKER_GROUPS_CLASSIC_GROUP_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "kmirror/wire/internal/protocol/group_admin.h"
#include "kmirror/wire/internal/protocol/group_membership.h"

namespace kmirror::broker {

inline constexpr size_t kGroupMembersMax = 1000;
inline constexpr size_t kMemberProtocolsMax = 32;
inline constexpr absl::Duration kSessionTimeoutMin = absl::Seconds(1);
inline constexpr absl::Duration kSessionTimeoutMax = absl::Minutes(30);

// Who has joined.
struct Client {
  std::string id;
  std::string host;
};

// The members of one consumer group, under Kafka's classic protocol. It does no I/O and reads no
// clock: `now` is an Executor::Uptime().
//
// A rebalance has two rounds. Every member sends JoinGroup, and is answered once all have. The
// leader then computes the assignments, and everyone learns theirs through SyncGroup.
class ClassicGroup {
 public:
  using JoinReply = absl::AnyInvocable<void(wire::JoinGroupResponse) &&>;
  using SyncReply = absl::AnyInvocable<void(wire::SyncGroupResponse) &&>;

  // A request without a member id joins as `new_member_id`. A reply may come before the call
  // returns or from inside a later one, and must not call back into the group.
  void Join(wire::JoinGroupRequest request, const Client& client, const std::string& new_member_id,
            absl::Duration now, JoinReply reply);
  void Sync(const wire::SyncGroupRequest& request, absl::Duration now, SyncReply reply);
  ErrorCode Heartbeat(const std::string& member_id, int32_t generation, absl::Duration now);
  ErrorCode Leave(const std::string& member_id, absl::Duration now);

  // Whether this member, or a client that is none, may commit offsets now.
  ErrorCode CheckCommit(const std::string& member_id, int32_t generation) const;

  // Drops the members that have been silent, or have held up a rebalance, for too long.
  void Expire(absl::Duration now);

  // About how much memory the members take, or a request can add.
  size_t Bytes() const;
  static size_t BytesOf(const wire::JoinGroupRequest& request, const Client& client);
  static size_t BytesOf(const wire::SyncGroupRequest& request);

  bool empty() const { return members_.empty(); }
  const std::string& protocol_type() const { return protocol_type_; }
  // As Kafka spells it.
  absl::string_view state_name() const;
  wire::DescribeGroupsResponse::Group Describe() const;

 private:
  enum class State : uint8_t { kEmpty, kPreparingRebalance, kCompletingRebalance, kStable };

  struct Member {
    const absl::Cord* MetadataFor(const std::string& protocol) const;

    Client client;
    absl::Duration session_timeout;
    absl::Duration rebalance_timeout;
    absl::Duration last_heard;
    std::vector<wire::JoinGroupRequest::Protocol> protocols;
    absl::Cord assignment;
    // Set while it waits for that answer.
    JoinReply joining;
    SyncReply syncing;
  };

  ErrorCode CheckJoin(const wire::JoinGroupRequest& request) const;
  ErrorCode CheckMember(const std::string& member_id, int32_t generation) const;
  bool AllSupport(const std::string& protocol, const std::string& except_member_id) const;
  std::string ChooseProtocol() const;
  void BeginRound(State round, absl::Duration now);
  void Rebalance(absl::Duration now);
  void CompleteJoin(absl::Duration now);

  State state_ = State::kEmpty;
  int32_t generation_ = 0;
  std::string protocol_type_;
  std::string protocol_;
  std::string leader_;
  absl::Duration round_deadline_;
  std::map<std::string, Member> members_;
};

}  // namespace kmirror::broker

#endif  // KMIRROR_SINGLE_NODE_BROKER_GROUPS_CLASSIC_GROUP_H_
