// Prints the rollback of a stop whose copies hold the given batches, one fact to a line.
//
// Each line of the input is a topic, and a file with the batches of its partition 0.
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "kmirror/txn/internal/rollback/plan.h"
#include "kmirror/txn/internal/rollback/run_history.h"
#include "kmirror/txn/internal/rollback/transaction_history.h"
#include "kmirror/wire/records.h"

namespace kmirror::txn {
namespace {

constexpr int64_t kRollbackMaxMs = 60'000;

absl::Status Read(const std::string& topic, const std::string& bytes, Evidence& evidence) {
  RunHistory runs(/*since_ms=*/0);
  TransactionHistory transactions;
  PartitionEvidence partition = {.id = {topic, 0}, .end = Offset(0)};
  absl::Status status;
  size_t at = 0;
  for (const auto& batch : wire::ScanHeaders(absl::Cord(bytes), wire::CrcCheck::kVerify)) {
    status.Update(runs.Apply(batch));
    const auto read = [&](const wire::RecordView& record) {
      const absl::string_view key = record.key.value_or("");
      if (topic == "__transaction_state") {
        const Stamp stamp = {record.timestamp_ms, batch.leader_epoch};
        status.Update(transactions.Apply(record.offset, stamp, key, record.value));
      } else if (topic == "__consumer_offsets" && !batch.control()) {
        status.Update(runs.ApplyGroupRecord(batch, record.offset, key, record.value));
      }
    };
    status.Update(wire::ForEachRecord(absl::string_view(bytes).substr(at, batch.size), read));
    at += batch.size;
    partition.end = batch.next_offset();
    partition.complete_ms = batch.max_timestamp;
  }
  runs.AddTo(partition);
  transactions.AddTo(evidence);
  evidence.partitions.push_back(std::move(partition));
  return status;
}

void Print(const Evidence& evidence, const RollbackPlan& plan) {
  for (const TransactionSeries& series : evidence.series) {
    std::cout << "version " << (series.back().own_epoch ? 2 : 1) << '\n';
  }
  for (const auto& [id, truncation] : plan.truncations) {
    std::cout << "truncate " << id.topic << ' ' << truncation.end << '\n';
    for (const ProducerId producer : truncation.commit) {
      std::cout << "commit " << id.topic << ' ' << producer << '\n';
    }
  }
  for (const auto& [key, offset] : plan.offsets) {
    std::cout << "offset " << key.first << ' ' << offset << '\n';
  }
  for (const auto& [id, cause] : plan.shortfalls) std::cout << "shortfall " << id.topic << '\n';
  for (const Doubt& doubt : plan.doubts) {
    std::cout << "doubt " << doubt.partition.topic << ' ' << static_cast<int>(doubt.cause) << '\n';
  }
}

int Main() {
  Evidence evidence;
  for (std::string topic, path; std::cin >> topic && std::getline(std::cin >> std::ws, path);) {
    std::ifstream file(path, std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(file), {});
    if (const absl::Status status = Read(topic, bytes, evidence); !status.ok()) {
      std::cerr << topic << ": " << status << '\n';
      return 1;
    }
  }
  Print(evidence, PlanRollback(evidence, kRollbackMaxMs));
  return 0;
}

}  // namespace
}  // namespace kmirror::txn

int main() { return kmirror::txn::Main(); }
