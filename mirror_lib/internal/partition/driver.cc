#include "kmirror/internal/partition/driver.h"

#include <string>
#include <vector>

#include "kmirror/epoch/continuity.h"
#include "kmirror/epoch/internal/source_reads.h"
#include "kmirror/internal/config/topic_settings.h"

namespace kmirror::internal {
namespace {

template <typename T>
Task<epoch::Answer> AsAnswer(Task<T> task) {
  CO_ASSIGN(T value, std::move(task));
  co_return epoch::Answer(std::in_place_type<T>, std::move(value));
}

Task<epoch::SourceBatches> ReadSource(SourceLog& source, Offset from, int64_t max_bytes) {
  CO_ASSIGN(Probe probe, source.AwaitBatches(from, max_bytes));
  epoch::SourceBatches read{std::move(probe.batches), probe.high_watermark, probe.out_of_range};
  read.is_gap = source.IsGap({from, probe.high_watermark});
  co_return read;
}

Task<epoch::ListOpenTransactions::Answer> ListOpenTransactions(LocalLog& log) {
  co_return co_await log.OpenTransactions();
}

// The catalog learns of one only at the next sync.
Task<bool> HasOwnRetention(Partition& partition) {
  if (!partition.topic().own_retention.empty()) co_return true;
  std::vector<std::string> names = {partition.leadership().partition.topic};
  const auto configs = co_await partition.scope().Call(partition.mirror().engine.sync_target(),
                                                       &SyncTarget::DescribeTopicConfigs, names);
  if (IsUnsupported(configs.status())) co_return false;
  const Result<Properties> local = AnswerEach(configs, 1).front();
  if (!local.ok()) co_return RetriableError(local.status().message());
  co_return !OwnRetention(partition.mirror().config(), *local).empty();
}

struct Respondent {
  auto operator()(epoch::ReadSource q) { return ReadSource(source, q.from, q.max_bytes); }
  auto operator()(epoch::AskEpochEnd q) { return source.EndOf(q.epoch); }
  auto operator()(epoch::AskLogStart) { return source.AskStart(); }
  auto operator()(epoch::CompareLeaderEpoch q) { return source.CompareLeaderEpoch(q.epoch); }
  auto operator()(epoch::AskIfCompacted) { return source.IsCompactedNow(); }
  auto operator()(epoch::LookUpMirror) { return source.LookUp(); }
  auto operator()(epoch::ReadLocal q) { return partition.log().BatchesFrom(q.from, q.max_bytes); }
  auto operator()(epoch::ListOpenTransactions) { return ListOpenTransactions(partition.log()); }
  auto operator()(epoch::AskIfOwnRetention) { return HasOwnRetention(partition); }

  Partition& partition;
  SourceLog& source = partition.source();
};

}  // namespace

epoch::Logs LogsOf(const Partition& partition) {
  const LocalLog& log = partition.log();
  const SourceLog& source = partition.source();
  return {.copy = {.start = log.start(),
                   .end = log.end(),
                   .epochs = log.epochs(),
                   .trimmed_epoch = log.trimmed_epoch(),
                   .keeps_epochs = partition.capabilities().keeps_epochs,
                   .can_truncate = partition.CheckCanTruncate(log.start()).ok()},
          .source = {.start = source.start(),
                     .leader_epoch = source.current_epoch(),
                     .compacted = source.compacted(),
                     .has_topic_id = source.topic_id().known(),
                     .ends_epochs = source.ends_epochs(),
                     .never_had_head = source.never_had_head()}};
}

epoch::Policy PolicyOf(const Partition& partition) {
  const MirrorConfig& config = partition.mirror().config();
  return {.follow_unclean_elections = config.follow_unclean_elections,
          .align_by_search = config.align_by_search};
}

Task<epoch::Answer> AnswerTo(Partition& partition, epoch::Question question) {
  return std::visit([&](auto asked) { return AsAnswer(Respondent{partition}(asked)); }, question);
}

Task<bool> SourceContinues(Partition& partition, EpochEnd ours) {
  if (!partition.source().ends_epochs()) {
    auto check = Drive(partition, epoch::CheckLastBatch(LogsOf(partition), ours.end));
    co_return co_await std::move(check);
  }
  CO_ASSIGN(const EpochEnd theirs, partition.source().EndOf(ours.epoch));
  co_return epoch::Continues(ours, theirs);
}

void CountEvidence(Partition& partition, const epoch::Evidence& evidence) {
  using enum epoch::Evidence::Divergence;
  const MirrorContext& mirror = partition.mirror();
  mirror.Count(Event::kAlignmentSearch, evidence.searches);
  mirror.Count(Event::kBoundaryUnknown, evidence.incomparable);
  mirror.Count(Event::kDivergenceByEpoch, evidence.divergence == kByEpoch ? 1 : 0);
  mirror.Count(Event::kDivergenceByContent, evidence.divergence == kByContent ? 1 : 0);
}

}  // namespace kmirror::internal
