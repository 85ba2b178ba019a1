#include "kmirror/single_node_broker/tables/topic_rules.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/text/setting_reader.h"
#include "kmirror/wire/records.h"

namespace kmirror::broker {
namespace {

constexpr char kTimestampType[] = "message.timestamp.type";
constexpr char kBeforeMax[] = "message.timestamp.before.max.ms";
constexpr char kAfterMax[] = "message.timestamp.after.max.ms";
// Before Kafka 3.6 this stood for both.
constexpr char kDifferenceMax[] = "message.timestamp.difference.max.ms";
constexpr char kBatchMax[] = "max.message.bytes";
constexpr char kLongMax[] = "9223372036854775807";

constexpr absl::string_view kLimitSettings[] = {kBeforeMax, kAfterMax, kDifferenceMax, kBatchMax};

// These let a broker drop records, lay out its files or treat its followers. One that keeps every
// record, on its only replica, gives a client all that they promise.
constexpr absl::string_view kKeptAnyway[] = {"cleanup.policy",
                                             "delete.retention.ms",
                                             "file.delete.delay.ms",
                                             "follower.replication.throttled.replicas",
                                             "index.interval.bytes",
                                             "leader.replication.throttled.replicas",
                                             "local.retention.bytes",
                                             "local.retention.ms",
                                             "min.cleanable.dirty.ratio",
                                             "min.compaction.lag.ms",
                                             "preallocate",
                                             "retention.bytes",
                                             "retention.ms",
                                             "segment.bytes",
                                             "segment.index.bytes",
                                             "segment.jitter.ms",
                                             "segment.ms",
                                             "unclean.leader.election.enable"};

struct OnlyValue {
  absl::string_view name;
  absl::string_view value;
  const char* otherwise;
};

constexpr OnlyValue kOnlyValues[] = {
    {"compression.type", "producer", "this broker stores batches as their producer made them"},
    {"flush.messages", kLongMax, "this broker syncs a log only when a segment is full"},
    {"flush.ms", kLongMax, "this broker syncs a log only when a segment is full"},
    {"max.compaction.lag.ms", kLongMax, "this broker never compacts"},
    {"min.insync.replicas", "1", "this broker acknowledges a write that one replica has"},
    {"remote.storage.enable", "false", "this broker has no tiered storage"}};

}  // namespace

Properties TopicDefaults() {
  return {{"cleanup.policy", "delete"},   {"retention.ms", "-1"},
          {"retention.bytes", "-1"},      {"delete.retention.ms", "86400000"},
          {"min.compaction.lag.ms", "0"}, {"max.compaction.lag.ms", kLongMax},
          {"min.insync.replicas", "1"},   {kTimestampType, "CreateTime"},
          {kBeforeMax, kLongMax},         {kAfterMax, kLongMax}};
}

absl::Status CheckSettingValue(const std::string& name, const std::string& value) {
  const absl::string_view word = absl::StripAsciiWhitespace(value);
  if (name == kTimestampType && word != "CreateTime" && word != "LogAppendTime") {
    return KafkaError(ErrorCode::kInvalidConfig, name + " must be CreateTime or LogAppendTime");
  }
  if (std::ranges::count(kLimitSettings, name) == 0) return absl::OkStatus();
  const Properties settings = {{name, value}};
  internal::SettingReader reader(settings);
  int64_t limit = 0;
  reader.Number(name, int64_t{0}, limit);
  return reader.status();
}

std::optional<std::string> WhyNotHonoured(const std::string& name, const std::string& value) {
  if (name == kTimestampType || std::ranges::count(kLimitSettings, name) > 0 ||
      std::ranges::count(kKeptAnyway, name) > 0) {
    return std::nullopt;
  }
  const auto* only = std::ranges::find(kOnlyValues, name, &OnlyValue::name);
  if (only == std::end(kOnlyValues)) return "this broker does not act on it";
  if (absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(value), only->value)) return std::nullopt;
  return only->otherwise;
}

// Release 1.0.0 stored any value, so one that makes no sense counts as unset.
WriteRules::WriteRules(const Properties& settings) {
  internal::SettingReader reader(settings);
  const auto limit = [&](const char* name) {
    int64_t value = kNoLimit;
    reader.Number(name, int64_t{0}, value);
    return value;
  };
  const auto own_or_both = [&](const char* name) {
    return limit(name) != kNoLimit ? limit(name) : limit(kDifferenceMax);
  };
  log_append_time_ = reader.Text(kTimestampType) == "LogAppendTime";
  before_ms_ = own_or_both(kBeforeMax);
  after_ms_ = own_or_both(kAfterMax);
  batch_bytes_ = limit(kBatchMax);
}

absl::Status WriteRules::Check(absl::Cord& batch, int64_t now_ms) const {
  if (std::cmp_greater(batch.size(), batch_bytes_)) {
    return KafkaError(ErrorCode::kMessageTooLarge,
                      absl::StrCat("the batch has ", batch.size(), " bytes, and the topic's ",
                                   kBatchMax, " is ", batch_bytes_));
  }
  if (log_append_time_ || (before_ms_ == kNoLimit && after_ms_ == kNoLimit)) {
    return absl::OkStatus();
  }
  wire::BatchScanner scanner(batch, wire::CrcCheck::kSkip);
  const wire::BatchHeader* header = scanner.Next();
  if (header == nullptr || header->size != batch.size()) return absl::OkStatus();
  // Only the earliest timestamp takes the records to find, unless the producer left out the latest.
  if (before_ms_ == kNoLimit && header->max_timestamp >= 0) {
    return CheckTimestamp(header->max_timestamp, now_ms);
  }
  absl::Status verdict;
  const absl::Status read = wire::ForEachRecord(batch.Flatten(), [&](const auto& record) {
    if (verdict.ok()) verdict = CheckTimestamp(record.timestamp_ms, now_ms);
  });
  if (read.ok()) return verdict;
  return KafkaError(absl::IsDataLoss(read) ? ErrorCode::kCorruptMessage : ErrorCode::kInvalidRecord,
                    std::string(read.message()));
}

absl::Status WriteRules::CheckTimestamp(int64_t timestamp_ms, int64_t now_ms) const {
  const bool early = before_ms_ != kNoLimit && timestamp_ms < now_ms - before_ms_;
  const bool late = timestamp_ms > now_ms && timestamp_ms - now_ms > after_ms_;
  // A record may have no timestamp.
  if (timestamp_ms == -1 || (!early && !late)) return absl::OkStatus();
  return KafkaError(kInvalidTimestamp,
                    absl::StrCat("timestamp ", timestamp_ms, " is over ",
                                 early ? before_ms_ : after_ms_, " ms ", early ? "before" : "after",
                                 " the broker's time, which the topic's settings forbid"));
}

}  // namespace kmirror::broker
