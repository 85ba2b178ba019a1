#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_GROUP_QUERIES_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_GROUP_QUERIES_H_

// What SourceClient asks about the offsets of groups.
#include <vector>

#include "kmirror/adapters/client/internal/queries/cluster.h"
#include "kmirror/adapters/client/internal/queries/group_directory.h"
#include "kmirror/source_client.h"

namespace kmirror::client::internal {

using GroupOffsets = std::vector<PartitionGroupOffset>;

// Asks all coordinators at once: in batches from Kafka 3.0, and else in pipelined requests. The
// engine deletes what an answer lacks, so a group's is whole or an error.
Task<std::vector<Result<GroupOffsets>>> FetchGroupOffsets(Cluster& cluster,
                                                          GroupDirectory& directory,
                                                          std::vector<Group> groups);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_GROUP_QUERIES_H_
