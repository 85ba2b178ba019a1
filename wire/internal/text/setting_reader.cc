#include "kmirror/wire/internal/text/setting_reader.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {
namespace {

constexpr absl::string_view kFaultSeparator = "; also ";
constexpr absl::string_view kMoreFaults = "there are more faults than fit in one message";
// With kMoreFaults, this fits the message of an admin response.
constexpr size_t kFaultBytesMax = 1900;

absl::string_view SubjectOf(absl::string_view fault) { return fault.substr(0, fault.find(": ")); }

}  // namespace

void AddFaults(absl::Status& all, const absl::Status& more) {
  if (all.ok() || more.ok() || absl::EndsWith(all.message(), kMoreFaults)) return all.Update(more);
  std::string message(all.message());
  for (const absl::string_view fault : SplitFaults(more.message())) {
    if (std::ranges::count(SplitFaults(message), SubjectOf(fault), SubjectOf) > 0) continue;
    const bool fits = message.size() + fault.size() <= kFaultBytesMax;
    absl::StrAppend(&message, kFaultSeparator, fits ? fault : kMoreFaults);
    if (!fits) break;
  }
  absl::Status longer(all.code(), message);
  all.ForEachPayload(
      [&](absl::string_view url, const absl::Cord& payload) { longer.SetPayload(url, payload); });
  all = std::move(longer);
}

std::vector<absl::string_view> SplitFaults(absl::string_view message) {
  return absl::StrSplit(message, kFaultSeparator);
}

std::string JoinFaults(const std::vector<std::string>& faults) {
  return absl::StrJoin(faults, kFaultSeparator);
}

absl::Status SettingError(absl::string_view key, absl::string_view problem) {
  const std::string one_fault = absl::StrReplaceAll(problem, {{kFaultSeparator, ", also "}});
  return KafkaError(ErrorCode::kInvalidConfig, absl::StrCat(key, ": ", one_fault));
}

void SettingReader::Fail(absl::string_view key, absl::string_view problem) {
  AddFaults(status_, SettingError(key, problem));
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
