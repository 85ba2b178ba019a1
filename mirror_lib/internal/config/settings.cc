#include "kmirror/settings.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "kmirror/internal/config/engine_settings.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror {

EngineOptions internal::ReadEngineOptions(SettingReader& reader) {
  constexpr int32_t kFetchersMax = 1024;
  constexpr absl::Duration kRefreshIntervalMin = absl::Milliseconds(10);
  EngineOptions options;
  reader.Milliseconds("mirror.metadata.refresh.interval.ms", 0, options.metadata_refresh_interval);
  reader.Number("mirror.num.replica.fetchers", 1, options.fetchers_per_broker, kFetchersMax);
  reader.Number("mirror.max.replica.fetchers", 1, options.fetchers_per_broker_max, kFetchersMax);
  reader.Milliseconds("mirror.failed.retry.initial.backoff.ms", 1, options.retry.initial_backoff);
  reader.Milliseconds("mirror.failed.retry.max.backoff.ms", 1, options.retry.max_backoff);
  reader.Number("mirror.failed.retry.max.attempts", int16_t{0}, options.retry.max_attempts);
  reader.Number("mirror.memory.budget.bytes", size_t{1}, options.memory_budget_bytes);
  reader.Number("mirror.partition.in.flight.bytes", size_t{1},
                options.partition_in_flight_bytes_max);
  options.metadata_refresh_interval =
      std::max(options.metadata_refresh_interval, kRefreshIntervalMin);
  return options;
}

absl::StatusOr<EngineOptions> ParseEngineOptions(const Properties& broker_settings) {
  internal::SettingReader reader(broker_settings);
  EngineOptions options = internal::ReadEngineOptions(reader);
  if (!reader.status().ok()) return reader.status();
  return options;
}

std::vector<std::string> SplitPatternList(absl::string_view list) {
  std::vector<std::string> items;
  const auto take = [&](size_t begin, size_t end) {
    const absl::string_view item = absl::StripAsciiWhitespace(list.substr(begin, end - begin));
    if (!item.empty()) items.emplace_back(item);
  };
  size_t begin = 0;
  int depth = 0;
  bool in_class = false;
  for (size_t i = 0; i < list.size(); ++i) {
    const char c = list[i];
    if (c == '\\') {
      ++i;
    } else if (in_class || c == '[') {
      in_class = c != ']';
    } else if (c == '(' || c == '{') {
      ++depth;
    } else if (c == ')' || c == '}') {
      depth = std::max(depth - 1, 0);
    } else if (c == ',' && depth == 0) {
      take(begin, i);
      begin = i + 1;
    }
  }
  take(begin, list.size());
  return items;
}

}  // namespace kmirror
