#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_MIRROR_QUERIES_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_MIRROR_QUERIES_H_

// What SourceClient asks about the source's own mirrors.
#include <string>
#include <vector>

#include "kmirror/adapters/client/internal/queries/cluster.h"
#include "kmirror/source_client.h"

namespace kmirror::client::internal {

Task<std::vector<Result<MirrorLookup>>> LookUpMirrors(Cluster& cluster,
                                                      MirrorLookupRequest request);

Task<Handover> LookUpHandover(Cluster& cluster, std::string cluster_id);

Task<ConfirmAnswer> Confirm(Cluster& cluster, ConfirmRequest request);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_MIRROR_QUERIES_H_
