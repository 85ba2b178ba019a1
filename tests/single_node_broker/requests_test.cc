// The single-node broker, over loopback and on a real disk.
#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fstream>
#include <limits>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "kmirror/single_node_broker/demo/stage.h"
#include "kmirror/single_node_broker/tables/topic_rules.h"
#include "kmirror/wire/internal/protocol/alter_acls.h"
#include "kmirror/wire/internal/protocol/alter_client_quotas.h"
#include "kmirror/wire/internal/protocol/alter_configs.h"
#include "kmirror/wire/internal/protocol/api_versions.h"
#include "kmirror/wire/internal/protocol/client_quotas.h"
#include "kmirror/wire/internal/protocol/fetch.h"
#include "kmirror/wire/internal/protocol/frame.h"
#include "kmirror/wire/internal/protocol/group_admin.h"
#include "kmirror/wire/internal/protocol/group_membership.h"
#include "kmirror/wire/internal/protocol/group_offsets.h"
#include "kmirror/wire/internal/protocol/groups.h"
#include "kmirror/wire/internal/protocol/offsets.h"
#include "kmirror/wire/internal/protocol/produce.h"
#include "kmirror/wire/internal/protocol/scram_credentials.h"
#include "kmirror/wire/internal/protocol/topic_admin.h"

namespace kmirror::broker {
namespace {

using enum ErrorCode;
using demo::Must;
using demo::Site;
using std::string_literals::operator""s;
using wire::FetchRequest;

// A connection that sends whatever it is told to, and need not wait for the answer.
class RawConnection {
 public:
  explicit RawConnection(const Site& site) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const timeval patience = {.tv_sec = 45};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    const sockaddr_in address = {.sin_family = AF_INET,
                                 .sin_port = htons(Must(ParseListener(site.address())).port),
                                 .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
  }
  RawConnection(const RawConnection&) = delete;
  ~RawConnection() { close(socket_); }

  void Write(const std::string& bytes) const {
    send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  template <typename Request>
  static std::string Frame(const Request& request, int16_t version) {
    return std::string(wire::FrameRequest(Request::kApi, {Request::kApi.key, version, 7, "test"},
                                          Must(wire::Encode(request, version))));
  }

  // Nothing if the broker has closed the connection.
  std::optional<std::string> ReadFrame() const {
    uint32_t size = 0;
    const ssize_t got = recv(socket_, &size, sizeof(size), MSG_WAITALL);
    if (got < 0 && errno == EAGAIN) throw demo::Failure("the broker neither answers nor closes");
    if (got != sizeof(size)) return std::nullopt;
    std::string frame(ntohl(size), '\0');
    recv(socket_, frame.data(), frame.size(), MSG_WAITALL);
    return frame;
  }

  template <typename Response>
  Response Read(int16_t version) const {
    const absl::Cord frame(ReadFrame().value());
    const absl::Cord body = Must(wire::ParseResponse(Response::kApi, version, frame)).body;
    return Must(wire::Decode<Response>(body, version));
  }

  template <typename Request>
  typename Request::Response Ask(const Request& request, int16_t version) const {
    Write(Frame(request, version));
    return Read<typename Request::Response>(version);
  }

  bool has_answer() const {
    char byte = 0;
    return recv(socket_, &byte, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
  }

 private:
  int socket_;
};

wire::Batch BatchOf(const std::string& value) {
  return {.records = {{.timestamp_ms = 1000, .value = value}}};
}

class RequestsTest : public testing::Test {
 protected:
  RequestsTest() { client().CreateTopic("t", 2); }

  demo::Cluster& client() { return site_.client(); }
  void Restart() {
    site_.Stop();
    site_.Start();
  }
  Offset Write(const std::string& value, int32_t partition = 0) {
    return Must(client().Produce({"t", partition}, BatchOf(value)));
  }

  FetchRequest FetchFrom(Offset offset) {
    return {.topics = {{"t",
                        client().DescribeTopic("t").topic_id,
                        {{.fetch_offset = offset, .partition_max_bytes = 1 << 20}}}}};
  }
  wire::FetchResponse::Partition Fetch(const FetchRequest& request) {
    return client().Send(request).responses.at(0).partitions.at(0);
  }

  Properties ConfigsOf(const std::string& topic,
                       wire::ConfigSource source = wire::ConfigSource::kTopic) {
    return ConfigsOf(site_, topic, source);
  }
  static Properties ConfigsOf(Site& site, const std::string& topic,
                              wire::ConfigSource source = wire::ConfigSource::kTopic) {
    const auto response = site.client().Send(
        wire::DescribeConfigsRequest{.resources = {{wire::ConfigResourceType::kTopic, topic}}});
    Properties configs;
    for (const auto& config : response.results.at(0).configs) {
      if (config.config_source == source) configs[config.name] = *config.value;
    }
    return configs;
  }

  ErrorCode Alter(const std::string& name, wire::ConfigOperation operation,
                  const std::string& value) {
    const wire::IncrementalAlterConfigsRequest request = {
        .resources = {{wire::ConfigResourceType::kTopic, "t", {{name, operation, value}}}}};
    return client().Send(request).results.at(0).error_code;
  }

  const TopicPartition t0_ = {"t", 0};
  demo::TemporaryDirectory directory_;
  Site site_{directory_.path() / "a"};
};

TEST_F(RequestsTest, EveryAdvertisedVersionIsAnswered) {
  const RawConnection connection(site_);
  const auto versions = connection.Ask(wire::ApiVersionsRequest{}, 3);
  ASSERT_GE(versions.api_keys.size(), 27);
  for (const auto& [key, min, max] : versions.api_keys) {
    for (int16_t version = min; version <= max; ++version) {
      // Zeros read as empty strings and arrays at every version, and as an empty section of tags.
      const wire::RequestHeader header = {key, version, 7};
      std::string zeros(64, '\0');
      // A Produce with acks=0 has no answer. Its acks follow a string of one or two bytes.
      if (key == wire::kProduceApi.key) zeros[version < 3 ? 1 : 3] = 1;
      connection.Write(std::string(wire::FrameRequest({key}, header, absl::Cord(zeros))));
      ASSERT_TRUE(connection.ReadFrame()) << "API " << key << " v" << version;
    }
  }
}

TEST_F(RequestsTest, ANewerClientIsToldHowToAskForVersions) {
  const RawConnection connection(site_);
  connection.Write("\0\0\0\x0b\0\x12\0\x63\0\0\0\7\0\0\0"s);
  EXPECT_EQ(connection.Read<wire::ApiVersionsResponse>(0).error_code, kUnsupportedVersion);
  EXPECT_EQ(connection.Ask(wire::ApiVersionsRequest{}, 0).error_code, kNone);
}

TEST_F(RequestsTest, UnreadableInputClosesOnlyItsOwnConnection) {
  const std::string inputs[] = {
      "\x7f\xff\xff\xff"s,                                // A frame of 2 GiB.
      "\xff\xff\xff\xff"s,                                // A negative size.
      "GET / HTTP/1.1\r\n\r\n"s,                          // Another protocol.
      "\0\0\0\x0a\x03\xe7\0\0\0\0\0\7\0\0"s,              // API 999.
      "\0\0\0\x0a\0\3\0\x63\0\0\0\7\0\0"s,                // Metadata v99.
      "\0\0\0\x0e\0\3\0\1\0\0\0\7\0\0\x7f\xff\xff\xff"s,  // 2^31 topics.
      "\0\0\0\x12\0\3\0\1\0\0\0\7\0\0\0\0\0\1\0\x40"
      "ab"s,  // A name that is cut short.
  };
  for (const std::string& input : inputs) {
    const RawConnection connection(site_);
    connection.Write(input);
    EXPECT_FALSE(connection.ReadFrame()) << testing::PrintToString(input);
  }
  EXPECT_EQ(Write("still here"), Offset(0));
}

TEST_F(RequestsTest, ASmallRequestCannotAskForUnboundedWork) {
  const auto answered = [&](const auto& request, int16_t version) {
    const RawConnection connection(site_);
    connection.Write(RawConnection::Frame(request, version));
    return connection.ReadFrame().has_value();
  };
  using Topics = std::vector<wire::OffsetFetchRequest::Topic>;
  const Topics many = {{"t", std::vector<int32_t>(60'000)}};
  EXPECT_TRUE(answered(wire::OffsetFetchRequest{.groups = {{"a", many}}}, 8));
  EXPECT_FALSE(answered(wire::OffsetFetchRequest{.groups = {{"a", many}, {"b", many}}}, 8));
  const std::string long_name(250, 'x');
  EXPECT_FALSE(answered(FetchRequest{.topics = {{.topic = long_name, .partitions = {{}}}}}, 11));
  EXPECT_FALSE(answered(wire::ProduceRequest{.topics = {{long_name, {{}}}}}, 7));
}

TEST_F(RequestsTest, DamagedRequestsNeverStopTheBroker) {
  constexpr uint32_t kSeed = 1279;
  SCOPED_TRACE(testing::Message() << "seed " << kSeed);
  std::mt19937 random(kSeed);  // NOLINT(bugprone-random-generator-seed): it must repeat.
  Write("one");
  const absl::Cord batch(Must(wire::EncodeBatch(BatchOf("two"))));
  FetchRequest fetch = FetchFrom(Offset(0));
  const std::string frames[] = {
      RawConnection::Frame(fetch, 13),
      RawConnection::Frame(fetch, 4),
      RawConnection::Frame(wire::ProduceRequest{.topics = {{"t", {{0, batch}}}}}, 7),
      RawConnection::Frame(wire::ListOffsetsRequest{.topics = {{"t", {{}}}}}, 4),
      RawConnection::Frame(wire::OffsetForLeaderEpochRequest{.topics = {{"t", {{}}}}}, 4),
      RawConnection::Frame(wire::DeleteRecordsRequest{.topics = {{"t", {{1}}}}}, 2),
      RawConnection::Frame(wire::OffsetCommitRequest{.group_id = "g", .topics = {{"t", {{}}}}}, 6),
  };
  constexpr size_t kSizeAndKey = 6;
  for (int i = 0; i < 700; ++i) {
    std::string frame = frames[i % std::size(frames)];
    frame[kSizeAndKey + random() % (frame.size() - kSizeAndKey)] = static_cast<char>(random());
    const RawConnection connection(site_);
    // The damage may set acks=0, which has no answer. The second request has.
    connection.Write(frame + RawConnection::Frame(wire::ApiVersionsRequest{}, 0));
    ASSERT_NO_THROW(connection.ReadFrame()) << testing::PrintToString(frame);
  }
  EXPECT_EQ(Must(wire::DecodeRecords(client().FetchAll(t0_))).at(0).value, "one");
}

TEST_F(RequestsTest, ConnectionsAboveTheLimitAreRefusedUntilOneCloses) {
  const Site small(directory_.path() / "small", {.connections_max = 1});
  const auto served = [&](const RawConnection& connection) {
    connection.Write(RawConnection::Frame(wire::ApiVersionsRequest{}, 0));
    return connection.ReadFrame().has_value();
  };
  {
    const RawConnection first(small);
    EXPECT_TRUE(served(first));
    EXPECT_FALSE(served(RawConnection(small)));
  }
  EXPECT_TRUE(demo::Poll(absl::Seconds(60), [&] { return served(RawConnection(small)); }));
}

TEST_F(RequestsTest, BadTopicsAreRefusedEachWithItsCause) {
  const auto response = client().Send(
      wire::CreateTopicsRequest{.topics = {{.name = "../up"},
                                           {.name = "t"},
                                           {.name = "none", .num_partitions = 0},
                                           {.name = "many", .num_partitions = 2'000'000'000},
                                           {.name = "copies", .replication_factor = 3},
                                           {.name = "away", .assignments = {{0, {BrokerId(2)}}}},
                                           {.name = "setting", .configs = {{"a b", "1"}}},
                                           {.name = "good"}}});
  std::vector<ErrorCode> errors;
  errors.reserve(response.topics.size());
  for (const auto& topic : response.topics) errors.push_back(topic.error_code);
  EXPECT_EQ(errors, (std::vector{kInvalidTopic, kTopicAlreadyExists, kInvalidPartitions,
                                 kPolicyViolation, kInvalidReplicationFactor,
                                 kInvalidReplicaAssignment, kInvalidConfig, kNone}));
  EXPECT_EQ(client().Send(wire::MetadataRequest{}).topics.size(), 2);
}

TEST_F(RequestsTest, MetadataCreatesATopicOnlyIfAskedToAndAnswersEachOnce) {
  wire::MetadataRequest request = {.allow_auto_topic_creation = false};
  request.topics.emplace(3, wire::MetadataRequest::Topic{.name = "new"});
  EXPECT_EQ(client().Send(request).topics.at(0).error_code, kUnknownTopicOrPartition);
  request.allow_auto_topic_creation = true;
  const wire::MetadataResponse response = client().Send(request);
  ASSERT_EQ(response.topics.size(), 1);
  EXPECT_EQ(response.topics[0].partitions.size(), 1);

  request.topics = {{.topic_id = response.topics[0].topic_id}};
  EXPECT_EQ(client().Send(request).topics.at(0).name, "new");
}

TEST_F(RequestsTest, ARetryIsStoredOnceAndProducerIdsDifferFromAnotherClusters) {
  wire::Batch batch = BatchOf("once");
  batch.producer_id = client().Send(wire::InitProducerIdRequest{}).producer_id;
  batch.producer_epoch = 0;
  batch.base_sequence = 0;
  EXPECT_EQ(Must(client().Produce(t0_, batch)), Offset(0));
  EXPECT_EQ(Must(client().Produce(t0_, batch)), Offset(0));
  EXPECT_EQ(client().Offsets(t0_).end, Offset(1));

  Site other(directory_.path() / "b");
  EXPECT_NE(other.client().Send(wire::InitProducerIdRequest{}).producer_id, batch.producer_id);
}

TEST_F(RequestsTest, ATransactionalProducerGetsAnErrorThatNoClientRetries) {
  const auto found = RawConnection(site_).Ask(
      wire::FindCoordinatorRequest{"x", wire::CoordinatorType::kTransaction}, 2);
  EXPECT_EQ(static_cast<int>(found.error_code), 53);
  EXPECT_EQ(client().Send(wire::InitProducerIdRequest{.transactional_id = "x"}).error_code,
            kInvalidRequest);
}

TEST_F(RequestsTest, AWriteWithoutAcksIsStoredAndNotAnswered) {
  const RawConnection connection(site_);
  const absl::Cord batch(Must(wire::EncodeBatch(BatchOf(std::string(600'000, 'x')))));
  connection.Write(
      RawConnection::Frame(wire::ProduceRequest{.acks = 0, .topics = {{"t", {{0, batch}}}}}, 7));
  const auto fetched = connection.Ask(FetchFrom(Offset(0)), 11);
  EXPECT_EQ(fetched.responses.at(0).partitions.at(0).records.size(), batch.size());
}

TEST_F(RequestsTest, ALongPollEndsOnceThereAreEnoughBytes) {
  FetchRequest request = FetchFrom(Offset(0));
  request.max_wait_ms = 60'000;
  request.min_bytes = 1000;
  const RawConnection consumer(site_);
  consumer.Write(RawConnection::Frame(request, 13));
  Write("too little");
  Write(std::string(1000, 'x'), /*partition=*/1);
  EXPECT_FALSE(consumer.has_answer());
  Write(std::string(1000, 'x'));
  EXPECT_EQ(consumer.Read<wire::FetchResponse>(13).responses.at(0).partitions.at(0).records,
            client().FetchAll(t0_));
}

TEST_F(RequestsTest, ALongPollEndsEmptyAtItsTimeoutAndOnTheTopicsDeletion) {
  FetchRequest request = FetchFrom(Offset(0));
  request.max_wait_ms = 20;
  request.min_bytes = 1;
  EXPECT_EQ(Fetch(request).high_watermark, Offset(0));

  request.max_wait_ms = 60'000;
  const RawConnection consumer(site_);
  consumer.Write(RawConnection::Frame(request, 12));
  client().Send(wire::DeleteTopicsRequest{.topic_names = {"t"}});
  EXPECT_NE(consumer.Read<wire::FetchResponse>(12).responses.at(0).partitions.at(0).error_code,
            kNone);
  EXPECT_EQ(Fetch(request).error_code, kUnknownTopicId);
}

TEST_F(RequestsTest, OnlyTheFirstBatchOfAFetchMayExceedItsLimit) {
  for (const int32_t partition : {0, 0, 1, 1}) Write(std::string(1000, 'x'), partition);
  FetchRequest request = FetchFrom(Offset(0));
  auto& partitions = request.topics[0].partitions;
  partitions.insert(partitions.begin(), partitions[0])->partition = 1;
  const auto batches_within = [&](int32_t max_bytes) {
    request.max_bytes = max_bytes;
    std::vector<size_t> counts;
    const wire::FetchResponse response = client().Send(request);
    for (const auto& answer : response.responses.at(0).partitions) {
      counts.push_back(wire::ScanHeaders(answer.records, wire::CrcCheck::kVerify).size());
    }
    return counts;
  };
  EXPECT_EQ(batches_within(1), (std::vector<size_t>{1, 0}));
  EXPECT_EQ(batches_within(3500), (std::vector<size_t>{2, 1}));
}

TEST_F(RequestsTest, APartitionThatAFetchRepeatsIsReadOnce) {
  Write("once");
  FetchRequest request = FetchFrom(Offset(0));
  request.topics[0].partitions.push_back(request.topics[0].partitions[0]);
  request.topics.push_back(request.topics[0]);
  const wire::FetchResponse response = client().Send(request);
  EXPECT_EQ(response.responses.at(0).partitions.size(), 1);
  EXPECT_TRUE(response.responses.at(1).partitions.empty());
}

TEST_F(RequestsTest, EpochsRiseWithARestartAndShowWhereAReaderDiverges) {
  Write("in epoch 0");
  Restart();
  Write("in epoch 1");
  ASSERT_EQ(client().DescribeTopic("t").partitions.at(0).leader_epoch, LeaderEpoch(1));

  FetchRequest request = FetchFrom(Offset(2));
  request.max_wait_ms = 60'000;
  request.min_bytes = 1;
  request.topics[0].partitions[0].last_fetched_epoch = LeaderEpoch(0);
  EXPECT_EQ(Fetch(request).diverging_epoch.value().end_offset, Offset(1));
  request.topics[0].partitions[0].current_leader_epoch = LeaderEpoch(0);
  EXPECT_EQ(Fetch(request).error_code, kFencedLeaderEpoch);

  const auto ends = client().Send(
      wire::OffsetForLeaderEpochRequest{.topics = {{"t", {{.leader_epoch = LeaderEpoch(0)}}}}});
  EXPECT_EQ(ends.topics.at(0).partitions.at(0).end_offset, Offset(1));
}

TEST_F(RequestsTest, DeletingRecordsRaisesTheStartButNotPastTheEnd) {
  for (const char* value : {"a", "b", "c"}) Write(value);
  const auto delete_before = [&](int64_t offset) {
    const wire::DeleteRecordsRequest request = {.topics = {{"t", {{0, Offset(offset)}}}}};
    return client().Send(request).topics.at(0).partitions.at(0).error_code;
  };
  EXPECT_EQ(delete_before(4), kOffsetOutOfRange);
  EXPECT_EQ(delete_before(2), kNone);
  EXPECT_EQ(client().Offsets(t0_), (OffsetRange{Offset(2), Offset(3)}));
  EXPECT_EQ(Fetch(FetchFrom(Offset(0))).error_code, kOffsetOutOfRange);
}

TEST_F(RequestsTest, AMemberCommitsAnOffsetThatOutlivesARestartWithItsEpoch) {
  const auto joined = client().Send(wire::JoinGroupRequest{.group_id = "g",
                                                           .session_timeout_ms = 600'000,
                                                           .protocol_type = "consumer",
                                                           .protocols = {{"range"}}});
  client().Send(wire::SyncGroupRequest{"g", joined.generation_id, joined.member_id});
  client().Send(wire::OffsetCommitRequest{.group_id = "g",
                                          .generation_id = joined.generation_id,
                                          .member_id = joined.member_id,
                                          .topics = {{"t", {{0, Offset(5), LeaderEpoch(2)}}}}});
  EXPECT_EQ(client().Send(wire::DescribeGroupsRequest{{"g"}}).groups.at(0).group_state, "Stable");
  EXPECT_EQ(client().Send(wire::DeleteGroupsRequest{{"g"}}).results.at(0).error_code,
            kNonEmptyGroup);

  Restart();
  const auto fetched = RawConnection(site_).Ask(wire::OffsetFetchRequest{.group_id = "g"}, 5);
  EXPECT_EQ(fetched.topics.at(0).partitions.at(0).committed_offset, Offset(5));
  EXPECT_EQ(fetched.topics.at(0).partitions.at(0).committed_leader_epoch, LeaderEpoch(2));
  EXPECT_EQ(client().Send(wire::ListGroupsRequest{}).groups.at(0).group_state, "Empty");
  EXPECT_TRUE(client().Send(wire::ListGroupsRequest{.states_filter = {"stable"}}).groups.empty());

  client().Send(wire::DeleteGroupsRequest{{"g"}});
  EXPECT_EQ(client().Committed("g", t0_), kNoOffset);
}

TEST_F(RequestsTest, SettingsOutliveARestartAndGoWithTheirTopic) {
  using enum wire::ConfigOperation;
  EXPECT_EQ(Alter("cleanup.policy", kSet, "delete"), kNone);
  EXPECT_EQ(Alter("cleanup.policy", kAppend, "compact, delete"), kNone);
  EXPECT_EQ(Alter("retention.ms", kSet, "5"), kNone);
  EXPECT_EQ(Alter("retention.ms", kDelete, ""), kNone);
  client().Commit("g", t0_, Offset(0));
  Restart();
  EXPECT_EQ(ConfigsOf("t"), (Properties{{"cleanup.policy", "delete,compact"}}));
  EXPECT_EQ(Alter("cleanup.policy", kSubtract, "delete"), kNone);
  EXPECT_EQ(ConfigsOf("t"), (Properties{{"cleanup.policy", "compact"}}));

  client().Send(wire::DeleteTopicsRequest{.topic_names = {"t"}});
  client().CreateTopic("t", 1);
  EXPECT_TRUE(ConfigsOf("t").empty());
  EXPECT_EQ(client().Committed("g", t0_), kNoOffset);
}

TEST_F(RequestsTest, ATopicSaysThatItKeepsEveryRecordUnlessItSetsARetention) {
  Properties inherited = ConfigsOf("t", wire::ConfigSource::kDefault);
  EXPECT_EQ(inherited["retention.ms"], "-1");
  EXPECT_EQ(inherited["retention.bytes"], "-1");
  EXPECT_EQ(inherited["cleanup.policy"], "delete");

  EXPECT_EQ(Alter("retention.ms", wire::ConfigOperation::kSet, "5"), kNone);
  inherited.erase("retention.ms");
  EXPECT_EQ(ConfigsOf("t", wire::ConfigSource::kDefault), inherited);
}

TEST_F(RequestsTest, ACopyOfAnotherSuchBrokerNeedsNoSettingAndNoWeakerPromise) {
  Write("mirrored");
  EXPECT_EQ(Alter("retention.bytes", wire::ConfigOperation::kSet, "5"), kNone);
  Site b(directory_.path() / "b");
  b.client().CreateMirror("m", {{"bootstrap.servers", site_.address()}});
  b.client().StartMirror("m");
  demo::AwaitPartitions(b, "m", [&](const auto& /*id*/, const auto& partition) {
    return partition.lag == 0 && !ConfigsOf(b, "t").empty();
  });
  EXPECT_EQ(ConfigsOf(b, "t"), (Properties{{"retention.bytes", "5"}}));
  const auto described = b.client().Admin(wire::DescribeClusterMirrorsRequest{});
  EXPECT_TRUE(described.mirrors.at(0).weaker_promises.empty());
}

TEST_F(RequestsTest, LogAppendTimeReplacesAProducersTimestampsAndARetryLearnsTheSame) {
  using enum wire::ConfigOperation;
  EXPECT_EQ(Alter("message.timestamp.type", kSet, "WhenEver"), kInvalidConfig);
  EXPECT_EQ(Alter("message.timestamp.type", kSet, "LogAppendTime"), kNone);
  EXPECT_EQ(Alter("message.timestamp.before.max.ms", kSet, "1"), kNone);
  wire::Batch batch = BatchOf("old");
  batch.producer_id = ProducerId(5);
  batch.base_sequence = batch.producer_epoch = 0;
  std::string bytes = Must(wire::EncodeBatch(batch));
  const auto send = [&] {
    const wire::ProduceRequest request = {.topics = {{"t", {{0, absl::Cord(bytes)}}}}};
    return client().Send(request).topics.at(0).partitions.at(0);
  };
  const int64_t before = absl::ToUnixMillis(absl::Now());
  const int64_t stamp = send().log_append_time_ms;
  EXPECT_GE(stamp, before);
  EXPECT_EQ(Must(wire::DecodeRecords(client().FetchAll(t0_))).at(0).timestamp_ms, stamp);
  ASSERT_TRUE(
      demo::Poll(absl::Seconds(60), [&] { return absl::ToUnixMillis(absl::Now()) > stamp; }));
  EXPECT_EQ(send().log_append_time_ms, stamp);
  bytes.back() ^= 1;
  EXPECT_EQ(send().error_code, kCorruptMessage);
}

TEST_F(RequestsTest, ATopicsLimitsOnTimestampsAndSizeRefuseAWrite) {
  using enum wire::ConfigOperation;
  const auto error = [&](std::initializer_list<int> hours_from_now, size_t bytes = 1) {
    wire::Batch batch;
    for (const int hours : hours_from_now) {
      batch.records.push_back({.timestamp_ms = absl::ToUnixMillis(absl::Now() + absl::Hours(hours)),
                               .value = std::string(bytes, 'x')});
    }
    return ErrorCodeOf(client().Produce(t0_, batch).status());
  };
  EXPECT_EQ(error({-100, 100}, 2000), kNone);
  EXPECT_EQ(Alter("message.timestamp.after.max.ms", kSet, "-1"), kInvalidConfig);
  EXPECT_EQ(Alter("message.timestamp.after.max.ms", kSet, "7200000"), kNone);
  EXPECT_EQ(error({-100, 1}), kNone);
  EXPECT_EQ(error({0, 3, 0}), kInvalidTimestamp);
  EXPECT_EQ(Alter("message.timestamp.difference.max.ms", kSet, "18000000"), kNone);
  EXPECT_EQ(error({-4, 1}), kNone);
  EXPECT_EQ(error({0, -6, 0}), kInvalidTimestamp);
  EXPECT_EQ(error({3}), kInvalidTimestamp);
  EXPECT_EQ(Alter("max.message.bytes", kSet, "1000"), kNone);
  EXPECT_EQ(error({0}, 1000), kMessageTooLarge);
  EXPECT_EQ(client().Offsets(t0_).end, Offset(6));
}

TEST_F(RequestsTest, ACopyStoresItsSourcesBatchesWhateverItsSettingsSay) {
  Site b(directory_.path() / "b");
  b.client().CreateMirror("m", {{"bootstrap.servers", site_.address()},
                                {"topic.properties.exclude", "message.*,max.*"}});
  b.client().StartMirror("m");
  demo::AwaitPartitions(b, "m", [](const auto& /*id*/, const auto& p) { return p.lag == 0; });
  constexpr auto kSet = wire::ConfigOperation::kSet;
  b.client().Send(wire::IncrementalAlterConfigsRequest{
      .resources = {{wire::ConfigResourceType::kTopic,
                     "t",
                     {{"message.timestamp.type", kSet, "LogAppendTime"},
                      {"max.message.bytes", kSet, "1"}}}}});
  Write("mirrored");
  ASSERT_TRUE(demo::Poll(absl::Seconds(60), [&] { return !b.client().FetchAll(t0_).empty(); }));
  EXPECT_EQ(b.client().FetchAll(t0_), client().FetchAll(t0_));
  EXPECT_EQ(ErrorCodeOf(b.client().Produce(t0_, BatchOf("local")).status()), kReadOnlyTopic);
}

TEST_F(RequestsTest, AClientIsToldWhyItCannotGrowACopyThatIsMirroringOrPaused) {
  Site b(directory_.path() / "b");
  b.client().CreateMirror("m", {{"bootstrap.servers", site_.address()}});
  b.client().StartMirror("m");
  const auto refusal = [&] {
    const auto response = b.client().Send(wire::CreatePartitionsRequest{{{"t", 3}}});
    return response.results.at(0).error_message.value_or("");
  };
  EXPECT_TRUE(absl::StrContains(refusal(), "same partitions as its source")) << refusal();
  b.client().Admin(wire::PauseMirrorTopicsRequest{.mirror_name = "m"});
  b.Stop();
  b.Start();
  EXPECT_TRUE(absl::StrContains(refusal(), "same partitions as its source")) << refusal();
  EXPECT_EQ(b.client().DescribeTopic("t").partitions.size(), 2);
}

TEST_F(RequestsTest, AclsAreStoredFilteredAndDeleted) {
  const auto acl = [](const char* name, Acl::Pattern pattern) {
    return wire::CreateAclsRequest::Creation{{Acl::Resource::kTopic, name, pattern, "User:ann", "*",
                                              Acl::Operation::kRead, Acl::Permission::kAllow}};
  };
  using enum Acl::Pattern;
  const auto created = client().Send(
      wire::CreateAclsRequest{{acl("bad", kAny), acl("orders", kLiteral), acl("ord", kPrefixed),
                               acl("*", kLiteral), acl("ord", kLiteral)}});
  EXPECT_EQ(created.results.at(0).error_code, kInvalidRequest);
  Restart();

  wire::DescribeAclsRequest filter = {.resource_name_filter = "orders"};
  EXPECT_EQ(client().Send(filter).resources.size(), 1);
  filter.pattern_type_filter = static_cast<int8_t>(kMatch);
  EXPECT_EQ(client().Send(wire::DeleteAclsRequest{{filter}}).results.at(0).matches.size(), 3);
  const auto left = client().Send(wire::DescribeAclsRequest{});
  ASSERT_EQ(left.resources.size(), 1);
  EXPECT_EQ(left.resources[0].resource_name, "ord");
}

using QuotaEntry = wire::AlterClientQuotasRequest::Entry;
using QuotaFilter = wire::DescribeClientQuotasRequest;

TEST_F(RequestsTest, QuotasAreStoredFilteredAndRemoved) {
  const wire::QuotaEntityPart ann{"user", "ann"};
  const wire::QuotaEntityPart each_user{"user", std::nullopt};
  const wire::QuotaEntityPart app{"client-id", "app"};
  wire::AlterClientQuotasRequest change;
  change.entries.push_back({{ann}, {{"producer_byte_rate", 1024}, {"request_percentage", 0.5}}});
  change.entries.push_back({{app, ann}, {{"consumer_byte_rate", 1}}});
  change.entries.push_back({{each_user}, {{"consumer_byte_rate", 2}}});
  for (const auto& result : client().Send(change).results) EXPECT_EQ(result.error_code, kNone);
  Restart();

  const QuotaFilter::Component is_ann{"user", QuotaFilter::Match::kExact, "ann"};
  const QuotaFilter::Component is_default{"user", QuotaFilter::Match::kDefault};
  const QuotaFilter::Component has_client{"client-id", QuotaFilter::Match::kAny};
  const auto matching = [&](const QuotaFilter& filter) { return client().Send(filter).entries; };
  EXPECT_EQ(matching({}).size(), 3);
  EXPECT_EQ(matching({.components = {is_ann}}).size(), 2);
  EXPECT_EQ(matching({.components = {is_default}}).at(0).values.at(0).value, 2);
  EXPECT_EQ(matching({.components = {has_client}}).at(0).entity.size(), 2);
  EXPECT_EQ(matching({.components = {has_client}, .strict = true}).size(), 0);

  const QuotaFilter only_ann{.components = {is_ann}, .strict = true};
  change.entries = {QuotaEntry{{ann}, {{.key = "producer_byte_rate", .remove = true}}}};
  change.validate_only = true;
  EXPECT_EQ(client().Send(change).results.at(0).entity.at(0).entity_name, "ann");
  EXPECT_EQ(matching(only_ann).at(0).values.size(), 2);
  change.validate_only = false;
  client().Send(change);
  Restart();
  const auto left = matching(only_ann).at(0).values;
  ASSERT_EQ(left.size(), 1);
  EXPECT_EQ(left[0].value, 0.5);
  // kafka-configs asks this too when it describes a user.
  EXPECT_EQ(client().Send(wire::DescribeUserScramCredentialsRequest{}).error_code, kNone);
}

TEST_F(RequestsTest, ABadQuotaOrFilterIsRefusedWithItsCauseAndChangesNothing) {
  const wire::QuotaEntityPart ann{"user", "ann"};
  const wire::QuotaEntityPart nameless{"user", ""};
  const wire::QuotaEntityPart tenant{"tenant", "t"};
  const wire::QuotaEntityPart ip{"ip", "192.0.2.1"};
  const wire::AlterClientQuotasRequest::Operation good{"consumer_byte_rate", 1};
  const auto refuses = [&](const QuotaEntry& entry, const char* cause) {
    const auto result =
        client().Send(wire::AlterClientQuotasRequest{.entries = {entry}}).results.at(0);
    EXPECT_EQ(result.error_code, kInvalidRequest) << cause;
    EXPECT_TRUE(absl::StrContains(result.error_message.value_or(""), cause)) << cause;
  };
  refuses({{tenant}, {good}}, "or else ip");
  refuses({{ann, ip}, {good}}, "or else for an IP address");
  refuses({{nameless}, {good}}, "is empty");
  refuses({{ip}, {good}}, "no such quota");
  refuses({{ann}, {good, good}}, "twice");
  refuses({{ann}, {good, {"odd_rate", 1}}}, "odd_rate");
  refuses({{ann}, {{"producer_byte_rate", 0}}}, "above 0");
  refuses({{ann}, {{"producer_byte_rate", 1.5}}}, "whole number");
  refuses({{ann}, {{"request_percentage", std::numeric_limits<double>::infinity()}}}, "finite");
  refuses({{ip}, {{"connection_creation_rate", 1e10}}}, "too large");
  EXPECT_TRUE(client().Send(QuotaFilter{}).entries.empty());

  const QuotaFilter::Component users{"user", QuotaFilter::Match::kAny};
  const auto error_with = [&](const QuotaFilter::Component& other) {
    return client().Send(QuotaFilter{.components = {users, other}}).error_code;
  };
  EXPECT_EQ(error_with({"client-id", QuotaFilter::Match::kAny}), kNone);
  EXPECT_EQ(error_with({"client-id", QuotaFilter::Match::kExact}), kInvalidRequest);
  EXPECT_EQ(error_with({"ip", QuotaFilter::Match::kAny}), kInvalidRequest);
  EXPECT_EQ(error_with(users), kInvalidRequest);
}

TEST_F(RequestsTest, AMirrorTopicRefusesEveryChangeUntilItIsStoppedEvenAcrossARestart) {
  Write("mirrored");
  Site b(directory_.path() / "b");
  b.client().CreateMirror("m", {{"bootstrap.servers", site_.address()}});
  b.client().StartMirror("m");
  demo::AwaitPartitions(b, "m", [](const auto& /*id*/, const auto& p) { return p.lag == 0; });
  const auto errors = [&] {
    const wire::DeleteRecordsRequest trim = {.topics = {{"t", {{0, Offset(1)}}}}};
    return std::vector{
        ErrorCodeOf(b.client().Produce(t0_, BatchOf("local")).status()),
        b.client().Send(trim).topics.at(0).partitions.at(0).error_code,
        b.client().Send(wire::CreatePartitionsRequest{{{"t", 3}}}).results.at(0).error_code};
  };
  const auto deletion = [&] {
    return b.client().Send(wire::DeleteTopicsRequest{{"t"}}).results.at(0).error_code;
  };
  const std::vector refused = {kReadOnlyTopic, kInvalidClusterMirrorState,
                               kInvalidClusterMirrorState};
  EXPECT_EQ(errors(), refused);
  b.Stop();
  b.Start();
  EXPECT_EQ(deletion(), kInvalidClusterMirrorState);
  EXPECT_EQ(errors(), refused);
  demo::StopMirror(b, "m");
  EXPECT_EQ(errors(), std::vector(3, kNone));
  // The partition that was just added opens too.
  demo::AwaitPartitions(b, "m", [](const auto& /*id*/, const auto& p) { return p.writable; });
  EXPECT_TRUE(b.client().Produce({"t", 2}, BatchOf("local")).ok());
  EXPECT_EQ(deletion(), kNone);
}

TEST_F(RequestsTest, AWriteThatComesBeforeAStoppedPartitionOpensCanBeRetried) {
  Site b(directory_.path() / "b");
  b.client().CreateMirror("m", {{"bootstrap.servers", site_.address()}});
  b.client().StartMirror("m");
  demo::AwaitPartitions(b, "m", [](const auto& /*id*/, const auto& p) { return p.lag == 0; });
  const absl::Cord batch(Must(wire::EncodeBatch(BatchOf("early"))));
  const auto written = [&] {
    const wire::ProduceRequest request = {.topics = {{"t", {{0, batch}}}}};
    const ErrorCode error = b.client().Send(request).topics.at(0).partitions.at(0).error_code;
    EXPECT_TRUE(error == kNone || error == kNotLeaderOrFollower) << error;
    return error == kNone;
  };
  b.client().Admin(wire::StopMirrorTopicsRequest{.mirror_name = "m"});
  EXPECT_TRUE(demo::Poll(absl::Seconds(60), written));
  b.Stop();
  b.Start();
  EXPECT_TRUE(demo::Poll(absl::Seconds(60), written));
}

TEST_F(RequestsTest, AMirrorReadsNoFileOutsideTheSecretsDirectory) {
  const std::filesystem::path secrets = directory_.path() / "secrets";
  std::filesystem::create_directory(secrets);
  std::ofstream(secrets / "inside.pem") << "not a certificate";
  std::ofstream(directory_.path() / "secrets.pem") << "not a certificate";
  std::filesystem::create_symlink("../secrets.pem", secrets / "link.pem");
  Site b(directory_.path() / "b", {.allowed = {.dirs = {secrets}}});
  const auto error_with = [&](const std::string& file) -> std::string {
    try {
      b.client().CreateMirror("m", {{"bootstrap.servers", site_.address()},
                                    {"security.protocol", "SSL"},
                                    {"ssl.truststore.type", "PEM"},
                                    {"ssl.truststore.location", secrets / file}});
    } catch (const demo::Failure& failure) {
      return failure.what();
    }
    return "";
  };
  for (const char* file : {"../secrets.pem", "link.pem"}) {
    EXPECT_TRUE(absl::StrContains(error_with(file), "allow")) << error_with(file);
  }
  EXPECT_FALSE(absl::StrContains(error_with("inside.pem"), "allow"));
}

TEST(OptionsTest, SettingsAreAppliedAndTheRestAreNamed) {
  BrokerOptions options;
  const auto unused = Must(ApplySettings({{"num.partitions", " 3 "},
                                          {"auto.create.topics.enable", "FALSE"},
                                          {"advertised.listeners", "PLAINTEXT://[::1]:9092"},
                                          {"mirror.metadata.refresh.interval.ms", "2000"},
                                          {"ssl.key.password", "secret"}},
                                         options));
  EXPECT_EQ(options.default_partitions, 3);
  EXPECT_FALSE(options.auto_create_topics);
  EXPECT_EQ(options.advertised.value().host, "::1");
  EXPECT_EQ(options.engine.metadata_refresh_interval, absl::Seconds(2));
  EXPECT_EQ(unused, std::vector{"ssl.key.password"s});
  EXPECT_EQ(options.settings.size(), 4);
}

TEST(OptionsTest, AListenerIsOnLoopbackUnlessItNamesAHost) {
  EXPECT_EQ(Must(ParseListener(":0")), (Address{"127.0.0.1", 0}));
  EXPECT_EQ(Must(ParseListener("[::]:1")), (Address{"::", 1}));
  EXPECT_FALSE(ParseListener("::1").ok());
}

TEST(OptionsTest, ABadSettingIsNamed) {
  const std::pair<std::string, std::string> cases[] = {
      {"advertised.listeners", "PLAINTEXT://a:0"},
      {"advertised.listeners", "PLAINTEXT://a:1,PLAINTEXT://b:2"},
      {"advertised.listeners", "SSL://a:1"},
      {"auto.create.topics.enable", "yes"},
      {"log.segment.bytes", "2147483648"},
      {"metrics.listen", "9404"},
      {"mirror.credential.dirs", "relative"},
      {"node.id", "-1"},
      {"num.io.threads", "65"}};
  for (const auto& [key, value] : cases) {
    BrokerOptions options;
    const absl::Status status = ApplySettings({{key, value}}, options).status();
    EXPECT_TRUE(absl::StartsWith(status.message(), absl::StrCat(key, ": '", value, "'"))) << status;
  }
}

}  // namespace
}  // namespace kmirror::broker
