#include "kmirror/cli/output/describe_text.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "kmirror/cli/output/attention.h"
#include "kmirror/cli/output/table.h"
#include "kmirror/cli/output/totals.h"
#include "kmirror/cli/output/zero_loss_text.h"

namespace kmirror::cli {
namespace {

using wire::DescribedMirror;
using wire::DescribedPartition;

constexpr Table::Column kTopicColumn = {"TOPIC", 40, true};
constexpr Table::Column kPartitionColumn = {"PARTITION", 10};
constexpr char kUnknown[] = "unknown";
constexpr char kAbsent[] = "the local topic does not exist yet";

bool IsStopped(const DescribedPartition& partition) { return partition.state == "STOPPED"; }

std::string LagTime(const DescribedPartition& partition) {
  return partition.lag_ms < 0 && !IsStopped(partition) ? kUnknown : MillisText(partition.lag_ms);
}

std::string Retries(const DescribedMirror& mirror, const DescribedPartition& partition) {
  if (partition.retry_attempt < 0) return "NonRetryable";
  return absl::StrCat(partition.retry_attempt, "/", NumberText(mirror.retry_attempts_max));
}

std::vector<std::string> NewsOf(const DescribedPartition& partition) {
  std::vector<std::string> news;
  if (partition.error_message) news.push_back("error: " + *partition.error_message);
  if (!partition.waiting_for.empty()) news.push_back("waiting: " + partition.waiting_for);
  for (const OffsetRange& range : partition.lost) {
    news.push_back(
        absl::StrCat("the source deleted offsets ", RangeText(range), " before they were copied"));
  }
  if (partition.cut) {
    news.push_back(
        absl::StrCat("offsets ", RangeText(*partition.cut),
                     partition.aligned ? " were truncated" : " were or will be truncated",
                     "; --salvage lists the backups"));
  }
  if (partition.set_aside) {
    news.push_back(
        absl::StrCat("offsets ", RangeText(*partition.set_aside),
                     partition.aligned ? " were" : " were or will be",
                     " set aside: removed from this log, though they were also on the source"));
  }
  if (partition.stray_offsets > 0) {
    news.push_back(absl::StrCat("the old source has ", Counted(partition.stray_offsets, "offset"),
                                " that this cluster lacks; a producer may still be writing there"));
  }
  if (partition.suspect) {
    news.emplace_back(
        IsStopped(partition)
            ? "suspect: it was stopped before the mirror had checked it, so it may be "
              "missing records, or still hold records that the source has deleted"
            : "suspect: it may be missing records, or still hold records that the source has "
              "deleted, until the mirror has compared it with the source or copied it again");
  }
  return news;
}

std::string OwnRetentionText(const std::vector<wire::MirrorSetting>& settings) {
  std::string text =
      "the mirror topic has a retention of its own, so it may delete records that the source still "
      "has:";
  for (const auto& [name, value] : settings) {
    absl::StrAppend(&text, " ", name, "=", value.value_or(""));
  }
  return text;
}

// Empty for a mirror that has stopped, or that syncs no groups.
std::string GroupsText(const DescribedMirror& mirror) {
  const wire::DescribedSyncStep& groups = GroupsOf(mirror);
  const auto runs = [](const auto& topic) { return topic.desired_state != "STOPPED"; };
  if (groups.step.empty() || std::ranges::none_of(mirror.topics, runs)) return "";
  const int64_t age = groups.last_success_age_ms;
  return absl::StrCat(mirror.mirror_name, ": the offsets of ",
                      groups.group_count < 0 ? "its groups" : Counted(groups.group_count, "group"),
                      " are ", age < 0 ? "of unknown age" : MillisText(age) + " old");
}

std::vector<std::string> Notes(const Description& description,
                               const Selection<DescribedPartition>& selection) {
  std::vector<std::string> notes;
  for (const DescribedMirror& mirror : description.mirrors) {
    if (std::string text = GroupsText(mirror); !text.empty()) notes.push_back(std::move(text));
  }
  std::ranges::move(ZeroLossNotes(description), std::back_inserter(notes));
  std::ranges::move(Warnings(description), std::back_inserter(notes));
  for (const DescribedMirror& mirror : description.mirrors) {
    std::ranges::move(PartitionNotes(mirror, &selection), std::back_inserter(notes));
  }
  return notes;
}

std::string RateText(std::optional<double> rate) {
  return rate ? absl::StrFormat("%.*f", *rate > 0 && *rate < 10 ? 1 : 0, *rate) : "-";
}

std::string TimeLeftText(std::optional<absl::Duration> time) {
  if (!time) return kUnknown;
  if (*time == absl::ZeroDuration()) return "done";
  if (*time == absl::InfiniteDuration()) return "not gaining";
  return TimeText(absl::Ceil(*time, absl::Seconds(1)));
}

// Of the partitions that are not stopped.
std::string WatchSummary(const WatchReport& report, const DescribedMirror& mirror) {
  int64_t running = 0;
  int64_t unknown = 0;
  int64_t lag = 0;
  CatchUp total{0, 0, absl::ZeroDuration()};
  ForEachPartition(mirror, [&](const std::string& topic, const DescribedPartition& partition) {
    if (IsStopped(partition)) return;
    ++running;
    partition.lag < 0 ? ++unknown : lag += partition.lag;
    total = total + report.catch_up.at(mirror.mirror_name).at({topic, partition.partition_index});
  });
  if (const int64_t absent = std::ranges::count_if(mirror.topics, IsAbsent); absent > 0) {
    return absl::StrCat(mirror.mirror_name, ": lag unknown for ", Counted(absent, "absent topic"));
  }
  if (running == 0) return mirror.mirror_name + ": nothing is being mirrored";
  if (unknown > 0) {
    return absl::StrCat(mirror.mirror_name, ": lag unknown for ", unknown, " of ",
                        Counted(running, "partition"));
  }
  std::string line = absl::StrCat(mirror.mirror_name, ": lag ", lag);
  if (total.offsets_per_second) {
    absl::StrAppend(&line, ", ", RateText(total.offsets_per_second), " offsets/s");
  }
  if (total.bytes_per_second) {
    absl::StrAppend(&line, ", ", BytesText(std::llround(*total.bytes_per_second)), "/s");
  }
  return absl::StrCat(line, ", catch-up: ", TimeLeftText(total.time_left));
}

std::string WatchTable(const WatchReport& report, const Selection<DescribedPartition>& selection,
                       bool wide) {
  const auto fit = [wide](auto cells) {
    if (!wide) cells.erase(cells.begin() + 2, cells.begin() + 4);
    return cells;
  };
  std::vector<Table::Column> columns;
  for (const char* title : {"MIRROR", "PARTITION", "SOURCE-OFFSET", "DESTINATION-OFFSET", "LAG",
                            "STATE", "LAG-TIME", "LAST-FETCH", "OFFSETS/S", "CATCH-UP"}) {
    columns.push_back({title});
  }
  Table table(fit(columns));
  for (const DescribedMirror& mirror : report.description.mirrors) {
    ForEachPartition(mirror, [&](const std::string& topic, const DescribedPartition& partition) {
      if (!selection.Shows(partition)) return;
      const TopicPartition id{topic, partition.partition_index};
      const CatchUp& pace = report.catch_up.at(mirror.mirror_name).at(id);
      table.Add(fit(std::vector<std::string>{
          mirror.mirror_name, id.ToString(), NumberText(partition.source_offset.value()),
          NumberText(partition.destination_offset.value()), NumberText(partition.lag),
          partition.state, LagTime(partition), MillisText(partition.last_fetch_age_ms),
          RateText(pace.offsets_per_second),
          IsStopped(partition) ? "-" : TimeLeftText(pace.time_left)}));
    });
  }
  return table.Text();
}

}  // namespace

std::string RangeText(const OffsetRange& range) {
  if (range.empty()) return "-";
  return absl::StrCat(range.begin.value(), "-", range.end.value() - 1);
}

std::string DescribeText(const Description& description, Detail detail) {
  const auto selection = Select(description, detail);
  Table table({kMirrorColumn,
               kTopicColumn,
               kPartitionColumn,
               {"SOURCE-OFFSET", 15},
               {"DESTINATION-OFFSET", 18},
               {"LAG", 10},
               {"STATE", 12},
               {"LAG-TIME", 8},
               {"LAST-FETCH"}});
  for (const DescribedMirror& mirror : description.mirrors) {
    ForEachPartition(mirror, [&](const std::string& topic, const DescribedPartition& partition) {
      if (!selection.Shows(partition)) return;
      table.Add({mirror.mirror_name, topic, NumberText(partition.partition_index),
                 NumberText(partition.source_offset.value()),
                 NumberText(partition.destination_offset.value()), NumberText(partition.lag),
                 partition.state, LagTime(partition), MillisText(partition.last_fetch_age_ms)});
    });
  }
  return Paragraphs(
      {selection.hides_all() ? "" : table.Text(), Lines(Notes(description, selection)),
       selection.is_long() ? selection.Omissions() + TotalsText(description.mirrors) : ""});
}

std::string FailureTable(const Mirrors& mirrors) {
  constexpr size_t kErrorWidth = 80;
  Table table({kMirrorColumn, kTopicColumn, kPartitionColumn, {"RETRY", 7}, {"ERROR"}});
  int64_t failed = 0;
  int64_t given_up = 0;
  for (const DescribedMirror& mirror : mirrors) {
    ForEachPartition(mirror, [&](const std::string& topic, const DescribedPartition& partition) {
      table.Add({mirror.mirror_name, topic, NumberText(partition.partition_index),
                 Retries(mirror, partition),
                 KeepFront(partition.error_message.value_or("-"), kErrorWidth)});
      ++failed;
      given_up += partition.retry_attempt < 0 ? 1 : 0;
    });
  }
  if (failed <= kShortReportRowsMax) return table.Text();
  return Paragraphs({table.Text(), Lines({absl::StrCat("Total: ", failed, " FAILED partitions, ",
                                                       given_up, " of them NonRetryable.")})});
}

std::string WatchText(const WatchReport& report, size_t columns, Detail detail) {
  std::vector<std::string> head = {DateText(report.time)};
  if (!report.error.ok()) {
    head.push_back(absl::StrCat("cannot describe: ", report.error.message()));
    return Lines(head);
  }
  for (const DescribedMirror& mirror : report.description.mirrors) {
    head.push_back(WatchSummary(report, mirror));
  }
  // They come first, since a long table is cut off at the foot of the screen.
  const auto selection = Select(report.description, detail);
  std::ranges::move(Notes(report.description, selection), std::back_inserter(head));
  if (selection.hides_all()) return Lines(head) + selection.Omissions();
  std::string table = WatchTable(report, selection, /*wide=*/true);
  constexpr size_t kLastCellOverhang = 3;
  if (table.find('\n') + kLastCellOverhang >= columns) {
    table = WatchTable(report, selection, /*wide=*/false);
  }
  return Lines(head) + selection.Omissions() + table;
}

bool HasNews(const DescribedPartition& partition) { return !NewsOf(partition).empty(); }

std::vector<std::string> PartitionNotes(const DescribedMirror& mirror,
                                        const Selection<DescribedPartition>* selection) {
  std::map<std::string, std::vector<std::string>> sharers;
  for (const wire::DescribedTopic& topic : mirror.topics) {
    if (IsAbsent(topic)) sharers[kAbsent].push_back(topic.topic_name);
    if (topic.own_retention) {
      sharers[OwnRetentionText(*topic.own_retention)].push_back(topic.topic_name);
    }
    if (std::ranges::any_of(topic.partitions, &Offset::known,
                            &DescribedPartition::left_out_below)) {
      sharers["--from has left its older records out"].push_back(topic.topic_name);
    }
  }
  std::set<std::string> shown;
  for (const auto& [news, topics] : sharers) shown.insert(news);
  ForEachPartition(mirror, [&](const std::string& topic, const DescribedPartition& partition) {
    for (const std::string& news : NewsOf(partition)) {
      if (selection == nullptr || selection->Shows(partition)) shown.insert(news);
      sharers[news].push_back(PartitionName(topic, partition.partition_index));
    }
  });
  std::vector<std::string> notes;
  notes.reserve(shown.size());
  for (const std::string& news : shown) {
    notes.push_back(absl::StrCat(mirror.mirror_name, ": ", FirstFew(sharers[news]), ": ", news));
  }
  return notes;
}

std::vector<std::string> AbsentTopics(const Mirrors& mirrors) {
  std::vector<std::string> lines;
  for (const DescribedMirror& mirror : mirrors) {
    std::vector<std::string> names;
    for (const wire::DescribedTopic& topic : mirror.topics) {
      if (IsAbsent(topic)) names.push_back(topic.topic_name);
    }
    if (names.empty()) continue;
    lines.push_back(absl::StrCat(mirror.mirror_name, ": ", FirstFew(names), ": ", kAbsent));
  }
  return lines;
}

std::vector<std::string> Warnings(const Description& description) {
  std::vector<std::string> notes = description.warnings;
  std::ranges::move(ZeroLossWarnings(description), std::back_inserter(notes));
  for (const DescribedMirror& mirror : description.mirrors) {
    for (const wire::DescribedSyncStep& step : mirror.sync_steps) {
      for (const std::string& warning : step.warnings) {
        notes.push_back(absl::StrCat(mirror.mirror_name, ": ", step.step, ": ", warning));
      }
      if (step.error.empty()) continue;
      const int64_t age = step.last_success_age_ms;
      notes.push_back(
          absl::StrCat(mirror.mirror_name, ": cannot sync ", step.step, ": ", step.error,
                       age < 0 ? "" : absl::StrCat(" (last success ", MillisText(age), " ago)")));
    }
    for (const std::string& promise : mirror.weaker_promises) {
      notes.push_back(absl::StrCat(mirror.mirror_name, ": ", promise));
    }
  }
  return notes;
}

}  // namespace kmirror::cli
