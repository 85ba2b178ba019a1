#ifndef KMIRROR_SINGLE_NODE_BROKER_REQUESTS_SERVE_FETCH_H_
#define KMIRROR_SINGLE_NODE_BROKER_REQUESTS_SERVE_FETCH_H_

// The fetches that are under way, by the partitions that they read.
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "kmirror/wire/types.h"

namespace kmirror::broker {

class PendingFetch;

// Use it on the broker's loop.
class FetchWaiters {
 public:
  // The partition's log or leadership has changed: its fetches look again.
  void Wake(const TopicPartition& partition);

 private:
  friend class PendingFetch;

  absl::flat_hash_map<TopicPartition, absl::flat_hash_set<std::shared_ptr<PendingFetch>>> fetches_;
};

}  // namespace kmirror::broker

#endif  // KMIRROR_SINGLE_NODE_BROKER_REQUESTS_SERVE_FETCH_H_
