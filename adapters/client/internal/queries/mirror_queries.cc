#include "kmirror/adapters/client/internal/queries/mirror_queries.h"

#include <utility>

#include "kmirror/adapters/client/internal/connection/carrier.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/mirror_lookup.h"
#include "kmirror/wire/internal/protocol/describe_cluster.h"

namespace kmirror::client::internal {
namespace {

struct Carried {
  std::string from;
  wire::AdminCarrier reply;
};

// "Unsupported" is read as "never a mirror", so no other failure may pass for it.
Task<Carried> AskMirroring(Task<ConnectionPtr> connecting,
                           absl::StatusOr<wire::AdminCarrier> packed) {
  if (!packed.ok()) co_return NotAsUnsupported(packed.status());
  const absl::StatusOr<ConnectionPtr> connected = co_await std::move(connecting);
  if (!connected.ok()) co_return NotAsUnsupported(connected.status());
  Connection& connection = **connected;
  const std::string address = connection.address().ToString();
  if (connection.VersionOf(wire::kDescribeClusterApi) < 0) co_return NoMirroring(address);

  const wire::DescribeClusterRequest question{.carrier = *std::move(packed)};
  CO_ASSIGN(wire::DescribeClusterResponse response, connection.Send(question));
  absl::StatusOr<wire::AdminCarrier> reply = Unwrap(address, std::move(response));
  if (!reply.ok()) co_return reply.status();
  Carried carried{address, *std::move(reply)};
  co_return std::move(carried);
}

}  // namespace

Task<std::vector<Result<MirrorLookup>>> LookUpMirrors(Cluster& cluster,
                                                      MirrorLookupRequest request) {
  Task<Carried> asking =
      AskMirroring(cluster.ConnectToAny(Cluster::Lane::kPartitions), PackLookup(request));
  CO_ASSIGN(const Carried carried, std::move(asking));
  auto lookups = UnpackLookups(carried.reply, request.partitions.size());
  if (!lookups.ok()) co_return NotAsUnsupported(InContext(carried.from, lookups.status()));
  for (Result<MirrorLookup>& lookup : *lookups) {
    if (!lookup.ok()) lookup = NotAsUnsupported(InContext(carried.from, lookup.status()));
  }
  co_return std::move(lookups);
}

Task<Handover> LookUpHandover(Cluster& cluster, std::string cluster_id) {
  Task<Carried> asking =
      AskMirroring(cluster.ConnectToAny(Cluster::Lane::kSync), PackHandoverLookup(cluster_id));
  CO_ASSIGN(const Carried carried, std::move(asking));
  absl::StatusOr<Handover> handover = UnpackHandover(carried.reply);
  if (handover.ok()) co_return std::move(handover);
  const absl::Status error = InContext(carried.from, handover.status());
  // That is how kmirror 1.0.0 refuses a request that it does not know.
  co_return ErrorCodeOf(error) == ErrorCode::kUnsupportedVersion ? error : NotAsUnsupported(error);
}

Task<ConfirmAnswer> Confirm(Cluster& cluster, ConfirmRequest request) {
  Task<Carried> asking = AskMirroring(
      cluster.ConnectTo(request.leader, Cluster::Lane::kConfirmations), PackConfirm(request));
  CO_ASSIGN(const Carried carried, std::move(asking));
  co_return UnpackConfirmAnswer(carried.reply, request.partitions.size());
}

}  // namespace kmirror::client::internal
