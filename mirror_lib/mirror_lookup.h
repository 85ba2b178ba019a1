// SourceClient::LookUpMirrors(), LookUpHandover() and Confirm() on the wire, for those who
// implement that interface.
#ifndef KMIRROR_MIRROR_LOOKUP_H_
#define KMIRROR_MIRROR_LOOKUP_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/host.h"
#include "kmirror/source_client.h"
#include "kmirror/wire/admin_carrier.h"

namespace kmirror {

// For a DescribeCluster request to any broker of the source.
absl::StatusOr<wire::AdminCarrier> PackLookup(const MirrorLookupRequest& request);

// The answers to a request for `count` partitions. Unsupported if the reply had no carrier.
absl::StatusOr<std::vector<Result<MirrorLookup>>> UnpackLookups(
    const std::optional<wire::AdminCarrier>& reply, size_t count);

absl::StatusOr<wire::AdminCarrier> PackHandoverLookup(const std::string& cluster_id);

// Unsupported if the reply had no carrier, or the source does not know the request.
absl::StatusOr<Handover> UnpackHandover(const std::optional<wire::AdminCarrier>& reply);

// For a DescribeCluster request to the request's `leader`.
absl::StatusOr<wire::AdminCarrier> PackConfirm(const ConfirmRequest& request);

absl::StatusOr<ConfirmAnswer> UnpackConfirmAnswer(const std::optional<wire::AdminCarrier>& reply,
                                                  size_t count);

}  // namespace kmirror

#endif  // KMIRROR_MIRROR_LOOKUP_H_
