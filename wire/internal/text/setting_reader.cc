#include "kmirror/wire/internal/text/setting_reader.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {

absl::Status SettingError(absl::string_view key, absl::string_view problem) {
  return KafkaError(ErrorCode::kInvalidConfig, absl::StrCat(key, ": ", problem));
}

void SettingReader::Fail(absl::string_view key, absl::string_view problem) {
  status_.Update(SettingError(key, problem));
}

absl::string_view SettingReader::Text(absl::string_view key, absl::string_view fallback) {
  const auto found = settings_.find(key);
  if (found == settings_.end()) return fallback;
  read_.insert(found->first);
  return absl::StripAsciiWhitespace(found->second);
}

std::vector<std::string> SettingReader::List(absl::string_view key) {
  std::vector<std::string> items = absl::StrSplit(Text(key), ',', absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

void SettingReader::Choice(absl::string_view key, absl::string_view off, absl::string_view on,
                           bool& target) {
  const absl::string_view text = Text(key, target ? on : off);
  target = absl::EqualsIgnoreCase(text, on);
  if (!target && !absl::EqualsIgnoreCase(text, off)) {
    Fail(key, absl::StrCat(Quote(text), " is neither ", on, " nor ", off));
  }
}

void SettingReader::Milliseconds(absl::string_view key, int64_t min, absl::Duration& target,
                                 int64_t max) {
  if (const std::optional<int64_t> count = Long(key, min, max)) target = absl::Milliseconds(*count);
}

std::optional<int64_t> SettingReader::Long(absl::string_view key, int64_t min, int64_t max) {
  if (!Has(key)) return std::nullopt;
  const absl::string_view text = Text(key);
  int64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= min && number <= max) return number;
  Fail(key, absl::StrCat(Quote(text), " is not a whole number from ", min, " to ", max));
  return std::nullopt;
}

}  // namespace kmirror::internal
