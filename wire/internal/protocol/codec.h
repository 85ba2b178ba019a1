// One codec for every Kafka message. A message is a plain struct that lists its fields once, in
// wire order, and that list serves for reading and for writing, at every version:
//
//   inline constexpr Api kGreetApi = {
//       .key = 1000, .name = "Greet", .min_version = 0, .max_version = 2, .first_flexible = 1};
//
//   struct GreetRequest {
//     static constexpr const Api& kApi = kGreetApi;
//     std::vector<std::string> names;
//     int32_t timeout_ms = 30000;
//     std::optional<std::string> language;
//
//     void Fields(Codec& c) {
//       c.Field(names);
//       c.Field(timeout_ms, Since(1));
//       c.Tagged(0, language, Since(2));
//     }
//   };
//
// A field may be a bool, a fixed-width integer, a double, an enum, an Ordinal, a TopicId, a
// std::string, an absl::Cord (bytes and records), a struct with Fields(), or a std::vector of any
// of these but bool. std::optional makes a string, Cord, vector or struct nullable. A null that is
// read into a plain string, Cord or vector leaves it empty. A field that a version lacks is not
// written, and keeps its default when read. A public struct has a function `void Fields(Codec&,
// T&)` instead.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_CODEC_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_CODEC_H_

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

inline constexpr int16_t kNeverFlexible = std::numeric_limits<int16_t>::max();

// A request and its response, and the versions of them that are declared here.
struct Api {
  int16_t key = 0;
  const char* name = "";
  int16_t min_version = 0;
  int16_t max_version = 0;
  // From this version on, lengths are compact and each struct ends in tagged fields.
  int16_t first_flexible = kNeverFlexible;

  constexpr bool Has(int16_t version) const {
    return version >= min_version && version <= max_version;
  }
  constexpr bool IsFlexible(int16_t version) const { return version >= first_flexible; }
};

// The versions in which a field exists, both ends included.
struct Versions {
  int16_t first = 0;
  int16_t last = std::numeric_limits<int16_t>::max();
};
constexpr Versions Since(int16_t first) { return {.first = first}; }
constexpr Versions Until(int16_t last) { return {.last = last}; }
constexpr Versions Between(int16_t first, int16_t last) { return {first, last}; }

// The protocol's own limit on a string.
inline constexpr size_t kMaxStringBytes = 32767;

// What a peer can make a reader allocate. Each is checked before the allocation.
struct Limits {
  size_t max_frame_bytes = size_t{100} << 20;
  size_t max_array_elements = 1'000'000;
  // The strings and vectors of one message together. Cords share the frame, and do not count.
  size_t max_decoded_bytes = size_t{64} << 20;
};

namespace internal {
class Input;
class Output;
}  // namespace internal

// Reads or writes the fields that a message shows it. After the first error it does nothing.
class Codec {
 public:
  // For Encode() and Decode(). Exactly one of `input` and `output` is set.
  Codec(internal::Input* input, internal::Output* output, int16_t version, bool flexible)
      : input_(input), output_(output), version_(version), flexible_(flexible) {}

  int16_t version() const { return version_; }
  bool reading() const { return input_ != nullptr; }

  template <typename T>
  void Field(T& value, Versions versions = {}) {
    if (In(versions)) Value(value);
  }

  // The fields of `value`, as fields of the enclosing struct.
  template <typename T>
  void Inline(T& value) {
    if constexpr (requires { value.Fields(*this); }) {
      value.Fields(*this);
    } else {
      Fields(*this, value);
    }
  }

  // Tagged fields come after all others, in rising order of tag. An empty optional is left out;
  // any other field is always written. Tags that a message does not list are skipped.
  template <typename T>
  void Tagged(uint32_t tag, T& value, Versions versions = {}) {
    if (!In(versions) || !BeginTag(tag, /*present=*/true)) return;
    Value(value);
    EndTag();
  }
  template <typename T>
  void Tagged(uint32_t tag, std::optional<T>& value, Versions versions = {}) {
    if (!In(versions) || !BeginTag(tag, value.has_value())) return;
    Value(reading() ? value.emplace() : *value);
    EndTag();
  }

 private:
  // How far the tagged fields of the current struct have been read or written.
  struct TagSection {
    bool open = false;
    uint32_t count = 0;         // Reading: fields left. Writing: fields written.
    int64_t last_tag = -1;      // The last tag read or written.
    bool pending = false;       // Reading: `last_tag` is read, and its size and value are not.
    size_t count_position = 0;  // Writing: where the count goes.
    size_t mark = 0;            // Reading: where the field ends. Writing: where it began.
  };
  enum class LengthOf { kString, kBytes, kArray };
  static constexpr int64_t kNull = -1;

  bool In(Versions versions) const {
    return version_ >= versions.first && version_ <= versions.last;
  }

  void Value(bool& value);
  void Value(int8_t& value);
  void Value(int16_t& value);
  void Value(uint16_t& value);
  void Value(int32_t& value);
  void Value(int64_t& value);
  void Value(double& value);
  void Value(TopicId& value);
  void Value(std::string& value);
  void Value(std::optional<std::string>& value);
  void Value(absl::Cord& value);
  void Value(std::optional<absl::Cord>& value);

  template <typename Tag, typename Int>
  void Value(Ordinal<Tag, Int>& value) {
    Int number = value.value();
    Value(number);
    if (reading()) value = Ordinal<Tag, Int>(number);
  }

  template <typename T>
  void Value(T& value) {
    if constexpr (std::is_enum_v<T>) {
      auto number = static_cast<std::underlying_type_t<T>>(value);
      Value(number);
      if (reading()) value = static_cast<T>(number);
    } else {
      const TagSection outer = BeginStruct();
      Inline(value);
      EndStruct(outer);
    }
  }

  template <typename T>
  void Value(std::optional<T>& value) {
    int8_t presence = value ? 1 : -1;
    Value(presence);
    if (presence >= 0) Value(reading() ? value.emplace() : *value);
  }

  template <typename T>
  void Value(std::vector<T>& values) {
    Elements(values, Count(static_cast<int64_t>(values.size()), sizeof(T)));
  }

  template <typename T>
  void Value(std::optional<std::vector<T>>& values) {
    const int64_t count = Count(values ? static_cast<int64_t>(values->size()) : kNull, sizeof(T));
    if (count != kNull) {
      Elements(reading() ? values.emplace() : *values, count);
    } else if (reading()) {
      values.reset();
    }
  }

  template <typename T>
  void Elements(std::vector<T>& values, int64_t count) {
    if (reading()) values = std::vector<T>(count == kNull ? 0 : static_cast<size_t>(count));
    for (T& value : values) Value(value);
  }

  // Each writes its argument or reads one, and returns it. A failed read returns kNull.
  int64_t Length(LengthOf kind, int64_t length);
  int64_t Count(int64_t count, size_t element_bytes);

  void Text(std::string& value, int64_t length);
  void Bytes(absl::Cord& value, int64_t length);
  template <typename Int>
  void Integer(Int& value);

  TagSection BeginStruct();
  void EndStruct(const TagSection& outer);
  void OpenTags();
  bool BeginTag(uint32_t tag, bool present);
  bool SeekTag(int64_t tag);
  void EndTag();

  friend class MessageRef;

  internal::Input* input_;
  internal::Output* output_;
  int16_t version_;
  bool flexible_;
  TagSection tags_;
};

// A message of any type, so that the code around the codec need not be a template.
class MessageRef {
 public:
  // Writing never changes a message, so a constant one may be written.
  template <typename Message>
  explicit MessageRef(const Message& message)
      : api_(&Message::kApi),
        message_(const_cast<Message*>(&message)),
        visit_([](void* erased, Codec& codec) { codec.Value(*static_cast<Message*>(erased)); }) {}

  const Api& api() const { return *api_; }

  absl::StatusOr<absl::Cord> Encode(int16_t version) const;
  // REQUIRES: the message is not constant, and holds its defaults.
  absl::Status Decode(const absl::Cord& body, int16_t version, const Limits& limits) const;

 private:
  const Api* api_;
  void* message_;
  void (*visit_)(void*, Codec&);
};

// A message's bytes, without frame or header. Large Cords in it are shared, not copied.
// Fails with UNSUPPORTED_VERSION, or with kInvalidArgument for a string that is too long.
template <typename Message>
absl::StatusOr<absl::Cord> Encode(const Message& message, int16_t version) {
  return MessageRef(message).Encode(version);
}

// The message in `body`, whose Cords share the memory of `body`. Bytes after its end are ignored,
// as Kafka does. Fails with UNSUPPORTED_VERSION, or with kInvalidArgument for bytes that are
// malformed or over a limit.
template <typename Message>
absl::StatusOr<Message> Decode(const absl::Cord& body, int16_t version, const Limits& limits = {}) {
  Message message;
  absl::Status status = MessageRef(message).Decode(body, version, limits);
  if (!status.ok()) return status;
  return message;
}

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_CODEC_H_
