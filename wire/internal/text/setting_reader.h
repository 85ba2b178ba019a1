// Typed access to settings, with errors that name the key.
#ifndef KMIRROR_WIRE_INTERNAL_TEXT_SETTING_READER_H_
#define KMIRROR_WIRE_INTERNAL_TEXT_SETTING_READER_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "kmirror/wire/types.h"

namespace kmirror::internal {

// INVALID_CONFIG, with the message "key: problem".
absl::Status SettingError(absl::string_view key, absl::string_view problem);

// A status may hold several faults, so that a file is corrected in one go. Its message stays one
// line, which fits an admin response and a log, and a tool splits it again.
//
// Appends the faults of `more`, each of the form "subject: problem". Only a subject's first fault
// is kept, since the others mostly follow from it. The kind of the status is that of the first.
void AddFaults(absl::Status& all, const absl::Status& more);
std::vector<absl::string_view> SplitFaults(absl::string_view message);
std::string JoinFaults(const std::vector<std::string>& faults);

// Keeps each key's first error, so that a caller can read every setting and check once. A target
// keeps its value if the setting is absent. Errors show the value, so read a secret only with
// Text().
class SettingReader {
 public:
  explicit SettingReader(const Properties& settings) : settings_(settings) {}

  const absl::Status& status() const { return status_; }
  void Fail(absl::string_view key, absl::string_view problem);

  bool Has(absl::string_view key) const { return settings_.contains(key); }
  // Whether the setting is present, and one of the methods below has been asked for it.
  bool WasRead(absl::string_view key) const { return read_.contains(key); }

  // Without the spaces around it, as Kafka reads even a password.
  absl::string_view Text(absl::string_view key, absl::string_view fallback = "");
  // The items between commas that are not blank.
  std::vector<std::string> List(absl::string_view key);

  void Flag(absl::string_view key, bool& target) { Choice(key, "false", "true", target); }
  void Choice(absl::string_view key, absl::string_view off, absl::string_view on, bool& target);

  template <typename Int>
  void Number(absl::string_view key, Int min, Int& target,
              Int max = std::numeric_limits<Int>::max()) {
    const int64_t limit = std::in_range<int64_t>(max) ? static_cast<int64_t>(max) : kLongMax;
    if (const std::optional<int64_t> number = Long(key, static_cast<int64_t>(min), limit)) {
      target = static_cast<Int>(*number);
    }
  }

  void Milliseconds(absl::string_view key, int64_t min, absl::Duration& target,
                    int64_t max = kLongMax);

 private:
  static constexpr int64_t kLongMax = std::numeric_limits<int64_t>::max();

  std::optional<int64_t> Long(absl::string_view key, int64_t min, int64_t max);

  const Properties& settings_;
  std::set<absl::string_view> read_;  // Views of the keys of `settings_`.
  absl::Status status_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_WIRE_INTERNAL_TEXT_SETTING_READER_H_
