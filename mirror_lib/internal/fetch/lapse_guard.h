#ifndef KMIRROR_INTERNAL_FETCH_LAPSE_GUARD_H_
#define KMIRROR_INTERNAL_FETCH_LAPSE_GUARD_H_

// Unless it is fetched by id, a topic that is recreated and filled while no fetch is waiting gives
// no error. This knows which of a feed's replies may follow such a time, and checks them. On
// a source without epochs that is every reply: nothing else would show that its log has changed.
#include <cstdint>

#include "kmirror/internal/fetch/fetch_sink.h"
#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

class LapseGuard {
 public:
  // The partition has just been verified.
  LapseGuard(Partition& partition, const ReplyHistory& replies)
      : partition_(partition), replies_(&replies), vouched_reply_(replies.count) {}

  // Takes note of the last reply. False if its batches must wait for Check().
  bool Admits(const FetchedPartition& fetched);
  // The partition is fetched again, after a time in which it was left out.
  void NoteRejoin();
  // The feed goes on with these replies, which come over another connection.
  void NoteMove(const ReplyHistory& replies);

  // Retriable if the source's copy of the last local batch below `end` is known to differ. If the
  // source still has that batch now, the reply before was of our topic too.
  Task<> Check(Offset end);

 private:
  Partition& partition_;
  const ReplyHistory* replies_;
  // The last reply that is known to be of the topic that was verified.
  int64_t vouched_reply_;
  Instant served_at_;
  // This partition has had a lapse that its fetcher has not.
  bool lapsed_ = false;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_FETCH_LAPSE_GUARD_H_
