#include "kmirror/internal/partition/tail_scan.h"

#include <algorithm>

#include "kmirror/txn/open_at_cut.h"

namespace kmirror::internal {
namespace {

constexpr size_t kScanBytes = 1 << 20;
constexpr int64_t kScanOffsets = 4096;

}  // namespace

Task<TailScan> ScanTail(LocalLog& log, Offset cut) {
  if (cut == log.start()) co_return TailScan{cut, cut};
  CO_ASSIGN(const auto open_at_end, log.OpenTransactions());
  txn::OpenAtCut open(cut, open_at_end);
  bool has_marker = false;
  for (Offset next = cut; next < log.end();) {
    CO_ASSIGN(const auto batches, log.BatchesFrom(next, kScanBytes));
    if (batches.empty()) break;
    for (const wire::BatchHeader& batch : batches) {
      open.SeeCut(batch);
      has_marker = has_marker || batch.ends_transaction();
    }
    next = batches.back().next_offset();
  }
  Offset searched_from = cut;
  while (!open.done() && searched_from > log.start()) {
    CO_ASSIGN(const auto batches, log.BatchesBelow(searched_from, kScanOffsets));
    if (batches.empty()) searched_from = log.start();
    for (auto kept = batches.rbegin(); kept != batches.rend() && !open.done(); ++kept) {
      open.SeeKept(*kept);
      searched_from = kept->base_offset;
    }
  }
  const Offset first_open = std::max(open.first_offset(), log.start());
  co_return TailScan{first_open, has_marker ? std::min(first_open, searched_from) : first_open};
}

}  // namespace kmirror::internal
