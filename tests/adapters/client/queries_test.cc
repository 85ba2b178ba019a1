// The TCP source client against scripted brokers: epochs, offsets, groups, configs and ACLs.
#include "absl/strings/str_cat.h"
#include "kmirror/wire/admin.h"
#include "kmirror/wire/internal/admin_messages.h"
#include "kmirror/wire/internal/protocol/describe_acls.h"
#include "kmirror/wire/internal/protocol/describe_cluster.h"
#include "kmirror/wire/internal/protocol/describe_configs.h"
#include "kmirror/wire/internal/protocol/group_offsets.h"
#include "kmirror/wire/internal/protocol/groups.h"
#include "kmirror/wire/internal/protocol/offsets.h"
#include "tests/adapters/client/scripted_broker.h"
#include "tests/adapters/client/source_under_test.h"

namespace kmirror::client {
namespace {

using enum absl::StatusCode;

class Queries : public testing::Test {
 protected:
  auto LookUp() {
    return source.Call(&SourceClient::LookUpMirrors, MirrorLookupRequest{"us", {{"orders", 3}}});
  }

  ScriptedBroker broker;
  SourceUnderTest source{broker.address()};
};

// Epoch E of partition P ends at 100 E + P. Partition 8 is fenced, and 9 is left out.
wire::OffsetForLeaderEpochResponse EpochEnds(const wire::OffsetForLeaderEpochRequest& request) {
  wire::OffsetForLeaderEpochResponse response;
  for (const auto& topic : request.topics) {
    auto& answers = response.topics.emplace_back().partitions;
    response.topics.back().topic = topic.topic;
    for (const auto& [partition, current, epoch] : topic.partitions) {
      if (partition == 9) continue;
      answers.insert(answers.begin(),
                     {partition == 8 ? ErrorCode::kFencedLeaderEpoch : ErrorCode::kNone, partition,
                      epoch, epoch.known() ? Offset(100 * epoch.value() + partition) : kNoOffset});
    }
  }
  return response;
}

EpochQuery EndOf(int32_t partition, int32_t epoch, TopicId id = {}) {
  return {{{"orders", partition}, id, LeaderEpoch(7)}, LeaderEpoch(epoch)};
}

TEST_F(Queries, EpochsAreAnsweredEachInItsPlace) {
  broker.On<wire::OffsetForLeaderEpochRequest>(EpochEnds);
  const std::vector queries = {EndOf(1, 5), EndOf(8, 5), EndOf(0, 2),
                               EndOf(9, 5), EndOf(1, 3), EndOf(2, -1)};
  const auto ends = source.Call(&SourceClient::EndOffsetsForEpochs, BrokerId(1), queries).value();
  ASSERT_EQ(ends.size(), 6);
  EXPECT_EQ(ends[0].value(), (EpochEnd{LeaderEpoch(5), Offset(501)}));
  EXPECT_EQ(ErrorCodeOf(ends[1].status()), ErrorCode::kFencedLeaderEpoch);
  EXPECT_EQ(ends[2].value().end, Offset(200));
  EXPECT_TRUE(Fails(ends[3], kUnavailable, "leaves the partition out"));
  EXPECT_EQ(ends[4].value().end, Offset(301));
  EXPECT_FALSE(ends[5].value().known());
  const auto sent = broker.Last<wire::OffsetForLeaderEpochRequest>();
  EXPECT_EQ(sent.replica_id, kNoBroker);
  EXPECT_EQ(sent.topics.at(0).partitions.at(0).current_leader_epoch, LeaderEpoch(7));
}

TEST_F(Queries, EpochsOfARecreatedTopicAreRefused) {
  broker.On<wire::OffsetForLeaderEpochRequest>(EpochEnds);
  broker.Describes("source", {broker.AsBroker(1)}, {{.name = "orders", .topic_id = IdOf(2)}});
  const std::vector queries = {EndOf(0, 5, IdOf(1)), EndOf(1, 5, IdOf(2))};
  const auto ends = source.Call(&SourceClient::EndOffsetsForEpochs, BrokerId(1), queries).value();
  EXPECT_EQ(ErrorCodeOf(ends.at(0).status()), ErrorCode::kInconsistentTopicId);
  EXPECT_TRUE(ends.at(1).ok());
}

TEST_F(Queries, LogStartsAreTheEarliestOffsets) {
  broker.Always<wire::ListOffsetsRequest>(
      {.topics = {
           {"orders", {{.partition_index = 0, .offset = Offset(42)}, {.partition_index = 1}}}}});
  const std::vector partitions = {EndOf(0, 0).source, EndOf(1, 0).source};
  const auto starts = source.Call(&SourceClient::LogStartOffsets, BrokerId(1), partitions).value();
  EXPECT_EQ(starts.at(0).value(), Offset(42));
  EXPECT_TRUE(IsRetriable(starts.at(1).status()));
  EXPECT_EQ(broker.Last<wire::ListOffsetsRequest>().topics.at(0).partitions.at(0).timestamp, -2);
}

TEST_F(Queries, MirrorsAreLookedUpThroughTheCarrier) {
  wire::LookUpMirrorsResponse answer;
  answer.partitions = {{{}, LeaderEpoch(4), Offset(70), true, {"far"}}};
  broker.Always<wire::DescribeClusterRequest>(
      {.carrier = wire::PackResponse<wire::LookUpMirrorsRequest>(answer)});
  EXPECT_EQ(LookUp().value().at(0).value(),
            (MirrorLookup{{LeaderEpoch(4), Offset(70)}, true, {"far"}}));
  const wire::AdminCarrier sent = broker.Last<wire::DescribeClusterRequest>().carrier.value();
  EXPECT_EQ(wire::UnpackRequest<wire::LookUpMirrorsRequest>(sent).value().cluster_id, "us");
}

TEST_F(Queries, OnlyAStockBrokerHasNoMirroring) {
  EXPECT_TRUE(Fails(LookUp(), kUnavailable, "closed the connection"));
  broker.Always<wire::DescribeClusterRequest>({.error_code = ErrorCode::kUnsupportedVersion});
  EXPECT_TRUE(Fails(LookUp(), kUnknown, "UNSUPPORTED_VERSION"));
  const absl::Status refusal = KafkaError(ErrorCode::kUnsupportedVersion, "too new");
  broker.Always<wire::DescribeClusterRequest>(
      {.carrier = wire::PackResponse<wire::LookUpMirrorsRequest>(refusal)});
  EXPECT_TRUE(Fails(LookUp(), kUnknown, "too new"));

  broker.Always<wire::DescribeClusterRequest>({});
  EXPECT_TRUE(Fails(LookUp(), kUnimplemented, "no cluster mirroring"));
  ScriptedBroker old(Kafka21());
  EXPECT_TRUE(Fails(
      SourceUnderTest(old.address()).Call(&SourceClient::LookUpMirrors, MirrorLookupRequest()),
      kUnimplemented, "no cluster mirroring"));
}

TEST_F(Queries, AHandoverIsUnsupportedOnlyFromABrokerThatDoesNotKnowTheRequest) {
  using Request = wire::LookUpHandoverRequest;
  const auto ask = [&] { return source.Call(&SourceClient::LookUpHandover, std::string("us")); };
  EXPECT_TRUE(Fails(ask(), kUnavailable, "closed the connection"));
  broker.Always<wire::DescribeClusterRequest>({});
  EXPECT_TRUE(Fails(ask(), kUnimplemented, "no cluster mirroring"));
  broker.On<wire::DescribeClusterRequest>([](const wire::DescribeClusterRequest& request) {
    return wire::DescribeClusterResponse{.carrier = wire::RefuseUnknownRequest(*request.carrier)};
  });
  EXPECT_TRUE(Fails(ask(), kUnimplemented, "does not know mirror request"));
  broker.Always<wire::DescribeClusterRequest>(
      {.carrier = wire::PackResponse<Request>(KafkaError(ErrorCode::kSecurityDisabled))});
  EXPECT_TRUE(Fails(ask(), kUnknown, "SECURITY_DISABLED"));

  Request::Response answer;
  answer.topics.push_back({"orders", {{"*", ""}}});
  broker.Always<wire::DescribeClusterRequest>({.carrier = wire::PackResponse<Request>(answer)});
  EXPECT_EQ(ask().value(), (Handover{.unmatched_settings = {{"orders", {{"*", ""}}}}}));
  const wire::AdminCarrier sent = broker.Last<wire::DescribeClusterRequest>().carrier.value();
  EXPECT_EQ(wire::UnpackRequest<Request>(sent).value().cluster_id, "us");
}

TEST_F(Queries, ATopicHasAsManyReplicasAsItsPoorestPartition) {
  const std::vector ids = {BrokerId(1), BrokerId(2), BrokerId(3)};
  broker.Describes("source", {broker.AsBroker(1)},
                   {{.name = "orders",
                     .partitions = {{.partition_index = 0, .replica_nodes = ids},
                                    {.partition_index = 1, .replica_nodes = {ids[0], ids[1]}}}}});
  EXPECT_EQ(source.Describe().value().topics.at(0).replicas, 2);
}

TEST_F(Queries, GroupConfigsAreAskedOnlyOfABrokerThatHasThem) {
  const std::vector<std::string> groups = {"", "g"};
  wire::DescribeConfigsResponse response = {
      .results = {{.resource_name = "g",
                   .configs = {{"own", "1", false, wire::ConfigSource::kGroup},
                               {"inherited", "2", false, wire::ConfigSource::kDefault}}}}};
  broker.Always<wire::DescribeConfigsRequest>(response);
  const auto configs = source.Call(&SourceClient::DescribeGroupConfigs, groups).value();
  EXPECT_EQ(configs.at(0).value(), Properties{});
  EXPECT_EQ(configs.at(1).value(), (Properties{{"own", "1"}}));
  EXPECT_EQ(broker.Last<wire::DescribeConfigsRequest>().resources.size(), 1);

  response.results[0].error_code = ErrorCode::kInvalidRequest;
  broker.Always<wire::DescribeConfigsRequest>(response);
  EXPECT_TRUE(Fails(source.Call(&SourceClient::DescribeGroupConfigs, std::vector{groups[1]}),
                    kUnimplemented, "no group configs"));

  MaxVersions kafka39 = Kafka44();
  kafka39[wire::kMetadataApi.key] = 12;
  ScriptedBroker old(kafka39);
  EXPECT_TRUE(
      Fails(SourceUnderTest(old.address()).Call(&SourceClient::DescribeGroupConfigs, groups),
            kUnimplemented, "no group configs"));
  EXPECT_TRUE(old.Requests(wire::kDescribeConfigsApi).empty());
}

TEST_F(Queries, ConfigsAreOnlyATopicsOwn) {
  broker.On<wire::DescribeConfigsRequest>([](const wire::DescribeConfigsRequest& request) {
    wire::DescribeConfigsResponse response;
    for (const auto& resource : request.resources) {
      const std::string& name = resource.resource_name;
      response.results.push_back(
          {.error_code = name == "t1" ? ErrorCode::kTopicAuthorizationFailed : ErrorCode::kNone,
           .resource_name = name,
           .configs = {{"own", name, false, wire::ConfigSource::kTopic},
                       {"inherited", "1", false, wire::ConfigSource::kStaticBroker},
                       {"secret", "2", false, wire::ConfigSource::kTopic, true}}});
    }
    return response;
  });
  std::vector<std::string> topics(450);
  for (size_t i = 0; i < topics.size(); ++i) topics[i] = absl::StrCat("t", i);
  const auto configs = source.Call(&SourceClient::DescribeTopicConfigs, topics).value();
  EXPECT_EQ(configs.at(449).value(), (Properties{{"own", "t449"}}));
  EXPECT_TRUE(Fails(configs[1], kPermissionDenied, "t1: TOPIC_AUTHORIZATION_FAILED"));
  EXPECT_EQ(broker.Requests(wire::kDescribeConfigsApi).size(), 3);
}

TEST_F(Queries, NoAuthorizerIsNotAnEmptyListOfAcls) {
  broker.Always<wire::DescribeAclsRequest>({.error_code = ErrorCode::kSecurityDisabled});
  EXPECT_TRUE(Fails(source.Call(&SourceClient::DescribeAcls), kUnimplemented, "SECURITY_DISABLED"));
  broker.Always<wire::DescribeAclsRequest>({0, ErrorCode::kClusterAuthorizationFailed, "Request("});
  EXPECT_TRUE(Fails(source.Call(&SourceClient::DescribeAcls), kPermissionDenied,
                    "(it needs Describe on the cluster)"));
  broker.Always<wire::DescribeAclsRequest>({.resources = {{2, "ord", 4, {{"User:a", "*", 3, 3}}}}});
  EXPECT_EQ(source.Call(&SourceClient::DescribeAcls).value(),
            (std::vector<Acl>{{Acl::Resource::kTopic, "ord", Acl::Pattern::kPrefixed, "User:a", "*",
                               Acl::Operation::kRead, Acl::Permission::kAllow}}));
}

TEST_F(Queries, GroupsComeFromEveryBrokerThatAnswers) {
  ScriptedBroker second;
  const ClosedPort dead;
  for (ScriptedBroker* each : {&broker, &second}) {
    each->Describes(
        "source",
        {broker.AsBroker(1), second.AsBroker(2), {BrokerId(3), "127.0.0.1", dead.port()}});
  }
  EXPECT_TRUE(Fails(source.Call(&SourceClient::ListGroups), kUnavailable, dead.address()));
  broker.Always<wire::ListGroupsRequest>(
      {.groups = {{"classic", "consumer", "", "Classic"}, {"commits", "", "", "Classic"}}});
  second.Always<wire::ListGroupsRequest>(
      {.groups = {{"queue", "share", "", "Share"}, {"streams", "streams", "", "Streams"}}});
  const GroupList list = source.Call(&SourceClient::ListGroups).value();
  ASSERT_EQ(list.unanswered.size(), 1);
  EXPECT_NE(list.unanswered[0].find(dead.address()), std::string::npos);
  EXPECT_EQ(
      list.groups,
      (std::vector<Group>{{"classic"}, {"commits"}, {"queue", Group::Kind::kShare}, {"streams"}}));

  second.Always<wire::ListGroupsRequest>(
      {.error_code = ErrorCode::kCoordinatorLoadInProgress, .groups = {{"loaded"}}});
  EXPECT_TRUE(Fails(source.Call(&SourceClient::ListGroups), kUnavailable, "LOAD_IN_PROGRESS"));
  second.Always<wire::ListGroupsRequest>(
      {.error_code = ErrorCode::kUnknownServerError, .groups = {{"some"}}});
  EXPECT_EQ(source.Call(&SourceClient::ListGroups).value().unanswered.size(), 2);
}

// Two brokers. Group N has the offset N, and the second broker coordinates the odd ones.
class TwoCoordinators {
 public:
  explicit TwoCoordinators(const MaxVersions& versions) : even(versions), odd(versions) {
    even.On<wire::FindCoordinatorRequest>([this](const wire::FindCoordinatorRequest& request) {
      wire::FindCoordinatorResponse response{.host = "127.0.0.1", .port = PortFor(request.key)};
      for (const std::string& key : request.coordinator_keys) {
        response.coordinators.push_back({.key = key, .host = "127.0.0.1", .port = PortFor(key)});
      }
      return response;
    });
    even.On<wire::OffsetFetchRequest>([](const auto& request) { return Offsets(request, 0); });
    odd.On<wire::OffsetFetchRequest>([](const auto& request) { return Offsets(request, 1); });
  }

  ScriptedBroker even;
  ScriptedBroker odd;

 private:
  static int Number(const std::string& id) { return id.empty() ? 0 : std::stoi(id); }
  int32_t PortFor(const std::string& id) const { return (Number(id) % 2 ? odd : even).port(); }

  static wire::OffsetFetchResponse Offsets(const wire::OffsetFetchRequest& request, int parity) {
    const auto group = [&](const std::string& id) -> wire::OffsetFetchResponse::Group {
      if (Number(id) % 2 != parity) return {id, {}, ErrorCode::kNotCoordinator};
      if (Number(id) == 2) return {id, {}, ErrorCode::kGroupAuthorizationFailed};
      return {id, {{"orders", {{0, Offset(Number(id)), LeaderEpoch(3), "note"}, {1, kNoOffset}}}}};
    };
    const auto single = group(request.group_id);
    wire::OffsetFetchResponse response{.topics = single.topics, .error_code = single.error_code};
    for (const auto& asked : request.groups) response.groups.push_back(group(asked.group_id));
    return response;
  }
};

void ExpectOffsetsOfManyGroups(TwoCoordinators& cluster) {
  std::vector<Group> groups(5000);
  for (size_t i = 0; i < groups.size(); ++i) groups[i].id = absl::StrCat(i);
  const auto offsets = SourceUnderTest(cluster.even.address())
                           .Call(&SourceClient::FetchGroupOffsets, groups)
                           .value();
  ASSERT_EQ(offsets.size(), groups.size());
  EXPECT_TRUE(Fails(offsets[2], kPermissionDenied, "group 2: GROUP_AUTHORIZATION_FAILED"));
  for (int i = 3; i < std::ssize(groups); ++i) {
    ASSERT_EQ(offsets[i].value().size(), 1);
    ASSERT_EQ(offsets[i]->front().position, (GroupOffset{Offset(i), LeaderEpoch(3), "note"}));
  }
}

TEST(GroupOffsets, ComeInBatchesFromANewSource) {
  TwoCoordinators cluster(Kafka44());
  ExpectOffsetsOfManyGroups(cluster);
  EXPECT_EQ(cluster.even.Requests(wire::kFindCoordinatorApi).size(), 5);
  EXPECT_EQ(cluster.odd.Requests(wire::kOffsetFetchApi).size(), 50);
}

TEST(GroupOffsets, ComeOneByOneFromAnOldSource) {
  TwoCoordinators cluster(Kafka21());
  ExpectOffsetsOfManyGroups(cluster);
}

TEST(GroupOffsets, NeedNoLookupWhileOneBrokerListsTheGroupAndAnswers) {
  TwoCoordinators cluster(Kafka21());
  cluster.even.Describes("source", {cluster.even.AsBroker(1), cluster.odd.AsBroker(2)});
  cluster.odd.Describes("source", {cluster.even.AsBroker(1), cluster.odd.AsBroker(2)});
  // The first broker has not heard that 5 and 7 have moved, and the second has yet to list 7.
  cluster.even.Always<wire::ListGroupsRequest>({.groups = {{"4"}, {"5"}, {"7"}}});
  cluster.odd.Always<wire::ListGroupsRequest>({.groups = {{"3"}, {"5"}}});
  SourceUnderTest source(cluster.even.address());
  const std::vector<Group> groups = source.Call(&SourceClient::ListGroups).value().groups;
  const auto offsets = source.Call(&SourceClient::FetchGroupOffsets, groups).value();
  for (int i = 0; i < 3; ++i) EXPECT_EQ(offsets.at(i).value().at(0).position.offset, Offset(3 + i));
  EXPECT_TRUE(Fails(offsets.at(3), kUnavailable, "NOT_COORDINATOR"));
  EXPECT_EQ(cluster.even.Requests(wire::kFindCoordinatorApi).size(), 1);

  EXPECT_TRUE(source.Call(&SourceClient::FetchGroupOffsets, groups).value().at(3).ok());
  EXPECT_EQ(cluster.even.Requests(wire::kFindCoordinatorApi).size(), 3);
}

TEST(GroupOffsets, AreWholeOrAnError) {
  using enum ErrorCode;
  TwoCoordinators cluster(Kafka44());
  SourceUnderTest source(cluster.even.address());
  const auto answer = [&](ErrorCode of_group, ErrorCode of_partition) {
    cluster.even.Always<wire::OffsetFetchRequest>(
        {.groups = {
             {"4",
              {{"orders", {{0, Offset(1)}, {.partition_index = 1, .error_code = of_partition}}}},
              of_group}}});
    return source.Call(&SourceClient::FetchGroupOffsets, std::vector<Group>{{"4"}}).value().at(0);
  };
  for (const ErrorCode error : {kUnknownTopicOrPartition, kUnknownTopicId, kGroupIdNotFound,
                                kUnsupportedVersion, kUnstableOffsetCommit}) {
    EXPECT_TRUE(Fails(answer(kNone, error), kUnavailable, "orders-1: " + ErrorName(error)));
  }
  EXPECT_TRUE(Fails(answer(kNone, kTopicAuthorizationFailed), kPermissionDenied, "orders-1"));
  EXPECT_TRUE(Fails(answer(kCoordinatorLoadInProgress, kNone), kUnavailable, "LOAD_IN_PROGRESS"));
  EXPECT_TRUE(answer(kGroupIdNotFound, kNone).value().empty());
}

TEST(GroupOffsets, AreNotTakenForDeletedWhileTheirCoordinatorResigns) {
  TwoCoordinators cluster(Kafka21());
  cluster.even.On<wire::OffsetFetchRequest>([&cluster](const auto& /*request*/) {
    const bool first = cluster.even.Requests(wire::kOffsetFetchApi).size() == 1;
    return wire::OffsetFetchResponse{.error_code =
                                         first ? ErrorCode::kNone : ErrorCode::kNotCoordinator};
  });
  const auto answers = SourceUnderTest(cluster.even.address())
                           .Call(&SourceClient::FetchGroupOffsets, std::vector<Group>{{"4"}});
  EXPECT_TRUE(Fails(answers.value().at(0), kUnavailable, "NOT_COORDINATOR"));
}

TEST(GroupOffsets, NameABoundedNumberOfPartitionsInSearchOfFirstCommits) {
  TwoCoordinators cluster(Kafka44());
  wire::MetadataResponse::Topic orders = {.name = "orders"};
  for (int32_t i = 0; i < 101; ++i) orders.partitions.push_back({.partition_index = i});
  cluster.even.Describes("source", {cluster.even.AsBroker(1)}, {orders});
  SourceUnderTest source(cluster.even.address());
  ASSERT_TRUE(source.Describe({.topics = {{"orders"}}}).ok());
  std::vector<Group> groups(500);
  for (size_t i = 0; i < groups.size(); ++i) groups[i].id = absl::StrCat(4 + 2 * i);
  const auto offsets = source.Call(&SourceClient::FetchGroupOffsets, groups).value();
  for (const auto& one : offsets) ASSERT_EQ(one.value().size(), 1);

  size_t named = 0;
  for (const auto& received : cluster.even.Requests(wire::kOffsetFetchApi)) {
    const auto request = ScriptedBroker::Read<wire::OffsetFetchRequest>(received);
    EXPECT_TRUE(request.require_stable);
    for (const auto& group : request.groups) {
      if (group.topics) named += group.topics->at(0).partition_indexes.size();
    }
  }
  EXPECT_EQ(named, 5000);
}

TEST(GroupOffsets, CannotMultiplyALongNameByItsPartitions) {
  TwoCoordinators cluster(Kafka21());
  wire::OffsetFetchResponse response = {.topics = {{std::string(30'000, 'n')}}};
  response.topics[0].partitions.resize(3000, {0, Offset(1)});
  cluster.even.Always<wire::OffsetFetchRequest>(response);
  const auto answers = SourceUnderTest(cluster.even.address())
                           .Call(&SourceClient::FetchGroupOffsets, std::vector<Group>{{"4"}});
  EXPECT_TRUE(Fails(answers.value().at(0), kUnavailable, "more memory than the limit"));
}

TEST(GroupOffsets, AreAskedForWithoutWaitingAndDelayNoOtherCall) {
  TwoCoordinators cluster(Kafka21());
  cluster.even.OnRaw(wire::kOffsetFetchApi, [](const auto&) { return ScriptedBroker::Action(); });
  SourceUnderTest source(cluster.even.address());
  auto offsets =
      source.Start(&SourceClient::FetchGroupOffsets, std::vector<Group>{{"4"}, {"5"}, {"6"}});
  cluster.even.Requests(wire::kOffsetFetchApi, 2);
  EXPECT_TRUE(source.Describe().ok());

  cluster.even.HangUpOnAll();
  const auto answers = offsets.get().value();
  EXPECT_TRUE(Fails(answers.at(0), kUnavailable, cluster.even.address()));
  EXPECT_EQ(answers.at(1).value().at(0).position.offset, Offset(5));
}

TEST(GroupOffsets, OfAShareGroupAreItsStartOffsets) {
  const std::vector<Group> groups = {{"1", Group::Kind::kShare}, {"3"}};
  TwoCoordinators cluster(Kafka44());
  cluster.odd.Always<wire::DescribeShareGroupOffsetsRequest>(
      {.groups = {{"1", {{"orders", IdOf(7), {{2, Offset(17), LeaderEpoch(6)}}}}}}});
  const auto offsets = SourceUnderTest(cluster.even.address())
                           .Call(&SourceClient::FetchGroupOffsets, groups)
                           .value();
  EXPECT_EQ(offsets.at(0).value().at(0).partition, (TopicPartition{"orders", 2}));
  EXPECT_EQ(offsets[0]->at(0).position, GroupOffset{Offset(17)});
  EXPECT_EQ(offsets.at(1).value().at(0).position.offset, Offset(3));
}

}  // namespace
}  // namespace kmirror::client
