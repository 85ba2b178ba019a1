// --describe, once or again and again.
#include <algorithm>
#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "kmirror/cli/actions/actions.h"
#include "kmirror/cli/actions/topic_filter.h"
#include "kmirror/cli/output/catch_up.h"
#include "kmirror/cli/output/describe_text.h"

namespace kmirror::cli {
namespace {

// By mirror and partition.
using Meters = std::map<std::pair<std::string, TopicPartition>, CatchUpMeter>;

void KeepFailedPartitions(Mirrors& mirrors) {
  for (wire::DescribedMirror& mirror : mirrors) {
    for (wire::DescribedTopic& topic : mirror.topics) {
      std::erase_if(topic.partitions, [](const auto& each) { return each.state != "FAILED"; });
    }
    std::erase_if(mirror.topics, [](const auto& topic) { return topic.partitions.empty(); });
  }
}

absl::StatusOr<Description> Read(const Session& session, const client::Deadline& deadline) {
  const absl::StatusOr<TopicFilter> filter = TopicFilter::Create(session.options().topics);
  if (!filter.ok()) return filter.status();
  auto description =
      client::DescribeUntil(session.client(), {.mirror_names = session.MirrorFilter()}, deadline);
  if (!description.ok()) return description;
  if (absl::Status found = filter->Apply(description->mirrors); !found.ok()) return found;
  if (session.options().failed) KeepFailedPartitions(description->mirrors);
  return description;
}

// Forgets the partitions that are no longer described.
WatchReport Measure(absl::StatusOr<Description> description, absl::Time now, Meters& meters) {
  WatchReport report{.time = now, .error = description.status()};
  if (description.ok()) report.description = *std::move(description);
  Meters before = std::exchange(meters, {});
  for (const wire::DescribedMirror& mirror : report.description.mirrors) {
    ForEachPartition(mirror, [&](const std::string& topic, const auto& partition) {
      const Meters::key_type key{mirror.mirror_name, {topic, partition.partition_index}};
      CatchUpMeter& meter = meters[key] = std::move(before[key]);
      report.catch_up[key.first][key.second] = meter.Add(now, partition);
    });
  }
  return report;
}

// JSON has only partitions, and so no other place for a topic that has none.
std::vector<std::string> JsonWarnings(const Description& description) {
  std::vector<std::string> warnings = Warnings(description);
  std::ranges::move(AbsentTopics(description.mirrors), std::back_inserter(warnings));
  return warnings;
}

void Draw(const Session& session, const WatchReport& report) {
  const Stream& out = session.environment().out;
  if (session.options().json) {
    out.text << WatchJson(report, JsonWarnings(report.description)) << std::flush;
    return;
  }
  const std::optional<TerminalSize> terminal = out.terminal();
  const size_t columns = terminal ? terminal->columns : std::numeric_limits<size_t>::max();
  DrawScreen(out, WatchText(report, columns, session.detail()));
}

}  // namespace

absl::Status Describe(Session& session) {
  const absl::StatusOr<Description> description = Read(session, session.deadline());
  if (!description.ok()) return description.status();
  std::ostream& out = session.environment().out.text;
  if (session.options().json) {
    out << PartitionsJson(description->mirrors);
    for (const std::string& warning : JsonWarnings(*description)) session.Warn(warning);
  } else if (session.options().failed) {
    out << FailureTable(description->mirrors);
    for (const std::string& warning : description->warnings) session.Warn(warning);
  } else {
    out << DescribeText(*description, session.detail());
  }
  return absl::OkStatus();
}

absl::Status Watch(Session& session) {
  const Environment& environment = session.environment();
  Meters meters;
  for (bool first = true;; first = false) {
    client::Deadline deadline = session.deadline();
    if (!first) deadline.time = environment.clock.now() + session.options().interval / 2;
    absl::StatusOr<Description> description = Read(session, deadline);
    absl::Status status = description.status();
    // A broker may restart under a watch, but a wrong address should not look like that.
    if (!status.ok() && (first || !client::IsTransient(status))) return status;
    Draw(session, Measure(std::move(description), environment.clock.now(), meters));
    if (!environment.out.text || session.time_left() < session.options().interval) return status;
    environment.clock.sleep(session.options().interval);
  }
}

}  // namespace kmirror::cli
