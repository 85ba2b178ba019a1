#include "kmirror/adapters/disk/internal/files/fields.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "kmirror/adapters/disk/internal/files/files.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/wire/internal/crc32c.h"

namespace kmirror::disk {
namespace {

std::string ChecksumLine(absl::string_view text) {
  return absl::StrCat("crc32c: ", absl::Hex(wire::Crc32c(text), absl::kZeroPad8), "\n");
}

bool EndsWithItsChecksum(absl::string_view text) {
  const size_t line_bytes = ChecksumLine("").size();
  return text.size() >= line_bytes &&
         absl::EndsWith(text, ChecksumLine(text.substr(0, text.size() - line_bytes)));
}

}  // namespace

std::string Fields::Format(TextFormat format, const std::vector<Field>& fields) {
  std::string text = absl::StrCat("version: ", format.version);
  for (const auto& [name, value] : fields) absl::StrAppend(&text, "\n", name, ": ", value);
  if (!format.checksummed) return text;
  text += '\n';
  return text + ChecksumLine(text);
}

absl::StatusOr<Fields> Fields::Read(FileSystem& files, const std::string& path, TextFormat format) {
  TRY_ASSIGN(const std::string text, ReadSmallFile(files, path));
  Fields fields;
  fields.path_ = path;
  for (const absl::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    const std::pair<std::string, std::string> field =
        absl::StrSplit(line, absl::MaxSplits(": ", 1));
    fields.values_.insert(field);
  }
  // The version comes first, since a newer one may have another kind of checksum.
  TRY_ASSIGN(const int64_t version, fields.Number("version"));
  if (version > format.version) return NewerFormat(path, version, format.version);
  if (format.checksummed && !EndsWithItsChecksum(text))
    return CorruptFile(path, "its CRC is wrong");
  return fields;
}

absl::StatusOr<std::string> Fields::Text(absl::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) return CorruptFile(path_, absl::StrCat("it has no ", name));
  return found->second;
}

absl::StatusOr<int64_t> Fields::Number(absl::string_view name) const {
  TRY_ASSIGN(const std::string text, Text(name));
  int64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= 0) return number;
  return CorruptFile(path_, absl::StrCat("its ", name, " is not a number"));
}

}  // namespace kmirror::disk
