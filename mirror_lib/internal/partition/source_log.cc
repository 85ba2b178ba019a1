#include "kmirror/internal/partition/source_log.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/fencing.h"
#include "kmirror/internal/context/terminal_error.h"

namespace kmirror::internal {
namespace {

using wire::BatchHeader;

// A broker that has just started, or is cut off, gives stale metadata for a while.
constexpr absl::Duration kDoubtMin = absl::Seconds(5);
// For a read from tiered storage. The other partitions' probes wait too, so it is short where
// silence may be the true answer.
constexpr absl::Duration kReadWait = absl::Seconds(5);
constexpr absl::Duration kCompactedReadWait = absl::Seconds(1);
// How long a compacted topic's silence has to last before it counts as a gap.
constexpr absl::Duration kSilenceMin = absl::Seconds(3);
constexpr int64_t kProbeBytesMax = 1 << 20;
// What LearnEpoch() does not find with these, its next call does.
constexpr int32_t kEpochGuessesMax = 64;
constexpr int32_t kEpochStepMax = 1 << 16;

absl::Status SourceError(const absl::Status& status) {
  return RetriableError(absl::StrCat("the source: ", status.message()));
}

bool IsSilent(const Probe& probe, Offset offset) {
  return probe.batches.empty() && probe.high_watermark > offset;
}

bool Covers(OffsetRange outer, OffsetRange inner) {
  return outer.begin <= inner.begin && inner.end <= outer.end;
}

int64_t BytesOf(absl::Span<const BatchHeader> batches) {
  int64_t bytes = 0;
  for (const BatchHeader& batch : batches) bytes += batch.size;
  return bytes;
}

}  // namespace

absl::Status SourceLog::CheckIdentity(const DescribedTopic& described) const {
  const std::string& cluster_id = mirror_.record().source_cluster_id;
  if (described.cluster_id != cluster_id) {
    if (described.cluster_id.empty()) return RetriableError("the source gives no cluster id");
    return TerminalError(absl::StrCat("the source's cluster id has changed from ", cluster_id,
                                      " to ", described.cluster_id));
  }
  const TopicId& expected = mirror_.topic(leadership_).source_id;
  const TopicId& found = described.topic.id;
  if (expected.known() && found.known() && found != expected) {
    return TerminalError(absl::StrCat("the source topic was recreated: its topic id changed from ",
                                      expected.ToString(), " to ", found.ToString()));
  }
  return absl::OkStatus();
}

Task<SourceLog::Location> SourceLog::Find() {
  const auto described = co_await mirror_.source_calls->DescribeTopic(leadership_.partition.topic);
  if (!described.ok()) co_return SourceError(described.status());
  if (absl::Status same = CheckIdentity(**described); !same.ok()) co_return same;

  const SourceTopic& topic = (*described)->topic;
  const auto index = static_cast<size_t>(leadership_.partition.partition);
  if (topic.error != ErrorCode::kNone && topic.error != ErrorCode::kUnknownTopicOrPartition) {
    co_return SourceError(KafkaError(topic.error));
  }
  if (index >= topic.leaders.size()) {
    co_return KafkaError(ErrorCode::kUnknownTopicOrPartition,
                         topic.leaders.empty() ? "the source topic was deleted"
                                               : "the source topic has no such partition");
  }
  if (!topic.leaders[index].broker.known()) {
    co_return RetriableError("the source partition has no leader");
  }
  co_return Location{topic.leaders[index], topic.id};
}

Task<> SourceLog::LearnEpoch() {
  CO_ASSIGN(const Location found, Find());
  NoteEpoch(found.leader.epoch);
  if (found.leader.epoch.known()) co_return absl::OkStatus();

  leader_ = found.leader.broker;
  topic_id_ = found.topic_id;
  current_epoch_ = kNoEpoch;
  CO_ASSIGN(const EpochGuess guess, GuessEpoch());
  NoteEpoch(guess.reached);
  co_return absl::OkStatus();
}

// Each answer is only "higher", "lower" or "equal". So step up, twice as far each time, and begin
// again with small steps after one that went too far.
Task<SourceLog::EpochGuess> SourceLog::GuessEpoch() {
  EpochGuess best{.reached = std::max(highest_epoch_, LeaderEpoch(0))};
  for (int32_t step = 0, asked = 0; asked < kEpochGuessesMax && !best.exact; ++asked) {
    const LeaderEpoch guess = epoch::AboveBoth(best.reached, kNoEpoch, step);
    CO_ASSIGN(const std::strong_ordering order, CompareLeaderEpoch(guess));
    if (order < 0 && step == 0) break;
    if (order >= 0) best = {epoch::AboveBoth(guess, kNoEpoch, order > 0 ? 1 : 0), order == 0};
    step = order < 0 ? 0 : std::min(step * 2 + 1, kEpochStepMax);
  }
  co_return best;
}

Task<LeaderEpoch> SourceLog::AskEpoch() {
  if (current_epoch_.known()) {
    const Result<Offset> confirmed = co_await AskStart(current_epoch_);
    if (!confirmed.ok()) co_return Refused(confirmed.status());
    co_return current_epoch_;
  }
  CO_ASSIGN(const EpochGuess guess, GuessEpoch());
  if (!guess.exact) co_return RetriableError("the source's leader does not confirm its epoch");
  co_return guess.reached;
}

Task<> SourceLog::Connect() {
  const Result<Location> found = co_await Find();
  if (ErrorCodeOf(found.status()) == ErrorCode::kUnknownTopicOrPartition) {
    co_return Doubt(found.status().message());
  }
  if (!found.ok()) {
    ForgetDoubt();
    co_return found.status();
  }

  const LeaderEpoch advertised = found->leader.epoch;
  NoteEpoch(advertised);
  const bool hinted = hint_.broker.known() && advertised.known() && hint_.epoch > advertised;
  leader_ = hinted ? hint_.broker : found->leader.broker;
  topic_id_ = found->topic_id;
  current_epoch_ = advertised.known() ? highest_epoch_ : kNoEpoch;

  if (!advertised.known() && highest_epoch_.known()) {
    CO_ASSIGN(const std::strong_ordering order, CompareLeaderEpoch(highest_epoch_));
    if (order < 0) {
      co_return Doubt(absl::StrCat("the source topic was recreated: its leader epoch fell below ",
                                   highest_epoch_.value()));
    }
  }
  const Result<Offset> start = co_await AskStart(current_epoch_);
  if (ErrorCodeOf(start.status()) == ErrorCode::kUnknownLeaderEpoch && !topic_id_.known() &&
      advertised < current_epoch_) {
    co_return Doubt(absl::StrCat("the source topic was recreated: its leader epoch fell from ",
                                 current_epoch_.value(), " to ", advertised.value()));
  }
  ForgetDoubt();
  if (!start.ok()) co_return Refused(start.status());
  if (!start->known() || *start > kOffsetMax) {
    co_return RetriableError(absl::StrCat("the source gives a log start of ", start->value()));
  }
  start_ = *start;
  co_return absl::OkStatus();
}

Future<Result<Offset>> SourceLog::AskStart(LeaderEpoch fence) const {
  return mirror_.source_calls->LogStart(leader_, {leadership_.partition, topic_id_, fence});
}

// Terminal only once it has held for a whole interval.
absl::Status SourceLog::Doubt(absl::string_view why) {
  if (!doubted_since_) doubted_since_ = mirror_.Now();
  const absl::Duration patience =
      std::max(mirror_.engine.options().metadata_refresh_interval, kDoubtMin);
  if (mirror_.Now() - *doubted_since_ < patience) {
    return RetriableError(absl::StrCat("it seems that ", why));
  }
  ForgetDoubt();
  return TerminalError(why);
}

absl::Status SourceLog::Refused(const absl::Status& status) {
  // Metadata can lag behind the leader for long, above all before Kafka 2.4.
  if (ErrorCodeOf(status) == ErrorCode::kFencedLeaderEpoch && current_epoch_.known()) {
    NoteEpoch(epoch::AboveBoth(current_epoch_, kNoEpoch, 1));
  }
  return SourceError(status);
}

Task<std::strong_ordering> SourceLog::CompareLeaderEpoch(LeaderEpoch epoch) {
  if (current_epoch_.known()) co_return current_epoch_ <=> epoch;
  const Result<Offset> answer = co_await AskStart(epoch);
  if (answer.ok()) co_return std::strong_ordering::equal;
  const ErrorCode code = ErrorCodeOf(answer.status());
  if (code == ErrorCode::kFencedLeaderEpoch) co_return std::strong_ordering::greater;
  if (code == ErrorCode::kUnknownLeaderEpoch) co_return std::strong_ordering::less;
  co_return SourceError(answer.status());
}

Task<> SourceLog::ConfirmStart() {
  const Result<Offset> start = co_await AskStart(current_epoch_);
  if (!start.ok()) co_return Refused(start.status());
  co_return *start == start_ ? absl::OkStatus()
                             : RetriableError("the source's log start has moved");
}

Task<EpochEnd> SourceLog::EndOf(LeaderEpoch epoch) {
  auto asked = mirror_.source_calls->EndOf(leader_, id(), epoch);
  const Result<EpochEnd> answer = co_await asked;
  if (!answer.ok()) co_return Refused(answer.status());
  co_return answer;
}

Task<bool> SourceLog::Continues(EpochEnd ours) {
  CO_ASSIGN(const EpochEnd theirs, EndOf(ours.epoch));
  co_return !ours.epoch.known() || (theirs.epoch == ours.epoch && theirs.end >= ours.end);
}

Task<Probe> SourceLog::Ask(Offset offset, int64_t max_bytes, ProbeKind kind, absl::Duration wait) {
  const auto bytes = static_cast<int32_t>(std::min(max_bytes, kProbeBytesMax));
  auto asked = mirror_.source_calls->ProbeAt(leader_, id(), offset, bytes, kind, wait);
  Result<Probe> probe = co_await asked;
  if (!probe.ok()) co_return Refused(probe.status());
  if (silence_ && !probe->batches.empty() &&
      probe->batches.back().last_offset >= silence_->range.begin) {
    silence_.reset();
  }
  co_return probe;
}

Task<Probe> SourceLog::GlanceAt(Offset offset) { return Ask(offset, 1, ProbeKind::kGlance); }

bool SourceLog::IsGap(OffsetRange range) const {
  return silence_ && Covers(silence_->range, range) &&
         mirror_.Now() - silence_->since >= kSilenceMin;
}

Task<Probe> SourceLog::AskAgain(Offset offset, int64_t max_bytes, ProbeKind kind) {
  CO_ASSIGN(const bool compacted, IsCompactedNow());
  const Instant asked = mirror_.Now();
  CO_ASSIGN(Probe probe, Ask(offset, max_bytes, kind, compacted ? kCompactedReadWait : kReadWait));
  if (!IsSilent(probe, offset)) co_return probe;

  const OffsetRange range{offset, probe.high_watermark};
  if (compacted && !(silence_ && Covers(silence_->range, range))) silence_ = {range, asked};
  if (compacted && IsGap(range)) co_return probe;
  co_return RetriableError(absl::StrCat("the source gives no batch for offset ", offset.value(),
                                        compacted ? "" : ", and its topic is not compacted"));
}

Task<Probe> SourceLog::ProbeAt(Offset offset, int64_t max_bytes, ProbeKind kind) {
  offset = std::max(offset, start_);
  CO_ASSIGN(Probe probe, Ask(offset, max_bytes, kind));
  if (IsSilent(probe, offset) && !IsGap({offset, probe.high_watermark})) {
    CO_ASSIGN(probe, AskAgain(offset, max_bytes, kind));
  }
  if (probe.out_of_range) {
    // The error does not say at which end.
    CO_TRY(ConfirmStart());
  }
  co_return probe;
}

// For a probe at `ours` that brought no batch.
Task<bool> SourceLog::EndsBefore(const BatchHeader& ours, const Probe& probe) {
  const int64_t offset = ours.last_offset.value();
  if (!probe.out_of_range) {
    if (probe.high_watermark > ours.last_offset) co_return false;
    CO_ASSIGN(const Probe beyond, ProbeAt(ours.next_offset(), 1));
    if (!beyond.out_of_range) {
      co_return RetriableError(absl::StrCat("the source's high watermark, ",
                                            probe.high_watermark.value(),
                                            ", has yet to pass offset ", offset));
    }
  }
  // The error alone never justifies a cut.
  CO_ASSIGN(const EpochEnd end, EndOf(ours.leader_epoch));
  if (!end.known() || end.end <= ours.last_offset) co_return true;
  co_return RetriableError(absl::StrCat("the source answers OFFSET_OUT_OF_RANGE for offset ",
                                        offset, ", which its epochs say that it holds"));
}

Task<std::vector<epoch::Likeness>> SourceLog::Compare(absl::Span<const BatchHeader> ours) {
  std::vector<epoch::Likeness> verdicts;
  const auto settle_below = [&](Offset end, absl::Span<const BatchHeader> theirs) {
    for (; !ours.empty() && ours.front().base_offset < end; ours.remove_prefix(1)) {
      verdicts.push_back(epoch::Compare(ours.front(), theirs, compacted()));
    }
  };
  for (; !ours.empty() && ours.front().last_offset < start_; ours.remove_prefix(1)) {
    verdicts.push_back(epoch::Likeness::kUnknown);
  }
  while (!ours.empty()) {
    CO_ASSIGN(const Probe probe, ProbeAt(ours.front().base_offset, BytesOf(ours)));
    if (!probe.batches.empty()) {
      settle_below(probe.batches.back().next_offset(), probe.batches);
      continue;
    }
    CO_ASSIGN(const bool ends, EndsBefore(ours.front(), probe));
    if (ends) break;
    settle_below(probe.high_watermark, {});
  }
  co_return verdicts;
}

bool SourceLog::compacted() const {
  const state::TopicRecord* topic =
      mirror_.engine.catalog().FindTopic(leadership_.partition.topic, leadership_.topic_id);
  return topic != nullptr && topic->delete_retention_ms;
}

Task<std::optional<CompactionSettings>> SourceLog::ReadCompaction() {
  const Result<CompactionSettings> settings =
      co_await mirror_.source_calls->DescribeCompaction(leadership_.partition.topic);
  if (IsRetriable(settings.status())) co_return SourceError(settings.status());
  co_return settings.ok() ? std::optional(*settings) : std::nullopt;
}

Task<bool> SourceLog::IsCompactedNow() {
  if (compacted()) co_return true;
  CO_ASSIGN(const auto settings, ReadCompaction());
  co_return settings && settings->compacted;
}

Task<MirrorLookup> SourceLog::LookUp() {
  Result<MirrorLookup> lookup = co_await mirror_.source_calls->LookUp(leadership_.partition);
  if (IsUnsupported(lookup.status())) co_return MirrorLookup();
  if (!lookup.ok()) co_return SourceError(lookup.status());
  co_return lookup;
}

}  // namespace kmirror::internal
