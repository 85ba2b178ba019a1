// An input is batches. Each goes to the log that its leader epoch names, and a plan is made of all.
#include <array>
#include <string>
#include <vector>

#include "kmirror/tests/fuzz/fuzzer.h"
#include "kmirror/txn/internal/rollback/layouts.h"
#include "kmirror/txn/internal/rollback/plan.h"
#include "kmirror/wire/internal/control_batch.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"
#include "kmirror/wire/records.h"

namespace kmirror::fuzz {
namespace {

enum LogIndex : uint8_t { kLedger, kOffsets, kInput, kOutput, kLogCount };

constexpr std::array<const char*, kLogCount> kTopics = {wire::kTransactionStateTopic,
                                                        wire::kConsumerOffsetsTopic, "in", "out"};
constexpr int64_t kRollbackMaxMs = 1000;
constexpr wire::Api kSavedLogApi = {.key = -1, .name = "SavedLog", .first_flexible = 0};

struct SavedLog {
  static constexpr const wire::Api& kApi = kSavedLogApi;
  txn::CoordinatorLog::Saved saved;

  void Fields(wire::Codec& c) { c.Field(saved); }
};

txn::CoordinatorLog ThroughASnapshot(const txn::CoordinatorLog& log) {
  const auto bytes = wire::Encode(SavedLog{log.Save([](auto&, auto&) { return true; })}, 0);
  REQUIRE(bytes.ok());
  absl::StatusOr<SavedLog> read = wire::Decode<SavedLog>(*bytes, 0);
  REQUIRE(read.ok());
  return txn::CoordinatorLog(std::move(read->saved));
}

txn::RollbackPlan PlanOf(txn::Evidence evidence, const std::vector<txn::CoordinatorLog>& logs) {
  for (const txn::CoordinatorLog& log : logs) log.AddTo(evidence, /*complete_ms=*/0);
  return txn::PlanRollback(evidence, kRollbackMaxMs);
}

void CheckPlan(const txn::Evidence& data, const std::vector<txn::CoordinatorLog>& logs) {
  const txn::RollbackPlan plan = PlanOf(data, logs);
  const txn::RollbackPlan again =
      PlanOf(data, {ThroughASnapshot(logs[0]), ThroughASnapshot(logs[1])});
  REQUIRE(plan.truncations == again.truncations && plan.offsets == again.offsets);
  REQUIRE(plan.dropped == again.dropped && plan.shortfalls == again.shortfalls);
  for (const txn::PartitionEvidence& partition : data.partitions) {
    const auto truncation = plan.truncations.find(partition.id);
    if (truncation == plan.truncations.end()) continue;
    REQUIRE(std::ranges::any_of(partition.runs, [&](const txn::Run& run) {
      return run.has_committed_records() && run.marker->offset == truncation->second.end;
    }));
  }
}

bool CheckTransactions(absl::string_view input) {
  const std::string repaired = WithRepairedCrcs(input);
  std::vector<txn::CoordinatorLog> logs = {
      txn::CoordinatorLog(TopicPartition{kTopics[kLedger], 0}),
      txn::CoordinatorLog(TopicPartition{kTopics[kOffsets], 0})};
  std::vector<txn::RunHistory> runs(2, txn::RunHistory(/*since_ms=*/0));
  std::array<Offset, kLogCount> ends = {Offset(0), Offset(0), Offset(0), Offset(0)};
  absl::string_view rest = repaired;
  for (const wire::BatchHeader& batch :
       wire::ScanHeaders(absl::Cord(repaired), wire::CrcCheck::kVerify)) {
    const size_t log = static_cast<uint32_t>(batch.leader_epoch.value()) % kLogCount;
    if (batch.base_offset < ends[log]) return false;
    ends[log] = batch.next_offset();
    const absl::Status applied = log < kInput
                                     ? logs[log].Apply(batch, rest.substr(0, batch.size), ends[log])
                                     : runs[log - kInput].Apply(batch);
    if (!applied.ok()) {
      REQUIRE(IsPrintable(applied));
      return false;
    }
    rest.remove_prefix(batch.size);
  }
  txn::Evidence data;
  for (const LogIndex log : {kInput, kOutput}) {
    data.partitions.push_back({{kTopics[log], 0}, ends[log]});
    runs[log - kInput].AddTo(data.partitions.back());
  }
  CheckPlan(data, logs);
  return rest.empty();
}

template <typename Message>
std::string AtVersion(const Message& message, char version) {
  return std::string{0, version} + std::string(*wire::Encode(message, version));
}

// Two transactions that read "in" and write "out". The last lacks its marker in the log `lacking`.
std::string TwoTransactions(int16_t version, LogIndex lacking) {
  using enum wire::TransactionLogValue::Status;
  std::string batches;
  std::array<int64_t, kLogCount> ends = {};
  int64_t now = 0;
  const auto add = [&](LogIndex log, wire::Batch batch) {
    batch.base_offset = Offset(ends[log]++);
    batch.leader_epoch = LeaderEpoch(log);
    batch.records[0].timestamp_ms = ++now;
    batches += *wire::EncodeBatch(batch);
  };
  for (int16_t number = 1; number <= 2; ++number) {
    const int16_t epoch = version == 2 ? number : int16_t{0};
    const auto log_status = [&](wire::TransactionLogValue::Status status) {
      const wire::TransactionLogValue value = {
          .producer_id = ProducerId(1),
          .producer_epoch = epoch,
          .status = status,
          .topics = {{kTopics[kOutput], {0}}, {kTopics[kOffsets], {0}}},
          .transaction_version = version};
      add(kLedger, {.records = {{.key = AtVersion(wire::TransactionLogKey{"job"}, 0),
                                 .value = AtVersion(value, 1)}}});
    };
    add(kInput, {.records = {{}}});
    add(kOutput, {.transactional = true, .producer_id = ProducerId(1), .records = {{}}});
    add(kOffsets,
        {.transactional = true,
         .producer_id = ProducerId(1),
         .records = {{.key = AtVersion(wire::OffsetCommitKey{"job", kTopics[kInput], 0}, 1),
                      .value = AtVersion(wire::OffsetCommitValue{Offset(number)}, 4)}}});
    log_status(kPrepareCommit);
    for (const LogIndex log : {kOutput, kOffsets}) {
      if (number == 2 && log == lacking) continue;
      batches += wire::EncodeControlBatch({.type = wire::ControlType::kCommit,
                                           .offset = Offset(ends[log]++),
                                           .leader_epoch = LeaderEpoch(log),
                                           .timestamp_ms = ++now,
                                           .producer_id = ProducerId(1),
                                           .producer_epoch = epoch});
    }
    log_status(kCompleteCommit);
  }
  return batches;
}

std::vector<std::string> TransactionSeeds() {
  return {TwoTransactions(1, kOffsets), TwoTransactions(1, kOutput), TwoTransactions(2, kOffsets)};
}

}  // namespace

Fuzzer Transactions() { return {TransactionSeeds, CheckTransactions}; }

}  // namespace kmirror::fuzz
