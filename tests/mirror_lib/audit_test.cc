// The requests of dry run, verify and salvage: rights, pages, limits and bad input.

#include <functional>
#include <string>
#include <vector>

#include "tests/mirror_lib/admin_fixture.h"
#include "tests/mirror_lib/audit_channel.h"

namespace kmirror {
namespace {

using Operation = Acl::Operation;

Authorizer AllBut(Operation denied, Acl::Resource on) {
  return [=](Operation operation, Acl::Resource resource, absl::string_view /*name*/) {
    return operation != denied || resource != on;
  };
}

class AuditTest : public AdminFixture {
 protected:
  audit::Channel To(int32_t broker, Authorizer may = AllowAll) {
    return ChannelTo(world, b.broker(broker), std::move(may));
  }

  // As if the broker had answered what `change` makes of its response.
  template <typename Request, typename Response = typename Request::Response>
  audit::Channel Altering(std::type_identity_t<std::function<void(Response&)>> change) {
    audit::Channel channel = To(0);
    channel.send = [change, send = channel.send](wire::AdminCarrier request) {
      Response response = wire::UnpackResponse<Request>(send(std::move(request)).value()).value();
      change(response);
      return wire::PackResponse<Request>(response);
    };
    return channel;
  }

  absl::StatusOr<audit::Verification> Verify(const audit::Channel& channel,
                                             const TopicPartition& partition = {"orders", 0}) {
    return audit::Verify(channel, mirror.name(), partition);
  }

  // A reset at offset 3, and then `count` records, one to a batch.
  wire::DescribedTail MakeTail(int count, size_t value_bytes = 0) {
    CatchUp(mirror);
    FailOver(mirror);
    for (int i = 0; i < count; ++i) {
      EXPECT_TRUE(b.partition("orders").Produce({.value_bytes = value_bytes}).ok());
    }
    Restart();
    return audit::ListTails(To(1)).value().tails.at(0);
  }

  void Restart() {
    EXPECT_EQ(mirror.Start(), absl::OkStatus());
    world.RunFor(absl::Seconds(2));
    EXPECT_TRUE(world.RunUntil([&] { return mirror.CaughtUp(); }));
  }
};

TEST_F(AuditTest, EachRequestNeedsTheRightsOfWhatItShowsOrDestroys) {
  using enum Acl::Resource;
  constexpr ErrorCode kTopicRefusal = ErrorCode::kTopicAuthorizationFailed;
  const wire::DescribedTail tail = MakeTail(1);
  for (const int32_t broker : {0, 1}) {
    absl::Status exported;
    EXPECT_TRUE(Export(To(broker, AllBut(Operation::kRead, kTopic)), tail, &exported).empty());
    EXPECT_TRUE(Refused(exported, kTopicRefusal, "read topic 'orders'"));
    EXPECT_TRUE(Refused(audit::PurgeTail(To(broker, AllBut(Operation::kDelete, kTopic)), tail.name),
                        kTopicRefusal, "delete topic 'orders'"));
    const auto only_mirrors = [](Operation, Acl::Resource resource, absl::string_view) {
      return resource == kClusterMirror;
    };
    EXPECT_TRUE(audit::ListTails(To(broker, only_mirrors))->tails.empty());
    EXPECT_TRUE(Refused(Verify(To(broker, AllBut(Operation::kRead, kTopic))).status(),
                        kTopicRefusal, "read topic 'orders'"));
    EXPECT_TRUE(Refused(Verify(To(broker, AllBut(Operation::kDescribe, kClusterMirror))).status(),
                        ErrorCode::kClusterMirrorAuthorizationFailed, ""));
    const audit::Channel onlooker = To(broker, AllBut(Operation::kAlter, kClusterMirror));
    EXPECT_TRUE(Refused(audit::DryRunStart(onlooker, StartOf(mirror)).status(),
                        ErrorCode::kClusterMirrorAuthorizationFailed, ""));
  }
  EXPECT_EQ(Export(To(1, AllBut(Operation::kClusterAction, kCluster)), tail).size(), 1);
}

TEST_F(AuditTest, ATailWithADamagedDescriptionIsNeverExportedAsEmpty) {
  const wire::DescribedTail damaged{.name = MakeTail(1).name};
  absl::Status exported;
  EXPECT_TRUE(Export(To(1), damaged, &exported).empty());
  EXPECT_TRUE(IsCorrupt(exported)) << exported;
}

TEST_F(AuditTest, OnlyABrokerMayRelay) {
  const wire::DescribedTail tail = MakeTail(1);
  const auto refused = [&](const auto& request) {
    const Authorizer user = AllBut(Operation::kClusterAction, Acl::Resource::kCluster);
    return Refused(Call(b.broker(0).admin(), request, user).status(),
                   ErrorCode::kClusterAuthorizationFailed, "");
  };
  EXPECT_TRUE(refused(wire::ListTailsRequest{.relayed = true}));
  EXPECT_TRUE(refused(wire::ReadTailRequest{.tail = tail.name, .relayed = true}));
  EXPECT_TRUE(refused(wire::PurgeTailRequest{.tail = tail.name, .relayed = true}));
  EXPECT_TRUE(refused(wire::CompareLogsRequest{.relayed = true}));
  EXPECT_TRUE(refused(wire::PlanAlignmentRequest()));
  EXPECT_TRUE(refused(wire::CheckReplicasRequest()));
}

TEST_F(AuditTest, BadInputIsNamed) {
  wire::TailName name = MakeTail(1).name;
  EXPECT_TRUE(Has(Text(audit::Verify(To(0), "none", {"orders", 0})), "'none'"));
  EXPECT_EQ(Text(Verify(To(0), {"none", 0})), "error: topic 'none' is not in this mirror");
  EXPECT_EQ(Text(Verify(To(0), {"orders", 7})), "error: orders-7 has no leader");
  EXPECT_TRUE(Refused(Call(b.broker(0).admin(), wire::ReadTailRequest{name, -1}).status(),
                      ErrorCode::kInvalidRequest, "negative"));
  name.broker = BrokerId(1);
  EXPECT_TRUE(Refused(audit::PurgeTail(To(0), name), ErrorCode::kInvalidRequest, "on broker 1"));
  name.topic_name = "../orders";
  EXPECT_TRUE(Refused(audit::PurgeTail(To(0), name), ErrorCode::kInvalidRequest, "not the name"));
  EXPECT_EQ(audit::ListTails(To(0))->tails.size(), 1);

  world.Disconnect(a, b);
  EXPECT_TRUE(Has(Text(Verify(To(1))), "error: the source: "));
}

TEST_F(AuditTest, ADryRunPlansEveryPartitionInPages) {
  a.CreateTopic("many", {.partitions = 5});
  CatchUp(mirror, {}, "many");
  FailOver(mirror);
  a.GrowTopic("many", 2 * wire::kPlannedPartitionsMax + 1);
  std::vector<int64_t> progress;
  const auto topics = audit::DryRunStart(To(1), StartOf(mirror), [&](int64_t done, int64_t total) {
                        progress.push_back(total - done);
                      }).value();
  EXPECT_EQ(progress, (std::vector<int64_t>{258, 2, 0}));
  ASSERT_EQ(topics.size(), 2);
  ASSERT_EQ(topics[0].partitions.size(), 513);
  for (int32_t i = 0; i < 513; ++i) {
    EXPECT_EQ(topics[0].partitions[i].partition_index, i);
    EXPECT_TRUE(Has(Text(topics[0].partitions[i]), i < 5 ? "cut 0..1" : "cut -"));
  }
  EXPECT_EQ(Text(topics[1].partitions.at(0)), "trim - keep - cut - lose - copy 0..3");
}

TEST_F(AuditTest, ADryRunHasNoFiguresForAPartitionWhoseLeaderIsSilent) {
  CatchUp(mirror);
  FailOver(mirror);
  AdminService alone(b.broker(1).engine());
  const auto response = Call(alone, wire::PlanStartRequest{StartOf(mirror)}).value();
  EXPECT_EQ(Text(response.topics.at(0).partitions.at(0)), "error: no leader has answered");
}

// It cuts through the host alone, which the checker would take for an engine's fault.
class ManyTailsTest : public AuditTest {
  void TearDown() override {}
};

TEST_F(ManyTailsTest, TailsAreListedInPagesThatNameNoHiddenTopic) {
  const size_t count = wire::kListedTailsMax + 10;
  const testkit::Partition secret = b.CreateTopic("a-secret");
  const testkit::Partition seen = b.CreateTopic("seen", {.partitions = 2});
  for (size_t i = 0; i < 2 * count; ++i) {
    const testkit::Partition cut = i < count ? secret : b.partition("seen", i % 2 == 0 ? 0 : 1);
    ASSERT_TRUE(cut.Produce().ok());
    bool done = false;
    b.broker(cut.leader())
        .log_store()
        .Cut({cut.leadership(), Offset(1), Offset(0), Offset(0)},
             [&](const absl::Status& s) { done = s.ok(); });
    ASSERT_TRUE(world.RunUntil([&] { return done; }));
  }
  EXPECT_EQ(audit::ListTails(To(2))->tails.size(), 2 * count);
  const Authorizer may = [](auto, auto, absl::string_view name) { return name == "seen"; };
  EXPECT_EQ(audit::ListTails(To(2, may))->tails.size(), count);
  const auto page = Call(b.broker(2).admin(), wire::ListTailsRequest(), may).value();
  EXPECT_EQ(page.next_after.value().topic_name, "seen");
}

TEST_F(AuditTest, ATailIsReadInBoundedPiecesWhateverItsBatches) {
  const wire::DescribedTail tail = MakeTail(2, wire::kTailBytesMax + 100);
  int pieces = 0;
  const auto records = Export(Altering<wire::ReadTailRequest>([&](auto& response) {
                                ++pieces;
                                EXPECT_LE(response.bytes.size(), wire::kTailBytesMax);
                              }),
                              tail);
  EXPECT_EQ(pieces, 3);
  ASSERT_EQ(records.size(), 2);
  EXPECT_EQ(records[1].record.value->size(), wire::kTailBytesMax + 100);
}

TEST_F(AuditTest, AnExportSavesWhatItCanOfADamagedTailAndFails) {
  const wire::DescribedTail tail = MakeTail(3, 1000);
  absl::Status status;
  const auto flip = [](wire::ReadTailResponse& response) {
    std::string bytes(response.bytes);
    ++bytes.at(bytes.size() / 2);
    response.bytes = bytes;
  };
  EXPECT_EQ(Export(Altering<wire::ReadTailRequest>(flip), tail, &status).size(), 2);
  EXPECT_TRUE(Refused(status, ErrorCode::kCorruptMessage, "the batch at offset 5"));

  wire::DescribedTail longer = tail;
  ++longer.bytes;
  EXPECT_EQ(Export(To(0), longer, &status).size(), 3);
  EXPECT_TRUE(Refused(status, ErrorCode::kCorruptMessage, "it ends early"));

  const absl::Status full = absl::ResourceExhaustedError("the disk is full");
  EXPECT_EQ(audit::ExportTail(To(0), tail, [&](const auto&) { return absl::Status(full); }), full);
}

TEST_F(AuditTest, VerifyNamesADamagedRecordOrElseItsBatch) {
  ASSERT_TRUE(a.partition("orders").Produce({.records = 3, .value = "marked"}).ok());
  CatchUp(mirror);
  const absl::Cord log = b.partition("orders").log().bytes;
  const std::string sound(log.Subcord(b.partition("orders").log().headers[0].size, log.size()));
  const auto verify_damaged = [&](size_t at) {
    return Text(Verify(Altering<wire::CompareLogsRequest>([&](auto& response) {
      std::string damaged = sound;
      ++damaged.at(at);
      response.copy_batches = damaged;
      response.source_batches = sound;
    })));
  };
  constexpr size_t kCrcAt = 17;
  EXPECT_EQ(verify_damaged(sound.rfind("marked")), "differs at 5: the record's value differs");
  EXPECT_TRUE(Has(verify_damaged(kCrcAt), "differs at 3: in the copy, the batch at offset 3"));
}

TEST_F(AuditTest, VerifySendsNoRecordOfAnEqualLogAndCountsNoEvent) {
  for (int i = 0; i < 5; ++i)
    ASSERT_TRUE(a.partition("orders").Produce({.value_bytes = 600'000}).ok());
  CatchUp(mirror);
  const int64_t fetched = mirror.count(Event::kBytesFetched);
  const auto result = Verify(Altering<wire::CompareLogsRequest>([](auto& response) {
    EXPECT_LT(wire::PackResponse<wire::CompareLogsRequest>(response).body.size(), 200);
  }));
  EXPECT_EQ(Text(result), "same 0..8");
  EXPECT_EQ(mirror.count(Event::kBytesFetched), fetched);
}

}  // namespace
}  // namespace kmirror
