#include "kmirror/testkit/internal/environment/scheduler.h"

#include <algorithm>
#include <utility>

namespace kmirror::testkit::model {

void Scheduler::Post(Lane* lane, Task task) { ready_.push_back({lane, std::move(task)}); }

void Scheduler::At(Micros time, Lane* lane, Task task) {
  size_t slot = slots_.size();
  if (free_slots_.empty()) {
    slots_.push_back({lane, std::move(task)});
  } else {
    slot = free_slots_.back();
    free_slots_.pop_back();
    slots_[slot] = {lane, std::move(task)};
  }
  timers_.push({std::max(time, now_), timers_set_++, slot});
}

void Scheduler::Wake(Lane& lane) {
  lane.asleep = false;
  for (; !lane.held.empty(); lane.held.pop_back()) {
    ready_.push_front({&lane, std::move(lane.held.back())});
  }
}

bool Scheduler::Step(Micros limit) {
  if (!ready_.empty()) {
    Entry entry = std::move(ready_.front());
    ready_.pop_front();
    Run(std::move(entry));
    return true;
  }
  if (timers_.empty() || timers_.top().time > limit) {
    MoveTimeTo(limit);
    return false;
  }
  const Timer timer = timers_.top();
  timers_.pop();
  free_slots_.push_back(timer.slot);
  MoveTimeTo(timer.time);
  Run(std::move(slots_[timer.slot]));
  return true;
}

void Scheduler::Clear() {
  while (!ready_.empty() || !slots_.empty()) {
    timers_ = {};
    free_slots_.clear();
    const std::vector<Entry> slots = std::exchange(slots_, {});
    const std::deque<Entry> ready = std::exchange(ready_, {});
  }
}

void Scheduler::Run(Entry entry) {
  ++steps_;
  if (entry.lane == nullptr || entry.lane->running()) {
    std::move(entry.task)();
  } else if (!entry.lane->ended) {
    entry.lane->held.push_back(std::move(entry.task));
  }
}

void Scheduler::MoveTimeTo(Micros time) {
  if (time <= now_) return;
  now_ = time;
  steps_before_now_ = steps_;
}

}  // namespace kmirror::testkit::model
