#include "kmirror/capi/internal/tokens.h"

#include <cstdint>
#include <mutex>
#include <unordered_map>

namespace kmirror::capi {
namespace {

struct Table {
  std::mutex mutex;
  uint64_t last_id = 0;
  std::unordered_map<uint64_t, std::unique_ptr<PendingCall>> calls;
};

// Never destroyed: a host's thread may end a token while the process exits.
Table& TheTable() {
  static auto* const table = new Table;
  return *table;
}

}  // namespace

kmirror_token Register(std::unique_ptr<PendingCall> call) {
  Table& table = TheTable();
  const std::scoped_lock lock(table.mutex);
  table.calls.emplace(++table.last_id, std::move(call));
  return {table.last_id};
}

std::unique_ptr<PendingCall> Take(kmirror_token token) {
  Table& table = TheTable();
  const std::scoped_lock lock(table.mutex);
  auto entry = table.calls.extract(token.id);
  return entry.empty() ? nullptr : std::move(entry.mapped());
}

}  // namespace kmirror::capi
