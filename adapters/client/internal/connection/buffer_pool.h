// The memory that responses are read into.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_BUFFER_POOL_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_BUFFER_POOL_H_

#include <cstddef>
#include <memory>

#include "absl/strings/cord.h"

namespace kmirror::client::internal {

// Reuses large buffers, which spares the fetch path a page fault for every 4 KiB that it reads.
// Buffers may be released on any thread, and may outlive the pool. A copy is the same pool.
class BufferPool {
 private:
  class Shelves;

 public:
  // Uninitialised memory. It is at most a quarter larger than what was asked for.
  class Buffer {
   public:
    Buffer() = default;

    char* data() const { return memory_.get(); }
    size_t size() const { return size_; }
    size_t capacity() const { return memory_.get_deleter().capacity; }

    // The memory returns to the pool when the last Cord that shares it is gone.
    absl::Cord ToCord() &&;

   private:
    friend class BufferPool;
    struct Release {
      void operator()(char* memory) const;
      std::weak_ptr<Shelves> shelves;
      size_t capacity;
    };

    std::unique_ptr<char, Release> memory_;
    size_t size_ = 0;
  };

  // Keeps at most `max_idle_bytes` for reuse, and fewer while more than that is in use. It frees
  // the longest unused first.
  explicit BufferPool(size_t max_idle_bytes);

  static size_t CapacityFor(size_t size);
  Buffer Take(size_t size);
  size_t idle_bytes() const;

 private:
  std::shared_ptr<Shelves> shelves_;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_BUFFER_POOL_H_
