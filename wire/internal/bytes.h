// Kafka's integers: big-endian ones of fixed size, and the zigzag varints inside records.
#ifndef KMIRROR_WIRE_INTERNAL_BYTES_H_
#define KMIRROR_WIRE_INTERNAL_BYTES_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <type_traits>

#include "absl/strings/string_view.h"

namespace kmirror::wire {

template <typename Int>
constexpr Int SwapIfLittleEndian(Int value) {
  if constexpr (std::endian::native == std::endian::big || sizeof(Int) == 1) {
    return value;
  } else if constexpr (sizeof(Int) == 2) {
    return static_cast<Int>(__builtin_bswap16(value));
  } else if constexpr (sizeof(Int) == 4) {
    return static_cast<Int>(__builtin_bswap32(value));
  } else {
    return static_cast<Int>(__builtin_bswap64(value));
  }
}

template <typename Int>
Int LoadBigEndian(const char* from) {
  Int value;
  std::memcpy(&value, from, sizeof(value));
  return SwapIfLittleEndian(value);
}

// The width is never deduced: it is part of a format, so the caller names it.
template <typename Int>
void StoreBigEndian(char* to, std::type_identity_t<Int> value) {
  value = SwapIfLittleEndian(value);
  std::memcpy(to, &value, sizeof(value));
}

template <typename Int>
void AppendBigEndian(std::string& out, std::type_identity_t<Int> value) {
  char bytes[sizeof(Int)];
  StoreBigEndian<Int>(bytes, value);
  out.append(bytes, sizeof(bytes));
}

inline void AppendZigzag(std::string& out, int64_t value) {
  uint64_t bits = (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
  for (; bits >= 0x80; bits >>= 7) out.push_back(static_cast<char>(bits | 0x80));
  out.push_back(static_cast<char>(bits));
}

// Reads from the front of a buffer. A read past the end gives zero or nothing and clears ok() for
// good, so a caller checks once, after a run of reads.
class ByteCursor {
 public:
  explicit ByteCursor(absl::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  absl::string_view rest() const { return rest_; }

  absl::string_view Take(int64_t size) {
    if (size < 0 || static_cast<uint64_t>(size) > rest_.size()) {
      Fail();
      return {};
    }
    const absl::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  // A size of -1 stands for null.
  std::optional<absl::string_view> TakeNullable(int64_t size) {
    if (size == -1) return std::nullopt;
    return Take(size);
  }

  template <typename Int>
  Int Read() {
    const absl::string_view bytes = Take(sizeof(Int));
    return bytes.empty() ? Int{0} : LoadBigEndian<Int>(bytes.data());
  }

  int64_t ReadZigzag() {
    uint64_t bits = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = Read<uint8_t>();
      bits |= static_cast<uint64_t>(byte & 0x7f) << shift;
      if (byte < 0x80) return static_cast<int64_t>((bits >> 1) ^ (0 - (bits & 1)));
    }
    Fail();
    return 0;
  }

 private:
  void Fail() {
    ok_ = false;
    rest_ = {};
  }

  absl::string_view rest_;
  bool ok_ = true;
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_BYTES_H_
