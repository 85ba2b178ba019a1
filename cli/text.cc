#include "kmirror/cli/text.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace kmirror::cli {
namespace {

bool IsContinuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

struct Character {
  char32_t code;
  size_t bytes;
};

// Unset unless `text` begins with the shortest form of a Unicode scalar value.
std::optional<Character> FirstCharacter(absl::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return Character{lead, 1};
  const size_t bytes = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || text.size() < bytes) return std::nullopt;
  char32_t code = lead & (0x7FU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if (!IsContinuation(byte)) return std::nullopt;
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  constexpr char32_t kLowest[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kLowest[bytes] || code > 0x10FFFF || surrogate) return std::nullopt;
  return Character{code, bytes};
}

bool IsControl(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

bool IsUtf8(absl::string_view bytes) {
  while (!bytes.empty()) {
    const std::optional<Character> character = FirstCharacter(bytes);
    if (!character) return false;
    bytes.remove_prefix(character->bytes);
  }
  return true;
}

std::string Printable(absl::string_view text) {
  std::string printable;
  while (!text.empty()) {
    const std::optional<Character> character = FirstCharacter(text);
    if (!character) {
      printable += '?';
    } else if (IsControl(character->code)) {
      printable += ' ';
    } else {
      printable.append(text.data(), character->bytes);
    }
    text.remove_prefix(character ? character->bytes : 1);
  }
  return printable;
}

std::string Head(std::string text, size_t bytes_max) {
  if (text.size() <= bytes_max) return text;
  size_t end = bytes_max - 3;
  while (end > 0 && IsContinuation(text[end])) --end;
  return text.replace(end, std::string::npos, "...");
}

std::string Tail(std::string text, size_t bytes_max) {
  if (text.size() <= bytes_max) return text;
  size_t begin = text.size() - bytes_max + 3;
  while (begin < text.size() && IsContinuation(text[begin])) ++begin;
  return text.replace(0, begin, "...");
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
