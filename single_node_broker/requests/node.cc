#include "kmirror/single_node_broker/requests/node.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/protocol/api_versions.h"

namespace kmirror::broker {
namespace {

using wire::ApiVersionsRequest;
using wire::ApiVersionsResponse;

const std::map<int16_t, Route>& Routes();

// What is advertised comes from the table that serves it.
ApiVersionsResponse ServedVersions() {
  ApiVersionsResponse response;
  for (const auto& [key, route] : Routes()) {
    response.api_keys.push_back({key, route.api->min_version, route.max_version});
  }
  return response;
}

void ApiVersions(Node& /*node*/, const Caller& /*caller*/, const ApiVersionsRequest& /*request*/,
                 Reply<ApiVersionsResponse> reply) {
  *reply = ServedVersions();
}

// A client that is newer than the broker learns in a v0 response how to ask again.
absl::StatusOr<absl::Cord> RefuseApiVersions(wire::RequestHeader header) {
  ApiVersionsResponse response = ServedVersions();
  response.error_code = ErrorCode::kUnsupportedVersion;
  header.api_version = 0;
  return wire::EncodeResponse(header, response);
}

const std::map<int16_t, Route>& Routes() {
  static const std::map<int16_t, Route> routes = [] {
    std::map<int16_t, Route> by_key = {
        {wire::kApiVersionsApi.key, RouteTo<ApiVersionsRequest, ApiVersions>()}};
    for (const auto family : {AclRoutes, ClusterRoutes, ConfigRoutes, FetchRoutes, GroupRoutes,
                              LogRoutes, QuotaRoutes, TopicRoutes}) {
      for (const Route& route : family()) by_key.emplace(route.api->key, route);
    }
    return by_key;
  }();
  return routes;
}

}  // namespace

void ServeFrame(Node& node, const Peer& peer, const absl::Cord& frame, Callback<absl::Cord> done) {
  const absl::StatusOr<wire::RequestHeader> header = wire::ParseRequestHeader(frame);
  if (!header.ok()) return std::move(done)(header.status());

  const auto found = Routes().find(header->api_key);
  if (found != Routes().end() && header->api_version >= found->second.api->min_version &&
      header->api_version <= found->second.max_version) {
    return found->second.serve(node, {peer, *header}, frame, std::move(done));
  }
  if (header->api_key == wire::kApiVersionsApi.key)
    return std::move(done)(RefuseApiVersions(*header));
  std::move(done)(UnsupportedError(absl::StrCat("this broker does not serve version ",
                                                header->api_version, " of API ", header->api_key)));
}

state::WriteGate GateOf(const Node& node, const std::string& topic) {
  const std::shared_ptr<const disk::Topic> local = node.store.metadata().FindTopic(topic);
  return local ? node.catalog.GateOf(topic, local->id) : state::WriteGate::kNone;
}

std::set<std::string> ReadOnlyTopics(const Node& node) {
  std::set<std::string> topics;
  // The catalog knows of a start before the engine shows its partitions.
  for (const auto& [name, record] : node.catalog.topics()) {
    if (GateOf(node, name) == state::WriteGate::kMirrored) topics.insert(name);
  }
  for (const MirrorStatus& mirror : node.engine.Status()) {
    for (const PartitionStatus& partition : mirror.partitions) {
      if (!partition.writable) topics.insert(partition.partition.topic);
    }
  }
  return topics;
}

absl::Status ReadOnlyError() {
  return KafkaError(ErrorCode::kInvalidClusterMirrorState,
                    "the topic is being mirrored: stop that first");
}

}  // namespace kmirror::broker
