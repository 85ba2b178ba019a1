// Tells a synchronous mirror's source what is committed here.
#ifndef KMIRROR_INTERNAL_CONTEXT_CONFIRMER_H_
#define KMIRROR_INTERNAL_CONTEXT_CONFIRMER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "kmirror/async/scope.h"
#include "kmirror/internal/context/mirror_source.h"

namespace kmirror::internal {

// It lives as long as one claim. An offer is sent at once, and again each second, so that the
// source can tell an idle mirror from a lost one.
class Confirmer {
 public:
  // The source does not hold that topic, by its catalog of that version.
  using OnNotHeld = std::function<void(const std::string& topic, int64_t version)>;

  struct Standing {
    std::optional<Instant> accepted_at;
    std::optional<absl::Duration> delay;
  };

  // `source` must outlive it.
  Confirmer(std::shared_ptr<Executor> executor, const MirrorSource& source, int64_t token,
            OnNotHeld on_not_held);

  int64_t token() const { return token_; }
  // `arrived` is how far the partition has been fetched, and serves to measure the delay.
  void Offer(BrokerId leader, const Confirmation& committed, Offset arrived);
  // Call it before the log is truncated or stopped.
  void Withdraw(const TopicPartition& partition) { offers_.erase(partition); }
  Standing StandingOf(const TopicPartition& partition) const;

 private:
  struct Offered {
    BrokerId leader;
    Confirmation committed;
    Offset accepted;
    // The source does not wait for it, so it is offered only by Tick().
    bool unwanted = false;
    Instant answered_at;
    // One batch at a time is timed, from its arrival on.
    Offset timed;
    Instant timed_at;
    Standing standing;
  };

  struct Link {
    std::set<TopicPartition> due;
    int32_t in_flight = 0;
    bool posted = false;
  };

  void Enqueue(const Offered& offer);
  void Send(BrokerId leader);
  void OnAnswer(const ConfirmRequest& request, const Result<ConfirmAnswer>& answer);
  void Accept(Offered& offer, Offset end);
  void Tick();

  const MirrorSource& source_;
  const int64_t token_;
  const OnNotHeld on_not_held_;
  Scope scope_;
  std::map<TopicPartition, Offered> offers_;
  std::map<BrokerId, Link> links_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONTEXT_CONFIRMER_H_
