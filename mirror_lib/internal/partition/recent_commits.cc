#include "kmirror/internal/partition/recent_commits.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "kmirror/state/internal/record_edits.h"

namespace kmirror::internal {

void RecentCommits::Track(const wire::BatchHeader& batch) {
  if (batch.resets_producers()) producers_.clear();
  if (!batch.transactional()) return;
  has_seen_transaction_ = true;

  const auto found =
      std::ranges::find(producers_.rbegin(), producers_.rend(), batch.producer_id, &Producer::id);
  if (found != producers_.rend()) {
    std::rotate(std::prev(found.base()), found.base(), producers_.end());
  } else {
    if (producers_.size() == state::kReportEntriesMax) producers_.erase(producers_.begin());
    producers_.push_back({.id = batch.producer_id});
  }

  Producer& producer = producers_.back();
  if (!batch.control()) producer.records_epoch = batch.producer_epoch;
  if (batch.control_type != wire::ControlType::kCommit) return;
  // A marker with no records before it has no epoch to be compared with.
  const int16_t records_epoch = std::exchange(producer.records_epoch, -1);
  producer.commit = {.producer_id = producer.id,
                     .producer_epoch = batch.producer_epoch,
                     .raised_epoch = records_epoch >= 0 && records_epoch < batch.producer_epoch,
                     .timestamp_ms = batch.max_timestamp};
}

std::vector<state::LastCommit> RecentCommits::List() const {
  std::vector<state::LastCommit> commits;
  for (const Producer& producer : producers_) {
    if (producer.commit.producer_id.known()) commits.push_back(producer.commit);
  }
  return commits;
}

}  // namespace kmirror::internal
