// Prints the rollback of a stop whose copies hold the given batches, one fact to a line.
//
// Each line of the input is a topic, and a file with the batches of its partition 0.
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "kmirror/txn/internal/rollback/coordinator_log.h"
#include "kmirror/txn/internal/rollback/plan.h"

namespace kmirror::txn {
namespace {

constexpr int64_t kRollbackMaxMs = 60'000;

absl::Status Read(const std::string& topic, const std::string& bytes, Evidence& evidence) {
  const TopicPartition id = {topic, 0};
  const bool internal = topic.starts_with("__");
  CoordinatorLog log(id);
  RunHistory runs(/*since_ms=*/0);
  PartitionEvidence partition = {.id = id, .end = Offset(0)};
  absl::Status status;
  size_t at = 0;
  for (const auto& batch : wire::ScanHeaders(absl::Cord(bytes), wire::CrcCheck::kVerify)) {
    const absl::string_view whole = absl::string_view(bytes).substr(at, batch.size);
    status.Update(internal ? log.Apply(batch, whole, batch.next_offset()) : runs.Apply(batch));
    at += batch.size;
    partition.end = batch.next_offset();
    partition.complete_ms = batch.max_timestamp;
  }
  if (internal) {
    log.AddTo(evidence, /*complete_ms=*/0);
  } else {
    runs.AddTo(evidence.partitions.emplace_back(std::move(partition)));
  }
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
  for (const auto& [key, position] : plan.offsets) {
    if (!position.offset.known()) continue;
    std::cout << "offset " << key.first << ' ' << position.offset << '\n';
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
