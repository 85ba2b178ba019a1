// Reads and changes a cluster's ACLs over TCP, for a switchover away from stock Kafka.
#ifndef KMIRROR_ADAPTERS_CLIENT_ACL_CLIENT_H_
#define KMIRROR_ADAPTERS_CLIENT_ACL_CLIENT_H_

#include <memory>

#include "absl/status/statusor.h"
#include "kmirror/adapters/client/client_options.h"
#include "kmirror/wire/types.h"
#include "kmirror/zero_loss/clusters.h"

namespace kmirror::client {

// Does not connect yet. kInvalidArgument names a bad setting. Each call blocks, as AdminClient's
// do.
absl::StatusOr<std::unique_ptr<zero_loss::SourceAcls>> MakeAclClient(const Properties& properties,
                                                                     ClientOptions options = {});

}  // namespace kmirror::client

#endif  // KMIRROR_ADAPTERS_CLIENT_ACL_CLIENT_H_
