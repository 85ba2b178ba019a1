#include "kmirror/adapters/properties/properties.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kmirror/settings.h"
#include "kmirror/wire/internal/text/setting_reader.h"
#include "utf8.h"

namespace kmirror::properties {
namespace {

using ::kmirror::internal::AddFaults;

constexpr absl::string_view kBlanks = " \t\f";

// As Kafka's tools and brokers read it, so that a password is the same to them and to us.
absl::StatusOr<std::string> DecodeText(absl::string_view bytes) {
  if (absl::StartsWith(bytes, "\xFF\xFE") || absl::StartsWith(bytes, "\xFE\xFF")) {
    return absl::InvalidArgumentError("it is UTF-16; save it as ISO 8859-1");
  }
  if (absl::StrContains(bytes, '\0')) {
    return absl::InvalidArgumentError("it is UTF-16, or not text at all; save it as ISO 8859-1");
  }
  absl::ConsumePrefix(&bytes, "\xEF\xBB\xBF");
  // In ISO 8859-1 each byte is a code point.
  const std::vector<unsigned char> codes(bytes.begin(), bytes.end());
  std::string text;
  utf8::utf32to8(codes.begin(), codes.end(), std::back_inserter(text));
  return text;
}

bool IsBlank(char c) { return absl::StrContains(kBlanks, c); }

absl::string_view SkipBlanks(absl::string_view text) {
  while (!text.empty() && IsBlank(text.front())) text.remove_prefix(1);
  return text;
}

bool EndsInLoneBackslash(absl::string_view line) {
  const size_t backslashes = line.size() - (line.find_last_not_of('\\') + 1);
  return backslashes % 2 == 1;
}

// Takes a run of \uXXXX escapes, which may hold surrogate pairs.
std::optional<std::string> ConsumeUnicodeEscapes(absl::string_view& text) {
  constexpr size_t kDigits = 4;
  std::vector<uint16_t> units;
  while (absl::ConsumePrefix(&text, "\\u")) {
    const absl::string_view digits = text.substr(0, kDigits);
    if (std::ranges::count_if(digits, absl::ascii_isxdigit) != kDigits) return std::nullopt;
    std::from_chars(digits.data(), digits.data() + kDigits, units.emplace_back(), 16);
    text.remove_prefix(kDigits);
  }
  std::string characters;
  try {
    utf8::utf16to8(units.begin(), units.end(), std::back_inserter(characters));
  } catch (const utf8::invalid_utf16&) {
    return std::nullopt;
  }
  return characters;
}

std::optional<std::string> Unescape(absl::string_view text) {
  constexpr absl::string_view kLetters = "tnrf";
  constexpr absl::string_view kMeanings = "\t\n\r\f";
  std::string plain;
  while (!text.empty()) {
    if (absl::StartsWith(text, "\\u")) {
      const std::optional<std::string> characters = ConsumeUnicodeEscapes(text);
      if (!characters) return std::nullopt;
      plain += *characters;
      continue;
    }
    const bool escaped = text.size() > 1 && absl::ConsumePrefix(&text, "\\");
    const size_t letter = escaped ? kLetters.find(text.front()) : absl::string_view::npos;
    plain += letter == absl::string_view::npos ? text.front() : kMeanings[letter];
    text.remove_prefix(1);
  }
  return plain;
}

// The key and the value, both still escaped.
std::pair<absl::string_view, absl::string_view> SplitEntry(absl::string_view entry) {
  size_t end = 0;
  while (end < entry.size() && entry[end] != '=' && entry[end] != ':' && !IsBlank(entry[end])) {
    end = std::min(end + (entry[end] == '\\' ? 2 : 1), entry.size());
  }
  absl::string_view value = SkipBlanks(entry.substr(end));
  if (!absl::ConsumePrefix(&value, "=")) absl::ConsumePrefix(&value, ":");
  return {entry.substr(0, end), SkipBlanks(value)};
}

std::string At(size_t line, absl::string_view entry, absl::string_view problem) {
  return absl::StrCat("line ", line, ": ", SettingLabel(SplitEntry(entry).first), ": ", problem);
}

absl::Status ErrorAt(size_t line, absl::string_view entry, absl::string_view problem) {
  return absl::InvalidArgumentError(At(line, entry, problem));
}

// Whether it has a backslash that escapes nothing, which Java drops without a word. Whoever writes
// one before a quote means the quote.
bool DropsABackslash(absl::string_view raw) {
  constexpr absl::string_view kEscaped = "\\tnrfu=:#! \t\f\"'";
  for (size_t at = raw.find('\\'); at < raw.size() - 1; at = raw.find('\\', at + 2)) {
    if (!absl::StrContains(kEscaped, raw[at + 1])) return true;
  }
  return false;
}

// Says where a value is not what it looks like. A pattern is refused, since it would copy what was
// meant to stay behind; the rest must go on working, as it does with Kafka's tools.
absl::Status CheckValue(size_t line, absl::string_view entry, const std::string& key, File& file) {
  const absl::string_view raw = SplitEntry(entry).second;
  const auto warn = [&](absl::string_view problem) {
    if (file.warnings.size() < kWarningsMax) file.warnings.push_back(At(line, entry, problem));
  };
  const bool open = !IsSecretSetting(key);
  if (DropsABackslash(raw)) {
    constexpr char kProblem[] = R"(a single backslash is dropped; write it twice, as in \\d)";
    if (open && (key.ends_with(".include") || key.ends_with(".exclude"))) {
      return ErrorAt(line, entry, kProblem);
    }
    warn(kProblem);
  }
  // A wrong password shows by itself, and a wrong name does not.
  if (open && !std::ranges::all_of(raw, absl::ascii_isascii)) {
    warn(R"(it is read as ISO 8859-1, not as UTF-8; write what is not ASCII as \uXXXX)");
  }
  return absl::OkStatus();
}

// Java would end the entry here, and take the rest of it, often a password, for new keys.
bool IsBrokenContinuation(absl::string_view line, absl::string_view next) {
  return EndsInLoneBackslash(absl::StripTrailingAsciiWhitespace(line)) &&
         !SkipBlanks(next).empty() && IsBlank(next.front());
}

absl::StatusOr<std::string> CheckUtf8(absl::string_view bytes) {
  absl::ConsumePrefix(&bytes, "\xEF\xBB\xBF");
  if (utf8::is_valid(bytes.begin(), bytes.end())) return std::string(bytes);
  return absl::InvalidArgumentError("it is not UTF-8");
}

absl::StatusOr<File> ParseWith(absl::StatusOr<std::string> (*decode)(absl::string_view),
                               absl::string_view bytes) {
  if (bytes.size() > kFileBytesMax) {
    return absl::InvalidArgumentError(absl::StrCat("it is over ", kFileBytesMax, " bytes"));
  }
  const absl::StatusOr<std::string> text = decode(bytes);
  if (!text.ok()) return text.status();
  const std::vector<std::string> lines =
      absl::StrSplit(absl::StrReplaceAll(*text, {{"\r\n", "\n"}, {"\r", "\n"}}), '\n');
  File file;
  absl::Status faults;
  for (size_t next = 0; next < lines.size();) {
    std::string entry(SkipBlanks(lines[next++]));
    const size_t first_line = next;
    if (entry.empty() || entry.front() == '#' || entry.front() == '!') continue;
    while (EndsInLoneBackslash(lines[next - 1])) {
      entry.pop_back();
      if (next == lines.size()) break;
      absl::StrAppend(&entry, SkipBlanks(lines[next++]));
    }
    if (next < lines.size() && IsBrokenContinuation(entry, lines[next])) {
      AddFaults(faults,
                ErrorAt(next, entry, "remove the spaces after the backslash that ends this line"));
      // What was meant to follow may be a secret, of which no fault may show a piece as its key.
      while (next < lines.size() && !lines[next].empty() && IsBlank(lines[next].front())) ++next;
      continue;
    }
    if (entry.empty()) continue;
    const auto [raw_key, raw_value] = SplitEntry(entry);
    const std::optional<std::string> key = Unescape(raw_key);
    std::optional<std::string> value = Unescape(raw_value);
    if (!key || !value) {
      AddFaults(faults,
                ErrorAt(first_line, entry, R"(bad \uXXXX escape; write a backslash as \\)"));
      continue;
    }
    AddFaults(faults, CheckValue(first_line, entry, *key, file));
    file.values[*key] = *std::move(value);
    file.lines[*key] = static_cast<int>(first_line);
  }
  if (!faults.ok()) return faults;
  return file;
}

}  // namespace

absl::StatusOr<File> Parse(absl::string_view bytes) { return ParseWith(DecodeText, bytes); }

absl::StatusOr<File> ParseUtf8(absl::string_view bytes) { return ParseWith(CheckUtf8, bytes); }

absl::StatusOr<File> Read(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path.c_str(), "rbe"),
                                                               &std::fclose);
  if (stream == nullptr) return absl::ErrnoToStatus(errno, path);
  std::string bytes(kFileBytesMax + 1, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stream.get()));
  if (std::ferror(stream.get()) != 0) return absl::ErrnoToStatus(errno, path);
  absl::StatusOr<File> file = Parse(bytes);
  if (!file.ok()) return Locate(file.status(), path, {});
  for (std::string& warning : file->warnings) warning = absl::StrCat(path, ": ", warning);
  return file;
}

absl::Status Locate(const absl::Status& error, const std::string& path, const File& file) {
  constexpr int kNoLine = std::numeric_limits<int>::max();
  std::multimap<int, absl::string_view> by_line;
  for (const absl::string_view fault : internal::SplitFaults(error.message())) {
    const auto named = std::ranges::find_if(file.lines, [&](const auto& entry) {
      return absl::StartsWith(fault, absl::StrCat(SettingLabel(entry.first), ": "));
    });
    by_line.emplace(named == file.lines.end() ? kNoLine : named->second, fault);
  }
  std::vector<std::string> faults;
  for (const auto& [line, fault] : by_line) {
    const std::string place = line == kNoLine ? path : absl::StrCat(path, ": line ", line);
    faults.push_back(absl::StrCat(place, ": ", fault));
  }
  return {error.code(), internal::JoinFaults(faults)};
}

}  // namespace kmirror::properties
