// An input is the index of one of the single-node broker's tables, the size of a key, and then that
// key and its value, as a keyed log holds them.
#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/single_node_broker/tables/tables.h"
#include "kmirror/tests/fuzz/fuzzer.h"

namespace kmirror::fuzz {
namespace {

using Entries = disk::KeyedLog::Entries;

// It completes no write, so a table on it needs no executor.
struct MemoryLog final : disk::KeyedLog {
  Entries Load() const override { return entries; }
  void Write(std::vector<StateEntry> more, Callback<void> /*done*/) override {
    for (StateEntry& entry : more) written[entry.key] = entry.value.value();
  }

  Entries entries;
  Entries written;
};

template <typename Key, typename Value>
absl::StatusOr<Entries> Rewrite(const Entries& entries) {
  MemoryLog log;
  log.entries = entries;
  broker::Table<Key, Value> table(nullptr, log);
  if (absl::Status loaded = table.Load(); !loaded.ok()) return loaded;
  const auto [key, value] = *table.rows().begin();
  table.Put(key, value);
  table.Save([](const absl::Status& /*saved*/) {});
  return log.written;
}

constexpr std::array kTables = {Rewrite<broker::OffsetKey, broker::OffsetValue>,
                                Rewrite<broker::ConfigKey, broker::ConfigValue>,
                                Rewrite<broker::AclKey, broker::NoValue>,
                                Rewrite<broker::QuotaKey, broker::QuotaValue>};

bool Check(absl::string_view input) {
  const auto rewrite = kTables[TakeByte(input) % kTables.size()];
  const size_t key_bytes = TakeByte(input);
  const std::string key(input.substr(0, key_bytes));
  const std::string value(input.substr(key.size()));
  const absl::StatusOr<Entries> written = rewrite({{key, value}});
  if (!written.ok()) {
    REQUIRE(IsPrintable(written.status()));
    return false;
  }
  REQUIRE(written->size() == 1 && rewrite(*written) == written);
  // A row that is cut short is refused, and so is a newer one, as such.
  const auto& [sound_key, sound_value] = *written->begin();
  REQUIRE(!rewrite({{sound_key, sound_value.substr(0, sound_value.size() - 1)}}).ok());
  REQUIRE(IsUnsupported(rewrite({{sound_key, '\x7f' + sound_value.substr(1)}}).status()));
  return true;
}

template <typename Key, typename Value>
std::string Seed(char table, const Key& key, const Value& value) {
  const std::string stored_key = '\0' + std::string(wire::Encode(key, 0).value());
  return std::string{table, static_cast<char>(stored_key.size())} + stored_key + '\0' +
         std::string(wire::Encode(value, 0).value());
}

std::vector<std::string> Seeds() {
  using enum QuotaEntity::Part::Kind;
  return {Seed(0, broker::OffsetKey{"billing", {"orders", 1}}, broker::OffsetValue{{Offset(2)}}),
          Seed(1, broker::ConfigKey{"orders", "retention.ms"}, broker::ConfigValue{"3"}),
          Seed(2, broker::AclKey{{.resource_name = "orders", .principal = "User:a"}},
               broker::NoValue()),
          Seed(3, broker::QuotaKey{{{kNamed, "alice"}, {kDefault}}, "producer_byte_rate"},
               broker::QuotaValue{4})};
}

}  // namespace

Fuzzer Rows() { return {Seeds, Check}; }

}  // namespace kmirror::fuzz
