#include "kmirror/metrics.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace kmirror {
namespace {

using state::PartitionState;
using Labels = std::map<std::string, std::string>;

struct EventMetric {
  Event event;
  absl::string_view name;
  absl::string_view help;
  double scale = 1;
};

// Counted for each mirror.
constexpr EventMetric kEventMetrics[] = {
    {Event::kBytesFetched, "fetched_bytes", "Bytes of batches read from the source."},
    {Event::kBytesAppended, "appended_bytes", "Bytes of batches written to the copy."},
    {Event::kThrottledMs, "throttled_seconds", "Time throttled by a rate limit or quota.", 1e-3},
    {Event::kFetchAnswered, "fetches", "Fetches that the source answered."},
    {Event::kFetchFailed, "fetch_failures", "Fetches that failed."},
    {Event::kFetcherAdded, "added_fetchers", "Connections opened for partitions that were behind."},
    {Event::kCorruptBatchDropped, "corrupt_batches", "Batches that failed their checks."},
    {Event::kReactiveBump, "reactive_bumps", "Epoch bumps for which copying waited."},
    {Event::kProactiveBump, "proactive_bumps", "Epoch bumps made ahead of need."},
    {Event::kTailCut, "cuts", "Truncations of mirror partitions."},
    {Event::kOffsetsCut, "cut_offsets", "Offsets that those truncations removed."},
    {Event::kComparedAgain, "comparisons", "Partitions compared with the source in full."},
    {Event::kCopiedAgain, "repeated_copies", "Partitions copied again from their start."},
    {Event::kOffsetsLost, "lost_offsets", "Offsets that the source deleted before their copy."},
    {Event::kTransactionsAborted, "aborted_transactions", "Transactions that a stop aborted."},
    {Event::kGroupOffsetsSynced, "synced_group_offsets", "Group offsets taken from the source."},
    {Event::kGroupOffsetsClamped, "clamped_group_offsets", "Group offsets lowered to the log end."},
};

// The KIP counts these for the whole broker.
struct SyncFailure {
  Event event;
  absl::string_view step;
  absl::string_view kip_name;
};

constexpr SyncFailure kSyncFailures[] = {
    {Event::kTopicSyncFailed, "topics", "TopicMetadataRefreshError"},
    {Event::kConfigSyncFailed, "configs", "TopicConfigSyncError"},
    {Event::kGroupSyncFailed, "groups", "ConsumerGroupOffsetSyncError"},
    {Event::kShareGroupSyncFailed, "share_groups", "ShareGroupOffsetSyncError"},
    {Event::kAclSyncFailed, "acls", "AclSyncError"},
};

std::string CamelCase(absl::string_view snake_case) {
  std::string camel;
  for (const absl::string_view word : absl::StrSplit(snake_case, '_')) {
    camel += absl::ascii_toupper(word.front());
    camel += absl::AsciiStrToLower(word.substr(1));
  }
  return camel;
}

std::string JmxValue(absl::string_view text) {
  if (!text.empty() && text.find_first_of(",=:\"*?\\\n") == absl::string_view::npos) {
    return std::string(text);
  }
  const std::string escaped = absl::StrReplaceAll(
      text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"*", "\\*"}, {"?", "\\?"}, {"\n", "\\n"}});
  return absl::StrCat("\"", escaped, "\"");
}

std::string JmxName(absl::string_view type, absl::string_view name, const Labels& tags = {}) {
  std::string full = absl::StrCat("kafka.server.mirror:type=", type, ",name=", name);
  for (const auto& [key, value] : tags) {
    absl::StrAppend(&full, ",", key == "mirror" ? "mirrorName" : key, "=", JmxValue(value));
  }
  return full;
}

class Series {
 public:
  // Without a `jmx_name` from the KIP, the bean is named after the series.
  void Gauge(absl::string_view name, absl::string_view help, const Labels& labels,
             std::optional<double> value, std::string jmx_name = "") {
    if (!value) return;
    if (jmx_name.empty()) jmx_name = JmxName("Mirror", CamelCase(name), labels);
    all_.push_back({absl::StrCat("kmirror_", name), labels, std::move(jmx_name), std::string(help),
                    Metric::Kind::kGauge, *value});
  }

  void Counter(absl::string_view name, absl::string_view help, const Labels& labels, double value,
               std::string jmx_name = "") {
    Gauge(name, help, labels, value, std::move(jmx_name));
    all_.back().name += "_total";
    all_.back().kind = Metric::Kind::kCounter;
  }

  std::vector<Metric> Sorted() && {
    std::ranges::stable_sort(all_, {}, &Metric::name);
    return std::move(all_);
  }

 private:
  std::vector<Metric> all_;
};

// Whether the operator expects the partition to keep up with its source.
bool ShouldFollow(const PartitionStatus& partition) {
  return partition.state != PartitionState::kPausing &&
         partition.state != PartitionState::kPaused &&
         partition.state != PartitionState::kStopping &&
         partition.state != PartitionState::kStopped;
}

std::optional<double> SecondsSince(std::optional<absl::Time> then, absl::Time now) {
  if (!then) return std::nullopt;
  return std::max(absl::ToDoubleSeconds(now - *then), 0.0);
}

// One partition's unknown makes its topic's unknown: a figure of the rest would reassure wrongly.
struct TopicLag {
  std::optional<double> offsets = 0;
  std::optional<double> seconds = 0;
  std::optional<absl::Time> oldest_fetch = absl::InfiniteFuture();

  void Add(const PartitionStatus& partition) {
    if (!partition.lag) offsets.reset();
    if (offsets) *offsets += static_cast<double>(*partition.lag);
    if (!partition.time_lag) seconds.reset();
    if (seconds) seconds = std::max(*seconds, absl::ToDoubleSeconds(*partition.time_lag));
    // An unset optional is below every time.
    oldest_fetch = std::min(oldest_fetch, partition.last_fetch);
  }
};

void AddTopics(Series& series, const MirrorStatus& mirror, absl::Time now) {
  std::map<std::string, TopicLag> topics;
  for (const PartitionStatus& partition : mirror.partitions) {
    if (ShouldFollow(partition)) topics[partition.partition.topic].Add(partition);
  }
  const Labels of_mirror = {{"mirror", mirror.name}};
  series.Gauge("topics", "Topics that are neither paused nor stopped.", of_mirror, topics.size(),
               JmxName("MirrorSourceSyncer", "MirrorTopicCount", of_mirror));
  for (const auto& [topic, lag] : topics) {
    const Labels labels = {{"mirror", mirror.name}, {"topic", topic}};
    series.Gauge("lag_offsets", "Offsets that have not been copied yet.", labels, lag.offsets);
    series.Gauge("lag_seconds", "How long the oldest missing record has waited, at most.", labels,
                 lag.seconds);
    series.Gauge("fetch_age_seconds", "Time since every partition had a good fetch.", labels,
                 SecondsSince(lag.oldest_fetch, now));
  }
}

void AddTroubles(Series& series, const MirrorStatus& mirror) {
  const auto count = [&](const char* trouble, bool (*has)(const PartitionStatus&)) {
    series.Gauge("troubled_partitions", "Partitions that have this trouble.",
                 {{"mirror", mirror.name}, {"trouble", trouble}},
                 std::ranges::count_if(mirror.partitions, has));
  };
  count("lag_unknown", [](const PartitionStatus& p) { return ShouldFollow(p) && !p.lag; });
  count("waiting", [](const PartitionStatus& p) { return !p.waiting_for.empty(); });
  count("suspect", [](const PartitionStatus& p) { return p.suspect; });
  count("needs_recovery", [](const PartitionStatus& p) { return p.needs_recovery; });
}

void AddStrays(Series& series, const MirrorStatus& mirror) {
  std::map<std::string, int64_t> topics;
  for (const PartitionStatus& partition : mirror.partitions) {
    if (partition.stray_offsets) topics[partition.partition.topic] += *partition.stray_offsets;
  }
  for (const auto& [topic, offsets] : topics) {
    series.Gauge("stray_offsets", "Offsets of a stopped topic that only the old source has.",
                 {{"mirror", mirror.name}, {"topic", topic}}, offsets);
  }
}

// Only for a mirror that is meant to be synchronous.
void AddSynchronous(Series& series, const MirrorStatus& mirror) {
  if (mirror.synchronous == Synchronous::Stage::kOff) return;
  std::map<bool, double> partitions;
  std::optional<double> delay;
  for (const PartitionStatus& partition : mirror.partitions) {
    if (!ShouldFollow(partition)) continue;
    ++partitions[partition.synchronous];
    if (!partition.confirmation_delay) continue;
    delay = std::max(delay.value_or(0), absl::ToDoubleSeconds(*partition.confirmation_delay));
  }
  for (const bool covered : {true, false}) {
    series.Gauge(
        "synchronous_partitions", "Partitions of a synchronous mirror, by whether it covers them.",
        {{"mirror", mirror.name}, {"covered", covered ? "true" : "false"}}, partitions[covered]);
  }
  series.Gauge("synchronous_delay_seconds",
               "The longest that a partition has lately taken to confirm a batch.",
               {{"mirror", mirror.name}}, delay);
}

void AddGuards(Series& series, const std::vector<GuardStatus>& guards) {
  if (guards.empty()) return;
  const auto count = [&](const char* guard, bool GuardStatus::* has) {
    series.Gauge("guarded_partitions",
                 "Partitions whose writes depend on another cluster's mirror.", {{"guard", guard}},
                 std::ranges::count(guards, true, has));
  };
  count("closed", &GuardStatus::closed);
  count("synchronous", &GuardStatus::synchronous);
  count("unconfirmed", &GuardStatus::unconfirmed);
}

void AddGroups(Series& series, const MirrorStatus& mirror, const SyncStatus& sync, absl::Time now) {
  // The offsets of what is paused or stopped are meant to grow old.
  if (std::ranges::none_of(mirror.partitions, ShouldFollow)) return;
  const Labels labels = {{"mirror", mirror.name}};
  series.Gauge("group_offsets_age_seconds",
               "Time since the groups' offsets were read on the source.", labels,
               SecondsSince(sync.last_success, now));
  series.Gauge("groups", "Groups of the source that have an offset in a mirrored topic.", labels,
               sync.group_count);
}

void AddSyncSteps(Series& series, const MirrorStatus& mirror, absl::Time now) {
  for (const SyncStatus& sync : mirror.sync_steps) {
    if (sync.step == "groups") AddGroups(series, mirror, sync, now);
    series.Gauge("sync_failing", "1 if the last attempt at this step failed.",
                 {{"mirror", mirror.name}, {"step", sync.step}}, sync.error.empty() ? 0 : 1);
  }
}

void AddWholeEngine(Series& series, const std::vector<MirrorStatus>& mirrors) {
  std::map<PartitionState, double> in_state;
  std::optional<int64_t> max_lag = 0;
  for (const MirrorStatus& mirror : mirrors) {
    for (const PartitionStatus& partition : mirror.partitions) {
      ++in_state[partition.state];
      if (!ShouldFollow(partition) || !max_lag) continue;
      // The lag that is unknown may be the highest.
      max_lag = partition.lag ? std::max(max_lag, partition.lag) : std::nullopt;
    }
  }
  for (const PartitionState state : state::kPartitionStates) {
    if (state == PartitionState::kUnknown) continue;
    series.Gauge("partitions", "Partitions that this broker leads, by state.",
                 {{"state", std::string(Name(state))}}, in_state[state],
                 JmxName("MirrorMetadataManager", CamelCase(Name(state)) + "PartitionState"));
  }
  const Labels client = {{"clientId", "MirrorReplica"}};
  series.Gauge("max_lag_offsets", "The highest lag of any partition.", {}, max_lag,
               JmxName("MirrorFetcherManager", "MaxLag", client));
  series.Gauge("failed_partitions", "Partitions that are FAILED.", {},
               in_state[PartitionState::kFailed],
               JmxName("MirrorFetcherManager", "FailedPartitionsCount", client));
}

void AppendLabel(std::string* text, const Labels::value_type& label) {
  const std::string value =
      absl::StrReplaceAll(label.second, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}});
  absl::StrAppend(text, label.first, "=\"", value, "\"");
}

}  // namespace

std::vector<Metric> Metrics::Collect(const std::vector<MirrorStatus>& mirrors, absl::Time now,
                                     const std::vector<GuardStatus>& guards) {
  Series series;
  AddWholeEngine(series, mirrors);
  AddGuards(series, guards);
  for (const SyncFailure& failure : kSyncFailures) {
    series.Counter("sync_failures", "Failed attempts at this step of a metadata sync.",
                   {{"step", std::string(failure.step)}},
                   static_cast<double>(totals_[static_cast<size_t>(failure.event)]),
                   JmxName("MirrorSourceSyncer", failure.kip_name));
  }

  std::map<std::string, Counts> remaining;
  for (const MirrorStatus& mirror : mirrors) {
    const Counts& counts = remaining[mirror.name] = counts_[mirror.name];
    for (const EventMetric& metric : kEventMetrics) {
      const auto count = static_cast<double>(counts[static_cast<size_t>(metric.event)]);
      series.Counter(metric.name, metric.help, {{"mirror", mirror.name}}, count * metric.scale);
    }
    AddTopics(series, mirror, now);
    AddTroubles(series, mirror);
    AddStrays(series, mirror);
    AddSynchronous(series, mirror);
    AddSyncSteps(series, mirror, now);
  }
  counts_ = std::move(remaining);
  return std::move(series).Sorted();
}

void Metrics::Log(Severity severity, absl::string_view message) {
  if (next_ != nullptr) next_->Log(severity, message);
}

void Metrics::OnTransition(const std::string& mirror, const TopicPartition& partition,
                           PartitionState from, PartitionState to) {
  if (next_ != nullptr) next_->OnTransition(mirror, partition, from, to);
}

void Metrics::Count(const std::string& mirror, Event event, int64_t amount) {
  counts_[mirror][static_cast<size_t>(event)] += amount;
  totals_[static_cast<size_t>(event)] += amount;
  if (next_ != nullptr) next_->Count(mirror, event, amount);
}

std::string ToPrometheusText(const std::vector<Metric>& metrics) {
  std::string text;
  absl::string_view family;
  for (const Metric& metric : metrics) {
    if (std::exchange(family, metric.name) != metric.name) {
      absl::StrAppend(&text, "# HELP ", family, " ", metric.help, "\n# TYPE ", family,
                      metric.kind == Metric::Kind::kCounter ? " counter\n" : " gauge\n");
    }
    absl::StrAppend(&text, metric.name);
    if (!metric.labels.empty()) {
      absl::StrAppend(&text, "{", absl::StrJoin(metric.labels, ",", AppendLabel), "}");
    }
    absl::StrAppendFormat(&text, " %.16g\n", metric.value);
  }
  return text;
}

}  // namespace kmirror
