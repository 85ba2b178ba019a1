#ifndef KMIRROR_SINGLE_NODE_BROKER_TABLES_TABLE_H_
#define KMIRROR_SINGLE_NODE_BROKER_TABLES_TABLE_H_

// A sorted map in memory, kept durable in a keyed log.
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/keyed_log.h"
#include "kmirror/host.h"
#include "kmirror/single_node_broker/tables/on_loop.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::broker {

// A stored key or value is a byte with its version, and then its fields as Kafka would send them.
inline constexpr wire::Api kRowFormat = {.name = "a stored row", .first_flexible = 0};

// A change shows at once, so that a check and the write that it allows are one step. Use it on its
// executor, and destroy it once that has stopped.
template <typename Key, typename Value>
class Table {
 public:
  using Rows = std::map<Key, Value>;

  Table(std::shared_ptr<Executor> executor, disk::KeyedLog& log)
      : executor_(std::move(executor)), log_(log) {}

  absl::Status Load() {
    for (const auto& [stored_key, stored_value] : log_.Load()) {
      absl::StatusOr<Key> key = Decode<Key>(stored_key);
      absl::StatusOr<Value> value = Decode<Value>(stored_value);
      if (!key.ok()) return key.status();
      if (!value.ok()) return value.status();
      rows_.emplace(*std::move(key), *std::move(value));
    }
    return absl::OkStatus();
  }

  const Rows& rows() const { return rows_; }

  // REQUIRES: no string is longer than wire::kMaxStringBytes.
  void Put(const Key& key, Value value) {
    rows_.insert_or_assign(key, std::move(value));
    unsaved_.insert(key);
  }

  void Erase(const Key& key) {
    unsaved_.insert(key);
    rows_.erase(key);
  }

  // Completes, on the executor, once every change so far is durable. They go out in one write,
  // unless they are too many for one. What a failed write held goes out again with the next.
  void Save(Callback<void> done) {
    std::vector<Key> keys;
    std::vector<StateEntry> entries;
    size_t bytes = 0;
    for (const Key& key : std::exchange(unsaved_, {})) {
      if (bytes > disk::kKeyedWriteBytesMax / 2) {
        Write(std::exchange(keys, {}), std::exchange(entries, {}), [](const absl::Status&) {});
        bytes = 0;
      }
      const auto row = rows_.find(key);
      StateEntry entry = {.key = Encode(key)};
      if (row != rows_.end()) entry.value = Encode(row->second);
      bytes += sizeof(entry) + entry.key.size() + (entry.value ? entry.value->size() : 0);
      keys.push_back(key);
      entries.push_back(std::move(entry));
    }
    Write(std::move(keys), std::move(entries), std::move(done));
  }

 private:
  template <typename Fields>
  static std::string Encode(const Fields& fields) {
    return char{kRowFormat.max_version} +
           std::string(wire::Encode(fields, kRowFormat.max_version).value());
  }

  template <typename Fields>
  static absl::StatusOr<Fields> Decode(const std::string& stored) {
    if (stored.empty()) return CorruptError("a row has no version");
    const int16_t version = static_cast<uint8_t>(stored[0]);
    if (version > kRowFormat.max_version) {
      return UnsupportedError(absl::StrCat("a row has format version ", version,
                                           "; this kmirror reads up to ", kRowFormat.max_version));
    }
    return wire::Decode<Fields>(absl::Cord(stored.substr(1)), version);
  }

  void Write(std::vector<Key> keys, std::vector<StateEntry> entries, Callback<void> done) {
    auto on_written = [this, keys = std::move(keys), failures = failures_,
                       done = std::move(done)](const absl::Status& status) mutable {
      if (!status.ok()) {
        unsaved_.insert(keys.begin(), keys.end());
        last_error_ = status;
        ++failures_;
      }
      // The caller also relies on the writes that were under way before this one.
      std::move(done)(failures == failures_ ? absl::OkStatus() : last_error_);
    };
    log_.Write(std::move(entries), OnLoop<void>(executor_, std::move(on_written)));
  }

  std::shared_ptr<Executor> executor_;
  disk::KeyedLog& log_;
  Rows rows_;
  std::set<Key> unsaved_;
  uint64_t failures_ = 0;
  absl::Status last_error_;
};

}  // namespace kmirror::broker

#endif  // KMIRROR_SINGLE_NODE_BROKER_TABLES_TABLE_H_
