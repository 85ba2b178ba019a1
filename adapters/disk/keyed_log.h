// A small durable map, for what else a broker keeps: group offsets, configs, ACLs.
#ifndef KMIRROR_ADAPTERS_DISK_KEYED_LOG_H_
#define KMIRROR_ADAPTERS_DISK_KEYED_LOG_H_

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "kmirror/coordinator.h"
#include "kmirror/host.h"

namespace kmirror::disk {

// The most that one write may hold, counting 32 bytes for each entry beside its key and value.
inline constexpr size_t kKeyedWriteBytesMax = size_t{32} << 20;

// It is held in memory, and compacts itself. The caller versions its own keys and values. Both
// methods are safe from any thread.
class KeyedLog {
 public:
  using Entries = std::map<std::string, std::string, std::less<>>;

  virtual ~KeyedLog() = default;

  // A copy of what is stored. It may wait for a write: call it at start-up.
  virtual Entries Load() const = 0;

  // Stores all of the entries or none, durably. An entry without a value removes its key. Writes
  // take effect in order, and those that wait together share one sync.
  virtual void Write(std::vector<StateEntry> entries, Callback<void> done) = 0;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_KEYED_LOG_H_
