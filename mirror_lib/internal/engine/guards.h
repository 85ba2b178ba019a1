// A source's side of a switchover and of synchronous mirroring, for the partitions that it leads.
#ifndef KMIRROR_INTERNAL_ENGINE_GUARDS_H_
#define KMIRROR_INTERNAL_ENGINE_GUARDS_H_

#include <map>
#include <vector>

#include "kmirror/async/scope.h"
#include "kmirror/internal/context/context.h"

namespace kmirror::internal {

// Nothing of it is stored. A new leader acknowledges nothing before its first confirmation.
class Guards {
 public:
  explicit Guards(Context& context) : context_(context), scope_(context.host().executor) {}

  // After a change of the partition's leadership, or of its guard.
  void Review(const Leadership& leadership);
  void Drop(const TopicPartition& partition) { guarded_.erase(partition); }

  ConfirmAnswer::Verdict Confirm(int64_t token, const Confirmation& confirmation);
  // Whether the log is confirmed up to the `end` of the first such call under this hold and this
  // leadership. A later end would run away under load.
  bool ReachesFirstEnd(const Leadership& leadership, Offset end);

  std::vector<Leadership> LedOf(const std::string& topic) const;
  std::vector<GuardStatus> Status() const;

 private:
  struct Guarded {
    // What the host has been told.
    AckLimitRequest acks;
    bool told = true;
    bool closed = false;
    ClaimId hold;
    Instant confirmed_at;
    Offset first_end;
  };

  void Tell(const AckLimitRequest& acks);
  void Tick();

  Context& context_;
  Scope scope_;
  std::map<TopicPartition, Guarded> guarded_;
  bool ticking_ = false;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ENGINE_GUARDS_H_
