// What a leader does to clients' writes by Catalog::GuardOf(), and by its authorizer.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_WRITE_GUARD_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_WRITE_GUARD_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "kmirror/state/guard.h"
#include "kmirror/testkit/internal/cluster/partition.h"

namespace kmirror::testkit::model {

struct Writer {
  enum class Kind : uint8_t { kCoordinator, kMarker, kProducer, kTransactionalProducer };

  Kind kind = Kind::kCoordinator;
  ProducerId producer;
};

bool DeniesWrites(const Cluster& cluster, const std::string& topic);

// As far as that replica's broker knows.
state::WriteGuard GuardOf(const Partition& partition, const Replica& replica);

// NOT_ENOUGH_REPLICAS is to be retried, and no other error.
absl::Status CheckGuard(Partition& partition, Replica& leader, Writer writer);

bool MayAcknowledge(const Partition& partition, const Replica& leader, Offset end);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_WRITE_GUARD_H_
