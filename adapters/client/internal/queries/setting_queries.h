#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_SETTING_QUERIES_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_SETTING_QUERIES_H_

// What SourceClient asks about configs and ACLs.
#include <string>
#include <vector>

#include "kmirror/adapters/client/internal/queries/cluster.h"
#include "kmirror/source_client.h"

namespace kmirror::client::internal {

enum class Inherited : bool { kLeaveOut, kInclude };

Task<std::vector<Result<Properties>>> DescribeTopicConfigs(Cluster& cluster,
                                                           std::vector<std::string> topics,
                                                           Inherited inherited);

Task<std::vector<Result<Properties>>> DescribeGroupConfigs(Cluster& cluster,
                                                           std::vector<std::string> groups);

Task<std::vector<Acl>> DescribeAcls(Cluster& cluster);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_SETTING_QUERIES_H_
