// The TCP source client against scripted brokers: connections, metadata and fetches.
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/blocking_connection.h"
#include "kmirror/adapters/client/internal/connection/buffer_pool.h"
#include "kmirror/wire/internal/protocol/describe_cluster.h"
#include "kmirror/wire/internal/protocol/fetch.h"
#include "tests/adapters/client/scripted_broker.h"
#include "tests/adapters/client/source_under_test.h"

namespace kmirror::client {
namespace {

using enum absl::StatusCode;
using Action = ScriptedBroker::Action;
using Received = ScriptedBroker::Received;
using Names = std::vector<std::string>;

Action Silence(const Received&) { return {}; }
Action HangUp(const Received&) { return {.hang_up = true}; }
ScriptedBroker::Handler Bytes(const std::string& bytes) {
  return [bytes](const Received&) { return Action{bytes}; };
}

std::vector<int16_t> VersionsSent(ScriptedBroker& broker, const wire::Api& api) {
  std::vector<int16_t> versions;
  for (const Received& one : broker.Requests(api)) versions.push_back(one.header.api_version);
  return versions;
}

wire::MetadataResponse::Topic Orders() {
  return {.name = "orders",
          .topic_id = IdOf(7),
          .partitions = {{ErrorCode::kLeaderNotAvailable, 1, kNoBroker, LeaderEpoch(9)},
                         {ErrorCode::kNone, 0, BrokerId(1), LeaderEpoch(4)}}};
}

wire::FetchResponse Serving(wire::FetchResponse::Partition partition) {
  return {.session_id = 55, .responses = {{"orders", IdOf(7), {std::move(partition)}}}};
}

FetchRequest FetchOrders(int32_t channel = 0) {
  return FetchOf({Wanted("orders", 0, IdOf(7))}, channel);
}

TEST(Negotiation, AsksAgainWhenApiVersionsIsRefused) {
  ScriptedBroker broker(Kafka21());
  ASSERT_TRUE(SourceUnderTest(broker.address()).Describe().ok());
  EXPECT_EQ(VersionsSent(broker, wire::kApiVersionsApi), (std::vector<int16_t>{3, 0}));
  EXPECT_EQ(VersionsSent(broker, wire::kMetadataApi).back(), 7);
}

TEST(Negotiation, TriesAnOlderVersionWhenTheBrokerHangsUp) {
  ScriptedBroker broker(Kafka21());
  broker.OnRaw(wire::kApiVersionsApi, [&](const Received& request) {
    return request.header.api_version > 2 ? HangUp(request) : broker.Versions(request);
  });
  EXPECT_EQ(SourceUnderTest(broker.address()).Describe().value().id, "source");
}

TEST(Negotiation, ReadsOnlyTheErrorCodeOfARefusalThatIsNotV0) {
  ScriptedBroker broker(Kafka21());
  broker.OnRaw(wire::kApiVersionsApi, [&](const Received& request) {
    Action answer = broker.Versions(request);
    if (request.header.api_version <= 2) return answer;
    // The body is that of librdkafka's mock cluster.
    return Action{std::string("\0\0\0\x11", 4) + answer.bytes.substr(4, 4) +
                  std::string("\0\x23\x01\0\x12\0\0\0\x02\0\0\0\0", 13)};
  });
  EXPECT_EQ(SourceUnderTest(broker.address()).Describe().value().id, "source");
}

TEST(Negotiation, NamesWhatARefusedSourceLacks) {
  const auto refusal = [](const MaxVersions& versions) {
    ScriptedBroker broker(versions);
    const absl::Status status = SourceUnderTest(broker.address()).Describe().status();
    EXPECT_TRUE(broker.Requests(wire::kMetadataApi).empty());
    return std::string(status.message().substr(broker.address().size()));
  };
  EXPECT_EQ(
      refusal({{1, 6}, {2, 2}, {3, 5}, {18, 2}}),
      ": the source serves Fetch only up to v6; mirroring needs v10, as in Kafka 2.1 or later");
  EXPECT_EQ(refusal({{1, 11}, {3, 7}, {18, 2}}),
            ": the broker serves no ListOffsets from v1 to v7");
  EXPECT_EQ(refusal({{1, 17}, {18, 3}}),
            ": the broker serves no Metadata from v2 to v12; is this a controller's listener?");
}

TEST(Negotiation, SaysWhatASourceCannotDo) {
  ScriptedBroker kafka(Kafka21());
  const SourceAbilities all = SourceUnderTest(kafka.address()).Describe().value().abilities;
  EXPECT_TRUE(all.ends_epochs && all.lists_groups && all.describes_configs);

  ScriptedBroker other({{1, 12}, {2, 5}, {3, 12}, {18, 3}});
  other.Always<wire::FetchRequest>(Serving({}));
  SourceUnderTest source(other.address());
  const SourceAbilities none = source.Describe().value().abilities;
  EXPECT_FALSE(none.ends_epochs || none.lists_groups || none.describes_configs);
  EXPECT_FALSE(source.Fetch(FetchOrders()).value().checks_divergence);
}

TEST(Negotiation, NamesNoTopicToABrokerThatWouldCreateIt) {
  ScriptedBroker broker({{1, 11}, {2, 5}, {3, 2}, {18, 2}});
  broker.Describes("source", {broker.AsBroker(1)}, {Orders(), {.name = "other"}});
  const Names names = {"gone", "orders"};
  const SourceCluster cluster = SourceUnderTest(broker.address()).Describe({names}).value();
  EXPECT_FALSE(broker.Last<wire::MetadataRequest>().topics.has_value());
  ASSERT_EQ(cluster.topics.size(), 2);
  EXPECT_EQ(cluster.topics[0].error, ErrorCode::kUnknownTopicOrPartition);
  EXPECT_EQ(cluster.topics[1].leaders.size(), 2);
}

TEST(Connecting, NamesEachAddressAndItsCause) {
  const ClosedPort first;
  const ClosedPort second;
  EXPECT_TRUE(Fails(SourceUnderTest(first.address() + "," + second.address()).Describe(),
                    kUnavailable,
                    absl::StrCat(first.address(), ": Connection refused; ", second.address(),
                                 ": Connection refused")));
}

TEST(Connecting, PassesOverDeadBootstrapServersAndResolvesNames) {
  const ClosedPort dead;
  ScriptedBroker broker;
  SourceUnderTest source(absl::StrCat(dead.address(), ",localhost:", broker.port()),
                         {{"client.id", "dr"}});
  ASSERT_TRUE(source.Describe().ok());
  EXPECT_EQ(broker.Requests(wire::kMetadataApi)[0].header.client_id, "dr");
}

TEST(Connecting, UsesOtherBrokersOnceTheBootstrapServerIsGone) {
  ScriptedBroker first;
  ScriptedBroker second;
  first.Describes("source", {first.AsBroker(1), second.AsBroker(2)});
  SourceUnderTest source(first.address());
  ASSERT_TRUE(source.Describe().ok());
  first.StopListening();
  first.HangUpOnAll();
  EXPECT_TRUE(source.Describe().ok());
  EXPECT_FALSE(second.Requests(wire::kMetadataApi).empty());
}

TEST(Connecting, TimesOutOnASilentServer) {
  ScriptedBroker broker;
  broker.OnRaw(wire::kApiVersionsApi, Silence);
  SourceUnderTest source(broker.address(), {{"socket.connection.setup.timeout.ms", "100"}});
  EXPECT_TRUE(Fails(source.Describe(), kUnavailable, broker.address() + ": timed out"));
}

TEST(Connecting, SaysWhatElseAnswersAtTheAddress) {
  const std::pair<ScriptedBroker::Handler, const char*> cases[] = {
      {Bytes("HTTP/1.1 400 Bad Request\r\n"), "an HTTP server"},
      {Bytes(std::string("\x15\x03\x03\x00\x02\x02\x50", 7)), "the listener expects TLS"},
      {Bytes("\x7f\xff\xff\xff"), "a frame of 2147483647 bytes is over the limit"},
      {Bytes(std::string("\0\0\0\x06\0\0\0\x63\0\0", 10)), "correlation id 99"},
      {Bytes(std::string("\0\0\0\x0b\0\0\0\0\0\0\xff\xff\xff\xff\x07", 15)), "ApiVersions"},
      {HangUp, "is this Kafka 2.1 or later"}};
  for (const auto& [handler, text] : cases) {
    ScriptedBroker broker;
    broker.OnRaw(wire::kApiVersionsApi, handler);
    EXPECT_TRUE(Fails(SourceUnderTest(broker.address()).Describe(), kUnavailable, text));
  }
}

TEST(Connecting, SuggestsSaslWhenTheFirstRealRequestIsDropped) {
  ScriptedBroker broker;
  broker.OnRaw(wire::kMetadataApi, HangUp);
  EXPECT_TRUE(Fails(SourceUnderTest(broker.address()).Describe(), kUnavailable, "requires SASL"));
}

TEST(Connecting, ClosesIdleConnectionsAndOpensNewOnes) {
  ScriptedBroker broker;
  SourceUnderTest source(broker.address(), {{"connections.max.idle.ms", "500"}});
  ASSERT_TRUE(source.Describe().ok());
  broker.WaitForOpenConnections(0);
  EXPECT_TRUE(source.Describe().ok());
}

TEST(Metadata, GivesLeadersByPartitionAndTopicsInTheOrderAsked) {
  ScriptedBroker broker;
  broker.Describes("source", {broker.AsBroker(1)},
                   {{.error_code = ErrorCode::kUnknownTopicOrPartition, .name = "gone"}, Orders()});
  const SourceCluster cluster =
      SourceUnderTest(broker.address()).Describe({Names{"orders", "gone", "left-out"}}).value();
  ASSERT_EQ(cluster.topics.size(), 3);
  EXPECT_EQ(cluster.topics[0].id, IdOf(7));
  EXPECT_EQ(cluster.topics[0].leaders, (std::vector<SourceLeader>{{BrokerId(1), LeaderEpoch(4)},
                                                                  {kNoBroker, LeaderEpoch(9)}}));
  EXPECT_EQ(cluster.topics[1].error, ErrorCode::kUnknownTopicOrPartition);
  EXPECT_EQ(cluster.topics[2].error, ErrorCode::kLeaderNotAvailable);
  for (const Received& request : broker.Requests(wire::kMetadataApi)) {
    EXPECT_FALSE(ScriptedBroker::Read<wire::MetadataRequest>(request).allow_auto_topic_creation);
  }
}

TEST(Metadata, DropsTheEpochsOfBrokersThatLetThemGoStale) {
  ScriptedBroker broker(Kafka21());
  broker.Describes("source", {broker.AsBroker(1)}, {Orders()});
  const SourceTopic topic = SourceUnderTest(broker.address()).Describe().value().topics.at(0);
  EXPECT_FALSE(topic.id.known());
  EXPECT_EQ(topic.leaders.at(0), (SourceLeader{BrokerId(1), kNoEpoch}));
}

TEST(Metadata, MarksTopicsWithBadNamesOrPartitionNumbers) {
  ScriptedBroker broker;
  broker.Describes("source", {broker.AsBroker(1)},
                   {{.name = "../etc"},
                    {.name = "huge", .partitions = {{.partition_index = 2'000'000'000}}},
                    {.name = "negative", .partitions = {{.partition_index = -1}}}});
  const SourceCluster cluster = SourceUnderTest(broker.address()).Describe().value();
  ASSERT_EQ(cluster.topics.size(), 3);
  for (const SourceTopic& topic : cluster.topics) {
    EXPECT_NE(topic.error, ErrorCode::kNone) << topic.name;
    EXPECT_TRUE(topic.leaders.empty());
  }
}

TEST(Metadata, ComesFromAnotherBrokerAfterASignThatItIsOld) {
  ScriptedBroker cut_off;
  ScriptedBroker current;
  cut_off.Describes("source", {cut_off.AsBroker(1), current.AsBroker(2)});
  current.Describes("source", {current.AsBroker(2)}, {Orders()});
  cut_off.Always<wire::FetchRequest>(Serving({.error_code = ErrorCode::kNotLeaderOrFollower}));
  SourceUnderTest source(cut_off.address());
  EXPECT_TRUE(source.Describe().value().topics.empty());
  EXPECT_TRUE(source.Describe().value().topics.empty());
  ASSERT_TRUE(source.Fetch(FetchOrders()).ok());
  EXPECT_EQ(source.Describe().value().topics.size(), 1);
}

TEST(Identity, AnotherClusterAtTheAddressIsNotReadUntilItIsDescribed) {
  ScriptedBroker broker;
  broker.Always<wire::FetchRequest>({});
  SourceUnderTest source(broker.address());
  ASSERT_EQ(source.Describe().value().id, "source");
  broker.HangUpOnAll();
  broker.Describes("other", {broker.AsBroker(1)});

  const std::string text = "belongs to cluster other, not to source";
  EXPECT_TRUE(Fails(source.Fetch(FetchOrders()), kUnavailable, text));
  EXPECT_TRUE(Fails(source.Call(&SourceClient::ListGroups), kUnavailable, text));
  EXPECT_TRUE(Fails(
      source.Call(&SourceClient::EndOffsetsForEpochs, BrokerId(1), std::vector<EpochQuery>(1)),
      kUnavailable, text));
  EXPECT_TRUE(broker.Requests(wire::kFetchApi).empty());
  EXPECT_EQ(source.Describe().value().id, "other");
}

class Fetching : public testing::Test {
 protected:
  Fetching() { broker.Always<wire::FetchRequest>(Serving({})); }

  ScriptedBroker broker;
  SourceUnderTest source{broker.address()};
};

TEST_F(Fetching, AsksAsAConsumerInTheGivenOrder) {
  FetchRequest request = FetchOf({Wanted("orders", 2, IdOf(7)), Wanted("orders", 0, IdOf(7)),
                                  Wanted("users", 0, IdOf(8)), Wanted("orders", 1, IdOf(7))});
  request.max_wait = absl::Milliseconds(250);
  ASSERT_TRUE(source.Fetch(request).ok());
  const auto sent = broker.Last<wire::FetchRequest>();
  EXPECT_EQ(sent.max_wait_ms, 250);
  EXPECT_EQ(sent.max_bytes, 10 << 20);
  EXPECT_EQ(sent.isolation_level, wire::IsolationLevel::kReadUncommitted);
  ASSERT_EQ(sent.topics.size(), 3);
  EXPECT_EQ(sent.topics[1].topic_id, IdOf(8));
  ASSERT_EQ(sent.topics[0].partitions.size(), 2);
  const wire::FetchRequest::Partition& first = sent.topics[0].partitions[0];
  EXPECT_EQ(first.partition, 2);
  EXPECT_EQ(first.fetch_offset, Offset(100));
  EXPECT_EQ(first.current_leader_epoch, LeaderEpoch(4));
  EXPECT_EQ(first.last_fetched_epoch, LeaderEpoch(3));
}

TEST_F(Fetching, GivesBatchesInOnePieceAndReusesTheirMemory) {
  const std::string batches(3 << 20, 'b');
  broker.Always<wire::FetchRequest>(Serving({.high_watermark = Offset(200),
                                             .log_start_offset = Offset(5),
                                             .records = absl::Cord(batches)}));
  const auto fetch = [&] { return source.Fetch(FetchOrders()).value(); };
  const auto memory = [](const FetchResponse& response) -> const void* {
    return response.partitions.at(0).batches.TryFlat().value().data();
  };
  FetchResponse first = fetch();
  EXPECT_EQ(first.partitions.at(0).partition, (TopicPartition{"orders", 0}));
  EXPECT_EQ(first.partitions[0].high_watermark, Offset(200));
  EXPECT_EQ(first.partitions[0].log_start, Offset(5));
  EXPECT_TRUE(first.checks_divergence);
  EXPECT_GT(first.buffer_bytes, batches.size());
  EXPECT_LE(first.buffer_bytes, 4 << 20);

  const FetchResponse second = fetch();
  const void* const first_memory = memory(first);
  EXPECT_NE(memory(second), first_memory);
  first = {};
  EXPECT_EQ(memory(fetch()), first_memory);
  source.Destroy();
  EXPECT_TRUE(second.partitions[0].batches == batches);
}

TEST(BufferPool, KeepsFewerIdleBuffersWhileManyAreInUse) {
  constexpr size_t kMiB = 1 << 20;
  internal::BufferPool pool(4 * kMiB);
  pool.Take(3 * kMiB);
  const auto first = pool.Take(4 * kMiB);
  EXPECT_EQ(pool.idle_bytes(), 3 * kMiB);
  const auto second = pool.Take(2 * kMiB);
  EXPECT_EQ(pool.idle_bytes(), 0);
}

TEST_F(Fetching, TakesABatchThatIsFarLargerThanWasAskedFor) {
  std::string batch;
  while (batch.size() < 6 << 20) absl::StrAppend(&batch, batch.size(), std::string(1000, '.'));
  broker.Always<wire::FetchRequest>(Serving({.records = absl::Cord(batch)}));
  FetchRequest request = FetchOrders();
  request.max_bytes = 1;
  EXPECT_TRUE(source.Fetch(request).value().partitions.at(0).batches.TryFlat() == batch);
}

TEST_F(Fetching, ReadsALargeResponseOnlyOnceThereIsRoomForIt) {
  const std::string batch(3 << 20, 'b');
  broker.Always<wire::FetchRequest>(Serving({.records = absl::Cord(batch)}));
  std::promise<std::pair<size_t, std::function<void()>>> asked;
  FetchRequest request = FetchOrders();
  request.max_bytes = 1;
  request.make_room = [&](size_t bytes, std::function<void()> granted) {
    asked.set_value({bytes, std::move(granted)});
  };
  auto reply = source.Start(&SourceClient::Fetch, request);
  const auto [bytes, granted] = asked.get_future().get();
  ASSERT_TRUE(source.Describe().ok());
  EXPECT_EQ(reply.wait_for(std::chrono::seconds(0)), std::future_status::timeout);

  granted();
  const FetchResponse response = reply.get().value();
  EXPECT_EQ(response.buffer_bytes, bytes);
  EXPECT_TRUE(response.partitions.at(0).batches == batch);
}

TEST_F(Fetching, NamesTheTopicsOfAnIncrementalResponse) {
  FetchRequest request = FetchOf({Wanted("orders", 0, IdOf(7)), Wanted("users", 3, IdOf(8))});
  request.session_epoch = 0;
  ASSERT_EQ(source.Fetch(request).value().session_id, 55);
  request.session_id = 55;
  request.session_epoch = 1;
  request.forgotten = {request.partitions[1].source};
  request.partitions.clear();
  EXPECT_EQ(source.Fetch(request).value().partitions.at(0).partition.topic, "orders");
  const auto sent = broker.Last<wire::FetchRequest>();
  EXPECT_EQ(sent.session_id, 55);
  EXPECT_EQ(sent.forgotten_topics.at(0).topic_id, IdOf(8));
  EXPECT_EQ(sent.forgotten_topics[0].partitions, std::vector<int32_t>{3});
}

TEST_F(Fetching, ASessionKeepsToNamesOrToIds) {
  const auto fetch = [&](int32_t epoch, TopicId id) {
    FetchRequest request = FetchOf({Wanted("orders", 0, id)});
    request.session_epoch = epoch;
    return source.Fetch(request).value().error;
  };
  EXPECT_EQ(fetch(1, IdOf(7)), ErrorCode::kFetchSessionIdNotFound);
  EXPECT_EQ(fetch(0, {}), ErrorCode::kNone);
  EXPECT_EQ(fetch(1, IdOf(7)), ErrorCode::kNone);
  EXPECT_EQ(fetch(0, IdOf(7)), ErrorCode::kNone);
  EXPECT_EQ(fetch(1, {}), ErrorCode::kFetchSessionTopicIdError);
  EXPECT_EQ(VersionsSent(broker, wire::kFetchApi), (std::vector<int16_t>{12, 12, 16}));
}

TEST_F(Fetching, RefusesATopicThatItDidNotAskFor) {
  EXPECT_TRUE(Fails(source.Fetch(FetchOf({Wanted("users", 0, IdOf(8))})), kUnavailable,
                    "nobody asked for"));
}

TEST_F(Fetching, PassesOnDivergenceAndDoesNotTakeARedirectForTheEnd) {
  broker.Always<wire::FetchRequest>(Serving({.diverging_epoch = {{LeaderEpoch(2), Offset(90)}}}));
  EXPECT_EQ(source.Fetch(FetchOrders()).value().partitions.at(0).diverging_epoch,
            (EpochEnd{LeaderEpoch(2), Offset(90)}));
  broker.Always<wire::FetchRequest>(Serving({.preferred_read_replica = BrokerId(2)}));
  EXPECT_EQ(source.Fetch(FetchOrders()).value().partitions.at(0).error,
            ErrorCode::kReplicaNotAvailable);
}

TEST_F(Fetching, FollowsAHintToABrokerThatNoMetadataNamed) {
  ScriptedBroker leader;
  leader.Always<wire::FetchRequest>(Serving({.high_watermark = Offset(300)}));
  wire::FetchResponse moved = Serving({.error_code = ErrorCode::kNotLeaderOrFollower,
                                       .current_leader = {{BrokerId(2), LeaderEpoch(5)}}});
  moved.node_endpoints = {{{BrokerId(2), "127.0.0.1", leader.port()}}};
  broker.Always<wire::FetchRequest>(moved);
  FetchRequest request = FetchOrders();
  request.channel.broker = BrokerId(2);
  EXPECT_TRUE(Fails(source.Fetch(request), kUnavailable, "source broker 2 is not available"));
  EXPECT_EQ(source.Fetch(FetchOrders()).value().partitions.at(0).leader_hint,
            (SourceLeader{BrokerId(2), LeaderEpoch(5)}));
  EXPECT_EQ(source.Fetch(request).value().partitions.at(0).high_watermark, Offset(300));
}

TEST_F(Fetching, FailsOnceAfterItsConnectionWasLost) {
  ASSERT_TRUE(source.Fetch(FetchOrders()).ok());
  broker.HangUpOnAll();
  EXPECT_TRUE(Fails(source.Fetch(FetchOrders()), kUnavailable,
                    broker.address() + ": the broker closed the connection"));
  EXPECT_TRUE(source.Fetch(FetchOrders()).ok());
}

TEST_F(Fetching, ALongPollDelaysNothingElseAndEndsWithItsChannelOrClient) {
  broker.OnRaw(wire::kFetchApi, Silence);
  auto closed = source.Start(&SourceClient::Fetch, FetchOrders(0));
  auto destroyed = source.Start(&SourceClient::Fetch, FetchOrders(1));
  broker.Requests(wire::kFetchApi, 2);
  broker.Always<wire::FetchRequest>(Serving({}));
  EXPECT_TRUE(source.Describe().ok());
  EXPECT_TRUE(source.Fetch(FetchOrders(2)).ok());
  EXPECT_TRUE(Fails(source.Fetch(FetchOrders(0)), kInternal, "already has a fetch"));

  source.CloseChannel({BrokerId(1), 0});
  EXPECT_TRUE(Fails(closed.get(), kUnavailable, "channel was closed"));
  broker.WaitForOpenConnections(3);
  source.Destroy();
  EXPECT_TRUE(Fails(destroyed.get(), kUnavailable, "client was closed"));
  broker.WaitForOpenConnections(0);
}

TEST_F(Fetching, TimesOutAfterTheLongPollAndTheRequestTimeout) {
  broker.OnRaw(wire::kFetchApi, Bytes(std::string("\0\0\x10\0half", 8)));
  SourceUnderTest impatient(broker.address(), {{"request.timeout.ms", "1500"}});
  FetchRequest request = FetchOrders();
  request.max_wait = absl::Milliseconds(20);
  EXPECT_TRUE(Fails(impatient.Fetch(request), kUnavailable, "no response to Fetch within 1520 ms"));
}

TEST(OldSource, CannotMultiplyALongNameByItsPartitions) {
  ScriptedBroker broker(Kafka21());
  wire::FetchResponse response = {.responses = {{std::string(30'000, 'n')}}};
  response.responses[0].partitions.resize(3000);
  broker.Always<wire::FetchRequest>(response);
  EXPECT_TRUE(Fails(SourceUnderTest(broker.address()).Fetch(FetchOrders()), kUnavailable,
                    "more memory than the limit"));
}

TEST(OldSource, ShrinksFetchesUntilTheyFitTheQuota) {
  ScriptedBroker broker(Kafka21());
  broker.On<wire::FetchRequest>([](const wire::FetchRequest& request) {
    return request.max_bytes > 100'000 ? wire::FetchResponse{.throttle_time_ms = 5} : Serving({});
  });
  SourceUnderTest source(broker.address());
  FetchResponse response = source.Fetch(FetchOrders()).value();
  EXPECT_EQ(response.throttle, absl::Milliseconds(5));
  EXPECT_FALSE(response.checks_divergence);
  EXPECT_FALSE(response.checks_topic_id);
  for (int i = 0; i < 5; ++i) response = source.Fetch(FetchOrders()).value();
  EXPECT_EQ(response.partitions.size(), 1);

  broker.Always<wire::FetchRequest>(Serving({}));
  for (int i = 0; i < 30; ++i) ASSERT_TRUE(source.Fetch(FetchOrders()).ok());
  EXPECT_EQ(broker.Last<wire::FetchRequest>().max_bytes, 10 << 20);
  EXPECT_EQ(broker.Last<wire::FetchRequest>().topics.at(0).topic, "orders");
}

std::unique_ptr<BlockingConnection> ToolFor(const std::string& bootstrap) {
  return BlockingConnection::Create({{"bootstrap.servers", bootstrap}}).value();
}

TEST(BlockingConnection, CarriesARequestAndReconnects) {
  const ClosedPort dead;
  ScriptedBroker broker;
  broker.On<wire::DescribeClusterRequest>([](const wire::DescribeClusterRequest& request) {
    return wire::DescribeClusterResponse{.carrier = request.carrier};
  });
  const auto tool = ToolFor(dead.address() + "," + broker.address());
  const absl::Cord large(std::string(8 << 20, 'x'));
  EXPECT_TRUE(tool->Carry({.request_number = 99, .body = large}).value().body == large);

  broker.OnRaw(wire::kDescribeClusterApi, HangUp);
  EXPECT_TRUE(Fails(tool->Carry({}), kDeadlineExceeded, broker.address()));
  EXPECT_EQ(broker.Requests(wire::kDescribeClusterApi).size(), 2);
  EXPECT_EQ(tool->Send(wire::MetadataRequest()).value().cluster_id, "source");
}

TEST(BlockingConnection, TellsAnUnreachableBrokerFromOneWithoutMirroring) {
  const ClosedPort dead;
  EXPECT_TRUE(Fails(ToolFor(dead.address())->Carry({}), kUnavailable, "Connection refused"));
  for (const MaxVersions& versions : {Kafka21(), Kafka44()}) {
    ScriptedBroker broker(versions);
    broker.Always<wire::DescribeClusterRequest>({});
    EXPECT_TRUE(Fails(ToolFor(broker.address())->Carry({}), kUnimplemented,
                      broker.address() + ": the broker has no cluster mirroring"));
  }
}

}  // namespace
}  // namespace kmirror::client
