#include "kmirror/adapters/client/internal/connection/buffer_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <mutex>
#include <new>
#include <utility>

namespace kmirror::client::internal {
namespace {

// The allocator reuses smaller blocks well by itself.
constexpr size_t kMinPooledBytes = size_t{64} << 10;

// The allocator would keep much of what is freed, and a full budget would then take twice its size.
struct Unmap {
  void operator()(char* memory) const { munmap(memory, bytes); }
  size_t bytes = 0;
};
using Pages = std::unique_ptr<char, Unmap>;

Pages Map(size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  // Only a hint. It spares most of the page faults.
  madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<char*>(memory), Unmap{bytes}};
}

}  // namespace

class BufferPool::Shelves {
 public:
  explicit Shelves(size_t max_idle_bytes) : max_idle_bytes_(max_idle_bytes) {}

  // The most recently used, which is the likeliest to be in a cache. Null if there is none.
  Pages Take(size_t capacity) {
    const std::lock_guard lock(mutex_);
    Pages memory;
    if (const auto found = std::ranges::find(idle_, capacity, &Idle::capacity);
        found != idle_.end()) {
      memory = std::move(found->memory);
      idle_.erase(found);
      idle_bytes_ -= capacity;
    }
    lent_bytes_ += capacity;
    Trim();
    return memory;
  }

  void Return(Pages memory, size_t capacity) {
    const std::lock_guard lock(mutex_);
    lent_bytes_ -= capacity;
    if (capacity > max_idle_bytes_) return;
    idle_.push_front({std::move(memory), capacity});
    idle_bytes_ += capacity;
    Trim();
  }

  size_t idle_bytes() {
    const std::lock_guard lock(mutex_);
    return idle_bytes_;
  }

 private:
  struct Idle {
    Pages memory;
    size_t capacity;
  };

  // Idle buffers are not to come on top of a full memory budget.
  void Trim() {
    while (!idle_.empty() &&
           (idle_bytes_ > max_idle_bytes_ || idle_bytes_ + lent_bytes_ > 2 * max_idle_bytes_)) {
      idle_bytes_ -= idle_.back().capacity;
      idle_.pop_back();
    }
  }

  const size_t max_idle_bytes_;
  std::mutex mutex_;
  std::deque<Idle> idle_;
  size_t idle_bytes_ = 0;
  size_t lent_bytes_ = 0;
};

void BufferPool::Buffer::Release::operator()(char* memory) const {
  if (capacity < kMinPooledBytes) return std::default_delete<char[]>()(memory);
  Pages owned(memory, Unmap{capacity});
  if (const std::shared_ptr<Shelves> home = shelves.lock())
    home->Return(std::move(owned), capacity);
}

absl::Cord BufferPool::Buffer::ToCord() && {
  const absl::string_view bytes(data(), std::exchange(size_, 0));
  return absl::MakeCordFromExternal(bytes, [memory = std::move(memory_)] {});
}

BufferPool::BufferPool(size_t max_idle_bytes)
    : shelves_(std::make_shared<Shelves>(max_idle_bytes)) {}

// Four sizes to each doubling.
size_t BufferPool::CapacityFor(size_t size) {
  if (size < kMinPooledBytes) return size;
  const size_t step = std::bit_floor(size) / 4;
  return (size + step - 1) / step * step;
}

BufferPool::Buffer BufferPool::Take(size_t size) {
  const size_t capacity = CapacityFor(size);
  Buffer buffer;
  buffer.size_ = size;
  if (size < kMinPooledBytes) {
    buffer.memory_ = {new char[capacity], Buffer::Release{{}, capacity}};
    return buffer;
  }
  Pages memory = shelves_->Take(capacity);
  if (memory == nullptr) memory = Map(capacity);
  buffer.memory_ = {memory.release(), Buffer::Release{shelves_, capacity}};
  return buffer;
}

size_t BufferPool::idle_bytes() const { return shelves_->idle_bytes(); }

}  // namespace kmirror::client::internal
