// Lets a mirror's partitions begin their work a thousand at a time.
#ifndef KMIRROR_INTERNAL_ENGINE_WAVES_H_
#define KMIRROR_INTERNAL_ENGINE_WAVES_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <utility>

#include "kmirror/async/scope.h"

namespace kmirror::internal {

// If all of them took each step together, none would find its memory in a cache, they would hold
// their frames and requests all at once, and single tasks would run for seconds. A wave follows
// when the last has come to rest, or after a short time, so a partition that is stuck holds up no
// other.
class Waves {
 public:
  // One partition's part.
  class Turn {
   public:
    Turn(Waves& waves, std::function<void()> begin) : waves_(waves), begin_(std::move(begin)) {}
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    // Calls `begin` now, or with a later wave.
    void Ask();
    bool waiting() const { return place_.has_value(); }
    // The work has come to rest, or has been cancelled.
    void End();

   private:
    friend class Waves;

    void Begin();

    Waves& waves_;
    std::function<void()> begin_;
    std::optional<std::list<Turn*>::iterator> place_;
    bool at_work_ = false;
  };

  explicit Waves(std::shared_ptr<Executor> executor) : scope_(std::move(executor)) {}

 private:
  void NextAfter(absl::Duration delay);

  Scope scope_;
  std::list<Turn*> waiting_;
  // Only a timer of the present wave counts.
  int64_t wave_ = 0;
  size_t begun_ = 0;
  size_t at_work_ = 0;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ENGINE_WAVES_H_
