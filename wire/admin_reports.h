// What the answers to admin requests are made of. A number that is not known is -1.
#ifndef KMIRROR_WIRE_ADMIN_REPORTS_H_
#define KMIRROR_WIRE_ADMIN_REPORTS_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "kmirror/wire/claims.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

// The outcome for one item of a request.
struct AdminError {
  // A message is cut to this length.
  static constexpr size_t kMessageBytesMax = 2000;

  ErrorCode code = ErrorCode::kNone;
  std::optional<std::string> message;

  static AdminError From(const absl::Status& status);
  absl::Status status() const;
};

struct MirrorSetting {
  std::string name;
  // In a request, null removes the setting. In a response, it stands for a secret.
  std::optional<std::string> value;
};

struct MirrorTopicResult {
  std::string topic_name;
  AdminError error;
};

// What holds a drain up.
struct DrainObstacle {
  // Empty if it is the mirror as a whole, such as a source that cannot be reached.
  std::string topic_name;
  // -1 if it is the topic as a whole.
  int32_t partition_index = -1;
  // In offsets; -1 if it is not known.
  int64_t lag = -1;
  std::string reason;
};

// Of a describe.

// See state::StopReport.
struct DescribedStop {
  struct Transaction {
    ProducerId producer_id;
    int16_t producer_epoch = -1;
    Offset first_offset;
    // A stopped partition of this mirror, such as "orders-0", in which the producer has committed
    // since: this transaction may be committed there and aborted here. Empty if there is none.
    // It is final once every partition is writable.
    std::string committed_on;
  };

  struct Group {
    std::string group_id;
    // -1 for an offset that was committed on this cluster.
    Offset source_offset;
    Offset stored_offset;
  };

  // The offset after the last that was mirrored. -1 if the stop came before the log was aligned.
  Offset end_offset;
  // At the last good fetch, and how long ago that is now.
  int64_t lag = -1;
  int64_t lag_age_ms = -1;
  // The lists are bounded; the counts are not.
  std::vector<Transaction> aborted;
  int32_t aborted_count = 0;
  std::vector<Group> clamped;
  int32_t clamped_count = 0;
  // The groups that were synced, and at most how old their offsets were at the stop.
  int32_t group_count = -1;
  int64_t offsets_age_ms = -1;
  // It was mirrored synchronously, and has every write that the source acknowledged, unless the
  // source was forced to stop waiting.
  bool has_acknowledged = false;
};

struct DescribedPartition {
  int32_t partition_index = 0;
  // Such as "MIRRORING".
  std::string state;
  std::optional<std::string> error_message;
  // -1 for a failure that waits for `recover`.
  int16_t retry_attempt = 0;
  // The high watermarks of the two logs.
  Offset source_offset;
  Offset destination_offset;
  // Only for a mirror of the request's cluster_id.
  LeaderEpoch last_mirror_epoch;
  Offset last_mirror_offset;

  // Known only while fetches succeed.
  int64_t lag = -1;
  int64_t last_fetch_age_ms = -1;
  // Its leader takes writes from clients.
  bool writable = false;
  std::string waiting_for;
  // See state::PartitionRecord. Once a start is stored, the run before it does not show here.
  std::vector<OffsetRange> lost;
  std::optional<OffsetRange> cut;
  bool suspect = false;
  // See PartitionStatus. The bytes count from 0 again under a new leader.
  int64_t lag_ms = -1;
  int64_t copied_bytes = -1;
  // The last start has aligned the log, so `cut` is all that it cuts.
  bool aligned = false;
  // While the topic's desired state is STOPPED, and at the latest once the partition is.
  std::optional<DescribedStop> stop;
  // Dropped since the last start though the source has held them too: they lie below its log start,
  // or the partition is being copied again. Unlike `cut`, they are not to be produced again.
  std::optional<OffsetRange> set_aside;
  // See PartitionStatus.
  int64_t stray_offsets = -1;
  int64_t confirmation_age_ms = -1;
  int64_t confirmation_delay_ms = -1;
  // A start has left the records below this out on purpose.
  Offset left_out_below;
};

// What a stop does to keep transactions whole. See state::Rollback.
struct DescribedRollback {
  struct Partition {
    int32_t partition_index = 0;
    OffsetRange truncated;
    // The transactions that stay committed, though their markers were truncated.
    int32_t committed_count = 0;
  };

  // Of the whole stop: the commits taken back, and the time from the oldest to the newest copied.
  int64_t transactions = 0;
  int64_t went_back_ms = 0;
  // Only those that are truncated.
  std::vector<Partition> partitions;
  // Why a transaction may not be whole, a sentence each. Every one is whole if none of a stop's
  // topics has any. That is final once every partition is writable.
  std::vector<std::string> doubts;
};

struct DescribedTopic {
  std::string topic_name;
  // Empty while the local topic does not exist.
  std::vector<DescribedPartition> partitions;
  std::string desired_state;
  // It was stopped by a drain.
  bool drained = false;
  // The settings by which the copy drops records that the source may still hold. The operator has
  // set them here and excluded them from the sync. Null if there are none.
  std::optional<std::vector<MirrorSetting>> own_retention;
  // The caller may not describe the topic itself, so a list of tails leaves its tails out.
  bool tails_hidden = false;
  // Set for a stopped topic that the source's transactions wrote or read, unless it was drained.
  std::optional<DescribedRollback> rollback;
  Switchover::Stage switchover = Switchover::Stage::kNone;
  // The source acknowledges a write to it only once that is committed here.
  bool synchronous = false;
};

// See SyncStatus. Of all engines: the oldest age, the highest count and every warning. The age of
// "groups" is unknown while a described partition that is to be mirrored has no leader that
// answers.
struct DescribedSyncStep {
  std::string step;
  int64_t last_success_age_ms = -1;
  std::string error;
  int64_t group_count = -1;
  std::vector<std::string> warnings;
};

struct DescribedMirror {
  AdminError error;
  std::string mirror_name;
  std::optional<std::string> source_bootstrap;
  std::optional<std::string> source_cluster_id;
  // If it was asked for: bit n is set if the caller may do Acl::Operation n.
  std::optional<int32_t> authorized_operations;
  std::vector<DescribedTopic> topics;

  std::vector<DescribedSyncStep> sync_steps;
  // See WeakerPromises().
  std::vector<std::string> weaker_promises;
  std::vector<MirrorSetting> config;
  std::vector<std::string> discovery_patterns;
  // How often a failed partition tries again.
  int16_t retry_attempts_max = -1;
  Synchronous::Stage synchronous = Synchronous::Stage::kOff;
  bool synchronous_transactions = false;
};

// A topic of this cluster whose writes depend on another cluster's mirror. See state::Guard.
struct DescribedGuard {
  std::string topic_name;
  std::string cluster_id;
  std::string mirror_name;
  // By a switchover.
  bool closed = false;
  bool synchronous = false;
};

// Of a dry run.

// A range that does not apply is empty.
struct PlannedPartition {
  int32_t partition_index = 0;
  // Why there is no plan: it could not be made now, or the partition would fail or wait.
  AdminError error;
  // These three divide the local log, in this order. What the source has deleted is `trimmed`. With
  // `copy_again`, nothing is kept, and `kept` is what would be set aside and copied again.
  OffsetRange trimmed;
  OffsetRange kept;
  OffsetRange cut;
  // Whether what is dropped would be preserved.
  bool preserved = false;
  // Up to the source's high watermark.
  OffsetRange copied;
  // Deleted by the source before it was copied.
  OffsetRange lost;
  // Why the whole partition would be copied again; null if it would not.
  std::optional<std::string> copy_again;
  // Whether a last mirror epoch or the content shows that both logs are of one topic.
  std::optional<bool> same_topic;
  // Between `kept` and `cut`, if anything is: what both clusters have held, and would be set aside.
  std::optional<OffsetRange> set_aside_tail;
  // Below `copied`, if the start leaves anything out. A transaction may make it less.
  std::optional<OffsetRange> left_out;
};

struct PlannedTopic {
  std::string topic_name;
  // What a start would answer for this topic.
  AdminError error;
  // It is mirroring already, so a start would leave it alone.
  bool running = false;
  // There is no local topic yet.
  bool created = false;
  // The partitions that a start would align; none after an error, or if it is running.
  int32_t partition_count = 0;
  std::vector<PlannedPartition> partitions;
  // Each of its settings that this cluster could not honour, and why.
  std::vector<std::string> warnings;
};

// What the pre-flight check of a start finds that will not arrive, or will differ.
struct Finding {
  // "topics", "users", "rights", "acls", "quotas" or "disk". A later release may add others.
  std::string subject;
  std::string text;
};

// Of salvage. A tail belongs to no mirror.

struct TailName {
  std::string topic_name;
  int32_t partition_index = 0;
  int64_t id = 0;
  BrokerId broker;

  friend bool operator==(const TailName&, const TailName&) = default;
  friend auto operator<=>(const TailName&, const TailName&) = default;
};

// See PreservedTail.
struct DescribedTail {
  TailName name;
  TopicId topic_id;
  OffsetRange offsets;
  Offset cut;
  int64_t bytes = 0;
  int64_t time_ms = 0;
  std::string location;
  std::vector<ProducerId> kept_transactions;

  // It holds records that the source has held too, and so none that are to be produced again.
  bool set_aside() const { return offsets.end.known() && cut >= offsets.end; }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_ADMIN_REPORTS_H_
