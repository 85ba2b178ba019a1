// What a destination knows of the source's recent transactions when it stops mirroring.
//
// Every time here was stamped by one of the source's brokers, whose clocks may differ.
#ifndef KMIRROR_TXN_INTERNAL_ROLLBACK_EVIDENCE_H_
#define KMIRROR_TXN_INTERNAL_ROLLBACK_EVIDENCE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/wire/types.h"

namespace kmirror::txn {

struct Marker {
  Offset offset;
  bool commit = false;
  int16_t producer_epoch = -1;
  int64_t timestamp_ms = -1;
  // Of the leader that stamped it.
  LeaderEpoch leader_epoch;
};

// Where a group stands in one partition. Without an offset, nowhere.
struct Committed {
  Offset offset;
  LeaderEpoch leader_epoch;
  std::string metadata;
  // A transaction put it there.
  bool transactional = false;

  friend bool operator==(const Committed&, const Committed&) = default;
};

// By group and input partition.
using GroupOffsets = std::map<std::pair<std::string, TopicPartition>, Committed>;

// A group offset that a transaction commits.
struct OffsetCommit {
  std::string group;
  TopicPartition input;
  Committed position;
  Committed previous;
  // Its record in __consumer_offsets.
  Offset record;
  // The group has since been moved or deleted outside a transaction.
  bool superseded = false;
};

// A transaction's part of one partition: its batches there, and the marker that ends them.
struct Run {
  ProducerId producer_id;
  // From its first record to its last. Empty for a marker that ends nothing.
  OffsetRange data;
  // None while it is open.
  std::optional<Marker> marker;
  // In __consumer_offsets only.
  std::vector<OffsetCommit> commits;

  bool has_committed_records() const { return marker && marker->commit && !data.empty(); }
};

// The copy of one partition. Those of __consumer_offsets count too.
struct PartitionEvidence {
  TopicPartition id;
  Offset end;
  // `runs` has every open run, and every run whose marker was stamped after this time.
  int64_t since_ms = 0;
  // The copy has all that the source had by this time, on the clock of the partition's leader.
  int64_t complete_ms = 0;
  // In the order of their markers, with the open ones last.
  std::vector<Run> runs;
  // The copy holds no run from before `runs` that a stop could take back.
  bool all_runs = false;
  // Compaction has removed records in favour of later ones below this offset.
  Offset relies_on;
  Offset start;
  // The source deleted what lies just below `start` before it was copied.
  bool lost_head = false;
  // In __consumer_offsets only: where each group stands at `end`.
  GroupOffsets offsets;
  // Whatever the source deleted before it was copied was gone by this time.
  std::optional<int64_t> lost_by_ms;
};

// When a coordinator appended a record to __transaction_state. This is the record's timestamp. The
// time in a Complete record's value is of no use: it is taken before the markers are sent.
struct Stamp {
  int64_t timestamp_ms = -1;
  LeaderEpoch coordinator_epoch;
};

// A transaction whose outcome __transaction_state shows.
struct Transaction {
  ProducerId producer_id;
  // The one in its markers.
  int16_t producer_epoch = -1;
  // No other transaction's markers have that epoch, as under transaction version 2.
  bool own_epoch = false;
  bool commit = false;
  // Each gets a marker, whether or not it got records.
  std::vector<TopicPartition> partitions;
  Stamp prepared;
  std::optional<Stamp> completed;
};

// One transactional id's transactions, oldest first, with none missing between them. Its producer
// id changes when the epoch runs out.
using TransactionSeries = std::vector<Transaction>;

struct Evidence {
  // Those that the stop covers. What transactions wrote elsewhere is ignored.
  std::vector<PartitionEvidence> partitions;
  std::vector<TransactionSeries> series;
  // A transaction that `series` lacks was complete by this time, or has not been copied.
  int64_t series_since_ms = 0;
  // The source was last heard from at this time or later.
  int64_t heard_ms = 0;
};

}  // namespace kmirror::txn

#endif  // KMIRROR_TXN_INTERNAL_ROLLBACK_EVIDENCE_H_
