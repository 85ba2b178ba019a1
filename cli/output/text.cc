#include "kmirror/cli/output/text.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "utf8.h"

namespace kmirror::cli {
namespace {

constexpr absl::string_view kEllipsis = "...";

bool IsControl(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

bool IsUtf8(absl::string_view bytes) { return utf8::is_valid(bytes.begin(), bytes.end()); }

std::string Printable(absl::string_view text) {
  std::string valid;
  utf8::replace_invalid(text.begin(), text.end(), std::back_inserter(valid), '?');
  std::string printable;
  for (auto at = valid.cbegin(); at != valid.cend();) {
    const char32_t code = utf8::next(at, valid.cend());
    utf8::append(IsControl(code) ? U' ' : code, printable);
  }
  return printable;
}

std::string KeepFront(absl::string_view text, size_t bytes_max) {
  std::string printable = Printable(text);
  if (printable.size() <= bytes_max) return printable;
  printable.resize(bytes_max - kEllipsis.size());
  printable.erase(utf8::find_invalid(printable.begin(), printable.end()), printable.end());
  return absl::StrCat(printable, kEllipsis);
}

std::string KeepBack(absl::string_view text, size_t bytes_max) {
  std::string printable = Printable(text);
  if (printable.size() <= bytes_max) return printable;
  auto from = printable.cbegin();
  while (std::cmp_greater(printable.cend() - from, bytes_max - kEllipsis.size())) {
    utf8::next(from, printable.cend());
  }
  return absl::StrCat(kEllipsis, std::string(from, printable.cend()));
}

std::string Lines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) absl::StrAppend(&text, Printable(line), "\n");
  return text;
}

std::string Paragraphs(std::vector<std::string> paragraphs) {
  std::erase(paragraphs, "");
  return absl::StrJoin(paragraphs, "\n");
}

std::string FirstFew(const std::vector<std::string>& items) {
  constexpr ptrdiff_t kShownMax = 10;
  const ptrdiff_t shown = std::min(std::ssize(items), kShownMax);
  std::string text = absl::StrJoin(items.begin(), items.begin() + shown, ", ");
  if (shown == std::ssize(items)) return text;
  return absl::StrCat(text, " and ", std::ssize(items) - shown, " more");
}

std::string Counted(int64_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string PartitionName(absl::string_view topic, int32_t partition) {
  return absl::StrCat(topic, "-", partition);
}

std::string DateText(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

std::string NumberText(int64_t value) { return value < 0 ? "-" : absl::StrCat(value); }

std::string TimeText(absl::Duration time) {
  if (time < absl::ZeroDuration()) return "-";
  if (time < absl::Seconds(1)) return absl::StrCat(absl::ToInt64Milliseconds(time), "ms");
  const int64_t seconds = absl::ToInt64Seconds(time);
  const int64_t minutes = seconds / 60;
  const int64_t hours = minutes / 60;
  if (minutes == 0) return absl::StrCat(seconds, "s");
  if (hours == 0) return absl::StrFormat("%dm%02ds", minutes, seconds % 60);
  if (hours < 24) return absl::StrFormat("%dh%02dm", hours, minutes % 60);
  return absl::StrFormat("%dd%02dh", hours / 24, hours % 24);
}

std::string MillisText(int64_t ms) { return TimeText(absl::Milliseconds(ms)); }

std::string BytesText(int64_t bytes) {
  if (bytes < 0) return "-";
  if (bytes < 1024) return absl::StrCat(bytes, " B");
  auto amount = static_cast<double>(bytes) / 1024;
  const char* prefix = "KMGTPE";
  for (; amount >= 1024; ++prefix) amount /= 1024;
  return absl::StrFormat("%.1f %ciB", amount, *prefix);
}

}  // namespace kmirror::cli
