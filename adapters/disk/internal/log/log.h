// One partition's log, in a directory of Kafka's format. Every method blocks.
//
// A segment is synced, with its indexes, the epochs and a snapshot of the producers, before the
// next one is made. So a crash can only damage the last, and recovery reads only that.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_LOG_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_LOG_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "kmirror/adapters/disk/internal/environment.h"
#include "kmirror/adapters/disk/internal/files/batch_reader.h"
#include "kmirror/adapters/disk/internal/files/files.h"
#include "kmirror/adapters/disk/internal/log/segment.h"
#include "kmirror/adapters/disk/partition_logs.h"
#include "kmirror/epoch/epoch_history.h"
#include "kmirror/txn/producer_tracker.h"

namespace kmirror::disk {

std::string PartitionDirectory(const Environment& environment, const TopicPartition& partition);

// Gives a new partition its directory, and adds what must then be synced to `paths`. It takes over
// the logs that it finds there if they have the same topic id, and refuses others as a conflict.
absl::Status PreparePartition(const Environment& environment, const TopicPartition& partition,
                              const TopicId& id, Paths& paths);

// How the store was last closed.
struct LastClose {
  bool clean = false;
  // The partitions that a clean close had to leave as they were, such as "orders-3".
  std::set<std::string> offline;
};

class Log {
 public:
  // Work that leaves its syncs to the caller, who can share them among logs. Each step but the last
  // adds what must be synced before the next. From the first to the last, nothing else may change
  // the log.
  using Step = absl::AnyInvocable<absl::Status(Paths& unsynced)>;
  using Steps = std::vector<Step>;

  Log(Environment& environment, TopicPartition partition, TopicId topic_id);

  // Call it before each use. It reads the files, unless what is in memory is known to match them.
  absl::Status Load(const LastClose& last_close = {});
  // False while the log has been offline from the start, and so has taken no write.
  bool ever_loaded() const { return ever_loaded_; }

  const TopicPartition& partition() const { return partition_; }
  OffsetRange offsets() const { return {start_, end_}; }
  Offset start() const { return start_; }
  Offset end() const { return end_; }
  const epoch::EpochHistory& epochs() const { return epochs_; }
  const txn::ProducerTracker& producers() const { return producers_; }
  bool never_held_batch() const { return segments_.empty() && !start_saved_; }

  // These are LogStore's, with its kinds of error.
  absl::Status Append(absl::Cord batches);
  absl::Status Cut(Offset offset, std::optional<Offset> preserve_from,
                   std::vector<ProducerId> kept = {});
  absl::Status Preserve(OffsetRange offsets);
  Steps StepsToRestart(Offset offset);
  Steps StepsToTrim(Offset offset);
  // Makes the batches durable that the log has at the first step.
  Steps StepsToSync();
  // Ends the steps, and gives their error.
  absl::Status OnSyncFailed(const absl::Status& status);

  // From the first batch whose last offset is at or above `offset`.
  absl::StatusOr<Batches> Read(Offset offset, ReadLimits limits) const;
  absl::StatusOr<std::vector<txn::AbortedTransaction>> AbortedIn(OffsetRange range) const;
  // The first record that is not older.
  absl::StatusOr<FoundOffset> FindTimestamp(int64_t timestamp_ms) const;

  // Writes what lets the next Load() trust the files, and adds what must be synced for that. If it
  // fails, it still adds what the batches need.
  absl::Status Checkpoint(Paths& paths);

 private:
  // Where a batch is. Past the last one, `segment` is the number of segments.
  struct Place {
    size_t segment = 0;
    uint64_t position = 0;
    wire::BatchHeader batch;
  };

  std::string PathOf(absl::string_view name) const;
  std::string SnapshotPath(Offset offset) const;
  // The segment that would hold `offset`, or the first.
  size_t SegmentAt(Offset offset) const;
  absl::StatusOr<Place> Locate(Offset offset) const;
  absl::StatusOr<FoundOffset> FindTimestampIn(const Segment& segment, int64_t timestamp_ms) const;

  absl::Status Roll(Offset base);
  absl::Status WriteCheckpoint(Offset snapshot_offset, Paths& paths);
  void AddUnsyncedPaths(Paths& paths) const;
  absl::Status OnSynced();
  absl::Status SaveEpochs();
  // The first writes the file under another name, and the second, once that is synced, renames it.
  absl::Status StageStart(Offset start, Paths& unsynced);
  absl::Status AdoptStart(Offset start, Paths& unsynced);
  absl::Status KeepStart();

  absl::Status PreserveForCut(Offset from, Offset cut, const Place& cut_place,
                              std::vector<ProducerId> kept);
  absl::Status DropTail(Offset offset, const Place& place);
  absl::Status DropAll();
  absl::Status DropAllUnsynced();
  absl::Status DropSegmentsBelowStart();

  // For a change that failed half way: the files must be read again.
  absl::Status InDoubt(const absl::Status& status);
  // Keeps an error that trying again would not mend.
  absl::Status Remember(absl::Status status);

  // In log_append.cc.
  absl::Status MakeWayFor(const absl::Cord& batches);
  // Appends as many batches as go into one segment, and gives their size.
  absl::StatusOr<size_t> AppendRun(const absl::Cord& batches);
  // Moves the end, the epochs and the producers past batches that `segment` holds.
  void Follow(Segment& segment, const absl::Cord& batches);
  void Follow(Segment& segment, const wire::BatchHeader& batch);

  // In log_recovery.cc.
  absl::Status Recover(const LastClose& last_close = {});
  absl::Status FindSegments();
  absl::Status OpenSealedSegments();
  absl::Status TrustLastSegment();
  absl::Status LoadStateAtLastSegment();
  absl::Status LoadStateAtFirstSegment();
  absl::Status RebuildSealedSegments(const absl::Status& cause);
  absl::Status Replay(Segment& segment);
  absl::Status DropTornTail(Segment& segment, uint64_t file_size, const absl::Status& defect);
  void RecallLastEpoch();
  absl::Status RemoveStrayFiles();

  Environment& environment_;
  FileSystem& files_;
  const TopicPartition partition_;
  const TopicId topic_id_;
  const std::string directory_;

  bool loaded_ = false;
  bool ever_loaded_ = false;
  absl::Status failure_;

  // None until the first append.
  std::vector<Segment> segments_;
  Offset start_{0};
  Offset end_{0};
  epoch::EpochHistory epochs_;
  txn::ProducerTracker producers_;
  // What the file of epochs is known to hold.
  std::optional<epoch::EpochHistory> saved_epochs_;

  bool start_saved_ = false;
  bool batches_synced_ = true;
  bool directory_synced_ = true;
  bool checkpointed_ = true;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_LOG_H_
