// Virtual time, and the one queue through which everything in a world happens.
#ifndef KMIRROR_TESTKIT_INTERNAL_ENVIRONMENT_SCHEDULER_H_
#define KMIRROR_TESTKIT_INTERNAL_ENVIRONMENT_SCHEDULER_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <queue>
#include <vector>

#include "kmirror/host.h"

namespace kmirror::testkit::model {

// Virtual time since the world began, or a span of it.
using Micros = int64_t;
inline constexpr Micros kMillisecond = 1000;
inline constexpr Micros kSecond = 1000 * kMillisecond;

using Task = Executor::Task;

// The tasks of one process. They wait while it sleeps, and are dropped once it has ended.
struct Lane {
  bool ended = false;
  bool asleep = false;
  std::vector<Task> held;

  bool running() const { return !ended && !asleep; }
};

// A task's lane may be null, and otherwise outlives the scheduler's last step.
class Scheduler {
 public:
  Micros now() const { return now_; }
  int64_t steps() const { return steps_; }
  // How many steps have been taken since time last moved.
  int64_t steps_at_this_time() const { return steps_ - steps_before_now_; }

  // Runs before any timer.
  void Post(Lane* lane, Task task);
  // Timers that are due at the same time run in the order in which they were set.
  void At(Micros time, Lane* lane, Task task);
  void After(Micros delay, Lane* lane, Task task) { At(now_ + delay, lane, std::move(task)); }
  void Wake(Lane& lane);

  // Runs the next task. If none is due by `limit`, moves the time there and gives false.
  bool Step(Micros limit);
  // Drops every task, and any that their destructors add.
  void Clear();

 private:
  struct Entry {
    Lane* lane = nullptr;
    Task task;
  };
  struct Timer {
    Micros time = 0;
    int64_t number = 0;
    size_t slot = 0;

    friend bool operator<(const Timer& a, const Timer& b) {
      return a.time != b.time ? a.time > b.time : a.number > b.number;
    }
  };

  void Run(Entry entry);
  void MoveTimeTo(Micros time);

  Micros now_ = 0;
  int64_t steps_ = 0;
  int64_t steps_before_now_ = 0;
  int64_t timers_set_ = 0;
  std::deque<Entry> ready_;
  std::priority_queue<Timer> timers_;
  // The timers' tasks stay put, so that the heap moves only small values.
  std::vector<Entry> slots_;
  std::vector<size_t> free_slots_;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_ENVIRONMENT_SCHEDULER_H_
