// Typed access to settings, with errors that name the key.
#ifndef KMIRROR_INTERNAL_CONFIG_SETTING_READER_H_
#define KMIRROR_INTERNAL_CONFIG_SETTING_READER_H_

#include <cstdint>
#include <limits>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "kmirror/state/catalog.h"
#include "kmirror/wire/error_code.h"

namespace kmirror::internal {

// Text from outside, in quotes, made fit for a one-line message.
inline std::string Quote(absl::string_view text) {
  constexpr size_t kShownBytesMax = 100;
  return absl::StrCat("'", absl::CHexEscape(text.substr(0, kShownBytesMax)),
                      text.size() > kShownBytesMax ? "...'" : "'");
}

inline absl::Status SettingError(absl::string_view key, absl::string_view problem) {
  return KafkaError(ErrorCode::kInvalidConfig, absl::StrCat(key, ": ", problem));
}

// Keeps the first error, so that a caller can read every setting and check once. A target keeps its
// value if the setting is absent. Errors show the value, so this is not for secrets.
class SettingReader {
 public:
  explicit SettingReader(const Properties& settings) : settings_(settings) {}

  const absl::Status& status() const { return status_; }
  void Fail(absl::string_view key, absl::string_view problem) {
    status_.Update(SettingError(key, problem));
  }

  // Without the spaces around it.
  absl::string_view Text(absl::string_view key, absl::string_view fallback = "") const {
    const auto found = settings_.find(key);
    return found == settings_.end() ? fallback : absl::StripAsciiWhitespace(found->second);
  }

  void Flag(absl::string_view key, bool& target) { Choice(key, "false", "true", target); }

  void Choice(absl::string_view key, absl::string_view off, absl::string_view on, bool& target) {
    const absl::string_view text = Text(key, target ? on : off);
    target = absl::EqualsIgnoreCase(text, on);
    if (!target && !absl::EqualsIgnoreCase(text, off)) {
      Fail(key, absl::StrCat(Quote(text), " is neither ", on, " nor ", off));
    }
  }

  template <typename Int>
  void Number(absl::string_view key, Int min, Int& target,
              Int max = std::numeric_limits<Int>::max()) {
    if (!settings_.contains(key)) return;
    int64_t number = 0;
    if (absl::SimpleAtoi(Text(key), &number) && std::cmp_greater_equal(number, min) &&
        std::cmp_less_equal(number, max)) {
      target = static_cast<Int>(number);
    } else {
      Fail(key, absl::StrCat(Quote(Text(key)), " is not a whole number from ", min, " to ", max));
    }
  }

  void Milliseconds(absl::string_view key, int64_t min, absl::Duration& target,
                    int64_t max = std::numeric_limits<int64_t>::max()) {
    int64_t count = absl::ToInt64Milliseconds(target);
    Number(key, min, count, max);
    target = absl::Milliseconds(count);
  }

 private:
  const Properties& settings_;
  absl::Status status_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONFIG_SETTING_READER_H_
