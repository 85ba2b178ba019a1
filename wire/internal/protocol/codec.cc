#include "kmirror/wire/internal/protocol/codec.h"

#include <array>
#include <bit>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/byte_streams.h"

namespace kmirror::wire {
namespace {

// What the allocator adds to each block, so that many tiny ones cannot pass under the limit.
constexpr size_t kAllocationOverhead = 24;

absl::Status CheckVersion(const Api& api, int16_t version) {
  if (api.Has(version)) return absl::OkStatus();
  return KafkaError(ErrorCode::kUnsupportedVersion,
                    absl::StrCat(api.name, " v", version, " is not supported, only v",
                                 api.min_version, " to v", api.max_version));
}

}  // namespace

template <typename Int>
void Codec::Integer(Int& value) {
  std::array<uint8_t, sizeof(Int)> bytes;
  if (reading()) {
    input_->Read(bytes.data(), bytes.size());
    uint64_t bits = 0;
    for (const uint8_t byte : bytes) bits = bits << 8 | byte;
    value = static_cast<Int>(bits);
  } else {
    const auto bits = static_cast<std::make_unsigned_t<Int>>(value);
    for (size_t i = 0; i < bytes.size(); ++i) {
      bytes[i] = static_cast<uint8_t>(bits >> (8 * (bytes.size() - 1 - i)));
    }
    output_->Write(bytes.data(), bytes.size());
  }
}

void Codec::Value(int8_t& value) { Integer(value); }
void Codec::Value(int16_t& value) { Integer(value); }
void Codec::Value(uint16_t& value) { Integer(value); }
void Codec::Value(int32_t& value) { Integer(value); }
void Codec::Value(int64_t& value) { Integer(value); }

void Codec::Value(double& value) {
  auto bits = std::bit_cast<int64_t>(value);
  Integer(bits);
  if (reading()) value = std::bit_cast<double>(bits);
}

void Codec::Value(bool& value) {
  int8_t number = value ? 1 : 0;
  Integer(number);
  if (reading()) value = number != 0;
}

void Codec::Value(TopicId& value) {
  if (reading()) {
    input_->Read(value.bytes.data(), value.bytes.size());
  } else {
    output_->Write(value.bytes.data(), value.bytes.size());
  }
}

void Codec::Value(std::string& value) { Text(value, Length(LengthOf::kString, std::ssize(value))); }

void Codec::Value(std::optional<std::string>& value) {
  const int64_t length = Length(LengthOf::kString, value ? std::ssize(*value) : kNull);
  if (length != kNull) {
    Text(reading() ? value.emplace() : *value, length);
  } else if (reading()) {
    value.reset();
  }
}

void Codec::Value(absl::Cord& value) { Bytes(value, Length(LengthOf::kBytes, std::ssize(value))); }

void Codec::Value(std::optional<absl::Cord>& value) {
  const int64_t length = Length(LengthOf::kBytes, value ? std::ssize(*value) : kNull);
  if (length != kNull) {
    Bytes(reading() ? value.emplace() : *value, length);
  } else if (reading()) {
    value.reset();
  }
}

int64_t Codec::Length(LengthOf kind, int64_t length) {
  if (flexible_ && reading()) {
    length = int64_t{input_->ReadVarint()} - 1;
  } else if (flexible_) {
    output_->WriteVarint(static_cast<uint32_t>(length + 1));
  } else if (kind == LengthOf::kString) {
    auto narrow = static_cast<int16_t>(length);
    Integer(narrow);
    if (reading()) length = narrow;
  } else {
    auto narrow = static_cast<int32_t>(length);
    Integer(narrow);
    if (reading()) length = narrow;
  }
  if (!reading()) return length;
  if (length < kNull) input_->Fail(absl::StrCat("a length is ", length));
  return input_->ok() ? length : kNull;
}

int64_t Codec::Count(int64_t count, size_t element_bytes) {
  count = Length(LengthOf::kArray, count);
  if (!reading() || count <= 0) return count;
  const auto elements = static_cast<size_t>(count);
  if (elements > input_->limits().max_array_elements) {
    input_->Fail(absl::StrCat("an array has ", count, " elements, over the limit of ",
                              input_->limits().max_array_elements));
  }
  // No element is shorter than one byte.
  const bool fits =
      input_->Require(elements) && input_->Charge(elements * element_bytes + kAllocationOverhead);
  return fits ? count : kNull;
}

void Codec::Text(std::string& value, int64_t length) {
  const size_t size = length == kNull ? 0 : static_cast<size_t>(length);
  if (size > kMaxStringBytes) {
    std::string cause =
        absl::StrCat("a string has ", size, " bytes, over the limit of ", kMaxStringBytes);
    return reading() ? input_->Fail(cause) : output_->Fail(std::move(cause));
  }
  if (!reading()) return output_->Write(value.data(), size);
  if (!input_->Require(size)) return;
  if (size > value.capacity() && !input_->Charge(size + kAllocationOverhead)) return;
  value.resize(size);
  input_->Read(value.data(), size);
}

void Codec::Bytes(absl::Cord& value, int64_t length) {
  if (!reading()) return output_->Share(value);
  value = input_->Share(length == kNull ? 0 : static_cast<size_t>(length));
}

Codec::TagSection Codec::BeginStruct() { return std::exchange(tags_, {}); }

void Codec::EndStruct(const TagSection& outer) {
  if (flexible_) {
    OpenTags();
    if (reading()) {
      SeekTag(std::numeric_limits<int64_t>::max());
    } else if (tags_.count == 0) {
      output_->WriteVarint(0);
    } else {
      output_->InsertVarint(tags_.count_position, tags_.count);
    }
  }
  tags_ = outer;
}

void Codec::OpenTags() {
  if (std::exchange(tags_.open, true)) return;
  if (reading()) {
    tags_.count = input_->ReadVarint();
  } else {
    tags_.count_position = output_->position();
  }
}

bool Codec::BeginTag(uint32_t tag, bool present) {
  if (!flexible_) return false;
  OpenTags();
  if (reading()) return SeekTag(tag);
  if (tag <= tags_.last_tag) output_->Fail(absl::StrCat("tag ", tag, " is declared out of order"));
  tags_.last_tag = tag;
  if (!present) return false;
  ++tags_.count;
  output_->WriteVarint(tag);
  tags_.mark = output_->position();
  return true;
}

// Skips the fields below `tag`. Returns true, standing at its value, if `tag` comes next.
bool Codec::SeekTag(int64_t tag) {
  while (tags_.count > 0 && input_->ok()) {
    if (!tags_.pending) {
      const uint32_t next = input_->ReadVarint();
      if (next <= tags_.last_tag) input_->Fail("tagged fields are out of order");
      tags_.last_tag = next;
    }
    tags_.pending = tags_.last_tag > tag;
    if (tags_.pending) return false;
    --tags_.count;
    const uint32_t size = input_->ReadVarint();
    tags_.mark = input_->position() + size;
    if (tags_.last_tag == tag) return input_->Require(size);
    input_->Skip(size);
  }
  return false;
}

void Codec::EndTag() {
  if (!reading()) return output_->InsertSize(tags_.mark);
  if (input_->position() > tags_.mark) return input_->Fail("a tagged field overruns its size");
  input_->Skip(tags_.mark - input_->position());
}

absl::StatusOr<absl::Cord> MessageRef::Encode(int16_t version) const {
  if (absl::Status status = CheckVersion(*api_, version); !status.ok()) return status;
  internal::Output output;
  Codec codec(nullptr, &output, version, api_->IsFlexible(version));
  visit_(message_, codec);
  if (output.error().empty()) return std::move(output).Finish();
  return absl::InvalidArgumentError(
      absl::StrCat("cannot write ", api_->name, " v", version, ": ", output.error()));
}

absl::Status MessageRef::Decode(const absl::Cord& body, int16_t version,
                                const Limits& limits) const {
  if (absl::Status status = CheckVersion(*api_, version); !status.ok()) return status;
  internal::Input input(body, limits);
  Codec codec(&input, nullptr, version, api_->IsFlexible(version));
  visit_(message_, codec);
  if (input.ok()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("malformed ", api_->name, " v", version, " message: ", input.error()));
}

}  // namespace kmirror::wire
