#include "kmirror/internal/tail_scan.h"

#include <algorithm>

#include "kmirror/txn/open_at_cut.h"

namespace kmirror::internal {
namespace {

constexpr size_t kScanBytes = 1 << 20;
constexpr int64_t kScanOffsets = 4096;

}  // namespace

Task<TailScan> ScanTail(LocalLog& log, Offset cut) {
  TailScan scan{.first_open = cut};
  if (cut == log.start()) co_return scan;
  CO_ASSIGN(const auto open_at_end, log.OpenTransactions());
  txn::OpenAtCut open(cut, open_at_end);
  for (Offset next = cut; next < log.end();) {
    CO_ASSIGN(const auto batches, log.BatchesFrom(next, kScanBytes));
    if (batches.empty()) break;
    for (const wire::BatchHeader& batch : batches) {
      open.SeeCut(batch);
      scan.has_abort = scan.has_abort || batch.control_type == wire::ControlType::kAbort;
    }
    next = batches.back().next_offset();
  }
  for (Offset end = cut; !open.done();) {
    CO_ASSIGN(const auto batches, log.BatchesBelow(end, kScanOffsets));
    if (batches.empty()) break;
    std::for_each(batches.rbegin(), batches.rend(), [&](const auto& kept) { open.SeeKept(kept); });
    end = batches.front().base_offset;
  }
  scan.first_open = std::max(open.first_offset(), log.start());
  co_return scan;
}

}  // namespace kmirror::internal
