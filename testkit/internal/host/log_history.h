// All that has happened to one partition on a broker that has no followers.
#ifndef KMIRROR_TESTKIT_INTERNAL_HOST_LOG_HISTORY_H_
#define KMIRROR_TESTKIT_INTERNAL_HOST_LOG_HISTORY_H_

#include <string>
#include <variant>
#include <vector>

#include "absl/strings/cord.h"
#include "kmirror/log_store.h"

namespace kmirror::testkit::model {

struct ResetRequest {
  Leadership leadership;
};

// A producer's batch or a coordinator's marker, as it was stored.
struct ClientWrite {
  absl::Cord batch;
};

struct Election {};

// The broker has started again. The batches that it lost are in no earlier step.
struct Recovery {};

// A request is an engine's call that took effect. Retention and DeleteRecords are trims too.
// Compaction is left out, so a later step need not fit the log that the earlier ones make.
using LogStep = std::variant<AppendRequest, ReadRequest, CutRequest, RestartRequest, TrimRequest,
                             PreserveRequest, AwaitReplicasRequest, SetWritableRequest,
                             ResetRequest, ClientWrite, Election, Recovery>;

struct LogHistory {
  // As in a trace: "b/orders-0".
  std::string partition;
  std::vector<LogStep> steps;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_HOST_LOG_HISTORY_H_
