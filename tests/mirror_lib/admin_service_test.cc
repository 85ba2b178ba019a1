#include "kmirror/admin_service.h"

#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "gtest/gtest.h"
#include "kmirror/mirror_lookup.h"
#include "tests/mirror_lib/admin_fixture.h"

namespace kmirror {
namespace {

using enum ErrorCode;
using state::DesiredState;
using state::PartitionState;
using testkit::Cluster;
using testkit::Mirror;
using testkit::Mutation;
using Strings = std::vector<std::string>;

Authorizer Deny(Acl::Operation operation, const std::string& name) {
  return [=](Acl::Operation asked, Acl::Resource /*resource*/, absl::string_view on) {
    return asked != operation || on != name;
  };
}

// A broker's metadata, but for its partition records, which cannot be read.
class UnreadableRecords final : public MetadataLog {
 public:
  explicit UnreadableRecords(MetadataLog& real) : real_(real) {}

  void LoadRecords(std::vector<state::PartitionKey> keys,
                   BatchCallback<state::PartitionRecord> done) override {
    std::move(done)(
        std::vector<Result<state::PartitionRecord>>(keys.size(), RetriableError("shard loading")));
  }
  void ChangeCatalog(state::CatalogChange change, Callback<void> done) override {
    real_.ChangeCatalog(std::move(change), std::move(done));
  }
  void StoreRecords(std::vector<PartitionWrite> writes, BatchCallback<void> done) override {
    real_.StoreRecords(std::move(writes), std::move(done));
  }
  void RaiseLeaderEpochs(std::vector<EpochBump> bumps, BatchCallback<void> done) override {
    real_.RaiseLeaderEpochs(std::move(bumps), std::move(done));
  }
  void DescribeTopics(Strings names, BatchCallback<std::optional<LocalTopic>> done) override {
    real_.DescribeTopics(std::move(names), std::move(done));
  }
  void EnsureTopics(std::vector<LocalTopic> topics, BatchCallback<void> done) override {
    real_.EnsureTopics(std::move(topics), std::move(done));
  }

 private:
  MetadataLog& real_;
};

class Admin : public AdminFixture {
 protected:
  wire::CreateClusterMirrorRequest CreateRequest(std::string name = "a-to-b") {
    return {.mirror_name = std::move(name), .config = {{"bootstrap.servers", "a"}}};
  }

  DesiredState Desired(const std::string& topic) { return b.catalog().topics().at(topic).desired; }

  absl::StatusOr<MirrorLookup> LookUp(const std::string& asker, Authorizer may = AllowAll) {
    return LookUpAt(b.broker(1).admin(), asker, std::move(may));
  }

  absl::StatusOr<MirrorLookup> LookUpAt(AdminService& service, const std::string& asker,
                                        Authorizer may = AllowAll) {
    const wire::AdminCarrier request = PackLookup({asker, {{"orders", 0}}}).value();
    return UnpackLookups(Handle(service, request, std::move(may)), 1).value().front();
  }

  wire::AdminCarrier Handle(AdminService& service, wire::AdminCarrier request,
                            Authorizer may = AllowAll) {
    std::optional<wire::AdminCarrier> answer;
    service.Handle(std::move(request), std::move(may),
                   [&](wire::AdminCarrier carrier) { answer = std::move(carrier); });
    EXPECT_TRUE(world.RunUntil([&] { return answer.has_value(); }));
    return answer.value();
  }

  std::string Exchange(int16_t number, int16_t version, const std::string& hex) {
    const wire::AdminCarrier answer =
        Handle(b.broker(0).admin(), {number, version, absl::Cord(absl::HexStringToBytes(hex))});
    EXPECT_EQ(answer.request_number, number);
    return absl::BytesToHexString(std::string(answer.body));
  }
};

TEST_F(Admin, CreateStoresTheSourcesIdAndCopiesNothing) {
  a.acls().push_back({.resource = Acl::Resource::kTopic, .resource_name = "orders"});
  ASSERT_EQ(mirror.Create(), kOk);
  RunOneSync();
  EXPECT_EQ(b.catalog().FindMirror("a-to-b")->source_cluster_id, "a");
  EXPECT_FALSE(b.topic("orders"));
  EXPECT_TRUE(b.acls().empty());
  EXPECT_TRUE(Refused(mirror.Create(), kClusterMirrorAlreadyExists, "a-to-b"));
}

TEST_F(Admin, CreateRefusesABadPatternFilterKeyOrName) {
  EXPECT_TRUE(Refused(mirror.Create({{"topics.include", "("}}), kInvalidConfig, "topics.include"));
  EXPECT_TRUE(Refused(mirror.Create({{"acls.include", "TOPICS"}}), kInvalidConfig, "acls.include"));
  EXPECT_TRUE(Refused(mirror.Create({{"topic.exclude", "x"}}), kInvalidConfig, "topic.exclude"));
  EXPECT_TRUE(Refused(mirror.Create({{"source.cluster.id", "z"}}), kInvalidConfig, "'z'"));
  EXPECT_TRUE(
      Refused(Call(b.broker(0).admin(), CreateRequest("../x")).status(), kInvalidRequest, "../x"));
  EXPECT_TRUE(Refused(Call(b.broker(0).admin(), wire::CreateClusterMirrorRequest{"m"}).status(),
                      kInvalidConfig, "bootstrap.servers"));
  EXPECT_TRUE(b.catalog().mirrors().empty());
}

TEST_F(Admin, CreateNeedsTheSourceUnlessItsIdIsGiven) {
  world.Disconnect(a, b);
  EXPECT_TRUE(Has(mirror.Create().message(), "cannot use the source"));
  auto request = CreateRequest();
  request.config.push_back({"source.cluster.id", "a"});
  EXPECT_TRUE(
      Has(Call(b.broker(0).admin(), request).value().warnings.at(0), "cannot use the source"));
  RunOneSync();
  EXPECT_NE(Describe().sync_steps.at(0).error, "");
}

TEST_F(Admin, AWriteWhoseAnswerWasLostCountsAsDone) {
  Refuse(Mutation::kChangeCatalog, OutcomeUnknownError("lost"), 1);
  EXPECT_EQ(mirror.Create(), kOk);
  Refuse(Mutation::kChangeCatalog, OutcomeUnknownError("lost"), 1);
  EXPECT_EQ(mirror.Delete(), kOk);
  EXPECT_EQ(b.catalog().version().value(), 2);
}

TEST_F(Admin, RetriesTheHostButNotForEver) {
  Refuse(Mutation::kChangeCatalog, RetriableError("no controller"), 5);
  EXPECT_EQ(mirror.Create(), kOk);
  Refuse(Mutation::kChangeCatalog, RetriableError("no controller"));
  EXPECT_TRUE(Has(mirror.Delete().message(), "no controller"));
  const wire::DeleteClusterMirrorRequest request{.mirror_name = "a-to-b", .timeout_ms = 500};
  EXPECT_TRUE(Refused(Call(b.broker(0).admin(), request).status(), kRequestTimedOut, "500ms"));
  RefuseNothing();
  world.RunFor(absl::Minutes(1));
  EXPECT_NE(b.catalog().FindMirror("a-to-b"), nullptr);
}

TEST_F(Admin, RacingRequestsAreAllAppliedInSomeOrder) {
  const auto first = Send(b.broker(0).admin(), CreateRequest("x"));
  const auto second = Send(b.broker(1).admin(), CreateRequest("y"));
  const auto third = Send(b.broker(2).admin(), CreateRequest("y"));
  ASSERT_TRUE(world.RunUntil([&] { return *first && *second && *third; }));
  EXPECT_TRUE((*first)->ok());
  EXPECT_NE((*second)->ok(), (*third)->ok());
  EXPECT_EQ(b.catalog().mirrors().size(), 2);
}

TEST_F(Admin, AlterMergesOrReplacesButKeepsTheSource) {
  world.AddCluster("c");
  ASSERT_EQ(mirror.Create({{"groups.exclude", "x"}}), kOk);
  wire::AlterClusterMirrorRequest request{
      "a-to-b", {{"mirror.alignment", "search"}, {"fetch.backoff.ms", std::nullopt}}};
  ASSERT_EQ(Call(b.broker(0).admin(), request).status(), kOk);
  EXPECT_EQ(b.catalog().FindMirror("a-to-b")->config, (Properties{{"bootstrap.servers", "a:9092"},
                                                                  {"groups.exclude", "x"},
                                                                  {"mirror.alignment", "search"}}));

  request = {"a-to-b", {{"bootstrap.servers", "c"}}, /*replace=*/true};
  EXPECT_TRUE(
      Refused(Call(b.broker(0).admin(), request).status(), kInvalidConfig, "has the id 'c'"));
  EXPECT_TRUE(Refused(mirror.Alter({{"source.cluster.id", "c"}}), kInvalidConfig, "cannot change"));
  request.config = {{"bootstrap.servers", "a"}};
  ASSERT_EQ(Call(b.broker(0).admin(), request).status(), kOk);
  EXPECT_EQ(b.catalog().FindMirror("a-to-b")->config, (Properties{{"bootstrap.servers", "a"}}));
}

TEST_F(Admin, AlterTakesNoStoredSecretToANewAddress) {
  ASSERT_EQ(mirror.Create({{"sasl.jaas.config", "secret"}}), kOk);
  wire::AlterClusterMirrorRequest request{"a-to-b", {{"bootstrap.servers", "a:9093"}}};
  EXPECT_TRUE(Refused(Call(b.broker(0).admin(), request).status(), kInvalidConfig,
                      "needs sasl.jaas.config given again"));
  for (const auto& [key, value] : Properties{{"security.protocol", "SASL_PLAINTEXT"},
                                             {"sasl.mechanism", "PLAIN"},
                                             {"config.providers", "env"},
                                             {"sasl.oauthbearer.token.endpoint.url", "https://b"},
                                             {"ssl.endpoint.identification.algorithm", ""}}) {
    const wire::AlterClusterMirrorRequest weaker{"a-to-b", {{key, value}}};
    EXPECT_TRUE(Refused(Call(b.broker(0).admin(), weaker).status(), kInvalidConfig, "given again"));
  }
  request.config.push_back({"sasl.jaas.config", "another"});
  EXPECT_EQ(Call(b.broker(0).admin(), request).status(), kOk);
}

TEST_F(Admin, AlterTakesNoClientSecretToATokenServerThatIsTrustedAnew) {
  ASSERT_EQ(mirror.Create({{"sasl.oauthbearer.client.credentials.client.secret", "secret"}}), kOk);
  const wire::AlterClusterMirrorRequest request{"a-to-b", {{"sasl.jaas.config", "other"}}};
  EXPECT_TRUE(Refused(Call(b.broker(0).admin(), request).status(), kInvalidConfig, "given again"));
}

TEST_F(Admin, StartRecordsATopicBeforeItExists) {
  a.CreateTopic("other");
  a.CreateTopic("__hidden");
  ASSERT_EQ(mirror.Create({{"topics.exclude", "other,__.*"}}), kOk);
  bool recorded_first = true;
  b.BeforeMutation([&](int32_t /*broker*/, Mutation mutation) {
    if (mutation == Mutation::kEnsureTopics)
      recorded_first &= b.catalog().topics().contains("orders");
    return kOk;
  });
  EXPECT_EQ(Start(b, mirror), (Outcomes{{"orders", kOk}}));
  EXPECT_TRUE(recorded_first);
  EXPECT_EQ(b.topic("orders"), a.topic("orders"));
  EXPECT_FALSE(b.partition("orders").Produce().ok());
  EXPECT_EQ(Start(b, mirror), (Outcomes{{"orders", kOk}}));
  EXPECT_TRUE(Refused(mirror.Start("other.*"), kInvalidRequest, "no source topic"));
  RefuseNothing();
}

TEST_F(Admin, StartLeavesAnUnrelatedLocalTopicAloneAndStartsTheRest) {
  a.CreateTopic("other");
  const testkit::Partition local = b.CreateTopic("orders");
  ASSERT_EQ(mirror.Create(), kOk);
  Outcomes outcomes = Start(b, mirror);
  EXPECT_TRUE(Refused(outcomes["orders"], kTopicAlreadyExists, a.topic("orders")->id.ToString()));
  EXPECT_EQ(outcomes.at("other"), kOk);
  RunOneSync();
  EXPECT_TRUE(local.Produce().ok());
}

TEST_F(Admin, StartRefusesAHostileTopicName) {
  ASSERT_EQ(mirror.Create(), kOk);
  mirror.Intercept({.describe_cluster = [](absl::StatusOr<SourceCluster>& cluster) {
    for (SourceTopic& topic : cluster->topics) topic.name = "../escape";
    return testkit::Delivery::kDeliver;
  }});
  EXPECT_TRUE(Refused(Start(b, mirror)["../escape"], kInvalidTopic, "not a legal"));
  EXPECT_TRUE(b.catalog().topics().empty());
}

TEST_F(Admin, StartGivesATopicOfAnOldSourceAnIdOfItsOwn) {
  const Cluster old =
      world.AddCluster("old", {.version = testkit::SourceVersion::kKafka21, .mirroring = false});
  old.CreateTopic("legacy");
  CatchUp(b.MirrorOf(old));
  const state::TopicRecord& record = b.catalog().topics().at("legacy");
  EXPECT_FALSE(record.source_id.known());
  EXPECT_EQ(record.id, b.topic("legacy")->id);
}

TEST_F(Admin, StartRefusesLoopsOfAnyLength) {
  const Cluster c = world.AddCluster("c");
  CatchUp(mirror);
  CatchUp(c.MirrorOf(b));
  for (const Cluster& source : {a, b, c}) {
    const Mirror back = a.MirrorOf(source);
    ASSERT_EQ(back.Create(), kOk);
    EXPECT_TRUE(Refused(Start(a, back).begin()->second, kInvalidClusterMirrorState, "loop"));
    EXPECT_TRUE(a.catalog().FindMirror(back.name())->discovery_patterns.empty());
  }
  EXPECT_TRUE(a.catalog().topics().empty());
}

TEST_F(Admin, ABrokerThatHasYetToHearOfAStopDoesNotCallTheFailbackALoop) {
  CatchUp(mirror);
  b.broker(2).Sleep();
  FailOver(mirror);
  b.broker(2).Wake();

  const wire::LookUpMirrorsRequest request{.cluster_id = "a", .partitions = {{"orders", 0}}};
  const auto early = Call(b.broker(2).admin(), request).value().partitions.at(0);
  EXPECT_TRUE(IsRetriable(early.error.status())) << early.error.status();
  RunOneSync();
  const auto later = Call(b.broker(2).admin(), request).value().partitions.at(0);
  EXPECT_EQ(later.error.status(), kOk);
  EXPECT_TRUE(later.upstream.empty());
}

TEST_F(Admin, StartDoesNotReadAFailedLookupAsNoLoop) {
  ASSERT_EQ(mirror.Create(), kOk);
  mirror.Intercept({.look_up = [](auto& answer) {
    answer = RetriableError("coordinator loading");
    return testkit::Delivery::kDeliver;
  }});
  EXPECT_TRUE(Has(mirror.Start().message(), "coordinator loading"));
  EXPECT_TRUE(b.catalog().topics().empty());
}

TEST_F(Admin, ATopicMovesToAnotherMirrorOnlyOnceItHasStopped) {
  const Cluster c = world.AddCluster("c");
  CatchUp(mirror);
  CatchUp(c.MirrorOf(a));
  const Mirror other = b.MirrorOf(c);
  ASSERT_EQ(other.Create(), kOk);
  EXPECT_TRUE(Refused(Start(b, other)["orders"], kTopicAlreadyInClusterMirror, "a-to-b"));

  Refuse(Mutation::kAppend, RetriableError("wait"));
  ASSERT_EQ(mirror.Stop(), kOk);
  world.RunFor(absl::Seconds(1));
  EXPECT_TRUE(Refused(Start(b, other)["orders"], kInvalidClusterMirrorState, "STOPPING"));
  EXPECT_TRUE(Refused(mirror.Delete(), kInvalidClusterMirrorState, "orders-0 is STOPPING"));

  RefuseNothing();
  FailOver(mirror);
  EXPECT_EQ(Start(b, other), (Outcomes{{"orders", kOk}}));
  EXPECT_TRUE(world.RunUntil([&] { return other.CaughtUp(); }));
  EXPECT_TRUE(LookUp("a").value().last_mirrored.known());
}

TEST_F(Admin, StartRefusesATopicWithMorePartitionsThanTheSources) {
  CatchUp(mirror);
  FailOver(mirror);
  b.GrowTopic("orders", 2);
  EXPECT_TRUE(Refused(Start(b, mirror)["orders"], kInvalidPartitions, "2 partitions here and 1"));
}

TEST_F(Admin, PauseAndResumePassOverStoppedTopics) {
  a.CreateTopic("other");
  CatchUp(mirror);
  ASSERT_EQ(mirror.Stop("other"), kOk);
  ASSERT_EQ(mirror.Pause(), kOk);
  EXPECT_EQ(Desired("orders"), DesiredState::kPaused);
  EXPECT_TRUE(Refused(Start(b, mirror, "orders")["orders"], kInvalidClusterMirrorState, "resume"));
  ASSERT_EQ(mirror.Resume(), kOk);
  EXPECT_EQ(Desired("orders"), DesiredState::kMirroring);
  EXPECT_EQ(Desired("other"), DesiredState::kStopped);
  EXPECT_TRUE(Refused(mirror.Resume("other.*"), kInvalidRequest, "no mirroring or paused topic"));
}

TEST_F(Admin, StopNeedsNoSourceAndCanBeRepeated) {
  CatchUp(mirror);
  const wire::StopMirrorTopicsRequest nothing{.mirror_name = "a-to-b", .topic_patterns = Strings()};
  EXPECT_EQ(ErrorCodeOf(Call(b.broker(0).admin(), nothing).status()), kInvalidRequest);
  EXPECT_EQ(Desired("orders"), DesiredState::kMirroring);
  a.Crash();
  FailOver(mirror);
  FailOver(mirror);
  EXPECT_TRUE(b.catalog().FindMirror("a-to-b")->discovery_patterns.empty());
}

TEST_F(Admin, RecoverRestartsATerminalFailure) {
  CatchUp(mirror);
  const Cluster c = world.AddCluster("c");
  world.Redirect(a, c);
  ASSERT_TRUE(
      world.RunUntil([&] { return b.partition("orders").state() == PartitionState::kFailed; }));
  world.RunFor(absl::Seconds(1));
  const wire::DescribedPartition failed = Describe().topics.at(0).partitions.at(0);
  EXPECT_EQ(failed.state, "FAILED");
  EXPECT_EQ(failed.retry_attempt, -1);
  EXPECT_TRUE(Has(failed.error_message.value_or(""), "cluster"));

  world.Redirect(a, a);
  ASSERT_EQ(mirror.Recover(), kOk);
  EXPECT_EQ(b.catalog().topics().at("orders").recover_version, b.catalog().version());
  EXPECT_TRUE(world.RunUntil([&] { return mirror.CaughtUp(); }));
}

TEST_F(Admin, DeleteNeedsAStopAndForgetsThePartitionsRecords) {
  CatchUp(mirror);
  EXPECT_TRUE(Refused(mirror.Delete(), kInvalidClusterMirrorState, "orders is MIRRORING"));
  FailOver(mirror);
  ASSERT_EQ(mirror.Delete(), kOk);
  EXPECT_TRUE(Refused(mirror.Stop(), kUnknownClusterMirror, "a-to-b"));
  ASSERT_EQ(mirror.Create(), kOk);
  world.RunFor(absl::Seconds(1));
  EXPECT_EQ(LookUp("a").value(), MirrorLookup());
  EXPECT_EQ(b.partition("orders").ReadCommitted().size(), 3);
  EXPECT_TRUE(b.partition("orders").Produce().ok());
}

TEST_F(Admin, DeleteWaitsForAReplicaThatMissedTheStop) {
  CatchUp(mirror);
  const testkit::Partition orders = b.partition("orders");
  orders.Elect(1);
  b.broker(2).Crash();
  FailOver(mirror);
  for (const int32_t broker : {0, 1}) {
    EXPECT_TRUE(
        Refused(Call(b.broker(broker).admin(), wire::DeleteClusterMirrorRequest{"a-to-b"}).status(),
                kInvalidClusterMirrorState, "orders-0 on broker 2 is not in sync"));
  }
  b.broker(2).Restart();
  EXPECT_EQ(mirror.Delete(), kOk);
  EXPECT_EQ(orders.log(2), orders.log(1));
}

TEST_F(Admin, DeleteWaitsForALeaderThatHasYetToOpen) {
  CatchUp(mirror);
  FailOver(mirror);
  Refuse(Mutation::kSetWritable, RetriableError("wait"));
  b.partition("orders").Elect(1);
  world.RunFor(absl::Seconds(1));
  EXPECT_TRUE(Refused(mirror.Delete(), kInvalidClusterMirrorState,
                      "orders-0 has no leader that takes writes"));
  RefuseNothing();
  ASSERT_TRUE(world.RunUntil([&] { return mirror.Stopped(); }));
  world.RunFor(absl::Seconds(1));
  EXPECT_EQ(mirror.Delete(), kOk);
}

TEST_F(Admin, DeleteDoesNotTakeAnEarlierRunsStopForThisOnes) {
  CatchUp(mirror);
  FailOver(mirror);
  Refuse(Mutation::kStoreRecords, RetriableError("wait"));
  ASSERT_EQ(mirror.Start(), kOk);
  ASSERT_EQ(mirror.Stop(), kOk);
  EXPECT_TRUE(
      Refused(mirror.Delete(), kInvalidClusterMirrorState, "still to process the latest stop"));
  RefuseNothing();
  world.RunFor(absl::Seconds(5));
  EXPECT_EQ(mirror.Delete(), kOk);
}

TEST_F(Admin, ANameSelectsThatTopicAloneAndAMistypedOneIsAnError) {
  a.CreateTopic("v.1");
  a.CreateTopic("v-1");
  CatchUp(mirror);
  const wire::StopMirrorTopicsRequest stop{.mirror_name = "a-to-b",
                                           .topic_patterns = Strings{"v.1", "ordrs"}};
  const auto response = Call(b.broker(0).admin(), stop);
  ASSERT_EQ(response.status(), kOk);
  ASSERT_EQ(response->topics.size(), 2);
  EXPECT_EQ(response->topics[0].topic_name, "ordrs");
  EXPECT_EQ(response->topics[0].error.code, kTopicNotInClusterMirror);
  EXPECT_EQ(response->topics[1].topic_name, "v.1");
}

TEST_F(Admin, AnotherMirrorWaitsForAStopThatNoLeaderHasBegun) {
  const Cluster c = world.AddCluster("c");
  CatchUp(c.MirrorOf(a));
  ASSERT_EQ(mirror.Create(), kOk);
  ASSERT_EQ(b.MirrorOf(c).Create(), kOk);
  Refuse(Mutation::kStoreRecords, RetriableError("wait"));
  ASSERT_EQ(mirror.Start(), kOk);
  ASSERT_EQ(mirror.Stop(), kOk);
  EXPECT_TRUE(Refused(b.MirrorOf(c).Start(), kInvalidClusterMirrorState, "about to stop"));
  RefuseNothing();
}

TEST_F(Admin, ALookupFollowsAPartitionThroughItsLife) {
  EXPECT_EQ(LookUp("a").value(), MirrorLookup());
  ASSERT_EQ(mirror.Create(), kOk);
  Refuse(Mutation::kStoreRecords, RetriableError("wait"));
  ASSERT_EQ(mirror.Start(), kOk);
  world.RunFor(absl::Seconds(1));
  EXPECT_EQ(LookUp("a").value(), (MirrorLookup{.unsettled = true, .upstream = {"a"}}));

  RefuseNothing();
  ASSERT_TRUE(world.RunUntil([&] { return mirror.CaughtUp(); }));
  world.RunFor(absl::Seconds(1));
  EXPECT_EQ(LookUp("a").value(), (MirrorLookup{.upstream = {"a"}}));

  Refuse(Mutation::kStoreRecords, RetriableError("wait"));
  ASSERT_EQ(mirror.Stop(), kOk);
  world.RunFor(absl::Seconds(1));
  EXPECT_EQ(LookUp("a").value(), (MirrorLookup{.unsettled = true}));

  RefuseNothing();
  FailOver(mirror);
  world.RunFor(absl::Seconds(1));
  MirrorLookup stopped = LookUp("a").value();
  // The stop was asked for two seconds ago, and a fetch waits for one at most.
  const auto written_within = std::exchange(stopped.written_within, std::nullopt);
  EXPECT_GT(written_within, absl::Seconds(2));
  EXPECT_LT(written_within, absl::Seconds(4));
  EXPECT_EQ(stopped, (MirrorLookup{.last_mirrored = {LeaderEpoch(0), Offset(3)}}));
  EXPECT_EQ(LookUp("c").value(), MirrorLookup());
  EXPECT_TRUE(Refused(LookUp("a", Deny(Acl::Operation::kDescribe, "a-to-b")).status(),
                      kClusterMirrorAuthorizationFailed, "a-to-b"));
}

TEST_F(Admin, RecordsThatCannotBeReadAreNeverTakenForNone) {
  CatchUp(mirror);
  FailOver(mirror);
  const testkit::Broker broker = b.broker(0);
  UnreadableRecords metadata(broker.metadata_log());
  Engine engine({"b", broker.executor(), &broker.log_store(), &metadata, &broker.sources(),
                 &broker.sync_target()});
  engine.OnCatalogChange(b.catalog().Snapshot());
  AdminService service(engine);

  EXPECT_TRUE(IsRetriable(LookUpAt(service, "a").status()));
  EXPECT_TRUE(Has(Call(service, wire::DeleteClusterMirrorRequest{"a-to-b"}).status().message(),
                  "shard loading"));
  const wire::StartMirrorTopicsRequest start{.mirror_name = "a-to-b",
                                             .topic_patterns = Strings{".*"}};
  EXPECT_TRUE(Has(Call(service, start).status().message(), "shard loading"));

  const auto described = Call(service, wire::DescribeClusterMirrorsRequest()).value();
  const wire::DescribedPartition& partition = described.mirrors.at(0).topics.at(0).partitions.at(0);
  EXPECT_EQ(partition.state, "UNKNOWN");
  EXPECT_FALSE(partition.writable);
  EXPECT_TRUE(Has(partition.error_message.value_or(""), "shard loading"));
  EXPECT_TRUE(Has(partition.waiting_for, "its leader"));
}

TEST_F(Admin, AnEngineSyncsEveryMirrorUnlessItsHostSaysOtherwise) {
  CatchUp(mirror);
  const testkit::Broker broker = b.broker(0);
  for (const bool every : {true, false}) {
    Host host{"b", broker.executor(), &broker.log_store(), &broker.metadata_log(),
              &broker.sources()};
    host.capabilities.has_groups = false;
    if (!every) host.syncs_every_mirror = false;
    Engine engine(host);
    engine.OnCatalogChange(b.catalog().Snapshot());
    world.RunFor(absl::Seconds(2));
    EXPECT_EQ(engine.Status().at(0).sync_steps.empty(), !every);
  }
}

TEST_F(Admin, ATopicGetsAnIdOfItsOwnThoughTheSeedIsTheSameAfterARestart) {
  const Cluster old =
      world.AddCluster("old", {.version = testkit::SourceVersion::kKafka21, .mirroring = false});
  ASSERT_EQ(b.MirrorOf(old).Create(), kOk);
  const testkit::Broker broker = b.broker(0);
  Host host{"b", broker.executor(), &broker.log_store(), &broker.metadata_log(), &broker.sources()};
  host.capabilities.has_groups = false;
  host.syncs_every_mirror = false;
  for (const std::string topic : {"first", "second"}) {
    old.CreateTopic(topic);
    world.RunFor(absl::Seconds(1));
    Engine engine(host);
    engine.OnCatalogChange(b.catalog().Snapshot());
    AdminService service(engine);
    ASSERT_TRUE(Call(service, wire::StartMirrorTopicsRequest{"old-to-b", Strings{topic}}).ok());
  }
  EXPECT_NE(b.catalog().topics().at("first").id, b.catalog().topics().at("second").id);
}

TEST_F(Admin, ARequestInFlightEndsWithItsService) {
  ASSERT_EQ(mirror.Create(), kOk);
  mirror.Intercept({.look_up = [](auto&) { return testkit::Delivery::kHold; }});
  auto service = std::make_unique<AdminService>(b.broker(0).engine());
  const auto answer = Send(*service, wire::StartMirrorTopicsRequest{
                                         .mirror_name = "a-to-b", .topic_patterns = Strings{".*"}});
  ASSERT_TRUE(world.RunUntil([&] { return mirror.held_replies() > 0; }));
  service.reset();
  mirror.ReleaseReplies();
  world.RunFor(absl::Minutes(2));
  EXPECT_FALSE(answer->has_value());
  EXPECT_TRUE(b.catalog().topics().empty());
}

TEST_F(Admin, AnyBrokerDescribesThePartitionsOfAll) {
  a.GrowTopic("orders", 3);
  ASSERT_TRUE(a.partition("orders", 2).Produce({.records = 5}).ok());
  CatchUp(mirror);
  for (int32_t broker = 0; broker < 3; ++broker) {
    const wire::DescribedMirror described = Describe(broker);
    std::string summary;
    for (const wire::DescribedPartition& p : described.topics.at(0).partitions) {
      absl::StrAppend(&summary, p.state, " ", p.source_offset.value(), " ",
                      p.destination_offset.value(), " ", p.lag, p.waiting_for, ";");
    }
    EXPECT_EQ(summary, "MIRRORING 3 3 0;MIRRORING 0 0 0;MIRRORING 5 5 0;");
    EXPECT_EQ(described.sync_steps.size(), 6);
  }
  wire::DescribeClusterMirrorsRequest request{.mirror_names = Strings{"a-to-b", "nope"}};
  request.topics.emplace().push_back({"orders", std::vector{2}});
  const auto mirrors = Call(b.broker(0).admin(), request).value().mirrors;
  EXPECT_EQ(mirrors.at(0).topics.at(0).partitions.at(0).partition_index, 2);
  EXPECT_EQ(mirrors.at(1).error.code, kUnknownClusterMirror);
}

TEST_F(Admin, TheLagIsUnknownWhileTheSourceIsAway) {
  CatchUp(mirror);
  world.Disconnect(a, b);
  world.RunFor(absl::Minutes(1));
  const wire::DescribedPartition partition = Describe(2).topics.at(0).partitions.at(0);
  EXPECT_EQ(partition.state, "MIRRORING");
  EXPECT_EQ(partition.lag, -1);
  EXPECT_GE(partition.last_fetch_age_ms, 55'000);
  EXPECT_NE(partition.waiting_for, "");
}

TEST_F(Admin, ASilentSourceDoesNotShowAsNoLag) {
  CatchUp(mirror);
  mirror.Intercept({.fetch = [](const auto&, auto&) { return testkit::Delivery::kHold; }});
  world.RunFor(absl::Seconds(10));
  EXPECT_EQ(Describe().topics.at(0).partitions.at(0).lag, -1);
}

TEST_F(Admin, DescribeShowsWeakerPromisesAndNoSecret) {
  const Cluster raft = world.AddCluster("raft", {.kind = testkit::HostKind::kRaft});
  CatchUp(raft.MirrorOf(a), {{"sasl.jaas.config", "hunter2"}, {"groups.exclude", "shown"}});
  const auto response = Call(raft.broker(0).admin(), wire::DescribeClusterMirrorsRequest()).value();
  EXPECT_FALSE(response.mirrors.at(0).weaker_promises.empty());
  const std::string bytes(wire::PackResponse<wire::DescribeClusterMirrorsRequest>(response).body);
  EXPECT_TRUE(Has(bytes, "shown") && Has(bytes, "sasl.jaas.config"));
  EXPECT_FALSE(Has(bytes, "hunter2"));
}

TEST_F(Admin, EachRequestNeedsItsRight) {
  using enum Acl::Operation;
  const auto refused = [&](const auto& request, Acl::Operation operation) {
    return Refused(Call(b.broker(0).admin(), request, Deny(operation, "a-to-b")).status(),
                   kClusterMirrorAuthorizationFailed, "a-to-b");
  };
  EXPECT_TRUE(refused(CreateRequest(), kCreate));
  ASSERT_EQ(mirror.Create(), kOk);
  EXPECT_TRUE(refused(wire::AlterClusterMirrorRequest{"a-to-b"}, kAlterConfigs));
  EXPECT_TRUE(refused(wire::StartMirrorTopicsRequest{"a-to-b"}, kAlter));
  EXPECT_TRUE(refused(wire::StopMirrorTopicsRequest{"a-to-b"}, kAlter));
  EXPECT_TRUE(refused(wire::DeleteClusterMirrorRequest{"a-to-b"}, kDelete));
  const Authorizer blind = Deny(kDescribe, "a-to-b");
  EXPECT_TRUE(
      Call(b.broker(0).admin(), wire::ListClusterMirrorsRequest(), blind).value().mirrors.empty());
  EXPECT_TRUE(Call(b.broker(0).admin(), wire::DescribeClusterMirrorsRequest(), blind)
                  .value()
                  .mirrors.empty());
  EXPECT_FALSE(Call(b.broker(0).admin(), wire::ReadEngineStatusRequest(),
                    Deny(kClusterAction, "kafka-cluster"))
                   .ok());
  EXPECT_FALSE(Call(b.broker(0).admin(), CreateRequest("other"), nullptr).ok());
}

TEST_F(Admin, DiscoveryDoesNotStartWhatTheCallerMayNot) {
  a.CreateTopic("payroll");
  ASSERT_EQ(mirror.Create(), kOk);
  Outcomes outcomes = Start(b, mirror, ".*", Deny(Acl::Operation::kAlterConfigs, "payroll"));
  EXPECT_EQ(outcomes.at("orders"), kOk);
  EXPECT_EQ(ErrorCodeOf(outcomes["payroll"]), kTopicAuthorizationFailed);
  RunOneSync();
  EXPECT_FALSE(b.topic("payroll"));
}

class Hazards : public Admin {
 protected:
  static constexpr const char* kNoGate = "broker 2 has no gate";

  absl::StatusOr<Strings> hazards = Strings();
  const Cluster c = world.AddCluster(
      "c", {.find_hazards = [this](Callback<Strings> done) { std::move(done)(hazards); }});
  const testkit::Mirror a_to_c = c.MirrorOf(a);
};

TEST_F(Hazards, RefuseAStartAndItsDryRun) {
  ASSERT_EQ(a_to_c.Create(), kOk);
  hazards = Strings{kNoGate};
  EXPECT_TRUE(Refused(a_to_c.Start(), kInvalidClusterMirrorState, kNoGate));
  const wire::PlanStartRequest plan{{.mirror_name = "a-to-c", .topics = Strings{"orders"}}};
  EXPECT_TRUE(
      Refused(Call(c.broker(0).admin(), plan).status(), kInvalidClusterMirrorState, kNoGate));
  EXPECT_FALSE(c.topic("orders"));
  hazards->clear();
  EXPECT_EQ(a_to_c.Start(), kOk);
}

TEST_F(Hazards, HoldDiscoveryUp) {
  CatchUp(a_to_c);
  hazards = Strings{kNoGate};
  a.CreateTopic("payments");
  RunOneSync();
  EXPECT_FALSE(c.topic("payments"));
  const std::vector<SyncStatus> steps = a_to_c.status().sync_steps;
  EXPECT_TRUE(std::ranges::any_of(
      steps, [](const SyncStatus& step) { return bool{Has(step.error, kNoGate)}; }));
  hazards->clear();
  RunOneSync();
  EXPECT_TRUE(c.topic("payments"));
}

TEST_F(Hazards, AreADescribesWarnings) {
  CatchUp(a_to_c);
  const auto warnings = [&] {
    return Call(c.broker(0).admin(), wire::DescribeClusterMirrorsRequest()).value().warnings;
  };
  hazards = Strings{kNoGate};
  EXPECT_EQ(warnings(), *hazards);
  hazards = RetriableError("no controller");
  EXPECT_EQ(warnings(), Strings{"cannot check this cluster: no controller"});
}

TEST_F(Admin, SpeaksTheKipsLayout) {
  CatchUp(mirror);
  // "a-to-b", no topics, the pattern ".*", no state offset, a time-out of 1000 ms, no tags.
  EXPECT_EQ(Exchange(100, 0,
                     "07612d746f2d62"
                     "00"
                     "02032e2a"
                     "ffffffffffffffff"
                     "000003e8"
                     "00"),
            // No throttle and no error; "orders" has no error.
            "00000000"
            "000000"
            "02"
            "076f7264657273"
            "000000"
            "00"
            "00");
}

TEST_F(Admin, AnswersWhatItCannotRead) {
  EXPECT_TRUE(Exchange(100, 0, "07612d").starts_with("00000000002a"));
  EXPECT_TRUE(Exchange(100, 1, "").starts_with("000000000023"));
  EXPECT_TRUE(Exchange(4711, 0, "").starts_with("000000000023"));
  EXPECT_TRUE(IsUnsupported(wire::UnpackResponse<wire::LookUpMirrorsRequest>({}).status()));
}

TEST_F(Admin, ANewerClientCanReadTheRefusalOfAnyRequest) {
  using Drain = wire::DrainMirrorTopicsRequest;
  wire::AdminCarrier request = wire::Pack(Drain()).value();
  EXPECT_TRUE(Refused(wire::UnpackResponse<Drain>(wire::RefuseUnknownRequest(request)).status(),
                      kUnsupportedVersion, "does not know mirror request 1003"));
  ++request.version;
  EXPECT_TRUE(
      IsUnsupported(wire::UnpackResponse<Drain>(Handle(b.broker(0).admin(), request)).status()));
}

}  // namespace
}  // namespace kmirror
