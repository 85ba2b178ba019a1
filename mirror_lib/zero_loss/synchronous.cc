#include "kmirror/zero_loss/synchronous.h"

#include <algorithm>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/zero_loss/internal/operator.h"

namespace kmirror::zero_loss {
namespace {

using SynchronousStep = wire::SynchronousRequest::Step;

int64_t RandomToken() {
  std::random_device random;
  return std::uniform_int_distribution<int64_t>()(random);
}

absl::Status ReleaseRound(internal::Operator& tool, SynchronousReport& report) {
  tool.Announce("letting the source go");
  auto claims = tool.Claim(wire::SynchronousRequest{.step = SynchronousStep::kEnd});
  if (!claims.ok()) return claims.status();
  // The source is fenced by waiting for these.
  const auto opened = std::ranges::stable_partition(
      claims->topics,
      [](const wire::ClaimedTopic& topic) { return !topic.stopped || !topic.synchronous; });
  report.warnings.clear();
  if (!opened.empty()) {
    report.warnings.push_back(
        absl::StrCat("this cluster has opened topic '", opened.front().topic_name, "'",
                     opened.size() > 1 ? absl::StrCat(" and ", opened.size() - 1, " more") : "",
                     ", where the source acknowledges nothing until it fails back, or is forced"));
  }
  const auto released = tool.Guard({.step = wire::GuardTopicsRequest::Step::kReleaseOthers,
                                    .topics = {opened.begin(), opened.end()},
                                    .seen = claims->seen});
  if (!released.ok() && !absl::IsUnimplemented(released.status())) return released.status();
  if (released.ok() && !released->topic_names.empty()) report.topics = released->topic_names;
  return tool
      .Claim(
          wire::SynchronousRequest{.step = SynchronousStep::kForget, .claim = claims->synchronous})
      .status();
}

class SynchronousRun {
 public:
  SynchronousRun(const Clusters& clusters, const SynchronousOptions& options)
      : clusters_(clusters),
        wanted_{.stage = Synchronous::Stage::kStarting,
                .token = options.token ? *options.token : RandomToken(),
                .transactions = options.transactions},
        operator_(clusters, options.mirror) {}

  absl::StatusOr<SynchronousReport> Run() {
    absl::Status status = operator_.Persist(clusters_.timeout, [this] { return Round(); });
    if (status.ok()) return SynchronousReport{internal::NamesOf(topics_)};
    if (!touched_) return status;
    bool stands = false;
    const absl::Status released = operator_.Persist(internal::kUndoTime, [&] {
      const auto claims = operator_.Claim(wire::SynchronousRequest{.step = SynchronousStep::kLook});
      stands = claims.ok() && claims->synchronous.stage == Synchronous::Stage::kOn;
      SynchronousReport undone;
      return !claims.ok() || stands ? claims.status() : ReleaseRound(operator_, undone);
    });
    if (stands) {
      return internal::Reworded(status, "",
                                ". The topics that were synchronous still are, and the source may "
                                "wait for the others too, until this succeeds or you turn it off.");
    }
    return internal::Reworded(
        status, "",
        released.ok() ? ". The mirror is not synchronous."
                      : absl::StrCat(". The source may still wait for the mirror, so turn it off: ",
                                     released.message()));
  }

 private:
  absl::Status Begin() {
    operator_.Announce("checking both clusters");
    auto claims = operator_.Claim(wire::SynchronousRequest{.step = SynchronousStep::kLook});
    if (!claims.ok()) return claims.status();
    topics_ = claims->topics;
    std::erase_if(topics_, [](const wire::ClaimedTopic& topic) { return topic.stopped; });
    if (topics_.empty())
      return absl::FailedPreconditionError("the mirror has no topic that is being mirrored");
    absl::Status ready = operator_
                             .Guard({.step = wire::GuardTopicsRequest::Step::kCheck,
                                     .topics = Unswitched(),
                                     .synchronous = wanted_})
                             .status();
    if (absl::IsUnimplemented(ready))
      return internal::Reworded(ready, "it needs a source that runs kmirror; ");
    if (ready.ok()) ready = operator_.CheckCaughtUp(internal::NamesOf(topics_));
    if (!ready.ok()) return ready;
    touched_ = true;
    claims = operator_.Claim(
        wire::SynchronousRequest{.step = SynchronousStep::kBegin, .claim = wanted_});
    if (!claims.ok()) return claims.status();
    claim_ = claims->synchronous;
    return absl::OkStatus();
  }

  std::vector<wire::ClaimedTopic> Unswitched() const {
    std::vector<wire::ClaimedTopic> names;
    names.reserve(topics_.size());
    for (const wire::ClaimedTopic& topic : topics_) names.push_back({topic.topic_name});
    return names;
  }

  absl::Status Round() {
    if (!claim_) {
      if (absl::Status begun = Begin(); !begun.ok()) return begun;
    }
    operator_.Announce("waiting until the source's earlier writes are confirmed");
    const auto held = operator_.Guard({.step = wire::GuardTopicsRequest::Step::kHold,
                                       .topics = Unswitched(),
                                       .synchronous = *claim_});
    if (!held.ok()) return held.status();
    if (!held->moving.empty()) return internal::WaitFor(held->moving);
    claim_->source_version = held->version;
    return operator_
        .Claim(wire::SynchronousRequest{.step = SynchronousStep::kPromise,
                                        .claim = *claim_,
                                        .topic_names = internal::NamesOf(topics_)})
        .status();
  }

  const Clusters& clusters_;
  const Synchronous wanted_;
  internal::Operator operator_;
  std::vector<wire::ClaimedTopic> topics_;
  std::optional<Synchronous> claim_;
  bool touched_ = false;
};

}  // namespace

absl::StatusOr<SynchronousReport> TurnSynchronousOn(const Clusters& clusters,
                                                    const SynchronousOptions& options) {
  return SynchronousRun(clusters, options).Run();
}

absl::StatusOr<SynchronousReport> TurnSynchronousOff(const Clusters& clusters,
                                                     const std::string& mirror) {
  internal::Operator tool(clusters, mirror);
  SynchronousReport report;
  absl::Status status = tool.Persist(clusters.timeout, [&] { return ReleaseRound(tool, report); });
  if (status.ok()) return report;
  if (!tool.claims()) return status;
  return internal::Reworded(status, "",
                            ". The mirror no longer promises anything, but the source may still "
                            "wait for it: run this again, or force it there.");
}

absl::StatusOr<SynchronousReport> ForceSynchronousOff(const Clusters& clusters,
                                                      const std::string& mirror) {
  auto topics = internal::Operator(clusters, mirror)
                    .Force({.step = wire::GuardTopicsRequest::Step::kRelease});
  if (!topics.ok()) return topics.status();
  return SynchronousReport{*std::move(topics)};
}

}  // namespace kmirror::zero_loss
