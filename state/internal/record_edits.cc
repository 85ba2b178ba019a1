#include "kmirror/state/internal/record_edits.h"

#include <algorithm>

namespace kmirror::state {
namespace {

// An entry that did not fit cannot be recognised again, so `count` may then be too low, but never
// too high.
template <typename Entry, typename Same>
void Add(std::vector<Entry>& list, int32_t& count, const std::vector<Entry>& entries, Same same) {
  int32_t left_out = 0;
  for (const Entry& entry : entries) {
    const auto known = std::ranges::find_if(list, [&](const Entry& e) { return same(e, entry); });
    if (known != list.end()) {
      *known = entry;
    } else if (list.size() < kReportEntriesMax) {
      list.push_back(entry);
    } else {
      ++left_out;
    }
  }
  count = std::max(count, static_cast<int32_t>(list.size()) + left_out);
}

}  // namespace

void AddLostRange(PartitionRecord& record, OffsetRange range) {
  std::vector<OffsetRange>& lost = record.lost;
  std::erase_if(lost, [&range](const OffsetRange& other) {
    if (other.end < range.begin || range.end < other.begin) return false;
    range = {std::min(range.begin, other.begin), std::max(range.end, other.end)};
    return true;
  });
  lost.insert(std::ranges::upper_bound(lost, range.begin, {}, &OffsetRange::begin), range);
  if (lost.size() > kLostRangesMax) {
    lost[1].begin = lost[0].begin;
    lost.erase(lost.begin());
  }
}

void AddAborted(StopReport& report, const std::vector<StoppedTransaction>& transactions) {
  Add(report.aborted, report.aborted_count, transactions, [](const auto& a, const auto& b) {
    return a.producer_id == b.producer_id && a.first_offset == b.first_offset;
  });
}

void AddClamped(StopReport& report, const std::vector<ClampedGroup>& groups) {
  std::vector<ClampedGroup> shortened = groups;
  for (ClampedGroup& group : shortened) {
    group.id.resize(std::min(group.id.size(), kReportedGroupBytesMax));
    // The source's offset says more than a later clamp of the same group does.
    const auto known = std::ranges::find(report.clamped, group.id, &ClampedGroup::id);
    if (known != report.clamped.end() && !group.from.known()) group.from = known->from;
  }
  Add(report.clamped, report.clamped_count, shortened,
      [](const auto& a, const auto& b) { return a.id == b.id; });
}

bool MayHaveCommitted(const StoppedTransaction& aborted, const LastCommit& commit) {
  if (commit.producer_id != aborted.producer_id) return false;
  if (commit.producer_epoch != aborted.producer_epoch) {
    return commit.producer_epoch > aborted.producer_epoch;
  }
  return !commit.raised_epoch && commit.timestamp_ms >= aborted.began_ms;
}

}  // namespace kmirror::state
