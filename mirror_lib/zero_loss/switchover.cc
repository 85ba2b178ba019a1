#include "kmirror/zero_loss/switchover.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/audit/dry_run.h"
#include "kmirror/zero_loss/internal/acl_fence.h"
#include "kmirror/zero_loss/internal/operator.h"

namespace kmirror::zero_loss {
namespace {

using internal::NamesOf;
using internal::Reworded;
using internal::WaitFor;
using wire::ClaimedTopic;
using Topics = std::vector<ClaimedTopic>;
using ClaimStep = wire::SwitchoverRequest::Step;
using GuardStep = wire::GuardTopicsRequest::Step;
using Fence = Switchover::Fence;
using Stage = Switchover::Stage;

// Half of a producer's default delivery.timeout.ms, so that an abort still comes in time for it.
constexpr absl::Duration kGateClosedMax = absl::Minutes(1);

template <typename Predicate>
Topics Where(Topics topics, Predicate holds) {
  std::erase_if(topics, std::not_fn(holds));
  return topics;
}

Topics Running(const Topics& topics) {
  return Where(topics, [](const ClaimedTopic& topic) { return !topic.stopped; });
}

Topics In(const Topics& topics, Stage stage) {
  return Where(topics,
               [stage](const ClaimedTopic& topic) { return topic.switchover.stage == stage; });
}

Topics ClosedBy(const Topics& topics, std::set<Fence> fences) {
  return Where(topics,
               [&](const ClaimedTopic& topic) { return fences.contains(topic.switchover.fence); });
}

// Each round reads where the switchover stands, and takes it as far as it can.
class SwitchoverRun {
 public:
  SwitchoverRun(const Clusters& clusters, const SwitchoverOptions& options)
      : clusters_(clusters), options_(options), operator_(clusters, options.mirror) {}

  absl::StatusOr<SwitchoverReport> Run();
  absl::StatusOr<SwitchoverReport> Plan();
  absl::StatusOr<std::vector<std::string>> Abort(absl::Duration time);

 private:
  absl::Status Round();
  absl::StatusOr<Topics> Claim(ClaimStep step, Topics topics = {});
  absl::Status CheckStanding(const Topics& topics) const;
  absl::Status ChooseFence(Topics& topics);
  absl::StatusOr<internal::AclFence> Acls();
  absl::Status CheckReady(const Topics& topics);
  absl::StatusOr<bool> IsClosed(const Topics& done);
  absl::Status CheckStillClosed(const Topics& done);
  absl::Status Begin(Topics& topics);
  absl::StatusOr<std::vector<wire::PartitionEnd>> Close(const Topics& running);
  absl::Status Promote(Topics& topics);
  absl::Status Open(const Topics& topics);
  // Each of these two is for the topics of one reverse mirror.
  absl::Status Reverse(const Topics& promoted);
  absl::Status CheckCutsNothing(const Topics& promoted);
  absl::Status AbortRound();
  absl::StatusOr<Topics> DeniedByAcls(const Topics& running, bool has_gate);
  absl::Status LiftAcls(const Topics& denied);
  void Describe(const Topics& topics);

  const Clusters& clusters_;
  const SwitchoverOptions& options_;
  internal::Operator operator_;
  SwitchoverReport report_;
  // This run may have closed the source, and has seen the destination store these claims.
  bool touched_ = false;
  std::map<std::string, ClaimId> claimed_;
  // Its ACLs may have come after another command had aborted and forgotten the switchover.
  Topics denied_;
  std::optional<absl::Time> closed_at_;
  bool promoted_ = false;
  // An earlier run may have closed the source.
  bool found_unfinished_ = false;
  std::set<std::string> reopened_;
};

absl::StatusOr<Topics> SwitchoverRun::Claim(ClaimStep step, Topics topics) {
  auto claims = operator_.Claim(wire::SwitchoverRequest{
      .step = step, .topic_patterns = options_.topics, .topics = std::move(topics)});
  if (!claims.ok()) return claims.status();
  return std::move(claims->topics);
}

absl::Status SwitchoverRun::CheckStanding(const Topics& topics) const {
  bool any = false;
  for (const auto& [name, switchover, stopped, synchronous] : topics) {
    const auto refuse = [&name = name](const auto&... why) {
      return absl::FailedPreconditionError(absl::StrCat("topic '", name, "' ", why...));
    };
    const bool under_way =
        switchover.stage == Stage::kBegun || switchover.stage == Stage::kPromoted;
    if (stopped && switchover.stage == Stage::kBegun) {
      return refuse(
          "was stopped without a drain during its switchover, so the source may have more; fail "
          "back to it with a start");
    }
    if (under_way && !options_.reverse.empty() && switchover.reverse != options_.reverse) {
      return refuse(
          "is in a switchover with another reverse mirror, or none; finish that as it was begun");
    }
    const auto claimed = claimed_.find(name);
    if (claimed != claimed_.end() && operator_.claims()->seen >= claimed->second &&
        (switchover.id != claimed->second || switchover.stage == Stage::kAbandoned)) {
      return refuse("has had its switchover aborted by another command");
    }
    any =
        any || !stopped || switchover.stage == Stage::kPromoted || switchover.stage == Stage::kDone;
  }
  if (any) return absl::OkStatus();
  return absl::FailedPreconditionError("no selected topic is being mirrored");
}

absl::StatusOr<internal::AclFence> SwitchoverRun::Acls() {
  const absl::StatusOr<Source*> source = operator_.source();
  if (!source.ok()) return source.status();
  if ((*source)->acls == nullptr) return absl::UnimplementedError("its ACLs cannot be changed");
  return internal::AclFence(*(*source)->acls, *operator_.claims());
}

absl::Status SwitchoverRun::ChooseFence(Topics& topics) {
  for (ClaimedTopic& topic : topics) {
    topic.switchover = {.fence = Fence::kWriteGate, .reverse = report_.reverse};
  }
  absl::Status gated = operator_.Guard({.step = GuardStep::kCheck, .topics = topics}).status();
  if (!absl::IsUnimplemented(gated)) return gated;
  if (!report_.reverse.empty()) {
    return Reworded(gated, "a reverse mirror needs a source that kmirror can close; ");
  }
  const absl::StatusOr<internal::AclFence> acls = Acls();
  absl::Status denied = acls.ok() ? acls->Plan(topics) : acls.status();
  if (!absl::IsUnimplemented(denied)) return denied;
  if (!options_.unfenced) {
    return absl::FailedPreconditionError(
        "nothing can keep producers out of the source, which has neither kmirror's write gate nor "
        "an authorizer; stop them yourself, and add --unfenced");
  }
  for (ClaimedTopic& topic : topics) topic.switchover.fence = Fence::kNone;
  return absl::OkStatus();
}

// What can be known now must not be found out while the source is closed.
absl::Status SwitchoverRun::CheckReady(const Topics& topics) {
  if (absl::Status level = operator_.CheckCaughtUp(NamesOf(topics)); !level.ok()) return level;
  const absl::Status checked = Claim(ClaimStep::kCheck).status();
  return checked.ok() ? WaitFor(operator_.claims()->moving) : checked;
}

absl::StatusOr<bool> SwitchoverRun::IsClosed(const Topics& done) {
  if (const Topics gated = ClosedBy(done, {Fence::kWriteGate}); !gated.empty()) {
    const auto read_only = operator_.ReadOnlyOnSource();
    if (!read_only.ok()) return read_only.status();
    for (const ClaimedTopic& topic : gated) {
      if (!read_only->contains(topic.topic_name)) return false;
    }
  }
  const Topics denied = ClosedBy(done, {Fence::kOwnAcl, Fence::kForeignAcl});
  if (denied.empty()) return true;
  const absl::StatusOr<internal::AclFence> acls = Acls();
  return acls.ok() ? acls->Closes(denied) : acls.status();
}

// The writes may have moved back since. A source that cannot be asked may have been retired.
absl::Status SwitchoverRun::CheckStillClosed(const Topics& done) {
  const absl::StatusOr<bool> closed = IsClosed(done);
  if (!closed.ok()) {
    report_.warnings = {absl::StrCat("cannot tell whether the source is still closed: ",
                                     closed.status().message())};
  }
  if (closed.value_or(true)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the source has been opened again since this mirror's last switchover; start the mirror "
      "first");
}

absl::Status SwitchoverRun::Begin(Topics& topics) {
  Topics fresh = Where(Running(topics), [](const ClaimedTopic& topic) {
    return topic.switchover.stage != Stage::kBegun;
  });
  if (fresh.empty()) return absl::OkStatus();
  operator_.Announce("checking both clusters");
  absl::Status ready = ChooseFence(fresh);
  if (ready.ok()) ready = CheckReady(fresh);
  if (!ready.ok()) return ready;
  touched_ = true;
  absl::StatusOr<Topics> begun = Claim(ClaimStep::kBegin, std::move(fresh));
  if (!begun.ok()) return begun.status();
  topics = *std::move(begun);
  return absl::OkStatus();
}

// Gives the final ends if a write gate has closed them all.
absl::StatusOr<std::vector<wire::PartitionEnd>> SwitchoverRun::Close(const Topics& running) {
  const Topics denied = ClosedBy(running, {Fence::kOwnAcl, Fence::kForeignAcl});
  if (!denied.empty()) {
    denied_ = denied;
    const absl::StatusOr<internal::AclFence> acls = Acls();
    absl::Status raised = acls.ok() ? acls->Raise(denied) : acls.status();
    if (!raised.ok()) return raised;
  }
  const Topics gated = ClosedBy(running, {Fence::kWriteGate});
  if (gated.empty()) return std::vector<wire::PartitionEnd>();
  auto fenced = operator_.Guard({.step = GuardStep::kFence, .topics = gated});
  if (!fenced.ok()) return fenced.status();
  if (!fenced->moving.empty()) return WaitFor(fenced->moving);
  if (gated.size() < running.size()) fenced->ends.clear();
  return std::move(fenced->ends);
}

absl::Status SwitchoverRun::Promote(Topics& topics) {
  const Topics running = In(Running(topics), Stage::kBegun);
  touched_ = true;
  for (const ClaimedTopic& topic : running) claimed_[topic.topic_name] = topic.switchover.id;
  operator_.Announce("closing the source, and draining it");
  if (!closed_at_) closed_at_ = clusters_.now();
  absl::StatusOr<std::vector<wire::PartitionEnd>> ends = Close(running);
  if (!ends.ok()) return ends.status();
  const auto quiet_ms =
      static_cast<int32_t>(ends->empty() ? absl::ToInt64Milliseconds(options_.quiet_period) : 0);
  auto claims = operator_.Claim(wire::SwitchoverRequest{.step = ClaimStep::kPromote,
                                                        .topic_patterns = options_.topics,
                                                        .topics = running,
                                                        .ends = *std::move(ends),
                                                        .quiet_ms = quiet_ms});
  if (!claims.ok()) return claims.status();
  topics = std::move(claims->topics);
  for (std::string& warning : claims->warnings) {
    if (std::ranges::count(report_.warnings, warning) == 0)
      report_.warnings.push_back(std::move(warning));
  }
  if (!claims->moving.empty()) return WaitFor(claims->moving);
  return Running(topics).empty() ? absl::OkStatus()
                                 : absl::UnavailableError("a topic has joined the mirror");
}

void SwitchoverRun::Describe(const Topics& topics) {
  report_.topics = NamesOf(topics);
  if (topics.empty()) return;
  report_.fence = std::ranges::min(topics, {}, [](const auto& topic) {
                    return topic.switchover.fence;
                  }).switchover.fence;
  report_.reverse = std::ranges::max(topics, {}, [](const auto& topic) {
                      return topic.switchover.id;
                    }).switchover.reverse;
}

absl::Status SwitchoverRun::Open(const Topics& topics) {
  promoted_ = true;
  Describe(Where(topics, [](const ClaimedTopic& topic) {
    return topic.switchover.stage == Stage::kPromoted || topic.switchover.stage == Stage::kDone;
  }));
  if (!report_.closed_for) {
    operator_.Announce("opening the destination");
    if (absl::Status open = operator_.CheckWritable(report_.topics); !open.ok()) return open;
    if (closed_at_) report_.closed_for = clusters_.now() - *closed_at_;
  }
  // Nothing confirms the source's coordinators any more.
  const Topics held =
      Where(ClosedBy(In(topics, Stage::kDone), {Fence::kWriteGate}), [](const ClaimedTopic& topic) {
        return topic.synchronous && topic.switchover.reverse.empty();
      });
  if (!held.empty()) {
    const auto released = operator_.Guard(
        {.step = GuardStep::kRelease, .topics = held, .seen = operator_.claims()->seen});
    if (!released.ok()) return released.status();
  }
  std::map<std::string, Topics> by_reverse;
  for (const ClaimedTopic& topic : In(topics, Stage::kPromoted))
    by_reverse[topic.switchover.reverse].push_back(topic);
  for (const auto& [name, promoted] : by_reverse) {
    if (absl::Status reversed = Reverse(promoted); !reversed.ok()) return reversed;
  }
  return absl::OkStatus();
}

absl::Status SwitchoverRun::CheckCutsNothing(const Topics& promoted) {
  const absl::StatusOr<Source*> source = operator_.source();
  if (!source.ok()) return source.status();
  const auto send = [&link = (*source)->link](wire::AdminCarrier request) {
    return link.send(std::move(request), absl::Milliseconds(wire::kDefaultAdminTimeoutMs));
  };
  std::vector<std::string> names = NamesOf(promoted);
  for (std::string& name : names) name = operator_.claims()->naming.TopicOnSource(name);
  const auto plans = audit::DryRunStart(
      {send, clusters_.sleep},
      {.mirror_name = promoted.front().switchover.reverse, .topics = std::move(names)});
  if (!plans.ok()) return Reworded(plans.status(), "the source: ");
  for (const wire::PlannedTopic& topic : *plans) {
    absl::Status status = topic.error.status();
    for (const wire::PlannedPartition& plan : topic.partitions) {
      status.Update(plan.error.status());
      // Retention has taken whatever lies below the first offset to copy.
      if (plan.cut.empty() || plan.cut.end <= plan.copied.begin) continue;
      return absl::DataLossError(absl::StrCat("it would truncate offsets ", plan.cut.begin.value(),
                                              "-", plan.cut.end.value() - 1, " of ",
                                              topic.topic_name, "-", plan.partition_index,
                                              "; a start there does that, with a backup"));
    }
    if (!status.ok())
      return Reworded(status, absl::StrCat("the source: topic '", topic.topic_name, "': "));
  }
  return absl::OkStatus();
}

absl::Status SwitchoverRun::Reverse(const Topics& promoted) {
  operator_.Announce("starting the reverse mirror");
  absl::Status status = CheckCutsNothing(promoted);
  if (status.ok()) {
    auto started = operator_.Guard({.step = GuardStep::kReverse,
                                    .topics = promoted,
                                    .topic_patterns = operator_.claims()->switched_patterns});
    status = started.status();
    if (started.ok()) std::ranges::move(started->warnings, std::back_inserter(report_.warnings));
  }
  return status.ok() ? Claim(ClaimStep::kFinish, promoted).status() : status;
}

absl::Status SwitchoverRun::Round() {
  absl::StatusOr<Topics> topics = Claim(ClaimStep::kLook);
  if (!topics.ok()) return topics.status();
  found_unfinished_ =
      !In(*topics, Stage::kBegun).empty() || !In(Running(*topics), Stage::kAbandoned).empty();
  if (absl::Status fit = CheckStanding(*topics); !fit.ok()) return fit;
  if (!In(Running(*topics), Stage::kAbandoned).empty()) {
    const absl::Status aborted = AbortRound();
    return aborted.ok() ? absl::UnavailableError("an earlier abort has been finished") : aborted;
  }
  const Topics begun = In(*topics, Stage::kBegun);
  report_.reverse = begun.empty() ? options_.reverse : begun.front().switchover.reverse;
  if (!Running(*topics).empty()) {
    absl::Status status = Begin(*topics);
    if (status.ok()) status = Promote(*topics);
    const bool overdue = closed_at_ && clusters_.now() - *closed_at_ > kGateClosedMax &&
                         !ClosedBy(Running(*topics), {Fence::kWriteGate}).empty();
    if (overdue && internal::IsTransient(status)) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the source has been closed for a minute: ", status.message()));
    }
    if (!status.ok()) return status;
  } else if (!touched_ && !promoted_ && In(*topics, Stage::kPromoted).empty()) {
    if (absl::Status closed = CheckStillClosed(In(*topics, Stage::kDone)); !closed.ok())
      return closed;
  }
  return Open(*topics);
}

absl::StatusOr<SwitchoverReport> SwitchoverRun::Run() {
  absl::Status status = operator_.Persist(clusters_.timeout, [this] { return Round(); });
  if (!status.ok() && touched_ && !promoted_) {
    const absl::Status aborted = Abort(internal::kUndoTime).status();
    if (aborted.ok())
      return Reworded(status, "", ". The switchover is aborted, and the source takes writes.");
    // The last promotion may have been stored after all.
    if (absl::IsFailedPrecondition(aborted) && !absl::IsFailedPrecondition(status)) {
      status = operator_.Persist(internal::kUndoTime, [this] { return Round(); });
    }
    if (!status.ok() && !promoted_) {
      return Reworded(status, "",
                      absl::StrCat(". The source may be CLOSED, since the abort failed too: ",
                                   aborted.message(), ". Run the switchover again, or abort it."));
    }
  }
  if (status.ok()) return report_;
  if (!promoted_) {
    return Reworded(
        status, "",
        found_unfinished_
            ? ". The source may be CLOSED by an earlier run: run the switchover again, or abort it."
            : "");
  }
  return Reworded(status, "",
                  ". The destination has taken over, and the source stays closed. Run the "
                  "switchover again to finish it.");
}

absl::StatusOr<SwitchoverReport> SwitchoverRun::Plan() {
  report_.reverse = options_.reverse;
  absl::Status status = operator_.Persist(clusters_.timeout, [this] {
    const absl::StatusOr<Topics> topics = Claim(ClaimStep::kLook);
    absl::Status fit = topics.ok() ? CheckStanding(*topics) : topics.status();
    if (!fit.ok()) return fit;
    Topics running = Running(*topics);
    if (running.empty())
      return absl::FailedPreconditionError("the destination has taken over already");
    if (fit = ChooseFence(running); !fit.ok()) return fit;
    Describe(running);
    fit = CheckReady(running);
    if (!internal::IsTransient(fit)) return fit;
    report_.warnings = {absl::StrCat("it would first wait for ", fit.message())};
    return absl::OkStatus();
  });
  if (!status.ok()) return status;
  return report_;
}

// By what the destination has stored, by what this run has just created, and by what the source
// shows.
absl::StatusOr<Topics> SwitchoverRun::DeniedByAcls(const Topics& running, bool has_gate) {
  Topics denied = ClosedBy(In(running, Stage::kAbandoned), {Fence::kOwnAcl, Fence::kForeignAcl});
  std::ranges::copy_if(denied_, std::back_inserter(denied), [&](const ClaimedTopic& topic) {
    return std::ranges::count(running, topic.topic_name, &ClaimedTopic::topic_name) > 0;
  });
  if (has_gate) return denied;
  const absl::StatusOr<internal::AclFence> acls = Acls();
  const absl::StatusOr<Topics> shown = acls.ok() ? acls->Claimed(running) : acls.status();
  if (absl::IsUnimplemented(shown.status())) return denied;
  if (!shown.ok()) return shown.status();
  denied.insert(denied.end(), shown->begin(), shown->end());
  return denied;
}

// An ACL cannot be deleted on a condition, and a later switchover may have come to rely on it. So
// this looks just before, and just after to put it back.
absl::Status SwitchoverRun::LiftAcls(const Topics& denied) {
  if (denied.empty()) return absl::OkStatus();
  const absl::StatusOr<internal::AclFence> acls = Acls();
  if (!acls.ok()) return acls.status();
  for (const bool lifted : {false, true}) {
    // It forgets none, but unlike a look it cannot be answered from an old catalog.
    const absl::StatusOr<Topics> now = Claim(ClaimStep::kForget);
    if (!now.ok()) return now.status();
    const Topics reclaimed = Where(*now, [&](const ClaimedTopic& topic) {
      return topic.switchover.stage != Stage::kNone &&
             topic.switchover.stage != Stage::kAbandoned &&
             std::ranges::count(denied, topic.topic_name, &ClaimedTopic::topic_name) > 0;
    });
    if (!reclaimed.empty()) {
      absl::Status raised = lifted ? acls->Raise(reclaimed) : absl::OkStatus();
      return raised.ok()
                 ? absl::FailedPreconditionError("another command has begun a switchover meanwhile")
                 : raised;
    }
    if (absl::Status deleted = lifted ? absl::OkStatus() : acls->Lift(denied); !deleted.ok())
      return deleted;
  }
  return absl::OkStatus();
}

// A fence may have come late, after the destination had forgotten its switchover. So the write gate
// is asked for every running topic.
absl::Status SwitchoverRun::AbortRound() {
  operator_.Announce("reopening the source");
  const absl::StatusOr<Topics> topics = Claim(ClaimStep::kAbandon);
  if (!topics.ok()) return topics.status();
  const Topics running = Running(*topics);
  if (running.empty()) {
    return absl::FailedPreconditionError(
        "no selected topic is being mirrored, so the source has to stay as it is");
  }
  const Topics abandoned = In(running, Stage::kAbandoned);
  const auto lifted = operator_.Guard(
      {.step = GuardStep::kLift, .topics = running, .seen = operator_.claims()->seen});
  const bool gated = !ClosedBy(abandoned, {Fence::kWriteGate}).empty();
  if (!lifted.ok() && (gated || !absl::IsUnimplemented(lifted.status()))) return lifted.status();
  if (lifted.ok()) reopened_.insert(lifted->topic_names.begin(), lifted->topic_names.end());
  const absl::StatusOr<Topics> denied = DeniedByAcls(running, lifted.ok());
  if (!denied.ok()) return denied.status();
  if (absl::Status deleted = LiftAcls(*denied); !deleted.ok()) return deleted;
  for (const ClaimedTopic& topic : *denied) reopened_.insert(topic.topic_name);
  for (const ClaimedTopic& topic : abandoned) reopened_.insert(topic.topic_name);
  return abandoned.empty() ? absl::OkStatus() : Claim(ClaimStep::kForget, abandoned).status();
}

absl::StatusOr<std::vector<std::string>> SwitchoverRun::Abort(absl::Duration time) {
  absl::Status status = operator_.Persist(time, [this] { return AbortRound(); });
  if (!status.ok()) return status;
  return std::vector(reopened_.begin(), reopened_.end());
}

}  // namespace

absl::StatusOr<SwitchoverReport> SwitchOver(const Clusters& clusters,
                                            const SwitchoverOptions& options) {
  return SwitchoverRun(clusters, options).Run();
}

absl::StatusOr<SwitchoverReport> PlanSwitchover(const Clusters& clusters,
                                                const SwitchoverOptions& options) {
  return SwitchoverRun(clusters, options).Plan();
}

absl::StatusOr<std::vector<std::string>> AbortSwitchover(const Clusters& clusters,
                                                         const SwitchoverOptions& options) {
  return SwitchoverRun(clusters, options).Abort(clusters.timeout);
}

absl::StatusOr<std::vector<std::string>> ForceReopen(const Clusters& clusters,
                                                     const SwitchoverOptions& options) {
  return internal::Operator(clusters, options.mirror)
      .Force({.step = GuardStep::kLift, .topic_patterns = options.topics});
}

}  // namespace kmirror::zero_loss
