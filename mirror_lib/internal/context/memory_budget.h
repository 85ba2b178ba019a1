#ifndef KMIRROR_INTERNAL_CONTEXT_MEMORY_BUDGET_H_
#define KMIRROR_INTERNAL_CONTEXT_MEMORY_BUDGET_H_

// Bounds the fetched bytes that one engine holds, from the socket to the log.
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <utility>
#include <vector>

#include "kmirror/async/scope.h"
#include "kmirror/host.h"
#include "kmirror/source_client.h"

namespace kmirror::internal {

// A fetch reserves what it asks for. A source may send more, and that response stays in its socket
// until there is room. Lest something wait for ever, two responses may go over the budget: one that
// is larger than all of it, and one probe's, for which a feed may be waiting with its reply in
// hand.
class MemoryBudget {
 public:
  // What an idle fetcher reserves, and the least that is worth a fetch.
  static constexpr size_t kFetchBytesMin = 128 << 10;

  // One response's buffer. It counts until the last append that shares it completes.
  struct Pin {
    size_t bytes = 0;
    int holders = 1;
  };

  // The memory that is set aside for one fetch in flight.
  class Room {
   public:
    enum class Use : bool { kCopy, kProbe };

    Room(MemoryBudget& budget, Use use, size_t bytes);
    ~Room();

    // For FetchRequest::make_room.
    FetchRequest::MakeRoom Maker();

   private:
    friend class MemoryBudget;

    void Claim(size_t bytes, std::function<void()> granted);
    void Resize(size_t bytes);

    MemoryBudget& budget_;
    const Use use_;
    Scope scope_;
    size_t bytes_ = 0;
  };

  MemoryBudget(std::shared_ptr<Executor> executor, size_t bytes)
      : executor_(executor), scope_(std::move(executor)), total_(bytes) {}

  // How much of `wanted` a fetch may reserve now. If nothing, Await().
  size_t Offer(size_t wanted) const;
  // What extra connections may still take. The last quarter is for the fetches that they wait for.
  size_t spare() const { return available() - std::min(available(), total_ / 4); }

  // For a response that has come. The caller is its first holder.
  std::shared_ptr<Pin> Take(size_t bytes);
  void Release(Pin& pin);

  // A callback that holds `pin` until it is called, whatever has become of its maker by then.
  template <typename T, typename Function>
  Callback<T> Holding(std::shared_ptr<Pin> pin, Function function) {
    AddHolder(*pin);
    return scope_.Bind<Result<T>>(
        [this, pin = std::move(pin), function = std::move(function)](Result<T> result) mutable {
          Release(*pin);
          function(std::move(result));
        });
  }

  // Calls `waiter` when bytes are next freed, after those who waited before it.
  void Await(Callback<void> waiter) { waiters_.push_back(std::move(waiter)); }

 private:
  // A response that waits in its socket.
  struct Claim {
    Room* room;
    size_t bytes;
    std::function<void()> granted;
  };

  size_t available() const { return used_ < total_ ? total_ - used_ : 0; }
  void AddHolder(Pin& pin);
  bool MayGrant(const Claim& claim, bool is_first) const;
  void Distribute();

  std::shared_ptr<Executor> executor_;
  Scope scope_;
  size_t total_;
  size_t used_ = 0;
  size_t used_by_probes_ = 0;
  std::list<Claim> claims_;
  std::vector<Callback<void>> waiters_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONTEXT_MEMORY_BUDGET_H_
