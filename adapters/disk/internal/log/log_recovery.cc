// How a Log is read from its files, after a clean close, a crash or a cut.
#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/files/files.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/adapters/disk/internal/log/log.h"
#include "kmirror/adapters/disk/internal/log/partition_files.h"
#include "kmirror/wire/internal/bytes.h"

namespace kmirror::disk {
namespace {

constexpr absl::string_view kTornSuffix = ".torn";

// A file that was derived from the batches is missing or corrupt, and can be derived again.
bool CanRebuild(const absl::Status& status) {
  return absl::IsNotFound(status) || IsCorrupt(status);
}

bool HasSuffix(absl::string_view name, std::initializer_list<absl::string_view> suffixes) {
  return std::ranges::any_of(suffixes,
                             [name](auto suffix) { return absl::EndsWith(name, suffix); });
}

// Recovery rebuilds or removes these files, which it must not do to those of a newer release.
absl::Status RefuseIfNewer(FileSystem& files, const std::string& path) {
  if (!HasSuffix(path, {kSnapshotSuffix, kAbortIndexSuffix})) return absl::OkStatus();
  char bytes[sizeof(int16_t)];
  const absl::Status read = files.Read(path, 0, absl::MakeSpan(bytes));
  if (!read.ok()) return absl::IsOutOfRange(read) ? absl::OkStatus() : read;
  const auto version = wire::LoadBigEndian<int16_t>(bytes);
  const int16_t ours = HasSuffix(path, {kSnapshotSuffix}) ? kSnapshotVersion : kAbortEntryVersion;
  return version > ours ? NewerFormat(path, version, ours) : absl::OkStatus();
}

}  // namespace

absl::Status Log::Recover(const LastClose& last_close) {
  const absl::StatusOr<TopicId> id = ReadTopicId(files_, PathOf(kTopicIdFile));
  if (absl::IsNotFound(id.status())) return CorruptError(id.status().message());
  TRY(id.status());
  if (*id != topic_id_) return CorruptFile(PathOf(kTopicIdFile), "it names another topic");

  const absl::StatusOr<Offset> start = ReadLogStart(files_, PathOf(kLogStartFile));
  if (!absl::IsNotFound(start.status())) TRY(start.status());
  start_saved_ = start.ok();
  start_ = end_ = start.value_or(Offset(0));
  epochs_ = {};
  saved_epochs_.reset();
  producers_ = {};
  TRY(FindSegments());
  TRY(DropSegmentsBelowStart());
  if (segments_.empty()) return DropAll();

  absl::Status status = OpenSealedSegments();
  if (status.ok() && last_close.clean && !last_close.offline.contains(partition_.ToString())) {
    absl::Status trusted = TrustLastSegment();
    if (!CanRebuild(trusted)) return trusted;
    // No crash explains this, so what was derived from the earlier segments is suspect too.
    if (IsCorrupt(trusted)) status = std::move(trusted);
  }
  batches_synced_ = directory_synced_ = checkpointed_ = false;
  if (status.ok()) status = LoadStateAtLastSegment();
  TRY(CanRebuild(status) ? RebuildSealedSegments(status) : status);
  TRY(Replay(segments_.back()));
  // A restart was interrupted, or the first batch after one was lost.
  if (end_ < start_) return DropAll();
  if (epochs_.entries().empty()) RecallLastEpoch();
  epochs_.TrimHead(start_);
  TRY(RemoveStrayFiles());
  // Nothing relies on the file before the next checkpoint, and a full disk must not stop reads.
  SaveEpochs().IgnoreError();
  return absl::OkStatus();
}

absl::Status Log::FindSegments() {
  TRY_ASSIGN(std::vector<std::string> names, files_.List(directory_));
  std::ranges::sort(names);
  segments_.clear();
  for (const std::string& name : names) {
    const std::optional<int64_t> base = NumberInName(name);
    if (base) TRY(RefuseIfNewer(files_, PathOf(name)));
    if (base && name == NumberedName(*base, kLogSuffix)) {
      segments_.emplace_back(environment_, directory_, Offset(*base));
    }
  }
  return absl::OkStatus();
}

absl::Status Log::OpenSealedSegments() {
  for (size_t i = 0; i + 1 < segments_.size(); ++i) TRY(segments_[i].Open());
  return absl::OkStatus();
}

absl::Status Log::TrustLastSegment() {
  Segment& last = segments_.back();
  TRY(last.Open());
  TRY_ASSIGN(const uint64_t position, last.PositionBefore(last.base() + kRelativeOffsetMax));
  BatchReader reader(files_, last.RangeFrom(position), wire::CrcCheck::kSkip);
  end_ = last.base();
  LeaderEpoch last_epoch;
  while (const wire::BatchHeader* batch = reader.Next()) {
    end_ = batch->next_offset();
    last_epoch = batch->leader_epoch;
  }
  TRY(reader.status());
  if (end_ < start_) return CorruptFile(last.log_path(), "it ends below the log's start");
  TRY_ASSIGN(producers_, ReadProducers(files_, SnapshotPath(end_)));
  TRY_ASSIGN(epochs_, ReadEpochs(files_, PathOf(kEpochsFile)));
  // The file has no checksum.
  if (last_epoch.known() && end_ > start_ && epochs_.EpochAt(end_ - 1) != last_epoch) {
    return CorruptFile(PathOf(kEpochsFile), "it does not match the last batch");
  }
  saved_epochs_ = epochs_;
  epochs_.TrimHead(start_);
  return absl::OkStatus();
}

absl::Status Log::LoadStateAtLastSegment() {
  const Offset base = segments_.back().base();
  absl::StatusOr<epoch::EpochHistory> epochs = ReadEpochs(files_, PathOf(kEpochsFile));
  if (!CanRebuild(epochs.status())) TRY(epochs.status());
  if (segments_.size() == 1) return LoadStateAtFirstSegment();
  TRY_ASSIGN(epochs_, std::move(epochs));
  epochs_.CutTail(base);
  TRY_ASSIGN(producers_, ReadProducers(files_, SnapshotPath(base)));
  return absl::OkStatus();
}

// There is a snapshot only if earlier segments have been deleted.
absl::Status Log::LoadStateAtFirstSegment() {
  epochs_ = {};
  producers_ = {};
  absl::StatusOr<txn::ProducerTracker> producers =
      ReadProducers(files_, SnapshotPath(segments_.front().base()));
  if (producers.ok()) {
    producers_ = *std::move(producers);
    return absl::OkStatus();
  }
  if (IsCorrupt(producers.status())) environment_.Warn(std::string(producers.status().message()));
  return CanRebuild(producers.status()) ? absl::OkStatus() : producers.status();
}

absl::Status Log::RebuildSealedSegments(const absl::Status& cause) {
  environment_.Warn(absl::StrCat("reading all of ", directory_, " again: ", cause.message()));
  TRY(LoadStateAtFirstSegment());
  // Without this file, the next recovery does not trust a rebuild that was interrupted.
  TRY(files_.Remove(PathOf(kEpochsFile)));
  TRY(files_.Sync(directory_));
  Paths paths = {directory_};
  for (size_t i = 0; i + 1 < segments_.size(); ++i) {
    TRY(Replay(segments_[i]));
    TRY(segments_[i].Seal());
    segments_[i].AddIndexPaths(paths);
    paths.push_back(SnapshotPath(segments_[i + 1].base()));
    TRY(WriteFile(files_, paths.back(), FormatProducers(producers_)));
  }
  return SyncAll(files_, paths);
}

absl::Status Log::Replay(Segment& segment) {
  TRY_ASSIGN(const FileInfo file, files_.Stat(segment.log_path()));
  TRY(segment.ResetIndexes());
  end_ = segment.base();
  BatchReader reader(files_, {segment.log_path(), 0, file.size}, wire::CrcCheck::kVerify);
  absl::Status defect;
  while (const wire::BatchHeader* batch = reader.Next()) {
    // The CRC does not cover the base offset.
    if (batch->base_offset < end_ || batch->last_offset - segment.base() > kRelativeOffsetMax) {
      defect = CorruptFile(segment.log_path(), absl::StrCat("at byte ", reader.position(),
                                                            ", a batch is out of order"));
      break;
    }
    segment.Note(*batch);
    Follow(segment, *batch);
    segment.FlushFullIndexes();
  }
  defect.Update(reader.status());
  if (!IsCorrupt(defect) || &segment != &segments_.back()) return defect;
  return DropTornTail(segment, file.size, defect);
}

// A torn write looks like a disk that has damaged what was synced, so the bytes are set aside.
absl::Status Log::DropTornTail(Segment& segment, uint64_t file_size, const absl::Status& defect) {
  std::string aside;
  for (int copy = 0; aside.empty() || files_.Stat(aside).ok(); ++copy) {
    aside = PathOf(NumberedName(end_.value(), absl::StrCat(".", copy, kTornSuffix)));
  }
  if (absl::Status copied = CopyBytes(files_, segment.log_path(), segment.size(), file_size, aside);
      !copied.ok()) {
    files_.Remove(aside).IgnoreError();
    return copied;
  }
  TRY(SyncAll(files_, {aside, directory_}));
  environment_.Warn(absl::StrCat(defect.message(), "; the log now ends at offset ", end_.value(),
                                 ", and the ", file_size - segment.size(),
                                 " bytes after that are in ", aside));
  return segment.Truncate(segment.size());
}

// If a trim has deleted every batch, only the file remembers their last epoch.
void Log::RecallLastEpoch() {
  if (start_ != end_ || !files_.Stat(SnapshotPath(start_)).ok()) return;
  const absl::StatusOr<epoch::EpochHistory> saved = ReadEpochs(files_, PathOf(kEpochsFile));
  if (!saved.ok()) return;
  const LeaderEpoch below = saved->EpochAt(start_ - 1);
  epochs_.Observe(below.known() ? below : saved->EpochAt(start_), start_);
}

absl::Status Log::RemoveStrayFiles() {
  TRY_ASSIGN(const std::vector<std::string> names, files_.List(directory_));
  for (const std::string& name : names) {
    const std::optional<int64_t> number = NumberInName(name);
    const bool orphan =
        number && HasSuffix(name, {".index", ".timeindex", kAbortIndexSuffix, kSnapshotSuffix}) &&
        !std::ranges::binary_search(segments_, Offset(*number), {}, &Segment::base);
    if (orphan || HasSuffix(name, {kTemporarySuffix}) ||
        (name == kEpochsFile && segments_.empty())) {
      directory_synced_ = false;
      TRY(files_.Remove(PathOf(name)));
    }
  }
  return absl::OkStatus();
}

}  // namespace kmirror::disk
