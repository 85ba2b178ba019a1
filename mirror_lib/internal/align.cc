#include "kmirror/internal/align.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kmirror/epoch/alignment.h"
#include "kmirror/internal/common_prefix.h"
#include "kmirror/internal/cut.h"
#include "kmirror/internal/terminal_error.h"

namespace kmirror::internal {
namespace {

constexpr size_t kUpstreamMax = 64;

// Not terminal: the loop is gone once another of its mirrors stops.
absl::Status RefuseLoop(const Partition& partition, const std::vector<std::string>& upstream) {
  const std::string& self = partition.mirror().host().cluster_id;
  const auto found = std::ranges::find(upstream, self);
  if (found == upstream.end()) return absl::OkStatus();
  partition.mirror().Count(Event::kLoopRefused);
  return absl::InvalidArgumentError(
      absl::StrCat("this would make a loop: ", self, " <- ",
                   absl::StrJoin(upstream.begin(), found + 1, " <- ")));
}

// The furthest that any of our mirrors of this source had come when it stopped.
Task<EpochEnd> OwnLme(Partition& partition) {
  MirrorContext& mirror = partition.mirror();
  const Leadership& leadership = partition.leadership();
  std::vector<state::PartitionKey> others;
  for (const auto& [name, other] : mirror.engine.catalog().mirrors()) {
    if (name != mirror.name && other.source_cluster_id == mirror.record().source_cluster_id) {
      others.push_back({name, leadership.topic_id, leadership.partition.partition});
    }
  }
  EpochEnd lme = partition.record().last_mirrored;
  for (const state::PartitionKey& key : others) {
    CO_ASSIGN(const state::PartitionRecord record, mirror.host_calls.Load(key));
    if (!mirror.engine.catalog().IsObsolete(key, record)) {
      lme = epoch::FurtherOf(lme, record.last_mirrored);
    }
  }
  co_return lme;
}

Task<CutPlan> Converge(Partition& partition, Offset cut, OnMismatch on_mismatch) {
  CutPlan plan;
  CO_ASSIGN(cut, AgreeOnEpochs(partition, cut));
  // Logs that share nothing begin afresh, and so have missed nothing.
  if (cut > partition.log().start() || partition.record().aligned) {
    plan.lost = {cut, partition.source().start()};
  }
  CO_ASSIGN(plan.offset, AgreeOnContent(partition, cut, on_mismatch));
  co_return plan;
}

Task<> CarryOut(Partition& partition, CutPlan plan) {
  CO_TRY(RecordLostRange(partition, plan.lost));
  co_return co_await CutEverywhere(partition, plan.offset);
}

Task<CutPlan> FindCut(Partition& partition, EpochEnd source_lme) {
  const LocalLog& log = partition.log();
  if (log.empty()) co_return CutPlan{.offset = log.start()};
  const bool search = partition.mirror().config().align_by_search;

  CO_ASSIGN(const EpochEnd own_lme, OwnLme(partition));
  const EpochEnd lme = epoch::FurtherOf(source_lme, own_lme);
  Offset cut = log.start();
  if (lme.known()) {
    cut = epoch::CutAtLme(log.epochs(), log.end(), lme);
  } else if (search) {
    CO_ASSIGN(cut, SearchCommonPrefix(partition, log.end()));
  }
  const OnMismatch on_mismatch = search ? OnMismatch::kSearch : OnMismatch::kKeepNothing;
  co_return co_await Converge(partition, cut, on_mismatch);
}

}  // namespace

Task<> SurveyBothLogs(Partition& partition) {
  if (!partition.capabilities().keeps_offsets) {
    co_return TerminalError("this host cannot keep the source's offsets");
  }
  CO_TRY(partition.log().Refresh());
  if (partition.log().tiered_storage()) {
    co_return TerminalError("the local topic uses tiered storage");
  }
  if (partition.record().aligned) {
    partition.source().NoteEpoch(partition.log().epochs().last_epoch());
  }
  co_return co_await partition.source().Connect();
}

std::vector<std::string> Upstream(const Partition& partition, const MirrorLookup& source) {
  std::vector<std::string> upstream = {partition.mirror().record().source_cluster_id};
  for (const std::string& id : source.upstream) {
    if (upstream.size() == kUpstreamMax) break;
    if (std::ranges::count(upstream, id) == 0) upstream.push_back(id);
  }
  return upstream;
}

Task<AlignmentPlan> PlanAlignment(Partition& partition) {
  CO_TRY(SurveyBothLogs(partition));
  CO_ASSIGN(const MirrorLookup source, partition.source().LookUp());
  std::vector<std::string> upstream = Upstream(partition, source);
  if (absl::Status no_loop = RefuseLoop(partition, upstream); !no_loop.ok()) co_return no_loop;
  if (source.unsettled) {
    co_return AlignmentPlan{std::move(upstream),
                            RetriableError("the source partition is itself aligning or stopping")};
  }
  CO_ASSIGN(const CutPlan cut, FindCut(partition, source.last_mirrored));
  co_return AlignmentPlan{std::move(upstream), cut};
}

Task<> Align(Partition& partition) {
  CO_ASSIGN(const AlignmentPlan plan, PlanAlignment(partition));
  if (plan.cut.ok()) {
    CO_TRY(CarryOut(partition, *plan.cut));
  }
  state::PartitionRecord next = partition.record();
  next.upstream = plan.upstream;
  if (plan.cut.ok()) {
    co_return co_await partition.Advance(state::Trigger::kAligned, std::move(next));
  }
  // Mirrors that start together in a ring wait for each other. This lets them see the ring.
  if (next != partition.record()) {
    CO_TRY(partition.Store(std::move(next)));
  }
  co_return plan.cut.status();
}

Task<> RecoverFromUncleanElection(Partition& partition) {
  CO_TRY(SurveyBothLogs(partition));
  CO_ASSIGN(const CutPlan cut, Converge(partition, partition.log().end(), OnMismatch::kSearch));
  CO_TRY(CarryOut(partition, cut));
  co_return co_await partition.Advance(state::Trigger::kTailCut);
}

}  // namespace kmirror::internal
