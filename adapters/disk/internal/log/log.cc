#include "kmirror/adapters/disk/internal/log/log.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/files/files.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/adapters/disk/internal/log/partition_files.h"
#include "kmirror/adapters/disk/internal/log/preserved_tails.h"
#include "kmirror/wire/records.h"

namespace kmirror::disk {
namespace {

using wire::BatchHeader;
using wire::CrcCheck;

template <typename... Functions>
Log::Steps StepsOf(Functions... functions) {
  Log::Steps steps;
  (steps.emplace_back(std::move(functions)), ...);
  return steps;
}

}  // namespace

std::string PartitionDirectory(const Environment& environment, const TopicPartition& partition) {
  return JoinPath(environment.root(), partition.ToString());
}

absl::Status PreparePartition(const Environment& environment, const TopicPartition& partition,
                              const TopicId& id, Paths& paths) {
  FileSystem& files = environment.files();
  const std::string directory = PartitionDirectory(environment, partition);
  const std::string id_path = JoinPath(directory, kTopicIdFile);
  TRY(files.MakeDirectory(directory));
  TRY_ASSIGN(const std::vector<std::string> names, files.List(directory));
  const auto is_log = [](const std::string& name) { return absl::EndsWith(name, kLogSuffix); };
  if (std::ranges::any_of(names, is_log)) {
    const absl::StatusOr<TopicId> found = ReadTopicId(files, id_path);
    if (found.ok() && *found == id) return absl::OkStatus();
    return ConflictError(absl::StrCat(directory, " holds the log of another topic: move it away"));
  }
  if (!names.empty()) TRY(files.Remove(JoinPath(directory, kLogStartFile)));
  TRY(WriteFile(files, id_path, FormatTopicId(id)));
  paths.insert(paths.end(), {id_path, directory});
  return absl::OkStatus();
}

Log::Log(Environment& environment, TopicPartition partition, TopicId topic_id)
    : environment_(environment),
      files_(environment.files()),
      partition_(std::move(partition)),
      topic_id_(topic_id),
      directory_(PartitionDirectory(environment, partition_)) {}

std::string Log::PathOf(absl::string_view name) const { return JoinPath(directory_, name); }

std::string Log::SnapshotPath(Offset offset) const {
  return PathOf(NumberedName(offset.value(), kSnapshotSuffix));
}

absl::Status Log::Load(const LastClose& last_close) {
  if (loaded_ || !failure_.ok()) return failure_;
  absl::Status status = Recover(last_close);
  loaded_ = status.ok();
  ever_loaded_ |= loaded_;
  return Remember(std::move(status));
}

absl::Status Log::Remember(absl::Status status) {
  if (IsCorrupt(status) || IsUnsupported(status)) failure_ = status;
  return status;
}

absl::Status Log::InDoubt(const absl::Status& status) {
  if (status.ok()) return status;
  loaded_ = false;
  return OutcomeUnknownError(Remember(status).message());
}

absl::Status Log::Roll(Offset base) {
  if (!segments_.empty()) {
    Paths paths;
    TRY(WriteCheckpoint(base, paths));
    TRY(SyncAll(files_, paths));
  }
  Segment segment(environment_, directory_, base);
  batches_synced_ = directory_synced_ = checkpointed_ = false;
  TRY(segment.Create());
  segments_.push_back(std::move(segment));
  end_ = std::max(end_, base);
  return absl::OkStatus();
}

absl::Status Log::WriteCheckpoint(Offset snapshot_offset, Paths& paths) {
  Segment& last = segments_.back();
  TRY(last.Seal());
  TRY(SaveEpochs());
  // Recovery depends on the snapshot at a segment's base, which is therefore never rewritten.
  if (snapshot_offset != last.base()) {
    TRY(WriteFile(files_, SnapshotPath(snapshot_offset), FormatProducers(producers_)));
    paths.push_back(SnapshotPath(snapshot_offset));
  }
  last.AddIndexPaths(paths);
  paths.insert(paths.end(), {last.log_path(), PathOf(kEpochsFile), directory_});
  return absl::OkStatus();
}

absl::Status Log::Checkpoint(Paths& paths) {
  TRY(Load());
  if (checkpointed_ || segments_.empty()) return absl::OkStatus();
  absl::Status status = RemoveStrayFiles();  // The last checkpoint's snapshot.
  if (status.ok()) status = WriteCheckpoint(end_, paths);
  if (!status.ok()) AddUnsyncedPaths(paths);
  return status;
}

absl::Status Log::SaveEpochs() {
  if (saved_epochs_ == epochs_) return absl::OkStatus();
  TRY(ReplaceFile(files_, PathOf(kEpochsFile), FormatEpochs(epochs_)));
  saved_epochs_ = epochs_;
  return absl::OkStatus();
}

absl::Status Log::StageStart(Offset start, Paths& unsynced) {
  const std::string staged = TemporaryPath(PathOf(kLogStartFile));
  TRY(WriteFile(files_, staged, FormatLogStart(start)));
  unsynced.push_back(staged);
  return absl::OkStatus();
}

absl::Status Log::AdoptStart(Offset start, Paths& unsynced) {
  const std::string path = PathOf(kLogStartFile);
  TRY(InDoubt(files_.Rename(TemporaryPath(path), path)));
  start_ = start;
  start_saved_ = true;
  unsynced.push_back(directory_);
  return absl::OkStatus();
}

// Before the last segment goes: the file then shows that the log has held batches.
absl::Status Log::KeepStart() {
  if (start_saved_) return absl::OkStatus();
  TRY(ReplaceFileDurably(files_, PathOf(kLogStartFile), absl::Cord(FormatLogStart(start_))));
  start_saved_ = true;
  return absl::OkStatus();
}

void Log::AddUnsyncedPaths(Paths& paths) const {
  if (!batches_synced_ && !segments_.empty()) paths.push_back(segments_.back().log_path());
  if (!directory_synced_) paths.push_back(directory_);
}

absl::Status Log::OnSynced() {
  // Another job's sync of the same file may have been the one that heard of a failure.
  TRY(failure_);
  batches_synced_ = directory_synced_ = true;
  return absl::OkStatus();
}

absl::Status Log::OnSyncFailed(const absl::Status& status) {
  return IsCorrupt(status) ? Remember(status) : InDoubt(status);
}

Log::Steps Log::StepsToSync() {
  return StepsOf(
      [this](Paths& unsynced) {
        TRY(Load());
        AddUnsyncedPaths(unsynced);
        return absl::OkStatus();
      },
      [this](Paths&) { return OnSynced(); });
}

absl::Status Log::Cut(Offset offset, std::optional<Offset> preserve_from,
                      std::vector<ProducerId> kept) {
  const auto refusal = [&](absl::string_view why) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot cut ", partition_.ToString(), " at ", offset.value(), ": ", why));
  };
  if (offset < start_ || offset > end_) return refusal("that is outside the log");
  if (preserve_from > offset) return refusal("the copy would begin above the cut");
  TRY_ASSIGN(const Place place, Locate(offset));
  if (place.segment < segments_.size() && place.batch.base_offset < offset && offset > start_) {
    return refusal("that is inside a batch");
  }
  if (preserve_from) {
    TRY(PreserveForCut(std::max(*preserve_from, start_), offset, place, std::move(kept)));
  }
  if (offset < end_) TRY(InDoubt(DropTail(offset, place)));
  Paths unsynced;
  AddUnsyncedPaths(unsynced);
  TRY(InDoubt(SyncAll(files_, unsynced)));
  return OnSynced();
}

absl::Status Log::PreserveForCut(Offset from, Offset cut, const Place& cut_place,
                                 std::vector<ProducerId> kept) {
  TRY_ASSIGN(const Place first, Locate(from));
  std::vector<TailPiece> pieces;
  for (size_t i = first.segment; i < segments_.size(); ++i) {
    const FileRange range = segments_[i].RangeFrom(i == first.segment ? first.position : 0);
    if (range.begin == range.end) continue;
    const bool removed =
        i > cut_place.segment || (i == cut_place.segment && cut_place.position == 0);
    pieces.push_back({segments_[i].base(), range, removed && range.begin == 0});
  }
  if (pieces.empty()) return absl::OkStatus();
  return PreservedTails(environment_, partition_)
      .Add({.topic_id = topic_id_,
            .offsets = {from, end_},
            .cut = cut,
            .kept_transactions = std::move(kept)},
           pieces);
}

absl::Status Log::Preserve(OffsetRange offsets) {
  if (offsets.end > end_) {
    return absl::InvalidArgumentError(absl::StrCat("cannot preserve ", partition_.ToString(),
                                                   " up to ", offsets.end.value(),
                                                   ": the log ends at ", end_.value()));
  }
  offsets.begin = std::max(offsets.begin, start_);
  if (offsets.empty()) return absl::OkStatus();
  TRY_ASSIGN(const Place first, Locate(offsets.begin));
  TRY_ASSIGN(Place last, Locate(offsets.end - 1));
  if (last.batch.base_offset < offsets.end || last.batch.hides_base()) {
    last.position += last.batch.size;
  }
  std::vector<TailPiece> pieces;
  for (size_t i = first.segment; i <= last.segment && i < segments_.size(); ++i) {
    FileRange range = segments_[i].RangeFrom(i == first.segment ? first.position : 0);
    if (i == last.segment) range.end = last.position;
    if (range.begin >= range.end) continue;
    // The last segment may still grow, and would take the tail's file with it.
    const bool whole = range.begin == 0 && range.end == segments_[i].size();
    pieces.push_back({segments_[i].base(), range, whole && i + 1 < segments_.size()});
  }
  if (pieces.empty()) return absl::OkStatus();
  return PreservedTails(environment_, partition_)
      .Add({.topic_id = topic_id_, .offsets = offsets, .cut = offsets.end}, pieces);
}

// Works from the end, and syncs each step, so that a crash leaves a prefix of the log.
absl::Status Log::DropTail(Offset offset, const Place& place) {
  TRY(KeepStart());
  const size_t kept = place.segment + (place.position > 0 ? 1 : 0);
  while (!segments_.empty() && (segments_.size() > kept || segments_.back().base() > offset)) {
    TRY(segments_.back().Remove());
    segments_.pop_back();
    TRY(files_.Sync(directory_));
  }
  if (place.position > 0) TRY(segments_.back().Truncate(place.position));
  if (offset == start_) return DropAll();
  const uint64_t last_size = segments_.empty() ? 0 : segments_.back().size();
  TRY(Recover());
  if (!segments_.empty() && segments_.back().size() != last_size) {
    return OutcomeUnknownError(absl::StrCat(directory_, " was damaged below the cut"));
  }
  // Only the base of an empty segment can record an end that lies in a gap.
  return end_ < offset ? Roll(offset) : absl::OkStatus();
}

// In this order, what a crash leaves of the segments lies below the start.
Log::Steps Log::StepsToRestart(Offset offset) {
  const auto stage = [this, offset](Paths& unsynced) {
    if (!offset.known() || (offset < end_ && start_ < end_)) {
      return absl::InvalidArgumentError(absl::StrCat("cannot restart ", partition_.ToString(),
                                                     " at ", offset.value(),
                                                     ": that is below its end"));
    }
    if (offset == start_) return absl::OkStatus();
    if (offset > start_) return StageStart(offset, unsynced);
    TRY(InDoubt(DropAll()));
    return InDoubt(StageStart(offset, unsynced));
  };
  const auto adopt = [this, offset](Paths& unsynced) {
    return offset == start_ ? absl::OkStatus() : AdoptStart(offset, unsynced);
  };
  const auto drop = [this](Paths& unsynced) {
    TRY(InDoubt(DropAllUnsynced()));
    AddUnsyncedPaths(unsynced);
    return absl::OkStatus();
  };
  return StepsOf(stage, adopt, drop, [this](Paths&) { return OnSynced(); });
}

// Every batch lies below the start.
absl::Status Log::DropAll() {
  TRY(DropAllUnsynced());
  if (!directory_synced_) TRY(files_.Sync(directory_));
  directory_synced_ = true;
  return absl::OkStatus();
}

absl::Status Log::DropAllUnsynced() {
  end_ = start_;
  epochs_ = {};
  saved_epochs_.reset();
  producers_ = {};
  if (!segments_.empty()) {
    TRY(KeepStart());
    directory_synced_ = false;
    for (Segment& segment : segments_) TRY(segment.Remove());
    segments_.clear();
  }
  // The next first segment must not find a snapshot at its base.
  return RemoveStrayFiles();
}

Log::Steps Log::StepsToTrim(Offset offset) {
  offset = std::min(offset, end_);
  if (offset <= start_) return StepsOf([](Paths&) { return absl::OkStatus(); });
  // A start that outlived the batches below it would lose their last epoch and open transactions.
  const bool syncs_batches = offset >= segments_.back().base();
  const auto stage = [this, offset, syncs_batches](Paths& unsynced) {
    TRY(StageStart(offset, unsynced));
    if (syncs_batches) AddUnsyncedPaths(unsynced);
    return absl::OkStatus();
  };
  const auto adopt = [this, offset, syncs_batches](Paths& unsynced) {
    if (syncs_batches) TRY(OnSynced());
    return AdoptStart(offset, unsynced);
  };
  const auto drop = [this](Paths&) {
    epochs_.TrimHead(start_);
    checkpointed_ = false;
    return InDoubt(DropSegmentsBelowStart());
  };
  return StepsOf(stage, adopt, drop);
}

// Needs no sync: recovery does the same with any that come back.
absl::Status Log::DropSegmentsBelowStart() {
  const size_t count = SegmentAt(start_);
  for (size_t i = 0; i < count; ++i) {
    TRY(segments_[i].Remove());
    TRY(files_.Remove(SnapshotPath(segments_[i].base())));
  }
  segments_.erase(segments_.begin(), segments_.begin() + static_cast<ptrdiff_t>(count));
  return absl::OkStatus();
}

size_t Log::SegmentAt(Offset offset) const {
  const auto above = std::ranges::upper_bound(segments_, offset, {}, &Segment::base);
  return std::max<size_t>(above - segments_.begin(), 1) - 1;
}

absl::StatusOr<Log::Place> Log::Locate(Offset offset) const {
  for (size_t i = SegmentAt(offset); i < segments_.size() && offset < end_; ++i) {
    TRY_ASSIGN(const uint64_t position, segments_[i].PositionBefore(offset));
    BatchReader reader(files_, segments_[i].RangeFrom(position), CrcCheck::kSkip);
    while (const BatchHeader* batch = reader.Next()) {
      // The index has no checksum, and a wrong entry must not hide batches from a reader or a cut.
      if (position > 0 && reader.position() == position && batch->last_offset > offset) {
        return CorruptFile(segments_[i].log_path(), "its index does not match it");
      }
      if (batch->last_offset >= offset) return Place{i, reader.position(), *batch};
    }
    TRY(reader.status());
  }
  return Place{.segment = segments_.size()};
}

absl::StatusOr<Batches> Log::Read(Offset offset, ReadLimits limits) const {
  TRY_ASSIGN(const Place place, Locate(std::max(offset, start_)));
  if (place.segment == segments_.size()) return Batches{};
  return ReadBatches(files_, segments_[place.segment].RangeFrom(place.position), place.batch,
                     limits);
}

absl::StatusOr<std::vector<txn::AbortedTransaction>> Log::AbortedIn(OffsetRange range) const {
  std::vector<txn::AbortedTransaction> aborted;
  bool complete = false;
  for (size_t i = SegmentAt(range.begin); i < segments_.size() && !complete; ++i) {
    TRY_ASSIGN(complete, segments_[i].CollectAborted(range, aborted));
  }
  return aborted;
}

absl::StatusOr<FoundOffset> Log::FindTimestamp(int64_t timestamp_ms) const {
  for (const Segment& segment : segments_) {
    if (segment.max_timestamp() < timestamp_ms) continue;
    TRY_ASSIGN(const FoundOffset found, FindTimestampIn(segment, timestamp_ms));
    if (found.offset.known()) return found;
  }
  return FoundOffset{};
}

absl::StatusOr<FoundOffset> Log::FindTimestampIn(const Segment& segment,
                                                 int64_t timestamp_ms) const {
  TRY_ASSIGN(const Offset older, segment.OffsetBefore(timestamp_ms));
  TRY_ASSIGN(const uint64_t position, segment.PositionBefore(std::max(older, start_)));
  BatchReader reader(files_, segment.RangeFrom(position), CrcCheck::kVerify);
  while (const BatchHeader* batch = reader.Next()) {
    if (batch->max_timestamp < timestamp_ms || batch->last_offset < start_) continue;
    FoundOffset found;
    const absl::Status read = wire::ForEachRecord(reader.bytes(), [&](const auto& record) {
      if (found.offset.known() || record.offset < start_) return;
      if (record.timestamp_ms < timestamp_ms) return;
      found = {record.offset, record.timestamp_ms, batch->leader_epoch};
    });
    // A producer wrote it so. Its beginning is an answer that skips nothing.
    if (!read.ok()) {
      return FoundOffset{std::max(batch->base_offset, start_), batch->max_timestamp,
                         batch->leader_epoch};
    }
    if (found.offset.known()) return found;
  }
  TRY(reader.status());
  return FoundOffset{};
}

}  // namespace kmirror::disk
