#include "kmirror/internal/fetch/fetch_session.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "kmirror/async/scope.h"

namespace kmirror::internal {

void FetchSession::Update(FetchSink& sink, bool full) {
  const auto [found, is_new] = entries_.try_emplace(&sink.partition());
  Entry& entry = found->second;
  if (is_new) entry = {.sink = &sink, .turn = ++turns_, .joins = true};
  full_count_ += static_cast<size_t>(full) - static_cast<size_t>(entry.full);
  entry.full = full;
  if (entry.owed && (full || !entry.is_behind())) SetOwed(entry, false);
  if (!std::exchange(entry.changed, true)) changed_.push_back(sink.partition());
}

void FetchSession::Remove(const FetchSink& sink) {
  const auto found = entries_.find(&sink.partition());
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  SetOwed(entry, false);
  if (entry.requested) forgotten_[sink.partition()] = sink.NextFetch().source;
  if (entry.full) --full_count_;
  backlogs_.erase(entry.turn);
  entries_.erase(found);
}

void FetchSession::Adopt(FetchSink& sink, const FetchSession& other) {
  const Entry& theirs = other.entries_.at(&sink.partition());
  Update(sink, theirs.full);
  entries_.at(&sink.partition()).joins = false;
  if (other.backlogs_.contains(theirs.turn)) backlogs_.emplace(turns_, &sink);
}

std::vector<FetchSink*> FetchSession::Sinks() const {
  std::vector<Entry> ordered;
  ordered.reserve(entries_.size());
  for (const auto& [partition, entry] : entries_) ordered.push_back(entry);
  std::ranges::sort(ordered, {}, &Entry::turn);
  std::vector<FetchSink*> sinks(ordered.size());
  std::ranges::transform(ordered, sinks.begin(), &Entry::sink);
  return sinks;
}

FetchRequest FetchSession::NextRequest(bool wants_session) {
  FetchRequest request{.session_id = id_, .session_epoch = epoch_};
  if (established()) {
    ListChanges(request);
  } else {
    if (!wants_session) request.session_epoch = -1;
    ListAll(request);
  }
  forgotten_.clear();
  return request;
}

void FetchSession::ListAll(FetchRequest& request) {
  changed_ = std::vector<TopicPartition>();
  for (const FetchSink* sink : Sinks()) {
    Entry& entry = entries_.at(&sink->partition());
    entry.changed = entry.joins = false;
    entry.requested = !entry.full;
    if (entry.requested) request.partitions.push_back(sink->NextFetch());
  }
}

void FetchSession::ListChanges(FetchRequest& request) {
  size_t joined = 0;
  for (TopicPartition& partition : std::exchange(changed_, {})) {
    const auto found = entries_.find(&partition);
    if (found == entries_.end() || !found->second.changed) continue;
    Entry& entry = found->second;
    // Until the source has forgotten it, it would not tell the new sink what it told the old. And
    // the response names each that joins, all of which one task takes.
    if (forgotten_.contains(partition) || (entry.joins && ++joined > kPartitionsPerTask)) {
      changed_.push_back(std::move(partition));
      continue;
    }
    if (!entry.full) {
      request.partitions.push_back(entry.sink->NextFetch());
    } else if (entry.requested) {
      request.forgotten.push_back(entry.sink->NextFetch().source);
    }
    entry.requested = !entry.full;
    entry.changed = entry.joins = false;
  }
  for (auto& [partition, source] : forgotten_) request.forgotten.push_back(std::move(source));
}

void FetchSession::OnResponse(int32_t session_id) {
  const bool goes_on = established() && epoch_ < std::numeric_limits<int32_t>::max();
  epoch_ = session_id == 0 ? 0 : (goes_on ? epoch_ + 1 : 1);
  id_ = session_id;
}

FetchSink* FetchSession::SinkFor(const TopicPartition& partition) const {
  const auto found = entries_.find(&partition);
  return found != entries_.end() && found->second.requested ? found->second.sink : nullptr;
}

void FetchSession::NoteTurns(const FetchResponse& response) {
  const int64_t turns_before = turns_;
  for (const FetchedPartition& fetched : response.partitions) NoteTurn(fetched);
  if (turns_ == turns_before) PassOver(turns_ + 1);
}

size_t FetchSession::AskedBacklogs() const {
  return std::ranges::count_if(backlogs_, [this](const auto& backlog) {
    return entries_.at(&backlog.second->partition()).requested;
  });
}

size_t FetchSession::ServedBacklogs(const FetchResponse& response) const {
  return std::ranges::count_if(response.partitions, [this](const FetchedPartition& fetched) {
    const auto found = fetched.batches.empty() ? entries_.end() : entries_.find(&fetched.partition);
    return found != entries_.end() && backlogs_.contains(found->second.turn);
  });
}

void FetchSession::PassOver(int64_t before_turn) {
  while (!backlogs_.empty() && backlogs_.begin()->first < before_turn) {
    const FetchSink& sink = *backlogs_.extract(backlogs_.begin()).mapped();
    Entry& entry = entries_.at(&sink.partition());
    SetOwed(entry, entry.requested && !entry.full && entry.is_behind() && sink.ExpectsNoGap());
  }
}

void FetchSession::SetOwed(Entry& entry, bool owed) {
  owed_count_ += static_cast<size_t>(owed) - static_cast<size_t>(std::exchange(entry.owed, owed));
}

void FetchSession::NoteTurn(const FetchedPartition& fetched) {
  const auto found = entries_.find(&fetched.partition);
  if (found == entries_.end() || !found->second.requested) return;
  Entry& entry = found->second;
  if (!fetched.batches.empty()) {
    // Whoever had an earlier turn would have come first, with anything to give.
    PassOver(entry.turn + 1);
    SetOwed(entry, false);
    entry.turn = ++turns_;
  }
  entry.high_watermark = fetched.high_watermark;
  if (entry.is_behind()) backlogs_.emplace(entry.turn, entry.sink);
}

}  // namespace kmirror::internal
