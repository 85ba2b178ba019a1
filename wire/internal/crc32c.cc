#include "kmirror/wire/internal/crc32c.h"

#include <isa-l/crc.h>

#include <cstddef>

namespace kmirror::wire {

uint32_t Crc32c(absl::string_view bytes, uint32_t so_far) {
  // ISA-L takes an int for the size, and a mutable pointer through which it only reads.
  constexpr size_t kStepBytes = size_t{1} << 30;
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  size_t size = bytes.size();
  uint32_t state = ~so_far;
  for (; size > kStepBytes; size -= kStepBytes, data += kStepBytes) [[unlikely]] {
    state = crc32_iscsi(data, kStepBytes, state);
  }
  return ~crc32_iscsi(data, static_cast<int>(size), state);
}

uint32_t LegacyCrc32(absl::string_view bytes, uint32_t so_far) {
  return crc32_gzip_refl(so_far, reinterpret_cast<const unsigned char*>(bytes.data()),
                         bytes.size());
}

}  // namespace kmirror::wire
