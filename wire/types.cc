#include "kmirror/wire/types.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace kmirror {

std::optional<TopicId> TopicId::Parse(absl::string_view text) {
  TopicId id;
  std::string raw;
  if (!absl::WebSafeBase64Unescape(text, &raw) || raw.size() != id.bytes.size()) {
    return std::nullopt;
  }
  std::ranges::copy(raw, id.bytes.begin());
  return id;
}

std::string TopicId::ToString() const {
  return absl::WebSafeBase64Escape(std::string(bytes.begin(), bytes.end()));
}

TopicId TopicId::FromRandomBits(uint64_t high, uint64_t low) {
  TopicId id;
  for (size_t i = 0; i < 8; ++i) {
    id.bytes[i] = static_cast<uint8_t>(high >> (8 * i));
    id.bytes[8 + i] = static_cast<uint8_t>(low >> (8 * i));
  }
  // A version 4 UUID is never one of Kafka's reserved ids.
  id.bytes[6] = static_cast<uint8_t>((id.bytes[6] & 0x0F) | 0x40);
  id.bytes[8] = static_cast<uint8_t>((id.bytes[8] & 0x3F) | 0x80);
  // Text that began with '-' would read as a flag to Kafka's tools.
  id.bytes[0] &= 0x7F;
  return id;
}

std::string TopicPartition::ToString() const { return absl::StrCat(topic, "-", partition); }

std::ostream& operator<<(std::ostream& out, const EpochEnd& end) {
  return out << "epoch " << end.epoch << " ends at " << end.end;
}

std::ostream& operator<<(std::ostream& out, const OffsetRange& range) {
  return out << '[' << range.begin << ", " << range.end << ')';
}

std::ostream& operator<<(std::ostream& out, const TopicId& id) { return out << id.ToString(); }

std::ostream& operator<<(std::ostream& out, const TopicPartition& id) {
  return out << id.ToString();
}

bool IsLegalName(absl::string_view name) {
  constexpr size_t kNameLengthMax = 249;
  const auto legal = [](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c)) || c == '.' || c == '_' || c == '-';
  };
  return !name.empty() && name.size() <= kNameLengthMax && name != "." && name != ".." &&
         std::ranges::all_of(name, legal);
}

}  // namespace kmirror
