#include "kmirror/testkit/contracts/source_client_contract.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/testkit/contracts/internal/caller.h"
#include "kmirror/wire/records.h"

namespace kmirror::testkit {
namespace {

using internal::Answer;
using internal::Fails;
using internal::Must;

using Values = std::vector<std::string>;

constexpr int32_t kPlenty = 1 << 20;
// A fetch that waits this long outlasts the rest of its test.
constexpr absl::Duration kLongWait = absl::Seconds(25);

Values ValuesOf(const FetchedPartition& fetched) {
  Values values;
  for (const wire::Record& record : Must(wire::DecodeRecords(fetched.batches))) {
    values.push_back(absl::StrCat(record.offset.value(), ":", record.value.value_or("")));
  }
  return values;
}

FetchedPartition Only(const FetchResponse& response) {
  EXPECT_EQ(response.error, ErrorCode::kNone);
  EXPECT_EQ(response.partitions.size(), 1);
  return response.partitions.empty() ? FetchedPartition{} : response.partitions.front();
}

}  // namespace

// The client under test, and a topic of two partitions that belongs to this test alone.
class SourceClientContract::Source : public internal::Caller {
 public:
  explicit Source(std::unique_ptr<SourceClientHarness> source)
      : Caller(source.get()), harness(std::move(source)), has(harness->features()) {
    static int tests = 0;
    name = absl::StrCat("contract-", ++tests);
  }
  ~Source() { Destroy(); }

  void Connect(const Properties& config) {
    harness->Invoke([&] { client = Must(harness->factory().Create("contract", config)); });
  }
  void Destroy() {
    harness->Invoke([&] { client.reset(); });
  }

  SourceCluster DescribeCluster(const DescribeClusterRequest& request) {
    return Must(
        Call<SourceCluster>([&](auto done) { client->DescribeCluster(request, std::move(done)); }));
  }

  // Waits until the topic has leaders, and notes them.
  void Refresh() {
    EXPECT_TRUE(Eventually([&] {
      const SourceCluster cluster = DescribeCluster({.topics = {{name}}});
      if (cluster.topics.size() != 1) return false;
      topic = cluster.topics[0];
      return topic.leaders.size() == 2 && topic.leaders[0].broker.known() &&
             topic.leaders[1].broker.known();
    }));
    topic.leaders.resize(2);
  }

  void Produce(int32_t number, const Values& values) {
    for (const std::string& value : values) harness->Produce({name, number}, value);
  }

  SourcePartition Partition(int32_t number) const {
    return {{name, number}, topic.id, number < 2 ? topic.leaders[number].epoch : kNoEpoch};
  }

  PartitionFetch From(int32_t number, int64_t offset) const {
    return {.source = Partition(number), .offset = Offset(offset), .max_bytes = kPlenty};
  }

  FetchRequest Request(std::vector<PartitionFetch> partitions, absl::Duration wait = {},
                       int32_t channel = 0) const {
    return {.channel = {leader(), channel},
            .max_wait = wait,
            .max_bytes = kPlenty,
            .partitions = std::move(partitions)};
  }

  Answer<FetchResponse> StartFetch(const FetchRequest& request) {
    return Start<FetchResponse>([&](auto done) { client->Fetch(request, std::move(done)); });
  }
  FetchResponse Fetch(const FetchRequest& request) { return Must(Await(StartFetch(request))); }
  FetchedPartition FetchOne(const PartitionFetch& from) { return Only(Fetch(Request({from}))); }

  // The epoch of partition 0's batch at `offset`.
  LeaderEpoch EpochAt(int64_t offset) {
    const auto batches =
        wire::ScanHeaders(FetchOne(From(0, offset)).batches, wire::CrcCheck::kVerify);
    return batches.empty() ? kNoEpoch : batches.front().leader_epoch;
  }

  std::vector<Result<EpochEnd>> EndOffsets(const std::vector<EpochQuery>& queries) {
    return CallOnceEach<EpochEnd>(queries, [&](const auto& sent, auto done) {
      client->EndOffsetsForEpochs(leader(), sent, std::move(done));
    });
  }

  std::vector<Result<Offset>> LogStarts(const std::vector<SourcePartition>& partitions) {
    return CallOnceEach<Offset>(partitions, [&](const auto& sent, auto done) {
      client->LogStartOffsets(leader(), sent, std::move(done));
    });
  }

  std::vector<Result<MirrorLookup>> LookUp(const std::vector<TopicPartition>& partitions) {
    return CallOnceEach<MirrorLookup>(partitions, [&](const auto& sent, auto done) {
      client->LookUpMirrors({"asking-cluster", sent}, std::move(done));
    });
  }

  std::vector<Result<Properties>> Configs(const Values& topics) {
    return CallOnceEach<Properties>(topics, [&](const auto& sent, auto done) {
      client->DescribeTopicConfigs(sent, std::move(done));
    });
  }

  std::vector<Result<Properties>> EffectiveConfigs(const Values& topics) {
    return CallOnceEach<Properties>(topics, [&](const auto& sent, auto done) {
      client->DescribeEffectiveTopicConfigs(sent, std::move(done));
    });
  }

  std::vector<Result<Properties>> GroupConfigs(const Values& groups) {
    return CallOnceEach<Properties>(groups, [&](const auto& sent, auto done) {
      client->DescribeGroupConfigs(sent, std::move(done));
    });
  }

  Result<Handover> LookUpHandover() {
    return CallOnce<Handover>(
        [&](auto done) { client->LookUpHandover("asking-cluster", std::move(done)); });
  }

  Result<GroupList> ListGroups() {
    return CallOnce<GroupList>([&](auto done) { client->ListGroups(std::move(done)); });
  }

  Result<std::vector<Acl>> DescribeAcls() {
    return CallOnce<std::vector<Acl>>([&](auto done) { client->DescribeAcls(std::move(done)); });
  }

  BrokerId leader() const { return topic.leaders[0].broker; }

  const std::unique_ptr<SourceClientHarness> harness;
  const SourceFeatures has;
  std::string name;
  SourceTopic topic;
  std::unique_ptr<SourceClient> client;
};

SourceClientContract::SourceClientContract()
    : source_(std::make_unique<Source>(GetParam().make())) {}
SourceClientContract::~SourceClientContract() = default;

void SourceClientContract::SetUp() {
  source_->harness->CreateTopic(source_->name, 2, {{"retention.bytes", "123456789"}});
  source_->Connect(source_->harness->config());
  ASSERT_NE(source_->client, nullptr);
  source_->Refresh();
  ASSERT_FALSE(HasFailure());
}

namespace {

// Metadata.

TEST_P(SourceClientContract, DescribesTheClusterAndATopic) {
  EXPECT_EQ(source_->DescribeCluster({.topics = Values{}}).id, source_->harness->cluster_id());
  EXPECT_TRUE(source_->DescribeCluster({.topics = Values{}}).topics.empty());
  const SourceTopic& topic = source_->topic;
  EXPECT_EQ(topic.name, source_->name);
  EXPECT_EQ(topic.error, ErrorCode::kNone);
  EXPECT_FALSE(topic.internal);
  EXPECT_EQ(topic.id.known(), source_->has.topic_ids);
  EXPECT_EQ(topic.leaders[0].epoch.known(), source_->has.leader_epochs);
}

TEST_P(SourceClientContract, AskingForATopicDoesNotCreateIt) {
  const std::string absent = source_->name + "-absent";
  const SourceCluster asked = source_->DescribeCluster({.topics = {{absent}}});
  ASSERT_EQ(asked.topics.size(), 1);
  EXPECT_EQ(asked.topics[0].name, absent);
  EXPECT_EQ(asked.topics[0].error, ErrorCode::kUnknownTopicOrPartition);

  // A topic that the question had created would show by the time that a later one does.
  const std::string later = source_->name + "-later";
  source_->harness->CreateTopic(later, 1, {});
  const auto lists = [&](const std::string& name) {
    return std::ranges::count(source_->DescribeCluster({}).topics, name, &SourceTopic::name) == 1;
  };
  EXPECT_TRUE(source_->Eventually([&] { return lists(later); }));
  EXPECT_FALSE(lists(absent));
}

// Fetching.

TEST_P(SourceClientContract, FetchesSeveralPartitionsFromTheirOffsets) {
  source_->Produce(0, {"a", "b", "c"});
  source_->Produce(1, {"x"});
  FetchResponse response =
      source_->Fetch(source_->Request({source_->From(1, 0), source_->From(0, 1)}));
  EXPECT_EQ(response.checks_divergence, source_->has.checks_divergence);
  EXPECT_EQ(response.session_id, 0);
  ASSERT_EQ(response.partitions.size(), 2);
  std::ranges::sort(response.partitions, {}, &FetchedPartition::partition);
  const FetchedPartition& first = response.partitions[0];
  EXPECT_EQ(first.partition, (TopicPartition{source_->name, 0}));
  EXPECT_EQ(first.error, ErrorCode::kNone);
  EXPECT_EQ(first.log_start, Offset(0));
  EXPECT_EQ(first.high_watermark, Offset(3));
  EXPECT_FALSE(first.diverging_epoch.has_value());
  EXPECT_EQ(ValuesOf(first), (Values{"1:b", "2:c"}));
  EXPECT_EQ(ValuesOf(response.partitions[1]), Values{"0:x"});
}

TEST_P(SourceClientContract, OnlyTheFirstPartitionListedMayExceedTheLimit) {
  source_->Produce(0, {"a"});
  source_->Produce(1, {"x", "y"});
  FetchRequest request = source_->Request({source_->From(1, 0), source_->From(0, 0)});
  request.max_bytes = 1;
  const FetchResponse response = source_->Fetch(request);
  ASSERT_EQ(response.partitions.size(), 2);
  for (const FetchedPartition& fetched : response.partitions) {
    EXPECT_EQ(ValuesOf(fetched), fetched.partition.partition == 1 ? Values{"0:x"} : Values{});
  }
}

TEST_P(SourceClientContract, AnErrorOfOnePartitionCarriesItsCodeAndSparesTheOthers) {
  source_->Produce(0, {"a"});
  FetchResponse response = source_->Fetch(
      source_->Request({source_->From(0, 0), source_->From(1, 50), source_->From(9, 0)}));
  ASSERT_EQ(response.partitions.size(), 3);
  std::ranges::sort(response.partitions, {}, &FetchedPartition::partition);
  EXPECT_EQ(ValuesOf(response.partitions[0]), Values{"0:a"});
  EXPECT_EQ(response.partitions[1].error, ErrorCode::kOffsetOutOfRange);
  EXPECT_EQ(response.partitions[2].error, ErrorCode::kUnknownTopicOrPartition);
}

TEST_P(SourceClientContract, AWaitingFetchDelaysNoOtherCallAndEndsWhenDataComes) {
  source_->Produce(1, {"x"});
  const auto waiting = source_->StartFetch(source_->Request({source_->From(0, 0)}, kLongWait, 1));
  source_->Refresh();
  EXPECT_EQ(Must(source_->LogStarts({source_->Partition(0)})[0]), Offset(0));
  EXPECT_EQ(ValuesOf(source_->FetchOne(source_->From(1, 0))), Values{"0:x"});
  EXPECT_FALSE(waiting.result().has_value());
  source_->Produce(0, {"a"});
  EXPECT_EQ(ValuesOf(Only(Must(source_->Await(waiting)))), Values{"0:a"});
}

TEST_P(SourceClientContract, AFetchThatFindsNothingEndsEmpty) {
  const FetchedPartition fetched =
      Only(source_->Fetch(source_->Request({source_->From(0, 0)}, absl::Milliseconds(50))));
  EXPECT_EQ(fetched.error, ErrorCode::kNone);
  EXPECT_EQ(fetched.high_watermark, Offset(0));
  EXPECT_TRUE(fetched.batches.empty());
}

TEST_P(SourceClientContract, ASessionSendsOnlyNewsAndRefusesAWrongEpoch) {
  source_->Produce(0, {"a"});
  FetchRequest request = source_->Request({source_->From(0, 1), source_->From(1, 0)});
  request.session_epoch = 0;
  const FetchResponse full = source_->Fetch(request);
  EXPECT_EQ(full.partitions.size(), 2);
  // A source may always decline to keep a session.
  if (full.session_id == 0) return;

  source_->Produce(0, {"b"});
  request = source_->Request({});
  request.session_id = full.session_id;
  request.session_epoch = 1;
  EXPECT_EQ(ValuesOf(Only(source_->Fetch(request))), Values{"1:b"});

  source_->Produce(1, {"x"});
  request.session_epoch = 2;
  request.forgotten = {source_->Partition(0)};
  EXPECT_EQ(ValuesOf(Only(source_->Fetch(request))), Values{"0:x"});

  request.forgotten = {};
  EXPECT_EQ(source_->Fetch(request).error, ErrorCode::kInvalidFetchSessionEpoch);
}

TEST_P(SourceClientContract, ClosingAChannelFailsItsFetchAndNoOther) {
  const FetchRequest request = source_->Request({source_->From(0, 0)}, kLongWait);
  const auto closed = source_->StartFetch(request);
  const auto other = source_->StartFetch(source_->Request({source_->From(0, 0)}, kLongWait, 1));
  source_->harness->Invoke([&] { source_->client->CloseChannel(request.channel); });
  EXPECT_FALSE(source_->Await(closed).ok());
  source_->Produce(0, {"a"});
  EXPECT_EQ(ValuesOf(Only(Must(source_->Await(other)))), Values{"0:a"});
  EXPECT_EQ(ValuesOf(Only(source_->Fetch(request))), Values{"0:a"});
}

TEST_P(SourceClientContract, DestroyingTheClientFailsItsCalls) {
  const auto waiting = source_->StartFetch(source_->Request({source_->From(0, 0)}, kLongWait));
  source_->Destroy();
  EXPECT_FALSE(source_->Await(waiting).ok());
}

// Offsets and epochs.

TEST_P(SourceClientContract, GivesEachLogsStart) {
  source_->Produce(0, {"a", "b", "c"});
  source_->harness->DeleteRecords({source_->name, 0}, Offset(2));
  const auto starts =
      source_->LogStarts({source_->Partition(1), source_->Partition(9), source_->Partition(0)});
  EXPECT_EQ(Must(starts[0]), Offset(0));
  EXPECT_EQ(ErrorCodeOf(starts[1].status()), ErrorCode::kUnknownTopicOrPartition);
  EXPECT_EQ(Must(starts[2]), Offset(2));
  EXPECT_EQ(source_->FetchOne(source_->From(0, 1)).error, ErrorCode::kOffsetOutOfRange);
  EXPECT_EQ(source_->FetchOne(source_->From(0, 2)).log_start, Offset(2));
}

TEST_P(SourceClientContract, AnEpochThatTheSourceDoesNotKnowIsNoError) {
  source_->Produce(0, {"a"});
  source_->Produce(1, {"x"});
  const LeaderEpoch epoch = source_->EpochAt(0);
  const auto ends = source_->EndOffsets({{source_->Partition(1), epoch + 100},
                                         {source_->Partition(9), epoch},
                                         {source_->Partition(0), epoch}});
  EXPECT_FALSE(Must(ends[0]).known());
  EXPECT_EQ(ErrorCodeOf(ends[1].status()), ErrorCode::kUnknownTopicOrPartition);
  EXPECT_EQ(Must(ends[2]), (EpochEnd{epoch, Offset(1)}));
}

// These share one test because a real broker is slow to restart.
TEST_P(SourceClientContract, ALeadersRestartShowsInTheConnectionTheEpochsAndTheFences) {
  source_->Produce(0, {"a", "b"});
  const LeaderEpoch old_epoch = source_->EpochAt(0);
  source_->harness->RestartLeader({source_->name, 0});
  source_->Produce(0, {"c"});
  source_->Refresh();
  EXPECT_TRUE(Fails(source_->Await(source_->StartFetch(source_->Request({source_->From(0, 0)}))),
                    IsRetriable))
      << "the first fetch after a lost connection must fail";
  const LeaderEpoch new_epoch = source_->EpochAt(2);
  ASSERT_GT(new_epoch, old_epoch);

  const EpochEnd old_end{old_epoch, Offset(2)};
  EXPECT_EQ(Must(source_->EndOffsets({{source_->Partition(0), old_epoch}})[0]), old_end);
  PartitionFetch diverged = source_->From(0, 3);
  diverged.last_fetched_epoch = old_epoch;
  EXPECT_EQ(source_->FetchOne(diverged).diverging_epoch,
            source_->has.checks_divergence ? std::optional(old_end) : std::nullopt);

  for (const auto& [epoch, error] : {std::pair{old_epoch, ErrorCode::kFencedLeaderEpoch},
                                     {new_epoch + 100, ErrorCode::kUnknownLeaderEpoch},
                                     {kNoEpoch, ErrorCode::kNone}}) {
    PartitionFetch from = source_->From(0, 0);
    from.source.current_epoch = epoch;
    EXPECT_EQ(source_->FetchOne(from).error, error);
    EXPECT_EQ(ErrorCodeOf(source_->EndOffsets({{from.source, old_epoch}})[0].status()), error);
    EXPECT_EQ(ErrorCodeOf(source_->LogStarts({from.source})[0].status()), error);
  }
}

// Mirrors, configs, groups and ACLs.

TEST_P(SourceClientContract, ALookupIsUnsupportedOnlyWithoutMirroring) {
  for (const auto& lookup : source_->LookUp({{source_->name, 0}, {source_->name, 1}})) {
    if (source_->has.mirroring) {
      EXPECT_EQ(Must(lookup), MirrorLookup{});
    } else {
      EXPECT_TRUE(Fails(lookup, IsUnsupported));
    }
  }
}

TEST_P(SourceClientContract, ASourceThatNeverMirroredTheAskerHasNothingToHandOver) {
  const Result<Handover> handover = source_->LookUpHandover();
  if (source_->has.mirroring && handover.ok()) {
    EXPECT_EQ(*handover, Handover{});
  } else {
    EXPECT_TRUE(Fails(handover, IsUnsupported));
  }
}

TEST_P(SourceClientContract, GivesOnlyTheSettingsThatATopicOverrides) {
  const auto configs = source_->Configs({source_->name + "-absent", source_->name});
  EXPECT_EQ(ErrorCodeOf(configs[0].status()), ErrorCode::kUnknownTopicOrPartition);
  EXPECT_EQ(Must(configs[1]), (Properties{{"retention.bytes", "123456789"}}));
}

TEST_P(SourceClientContract, GivesTheSettingsThatATopicInheritsOrSaysThatItCannot) {
  const auto configs = source_->EffectiveConfigs({source_->name + "-absent", source_->name});
  if (IsUnsupported(configs[1].status())) {
    EXPECT_TRUE(Fails(configs[0], IsUnsupported));
    return;
  }
  EXPECT_EQ(ErrorCodeOf(configs[0].status()), ErrorCode::kUnknownTopicOrPartition);
  Properties settings = Must(configs[1]);
  EXPECT_EQ(settings["retention.bytes"], "123456789");
  for (const char* inherited : {"cleanup.policy", "retention.ms", "delete.retention.ms"}) {
    EXPECT_NE(settings[inherited], "") << inherited;
  }
}

TEST_P(SourceClientContract, ListsGroupsAndTheirOffsets) {
  source_->Produce(0, {"a", "b"});
  const GroupOffset position{Offset(2), source_->EpochAt(1), "note"};
  const std::vector<Group> groups = {{source_->name + "-absent"}, {source_->name + "-readers"}};
  source_->harness->CommitOffset(groups[1].id, {source_->name, 0}, position);
  const GroupList list = Must(source_->ListGroups());
  EXPECT_EQ(std::ranges::count(list.groups, groups[1]), 1);
  EXPECT_TRUE(list.unanswered.empty());

  const auto offsets = source_->CallEach<std::vector<PartitionGroupOffset>>(
      groups, [&](const auto& sent, auto done) {
        source_->client->FetchGroupOffsets(sent, std::move(done));
      });
  EXPECT_TRUE(absl::IsNotFound(offsets[0].status()) || Must(offsets[0]).empty());
  const std::vector<PartitionGroupOffset> committed = Must(offsets[1]);
  ASSERT_EQ(committed.size(), 1);
  EXPECT_EQ(committed[0].partition, (TopicPartition{source_->name, 0}));
  EXPECT_EQ(committed[0].position, position);
  EXPECT_FALSE(committed[0].unstable);
}

TEST_P(SourceClientContract, GivesNoSettingThatAGroupOnlyInherits) {
  const Values groups = {source_->name + "-absent", source_->name + "-readers"};
  source_->harness->CommitOffset(groups[1], {source_->name, 0}, {Offset(0)});
  const auto configs = source_->GroupConfigs(groups);
  if (IsUnsupported(configs[0].status())) {
    EXPECT_TRUE(Fails(configs[1], IsUnsupported));
    return;
  }
  EXPECT_EQ(Must(configs[0]), Properties{});
  EXPECT_EQ(Must(configs[1]), Properties{});
}

TEST_P(SourceClientContract, AclsAreUnsupportedOnlyWithoutAnAuthorizer) {
  if (!source_->has.authorizer) {
    EXPECT_TRUE(Fails(source_->DescribeAcls(), IsUnsupported));
    return;
  }
  const Acl acl{
      Acl::Resource::kGroup, source_->name + "-acl", Acl::Pattern::kPrefixed, "User:ann", "*",
      Acl::Operation::kRead, Acl::Permission::kAllow};
  source_->harness->CreateAcl(acl);
  EXPECT_TRUE(source_->Eventually(
      [&] { return std::ranges::count(Must(source_->DescribeAcls()), acl) == 1; }));
}

// Failures.

TEST_P(SourceClientContract, ASourceThatCannotBeReachedFailsEachCallAsRetriable) {
  source_->Connect(source_->harness->unreachable_config());
  ASSERT_NE(source_->client, nullptr) << "a client must not connect when it is created";
  EXPECT_TRUE(Fails(source_->CallOnce<SourceCluster>(
                        [&](auto done) { source_->client->DescribeCluster({}, std::move(done)); }),
                    IsRetriable));
  EXPECT_TRUE(Fails(source_->LookUp({{source_->name, 0}})[0], IsRetriable));
  EXPECT_TRUE(Fails(source_->Configs({source_->name})[0], IsRetriable));
  const Result<Properties> effective = source_->EffectiveConfigs({source_->name})[0];
  EXPECT_TRUE(IsUnsupported(effective.status()) || Fails(effective, IsRetriable));
  const Result<Properties> of_group = source_->GroupConfigs({source_->name})[0];
  EXPECT_TRUE(IsUnsupported(of_group.status()) || Fails(of_group, IsRetriable));
  const Result<Handover> handover = source_->LookUpHandover();
  EXPECT_TRUE(IsUnsupported(handover.status()) || Fails(handover, IsRetriable));
  EXPECT_TRUE(Fails(source_->ListGroups(), IsRetriable));
  EXPECT_TRUE(Fails(source_->DescribeAcls(), IsRetriable));
}

TEST_P(SourceClientContract, TheFactoryNamesASettingThatIsBad) {
  Properties config = source_->harness->config();
  config["bootstrap.servers"] = "";
  absl::Status status;
  source_->harness->Invoke(
      [&] { status = source_->harness->factory().Create("m", config).status(); });
  EXPECT_TRUE(Fails(status, absl::IsInvalidArgument));
  EXPECT_TRUE(absl::StrContains(status.message(), "bootstrap.servers")) << status;
}

}  // namespace
}  // namespace kmirror::testkit
