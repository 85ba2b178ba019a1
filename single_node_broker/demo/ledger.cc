// A ledger that is kept in two topics, and still balances after a disaster that they saw
// differently.
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "kmirror/single_node_broker/demo/stage.h"
#include "kmirror/single_node_broker/demo/stories.h"
#include "kmirror/wire/internal/control_batch.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"

namespace kmirror::demo {
namespace {

constexpr char kLedgerMirror[] = "ledger";
constexpr char kDebits[] = "debits";
constexpr char kCredits[] = "credits";
constexpr ProducerId kTeller(1);
constexpr int kTransfersCopied = 20;
constexpr int kTransfersHalfCopied = 10;

// The single-node broker coordinates no transactions, so this writes into its logs what a producer
// and Kafka's coordinator would, under transaction version 2.
class Teller {
 public:
  explicit Teller(Site& site) : site_(site) {
    for (const char* topic : {kDebits, kCredits, wire::kTransactionStateTopic}) {
      site_.client().CreateTopic(topic, 1);
    }
  }

  void Transfer(int cents) {
    for (const char* topic : {kDebits, kCredits}) {
      Append(topic, {.transactional = true,
                     .producer_id = kTeller,
                     .producer_epoch = epoch_,
                     .base_sequence = 0,
                     .records = {{.value = absl::StrCat(cents)}}});
    }
    ++epoch_;
    Log(wire::TransactionLogValue::Status::kPrepareCommit);
    for (const char* topic : {kDebits, kCredits}) {
      Append(topic, wire::EncodeControlBatch({.type = wire::ControlType::kCommit,
                                              .timestamp_ms = absl::ToUnixMillis(absl::Now()),
                                              .producer_id = kTeller,
                                              .producer_epoch = epoch_}));
    }
    Log(wire::TransactionLogValue::Status::kCompleteCommit);
  }

 private:
  template <typename Message>
  static std::string WithVersion(const Message& message, char version) {
    return std::string{0, version} + std::string(Must(wire::Encode(message, version)));
  }

  void Log(wire::TransactionLogValue::Status status) {
    const wire::TransactionLogValue value = {.producer_id = kTeller,
                                             .producer_epoch = epoch_,
                                             .status = status,
                                             .topics = {{kDebits, {0}}, {kCredits, {0}}},
                                             .transaction_version = 2};
    Append(wire::kTransactionStateTopic,
           {.records = {{.key = WithVersion(wire::TransactionLogKey{"teller"}, 0),
                         .value = WithVersion(value, 1)}}});
  }

  void Append(const char* topic, wire::Batch batch) {
    batch.records[0].timestamp_ms = absl::ToUnixMillis(absl::Now());
    Append(topic, Must(wire::EncodeBatch(batch)));
  }

  void Append(const char* topic, const std::string& batch) {
    const wire::MetadataResponse::Topic described = site_.client().DescribeTopic(topic);
    const Leadership leadership = {
        {topic, 0}, described.topic_id, described.partitions[0].leader_epoch};
    const Offset end = site_.client().Offsets(leadership.partition).end;
    const absl::Cord stamped = wire::StampBatch(absl::Cord(batch), end, leadership.epoch);
    Await<AppendResult>([&](auto done) {
      site_.store().logs().Append({leadership, end, stamped}, std::move(done));
    });
  }

  Site& site_;
  int16_t epoch_ = 0;
};

// The sum that a read_committed consumer gets.
int Total(Site& site, const char* topic) {
  const absl::Cord log = site.client().FetchAll({topic, 0});
  const std::vector<wire::Record> records = Must(wire::DecodeRecords(log));
  auto record = records.begin();
  int total = 0;
  int open = 0;
  for (const wire::BatchHeader& batch : wire::ScanHeaders(log, wire::CrcCheck::kSkip)) {
    if (batch.control_type == wire::ControlType::kCommit) total += open;
    if (batch.control()) open = 0;
    if (!batch.control() && !absl::SimpleAtoi(*(record++)->value, &open))
      throw Failure("no amount");
  }
  return total;
}

wire::DescribedMirror Describe(Site& site) {
  return site.client().Admin(wire::DescribeClusterMirrorsRequest()).mirrors.at(0);
}

bool FollowsTransactions(Site& site) {
  return std::ranges::any_of(Describe(site).sync_steps, [](const wire::DescribedSyncStep& step) {
    return step.step == "transactions" && step.last_success_age_ms >= 0;
  });
}

}  // namespace

void RunLedger(const std::filesystem::path& directory) {
  Site a(directory / "ledger-a");
  Site b(directory / "ledger-b");
  Teller teller(a);
  for (int i = 0; i < kTransfersCopied; ++i) teller.Transfer(100);
  Tell(absl::StrCat("A has ", kTransfersCopied,
                    " transfers: a debit and a credit in one transaction."));
  b.client().CreateMirror(kLedgerMirror, {{"bootstrap.servers", a.address()}});
  b.client().StartMirror(kLedgerMirror);
  const auto has_all = [&](const char* topic) { return Total(b, topic) == Total(a, topic); };
  Check(Poll(absl::Seconds(60), [&] { return FollowsTransactions(b) && has_all(kCredits); }),
        "B mirrors both topics, and follows A's transactions");

  Tell("The credits fall behind. A pause stands in for their lag.");
  b.client().Admin(wire::PauseMirrorTopicsRequest{.mirror_name = kLedgerMirror,
                                                  .topics = std::vector<std::string>{kCredits}});
  AwaitPartitions(b, kLedgerMirror, [](const TopicPartition& partition, const auto& described) {
    return partition.topic != kCredits || described.state == "PAUSED";
  });
  for (int i = 0; i < kTransfersHalfCopied; ++i) teller.Transfer(100);
  Check(Poll(absl::Seconds(60), [&] { return has_all(kDebits); }) && !has_all(kCredits),
        absl::StrCat("B has ", kTransfersHalfCopied, " debits without their credits"));
  a.Stop();
  Tell("A went down.");

  StopMirror(b, kLedgerMirror);
  const auto rollback = Describe(b).topics.at(0).rollback;
  Check(rollback && rollback->doubts.empty() && rollback->transactions == kTransfersHalfCopied,
        absl::StrCat("the stop took back those ", kTransfersHalfCopied, " transfers"));
  Check(Total(b, kDebits) == 100 * kTransfersCopied && Total(b, kCredits) == Total(b, kDebits),
        absl::StrCat("the ledger balances: ", Total(b, kDebits), " debited, ", Total(b, kCredits),
                     " credited"));
}

}  // namespace kmirror::demo
