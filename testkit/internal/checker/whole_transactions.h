// Compares what read_committed consumers get from a stopped copy with the ledger (P11).
#ifndef KMIRROR_TESTKIT_INTERNAL_CHECKER_WHOLE_TRANSACTIONS_H_
#define KMIRROR_TESTKIT_INTERNAL_CHECKER_WHOLE_TRANSACTIONS_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "kmirror/testkit/internal/cluster/cluster.h"
#include "kmirror/testkit/internal/log/ledger.h"

namespace kmirror::testkit::model {

enum class Presence : uint8_t {
  kPresent,
  kAbsent,
  // Retention or compaction has removed it, or the cluster lacks its topic.
  kUnknown,
};

// What a consumer gets from the leaders of one cluster, which must not change meanwhile.
class Reader {
 public:
  explicit Reader(Cluster& cluster) : cluster_(cluster) {}

  Presence Of(const Transaction::Part& part);

 private:
  Cluster& cluster_;
  std::map<const Partition*, std::set<Offset>> aborted_;
};

// The first transaction that is torn, leaves a hole in its producer's order, or disagrees with a
// group's offset. Empty if there is none. No transaction may be under way in the cluster.
std::string TornTransaction(Cluster& cluster);

// The first of the ledger's acknowledged writes, or of its commits that have returned, that a
// consumer does not get. Each is empty if there is none.
std::string LostWrite(Cluster& cluster);
std::string LostCommit(Cluster& cluster);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CHECKER_WHOLE_TRANSACTIONS_H_
