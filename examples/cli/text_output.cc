#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "kmirror/examples/cli/output.h"

namespace kmirror::cli {
namespace {

using wire::DescribedMirror;
using wire::DescribedPartition;

class Table {
 public:
  struct Column {
    const char* title;
    size_t width;
    // A longer value is cut from the front. Others, such as numbers, overflow.
    bool is_name = false;
  };

  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {
    std::vector<std::string> titles;
    titles.reserve(columns_.size());
    for (const Column& column : columns_) titles.emplace_back(column.title);
    Add(titles);
  }

  void Add(const std::vector<std::string>& cells) {
    for (size_t i = 0; i < cells.size(); ++i) {
      const size_t width = columns_[i].width;
      std::string cell = Printable(cells[i]);
      if (columns_[i].is_name && cell.size() > width)
        cell.replace(0, cell.size() - width + 3, "...");
      if (i + 1 < cells.size()) cell.resize(std::max(cell.size(), width) + 1, ' ');
      text_ += cell;
    }
    text_ += '\n';
  }

  const std::string& text() const { return text_; }

 private:
  std::vector<Column> columns_;
  std::string text_;
};

constexpr Table::Column kMirrorColumn = {"MIRROR", 30, true};
constexpr Table::Column kTopicColumn = {"TOPIC", 40, true};
constexpr Table::Column kPartitionColumn = {"PARTITION", 10};

std::string Number(int64_t value) { return value < 0 ? "-" : absl::StrCat(value); }

std::string Age(int64_t ms) {
  return absl::FormatDuration(absl::Seconds(ms / 1000)) + (ms < 1000 ? "s" : "");
}

std::string Range(const wire::DescribedRange& range) {
  return absl::StrCat(range.begin.value(), "-", range.end.value() - 1);
}

std::string Retries(const DescribedMirror& mirror, const DescribedPartition& partition) {
  if (partition.retry_attempt < 0) return "NonRetryable";
  return absl::StrCat(partition.retry_attempt, "/", Number(mirror.retry_attempts_max));
}

// At most `bytes_max`, and never the half of a character.
std::string Head(std::string text, size_t bytes_max) {
  if (text.size() <= bytes_max) return text;
  size_t end = bytes_max - 3;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0) == 0x80) --end;
  return text.replace(end, std::string::npos, "...");
}

std::vector<std::string> NewsOf(const DescribedPartition& partition) {
  std::vector<std::string> news;
  if (partition.error_message) news.push_back("error: " + *partition.error_message);
  if (!partition.waiting_for.empty()) news.push_back("waiting: " + partition.waiting_for);
  for (const wire::DescribedRange& range : partition.lost) {
    news.push_back(
        absl::StrCat("the source deleted offsets ", Range(range), " before they were copied"));
  }
  if (partition.cut)
    news.push_back(absl::StrCat("offsets ", Range(*partition.cut), " were cut from this log"));
  if (partition.suspect) {
    news.emplace_back(
        "suspect: out of touch for longer than delete.retention.ms, it may have "
        "missed tombstones and transaction markers");
  }
  return news;
}

void AddPartitionNotes(const DescribedMirror& mirror, std::vector<std::string>& notes) {
  struct Sharers {
    std::vector<std::string> partitions;
    int64_t fetch_age_ms = -1;
  };
  std::map<std::string, Sharers> by_news;
  for (const wire::DescribedTopic& topic : mirror.topics) {
    if (topic.partitions.empty() && topic.desired_state != "STOPPED") {
      by_news["the local topic does not exist yet"].partitions.push_back(topic.topic_name);
    }
    for (const DescribedPartition& partition : topic.partitions) {
      for (const std::string& news : NewsOf(partition)) {
        Sharers& sharers = by_news[news];
        sharers.partitions.push_back(
            absl::StrCat(topic.topic_name, "-", partition.partition_index));
        if (!absl::StartsWith(news, "waiting")) continue;
        sharers.fetch_age_ms = std::max(sharers.fetch_age_ms, partition.last_fetch_age_ms);
      }
    }
  }
  for (const auto& [news, sharers] : by_news) {
    const int64_t age = sharers.fetch_age_ms;
    notes.push_back(
        absl::StrCat(mirror.mirror_name, ": ", FirstFew(sharers.partitions), ": ", news,
                     age < 0 ? "" : absl::StrCat(" (last good fetch ", Age(age), " ago)")));
  }
}

}  // namespace

std::string Printable(absl::string_view text) {
  std::string printable(text);
  std::ranges::replace_if(printable, absl::ascii_iscntrl, ' ');
  return printable;
}

std::string FirstFew(const std::vector<std::string>& items) {
  constexpr ptrdiff_t kShownMax = 10;
  const ptrdiff_t shown = std::min(std::ssize(items), kShownMax);
  std::string text = absl::StrJoin(items.begin(), items.begin() + shown, ", ");
  if (shown < std::ssize(items))
    absl::StrAppend(&text, " and ", std::ssize(items) - shown, " more");
  return text;
}

std::string OutcomeText(const Outcome& outcome) {
  if (!outcome.topics) return absl::StrCat(outcome.verb, " mirror ", outcome.mirror, ".\n");
  std::vector<std::string> done;
  for (const wire::MirrorTopicResult& topic : *outcome.topics) {
    if (topic.error.code == ErrorCode::kNone) done.push_back(topic.topic_name);
  }
  if (done.empty() && !outcome.topics->empty()) return "";
  const std::string line = absl::StrCat(
      outcome.verb, " ", done.size(), done.size() == 1 ? " topic" : " topics", " of mirror ",
      outcome.mirror, done.empty() ? "" : ": ", FirstFew(done), ".",
      outcome.writable && !done.empty() ? " Each of their partitions is writable." : "");
  return Printable(line) + "\n";
}

std::string ListTable(const std::vector<wire::ListClusterMirrorsResponse::Mirror>& mirrors) {
  Table table(
      {kMirrorColumn, {"TOPICS", 10}, {"SOURCE-CLUSTER-ID", 26}, {"SOURCE-BOOTSTRAP-SERVER", 50}});
  for (const auto& mirror : mirrors) {
    table.Add({mirror.mirror_name, absl::StrCat(mirror.topic_names.size()),
               mirror.source_cluster_id, mirror.source_bootstrap});
  }
  return table.text();
}

std::string PartitionTable(const Mirrors& mirrors) {
  Table table({kMirrorColumn,
               kTopicColumn,
               kPartitionColumn,
               {"SOURCE-OFFSET", 15},
               {"DESTINATION-OFFSET", 18},
               {"LAG", 10},
               {"STATE", 12}});
  for (const DescribedMirror& mirror : mirrors) {
    for (const wire::DescribedTopic& topic : mirror.topics) {
      for (const DescribedPartition& partition : topic.partitions) {
        table.Add({mirror.mirror_name, topic.topic_name, Number(partition.partition_index),
                   Number(partition.source_offset.value()),
                   Number(partition.destination_offset.value()), Number(partition.lag),
                   partition.state});
      }
    }
  }
  return table.text();
}

std::string FailureTable(const Mirrors& mirrors) {
  constexpr size_t kErrorWidth = 80;
  Table table(
      {kMirrorColumn, kTopicColumn, kPartitionColumn, {"RETRY", 7}, {"ERROR", kErrorWidth}});
  for (const DescribedMirror& mirror : mirrors) {
    for (const wire::DescribedTopic& topic : mirror.topics) {
      for (const DescribedPartition& partition : topic.partitions) {
        table.Add({mirror.mirror_name, topic.topic_name, Number(partition.partition_index),
                   Retries(mirror, partition),
                   Head(partition.error_message.value_or("-"), kErrorWidth)});
      }
    }
  }
  return table.text();
}

std::vector<std::string> PartitionNotes(const Mirrors& mirrors) {
  std::vector<std::string> notes;
  for (const DescribedMirror& mirror : mirrors) AddPartitionNotes(mirror, notes);
  return notes;
}

std::vector<std::string> MirrorNotes(const Mirrors& mirrors) {
  std::vector<std::string> notes;
  for (const DescribedMirror& mirror : mirrors) {
    for (const wire::DescribedSyncStep& step : mirror.sync_steps) {
      if (step.error.empty()) continue;
      const int64_t age = step.last_success_age_ms;
      notes.push_back(
          absl::StrCat(mirror.mirror_name, ": cannot sync ", step.step, ": ", step.error,
                       age < 0 ? "" : absl::StrCat(" (last success ", Age(age), " ago)")));
    }
    for (const std::string& promise : mirror.weaker_promises) {
      notes.push_back(absl::StrCat(mirror.mirror_name, ": ", promise));
    }
  }
  return notes;
}

}  // namespace kmirror::cli
