#include "kmirror/internal/context/confirmer.h"

#include <algorithm>
#include <utility>

#include "kmirror/async/batcher.h"

namespace kmirror::internal {
namespace {

// A confirmation that waited for the answer to the last would cost producers another round trip.
constexpr int32_t kConfirmsInFlightMax = 32;
constexpr absl::Duration kConfirmTick = absl::Milliseconds(250);
constexpr absl::Duration kHeartbeat = absl::Seconds(1);

}  // namespace

Confirmer::Confirmer(std::shared_ptr<Executor> executor, const MirrorSource& source, int64_t token,
                     OnNotHeld on_not_held)
    : source_(source),
      token_(token),
      on_not_held_(std::move(on_not_held)),
      scope_(std::move(executor)) {
  Tick();
}

void Confirmer::Offer(BrokerId leader, const Confirmation& committed, Offset arrived) {
  Offered& offer = offers_[committed.source.partition];
  if (offer.leader != leader ||
      offer.committed.source.current_epoch != committed.source.current_epoch) {
    offer = {.leader = leader, .standing = offer.standing};
  }
  if (!offer.timed.known() && offer.accepted.known() && arrived > offer.accepted) {
    offer.timed = arrived;
    offer.timed_at = scope_.Now();
  }
  if (committed.end <= offer.committed.end) return;
  offer.committed = committed;
  if (!offer.unwanted) Enqueue(offer);
}

Confirmer::Standing Confirmer::StandingOf(const TopicPartition& partition) const {
  const auto found = offers_.find(partition);
  return found == offers_.end() ? Standing() : found->second.standing;
}

void Confirmer::Enqueue(const Offered& offer) {
  Link& link = links_[offer.leader];
  link.due.insert(offer.committed.source.partition);
  if (!std::exchange(link.posted, true))
    scope_.Post([this, leader = offer.leader] { Send(leader); });
}

void Confirmer::Send(BrokerId leader) {
  Link& link = links_[leader];
  link.posted = false;
  while (!link.due.empty() && link.in_flight < kConfirmsInFlightMax) {
    ConfirmRequest request{leader, token_};
    while (!link.due.empty() && request.partitions.size() < kRequestsPerCallMax) {
      const auto offer = offers_.find(link.due.extract(link.due.begin()).value());
      if (offer == offers_.end() || offer->second.leader != leader) continue;
      request.partitions.push_back(offer->second.committed);
    }
    if (request.partitions.empty()) return;
    ++link.in_flight;
    auto done = scope_.Bind<Result<ConfirmAnswer>>(
        [this, request](const Result<ConfirmAnswer>& answer) { OnAnswer(request, answer); });
    source_.client->Confirm(std::move(request), std::move(done));
  }
}

// What has failed is sent again by Tick().
void Confirmer::OnAnswer(const ConfirmRequest& request, const Result<ConfirmAnswer>& answer) {
  using enum ConfirmAnswer::Verdict;
  --links_[request.leader].in_flight;
  const bool answered = answer.ok() && answer->verdicts.size() == request.partitions.size();
  for (size_t i = 0; answered && i < request.partitions.size(); ++i) {
    const auto& [source, end] = request.partitions[i];
    const auto found = offers_.find(source.partition);
    if (found == offers_.end()) continue;
    Offered& offer = found->second;
    if (offer.committed.source.current_epoch != source.current_epoch) continue;
    offer.answered_at = scope_.Now();
    offer.unwanted = answer->verdicts[i] == kNotHeld;
    if (answer->verdicts[i] == kAccepted) Accept(offer, end);
    if (offer.unwanted) on_not_held_(source.partition.topic, answer->catalog_version);
  }
  Send(request.leader);
}

void Confirmer::Accept(Offered& offer, Offset end) {
  offer.accepted = std::max(offer.accepted, end);
  offer.standing.accepted_at = scope_.Now();
  if (!offer.timed.known() || end < offer.timed) return;
  offer.standing.delay = scope_.Now() - offer.timed_at;
  offer.timed = kNoOffset;
}

// An unwanted offer is about to be wanted while the source takes up a claim, so it is not put off
// for long either.
void Confirmer::Tick() {
  for (const auto& [id, offer] : offers_) {
    const bool rests =
        offer.accepted >= offer.committed.end && scope_.Now() < offer.answered_at + kHeartbeat;
    if (!rests && offer.committed.end.known()) Enqueue(offer);
  }
  scope_.PostAfter(kConfirmTick, [this] { Tick(); });
}

}  // namespace kmirror::internal
