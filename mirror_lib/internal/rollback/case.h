// Puts what the source's coordinators logged and what the partitions hold into one piece of
// evidence.
#ifndef KMIRROR_INTERNAL_ROLLBACK_CASE_H_
#define KMIRROR_INTERNAL_ROLLBACK_CASE_H_

#include <map>
#include <set>
#include <string>

#include "kmirror/internal/rollback/hearing.h"
#include "kmirror/internal/rollback/source_transactions.h"

namespace kmirror::internal {

struct Case {
  // Only of the producers that touch the stop's topics.
  txn::Evidence evidence;
  // Why a partition is not in it.
  std::map<TopicPartition, std::string> left_out;
  // The mirror's other topics that those producers touch too.
  std::set<std::string> split_from;
  // No partition of __consumer_offsets is missing, so a group that is not in it has no offset.
  bool has_offsets = false;
};

// It takes the runs out of `hearing`.
Case BuildCase(const MirrorContext& mirror, const SourceTransactions& known,
               const std::set<std::string>& stopped, Hearing& hearing);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_CASE_H_
