// What a source has beside its topics and groups. See SourceClient.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_INVENTORY_QUERIES_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_INVENTORY_QUERIES_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "kmirror/adapters/client/internal/queries/cluster.h"

namespace kmirror::client::internal {

Task<std::vector<Quota>> DescribeQuotas(Cluster& cluster);

Task<std::vector<ScramUser>> DescribeScramUsers(Cluster& cluster);

Task<std::map<std::string, int64_t>> DescribeTopicSizes(Cluster& cluster);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_INVENTORY_QUERIES_H_
