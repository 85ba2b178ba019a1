// What each step of a switchover, or of synchronous mirroring, makes of the records of one side.
//
// Any step may come twice, or late. Two rules keep that safe. The destination stores a claim before
// the source hears of it, and gives it up before the source is let go. The source lets go only of
// the claims that the destination had seen when it gave up.
#ifndef KMIRROR_STATE_INTERNAL_CLAIM_STEPS_H_
#define KMIRROR_STATE_INTERNAL_CLAIM_STEPS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "kmirror/state/catalog.h"

namespace kmirror::state {

// On the destination. `id` is the version of the change.

// Keeps a switchover that has begun.
absl::Status BeginSwitchover(TopicRecord& topic, ClaimId id, const Switchover& wanted);
// For a topic that a drain is about to stop. False unless that switchover still stands.
bool Promote(TopicRecord& topic, ClaimId id);
void FinishSwitchover(TopicRecord& topic, ClaimId id);
// Fails if this cluster has opened the topic.
absl::Status AbandonSwitchover(TopicRecord& topic);
void ForgetSwitchover(TopicRecord& topic, ClaimId id);
// What a new start keeps of it: that the source may have an ACL which an abort is to delete.
Switchover AfterRestart(const Switchover& switchover);

// Each of these takes all of the mirror's topics.
void BeginSynchronous(Synchronous& claim, std::vector<TopicRecord>& topics, ClaimId id,
                      const Synchronous& wanted);
absl::Status PromiseSynchronous(Synchronous& claim, std::vector<TopicRecord>& topics,
                                const Synchronous& held, const std::vector<std::string>& names);
// `next` is kEnding or kForcedOff.
void EndSynchronous(Synchronous& claim, std::vector<TopicRecord>& topics, Synchronous::Stage next);
void ForgetSynchronous(Synchronous& claim, ClaimId id);
// A stopped topic keeps its `synchronous` through later claims, since its source still waits.
bool WasStoppedUnder(const Synchronous& claim, const TopicRecord& topic);

// On the source. `guard` names the topic, and the mirror that has claimed it.

// Each fails if a later claim has come.
absl::Status Fence(Guard& guard, ClaimId id);
absl::Status Hold(Guard& guard, const Synchronous& claim);
void Lift(Guard& guard, ClaimId seen);
void Release(Guard& guard, ClaimId seen);

bool IsOfCoordinators(const Guard& guard);
// Adds the guards that differ from the catalog's to `change`, and removes those that have no claim.
// The coordinators' topics go with the last topic that their mirror holds.
void ChangeGuards(const Catalog& catalog, const std::vector<Guard>& guards, CatalogChange& change);

}  // namespace kmirror::state

#endif  // KMIRROR_STATE_INTERNAL_CLAIM_STEPS_H_
