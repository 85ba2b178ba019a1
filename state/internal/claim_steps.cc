#include "kmirror/state/internal/claim_steps.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/error_code.h"

namespace kmirror::state {
namespace {

absl::Status Refusal(std::string why) {
  return KafkaError(ErrorCode::kInvalidClusterMirrorState, std::move(why));
}

bool IsStopped(const TopicRecord& topic) { return topic.desired == DesiredState::kStopped; }

}  // namespace

absl::Status BeginSwitchover(TopicRecord& topic, ClaimId id, const Switchover& wanted) {
  using enum Switchover::Stage;
  Switchover& switchover = topic.switchover;
  if (IsStopped(topic)) return Refusal("it is stopped");
  if (topic.desired == DesiredState::kPaused) return Refusal("it is paused; resume it first");
  if (switchover.stage == kAbandoned) return Refusal("its last switchover is being aborted");
  if (switchover.stage != kBegun) switchover = {kBegun, id, wanted.fence, wanted.reverse};
  return absl::OkStatus();
}

bool Promote(TopicRecord& topic, ClaimId id) {
  using enum Switchover::Stage;
  Switchover& switchover = topic.switchover;
  if (switchover.stage != kBegun || switchover.id != id) return false;
  switchover.stage = switchover.reverse.empty() ? kDone : kPromoted;
  return true;
}

void FinishSwitchover(TopicRecord& topic, ClaimId id) {
  using enum Switchover::Stage;
  if (topic.switchover.stage == kPromoted && topic.switchover.id == id)
    topic.switchover.stage = kDone;
}

absl::Status AbandonSwitchover(TopicRecord& topic) {
  using enum Switchover::Stage;
  Switchover::Stage& stage = topic.switchover.stage;
  if (IsStopped(topic) && (stage == kBegun || stage == kPromoted)) {
    return Refusal("this cluster has opened it for writes, so the source has to stay closed");
  }
  if (stage == kBegun) stage = kAbandoned;
  return absl::OkStatus();
}

void ForgetSwitchover(TopicRecord& topic, ClaimId id) {
  if (topic.switchover.stage == Switchover::Stage::kAbandoned && topic.switchover.id == id) {
    topic.switchover = {};
  }
}

Switchover AfterRestart(const Switchover& switchover) {
  if (switchover.fence < Switchover::Fence::kOwnAcl) return {};
  return {Switchover::Stage::kAbandoned, switchover.id, switchover.fence};
}

bool WasStoppedUnder(const Synchronous& claim, const TopicRecord& topic) {
  return topic.synchronous && IsStopped(topic) && topic.stop_version.value() > claim.id.value();
}

void BeginSynchronous(Synchronous& claim, std::vector<TopicRecord>& topics, ClaimId id,
                      const Synchronous& wanted) {
  using enum Synchronous::Stage;
  const bool stands =
      (claim.stage == kStarting || claim.stage == kOn) && claim.transactions == wanted.transactions;
  // The coordinators have been confirmed nothing since the stop of such a topic.
  const bool interrupted =
      claim.transactions &&
      std::ranges::any_of(topics, [&](const auto& topic) { return WasStoppedUnder(claim, topic); });
  if (stands && !interrupted) return;
  claim = {kStarting, id, wanted.token, wanted.transactions};
  for (TopicRecord& topic : topics) topic.synchronous = topic.synchronous && IsStopped(topic);
}

absl::Status PromiseSynchronous(Synchronous& claim, std::vector<TopicRecord>& topics,
                                const Synchronous& held, const std::vector<std::string>& names) {
  using enum Synchronous::Stage;
  if ((claim.stage != kStarting && claim.stage != kOn) || claim.id != held.id) {
    return Refusal("another command has changed the mirror's synchronous mode meanwhile");
  }
  const std::set<std::string> covered(names.begin(), names.end());
  for (TopicRecord& topic : topics) {
    if (!covered.contains(topic.name)) continue;
    if (topic.desired != DesiredState::kMirroring) {
      return Refusal(absl::StrCat("topic '", topic.name, "' has been paused or stopped meanwhile"));
    }
    topic.synchronous = true;
  }
  claim.stage = kOn;
  claim.source_version = std::max(claim.source_version, held.source_version);
  return absl::OkStatus();
}

void EndSynchronous(Synchronous& claim, std::vector<TopicRecord>& topics, Synchronous::Stage next) {
  if (claim.stage == Synchronous::Stage::kOff) return;
  claim.stage = next;
  // What a stop has reported stays true.
  for (TopicRecord& topic : topics) topic.synchronous = topic.synchronous && IsStopped(topic);
}

void ForgetSynchronous(Synchronous& claim, ClaimId id) {
  if (claim.stage == Synchronous::Stage::kEnding && claim.id == id) claim = {};
}

absl::Status Fence(Guard& guard, ClaimId id) {
  if (id < guard.fence) return Refusal("a later switchover has closed it");
  if (std::exchange(guard.fence, id) != id) guard.sealed = false;
  return absl::OkStatus();
}

absl::Status Hold(Guard& guard, const Synchronous& claim) {
  if (claim.id < guard.hold) return Refusal("a later command has made it synchronous");
  guard.hold = claim.id;
  guard.token = claim.token;
  guard.transactions = claim.transactions;
  return absl::OkStatus();
}

void Lift(Guard& guard, ClaimId seen) {
  if (guard.fence > seen) return;
  guard.fence = {};
  guard.sealed = false;
}

void Release(Guard& guard, ClaimId seen) {
  if (guard.hold > seen) return;
  guard.hold = {};
  guard.token = 0;
  guard.transactions = false;
}

bool IsOfCoordinators(const Guard& guard) { return !guard.topic_id.known(); }

void ChangeGuards(const Catalog& catalog, const std::vector<Guard>& guards, CatalogChange& change) {
  if (guards.empty()) return;
  Catalog::ByName<Guard> next = catalog.guards();
  for (const Guard& guard : guards) next.insert_or_assign(guard.topic, guard);
  std::set<std::pair<std::string, std::string>> with_transactions;
  for (const auto& [name, guard] : next) {
    if (guard.transactions && !IsOfCoordinators(guard)) {
      with_transactions.insert({guard.cluster_id, guard.mirror});
    }
  }
  for (const auto& [name, guard] : next) {
    const bool stays =
        IsOfCoordinators(guard)
            ? guard.hold.known() && with_transactions.contains({guard.cluster_id, guard.mirror})
            : guard.fence.known() || guard.hold.known();
    const Guard* stored = catalog.FindGuard(name);
    if (stored == nullptr ? !stays : stays && *stored == guard) continue;
    if (stays) {
      change.guards.push_back(guard);
    } else {
      change.removed_guards.push_back(name);
    }
  }
}

}  // namespace kmirror::state
