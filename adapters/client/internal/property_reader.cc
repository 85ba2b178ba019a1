#include "kmirror/adapters/client/internal/property_reader.h"

#include <algorithm>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "kmirror/adapters/client/internal/errors.h"

namespace kmirror::client::internal {

void PropertyReader::Fail(absl::string_view key, absl::string_view problem) {
  status_.Update(absl::InvalidArgumentError(absl::StrCat(key, ": ", problem)));
}

std::string PropertyReader::Text(const std::string& key) const {
  const auto found = properties_.find(key);
  return found == properties_.end() ? "" : std::string(absl::StripAsciiWhitespace(found->second));
}

std::vector<std::string> PropertyReader::List(const std::string& key) const {
  std::vector<std::string> items = absl::StrSplit(Text(key), ',', absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

std::optional<int64_t> PropertyReader::Number(const std::string& key, int64_t min) {
  const std::string text = Text(key);
  if (text.empty()) return std::nullopt;
  int64_t number = 0;
  if (!absl::SimpleAtoi(text, &number) || number < min) {
    Fail(key, absl::StrCat("'", OneLine(text), "' is not a whole number of at least ", min));
    return std::nullopt;
  }
  // People write the largest long for "never". This much is 24 days, and cannot overflow a clock.
  return std::min<int64_t>(number, std::numeric_limits<int32_t>::max());
}

}  // namespace kmirror::client::internal
