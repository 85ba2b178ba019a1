#ifndef KMIRROR_INTERNAL_PARTITION_SOURCE_LOG_H_
#define KMIRROR_INTERNAL_PARTITION_SOURCE_LOG_H_

// The source's copy of a mirror partition: who leads it (source_log.cc), in which epoch
// (source_epoch.cc), and what it holds (source_probe.cc).
#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/silence_watch.h"
#include "kmirror/internal/context/mirror_context.h"

namespace kmirror::internal {

// No log reaches this, and it leaves room for whatever is appended after a stop.
inline constexpr Offset kOffsetMax(int64_t{1} << 62);

inline absl::Status SourceError(const absl::Status& status) {
  return RetriableError(absl::StrCat("the source: ", status.message()));
}

// Any trouble with the source is retriable, but for proof that it is no longer the same source,
// which is terminal.
class SourceLog {
 public:
  struct Location {
    SourceLeader leader;
    TopicId topic_id;
    bool ends_epochs = true;
    // See SourceTopic::nearer_followers.
    BrokerId follower;
  };

  SourceLog(MirrorContext& mirror, const Leadership& leadership)
      : mirror_(mirror), leadership_(leadership) {}

  // Reads fresh metadata, and checks the cluster's id and the topic's.
  Task<Location> Find();

  // Find(), and brings highest_epoch() up to that leader's. Only while nothing is being fetched.
  Task<> LearnEpoch();

  // Find(), and then has that leader confirm itself and give its log start. The calls below go to
  // it, and fail once it leads in another epoch.
  Task<> Connect();
  BrokerId leader() const { return leader_; }
  BrokerId nearer_follower() const { return follower_; }
  // Each is unknown if the source's metadata does not give it.
  const TopicId& topic_id() const { return topic_id_; }
  LeaderEpoch current_epoch() const { return current_epoch_; }
  // See SourceAbilities. Without it, current_epoch() and every EndOf() are unknown.
  bool ends_epochs() const { return ends_epochs_; }
  SourcePartition id() const { return {leadership_.partition, topic_id_, current_epoch_}; }
  // Records that the copy leaves out on purpose count as deleted, so this is never below them.
  Offset start() const { return StartFor(start_); }
  // As it is at this moment. It raises start(), so that what has failed by the old one can succeed.
  Task<Offset> AskStart();
  Offset StartFor(Offset log_start) const {
    return log_start.known() ? std::max(log_start, floor_) : log_start;
  }
  void LeaveOutBelow(Offset floor) { floor_ = floor; }
  // Those of them that the source still has.
  OffsetRange left_out() const { return {start_, start()}; }
  // See MirrorLookup::begun_at. It outlasts the source's own record of that.
  Offset begun_at() const { return begun_at_; }
  void NoteBegunAt(Offset offset) {
    if (offset.known()) begun_at_ = offset;
  }
  // How far a source with that start has deleted, and so how far the copy is to. What lies below
  // the copy's own beginning was never the source's to keep.
  Offset DeletedBelow(Offset start) const {
    return start == begun_at_ && start != floor_ ? Offset(0) : start;
  }
  bool never_had_head() const { return DeletedBelow(start()) < start(); }
  // As the last probe gave it. Unknown before the first.
  Offset probed_high_watermark() const { return probed_high_watermark_; }

  // How the leader's own epoch compares with `epoch`. Before Kafka 2.4 metadata does not give it,
  // but the leader's fencing does.
  Task<std::strong_ordering> CompareLeaderEpoch(LeaderEpoch epoch);

  // The epoch in which the leader leads at this moment.
  Task<LeaderEpoch> AskEpoch();

  Task<EpochEnd> EndOf(LeaderEpoch epoch);
  // See SourceClient::OffsetsForTimes().
  Task<Offset> OffsetForTime(int64_t timestamp_ms);
  // Without a batch only if there is none up to the high watermark. Mere silence is retriable.
  Task<Probe> AwaitBatches(Offset offset, int64_t max_bytes, ProbeKind kind = ProbeKind::kHeaders);
  // Whether the silence for `range` has lasted long enough to count as a gap.
  bool IsGap(OffsetRange range) const;
  // AwaitBatches() from start() on. It is out of range only if the source's log ends sooner.
  Task<Probe> ProbeAt(Offset offset, int64_t max_bytes, ProbeKind kind = ProbeKind::kHeaders);
  // A ProbeKind::kGlance at one batch. It does not rely on start(), and its silence says nothing.
  Task<Probe> GlanceAt(Offset offset);

  // As of the last metadata sync. False once the topic has left the catalog.
  bool compacted() const;
  // Whether an answer without batches shows that there are none from `offset` up to the high
  // watermark. A source also gives nothing while it reads from tiered storage, so only a compacted
  // topic is believed to have such a gap.
  bool TrustsEmptyAnswer(Offset offset, Offset high_watermark) const {
    return offset >= high_watermark || compacted();
  }

  // As they are now. Unset if the source does not let us read them.
  Task<std::optional<CompactionSettings>> ReadCompaction();
  // By the last metadata sync, or else by those.
  Task<bool> IsCompactedNow();

  // An empty answer from a source that has no cluster mirroring.
  Task<MirrorLookup> LookUp();

  // The highest epoch that the source is known to have reached (SLE). No leader below it is
  // believed: a deposed one may go on answering, from a shorter log.
  LeaderEpoch highest_epoch() const { return highest_epoch_; }
  void NoteEpoch(LeaderEpoch epoch) { highest_epoch_ = std::max(highest_epoch_, epoch); }
  void ForgetEpoch() {
    highest_epoch_ = kNoEpoch;
    hint_ = {};
  }
  // The leader that a fetch's error named. Connect() goes to it for as long as metadata is older.
  void NoteHint(const SourceLeader& hint) {
    NoteEpoch(hint.epoch);
    hint_ = hint;
  }

  // A topic counts as deleted only if it is missing each time that it is looked for.
  void ForgetDoubt() { doubted_since_.reset(); }

  // Learns what it can from the leader's refusal, and makes it retriable.
  absl::Status Refused(const absl::Status& status);

 private:
  struct EpochGuess {
    LeaderEpoch reached;
    bool exact = false;
  };

  Task<EpochGuess> GuessEpoch();
  Task<Probe> Ask(Offset offset, int64_t max_bytes, ProbeKind kind, absl::Duration wait = {});
  Task<Probe> AskBeyondEnd(Probe silent);
  Task<Probe> AskAgain(Offset offset, int64_t max_bytes, ProbeKind kind);
  absl::Status CheckIdentity(const DescribedTopic& described) const;
  Future<Result<Offset>> AskStartIn(LeaderEpoch fence) const;
  absl::Status Doubt(absl::string_view why);

  MirrorContext& mirror_;
  const Leadership& leadership_;
  BrokerId leader_;
  BrokerId follower_;
  LeaderEpoch current_epoch_;
  TopicId topic_id_;
  bool ends_epochs_ = true;
  Offset start_;
  Offset floor_;
  Offset begun_at_;
  Offset probed_high_watermark_;
  LeaderEpoch highest_epoch_;
  SourceLeader hint_;
  std::optional<Instant> doubted_since_;
  epoch::SilenceWatch silence_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_PARTITION_SOURCE_LOG_H_
