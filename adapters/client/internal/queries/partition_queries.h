#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_PARTITION_QUERIES_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_PARTITION_QUERIES_H_

// What SourceClient asks about partitions, besides their batches.
#include <vector>

#include "kmirror/adapters/client/internal/queries/cluster.h"
#include "kmirror/source_client.h"

namespace kmirror::client::internal {

Task<std::vector<Result<EpochEnd>>> EndOffsetsForEpochs(Cluster& cluster, BrokerId leader,
                                                        std::vector<EpochQuery> queries);

Task<std::vector<Result<Offset>>> LogStartOffsets(Cluster& cluster, BrokerId leader,
                                                  std::vector<SourcePartition> partitions);

Task<std::vector<Result<Offset>>> OffsetsForTimes(Cluster& cluster, BrokerId leader,
                                                  std::vector<TimeQuery> queries);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_PARTITION_QUERIES_H_
