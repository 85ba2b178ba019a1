// The stored form of the records. A host must store these bytes, or the structs whole: one that
// copies field by field would lose the fields of later releases.
//
// Each is a big-endian int16 format version, then a Protocol Buffers message of state.proto. A
// decoder refuses a newer version with kUnimplemented, naming it, and bad bytes with kDataLoss.
#ifndef KMIRROR_STATE_RECORD_CODEC_H_
#define KMIRROR_STATE_RECORD_CODEC_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kmirror/state/catalog.h"
#include "kmirror/state/partition_record.h"

namespace kmirror::state {

// Equal keys give equal bytes, so a log of them can be compacted.
std::string Encode(const PartitionKey& key);
std::string Encode(const PartitionRecord& record);
std::string Encode(const CatalogChange& change);

absl::StatusOr<PartitionKey> DecodePartitionKey(absl::string_view bytes);
absl::StatusOr<PartitionRecord> DecodePartitionRecord(absl::string_view bytes);
absl::StatusOr<CatalogChange> DecodeCatalogChange(absl::string_view bytes);

}  // namespace kmirror::state

#endif  // KMIRROR_STATE_RECORD_CODEC_H_
