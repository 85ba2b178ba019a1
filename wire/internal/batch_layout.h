// Where the fields of a batch lie, and the pieces from which batches are built.
#ifndef KMIRROR_WIRE_INTERNAL_BATCH_LAYOUT_H_
#define KMIRROR_WIRE_INTERNAL_BATCH_LAYOUT_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace kmirror::wire {
struct BatchHeader;
}  // namespace kmirror::wire

namespace kmirror::wire::layout {

// In every format.
inline constexpr size_t kOffsetAt = 0;
inline constexpr size_t kLengthAt = 8;
inline constexpr size_t kFramingBytes = 12;  // The length counts what follows these.
inline constexpr size_t kMagicAt = 16;

// In v2.
inline constexpr size_t kLeaderEpochAt = 12;
inline constexpr size_t kCrcAt = 17;
inline constexpr size_t kAttributesAt = 21;  // The CRC covers the batch from here on.
inline constexpr size_t kLastOffsetDeltaAt = 23;
inline constexpr size_t kBaseTimestampAt = 27;
inline constexpr size_t kMaxTimestampAt = 35;
inline constexpr size_t kProducerIdAt = 43;
inline constexpr size_t kProducerEpochAt = 51;
inline constexpr size_t kBaseSequenceAt = 53;
inline constexpr size_t kRecordCountAt = 57;

inline constexpr uint16_t kLogAppendTimeBit = 0x08;
inline constexpr uint16_t kTransactionalBit = 0x10;
inline constexpr uint16_t kControlBit = 0x20;

// In v0 and v1, where the CRC covers the message from its magic on.
inline constexpr size_t kLegacyCrcAt = 12;
inline constexpr size_t kLegacyAttributesAt = 17;
inline constexpr size_t kLegacyTimestampAt = 18;  // v1 only.
inline constexpr size_t kV0BytesMin = 26;
inline constexpr size_t kV1BytesMin = 34;

// A record's key or value, or a header's: a varint size, which is -1 for null, then the bytes.
void AppendField(std::string& out, std::optional<absl::string_view> field);

// A v2 batch of `records`, which are already compressed. The size and the CRC are computed.
std::string AssembleBatch(const BatchHeader& header, absl::string_view records);

}  // namespace kmirror::wire::layout

#endif  // KMIRROR_WIRE_INTERNAL_BATCH_LAYOUT_H_
