#include "kmirror/testkit/internal/log/log.h"

#include <algorithm>
#include <utility>

namespace kmirror::testkit::model {

std::span<const BatchPtr> Log::From(Offset offset) const {
  const auto first = std::ranges::partition_point(
      batches_, [&](const BatchPtr& batch) { return batch->header.last_offset < offset; });
  return {first, batches_.end()};
}

std::span<const BatchPtr> Log::Below(Offset offset) const {
  const auto end = std::ranges::partition_point(
      batches_, [&](const BatchPtr& batch) { return batch->header.base_offset < offset; });
  return {batches_.begin(), end};
}

bool Log::Holds(const Origin* origin) const {
  const std::span<const BatchPtr> rest = From(origin->base);
  return !rest.empty() && rest.front()->origin == origin;
}

const txn::ProducerTracker& Log::producers() const {
  if (!producers_) {
    producers_.emplace();
    for (const BatchPtr& batch : batches_) Track(*batch);
  }
  return *producers_;
}

void Log::Track(const Batch& batch) const {
  if (applies_pid_reset_ || !batch.header.resets_producers()) producers_->Apply(batch.header);
}

void Log::Append(BatchPtr batch) {
  const wire::BatchHeader& header = batch->header;
  if (header.base_offset < end_) Restart(header.base_offset);
  epochs_.Observe(header.leader_epoch, header.base_offset);
  end_ = header.next_offset();
  tip_ = batch->origin;
  if (producers_) Track(*batch);
  batches_.push_back(std::move(batch));
}

void Log::SkipTo(const Log& leader) {
  for (const epoch::EpochStart& entry : leader.epochs_.entries()) {
    if (entry.start >= end_) epochs_.Observe(entry.epoch, entry.start);
  }
  end_ = leader.end_;
  tip_ = leader.tip_;
}

void Log::Truncate(Offset offset) {
  while (!batches_.empty() && batches_.back()->header.last_offset >= offset) {
    offset = std::min(offset, batches_.back()->header.base_offset);
    batches_.pop_back();
    producers_.reset();
  }
  end_ = std::min(end_, offset);
  start_ = std::min(start_, end_);
  committed_end_ = std::min(committed_end_, end_);
  flushed_end_ = std::min(flushed_end_, end_);
  compacted_end_ = std::min(compacted_end_, end_);
  droppable_since_.erase(droppable_since_.lower_bound(end_), droppable_since_.end());
  epochs_.CutTail(end_);
  if (start_ == end_ && batches_.empty()) epochs_ = {};
  while (tip_ != nullptr && tip_->next > end_) tip_ = tip_->parent;
  if (!batches_.empty() && !LeadsTo(batches_.back()->origin, tip_)) tip_ = batches_.back()->origin;
}

void Log::Restart(Offset offset) {
  *this = Log(applies_pid_reset_);
  start_ = end_ = committed_end_ = flushed_end_ = offset;
}

void Log::Trim(Offset offset) {
  offset = std::min(offset, committed_end_);
  if (offset <= start_) return;
  start_ = offset;
  batches_.erase(batches_.begin(), batches_.end() - std::ssize(From(offset)));
  epochs_.TrimHead(offset);
  producers_.reset();
  // The start must not outlive the batch that holds it.
  const std::span<const BatchPtr> straddling = Below(offset);
  flushed_end_ =
      std::max(flushed_end_, straddling.empty() ? offset : straddling.back()->header.next_offset());
}

void Log::set_committed_end(Offset offset) { committed_end_ = std::clamp(offset, start_, end_); }

void Log::Replace(std::vector<BatchPtr> batches) {
  batches_ = std::move(batches);
  producers_.reset();
  Flush();
}

LogCopy Log::Copy(OffsetRange range) const {
  LogCopy copy{
      .start = range.begin, .end = range.end, .committed_end = committed_end_, .epochs = epochs_};
  std::string bytes;
  for (const BatchPtr& batch : From(range.begin)) {
    if (batch->header.base_offset >= range.end) break;
    copy.headers.push_back(batch->header);
    bytes += batch->bytes;
  }
  copy.bytes = std::move(bytes);
  return copy;
}

std::ostream& operator<<(std::ostream& out, const Log& log) {
  constexpr size_t kShownMax = 24;
  std::span<const BatchPtr> batches = log.batches();
  out << "[start " << log.start() << " hw " << log.committed_end() << " end " << log.end() << ':';
  if (batches.size() > kShownMax) {
    out << " ...";
    batches = batches.last(kShownMax);
  }
  for (const BatchPtr& batch : batches) out << ' ' << *batch;
  return out << ']';
}

}  // namespace kmirror::testkit::model
