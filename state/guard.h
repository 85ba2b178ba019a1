// What a source stores when a topic's writes are to depend on another cluster's mirror.
#ifndef KMIRROR_STATE_GUARD_H_
#define KMIRROR_STATE_GUARD_H_

#include <cstdint>
#include <string>

#include "kmirror/wire/claims.h"
#include "kmirror/wire/types.h"

namespace kmirror::state {

// It never expires, since the source cannot know what the other cluster has done meanwhile.
struct Guard {
  std::string topic;
  // As it was when the guard was stored. None for a coordinators' topic, which need not exist yet.
  TopicId topic_id;
  // Whose mirror it is.
  std::string cluster_id;
  std::string mirror;

  // The switchover that has closed it, if one has.
  ClaimId fence;
  // Its transactions have ended, so that it takes no marker either.
  bool sealed = false;

  // The claim for whose confirmations it waits, if it does. See Synchronous.
  ClaimId hold;
  int64_t token = 0;
  bool transactions = false;

  friend bool operator==(const Guard&, const Guard&) = default;
};

// What a leader does with clients' writes that have passed the write gate.
struct WriteGuard {
  // Refuse producers' records, and transaction markers, with an error that is retried. Refuse
  // DeleteRecords with the first.
  bool refuses_records = false;
  bool refuses_markers = false;
  // Acknowledge a write only as LogStore::SetAckLimit() allows. Refuse one that asks for an
  // acknowledgement which cannot wait, as acks=1 does in Kafka.
  bool holds_acks = false;
  // Refuse transactional records, with an error that is not retried.
  bool refuses_transactions = false;
  // The topic has become a mirror, which may truncate it: fail the writes that still wait. When
  // this begins, forget SetWritable(true) too.
  bool fails_acks = false;

  friend bool operator==(const WriteGuard&, const WriteGuard&) = default;
};

}  // namespace kmirror::state

#endif  // KMIRROR_STATE_GUARD_H_
