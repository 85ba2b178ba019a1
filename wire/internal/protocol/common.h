// Values that several messages share.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_COMMON_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_COMMON_H_

#include <cstdint>
#include <limits>

namespace kmirror::wire {

enum class IsolationLevel : int8_t { kReadUncommitted = 0, kReadCommitted = 1 };

// In place of a set of authorized operations that was not asked for.
inline constexpr int32_t kNoAuthorizedOperations = std::numeric_limits<int32_t>::min();

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_COMMON_H_
