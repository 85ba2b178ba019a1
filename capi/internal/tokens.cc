#include "kmirror/capi/internal/tokens.h"

#include <array>
#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "kmirror/version.h"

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

kmirror_token AddCall(std::unique_ptr<PendingCall> call) {
  Table& table = TheTable();
  const std::scoped_lock lock(table.mutex);
  table.calls.emplace(++table.last_id, std::move(call));
  return {table.last_id};
}

std::unique_ptr<PendingCall> TakeCall(kmirror_token token) {
  Table& table = TheTable();
  const std::scoped_lock lock(table.mutex);
  auto entry = table.calls.extract(token.id);
  return entry.empty() ? nullptr : std::move(entry.mapped());
}

char* LastErrorOfThread() {
  thread_local std::array<char, kLastErrorBytes> text = {};
  return text.data();
}

}  // namespace

Shared& TheShared() {
  static constinit Shared shared = {KMIRROR_VERSION, AddCall, TakeCall, LastErrorOfThread};
  return shared;
}

kmirror_token Register(std::unique_ptr<PendingCall> call) {
  return TheShared().add_call(std::move(call));
}

std::unique_ptr<PendingCall> Take(kmirror_token token) { return TheShared().take_call(token); }

}  // namespace kmirror::capi
