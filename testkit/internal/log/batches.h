// What brokers do to the bytes of batches.
#ifndef KMIRROR_TESTKIT_INTERNAL_LOG_BATCHES_H_
#define KMIRROR_TESTKIT_INTERNAL_LOG_BATCHES_H_

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/cord.h"
#include "kmirror/testkit/internal/environment/random.h"
#include "kmirror/testkit/internal/log/lineage.h"
#include "kmirror/testkit/internal/log/log.h"

namespace kmirror::testkit::model {

// `bytes` is one whole, valid batch. It has no origin yet.
Batch ParseBatch(std::string bytes);

// Fails unless `bytes` is nothing but whole batches with the right CRCs.
absl::StatusOr<std::vector<Batch>> SplitBatches(const absl::Cord& bytes);

void StampEpoch(Batch& batch, LeaderEpoch epoch);

// In pieces of random sizes, if `random` is set.
absl::Cord ToCord(std::string bytes, Random* random);

// The records of the committed transactions, and of none, from `offset` to the last stable offset.
std::vector<wire::Record> ReadCommitted(const Log& log, Offset offset);

Offset LastStableOffset(const Log& log);

// The base offsets of the batches of aborted transactions.
std::set<Offset> AbortedBatches(const Log& log);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_LOG_BATCHES_H_
