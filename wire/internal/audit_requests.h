// The admin requests behind a dry run, verify and salvage. Each does a bounded piece of work, and
// mirror_lib/audit/ strings them together.
//
// Any broker takes any of them. It sends one that it cannot answer itself to the other engines with
// `relayed` set, which needs the rights of a broker and is never passed on again.
#ifndef KMIRROR_WIRE_INTERNAL_AUDIT_REQUESTS_H_
#define KMIRROR_WIRE_INTERNAL_AUDIT_REQUESTS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/cord.h"
#include "kmirror/wire/internal/admin_layouts.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

// The most that one response holds.
inline constexpr size_t kPlannedPartitionsMax = 256;
inline constexpr size_t kListedTailsMax = 2000;
inline constexpr size_t kTailBytesMax = size_t{1} << 20;

// The dry run of a start.

struct PlanResponse {
  // Topics and partitions are in order.
  std::vector<PlannedTopic> topics;

  void Fields(Codec& c) { c.Field(topics); }
};

// Answers for every topic, and for the first kPlannedPartitionsMax of their partitions.
struct PlanStartRequest {
  using Response = PlanResponse;

  StartMirrorTopicsRequest start;
  // Where to begin in the first topic.
  int32_t first_partition = 0;

  void Fields(Codec& c) {
    c.Field(start);
    c.Field(first_partition);
  }
};

// See state::CopyFrom.
struct PlannedFrom {
  int64_t started_ms = 0;
  std::optional<int64_t> timestamp_ms;
  int32_t partition_count = 0;

  void Fields(Codec& c) {
    c.Field(started_ms);
    c.Field(partition_count);
    c.Tagged(0, timestamp_ms);
  }
};

// What one engine asks of the others, for a PlanStart. Each answers for the partitions it leads.
struct PlanAlignmentRequest {
  using Response = PlanResponse;

  // The record that the start would store; see state::TopicRecord.
  struct Topic {
    std::string topic_name;
    TopicId topic_id;
    TopicId source_topic_id;
    int64_t delete_retention_ms = -1;
    std::vector<int32_t> partitions;
    std::optional<PlannedFrom> from;

    void Fields(Codec& c) {
      c.Field(topic_name);
      c.Field(topic_id);
      c.Field(source_topic_id);
      c.Field(delete_retention_ms);
      c.Field(partitions);
      c.Tagged(0, from);
    }
  };

  std::string mirror_name;
  std::vector<Topic> topics;

  void Fields(Codec& c) {
    c.Field(mirror_name);
    c.Field(topics);
  }
};

// The pre-flight check of a start.

struct PreflightResponse {
  struct Topic {
    std::string topic_name;
    // Of the whole topic, in all the replicas that it would have here.
    int64_t bytes = 0;

    void Fields(Codec& c) {
      c.Field(topic_name);
      c.Field(bytes);
    }
  };

  std::vector<Finding> findings;
  // Empty, and -1, if the disk cannot be checked. A finding then says why.
  std::vector<Topic> topics;
  int64_t free_bytes = -1;

  void Fields(Codec& c) {
    c.Field(findings);
    c.Field(topics);
    c.Field(free_bytes);
  }
};

// Needs the rights of that start.
struct PreflightRequest {
  using Response = PreflightResponse;

  StartMirrorTopicsRequest start;

  void Fields(Codec& c) { c.Field(start); }
};

struct ReadFreeSpaceResponse {
  int64_t free_bytes = 0;

  void Fields(Codec& c) { c.Field(free_bytes); }
};

// What one engine asks of the others, for a Preflight.
struct ReadFreeSpaceRequest {
  using Response = ReadFreeSpaceResponse;

  void Fields(Codec& /*c*/) {}
};

// Verify. The partition's leader compares bytes, and hands over the batches that need decoding.

struct CompareLogsResponse {
  // Why the comparison cannot pass `compared.end`.
  enum class Obstacle : int8_t { kNone = 0, kSourceEnds = 1, kCopyUnreadable = 2 };

  // Up to the high watermarks. A stopped partition's copy ends where mirroring did.
  OffsetRange copy;
  OffsetRange source;
  // The local high watermark, which clients' writes raise beyond the copy after a stop.
  Offset local_end;
  // The topic's settings say, on either side, that it is compacted. Set only with unequal batches.
  bool compacted = false;
  // The host keeps the batches' leader epochs, so they count as content.
  bool keeps_epochs = true;

  // The offsets that this response covers, which both logs still retain. It may be empty though
  // more is to come, while the rate limit holds it back.
  OffsetRange compared;
  // The batches in it that are the same, byte for byte.
  int64_t same_records = 0;
  int64_t same_bytes = 0;
  // Those batches, if they were asked for, and each side's others. Any of them may reach beyond
  // `compared`. Together they are at most about 3 MiB, plus one batch of each side.
  absl::Cord same_batches;
  absl::Cord copy_batches;
  absl::Cord source_batches;

  Obstacle obstacle = Obstacle::kNone;
  std::string obstacle_detail;
  // Offsets below the copy's start that the source holds, and that the operator did not choose to
  // drop; or those that have yet to come while it is copied again.
  std::optional<OffsetRange> missing;
  // What the source holds below `source`, and a start has left out on purpose.
  std::optional<OffsetRange> left_out;

  void Fields(Codec& c) {
    c.Field(copy);
    c.Field(source);
    c.Field(local_end);
    c.Field(compacted);
    c.Field(keeps_epochs);
    c.Field(compared);
    c.Field(same_records);
    c.Field(same_bytes);
    c.Field(same_batches);
    c.Field(copy_batches);
    c.Field(source_batches);
    c.Field(obstacle);
    c.Field(obstacle_detail);
    c.Tagged(0, missing);
    c.Tagged(1, left_out);
  }
};

struct CompareLogsRequest {
  using Response = CompareLogsResponse;

  std::string mirror_name;
  std::string topic_name;
  int32_t partition_index = 0;
  Offset offset{0};
  // None for the copy's end. Beyond that the answer is OFFSET_NOT_AVAILABLE, or, once the
  // partition has stopped, OFFSET_OUT_OF_RANGE.
  Offset end;
  bool include_same_batches = false;
  bool relayed = false;

  void Fields(Codec& c) {
    c.Field(mirror_name);
    c.Field(topic_name);
    c.Field(partition_index);
    c.Field(offset);
    c.Field(end);
    c.Field(include_same_batches);
    c.Field(relayed);
  }
};

// Salvage.

struct ListTailsResponse {
  // In the order of their names. Only those of topics that the caller may describe.
  std::vector<DescribedTail> tails;
  // Where the next request goes on; null at the end.
  std::optional<TailName> next_after;
  // The error of each engine that did not answer, and whose tails are therefore missing.
  std::vector<std::string> unanswered;

  void Fields(Codec& c) {
    c.Field(tails);
    c.Field(next_after);
    c.Field(unanswered);
  }
};

struct ListTailsRequest {
  using Response = ListTailsResponse;

  std::optional<TailName> after;
  bool relayed = false;

  void Fields(Codec& c) {
    c.Field(after);
    c.Field(relayed);
  }
};

struct ReadTailResponse {
  // See LogStore::ReadPreservedTail().
  absl::Cord bytes;

  void Fields(Codec& c) { c.Field(bytes); }
};

struct ReadTailRequest {
  using Response = ReadTailResponse;

  TailName tail;
  int64_t position = 0;
  bool relayed = false;

  void Fields(Codec& c) {
    c.Field(tail);
    c.Field(position);
    c.Field(relayed);
  }
};

struct PurgeTailResponse : MirrorResponse {};

struct PurgeTailRequest {
  using Response = PurgeTailResponse;

  TailName tail;
  bool relayed = false;

  void Fields(Codec& c) {
    c.Field(tail);
    c.Field(relayed);
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_AUDIT_REQUESTS_H_
