// Two logs, written as text, that answer a machine's questions as Kafka would.
#ifndef KMIRROR_TESTS_EPOCH_TWO_LOGS_H_
#define KMIRROR_TESTS_EPOCH_TWO_LOGS_H_

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "kmirror/epoch/machine.h"

namespace kmirror::epoch {

// A word for each offset, from 0 on:
//   2a   a record "a" of epoch 2        -a   one without an epoch
//   2_   a gap that compaction left     2.   a record that retention has deleted
//   2T   a record of a transaction      2C   its COMMIT marker
struct TextLog {
  explicit TextLog(absl::string_view text) {
    for (const absl::string_view word : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
      const LeaderEpoch epoch(word[0] == '-' ? -1 : word[0] - '0');
      epochs.Observe(epoch, end);
      if (word[1] == '.') start = end + 1;
      if (word[1] != '.' && word[1] != '_') batches.push_back(Record(epoch, word[1]));
      end = end + 1;
    }
  }

  wire::BatchHeader Record(LeaderEpoch epoch, char content) const {
    wire::BatchHeader batch{.base_offset = end,
                            .last_offset = end,
                            .leader_epoch = epoch,
                            .size = 100,
                            .crc = static_cast<uint32_t>(content),
                            .record_count = 1};
    if (content != 'T' && content != 'C') return batch;
    batch.producer_id = ProducerId(7);
    batch.attributes = content == 'T' ? 0x10 : 0x30;
    if (content == 'C') batch.control_type = wire::ControlType::kCommit;
    return batch;
  }

  // Two at a time, so that a machine has to read on.
  std::vector<wire::BatchHeader> From(Offset offset, Offset below) const {
    std::vector<wire::BatchHeader> found;
    for (const wire::BatchHeader& batch : batches) {
      if (batch.last_offset >= offset && batch.last_offset < below && found.size() < 2) {
        found.push_back(batch);
      }
    }
    return found;
  }

  std::vector<wire::BatchHeader> batches;
  EpochHistory epochs;
  Offset start{0};
  Offset end{0};
};

struct TwoLogs {
  TwoLogs(absl::string_view our_text, absl::string_view their_text)
      : ours(our_text), theirs(their_text) {}

  Logs Described() const {
    return {.copy = {.start = ours.start,
                     .end = ours.end,
                     .epochs = ours.epochs,
                     .trimmed_epoch = ours.start == ours.end ? ours.epochs.last_epoch() : kNoEpoch,
                     .can_truncate = can_truncate},
            .source = {.start = start_at_first,
                       .leader_epoch = has_topic_id ? leader_epoch : kNoEpoch,
                       .compacted = compacted,
                       .has_topic_id = has_topic_id,
                       .ends_epochs = ends_epochs,
                       .never_had_head = never_had_head}};
  }

  Answer operator()(ReadLocal q) const { return ours.From(q.from, ours.end); }
  Answer operator()(ListOpenTransactions) const { return ListOpenTransactions::Answer(); }
  Answer operator()(AskIfOwnRetention) const { return own_retention; }
  Answer operator()(AskLogStart) const { return theirs.start; }
  Answer operator()(CompareLeaderEpoch q) const { return leader_epoch <=> q.epoch; }
  Answer operator()(AskIfCompacted) const { return compacted; }
  Answer operator()(LookUpMirror) const { return mirror; }
  Answer operator()(AskEpochEnd q) const {
    return knows_epochs && ends_epochs ? theirs.epochs.EndOf(q.epoch, theirs.end) : EpochEnd();
  }
  Answer operator()(ReadSource q) const {
    if (refuses_reads || q.from < theirs.start || q.from > theirs.end) {
      return SourceBatches{.out_of_range = true};
    }
    return SourceBatches{.batches = theirs.From(q.from, silent ? Offset(0) : high_watermark),
                         .high_watermark = high_watermark,
                         .is_gap = compacted && !silent};
  }

  // How the machine ends, in words.
  template <typename Outcome, typename Words>
  std::string Run(Machine<Outcome> machine, Words words) const {
    for (int asked = 0; const auto* question = std::get_if<Question>(&machine.Next()); ++asked) {
      if (asked == 1000 || !machine.Take(std::visit(*this, *question)).ok()) return "stuck";
    }
    if (std::holds_alternative<Wait>(machine.Next())) return "wait";
    if (const auto* refusal = std::get_if<Refusal>(&machine.Next())) {
      using enum Refusal::Reason;
      if (refusal->reason == kUnrelatedTopic) return "refuse: unrelated";
      return refusal->reason == kDiverged ? "refuse: diverged" : "refuse: recreated";
    }
    return words(std::get<Outcome>(machine.Next()));
  }

  TextLog ours;
  TextLog theirs;
  Offset start_at_first = theirs.start;
  Offset high_watermark = theirs.end;
  LeaderEpoch leader_epoch = std::max(theirs.epochs.last_epoch(), LeaderEpoch(0));
  MirrorLookup mirror;
  bool can_truncate = true;
  bool has_topic_id = true;
  bool ends_epochs = true;
  bool never_had_head = false;
  bool compacted = false;
  bool own_retention = false;
  // Faults of the source: it answers (-1, -1), gives no batch, or OFFSET_OUT_OF_RANGE.
  bool knows_epochs = true;
  bool silent = false;
  bool refuses_reads = false;
};

inline std::string Losing(OffsetRange lost) {
  return lost.empty() ? "" : absl::StrCat(", lost ", lost.begin.value(), "-", lost.end.value() - 1);
}

}  // namespace kmirror::epoch

#endif  // KMIRROR_TESTS_EPOCH_TWO_LOGS_H_
