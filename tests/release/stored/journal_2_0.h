// What records/journal holds from release 2.0.0 on: outlooks of two of the source's logs, a
// snapshot of both, and a later outlook of one. Every stored field is set. These values never
// change.
#ifndef KMIRROR_TESTS_RELEASE_STORED_JOURNAL_2_0_H_
#define KMIRROR_TESTS_RELEASE_STORED_JOURNAL_2_0_H_

#include <cstdint>
#include <string>
#include <vector>

#include "kmirror/tests/release/standalone_journal.h"

namespace kmirror::stored_2_0 {

inline const TopicPartition kOffsetsLog = {"__consumer_offsets", 1};
inline const TopicPartition kStateLog = {"__transaction_state", 2};
// A group reads it, but it is not the mirror's. So the snapshot has only its hash.
inline constexpr char kLeftOutTopic[] = "other";

// At the snapshot.
inline constexpr int64_t kSourceTimeMs = 1'700'000'000'000;
inline constexpr int64_t kHeardAgeMs = 1000;
inline constexpr int64_t kNoOffsetsAgeMs = 2000;
inline constexpr int64_t kLevelAgeMs = 3000;

inline txn::OffsetCommit Commit() {
  return {.group = "job",
          .input = {"in", 3},
          .position = {Offset(4), LeaderEpoch(5), "now", true},
          .previous = {Offset(6), LeaderEpoch(7), "before", false},
          .record = Offset(8)};
}

inline txn::CoordinatorLog::Saved SavedOffsets() {
  const txn::Run ended = {.producer_id = ProducerId(9),
                          .data = {Offset(10), Offset(11)},
                          .marker = txn::Marker{Offset(12), true, 13, 14, LeaderEpoch(15)},
                          .commits = {Commit()}};
  const txn::Run open = {.producer_id = ProducerId(16), .data = {Offset(17), Offset(18)}};
  return {.progress = {kOffsetsLog, {Offset(19), Offset(20)}, 21, 22, Offset(23)},
          .runs = {.since_ms = 24,
                   .runs = {ended, open},
                   .groups = {{"job", {"in", 3}, {Commit().position, Offset(25), Offset(26)}}}}};
}

inline txn::CoordinatorLog::Saved SavedStates() {
  const txn::Transaction complete = {.producer_id = ProducerId(27),
                                     .producer_epoch = 28,
                                     .own_epoch = true,
                                     .commit = false,
                                     .partitions = {{"in", 29}},
                                     .prepared = {30, LeaderEpoch(31)},
                                     .completed = txn::Stamp{32, LeaderEpoch(33)}};
  const txn::Transaction prepared = {.producer_id = ProducerId(27),
                                     .producer_epoch = 34,
                                     .own_epoch = false,
                                     .commit = true,
                                     .partitions = {kOffsetsLog, {"out", 35}},
                                     .prepared = {36, LeaderEpoch(37)}};
  return {.progress = {kStateLog, {Offset(38), Offset(39)}, 40, 41, Offset(42)},
          .transactions = {.since_ms = 43,
                           .next_offset = Offset(44),
                           .series = {{-45, {complete, prepared}}},
                           .listings = {{kOffsetsLog, 46}, {{"out", 35}, 47}},
                           .gap_ms = 48,
                           .committing = {{-45, ProducerId(27)}}}};
}

// The last of each log.
inline std::vector<txn::Outlook> LastOutlooks() {
  return {
      {.log = kOffsetsLog,
       .read = {LeaderEpoch(49), Offset(50)},
       .offsets = {{ProducerId(27), {Commit()}}}},
      {.log = kStateLog, .read = {LeaderEpoch(51), Offset(53)}, .committing = {ProducerId(27)}}};
}

inline std::string JournalBatches() {
  StandaloneJournal journal;
  const internal::Instant now = journal.mirror().Now();
  StandaloneJournal::Known known = {.heard = now.Before(kHeardAgeMs),
                                    .no_offsets_at = now.Before(kNoOffsetsAgeMs)};
  known.clock.Observe(kSourceTimeMs, now, /*fresh=*/false, {});
  txn::CoordinatorLog::Saved offsets = SavedOffsets();
  offsets.runs.groups.push_back({"job", {kLeftOutTopic, 0}});
  for (const txn::CoordinatorLog::Saved& saved : {offsets, SavedStates()}) {
    known.logs.emplace(saved.progress.id,
                       internal::FollowedLog{txn::CoordinatorLog(saved), now.Before(kLevelAgeMs)});
  }
  const txn::Outlook earlier = {.log = kStateLog, .read = {LeaderEpoch(51), Offset(52)}};
  journal.Store(known.Snapshot(journal.mirror()).value(),
                journal.EncodeOutlooks({LastOutlooks()[0], earlier}));
  journal.AppendOutlooks(journal.EncodeOutlooks({LastOutlooks()[1]}));
  return journal.batches();
}

}  // namespace kmirror::stored_2_0

#endif  // KMIRROR_TESTS_RELEASE_STORED_JOURNAL_2_0_H_
