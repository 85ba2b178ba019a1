// The identifiers and positions of Kafka's data model, as types that cannot be mixed up.
#ifndef KMIRROR_WIRE_TYPES_H_
#define KMIRROR_WIRE_TYPES_H_

#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace kmirror {

// An integer that only compares with its own kind. As on the wire, -1 means "none".
template <typename Tag, typename Int>
class Ordinal {
 public:
  constexpr Ordinal() = default;
  constexpr explicit Ordinal(Int value) : value_(value) {}

  constexpr Int value() const { return value_; }
  constexpr bool known() const { return value_ >= 0; }

  friend constexpr bool operator==(Ordinal, Ordinal) = default;
  friend constexpr auto operator<=>(Ordinal, Ordinal) = default;
  friend constexpr Ordinal operator+(Ordinal a, Int n) { return Ordinal(a.value_ + n); }
  friend constexpr Ordinal operator-(Ordinal a, Int n) { return Ordinal(a.value_ - n); }
  friend constexpr Int operator-(Ordinal a, Ordinal b) { return a.value_ - b.value_; }
  friend std::ostream& operator<<(std::ostream& out, Ordinal a) { return out << a.value_; }

  template <typename H>
  friend H AbslHashValue(H hash, Ordinal a) {
    return H::combine(std::move(hash), a.value_);
  }

 private:
  Int value_ = -1;
};

using Offset = Ordinal<struct OffsetTag, int64_t>;
using LeaderEpoch = Ordinal<struct LeaderEpochTag, int32_t>;
using ProducerId = Ordinal<struct ProducerIdTag, int64_t>;
using BrokerId = Ordinal<struct BrokerIdTag, int32_t>;

inline constexpr Offset kNoOffset;
inline constexpr LeaderEpoch kNoEpoch;
inline constexpr ProducerId kNoProducer;
inline constexpr BrokerId kNoBroker;

// An epoch, and the offset after its last record.
struct EpochEnd {
  LeaderEpoch epoch;
  Offset end;

  bool known() const { return epoch.known() && end.known(); }
  friend bool operator==(const EpochEnd&, const EpochEnd&) = default;
};

// The offsets from `begin` up to, but not including, `end`.
struct OffsetRange {
  Offset begin;
  Offset end;

  bool empty() const { return end <= begin; }
  int64_t size() const { return empty() ? 0 : end - begin; }
  friend bool operator==(const OffsetRange&, const OffsetRange&) = default;
};

// A topic's UUID. All zeros means "none": Kafka had no topic ids before 2.8.
struct TopicId {
  std::array<uint8_t, 16> bytes = {};

  // Reads and writes Kafka's text form: 22 characters of unpadded URL-safe base64.
  static std::optional<TopicId> Parse(absl::string_view text);
  std::string ToString() const;

  // Makes an id that Kafka would accept out of 128 random bits.
  static TopicId FromRandomBits(uint64_t high, uint64_t low);

  bool known() const { return *this != TopicId{}; }
  friend bool operator==(const TopicId&, const TopicId&) = default;
  friend auto operator<=>(const TopicId&, const TopicId&) = default;

  template <typename H>
  friend H AbslHashValue(H hash, const TopicId& id) {
    return H::combine_contiguous(std::move(hash), id.bytes.data(), id.bytes.size());
  }
};

struct TopicPartition {
  std::string topic;
  int32_t partition = 0;

  // "orders-3", as Kafka prints it.
  std::string ToString() const;

  friend bool operator==(const TopicPartition&, const TopicPartition&) = default;
  friend auto operator<=>(const TopicPartition&, const TopicPartition&) = default;

  template <typename H>
  friend H AbslHashValue(H hash, const TopicPartition& id) {
    return H::combine(std::move(hash), id.topic, id.partition);
  }
};

// Settings, by Kafka's names.
using Properties = std::map<std::string, std::string, std::less<>>;

std::ostream& operator<<(std::ostream& out, const EpochEnd& end);
std::ostream& operator<<(std::ostream& out, const OffsetRange& range);
std::ostream& operator<<(std::ostream& out, const TopicId& id);
std::ostream& operator<<(std::ostream& out, const TopicPartition& id);

// Kafka's rule for topic names, which mirror names share: 1 to 249 characters of [A-Za-z0-9._-],
// and neither "." nor "..". A name that passes is safe to use as one component of a path.
bool IsLegalName(absl::string_view name);

}  // namespace kmirror

#endif  // KMIRROR_WIRE_TYPES_H_
