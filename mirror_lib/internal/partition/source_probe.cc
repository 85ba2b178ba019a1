#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/context/terminal_error.h"
#include "kmirror/internal/partition/source_log.h"

namespace kmirror::internal {
namespace {

// For a read from tiered storage. The other partitions' probes wait too, so it is short where
// silence may be the true answer.
constexpr absl::Duration kReadWait = absl::Seconds(5);
constexpr absl::Duration kCompactedReadWait = absl::Seconds(1);
constexpr int64_t kProbeBytesMax = 1 << 20;

bool IsSilent(const Probe& probe, Offset offset) {
  return probe.batches.empty() && probe.high_watermark > offset;
}

}  // namespace

Task<Offset> SourceLog::AskStart() {
  const Result<Offset> start = co_await AskStartIn(current_epoch_);
  if (!start.ok()) co_return Refused(start.status());
  if (*start <= kOffsetMax) start_ = std::max(start_, *start);
  co_return StartFor(*start);
}

Task<Offset> SourceLog::OffsetForTime(int64_t timestamp_ms) {
  auto asked = mirror_.source_calls->OffsetForTime(leader_, id(), timestamp_ms);
  const Result<Offset> answer = co_await asked;
  if (IsUnsupported(answer.status())) co_return TerminalError(answer.status().message());
  if (!answer.ok()) co_return Refused(answer.status());
  co_return answer;
}

Task<EpochEnd> SourceLog::EndOf(LeaderEpoch epoch) {
  if (!ends_epochs_) co_return EpochEnd();
  auto asked = mirror_.source_calls->EndOf(leader_, id(), epoch);
  const Result<EpochEnd> answer = co_await asked;
  if (!answer.ok()) co_return Refused(answer.status());
  co_return answer;
}

Task<Probe> SourceLog::Ask(Offset offset, int64_t max_bytes, ProbeKind kind, absl::Duration wait) {
  const auto bytes = static_cast<int32_t>(std::min(max_bytes, kProbeBytesMax));
  auto asked = mirror_.source_calls->ProbeAt(leader_, id(), offset, bytes, kind, wait);
  Result<Probe> probe = co_await asked;
  if (!probe.ok()) co_return Refused(probe.status());
  if (!probe->batches.empty()) silence_.NoteBatch(probe->batches.back().last_offset);
  if (probe->high_watermark.known()) probed_high_watermark_ = probe->high_watermark;
  const bool beyond = probe->high_watermark.known() && offset > probe->high_watermark;
  if (ends_epochs_ || !beyond || !probe->batches.empty()) co_return probe;
  co_return co_await AskBeyondEnd(*std::move(probe));
}

// From Kafka, silence above the high watermark means records that are not yet committed. Tansu is
// silent at any offset, and its log ends at the high watermark.
Task<Probe> SourceLog::AskBeyondEnd(Probe silent) {
  auto asked = mirror_.source_calls->ProbeAt(leader_, id(), kOffsetMax, 1, ProbeKind::kGlance);
  const Result<Probe> nowhere = co_await asked;
  if (!nowhere.ok()) co_return Refused(nowhere.status());
  if (nowhere->out_of_range) co_return silent;
  co_return Probe{.out_of_range = true};
}

Task<Probe> SourceLog::GlanceAt(Offset offset) { return Ask(offset, 1, ProbeKind::kGlance); }

bool SourceLog::IsGap(OffsetRange range) const {
  return silence_.IsGap(range, mirror_.host().executor->Uptime());
}

Task<Probe> SourceLog::AskAgain(Offset offset, int64_t max_bytes, ProbeKind kind) {
  CO_ASSIGN(const bool compacted, IsCompactedNow());
  const absl::Duration asked_at = mirror_.host().executor->Uptime();
  CO_ASSIGN(Probe probe, Ask(offset, max_bytes, kind, compacted ? kCompactedReadWait : kReadWait));
  if (!IsSilent(probe, offset)) co_return probe;

  const OffsetRange range{offset, probe.high_watermark};
  if (compacted) silence_.NoteSilence(range, asked_at);
  if (compacted && IsGap(range)) co_return probe;
  co_return RetriableError(absl::StrCat("the source gives no batch for offset ", offset.value(),
                                        compacted ? "" : ", and its topic is not compacted"));
}

Task<Probe> SourceLog::AwaitBatches(Offset offset, int64_t max_bytes, ProbeKind kind) {
  CO_ASSIGN(Probe probe, Ask(offset, max_bytes, kind));
  if (!IsSilent(probe, offset) || IsGap({offset, probe.high_watermark})) co_return probe;
  co_return co_await AskAgain(offset, max_bytes, kind);
}

Task<Probe> SourceLog::ProbeAt(Offset offset, int64_t max_bytes, ProbeKind kind) {
  const Offset assumed = start();
  CO_ASSIGN(Probe probe, AwaitBatches(std::max(offset, assumed), max_bytes, kind));
  if (!probe.out_of_range) co_return probe;
  // The error does not say at which end.
  CO_ASSIGN(const Offset now, AskStart());
  if (now != assumed) co_return RetriableError("the source's log start has moved");
  co_return probe;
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
  NoteBegunAt(lookup->begun_at);
  co_return lookup;
}

}  // namespace kmirror::internal
