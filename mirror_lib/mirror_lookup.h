// SourceClient::LookUpMirrors() on the wire, for those who implement that interface.
#ifndef KMIRROR_MIRROR_LOOKUP_H_
#define KMIRROR_MIRROR_LOOKUP_H_

#include <cstddef>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/source_client.h"
#include "kmirror/wire/protocol/mirror_admin.h"

namespace kmirror {

inline wire::LookUpMirrorsRequest ToWire(const MirrorLookupRequest& request) {
  wire::LookUpMirrorsRequest message{.cluster_id = request.cluster_id};
  for (const TopicPartition& id : request.partitions) {
    message.partitions.push_back({id.topic, id.partition});
  }
  return message;
}

// The answers to a request for `count` partitions. Takes what wire::UnpackResponse() or
// AdminService::Call() gives.
inline absl::StatusOr<std::vector<absl::StatusOr<MirrorLookup>>> FromWire(
    absl::StatusOr<wire::LookUpMirrorsResponse> response, size_t count) {
  if (!response.ok()) return response.status();
  if (response->partitions.size() != count) {
    return CorruptError("the source's mirror lookup does not answer each partition");
  }
  std::vector<absl::StatusOr<MirrorLookup>> lookups;
  for (wire::LookUpMirrorsResponse::Partition& answer : response->partitions) {
    if (answer.error.code != ErrorCode::kNone) {
      lookups.emplace_back(answer.error.status());
    } else {
      lookups.emplace_back(
          MirrorLookup{.last_mirrored = {answer.last_mirror_epoch, answer.last_mirror_offset},
                       .unsettled = answer.unsettled,
                       .upstream = std::move(answer.upstream)});
    }
  }
  return lookups;
}

}  // namespace kmirror

#endif  // KMIRROR_MIRROR_LOOKUP_H_
