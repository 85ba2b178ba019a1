// The way to a source cluster. adapters/client implements it over TCP.
#ifndef KMIRROR_SOURCE_CLIENT_H_
#define KMIRROR_SOURCE_CLIENT_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/cord.h"
#include "absl/time/time.h"
#include "kmirror/epoch/source_mirror.h"
#include "kmirror/group_offset.h"
#include "kmirror/host.h"
#include "kmirror/state/catalog.h"
#include "kmirror/wire/acl.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/quota.h"
#include "kmirror/wire/scram_user.h"
#include "kmirror/wire/types.h"

namespace kmirror {

// Either part may be unknown.
struct SourceLeader {
  BrokerId broker;
  LeaderEpoch epoch;

  friend bool operator==(const SourceLeader&, const SourceLeader&) = default;
};

struct SourceTopic {
  std::string name;
  // None before Kafka 2.8.
  TopicId id;
  // kUnknownTopicOrPartition if there is no such topic.
  ErrorCode error = ErrorCode::kNone;
  bool internal = false;
  // By partition number.
  std::vector<SourceLeader> leaders;
  // The fewest that any of its partitions has; 0 if that is not known.
  int32_t replicas = 0;
  // By partition number, or empty: a follower that is in sync in its leader's epoch, and nearer to
  // this broker than the leader is. Unknown where there is none.
  std::vector<BrokerId> nearer_followers;
};

// The calls that a broker of another make may lack. A mirror works without them, and its status
// says what is weaker.
struct SourceAbilities {
  // EndOffsetsForEpochs(). Without it leader epochs prove nothing, so the engine compares batches
  // wherever they would have told.
  bool ends_epochs = true;
  bool lists_groups = true;
  bool describes_configs = true;
};

struct SourceCluster {
  std::string id;
  std::vector<SourceTopic> topics;
  SourceAbilities abilities;
};

struct DescribeClusterRequest {
  // Unset for all topics.
  std::optional<std::vector<std::string>> topics;
};

// A source partition, as we take it to be. The broker answers kFencedLeaderEpoch if the epoch is
// older than its own, and kUnknownLeaderEpoch if newer. An unknown epoch or id is not checked.
struct SourcePartition {
  TopicPartition partition;
  TopicId topic_id;
  LeaderEpoch current_epoch;
};

struct PartitionFetch {
  SourcePartition source;
  Offset offset;
  // The epoch of our batch before `offset`; unknown to skip the check for divergence.
  LeaderEpoch last_fetched_epoch;
  int32_t max_bytes = 0;
};

// A fetcher's own connection to a source broker.
struct FetchChannel {
  BrokerId broker;
  int32_t number = 0;

  friend bool operator==(const FetchChannel&, const FetchChannel&) = default;
  friend auto operator<=>(const FetchChannel&, const FetchChannel&) = default;
};

// Kafka's Fetch, as a READ_UNCOMMITTED consumer sends it.
struct FetchRequest {
  using MakeRoom = std::function<void(size_t bytes, std::function<void()> granted)>;

  FetchChannel channel;
  absl::Duration max_wait;
  int32_t min_bytes = 1;
  int32_t max_bytes = 0;
  // Kafka's fetch session. Epoch -1 wants none, and epoch 0 a new one in place of `session_id`;
  // both list every partition. A later epoch lists only the changes.
  int32_t session_id = 0;
  int32_t session_epoch = -1;
  // In the order in which they are to be served.
  std::vector<PartitionFetch> partitions;
  std::vector<SourcePartition> forgotten;
  // If set, it keeps a source that sends more than `max_bytes` within the engine's memory budget.
  // Call it once, from any thread, with the memory that the response will take, and read on when
  // `granted` is called on the engine's executor. That takes as long as the host is slow, so no
  // time-out should run meanwhile, and it need not happen once the channel is closed. A client may
  // skip it for a small response. One that always does can exceed the budget on each channel.
  MakeRoom make_room;
};

struct FetchedPartition {
  TopicPartition partition;
  ErrorCode error = ErrorCode::kNone;
  Offset high_watermark;
  Offset log_start;
  // Set, in place of batches, if `last_fetched_epoch` does not fit the source's history.
  std::optional<EpochEnd> diverging_epoch;
  // Who leads now, if the broker says so with an error.
  SourceLeader leader_hint;
  // As the broker sent them, unchecked: the first may begin before the offset, and the last may be
  // cut short.
  absl::Cord batches;
};

struct FetchResponse {
  // An error of the session as a whole.
  ErrorCode error = ErrorCode::kNone;
  // Zero if the source keeps no session for us, which is always allowed.
  int32_t session_id = 0;
  // The source's quota wants this pause. Such a response may hold no partition.
  absl::Duration throttle;
  // The source looked at `last_fetched_epoch` (Fetch v12 and later).
  bool checks_divergence = false;
  // The source looked at `topic_id` (Fetch v13 and later), and not only at the topic's name.
  bool checks_topic_id = false;
  // The memory that stays pinned while any of the batches is held, if more than their size.
  size_t buffer_bytes = 0;
  // Within a session, only those with news.
  std::vector<FetchedPartition> partitions;
};

struct EpochQuery {
  SourcePartition source;
  LeaderEpoch epoch;
};

// Asks for the end of a log, in place of a time.
inline constexpr int64_t kLatestTime = -1;

struct TimeQuery {
  SourcePartition source;
  // In Unix milliseconds.
  int64_t timestamp_ms = kLatestTime;
};

struct MirrorLookupRequest {
  // The asking cluster.
  std::string cluster_id;
  std::vector<TopicPartition> partitions;
};

// What a source that has mirrored the asking cluster knows of the time since.
struct Handover {
  // The asking cluster had these while it was mirrored, and the source does not have them now.
  std::vector<Acl> revoked_acls;
  // By topic: the settings in which the source's copy never matched the asking cluster's topic,
  // each with the override that it had instead, or "" for none. The key "*" stands for all that are
  // not listed. Until somebody sets them on the source, they must not be copied back.
  std::map<std::string, Properties> unmatched_settings;
  // The source has these only as copies of the asking cluster's, by a mirror that still runs.
  std::vector<Acl> copied_acls;
  // It has stopped mirroring one of the asking cluster's topics, and so serves that.
  bool took_over = false;
  // It may never have got the asking cluster's group configs.
  bool lacks_group_configs = false;
  // The quotas on which the two clusters last agreed, and whether a mirror still copies them.
  std::vector<Quota> agreed_quotas;
  bool copies_quotas = false;

  friend bool operator==(const Handover&, const Handover&) = default;
};

struct GroupList {
  std::vector<Group> groups;
  // The error of each broker that did not answer. Unless this is empty, groups may be missing.
  std::vector<std::string> unanswered;
};

struct PartitionGroupOffset {
  TopicPartition partition;
  // The last that was committed. Its offset is unknown if there is none yet.
  GroupOffset position;
  // A transaction that has yet to be completed holds a later one.
  bool unstable = false;
};

// That a partition is committed here up to `end`, as a prefix of the log that its leader on the
// source has in that epoch.
struct Confirmation {
  SourcePartition source;
  Offset end;
};

struct ConfirmRequest {
  BrokerId leader;
  // See Synchronous.
  int64_t token = 0;
  std::vector<Confirmation> partitions;
};

struct ConfirmAnswer {
  enum class Verdict : int8_t {
    kAccepted = 0,
    // The broker does not lead it in that epoch, or the mirror's user may not read it.
    kRefused = 1,
    // It does not wait for this token.
    kNotHeld = 2,
  };

  // Of the catalog by which the broker has judged.
  int64_t catalog_version = -1;
  // One for each partition.
  std::vector<Verdict> verdicts;
};

// host.h has the rules for calls and errors. The client stores nothing on the source, and does not
// retry: each call fails within a bounded time, as retriable if the source cannot be reached. An
// error that a broker gives for one item carries its code (see KafkaError). Destroying the client
// fails the calls in flight.
class SourceClient {
 public:
  virtual ~SourceClient() = default;

  // Never creates a topic. The brokers that it names may be used in the calls below.
  virtual void DescribeCluster(DescribeClusterRequest request, Callback<SourceCluster> done) = 0;

  // At most one is in flight on a channel, and it delays no other call. If the channel's
  // connection has been lost since its last fetch, this fails once: another cluster may now answer
  // at that address.
  virtual void Fetch(FetchRequest request, Callback<FetchResponse> done) = 0;

  // Frees the channel's connection, and fails its fetch if one is in flight.
  virtual void CloseChannel(FetchChannel channel) = 0;

  // OffsetsForLeaderEpoch: see EpochHistory::EndOf(). An unknown answer is no error.
  virtual void EndOffsetsForEpochs(BrokerId leader, std::vector<EpochQuery> queries,
                                   BatchCallback<EpochEnd> done) = 0;

  // ListOffsets for the earliest offset.
  virtual void LogStartOffsets(BrokerId leader, std::vector<SourcePartition> partitions,
                               BatchCallback<Offset> done) = 0;

  // ListOffsets as a READ_COMMITTED consumer sends it: the first record of that time or later, and
  // for kLatestTime the last stable offset. Unknown if no stable record is that late.
  virtual void OffsetsForTimes(BrokerId /*leader*/, std::vector<TimeQuery> /*queries*/,
                               BatchCallback<Offset> done) {
    std::move(done)(UnsupportedError("this client does not look offsets up by time"));
  }

  // Asks the source's own AdminService (mirror_lookup.h). Fails as unsupported only if the source
  // is known to have no cluster mirroring, which the engine reads as "no LME".
  virtual void LookUpMirrors(MirrorLookupRequest request, BatchCallback<MirrorLookup> done) = 0;

  // The same for the mirrors as a whole. `cluster_id` is that of the asking cluster.
  virtual void LookUpHandover(std::string /*cluster_id*/, Callback<Handover> done) {
    std::move(done)(UnsupportedError("this client does not ask for a handover"));
  }

  // For synchronous mirroring; see mirror_lookup.h. Producers wait for it, so it should wait for no
  // other call, nor for the answer to the one before.
  virtual void Confirm(ConfirmRequest /*request*/, Callback<ConfirmAnswer> done) {
    std::move(done)(UnsupportedError("this client does not confirm"));
  }

  // The settings that each topic overrides, without inherited or sensitive ones.
  virtual void DescribeTopicConfigs(std::vector<std::string> topics,
                                    BatchCallback<Properties> done) = 0;

  // The same, with those that each topic inherits from its brokers or from Kafka's defaults.
  // Without this, only the overrides are copied, and only they can show a topic to be compacted.
  virtual void DescribeEffectiveTopicConfigs(std::vector<std::string> /*topics*/,
                                             BatchCallback<Properties> done) {
    std::move(done)(UnsupportedError("this client does not read inherited settings"));
  }

  // The groups of every broker that answers. Fails only if none does.
  virtual void ListGroups(Callback<GroupList> done) = 0;

  // Each group's committed offsets, in all topics that the mirror's user may describe. It asks for
  // stable ones, where the source can tell.
  virtual void FetchGroupOffsets(std::vector<Group> groups,
                                 BatchCallback<std::vector<PartitionGroupOffset>> done) = 0;

  // The settings that each group overrides. Unsupported if the source has no group configs.
  virtual void DescribeGroupConfigs(std::vector<std::string> /*groups*/,
                                    BatchCallback<Properties> done) {
    std::move(done)(UnsupportedError("this client does not read group configs"));
  }

  // Unsupported if the source has no authorizer.
  virtual void DescribeAcls(Callback<std::vector<Acl>> done) = 0;

  // Each of the last three is unsupported if the source lacks the request, and kPermissionDenied if
  // the mirror's user lacks the right.

  virtual void DescribeQuotas(Callback<std::vector<Quota>> done) {
    std::move(done)(UnsupportedError("this client does not read quotas"));
  }

  virtual void DescribeScramUsers(Callback<std::vector<ScramUser>> done) {
    std::move(done)(UnsupportedError("this client does not list SCRAM users"));
  }

  // By topic: the bytes of one replica of each of its partitions, without a remote tier's.
  virtual void DescribeTopicSizes(Callback<std::map<std::string, int64_t>> done) {
    std::move(done)(UnsupportedError("this client does not read the sizes of topics"));
  }
};

class SourceClientFactory {
 public:
  virtual ~SourceClientFactory() = default;

  // A client for one mirror, with its own connections and credentials. It does not connect yet.
  // `config` holds all of the mirror's settings; kInvalidArgument names one that is bad.
  virtual absl::StatusOr<std::unique_ptr<SourceClient>> Create(const std::string& mirror,
                                                               const Properties& config) = 0;
};

}  // namespace kmirror

#endif  // KMIRROR_SOURCE_CLIENT_H_
