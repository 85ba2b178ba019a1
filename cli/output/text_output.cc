#include "kmirror/cli/output/text_output.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/cli/output/attention.h"
#include "kmirror/cli/output/describe_text.h"
#include "kmirror/cli/output/table.h"
#include "kmirror/cli/output/text.h"
#include "kmirror/cli/output/totals.h"
#include "kmirror/cli/output/zero_loss_text.h"

namespace kmirror::cli {
namespace {

using wire::DescribedPartition;
using wire::DescribedStop;

constexpr char kNamedInTheLog[] = "; the log of the broker that led the partition names each";

// Empty if every topic has failed. `more` is said of those that have not.
std::string Headline(const Outcome& outcome, absl::string_view more = "") {
  if (outcome.topics->empty()) {
    return Lines({absl::StrCat(outcome.verb, " 0 topics of mirror ", outcome.mirror, ".")});
  }
  std::vector<std::string> done;
  std::vector<std::string> drained;
  std::vector<std::string> running;
  for (const auto& [topic, error] : *outcome.topics) {
    if (error.code != ErrorCode::kNone) continue;
    if (outcome.running && outcome.running->contains(topic)) {
      running.push_back(topic);
    } else {
      (outcome.drained && outcome.drained->contains(topic) ? drained : done).push_back(topic);
    }
  }
  std::vector<std::string> lines;
  const auto tell = [&](absl::string_view verb, const std::vector<std::string>& topics) {
    if (topics.empty()) return;
    lines.push_back(absl::StrCat(verb, " ", Counted(std::ssize(topics), "topic"), " of mirror ",
                                 outcome.mirror, ": ", FirstFew(topics), ".", more));
  };
  tell(more.empty() ? "Drained, and asked to stop," : "Drained and stopped", drained);
  tell(outcome.verb, done);
  if (!running.empty())
    lines.push_back(absl::StrCat("Mirroring already: ", FirstFew(running), "."));
  return Lines(lines);
}

// `verb` is "truncated" or "set aside", and `tail` may be null.
std::string DropText(const wire::DescribedMirror& mirror, const DescribedPartition& partition,
                     const char* verb, OffsetRange range, const wire::DescribedTail* tail) {
  const std::string offsets = "offsets " + RangeText(range);
  if (tail != nullptr) {
    return absl::StrCat(verb, " ", offsets, ", saved as backup ", TailLabel(tail->name),
                        " on broker ", tail->name.broker.value(), ", in ", tail->location);
  }
  // A drop is recorded before it is made.
  if (!partition.aligned) return absl::StrCat(offsets, " will be ", verb);
  const bool waived = std::ranges::any_of(mirror.config, [](const wire::MirrorSetting& setting) {
    return setting.name == "mirror.preserve.tail" &&
           absl::EqualsIgnoreCase(setting.value.value_or(""), "false");
  });
  return absl::StrCat(verb, " ", offsets, ", ",
                      waived ? "with NO backup, since mirror.preserve.tail is false"
                             : "but their backup was not found");
}

void AddPlanNotes(const std::string& name, const wire::PlannedPartition& plan,
                  std::vector<std::string>& notes) {
  const auto note = [&](const OffsetRange& range, const auto&... what) {
    if (range.empty()) return;
    notes.push_back(absl::StrCat(name, ": offsets ", RangeText(range), " ", what...));
  };
  if (!plan.preserved) note(plan.cut, "would be truncated with NO backup");
  const char* fate = plan.preserved ? "would be set aside" : "would be removed with NO backup";
  note(plan.trimmed, fate, ", since the source has deleted them");
  if (plan.copy_again) note(plan.kept, fate, ", and copied again: ", *plan.copy_again);
  if (plan.set_aside_tail) note(*plan.set_aside_tail, fate, ", since the source has held them too");
  if (plan.left_out) note(*plan.left_out, "would be left out");
  note(plan.lost, "were deleted on the source before they were copied");
  if (MayBeAnotherTopic(plan)) {
    notes.push_back(
        name + ": neither a last mirror epoch nor its content shows that it is the source's topic");
  }
}

std::string StandingText(const DescribedStop::Group& group) {
  const int64_t here = group.stored_offset.value();
  if (!group.source_offset.known())
    return absl::StrCat("was beyond the log end, and was lowered to ", here);
  const std::string there = absl::StrCat(group.source_offset.value(), " on the source");
  if (!group.stored_offset.known()) return "has NO offset here, and is at offset " + there;
  return absl::StrCat("is at offset ", here, MaySkip(group) ? ", AHEAD of " : ", and at ", there);
}

void AddStopNotes(const std::string& name, const DescribedStop& stop,
                  std::vector<std::string>& notes) {
  const auto note = [&](const auto&... parts) {
    notes.push_back(absl::StrCat(name, ": ", parts...));
  };
  if (!stop.end_offset.known()) note("it was stopped before log alignment had finished");
  for (const DescribedStop::Transaction& aborted : stop.aborted) {
    note("aborted the transaction of producer ", aborted.producer_id.value(), " from offset ",
         aborted.first_offset.value(),
         aborted.committed_on.empty()
             ? ""
             : "; that producer COMMITTED on " + aborted.committed_on +
                   ", so the transaction may be torn: only partly committed");
  }
  if (const int64_t more = stop.aborted_count - std::ssize(stop.aborted); more > 0) {
    note("aborted ", Counted(more, "more transaction"), kNamedInTheLog);
  }
  for (const DescribedStop::Group& group : stop.clamped) {
    note("group ", group.group_id, " ", StandingText(group));
  }
  if (const int64_t more = stop.clamped_count - std::ssize(stop.clamped); more > 0) {
    note(Counted(more, "more group"), " did not keep the source's offset", kNamedInTheLog);
  }
}

// Empty if transactions touch none of the topics.
std::string RollbackText(const std::vector<wire::DescribedTopic>& topics, bool done,
                         Detail detail) {
  const std::optional<RollbackTotals> totals = TotalsOf(topics);
  if (!totals) return "";
  std::vector<std::string> lines;
  for (const std::string& doubt : totals->doubts) lines.push_back("  " + doubt);
  lines = Abridged(std::move(lines), detail);
  std::string taken = done ? "None had to be taken back." : "None would be taken back.";
  if (totals->transactions > 0) {
    taken = absl::StrCat(done ? "The stop took back " : "A stop would take back ",
                         Counted(totals->transactions, "transaction"), ", of the last ",
                         MillisText(totals->went_back_ms), " that had been copied.");
  }
  if (lines.empty()) {
    lines.push_back((done ? "Every transaction is whole. " : "Every transaction would be whole. ") +
                    taken);
  } else {
    lines.insert(lines.begin(), "Transactions may be torn:");
    lines.push_back(taken);
  }
  std::vector<std::string> cuts;
  for (const auto& [id, range] : totals->truncated) {
    cuts.push_back(absl::StrCat(id.ToString(), done ? ": truncated" : ": would truncate",
                                " offsets ", RangeText(range)));
  }
  const std::string sum = std::ssize(cuts) > kShortReportRowsMax ? TotalsText(*totals, done) : "";
  return Lines(lines) + Lines(Abridged(std::move(cuts), detail)) + sum;
}

std::string ObstacleTable(const std::vector<wire::DrainObstacle>& moving, Detail detail) {
  if (moving.empty()) return "";
  Table table({{"STILL-MOVING"}, {"LAG"}, {"REASON"}});
  const int64_t all = std::ssize(moving);
  const int64_t shown = detail == Detail::kAll ? all : std::min(all, kShortReportRowsMax);
  for (const wire::DrainObstacle& obstacle : std::span(moving).first(shown)) {
    table.Add({SubjectOf(obstacle), NumberText(obstacle.lag), obstacle.reason});
  }
  if (all <= kShortReportRowsMax) return table.Text();
  const std::string total =
      absl::StrCat("Total: ", all, " still moving.", shown < all ? " --all lists them all." : "");
  return Paragraphs({table.Text(), Lines({total})});
}

std::string PreflightText(const audit::Preflight& preflight, Detail detail) {
  std::map<std::string, std::vector<std::string>> by_subject;
  for (const auto& [subject, text] : preflight.findings) {
    by_subject[subject].push_back(absl::StrCat("  ", subject, ": ", text));
  }
  std::string text = by_subject.empty() ? "" : Lines({"Pre-flight check:"});
  for (auto& [subject, lines] : by_subject) text += Lines(Abridged(std::move(lines), detail));
  if (preflight.needed_bytes < 0) return text;
  return text +
         Lines({absl::StrCat("The copies need about ", BytesText(preflight.needed_bytes),
                             " of disk, and ", BytesText(preflight.free_bytes), " is free.")});
}

const char* KindText(const wire::DescribedTail& tail) {
  if (!tail.cut.known()) return "unknown";
  return tail.set_aside() ? "set-aside" : "truncated";
}

std::string VerdictText(const audit::Verification& result) {
  switch (result.verdict) {
    case audit::Verdict::kSame:
      return "same";
    case audit::Verdict::kDifferent:
      return absl::StrCat("DIFFERS at ", result.difference.value());
    case audit::Verdict::kUndecided:
      break;
  }
  return "UNDECIDED";
}

}  // namespace

std::string SubjectOf(const wire::DrainObstacle& obstacle) {
  if (obstacle.topic_name.empty()) return "the mirror";
  if (obstacle.partition_index < 0) return obstacle.topic_name;
  return PartitionName(obstacle.topic_name, obstacle.partition_index);
}

std::string ToText(const Outcome& outcome) {
  if (outcome.topics) return Headline(outcome);
  return Lines({absl::StrCat(outcome.verb, " mirror ", outcome.mirror, ".")});
}

std::string ToText(const StartReport& report, Detail detail) {
  const auto selection = Select(report, detail);
  std::vector<std::string> notes;
  ForEachPartition(report.mirror, [&](const std::string& topic, const DescribedPartition& each) {
    if (!selection.Shows(each)) return;
    const TopicPartition id{topic, each.partition_index};
    const auto note = [&](const char* verb, OffsetRange range, const auto& tails) {
      const auto found = tails.find(id);
      const wire::DescribedTail* tail = found == tails.end() ? nullptr : &found->second;
      notes.push_back(
          absl::StrCat(id.ToString(), ": ", DropText(report.mirror, each, verb, range, tail)));
    };
    if (each.cut) note("truncated", *each.cut, report.tails);
    if (each.set_aside) note("set aside", *each.set_aside, report.set_aside_tails);
  });
  // To repeat the start with --all would not tell what this one has truncated.
  const std::string omissions = notes.empty() ? "" : selection.Omissions("--describe --all");
  return Paragraphs({Headline(report.outcome) + Lines(notes),
                     selection.is_long() ? omissions + TotalsText(report) : ""});
}

std::string ToText(const DryRunReport& report, Detail detail) {
  const auto selection = Select(report, detail);
  Table table({{"TOPIC"}, {"PARTITION"}, {"KEEP"}, {"TRUNCATE"}, {"COPY"}});
  std::vector<std::string> notes;
  std::vector<std::string> created;
  std::vector<std::string> running;
  int64_t cut = 0;
  int64_t set_aside = 0;
  int64_t copied = 0;
  bool complete = true;
  for (const wire::PlannedTopic& topic : report.topics) {
    if (topic.error.code != ErrorCode::kNone) continue;
    if (topic.created) created.push_back(topic.topic_name);
    if (topic.running) running.push_back(topic.topic_name);
    for (const wire::PlannedPartition& plan : topic.partitions) {
      const bool known = plan.error.code == ErrorCode::kNone;
      const auto cell = [&](const auto& range) { return known ? RangeText(range) : "unknown"; };
      if (selection.Shows(plan)) {
        table.Add({topic.topic_name, NumberText(plan.partition_index), cell(KeptBy(plan)),
                   cell(plan.cut), cell(plan.copied)});
      }
      complete &= known;
      if (!known) continue;
      cut += plan.cut.size();
      set_aside += SetAsideBy(plan).size() + plan.set_aside_tail.value_or(OffsetRange()).size();
      copied += plan.copied.size();
      if (!selection.Shows(plan)) continue;
      AddPlanNotes(PartitionName(topic.topic_name, plan.partition_index), plan, notes);
    }
  }
  if (!created.empty()) notes.push_back("Would be created: " + FirstFew(created));
  if (!running.empty()) notes.push_back("Mirroring already: " + FirstFew(running));
  const char* bound = complete ? "" : "at least ";
  const std::string aside = set_aside == 0 ? "" : absl::StrCat(", set aside ", bound, set_aside);
  const std::string total =
      absl::StrCat("A start of ", report.mirror, " would truncate ", bound, Counted(cut, "offset"),
                   aside, " and copy ", bound, copied, ". Nothing was changed.");
  return Paragraphs({selection.hides_all() ? "" : table.Text(),
                     PreflightText(report.preflight, detail),
                     Lines(notes) + selection.Omissions() + Lines({total})});
}

std::string ToText(const StopReport& report, Detail detail) {
  if (!report.stopped) return ObstacleTable(report.moving, detail);
  const auto selection = Select(report, detail);
  Table table({{"TOPIC"},
               {"PARTITION"},
               {"LAST-MIRRORED"},
               {"LAST-KNOWN-LAG"},
               {"LAG-AGE"},
               {"ABORTED"},
               {"CLAMPED"},
               {"GROUPS"},
               {"OFFSETS-AGE"},
               {"WRITABLE"}});
  std::vector<std::string> notes;
  bool any = false;
  ForEachPartition(report.mirror, [&](const std::string& topic, const DescribedPartition& each) {
    if (!selection.Shows(each)) return;
    const DescribedStop stop = StopOf(each);
    table.Add({topic, NumberText(each.partition_index), NumberText(stop.end_offset.value() - 1),
               stop.lag < 0 ? "unknown" : NumberText(stop.lag), MillisText(stop.lag_age_ms),
               NumberText(stop.aborted_count), NumberText(stop.clamped_count),
               NumberText(stop.group_count),
               stop.offsets_age_ms < 0 ? "unknown" : MillisText(stop.offsets_age_ms),
               each.writable ? "yes" : "NO"});
    if (each.stop) AddStopNotes(PartitionName(topic, each.partition_index), stop, notes);
    any = true;
  });
  std::ranges::move(PartitionNotes(report.mirror, &selection), std::back_inserter(notes));
  return Paragraphs(
      {Headline(report.outcome, report.writable ? " Each of their partitions is writable." : ""),
       any ? table.Text() : "", Lines(notes),
       report.writable ? AcknowledgedText(report.mirror) +
                             RollbackText(report.mirror.topics, /*done=*/true, detail)
                       : "",
       selection.is_long() ? selection.Omissions() + TotalsText(report) : ""});
}

std::string ToText(const StopDryRunReport& report, Detail detail) {
  const std::string rollback = RollbackText(report.topics, /*done=*/false, detail);
  return Paragraphs({Headline(report.outcome, " Nothing was changed."),
                     rollback.empty() ? Lines({"Transactions do not touch them."}) : rollback});
}

std::string ToText(const VerifyReport& report, Detail detail) {
  const auto selection = Select(report, detail);
  Table table(
      {{"TOPIC"}, {"PARTITION"}, {"COMPARED"}, {"SAME-RECORDS"}, {"COMPACTED"}, {"RESULT"}});
  std::vector<std::string> notes;
  int64_t same = 0;
  for (const VerifiedPartition& each : report.partitions) {
    const TopicPartition& partition = each.partition;
    const audit::Verification& result = each.result;
    if (result.verdict == audit::Verdict::kSame) ++same;
    if (!selection.Shows(each)) continue;
    table.Add({partition.topic, NumberText(partition.partition), RangeText(result.compared),
               NumberText(result.same_records), NumberText(result.compacted_records),
               VerdictText(result)});
    if (result.verdict != audit::Verdict::kSame) continue;
    const auto note = [&](const OffsetRange& range, const char* why) {
      if (range.empty()) return;
      notes.push_back(absl::StrCat(partition.ToString(), ": offsets ", RangeText(range),
                                   " were not compared: ", why));
    };
    const auto [first, shared] = std::minmax(result.copy.begin, result.source.begin);
    note({first, shared}, first == result.copy.begin ? "the source no longer has them"
                                                     : "the copy begins after them");
    note(result.left_out, "the start has left them out on purpose");
    note(NotYetCopied(result), "they have not been copied");
  }
  const std::string passed =
      absl::StrCat(same, " of ", Counted(std::ssize(report.partitions), "partition"), " of mirror ",
                   report.mirror, " passed.");
  const std::string totals = selection.is_long() ? selection.Omissions() + TotalsText(report) : "";
  return Paragraphs(
      {selection.hides_all() ? "" : table.Text(), Lines(notes) + totals + Lines({passed})});
}

std::string ToText(const SalvageReport& report) {
  Table table(
      {{"NAME"}, {"KIND"}, {"OFFSETS"}, {"TRUNCATED-AT"}, {"SIZE"}, {"TIME"}, {"LOCATION"}});
  int64_t exported = 0;
  int64_t records = 0;
  std::vector<std::string> purged;
  for (const SalvageReport::Tail& each : report.tails) {
    const wire::DescribedTail& tail = each.described;
    table.Add({TailLabel(tail.name), KindText(tail), RangeText(tail.offsets),
               tail.set_aside() ? "-" : NumberText(tail.cut.value()), BytesText(tail.bytes),
               DateText(absl::FromUnixMillis(tail.time_ms)), tail.location});
    if (each.left_out) continue;
    ++exported;
    records += each.records;
    if (each.purged) purged.push_back(TailLabel(tail.name));
  }
  std::vector<std::string> notes;
  if (report.export_path) {
    notes.push_back(absl::StrCat("Exported ", Counted(records, "record"), " of ",
                                 Counted(exported, "backup"), " to ", *report.export_path, "."));
  }
  if (!purged.empty()) {
    notes.push_back(absl::StrCat("Purged ", Counted(std::ssize(purged), "backup"), ": ",
                                 FirstFew(purged), "."));
  }
  const bool is_long = std::ssize(report.tails) > kShortReportRowsMax;
  return Paragraphs({table.Text(), Lines(notes) + (is_long ? TotalsText(report) : "")});
}

std::string MirrorsText(const Mirrors& mirrors) {
  Table table(
      {kMirrorColumn, {"TOPICS", 10}, {"SOURCE-CLUSTER-ID", 26}, {"SOURCE-BOOTSTRAP-SERVER"}});
  const auto runs = [](const wire::DescribedTopic& topic) {
    return topic.desired_state != "STOPPED" && !topic.partitions.empty();
  };
  for (const wire::DescribedMirror& mirror : mirrors) {
    table.Add({mirror.mirror_name, absl::StrCat(std::ranges::count_if(mirror.topics, runs)),
               mirror.source_cluster_id.value_or(""), mirror.source_bootstrap.value_or("")});
  }
  return table.Text();
}

}  // namespace kmirror::cli
