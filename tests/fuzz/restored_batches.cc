// An input is batches, as a source sends them. Those that Kafka would refuse are restored.
#include <string>
#include <vector>

#include "kmirror/internal/fetch/restorer.h"
#include "kmirror/tests/fuzz/fuzzer.h"
#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/records.h"

namespace kmirror::fuzz {
namespace {

using internal::Restorer;
using wire::BatchHeader;

// It gains the transactional bit, or a marker's value, and nothing else changes.
BatchHeader CheckRestored(const BatchHeader& before, absl::string_view bytes) {
  BatchHeader after = before;
  const std::string restored = Restorer::Restore(after, absl::Cord(bytes));
  REQUIRE(wire::ScanHeaders(absl::Cord(restored), wire::CrcCheck::kVerify) == std::vector{after});
  REQUIRE(after.size == restored.size());
  REQUIRE(!wire::DecodeBatch(bytes).ok() || wire::DecodeBatch(restored).ok());

  BatchHeader expected = before;
  expected.attributes |= wire::layout::kTransactionalBit;
  expected.crc = after.crc;
  if (before.control()) {
    expected.size = after.size;
    expected.coordinator_epoch = 0;
  } else {
    REQUIRE(restored.substr(wire::kBatchHeaderBytes) == bytes.substr(wire::kBatchHeaderBytes));
  }
  REQUIRE(after == expected);
  return after;
}

bool Check(absl::string_view input) {
  const std::string repaired = WithRepairedCrcs(input);
  absl::string_view rest = repaired;
  Restorer restorer({});
  bool any = false;
  for (BatchHeader batch : wire::ScanHeaders(absl::Cord(repaired), wire::CrcCheck::kVerify)) {
    const absl::string_view bytes = rest.substr(0, batch.size);
    rest.remove_prefix(batch.size);
    if (restorer.IsNeeded(batch)) {
      REQUIRE(batch.ends_transaction() || batch.producer_id.known());
      batch = CheckRestored(batch, bytes);
      // The next mirror of a chain leaves it alone.
      REQUIRE(!restorer.IsNeeded(batch));
      any = true;
    }
    restorer.See(batch);
  }
  return any && rest.empty();
}

std::vector<std::string> Seeds() {
  const auto batch = [](int64_t offset, bool transactional, const std::string& key) {
    return wire::EncodeBatch({.base_offset = Offset(offset),
                              .transactional = transactional,
                              .producer_id = ProducerId(5),
                              .producer_epoch = 1,
                              .records = {{.key = key}}})
        .value();
  };
  const auto bare_marker = [&](int64_t offset, char type) {
    constexpr uint16_t kControlBit = 0x20;
    const std::string bytes = batch(offset, true, {0, 0, 0, type});
    BatchHeader header = wire::ParseBatchHeader(bytes).value();
    header.attributes |= kControlBit;
    return wire::layout::AssembleBatch(header, bytes.substr(wire::kBatchHeaderBytes));
  };
  const std::string cleaned = batch(0, true, "first") + batch(1, false, "second");
  return {cleaned, bare_marker(0, 0), cleaned + bare_marker(2, 1) + batch(3, false, "plain")};
}

}  // namespace

Fuzzer RestoredBatches() { return {Seeds, Check}; }

}  // namespace kmirror::fuzz
