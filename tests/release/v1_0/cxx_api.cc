// Every public declaration of kmirror 1.0 but the templates, as a host may use it. This only has to
// compile: it does not if a name goes, a type changes, members change places, an argument loses its
// default, or an interface that hosts implement gains a method without one.
#include <concepts>
#include <type_traits>

#include "kmirror/adapters/asio/executor.h"
#include "kmirror/adapters/asio/loop_thread.h"
#include "kmirror/adapters/client/admin_client.h"
#include "kmirror/adapters/client/client_options.h"
#include "kmirror/adapters/client/operations.h"
#include "kmirror/adapters/client/tcp_source.h"
#include "kmirror/adapters/disk/disk_store.h"
#include "kmirror/adapters/disk/keyed_log.h"
#include "kmirror/adapters/disk/node_metadata.h"
#include "kmirror/adapters/disk/partition_logs.h"
#include "kmirror/adapters/properties/properties.h"
#include "kmirror/admin_service.h"
#include "kmirror/audit/channel.h"
#include "kmirror/audit/dry_run.h"
#include "kmirror/audit/salvage.h"
#include "kmirror/audit/verify.h"
#include "kmirror/capabilities.h"
#include "kmirror/coordinator.h"
#include "kmirror/engine.h"
#include "kmirror/epoch/alignment.h"
#include "kmirror/epoch/boundary.h"
#include "kmirror/epoch/epoch_history.h"
#include "kmirror/epoch/fencing.h"
#include "kmirror/group_offset.h"
#include "kmirror/host.h"
#include "kmirror/log_store.h"
#include "kmirror/metadata_log.h"
#include "kmirror/metrics.h"
#include "kmirror/mirror_lookup.h"
#include "kmirror/observer.h"
#include "kmirror/settings.h"
#include "kmirror/source_client.h"
#include "kmirror/state/catalog.h"
#include "kmirror/state/partition_record.h"
#include "kmirror/state/partition_state.h"
#include "kmirror/state/record_codec.h"
#include "kmirror/state/retry.h"
#include "kmirror/state/shard.h"
#include "kmirror/state/state_machine.h"
#include "kmirror/state/stop_report.h"
#include "kmirror/status.h"
#include "kmirror/sync_target.h"
#include "kmirror/testkit/contracts/harness.h"
#include "kmirror/testkit/contracts/log_store_contract.h"
#include "kmirror/testkit/contracts/metadata_log_contract.h"
#include "kmirror/testkit/contracts/source_client_contract.h"
#include "kmirror/testkit/hooks.h"
#include "kmirror/testkit/inspection.h"
#include "kmirror/testkit/options.h"
#include "kmirror/testkit/simulator/simulator.h"
#include "kmirror/testkit/world.h"
#include "kmirror/txn/open_at_cut.h"
#include "kmirror/txn/open_transaction.h"
#include "kmirror/txn/producer_tracker.h"
#include "kmirror/txn/stop_batches.h"
#include "kmirror/version.h"
#include "kmirror/wire/acl.h"
#include "kmirror/wire/admin.h"
#include "kmirror/wire/admin_carrier.h"
#include "kmirror/wire/admin_reports.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/records.h"
#include "kmirror/wire/types.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): decltype would take them for a reference.
#define GIVES(expression, ...) static_assert(std::same_as<decltype(expression), __VA_ARGS__>)

template <typename T>
T&& A();

template <typename... T>
constexpr bool Named(const T&...) {
  return true;
}

namespace kmirror::release_1_0 {

static_assert(std::is_object_v<Offset>);
static_assert(std::is_object_v<LeaderEpoch>);
static_assert(std::is_object_v<ProducerId>);
static_assert(std::is_object_v<BrokerId>);
static_assert(Named(kNoOffset));
static_assert(Named(kNoEpoch));
static_assert(Named(kNoProducer));
static_assert(Named(kNoBroker));

GIVES((EpochEnd{.epoch = A<LeaderEpoch>(), .end = A<Offset>()}), EpochEnd);
GIVES(A<const EpochEnd&>().known(), bool);
static_assert(std::equality_comparable<EpochEnd>);

GIVES((OffsetRange{.begin = A<Offset>(), .end = A<Offset>()}), OffsetRange);
GIVES(A<const OffsetRange&>().empty(), bool);
static_assert(std::equality_comparable<OffsetRange>);

GIVES((TopicId{.bytes = A<std::array<uint8_t, 16>>()}), TopicId);
GIVES(TopicId::Parse(A<absl::string_view>()), std::optional<TopicId>);
GIVES(A<const TopicId&>().ToString(), std::string);
GIVES(TopicId::FromRandomBits(A<uint64_t>(), A<uint64_t>()), TopicId);
GIVES(A<const TopicId&>().known(), bool);
static_assert(std::equality_comparable<TopicId>);
static_assert(std::totally_ordered<TopicId>);

GIVES((TopicPartition{.topic = A<std::string>(), .partition = A<int32_t>()}), TopicPartition);
GIVES(A<const TopicPartition&>().ToString(), std::string);
static_assert(std::equality_comparable<TopicPartition>);
static_assert(std::totally_ordered<TopicPartition>);

static_assert(std::is_object_v<Properties>);
GIVES(IsLegalName(A<absl::string_view>()), bool);
GIVES(RetriableError(A<absl::string_view>()), absl::Status);
GIVES(FencedError(A<absl::string_view>()), absl::Status);
GIVES(ConflictError(A<absl::string_view>()), absl::Status);
GIVES(OutcomeUnknownError(A<absl::string_view>()), absl::Status);
GIVES(UnsupportedError(A<absl::string_view>()), absl::Status);
GIVES(CorruptError(A<absl::string_view>()), absl::Status);
GIVES(IsRetriable(A<const absl::Status&>()), bool);
GIVES(IsFenced(A<const absl::Status&>()), bool);
GIVES(IsConflict(A<const absl::Status&>()), bool);
GIVES(IsOutcomeUnknown(A<const absl::Status&>()), bool);
GIVES(IsUnsupported(A<const absl::Status&>()), bool);
GIVES(IsCorrupt(A<const absl::Status&>()), bool);

GIVES((Leadership{
          .partition = A<TopicPartition>(), .topic_id = A<TopicId>(), .epoch = A<LeaderEpoch>()}),
      Leadership);
static_assert(std::equality_comparable<Leadership>);

static_assert(std::same_as<Executor::Task, absl::AnyInvocable<void() &&>>);
struct LeastExecutor : Executor {
  void Post(Executor::Task) override;
  void PostAfter(absl::Duration, Executor::Task) override;
  absl::Time Now() override;
};
static_assert(!std::is_abstract_v<LeastExecutor>);

GIVES(MakeAsioExecutor(A<asio::io_context&>()), std::shared_ptr<Executor>);

GIVES(LoopThread(), LoopThread);
GIVES(A<LoopThread&>().loop(), asio::io_context&);
GIVES(A<LoopThread&>().executor(), std::shared_ptr<Executor>);
GIVES(A<LoopThread&>().Run(A<absl::FunctionRef<void()>>()), void);
GIVES(A<LoopThread&>().Stop(), void);

static_assert(Named(
    ErrorCode::kUnknownServerError, ErrorCode::kNone, ErrorCode::kOffsetOutOfRange,
    ErrorCode::kCorruptMessage, ErrorCode::kUnknownTopicOrPartition, ErrorCode::kLeaderNotAvailable,
    ErrorCode::kNotLeaderOrFollower, ErrorCode::kRequestTimedOut, ErrorCode::kBrokerNotAvailable,
    ErrorCode::kReplicaNotAvailable, ErrorCode::kMessageTooLarge,
    ErrorCode::kOffsetMetadataTooLarge, ErrorCode::kCoordinatorLoadInProgress,
    ErrorCode::kCoordinatorNotAvailable, ErrorCode::kNotCoordinator, ErrorCode::kInvalidTopic,
    ErrorCode::kInvalidRequiredAcks, ErrorCode::kIllegalGeneration,
    ErrorCode::kInconsistentGroupProtocol, ErrorCode::kInvalidGroupId, ErrorCode::kUnknownMemberId,
    ErrorCode::kInvalidSessionTimeout, ErrorCode::kRebalanceInProgress,
    ErrorCode::kTopicAuthorizationFailed, ErrorCode::kGroupAuthorizationFailed,
    ErrorCode::kClusterAuthorizationFailed, ErrorCode::kUnsupportedSaslMechanism,
    ErrorCode::kIllegalSaslState, ErrorCode::kUnsupportedVersion, ErrorCode::kTopicAlreadyExists,
    ErrorCode::kInvalidPartitions, ErrorCode::kInvalidReplicationFactor,
    ErrorCode::kInvalidReplicaAssignment, ErrorCode::kInvalidConfig, ErrorCode::kInvalidRequest,
    ErrorCode::kUnsupportedForMessageFormat, ErrorCode::kPolicyViolation,
    ErrorCode::kOutOfOrderSequenceNumber, ErrorCode::kDuplicateSequenceNumber,
    ErrorCode::kInvalidProducerEpoch, ErrorCode::kTransactionalIdAuthorizationFailed,
    ErrorCode::kSecurityDisabled, ErrorCode::kKafkaStorageError,
    ErrorCode::kSaslAuthenticationFailed, ErrorCode::kUnknownProducerId, ErrorCode::kNonEmptyGroup,
    ErrorCode::kGroupIdNotFound, ErrorCode::kFetchSessionIdNotFound,
    ErrorCode::kInvalidFetchSessionEpoch, ErrorCode::kFencedLeaderEpoch,
    ErrorCode::kUnknownLeaderEpoch, ErrorCode::kUnsupportedCompressionType,
    ErrorCode::kOffsetNotAvailable, ErrorCode::kMemberIdRequired, ErrorCode::kGroupMaxSizeReached,
    ErrorCode::kInvalidRecord, ErrorCode::kUnstableOffsetCommit, ErrorCode::kUnknownTopicId,
    ErrorCode::kInconsistentTopicId, ErrorCode::kFetchSessionTopicIdError,
    ErrorCode::kFencedStateEpoch, ErrorCode::kReadOnlyTopic, ErrorCode::kClusterMirrorAlreadyExists,
    ErrorCode::kUnknownClusterMirror, ErrorCode::kTopicAlreadyInClusterMirror,
    ErrorCode::kTopicNotInClusterMirror, ErrorCode::kClusterMirrorAuthorizationFailed,
    ErrorCode::kInvalidClusterMirrorState, ErrorCode::kMirrorConfigNotAvailable));
GIVES(ErrorName(A<ErrorCode>()), std::string);
GIVES(KafkaError(A<ErrorCode>()), absl::Status);
GIVES(KafkaError(A<ErrorCode>(), A<std::string>()), absl::Status);
GIVES(ErrorCodeOf(A<const absl::Status&>()), ErrorCode);

GIVES((Group{.id = A<std::string>(), .kind = A<Group::Kind>()}), Group);
static_assert(Named(Group::Kind::kConsumer, Group::Kind::kShare));
static_assert(std::equality_comparable<Group>);
static_assert(std::totally_ordered<Group>);

GIVES((GroupOffset{
          .offset = A<Offset>(), .leader_epoch = A<LeaderEpoch>(), .metadata = A<std::string>()}),
      GroupOffset);
static_assert(std::equality_comparable<GroupOffset>);

GIVES((Acl{.resource = A<Acl::Resource>(),
           .resource_name = A<std::string>(),
           .pattern = A<Acl::Pattern>(),
           .principal = A<std::string>(),
           .host = A<std::string>(),
           .operation = A<Acl::Operation>(),
           .permission = A<Acl::Permission>()}),
      Acl);
static_assert(Named(Acl::Resource::kUnknown, Acl::Resource::kAny, Acl::Resource::kTopic,
                    Acl::Resource::kGroup, Acl::Resource::kCluster, Acl::Resource::kTransactionalId,
                    Acl::Resource::kDelegationToken, Acl::Resource::kUser,
                    Acl::Resource::kClusterMirror));
static_assert(Named(Acl::Pattern::kUnknown, Acl::Pattern::kAny, Acl::Pattern::kMatch,
                    Acl::Pattern::kLiteral, Acl::Pattern::kPrefixed));
static_assert(Named(Acl::Operation::kUnknown, Acl::Operation::kAny, Acl::Operation::kAll,
                    Acl::Operation::kRead, Acl::Operation::kWrite, Acl::Operation::kCreate,
                    Acl::Operation::kDelete, Acl::Operation::kAlter, Acl::Operation::kDescribe,
                    Acl::Operation::kClusterAction, Acl::Operation::kDescribeConfigs,
                    Acl::Operation::kAlterConfigs, Acl::Operation::kIdempotentWrite,
                    Acl::Operation::kCreateTokens, Acl::Operation::kDescribeTokens,
                    Acl::Operation::kTwoPhaseCommit));
static_assert(Named(Acl::Permission::kUnknown, Acl::Permission::kAny, Acl::Permission::kDeny,
                    Acl::Permission::kAllow));
static_assert(std::equality_comparable<Acl>);
static_assert(std::totally_ordered<Acl>);

GIVES((SourceLeader{.broker = A<BrokerId>(), .epoch = A<LeaderEpoch>()}), SourceLeader);
static_assert(std::equality_comparable<SourceLeader>);

GIVES((SourceTopic{.name = A<std::string>(),
                   .id = A<TopicId>(),
                   .error = A<ErrorCode>(),
                   .internal = A<bool>(),
                   .leaders = A<std::vector<SourceLeader>>()}),
      SourceTopic);

GIVES((SourceCluster{.id = A<std::string>(), .topics = A<std::vector<SourceTopic>>()}),
      SourceCluster);

GIVES((DescribeClusterRequest{.topics = A<std::optional<std::vector<std::string>>>()}),
      DescribeClusterRequest);

GIVES((SourcePartition{.partition = A<TopicPartition>(),
                       .topic_id = A<TopicId>(),
                       .current_epoch = A<LeaderEpoch>()}),
      SourcePartition);

GIVES((PartitionFetch{.source = A<SourcePartition>(),
                      .offset = A<Offset>(),
                      .last_fetched_epoch = A<LeaderEpoch>(),
                      .max_bytes = A<int32_t>()}),
      PartitionFetch);

GIVES((FetchChannel{.broker = A<BrokerId>(), .number = A<int32_t>()}), FetchChannel);
static_assert(std::equality_comparable<FetchChannel>);
static_assert(std::totally_ordered<FetchChannel>);

GIVES((FetchRequest{.channel = A<FetchChannel>(),
                    .max_wait = A<absl::Duration>(),
                    .min_bytes = A<int32_t>(),
                    .max_bytes = A<int32_t>(),
                    .session_id = A<int32_t>(),
                    .session_epoch = A<int32_t>(),
                    .partitions = A<std::vector<PartitionFetch>>(),
                    .forgotten = A<std::vector<SourcePartition>>(),
                    .make_room = A<FetchRequest::MakeRoom>()}),
      FetchRequest);
static_assert(
    std::same_as<FetchRequest::MakeRoom, std::function<void(size_t, std::function<void()>)>>);

GIVES((FetchedPartition{.partition = A<TopicPartition>(),
                        .error = A<ErrorCode>(),
                        .high_watermark = A<Offset>(),
                        .log_start = A<Offset>(),
                        .diverging_epoch = A<std::optional<EpochEnd>>(),
                        .leader_hint = A<SourceLeader>(),
                        .batches = A<absl::Cord>()}),
      FetchedPartition);

GIVES((FetchResponse{.error = A<ErrorCode>(),
                     .session_id = A<int32_t>(),
                     .throttle = A<absl::Duration>(),
                     .checks_divergence = A<bool>(),
                     .checks_topic_id = A<bool>(),
                     .buffer_bytes = A<size_t>(),
                     .partitions = A<std::vector<FetchedPartition>>()}),
      FetchResponse);

GIVES((EpochQuery{.source = A<SourcePartition>(), .epoch = A<LeaderEpoch>()}), EpochQuery);

GIVES((MirrorLookupRequest{.cluster_id = A<std::string>(),
                           .partitions = A<std::vector<TopicPartition>>()}),
      MirrorLookupRequest);

GIVES((MirrorLookup{.last_mirrored = A<EpochEnd>(),
                    .unsettled = A<bool>(),
                    .upstream = A<std::vector<std::string>>()}),
      MirrorLookup);
static_assert(std::equality_comparable<MirrorLookup>);

GIVES((GroupList{.groups = A<std::vector<Group>>(), .unanswered = A<std::vector<std::string>>()}),
      GroupList);

GIVES((PartitionGroupOffset{.partition = A<TopicPartition>(), .position = A<GroupOffset>()}),
      PartitionGroupOffset);

struct LeastSourceClient : SourceClient {
  void DescribeCluster(DescribeClusterRequest, Callback<SourceCluster>) override;
  void Fetch(FetchRequest, Callback<FetchResponse>) override;
  void CloseChannel(FetchChannel) override;
  void EndOffsetsForEpochs(BrokerId, std::vector<EpochQuery>, BatchCallback<EpochEnd>) override;
  void LogStartOffsets(BrokerId, std::vector<SourcePartition>, BatchCallback<Offset>) override;
  void LookUpMirrors(MirrorLookupRequest, BatchCallback<MirrorLookup>) override;
  void DescribeTopicConfigs(std::vector<std::string>, BatchCallback<Properties>) override;
  void ListGroups(Callback<GroupList>) override;
  void FetchGroupOffsets(std::vector<Group>,
                         BatchCallback<std::vector<PartitionGroupOffset>>) override;
  void DescribeAcls(Callback<std::vector<Acl>>) override;
};
static_assert(!std::is_abstract_v<LeastSourceClient>);

struct LeastSourceClientFactory : SourceClientFactory {
  absl::StatusOr<std::unique_ptr<SourceClient>> Create(const std::string&,
                                                       const Properties&) override;
};
static_assert(!std::is_abstract_v<LeastSourceClientFactory>);

GIVES((PartitionWrite{.key = A<state::PartitionKey>(), .record = A<state::PartitionRecord>()}),
      PartitionWrite);

GIVES((EpochBump{.leadership = A<Leadership>(), .at_least = A<LeaderEpoch>()}), EpochBump);

GIVES((LocalTopic{.name = A<std::string>(), .id = A<TopicId>(), .partition_count = A<int32_t>()}),
      LocalTopic);
static_assert(std::equality_comparable<LocalTopic>);

struct LeastMetadataLog : MetadataLog {
  void ChangeCatalog(state::CatalogChange, Callback<void>) override;
  void LoadRecords(std::vector<state::PartitionKey>,
                   BatchCallback<state::PartitionRecord>) override;
  void StoreRecords(std::vector<PartitionWrite>, BatchCallback<void>) override;
  void RaiseLeaderEpochs(std::vector<EpochBump>, BatchCallback<void>) override;
  void DescribeTopics(std::vector<std::string>, BatchCallback<std::optional<LocalTopic>>) override;
  void EnsureTopics(std::vector<LocalTopic>, BatchCallback<void>) override;
};
static_assert(!std::is_abstract_v<LeastMetadataLog>);

GIVES((ShardLeadership{.shard = A<int32_t>(), .epoch = A<LeaderEpoch>()}), ShardLeadership);

GIVES((StateEntry{.key = A<std::string>(), .value = A<std::optional<std::string>>()}), StateEntry);

struct LeastStateLog : StateLog {
  void Replay(ShardLeadership, Callback<std::vector<StateEntry>>) override;
  void Append(ShardLeadership, std::vector<StateEntry>, Callback<void>) override;
};
static_assert(!std::is_abstract_v<LeastStateLog>);

GIVES(Coordinator(A<std::shared_ptr<Executor>>(), A<StateLog*>()), Coordinator);
GIVES(Coordinator(A<std::shared_ptr<Executor>>(), A<StateLog*>(), A<int32_t>()), Coordinator);
GIVES(A<Coordinator&>().OnShardLeadership(A<ShardLeadership>()), void);
GIVES(A<Coordinator&>().OnShardLeadershipLost(A<int32_t>()), void);
GIVES(A<Coordinator&>().OnCatalogChange(A<state::CatalogChange>()), void);
GIVES(A<Coordinator&>().LoadRecords(A<std::vector<state::PartitionKey>>(),
                                    A<BatchCallback<state::PartitionRecord>>()),
      void);
GIVES(A<Coordinator&>().StoreRecords(A<std::vector<PartitionWrite>>(), A<BatchCallback<void>>()),
      void);

GIVES((LogDescription{.start = A<Offset>(),
                      .end = A<Offset>(),
                      .committed_end = A<Offset>(),
                      .epochs = A<epoch::EpochHistory>(),
                      .never_held_batch = A<bool>(),
                      .tiered_storage = A<bool>()}),
      LogDescription);

GIVES((ReadRequest{.leadership = A<Leadership>(), .offset = A<Offset>(), .max_bytes = A<size_t>()}),
      ReadRequest);

GIVES((AppendRequest{
          .leadership = A<Leadership>(), .expected_end = A<Offset>(), .batches = A<absl::Cord>()}),
      AppendRequest);

GIVES((AppendResult{.end = A<Offset>(), .committed_end = A<Offset>()}), AppendResult);

GIVES((CutRequest{.leadership = A<Leadership>(),
                  .expected_end = A<Offset>(),
                  .offset = A<Offset>(),
                  .preserve_from = A<std::optional<Offset>>()}),
      CutRequest);

GIVES((RestartRequest{
          .leadership = A<Leadership>(), .expected_end = A<Offset>(), .offset = A<Offset>()}),
      RestartRequest);

GIVES((TrimRequest{.leadership = A<Leadership>(), .offset = A<Offset>()}), TrimRequest);

static_assert(Named(ReplicaSet::kInSync, ReplicaSet::kAllAssigned));

GIVES((AwaitReplicasRequest{.leadership = A<Leadership>(),
                            .replicas = A<ReplicaSet>(),
                            .timeout = A<absl::Duration>()}),
      AwaitReplicasRequest);

GIVES((SetWritableRequest{.leadership = A<Leadership>(), .writable = A<bool>()}),
      SetWritableRequest);

GIVES((PreservedTail{.partition = A<TopicPartition>(),
                     .id = A<int64_t>(),
                     .topic_id = A<TopicId>(),
                     .offsets = A<OffsetRange>(),
                     .cut = A<Offset>(),
                     .bytes = A<uint64_t>(),
                     .time = A<absl::Time>(),
                     .location = A<std::string>()}),
      PreservedTail);
static_assert(std::equality_comparable<PreservedTail>);

GIVES((ReadTailRequest{.partition = A<TopicPartition>(),
                       .id = A<int64_t>(),
                       .position = A<uint64_t>(),
                       .max_bytes = A<size_t>()}),
      ReadTailRequest);

struct LeastLogStore : LogStore {
  void Describe(Leadership, Callback<LogDescription>) override;
  void Read(ReadRequest, Callback<absl::Cord>) override;
  void Append(AppendRequest, Callback<AppendResult>) override;
  void Cut(CutRequest, Callback<void>) override;
  void Restart(RestartRequest, Callback<void>) override;
  void Trim(TrimRequest, Callback<Offset>) override;
  void AwaitReplicas(AwaitReplicasRequest, Callback<std::vector<BrokerId>>) override;
  void ListOpenTransactions(Leadership, Callback<std::vector<txn::OpenTransaction>>) override;
  void SetWritable(SetWritableRequest, Callback<void>) override;
};
static_assert(!std::is_abstract_v<LeastLogStore>);
struct WholeLogStore : LeastLogStore {
  void ResetProducers(Leadership, Callback<void>) override;
  void ListPreservedTails(Callback<std::vector<PreservedTail>>) override;
  void ReadPreservedTail(ReadTailRequest, Callback<absl::Cord>) override;
  void PurgePreservedTail(TopicPartition, int64_t, Callback<void>) override;
};

GIVES((Capabilities{.keeps_offsets = A<bool>(),
                    .keeps_epochs = A<bool>(),
                    .adopts_topic_ids = A<bool>(),
                    .pid_reset = A<bool>(),
                    .cuts_tails = A<bool>(),
                    .preserves_tails = A<bool>(),
                    .transactional_batches = A<bool>(),
                    .legacy_batches = A<bool>(),
                    .epochless_batches = A<bool>(),
                    .offset_gaps = A<bool>(),
                    .append_bytes_max = A<size_t>()}),
      Capabilities);

GIVES(WeakerPromises(A<const Capabilities&>()), std::vector<std::string>);
static_assert(Named(Severity::kInfo, Severity::kWarning, Severity::kError));
static_assert(Named(Event::kBytesFetched, Event::kBytesAppended, Event::kThrottledMs,
                    Event::kFetchFailed, Event::kFetchSessionReset, Event::kStaleReplyDropped,
                    Event::kCorruptBatchDropped, Event::kReactiveBump, Event::kProactiveBump,
                    Event::kDivergenceByEpoch, Event::kDivergenceByContent, Event::kBoundaryUnknown,
                    Event::kAlignmentSearch, Event::kLoopRefused, Event::kOffsetsCut,
                    Event::kOffsetsLost, Event::kReplicaAwaited, Event::kMarkedSuspect,
                    Event::kTransactionsAborted, Event::kResetRepeated, Event::kGroupOffsetsSynced,
                    Event::kGroupOffsetsClamped, Event::kTopicSyncFailed, Event::kConfigSyncFailed,
                    Event::kGroupSyncFailed, Event::kAclSyncFailed, Event::kShareGroupSyncFailed,
                    Event::kFetchAnswered, Event::kTailCut, Event::kFetcherAdded,
                    Event::kFetcherRetired));
static_assert(Named(kEventCount));
GIVES(Name(A<Event>()), absl::string_view);

struct LeastObserver : Observer {};
static_assert(!std::is_abstract_v<LeastObserver>);
struct WholeObserver : LeastObserver {
  void Log(Severity, absl::string_view) override;
  void OnTransition(const std::string&, const TopicPartition&, state::PartitionState,
                    state::PartitionState) override;
  void Count(const std::string&, Event, int64_t) override;
};

GIVES((PartitionStatus{.partition = A<TopicPartition>(),
                       .leader_epoch = A<LeaderEpoch>(),
                       .state = A<state::PartitionState>(),
                       .writable = A<bool>(),
                       .source_end = A<Offset>(),
                       .last_fetch = A<std::optional<absl::Time>>(),
                       .committed_end = A<Offset>(),
                       .lag = A<std::optional<int64_t>>(),
                       .time_lag = A<std::optional<absl::Duration>>(),
                       .copied_bytes = A<int64_t>(),
                       .suspect = A<bool>(),
                       .needs_recovery = A<bool>(),
                       .waiting_for = A<std::string>()}),
      PartitionStatus);

GIVES((SyncStatus{.step = A<std::string>(),
                  .last_success = A<std::optional<absl::Time>>(),
                  .error = A<std::string>()}),
      SyncStatus);

GIVES((MirrorStatus{.name = A<std::string>(),
                    .partitions = A<std::vector<PartitionStatus>>(),
                    .sync_steps = A<std::vector<SyncStatus>>()}),
      MirrorStatus);

GIVES((GroupCommit{.leadership = A<Leadership>(),
                   .offsets = A<std::vector<std::pair<Group, GroupOffset>>>()}),
      GroupCommit);

GIVES((GroupClamp{.leadership = A<Leadership>(), .limit = A<EpochEnd>()}), GroupClamp);

GIVES((TopicConfigChange{.topic = A<std::string>(),
                         .set = A<Properties>(),
                         .removed = A<std::vector<std::string>>()}),
      TopicConfigChange);

GIVES((AclChange{.created = A<std::vector<Acl>>(), .deleted = A<std::vector<Acl>>()}), AclChange);

struct LeastSyncTarget : SyncTarget {};
static_assert(!std::is_abstract_v<LeastSyncTarget>);
struct WholeSyncTarget : LeastSyncTarget {
  void CommitGroupOffsets(std::vector<GroupCommit>, BatchCallback<std::vector<Group>>) override;
  void ClampGroupOffsets(std::vector<GroupClamp>, BatchCallback<std::vector<Group>>) override;
  void DescribeTopicConfigs(std::vector<std::string>, BatchCallback<Properties>) override;
  void AlterTopicConfigs(std::vector<TopicConfigChange>, BatchCallback<void>) override;
  void DescribeAcls(Callback<std::vector<Acl>>) override;
  void AlterAcls(AclChange, Callback<void>) override;
};

static_assert(std::is_object_v<FindHazards>);

GIVES((Host{.cluster_id = A<std::string>(),
            .executor = A<std::shared_ptr<Executor>>(),
            .log_store = A<LogStore*>(),
            .metadata_log = A<MetadataLog*>(),
            .sources = A<SourceClientFactory*>(),
            .sync_target = A<SyncTarget*>(),
            .observer = A<Observer*>(),
            .capabilities = A<Capabilities>(),
            .random_seed = A<uint64_t>(),
            .broker = A<BrokerId>(),
            .find_hazards = A<FindHazards>(),
            .syncs_every_mirror = A<bool>()}),
      Host);

GIVES((EngineOptions{.metadata_refresh_interval = A<absl::Duration>(),
                     .fetchers_per_broker = A<int32_t>(),
                     .fetchers_per_broker_max = A<int32_t>(),
                     .retry = A<state::RetryPolicy>(),
                     .memory_budget_bytes = A<size_t>(),
                     .partition_in_flight_bytes_max = A<size_t>()}),
      EngineOptions);

GIVES(Engine(A<Host>()), Engine);
GIVES(Engine(A<Host>(), A<EngineOptions>()), Engine);
GIVES(A<Engine&>().OnCatalogChange(A<state::CatalogChange>()), void);
GIVES(A<Engine&>().OnLeadership(A<Leadership>()), void);
GIVES(A<Engine&>().OnLeadershipLost(A<TopicPartition>()), void);
GIVES(A<Engine&>().OnCommitted(A<TopicPartition>(), A<Offset>()), void);
GIVES(A<Engine&>().OnSyncRole(A<std::string>(), A<bool>()), void);
GIVES(A<Engine&>().OnRateShare(A<std::string>(), A<double>()), void);
GIVES(A<const Engine&>().Status(), std::vector<MirrorStatus>);

static_assert(std::is_object_v<Authorizer>);
GIVES(AllowAll(A<Acl::Operation>(), A<Acl::Resource>(), A<absl::string_view>()), bool);
static_assert(std::is_object_v<CallOtherEngines>);

GIVES(AdminService(A<Engine&>()), AdminService);
GIVES(AdminService(A<Engine&>(), A<CallOtherEngines>()), AdminService);
GIVES(A<AdminService&>().Handle(A<wire::AdminCarrier>(), A<Authorizer>(),
                                A<absl::AnyInvocable<void(wire::AdminCarrier) &&>>()),
      void);

GIVES((Metric{.name = A<std::string>(),
              .labels = A<std::map<std::string, std::string>>(),
              .jmx_name = A<std::string>(),
              .help = A<std::string>(),
              .kind = A<Metric::Kind>(),
              .value = A<double>()}),
      Metric);
static_assert(Named(Metric::Kind::kCounter, Metric::Kind::kGauge));

static_assert(std::derived_from<Metrics, Observer>);
GIVES(Metrics(), Metrics);
GIVES(Metrics(A<Observer*>()), Metrics);
GIVES(A<Metrics&>().Collect(A<const std::vector<MirrorStatus>&>(), A<absl::Time>()),
      std::vector<Metric>);
GIVES(A<Metrics&>().Log(A<Severity>(), A<absl::string_view>()), void);
GIVES(A<Metrics&>().OnTransition(A<const std::string&>(), A<const TopicPartition&>(),
                                 A<state::PartitionState>(), A<state::PartitionState>()),
      void);
GIVES(A<Metrics&>().Count(A<const std::string&>(), A<Event>(), A<int64_t>()), void);

GIVES(ToPrometheusText(A<const std::vector<Metric>&>()), std::string);
GIVES(PackLookup(A<const MirrorLookupRequest&>()), absl::StatusOr<wire::AdminCarrier>);
GIVES(UnpackLookups(A<const std::optional<wire::AdminCarrier>&>(), A<size_t>()),
      absl::StatusOr<std::vector<Result<MirrorLookup>>>);
GIVES(ParseEngineOptions(A<const Properties&>()), absl::StatusOr<EngineOptions>);
GIVES(IsSecretSetting(A<absl::string_view>()), bool);
GIVES(SettingLabel(A<absl::string_view>()), std::string);
GIVES(SplitPatternList(A<absl::string_view>()), std::vector<std::string>);

}  // namespace kmirror::release_1_0

namespace kmirror::client::release_1_0 {

GIVES((TokenRequest{.mirror = A<std::string>(),
                    .properties = A<Properties>(),
                    .login_options = A<std::map<std::string, std::string>>()}),
      TokenRequest);

static_assert(std::is_object_v<TokenCallback>);

GIVES((ClientOptions{.token_provider = A<std::function<void(const TokenRequest&, TokenCallback)>>(),
                     .may_read_file = A<std::function<bool(const std::string&)>>()}),
      ClientOptions);

GIVES(AdminClient::Create(A<const Properties&>()), absl::StatusOr<std::unique_ptr<AdminClient>>);
GIVES(AdminClient::Create(A<const Properties&>(), A<ClientOptions>()),
      absl::StatusOr<std::unique_ptr<AdminClient>>);
GIVES(A<AdminClient&>().Exchange(A<wire::AdminCarrier>(), A<absl::Duration>()),
      absl::StatusOr<wire::AdminCarrier>);

GIVES((Clock{.now = A<std::function<absl::Time()>>(),
             .sleep = A<std::function<void(absl::Duration)>>()}),
      Clock);

GIVES((Deadline{.time = A<absl::Time>(), .clock = A<Clock>()}), Deadline);

GIVES(IsTransient(A<const absl::Status&>()), bool);
GIVES(Describe(A<AdminClient&>(), A<const wire::DescribeClusterMirrorsRequest&>()),
      absl::StatusOr<wire::DescribeClusterMirrorsResponse>);

GIVES((Awaited{.mirror = A<wire::DescribedMirror>(),
               .warnings = A<std::vector<std::string>>(),
               .pending = A<std::vector<std::string>>()}),
      Awaited);

static_assert(std::is_object_v<WaitProgress>);
GIVES(AwaitWritable(A<AdminClient&>(), A<const std::string&>(),
                    A<const std::vector<wire::MirrorTopicResult>&>(), A<const Deadline&>()),
      absl::StatusOr<Awaited>);
GIVES(AwaitWritable(A<AdminClient&>(), A<const std::string&>(),
                    A<const std::vector<wire::MirrorTopicResult>&>(), A<const Deadline&>(),
                    A<const WaitProgress&>()),
      absl::StatusOr<Awaited>);
GIVES(AwaitAligned(A<AdminClient&>(), A<const std::string&>(),
                   A<const std::vector<wire::MirrorTopicResult>&>(), A<const Deadline&>()),
      absl::StatusOr<Awaited>);
GIVES(AwaitAligned(A<AdminClient&>(), A<const std::string&>(),
                   A<const std::vector<wire::MirrorTopicResult>&>(), A<const Deadline&>(),
                   A<const WaitProgress&>()),
      absl::StatusOr<Awaited>);
GIVES(NeedsRecovery(A<const wire::DescribedPartition&>()), bool);
static_assert(std::is_object_v<DrainProgress>);
GIVES(Drain(A<AdminClient&>(), A<wire::DrainMirrorTopicsRequest>(), A<const Deadline&>()),
      absl::StatusOr<wire::DrainMirrorTopicsResponse>);
GIVES(Drain(A<AdminClient&>(), A<wire::DrainMirrorTopicsRequest>(), A<const Deadline&>(),
            A<const DrainProgress&>()),
      absl::StatusOr<wire::DrainMirrorTopicsResponse>);
GIVES(MakeTcpSourceFactory(A<asio::io_context&>()), std::unique_ptr<SourceClientFactory>);
GIVES(MakeTcpSourceFactory(A<asio::io_context&>(), A<ClientOptions>()),
      std::unique_ptr<SourceClientFactory>);

}  // namespace kmirror::client::release_1_0

namespace kmirror::wire::release_1_0 {

static_assert(Named(kAdminCarrierTag));

GIVES((AdminCarrier{
          .request_number = A<int16_t>(), .version = A<int16_t>(), .body = A<absl::Cord>()}),
      AdminCarrier);

GIVES(EncodeCarrier(A<AdminCarrier>()), std::string);
GIVES(DecodeCarrier(A<absl::string_view>()), absl::StatusOr<AdminCarrier>);

GIVES((AdminError{.code = A<ErrorCode>(), .message = A<std::optional<std::string>>()}), AdminError);
static_assert(Named(AdminError::kMessageBytesMax));
GIVES(AdminError::From(A<const absl::Status&>()), AdminError);
GIVES(A<const AdminError&>().status(), absl::Status);

GIVES((MirrorSetting{.name = A<std::string>(), .value = A<std::optional<std::string>>()}),
      MirrorSetting);

GIVES((MirrorTopicResult{.topic_name = A<std::string>(), .error = A<AdminError>()}),
      MirrorTopicResult);

GIVES((DrainObstacle{.topic_name = A<std::string>(),
                     .partition_index = A<int32_t>(),
                     .lag = A<int64_t>(),
                     .reason = A<std::string>()}),
      DrainObstacle);

GIVES((DescribedStop{.end_offset = A<Offset>(),
                     .lag = A<int64_t>(),
                     .lag_age_ms = A<int64_t>(),
                     .aborted = A<std::vector<DescribedStop::Transaction>>(),
                     .aborted_count = A<int32_t>(),
                     .clamped = A<std::vector<DescribedStop::Group>>(),
                     .clamped_count = A<int32_t>()}),
      DescribedStop);
GIVES((DescribedStop::Transaction{.producer_id = A<ProducerId>(),
                                  .producer_epoch = A<int16_t>(),
                                  .first_offset = A<Offset>(),
                                  .committed_on = A<std::string>()}),
      DescribedStop::Transaction);
GIVES((DescribedStop::Group{.group_id = A<std::string>(),
                            .source_offset = A<Offset>(),
                            .stored_offset = A<Offset>()}),
      DescribedStop::Group);

GIVES((DescribedPartition{.partition_index = A<int32_t>(),
                          .state = A<std::string>(),
                          .error_message = A<std::optional<std::string>>(),
                          .retry_attempt = A<int16_t>(),
                          .source_offset = A<Offset>(),
                          .destination_offset = A<Offset>(),
                          .last_mirror_epoch = A<LeaderEpoch>(),
                          .last_mirror_offset = A<Offset>(),
                          .lag = A<int64_t>(),
                          .last_fetch_age_ms = A<int64_t>(),
                          .writable = A<bool>(),
                          .waiting_for = A<std::string>(),
                          .lost = A<std::vector<OffsetRange>>(),
                          .cut = A<std::optional<OffsetRange>>(),
                          .suspect = A<bool>(),
                          .lag_ms = A<int64_t>(),
                          .copied_bytes = A<int64_t>(),
                          .aligned = A<bool>(),
                          .stop = A<std::optional<DescribedStop>>()}),
      DescribedPartition);

GIVES((DescribedTopic{.topic_name = A<std::string>(),
                      .partitions = A<std::vector<DescribedPartition>>(),
                      .desired_state = A<std::string>(),
                      .drained = A<bool>()}),
      DescribedTopic);

GIVES((DescribedSyncStep{.step = A<std::string>(),
                         .last_success_age_ms = A<int64_t>(),
                         .error = A<std::string>()}),
      DescribedSyncStep);

GIVES((DescribedMirror{.error = A<AdminError>(),
                       .mirror_name = A<std::string>(),
                       .source_bootstrap = A<std::optional<std::string>>(),
                       .source_cluster_id = A<std::optional<std::string>>(),
                       .authorized_operations = A<std::optional<int32_t>>(),
                       .topics = A<std::vector<DescribedTopic>>(),
                       .sync_steps = A<std::vector<DescribedSyncStep>>(),
                       .weaker_promises = A<std::vector<std::string>>(),
                       .config = A<std::vector<MirrorSetting>>(),
                       .discovery_patterns = A<std::vector<std::string>>(),
                       .retry_attempts_max = A<int16_t>()}),
      DescribedMirror);

GIVES((PlannedPartition{.partition_index = A<int32_t>(),
                        .error = A<AdminError>(),
                        .trimmed = A<OffsetRange>(),
                        .kept = A<OffsetRange>(),
                        .cut = A<OffsetRange>(),
                        .preserved = A<bool>(),
                        .copied = A<OffsetRange>(),
                        .lost = A<OffsetRange>()}),
      PlannedPartition);

GIVES((PlannedTopic{.topic_name = A<std::string>(),
                    .error = A<AdminError>(),
                    .running = A<bool>(),
                    .created = A<bool>(),
                    .partition_count = A<int32_t>(),
                    .partitions = A<std::vector<PlannedPartition>>()}),
      PlannedTopic);

GIVES((TailName{.topic_name = A<std::string>(),
                .partition_index = A<int32_t>(),
                .id = A<int64_t>(),
                .broker = A<BrokerId>()}),
      TailName);
static_assert(std::equality_comparable<TailName>);
static_assert(std::totally_ordered<TailName>);

GIVES((DescribedTail{.name = A<TailName>(),
                     .topic_id = A<TopicId>(),
                     .offsets = A<OffsetRange>(),
                     .cut = A<Offset>(),
                     .bytes = A<int64_t>(),
                     .time_ms = A<int64_t>(),
                     .location = A<std::string>()}),
      DescribedTail);

static_assert(Named(kDefaultAdminTimeoutMs));
static_assert(Named(kAdminStringBytesMax));

GIVES((MirrorResponse{.warnings = A<std::vector<std::string>>()}), MirrorResponse);

static_assert(std::derived_from<CreateClusterMirrorResponse, MirrorResponse>);

static_assert(std::derived_from<AlterClusterMirrorResponse, MirrorResponse>);

static_assert(std::derived_from<DeleteClusterMirrorResponse, MirrorResponse>);

GIVES((CreateClusterMirrorRequest{.mirror_name = A<std::string>(),
                                  .config = A<std::vector<MirrorSetting>>(),
                                  .timeout_ms = A<int32_t>()}),
      CreateClusterMirrorRequest);
static_assert(std::same_as<CreateClusterMirrorRequest::Response, CreateClusterMirrorResponse>);

GIVES((AlterClusterMirrorRequest{.mirror_name = A<std::string>(),
                                 .config = A<std::vector<MirrorSetting>>(),
                                 .replace = A<bool>(),
                                 .timeout_ms = A<int32_t>()}),
      AlterClusterMirrorRequest);
static_assert(std::same_as<AlterClusterMirrorRequest::Response, AlterClusterMirrorResponse>);

GIVES((DeleteClusterMirrorRequest{.mirror_name = A<std::string>(), .timeout_ms = A<int32_t>()}),
      DeleteClusterMirrorRequest);
static_assert(std::same_as<DeleteClusterMirrorRequest::Response, DeleteClusterMirrorResponse>);

GIVES((MirrorTopicsResponse{.topics = A<std::vector<MirrorTopicResult>>()}), MirrorTopicsResponse);

static_assert(std::derived_from<StartMirrorTopicsResponse, MirrorTopicsResponse>);

static_assert(std::derived_from<StopMirrorTopicsResponse, MirrorTopicsResponse>);

static_assert(std::derived_from<PauseMirrorTopicsResponse, MirrorTopicsResponse>);

static_assert(std::derived_from<ResumeMirrorTopicsResponse, MirrorTopicsResponse>);

static_assert(std::derived_from<RecoverMirrorTopicsResponse, MirrorTopicsResponse>);

GIVES((StartMirrorTopicsRequest{.mirror_name = A<std::string>(),
                                .topics = A<std::optional<std::vector<std::string>>>(),
                                .topic_patterns = A<std::optional<std::vector<std::string>>>(),
                                .timeout_ms = A<int32_t>()}),
      StartMirrorTopicsRequest);
static_assert(std::same_as<StartMirrorTopicsRequest::Response, StartMirrorTopicsResponse>);

GIVES((StopMirrorTopicsRequest{.mirror_name = A<std::string>(),
                               .topics = A<std::optional<std::vector<std::string>>>(),
                               .topic_patterns = A<std::optional<std::vector<std::string>>>(),
                               .timeout_ms = A<int32_t>()}),
      StopMirrorTopicsRequest);
static_assert(std::same_as<StopMirrorTopicsRequest::Response, StopMirrorTopicsResponse>);

GIVES((PauseMirrorTopicsRequest{.mirror_name = A<std::string>(),
                                .topics = A<std::optional<std::vector<std::string>>>(),
                                .topic_patterns = A<std::optional<std::vector<std::string>>>(),
                                .timeout_ms = A<int32_t>()}),
      PauseMirrorTopicsRequest);
static_assert(std::same_as<PauseMirrorTopicsRequest::Response, PauseMirrorTopicsResponse>);

GIVES((ResumeMirrorTopicsRequest{.mirror_name = A<std::string>(),
                                 .topics = A<std::optional<std::vector<std::string>>>(),
                                 .topic_patterns = A<std::optional<std::vector<std::string>>>(),
                                 .timeout_ms = A<int32_t>()}),
      ResumeMirrorTopicsRequest);
static_assert(std::same_as<ResumeMirrorTopicsRequest::Response, ResumeMirrorTopicsResponse>);

GIVES((RecoverMirrorTopicsRequest{.mirror_name = A<std::string>(),
                                  .topics = A<std::optional<std::vector<std::string>>>(),
                                  .topic_patterns = A<std::optional<std::vector<std::string>>>(),
                                  .timeout_ms = A<int32_t>()}),
      RecoverMirrorTopicsRequest);
static_assert(std::same_as<RecoverMirrorTopicsRequest::Response, RecoverMirrorTopicsResponse>);

GIVES((DrainMirrorTopicsResponse{.topics = A<std::vector<MirrorTopicResult>>(),
                                 .stopped = A<bool>(),
                                 .moving = A<std::vector<DrainObstacle>>(),
                                 .warnings = A<std::vector<std::string>>()}),
      DrainMirrorTopicsResponse);

GIVES((DrainMirrorTopicsRequest{.mirror_name = A<std::string>(),
                                .topics = A<std::optional<std::vector<std::string>>>(),
                                .topic_patterns = A<std::optional<std::vector<std::string>>>(),
                                .quiet_ms = A<int32_t>(),
                                .wait_ms = A<int32_t>(),
                                .timeout_ms = A<int32_t>()}),
      DrainMirrorTopicsRequest);
static_assert(std::same_as<DrainMirrorTopicsRequest::Response, DrainMirrorTopicsResponse>);

GIVES((ListClusterMirrorsResponse{.mirrors = A<std::vector<ListClusterMirrorsResponse::Mirror>>()}),
      ListClusterMirrorsResponse);
GIVES((ListClusterMirrorsResponse::Mirror{.mirror_name = A<std::string>(),
                                          .source_bootstrap = A<std::string>(),
                                          .source_cluster_id = A<std::string>(),
                                          .topic_names = A<std::vector<std::string>>()}),
      ListClusterMirrorsResponse::Mirror);

GIVES((ListClusterMirrorsRequest{
          .source_cluster_id_filter = A<std::optional<std::vector<std::string>>>(),
          .mirror_name_filter = A<std::optional<std::vector<std::string>>>(),
          .desired_state_filter = A<std::optional<std::vector<std::string>>>()}),
      ListClusterMirrorsRequest);
static_assert(std::same_as<ListClusterMirrorsRequest::Response, ListClusterMirrorsResponse>);

GIVES((DescribeClusterMirrorsResponse{.mirrors = A<std::vector<DescribedMirror>>(),
                                      .warnings = A<std::vector<std::string>>()}),
      DescribeClusterMirrorsResponse);

GIVES((DescribeClusterMirrorsRequest{
          .mirror_names = A<std::optional<std::vector<std::string>>>(),
          .topics = A<std::optional<std::vector<DescribeClusterMirrorsRequest::Topic>>>(),
          .include_mirror_state = A<bool>(),
          .include_mirror_offset = A<bool>(),
          .include_authorized_operations = A<bool>(),
          .cluster_id = A<std::optional<std::string>>()}),
      DescribeClusterMirrorsRequest);
static_assert(
    std::same_as<DescribeClusterMirrorsRequest::Response, DescribeClusterMirrorsResponse>);
GIVES((DescribeClusterMirrorsRequest::Topic{
          .topic_name = A<std::string>(), .partitions = A<std::optional<std::vector<int32_t>>>()}),
      DescribeClusterMirrorsRequest::Topic);

static_assert(Named(Compression::kNone, Compression::kGzip, Compression::kSnappy, Compression::kLz4,
                    Compression::kZstd));
static_assert(Named(ControlType::kAbort, ControlType::kCommit, ControlType::kMirrorPidReset));
static_assert(Named(kBatchHeaderBytes));
static_assert(Named(kBatchBytesMax));
static_assert(Named(kBatchPrefixBytes));

GIVES((BatchHeader{.base_offset = A<Offset>(),
                   .last_offset = A<Offset>(),
                   .leader_epoch = A<LeaderEpoch>(),
                   .size = A<uint32_t>(),
                   .crc = A<uint32_t>(),
                   .magic = A<int8_t>(),
                   .attributes = A<uint16_t>(),
                   .base_timestamp = A<int64_t>(),
                   .max_timestamp = A<int64_t>(),
                   .producer_id = A<ProducerId>(),
                   .producer_epoch = A<int16_t>(),
                   .base_sequence = A<int32_t>(),
                   .record_count = A<int32_t>(),
                   .control_type = A<std::optional<ControlType>>(),
                   .coordinator_epoch = A<int32_t>()}),
      BatchHeader);
GIVES(A<const BatchHeader&>().next_offset(), Offset);
GIVES(A<const BatchHeader&>().legacy(), bool);
GIVES(A<const BatchHeader&>().compression(), Compression);
GIVES(A<const BatchHeader&>().hides_base(), bool);
GIVES(A<const BatchHeader&>().log_append_time(), bool);
GIVES(A<const BatchHeader&>().transactional(), bool);
GIVES(A<const BatchHeader&>().control(), bool);
GIVES(A<const BatchHeader&>().has_delete_horizon(), bool);
GIVES(A<const BatchHeader&>().ends_transaction(), bool);
GIVES(A<const BatchHeader&>().resets_producers(), bool);
static_assert(std::equality_comparable<BatchHeader>);

static_assert(Named(CrcCheck::kSkip, CrcCheck::kVerify));

GIVES(BatchScanner(A<const absl::Cord&>(), A<CrcCheck>()), BatchScanner);
GIVES(A<BatchScanner&>().Next(), const BatchHeader*);
GIVES(A<const BatchScanner&>().scanned_bytes(), size_t);
GIVES(A<const BatchScanner&>().status(), const absl::Status&);

GIVES(ScanHeaders(A<const absl::Cord&>(), A<CrcCheck>()), std::vector<BatchHeader>);
GIVES(ParseBatchHeader(A<absl::string_view>()), absl::StatusOr<BatchHeader>);
static_assert(Named(kRecordHeadersMax));
static_assert(Named(kDecodedItemsMax));

GIVES((RecordHeader{.key = A<std::string>(), .value = A<std::optional<std::string>>()}),
      RecordHeader);
static_assert(std::equality_comparable<RecordHeader>);

GIVES((Record{.offset = A<Offset>(),
              .timestamp_ms = A<int64_t>(),
              .key = A<std::optional<std::string>>(),
              .value = A<std::optional<std::string>>(),
              .headers = A<std::vector<RecordHeader>>()}),
      Record);
static_assert(std::equality_comparable<Record>);

GIVES((RecordView{.offset = A<Offset>(),
                  .timestamp_ms = A<int64_t>(),
                  .key = A<std::optional<absl::string_view>>(),
                  .value = A<std::optional<absl::string_view>>(),
                  .headers = A<absl::Span<const RecordView::Header>>()}),
      RecordView);
GIVES((RecordView::Header{.key = A<absl::string_view>(),
                          .value = A<std::optional<absl::string_view>>()}),
      RecordView::Header);
GIVES(A<const RecordView&>().Copy(), Record);

GIVES((Batch{.base_offset = A<Offset>(),
             .last_offset = A<Offset>(),
             .leader_epoch = A<LeaderEpoch>(),
             .compression = A<Compression>(),
             .log_append_time = A<bool>(),
             .transactional = A<bool>(),
             .producer_id = A<ProducerId>(),
             .producer_epoch = A<int16_t>(),
             .base_sequence = A<int32_t>(),
             .records = A<std::vector<Record>>()}),
      Batch);

GIVES(EncodeBatch(A<const Batch&>()), absl::StatusOr<std::string>);
GIVES(StampBatch(A<absl::Cord>(), A<Offset>(), A<LeaderEpoch>()), absl::Cord);
GIVES(ForEachRecord(A<absl::string_view>(), A<absl::FunctionRef<void(const RecordView&)>>()),
      absl::Status);
GIVES(DecodeBatch(A<absl::string_view>()), absl::StatusOr<std::vector<Record>>);
GIVES(DecodeRecords(A<const absl::Cord&>()), absl::StatusOr<std::vector<Record>>);

}  // namespace kmirror::wire::release_1_0

namespace kmirror::epoch::release_1_0 {

GIVES((EpochStart{.epoch = A<LeaderEpoch>(), .start = A<Offset>()}), EpochStart);
static_assert(std::equality_comparable<EpochStart>);

GIVES(A<EpochHistory&>().Observe(A<LeaderEpoch>(), A<Offset>()), void);
GIVES(A<EpochHistory&>().CutTail(A<Offset>()), void);
GIVES(A<EpochHistory&>().TrimHead(A<Offset>()), void);
GIVES(A<const EpochHistory&>().EndOf(A<LeaderEpoch>(), A<Offset>()), EpochEnd);
GIVES(A<const EpochHistory&>().StartAbove(A<LeaderEpoch>(), A<Offset>()), Offset);
GIVES(A<const EpochHistory&>().EpochAt(A<Offset>()), LeaderEpoch);
GIVES(A<const EpochHistory&>().last_epoch(), LeaderEpoch);
GIVES(A<const EpochHistory&>().entries(), const std::vector<EpochStart>&);
static_assert(std::equality_comparable<EpochHistory>);

GIVES(FurtherOf(A<EpochEnd>(), A<EpochEnd>()), EpochEnd);
GIVES(CutAtLme(A<const EpochHistory&>(), A<Offset>(), A<EpochEnd>()), Offset);
GIVES(LowerCut(A<const EpochHistory&>(), A<Offset>(), A<EpochEnd>()), Offset);
static_assert(Named(Likeness::kSame, Likeness::kDifferent, Likeness::kUnknown));
GIVES(Compare(A<const wire::BatchHeader&>(), A<absl::Span<const wire::BatchHeader>>(), A<bool>()),
      Likeness);
static_assert(Named(kBumpThreshold));
static_assert(Named(kBumpIncrement));
GIVES(NeedsBump(A<LeaderEpoch>(), A<LeaderEpoch>()), bool);
GIVES(AboveBoth(A<LeaderEpoch>(), A<LeaderEpoch>(), A<int32_t>()), LeaderEpoch);
GIVES(BumpTarget(A<LeaderEpoch>(), A<LeaderEpoch>()), LeaderEpoch);
GIVES(StopTarget(A<LeaderEpoch>(), A<LeaderEpoch>()), LeaderEpoch);

}  // namespace kmirror::epoch::release_1_0

namespace kmirror::state::release_1_0 {

static_assert(Named(PartitionState::kUnknown, PartitionState::kLogAlignment,
                    PartitionState::kEpochFencing, PartitionState::kUleRecovery,
                    PartitionState::kMirroring, PartitionState::kPausing, PartitionState::kPaused,
                    PartitionState::kStopping, PartitionState::kStopped, PartitionState::kFailed));
static_assert(Named(kPartitionStates));
static_assert(Named(DesiredState::kMirroring, DesiredState::kPaused, DesiredState::kStopped));
GIVES(Name(A<PartitionState>()), absl::string_view);
GIVES(Name(A<DesiredState>()), absl::string_view);
GIVES(IsLegalTransition(A<PartitionState>(), A<PartitionState>()), bool);

GIVES((StoppedTransaction{.producer_id = A<ProducerId>(),
                          .producer_epoch = A<int16_t>(),
                          .first_offset = A<Offset>(),
                          .began_ms = A<int64_t>()}),
      StoppedTransaction);
static_assert(std::equality_comparable<StoppedTransaction>);

GIVES((LastCommit{.producer_id = A<ProducerId>(),
                  .producer_epoch = A<int16_t>(),
                  .raised_epoch = A<bool>(),
                  .timestamp_ms = A<int64_t>()}),
      LastCommit);
static_assert(std::equality_comparable<LastCommit>);

GIVES((ClampedGroup{.id = A<std::string>(), .from = A<Offset>(), .to = A<Offset>()}), ClampedGroup);
static_assert(std::equality_comparable<ClampedGroup>);

GIVES((StopReport{.end = A<Offset>(),
                  .lag = A<int64_t>(),
                  .aborted = A<std::vector<StoppedTransaction>>(),
                  .clamped = A<std::vector<ClampedGroup>>(),
                  .aborted_count = A<int32_t>(),
                  .clamped_count = A<int32_t>(),
                  .commits = A<std::vector<LastCommit>>()}),
      StopReport);
static_assert(std::equality_comparable<StopReport>);

static_assert(std::is_object_v<StateEpoch>);
static_assert(std::is_object_v<CatalogVersion>);

GIVES((PartitionKey{
          .mirror = A<std::string>(), .topic_id = A<TopicId>(), .partition = A<int32_t>()}),
      PartitionKey);
static_assert(std::equality_comparable<PartitionKey>);
static_assert(std::totally_ordered<PartitionKey>);

static_assert(Named(kTerminal));

GIVES((PartitionRecord{.state = A<PartitionState>(),
                       .leader_epoch = A<LeaderEpoch>(),
                       .state_epoch = A<StateEpoch>(),
                       .catalog_version = A<CatalogVersion>(),
                       .previous_state = A<PartitionState>(),
                       .error = A<std::string>(),
                       .retry_attempt = A<int16_t>(),
                       .source_epoch = A<LeaderEpoch>(),
                       .target_epoch = A<LeaderEpoch>(),
                       .aligned = A<bool>(),
                       .last_mirrored = A<EpochEnd>(),
                       .reset = A<EpochEnd>(),
                       .upstream = A<std::vector<std::string>>(),
                       .source_epochs = A<epoch::EpochHistory>(),
                       .lost = A<std::vector<OffsetRange>>(),
                       .cut = A<OffsetRange>(),
                       .suspect = A<bool>(),
                       .in_touch_ms = A<int64_t>(),
                       .source_end = A<Offset>(),
                       .stop_report = A<StopReport>()}),
      PartitionRecord);
static_assert(std::equality_comparable<PartitionRecord>);

GIVES(CheckWrite(A<const PartitionRecord&>(), A<const PartitionRecord&>()), absl::Status);

GIVES((MirrorRecord{.name = A<std::string>(),
                    .created_version = A<CatalogVersion>(),
                    .source_cluster_id = A<std::string>(),
                    .config = A<Properties>(),
                    .discovery_patterns = A<std::vector<std::string>>(),
                    .created_acls = A<std::vector<Acl>>()}),
      MirrorRecord);
static_assert(std::equality_comparable<MirrorRecord>);

GIVES((TopicRecord{.name = A<std::string>(),
                   .mirror = A<std::string>(),
                   .desired = A<DesiredState>(),
                   .id = A<TopicId>(),
                   .source_id = A<TopicId>(),
                   .recover_version = A<CatalogVersion>(),
                   .stop_version = A<CatalogVersion>(),
                   .drained = A<bool>(),
                   .delete_retention_ms = A<std::optional<int64_t>>()}),
      TopicRecord);
static_assert(std::equality_comparable<TopicRecord>);

GIVES((CatalogChange{.version = A<CatalogVersion>(),
                     .mirrors = A<std::vector<MirrorRecord>>(),
                     .topics = A<std::vector<TopicRecord>>(),
                     .removed_mirrors = A<std::vector<std::string>>()}),
      CatalogChange);
static_assert(std::equality_comparable<CatalogChange>);

GIVES(A<const Catalog&>().Check(A<const CatalogChange&>()), absl::Status);
GIVES(A<Catalog&>().Apply(A<const CatalogChange&>()), void);
GIVES(A<const Catalog&>().Snapshot(), CatalogChange);
GIVES(A<const Catalog&>().version(), CatalogVersion);
GIVES(A<const Catalog&>().mirrors(), const Catalog::ByName<MirrorRecord>&);
GIVES(A<const Catalog&>().topics(), const Catalog::ByName<TopicRecord>&);
GIVES(A<const Catalog&>().FindMirror(A<const std::string&>()), const MirrorRecord*);
GIVES(A<const Catalog&>().FindTopic(A<const std::string&>(), A<const TopicId&>()),
      const TopicRecord*);
GIVES(A<const Catalog&>().IsObsolete(A<const PartitionKey&>(), A<const PartitionRecord&>()), bool);

static_assert(Named(kStateTopic));
static_assert(Named(kDefaultShardCount));
GIVES(ShardOf(A<const PartitionKey&>(), A<int32_t>()), int32_t);
GIVES(ShardOf(A<absl::string_view>(), A<int32_t>()), int32_t);

GIVES((RetryPolicy{.initial_backoff = A<absl::Duration>(),
                   .max_backoff = A<absl::Duration>(),
                   .max_attempts = A<int16_t>()}),
      RetryPolicy);

GIVES(RetryDelay(A<const RetryPolicy&>(), A<int16_t>(), A<double>()),
      std::optional<absl::Duration>);
GIVES(Encode(A<const PartitionKey&>()), std::string);
GIVES(Encode(A<const PartitionRecord&>()), std::string);
GIVES(Encode(A<const CatalogChange&>()), std::string);
GIVES(DecodePartitionKey(A<absl::string_view>()), absl::StatusOr<PartitionKey>);
GIVES(DecodePartitionRecord(A<absl::string_view>()), absl::StatusOr<PartitionRecord>);
GIVES(DecodeCatalogChange(A<absl::string_view>()), absl::StatusOr<CatalogChange>);
static_assert(Named(Trigger::kStart, Trigger::kPause, Trigger::kResume, Trigger::kStop,
                    Trigger::kAligned, Trigger::kEpochReached, Trigger::kTailCut, Trigger::kDrained,
                    Trigger::kSealed, Trigger::kRetry, Trigger::kEpochOvertaken, Trigger::kDiverged,
                    Trigger::kFail));
GIVES(RequestedTrigger(A<PartitionState>(), A<DesiredState>()), std::optional<Trigger>);
GIVES(Advance(A<PartitionRecord>(), A<Trigger>()), std::optional<PartitionRecord>);

}  // namespace kmirror::state::release_1_0

namespace kmirror::disk::release_1_0 {

static_assert(Named(kKeyedWriteBytesMax));

static_assert(std::same_as<KeyedLog::Entries, std::map<std::string, std::string, std::less<>>>);
GIVES(A<const KeyedLog&>().Load(), KeyedLog::Entries);
GIVES(A<KeyedLog&>().Write(A<std::vector<StateEntry>>(), A<Callback<void>>()), void);

static_assert(Named(kPartitionsMax));

GIVES((Topic{.name = A<std::string>(),
             .id = A<TopicId>(),
             .leader_epochs = A<std::vector<LeaderEpoch>>()}),
      Topic);
GIVES(A<const Topic&>().partition_count(), int32_t);
GIVES(A<const Topic&>().leadership(A<int32_t>()), Leadership);

static_assert(std::derived_from<NodeMetadata, MetadataLog>);
GIVES(A<NodeMetadata&>().CreateTopic(A<LocalTopic>(), A<Callback<TopicId>>()), void);
GIVES(A<NodeMetadata&>().DeleteTopic(A<std::string>(), A<Callback<void>>()), void);
GIVES(A<const NodeMetadata&>().Topics(), std::vector<std::shared_ptr<const Topic>>);
GIVES(A<const NodeMetadata&>().FindTopic(A<const std::string&>()), std::shared_ptr<const Topic>);
GIVES(A<const NodeMetadata&>().FindTopicById(A<const TopicId&>()), std::shared_ptr<const Topic>);

GIVES((ClientTarget{.partition = A<TopicPartition>(),
                    .topic_id = A<TopicId>(),
                    .current_epoch = A<LeaderEpoch>()}),
      ClientTarget);

GIVES((ProduceRequest{.target = A<ClientTarget>(), .batch = A<absl::Cord>()}), ProduceRequest);

GIVES((ProduceResult{.base_offset = A<Offset>(), .log_start = A<Offset>()}), ProduceResult);

GIVES((ConsumeRequest{.target = A<ClientTarget>(),
                      .offset = A<Offset>(),
                      .last_fetched_epoch = A<LeaderEpoch>(),
                      .max_bytes = A<size_t>(),
                      .at_least_one_batch = A<bool>(),
                      .read_committed = A<bool>()}),
      ConsumeRequest);

GIVES((ConsumeResult{.batches = A<absl::Cord>(),
                     .log_start = A<Offset>(),
                     .high_watermark = A<Offset>(),
                     .last_stable_offset = A<Offset>(),
                     .aborted = A<std::vector<txn::AbortedTransaction>>(),
                     .diverging = A<std::optional<EpochEnd>>()}),
      ConsumeResult);

static_assert(Named(kLatestTimestamp));
static_assert(Named(kEarliestTimestamp));

GIVES((FindOffsetRequest{
          .target = A<ClientTarget>(), .timestamp_ms = A<int64_t>(), .read_committed = A<bool>()}),
      FindOffsetRequest);

GIVES((FoundOffset{.offset = A<Offset>(), .timestamp_ms = A<int64_t>(), .epoch = A<LeaderEpoch>()}),
      FoundOffset);

static_assert(std::derived_from<PartitionLogs, LogStore>);
GIVES(A<PartitionLogs&>().Produce(A<ProduceRequest>(), A<Callback<ProduceResult>>()), void);
GIVES(A<PartitionLogs&>().Consume(A<ConsumeRequest>(), A<Callback<ConsumeResult>>()), void);
GIVES(A<PartitionLogs&>().FindOffset(A<FindOffsetRequest>(), A<Callback<FoundOffset>>()), void);
GIVES(A<PartitionLogs&>().FindEpochEnd(A<ClientTarget>(), A<LeaderEpoch>(),
                                       A<Callback<EpochEnd>>()),
      void);

struct LeastListener : Listener {};
static_assert(!std::is_abstract_v<LeastListener>);
struct WholeListener : LeastListener {
  void OnCatalogChange(const state::CatalogChange&) override;
  void OnLeadership(const Leadership&) override;
  void OnLeadershipLost(const TopicPartition&) override;
  void OnLogChange(const TopicPartition&) override;
  void OnWarning(const std::string&) override;
};

GIVES((DiskOptions{.directory = A<std::string>(),
                   .cluster_id = A<std::string>(),
                   .segment_bytes = A<uint32_t>(),
                   .index_interval_bytes = A<uint32_t>(),
                   .log_threads = A<int>(),
                   .open_files_max = A<size_t>()}),
      DiskOptions);

GIVES(DiskStore::Open(A<DiskOptions>()), absl::StatusOr<std::unique_ptr<DiskStore>>);
GIVES(A<const DiskStore&>().cluster_id(), const std::string&);
GIVES(A<DiskStore&>().logs(), PartitionLogs&);
GIVES(A<DiskStore&>().metadata(), NodeMetadata&);
GIVES(A<DiskStore&>().OpenKeyedLog(A<const std::string&>()), absl::StatusOr<KeyedLog*>);
GIVES(A<DiskStore&>().Start(A<Listener*>()), void);
GIVES(A<DiskStore&>().Close(), absl::Status);

}  // namespace kmirror::disk::release_1_0

namespace kmirror::txn::release_1_0 {

GIVES((OpenTransaction{.producer_id = A<ProducerId>(),
                       .producer_epoch = A<int16_t>(),
                       .coordinator_epoch = A<int32_t>(),
                       .first_offset = A<Offset>()}),
      OpenTransaction);
static_assert(std::equality_comparable<OpenTransaction>);

static_assert(Named(kRecentBatchesMax));
static_assert(Named(kProducersMax));

GIVES((AbortedTransaction{.producer_id = A<ProducerId>(),
                          .first_offset = A<Offset>(),
                          .marker_offset = A<Offset>(),
                          .last_stable_offset = A<Offset>()}),
      AbortedTransaction);
static_assert(std::equality_comparable<AbortedTransaction>);

GIVES((RecentBatch{.first_sequence = A<int32_t>(),
                   .last_sequence = A<int32_t>(),
                   .base_offset = A<Offset>(),
                   .last_offset = A<Offset>()}),
      RecentBatch);
static_assert(std::equality_comparable<RecentBatch>);

GIVES((ProducerState{.id = A<ProducerId>(),
                     .epoch = A<int16_t>(),
                     .coordinator_epoch = A<int32_t>(),
                     .last_timestamp_ms = A<int64_t>(),
                     .transaction_start = A<Offset>(),
                     .recent = A<std::vector<RecentBatch>>()}),
      ProducerState);
static_assert(std::equality_comparable<ProducerState>);

GIVES((Admission{.verdict = A<Admission::Verdict>(), .base_offset = A<Offset>()}), Admission);
static_assert(Named(Admission::Verdict::kAppend, Admission::Verdict::kDuplicate,
                    Admission::Verdict::kOutOfOrder, Admission::Verdict::kStaleEpoch));

GIVES(ProducerTracker(), ProducerTracker);
GIVES(ProducerTracker(A<absl::Span<const ProducerState>>()), ProducerTracker);
GIVES(A<ProducerTracker&>().Apply(A<const wire::BatchHeader&>()),
      std::optional<AbortedTransaction>);
GIVES(A<const ProducerTracker&>().Check(A<const wire::BatchHeader&>()), Admission);
GIVES(A<const ProducerTracker&>().OpenTransactions(), std::vector<OpenTransaction>);
GIVES(A<const ProducerTracker&>().LastStableOffset(A<Offset>()), Offset);
GIVES(A<const ProducerTracker&>().producer_count(), size_t);
GIVES(A<const ProducerTracker&>().Snapshot(), std::vector<ProducerState>);

GIVES(OpenAtCut(A<Offset>(), A<const std::vector<OpenTransaction>&>()), OpenAtCut);
GIVES(A<OpenAtCut&>().SeeCut(A<const wire::BatchHeader&>()), void);
GIVES(A<OpenAtCut&>().SeeKept(A<const wire::BatchHeader&>()), void);
GIVES(A<const OpenAtCut&>().done(), bool);
GIVES(A<const OpenAtCut&>().first_offset(), Offset);

GIVES(EncodeStopBatches(A<absl::Span<const OpenTransaction>>(), A<Offset>(), A<LeaderEpoch>(),
                        A<int64_t>()),
      std::string);

}  // namespace kmirror::txn::release_1_0

namespace kmirror::properties::release_1_0 {

static_assert(Named(kFileBytesMax));

GIVES((File{.values = A<Properties>(), .lines = A<std::map<std::string, int, std::less<>>>()}),
      File);

GIVES(Parse(A<absl::string_view>()), absl::StatusOr<File>);
GIVES(Read(A<const std::string&>()), absl::StatusOr<File>);
GIVES(Locate(A<const absl::Status&>(), A<const std::string&>(), A<const File&>()), absl::Status);

}  // namespace kmirror::properties::release_1_0

namespace kmirror::audit::release_1_0 {

GIVES((Channel{.send = A<std::function<absl::StatusOr<wire::AdminCarrier>(wire::AdminCarrier)>>(),
               .sleep = A<std::function<void(absl::Duration)>>()}),
      Channel);

static_assert(std::is_object_v<PlanProgress>);
GIVES(DryRunStart(A<const Channel&>(), A<const wire::StartMirrorTopicsRequest&>()),
      absl::StatusOr<std::vector<wire::PlannedTopic>>);
GIVES(DryRunStart(A<const Channel&>(), A<const wire::StartMirrorTopicsRequest&>(),
                  A<const PlanProgress&>()),
      absl::StatusOr<std::vector<wire::PlannedTopic>>);

GIVES((TailList{.tails = A<std::vector<wire::DescribedTail>>(),
                .unanswered = A<std::vector<std::string>>()}),
      TailList);
GIVES(A<const TailList&>().Find(A<const TopicPartition&>(), A<OffsetRange>()),
      const wire::DescribedTail*);

GIVES(ListTails(A<const Channel&>()), absl::StatusOr<TailList>);
static_assert(Named(Outcome::kNone, Outcome::kCommitted, Outcome::kAborted, Outcome::kOpen));

GIVES((SalvagedRecord{.record = A<wire::Record>(),
                      .log_append_time = A<bool>(),
                      .leader_epoch = A<LeaderEpoch>(),
                      .producer_id = A<ProducerId>(),
                      .producer_epoch = A<int16_t>(),
                      .outcome = A<Outcome>(),
                      .below_cut = A<bool>()}),
      SalvagedRecord);

static_assert(std::is_object_v<RecordSink>);
GIVES(ExportTail(A<const Channel&>(), A<const wire::DescribedTail&>(), A<const RecordSink&>()),
      absl::Status);
GIVES(PurgeTail(A<const Channel&>(), A<const wire::TailName&>()), absl::Status);
static_assert(Named(Verdict::kUndecided, Verdict::kSame, Verdict::kDifferent));

GIVES((Verification{.verdict = A<Verdict>(),
                    .difference = A<Offset>(),
                    .reason = A<std::string>(),
                    .copy = A<OffsetRange>(),
                    .source = A<OffsetRange>(),
                    .compared = A<OffsetRange>(),
                    .same_records = A<int64_t>(),
                    .compacted_records = A<int64_t>(),
                    .bytes = A<int64_t>()}),
      Verification);

static_assert(std::is_object_v<VerifyProgress>);
GIVES(Verify(A<const Channel&>(), A<const std::string&>(), A<const TopicPartition&>()),
      absl::StatusOr<Verification>);
GIVES(Verify(A<const Channel&>(), A<const std::string&>(), A<const TopicPartition&>(),
             A<const VerifyProgress&>()),
      absl::StatusOr<Verification>);

}  // namespace kmirror::audit::release_1_0

namespace kmirror::testkit::release_1_0 {

struct LeastHarness : Harness {};
static_assert(!std::is_abstract_v<LeastHarness>);
struct WholeHarness : LeastHarness {
  void Run(absl::Duration) override;
  void Invoke(absl::FunctionRef<void()>) override;
  absl::Duration patience() const override;
};

static_assert(std::derived_from<LogStoreHarness, Harness>);
struct LeastLogStoreHarness : LogStoreHarness {
  LogStore& store() override;
  Leadership leadership() override;
  void Reelect() override;
  void Crash() override;
  absl::Status Produce(const absl::Cord&) override;
};
static_assert(!std::is_abstract_v<LeastLogStoreHarness>);
struct WholeLogStoreHarness : LeastLogStoreHarness {
  Capabilities capabilities() const override;
  ProducerId NewProducerId() override;
  std::vector<BrokerId> followers() override;
  void SetAsleep(BrokerId, bool) override;
  void FailOver() override;
};

static_assert(
    std::derived_from<LogStoreContract, testing::TestWithParam<HarnessFactory<LogStoreHarness>>>);

static_assert(std::derived_from<MetadataLogHarness, Harness>);
struct LeastMetadataLogHarness : MetadataLogHarness {
  MetadataLog& log(int) override;
  state::Catalog catalog(int) override;
  std::optional<Leadership> leadership(int, const TopicPartition&) override;
  void Crash() override;
};
static_assert(!std::is_abstract_v<LeastMetadataLogHarness>);
struct WholeMetadataLogHarness : LeastMetadataLogHarness {
  Capabilities capabilities() const override;
  int broker_count() const override;
};

static_assert(std::derived_from<MetadataLogContract,
                                testing::TestWithParam<HarnessFactory<MetadataLogHarness>>>);

GIVES((SourceFeatures{.topic_ids = A<bool>(),
                      .checks_divergence = A<bool>(),
                      .leader_epochs = A<bool>(),
                      .mirroring = A<bool>(),
                      .authorizer = A<bool>()}),
      SourceFeatures);

static_assert(std::derived_from<SourceClientHarness, Harness>);
struct LeastSourceClientHarness : SourceClientHarness {
  std::string cluster_id() override;
  SourceClientFactory& factory() override;
  Properties config() override;
  Properties unreachable_config() override;
  void CreateTopic(const std::string&, int32_t, const Properties&) override;
  void Produce(const TopicPartition&, const std::string&) override;
  void DeleteRecords(const TopicPartition&, Offset) override;
  void CommitOffset(const std::string&, const TopicPartition&, const GroupOffset&) override;
  void RestartLeader(const TopicPartition&) override;
};
static_assert(!std::is_abstract_v<LeastSourceClientHarness>);
struct WholeSourceClientHarness : LeastSourceClientHarness {
  SourceFeatures features() const override;
  void CreateAcl(const Acl&) override;
};

static_assert(std::derived_from<SourceClientContract,
                                testing::TestWithParam<HarnessFactory<SourceClientHarness>>>);

static_assert(Named(Mutation::kAppend, Mutation::kCut, Mutation::kRestart, Mutation::kTrim,
                    Mutation::kSetWritable, Mutation::kResetProducers, Mutation::kChangeCatalog,
                    Mutation::kStoreRecords, Mutation::kRaiseLeaderEpochs, Mutation::kEnsureTopics,
                    Mutation::kCommitGroupOffsets, Mutation::kClampGroupOffsets,
                    Mutation::kAlterTopicConfigs, Mutation::kAlterAcls));
GIVES(Name(A<Mutation>()), absl::string_view);
static_assert(std::is_object_v<MutationHook>);
static_assert(Named(Delivery::kDeliver, Delivery::kHold));

GIVES(
    (SourceHooks{
        .fetch = A<std::function<Delivery(const FetchRequest&, absl::StatusOr<FetchResponse>&)>>(),
        .describe_cluster = A<std::function<Delivery(absl::StatusOr<SourceCluster>&)>>(),
        .end_offsets = A<std::function<Delivery(absl::StatusOr<std::vector<Result<EpochEnd>>>&)>>(),
        .look_up = A<std::function<Delivery(absl::StatusOr<std::vector<Result<MirrorLookup>>>&)>>(),
        .list_groups = A<std::function<Delivery(absl::StatusOr<GroupList>&)>>()}),
    SourceHooks);

GIVES((LogCopy{.start = A<Offset>(),
               .end = A<Offset>(),
               .committed_end = A<Offset>(),
               .epochs = A<epoch::EpochHistory>(),
               .headers = A<std::vector<wire::BatchHeader>>(),
               .bytes = A<absl::Cord>()}),
      LogCopy);
GIVES(A<const LogCopy&>().Summary(), std::string);
GIVES(A<const LogCopy&>().Records(), std::vector<wire::Record>);
static_assert(std::equality_comparable<LogCopy>);

GIVES((Violation{.promise = A<std::string>(), .message = A<std::string>()}), Violation);
static_assert(std::equality_comparable<Violation>);

static_assert(Named(HostKind::kKafka, HostKind::kRaft, HostKind::kAppendOnly));
GIVES(CapabilitiesOf(A<HostKind>()), Capabilities);
static_assert(Named(SourceVersion::kKafka21, SourceVersion::kKafka24, SourceVersion::kKafka4));
GIVES(QuickEngineOptions(), EngineOptions);

GIVES((ClusterOptions{.brokers = A<int32_t>(),
                      .kind = A<HostKind>(),
                      .capabilities = A<std::optional<Capabilities>>(),
                      .version = A<SourceVersion>(),
                      .mirroring = A<bool>(),
                      .min_in_sync = A<int32_t>(),
                      .engine = A<EngineOptions>(),
                      .find_hazards = A<FindHazards>()}),
      ClusterOptions);

GIVES((LinkOptions{.round_trip = A<absl::Duration>(),
                   .connection_rate = A<std::optional<int64_t>>(),
                   .total_rate = A<std::optional<int64_t>>()}),
      LinkOptions);

GIVES((TopicOptions{.partitions = A<int32_t>(), .config = A<Properties>()}), TopicOptions);

GIVES((Write{.records = A<int32_t>(),
             .key = A<std::optional<std::string>>(),
             .keys = A<std::vector<std::string>>(),
             .value = A<std::optional<std::string>>(),
             .tombstone = A<bool>(),
             .value_bytes = A<size_t>(),
             .producer = A<ProducerId>(),
             .producer_epoch = A<int16_t>(),
             .sequence = A<std::optional<int32_t>>(),
             .transactional = A<bool>(),
             .epochless = A<bool>()}),
      Write);

GIVES((CompactOptions{.expire = A<bool>(), .keep_empty_batches = A<bool>()}), CompactOptions);

GIVES((Reached{.kind = A<std::string>(), .name = A<std::string>(), .count = A<int64_t>()}),
      Reached);
static_assert(std::equality_comparable<Reached>);

GIVES((SimulationResult{.violations = A<std::vector<Violation>>(),
                        .steps = A<int64_t>(),
                        .coverage = A<std::vector<Reached>>()}),
      SimulationResult);

GIVES((SimulationOptions{.seed = A<uint64_t>(),
                         .kind = A<std::optional<HostKind>>(),
                         .capabilities = A<std::optional<Capabilities>>(),
                         .trace = A<std::ostream*>()}),
      SimulationOptions);

GIVES(Simulate(A<const SimulationOptions&>()), SimulationResult);

GIVES(A<const Partition&>().exists(), bool);
GIVES(A<const Partition&>().Produce(), absl::StatusOr<Offset>);
GIVES(A<const Partition&>().Produce(A<const Write&>()), absl::StatusOr<Offset>);
GIVES(A<const Partition&>().CommitTransaction(A<ProducerId>()), absl::StatusOr<Offset>);
GIVES(A<const Partition&>().AbortTransaction(A<ProducerId>()), absl::StatusOr<Offset>);
GIVES(A<const Partition&>().ProduceRaw(A<const absl::Cord&>()), absl::Status);
GIVES(A<const Partition&>().ReadCommitted(), std::vector<wire::Record>);
GIVES(A<const Partition&>().ReadCommitted(A<Offset>()), std::vector<wire::Record>);
GIVES(A<const Partition&>().CommitOffset(A<const std::string&>(), A<Offset>()), void);
GIVES(A<const Partition&>().Consume(A<const std::string&>()), std::vector<wire::Record>);
GIVES(A<const Partition&>().group_offset(A<const std::string&>()), std::optional<GroupOffset>);
GIVES(A<const Partition&>().DeleteBefore(A<Offset>()), void);
GIVES(A<const Partition&>().Compact(), void);
GIVES(A<const Partition&>().Compact(A<CompactOptions>()), void);
GIVES(A<const Partition&>().Flush(), void);
GIVES(A<const Partition&>().Elect(A<int32_t>()), void);
GIVES(A<const Partition&>().ElectUncleanly(A<int32_t>()), void);
GIVES(A<const Partition&>().RaiseEpoch(A<LeaderEpoch>()), void);
GIVES(A<const Partition&>().RemoveReplica(A<int32_t>()), void);
GIVES(A<const Partition&>().leader(), int32_t);
GIVES(A<const Partition&>().leader_epoch(), LeaderEpoch);
GIVES(A<const Partition&>().leadership(), Leadership);
GIVES(A<const Partition&>().in_sync(), std::vector<int32_t>);
GIVES(A<const Partition&>().writable(), bool);
GIVES(A<const Partition&>().log(), LogCopy);
GIVES(A<const Partition&>().log(A<int32_t>()), LogCopy);
GIVES(A<const Partition&>().preserved(), std::vector<LogCopy>);
GIVES(A<const Partition&>().record(), state::PartitionRecord);
GIVES(A<const Partition&>().state(), state::PartitionState);
GIVES(A<const Partition&>().states(), std::vector<state::PartitionState>);
GIVES(A<const Partition&>().status(), std::optional<PartitionStatus>);

GIVES(A<const Broker&>().Crash(), void);
GIVES(A<const Broker&>().Shutdown(), void);
GIVES(A<const Broker&>().Restart(), void);
GIVES(A<const Broker&>().Sleep(), void);
GIVES(A<const Broker&>().Wake(), void);
GIVES(A<const Broker&>().up(), bool);
GIVES(A<const Broker&>().log_store(), LogStore&);
GIVES(A<const Broker&>().metadata_log(), MetadataLog&);
GIVES(A<const Broker&>().sync_target(), SyncTarget&);
GIVES(A<const Broker&>().sources(), SourceClientFactory&);
GIVES(A<const Broker&>().executor(), std::shared_ptr<Executor>);
GIVES(A<const Broker&>().catalog(), const state::Catalog&);
GIVES(A<const Broker&>().engine(), Engine&);
GIVES(A<const Broker&>().admin(), AdminService&);

GIVES(A<const Mirror&>().name(), const std::string&);
GIVES(A<const Mirror&>().Create(), absl::Status);
GIVES(A<const Mirror&>().Create(A<Properties>()), absl::Status);
GIVES(A<const Mirror&>().Alter(A<Properties>()), absl::Status);
GIVES(A<const Mirror&>().Start(), absl::Status);
GIVES(A<const Mirror&>().Start(A<const std::string&>()), absl::Status);
GIVES(A<const Mirror&>().Stop(), absl::Status);
GIVES(A<const Mirror&>().Stop(A<const std::optional<std::string>&>()), absl::Status);
GIVES(A<const Mirror&>().Pause(), absl::Status);
GIVES(A<const Mirror&>().Pause(A<const std::optional<std::string>&>()), absl::Status);
GIVES(A<const Mirror&>().Resume(), absl::Status);
GIVES(A<const Mirror&>().Resume(A<const std::optional<std::string>&>()), absl::Status);
GIVES(A<const Mirror&>().Recover(), absl::Status);
GIVES(A<const Mirror&>().Recover(A<const std::optional<std::string>&>()), absl::Status);
GIVES(A<const Mirror&>().Delete(), absl::Status);
GIVES(A<const Mirror&>().CaughtUp(), bool);
GIVES(A<const Mirror&>().Stopped(), bool);
GIVES(A<const Mirror&>().status(), MirrorStatus);
GIVES(A<const Mirror&>().count(A<Event>()), int64_t);
GIVES(A<const Mirror&>().bytes_served(), int64_t);
GIVES(A<const Mirror&>().fetches_served(), int64_t);
GIVES(A<const Mirror&>().Intercept(A<SourceHooks>()), void);
GIVES(A<const Mirror&>().held_replies(), int64_t);
GIVES(A<const Mirror&>().ReleaseReplies(), void);

GIVES(A<const Cluster&>().name(), const std::string&);
GIVES(A<const Cluster&>().capabilities(), const Capabilities&);
GIVES(A<const Cluster&>().now(), absl::Time);
GIVES(A<const Cluster&>().broker(A<int32_t>()), Broker);
GIVES(A<const Cluster&>().partition(A<const std::string&>()), Partition);
GIVES(A<const Cluster&>().partition(A<const std::string&>(), A<int32_t>()), Partition);
GIVES(A<const Cluster&>().MirrorOf(A<const Cluster&>()), Mirror);
GIVES(A<const Cluster&>().CreateTopic(A<const std::string&>()), Partition);
GIVES(A<const Cluster&>().CreateTopic(A<const std::string&>(), A<TopicOptions>()), Partition);
GIVES(A<const Cluster&>().GrowTopic(A<const std::string&>(), A<int32_t>()), void);
GIVES(A<const Cluster&>().DeleteTopic(A<const std::string&>()), void);
GIVES(A<const Cluster&>().topic(A<const std::string&>()), std::optional<LocalTopic>);
GIVES(A<const Cluster&>().topic_config(A<const std::string&>()), Properties&);
GIVES(A<const Cluster&>().acls(), std::vector<Acl>&);
GIVES(A<const Cluster&>().SetGroupActive(A<const std::string&>(), A<bool>()), void);
GIVES(A<const Cluster&>().NewProducerId(), ProducerId);
GIVES(A<const Cluster&>().catalog(), const state::Catalog&);
GIVES(A<const Cluster&>().MoveShards(A<int32_t>()), void);
GIVES(A<const Cluster&>().EvictFetchSessions(), void);
GIVES(A<const Cluster&>().Crash(), void);
GIVES(A<const Cluster&>().Restart(), void);
GIVES(A<const Cluster&>().mutations(), int64_t);
GIVES(A<const Cluster&>().mutations(A<std::optional<Mutation>>()), int64_t);
GIVES(A<const Cluster&>().CrashAfterMutations(A<int64_t>()), void);
GIVES(A<const Cluster&>().BeforeMutation(A<MutationHook>()), void);

GIVES(World(), World);
GIVES(World(A<uint64_t>()), World);
GIVES(A<World&>().AddCluster(A<const std::string&>()), Cluster);
GIVES(A<World&>().AddCluster(A<const std::string&>(), A<ClusterOptions>()), Cluster);
GIVES(A<World&>().Disconnect(A<const Cluster&>(), A<const Cluster&>()), void);
GIVES(A<World&>().Connect(A<const Cluster&>(), A<const Cluster&>()), void);
GIVES(A<World&>().ShapeLink(A<const Cluster&>(), A<const Cluster&>(), A<const LinkOptions&>()),
      void);
GIVES(A<World&>().Redirect(A<const Cluster&>(), A<const Cluster&>()), void);
GIVES(A<World&>().RunFor(A<absl::Duration>()), void);
GIVES(A<World&>().RunUntil(A<absl::FunctionRef<bool()>>()), bool);
GIVES(A<World&>().RunUntil(A<absl::FunctionRef<bool()>>(), A<absl::Duration>()), bool);
GIVES(A<const World&>().elapsed(), absl::Duration);
GIVES(A<const World&>().violations(), const std::vector<Violation>&);
GIVES(A<World&>().TraceTo(A<std::ostream*>()), void);

}  // namespace kmirror::testkit::release_1_0
