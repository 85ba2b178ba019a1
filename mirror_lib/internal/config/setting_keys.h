// The keys that a mirror's settings may have.
#ifndef KMIRROR_INTERNAL_CONFIG_SETTING_KEYS_H_
#define KMIRROR_INTERNAL_CONFIG_SETTING_KEYS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kmirror/state/catalog.h"

namespace kmirror::internal {

inline constexpr char kBootstrapServersKey[] = "bootstrap.servers";
inline constexpr char kSourceClusterIdKey[] = "source.cluster.id";

// Refuses a key that is not known, suggesting the nearest one, and settings over the limits. Gives
// a warning for each key of Kafka's clients that does not apply to a mirror.
//
// Only for settings that an operator gives: stored ones may come from a later release.
absl::StatusOr<std::vector<std::string>> CheckSettingKeys(const Properties& settings);

// Whether a change of this setting may lead to another source, or to none.
bool IsConnectionSetting(absl::string_view key);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONFIG_SETTING_KEYS_H_
