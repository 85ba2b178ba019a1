// A source cluster's logs after some seconds of transactions, with the truth beside each entry.
//
// A two-stage job reads `in`, writes `mid`, reads that and writes `out`, with tasks that move
// between its producers. Others write to `side`. Transactions abort, markers come late or twice,
// producers restart or get a new id, and leaders change.
#ifndef KMIRROR_TESTS_TXN_ROLLBACK_SOURCE_MODEL_H_
#define KMIRROR_TESTS_TXN_ROLLBACK_SOURCE_MODEL_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "kmirror/txn/internal/rollback/evidence.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"

namespace kmirror::txn::model {

struct SourceOptions {
  double duration_ms = 6000;
  double commit_interval_ms = 100;
  // Each broker's clock is ahead by up to this much.
  double skew_ms = 1;
  // A few markers take up to this long.
  double marker_delay_max_ms = 200;
  double version_2_share = 0.5;
  // Of the transactions, those that list a partition and write nothing to it.
  double unwritten_share = 0.05;
  int elections = 0;
};

struct Entry {
  enum class Kind { kPlain, kRecord, kOffsets, kMarker, kPrepare, kComplete };

  Kind kind = Kind::kPlain;
  // An index into Source::transactions.
  int transaction = -1;
  // The input record that this one stands for.
  int value = -1;
  OffsetCommit read;
  // By a true clock.
  double time_ms = 0;
  int64_t timestamp_ms = 0;
  LeaderEpoch leader_epoch;
};

struct TrueTransaction {
  int series = 0;
  // But for its stamps.
  Transaction facts;
};

struct Source {
  std::map<TopicPartition, std::vector<Entry>> logs;
  std::vector<TrueTransaction> transactions;
};

Source RunSource(uint32_t seed, const SourceOptions& options);

struct Copied {
  double until_ms = 0;
  // The destination remembers this much of it.
  int64_t memory_ms = 0;
};

// What the library's histories make of those copies.
Evidence CopyOf(const Source& source, const std::map<TopicPartition, Copied>& copies);

template <typename Message>
std::string Versioned(const Message& message, int16_t version) {
  return std::string{'\0', static_cast<char>(version)} +
         std::string(wire::Encode(message, version).value());
}

}  // namespace kmirror::txn::model

#endif  // KMIRROR_TESTS_TXN_ROLLBACK_SOURCE_MODEL_H_
