// The stage for stories about transactions.
#ifndef KMIRROR_TESTS_SCENARIOS_BANK_H_
#define KMIRROR_TESTS_SCENARIOS_BANK_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/mirror_lib/audit_channel.h"
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {

using testkit::TransactionalProducer;
using testkit::TransactionVersion;

inline constexpr absl::Duration kRollbackMax = absl::Seconds(20);
inline constexpr const char* kRollbackMaxKey = "mirror.failover.rollback.max.ms";

// Those topics' leaders answer with an error in place of any batch.
inline testkit::SourceHooks Withhold(std::set<std::string> topics) {
  return ChangeAnswers([=](FetchedPartition& answer) {
    if (!topics.contains(answer.partition.topic) || answer.batches.empty()) return;
    answer = {.partition = answer.partition, .error = ErrorCode::kKafkaStorageError};
  });
}

// Such as "d1 d2".
inline std::string CommittedIn(const Site& site, const std::string& topic) {
  return absl::StrJoin(ValuesOf(site.partition(topic).ReadCommitted()), " ");
}

inline std::string DoubtsIn(const std::vector<wire::DescribedTopic>& topics) {
  std::string doubts;
  for (const wire::DescribedTopic& topic : topics) {
    if (topic.rollback) absl::StrAppend(&doubts, absl::StrJoin(topic.rollback->doubts, "\n"));
  }
  return doubts;
}

// Such as "2 commits; debits-0 3..6".
inline std::string RollbackIn(const std::vector<wire::DescribedTopic>& topics) {
  std::string text;
  for (const wire::DescribedTopic& topic : topics) {
    if (!topic.rollback) continue;
    if (text.empty()) text = absl::StrCat(topic.rollback->transactions, " commits");
    for (const auto& partition : topic.rollback->partitions) {
      absl::StrAppend(&text, "; ", topic.topic_name, "-", partition.partition_index, " ",
                      Text(partition.truncated));
    }
  }
  return text;
}

// Transfer n writes "dn" to `debits` and "cn" to `credits`. No transaction writes `orders`.
class Bank : public Story {
 public:
  explicit Bank(ClusterOptions destination = {.brokers = 3},
                TransactionVersion version = TransactionVersion::k2)
      : b(AddSite("b", destination)), teller(a.StartProducer("teller", version)) {
    a.CreateTopic("debits");
    a.CreateTopic("credits");
    Put(a.orders, {.values = {"o1", "o2", "o3"}});
  }

  void Finish(const TransactionalProducer& producer) {
    EXPECT_TRUE(Until([&] { return producer.idle(); }));
    world.RunFor(absl::Milliseconds(300));
  }

  void Transfer(int number) {
    teller.Send(a.partition("debits"), {.value = absl::StrCat("d", number)});
    teller.Send(a.partition("credits"), {.value = absl::StrCat("c", number)});
    teller.Commit();
    Finish(teller);
  }

  // Transfer 1 is copied, and long past.
  void Begin(Properties config = {}) {
    config.try_emplace(kRollbackMaxKey, absl::StrCat(absl::ToInt64Milliseconds(kRollbackMax)));
    Copy(b, a, std::move(config));
    Wait();
    Transfer(1);
    world.RunFor(3 * kRollbackMax);
  }

  // Transfers 2 and 3 reach the copy of `debits` alone.
  void Tear() {
    mirror.Intercept(Withhold({"credits"}));
    Transfer(2);
    Transfer(3);
  }

  // Leaves that partition of `b` with no leader, and the others with broker 1.
  void TakeOffline(const std::string& topic) {
    const Partition partition = b.partition(topic);
    partition.Elect(0);
    partition.RemoveReplica(1);
    partition.RemoveReplica(2);
    b.broker(0).Shutdown();
    ASSERT_EQ(partition.leader(), -1);
  }

  void Disaster() {
    for (int32_t id = 0; id < 2; ++id) a.broker(id).Shutdown();
    FailOver(mirror);
    world.RunFor(absl::Seconds(1));
  }

  std::string Doubts() { return DoubtsIn(Describe(b).topics); }
  std::string Rollback() { return RollbackIn(Describe(b).topics); }

  std::optional<wire::DescribedSyncStep> TransactionsStep() {
    for (const wire::DescribedSyncStep& step : Describe(b).sync_steps) {
      if (step.step == "transactions") return step;
    }
    return std::nullopt;
  }

  // What salvage would have produced again.
  std::string Stranded(const Site& site) {
    const audit::Channel channel = ChannelTo(world, site.broker(0));
    const audit::TailList list = audit::ListTails(channel).value();
    Values values;
    for (const wire::DescribedTail& tail : list.tails) {
      for (const audit::SalvagedRecord& salvaged : Export(channel, tail)) {
        if (salvaged.stranded) values.push_back(*salvaged.record.value);
      }
    }
    return absl::StrJoin(values, " ");
  }

  void ExpectWhole(const std::string& debits, const std::string& credits) {
    EXPECT_EQ(CommittedIn(b, "debits"), debits);
    EXPECT_EQ(CommittedIn(b, "credits"), credits);
    EXPECT_EQ(b.TornTransaction(), "");
    EXPECT_EQ(Doubts(), "");
  }

  void ExpectTornAndNamed(const std::string& partition) {
    EXPECT_NE(b.TornTransaction(), "");
    EXPECT_TRUE(Mentions(Doubts(), partition));
  }

  const Site a = AddSource("a", {.brokers = 2});
  const Site b;
  const Mirror mirror = b.MirrorOf(a);
  const TransactionalProducer teller;
};

class WholeTransactions : public testing::Test, public Bank {};

}  // namespace kmirror::scenarios

#endif  // KMIRROR_TESTS_SCENARIOS_BANK_H_
