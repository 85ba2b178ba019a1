#include "kmirror/internal/admin/log_comparison.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>
#include <vector>

#include "kmirror/epoch/internal/source_reads.h"
#include "kmirror/internal/partition/driver.h"

namespace kmirror::internal {
namespace {

using wire::BatchHeader;
using wire::CompareLogsResponse;
using Obstacle = CompareLogsResponse::Obstacle;

// In every format. What comes before it is in a BatchHeader.
constexpr size_t kMagicAt = 16;

struct Located {
  BatchHeader header;
  size_t position = 0;
};

// What one read gave of one log.
struct Stretch {
  absl::Cord bytes;
  std::vector<Located> batches;
  // The log holds no other batch below this.
  Offset end;

  absl::Cord BytesOf(const Located& batch, size_t skip = 0) const {
    return bytes.Subcord(batch.position + skip, batch.header.size - skip);
  }
};

// The first `count` whole batches that reach `from`. `end` counts only if there is none.
Stretch Split(absl::Cord bytes, Offset from, Offset end,
              size_t count = std::numeric_limits<size_t>::max()) {
  Stretch stretch{.bytes = std::move(bytes), .end = end};
  wire::BatchScanner scanner(stretch.bytes, wire::CrcCheck::kSkip);
  while (stretch.batches.size() < count) {
    const BatchHeader* batch = scanner.Next();
    if (batch == nullptr) break;
    if (batch->last_offset < from) continue;
    stretch.batches.push_back({*batch, scanner.scanned_bytes() - batch->size});
    stretch.end = batch->next_offset();
  }
  return stretch;
}

void DropFrom(Offset end, Stretch& stretch) {
  const auto beyond = std::ranges::find_if(
      stretch.batches, [&](const Located& batch) { return batch.header.base_offset >= end; });
  const bool reached =
      beyond != stretch.batches.begin() && std::prev(beyond)->header.next_offset() >= end;
  const bool may_reach_back =
      !reached && beyond != stretch.batches.end() && beyond->header.hides_base();
  stretch.batches.erase(may_reach_back ? beyond + 1 : beyond, stretch.batches.end());
}

Task<Stretch> ReadOurs(Partition& partition, Offset from, ComparisonStep step) {
  ReadRequest request{partition.leadership(), from, step.max_bytes};
  LogStore& store = *partition.mirror().host().log_store;
  CO_ASSIGN(absl::Cord bytes, partition.scope().Call(store, &LogStore::Read, request));
  Stretch ours = Split(std::move(bytes), from, step.end);
  if (ours.batches.empty() && !ours.bytes.empty()) {
    co_return CorruptError("no batch can be read there");
  }
  if (ours.batches.empty() || ours.batches[0].header.base_offset > from) {
    // Retention would leave what looks like a gap.
    CO_TRY(partition.log().Refresh());
    if (partition.log().start() > from) co_return RetriableError("the log's start has moved");
  }
  co_return ours;
}

// For a source that has committed nothing from `from` on. OK if it never will hold our batch there.
Task<> ConfirmSourceEnds(Partition& partition, Offset from) {
  CO_ASSIGN(std::vector<BatchHeader> ours, partition.log().BatchesFrom(from, 1));
  ours.resize(std::min<size_t>(ours.size(), 1));
  CO_ASSIGN(const auto verdicts, Consult(partition, epoch::CompareWithSource, ours));
  if (verdicts.size() < ours.size()) co_return absl::OkStatus();
  co_return RetriableError("the source's high watermark is behind");
}

bool IsSame(const Stretch& ours, const Located& our, const Stretch& theirs, const Located& their,
            bool keeps_epochs) {
  BatchHeader expected = their.header;
  if (!keeps_epochs) expected.leader_epoch = our.header.leader_epoch;
  return our.header == expected && ours.BytesOf(our, kMagicAt) == theirs.BytesOf(their, kMagicAt);
}

void Sort(const Stretch& ours, const Stretch& theirs, bool include_same, CompareLogsResponse& out) {
  auto their = theirs.batches.begin();
  for (const Located& our : ours.batches) {
    for (; their != theirs.batches.end() && their->header.last_offset < our.header.last_offset;
         ++their) {
      out.source_batches.Append(theirs.BytesOf(*their));
    }
    if (their == theirs.batches.end() || !IsSame(ours, our, theirs, *their, out.keeps_epochs)) {
      out.copy_batches.Append(ours.BytesOf(our));
      continue;
    }
    ++their;
    out.same_records += our.header.record_count;
    out.same_bytes += our.header.size;
    if (include_same) out.same_batches.Append(ours.BytesOf(our));
  }
  for (; their != theirs.batches.end(); ++their) out.source_batches.Append(theirs.BytesOf(*their));
}

}  // namespace

Task<size_t> CompareNext(Partition& partition, ComparisonStep step, CompareLogsResponse& response) {
  const Offset from = response.compared.end;
  Result<Stretch> ours = co_await ReadOurs(partition, from, step);
  if (IsCorrupt(ours.status())) {
    response.obstacle = Obstacle::kCopyUnreadable;
    response.obstacle_detail = *wire::AdminError::From(ours.status()).message;
    co_return 0;
  }
  if (!ours.ok()) co_return ours.status();

  CO_ASSIGN(const Probe probe, partition.source().ProbeAt(
                                   from, static_cast<int64_t>(step.max_bytes), ProbeKind::kRead));
  response.source.end = std::max(response.source.end, probe.high_watermark);
  Stretch theirs = Split(probe.bytes, from, probe.high_watermark, probe.batches.size());
  if (theirs.end <= from) {
    CO_TRY(ConfirmSourceEnds(partition, from));
    response.obstacle = Obstacle::kSourceEnds;
    co_return probe.bytes.size();
  }

  response.compared.end = std::min({ours->end, theirs.end, step.end});
  DropFrom(response.compared.end, *ours);
  DropFrom(response.compared.end, theirs);
  Sort(*ours, theirs, step.include_same_batches, response);
  co_return probe.bytes.size();
}

}  // namespace kmirror::internal
