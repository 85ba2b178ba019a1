#include "kmirror/internal/config/mirror_config.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/internal/config/filters.h"
#include "kmirror/settings.h"
#include "kmirror/wire/internal/text/quote.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::internal {

struct MirrorFilters {
  Patterns topics_include;
  Patterns topics_exclude;
  Patterns groups_include;
  Patterns groups_exclude;
  Patterns topic_configs_exclude;
  AclRules acls_include;
  AclRules acls_exclude;
  Patterns quotas_include;
  Patterns quotas_exclude;
};

namespace {

// These name the source's brokers, or belong to a mirror there.
constexpr char kTopicConfigsExcludedByDefault[] =
    R"((leader|follower|mirror)\.replication\.throttled\.replicas,)"
    R"(mirror\.unclean\.leader\.election\.enable)";

// With the time that a round takes, offsets are then at most 5 s old.
constexpr absl::Duration kDefaultSyncInterval = absl::Seconds(4);
constexpr int32_t kSyncIntervalMsMin = 10;
constexpr char kRollbackMaxKey[] = "mirror.failover.rollback.max.ms";

template <typename Filter>
Filter Checked(SettingReader& reader, const char* key, absl::StatusOr<Filter> filter) {
  if (filter.ok()) return *std::move(filter);
  reader.Fail(key, filter.status().message());
  return {};
}

// Either mistake makes a legal pattern that matches nothing, and so an exclusion that fails unseen.
absl::string_view FilterText(SettingReader& reader, const char* key, const char* fallback) {
  const absl::string_view text = reader.Text(key, fallback);
  if (absl::StartsWith(text, "\"") || absl::StartsWith(text, "'")) {
    reader.Fail(key, "write it without quotes");
  } else if (absl::StrContains(text, " #")) {
    reader.Fail(key, "a comment needs a line of its own");
  }
  return text;
}

// So does a list that is separated by anything but commas.
void CheckTopicPatterns(SettingReader& reader, const char* key) {
  const auto in_no_name = [](char c) { return !absl::ascii_isgraph(c) || c == ';'; };
  for (const std::string& pattern : SplitPatternList(reader.Text(key))) {
    if (std::ranges::none_of(pattern, in_no_name)) continue;
    reader.Fail(key, absl::StrCat(Quote(pattern), " has a character that no such name has; ",
                                  "separate patterns with commas"));
  }
}

void CheckPrefix(SettingReader& reader, const char* key) {
  constexpr size_t kPrefixBytesMax = 100;
  const absl::string_view prefix = reader.Text(key);
  if (prefix.size() > kPrefixBytesMax || !IsLegalName(absl::StrCat(prefix, "x"))) {
    reader.Fail(key, absl::StrCat("use at most ", kPrefixBytesMax,
                                  " letters, digits, '.', '_' and '-', such as east."));
  } else if (absl::StartsWith(prefix, "__")) {
    reader.Fail(key, "names that begin with __ are Kafka's own");
  }
}

MirrorFilters ReadFilters(SettingReader& reader) {
  const auto patterns = [&reader](const char* key, const char* fallback) {
    return Checked(reader, key,
                   Patterns::Compile(SplitPatternList(FilterText(reader, key, fallback))));
  };
  const auto rules = [&reader](const char* key, const char* fallback) {
    return Checked(reader, key, AclRules::Parse(FilterText(reader, key, fallback)));
  };
  return {
      .topics_include = patterns("topics.include", ".*"),
      .topics_exclude = patterns("topics.exclude", "__.*"),
      .groups_include = patterns("groups.include", ""),
      .groups_exclude = patterns("groups.exclude", ""),
      .topic_configs_exclude = patterns("topic.properties.exclude", kTopicConfigsExcludedByDefault),
      .acls_include = rules("acls.include", ".*"),
      .acls_exclude = rules("acls.exclude", ""),
      .quotas_include = patterns("quotas.include", ".*"),
      .quotas_exclude = patterns("quotas.exclude", ""),
  };
}

}  // namespace

absl::StatusOr<MirrorConfig> MirrorConfig::Parse(const Properties& properties) {
  constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();
  constexpr int32_t kWaitMax = std::numeric_limits<int32_t>::max();
  SettingReader reader(properties);
  MirrorConfig config;
  int32_t partition_bytes = 0;
  reader.Number("fetch.max.bytes", 1, partition_bytes);
  if (partition_bytes > 0) config.partition_fetch_bytes_max = partition_bytes;
  reader.Number("fetch.response.max.bytes", 1, config.response_bytes_max);
  reader.Number("fetch.min.bytes", 0, config.fetch_min_bytes);
  reader.Milliseconds("fetch.wait.max.ms", 0, config.fetch_wait_max, kWaitMax);
  reader.Milliseconds("fetch.backoff.ms", 0, config.fetch_backoff, kWaitMax);
  reader.Flag("mirror.unclean.leader.election.enable", config.follow_unclean_elections);
  reader.Choice("mirror.alignment", "lme", "search", config.align_by_search);
  reader.Flag("mirror.preserve.tail", config.preserve_tail);
  reader.Milliseconds(kRollbackMaxKey, 0, config.rollback_max, /*max=*/3'600'000);
  if (config.rollback_max > absl::ZeroDuration() && config.rollback_max < absl::Seconds(1)) {
    reader.Fail(kRollbackMaxKey, "it must be 0, or at least 1000");
  }
  int64_t rate = kNoLimit;
  reader.Number("mirror.replication.throttled.rate", int64_t{1}, rate);
  if (rate != kNoLimit) config.rate_limit = rate;
  absl::Duration sync_interval;
  reader.Milliseconds("sync.interval.ms", kSyncIntervalMsMin, sync_interval, kWaitMax);
  if (sync_interval > absl::ZeroDuration()) config.sync_interval = sync_interval;
  config.filters = std::make_shared<const MirrorFilters>(ReadFilters(reader));
  for (const char* key : {"topics.include", "topics.exclude", "topic.properties.exclude"}) {
    CheckTopicPatterns(reader, key);
  }
  CheckPrefix(reader, wire::kTopicsPrefixKey);
  CheckPrefix(reader, wire::kSourceTopicsPrefixKey);
  config.naming = wire::Naming::Of(properties);
  if (!reader.status().ok()) return reader.status();
  return config;
}

absl::Duration MirrorConfig::SyncInterval(absl::Duration metadata_refresh_interval) const {
  return sync_interval.value_or(std::min(kDefaultSyncInterval, metadata_refresh_interval));
}

bool MirrorConfig::RollsBack(const Capabilities& host) const {
  return rollback_max > absl::ZeroDuration() && host.transactional_batches && host.cuts_tails &&
         (host.preserves_tails || !preserve_tail);
}

bool MirrorConfig::AllowsTopic(absl::string_view name) const {
  const std::optional<absl::string_view> stem = naming.StemOf(name);
  return filters != nullptr && stem && !filters->topics_exclude.Matches(*stem);
}

bool MirrorConfig::DiscoversTopic(absl::string_view name) const {
  return AllowsTopic(name) && filters->topics_include.Matches(*naming.StemOf(name));
}

bool MirrorConfig::SyncsGroup(absl::string_view id) const {
  const std::optional<absl::string_view> stem = naming.StemOf(id);
  return filters != nullptr && stem && !filters->groups_exclude.Matches(*stem) &&
         (filters->groups_include.empty() || filters->groups_include.Matches(*stem));
}

bool MirrorConfig::SyncsTopicConfig(absl::string_view key) const {
  return filters != nullptr && !filters->topic_configs_exclude.Matches(key);
}

bool MirrorConfig::SyncsAcls() const {
  return filters != nullptr && !filters->acls_include.empty();
}

bool MirrorConfig::SyncsAcl(const Acl& acl) const {
  const std::optional<Acl> stem = wire::Naming{.source_prefix = naming.local_prefix}.ToLocal(acl);
  return filters != nullptr && stem && filters->acls_include.Matches(*stem) &&
         !filters->acls_exclude.Matches(*stem);
}

bool MirrorConfig::SyncsQuotas() const {
  return filters != nullptr && !filters->quotas_include.empty();
}

bool MirrorConfig::SyncsQuota(const QuotaEntity& entity) const {
  using enum QuotaEntity::Part::Kind;
  const auto matches = [&entity](const Patterns& patterns) {
    return std::ranges::any_of(
        std::array{&entity.user, &entity.client_id, &entity.ip}, [&](auto* part) {
          return part->kind != kAbsent &&
                 patterns.Matches(part->kind == kNamed ? part->name : "<default>");
        });
  };
  return filters != nullptr && matches(filters->quotas_include) &&
         !matches(filters->quotas_exclude);
}

}  // namespace kmirror::internal
