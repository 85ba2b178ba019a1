// A hash that may be stored.
#ifndef KMIRROR_WIRE_INTERNAL_STABLE_HASH_H_
#define KMIRROR_WIRE_INTERNAL_STABLE_HASH_H_

#include <cstdint>

#include "absl/strings/string_view.h"

namespace kmirror::wire {

// FNV-1a. It can never change.
inline uint64_t StableHash(absl::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_STABLE_HASH_H_
