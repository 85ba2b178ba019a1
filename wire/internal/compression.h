// The four codecs of record batches, framed as Kafka frames them.
#ifndef KMIRROR_WIRE_INTERNAL_COMPRESSION_H_
#define KMIRROR_WIRE_INTERNAL_COMPRESSION_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::wire {

// The most that the records of one batch may expand to.
inline constexpr size_t kDecompressedBytesMax = size_t{64} << 20;

// Writes what both the Java client and librdkafka read.
absl::StatusOr<std::string> Compress(Compression codec, absl::string_view bytes);

// Reads what either of them writes, in any message format. Fails with kDataLoss on damaged input,
// kResourceExhausted if the output is over `bytes_max`, and kUnimplemented for an unknown codec.
// No more than a few MiB are taken for the output until it is known to fit.
absl::StatusOr<std::string> Decompress(Compression codec, absl::string_view bytes,
                                       size_t bytes_max = kDecompressedBytesMax);

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_COMPRESSION_H_
