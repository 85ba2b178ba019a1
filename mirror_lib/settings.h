// Settings under their Kafka names. docs/settings.md lists them.
#ifndef KMIRROR_SETTINGS_H_
#define KMIRROR_SETTINGS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kmirror/engine_options.h"
#include "kmirror/wire/types.h"

namespace kmirror {

// Reads the engine's settings from a broker's, and ignores the rest. An error begins with the key.
absl::StatusOr<EngineOptions> ParseEngineOptions(const Properties& broker_settings);

// Whether the value of a mirror's setting must never be shown. True for a key that is not known.
bool IsSecretSetting(absl::string_view key);

// How an error names a key. Text that does not look like one is not shown: it may be a piece of a
// secret, from a broken line.
std::string SettingLabel(absl::string_view key);

// The trimmed items of a list of patterns. A comma inside {}, [] or () separates nothing.
std::vector<std::string> SplitPatternList(absl::string_view list);

}  // namespace kmirror

#endif  // KMIRROR_SETTINGS_H_
