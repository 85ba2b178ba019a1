// The checksums of Kafka's formats, computed with the best instructions that the processor has.
#ifndef KMIRROR_WIRE_INTERNAL_CRC32C_H_
#define KMIRROR_WIRE_INTERNAL_CRC32C_H_

#include <cstdint>

#include "absl/strings/string_view.h"

namespace kmirror::wire {

// CRC-32C, as in v2 batches. To go on across fragments, pass the result for the bytes before.
uint32_t Crc32c(absl::string_view bytes, uint32_t so_far = 0);

// Plain CRC-32, as in v0 and v1 messages.
uint32_t LegacyCrc32(absl::string_view bytes, uint32_t so_far = 0);

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_CRC32C_H_
