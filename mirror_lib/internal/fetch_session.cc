#include "kmirror/internal/fetch_session.h"

#include <limits>
#include <utility>

namespace kmirror::internal {

void FetchSession::Update(FetchSink& sink, const PartitionFetch& position, bool full) {
  const auto [found, is_new] = entries_.try_emplace(position.source.partition);
  if (is_new) found->second = order_.insert(order_.end(), {.sink = &sink});
  Entry& entry = *found->second;
  full_count_ += static_cast<size_t>(full) - static_cast<size_t>(entry.full);
  entry.position = position;
  entry.full = full;
  if (!std::exchange(entry.changed, true)) changed_.push_back(position.source.partition);
}

void FetchSession::Remove(const TopicPartition& partition) {
  const auto found = entries_.find(partition);
  if (found == entries_.end()) return;
  const Entry& entry = *found->second;
  if (entry.requested) forgotten_[partition] = entry.position.source;
  if (entry.full) --full_count_;
  backlog_turns_.erase(entry.last_turn);
  order_.erase(found->second);
  entries_.erase(found);
}

std::vector<FetchSink*> FetchSession::Sinks() const {
  std::vector<FetchSink*> sinks;
  sinks.reserve(order_.size());
  for (const Entry& entry : order_) sinks.push_back(entry.sink);
  return sinks;
}

FetchRequest FetchSession::NextRequest() {
  FetchRequest request{.session_id = id_, .session_epoch = epoch_};
  if (established()) {
    ListChanges(request);
  } else {
    ListAll(request);
  }
  forgotten_.clear();
  return request;
}

void FetchSession::ListAll(FetchRequest& request) {
  changed_.clear();
  for (Entry& entry : order_) {
    entry.changed = false;
    entry.requested = !entry.full;
    if (entry.requested) request.partitions.push_back(entry.position);
  }
}

void FetchSession::ListChanges(FetchRequest& request) {
  for (TopicPartition& partition : std::exchange(changed_, {})) {
    const auto found = entries_.find(partition);
    if (found == entries_.end() || !found->second->changed) continue;
    if (forgotten_.contains(partition)) {
      // Until the source has forgotten it, it would not tell the new sink what it told the old.
      changed_.push_back(std::move(partition));
      continue;
    }
    Entry& entry = *found->second;
    if (!entry.full) {
      request.partitions.push_back(entry.position);
    } else if (entry.requested) {
      request.forgotten.push_back(entry.position.source);
    }
    entry.requested = !entry.full;
    entry.changed = false;
  }
  for (auto& [partition, source] : forgotten_) request.forgotten.push_back(std::move(source));
}

void FetchSession::OnResponse(int32_t session_id) {
  const bool goes_on = established() && epoch_ < std::numeric_limits<int32_t>::max();
  epoch_ = session_id == 0 ? 0 : (goes_on ? epoch_ + 1 : 1);
  id_ = session_id;
}

FetchSink* FetchSession::Served(const TopicPartition& partition, bool with_data) {
  const auto found = entries_.find(partition);
  if (found == entries_.end() || !found->second->requested) return nullptr;
  if (with_data) order_.splice(order_.end(), order_, found->second);
  return found->second->sink;
}

void FetchSession::NoteTurn(const TopicPartition& partition, Offset high_watermark) {
  const auto found = entries_.find(partition);
  if (found == entries_.end()) return;
  Entry& entry = *found->second;
  // Whoever was served before its last turn would have come first, with anything to give.
  backlog_turns_.erase(backlog_turns_.begin(), backlog_turns_.upper_bound(entry.last_turn));
  entry.last_turn = ++turns_;
  if (entry.position.offset < high_watermark) backlog_turns_.insert(turns_);
}

}  // namespace kmirror::internal
